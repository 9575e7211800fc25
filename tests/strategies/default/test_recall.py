"""The bound on recall: its arithmetic, its level, and each rule that keeps it valid."""

import itertools
import json
import pickle

import numpy as np
import pytest
import scipy

import refal
from refal.errors import InputError
from refal.strategies.default.find import draw
from refal.strategies.default.recall import FIRST_STAKES, RISK, THETAS, Evidence
from tests.strategies.default.test_find import finder, rare, screen

X, Y = rare()


def most_by_loops(order, drawn, is_target, is_unknown):
    """Walk through the rows in the order in which they were set aside or drawn."""
    found, most = is_target.sum(), 0
    for left in range(is_unknown.sum() + 1):
        stakes, rows, targets = FIRST_STAKES, len(is_target), found + left
        for row in order:
            hit, p = is_target[row] or is_unknown[row], min(max(targets / rows, 0), 1 - 1e-12)
            if row in drawn:
                stakes = stakes * (THETAS[:, 0] if hit else (1 - THETAS[:, 0] * p) / (1 - p))
            if stakes.sum() >= 1 / RISK:
                return most
            rows, targets = rows - 1, targets - hit
        most = left
    return most


@pytest.mark.parametrize("seed", range(8))
def test_the_bound_is_the_largest_count_that_no_draw_rules_out(seed):
    random = np.random.default_rng(seed)
    order = random.permutation(150)[:100].tolist()
    drawn = [row for row in order[20:] if random.random() < 0.7]
    is_unknown = ~np.isin(np.arange(150), order) | (random.random(150) < 0.02)
    is_target = ~is_unknown & (random.random(150) < 0.04)
    record, number = {}, 1
    for row in order:
        record[row] = number if row in drawn else -number
        number += row in drawn
    shuffled = {row: record[row] for row in random.permutation(order).tolist()}
    expected = most_by_loops(order, drawn, is_target, is_unknown)
    assert Evidence(shuffled, is_target, is_unknown).most_left() == expected


@pytest.mark.parametrize(("size", "targets"), [(40, 2), (22, 3)])
def test_over_every_order_of_draws_it_is_ever_too_high_in_one_of_twenty_at_most(size, targets):
    wrong = []
    for places in itertools.combinations(range(size), targets):
        is_target, record = np.isin(np.arange(size), places), {}
        wrong.append(False)
        for found, place in enumerate(places):  # The stakes are highest just before a hit.
            record, is_known = {row: row + 1 for row in range(place)}, np.arange(size) < place
            wrong[-1] |= Evidence(record, is_target & is_known, ~is_known).most_left() < targets - found
    assert 0 < np.mean(wrong) <= RISK


def test_draws_are_uniform_over_the_open_rows():
    pairs = [tuple(draw({}, {0, 3}, 7, 2, seed)[0]) for seed in range(2000)]
    counts = [pairs.count(pair) for pair in itertools.permutations([1, 2, 4, 5, 6], 2)]
    assert sum(counts) == 2000
    assert scipy.stats.chisquare(counts).pvalue > 0.001


@pytest.fixture(scope="module")
def pickled():
    return pickle.dumps(screen(finder(X), Y, 14, k=20))


@pytest.fixture
def dry(pickled):
    """A learner that has found the targets, and is drawing."""
    learner = pickle.loads(pickled)
    assert learner.assess().drawn > 50
    return learner


def drawn_rows(learner):
    return sorted((row for row, number in learner.draws.items() if number > 0), key=learner.draws.get)


def test_copies_are_drawn_like_other_rows():
    copies = np.r_[X[:200], np.repeat(X[Y == "no"][:1], 200, axis=0)]
    learner = screen(finder(copies), np.r_[Y[:200], ["no"] * 200], 10, k=20)
    open_copies = sum(learner.draws.get(row, 0) != -1 for row in range(200, 400))
    share = open_copies / (400 - list(learner.draws.values()).count(-1))
    hits = sum(row >= 200 for row in drawn_rows(learner))
    assert scipy.stats.binomtest(hits, len(drawn_rows(learner)), share).pvalue > 0.001


def test_the_order_of_the_answers_does_not_matter(dry, pickled):
    rows, other = dry.ask(60).rows, pickle.loads(pickled)
    other.ask(60)
    labels = np.where(np.arange(60) % 25 == 10, "yes", "no")
    dry.tell(rows, labels)
    for place in np.argsort(labels):  # The misses first.
        other.tell(rows[place], labels[place])
    assert other.assess().recall_at_least == dry.assess().recall_at_least


@pytest.mark.parametrize("leave", ["skip", "ignore"])
def test_a_draw_without_an_answer_counts_as_a_hit(dry, pickled, leave):
    rows, other = dry.ask(100).rows, pickle.loads(pickled)
    other.ask(100)
    dry.tell(np.delete(rows, 12), ["no"] * 99)
    dry.skip(rows[12:13] if leave == "skip" else [])
    other.tell(rows, np.where(np.arange(100) == 12, "yes", "no"))
    hit, left_out = other.assess(), dry.assess()
    assert left_out.found / left_out.recall_at_least == pytest.approx(hit.found / hit.recall_at_least)


def test_a_skipped_row_may_be_a_target(dry):
    before, rows = dry.assess(), dry._pool.unlabelled
    dry.skip(rows[:20])
    told = screen(dry, Y, 1, k=len(rows) - 20).assess()
    assert told.recall_at_least == before.recall_at_least < 0.9  # Later draws say nothing of those 20.
    assert "so many rows are skipped" in str(told)


def test_asking_again_cannot_pick_among_the_draws(dry, pickled):
    few = dry.ask(10).rows.tolist()
    dry.ask(5, candidates=dry._pool.unlabelled[:50])
    dry.ask(50)
    at_once = pickle.loads(pickled)
    at_once.ask(50)
    assert dry.draws == at_once.draws
    assert dry.ask(10).rows.tolist() == few
    record = dry.draws
    dry.tell(few[-1], "no")
    assert set(few[1:-1]) <= set(dry.ask(10).rows.tolist())
    assert dry.draws == record


def test_labels_that_were_not_drawn_prove_nothing_and_do_not_strengthen_the_draws(dry):
    before, rows = dry.assess(), dry._pool.unlabelled
    for chosen in (rows[Y[rows] == "no"][:100], dry.ask(100, candidates=rows[-150:]).rows):
        dry.tell(chosen, Y[chosen])
    assert (dry.assess().drawn, dry.assess().recall_at_least) == (before.drawn, before.recall_at_least)


def test_a_corrected_or_retracted_draw_is_staked_again_and_not_replaced(dry):
    before, record, row = dry.assess().recall_at_least, dry.draws, drawn_rows(dry)[0]
    dry.correct(row, "yes")
    assert dry.assess().recall_at_least < before
    dry.retract(row)
    assert dry.assess().recall_at_least < before
    assert dry.draws == record
    assert row in dry.ask(2).rows
    dry.tell(row, "no")
    assert dry.assess().recall_at_least == before


def test_added_rows_void_the_draws(dry):
    dry.add_rows(X[:5])
    told = dry.assess()
    assert (dry.draws, told.recall_at_least) == ({}, told.found / (told.found + 605 - told.labels))


def test_draws_are_saved_and_can_be_set_but_rounds_alone_prove_nothing(dry, tmp_path):
    dry.ask(10)
    dry.save(tmp_path / "learner.json")
    assert refal.ActiveLearner.load(tmp_path / "learner.json", X).draws == dry.draws
    other, told = finder(X, [dry.labels.get(row) for row in range(600)]), dry.assess()
    other.rounds = dry.rounds
    assert other.assess().recall_at_least == told.found / (told.found + 600 - told.labels)
    other.draws = dry.draws
    assert other.assess().recall_at_least == told.recall_at_least
    with pytest.raises(InputError, match="a number twice"):
        other.draws = {0: 1, 1: 1}


def test_the_draws_said_to_be_needed_are_those_that_it_takes(dry):
    before = dry.assess()
    assert "The ranking has run dry" in dry.ask(10).notices[0]
    assert dry.assess().draws_needed == before.draws_needed
    while dry.assess().recall_at_least < 0.9:
        dry.tell(dry.ask().rows, "no")
    assert dry.assess().drawn - before.drawn == pytest.approx(before.draws_needed, rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_a_second_kind_of_target_is_allowed_for_and_found(seed):
    X = np.random.default_rng(seed).normal(size=(1000, 5))
    y = np.where(np.abs(X[:, 0]) > 2.05, "yes", "no")
    learner, holds = finder(X), []
    learner.tell(X[:, 0].argmax(), "yes")
    while (told := screen(learner, y, 1, k=25).assess()).recall_at_least < 0.9:
        assert told.recall_at_least <= told.found / (y == "yes").sum()
        holds.append(told.left_low <= (y == "yes").sum() - told.found <= told.left_high)
    assert told.found >= 0.9 * (y == "yes").sum()
    assert np.mean(holds) >= 0.8


@pytest.mark.parametrize("part", ["memory", "pending"])
@pytest.mark.parametrize(
    "damage",
    [
        *({"rounds": value} for value in (3, [1], {"1": "x"}, {"x": 1}, {"1": None}, {"600": 1}, {"1": 0})),
        *({"draws": value} for value in (None, {"1": 1.5}, {"1": 0}, {"1": 10**30}, {"-1": 1})),
        *({"asked": value} for value in (3, ["1"], [[1]])),
        {"among": "600"},
    ],
)
def test_a_damaged_saved_learner_is_refused(tmp_path, part, damage):
    path = tmp_path / "learner.json"
    finder(X).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {part: {"among": 600} | damage}))
    with pytest.raises(InputError, match="is damaged"):
        refal.ActiveLearner.load(path, X)


def test_the_first_stakes_sum_to_one_as_villes_inequality_needs():
    assert FIRST_STAKES.sum() == pytest.approx(1)


def test_a_draw_that_hits_counts_among_the_targets_only_for_later_draws():
    is_target = np.array([True, False, True, False, False])
    evidence = Evidence({0: 1, 1: 2, 2: 3, 3: 4}, is_target, np.zeros(5, bool))
    assert evidence._outside.tolist() == [0, 1, 1, 2]
