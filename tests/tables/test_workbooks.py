"""Workbooks as people and other programs make them: merged cells, odd spellings and side notes."""

import warnings
import zipfile
from datetime import date, timedelta
from pathlib import Path

import openpyxl
import pytest
from openpyxl.worksheet.table import Table

from refal.errors import InputError, RefalWarning
from refal.files import write_table
from refal.tables.dataframes import encode_table
from tests.tables.test_formats import PLAIN, book_of, load, parts, saved

RANKS = {"refal_a": [3, 1, 2], "refal_b": [0.5, None, 1.5]}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def merged(rows, *ranges):
    book = book_of(rows)
    for each in ranges:
        book.active.merge_cells(each)
    return book


def cells(path):
    sheet = load(path).sheet
    return {title: sheet.cells(column) for column, title in enumerate(sheet.header) if title}


def written(book, *edits):
    """Return the sheet with `RANKS` added, once they are seen to read back."""
    write_table(load(saved(book, *edits)), RANKS, Path("out.xlsx"))
    found = cells("out.xlsx")
    assert (found["refal_a"], found["refal_b"]) == (["3", "1", "2"], ["0.5", "", "1.5"])
    return openpyxl.load_workbook("out.xlsx").active


def test_each_row_has_the_value_of_a_merged_cell():
    rows = [
        ["Title"],
        [],
        ["area", "x", "label"],
        ["n", 1, "a"],
        [None, 2],
        ["s", 4, "b"],
        [],
        [None, 8, "a"],
    ]
    path = saved(merged(rows, "A1:C2", "A4:A5", "C4:C5", "A6:A8"))
    assert cells(path) == {"area": list("nnss"), "x": list("1248"), "label": list("aaba")}


def test_a_cell_merged_sideways_gives_no_label():
    path = saved(merged([["x", "note", "label"], [1, "u", "a"], [2, "lost"], [4, "v", "b"]], "B3:C3"))
    assert load(path).labels == ["a", None, "b"]


@pytest.mark.parametrize(
    ("top", "ranges"),
    [
        ([["size", None, "label"], ["w", "h"]], ["A1:B1", "C1:C2"]),
        ([["w", "h", "label"], []], ["A1:A2", "B1:B2", "C1:C2"]),
        ([["w", "h", "label", None, "Fill in the label"]], ["E1:F3"]),
    ],
)
def test_merged_cells_in_the_header_are_no_data(top, ranges):
    found = cells(saved(merged([*top, [1, 5, "a"], [7, 2, "b"], [3, 9]], *ranges)))
    assert not any(found.pop("Fill in the label", []))
    assert found == {"w": list("173"), "h": list("529"), "label": ["a", "b", ""]}


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        ("_xD83D__xDC4D_", "👍"),
        ("_xD83D_", "\ufffd"),
        ("Field_x005F_x0020_Name", "Field_x0020_Name"),
        ("_x005F_x005F_", "_x005F_"),
        ("a_x0020_b", "a b"),
    ],
)
@pytest.mark.parametrize("shared", [False, True])
def test_text_is_unescaped_once(stored, text, shared):
    book = book_of([["x", "label"], [1, "a"], [7, "HERE"]])
    path = saved(book, (b"HERE", stored.encode()))
    if shared:
        main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
        kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
        listed = f'<Override PartName="/xl/strings.xml" ContentType="{kind}"/></Types>'
        cell = b't="inlineStr"><is><t>HERE</t></is>', b't="s"><v>0</v>'
        path = saved(book, cell, (b"</Types>", listed.encode()))
        assert b"HERE" not in b"".join(parts(path).values())
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("xl/strings.xml", f'<sst xmlns="{main}"><si><t>{stored}</t></si></sst>')
    assert cells(path)["label"] == ["a", text]


def test_dates_in_an_asian_format_and_durations():
    book = book_of(
        [["day", "call", "label"], [45000, timedelta(days=1, seconds=1.5), "a"], [45001, timedelta(0), "b"]]
    )
    book.active["A2"].number_format = book.active["A3"].number_format = "mm-dd-yy"
    path = saved(book, (b'numFmtId="14"', b'numFmtId="31"'))
    assert cells(path)["day"] == ["2023-03-15", "2023-03-16"]
    assert load(path).X.tolist() == [[86401.5], [0]]


@pytest.mark.parametrize("numbers", [[], ["day", "ok"]])
def test_typed_columns_are_encoded_as_a_frames_are(numbers):
    pandas = pytest.importorskip("pandas")
    rows = [[date(2024, 1, 1 + i), i % 3 == 0, timedelta(minutes=i * i), "ab"[i % 2]] for i in range(12)]
    rows[3][0] = None
    path = saved(book_of([["day", "ok", "call", "label"], *rows]))
    frame = pandas.read_excel(path).drop(columns="label")
    assert load(path, numbers=numbers).X.tolist() == encode_table(frame, numbers=numbers).X.tolist()


def formulas(first, second):
    book = book_of([["x", "big", "label"], [1, "=A2>5", "a"], [7, "=A3>5", "b"]])
    edits = [
        (f'"B{row}"><f>A{row}&gt;5</f><v />'.encode(), f'"B{row}"{rest}'.encode())
        for row, rest in ((2, first), (3, second))
    ]
    return saved(book, *edits)


def test_formulas_that_give_0_or_an_empty_text_are_computed():
    assert cells(formulas("><f>1</f><v>0</v>", "><f>1</f><v>1</v>"))["big"] == ["0", "1"]
    assert cells(formulas(' t="str"><f>1</f><v/>', ' t="str"><f>1</f><v></v>'))["big"] == ["", ""]


def test_a_text_formula_with_no_value_is_refused():
    with pytest.raises(InputError, match="cell B3: its formula has never been computed"):
        load(formulas("><f>1</f><v>1</v>", ' t="str"><f>1</f>'))


def test_a_strict_workbook_is_read_and_stays_strict():
    edits = [
        (b"schemas.openxmlformats.org/spreadsheetml/2006/", b"purl.oclc.org/ooxml/spreadsheetml/"),
        (b"schemas.openxmlformats.org/officeDocument/2006/", b"purl.oclc.org/ooxml/officeDocument/"),
    ]
    write_table(load(saved(book_of(PLAIN), *edits)), RANKS, Path("out.xlsx"))
    assert cells("out.xlsx")["refal_a"] == ["3", "1", "2"]
    assert b"purl.oclc.org" in parts("out.xlsx")["xl/worksheets/sheet1.xml"]


def test_the_main_part_may_have_any_name():
    with zipfile.ZipFile("other.xlsx", "w") as archive:
        for part, data in parts(saved(book_of(PLAIN), (b"workbook.xml", b"main.xml"))).items():
            archive.writestr(part.replace("workbook.xml", "main.xml"), data)
    assert load("other.xlsx").labels == ["a", "b", None]


def test_formulas_that_show_nothing_are_kept():
    book = book_of([PLAIN[0], *([*row, "=T(1)"] for row in PLAIN[1:])])
    sheet = written(book, (b"><f>", b' t="str"><f>'))
    assert [cell.value for cell in sheet[2]] == [1.5, "a", "=T(1)", 3, 0.5]


def test_new_columns_are_visible_and_unformatted():
    book = book_of(PLAIN)
    book.active.column_dimensions.group("C", "XFD", hidden=True)
    book.active["C2"].number_format = "mm-dd-yy"
    sheet = written(book)
    runs = [(run.min, run.max, run.hidden) for run in sheet.column_dimensions.values()]
    assert runs == [(3, 4, False), (5, 16384, True)]
    assert sheet["C2"].number_format == "General"


@pytest.mark.parametrize(("old", "new"), [("A1:B4", "A1:D4"), ("A1:C4", "A1:D4"), ("A1:F4", "A1:F4")])
def test_a_filter_takes_in_the_new_columns_before_a_side_note(old, new):
    book = book_of(PLAIN)
    book.active["E3"] = "check"
    book.active.auto_filter.ref = old
    with warnings.catch_warnings():
        warnings.simplefilter("error", RefalWarning)
        sheet = written(book)
    assert (sheet["C1"].value, sheet["E3"].value, sheet.auto_filter.ref) == ("refal_a", "check", new)
    assert f"!$A$1:${new[3]}$4<".encode() in parts("out.xlsx")["xl/workbook.xml"]


@pytest.mark.parametrize("obstacle", ["merged", "note", "filter", "table"])
def test_columns_that_would_not_sort_with_their_rows_get_a_warning(obstacle):
    book = merged(PLAIN, *["C1:D3"] * (obstacle == "merged"))
    if obstacle != "merged":
        book.active["D2"] = "note"
    if obstacle in ("filter", "table"):
        book.active["C2"] = "no gap"
    if obstacle == "filter":
        book.active.auto_filter.ref = "A1:B4"
    if obstacle == "table":
        book.active.add_table(Table(displayName="T", ref="A1:B4"))
    with pytest.warns(RefalWarning, match="begin at column E.*select whole rows"):
        sheet = written(book)
    assert (sheet["E1"].value, sheet["D2"].value) == ("refal_a", None if obstacle == "merged" else "note")
