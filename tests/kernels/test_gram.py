import tracemalloc

import numpy as np
import pytest
import scipy.sparse

import refal
from refal.kernel_settings import KernelSettings
from refal.kernels.gram import CachedGram, TransformedOnDemand
from tests.reference import blobs, close, rbf


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("cached_rows", [0, 7, 60])
def test_the_cache_never_changes_a_value(cached_rows, lazy):
    X, rng = blobs(0, 60)[0], np.random.default_rng(0)
    kernel, K = KernelSettings("rbf", 0.5).build(X), rbf(X, X)
    gram = CachedGram(
        kernel, TransformedOnDemand(kernel, X) if lazy else kernel.transform(X), cached_rows * 8 * 60
    )
    close(gram.block(np.arange(3), np.arange(9), keep=True), K[:3, :9], 1e-13)
    for size in (2, 5, 20, 5, 60):
        rows, coef = rng.permutation(60)[:size], rng.normal(size=(size, 2))
        close(gram.combine(rows, coef, keep=size != 20), K[:, rows] @ coef, 1e-13)
        close(gram[rows[0]], K[rows[0]], 1e-13)
        close(gram.block(rows, rows), K[np.ix_(rows, rows)], 1e-13)
    close(gram @ X[:, 0], K @ X[:, 0], 1e-13)
    close(gram @ np.zeros(60), 0, 0)
    close(gram.diagonal(), 1, 0)
    close(gram.on(np.array([4, 4, 9])).dense_if_small().array, K[np.ix_([4, 4, 9], [4, 4, 9])], 1e-13)


def test_memory_is_bounded_by_the_cache():
    X = blobs(0, 4000)[0]  # The whole matrix takes 128 MB.
    kernel = KernelSettings("rbf", 0.5).build(X)
    tracemalloc.start()
    try:
        values = CachedGram(kernel, kernel.transform(X), cache_bytes=2**20) @ np.ones(4000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 2**20
    close(values[:5], rbf(X[:5], X).sum(axis=1))


def test_rows_of_a_long_table_transformed_on_demand():
    X = blobs(0, 70_000, columns=8)[0]
    kernel = KernelSettings("rbf", 0.5).build(X)
    close(CachedGram(kernel, TransformedOnDemand(kernel, X), 2**20)[69_999], rbf(X[-1:], X)[0], 1e-13)


@pytest.mark.parametrize(
    ("name", "kernel"),
    [("quire", "linear"), ("klr-al", "linear"), ("uncertain", "poly"), ("uncertain", np.inner)],
)
def test_centring_does_not_fill_in_a_whole_sparse_pool(name, kernel):
    X = scipy.sparse.random(3000, 4000, density=0.002, random_state=0, format="csr")
    y = [row % 2 if row < 10 else None for row in range(3000)]
    tracemalloc.start()
    refal.ActiveLearner(X, y, refal.strategy(name, kernel=kernel)).ask(2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    cache = 0 if kernel == "linear" else 8 * 3000**2  # Reserved, but written only a row per label.
    assert peak - cache < 8 * 3000 * 4000 / 3


@pytest.mark.parametrize(
    ("kernel", "at_most", "held"), [("rbf", 450, True), ("rbf", 449, False), ("linear", 450, False)]
)
def test_a_kernel_is_held_whole_only_if_it_is_small_and_not_of_low_rank(kernel, at_most, held):
    X = blobs(1, 450)[0]
    built = KernelSettings(kernel, 0.5).build(X, None)
    assert hasattr(CachedGram(built, built.transform(X)).dense_if_small(at_most), "array") == held
