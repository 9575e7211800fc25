"""The solver's ways to K·d + c·1 = e with Σd given, each against numpy on the whole system."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refal import smo
from refal.kernels.gram import DenseGram
from refal.solver import exact, linear_systems, thresholds
from refal.solver.subproblem import Subproblem, WarmStart
from tests.reference import rbf


def kernel(rows, seed=0, gamma=0.4):
    X = np.random.default_rng(seed).normal(size=(rows, 8))
    return 3 * rbf(X, X, gamma)


def literal(K, e, missing):
    ones = np.ones((1, len(K)))
    return np.linalg.solve(np.block([[K, ones.T], [ones, 0]]), np.append(e, missing))


def refined(solve, K, e, missing, passes):
    d, c = np.zeros(len(K)), 0.0
    for _ in range(passes):
        if np.abs(left := e - K @ d - c).max() < 1e-12:
            break
        change, shift = solve(left, missing - d.sum())
        d, c = d + change, c + shift
    return np.append(d, c)


@pytest.fixture
def factored(monkeypatch):
    """The sizes of the float64 factorisations so far."""
    sizes, factor = [], linear_systems.factor
    monkeypatch.setattr(
        linear_systems, "factor", lambda *given: sizes.append(len(given[1])) or factor(*given)
    )
    return sizes


def test_one_solve_of_a_small_system_is_exact(factored):
    K, rows, e = kernel(260), np.arange(30, 230), np.random.default_rng(1).normal(size=200)
    found = np.append(*linear_systems.free_system(DenseGram(K), rows, 3.0, 1e-14)(e, 0.7))
    assert found == pytest.approx(literal(K[30:230, 30:230], e, 0.7), abs=1e-10)
    assert factored == [200]


@pytest.mark.parametrize(("gamma", "factors"), [(1.5, 0), (0.05, 1)])
def test_a_large_system_is_factorised_only_if_steps_gain_too_little(monkeypatch, factored, gamma, factors):
    monkeypatch.setattr(thresholds, "FACTORED_ROWS", 300)
    monkeypatch.setattr(thresholds, "REFINED_ROWS", 300)
    K, rows = kernel(700, gamma=gamma), np.arange(50, 700)
    block = K[50:, 50:]
    e = block @ np.random.default_rng(1).normal(size=650)
    found = refined(linear_systems.free_system(DenseGram(K), rows, 3.0, 1e-14), block, e, 0.7, 8)
    assert block @ found[:-1] + found[-1] == pytest.approx(e, abs=1e-10)
    assert found[:-1].sum() == pytest.approx(0.7, abs=1e-9)
    assert len(factored) == factors


@given(st.integers(0, 10**6), st.sampled_from([50, 1000]), st.booleans())
def test_an_inexact_solution_leaves_the_residual_that_it_reports(seed, factored_rows, some):
    rng, K = np.random.default_rng(seed), kernel(260, seed)
    rows = np.sort(rng.permutation(260)[: 240 if some else 260])
    ridge, e = rng.uniform(0.1, 1, len(rows)).astype("f"), rng.normal(size=len(rows)).astype("f")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(thresholds, "FACTORED_ROWS", factored_rows)
        d, c, left = linear_systems.InexactSystem(K, rows if some else None, 3.0, ridge).solve(e, 0.7, 100)
    block = K[np.ix_(rows, rows)] / 3 + np.diag(ridge)
    assert block @ d + c + left == pytest.approx(e, abs=1e-4)
    assert d.sum() == pytest.approx(0.7, abs=1e-4)
    assert np.linalg.norm(left) <= np.linalg.norm(e) / 50


def test_the_active_set_method_refines_away_a_ridge_even_within_the_tolerance(monkeypatch):
    """With K = I the optimum is β = y. From this start one float32 solve leaves an error of about 1e-7."""
    monkeypatch.setattr(thresholds, "REFINED_ROWS", 100)
    y = np.array([1.0, -1.0] * 100)
    problem, start = smo.dual(np.eye(200), y, -1.0, np.full(200, 5.0)), WarmStart(0.999 * y, 0 * y, 0.0)
    part = Subproblem(problem, DenseGram(problem.K), 0.0, smo.Tolerance(np.zeros(200), 1e-13))
    assert exact.active_set(part, start).beta == pytest.approx(y, abs=1e-14)


@pytest.mark.parametrize("seed", range(4))
def test_conjugate_gradients_never_leave_more_than_they_were_given(monkeypatch, seed):
    monkeypatch.setattr(thresholds, "FACTORED_ROWS", 300)
    rows = np.arange(700) % 650  # Equal rows with unequal e, as rounding gives them: there is no solution.
    K = kernel(650, seed)[np.ix_(rows, rows)]
    e = np.random.default_rng(seed).normal(size=700).astype(np.float32)
    d, c, left = linear_systems.InexactSystem(K, None, 3.0, np.full(700, 1e-6, np.float32)).solve(e, 0.0, 1e4)
    assert np.linalg.norm(left) <= 1.01 * np.linalg.norm(e)
    assert np.linalg.norm(e - K @ d / 3 - c) <= 1.01 * np.linalg.norm(e)
