import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit

from refal import KLR, InputError
from tests.reference import blobs, close, column, rbf, three_classes


def test_two_points():
    X, y = column(-1, 1), [-1, 1]
    close(KLR(1e-6 / 4, kernel="linear").fit(X, y).coef_, 12.02192, 1e-5)
    model = KLR(1 / 4, kernel="linear").fit(X, y)
    close([*model.coef_, model.intercept_, model.predict_proba([[1]])[0, 1]], [0.674832, 0, 0.662584], 1e-6)
    with pytest.raises(InputError, match="penalty"):
        KLR(0).fit(X, y)


def test_one_row_with_both_labels():
    close(KLR(kernel="linear").fit(column(0, 0), [-1, 1]).predict_proba([[0]]), 0.5, 0)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("rows", [6, 30_000])
def test_the_linear_kernel_is_regularised_logistic_regression(rows, intercept):
    X, y = blobs(0, rows, 3)
    X += 2
    A, penalised = np.c_[X, np.full(rows, float(intercept))], np.array([1, 1, 1, not intercept])
    root = optimize.root(
        lambda a: 0.02 * penalised * a - A.T @ (y * expit(-y * (A @ a))) / rows, np.zeros(4), tol=1e-13
    )
    model = KLR(0.01, intercept, "linear").fit(X, y)
    close([*model.coef_, model.intercept_], root.x)
    close(model.predict_proba(X)[:, 1], expit(A @ root.x))


def test_a_weight_is_a_repeat():
    X, y = blobs(1, 30)
    counts = np.arange(30) % 3
    repeated = KLR().fit(X.repeat(counts, axis=0), y.repeat(counts))
    close(KLR().fit(X, y, sample_weight=counts).decision_function(X), repeated.decision_function(X))


def test_more_classes_are_fitted_one_against_the_rest():
    X, y = three_classes()
    model = KLR(gamma=0.5).fit(X, y)
    each = np.column_stack([KLR(gamma=0.5).fit(X, y == label).decision_function(X) for label in "abc"])
    close(rbf(X, X) @ model.dual_coef_.T + model.intercept_, each)
    close(model.predict_proba(X), expit(each) / expit(each).sum(axis=1, keepdims=True))
    assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == model.predict(X).tolist()
    assert model.predict_proba(X[:0]).shape == (0, 3)


def test_too_many_rows_are_refused():
    with pytest.raises(InputError, match=r"at most 10,000 .* 10,001.*linear"):
        KLR().fit(*blobs(0, 10_001))
