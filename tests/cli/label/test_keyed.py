"""`refal label` by keys, on a console that plays a script and keeps each screen."""

import errno
import re
import sys
import time
import unicodedata
from contextlib import nullcontext
from itertools import count
from pathlib import Path

import pytest

from refal.cli import label, main
from refal.cli.label import choosing
from refal.cli.label import screen as screen_module
from refal.cli.label.choosing import RowChooser
from refal.cli.label.console import split_keys
from refal.cli.label.layout import wrap
from refal.cli.label.session import class_keys
from refal.cli.label.work_file import FileInUseError
from tests.cli.label.tables import answers, records, save, truth, write


class Script:
    """A step is text to type, or a pattern to wait for on the screen."""

    def __init__(self, steps, size):
        self.keys = [key for step in steps for key in (split_keys(step) if isinstance(step, str) else [step])]
        self.size, self.screens, self.full_screen = size, [], nullcontext
        self.deadline = time.monotonic() + 60

    def draw(self, lines, cursor):
        self.screens.append(re.sub(r"\x1b\[1?m", "", "\n".join(lines)))

    def key(self, seconds):
        assert time.monotonic() < self.deadline, self.screens[-1]
        if not self.keys or isinstance(self.keys[0], str):
            return self.keys.pop(0) if self.keys else "end"
        if self.keys[0].search(self.screens[-1]):
            self.keys.pop(0)
        return time.sleep(0.01)

    def discard_keys(self):
        return False


@pytest.fixture
def press(monkeypatch, capsys):
    def run(*steps, options=(), size=(80, 24), status=0):
        script = Script(steps, size)
        with monkeypatch.context() as patch:
            patch.setenv("TERM", "xterm")
            patch.setattr(sys.stdin, "isatty", lambda: True)
            patch.setattr(sys.stdout, "isatty", lambda: True)
            patch.setattr(label, "Console", lambda _: script)
            assert main(["label", "t.csv", "-o", "w.csv", *options]) == status
        return script.screens

    return run


def row_on(screen):
    return int(screen.split()[1]) - 1


def labels():
    return [label for _, label in answers()]


def cells(text):
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def test_keys_name_answer_skip_undo_and_quit(press):
    screens = press("u1nhigh\rnlq\x7fow\r21s1uq1")
    assert labels() == ["high", "low", "low", "high", ""]
    assert "no answer to undo" in screens[1]
    assert "no class" in screens[2]
    assert "4 labelled, 1 skipped, 35 left" in screens[-1]
    assert "[1] high (2)  [2] low (2)" in screens[-1]


@pytest.mark.parametrize("options", [(), ("--find", "high")])
def test_undo_crosses_a_resume_and_leaves_no_trace(press, monkeypatch, options):
    monkeypatch.setattr(choosing, "ONE_BY_ONE", 2)
    options = ("--classes", "high,low", *options)
    press("1212s2121212", options=options)
    whole, given = records(), answers()
    screens = press("u" * 9, options=options)
    assert answers() == given[:3]
    assert [row_on(screen) for screen in screens[1:]] == [row for row, _ in given[:2:-1]]
    press("1111111" + "u" * 7 + "2s2121212", options=options)
    assert records() == whole


def test_keys_stay_with_their_classes(press):
    press("nzebra\rnape\r")
    press("12")
    assert labels() == ["zebra", "ape"] * 2
    assert class_keys(["-1", "0", "1", "Y", "n"]) == {"a": "-1", "0": "0", "1": "1", "y": "Y", "2": "n"}


def test_the_assessment_follows_the_answers(press):
    save("t.csv", 40, map(truth, range(19)))
    press(
        re.compile("Too few labels"), "1", re.compile("Accuracy is probably"), "?", re.compile("recall"), "1"
    )
    assert len(answers()) == 1  # The row was hidden at the second key.


def test_sequences_and_pastes_are_no_answers(press):
    press("\x1b[15~\x1b[1;2A\x1bOP\x1b1\x1b[200~1\n2q\x1b[201~", options=["--classes", "high,low"])
    assert labels() == []
    press("nx\x15\x1b[200~so so\n\x1b[201~\x1b[15~\r", "nother\x1b", "n\r")
    assert labels() == ["so so"]


def test_a_likely_slip_takes_a_second_enter_and_a_refusal_none(press):
    screens = press("nhigh\rnhihg\r\x15hi\r\r", "nthird\r", options=["--strategy", "alhs-svm"])
    assert labels() == ["high", "hi"]
    assert sum("There is a class high" in screen for screen in screens) == 2
    assert "third class" in screens[-1]


def test_classes_beyond_the_keys_are_completed(press):
    names = [f"topic {number:02} x" for number in range(90)]
    screens = press("nto\t59\t\r", "n 41\t\r", "nnone\t", options=["--classes", ",".join(names)])
    assert labels() == [names[59], names[41]]
    assert "… more" in screens[0]
    assert screens[-1].endswith("Class: none")


def test_the_last_answer_can_be_undone(press):
    save("t.csv", 40, map(truth, range(39)))
    screens = press("11u2")
    assert "Every row is labelled" in screens[1]
    assert answers() == [(39, "low")]


def test_keys_typed_during_a_long_wait_are_dropped(press, monkeypatch):
    monkeypatch.setattr(screen_module, "SLOW_CHOICE", -1)
    monkeypatch.setattr(Script, "discard_keys", lambda script: script.keys.clear() or True)
    assert "were ignored" in press("sss")[-1]
    assert len(answers()) == 1


@pytest.mark.parametrize("size", [(20, 10), (80, 24), (200, 50)])
def test_every_screen_fits_and_scrolling_shows_the_whole_row(press, size):
    text = "好评" * 90 + "\x1b[2J\x9b\u202e\r\ne\u0301 " + "x" * 300 + " word" * 99 + " end"
    names = ["\x1b]0;title\x07", "很好" * 30]
    rows = [
        [text, *(7 * row % 5 + column for column in range(30)), [*names, ""][min(row, 2)]] for row in range(6)
    ]
    write("t.csv", [["\x1b[1mtext", *(f"c{column}" for column in range(30)), "label"], *rows])
    screens = press("\x1b[B" * 160, " \x1b[A?", "?n" + "很" * 120, size=size)
    for screen in screens:
        assert len(screen.split("\n")) == size[1]
        assert all(line.isprintable() and cells(line) < size[0] for line in screen.split("\n"))
    assert all(any(word in screen for screen in screens) for word in ("好评", "end", "c0", "c29"))


def test_wrapping_keeps_every_character_and_breaks_between_words():
    assert list(wrap("one two three\xa0four\n好评很好 abcdefghijk", 7)) == [
        *["one two", "three", "four"],
        *["好评很", "好 abcd", "efghijk"],
    ]


def turn_over(change=lambda cell: cell):
    """Save WORK as a spreadsheet would, with its rows in reverse."""
    rows = [[*map(change, record.values())] for record in records()[::-1]]
    write("w.csv", [list(records()[0]), *rows], encoding="utf-8-sig", delimiter=";")


@pytest.mark.parametrize("later", ["", "ham,spam,eggs", "bacon,eggs,HAM,spam"])
@pytest.mark.parametrize("first", ["", "2", "21uu"])
def test_keys_follow_the_order_typed_for_the_life_of_work(press, first, later):
    assert (
        "[1] spam (0)  [2] ham (0)  [3] eggs (0)" in press(first, options=["--classes", "spam,ham,eggs"])[0]
    )
    press("123", options=["--classes", later] if later else [])
    assert [label.lower() for label in labels()[-3:]] == ["spam", "ham", "eggs"]


def test_keys_outlast_a_spreadsheet_a_new_class_and_a_class_left_out(press):
    press("12", options=["--classes", "true,1.0,unused"])  # A number gets a letter.
    turn_over(lambda cell: {"true": "TRUE", "1.0": "1"}.get(cell, cell))
    assert "[1] true (1)  [a] 1.0 (0)  [2] unused (1)  [3] ape (0)" in press("nape\ru")[-1]
    screen = press(options=["--classes", "bee,unused,true"])[-1]
    assert "[1] true (1)  [2] unused (1)  [4] bee (0)" in screen
    assert "[3] ape (0)  [4] bee (0)" in press()[-1]


def test_classes_that_only_the_option_tells_apart_stay_apart(press):
    press("123", options=["--classes", "NA,aa,Aa"])
    assert "[1] NA (1)  [2] aa (1)  [3] Aa (1)" in press()[0]


def test_a_work_that_kept_no_keys_has_those_it_had(press):
    write("w.csv", [[*records("t.csv")[0], "refal_answer"], *([*r.values(), ""] for r in records("t.csv"))])
    press("1", options=["--classes", "spam,ham"])
    press("2")
    assert labels() == ["ham", "spam"]


def hold_work(monkeypatch, refusals):
    """Refuse to replace a file so many times, as Windows does while Excel has it open."""
    replace, tries = Path.replace, count()

    def held(draft, target):
        if next(tries) < refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", held)


@pytest.mark.parametrize(
    ("keys", "expected"), [("21", ["high", "low"]), ("nmid\r1", ["high", "mid"]), ("u1", [])]
)
def test_a_key_waits_while_excel_holds_work(press, monkeypatch, keys, expected):
    press("nhigh\rnlow\ru")
    hold_work(monkeypatch, 4)
    screens = press(keys, re.compile("Saved|Undone"))
    assert "Excel" in screens[-3]
    assert labels() == expected


def test_an_answer_is_saved_once_though_the_next_draw_must_wait(press, monkeypatch):
    next_row, calls = RowChooser.next_row, []

    def held_once(chooser):
        calls.append(chooser)
        if len(calls) == 2:
            raise FileInUseError("Excel holds it")
        return next_row(chooser)

    monkeypatch.setattr(RowChooser, "next_row", held_once)
    press("1xq", options=["--classes", "high,low"])
    assert len(calls) == 3
    assert [record["refal_answer"] for record in records() if record["refal_answer"]] == ["1"]


def test_quitting_while_excel_holds_work_names_the_remedy(press, monkeypatch, capsys):
    press("1", options=["--classes", "high,low"])
    hold_work(monkeypatch, 99)
    press("2q", status=2)
    assert "close it there" in capsys.readouterr().err
    assert labels() == ["high"]
    assert sorted(path.name for path in Path().iterdir()) == ["t.csv", "w.csv"]


def test_first_letters_are_keys_for_the_life_of_work(press):
    assert "[1/y] yes (0)  [2/n] no (0)" in press("yN12", options=["--classes", "yes,no"])[0]
    assert "[+] name a class" in press("ny+maybe\r")[0]
    press("uyn", options=["--classes", "young,never,yes,no,maybe"])
    assert labels() == ["yes", "no", "yes", "no", "no", "yes", "yes", "no"]


@pytest.mark.parametrize("classes", ["high,huge", "high,small", "high,unsure", "high,quiet", "high,20"])
def test_first_letters_are_for_every_class_or_for_none(press, classes):
    press("h", options=["--classes", classes])
    assert labels() == []


def test_a_first_letter_never_takes_a_key_that_had_a_meaning(press):
    press("s", options=["--classes", "high,low"])
    screens = press("hn", options=["--classes", "yes,no"])
    assert screens[-1].endswith("Class: ")
    press("h", options=["--classes", "hot,cold"])
    assert labels() == [""]


def test_first_letters_of_many_classes_and_of_other_alphabets(press):
    names = [letter + "xx" for letter in "zcdefghijkабab"]
    press("zбa", options=["--classes", ",".join(names)])
    press("b1")
    assert labels() == [names[0], names[11], "axx", "bxx", "zxx"]


def test_piped_input_takes_first_letters(piped):
    piped(b"h\nL\r\nhigh\n", "--classes high,low")
    piped(b"l\n1\n")
    assert labels() == ["high", "low", "high", "low", "1"]


@pytest.mark.parametrize(
    ("target", "keys", "other"), [("yes", "yn", "no"), ("1", "10", "0"), ("rare", "ro", "other")]
)
def test_find_alone_offers_both_answers_at_once(press, target, keys, other):
    for _ in range(2):
        press(keys, options=["--find", target])
    assert labels() == [target, other] * 2


def test_find_adds_no_class_beside_those_of_the_table(press):
    save("t.csv", 40, ["high", "low"])
    assert "other" not in press(options=["--find", "high"])[0]


def test_enter_takes_the_only_listed_class_that_matches(press):
    press("nlost\r", "ncard\r", options=["--classes", "card lost,card found"])
    assert labels() == ["card lost"]


def test_classes_take_the_lines_that_the_row_leaves(press):
    names = [f"a name that is long enough for a line to itself {number}" for number in range(12)]
    screen = press(options=["--classes", ",".join(names)])[0]
    assert all(f"] {name} (0)" in screen for name in names)
    assert "more below" not in screen


def test_title_and_abstract_come_first_with_a_narrow_margin(press):
    rows = [[f"Name {row}; " * 40, f"we study case {row} " * 30, f"On {row}"] for row in range(8)]
    write("t.csv", [["Authors with affiliations", "Abstract", "Title"], *rows])
    lines = press(options=["--find", "yes"])[0].split("\n")
    assert lines[2].startswith("Title     On ")
    assert lines[3].startswith("Abstract  we study")


def test_the_first_letter_z_does_not_make_a_later_na_a_class(press):
    press("za", options=["--classes", "zebra,ape"])
    turn_over(lambda cell: "NA" if cell == "ape" else cell)
    assert "1 labelled" in press()[0]


def test_first_letters_shift_no_key_of_a_work_that_kept_none(press):
    write("w.csv", [[*records("t.csv")[0], "refal_answer"], *([*r.values(), ""] for r in records("t.csv"))])
    for _ in range(2):
        press("a1", options=["--classes", "a,banana"])
    assert labels() == ["a", "banana"] * 2
