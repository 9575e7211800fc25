"""Labels are never guessed at: a column that is missing, and words that may or may not be classes."""

from pathlib import Path

import pytest

from tests.cli.label.tables import records


def table(**columns):
    """Write 30 rows to u.csv. Each column's cells repeat."""
    rows = [
        [f"{row * 7 % 30}.5", *(cells[row % len(cells)] for cells in columns.values())] for row in range(30)
    ]
    Path("u.csv").write_text("".join(",".join(row) + "\n" for row in [["size", *columns], *rows]))


@pytest.mark.parametrize("command", ["suggest", "label"])
@pytest.mark.parametrize(("options", "name"), [("", "label"), ("--label relevant", "relevant")])
def test_a_missing_column_is_made(piped, command, options, name):
    table(colour=["red", "blue"], weight=["1.5", "", "2.5"])
    _, err = piped(b"yes\n", options, command=f"{command} u.csv -o w.csv")
    assert f"There is no column {name!r} yet" in err
    assert "".join(record[name] for record in records()) == ("yes" if command == "label" else "")
    piped(b"", options, command="suggest w.csv")


@pytest.mark.parametrize("command", ["suggest", "label"])
@pytest.mark.parametrize(
    ("title", "cells", "options"),
    [
        ("kind", ["ham", "", "spam", "", ""], ""),
        ("kind", ["1"] + ["?"] * 29, "--label relevant"),
        ("Labels", ["ham", "spam"], ""),
        ("class_label", [""], ""),
        ("relevant", [""], "--label relevnat"),
    ],
)
def test_no_column_is_made_beside_one_that_looks_like_the_labels(piped, command, title, cells, options):
    table(**{title: cells}, colour=["red", "blue"])
    _, err = piped(b"", options, 2, f"{command} u.csv -o w.csv")
    assert f"{title!r} looks like the labels" in err
    assert not Path("w.csv").exists()
    piped(b"", "--label label", 0, f"{command} u.csv -o w.csv")


def test_the_sparse_columns_of_an_export_are_not_taken_for_labels(piped):
    sparse = {name: ["open", "", "closed"] for name in "abcdef"}
    table(**sparse, source=["Scopus"])
    piped(b"", command="suggest u.csv")
    table(**sparse, source=["Scopus"], decision=["in", "out", "", ""])
    assert "'decision' looks like the labels" in piped(b"", "", 2, "suggest u.csv")[1]


@pytest.mark.parametrize("command", ["predict", "compare"])
def test_other_commands_make_no_column(piped, command):
    table(colour=["red", "blue"])
    assert "one of: size, colour" in piped(b"", "--label kind", 2, f"{command} u.csv")[1]
