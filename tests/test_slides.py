"""The slides' equations that lead up to the Fisher criterion, each written out literally."""

import numpy as np
from hypothesis import given

from refal import KLR, fisher
from tests.reference import blobs, close, seeds


def sigma(t):
    return 1 / (1 + np.exp(-t))


@given(seeds)
def test_the_linear_models_log_odds_are_2_to_4(seed):
    X, y = blobs(seed, 30)
    model = KLR(penalty=0.05, kernel="linear").fit(X[:20] + 3, y[:20])
    pi, line = model.predict_proba(X + 3)[:, 1], model.intercept_ + (X + 3) @ model.coef_
    close(np.log(pi / (1 - pi)), line)
    close(pi, sigma(line))


@given(seeds)
def test_the_expected_curvature_8_is_9(seed):
    rng, h, batch = np.random.default_rng(seed), 1e-4, [0, 2, 3]
    X, alpha = rng.normal(size=(5, 2)), rng.normal(size=2)
    signed = np.concatenate([X[batch], -X[batch]])  # y·x, for both labels

    def expected_log_likelihood(change):
        return sigma(signed @ alpha) @ np.log(sigma(signed @ (alpha + h * change))) / len(batch)

    def second_derivative(u, v):
        corners = [a * b * expected_log_likelihood(a * u + b * v) for a in (1, -1) for b in (1, -1)]
        return sum(corners) / (4 * h**2)

    eight = -np.array([[second_derivative(u, v) for u in np.eye(2)] for v in np.eye(2)])
    eleven = fisher.batch_information(X, sigma(X @ alpha) * sigma(-X @ alpha), batch, 0.01)
    close(eleven - 0.01 * np.eye(2), eight, 1e-6)  # A central difference is good to about h².


@given(seeds)
def test_the_kernel_model_is_13_to_16(seed):
    X, y = blobs(seed, 30)
    a, b = X.T
    phi = np.column_stack([a**2, b**2, *(np.sqrt(2) * np.array([a * b, a, b])), np.ones(30)])  # (xᵀz + 1)²
    model = KLR(0.05, fit_intercept=False, kernel="poly", gamma=1.0, degree=2).fit(X[:20], y[:20])
    w = model.dual_coef_ @ phi[:20]  # (14)
    # That w minimises the regularised loss over the whole feature space, as the theorem promises.
    close((y * sigma(-y * (phi @ w)))[:20] @ phi[:20] / 20, 2 * 0.05 * w)
    close(model.decision_function(X), phi @ w)  # (15)
    close(model.predict_proba(X), sigma(np.outer(phi @ w, [-1, 1])))  # (13) and (16)
