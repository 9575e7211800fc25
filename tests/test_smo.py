"""Textbook SMO, against closed forms and brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refal import ConvergenceError, smo, solver
from refal.certificates import hintsvm_certificate
from tests.reference import Rows, blobs, close, column, enumerate_active_sets, linear, rbf, seeds


def svm_dual(seed, rows=20):
    X, y = blobs(seed, rows)
    return smo.dual(rbf(X, X), y, -1.0, np.ones(rows))


@pytest.mark.parametrize(("C", "alpha", "reach"), [(10.0, 0.5, 0.0), (0.1, 0.1, 0.8)])
def test_two_points(C, alpha, reach):
    X = column(1, -1)
    solution = smo.solve(smo.dual(linear(X, X), X[:, 0], -1.0, np.full(2, C)), tol=1e-12)
    close([*solution.beta, *solution.bias_interval, solution.bias], [alpha, -alpha, -reach, reach, 0])


def test_the_two_copies_of_a_hint():
    X, signs, p = column(1, -1, 3, 3), np.array([1.0, -1, 1, -1]), np.array([-1, -1, 0.1, 0.1])
    solution = smo.solve(smo.dual(linear(X, X), signs, p, np.ones(4)), tol=1e-12)
    close([*signs * solution.beta, solution.bias], [1, 0.56875, 0, 0.43125, -0.725])


def test_equal_rows_have_no_curvature():
    solution = smo.solve(smo.dual(np.zeros((2, 2)), np.array([-1.0, 1.0]), -1.0, np.ones(2)), tol=1e-12)
    close([*solution.beta, *solution.bias_interval], [-1, 1, -1, 1])


@given(seeds)
def test_both_solvers_solve_the_general_dual(seed):
    X, signs = blobs(seed, 4, columns=5)
    rng = np.random.default_rng(seed)
    parts = rbf(X, X), signs, rng.normal(size=4) - 1, rng.uniform(0.1, 3, 4)
    expected = enumerate_active_sets(*parts)[1]
    close(smo.solve(smo.dual(*parts), tol=1e-12).beta, expected)
    close(solver.solve(smo.dual(*parts)).beta, expected)
    close(solver.solve(smo.dual(*parts), start=10 * rng.normal(size=4)).beta, expected)
    close(smo.solve(smo.dual(*parts), start=10 * rng.normal(size=4)).beta, expected)


def test_each_step_shown_moves_the_second_order_pair_downhill():
    problem, steps = svm_dual(0), []
    K, t, lo, hi = problem
    solution = smo.solve(problem, tol=1e-4, callback=steps.append)
    beta = np.zeros(20)
    for i, j, size, violation, after in steps:
        r = t - K @ beta
        partners = np.flatnonzero((beta > lo) & (r < r[i]))
        gains = (r[i] - r[partners]) ** 2 / (2 - 2 * K[i, partners])
        close([r[i], violation], [r[beta < hi].max(), r[i] - r[beta > lo].min()])
        assert gains[partners == j].item() == pytest.approx(gains.max(), rel=1e-6)
        close(size, min((r[i] - r[j]) / (2 - 2 * K[i, j]), hi[i] - beta[i], beta[j] - lo[j]))
        close(after - beta, size * (np.eye(20)[i] - np.eye(20)[j]))
        assert ((lo <= after) & (after <= hi)).all()
        assert after @ K @ after / 2 - t @ after < beta @ K @ beta / 2 - t @ beta
        beta = after
    assert solution.steps == len(steps) > 5
    close(beta, solution.beta, 0)


def test_a_start_at_the_optimum_takes_no_step():
    problem, steps = svm_dual(1), []
    best = smo.solve(problem, tol=1e-12).beta
    close(smo.solve(problem, 1e-9, best, callback=steps.append).beta, best, 0)
    assert not steps


def test_running_out_of_steps_is_an_error():
    with pytest.raises(ConvergenceError, match=r'max_steps=3\b.*solver="auto"'):
        smo.solve(svm_dual(2), max_steps=3)


@pytest.mark.parametrize("scale", [2.0**-40, 1.0, 2.0**40])
def test_one_step_solves_two_points_exactly_at_any_scale(scale):
    X = column(1, -1)
    problem = smo.dual(scale * linear(X, X), X[:, 0], -1.0, np.full(2, 10 / scale))
    assert (scale * smo.solve(problem, tol=0, max_steps=2).beta).tolist() == [0.5, -0.5]


def test_a_strided_residual_is_updated_in_place():
    problem, beta = svm_dual(3, 6), np.zeros((6, 2))[:, 0]
    r = np.column_stack([problem.t, problem.t])[:, 0]
    assert 0 < smo.run(problem, beta, r, 1e-12, 10_000) < 10_000
    close(beta, enumerate_active_sets(problem.K, problem.t, -np.ones(6), np.ones(6))[1])
    close(r, problem.t - problem.K @ beta)


@given(seeds, st.sampled_from([1.0, 50.0]))
def test_by_default_it_runs_until_the_certificate_holds(seed, growth):
    problem = svm_dual(seed)
    solution = smo.solve(problem._replace(K=(K := Rows(problem.K, growth))))
    assert hintsvm_certificate(K, problem.t, np.ones(20), solution.beta, solution.bias).ok
    close(solution.residual, problem.t - problem.K @ solution.beta, 0)


def test_the_default_tolerance_is_its_formula():
    tolerance = smo.rounding_tolerance(Rows(np.diag([4.0, 9.0]), growth=5.0))
    assert tolerance(np.array([1.0, -2.0])) == 8 * 2**-53 * (2 + 5 * 3 * (2 * 1 + 3 * 2))
    assert smo.rounding_tolerance(np.eye(1))(np.ones(1)) == 8 * 2**-53 * (2 + 1)


@given(seeds, st.sampled_from([1e-3, 1, 1e6]))
def test_any_point_is_made_feasible(seed, scale):
    rng, problem = np.random.default_rng(seed), svm_dual(0)
    total = rng.uniform(-10, 10)
    beta = smo.feasible(problem, scale * rng.normal(size=20), total)
    assert ((problem.lo <= beta) & (beta <= problem.hi)).all()
    close(beta.sum(), total, 1e-13)


def test_free_rows_take_a_small_excess_in_proportion_and_bounds_stay():
    problem = smo.dual(np.eye(4), np.array([1.0, 1, 1, -1]), -1.0, np.ones(4))
    close(smo.feasible(problem, np.array([0.6, 0.6, 0, -1])), [0.5, 0.5, 0, -1], 1e-15)
    close(smo.feasible(problem, np.array([1.0, 1, 0, -1])), [0, 1, 0, -1], 0)


@pytest.mark.parametrize(("off", "interval"), [(1e-17, (-0.8, 0.8)), (1e-3, (0.0, 0.0))])
def test_only_rounding_is_snapped_to_the_bounds(off, interval):
    x = np.array([1.0, -1])
    problem = smo.dual(np.outer(x, x), x, -1.0, np.full(2, 0.1))
    solution = smo.Solution((0.1 - off) * x, (0.0, 0.0), 0.8 * x, 7)
    snapped = smo.snap_to_bounds(problem, solution, smo.rounding_tolerance(problem.K))
    close([*snapped.bias_interval, snapped.steps], [*interval, 7], 1e-15)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.int64, np.float16, np.float32])
@pytest.mark.parametrize("solve", [smo.solve, solver.solve])
def test_a_narrow_K_is_taken_as_the_numbers_that_it_holds(solve, dtype):
    X = np.array([[1, 0, 1], [1, 1, 0], [0, 1, 1], [1, 1, 1], [0, 0, 1]])
    K = np.eye(5) if dtype is bool else 30.0 * (X @ X.T + np.eye(5))
    rest = np.array([1.0, -1, 1, -1, 1]), -np.ones(5), np.ones(5)
    solution = solve(smo.dual(np.asfortranarray(K, dtype), *rest))
    close(solution.beta, enumerate_active_sets(K, *rest)[1])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_long_row_stays_free_though_its_beta_is_lost_in_the_sum(sign):
    """The third row pins the bias at 0. Snapped to β = 0, it would be a violator by ½."""
    K, signs = np.diag([1.0, 1, 1e20]), sign * np.array([1.0, -1, 1])
    problem = smo.dual(K, signs, -1.0, np.array([0.5, 0.5, 1]))
    beta = signs * [0.5, 0.5, 1e-20]
    solution = smo.Solution(beta, (0.0, 0.0), signs - K @ beta)
    assert smo.snap_to_bounds(problem, solution, smo.Tolerance(np.zeros(3), 1e-15)) is solution
    assert solution.steps == 0


@pytest.mark.parametrize("shift", [-5.0, 5.0])
@pytest.mark.parametrize("C", [2.0**-30, 2.0**30])
def test_rows_are_snapped_to_either_bound_at_any_scale_and_bias(C, shift):
    lo, hi = C * np.array([0.0, -1, 0, -1]), C * np.array([1.0, 0, 1, 0])
    problem = smo.Dual(np.zeros((4, 4)), shift + np.array([1.0, -1, -2, 2]), lo, hi)
    solution = smo.Solution(C * np.array([1 - 2**-52, -1, 0, -(2.0**-52)]), (0.0, 0.0), problem.t)
    snapped = smo.snap_to_bounds(problem, solution, smo.rounding_tolerance(problem.K))
    assert (snapped.beta.tolist(), snapped.bias_interval) == ([C, -C, 0, 0], (shift - 1, shift + 1))


def test_the_limit_on_steps_holds_across_rounds(monkeypatch):
    monkeypatch.setattr(smo, "STEPS_PER_ROUND", 2)
    steps = []
    with pytest.raises(ConvergenceError):
        smo.solve(svm_dual(2), max_steps=3, callback=steps.append)
    assert len(steps) == 3


def test_a_violation_equal_to_the_tolerance_takes_no_step():
    problem = svm_dual(0)
    assert smo.run(problem, np.zeros(20), problem.t.copy(), 2.0, 10) == 0


def test_a_sum_is_judged_against_its_total():
    assert smo.sum_holds(np.array([1.0, 2 + 2**-49]), 3.0)
    assert smo.sum_holds(np.zeros(2), 0.0)
    assert not smo.sum_holds(np.array([1.0, 2]), -3.0)


def test_an_excess_moves_no_row_off_its_bound_while_free_rows_can_take_it():
    problem = smo.dual(np.eye(4), np.array([1.0, -1, -1, -1]), -1.0, np.ones(4))
    close(smo.feasible(problem, np.array([1.0, -1, -0.2, -0.1])), [1, -1, 0, 0], 1e-15)
    close(
        smo.feasible(problem, np.array([1.0, 0, -0.2, -0.6])), [1, 0, -0.2 - 0.2 / 3, -0.6 - 0.4 / 3], 1e-15
    )
    close(smo.feasible(problem, np.array([1.0, 0, -0.1, 0])), [0.2, 0, -0.2, 0], 1e-15)
