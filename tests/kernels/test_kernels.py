import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from refal import InputError
from refal.kernel_settings import KernelSettings
from refal.plain_kernels import SCALES
from refal.pool import PlainPool
from tests.reference import blobs, close, linear, rbf, seeds

KERNELS = {
    "rbf": (KernelSettings("rbf", 0.5), rbf),
    "linear": (KernelSettings("linear"), linear),
    "poly": (KernelSettings("poly", 0.3, 4, 2.0), lambda A, B: (0.3 * A @ B.T + 2) ** 4),
    "callable": (KernelSettings(rbf), rbf),
}


def matrix(settings, X, **options):
    kernel = settings.build(X, **options)
    return kernel.between(kernel.transform(X), kernel.transform(X))


@pytest.mark.parametrize("container", [np.asarray, csr_array])
@pytest.mark.parametrize("name", KERNELS)
def test_kernels_follow_their_formulas(name, container):
    settings, formula = KERNELS[name]
    X, Z = np.split(np.maximum(blobs(0, 900, columns=4)[0], 0), [600])
    coef = np.random.default_rng(0).normal(size=(600, 3))
    kernel = settings.build(container(X), free_bias=False)
    A, B, K = kernel.transform(container(X)), kernel.transform(container(Z)), formula(X, Z)
    tol = 1e-13 * K.max()
    close(kernel.between(A, B), K, tol)
    close(kernel.between(B, A), K.T, tol)
    close(kernel.diagonal(B), formula(Z, Z).diagonal(), tol)
    close(kernel.expand(B, A, coef[:, 0]), K.T @ coef[:, 0], 100 * tol)
    close(kernel.evaluate(container(Z), A, coef), K.T @ coef, 100 * tol)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("name", ["rbf", "linear", "poly"])
@given(seeds, st.sampled_from([None, "1/features", 0.02]), st.sampled_from([np.asarray, csr_array]))
def test_the_quick_kernels_are_the_plain_ones(name, scale, seed, gamma, container):
    random = np.random.default_rng(seed)
    rows, columns = random.integers(2, 40), random.integers(1, 8)
    X = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < 0.7)
    X = X * random.choice([0, 0.1, 1, 30], columns) + random.choice([0, 0.1, 7], columns)
    settings = KernelSettings(name, gamma, int(random.integers(1, 5)), random.random())
    plain = PlainPool(X, None, 0, scale, settings).gram(np.arange(rows))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "gamma=.* cannot tell rows apart")
        quick = matrix(settings, container(X), scale=scale, free_bias=False)
    close(quick, plain, 1e-11 * np.abs(plain).max())


@pytest.mark.parametrize("container", [np.asarray, csr_array])
def test_rbf_is_accurate_under_a_large_offset(container):
    X = blobs(0, 50)[0] + 1e9
    close(matrix(KernelSettings("rbf", 0.5), container(X)), rbf(X, X), 1e-14)


@pytest.mark.parametrize("apart", [20, 1e3, 1e6])
def test_rbf_is_accurate_within_far_clusters(apart):
    X = np.round(blobs(0, 50, 3, apart)[0] * 2**20) / 2**20  # So centring rounds no coordinate.
    close(matrix(KernelSettings("rbf", 0.5), X), rbf(X, X), 1e-12)


def test_a_precomputed_kernel_is_never_scaled():
    X = blobs(0, 20)[0]
    close(matrix(KernelSettings("precomputed"), rbf(X, X), scale="standard"), rbf(X, X), 0)


def test_the_default_gamma_is_one_over_the_weighted_variances():
    X, weights = blobs(0, 20)[0] * [1, 3], np.arange(20) % 3
    gamma = 1 / X.repeat(weights, axis=0).var(axis=0).sum()
    close(matrix(KernelSettings(), X, weights=weights.astype(float)), rbf(X, X, gamma), 1e-14)
    close(matrix(KernelSettings(gamma="1/features"), X), rbf(X, X, 0.5), 1e-13)


@pytest.mark.parametrize("function", [lambda A, B: A, lambda A, B: np.nan * (A @ B.T), lambda A, B: -A @ B.T])
def test_a_function_that_is_no_kernel_is_refused(function):
    with pytest.raises(InputError, match="kernel"):
        KernelSettings(function).build(blobs(0, 20)[0])


def test_a_polynomial_that_overflows_is_refused():
    with pytest.raises(InputError, match="overflows"):
        matrix(KernelSettings("poly", 1.0, 50), 1e9 * blobs(0, 20)[0])


@pytest.mark.parametrize("name", KERNELS)
def test_tiles_of_one_row_cover_every_row(name, monkeypatch):
    monkeypatch.setattr(
        "refal.kernels.functions.tiles", lambda rows, _: [slice(row, row + 1) for row in range(rows)]
    )
    (settings, formula), X = KERNELS[name], blobs(0, 6)[0]
    kernel = settings.build(csr_array(X), free_bias=False)
    points = kernel.transform(csr_array(X))
    close(kernel.between(points, points), formula(X, X))
    close(kernel.evaluate(csr_array(X), points, np.ones(6)), formula(X, X).sum(axis=1))


@pytest.mark.parametrize(
    ("name", "reach", "growth"),
    [("linear", 3, 1), ("poly", 3, 4), ("rbf", 3, 1 + 0.5 * 9), ("rbf", 1e6, 2049)],
)
def test_the_growth_of_rounding(name, reach, growth):
    X = np.array([[0.0], [1], [-1], [reach], [-reach]])
    kernel = KERNELS[name][0].build(X)
    close(kernel.growth(kernel.transform(X)), growth)


def test_a_polynomial_overflows_by_its_constant_too():
    with pytest.raises(InputError, match="overflows"):
        matrix(KernelSettings("poly", 1.0, 50, 1e9), blobs(0, 20)[0])
