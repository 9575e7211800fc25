import numpy as np
import pytest
from scipy import sparse

from refal import InputError
from refal.kernel_settings import KernelSettings
from refal.kernels.gram import CachedGram, DenseGram
from refal.klr import klr
from refal.solver import NewtonSystems, newton
from tests.reference import blobs, close, rbf


def linear_gram(X):
    kernel = KernelSettings("linear").build(X, free_bias=False)
    return CachedGram(kernel, kernel.transform(X))


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("shape", [(300, 5), (1100, 1500)])
def test_a_linear_kernel_is_solved_alike_without_forming_it(shape, intercept):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * (rng.random(shape) < 4 / shape[1])
    y, weights = np.sign(X.sum(axis=1) + rng.normal(size=len(X))), rng.uniform(0, 2, len(X))
    K = linear_gram(sparse.csr_array(X))
    assert newton.prepared(K) is K
    implicit, whole = (klr(gram, y, weights, 1e-4, intercept, solve=NewtonSystems()) for gram in (K, X @ X.T))
    close([*implicit.coef, implicit.bias], [*whole.coef, whole.bias], 1e-10)


def test_the_limit_on_rows_is_exact(monkeypatch):
    X = blobs(0, 5)[0]
    kernel = KernelSettings("rbf", 0.5).build(X)
    monkeypatch.setattr(newton, "MAX_ROWS", 4)
    close(newton.prepared(CachedGram(kernel, kernel.transform(X[:4]))).array, rbf(X[:4], X[:4]))
    with pytest.raises(InputError, match="at most 4 labelled rows, and has 5"):
        newton.prepared(CachedGram(kernel, kernel.transform(X)))


def test_one_object_serves_any_number_of_matrices():
    solve = NewtonSystems()
    for K in (np.eye(3), 5 * np.eye(3), np.eye(2)):
        ones = np.ones(len(K))
        close(solve(K, ones)(ones), 1 / (1 + K.diagonal()))


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(("penalty", "factorises"), [(1e-3, False), (1e-6, True), (1e-9, True)])
def test_many_rows_are_factorised_only_if_iteration_is_slow(monkeypatch, penalty, factorises, intercept):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 10))
    y, weights = np.where(X[:, 0] + rng.normal(size=500) > 2, 1.0, -1.0), rng.integers(0, 3, 500) / 2
    K = rbf(X / 3, X / 3)
    factorised = klr(K, y, weights, penalty, intercept, solve=NewtonSystems())  # An array is never iterated.
    calls, cholesky = [], newton.cholesky
    monkeypatch.setattr(newton, "cholesky", lambda build: calls.append(1) or cholesky(build))
    fit = klr(DenseGram(K), y, weights, penalty, intercept, solve=NewtonSystems())
    assert bool(calls) == factorises
    close(K @ fit.coef + fit.bias, K @ factorised.coef + factorised.bias, 1e-7)
