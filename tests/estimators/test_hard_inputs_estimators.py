"""Awkward but ordinary input. A new estimator joins every general test by a line in `ESTIMATORS`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from refal import (
    KLR,
    SVM,
    TSVM,
    ConvergenceError,
    HintSVM,
    HintTSVM,
    InputError,
    NotFittedError,
    RefalWarning,
)
from tests.reference import close, column, linear, pool_p, primal, rbf

P, T, _ = pool_p()
KNOWN, OPEN = np.arange(0, 40, 3), np.flatnonzero(np.arange(40) % 3)
# Each estimator, with the arguments of its `fit` that take unlabelled rows.
ESTIMATORS = {KLR: (), SVM: (), HintSVM: ("hints",), TSVM: ("unlabeled",), HintTSVM: ("unlabeled", "hints")}
each_estimator = pytest.mark.parametrize("kind", ESTIMATORS)
each_hinge = pytest.mark.parametrize("kind", [SVM, HintSVM])
each_kernel = pytest.mark.parametrize("kernel", ["rbf", "linear"])


def fit(kind, X=P, y=T, convert=lambda table: table, **settings):
    """Fit on the known rows, sharing the others among the unlabelled tables."""
    names = ESTIMATORS[kind]
    further = {name: convert(X[OPEN[first :: len(names)]]) for first, name in enumerate(names)}
    return kind(**settings).fit(convert(X[KNOWN]), np.asarray(y)[KNOWN], **further)


def f(kind, X=P, **settings):
    return fit(kind, X, **settings).decision_function(X)


@each_estimator
def test_too_few_labels_are_refused(kind):
    with pytest.raises(InputError, match="no label"):
        fit(kind, y=[None] * 40)
    with pytest.raises(InputError, match="one class"):
        fit(kind, y=[1] * 40)
    with pytest.raises(NotFittedError, match="fit"):
        kind().predict(P)


@each_estimator
@pytest.mark.parametrize("pair", [(0, 1), (1, 2), (False, True), ("ham", "spam")])
def test_labels_may_be_spelt_in_any_way(kind, pair):
    model = fit(kind, y=np.where(T > 0, pair[1], pair[0]))
    close(model.decision_function(P), f(kind), 0)
    assert model.predict(P).tolist() == [pair[int(value >= 0)] for value in f(kind)]


@each_estimator
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", rbf])
def test_containers_do_not_matter(kind, kernel):
    X = np.maximum(P, 0)
    expected = f(kind, X, kernel=kernel)
    for convert in (np.ndarray.tolist, np.asfortranarray, pd.DataFrame, sparse.csr_matrix, sparse.coo_array):
        model = fit(kind, X, convert=convert, kernel=kernel)
        close(model.decision_function(convert(X)), expected)
        close(model.decision_function(X), expected)
        close(fit(kind, X, kernel=kernel).decision_function(convert(X)), expected)


@each_estimator
def test_a_model_outlives_its_table_and_a_pickle(kind):
    X = P.copy()
    model = kind().fit(X, T)
    expected = model.decision_function(P)
    close(X, P, 0)
    X[:] = 0
    close(pickle.loads(pickle.dumps(model)).decision_function(P), expected, 0)


@each_estimator
@each_kernel
def test_all_rows_may_be_equal(kind, kernel):
    # HintTSVM guesses 7 of its 13 rows positive, which raises b until the hints resist at ε.
    close(f(kind, np.ones((40, 2)), kernel=kernel), 0.1 if kind is HintTSVM else 0)


@each_estimator
@each_kernel
def test_a_constant_column_or_an_offset_changes_nothing(kind, kernel):
    X = np.round(P * 1024) / 1024  # So adding 1e9 is exact.
    close(f(kind, np.c_[X, np.full(40, 7)], kernel=kernel), f(kind, X, kernel=kernel))
    close(f(kind, X + 1e9, kernel=kernel), f(kind, X, kernel=kernel))


@each_estimator
def test_unscaled_columns_are_certified(kind):
    assert fit(kind, P * [10, 2e4] + [40, 6e4], kernel="linear").certificate_.ok


@each_estimator
@pytest.mark.parametrize("gamma", [1e-12, 1e12])
def test_a_useless_gamma_is_warned_of(kind, gamma):
    with pytest.warns(RefalWarning, match="cannot tell rows apart"):
        values = f(kind, gamma=gamma)
    assert np.isfinite(values).all()


@each_estimator
def test_float32_is_computed_in_float64(kind):
    X = (P + 1000).astype("f4")
    close(f(kind, X), f(kind, X.astype(float)), 0)


@each_estimator
@pytest.mark.parametrize(
    "value", [np.nan, np.inf, None, pd.NA, "text", 1e200, pytest.param(10**400, id="huge"), 1j]
)
def test_a_bad_feature_is_located(kind, value):
    X = P.astype(object)
    X[6, 1] = value
    with pytest.raises(InputError, match="row 6, column 1"):
        kind().fit(X, T)
    with pytest.raises(InputError, match="row 6, column 1"):
        fit(kind).predict(X)


@each_estimator
def test_a_missing_date_is_located(kind):
    with pytest.raises(InputError, match="row 1, column 0"):
        kind().fit(np.array([["2020-01-01"], ["NaT"], ["2020-01-05"]], "datetime64[D]"), [0, 1, 1])


@each_estimator
@pytest.mark.parametrize("X", [[1, 2], [[1, 2], [3]], [[], []], np.zeros((2, 1, 1)), None, "table.csv"])
def test_what_is_no_table_is_refused(kind, X):
    with pytest.raises(InputError, match="X"):
        kind().fit(X, [0, 1])


@each_estimator
@pytest.mark.parametrize(
    ("K", "message"),
    [
        ([[1, 0.8], [0, 1]], "not symmetric"),
        ([[0, 1], [1, 0]], "not positive semidefinite.*eigenvalue -1"),
        (np.ones((2, 3)), "not square"),
    ],
)
def test_a_bad_precomputed_kernel_is_refused(kind, K, message):
    with pytest.raises(InputError, match=message):
        kind(kernel="precomputed").fit(K, [-1, 1])


@each_estimator
@pytest.mark.parametrize("noise", [0, 1e-14])
def test_a_singular_or_rounded_kernel_is_accepted(kind, noise):
    K = np.ones((3, 3)) + noise * np.random.default_rng(0).normal(size=(3, 3))
    assert kind(kernel="precomputed").fit(K, [-1, 1, 1]).predict(K).tolist() == [1, 1, 1]


@each_estimator
def test_bad_settings_are_named(kind):
    for setting in kind().get_params():
        for bad in (np.nan, -1, "nonsense", *([0, 10**400] if setting in ("C", "gamma") else [])):
            with pytest.raises(InputError, match=setting):
                fit(kind, **{setting: bad})
    with pytest.raises(TypeError, match="gama"):
        kind(gama=3)
    with pytest.raises(InputError, match="gama"):
        kind().set_params(gama=3)
    with pytest.raises(InputError, match="39 labels for 40 rows"):
        kind().fit(P, T[:39])
    with pytest.raises(InputError, match="1 features"):
        fit(kind).predict(P[:, :1])


@each_hinge
def test_one_row_with_both_labels(kind):
    model = kind(kernel="linear").fit(column(0, 0), [-1, 1])
    close([*model.dual_coef_, *model.coef_, model.certificate_.primal], [-1, 1, 0, 2], 0)
    close([model.intercept_, *model.bias_interval_], [0, -1, 1], 0)
    assert model.predict([[0]]).tolist() == [1]


@each_hinge
def test_tiny_multipliers_still_support(kind):
    model = kind(kernel="linear").fit(column(-1e6, 1e6), [-1, 1])
    close([*model.coef_ * 1e6, model.intercept_, *model.dual_coef_ * 1e13], [1, 0, -5, 5], 1e-12)
    assert model.support_.tolist() == [0, 1]


@each_hinge
def test_a_linear_model_under_a_large_offset(kind):
    model = kind(C=10, kernel="linear").fit(1e9 + column(0, 2), [-1, 1])
    close(model.decision_function([[1e9 + 1.5]]), 0.5, 1e-14)


@each_hinge
@pytest.mark.parametrize(("C", "unit"), [(1, 1), (1e10, 1), (1, 1e6)])
def test_a_huge_cost_with_overlap(kind, C, unit):
    X = unit * column(0, 1, 2, 3)
    close(kind(C=C, kernel="linear").fit(X, [-1, 1] * 2).decision_function(X), [-1, -1 / 3, 1 / 3, 1], 1e-3)


@each_hinge
def test_an_answer_beyond_float64_is_refused(kind):
    model = kind(C=1e18, kernel="linear")
    with pytest.raises(ConvergenceError, match="float64 cannot hold"):
        model.fit(column(0, 1, 2, 3), [-1, 1] * 2)
    assert not hasattr(model, "certificate_")


@each_hinge
@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_a_row_of_no_weight_is_absent(kind, kernel):
    x, z = column(5, -1, 1), column(0.5)
    X, Z = (x, z) if kernel == "linear" else (linear(x, x), linear(z, x))
    model = kind(C=10, kernel=kernel).fit(X, [-1, -1, 1], sample_weight=[0, 1, 1])
    close(model.decision_function(Z), 0.5)
    assert model.support_.tolist() == [1, 2]
    for weights in ([-1, 1, 1], [1, 1, 0], [0, 0, 0], [1, 1], [1, np.nan, 1], "heavy"):
        with pytest.raises(InputError, match="sample_weight"):
            model.fit(X, [-1, -1, 1], sample_weight=weights)


@each_hinge
def test_far_rows_of_no_weight_do_not_touch_gamma(kind):
    X, weights = np.r_[P, P + 1e9, P + 1e9], np.arange(120) < 40
    model = kind().fit(X, np.tile(T, 3), sample_weight=weights)
    close(model.decision_function(P), kind().fit(P, T).decision_function(P))


@pytest.mark.parametrize(("hint_cost", "w", "b", "pick"), [(100, 1.8, -0.8, 1), (0, 1, 0, 0)])
def test_a_hint_draws_the_boundary_to_itself(hint_cost, w, b, pick):
    X, y = column(-1, 1, 0.5), [-1, 1]
    model = HintSVM(C=100, hint_cost=hint_cost, kernel="linear").fit(X[:2], y, hints=X[2:])
    close([*model.coef_, model.intercept_], [w, b])
    close(primal(linear(X, X), y, [100, 100], model.dual_coef_, b, [hint_cost], 0.1), w**2 / 2)
    assert np.abs(model.decision_function(column(-0.2, 0.5, 3))).argmin() == pick
