"""The cache is shrunk, so that a small pool is screened. It must be asked what exact scores would ask."""

import pickle
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from scipy import sparse

from refal import ActiveLearner, strategy
from refal.kernels.gram import CachedGram
from refal.strategies import KernelSettings, Margin, Scored, Strategy, SVMModel, pool, rules
from refal.strategies.models import Expansion
from refal.ties import lowest_first
from tests.reference import close

ROWS, LABELS = 3000, 40
X = np.random.default_rng(0).normal(size=(ROWS, 3))
TWO = (X[:, 0] + X[:, 1] * X[:, 2] > 0).astype(int)
THREE = TWO + (X[:, 1] > 0.5)


@pytest.fixture(autouse=True)
def small_cache(monkeypatch):
    monkeypatch.setattr(pool, "CachedGram", partial(CachedGram, cache_bytes=8 * ROWS * 5))


def started(table, y, chosen):
    learner = ActiveLearner(table, strategy=chosen)
    learner.tell(np.arange(LABELS - 1), y[: LABELS - 1])
    learner.ask()  # The first round is never screened.
    learner.tell([LABELS - 1], y[[LABELS - 1]])
    return learner


def assert_asks_the_lowest(learner, k, candidates):
    query, scores = learner.ask(k, candidates), learner.scores()
    open_rows = np.setdiff1d(candidates, list(learner.labels))
    expected = open_rows[lowest_first(scores[open_rows], k + 1, query.certificate.resolution)]
    assert [*query.rows, query.runner_up[0]] == expected.tolist()
    close([*query.scores, query.runner_up[1]], scores[expected])
    return query.rows


@pytest.mark.parametrize(
    ("table", "y", "chosen"),
    [
        (X, TWO, "uncertain"),
        (X, THREE, "uncertain"),
        (X, THREE, "klr-al"),
        (X, TWO, strategy("alhs-svm", max_hints=20, hint_decay=0.1)),
        (X.round(), TWO, "uncertain"),  # Equal rows tie.
        (X, TWO, strategy("uncertain", C=1e4, gamma=0.01)),  # The bound is wide.
        (X, TWO, strategy("uncertain", C=1e-9)),  # A tie is wider than the bound.
        (X, TWO, strategy("uncertain", gamma=1e3)),  # Nearly every f is the bias.
        (X, TWO, strategy("uncertain", kernel="poly")),
        (sparse.csr_array(X * (X > 0)), TWO, "uncertain"),
    ],
)
def test_the_rows_asked_are_those_of_lowest_exact_score(table, y, chosen):
    learner = started(table, y, chosen)
    for k, step in [(10, 1), (1, 1), (5, 3), (10, 1)]:
        rows = assert_asks_the_lowest(learner, k, np.arange(0, ROWS, step))
        learner.tell(rows, y[rows])
    learner.retract(np.arange(10))
    rows = assert_asks_the_lowest(learner, 10, np.arange(ROWS))
    assert pickle.loads(pickle.dumps(learner)).ask(10).rows.tolist() == rows.tolist()


def test_few_rows_are_scored_exactly_and_they_include_all_that_set_a_ties_width(monkeypatch):
    learner, counts, exactly = started(X, TWO, "uncertain"), [], Expansion.on_new
    monkeypatch.setattr(Expansion, "on_new", lambda *args: counts.append(len(args[2])) or exactly(*args))
    learner.ask(10)
    assert 11 <= sum(counts) < 50

    # `lowest_first` must find a tie of 1e-9 wide from the sample alone.
    scores = np.full(ROWS, 1e-3)
    scores[rules.spaced(ROWS, rules.TIE_SAMPLE)] = 1.0
    scores[1:3] = 5e-10, 0.0
    assert lowest_first(scores, 1).tolist() == [1]


@dataclass(frozen=True)
class Shifted(SVMModel):
    def decision_function(self, pool, Z=None):
        return super().decision_function(pool, Z) - 0.5


@dataclass(frozen=True)
class Farthest(Margin):
    def score(self, pool):
        scores, fit = super().score(pool)
        return Scored(-scores, fit)


@pytest.mark.parametrize("rule", [Margin(Shifted()), Farthest(SVMModel())])
def test_a_subclass_keeps_its_own_scores(rule):
    assert_asks_the_lowest(
        started(X, TWO, Strategy("mine", KernelSettings(), rule, SVMModel())), 5, range(ROWS)
    )
