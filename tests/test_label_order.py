"""Labels from pandas and pyarrow reach the rows that they belong to, or are refused."""

import numpy as np
import pytest

import refal
from refal import ActiveLearner, InputError, experiment

pd = pytest.importorskip("pandas")

X = pd.DataFrame({"a": np.r_[-20:-10, 10:20] + 0.5}, index=range(100, 120))
Y = pd.Series(["low"] * 10 + ["high"] * 10, index=X.index)
WEIGHTS = pd.Series(np.linspace(1, 2, 20), index=X.index)


@pytest.mark.parametrize(
    "call",
    [
        lambda y: ActiveLearner(X, y),
        lambda y: experiment.run(X, y, ["uncertain"], experiment.Protocol(budget=4)),
        lambda y: refal.alhs.query(X, y),
        lambda y: refal.bmal.query(X, y),
        lambda y: refal.SVM().fit(X, Y).score(X, y),
        *(
            lambda y, kind=kind: kind().fit(X, y)
            for kind in (refal.SVM, refal.KLR, refal.TSVM, refal.HintSVM, refal.HintTSVM)
        ),
    ],
)
def test_labels_in_another_order_are_refused(call):
    with pytest.raises(InputError, match=r"y\.loc\[X\.index\].*y\.to_numpy\(\)"):
        call(Y[::-1])


def test_weights_in_another_order_are_refused():
    with pytest.raises(InputError, match=r"sample_weight\.loc\[X\.index\]"):
        refal.SVM().fit(X, Y, sample_weight=WEIGHTS[::-1])


@pytest.mark.parametrize(
    "y", [Y[::-1].loc[X.index], Y.reset_index(drop=True), Y.set_axis(X.index.astype("Int64"))]
)
def test_the_same_or_an_unrelated_index_goes_by_position(y):
    assert list(ActiveLearner(X, y).labels.values()) == Y.tolist()


@pytest.mark.parametrize("method", ["tell", "correct"])
@pytest.mark.parametrize(
    ("table", "rows", "labels"),
    [
        (X, [15, 0], Y.loc[[100, 115]]),
        (X.to_numpy(), [15, 0], pd.Series({0: "low", 15: "high"})),
        (X, pd.Series({"p": 15, "q": 0}), pd.Series({"q": "low", "p": "high"})),
    ],
)
def test_answers_in_another_order_are_refused(method, table, rows, labels):
    learner = ActiveLearner(table)
    with pytest.raises(InputError, match=r"Give labels\.loc"):
        getattr(learner, method)(rows, labels)
    assert not learner.labels
    learner.tell(rows, labels[::-1])
    assert learner.labels == {15: "high", 0: "low"}


def test_rows_and_labels_from_one_frame_go_together():
    answers = pd.DataFrame({"row": [1, 0], "label": ["b", "a"]})
    learner = ActiveLearner(X.reset_index(drop=True))
    learner.tell(answers["row"], answers["label"])
    assert learner.labels == {1: "b", 0: "a"}


def test_the_nulls_of_an_arrow_dictionary_are_unlabelled():
    arrow = pytest.importorskip("pyarrow")
    column = arrow.array(["ham", None, "spam", None]).dictionary_encode()
    table = arrow.table({"label": column})
    series = table.to_pandas(types_mapper=pd.ArrowDtype)["label"]
    for y in (column, table["label"], table, series, series.to_frame(), table.to_pandas()["label"]):
        assert ActiveLearner([[0], [1], [5], [6]], y).labels == {0: "ham", 2: "spam"}
