"""The exports of bibliographic databases, and the cells that spreadsheets leave in them."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from refal import ActiveLearner, InputError
from refal.cli import main
from refal.files import Settings, read

RANDOM = np.random.default_rng(0)
WORDS = ["masks", "in", "schools", "and", "offices", "reduce", "cases", "of", "influenza"]


def prose():
    return [" ".join(RANDOM.choice(WORDS, 9)) for _ in range(40)]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table_of(columns, **settings):
    pd.DataFrame(columns).to_csv("t.csv", index=False)
    return read(Path("t.csv"), Settings(adds_labels=True, **settings))


@pytest.mark.parametrize(
    ("content", "details", "journal"),
    [
        ("Title,Abstract,Author Keywords", "Authors,Affiliations,References,Funding Texts", "Source title"),
        ("TI,AB,DE", "AU,AF,C1,CR,FX", "SO"),
        ("Title,Abstract Note,Manual Tags", "Author", "Publication Title"),
        ("title,abstract,full text", "authors", "journal"),
    ],
)
def test_only_what_a_reference_says_is_text(content, details, journal):
    content, details = content.split(","), details.split(",")
    columns = {name: prose() for name in content + details} | {journal: prose()[:15] * 2 + ["Gut"] * 10}
    expected = dict.fromkeys(content, "text") | {journal: "categories"}
    expected |= dict.fromkeys(details, "left out: details of a citation")
    assert table_of(columns).encoder.columns == ActiveLearner(columns).columns == expected
    assert table_of(columns, use=details).encoder.columns[details[0]] == "text"


def test_such_names_are_text_in_other_tables():
    assert table_of({"source": prose(), "target": prose()}).encoder.columns["source"] == "text"


def test_the_summary_counts_many_empty_columns():
    table = table_of({"title": prose()} | {f"field {i}": "" for i in range(70)})
    assert "field 7 and 62 more (empty)" in table.notes[1]


def test_a_column_in_use_is_no_identifier():
    columns = {"user_id": [1, 5] * 20, "n": range(40), "code": [f"x{i}" for i in range(40)]}
    expected = {"user_id": "numbers", "n": "numbers", "code": "text"}
    assert table_of(columns, use=[*columns]).encoder.columns == expected
    assert ActiveLearner(columns, use=[*columns]).columns == expected


def test_an_error_among_numbers_is_an_empty_cell():
    X = table_of({"ratio": ["0", "1", "5", "#DIV/0!", "#VALUE!", "#DIV/0!"]}).X
    assert X.T.tolist() == [[0, 1, 5, 1, 1, 1], [0, 0, 0, 1, 1, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "\n@article{a,\n title = {Masks},\n}\n",
        "%0 Journal Article\n%T Masks\n",
        "\ufeffFN Web of Science\r\nVR 1.0\r\nPT J\r\n",
        '<?xml version="1.0"?>\n<records>\n</records>\n',
    ],
)
def test_other_formats_of_references_are_named(text):
    Path("papers.txt").write_bytes(text.encode())
    with pytest.raises(InputError, match="export it as RIS"):
        read(Path("papers.txt"), Settings())


def test_boolean_labels_give_boolean_predictions_in_a_workbook():
    book = openpyxl.Workbook()
    for row in [("x", "label"), (-2.5, False), (-1.5, False), (1.5, True), (2.5, True), (2.2, None)]:
        book.active.append(row)
    book.save("t.xlsx")
    assert main(["predict", "t.xlsx", "-o", "out.xlsx"]) == 0
    columns = {
        name: cells for name, *cells in zip(*openpyxl.load_workbook("out.xlsx").active.values, strict=True)
    }
    assert list(map(repr, columns["refal_predicted"])) == ["False", "False", "True", "True", "True"]


def test_a_unit_hides_no_decimal_comma_in_parquet():
    pd.DataFrame({"weight": ["1,5 kg", "2,25 kg", "7 kg"], "label": [""] * 3}).to_parquet("t.parquet")
    assert read(Path("t.parquet"), Settings()).X.T.tolist() == [[1.5, 2.25, 7]]


def test_texts_that_share_characters_but_no_word():
    learner = ActiveLearner({"code": [f"part{i}" for i in range(40)]}, text="code")
    assert len(learner.ask(5).rows) == 5
