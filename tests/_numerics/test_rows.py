import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from refal._numerics.rows import squared_distances
from tests.reference import close


@pytest.mark.parametrize("first", [np.asarray, csr_array])
@pytest.mark.parametrize("second", [np.asarray, csr_array])
def test_squared_distances_are_those_of_differences_and_exactly_zero_between_equal_rows(first, second):
    X = np.random.default_rng(0).normal(3, 1, (60, 7))
    squared = squared_distances(first(X), second(X[:40]))
    close(squared, cdist(X, X[:40], "sqeuclidean"))
    assert not squared.diagonal().any()
