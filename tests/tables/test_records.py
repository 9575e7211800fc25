"""RIS, MEDLINE and JSON Lines give a row for each record, and lose nothing without saying so."""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import pytest

from refal.errors import InputError, RefalError
from refal.files import Settings, check_new_path, read, write_table
from refal.tables.dataframes import encode_table

RIS = """\
TY  - JOUR
TI  - Masks in schools
AU  - Wang, Y.
AU  - Wang, Y.
AB  - Background: we studied
SARS-CoV-2 in schools.
AB  - Results: fewer cases.
KW  - masks
ER
US - schools
PY  - 2021
T2  - Pediatrics
SP  - 10
EP  - 19
DO  - https://doi.org/10.1000/a;1
ZZ  - A private
tag
ER  -

TY  - JOUR
T1  - Masks at work
A1  - Roe, J.
N2  - We studied offices.
Y1  - 1989//
JO  - Occup. Med.
JF  - Occupational Medicine
ER  -
"""
MEDLINE = """
PMID- 11
DP  - 2020 Feb
TI  - Masks in
      schools.
LID - S1769(19)30059-X [pii]
LID - 10.1000/b [doi]
AB  - We studied
      TI  - and
      PMID- 5.
FAU - Wang, Yi
AU  - Wang Y
MH  - Respiratory Tract Infections/prevention &
      control
OT  - masks
JT  - Pediatrics

PMID- 12
BTI - Masks at work
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table_of(text):
    Path("records.txt").write_bytes(text.encode())
    return read(Path("records.txt"), Settings(label="label"))


def filled(table):
    columns = {name: table.sheet.cells(i) for i, name in enumerate(table.sheet.header)}
    return {name: cells for name, cells in columns.items() if any(cells)}


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (RIS, [1, 20]),
        (RIS.replace("\n", "\r\n"), [1, 20]),
        (RIS.replace("\n", "\r"), [1, 20]),
        (RIS.replace("TY", "\ufeffTY"), [1, 20]),
        (RIS.replace("TI  - ", "TI\xa0\xa0-\xa0").replace("N2  -", "N2  –"), [1, 20]),
        (RIS.replace("ER  -\n", ""), [1, 19]),
        (RIS.replace("TY", "7.\nTY").replace("ER  -", "ER  - \nLink to the text: x"), [2, 23]),
        ('Provider: A library\nContent: text/plain; charset="utf-8"\n\n' + RIS, [4, 23]),
        (RIS.replace("AB  - R", "AB  -R").replace("N2  - We", "N2  -\n   We"), [1, 20]),
    ],
)
def test_ris_has_the_same_columns_whichever_tags_it_uses(text, lines):
    table = table_of(text)
    assert filled(table) == {
        "title": ["Masks in schools", "Masks at work"],
        "abstract": [
            "Background: we studied SARS-CoV-2 in schools. Results: fewer cases.",
            "We studied offices.",
        ],
        "keywords": ["masks; ER; US - schools", ""],
        "authors": ["Wang, Y.; Wang, Y.", "Roe, J."],
        "year": ["2021", "1989"],
        "journal": ["Pediatrics", "Occupational Medicine"],
        "pages": ["10-19", ""],
        "doi": ["10.1000/a;1", ""],
    }
    assert table.lines == lines
    assert "Tags that have no column: JO TY ZZ." in table.notes
    assert [feature.name for feature in table.encoder.features] == ["title", "abstract", "keywords"]


def test_ris_with_one_space_before_the_dash():
    assert filled(table_of(RIS.replace("  -", " -")))["title"] == ["Masks in schools", "Masks at work"]


def test_a_column_that_few_references_fill_is_not_taken_for_the_labels():
    Path("papers.ris").write_text(RIS.replace("PY  - 2021", "AN  - EJ1"))
    assert read(Path("papers.ris"), Settings(adds_labels=True)).labels == [None, None]


def test_use_makes_a_feature_of_a_column_that_is_otherwise_ignored():
    Path("papers.ris").write_text(RIS)
    table = read(Path("papers.ris"), Settings(label="label", use=["title,year"]))
    assert [feature.name for feature in table.encoder.features] == ["title", "year"]


def test_medline_joins_wrapped_lines():
    table = table_of(MEDLINE)
    assert filled(table) == {
        "title": ["Masks in schools.", "Masks at work"],
        "abstract": ["We studied TI - and PMID- 5.", ""],
        "keywords": ["masks; Respiratory Tract Infections/prevention & control", ""],
        "authors": ["Wang, Yi", ""],
        "year": ["2020", ""],
        "journal": ["Pediatrics", ""],
        "doi": ["10.1000/b", ""],
        "id": ["11", "12"],
    }
    assert table.lines == [2, 18]


def test_a_csv_that_quotes_a_record_is_a_csv():
    assert table_of('x,source,label\n1.5,"From\nTY  - JOUR",a\n2.7,,b\n').labels == ["a", "b"]


def test_ris_without_rispy_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "rispy", None)
    with pytest.raises(RefalError, match=r"needs rispy.*refal\[files\]"):
        table_of(RIS)


def test_json_lines_have_the_features_of_their_frame():
    frame = {
        "size": [1.234, None, 7, 2.125],
        "count": [3, 9, None, 3],
        "sold": [True, False, False, True],
        "colour": ["red", "blue", "red", None],
    }
    rows = [dict(zip(frame, values, strict=True)) for values in zip(*frame.values(), strict=True)]
    del rows[1]["size"]
    rows[2] = dict(reversed(rows[2].items()))
    rows[3]["colour"] = float("nan")
    table = table_of(json_lines(rows).replace("\n", "\r\n\r\n"))
    np.testing.assert_array_equal(table.X, encode_table(frame).X)
    assert table.lines == [1, 3, 5, 7]


def test_json_lines_come_back_as_csv_with_every_value():
    first = {"x": 0.5, "id": 2**62 + 1, "label": 1, "tags": ["a", "b"], "box": [[0.5, 1]], "by": {"é": 1}}
    table = table_of(json_lines([first, {"x": 2.5, "label": 0, "tags": "cut \ud83d\0"}, {"x": 1.5}]))
    assert [table.encoder.left_out[name] for name in ("box", "by")] == ["ignored", "ignored"]
    write_table(table, {}, Path("out.csv"))
    assert list(csv.reader(Path("out.csv").read_text("utf-8").splitlines())) == [
        list(first),
        ["0.5", "4611686018427387905", "1", "a; b", "[[0.5, 1]]", '{"é": 1}'],
        ["2.5", "", "0", "cut \ufffd\ufffd", "", ""],
        ["1.5", "", "", "", "", ""],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RIS + "TI  - No type\nER  -\n", "line 28: TI is outside a record; begin each record with TY"),
        (RIS + MEDLINE, "line 29: PMID is outside a record"),
        ('{"x": 1}\n\n{"x": 2', "line 3: Expecting.*one whole object"),
        ('{"x": 1}\n{"x": 2, "x": 3}', "line 2: A key is repeated"),
        ('[{"x": 1}, {"x": 2}]', "line 1: This is no object; write JSON Lines"),
        ('{\n  "x": [1, 2]\n}', "line 1: .*write JSON Lines"),
        ('# Sizes\n{"x": 1}', "line 1: .*write JSON Lines"),
        ("{}\n{}\n", "has no data"),
    ],
)
def test_a_bad_record_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        table_of(text)


@pytest.mark.parametrize("name", ["out.ris", "out.nbib", "out.jsonl", "out.ndjson"])
def test_no_csv_is_written_under_the_name_of_these_formats(name):
    with pytest.raises(InputError, match=r"give a name that ends in \.csv"):
        check_new_path(Path(name))
