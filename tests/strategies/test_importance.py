"""IWAL on a pool, and IWAL-Pool."""

import json

import numpy as np
import pytest
from hypothesis import given, settings

from refal import SVM, ActiveLearner, HintSVM, InputError, strategy
from refal.iwal import query_probability
from tests.reference import blobs, close, pool_p, seeds

X, T, Y = pool_p()


def literal(table, labels, weights, row):
    """Return |f| at a row, and the weight that h′ gets wrong beyond h's, from fits made afresh."""
    rows, y, x = table[list(labels)], np.array(list(labels.values())), table[[row]]
    h = SVM(5, gamma=0.5).fit(rows, y, weights)
    rival = HintSVM(5, 1e3 * sum(weights), 0, gamma=0.5).fit(rows, y, x, weights)
    more = np.dot(weights, rival.predict(rows) != y) - np.dot(weights, h.predict(rows) != y)
    return abs(h.decision_function(x)[0]), max(more, 0)


def sampler(c0=1e-3, y=Y, seed=0, **more):
    return ActiveLearner(X, y, strategy("iwal", c0=c0, **more), scale=None, seed=seed)


@settings(max_examples=10)
@given(seeds)
def test_iwal_pool_ranks_as_a_scan_of_every_row(seed):
    table, t = blobs(seed, 30)
    learner = ActiveLearner(table, [*t[:12], *[None] * 18], strategy("iwal-pool", c0=1e-3), scale=None)
    ranked = []
    for row in range(12, 30):
        distance, excess = literal(table, learner.labels, np.ones(12), row)
        ranked.append((-query_probability(excess / 12, 13, 1e-3), excess, distance, row))
    for k in (1, 4, 18):
        query, best = learner.ask(k), np.array(sorted(ranked)[:k])
        assert query.rows.tolist() == best[:, 3].tolist()
        close(query.scores, -best[:, 0])
        assert query.certificate.ok


def test_iwal_pool_stops_at_the_first_rows_with_no_gap():
    query = ActiveLearner(X, Y, "iwal-pool").ask(2)
    assert query.details["gaps"].tolist() == [0, 0]
    assert query.details["constrained_fits"] < 26


def test_iwal_pool_refuses_a_pool_past_its_limit_before_any_fit():
    table, t = blobs(0, 20_100)
    y = [*t[:20], *[None] * 20_080]
    learner = ActiveLearner(table, y, "iwal-pool")
    with pytest.raises(InputError, match=r"20,080 .* max_pool"):
        learner.ask()
    assert learner.fits == 0
    assert "sample of 50" in ActiveLearner(table, y, strategy("iwal-pool", max_pool=50)).ask().notices[0]


def test_each_round_is_a_step_of_iwal():
    learner, weights, position = sampler(), [1.0] * 14, 14
    for _ in range(20):
        query = learner.ask()
        assert query.details["stream_position"] > position
        position = query.details["stream_position"]
        excess = literal(X, learner.labels, weights, query.rows[0])[1]
        close(query.scores, [query_probability(excess / (position - 1), position, 1e-3)])
        learner.tell(query.rows, T[query.rows])
        weights.append(1 / query.scores[0])
    assert position > 34
    assert max(weights) > 1
    rows = list(learner.labels)
    close(learner.decision_function(), SVM(5, gamma=0.5).fit(X[rows], T[rows], weights).decision_function(X))


def test_rows_are_drawn_uniformly():
    counts = np.bincount([sampler(2, seed=seed).ask().rows[0] for seed in range(260)], minlength=40)
    assert ((counts[np.arange(40) % 3 > 0] - 10) ** 2 / 10).sum() < 52.6  # χ² on 25 degrees, at 99.9%


def test_a_batch_may_be_told_in_parts_and_among_other_rows():
    whole, parts = sampler(), sampler()
    query = whole.ask(12)
    assert parts.ask(12).rows[0] == parts.ask(1).rows[0]
    other = min(set(range(40)) - {*query.rows, *whole.labels})
    whole.tell([*query.rows, other], T[[*query.rows, other]])
    for row in [other, *query.rows[::-1]]:
        parts.tell(row, T[row])
    rows, weights = list(whole.labels), [*[1] * 14, *1 / query.scores, 1]
    assert max(weights) > 1
    close(parts.decision_function(), SVM(5, gamma=0.5).fit(X[rows], T[rows], weights).decision_function(X))
    assert parts.ask(3).rows.tolist() == whole.ask(3).rows.tolist()


def test_the_memory_survives_json_and_ignores_rows_without_a_label():
    learner, kept, retracted = sampler(), sampler(), sampler()
    rows = learner.ask(8).rows
    learner.tell(rows, T[rows])
    kept.tell(rows, T[rows])
    kept._pool.memory = retracted._pool.memory = json.loads(json.dumps(learner._pool.memory))
    for restored, expected in ((kept, learner), (retracted, sampler())):
        assert restored.ask(8).rows.tolist() == expected.ask(8).rows.tolist()
        close(restored.ask(8).scores, expected.ask(8).scores)


def test_tiny_probabilities_do_not_hang():
    query = sampler(1e-100).ask(26)
    assert len(set(query.rows)) == 26
    assert query.scores.tolist() == [1] * 26
    assert "patience" in query.notices[0]
    assert query.details["constrained_fits"] == 26
