"""`certify` on stand-ins for SVC, with its layout and signs. `validation/certifying.py` has real ones."""

import itertools
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
import scipy

from refal.errors import InputError, NotFittedError
from refal.hintsvm import svm
from refal.oracle import certify, check_model

RANDOM = np.random.default_rng(0)
NAMES = np.array(["ant", "bee", "cat"] * 10)
X = RANDOM.normal(size=(30, 3)) + (NAMES[:, None] == NAMES[:3])
WEIGHTS = RANDOM.uniform(0.5, 2, 30)
SOME_ZERO = WEIGHTS * (np.arange(30) % 7 > 0)
DISTANCES = ((X[:, None] - X) ** 2).sum(axis=2)


def fitted(K, X, y, weights=None, factors=None, **attributes):
    """Solve each pair by textbook SMO, and lay the answers out as SVC does."""
    classes, codes = np.unique(y, return_inverse=True)
    weights = np.ones(len(y)) if weights is None else weights
    costs = attributes.get("C", 1.0) * weights * (1 if factors is None else np.array(factors)[codes])
    coef, intercepts = np.zeros((len(classes) - 1, len(y))), []
    for a, b in itertools.combinations(range(len(classes)), 2):
        rows = np.flatnonzero(np.isin(codes, (a, b)) & (weights > 0))
        fit = svm(K[np.ix_(rows, rows)], np.where(codes[rows] == a, 1.0, -1.0), costs[rows])
        coef[np.where(codes[rows] == a, b - 1, a), rows] = fit.coef
        intercepts.append(fit.bias)
    support = np.array(sorted(np.flatnonzero(coef.any(axis=0)), key=codes.__getitem__))
    sign = -1 if len(classes) == 2 else 1
    defaults = {
        "C": 1.0,
        "kernel": "linear",
        "gamma": "scale",
        "degree": 3,
        "coef0": 0.0,
        "class_weight": None,
    }
    return SimpleNamespace(
        **defaults | attributes,
        classes_=classes,
        class_weight_=factors,
        shape_fit_=X.shape,
        support_=np.cumsum(weights > 0)[support] - 1,
        support_vectors_=X[support],
        n_support_=np.bincount(codes[support]),
        dual_coef_=sign * coef[:, support],
        intercept_=sign * np.array(intercepts),
    )


def changed(model, **attributes):
    return SimpleNamespace(**vars(model) | attributes)


LINEAR = fitted(X @ X.T, X, NAMES)


def test_the_closed_form_passes_and_a_wrong_bias_names_its_row():
    line, y = np.array([[5.0], [1.0], [2.0]]), [True, False, True]
    exact = {"dual_coef_": np.array([[-2.0, 2.0]]), "intercept_": [-3.0], "support_": [1, 2]}  # f = 2x − 3
    model = changed(fitted(line @ line.T, line, y, C=10), **exact)
    assert certify(model, line, y, profile="float64").ok
    verdict = certify(changed(model, intercept_=[-2.75]), line, y)
    assert verdict.checks[0][:2] == ("optimality", 0.25)
    assert verdict.checks[0].row in (1, 2)
    assert certify(changed(model, intercept_=[-2.999]), line, y).ok
    assert not certify(changed(model, intercept_=[-2.999]), line, y, profile="float32").ok
    assert certify(changed(model, C=np.inf), line, y).ok
    assert certify(changed(model, C=1.5), line, y).checks[0].name == "box"
    assert certify(changed(model, dual_coef_=np.array([[-2.0, 2.5]])), line, y).checks[0][:2] == (
        "equality",
        0.5,
    )


@pytest.mark.parametrize("y", [NAMES, NAMES == "bee"])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize(
    ("K", "settings"),
    [
        (X @ X.T, {}),
        (np.exp(-DISTANCES / (3 * X.var())), {"kernel": "rbf"}),
        (np.exp(-DISTANCES / 3), {"kernel": "rbf", "gamma": "auto"}),
        ((0.2 * X @ X.T + 1) ** 3, {"kernel": "poly", "gamma": 0.2, "coef0": 1}),
        (X @ X.T, {"kernel": lambda A, B: A @ B.T}),
    ],
)
def test_only_the_problem_that_was_fitted_passes(K, settings, form, y):
    model = fitted(K, form(X), y, WEIGHTS, **settings)
    assert certify(model, form(X), y, WEIGHTS, "float64").ok
    assert certify(model, X, y.tolist(), WEIGHTS).ok
    assert certify(model, form(X), y).status == "fail"
    assert certify(model, form(X * 1.1), y, WEIGHTS).status == "fail"
    assert certify(model, form(X), np.roll(y, 1), WEIGHTS).status == "fail"
    for C in (0.99, 1.01):
        assert certify(changed(model, C=C), form(X), y, WEIGHTS).status == "fail"


@pytest.mark.parametrize(("stated", "factors"), [("balanced", [0.75, 1.5]), ({True: 4}, [1, 4])])
def test_class_weights(stated, factors):
    model = fitted(X @ X.T, X, NAMES == "bee", WEIGHTS, factors, class_weight=stated)
    assert certify(model, X, NAMES == "bee", WEIGHTS).ok
    assert not certify(changed(model, class_weight=None), X, NAMES == "bee", WEIGHTS).ok


def test_the_verdict_names_the_row_of_x_and_the_pair_despite_weights_of_zero():
    model = fitted(X @ X.T, X, NAMES, SOME_ZERO)
    rows = np.flatnonzero(SOME_ZERO)[model.support_]
    assert certify(model, X, NAMES, SOME_ZERO).ok
    assert certify(changed(model, support_=rows), X, NAMES, SOME_ZERO).ok
    verdict = certify(
        changed(model, intercept_=model.intercept_ + np.array([0, 0, 0.5])), X, NAMES, SOME_ZERO
    )
    assert verdict.note == "between classes 'bee' and 'cat'"
    assert verdict.checks[0].row in rows[NAMES[rows] != "ant"]
    moved, row = X.copy(), max(set(np.flatnonzero(SOME_ZERO)) - set(rows))
    moved[row] *= -50
    assert certify(model, moved, NAMES, SOME_ZERO).checks[0].row == row


def test_a_precomputed_kernel_is_judged_as_it_predicts():
    K = X @ X.T
    assert certify(fitted(K, K, NAMES, kernel="precomputed"), K, NAMES).ok
    verdict = certify(fitted(K, K, NAMES, SOME_ZERO, kernel="precomputed"), K, NAMES, SOME_ZERO)
    assert verdict.status == "fail"
    assert "Drop the rows of weight 0" in verdict.note


def test_a_function_may_take_rows_that_are_not_numbers():
    words = ["x" * size for size in (1, 2, 5)]
    sizes = np.array([[1.0], [2.0], [5.0]])
    model = fitted(
        sizes @ sizes.T, sizes, [0, 1, 1], kernel=lambda A, B: [[len(a) * len(b) for b in B] for a in A]
    )
    assert certify(model, words, [0, 1, 1]).ok


def test_a_gamma_from_other_rows_fails():
    model = fitted(np.exp(-DISTANCES / 3), X, NAMES, kernel="rbf", _gamma=1 / 3)
    assert "gamma='scale' on this X" in certify(model, X, NAMES).note


@pytest.mark.parametrize(("offset", "status"), [(300.3, "pass"), (3000.1, "inconclusive")])
def test_rounding_to_float32_is_repeated_and_excuses_nothing_else(offset, status):
    line, y = np.array([[offset], [offset + 1.1]]), [-1, 1]
    K = line @ line.T
    R = K.astype(np.float32).astype(float)
    alpha = 2 / (R[0, 0] + R[1, 1] - 2 * R[0, 1])  # Both rows are on the margin of the rounded K.
    bias = 1 - alpha * (R[1, 1] - R[0, 1])
    assert np.abs(K @ [-alpha, alpha] + bias - y).max() > 2e-3
    model = fitted(np.eye(2), line, y, C=10)
    model = changed(model, dual_coef_=np.array([[-alpha, alpha]]), intercept_=[bias])
    assert certify(model, line, y).status == status
    assert certify(model, line, y, profile="float64").status == "fail"
    assert certify(changed(model, intercept_=[bias + 5]), line, y).status == "fail"
    fields = {"K": K, "y": y, "C": 10, "coef": [-alpha, alpha], "profile": "practical"}
    assert check_model("svm", **fields, bias=bias).status == status
    assert not check_model("svm", **fields, bias=bias + 0.05).ok


def test_a_large_sparse_table_needs_no_square_matrix():
    n = 3000
    table, y = scipy.sparse.identity(n, format="csr"), np.arange(n) % 2
    support = np.argsort(y, kind="stable")
    # K is (1 − c)·I + c with c = exp(−2), so each multiplier is 1/(1 − c).
    exact = {"dual_coef_": (2 * y[None, support] - 1) / (1 - np.exp(-2)), "intercept_": [0.0], "C": 5}
    layout = {"support_": support, "support_vectors_": table[support], "n_support_": [n // 2] * 2}
    model = changed(LINEAR, kernel="rbf", gamma=1, classes_=[0, 1], shape_fit_=(n, n), **exact, **layout)
    tracemalloc.start()
    verdict = certify(model, table, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert verdict.ok
    assert peak < n * n


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (changed(LINEAR, kernel="sigmoid"), {}, "sigmoid kernel is not positive"),
        (changed(LINEAR, kernel="poly", coef0=-1), {}, "coef0 < 0"),
        (changed(LINEAR, kernel=lambda A, B: -A @ B.T), {}, "not positive semidefinite"),
        (changed(LINEAR, kernel=lambda A, B: A @ B.T * np.nan), {}, "not finite"),
        (changed(LINEAR, kernel=lambda A, B: X @ X.T), {}, "any rows of X"),
        (changed(LINEAR, nu=0.5), {}, "with nu"),
        (changed(LINEAR, _impl="epsilon_svr"), {}, "check_model"),
        (changed(LINEAR, n_support_=[3, 4]), {}, "lost a class"),
        (SimpleNamespace(intercept_scaling=1), {}, "LinearSVC"),
        (SimpleNamespace(steps=[]), {}, "last step"),
        (SimpleNamespace(best_estimator_=LINEAR), {}, "best_estimator_"),
        (LINEAR, {"X": X[1:]}, "fitted on"),
        (LINEAR, {"y": NAMES[1:]}, "one label per row"),
        (LINEAR, {"y": np.arange(30)}, "Row 0 .* has the label 0"),
        (LINEAR, {"y": ["ant", "bee"] * 15}, "No row has the model's class 'cat'"),
        (LINEAR, {"hints": X}, "not fitted with hints"),
        (LINEAR, {"profile": "practicle"}, "Did you mean"),
    ],
)
def test_what_cannot_be_judged_is_refused(model, arguments, message):
    with pytest.raises(InputError, match=message):
        certify(model, **{"X": X, "y": NAMES} | arguments)


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        certify(SimpleNamespace(C=1, kernel="rbf"), X, NAMES)
