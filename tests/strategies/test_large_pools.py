"""A memory-mapped pool is read in blocks. The size limits are lowered to make a small one count as large."""

import tracemalloc
from functools import partial

import numpy as np
import pytest

import refal
from refal.kernels import gram
from refal.strategies import pool, rules
from refal.strategies.default import features

ROWS, COLUMNS, LABELS = 20_000, 100, 12
SETTINGS = {
    "fisher": {"max_pool": 300},
    "uncertain": {},
    "klr-al": {},
    "quire": {},
    "alhs-svm": {"max_hints": 20},
}
each_strategy = pytest.mark.parametrize("name", SETTINGS)


@pytest.fixture(scope="module", params=[np.float32, np.float64])
def mapped(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("pool") / "X.npy"
    np.save(path, np.random.default_rng(0).normal(3, 2, size=(ROWS, COLUMNS)).astype(request.param))
    return np.load(path, mmap_mode="r")


def lower_limits(monkeypatch):
    monkeypatch.setattr(features, "KEPT_ROWS", 0)
    monkeypatch.setattr(gram, "TRANSFORMED_ENTRIES", 0)
    monkeypatch.setattr(pool, "TRANSFORMED_ENTRIES", 0)
    monkeypatch.setattr(pool, "CachedGram", partial(gram.CachedGram, cache_bytes=2**19))
    monkeypatch.setattr(rules, "HELD_BYTES", 2**19)


def ask_and_predict(name, X):
    learner = refal.ActiveLearner(X, strategy=refal.strategy(name, **SETTINGS[name]))
    learner.tell(np.arange(LABELS), X[:LABELS, 0] > 3)
    return learner.ask(5).rows, learner.predict(), learner.predict(X)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@each_strategy
def test_a_mapped_pool_gives_the_answers_of_float64_in_memory(name, mapped, monkeypatch):
    expected = ask_and_predict(name, np.array(mapped[:6000], dtype=np.float64))
    lower_limits(monkeypatch)
    np.testing.assert_equal(ask_and_predict(name, mapped[:6000]), expected)


@each_strategy
def test_a_further_row_costs_a_few_numbers_and_no_copy(name, mapped, monkeypatch):
    lower_limits(monkeypatch)
    ask_and_predict(name, mapped[:100])  # Loads scipy's parts.
    half, whole = (peak_bytes(partial(ask_and_predict, name, mapped[:n])) for n in (ROWS // 2, ROWS))
    assert (whole - half) / (ROWS // 2) < 12 * 8  # A copy of a row has 400 bytes or more.
