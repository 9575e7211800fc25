import numpy as np
import pytest

from refal import SVM, ActiveLearner, InputError, strategy
from refal.kernels import gram
from refal.strategies import NAMES
from tests.reference import blobs, close, pool_p, three_classes

X, T, Y = pool_p()


@pytest.mark.parametrize("name", NAMES)
def test_a_run_from_nothing_asks_every_row_once(name):
    learner, asked = ActiveLearner(X, strategy=name), []
    while len(rows := learner.ask(3).rows):
        learner.tell(rows, T[rows])
        asked += rows.tolist()
    assert sorted(asked) == list(range(40))
    assert list(learner.labels.items()) == [(row, T[row]) for row in asked]
    close(learner.decision_function(), learner.decision_function(X))


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("table", [X, X.round()], ids=["smooth", "ties"])
def test_a_warm_start_never_changes_the_row_asked(kernel, table):
    chosen = strategy("uncertain", kernel=kernel)
    warm = ActiveLearner(table, Y, chosen)
    for _ in range(26):
        cold = ActiveLearner(table, [warm.labels.get(row) for row in range(40)], chosen)
        (row,) = warm.ask().rows
        assert row == cold.ask().rows[0]
        warm.tell(row, T[row])


def test_new_rows_are_scaled_as_the_pool_was():
    Z, mean, spread = blobs(5, 10)[0], X.mean(axis=0), X.std(axis=0)
    model = SVM(C=5, gamma=0.5).fit(((X - mean) / spread)[::3], T[::3])
    learner = ActiveLearner(X, Y, "uncertain")
    close(learner.decision_function(Z), model.decision_function((Z - mean) / spread))
    assert learner.predict(Z[:0]).shape == (0,)


def test_a_class_may_appear_late_and_sort_first():
    table, y = three_classes()
    learner = ActiveLearner(table, strategy="uncertain", scale=None)
    for rows in ([2, 5], [1, 4], [0, 3]):
        learner.tell(rows, y[rows])
        learner.ask()
    assert learner.classes.tolist() == ["a", "b", "c"]
    close(learner.decision_function(), SVM(C=5, gamma=0.5).fit(table[:6], y[:6]).decision_function(table))


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([1, 40], [1, 1], "0 to 39"),
        ([1, -1], [1, 1], "0 to 39"),
        ([1, 2.5], [1, 1], "whole numbers"),
        ([True, False], [1, 1], "mask"),
        ([1, 2], [1], "1 labels for 2 rows"),
        ([1, 2], [1, None], "row 2"),
        ([1, 2], [1, [1]], "label"),
        ([1, 0], [1, 1], "row 0"),
        ([1, 1], [1, -1], "row 1"),
        ([1, 2], [1, "1"], "mixes text and numbers"),
        ([1, 2], [1, 7], r"7 \(1\)"),
        ({8, 1}, [-1, 1], "flat list"),
    ],
)
def test_tell_takes_all_or_nothing(rows, labels, message):
    learner = ActiveLearner(X, Y, "alhs-svm")
    before = learner.labels, learner.ask(3).explain()
    with pytest.raises(InputError, match=message):
        learner.tell(rows, labels)
    assert (learner.labels, learner.ask(3).explain()) == before


def test_a_continuous_target_is_refused():
    with pytest.raises(InputError, match="continuous"):
        ActiveLearner(X, X[:, 0])


def test_nothing_is_refitted_until_something_new_is_told():
    learner = ActiveLearner(X, Y, "uncertain")
    learner.ask()
    learner.tell([0, 0], [-1, -1])
    learner.tell([], [])
    learner.predict()
    assert learner.fits == 1
    learner.tell(1, 1)
    learner.ask()
    assert learner.fits == 2


def test_candidates_may_repeat_be_labelled_or_be_none_at_all():
    learner = ActiveLearner(X, Y)
    for candidates in ([5, 0, 5, 4], {4, 5}):
        assert sorted(learner.ask(5, candidates).rows) == [4, 5]
    for candidates in ([], [0, 3]):
        assert "nothing left" in learner.ask(1, candidates).explain()
    with pytest.raises(InputError, match="candidates has 40"):
        learner.ask(1, [40])


@pytest.mark.parametrize("name", NAMES)
def test_a_pool_too_large_to_lift_gives_the_same_query(name, monkeypatch):
    expected = ActiveLearner(X, Y, name).ask(5)
    monkeypatch.setattr(gram, "TRANSFORMED_ENTRIES", 0)
    query = ActiveLearner(X, Y, name).ask(5)
    close([query.rows, query.scores], [expected.rows, expected.scores])


@pytest.mark.parametrize("labelled", [1100, 2100])
def test_thousands_of_labels_give_the_estimators_model(labelled):
    table, y = blobs(0, 2200, apart=1)
    learner = ActiveLearner(table, strategy="uncertain", scale=None)
    for rows in np.split(np.arange(labelled), [labelled - 150]):
        learner.tell(rows, y[rows])
        learner.ask()
    model = SVM(C=5, gamma=0.5).fit(table[:labelled], y[:labelled])
    close(learner.decision_function(), model.decision_function(table), 1e-7)
