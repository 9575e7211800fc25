"""A learner that is saved and loaded goes on exactly as one that never stopped."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from refal import ActiveLearner, InputError, strategy
from refal.strategies import NAMES
from tests.reference import blobs

X, TRUTH = blobs(3, 60)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "learner.json"


def started(**options):
    return ActiveLearner(X, [label if row < 8 else None for row, label in enumerate(TRUTH)], **options)


@pytest.mark.parametrize(
    "name", [*NAMES, strategy("iwal", c0=1e-3), strategy("alhs-svm", hint_decay=0.9)], ids=str
)
def test_a_run_interrupted_at_every_step_asks_the_same_rows(name, path):
    def run(interrupt):
        learner, asked = ActiveLearner(X, strategy=name, scale="unit", seed=4), []
        for step in range(7):
            rows = learner.ask(3).rows
            learner = interrupt(learner)  # The query is pending.
            learner.skip(rows[2:])
            learner.tell(rows[:2], TRUTH[rows[:2]])
            if step == 3:
                learner.retract(asked[0])
            learner = interrupt(learner)
            asked.append(rows.tolist())
        return asked, learner.history, learner.predict().tolist()

    def through_a_file(learner):
        learner.save(path)
        return ActiveLearner.load(path, X)

    assert run(through_a_file) == run(lambda learner: learner)


@pytest.mark.parametrize("labels", [["é", "b"], [False, True], [-1, 0], [0.5, 2.0], [2**70, 1]])
def test_labels_keep_their_type(labels, path):
    learner = ActiveLearner(X, seed=np.int64(1), strategy=strategy("uncertain", C=np.float32(2)))
    learner.tell([0, 1], labels)
    learner.save(path)
    assert repr(ActiveLearner.load(path, X).labels) == repr(dict(enumerate(labels)))


@pytest.mark.parametrize(
    "container", [np.float32, np.int64, np.ndarray.tolist, pd.DataFrame, sparse.coo_matrix]
)
def test_the_same_values_in_any_container_are_the_same_table(container, path):
    whole = X.round()
    ActiveLearner(whole, [0, 1] + [None] * 58).save(path)
    assert ActiveLearner.load(path, container(whole)).labels == {0: 0, 1: 1}


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (X[::-1], "values differ"),
        (X[:, ::-1], "values differ"),
        (np.nextafter(X, 9), "values differ"),
        (X[1:], "59×"),
    ],
)
def test_another_table_is_refused(other, message, path):
    started().save(path)
    with pytest.raises(InputError, match=message):
        ActiveLearner.load(path, other)


def test_the_callers_later_changes_to_x_do_not_reach_the_file(path):
    table = X.copy()
    learner = ActiveLearner(table)
    table[0] = 0
    learner.save(path)
    with pytest.raises(InputError, match="values differ"):
        ActiveLearner.load(path, table)


def test_a_kernel_function_is_given_again(path):
    learner = started(strategy=strategy("uncertain", kernel=np.inner))
    learner.save(path)
    with pytest.raises(InputError, match="kernel="):
        ActiveLearner.load(path, X)
    assert ActiveLearner.load(path, X, kernel=np.inner).ask(5).rows.tolist() == learner.ask(5).rows.tolist()
    started().save(path)
    with pytest.raises(InputError, match="Leave kernel= out"):
        ActiveLearner.load(path, X, kernel=np.inner)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    learner = started()
    learner.save(path)
    before = path.read_bytes()
    learner.skip([20])
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*learner\.json"):
        learner.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-40], "not a saved learner"),
        (lambda text: "[1]", "not a saved learner"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "Upgrade refal"),
        (lambda text: text.replace('"skipped"', '"skiped"'), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"labels": [[99, 1]]}), "99"),
    ],
)
def test_a_spoilt_file_is_refused(spoil, message, path):
    started().save(path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(InputError, match=message):
        ActiveLearner.load(path, X)


def test_a_file_of_format_version_1_opens_whole():
    table = np.arange(24).reshape(12, 2) ** 2 % 7
    learner = ActiveLearner.load(Path(__file__).with_name("learner_version_1.json"), table)
    assert learner.strategy == strategy("iwal", C=2.0)
    assert (learner.labels, learner.skipped.tolist()) == ({0: "ham", 1: "spam", 5: "ham"}, [7])
    assert [event.action for event in learner.history] == ["tell", "tell", "correct", "skip"]
    assert not {0, 1, 5, 7} & set(learner.ask(8).rows.tolist())


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize(("name", "unit"), [("dates", "M8[ms]"), ("durations", "m8[us]")])
def test_a_file_that_counted_times_in_their_own_unit_opens_whole(name, unit, container):
    path, table = Path(__file__).with_name(f"learner_on_{name}.json"), np.arange(24).reshape(12, 2) ** 2 % 7
    learner = ActiveLearner.load(path, container(table.astype(unit)))
    assert (learner.labels, learner.skipped.tolist()) == ({0: "ham", 1: "spam", 5: "ham"}, [7])
    counted = ActiveLearner.load(path, table)
    assert learner.decision_function(table.astype(unit)) == pytest.approx(counted.decision_function())
    with pytest.raises(InputError, match="values differ"):
        ActiveLearner.load(path, container(table[::-1].astype(unit)))
