"""`certify` on scikit-learn's LogisticRegression, and the judge of KLR on its fits."""

import math

import numpy as np
import pytest
import scipy

from refal.errors import InputError, NotFittedError
from refal.oracle import certify, check_model
from validation.certifying import standardised
from validation.datasets import load

linear_model = pytest.importorskip("sklearn.linear_model")
Logistic = linear_model.LogisticRegression
pytestmark = pytest.mark.filterwarnings("ignore")


def table(name, step=1):
    X, y = load(name)
    return standardised(X)[::step], y[::step]


@pytest.mark.parametrize("form", [np.asarray, np.float32, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("class_weight", [None, "balanced", "first"])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("name", "step"), [("heart", 2), ("segment", 11)])
def test_a_fit_passes_for_its_own_problem_alone(name, step, fit_intercept, class_weight, form):
    X, y = table(name, step)
    X, weights = form(X), np.arange(len(y)) % 4 * (1.0 + (y == y[0]))
    stated = {y[0].item(): 3.0} if class_weight == "first" else class_weight
    model = Logistic(C=0.3, fit_intercept=fit_intercept, class_weight=stated).fit(X, y, weights)
    assert certify(model, X, y, weights).ok
    assert certify(model, X, y).status == "fail"
    assert certify(model, X, np.roll(y, 1), weights).status == "fail"
    assert certify(model.set_params(C=0.15), X, y, weights).status == "fail"


@pytest.mark.parametrize("solver", ["lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"])
def test_each_solver_passes_unless_it_is_stopped_early(solver):
    X, y = table("heart")
    model = Logistic(solver=solver, intercept_scaling=0.2, random_state=0)
    assert certify(model.fit(X, y), X, y).ok
    assert certify(model.set_params(max_iter=1).fit(X, y), X, y).status == "fail"


def test_twice_the_cost_fails_though_its_gradient_is_within_the_solvers_tolerance():
    X, y = table("wdbc")
    assert certify(Logistic(C=100).fit(X, y), X, y).ok
    doubled = Logistic(C=200, solver="newton-cholesky", tol=1e-10).fit(X, y)
    assert certify(doubled.set_params(C=100), X, y).status == "fail"


def test_a_small_gradient_alone_is_no_pass():
    X, y = table("heart")
    model = Logistic(C=1e12, fit_intercept=False).fit(1e-5 * X, y)
    assert not model.coef_.any()
    assert certify(model, 1e-5 * X, y).status == "fail"


def test_the_closed_form_passes_in_float64():
    # On x = ±1, w = 2C·σ(−w), so C = 2 ln 3 gives w = ln 3.
    X, y = [[-1], [1]], [0, 1]
    model = Logistic(C=2 * math.log(3)).fit(X, y)
    for error, status in (0, "pass"), (1e-5, "fail"):
        model.coef_[:], model.intercept_[:] = math.log(3) + error, 0
        assert certify(model, X, y, profile="float64").status == status
    model.coef_[:] = np.nan
    assert certify(model, X, y).status == "fail"


# Before scikit-learn 1.8, l1_ratio counts only under this penalty.
ELASTIC_NET = {"penalty": "elasticnet"} if getattr(Logistic(), "penalty", None) == "l2" else {}


@pytest.mark.parametrize(
    ("model", "weights", "cause"),
    [
        (Logistic(C=np.inf), None, "no penalty"),
        (Logistic(l1_ratio=0.5, solver="saga", **ELASTIC_NET), None, "L1 penalty"),
        (linear_model.LogisticRegressionCV(Cs=2, cv=2), None, "its own C"),
        (Logistic(), [0, 1] * 4, "Class 0 has no weight"),
    ],
)
def test_another_form_is_refused_with_its_cause(model, weights, cause):
    X, y = np.arange(8.0)[:, None], [0, 1] * 4
    with pytest.raises(NotFittedError):
        certify(model, X, y)
    with pytest.raises(InputError, match=cause):
        certify(model.fit(X, y), X, y, weights)


@pytest.mark.parametrize("C", [1, 10, 100])
@pytest.mark.parametrize("name", ["wdbc", "sonar"])
def test_klr_with_three_times_the_cost_fails_under_practical(name, C):
    X, y = table(name, 2)
    given = {"K": X @ X.T, "y": y, "penalty": 1 / (2 * C * len(y)), "fit_intercept": True}
    for factor, status in (1, "pass"), (3, "fail"):
        model = Logistic(C=factor * C, solver="newton-cholesky", tol=1e-6).fit(X, y)
        coef = np.linalg.lstsq(X.T, model.coef_[0], rcond=None)[0]
        reply = {"coef": coef, "bias": model.intercept_[0], "probabilities": model.predict_proba(X)[:, 1]}
        assert check_model("klr", **given, **reply, profile="practical").status == status
