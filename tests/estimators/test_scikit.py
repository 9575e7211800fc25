"""Column names, class weights and metadata routing. Only the last test needs scikit-learn."""

import pickle
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from refal import KLR, SVM, TSVM, HintSVM, HintTSVM, InputError
from refal._base.checks import check_matrix
from tests.reference import close, column, pool_p

P, T, _ = pool_p()
each_estimator = pytest.mark.parametrize("kind", [KLR, SVM, HintSVM, TSVM, HintTSVM])


@pytest.fixture(params=["pandas.DataFrame", "polars.DataFrame", "pyarrow.table"])
def frame(request):
    library, maker = request.param.split(".")
    return getattr(pytest.importorskip(library), maker)


@each_estimator
def test_columns_are_named_and_kept_in_order(kind, frame):
    model = kind().fit(frame({"a": P[:, 0], "b": P[:, 1]}), T)
    assert (model.feature_names_in_.tolist(), model.feature_names_in_.dtype) == (["a", "b"], object)
    with pytest.raises(InputError, match="'b' as column 0"):
        model.predict(frame({"b": P[:, 1], "a": P[:, 0]}))
    assert not hasattr(model.fit(P, T), "feature_names_in_")


def test_a_column_may_be_called_column_names():
    model = SVM().fit(pd.DataFrame(P, columns=["column_names", "itercolumns"]), T)
    assert model.feature_names_in_.tolist() == ["column_names", "itercolumns"]


@pytest.mark.parametrize("kind", ["M8", "m8"])
def test_times_give_the_same_answer_in_any_unit(kind, frame):
    ticks = 1_600_000_000_000_000 + (P[:, 0] * 1e9).astype(np.int64)
    coarse, fine = (frame({"t": ticks.astype(f"{kind}[us]").astype(f"{kind}[{u}]")}) for u in ("us", "ns"))
    close(check_matrix(fine, "X")[:, 0], ticks / 1e6, 1e-6)
    model = SVM().fit(coarse, T)
    close(model.decision_function(fine), model.decision_function(coarse), 0)


@pytest.mark.parametrize("unit", ["M8[ms]", "M8[ns]", "m8[ms]", "m8[ns]"])
def test_times_beside_numbers_are_seconds_or_refused(unit, frame):
    table = frame({"t": np.array([1500, -250], f"{unit[:2]}[ms]").astype(unit), "n": [7, 8]})
    if frame is pd.DataFrame:
        with pytest.raises(InputError, match="row 0, column 0"):
            check_matrix(table, "X")
    else:
        assert check_matrix(table, "X").tolist() == [[1.5, 7], [-0.25, 8]]


@pytest.mark.parametrize(("unit", "seconds"), [("M8[D]", 86400), ("M8[M]", 31 * 86400), ("m8[Y]", 31556952)])
def test_long_units_are_seconds_too(unit, seconds):
    assert check_matrix(np.array([[1]], unit), "X").tolist() == [[seconds]]


@pytest.mark.parametrize("kind", [SVM, HintSVM, TSVM, HintTSVM])
def test_the_lighter_class_bounds_both_multipliers(kind):
    # Both are min(0.1·2, 0.1·3), so w = 0.4, and the heavier row is on its margin.
    model = kind(C=0.1, kernel="linear", class_weight={"a": 2, "b": 3}).fit(column(-1, 1), ["a", "b"])
    close([*model.coef_, model.intercept_], [0.4, 0.6])


@pytest.mark.parametrize(
    ("stated", "odds"), [(None, 5 / 3), ({1: 6}, 10), ("balanced", 5), ({0: 5, 1: 3, 2: 9}, 1), ({}, 5 / 3)]
)
def test_equal_rows_give_the_weighted_odds(stated, odds):
    model = KLR(class_weight=stated).fit(np.zeros((4, 1)), [0, 0, 0, 1], sample_weight=[1, 1, 1, 5])
    close(model.decision_function([[0]]), np.log(odds))


@each_estimator
@pytest.mark.parametrize("stated", [{"1": 2}, {1: -1}, {1: np.nan}, {1: "2"}, {1: 0}, [1, 2], "balance"])
def test_a_bad_class_weight_is_named(kind, stated):
    with pytest.raises(InputError, match="class_weight"):
        kind(class_weight=stated).fit(column(0, 1), [0, 1])


@pytest.mark.parametrize("kind", [TSVM, HintTSVM])
def test_class_weight_leaves_the_share_of_pseudo_labels(kind):
    model = kind(class_weight="balanced").fit(column(0, 1, 2, 9), [0, 0, 0, 1], unlabeled=column(*range(8)))
    assert model.transduction_.sum() == 2


@pytest.mark.parametrize("kind", [SVM, KLR])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("absent", [[0], [3], [1, 2]])
def test_a_class_without_weight_is_as_if_dropped(kind, kernel, absent):
    y = np.arange(40) % 4
    rows, present = ~np.isin(y, absent), np.setdiff1d(range(4), absent)
    model, dropped = kind(kernel=kernel).fit(P, y, rows), kind(kernel=kernel).fit(P[rows], y[rows])
    f = model.decision_function(P)
    close(f[:, present if len(present) > 2 else present[1]], dropped.decision_function(P))
    close(f[:, absent[0]], f[:, present].min(axis=1) - 1)
    assert model.predict(P).tolist() == dropped.predict(P).tolist()
    assert model.classes_.tolist() == [0, 1, 2, 3]
    assert model.certificate_.ok
    if kind is KLR:
        close(model.predict_proba(P)[:, present], dropped.predict_proba(P))
        assert not model.predict_proba(P)[:, absent].any()
    else:
        assert model.bias_interval_[absent[0]].tolist() == [-np.inf, -1]


def requests(model, monkeypatch):
    """Return what the model tells a stand-in for scikit-learn."""
    monkeypatch.setitem(sys.modules, "sklearn.utils.metadata_routing", SimpleNamespace(MetadataRequest=Mock))
    routing = model.get_metadata_routing()
    calls = (routing.fit.add_request.call_args_list, routing.score.add_request.call_args_list)
    return [{call.kwargs["param"]: call.kwargs["alias"] for call in method} for method in calls]


def test_requests_outlive_a_clone_and_a_pickle(monkeypatch):
    model = HintTSVM(C=3).set_fit_request(hints=True).set_fit_request(unlabeled="pool")
    model.set_score_request(sample_weight=False).fit(P, T)
    twin, thawed = model.__sklearn_clone__(), pickle.loads(pickle.dumps(model))
    model.set_fit_request(hints=False)
    expected = [{"unlabeled": "pool", "hints": True, "sample_weight": None}, {"sample_weight": False}]
    assert requests(twin, monkeypatch) == requests(thawed, monkeypatch) == expected
    assert twin.C == 3
    assert not hasattr(twin, "classes_")


def test_a_bad_request_changes_nothing(monkeypatch):
    model = SVM().__sklearn_clone__()
    with pytest.raises(TypeError, match="hints"):
        model.set_fit_request(sample_weight=True, hints=True)
    for bad in (np.ones(3), "two words"):
        with pytest.raises(InputError, match="sample_weight"):
            model.set_score_request(sample_weight=bad)
    assert requests(model, monkeypatch) == [{"sample_weight": None}] * 2
    monkeypatch.delitem(sys.modules, "sklearn.utils.metadata_routing")
    with pytest.raises(InputError, match="Import sklearn"):
        model.get_metadata_routing()


def test_a_pipeline_scales_the_hints():
    sklearn = pytest.importorskip("sklearn", minversion="1.6")
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = HintSVM(kernel="linear").set_fit_request(hints=True)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = sklearn.clone(make_pipeline(StandardScaler(), model, transform_input=["hints"]))
        assert pipeline.fit(column(60, 40), [1, -1], hints=column(80)).score(column(90), [1]) == 1
    close([*pipeline[-1].coef_, pipeline[-1].intercept_], [0.275, -0.725])  # Rows at ±1, and a hint at 3.
