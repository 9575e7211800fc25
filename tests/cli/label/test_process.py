"""`refal label` as a process: on a real terminal, killed, and without termios."""

import os
import random
import select
import signal
import subprocess
import sys
import time

import pytest

from refal.cli.label.console import ENTER, LEAVE, PASTE_BEGINS, Console
from tests.cli.label.tables import answers, records, save
from tests.pages import ROOT

termios = pytest.importorskip("termios")
ARGUMENTS = ["label", "t.csv", "-o", "w.csv", "--classes", "high,low"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT), "TERM": "xterm"}


@pytest.fixture
def terminal():
    ours, theirs = os.openpty()
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


@pytest.fixture
def start(terminal):
    started = []

    def run():
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal[1])
        started.append(
            subprocess.Popen([sys.executable, "-m", "refal", *ARGUMENTS], env=ENVIRONMENT, **streams)
        )
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


def wait_for(ours, text):
    seen = b""
    while text.encode() not in seen:
        assert select.select([ours], [], [], 60)[0], seen
        seen += os.read(ours, 65536)


@pytest.mark.parametrize(("ending", "status"), [(b"\x04", 0), (signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_the_terminal_is_left_as_it_was(terminal, start, ending, status):
    ours, theirs = terminal
    before, process = termios.tcgetattr(theirs), start()
    wait_for(ours, "· 0 labelled")
    os.write(ours, b"2")
    wait_for(ours, "· 1 labelled")
    os.write(ours, ending) if isinstance(ending, bytes) else process.send_signal(ending)
    wait_for(ours, LEAVE)
    assert process.wait(60) == status
    assert termios.tcgetattr(theirs) == before
    assert [label for _, label in answers()] == ["low"]


def test_a_kill_loses_no_answer(terminal, start):
    """Each kill comes within a few milliseconds of a key, which is when WORK is being replaced."""
    save("t.csv", 2000)
    ours, chance, given = terminal[0], random.Random(0), []
    for _ in range(4):
        process = start()
        for _ in range(3):
            wait_for(ours, f"· {len(given)} labelled")
            assert [label for _, label in answers()] == given
            given.append(chance.choice(["high", "low"]))
            os.write(ours, b"1" if given[-1] == "high" else b"2")
        time.sleep(chance.uniform(0, 0.003))
        process.kill()
        process.wait()
        termios.tcflush(ours, termios.TCIFLUSH)
        kept = [label for _, label in answers()]
        assert kept in (given, given[:-1])
        assert len(records()) == 2000
        given = kept


def test_it_works_piped_without_the_modules_of_unix():
    code = "import sys; sys.modules.update(termios=None, tty=None, fcntl=None)\n"
    code += "from refal.cli import main; sys.exit(main())"
    subprocess.run(
        [sys.executable, "-c", code, *ARGUMENTS], input=b"low\nhigh\n", env=ENVIRONMENT, check=True
    )
    assert [label for _, label in answers()] == ["low", "high"]


def test_the_console_joins_what_arrives_in_pieces(terminal, monkeypatch):
    ours, theirs = terminal
    with open(theirs, encoding="utf-8", closefd=False) as keys, open(theirs, "w", closefd=False) as screen:
        monkeypatch.setattr(sys, "stdin", keys)
        console, read = Console(screen), os.read
        with console.full_screen():
            wait_for(ours, ENTER)
            for lines in (["one"], ["one"], ["two"]):
                console.draw(lines, cursor=False)
            wait_for(ours, "two")
            assert (console.size, console.key(0)) == ((80, 24), None)
            os.write(ours, b"12q")
            assert (console.key(60), console.discard_keys(), console.key(60)) == ("1", True, "q")
            monkeypatch.setattr(os, "read", lambda descriptor, _: read(descriptor, 1))
            os.write(ours, "\x1b[A\x1b[200~12\x1b[201~é\x1b".encode())
            taken = [key for _ in range(5) if (key := console.key(1))]
    assert taken == ["up", f"{PASTE_BEGINS}12", "é", "escape"]
