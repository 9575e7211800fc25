"""Starts and inexact steps, and the problems that they are for, against closed forms and the duality gap."""

import numpy as np
import pytest

from refal import SVM, smo
from refal.hintsvm import svm
from refal.kernel_settings import KernelSettings
from refal.kernels.gram import CachedGram, DenseGram
from refal.solver import solve, starts
from refal.solver.subproblem import Subproblem, WarmStart
from tests.reference import rbf


def whole(problem):
    return Subproblem(problem, DenseGram(problem.K), 0.0, smo.rounding_tolerance(problem.K))


def assert_no_gap(model, X, y, costs, gamma):
    beta = model.dual_coef_
    g = rbf(X, X, gamma) @ beta
    primal = beta @ g / 2 + np.sum(costs * np.maximum(1 - y * (g + model.intercept_), 0))
    assert (y * beta >= 0).all()
    assert (y * beta <= costs).all()
    assert beta.sum() == pytest.approx(0, abs=1e-9)
    assert primal == pytest.approx(y @ beta - beta @ g / 2, rel=1e-10)


@pytest.mark.parametrize("C", [0.1, 10, 100])
def test_admm_puts_nearly_every_row_on_its_bound(C):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 4))
    y = np.sign(X[:, 0] + 0.7 * rng.normal(size=150))
    problem = smo.dual(rbf(X, X, 0.25), y, -1.0, np.full(150, C))
    guess = starts.admm(whole(problem), WarmStart(np.zeros(150), y, 0.0), final=True)
    optimum = smo.solve(problem, 1e-8).beta
    places = [np.sign(y * beta) + (y * beta == C) for beta in (guess.beta, optimum)]
    assert np.mean(places[0] == places[1]) > 0.9


def test_polish_takes_the_residual_off_the_free_rows():
    """With K = I and b = 0 the optimum is β = y. The ridge, a twentieth of K here, holds a little back."""
    y = np.array([1.0, -1.0] * 5)
    problem = smo.dual(np.eye(10), y, -1.0, np.full(10, 5.0))
    assert starts.polish(whole(problem), WarmStart(2 * y, -y, 0.0)).beta == pytest.approx(y, abs=0.05)


def test_an_estimate_that_float32_cannot_make_is_the_start():
    y = np.array([1.0, -1.0])
    start = WarmStart(y / 2, y, 0.0)
    problem = smo.dual(np.array([[1.0, 3.0], [3.0, 1.0]]), y, -1.0, np.ones(2))
    assert starts.admm(whole(problem), start, final=True) is start
    assert starts.polish(whole(problem), start) is start


def test_an_estimate_that_is_far_from_settled_is_the_start():
    """With K of rank 1 and mixed labels, most β must travel to ±C, and each step moves them by about 10."""
    x, y = np.linspace(-1, 1, 40), np.array([1.0, -1.0] * 20)
    start = WarmStart(np.zeros(40), y, 0.0)
    assert (
        starts.admm(whole(smo.dual(np.outer(x, x), y, -1.0, np.full(40, 1e6))), start, final=False) is start
    )


def test_equal_rows_share_the_multiplier_of_one_in_proportion_to_cost():
    """Two points at ±1 need multipliers of 1/(1 − K₁₂) each."""
    X, costs = np.repeat([[-1.0], [1.0]], 300, axis=0), np.tile([1.0, 2.0, 0.0], 200)
    kernel = KernelSettings(gamma=0.25).build(X)
    fit = svm(CachedGram(kernel, kernel.transform(X)), X[:, 0], costs, solve=solve)
    assert fit.coef == pytest.approx(X[:, 0] * costs / 300 / (1 - np.exp(-1)), abs=1e-14)
    assert fit.bias == pytest.approx(0, abs=1e-14)


@pytest.mark.parametrize("C", [0.1, 30])
@pytest.mark.parametrize("blur", [0, 1e-9, 1e-5])
def test_equal_and_nearly_equal_rows_with_mixed_labels_close_the_gap(C, blur):
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(1200, 5)) + blur * rng.normal(size=(1200, 5))
    y = np.sort(np.sign(X[:, 0] - 1 + rng.normal(size=1200)))
    weights = rng.choice([0.3, 1.0], 1200)
    assert_no_gap(SVM(C, gamma=1.0).fit(X, y, weights), X, y, C * weights, 1.0)


def test_a_rare_class_that_is_all_noise_closes_the_gap():
    """f is nearly −1 everywhere, so a guess leaves hundreds of rows free where K has rank for dozens."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 2)), np.where(rng.random(1000) < 0.2, 1.0, -1.0)
    assert_no_gap(SVM(1, gamma=0.5).fit(X, y), X, y, 1, 0.5)


@pytest.mark.parametrize(("C", "gamma"), [(1e-20, 0.3), (1e-12, 1e-8)])
def test_at_a_tiny_cost_a_rare_class_is_on_its_bound_and_the_other_balances_it(C, gamma):
    X = np.random.default_rng(0).normal(size=(1000, 3))
    rare = X[:, 0] > 2
    beta = SVM(C, gamma=gamma).fit(X, rare).dual_coef_
    assert (beta[rare] == C).all()
    assert beta[~rare].sum() / C == pytest.approx(-rare.sum(), rel=1e-13)


def test_thousands_of_free_rows_close_the_gap():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2200, 10))
    y = np.sign(X[:, 0] + rng.normal(size=2200))
    model = SVM(10, gamma=0.8).fit(X, y)
    assert len(model.support_) > 2000
    assert_no_gap(model, X, y, 10, 0.8)


def test_rows_at_the_origin_reach_a_huge_cost_beside_a_long_row():
    """Three rows at 0 have labels +, −, −. The best f there is −1, which costs 2C; the long row needs w."""
    x, y, C = np.array([0, 1e4, 0, 0]), np.array([1.0, 1, -1, -1]), 1e11
    fit = svm(np.outer(x, x), y, np.full(4, C), solve=solve)
    assert (fit.coef[0], fit.bias) == pytest.approx((C, -1))
    assert fit.coef @ x == pytest.approx(2e-4)
