import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from refal.kernels import RBF
from refal.kernels.coarse import CoarseRows
from refal.kernels.gram import CachedGram, TransformedOnDemand
from refal.kernels.scaling import fit_scaling

ROWS = 300
X = np.random.default_rng(0).normal(size=(ROWS, 4))
X[7] = 1e9
K = np.exp(-0.3 * cdist(X, X, "sqeuclidean"))


def coarse_rows(table, coarse, exact):
    kernel = RBF(fit_scaling(table, None), 0.3)
    gram = CachedGram(kernel, TransformedOnDemand(kernel, table), 8 * ROWS * exact)
    return CoarseRows(gram, 2 * ROWS * coarse)


@pytest.mark.parametrize("table", [X, sparse.csr_array(X)])
@pytest.mark.parametrize("columns", [(), (3,)])
@pytest.mark.parametrize(("coarse", "exact"), [(100, 0), (40, 10), (0, 10), (-1, 0)])
def test_each_sum_is_within_its_bound(table, columns, coarse, exact):
    rng, store = np.random.default_rng(1), coarse_rows(table, coarse, exact)
    for count, unit in [(1, 1.0), (20, 1e-60), (90, 1e60), (70, 0.0), (90, 1.0)]:
        rows, coef = rng.permutation(100)[:count], unit * rng.normal(size=(count, *columns))
        coef[1::5] = 0
        values, error = store.combine(rows, coef)
        size = np.abs(coef).sum(axis=0).max()
        assert np.abs(values - K[:, rows] @ coef).max() <= error + 1e-14 * size
        assert error <= 1e-5 * size


def test_the_bound_is_nearly_reached():
    values, error = coarse_rows(X, 1, 0).combine(np.array([0]), np.array([3.0]))
    assert 0.7 * error < np.abs(values - 3 * K[0]).max() <= error
