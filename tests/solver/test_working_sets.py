"""The solver's routes for large problems, each against an answer found another way."""

import numpy as np
import pytest

from refal import SVM
from tests.reference import rbf


@pytest.mark.parametrize("gamma", [2.0, 0.15])  # Conjugate gradients keep pace with the first only.
def test_with_every_row_free_the_svm_interpolates(gamma):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 20))
    y = np.sign(rng.normal(size=1500))
    model = SVM(C=1e3, gamma=gamma).fit(X, y)
    support = model.support_
    K, ones = rbf(X[support], X[support], gamma), np.ones((1, len(support)))
    exact = np.linalg.solve(np.block([[K, ones.T], [ones, 0]]), np.append(y[support], 0))
    assert len(support) > 1000
    assert np.append(model.dual_coef_[support], model.intercept_) == pytest.approx(exact, abs=1e-9)
    assert (y * model.decision_function(X)).min() > 1 - 1e-9


def assert_no_gap(X, y, C, gamma):
    model = SVM(C=C, gamma=gamma).fit(X, y)
    beta = model.dual_coef_
    g = rbf(X, X, gamma) @ beta
    primal = beta @ g / 2 + C * np.maximum(1 - y * (g + model.intercept_), 0).sum()
    assert 0 <= (y * beta).min() <= (y * beta).max() <= C
    assert beta.sum() == pytest.approx(0, abs=1e-9)
    assert primal == pytest.approx(y @ beta - beta @ g / 2, rel=1e-10)


def test_a_smooth_kernel_with_a_large_cost_closes_the_gap():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2500, 2))
    assert_no_gap(X, np.sign(X[:, 0] * X[:, 1] + 0.3 * rng.normal(size=2500)), 100, 0.5)


def test_a_rare_class_of_noise_closes_the_gap():  # Nearly every row lies next to the margin.
    rng = np.random.default_rng(0)
    assert_no_gap(rng.normal(size=(1200, 3)), np.where(rng.random(1200) < 0.1, 1.0, -1.0), 1, 1 / 3)
