import pytest
from hypothesis import given

from refal import ActiveLearner, InputError, strategy
from tests.reference import close, pool_p, seeds

LINEAR = strategy("represent", kernel="linear", clusters=3)


def learner(pool, chosen=LINEAR, seed=0):
    """Rows 0 and 1 are labelled so that f is the first column."""
    return ActiveLearner([[-1, 0], [1, 0], *pool], [-1, 1, *[None] * len(pool)], chosen, None, seed)


def clump(x, y, size):
    """An odd number of rows in a line, whose mean is the middle one."""
    return [[x, y + 1e-3 * (step - size // 2)] for step in range(size)]


@given(seeds)
def test_the_middles_of_the_clusters_inside_the_margin_are_asked_largest_first(seed):
    pool = [*clump(0.1, -90, 3), *clump(0.9, 0, 7), *clump(-0.5, 90, 5), *clump(1.2, 40, 9)]
    query = learner(pool, seed=seed).ask(3)
    assert (query.rows.tolist(), query.scores.tolist()) == ([8, 14, 3], [7, 5, 3])
    assert learner(pool, seed=seed).ask().rows.tolist() == [8]


def test_with_few_rows_inside_the_margin_it_is_uncertain():
    query = learner([[0.7, 0], [3, 0], [-0.2, 5], [1, 0], [0.5, 1]]).ask(2)
    assert query.rows.tolist() == [4, 6]
    close(query.scores, [-0.2, -0.5])
    assert query.details["rows_inside_margin"] == 3
    assert "nearest the boundary" in query.notices[0]


def test_copies_make_one_cluster_and_the_boundary_fills_the_batch():
    query = learner([[0.8, 0]] * 4 + [[0.3, 9]] * 2).ask(3)
    assert query.rows.tolist() == [2, 6, 7]
    close(query.scores, [4, 2, -0.3])


def test_max_pool_samples_and_says_so():
    X, _, y = pool_p()
    query = ActiveLearner(X, y, strategy("represent", max_pool=10, margin=100)).ask()
    assert query.details["rows_inside_margin"] == 10
    assert "10 of the 26" in query.notices[0]


def test_a_precomputed_kernel_is_refused():
    with pytest.raises(InputError, match="cannot be 'precomputed'"):
        strategy("represent", kernel="precomputed")
