"""The line that shows a slow step."""

import sys
import time

import pytest

from refal.cli import labelling, main, terminal
from refal.cli.terminal import progress_line, say


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(terminal, "DELAY", 0.0)
    monkeypatch.setattr(terminal, "TICK", 0.001)


def wait_until_shown():
    deadline = time.monotonic() + 60
    while not terminal._LINE.width:
        assert time.monotonic() < deadline
        time.sleep(0.001)


def as_seen(text):
    """Return the lines that a terminal is left with."""
    lines = []
    for line in text.split("\n"):
        seen = ""
        for part in line.split("\r"):
            seen = part + seen[len(part) :]
        lines.append(seen.rstrip())
    return lines


def test_a_slow_step_shows_and_leaves_only_what_was_said(impatient, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress_line("Thinking hard"):
        wait_until_shown()
        say("a\x1b")
        wait_until_shown()
    err = capsys.readouterr().err
    assert "\rThinking hard: " in err
    assert as_seen(err) == ["a\\x1b", ""]


def test_nothing_shows_off_a_terminal(impatient, capsys):
    with progress_line("Thinking") as show:
        show(1, 2)
        time.sleep(0.02)
    assert capsys.readouterr().err == ""


def test_a_command_names_its_slow_step(impatient, capsys, monkeypatch, tmp_path):
    (file := tmp_path / "t.csv").write_text("a,label\n1,x\n5,\n9,y\n")
    read = labelling.read
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(labelling, "read", lambda *arguments: wait_until_shown() or read(*arguments))
    assert main(["suggest", str(file)]) == 0
    err = capsys.readouterr().err
    assert "\rReading the table: " in err
    assert as_seen(err)[0].startswith("Rows: 3")
