"""`refal label` on lines of input: what reaches WORK, resuming, and refusals."""

import errno
import os
import shlex
from pathlib import Path

import numpy as np
import pytest

from refal import ActiveLearner
from refal.cli import label as by_lines
from refal.cli import main
from refal.cli.label import choosing
from refal.cli.label.work_file import locked
from refal.strategies.default import find
from tests.cli.label.tables import answers, records, save, truth, write


def test_answers_reach_work_and_file_is_unchanged(piped):
    before = Path("t.csv").read_bytes()
    shown, err = piped(b"\xef\xbb\xbfhigh\r\n LOW \n\nlow\nHigh")
    assert answers() == list(zip(shown[:5], ["high", "LOW", "", "LOW", "high"], strict=True))
    assert [record["id"] for record in records() if record["refal_skipped"]] == [f"r{shown[2]}"]
    assert "4 labelled, 1 skipped, 35 left" in err
    assert Path("t.csv").read_bytes() == before
    assert sorted(os.listdir()) == ["t.csv", "w.csv"]


def test_the_first_rows_are_those_that_a_learner_asks(piped):
    shown, _ = piped(12)
    learner = ActiveLearner([[float(record[name]) for name in "ab"] for record in records("t.csv")])
    for row in shown:
        assert learner.ask().rows.tolist() == [row]
        learner.tell([row], [truth(row)])


@pytest.mark.parametrize("options", ["", "--find high", "--strategy uncertain"])
def test_restarts_change_no_row_and_every_row_is_asked_once(piped, monkeypatch, options):
    monkeypatch.setattr(choosing, "ONE_BY_ONE", 6)
    monkeypatch.setattr(find, "DRY_LABELS", 3)
    whole, err = piped(40, options, command="label t.csv -o whole.csv")
    assert sorted(whole) == list(range(40))
    for count in (3, 3, 2, 4, 9, 19):
        resumed = piped(count, options)[1]
    assert Path("w.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert "0 left." in resumed
    assert resumed.rpartition(" left.")[2] == err.rpartition(" left.")[2]


def test_a_draw_is_saved_before_it_is_shown_and_suggest_gives_the_same_bound(piped, monkeypatch, capsys):
    monkeypatch.setattr(find, "DRY_LABELS", 3)
    shown, err = piped(35, "--find high")
    drawn = [records()[row]["refal_draw"] for row in shown if "drawn" in records()[row]["refal_draw"]]
    assert drawn == [f"drawn {number} in 40 rows" for number in range(1, len(drawn) + 1)]
    assert (records()[shown[-1]]["refal_draw"], records()[shown[-1]]["refal_answer"]) == (drawn[-1], "")
    assert main(["suggest", "w.csv", "--find", "high", "-k", "1"]) == 0
    assert err.rpartition(" left.\n")[2] in capsys.readouterr().err


def test_suggest_and_predict_read_work_as_label_left_it(piped, capsys):
    shown, err = piped(25, "--find high")
    assert [records()[row]["refal_round"] for row in shown[:25]] == [str(n) for n in range(1, 26)]
    assert main(["suggest", "w.csv", "--find", "high"]) == 0
    assert err.rpartition(" left.\n")[2] in capsys.readouterr().err
    assert main(["predict", "w.csv", "-o", "p.csv"]) == 0
    assert (
        np.mean([record["refal_predicted"] == truth(row) for row, record in enumerate(records("p.csv"))])
        > 0.8
    )


def test_work_may_be_sorted_corrected_and_given_columns(piped):
    save("t.csv", 40, ["low", "high"])
    first, _ = piped(4)
    edited = records()
    edited[0] |= {"label": "high", "a": "0"}  # As a spreadsheet saves 0.0000.
    write("w.csv", [["note", *edited[0]], *(["mine", *record.values()] for record in edited[::-1])])
    second, err = piped(3)
    assert answers() == [(row, truth(row)) for row in first[:4] + second[:3]]
    assert (records()[-1]["label"], {record["note"] for record in records()}) == ("high", {"mine"})
    assert "differ in w.csv, where those count: 1." in err


def test_work_serves_as_the_file_of_a_new_one(piped):
    first, _ = piped(b"high\n\nlow\n")
    second, _ = piped(37, command="label w.csv -o next.csv")
    assert [row for row, _ in answers("next.csv")] == first[:3] + second


@pytest.mark.parametrize(
    ("encoding", "delimiter", "name"),
    [("utf-16", "\t", "w.tsv"), ("utf-8-sig", ";", "w.csv"), ("cp1252", ",", "w.csv")],
)
def test_cells_and_dialect_are_kept_with_no_column_of_labels(piped, encoding, delimiter, name):
    texts = [f'é "said"\t{row};\r\nso, \r{row % 3}' for row in range(8)]
    rows = [["text", "x"], *zip(texts, [3, 1, 4, 1, 5, 9, 2, 60], strict=True)]
    write("t.csv", rows, encoding=encoding, delimiter=delimiter)
    for lines in ("é\n=1+1\n", '=1+1\na;"b\n'):
        piped(lines.encode(), f"--encoding {encoding}", command=f"label t.csv -o {name}")
    kept = records(name, encoding, delimiter=delimiter)
    assert [record["text"] for record in kept] == texts
    assert sorted(filter(None, (record["label"] for record in kept))) == ["'=1+1", "'=1+1", 'a;"b', "é"]


def test_a_row_shows_no_guess_and_no_control_character(piped):
    rows = [[f"r{row}\x1b[2J", row % 3, "guess", "\x1b[31m" * (row == 0)] for row in range(9)]
    write("t.csv", [["id", "a", "refal_predicted", "label"], *rows])
    _, err = piped(b"")
    assert "\\x1b[2J" in piped.out
    assert "guess" not in piped.out
    assert "\x1b" not in piped.out + err


def test_the_word_of_skip_is_written_and_is_no_class(piped):
    for _ in range(2):
        _, err = piped(b"\nUnsure\nlow\n", "--skip unsure --classes low,high")
    assert [label for _, label in answers()] == ["unsure", "unsure", "low"] * 2
    assert "2 labelled, 4 skipped" in err


def test_more_classes_than_the_reader_expects_resume_and_are_listed(piped):
    piped("".join(f"class {number}\n" for number in range(22)).encode())
    option = piped(b"class 3\n")[1].partition("predict need ")[2]
    assert len(answers()) == 23
    assert main(["suggest", "w.csv", *shlex.split(option)]) == 0


@pytest.mark.parametrize(
    ("line", "options", "words"),
    [
        (b"hihg", "", "typo for 'high'"),
        (b"mid", "--classes low,high", "not among --classes"),
        (b"mid", "--strategy alhs-svm", "third class"),
        (b"a\x1bb", "", "control character"),
        (b"\xff", "", "not UTF-8"),
        ("高".encode(), "--encoding cp1252", "cannot be written in cp1252"),
    ],
)
def test_a_bad_line_is_refused_and_those_before_it_are_kept(piped, line, options, words):
    _, err = piped(b"high\nlow\n" + line + b"\nlow\n", options, status=2)
    assert "line 3" in err
    assert words in err
    assert [label for _, label in answers()] == ["high", "low"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("t.csv", "--output"),
        ("t.csv -o ./t.csv", "FILE itself"),
        ("t.csv -o link.csv", "FILE itself"),
        ("- -o new.csv", "must be files"),
        ("t.csv -o new.xlsx", ".csv or .tsv"),
        ("t.csv -o new.csv --find NA", "no class"),
        ("w.csv -o t.csv", "did not write it"),
        ("longer.csv -o w.csv", "40 rows, not 41"),
        ("changed.csv -o w.csv", "lacks the row on line 9"),
        ("renamed.csv -o w.csv", "lacks the column 'c'"),
        ("kind.csv -o w.csv --label kind", "lacks the column 'kind'"),
        ("t.csv -o damaged.csv", "'first' is no place"),
        ("bare.svm -o new.csv", "no column to show"),
    ],
)
def test_a_refusal_changes_no_file(piped, arguments, words):
    piped(1)
    os.link("t.csv", "link.csv")
    save("longer.csv", 41)
    for name, source, old, new in [
        ("changed", "t", "r7,", "r77,"),
        ("renamed", "t", ",b,", ",c,"),
        ("kind", "t", "label", "kind"),
        ("damaged", "w", ",1,", ",first,"),
    ]:
        Path(f"{name}.csv").write_text(Path(f"{source}.csv").read_text().replace(old, new))
    Path("bare.svm").write_text("1 1:2\n-1 1:3\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert words in piped(1, status=2, command=f"label {arguments}")[1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_second_command_on_the_same_work_is_refused(piped):
    with locked(Path("w.csv")):
        assert "another refal label" in piped(1, status=2)[1]
    piped(1)


def test_another_programs_change_is_not_overwritten(piped, monkeypatch):
    monkeypatch.setattr(by_lines, "_parse_answer", lambda *_: str(Path("w.csv").write_text("theirs")))
    assert "another program has changed" in piped(1, status=2)[1]
    assert Path("w.csv").read_text() == "theirs"


def test_a_full_disk_stops_it_with_the_earlier_answers_whole(piped, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    shown, _ = piped(2)
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in piped(1, status=1)[1]
    assert [row for row, _ in answers()] == shown[:2]


def rewrite(name, rows):
    write(name, [list(rows[0]), *(row.values() for row in rows)])


@pytest.mark.parametrize("first", ["", "--features x.npy"])
@pytest.mark.parametrize("cells", [["same"], ["north", "North", "south"], ["1.1", "1.10", "2"]])
def test_sorting_work_moves_no_answer_among_rows_that_look_alike(piped, cells, first):
    write("t.csv", [["site", "a", "label"], *([cells[row % len(cells)], row % 2, ""] for row in range(40))])
    np.save("x.npy", np.sin(np.arange(40)))
    before, _ = piped(10, f"{first} --categories site")
    rewrite("w.csv", records()[::-1])
    after, _ = piped(30, "--features x.npy")
    assert sorted(before[:10] + after) == list(range(40))
    assert [record["label"] for record in records()[::-1]] == list(map(truth, range(40)))


@pytest.mark.parametrize("damage", [lambda row: row.pop("refal_row"), lambda row: row.update(refal_row="1")])
def test_rows_that_look_alike_are_refused_without_their_numbers(piped, damage):
    write("t.csv", [["site", "label"], *[["same", ""]] * 40])
    np.save("x.npy", np.sin(np.arange(40)))
    piped(3, "--features x.npy")
    rows = records()
    for row in rows:
        damage(row)
    rewrite("w.csv", rows)
    assert "refal_row" in piped(1, "--features x.npy", status=2)[1]


def test_file_may_be_sorted_where_its_cells_are_the_features(piped):
    piped(5)
    given = answers()
    rewrite("t.csv", records("t.csv")[::-1])
    shown, _ = piped(b"low\n")
    assert answers() == [*given, (39 - shown[0], "low")]


@pytest.mark.parametrize("cell", ["1 spam", "[]", '{"q": "spam"}', '{"1": 2}'])
def test_damaged_keys_are_refused(piped, cell):
    piped(1)
    rewrite("w.csv", [records()[0] | {"refal_keys": cell}, *records()[1:]])
    assert "no list of keys" in piped(1, status=2)[1]


@pytest.mark.parametrize("method", ["replace", "read_bytes"])
def test_a_work_that_excel_holds_gets_a_remedy(piped, monkeypatch, method):
    def held(path, *target):
        if path.name != "t.csv":
            raise PermissionError(errno.EACCES, "Permission denied")
        return original(path, *target)

    piped(2)
    original = getattr(Path, method)
    monkeypatch.setattr(Path, method, held)
    assert "Excel" in piped(1, status=2)[1]
    assert len(answers()) == 2
