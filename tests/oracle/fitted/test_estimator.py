"""`certify` on refal's estimators."""

import numpy as np
import pytest

from refal import KLR, SVM, TSVM, HintSVM, HintTSVM
from refal.errors import InputError
from refal.oracle import certify

RANDOM = np.random.default_rng(1)
Y = np.array(["no", "yes"] * 12)
X = RANDOM.normal(size=(24, 2)) + (Y == "yes")[:, None]
WEIGHTS = RANDOM.uniform(0.5, 2, 24) * (np.arange(24) % 5 > 0)
HINTS, UNLABELED = {"hints": RANDOM.normal(size=(5, 2))}, {"unlabeled": RANDOM.normal(size=(9, 2))}


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", lambda A, B: A @ B.T])
@pytest.mark.parametrize(
    ("kind", "further", "wrong"),
    [
        (SVM, {}, {"C": 1.1}),
        (KLR, {}, {"penalty": 1.1e-4}),
        (KLR, {}, {"fit_intercept": False}),
        (HintSVM, HINTS, {"hint_cost": 0.01}),
        (TSVM, UNLABELED, {"positive_fraction": 0.1}),
        (HintTSVM, UNLABELED | HINTS, {"positive_fraction": 0.1}),
        (HintTSVM, UNLABELED | HINTS, {"unlabeled_cost": 0.01}),
    ],
)
def test_only_the_problem_that_was_fitted_passes(kind, further, wrong, kernel):
    model = kind(kernel=kernel).fit(X, Y, sample_weight=WEIGHTS, **further)
    assert certify(model, X, Y, WEIGHTS, "float64", **further).ok
    assert certify(model, X, Y, **further).status == "fail"
    assert certify(model, X, Y[::-1], WEIGHTS, **further).status == "fail"
    assert certify(model, X + 1, Y, WEIGHTS, **further).status == "fail"  # To RBF, K is the same.
    assert certify(model.set_params(**wrong), X, Y, WEIGHTS, **further).status == "fail"


def test_the_stored_certificate_is_not_trusted_and_the_class_is_named():
    y = np.arange(24) % 3
    model = SVM(kernel="precomputed").fit(X @ X.T, y, WEIGHTS)
    assert certify(model, X @ X.T, y, WEIGHTS).ok
    model.dual_coef_[1, 7] = 9.0
    verdict = certify(model, X @ X.T, y, WEIGHTS)
    assert model.certificate_.ok
    assert (verdict.note, verdict.checks[0].name, verdict.checks[0].row) == (
        "class 1 against the rest",
        "box",
        7,
    )


def test_a_large_offset_leaves_a_linear_model_provable():
    assert certify(SVM(kernel="linear").fit(X + 1e7, Y), X + 1e7, Y).ok


def test_forgotten_tables_are_asked_for():
    model = HintTSVM().fit(X, Y, **UNLABELED, **HINTS)
    with pytest.raises(InputError, match="unlabeled has 0 rows"):
        certify(model, X, Y, **HINTS)
    with pytest.raises(InputError, match="any hints"):
        certify(model, X, Y, **UNLABELED)


@pytest.mark.parametrize("stated", ["balanced", {"yes": 0.2}])
@pytest.mark.parametrize(
    ("kind", "further"),
    [(SVM, {}), (KLR, {}), (HintSVM, HINTS), (TSVM, UNLABELED), (HintTSVM, UNLABELED | HINTS)],
)
def test_class_weight_is_part_of_the_problem(kind, further, stated):
    y = np.where(np.arange(24) < 12, "no", Y)
    model = kind(class_weight=stated).fit(X, y, sample_weight=WEIGHTS, **further)
    assert certify(model, X, y, WEIGHTS, "float64", **further).ok
    assert certify(model.set_params(class_weight=None), X, y, WEIGHTS, **further).status == "fail"
    with pytest.raises(InputError, match="class_weight"):
        certify(model.set_params(class_weight={"no": 0}), X, y, WEIGHTS, **further)


@pytest.mark.parametrize("kind", [SVM, KLR])
def test_just_a_class_without_weight_has_no_model(kind):
    y = np.arange(24) % 3
    model = kind(kernel="linear").fit(X, y, y != 0)
    assert certify(model, X, y, y != 0, "float64").ok
    for verdict in (certify(model, X, y), certify(kind().fit(X, y), X, y, y != 0)):
        assert verdict.status == "fail"
        assert "class without weight" in [check.name for check in verdict.checks if not check.ok]
