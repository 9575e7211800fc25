import numpy as np
import pytest

from refal import ConvergenceError
from refal._numerics import linear
from tests.reference import close


def test_conjugate_gradients_take_a_step_per_eigenvalue_of_the_scaled_system(monkeypatch):
    monkeypatch.setattr(linear, "MAX_CONJUGATE_STEPS", 2)
    d = np.array([1.0, 4, 64])
    close(linear.conjugate_gradients(lambda x: d * x, d, np.ones(3)), 1 / d)
    with pytest.raises(ConvergenceError, match="ill-conditioned"):
        linear.conjugate_gradients(lambda x: d * x, np.ones(3), np.ones(3))
    monkeypatch.setattr(linear, "MAX_CONJUGATE_STEPS", 3)
    A = np.sqrt(np.outer(d, d)) * (1 + np.eye(3))
    close(A @ linear.conjugate_gradients(lambda x: A @ x, A.diagonal(), np.ones(3)), 1)


@pytest.mark.parametrize("scale", [2.0**-60, 2.0**60])
def test_the_ridge_on_a_singular_system_follows_its_scale(scale):
    A = np.full((3, 3), scale)
    close(A @ linear.cholesky_solve(linear.cholesky(A.copy), np.ones(3)), 1)


def test_no_ridge_mends_a_matrix_that_is_not_positive_semidefinite():
    with pytest.raises(ConvergenceError, match="not positive semidefinite"):
        linear.cholesky(np.array([[1.0, 3], [3, 1]]).copy)
