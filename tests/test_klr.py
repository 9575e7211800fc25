import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from scipy.special import expit

from refal import ConvergenceError, InputError
from refal import klr as module
from refal.certificates import klr_certificate
from refal.klr import klr, probabilities
from refal.solver import NewtonSystems
from tests.reference import Rows, blobs, close, linear, rbf, seeds

each_solve = pytest.mark.parametrize(
    "solve", [lambda: module.plain_solve, NewtonSystems], ids=["plain", "quick"]
)


def fitted(solve, K, *problem):
    return klr(Rows(K), *problem, solve=solve())


@st.composite
def problems(draw):
    """K, y, weights, penalty and fit_intercept. A linear K is singular."""
    seed = draw(seeds)
    X, y = blobs(seed, draw(st.integers(4, 30)), apart=draw(st.sampled_from([0.3, 4.0])))
    K = draw(st.sampled_from([rbf, linear]))(X, X)
    weights = np.random.default_rng(seed).uniform(0.1, 3, len(y))
    return K, y, weights, draw(st.sampled_from([1e-4, 1e-2, 1.0])), draw(st.booleans())


def objective(K, y, weights, penalty, theta, bias):
    return (
        np.average(np.log1p(np.exp(-y * (K @ theta + bias))), weights=weights) + penalty * theta @ K @ theta
    )


def gradient(K, y, weights, penalty, theta, bias):
    """In θ and then b, by complex-step differences, which lose no digits."""
    steps = 1e-30j * np.eye(len(y) + 1)
    return (
        np.array([objective(K, y, weights, penalty, theta + s[:-1], bias + s[-1]).imag for s in steps]) * 1e30
    )


@each_solve
@given(problems())
def test_the_gradient_of_the_primal_vanishes(solve, problem):
    fit = fitted(solve, *problem)
    slopes = gradient(*problem[:4], fit.coef, fit.bias)
    close(slopes if problem[4] else [*slopes[:-1], fit.bias], 0, 1e-10)
    close([fit.certificate.primal, fit.certificate.dual], objective(*problem[:4], fit.coef, fit.bias), 1e-11)


@each_solve
@given(problems(), seeds)
def test_the_newton_system_is_the_hessian_of_the_primal(solve, problem, seed):
    K, y, weights, penalty, _ = problem
    theta, r = np.random.default_rng(seed).normal(size=(2, len(y))) / 30
    W = weights / weights.sum() / (2 * penalty) * expit(K @ theta) * expit(-K @ theta)
    step = solve()(K, W)(r)
    h = 1e-5 / np.abs(step).max()
    ahead, behind = (gradient(*problem[:4], theta + t * step, 0.0)[:-1] for t in (h, -h))
    expected = 2 * penalty * K @ r  # The Hessian is 2λK(I + WK).
    close((ahead - behind) / (2 * h), expected, 1e-5 * np.abs(expected).max() + 1e-14 / h)


@each_solve
@given(problems(), st.integers(2, 4), st.sampled_from([1, 100]))
def test_a_warm_start_changes_nothing(solve, problem, known, factor):
    K, y, weights, penalty, intercept = problem
    start = fitted(solve, K[:known, :known], y[:known], weights[:known], penalty * factor, intercept)
    cold, warm = fitted(solve, *problem), fitted(solve, *problem, start)
    close(K @ warm.coef + warm.bias, K @ cold.coef + cold.bias, 2e-11)


@given(problems())
def test_the_certificate_refuses_each_spoil(problem):
    K, y, weights, penalty, intercept = problem
    coef, bias, _ = klr(*problem)
    nudge = np.zeros(len(y))
    nudge[:2] = 1e-6 * np.abs(coef).max() * np.array([1, -1])
    for spoilt in [
        (y, weights, penalty, coef + nudge, bias),
        (y, weights, penalty, coef, bias + 1e-6),
        (y, weights, penalty * (1 + 1e-6), coef, bias),
        (y, np.ones(len(y)), penalty, coef, bias),
        (-y, weights, penalty, coef, bias),
        (y, weights, penalty, coef * np.nan, bias),
    ]:
        assert not klr_certificate(K, *spoilt, intercept).ok
    other = klr(*problem[:4], not intercept)
    assert not klr_certificate(K, y, weights, penalty, other.coef, other.bias, intercept).ok


@each_solve
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(("x", "lam"), [(1, 1), (1, 1e-6), (1, 1e-14), (1, 1e-30), (1e6, 4e-4), (1e-6, 1)])
def test_two_separable_points(solve, x, lam, intercept):
    y = np.array([-1.0, 1.0])
    margin = optimize.brentq(lambda m: lam * m / x**2 - 2 * expit(-m), 0, 200, xtol=1e-300)
    K = x**2 * np.outer(y, y)
    fit = fitted(solve, K, y, np.ones(2), lam / 4, intercept)
    close((K @ fit.coef + fit.bias) / margin, y, 1e-12 + 1e-15 / margin)


@each_solve
@pytest.mark.parametrize("weight", [2, 1e-30])
def test_equal_rows_give_the_odds_of_the_classes(solve, weight):
    fit = fitted(solve, np.ones((3, 3)), np.array([1.0, -1, 1]), np.array([1.0, weight, 5]), 1e-4)
    close(fit.coef.sum() + fit.bias, np.log(6 / weight), 1e-11)


@each_solve
def test_what_has_no_answer_is_refused(
    solve,
):
    y = np.array([-1.0, 1.0])
    with pytest.raises(InputError, match="one class"):
        fitted(solve, np.eye(2), y, np.array([0.0, 1.0]), 1.0)
    with pytest.raises(ConvergenceError, match="semidefinite"):
        fitted(solve, np.array([[1.0, 3], [3, 1]]), y, np.ones(2), 1e-4)


@each_solve
@pytest.mark.parametrize("penalty", [1e-18, 1e-100, 1e-300, 5e-324])
def test_an_answer_beyond_float64_is_refused(solve, penalty):
    x = np.arange(4.0)
    error, cause = (ConvergenceError, "float64 cannot hold") if penalty >= 1e-100 else (InputError, "penalty")
    with pytest.raises(error, match=cause):
        fitted(solve, np.outer(x, x), np.array([-1.0, 1, -1, 1]), np.ones(4), penalty)


def test_probabilities_follow_the_logistic_function_far_into_its_tails():
    f = np.array([-700, -40, -1, 0, 2, 700])
    np.testing.assert_allclose(probabilities(f), np.c_[expit(-f), expit(f)], rtol=1e-13)
    three = np.array([[1.0, -2, 0.5]])
    close(probabilities(three), expit(three) / expit(three).sum(), 1e-15)


def test_the_predicted_class_keeps_the_largest_probability_under_rounding():
    assert probabilities(np.array([1e-20, -1e-20])).argmax(axis=1).tolist() == [1, 0]
    p = probabilities(np.array([[40.0, 50, -3], [-900, -800, -1000]]))
    assert p.argmax(axis=1).tolist() == [1, 1]
    close(p.sum(axis=1), 1, 1e-15)


@pytest.mark.parametrize("penalty", [1e-3, 1e-2, 1e-1])
def test_a_step_from_far_away_is_newtons_halved_until_the_objective_falls(penalty, monkeypatch):
    monkeypatch.setattr(module, "MAX_STEPS", 1)
    lengths = set()
    for seed in range(40):
        X, y = blobs(seed, 6)
        K, c, weights = rbf(X, X), np.full(6, 1 / (12 * penalty)), np.ones(6)
        start = np.random.default_rng(seed).normal(size=7) * [1, 1, 1, 1, 1, 1, 5]  # θ and then b
        to_f = np.c_[K, np.ones(6)]
        f = to_f @ start
        system = np.vstack([np.eye(6, 7) + (c * expit(f) * expit(-f))[:, None] * to_f, [1] * 6 + [0]])
        step = np.linalg.solve(system, np.append(c * y * expit(-y * f) - start[:6], -start[:6].sum()))

        def value(point, K=K, y=y, weights=weights):
            with np.errstate(over="ignore"):
                return objective(K, y, weights, penalty, point[:6], point[6])

        t = 1.0
        while t * np.abs(to_f @ step).max() > 1 and value(start + t * step) >= value(start):
            t /= 2
        close(
            np.append(*module._newton(K, y, c, start[:6], start[6], True, module.plain_solve)),
            start + t * step,
            1e-7,
        )
        lengths.add(t)
    assert {1, 0.5, 0.25} <= lengths


def test_by_default_the_kernel_is_taken_to_carry_ordinary_rounding():
    fit = klr(np.eye(2), np.array([-1.0, 1]), np.ones(2), 0.25)
    theta = optimize.brentq(lambda t: t - expit(-t), 0, 1)
    close(fit.certificate.checks[0].residual * 2**53, 1 + 2 * theta)


@each_solve
@pytest.mark.parametrize("far", [1e2, 1e3, 1e4])
def test_a_row_far_on_its_own_side_changes_nothing(solve, far):
    """Its W is next to 0, so its r/W dwarfs the others."""
    x, y = np.array([1.0, -1, far, 2, -2]), np.array([1.0, -1, 1, 1, -1])
    w = optimize.brentq(lambda w: 2e-4 * w - np.mean(np.abs(x) * expit(-w * np.abs(x))), 0, 50, xtol=1e-15)
    close(fitted(solve, np.outer(x, x), y, np.ones(5), 1e-4, False).coef @ x, w, 1e-9)


def test_f_is_carried_rightly_past_a_halved_step(monkeypatch):
    """Two steps at once equal one step twice, where the second works f out afresh."""
    for seed in range(10):
        X, y = blobs(seed, 6)
        start, ends = (np.random.default_rng(seed).normal(size=6), 5.0), []
        for counts in ([2], [1, 1]):
            point = start
            for count in counts:
                monkeypatch.setattr(module, "MAX_STEPS", count)
                point = module._newton(rbf(X, X), y, np.full(6, 10.0), *point, True, module.plain_solve)
            ends.append(np.append(*point))
        close(*ends, 1e-7)


def test_a_reused_factor_does_not_end_the_steps_early():
    """A step's length says little of the next one's, once W is up to 2% off."""
    for seed in range(100):
        X, y = blobs(seed, 4, apart=0.3)
        K, weights = linear(X, X), np.random.default_rng(seed).uniform(0.1, 3, 4)
        start = fitted(NewtonSystems, K[:3, :3], y[:3], weights[:3], 1.0, True)
        assert fitted(NewtonSystems, K, y, weights, 0.01, True, start).certificate.ok
