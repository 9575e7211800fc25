import numpy as np
from scipy.spatial.distance import cdist

from refal.kernels import RBF
from refal.kernels.gram import CachedGram, equal_rows
from refal.kernels.scaling import fit_scaling
from tests.reference import close

rng = np.random.default_rng(0)
X, TAGS = rng.integers(3, size=(600, 3)).astype(float), rng.choice([-1.0, 1.0], 600)


def test_rows_share_a_group_if_they_and_their_tags_are_equal():
    groups, tagged = equal_rows(X, TAGS), np.column_stack([X, TAGS])
    assert ((groups.of_row[:, None] == groups.of_row) == (cdist(tagged, tagged) == 0)).all()
    close(groups.sums(X[:, 0]), np.bincount(groups.of_row, X[:, 0]))


def test_a_huge_column_hides_no_difference_in_another():
    table = np.array([[1e20, 0.0], [1e20, 1.0], [2e20, 0.0], [2e20, 0.0]])
    assert len(equal_rows(table, np.array([1.0, 1.0, 1.0, -1.0])).firsts) == 4


def test_a_product_through_the_merged_rows_is_that_of_all_the_rows():
    kernel, coef = RBF(fit_scaling(X, None), 0.3), rng.normal(size=600)
    K = CachedGram(kernel, kernel.transform(X))
    assert len(K.merge(equal_rows(K.points, TAGS))) == 2 * 27
    close(K @ coef, np.exp(-0.3 * cdist(X, X, "sqeuclidean")) @ coef)
