"""`fisher` carries work from pick to pick and from round to round. That must change no answer."""

import numpy as np
import pytest

import refal
from refal.strategies.default import model as blended
from refal.strategies.default.rule import reduce_variance


def run(X, y):
    learner, seen = refal.ActiveLearner(X), []
    for turn in range(6):
        query = learner.ask(5)
        seen.append((query.rows.tolist(), query.scores))
        learner.tell(query.rows, y[query.rows])
        if turn == 3:
            learner.retract(seen[0][0][:2])
    return seen


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("limit", "value"), [("KEPT_POOL", 0), ("KEPT_PAIRS", 300 * 17)])
def test_kept_parts_change_no_query(monkeypatch, classes, limit, value):
    X = np.random.default_rng(0).normal(size=(300, 4))
    y = X[:, :classes].argmax(axis=1)
    kept = run(X, y)
    monkeypatch.setattr(blended, limit, value)
    for (rows, scores), (expected_rows, expected_scores) in zip(kept, run(X, y), strict=True):
        assert rows == expected_rows
        assert scores == pytest.approx(expected_scores, rel=1e-8)


def test_a_long_batch_among_equal_rows_has_the_closed_form():
    """With Σ = s·11ᵀ, the variance after j picks is 1/(1/s + j·w), and every row ties."""
    n, s, w = 200, 240.0, 0.25
    picks, gains = reduce_variance(np.full((n, n), s), np.full(n, w), np.ones(n), n)
    assert picks.tolist() == list(range(n))
    assert gains == pytest.approx(-n * np.diff(1 / (1 / s + w * np.arange(n + 1))), rel=1e-9)
