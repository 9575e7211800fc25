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
    table(port=["S", "C"] * 14 + ["Q", ""])  # A feature with a rare gap.
    piped(b"", command="suggest u.csv")
    sparse = {name: ["open", "", "closed"] for name in "abc"}
    table(**sparse, source=["Scopus"])
    piped(b"", command="suggest u.csv")
    table(**sparse, source=["Scopus"], decision=["in", "out", "", ""])
    assert "'decision' looks like the labels" in piped(b"", "", 2, "suggest u.csv")[1]


@pytest.mark.parametrize("command", ["predict", "compare"])
def test_other_commands_make_no_column(piped, command):
    table(colour=["red", "blue"])
    assert "one of: size, colour" in piped(b"", "--label kind", 2, f"{command} u.csv")[1]


@pytest.mark.parametrize("command", ["suggest u.csv", "predict u.csv -o p.csv", "label u.csv -o w.csv"])
@pytest.mark.parametrize("word", ["-1", "None", "unscreened"])
def test_no_recall_is_stated_where_a_class_may_mean_not_yet_screened(piped, command, word):
    table(label=["1", "0", word, word, word])
    _, err = piped(b"", "--find 1", command=command)
    assert f"give --unlabelled={word}" in err
    assert "100%" not in err


def test_no_recall_is_stated_if_unlabelled_is_forgotten_in_a_later_round(piped):
    table(label=["1", "0", "-1", "-1", "-1"], refal_round=["1", "1", "", "", ""])
    assert "give --unlabelled=-1" in piped(b"", "--find 1", command="suggest u.csv")[1]
    assert "No recall" not in piped(b"", "--find 1 --unlabelled=-1", command="suggest u.csv")[1]


def test_a_search_that_went_through_every_row_states_its_recall(piped):
    assert "100%" in piped(40, "--find high")[1]
    assert "100%" in piped(b"", "--find high", command="suggest w.csv")[1]


@pytest.mark.parametrize("word", ["NA", "?", "#REF!"])
def test_an_answer_stays_a_label(piped, word):
    piped(f"{word}\nEU\n{word}\n\n".encode(), f"--classes '{word},EU'")
    _, err = piped(b"", command="predict w.csv --save-model m.npz -o p.csv")
    assert f"{word} (2)" in err.splitlines()[0]
    table(a=["1"], b=["2"], label=[word])
    assert "on the 30 labelled rows" in piped(b"", command="predict u.csv --model m.npz -o q.csv")[1]
    assert "3 labelled, 1 skipped" in piped(b"")[1]


def test_an_answer_past_the_last_key_stays_a_label(piped):
    names = [f"class{number}" for number in range(32)]
    piped(b"NA\nclass1\n", f"--classes {','.join(names)},NA")
    assert "NA (1)" in piped(b"", command="suggest w.csv")[1].splitlines()[0]


def test_an_answer_that_is_edited_to_a_question_mark_is_no_label(piped):
    piped(b"high\nlow\nodd\n")
    Path("w.csv").write_text(Path("w.csv").read_text().replace(",odd,", ",?,"))
    assert "38 unlabelled" in piped(b"", command="suggest w.csv")[1]


@pytest.mark.parametrize(
    ("cells", "options", "note"),
    [
        (["NA", ""], "", "NA (5)"),
        (["#VALUE!", "#DIV/0!"], "", "#VALUE! (5), #DIV/0! (5)"),
        (["#NAME?", "#WERT!"], "", "#NAME? (5), #WERT! (5)"),
        (["NA", "NA"], "", None),
        (["NA", ""], "--unlabelled NA", None),
    ],
)
def test_words_that_are_no_class_are_counted_where_they_may_be_one(piped, cells, options, note):
    table(label=["EU", "#win!", "EU", "#win!", *cells])
    _, err = piped(b"", options, command="suggest u.csv")
    assert "10 unlabelled. Labels in 'label': #win! (10), EU (10)." in err
    assert f"Read as unlabelled: {note}. If one is a class" in err if note else "--classes" not in err
