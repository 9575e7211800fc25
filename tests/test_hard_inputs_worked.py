"""Awkward inputs whose answers are worked by hand, over the methods that the other two files leave out."""

import numpy as np
import pandas as pd
import pytest

from refal import KLR, SVM, TSVM, ActiveLearner, ConvergenceError, HintSVM, HintTSVM, InputError, strategy
from refal.strategies import NAMES
from tests.estimators.test_hard_inputs_estimators import each_estimator, fit
from tests.reference import close, column, linear
from tests.strategies.asking import T, X, Y, ask, assert_same, assert_valid, each_strategy
from tests.strategies.test_hard_inputs_strategies import taking

each_transductive = pytest.mark.parametrize("kind", [TSVM, HintTSVM])


@each_strategy
def test_a_label_in_another_case_is_another_class_in_python(name):
    y = ["Spam", *(label and ("spam" if label > 0 else "ham") for label in Y[1:])]
    if strategy(name).multiclass:
        assert ActiveLearner(X, y, name).classes.tolist() == ["Spam", "ham", "spam"]
    else:
        with pytest.raises(InputError, match=r"'Spam' \(1\), 'ham' \(6\), 'spam' \(7\)"):
            ActiveLearner(X, y, name)


@pytest.mark.parametrize("kind", [HintSVM, TSVM, HintTSVM])
def test_a_two_class_estimator_lists_a_stray_label(kind):
    with pytest.raises(InputError, match=r"'Spam' \(1\), 'ham' \(6\), 'spam' \(7\)"):
        fit(kind, y=["Spam", *np.where(T > 0, "spam", "ham")[1:]])


@each_estimator
def test_an_estimator_pairs_rows_and_labels_of_unrelated_indexes_by_position(kind):
    index = 100 + np.random.default_rng(1).permutation(40)
    model = kind().fit(pd.DataFrame(X, index), pd.Series(T))
    close(model.decision_function(X), kind().fit(X, T).decision_function(X), 0)


def test_candidates_leave_quires_scores_alone():
    learner = ActiveLearner(X, Y, "quire")
    every, late = learner.ask(26), learner.ask(13, candidates=range(20, 40))
    close(late.scores, every.scores[every.rows >= 20])


@taking("gamma")
def test_asking_twice_under_given_settings_gives_the_same_scores(name):
    cost = {"C": 10} if "C" in strategy(name).settings else {}
    learner = ActiveLearner(X, Y, strategy(name, gamma=0.5, **cost))
    assert_same(learner.ask(3), learner.ask(3), 0)


@pytest.mark.parametrize("name", [name for name in NAMES if "rand" not in name and name != "iwal"])
def test_equal_rows_are_asked_with_equal_scores_where_each_is_scored_alone(name):
    learner = ActiveLearner(np.ones((40, 2)), Y, name)
    query = learner.ask(3)
    assert_valid(query, 3)
    if name not in ("fisher", "klr-bmal", "represent"):
        close(query.scores, query.scores[0])
    if learner.strategy.learner.kind.endswith("KLR"):
        close(learner.predict_proba(), 0.5)


@each_strategy
def test_one_row_may_have_both_labels(name):
    assert_valid(ask(name, column(0, 0, 1, 2), [-1, 1, None, None], k=2), 2, [2, 3])


@taking("kernel")
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_large_features_unscaled_are_asked_or_refused_with_the_remedy(name, kernel):
    settings = strategy(name, kernel=kernel, gamma=None)
    table, y = column(-1e6, 1e6, 1e5, 7e5), [-1, 1, None, None]
    assert_valid(ask(settings, table, y, k=2), 2, [2, 3])
    if kernel == "linear" and name in ("quire", "alhs-tsvm"):  # Their 1/C is below the rounding of K.
        with pytest.raises(ConvergenceError, match="cale the columns"):
            ask(settings, table, y, k=2, scale=None)
    else:
        assert_valid(ask(settings, table, y, k=2, scale=None), 2, [2, 3])


@each_transductive
def test_with_no_unlabelled_rows_the_svms_worked_answers_hold(kind):
    def fitted(x, y, C):
        return kind(C=C, kernel="linear").fit(x, y)

    close(fitted(column(0, 0), [-1, 1], 1).certificate_.primal, 2)
    close(fitted(column(-1e6, 1e6), [-1, 1], 1).coef_ * 1e6, 1)
    close(fitted(1e9 + column(0, 2), [-1, 1], 10).decision_function([[1e9 + 1.5]]), 0.5)
    x = column(0, 1, 2, 3)
    close(fitted(x, [-1, 1] * 2, 1e10).decision_function(x), [-1, -1 / 3, 1 / 3, 1], 1e-3)
    with pytest.raises(ConvergenceError, match="float64 cannot hold"):
        fitted(x, [-1, 1] * 2, 1e18)


@each_estimator
@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_a_row_of_no_weight_is_absent_from_every_estimator(kind, kernel):
    x, z = column(5, -1, 1), column(0.5)
    table, Z = (x, z) if kernel == "linear" else (linear(x, x), linear(z, x))
    model = kind(kernel=kernel).fit(table, [-1, -1, 1], sample_weight=[0, 1, 1])
    close(model.decision_function(Z), kind(kernel="linear").fit(x[1:], [-1, 1]).decision_function(z))
    for weights in ([-1, 1, 1], [1, 1, 0]):
        with pytest.raises(InputError, match="sample_weight"):
            model.fit(table, [-1, -1, 1], sample_weight=weights)


@pytest.mark.parametrize(
    "name", [n for n in NAMES if "kernel" in strategy(n).settings and not strategy(n).rule.needs_columns]
)
def test_a_strategy_refuses_a_bad_precomputed_kernel(name):
    bad = {"not symmetric": [[1, 0.8], [0, 1]], "semidefinite": [[0, 1], [1, 0]], "square": np.ones((2, 3))}
    for message, K in bad.items():
        with pytest.raises(InputError, match=message):
            ask(strategy(name, kernel="precomputed"), K, [-1, 1])
    assert_valid(ask(strategy(name, kernel="precomputed"), np.ones((3, 3)), [-1, 1, None], k=1), 1, [2])


@pytest.mark.parametrize("kind", [KLR, SVM])
def test_a_large_table_is_predicted_without_a_square_matrix(kind):
    table = np.random.default_rng(0).normal(size=(200_000, 10))
    model = kind().fit(table[:20], [0, 1] * 10)
    close(model.decision_function(table)[-5:], model.decision_function(table[-5:]))


def test_a_hinttsvm_without_hints_does_not_swap_equal_rows_for_ever():
    model = HintTSVM(kernel="linear").fit(column(-2, 2), [-1, 1], unlabeled=np.zeros((4, 1)))
    assert sorted(model.transduction_) == [-1, -1, 1, 1]
    close([*model.coef_, model.intercept_, model.certificate_.primal], [0.5, 0, 4.125])


def test_a_zero_row_leaves_fishers_batch_varied():
    table = [[0, 0, -1], [0, 0, 1], *[[1, 0, 0]] * 5, *[[0, 1, 0]] * 5, [0, 0, 0]]
    query = ask("fisher", table, [-1, 1] + [None] * 11, k=3)
    assert_valid(query, 3, range(2, 13))
    assert len({tuple(table[row]) for row in query.rows[:2]}) == 2
