"""A learner survives an interrupt at any line, a pickle, and being shared between threads."""

import copy
import itertools
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import refal
from refal import ActiveLearner, InputError, strategy
from refal.strategies import NAMES, Margin, Random, SVMModel
from tests.reference import blobs

X, TRUTH = blobs(3, 30)
FIND = strategy("find", target=TRUTH[0].item())
PACKAGE = Path(refal.__file__).parent
STATEFUL = (str(PACKAGE / "learner"), str(PACKAGE / "strategies"), str(PACKAGE / "kernels" / "gram.py"))


def under_way(chosen, table=X):
    learner = ActiveLearner(table, strategy=chosen)
    learner.tell(range(8), TRUTH[:8])
    learner.skip([8, 9])
    rows = learner.ask(2).rows
    learner.tell(rows[0], TRUTH[rows[0]])
    learner.ask(2)
    return learner


def state(learner):
    pool = learner._pool
    arrays = pool.labelled, pool.codes, pool.is_unlabelled, learner.skipped, learner.classes
    notes = learner.labels, learner.history, pool.memory, pool.pending, pool.starting_labels
    return repr((notes, [each.tolist() for each in arrays], learner._table.X.shape))


def interrupted(action, learner, line):
    """Press Ctrl-C before so many lines have run. Return whether that was in time."""
    lines, previous = itertools.count(), sys.gettrace()

    def trace(frame, event, argument):
        if event == "line" and next(lines) == line:
            raise KeyboardInterrupt
        return trace if frame.f_code.co_filename.startswith(STATEFUL) else None

    sys.settrace(trace)
    try:
        action(learner)
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(previous)
    return False


CHANGES = {
    "tell": lambda learner: learner.tell([8, 29], TRUTH[[8, 29]]),
    "correct": lambda learner: learner.correct(0, TRUTH[TRUTH[0] != TRUTH][0]),
    "retract": lambda learner: learner.retract([0, 9]),
    "skip": lambda learner: learner.skip([28, 29]),
    "add_rows": lambda learner: learner.add_rows(X[:2] + 1),
}


@pytest.mark.parametrize("chosen", ["iwal", FIND], ids=["iwal", "find"])
@pytest.mark.parametrize("change", CHANGES)
def test_an_interrupted_change_is_made_whole_or_not_at_all(change, chosen):
    learner, finished = under_way(chosen), under_way(chosen)
    CHANGES[change](finished)
    before, after, line = state(learner), state(finished), 0
    assert before != after
    while interrupted(CHANGES[change], learner, line):
        if state(learner) != before:
            assert state(learner) == after
            learner = under_way(chosen)
        line += 1
    assert (line > 10, state(learner)) == (True, after)
    assert learner.ask(3).rows.tolist() == finished.ask(3).rows.tolist()


def test_an_interrupted_query_spoils_no_cache():
    def ready():
        learner = under_way("uncertain")
        CHANGES["tell"](learner)
        return learner

    expected, line = ready().scores(), 0
    while interrupted(ActiveLearner.ask, learner := ready(), line):
        assert learner.scores() == pytest.approx(expected)
        line += 1
    assert line > 50


@pytest.mark.parametrize("chosen", [*NAMES, FIND], ids=[*NAMES, "find"])
def test_a_pickled_learner_goes_on_alike(chosen):
    learner = under_way(chosen)
    again = pickle.loads(pickle.dumps(learner))
    assert (state(again), again.fits) == (state(learner), learner.fits)
    assert again.ask(3).rows.tolist() == learner.ask(3).rows.tolist()


@pytest.mark.parametrize("chosen", ["fisher", "uncertain"])
def test_a_pickle_is_hardly_larger_than_the_table(chosen):
    table, truth = blobs(0, 3000)
    learner = ActiveLearner(table, [*truth[:40], *[None] * 2960], chosen)
    learner.ask()
    learner.assess()
    assert len(pickle.dumps(learner)) < table.nbytes + 5000


def test_a_pickle_holds_a_frame_and_not_its_features():
    words = np.random.default_rng(0).integers(100, 130, (600, 12))
    frame = pd.DataFrame({"note": [" ".join(f"w{w}" for w in row) for row in words], "size": words[:, 0]})
    learner = ActiveLearner(frame, [0, 1] * 5 + [None] * 590, text="note")
    stored = pickle.dumps(learner)
    assert len(stored) < 1.5 * len(pickle.dumps(frame))
    assert np.array_equal(pickle.loads(stored).predict_proba(frame[:9]), learner.predict_proba(frame[:9]))


def test_a_copy_has_labels_of_its_own():
    learner = under_way("iwal")
    before = state(learner)
    CHANGES["tell"](copy.copy(learner))
    assert state(learner) == before


@pytest.mark.parametrize("chosen", ["fisher", "uncertain"])
def test_threads_read_what_one_would(chosen):
    table, truth = blobs(0, 1500)
    known = [*truth[:100], *[None] * 1400]
    reads = [ActiveLearner.decision_function, lambda learner: learner.ask(3).scores] * 2
    expected = [read(ActiveLearner(table, known, chosen)) for read in reads]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        learner = ActiveLearner(table, known, chosen)
        with ThreadPoolExecutor(4) as threads:
            answers = list(threads.map(lambda read: read(learner), reads))
            assert learner.fits == 1
            list(threads.map(lambda row: learner.tell(row, truth[row]), range(100, 300)))
    finally:
        sys.setswitchinterval(interval)
    assert all(np.allclose(*pair) for pair in zip(answers, expected, strict=True))
    assert len(learner.labels) == 300


@pytest.mark.parametrize(
    "change",
    [{"rule": Margin(SVMModel(C=0.01))}, {"rule": Random()}, {"name": "mine"}, {"name": "fisher"}],
    ids=["one name with two values", "another rule", "an unknown name", "another's name"],
)
def test_a_strategy_of_ones_own_is_saved_and_given_again(change, tmp_path):
    own, path = replace(strategy("uncertain", C=100), **change), tmp_path / "learner.json"
    learner = under_way(own)
    learner.save(path)
    for wrong in (None, strategy("uncertain", C=100), own.configured(C=3)):
        with pytest.raises(InputError, match="Give that Strategy again, as strategy="):
            ActiveLearner.load(path, X, strategy=wrong)
    loaded = ActiveLearner.load(path, X, strategy=own)
    assert loaded.labels == learner.labels
    assert loaded.ask(5).rows.tolist() == learner.ask(5).rows.tolist()
    assert pickle.loads(pickle.dumps(learner)).strategy == own
