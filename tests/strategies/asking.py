"""What the tests that run on every strategy share."""

import numpy as np
import pytest

from refal import ActiveLearner
from refal.strategies import NAMES
from tests.reference import pool_p

X, T, Y = pool_p()
OPEN = [row for row in range(40) if row % 3]
each_strategy = pytest.mark.parametrize("name", NAMES)


def ask(name, X=X, y=Y, k=3, **options):
    return ActiveLearner(X, y, name, **options).ask(k)


def assert_valid(query, k, allowed=OPEN):
    assert len(query.rows) == len(set(query.rows)) == len(query.scores) == k
    assert set(query.rows) <= set(allowed)
    assert np.isfinite(query.scores).all()


def assert_same(query, expected, tol=1e-9):
    assert query.rows.tolist() == expected.rows.tolist()
    np.testing.assert_allclose(query.scores, expected.scores, rtol=tol, atol=tol)
