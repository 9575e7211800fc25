"""The solver's ways to K·d + c·1 = pull with Σd given, each against numpy on the whole system."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refal import smo
from refal.solver import active_set, free_system, inexact_system, tolerance
from refal.solver.admm import Guess
from tests.reference import rbf


def kernel(rows, seed=0, gamma=0.4):
    X = np.random.default_rng(seed).normal(size=(rows, 8))
    return 3 * rbf(X, X, gamma)


def literal(K, pull, missing):
    ones = np.ones((1, len(K)))
    return np.linalg.solve(np.block([[K, ones.T], [ones, 0]]), np.append(pull, missing))


def refined(solve, K, pull, missing, passes):
    d, c = np.zeros(len(K)), 0.0
    for _ in range(passes):
        if np.abs(left := pull - K @ d - c).max() < 1e-12:
            break
        change, shift = solve(left, missing - d.sum())
        d, c = d + change, c + shift
    return np.append(d, c)


@pytest.fixture
def factored(monkeypatch):
    """The sizes of the float64 factorisations so far."""
    sizes, factor = [], free_system.factor
    monkeypatch.setattr(free_system, "factor", lambda *given: sizes.append(len(given[1])) or factor(*given))
    return sizes


@pytest.mark.parametrize(
    ("dropped", "added", "factors"), [(1, 0, 1), (0, 1, 1), (9, 12, 1), (0, 0, 2), (40, 40, 2)]
)
def test_one_factor_serves_a_guess_that_differs_in_few_rows(factored, dropped, added, factors):
    K, rng = kernel(260), np.random.default_rng(1)
    order, systems = rng.permutation(260), free_system.FreeSystems(K, 3.0, 1e-14)
    systems.on(np.sort(order[:200]))
    rows = np.sort(order[dropped : 200 + added])
    block, pull, solve = K[np.ix_(rows, rows)], rng.normal(size=len(rows)), systems.on(rows)
    assert refined(solve, block, pull, 0.7, 1) == pytest.approx(literal(block, pull, 0.7), abs=1e-6)
    assert refined(solve, block, pull, 0.7, 2) == pytest.approx(literal(block, pull, 0.7), abs=1e-11)
    assert len(factored) == factors


@pytest.mark.parametrize(("gamma", "factors"), [(1.5, 0), (0.05, 1)])
def test_a_large_system_is_factorised_only_if_steps_gain_too_little(monkeypatch, factored, gamma, factors):
    monkeypatch.setattr(inexact_system, "FACTORED_ROWS", 300)
    monkeypatch.setattr(free_system, "ITERATED_ROWS", 300)
    K, rows = kernel(700, gamma=gamma), np.arange(50, 700)
    block = K[50:, 50:]
    pull = block @ np.random.default_rng(1).normal(size=650)
    found = refined(free_system.FreeSystems(K, 3.0, 1e-14).on(rows), block, pull, 0.7, 8)
    assert block @ found[:-1] + found[-1] == pytest.approx(pull, abs=1e-10)
    assert found[:-1].sum() == pytest.approx(0.7, abs=1e-9)
    assert len(factored) == factors


@given(st.integers(0, 10**6), st.sampled_from([50, 1000]), st.booleans())
def test_a_rough_solution_leaves_the_pull_that_it_reports(seed, factored_rows, some):
    rng, K = np.random.default_rng(seed), kernel(260, seed)
    rows = np.sort(rng.permutation(260)[: 240 if some else 260])
    ridge, pull = rng.uniform(0.1, 1, len(rows)).astype("f"), rng.normal(size=len(rows)).astype("f")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inexact_system, "FACTORED_ROWS", factored_rows)
        d, c, left = inexact_system.RoughSystem(K, rows if some else None, 3.0, ridge).solve(pull, 0.7, 100)
    block = K[np.ix_(rows, rows)] / 3 + np.diag(ridge)
    assert block @ d + c + left == pytest.approx(pull, abs=1e-4)
    assert d.sum() == pytest.approx(0.7, abs=1e-4)
    assert np.linalg.norm(left) <= np.linalg.norm(pull) / 50


def test_a_jump_refines_away_its_ridge_even_within_the_tolerance():
    """With K = I the optimum is β = y. From this start the ridge leaves an error of 2e-12."""
    y = np.array([1.0, -1.0] * 100)
    problem, start = smo.dual(np.eye(200), y, -1.0, np.full(200, 5.0)), Guess(0.999 * y, 0 * y, 0.0)
    solution = active_set.jump(problem, start, 0.0, tolerance.Tolerance(np.zeros(200), 1e-11))
    assert solution.beta == pytest.approx(y, abs=1e-14)
