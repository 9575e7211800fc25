"""What every strategy in the table of names promises."""

import copy
import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from refal import ActiveLearner, InputError, NotFittedError, strategy
from refal.strategies import NAMES
from refal.strategies.rules import RowByRow
from tests.reference import blobs
from tests.strategies.asking import OPEN, T, X, Y, ask, assert_same, assert_valid, each_strategy


@each_strategy
@pytest.mark.parametrize(
    ("y", "seen"), [(None, "no row is labelled"), ([1 if label == 1 else None for label in Y], "one class")]
)
def test_a_cold_start_is_seeded_and_announced(name, y, seen):
    learner = ActiveLearner(X, y, name)
    query = learner.ask(3)
    assert_valid(query, 3, set(range(40)) - set(learner.labels))
    assert_same(query, ask(name, y=y))
    if learner.strategy.rule.needs_two_classes:
        assert any("Cold start" in notice and seen in notice for notice in query.notices)
        assert len({tuple(ask(name, y=y, seed=seed).rows) for seed in range(3)}) == 3
    with pytest.raises(NotFittedError, match=seen):
        learner.predict(X)


@each_strategy
def test_a_batch_has_the_size_asked_or_all_that_is_left(name):
    assert_valid(ask(name, k=5), 5)
    everything = ask(name, k=50)
    assert_valid(everything, 26)
    assert any("26" in notice for notice in everything.notices)
    for k in (-1, 0, 2.5, True, "3"):
        with pytest.raises(InputError, match="k must be a whole number"):
            ask(name, k=k)


@each_strategy
def test_nothing_is_left_to_ask(name):
    query = ask(name, y=T)
    assert_valid(query, 0)
    assert "Every row is labelled" in query.explain()


@each_strategy
def test_repeated_rows_are_asked_by_number(name):
    table = X.copy()
    table[OPEN] = [[0, 0], [2, 1]] * 13
    assert_valid(ask(name, table, k=8), 8)


def test_another_process_asks_the_same_rows():
    code = (
        "import refal; print([refal.ActiveLearner(%r, %r, name).ask(5).rows.tolist() for name in %r])"  # noqa: UP031
        % (X.round().tolist(), Y, NAMES)
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == str([ask(name, X.round(), k=5).rows.tolist() for name in NAMES])


@each_strategy
def test_asking_changes_nothing(name):
    table, y, state = X.copy(), list(Y), repr(np.random.get_state())  # noqa: NPY002
    learner = ActiveLearner(table, y, name)
    first = learner.ask(3)
    kept = copy.deepcopy(first)
    assert_same(learner.ask(3), kept, 0)
    learner.tell(first.rows, T[first.rows])
    learner.ask(3)
    assert_same(first, kept, 0)
    assert (table.tolist(), y, learner.strategy) == (X.tolist(), Y, strategy(name))
    assert repr(np.random.get_state()) == state  # noqa: NPY002


@each_strategy
def test_the_best_row_comes_first(name):
    query = ask(name, k=4)
    assert ask(name, k=1).rows[0] == query.rows[0]
    if isinstance(strategy(name).rule, RowByRow):
        every = ask(name, k=26)
        assert every.rows[:4].tolist() == query.rows.tolist()
        assert (np.diff(every.scores) >= -1e-9 * np.abs(every.scores).max()).all()


@each_strategy
def test_the_last_row_is_asked(name):
    learner = ActiveLearner(X, [*T[:7], None, *T[8:]], name)
    assert_valid(learner.ask(), 1, [7])
    learner.tell([7], T[[7]])
    assert set(learner.predict()) == {-1, 1}


@each_strategy
def test_the_labels_decide_the_query_unless_the_rule_says_that_it_needs_history(name):
    learner = ActiveLearner(X, Y, name)
    for _ in range(3):
        learner.tell(rows := learner.ask(2).rows, T[rows])
    query, notes = learner.ask(2), [learner._pool.memory, learner._pool.pending]
    assert json.loads(json.dumps(notes, allow_nan=False)) == notes
    if not learner.strategy.rule.needs_history:
        assert notes == [{}, {}]
        replayed = ActiveLearner(X, Y, name)
        told = list(learner.labels)[14:]
        replayed.tell(told, T[told])
        assert_same(replayed.ask(2), query, 1e-7)


@each_strategy
def test_an_easy_problem_is_learnt_from_40_labels(name):
    table, truth = blobs(0, 400, apart=2)  # The best possible accuracy is 99.8%.
    learner = ActiveLearner(table[:120], strategy=name)
    for _ in range(10):
        learner.tell(rows := learner.ask(4).rows, truth[rows])
    assert len(learner.labels) == 40
    assert np.mean(learner.predict(table[120:]) == truth[120:]) > 0.95


@each_strategy
def test_a_large_pool_takes_little_memory_or_is_refused_before_any_fit(name):
    learner = ActiveLearner(np.random.default_rng(0).normal(size=(200_000, 10)), strategy=name)
    learner.tell(range(20), [0, 1] * 10)
    tracemalloc.start()
    try:
        outcome = learner.ask(3)
    except InputError as error:
        outcome = str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 400e6
    if isinstance(outcome, str):
        assert ("199,980" in outcome, "max_pool" in outcome, learner.fits) == (True, True, 0)
        learner = ActiveLearner(learner._pool.X, strategy=strategy(name, max_pool=100))
        learner.tell(range(20), [0, 1] * 10)
        outcome = learner.ask(3)
        if name != "hintsvm-tsvm":  # Its query sees every row: only its learner works on the sample.
            assert any("max_pool" in notice for notice in outcome.notices)
    assert_valid(outcome, 3, range(20, 200_000))


@each_strategy
def test_the_manual_has_the_strategy_and_its_settings(name):
    page = (Path(__file__).parents[2] / "docs" / "strategies.md").read_text(encoding="utf-8")
    assert f"`{name}`" in page.partition("| strategy | asks by |")[2].partition("\n\n")[0]
    assert [setting for setting in strategy(name).settings if f"`{setting}`" not in page] == []
