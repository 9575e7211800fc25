"""The labels weigh a table's views against each other, in the default and in `find`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import refal
from refal.strategies.default import likeness
from refal.strategies.default.weighing import prior_view_shares, view_shares
from tests.reference import close
from tests.strategies.default.test_words import literal_parts, taught, texts

MIXTURES = np.array([[1, 0], [10, 1], [1, 1], [1, 10], [0, 1]]) / np.array([[1], [11], [2], [11], [1]])
FIND = refal.strategy("find", target=0)


def literal_shares(priors, of_numbers, of_text, T):
    posterior = np.array([priors[0], min(priors), min(priors), min(priors), priors[1]], float)
    evidence = np.empty((5, 3))
    for i, (a, b) in enumerate(MIXTURES):
        for j, ridge in enumerate([0.1, 1, 10]):
            A = a * of_numbers + b * of_text + ridge * np.eye(len(T))
            evidence[i, j] = -np.linalg.slogdet(A)[1] - len(T) * np.log(np.trace(T.T @ np.linalg.solve(A, T)))
    posterior *= softmax(0.45 * (T.shape[1] - 1) * evidence / 2).sum(axis=1)
    return np.average(MIXTURES, 0, posterior * (posterior >= posterior.max() / 10))


def linear_kernels(views, rows, seed):
    blocks = np.random.default_rng(seed).normal(size=(views, rows, 3))
    return blocks, [1 + block @ block.T / 3 for block in blocks]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("priors", [(1, 1), (1, 4), (3, 1)])
def test_the_shares_of_views_are_the_posterior_mean_of_their_mixtures(priors, classes):
    blocks, kernels = linear_kernels(2, 14, classes)
    T = np.eye(classes)[(blocks[0] + blocks[1] / 2)[:, :classes].argmax(axis=1)] - 1 / classes
    close(view_shares(np.array(priors), kernels, T), literal_shares(priors, *kernels, T))


def test_before_any_labels_an_unlikely_view_has_a_small_share_or_none():
    close(prior_view_shares(np.array([1, 6])), [0.25, 0.75])
    close(prior_view_shares(np.array([1, 11])), [0, 1])


@pytest.mark.parametrize("telling", [[0], [2], [0, 1], [0, 1, 2]])
def test_of_three_views_those_that_tell_get_the_largest_shares(telling):
    blocks, kernels = linear_kernels(3, 150, 0)
    T = np.eye(2)[(blocks[telling].sum(axis=(0, 2)) > 0).astype(int)] - 0.5
    shares = view_shares(np.ones(3), kernels, T)
    assert shares[telling].min() > 2 * np.delete(shares, telling).max(initial=0.1)


def with_columns(column, numbers):
    return pd.DataFrame(numbers).add_prefix("x").assign(text=column)


@pytest.mark.parametrize("most", [100, 5])
def test_find_mixes_the_kernels_and_ridges_of_its_views_by_their_shares(most, monkeypatch):
    monkeypatch.setattr(likeness, "MAX_WEIGHED", most)
    column, y = texts(60, 0)
    numbers = np.random.default_rng(0).normal(size=(60, 2))
    X, t = with_columns(column, numbers), (y == "sea") ^ (numbers[:, 0] > 0.8)
    learner, default = taught(X, t)
    blocks = default.blend.with_relevance(default.features.of_rows(slice(None)))
    (of_numbers,) = default.blend.mixtures(blocks, blocks, [{"laplace": 0.4, "gauss": 0.4, "whitened": 0.2}])
    pool, parts = learner._pool, literal_parts(learner._pool)
    of_text = 1 + parts["words"] / 2 + parts["runs"] / 2 + 0.1 * parts["topics"]
    in_turn = default.features.random_priority[:30].argsort()
    some = np.r_[in_turn[t[in_turn]][:most], in_turn[~t[in_turn]][:most]]
    T = np.eye(2)[t[some].astype(int)]
    priors = 1, 1.5 * np.sqrt(pool.X[:, pool.text.words].nnz // 60 + 1)
    a, b = literal_shares(priors, of_numbers[some][:, some], of_text[some][:, some], T - T.mean(axis=0))
    K = (a * of_numbers + b * of_text - 1)[:, :30]
    ridge = (0.5 * a + 2 * b) * np.where(t[:30], 1, max(1, (~t[:30]).sum() / (2 * t[:30].sum())))
    f = K @ np.linalg.solve(K[:30] + np.diag(ridge), t[:30])
    finder = taught(X, t, 20, strategy=refal.strategy("find", target=True))[0]
    finder.tell(range(20, 30), t[20:30])
    close(finder._pool.fitted(finder.strategy.learner).likeness(np.arange(60)), f, 1e-7)


def intents(rows, seed):
    """Return short texts of twelve classes. Three words in ten tell the class."""
    random = np.random.default_rng(seed)
    words = np.array(["".join(random.choice(list("abcdefghijklmnop"), 6)) for _ in range(200)])
    y = random.permutation(rows) % 12
    own, common = 6 * y[:, None] + random.integers(6, size=(rows, 3)), random.integers(72, 200, (rows, 7))
    return [" ".join(row) for row in words[np.c_[own, common]]], y


def accuracy(X, y, labels):
    learner = refal.ActiveLearner(X)
    while len(learner.labels) < labels:
        rows = learner.ask(10).rows
        learner.tell(rows, y[rows])
    return np.mean(learner.predict() == y)


def rows_read(X, y):
    """Return the labels that it takes to find 95% of class 0, from one row of it and one other."""
    learner, rows = refal.ActiveLearner(X, strategy=FIND), [y.argmin(), y.argmax()]
    while True:
        learner.tell(rows, y[rows])
        if list(learner.labels.values()).count(0) >= 0.95 * np.sum(y == 0):
            return len(learner.labels)
        rows = learner.ask(5).rows


@pytest.mark.parametrize("telling", ["text", "numbers"])
def test_a_useless_view_costs_next_to_nothing(telling):
    accuracies, reading = [], []
    for seed in range(3):
        column, y = intents(480, seed)
        numbers = np.random.default_rng(seed).normal(size=(480, 5))
        if telling == "numbers":
            y = (numbers[:, 0] + numbers[:, 1] < 1.5).astype(int)
        tables = column if telling == "text" else numbers, with_columns(column, numbers)
        accuracies.append([accuracy(X, y, 30) for X in tables])
        reading.append([rows_read(X, y) for X in tables])
    alone, beside = np.mean(accuracies, axis=0)
    assert beside > alone - 0.03
    alone, beside = np.mean(reading, axis=0)
    assert beside < alone + 20  # Of 480. It takes a second target to show that the numbers tell.


def test_where_both_views_tell_both_are_used():
    column, theme = texts(400, 0)
    numbers = np.random.default_rng(0).normal(size=(400, 2))
    X, y = with_columns(column, numbers), 2 * (theme == "sea") + (numbers[:, 0] > -0.8)
    assert accuracy(X, y, 80) > 0.9  # The text alone can give 0.79.
    assert rows_read(X, y) < 70  # Either alone leaves some 80 rows or more to read.
