import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refal import ActiveLearner, ConvergenceError, InputError, strategy
from tests.reference import blobs, close, column, linear, pool_p, rbf, seeds


def min_max(K, y, s, ridge):
    """max over y_s of min over the other unlabelled rows' real labels of yᵀLy. The first rows have `y`."""
    L = np.linalg.inv(K + ridge * np.eye(len(K)))
    known = [*range(len(y)), s]
    free = [row for row in range(len(K)) if row not in known]
    values = []
    for y_s in (-1, 1):
        labels = np.zeros(len(K))
        labels[known] = [*y, y_s]
        labels[free] = -np.linalg.solve(L[np.ix_(free, free)], L[free] @ labels)
        values.append(labels @ L @ labels)
    return max(values)


@given(seeds, st.sampled_from(["rbf", "linear"]), st.sampled_from([0.05, 1, 5, 500]), st.integers(2, 9))
def test_the_scores_are_the_literal_min_max(seed, kernel, C, m):
    X, y = blobs(seed, 14)
    X += 2  # So that centring a linear kernel would show.
    K = rbf(X, X) if kernel == "rbf" else linear(X, X)
    expected = np.array([min_max(K, y[:m], s, 1 / C) for s in range(m, 14)])
    quire = strategy("quire", kernel=kernel, gamma=0.5, C=C)
    query = ActiveLearner(X, [*y[:m], *[None] * (14 - m)], quire, scale=None).ask(14 - m)
    np.testing.assert_allclose(query.scores, expected[query.rows - m], rtol=1e-9)
    np.testing.assert_allclose(query.scores, np.sort(expected), rtol=2e-9)


def test_values_worked_as_fractions():
    quire = strategy("quire", kernel="linear", C=1)
    query = ActiveLearner(column(-1, 1, 3, 0, 0.5), [-1, 1, None, None, None], quire, scale=None).ask(3)
    assert query.rows.tolist() == [3, 4, 2]
    close(query.scores, [5 / 3, 30 / 13, 35 / 12])


def test_a_score_depends_on_no_other_unlabelled_row():
    X, y = blobs(0, 30_000)  # Several tiles.
    quire, tail = strategy("quire", gamma=0.5), np.r_[:20, 29_990:30_000]
    labels = np.where(np.arange(30_000) < 20, y, np.nan)
    large = ActiveLearner(X, labels, quire, scale=None).ask(10, candidates=tail)
    small = ActiveLearner(X[tail], labels[tail], quire, scale=None).ask(10)
    assert large.rows.tolist() == tail[small.rows].tolist()
    close(large.scores, small.scores)


def test_a_ridge_below_rounding_is_refused():
    X, _, y = pool_p()
    with pytest.raises(ConvergenceError, match="Lower C"):
        ActiveLearner(X, y, strategy("quire", kernel="linear", C=1e14)).ask()


def test_too_many_labels_are_refused():
    X, y = blobs(0, 10_002)
    with pytest.raises(InputError, match="10,001 are past its limit of 10,000"):
        ActiveLearner(X, [*y[:-1], None], "quire").ask()
