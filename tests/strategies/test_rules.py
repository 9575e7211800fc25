import numpy as np
import pytest
from hypothesis import given
from scipy.stats import chisquare

from refal import SVM, ActiveLearner, InputError, strategy
from refal.strategies import matched
from refal.ties import lowest_first
from tests.reference import close, pool_p, seeds, three_classes

X, T, Y = pool_p()


@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_close_scores_tie_and_the_lowest_row_wins(unit):
    scores = unit * np.array([2, 1 + 1e-7, 1 + 1e-10, 1, 1e12])
    assert lowest_first(scores, 5).tolist() == [2, 3, 1, 0, 4]
    assert lowest_first(scores, 1).tolist() == [2]


@given(seeds)
def test_rounding_never_changes_the_order(seed):
    rng = np.random.default_rng(seed)
    exact, k = rng.integers(1, 5, 40), rng.integers(1, 41)
    order = lowest_first(exact + 1e-13 * rng.normal(size=40), k)
    assert order.tolist() == np.argsort(exact, kind="stable")[:k].tolist()


def test_uncertain_asks_the_rows_nearest_the_svms_boundary():
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    distance = np.abs(SVM(C=5, gamma=0.5).fit(Z[::3], T[::3]).decision_function(Z))
    distance[::3] = np.inf
    query, order = ActiveLearner(X, Y, "uncertain").ask(4), distance.argsort()
    assert [*query.rows, query.runner_up[0]] == order[:5].tolist()
    close([*query.scores, query.runner_up[1]], distance[order[:5]])


def test_with_more_classes_the_margin_is_between_the_two_best():
    table, y = three_classes()
    learner = ActiveLearner(table, [*y[:15], *[None] * 45], "uncertain", scale=None)
    f = np.sort(SVM(C=5, gamma=0.5).fit(table[:15], y[:15]).decision_function(table[15:]))
    assert learner.ask(5).rows.tolist() == (15 + (f[:, 2] - f[:, 1]).argsort()[:5]).tolist()


def test_random_sampling_is_uniform():
    picks = [ActiveLearner(X[:9], Y[:9], "svm-rand", seed=seed).ask().rows[0] for seed in range(300)]
    assert chisquare(np.bincount(picks)[[1, 2, 4, 5, 7, 8]]).pvalue > 1e-4


def test_strategies_have_their_papers_costs_unless_matched():
    names = ["svm-rand", "uncertain", "alhs-svm"]
    assert [strategy(name).settings["C"] for name in names] == [10, 5, 5]
    assert [entry.settings["C"] for entry in matched(names)] == [5, 5, 5]


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'alhs-svm'"):
        strategy("alhs_svm")
