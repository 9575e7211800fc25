import numpy as np
import pytest
from scipy.sparse import csr_array

from refal._numerics.arrays import dense
from refal.kernels.scaling import fit_scaling, moments
from tests.reference import blobs, close

X = np.maximum(np.round(blobs(0, 100, columns=3)[0] * 64), 0)


@pytest.mark.parametrize("container", [np.asarray, csr_array])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_weighted_moments_equal_those_of_repeated_rows(container, offset):
    weights = np.arange(100) % 4
    mean, variance = moments(container(X + offset), weights.astype(float))
    close(mean - offset, X.repeat(weights, axis=0).mean(axis=0), 1e-12 + 1e-15 * offset)
    close(variance, X.repeat(weights, axis=0).var(axis=0))


@pytest.mark.parametrize("container", [np.asarray, csr_array])
@pytest.mark.parametrize(
    ("scale", "expected"),
    [(None, X), ("standard", (X - X.mean(0)) / X.std(0)), ("unit", (X - X.min(0)) / np.ptp(X, axis=0))],
)
def test_scalings_follow_their_formulas(scale, expected, container):
    close(dense(fit_scaling(container(X), scale)(container(X))), expected, 1e-13)


@pytest.mark.parametrize("scale", ["standard", "unit"])
def test_a_column_that_varies_by_rounding_alone_becomes_zero(scale):
    table = np.array([[0.3, 7], [0.1 + 0.2, 7], [0.3, 7]])
    close(fit_scaling(table, scale)(table + 1), 0, 0)
