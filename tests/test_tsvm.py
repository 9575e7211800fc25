"""Label switching, against exhaustive search, a literal version and closed forms."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from refal import TSVM, ConvergenceError, HintTSVM, InputError, smo
from refal import tsvm as module
from refal.certificates import hintsvm_certificate, tsvm_certificate
from refal.estimators.solvers import SOLVERS, DualSolver
from refal.hintsvm import svm
from refal.kernel_settings import KernelSettings
from refal.kernels.gram import CachedGram, DenseGram
from refal.tsvm import cost_levels, count_positives, first_labels, hinttsvm, pairs_to_switch, tsvm
from tests.reference import Rows, blobs, close, column, linear, primal, rbf, seeds
from tests.solvers import each_solver

any_switching = st.sampled_from([1, 2, None])


def problem(seed, rows, labelled=4, kernel=rbf, apart=0.45):
    X, y = blobs(seed, rows, apart=apart)
    return kernel(X, X), y[:labelled], np.full(labelled, 2.0)


def plain_smo(K, signs, costs):
    """Return the objective and f, by textbook SMO from a cold start."""
    solution = smo.solve(smo.dual(K, signs, -1.0, costs), 1e-11)
    return primal(K, signs, costs, solution.beta, solution.bias), K @ solution.beta + solution.bias


def exhaustive(K, y, costs, Cu, positives):
    """Return the least (4.1) under each labelling, by scipy's SLSQP on its dual."""
    rows, bounds, values = np.arange(len(K) - len(y)), np.append(costs, [Cu] * (len(K) - len(y))), {}
    for plus in combinations(rows.tolist(), positives):
        signs = np.append(y, np.where(np.isin(rows, plus), 1.0, -1.0))
        Q = K * np.outer(signs, signs)
        values[plus] = -optimize.minimize(
            lambda alpha, Q=Q: (alpha @ Q @ alpha / 2 - alpha.sum(), Q @ alpha - 1),
            np.zeros(len(K)),
            jac=True,
            bounds=optimize.Bounds(0, bounds),
            constraints=optimize.LinearConstraint(signs, 0, 0),
            method="SLSQP",
            options={"ftol": 1e-14, "maxiter": 500},
        ).fun
    return values


def run(solver):
    return DualSolver(solver, resuming=True)


@each_solver
@settings(max_examples=10)
@given(seeds, st.integers(1, 4), any_switching)
def test_no_other_labelling_suits_the_model_better_nor_another_model_the_labelling(
    solver, seed, positives, switches
):
    K, y, costs = problem(seed, 9)
    fit = tsvm(Rows(K), y, costs, 1.5, positives, switches, run(solver))
    values = exhaustive(K, y, costs, 1.5, positives)
    own = values[tuple(np.flatnonzero(fit.labels > 0))]
    close([fit.certificate.primal, fit.steps[-1].objective], own, 1e-7)
    for plus in values:
        labels = np.where(np.isin(range(5), plus), 1.0, -1.0)
        # Each of at most two exchanges may gain Cu times the gap that switching leaves.
        assert primal(K, [*y, *labels], [*costs, *[1.5] * 5], fit.coef, fit.bias) >= own - 2 * 1.5 * 1e-4


def test_most_fits_are_the_optimum_of_exhaustive_search():
    """A labelling drawn at random would be the best of the 20 once in 20 times."""
    best = 0
    for seed in range(20):
        K, y, costs = problem(seed, 10)
        found = [tsvm(K, y, costs, 1.5, 3, solve=run(solver)).certificate.primal for solver in SOLVERS]
        best += max(found) < min(exhaustive(K, y, costs, 1.5, 3).values()) + 1e-7
    assert best > 10


@each_solver
@settings(max_examples=10)
@given(seeds, any_switching)
def test_separate_clusters_reach_the_global_optimum(solver, seed, switches):
    K, y, costs = problem(seed, 8, 2, linear, apart=6)
    fit = tsvm(K, y, costs, 2.0, 3, switches, run(solver))
    assert fit.labels.tolist() == [-1, 1] * 3
    close(fit.certificate.primal, min(exhaustive(K, y, costs, 2.0, 3).values()), 1e-8)


@each_solver
@settings(max_examples=10)
@given(seeds, any_switching, st.sampled_from([rbf, linear]))
def test_the_objective_falls_within_each_level(solver, seed, switches, kernel):
    K, y, costs = problem(seed, 40, kernel=kernel)
    steps = tsvm(K, y, costs, 2.0, 12, switches, run(solver)).steps
    for step, following in pairwise(steps):
        assert len(step.pairs) <= (switches or 12)
        assert (step[:2] == following[:2]) == (len(step.pairs) > 0)
        assert following.objective < step.objective or not len(step.pairs)
    assert (*steps[-1][:2], len(steps[-1].pairs)) == (2, 2, 0)


@each_solver
@pytest.mark.parametrize("switches", [1, None])
def test_each_step_shown_is_literal_label_switching(solver, switches):
    K, y, costs = problem(3, 40)
    seen = []
    tsvm(K, y, costs, 2.0, 12, switches, run(solver), callback=lambda *shown: seen.append(shown))
    first = smo.solve(smo.dual(K[:4, :4], y, -1.0, costs), 1e-11).beta
    expected = np.where(np.argsort(np.argsort(-K[4:, :4] @ first)) < 12, 1.0, -1.0)
    plus, minus = 1e-5 * 12 / 24, 1e-5
    for step, labels, solution in seen:
        assert (step[:2], labels.tolist()) == ((plus, minus), expected.tolist())
        value, f = plain_smo(K, np.append(y, labels), np.append(costs, np.where(labels > 0, plus, minus)))
        close([step.objective, *(K @ solution.beta + solution.bias)], [value, *f], 1e-7)
        rising = sorted((f[4 + j], j) for j in range(36) if labels[j] > 0 and f[4 + j] < 1 - 1e-8)
        falling = sorted((-f[4 + j], j) for j in range(36) if labels[j] < 0 and f[4 + j] > -1 + 1e-8)
        pairs = [[i, j] for (a, i), (b, j) in zip(rising, falling, strict=False) if -b - a > 1e-4][:switches]
        assert step.pairs.tolist() == pairs
        for pair in pairs:
            expected[pair] *= -1
        if not pairs:
            plus, minus = min(2 * plus, 2.0), min(2 * minus, 2.0)
    assert sum(len(step.pairs) for step, _, _ in seen) > 0


@each_solver
@given(seeds, st.sampled_from([0.0, 1e-12]))
def test_a_vanishing_cost_gives_the_svms_w(solver, seed, Cu):
    X, y = blobs(seed, 20)
    K, costs = linear(X, X), np.full(6, 2.0)
    w = svm(K[:6, :6], y[:6], costs).coef @ X[:6]
    close(tsvm(K, y[:6], costs, Cu, 7, solve=run(solver)).coef @ X, w, 1e-8)


@each_solver
@settings(max_examples=10)
@given(seeds)
def test_no_hints_give_the_tsvm(solver, seed):
    X, y = blobs(seed, 24)
    plain = TSVM(solver=solver).fit(X[:4], y[:4], unlabeled=X[4:20])
    for model in (
        HintTSVM(solver=solver).fit(X[:4], y[:4], X[4:20]),
        HintTSVM(hint_cost=0, solver=solver).fit(X[:4], y[:4], X[4:20], X[20:]),
    ):
        assert model.transduction_.tolist() == plain.transduction_.tolist()
        close(model.decision_function(X), plain.decision_function(X))


@each_solver
@settings(max_examples=10)
@given(seeds)
def test_the_second_stage_minimises_4_2_under_the_first_stages_labels(solver, seed):
    K, y, costs = problem(seed, 20)
    fit = hinttsvm(K, y, costs, 0.7, 5, np.full(4, 3.0), 0.2, solve=run(solver))
    assert fit.labels.tolist() == tsvm(K[:16, :16], y, costs, 0.7, 5).labels.tolist()
    signs, bounds = np.append(y, fit.labels), np.append(costs, [0.7] * 12)
    rows, p = np.r_[:20, 16:20], np.r_[[-1.0] * 16, [0.2] * 8]
    dual = smo.dual(K[np.ix_(rows, rows)], np.r_[signs, [1] * 4, [-1] * 4], p, np.r_[bounds, [3] * 8])
    beta = smo.solve(dual, 1e-11).beta
    value = primal(K, signs, bounds, fit.coef, fit.bias, [3] * 4, 0.2)
    close([value, fit.certificate.primal], dual.t @ beta - beta @ dual.K @ beta / 2, 1e-8)
    assert "stage 1 pair to switch" in str(fit.certificate)


def test_equal_rows_are_not_swapped_for_ever():
    model = TSVM(kernel="linear").fit(column(-2, 2), ["a", "b"], unlabeled=np.zeros((4, 1)))
    assert model.transduction_.tolist() == ["b", "b", "a", "a"]
    close([*model.coef_, model.intercept_, model.certificate_.primal], [0.5, 0, 4.125])
    assert not any(len(step.pairs) for step in model.steps_)


@given(seeds)
def test_rounding_does_not_decide_ties(seed):
    f = np.array([0.5, -0.5, 0.5, -0.5, 0.5, -0.5]) + 1e-14 * np.random.default_rng(seed).normal(size=6)
    assert first_labels(f, 2).tolist() == [1, -1, 1, -1, -1, -1]
    assert pairs_to_switch(f, -np.sign(f), 2).tolist() == [[1, 0], [3, 2]]
    assert not len(pairs_to_switch(f[:2] + np.array([0.5, 2]), np.array([1, -1]), rounding=1e-12))


def test_the_count_of_positives_and_the_levels():
    cases = {
        (10, 0.25): 3,
        (10, 0.24): 2,
        (10, 0.01): 1,
        (10, 0.99): 9,
        (2, 0.99): 1,
        (1, 0.5): 1,
        (1, 0.4): 0,
        (0, 0.5): 0,
    }
    assert {case: count_positives(*case) for case in cases} == cases
    close(list(cost_levels(3e-5, 1, 2)), [(5e-6, 1e-5), (1e-5, 2e-5), (2e-5, 3e-5), (3e-5, 3e-5)], 1e-20)


def test_the_balance_follows_the_weighted_labels_unless_given():
    X, y = blobs(0, 24)
    for fraction, weights, positives in [(None, None, 10), (None, [1, 3, 1, 3], 15), (0.2, None, 4)]:
        model = TSVM(positive_fraction=fraction).fit(X[:4], y[:4], X[4:], weights)
        assert (model.transduction_ > 0).sum() == positives
    with pytest.raises(InputError, match="positive_fraction must be below 1"):
        TSVM(positive_fraction=1).fit(X, y)


def test_the_certificate_names_each_spoil():
    x, y, costs = column(-2, 2, -0.5, 0.5), np.array([-1.0, 1.0]), np.ones(2)
    K = linear(x, x)

    def failed(labels, coef, bias=0.0):
        checks = tsvm_certificate(K, y, costs, 0.1, 1, np.array(labels), np.array(coef), bias).checks
        return [check.name for check in checks if not check.ok]

    # Each model has w = ½ and b = 0, and is the SVM under its labels unless "optimality" says otherwise.
    assert failed([-1, 1], [-0.1, 0.1, -0.1, 0.1]) == []
    assert failed([1, -1], [-0.15, 0.15, 0.1, -0.1]) == ["pair to switch"]
    assert failed([1, 1], [-0.225, 0.025, 0.1, 0.1]) == ["class balance"]
    assert failed([-1, 1], [-0.125, 0.125, 0, 0]) == ["optimality"]
    assert "class balance" in failed([0, 1], [-0.1, 0.1, -0.1, 0.1])
    assert "optimality" in failed([-1, 1], [-0.1, 0.1, -0.1, 0.1], np.nan)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_kernel_too_large_to_hold_gives_the_same_fit(kernel):
    X, y = blobs(1, 450)
    built = KernelSettings(kernel, 0.5).build(X, None)
    K = CachedGram(built, built.transform(X))
    whole = tsvm(
        DenseGram(built.between(K.points, K.points), K.growth),
        y[:10],
        np.ones(10),
        1.0,
        220,
        solve=run("auto"),
    )
    fit = tsvm(K, y[:10], np.ones(10), 1.0, 220, solve=run("auto"))
    assert fit.labels.tolist() == whole.labels.tolist()
    close(K @ fit.coef + fit.bias, K @ whole.coef + whole.bias, 1e-8)


def test_too_many_unlabelled_rows_are_refused():
    with pytest.raises(InputError, match=r"200,000 of unlabeled.*10,000.*sample"):
        TSVM().fit(column(-1, 1), [0, 1], unlabeled=np.zeros((200_000, 1)))


@settings(max_examples=10)
@given(seeds)
def test_rounding_does_not_build_up_over_the_levels(seed):
    X, y = blobs(seed, 120, 1)
    K, costs = (linear(X, X) * 50 + 1) ** 3, np.full(10, 100.0)

    def check(step, labels, solution):
        bounds = np.append(costs, np.where(labels > 0, step.positive_cost, step.negative_cost))
        assert hintsvm_certificate(K, np.append(y[:10], labels), bounds, solution.beta, solution.bias).ok

    tsvm(K, y[:10], costs, 100.0, 55, solve=run("auto"), callback=check)


def test_the_levels_with_one_negative_and_with_a_cost_that_doubling_meets():
    assert list(cost_levels(2e-5, 1, 1)) == [(1e-5, 1e-5), (2e-5, 2e-5)]


@pytest.mark.parametrize(
    ("f", "rounding", "pairs"),
    [
        ([0, 0], 0, 0),
        ([0, 0.9e-4], 0, 0),
        ([0, 1.1e-4], 0, 1),
        ([0, 1.1e-4], 2e-5, 0),
        ([1, 3], 0, 0),  # The slacks sum to 4, but the first is 0.
    ],
)
def test_a_pair_needs_two_slacks_whose_sum_clears_the_gap_and_rounding(f, rounding, pairs):
    assert pairs_to_switch(np.array(f, float), np.array([1, -1]), rounding=rounding).shape == (pairs, 2)


def test_two_points_give_the_interval_of_biases_and_the_rounding():
    x, y, costs = column(1, -1, 0, 0), np.array([1.0, -1]), np.full(2, 0.1)
    for fit in (
        tsvm(linear(x, x), y, costs, 0.0, 1),
        hinttsvm(linear(x, x), y, costs, 0.0, 1, np.zeros(0), 0.1),
    ):
        close([*fit.bias_interval, fit.certificate.checks[0].residual * 2**53], [-0.8, 0.8, 1 + 0.2])


def test_the_allowance_for_rounding_is_twice_the_certificates_limit_on_one_slack():
    K, y, costs = problem(0, 12)
    fit = tsvm(K, y, costs, 1.0, 2)
    close(module._rounding(K, fit.coef, fit.bias) / fit.certificate.checks[-1].limit, 2)


def test_switching_that_does_not_come_to_rest_is_an_error(monkeypatch):
    monkeypatch.setattr(module, "pairs_to_switch", lambda *_: np.array([[0, 1]]))
    monkeypatch.setattr(module, "MAX_STEPS_PER_ROW", 1)
    with pytest.raises(ConvergenceError, match="did not come to rest"):
        tsvm(*problem(0, 6), 1.0, 1)


@each_solver
def test_a_small_f_still_ranks_the_rows(solver):
    x = 1e-5 * column(-2, 2, -1, -0.5, 0.5, 1)
    fit = tsvm(linear(x, x), np.array([-1.0, 1]), np.ones(2), 1.0, 2, solve=run(solver))
    assert fit.labels.tolist() == [-1, -1, 1, 1]


def test_values_tie_with_the_lowest_of_their_group_up_to_the_tolerance():
    assert module.rising_order(np.array([9.0, 8, 7, 1, 0]), 1.0).tolist() == [3, 4, 1, 2, 0]


@given(seeds)
def test_rounding_in_a_small_f_decides_no_tie_and_an_outlier_makes_none(seed):
    f = 1e-12 * np.array([1, 1, 2, -1, 1e12]) * (1 + 1e-14 * np.random.default_rng(seed).normal(size=5))
    assert first_labels(f, 3).tolist() == [1, -1, 1, -1, 1]


@pytest.mark.parametrize(("positives", "label"), [(0, -1.0), (2, 1.0)])
def test_none_or_all_of_the_unlabelled_rows_may_be_positive(positives, label):
    x = np.array([-2.0, 2.0, -1.0, 0.5])
    fit = tsvm(np.outer(x, x), np.array([-1.0, 1.0]), np.ones(2), 1.0, positives)
    assert fit.labels.tolist() == [label, label]


def test_a_rows_cost_is_c_times_its_weight():
    """Both labelled rows are inside the margin, so each coefficient is at its cost."""
    x = np.array([-1.0, 1.0, -9.0, 9.0])
    settings, y = module.Switching(unlabeled_cost=0), np.array([-1.0, 1.0])
    fit = settings.fit(np.outer(x, x), y, 0.01, np.full(2, 3.0), np.zeros(0), 0.1, smo.solve)
    close(fit.coef[:2], [-0.03, 0.03])


def test_a_share_of_positives_over_one_is_refused():
    with pytest.raises(InputError, match="positive_fraction"):
        module.Switching(positive_fraction=1.5)
