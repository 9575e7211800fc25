"""`ActiveLearner.doubts`, against slips that were planted."""

import numpy as np
import pytest

from refal import ActiveLearner, InputError
from tests.strategies.asking import T, X, each_strategy


def spoilt(classes, rows, seed):
    """Return clouds that overlap, their labels, and those labels with ten slips far from any boundary."""
    random = np.random.default_rng(seed)
    truth = random.integers(classes, size=rows)
    table = random.normal(size=(rows, classes)) + 3 * np.eye(classes)[truth]
    gaps = table[np.arange(rows), truth] - np.where(np.eye(classes)[truth], -np.inf, table).max(axis=1)
    slips, y = random.choice(np.flatnonzero(gaps > 2.5), 10, replace=False), truth.copy()
    y[slips] = (y[slips] + 1) % classes
    return table, truth, y


@pytest.mark.parametrize("name", ["fisher", "uncertain", "klr-al"])
@pytest.mark.parametrize(("classes", "rows"), [(2, 150), (4, 150), (2, 700)])
def test_flipped_labels_head_the_doubts(name, classes, rows):
    found = []
    for seed in range(3):
        table, truth, y = spoilt(classes, rows, seed)
        doubts = ActiveLearner(table, y, name).doubts()
        assert (np.diff(doubts.scores) < 1e-6).all()
        found.append(np.sum((doubts.predicted == truth[doubts.rows]) & (y != truth)[doubts.rows]))
    assert np.mean(found) >= 8


def test_a_corrected_label_is_no_longer_doubted():
    learner = ActiveLearner(np.r_[0:15, 30:45].reshape(30, 1), ["a"] * 15 + ["b"] * 15)
    learner.correct(7, "b")
    assert learner.doubts(1).rows.tolist() == [7]
    learner.correct(7, "a")
    assert learner.doubts(1).scores[0] < 0


@each_strategy
def test_every_label_and_no_other_row_can_be_doubted(name):
    learner = ActiveLearner(X, T[:25].tolist() + [None] * 15, name)
    assert sorted(learner.doubts(100).rows) == list(range(25))


@pytest.mark.parametrize("y", [[], [0] * 30, [0] * 29 + [1]])
def test_too_few_labels_give_no_doubts(y):
    assert list(map(len, ActiveLearner(X, y + [None] * (40 - len(y))).doubts())) == [0, 0, 0]


def test_k_is_checked():
    with pytest.raises(InputError, match="k must"):
        ActiveLearner(X, T).doubts(0)
