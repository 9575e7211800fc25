"""The view of a table's vectors: its formulas, its weighing beside a text, and its export."""

import numpy as np
import pandas as pd
import pytest

import refal
from refal.strategies.default.vectors import Vectors
from tests.reference import close
from tests.strategies.default.test_weighing import accuracy, intents, rows_read
from tests.strategies.default.test_words import taught


def clusters(y, width, seed=0):
    """Return a vector near the centre of each row's class. All lie far from the origin."""
    random = np.random.default_rng(seed)
    return 5 + random.normal(size=(y.max() + 1, width))[y] + random.normal(size=(len(y), width))


def cosines(A):
    A = A / np.linalg.norm(A, axis=1, keepdims=True)
    return A @ A.T


def frame(vectors, **others):
    return pd.DataFrame({"vector": list(vectors), **others})


@pytest.mark.parametrize("unit", [1, 1e-30, 1e30])
def test_each_base_kernel_of_vectors_is_its_formula_in_any_unit(unit):
    y = np.arange(80) % 3
    vectors = clusters(y, 30)
    fit = taught(frame(vectors * unit), y)[1]
    blocks = fit.features.of_rows(slice(None))
    grams = fit.blend.mixtures(blocks, blocks, [base.weights for base in Vectors.base_kernels.values()])

    centred = vectors - vectors.mean(axis=0)
    directions = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    axes = np.linalg.svd(directions - directions.mean(axis=0))[2][:20].T
    cosine, graph = cosines(centred), blocks["vector_graph"] @ blocks["vector_graph"].T
    expected = cosine, (cosine + cosines(directions @ axes)) / 2, (0.3 * cosine + graph) / 1.3
    close(np.array(grams), 1 + np.array(expected), 1e-6)
    assert graph[y[:, None] == y].mean() > graph[y[:, None] != y].mean() + 0.5


def test_find_goes_by_the_cosine_of_the_centred_vectors():
    y = np.arange(60) % 2
    vectors = clusters(y, 30)
    finder = taught(frame(vectors), y, 30, strategy=refal.strategy("find", target=1))[0]
    K = 0.4 * cosines(vectors - vectors.mean(axis=0))[:, :30]
    f = K @ np.linalg.solve(K[:30] + 2 * np.eye(30), y[:30])
    close(finder._pool.fitted(finder.strategy.learner).likeness(np.arange(60)), f, 1e-6)


@pytest.mark.parametrize("telling", ["text", "vectors"])
def test_a_useless_text_or_useless_vectors_cost_next_to_nothing(telling):
    accuracies, reading = [], []
    for seed in range(3):
        text, y = intents(480, seed)
        unrelated = np.random.default_rng(seed + 10).permutation(y)
        vectors = clusters(unrelated, 32, seed)
        alone, y = (text, y) if telling == "text" else (frame(vectors), unrelated)
        tables = alone, frame(vectors, text=text)
        accuracies.append([accuracy(X, y, 60) for X in tables])
        reading.append([rows_read(X, y) for X in tables])
    alone, beside = np.mean(accuracies, axis=0)
    assert beside > alone - 0.03
    alone, beside = np.mean(reading, axis=0)
    assert beside < alone + 20  # Of 480.


@pytest.mark.parametrize("vectors", [np.zeros((40, 16)), np.ones((40, 16))])
def test_vectors_that_never_vary_leave_the_other_columns_to_decide(vectors):
    x = np.r_[np.linspace(-2, -1, 20), np.linspace(1, 2, 20)]
    assert accuracy(frame(vectors, x=x), x > 0, 10) == 1


@pytest.mark.parametrize("strategy", ["fisher", refal.strategy("find", target=0)])
@pytest.mark.parametrize("others", [(), ("text",), ("x",), ("x", "text")])
def test_an_exported_model_with_vectors_predicts_as_its_learner(others, strategy, tmp_path):
    text, y = intents(120, 0)
    X = frame(clusters(y, 48), text=text, x=np.linspace(0, 1, 120))[["vector", *others]]
    learner = taught(X, y, 60, strategy=strategy)[0]
    learner.export(tmp_path / "model")
    close(refal.load_model(tmp_path / "model").predict_proba(X), learner.predict_proba(), 1e-6)
