"""A Parquet file is read as its data frame is, and comes back with its types."""

import csv
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from refal.cli import main
from refal.cli.label.work_file import match_rows
from refal.files import Settings, read, write_table
from refal.tables.dataframes import encode_table

ROWS = 40
SIDE = np.arange(ROWS) % 2
X = np.round(10 * SIDE + np.random.default_rng(0).random(ROWS), 3)
LABELS = [["ham", "spam"][side] if row < 20 else None for row, side in enumerate(SIDE)]
PREDICTED = "refal_predicted"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(name, **settings):
    return read(Path(name), Settings(**settings))


def predict(*arguments, output="out.parquet"):
    assert main(["predict", *arguments, "--output", output]) == 0
    return output


@pytest.mark.parametrize(
    "column",
    [
        ["1,2", *["red", "green", "blue"] * 13],
        pd.to_timedelta(X, unit="h"),
        X.astype(np.float32),
        pd.Categorical(["u", None, "v", "w"] * 10),
        pd.Categorical([1, 5, 7, None] * 10),
        pd.array([1, 5, 7, None] * 10, "Int64"),
        pd.array([True, False, None, True] * 10, "boolean"),
        SIDE == 1,
        pd.date_range("2020-01-01", periods=ROWS, tz=timezone(timedelta(hours=1))),
        [Decimal("1.50"), Decimal("2.25")] * 20,
        [None] * ROWS,
    ],
)
def test_a_typed_column_is_read_as_the_frames(column):
    frame = pd.DataFrame({"x": X, "other": column, "label": LABELS})
    frame.to_parquet("t.parquet")
    table, encoded = load("t.parquet"), encode_table(frame, frame["label"])
    assert table.encoder.features == encoded.encoder.features
    assert np.array_equal(table.X, encoded.X)
    assert np.array_equal(table.X[:, 0], X)


def test_durations_are_seconds():
    pd.DataFrame({"call": pd.to_timedelta([1.5, 26, 7], unit="m"), "label": None}).to_parquet("t.parquet")
    assert load("t.parquet").X.tolist() == [[90], [1560], [420]]


@pytest.mark.parametrize(
    ("classes", "kind"),
    [
        ([False, True], pa.bool_()),
        ([3, 7], pa.int8()),
        ([0.0, 1.0], pa.float64()),
        (["1", "2"], pa.string()),
        (["ham", "spam"], pa.dictionary(pa.int8(), pa.string())),
    ],
)
def test_predictions_have_the_labels_type(classes, kind):
    truth = [classes[side] for side in SIDE]
    pq.write_table(pa.table({"x": X, "label": pa.array(truth[:20] + [None] * 20, kind)}), "t.parquet")
    written = pq.read_table(predict("t.parquet"))
    assert written[PREDICTED].type == written["label"].type
    assert written[PREDICTED].to_pylist() == truth


def test_ordered_categories_keep_their_order():
    labels = pd.Categorical(LABELS, ["spam", "ham"], ordered=True)
    pd.DataFrame({"x": X, "label": labels}).to_parquet("t.parquet")
    assert pd.read_parquet(predict("t.parquet"))[PREDICTED].dtype == labels.dtype


@pytest.mark.parametrize("classes", [[False, True], [3, 7], ["ham", "spam"]])
@pytest.mark.parametrize("labels", [{}, {"label": pa.nulls(ROWS)}])
def test_so_do_those_for_a_file_without_labels(classes, labels):
    truth = pa.array([classes[side] for side in SIDE])
    pq.write_table(pa.table({"x": X, "label": truth}), "t.parquet")
    pq.write_table(pa.table({"x": X} | labels), "new.parquet")
    predict("t.parquet", "--on", "new.parquet", "--save-model", "m.npz")
    predict("new.parquet", "--model", "m.npz", output="again.parquet")
    for name in ("out.parquet", "again.parquet"):
        assert pq.read_table(name)[PREDICTED].combine_chunks().equals(truth)


@pytest.mark.parametrize(
    ("names", "label", "predicted"),
    [
        (pd.RangeIndex(2), "1", PREDICTED),
        (pd.MultiIndex.from_tuples([("a", "x"), ("b", "y")]), "('b', 'y')", (PREDICTED, "")),
        (pd.MultiIndex.from_tuples([(0, 1), (0, 2)]), "('0', '2')", (PREDICTED, "")),
    ],
)
def test_pandas_reads_the_output_whatever_its_names(names, label, predicted):
    index = pd.MultiIndex.from_arrays([SIDE, np.arange(ROWS)], names=["group", "item"])
    frame = pd.DataFrame({"x": X, "label": pd.array(SIDE, "Int8")}, index).set_axis(names, axis=1)
    frame.to_parquet("t.parquet")
    once = pd.read_parquet(predict("t.parquet", "--label", label))
    twice = pd.read_parquet(predict("out.parquet", "--label", label, output="again.parquet"))
    pd.testing.assert_frame_equal(once.iloc[:, :2], frame.rename(columns=str))
    pd.testing.assert_frame_equal(once, twice)
    assert once[predicted].tolist() == SIDE.tolist()


def test_the_apostrophe_stays_in_text_files():
    rows = [["=x", "phone", "label"], ["1.5", "+44 20 x", "+"], ["7", "'tis", "-"]]
    Path("t.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    write_table(load("t.csv"), {}, Path("guarded.csv"))
    assert Path("guarded.csv").read_text().count("'") == 5
    for name in ("out.parquet", "out.xlsx"):
        write_table(load("guarded.csv"), {}, Path(name))
    expected = {"=x": [1.5, 7], "phone": ["+44 20 x", "'tis"], "label": ["+", "-"]}
    assert pq.read_table("out.parquet").to_pydict() == expected
    columns = zip(*openpyxl.load_workbook("out.xlsx").active.values, strict=True)
    assert {name: cells for name, *cells in columns} == expected


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_typed_numbers_are_written_with_the_mark_of_those_in_text(name):
    pq.write_table(pa.table({"x": [6.871, 0.5], "y": ["1,5", "2,25"], "label": ["a", "b"]}), "t.parquet")
    write_table(load("t.parquet"), {}, Path(name))
    assert load(name).X.tolist() == load("t.parquet").X.tolist() == [[6.871, 1.5], [0.5, 2.25]]


def test_cells_lose_nothing_in_a_csv_and_match_the_work_of_earlier_releases():
    columns = {
        "x": pa.array([0.1, 3], pa.float32()),
        "id": [2**60 + 1, None],
        "price": [Decimal("1.50"), None],
        "day": [date(2020, 1, 2), None],
        "at": [datetime(2020, 1, 2, 3, 4, 5, 6, timezone.utc), None],
        "call": [timedelta(seconds=1573), None],
        "label": [True, False],
    }
    first = [
        "0.1",
        str(2**60 + 1),
        "1.50",
        "2020-01-02",
        "2020-01-02 03:04:05.000006Z",
        "0:26:13",
        "true",
    ]
    pq.write_table(pa.table(columns), "t.parquet")
    write_table(load("t.parquet"), {}, Path("work.csv"))
    written = list(csv.reader(Path("work.csv").read_text().splitlines()))
    assert written[1:] == [first, ["3", *[""] * 5, "false"]]
    assert match_rows(load("t.parquet"), load("work.csv").sheet) == [0, 1]
