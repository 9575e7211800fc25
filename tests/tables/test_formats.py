"""Workbooks and Parquet give the table of their CSV, and come back with all that they held."""

import sys
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.worksheet.table import Table

from refal.cli import main
from refal.errors import InputError
from refal.files import Settings, parquet, read, read_like, workbook, workbook_writer, write_table

SHEET = "xl/worksheets/sheet1.xml"
PLAIN = [["x", "label"], [1.5, "a"], [7, "b"], [2.5, None]]
pytestmark = pytest.mark.usefixtures("elsewhere")


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def book_of(rows, **others):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for title, more in others.items():
        sheet = book.create_sheet(title)
        for row in more:
            sheet.append(row)
    return book


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {part: archive.read(part) for part in archive.namelist()}


def saved(book, *edits):
    """Each edit replaces some of the XML, to give what openpyxl cannot write."""
    book.save("t.xlsx")
    contents = parts("t.xlsx")
    with zipfile.ZipFile("t.xlsx", "w") as archive:
        for part, data in contents.items():
            for old, new in edits:
                data = data.replace(b"<v></v>", b"<v />").replace(b"<v/>", b"<v />").replace(old, new)
            archive.writestr(part, data)
    return Path("t.xlsx")


def load(path, **options):
    return read(Path(path), Settings(**options))


def typed_book():
    book = book_of(
        [
            ["Survey"],
            [],
            ["day", "ok", "share", "count", "double", "label"],
            [date(2024, 1, 2), True, 0.125, 3.0, "=D4*2", 7],
            [datetime(2024, 1, 3, 9, 30), False, -0.07, 1234.5, 10, 20],
            [date(2024, 1, 9), True, 1, 8, 1, None],
        ],
        Notes=[["by", "=1+1"]],
    )
    book.active.merge_cells("A1:F1")
    for row in (4, 5, 6):
        for column, shape in {"C": "0%", "D": '#,##0.00 "%"', "F": "000"}.items():
            book.active[f"{column}{row}"].number_format = shape
    return book


CACHED = b"<f>D4*2</f><v />", b"<f>D4*2</f><v>6</v>"
SAVED_AS_CSV = """Survey,,,,,
day,ok,share,count,double,label
2024-01-02,TRUE,12.5%,3,6,007
2024-01-03 09:30:00,FALSE,-7%,1234.5,10,020
2024-01-09,TRUE,100%,8,1,
"""


def test_typed_cells_are_those_of_the_csv():
    table = load(saved(typed_book(), CACHED, (b'ref="A1:F6"', b'ref="A1:B2"')))
    assert (table.lines, table.labels) == ([4, 5, 6], [7, 20, None])
    write_table(table, {}, Path("out.csv"))
    assert Path("out.csv").read_text() == SAVED_AS_CSV
    assert table.X.tolist() == load("out.csv").X.tolist()


@pytest.mark.parametrize("value", [b"<v />", b"<v>0</v>"])
def test_a_formula_that_was_never_computed_is_refused(value):
    with pytest.raises(InputError, match="cell E4: its formula has never been computed"):
        load(saved(typed_book(), (b"<v />", value)))


def test_typed_numbers_keep_their_value_beside_text_with_a_decimal_comma():
    path = saved(book_of([["x", "y", "label"], [1.234, "2,5", "a"], [5.678, "7,25", "b"]]))
    for options in ({}, {"decimal": "comma"}):
        assert load(path, **options).X.tolist() == [[1.234, 2.5], [5.678, 7.25]]


def test_a_written_workbook_keeps_all_else():
    book = typed_book()
    book.active.add_table(Table(displayName="T", ref="A3:F6"))
    path = saved(book, CACHED)
    write_table(load(path), {"refal_a": ["=1+1", None, "007"], "refal_b": [0.5, 2, None]}, Path("out.xlsx"))
    before, after = parts(path), parts("out.xlsx")
    assert {part for part in before if before[part] != after[part]} == {SHEET, "xl/tables/table1.xml"}
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet[4]] == [
        datetime(2024, 1, 2),
        True,
        0.125,
        3,
        "=D4*2",
        7,
        "=1+1",
        0.5,
    ]
    assert (sheet["G4"].data_type, sheet["G6"].value, sheet["F4"].number_format) == ("s", "007", "000")
    assert (sheet.tables["T"].ref, sheet.tables["T"].column_names[-2:]) == ("A3:H6", ["refal_a", "refal_b"])
    assert load("out.xlsx").X.tolist() == load(path).X.tolist()

    write_table(load("out.xlsx"), {"refal_b": [None, 1, None], "refal_c": [3, 4, 5]}, Path("again.xlsx"))
    assert [row[6:] for row in openpyxl.load_workbook("again.xlsx").active.values][2:] == [
        ("refal_a", "refal_b", "refal_c"),
        (None, None, 3),
        (None, 1, 4),
        (None, None, 5),
    ]


def test_cells_need_not_state_their_place():
    edits = [(f' r="{place}"'.encode(), b"") for place in ["1", "2", "A1", "B1", "A2", "B2"]]
    write_table(load(saved(book_of(PLAIN), *edits)), {"refal_n": [1, 2, 3]}, Path("out.xlsx"))
    expected = [(*row, n) for row, n in zip(PLAIN, ["refal_n", 1, 2, 3], strict=True)]
    assert list(openpyxl.load_workbook("out.xlsx").active.values) == expected


def test_the_sheet_is_the_one_with_labels_or_the_one_named():
    path = saved(book_of([["Read me"]], Old=PLAIN[:3], Empty=[]))
    assert "Sheet: 'Old', one of 3." in load(path).notes
    book_of(PLAIN).save("other.xlsx")
    path = saved(book_of([["Read me"]], Old=PLAIN[:3], New=PLAIN))
    assert len(load(path, sheet="new").labels) == 3
    assert len(read_like(load(path, sheet="Old"), Path("other.xlsx")).labels) == 3
    for sheet, message in [(None, "several sheets.*'Old', 'New'"), ("Olde", "no sheet 'Olde'")]:
        with pytest.raises(InputError, match=message):
            load(path, sheet=sheet)
    Path("t.csv").write_text("x,label\n1,a\n")
    with pytest.raises(InputError, match="is no workbook"):
        load("t.csv", sheet="Old")


def test_a_csv_gets_numbers_only_where_nothing_is_lost():
    Path("t.csv").write_text("Title\nzip;x;label\n007;1,50;1,10\n120;-2;2,5\n")
    rows = [("007", 1.5, "1,10", 0.25), ("120", -2, "2,5", None)]
    for name in ("out.xlsx", "out.parquet"):
        write_table(load("t.csv"), {"refal_p": [0.25, None]}, Path(name))
        assert load(name).X.tolist() == [[7, 1.5], [120, -2]]
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[2:] == rows
    assert [tuple(row.values()) for row in pq.read_table("out.parquet").to_pylist()] == rows


def test_parquet_keeps_its_types():
    columns = {
        "x": pa.array([0.5, None, 3], pa.float32()),
        "price": [Decimal("1.50"), Decimal("2.25"), Decimal("9.00")],
        "vector": [[1], [2, 3], []],
        "refal_old": [1, 2, 3],
        "label": pa.array(["=a", None, "b"]).dictionary_encode(),
    }
    pq.write_table(pa.table(columns), "t.parquet")
    table = load("t.parquet")
    assert (table.X.tolist(), table.labels) == ([[0.5, 1.5], [1.75, 2.25], [3, 9]], ["=a", None, "b"])
    write_table(table, {"refal_rank": [None, 1, None]}, Path("out.parquet"))
    del columns["refal_old"]
    assert pq.read_table("out.parquet").equals(pa.table(columns | {"refal_rank": [None, 1, None]}))


@pytest.mark.parametrize(
    ("module", "limit", "name", "message"),
    [
        (workbook, "MOST_WORKBOOK_BYTES", "out.xlsx", "once it is unpacked"),
        (parquet, "MOST_BYTES", "out.parquet", "once it is unpacked"),
        (workbook_writer, "EXCEL_ROWS", "out.xlsx", "at most 2 rows"),
        (workbook_writer, "EXCEL_CHARACTERS", "out.xlsx", "at most 2 characters"),
    ],
)
def test_limits(monkeypatch, module, limit, name, message):
    def write_and_read():
        write_table(table, {"refal_n": [1, 2, 3]}, Path(name))
        load(name)

    table = load(saved(book_of(PLAIN)))
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match=message):
        write_and_read()


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet"])
def test_a_file_that_is_cut_short_is_refused(name):
    write_table(load(saved(book_of(PLAIN))), {}, Path(name))
    Path(name).write_bytes(Path(name).read_bytes()[:-30])
    with pytest.raises(InputError, match="cut short"):
        load(name)


def test_a_workbooks_name_must_be_true_of_its_macros():
    with pytest.raises(InputError, match=r"ends in \.xlsx"):
        write_table(load(saved(book_of(PLAIN))), {}, Path("out.xlsm"))


@pytest.mark.parametrize(("module", "name"), [("openpyxl", "out.xlsx"), ("pyarrow", "out.parquet")])
def test_a_missing_library_is_named_before_any_work(monkeypatch, capsys, module, name):
    monkeypatch.setitem(sys.modules, module, None)
    assert main(["predict", "absent.csv", "--output", name]) == 1
    assert "pip install 'refal[files]'" in capsys.readouterr().err
