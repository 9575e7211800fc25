"""Every row is read as it was meant, reported or refused, and what is written reads back."""

import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refal.errors import InputError
from refal.files import Settings, read, write_table
from refal.files.delimited import read_delimited
from refal.files.source import Source
from refal.tables.cells import as_text

ROWS = ["1.5,20,ham", "-3,40,spam", "0.5,70,", "2.5,10,", "8,30,"]
X = [[1.5, 20], [-3, 40], [0.5, 70], [2.5, 10], [8, 30]]
LABELS = ["ham", "spam", None, None, None]
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.fixture
def load(tmp_path):
    def load(*lines, **options):
        (tmp_path / "t.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return read(tmp_path / "t.csv", Settings(**options))

    return load


def cells_of(sheet):
    return [list(row) for row in zip(*map(sheet.cells, range(len(sheet.header))), strict=True)]


@pytest.mark.parametrize(
    ("lines", "note"),
    [
        (["a,b,label", *(f"s{i},{row}" for i, row in enumerate(ROWS))], "taken for its name"),
        (["a,b,label", *(row.rstrip(",") for row in ROWS)], "end early: 3 rows"),
        (["a,b,label", *(f"{row}," for row in ROWS)], "Rows: 5"),
        (["a,b,label", *ROWS[:2], "a,b,label", *ROWS[2:]], "repeat the header: 1 row"),
        (["a,b,label", *ROWS[:2], ",,", *ROWS[2:], ",,"], "cells are empty: 1 row"),
        (["Week,12,2024", "a,b,label", *ROWS], "header is on line 2"),
    ],
)
def test_rows_that_differ_from_the_header_are_read_and_reported(load, lines, note):
    table = load(*lines)
    assert (table.X.tolist(), table.labels) == (X, LABELS)
    assert note in " ".join(table.summary)


def test_rs_row_names_need_no_labels(load):
    for header, end, names in [('"a"\t"b"\t"label"', "\t", '"{}"'), ('"a"\t"b"', "", '"s{}"')]:
        rows = (f"{names.format(i)}\t{a}\t{b}{end}" for i, (a, b) in enumerate(X, 1))
        assert load(header, *rows, label="label").X.tolist() == X


def test_a_delimiter_within_cells_does_not_win_over_short_rows(load):
    for quote in ('"', ""):
        table = load("a,tags,label", *(f"{i}.5,{quote}p;q{i % 2}{quote}" for i in range(6)))
        assert (table.sheet.header, len(table.labels)) == (["a", "tags", "label"], 6)


@pytest.mark.parametrize("texts", [['"Best ever', "so", 'a 12"'], ['"Best" ever', "so", "so so"]])
def test_stray_quotes_in_a_tsv_are_text(load, texts):
    table = load("t\tx\tlabel", *(f"{text}\t{i}.5\t" for i, text in enumerate(texts)))
    assert table.sheet.cells(0) == texts


def test_a_spreadsheets_tsv_may_have_line_breaks_in_cells(load):
    table = load("x\tt\tlabel", '1.5\t"one\ntwo ""2"""\ta', "2.5\tthree\tb")
    assert table.sheet.cells(1) == ['one\ntwo "2"', "three"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["a,b,label", *ROWS, "2,1,250,"], "line 7: 4 cells"),
        (["a,b,label", *ROWS, "2,1"], "line 7: 2 cells"),
        (["a,b,label", *ROWS, "2,1", "3"], "line 8: 1 cells"),
        (["a,b,label", "1,5,2,ham", "1,5,3,spam"], "line 2: 4 cells"),
        (["n,a,label", "p,1.5,ham,", "q,2.5,spam,"], "one cell short of every row"),
        (["p,1.5,no", "q,2.5,yes", "r,0.5,no"], "line 1 holds data"),
        (["p,1.5,Oslo,no", "q,2.5,Rome,yes", "r,0.5,Rome,no"], "line 1 holds data"),
        (["f,kind,size", "p,box,1.5", "q,label,2.5", "r,box,7"], "line 3.*no such column"),
        (["id,a,b,label", ",-,kg,", "p,1.5,2,no", "q,2.5,7,"], "line 2.*units"),
        (["a,label", "1,1.1", "5,1.10"], "line 3.*may be '1.1'"),
        (["a,label", "1,x#y", "5,y#x"], "'y#x' looks like a slip for 'x#y'"),
    ],
)
def test_what_could_be_misread_is_refused(load, lines, message):
    with pytest.raises(InputError, match=message):
        load(*lines, label="label")


def test_numbers_may_name_columns_beside_one_of_classes(load):
    table = load("400,410,kind", *(f"{i}.5,{i * i},{'pq'[i % 2]}" for i in range(6)), last_is_label=True)
    assert table.X.shape == (6, 2)


@pytest.mark.parametrize("classes", [["1.1", "1.10", "1.2"], ["a", "A", "b"], ["007", "020", "+1"]])
def test_listed_classes_stay_apart_and_keep_their_spelling(load, classes):
    table = load("x,label", *(f"{i}.5,{label}" for i, label in enumerate(classes)), classes=classes)
    assert [table.spellings[label] for label in table.labels] == classes
    assert list(map(table.find_label, classes)) == table.labels


def test_rows_added_at_the_end_take_the_remaining_features(load, tmp_path):
    np.save(features := tmp_path / "x.npy", np.arange(4.0))
    table = load("n,label,refal_row", "q,a,2", "p,b,1", "r,,", "s,,", features=features)
    assert table.X.ravel().tolist() == [1, 0, 2, 3]
    write_table(table, {}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split()[1:] == ["q,a,2", "p,b,1", "r,,3", "s,,4"]
    with pytest.raises(InputError, match=r"line 3.*only at the end"):
        load("n,label,refal_row", "q,a,2", "r,,", "p,b,1", "s,,", features=features)


@SEEDED
@given(
    st.sampled_from(",;\t"),
    st.lists(st.lists(st.sampled_from(["", "7", "a", '"a', 'a"', " "]), min_size=1, max_size=4), max_size=6),
)
def test_every_row_is_a_row_of_the_table_or_is_reported(delimiter, rows):
    rows = [["n", "x", "label"], *([f"r{line}", *cells] for line, cells in enumerate(rows, 2))]
    text = "".join(delimiter.join(row) + "\n" for row in rows)
    try:
        sheet = read_delimited(Source("t", text, "utf-8", False), "label", False)
    except InputError as error:
        message = str(error)
    else:
        message = None
    if message:
        assert "line " in message
        return
    assert sheet.cells(0) == [f"r{line}" for line in sheet.lines]
    lost = len(rows) - 1 - len(sheet.lines)
    assert not lost or f"begin no new row: {lost}." in " ".join(sheet.notes)
    assert not lost or delimiter != "\t"


TEXTS = st.lists(st.sampled_from([*" \t\r\n,;|\"'=-a1é\x0b\x85\ufeff<&", "_x000D_"]), max_size=5).map("".join)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
@settings(SEEDED, max_examples=40)
@given(st.sampled_from(",;\t|"), st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=4))
def test_what_is_written_reads_back_cell_for_cell(suffix, delimiter, texts):
    rows = [[first, f"{i}.5", "", second] for i, (first, second) in enumerate(texts)]
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows([["s", "x", "label", "t"], *rows])
    with tempfile.TemporaryDirectory() as folder:
        given, written = Path(folder, "t.txt"), Path(folder, "out" + suffix)
        given.write_bytes(text.getvalue().encode())
        write_table(read(given, Settings(id=["s", "t"])), {"refal_n": range(len(rows))}, written)
        back = read(written, Settings(id=["s", "t"])).sheet
    guarded = as_text if suffix in (".csv", ".tsv") else str
    assert back.header == ["s", "x", "label", "t", "refal_n"]
    assert cells_of(back) == [[*map(guarded, row), str(i)] for i, row in enumerate(rows)]
