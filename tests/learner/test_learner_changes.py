"""Skipping, retracting and correcting, scores for the whole pool, and named columns."""

import numpy as np
import pandas as pd
import pytest

from refal import KLR, SVM, ActiveLearner, InputError, NotFittedError, strategy
from refal.strategies import NAMES
from refal.strategies.rules import RowByRow
from tests.reference import blobs

X, TRUTH = blobs(3, 40)
Y = np.where(np.arange(40) < 12, TRUTH, np.nan)
every_strategy = pytest.mark.parametrize("name", NAMES)


def state(learner):
    return learner.labels, learner.skipped.tolist(), learner.ask(3).rows.tolist(), learner.predict().tolist()


@every_strategy
def test_a_skipped_row_is_not_asked_until_it_is_retracted(name):
    learner = ActiveLearner(X, Y, name)
    first = learner.ask(2).rows
    learner.skip(first)
    assert sorted(learner.ask(40).rows) == sorted(set(range(12, 40)) - set(first))
    assert "labelled or skipped" in learner.ask(1, candidates=first).notices[0]
    learner.retract(first)
    assert learner.ask(2).rows.tolist() == first.tolist()


@every_strategy
def test_a_corrected_or_retracted_label_leaves_no_trace_in_the_model(name):
    wrong = Y.copy()
    wrong[3], wrong[20] = -Y[3], 1.0
    learner = ActiveLearner(X, wrong, name)
    learner.predict()
    learner.correct([3], [Y[3]])
    learner.retract([20])
    assert state(learner) == state(ActiveLearner(X, Y, name))


def test_a_class_goes_with_its_last_label():
    learner = ActiveLearner(X)
    learner.tell([0, 1, 2], ["ham", "spam", "spma"])
    learner.correct(2, "spam")
    assert learner.classes.tolist() == ["ham", "spam"]
    learner.retract([1, 2])
    with pytest.raises(NotFittedError, match="only one class"):
        learner.predict()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda learner: learner.skip([20, 3]), "3, which is labelled"),
        (lambda learner: learner.retract([3, 20]), "20, which is neither"),
        (lambda learner: learner.correct([3, 20], [1, 1]), "20, which has no label"),
        (lambda learner: learner.correct([3], [7]), "two classes"),
        (lambda learner: learner.correct([3], ["ham"]), "mixes text"),
        (lambda learner: learner.tell([20, 3], [1, -Y[3]]), r"call correct"),
    ],
)
def test_a_refused_change_changes_nothing(change, message):
    learner = ActiveLearner(X, Y, "alhs-svm")
    before = state(learner), learner.history
    with pytest.raises(InputError, match=message):
        change(learner)
    assert (state(learner), learner.history) == before


def test_the_history_lists_every_change():
    learner = ActiveLearner(X[:4], ["a", None, None, None])
    learner.skip([1])
    learner.tell([1, 2], ["b", "a"])
    learner.correct([2], ["b"])
    learner.retract([0])
    assert learner.history == (
        ("tell", (0,), ("a",)),
        ("skip", (1,), ()),
        ("tell", (1, 2), ("b", "a")),
        ("correct", (2,), ("b",)),
        ("retract", (0,), ()),
    )
    assert learner.skipped.size == 0


def test_scores_cover_the_whole_pool():
    learner = ActiveLearner(X, Y, strategy("uncertain", gamma=0.5), scale=None)
    expected = np.abs(SVM(5, gamma=0.5).fit(X[:12], TRUTH[:12]).decision_function(X))
    assert learner.scores() == pytest.approx(expected, abs=1e-10)
    with pytest.raises(InputError, match="does not score each row alone"):
        ActiveLearner(X, Y).scores()
    with pytest.raises(NotFittedError):
        ActiveLearner(X, strategy="uncertain").scores()


@pytest.mark.parametrize("fit", [SVM().fit, KLR().fit])
def test_columns_in_another_order_are_refused_not_misread(fit):
    frame = pd.DataFrame(X).rename(columns="x{}".format)
    model = fit(frame, TRUTH)
    assert model.predict(frame).tolist() == model.predict(X).tolist()
    with pytest.raises(InputError, match="as column 0, where the model has 'x0'"):
        model.predict(frame[frame.columns[::-1]])


@pytest.mark.parametrize("name", [name for name in NAMES if isinstance(strategy(name).rule, RowByRow)])
def test_a_fully_labelled_pool_still_has_scores(name):
    assert np.isfinite(ActiveLearner(X, TRUTH, name).scores()).sum() == len(X)
