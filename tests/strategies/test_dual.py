import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from refal import ActiveLearner, strategy
from refal.strategies.dual import stationarity
from tests.reference import blobs, close, every_third, pool_p, seeds

X, T, Y = pool_p()


def literal(learner, X, C=5):
    """Return P(+1|x) and p/max p by the formulas, given only the centres. They move with the columns."""
    pool = learner._pool
    centres = pool.fitted(learner.strategy.learner).mixture.centres + pool.gram.kernel.scaling.shift
    distances = ((X[:, None] - centres) ** 2).sum(axis=2)
    gaussians = np.exp(-distances / (2 * distances.min(axis=1).mean() / X.shape[1]))
    prior = np.full(len(centres), 1 / len(centres))
    for _ in range(100):
        prior = (gaussians * prior / (gaussians @ prior)[:, None]).mean(axis=0)
    density = gaussians @ prior
    rows, y = list(learner.labels), np.array(list(learner.labels.values()))

    def positive(v):
        return gaussians * prior / density[:, None] @ expit(centres @ v[:-1] + v[-1])

    def loss(v):
        return v[:-1] @ v[:-1] / (2 * C) - np.log((1 - y) / 2 + y * positive(v)[rows]).sum()

    best = minimize(loss, np.zeros(X.shape[1] + 1), jac="cs", options={"gtol": 1e-10}, method="BFGS").x
    return positive(best), density / density.max()


def expit(t):  # scipy's takes no complex step.
    return 1 / (1 + np.exp(-t))


@pytest.mark.parametrize("seed", range(4))
def test_the_model_is_dwus(seed):
    table, y = blobs(seed, 90, 3)
    learner = ActiveLearner(table, every_third(y), "dual", scale=None, seed=seed)
    close(learner.predict_proba(table)[:, 1], literal(learner, table)[0], 1e-6)


@pytest.mark.parametrize("keep_density", [True, False])
def test_the_criterion_switches_for_good_once_the_error_settles(keep_density):
    chosen = strategy("dual", switch_threshold=5e-3, keep_density=keep_density)
    learner, errors, switched = ActiveLearner(X, Y, chosen, None), [], []
    for _ in range(14):
        positive, p = literal(learner, X)
        e, is_open = np.minimum(positive, 1 - positive), ~np.isin(np.arange(40), list(learner.labels))
        errors.append(e[is_open].mean())
        switched.append(bool((np.abs(np.diff(errors)) < 5e-3).any()))
        later = (1 - errors[-1]) * e + errors[-1] * p if keep_density else e
        criterion = later if switched[-1] else e * p
        query = learner.ask()
        assert query.rows[0] == np.argmax(criterion * is_open)
        close(np.exp(-query.scores), criterion[query.rows], 1e-6)
        assert query.details["switched"] is switched[-1]
        learner.tell(query.rows, T[query.rows])
    assert (switched[0], switched[-1]) == (False, True)
    assert (np.abs(np.diff(errors[switched.index(True) :])) > 5e-3).any()


def test_the_labels_and_the_memory_are_the_whole_state():
    learner = ActiveLearner(X, Y, strategy("dual", switch_threshold=1))
    learner.tell(rows := learner.ask(2).rows, T[rows])
    resumed = ActiveLearner(X, [learner.labels.get(row) for row in range(40)], learner.strategy)
    assert not resumed.ask().details["switched"]
    resumed._pool.memory = json.loads(json.dumps(learner._pool.memory))
    assert resumed.ask().details["switched"]
    close(resumed.ask(5).scores, learner.ask(5).scores)


@given(seeds, st.sampled_from([1e-3, 1, 1e6]), st.sampled_from([1e-3, 5, 1e4]), st.integers(2, 25))
def test_awkward_fits_are_certified(seed, unit, C, m):
    table, y = blobs(seed, 30, 1 + seed % 40, apart=seed % 3)
    learner = ActiveLearner(unit * table.round(), [*y[:m], *[None] * (30 - m)], strategy("dual", C=C), None)
    query = learner.ask(3)
    assert query.certificate.ok
    assert np.isfinite(query.scores).all()


def test_the_certificate_refuses_a_spoilt_fit():
    # A row on each of two centres: a is the root of λa = 2σ(−a), and b = 0.
    problem = (
        np.array([[-1.0], [1.0]]),
        np.array([[0, -1e3], [-1e3, 0]]),
        np.array([-1.0, 1.0]),
        2 * expit(-1),
    )
    assert stationarity(*problem, np.ones(1), 0.0).ok
    assert not stationarity(*problem, np.ones(1) + 1e-8, 0.0).ok
    assert not stationarity(*problem, np.ones(1), 1e-8).ok


def test_a_large_pool_is_clustered_on_a_sample_and_scored_whole():
    query = ActiveLearner(X, Y, strategy("dual", max_pool=12)).ask(26)
    assert len(set(query.rows)) == 26
    assert "12 of the 40" in query.notices[0]
