"""`refal label`: label the rows of a table in the terminal, in the order that a strategy asks for them."""

import argparse
import csv
import io
import os
import shlex
import sys
from contextlib import closing
from dataclasses import replace

from ...errors import InputError
from ...files import Dataset
from ...labels import Label
from ..labelling import add_labelling_arguments, learner_of, read_table
from ..terminal import progress_line, say
from .choosing import RowChooser
from .console import Console
from .layout import Fields, one_line, safe_lines
from .screen import Screen
from .session import LabelSession, check_paths, has_label_typos, shown_columns
from .work_file import locked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Each row takes one key: that of a class, n to name a new one, s to skip, u to undo or q to quit.\n"
        "Every answer is saved at once, and the same command resumes. FILE is never changed.\n"
        "If standard input is no terminal, each of its lines is the class of the row last printed,\n"
        "and an empty line skips it.\n\n"
        "examples:\n  refal label mail.csv --label kind --output work.csv\n"
        "  refal label papers.csv --find relevant --output screened.csv"
    )
    add_labelling_arguments(parser, "WORK: the .csv or .tsv file that keeps the table with your answers")


def run(args: argparse.Namespace) -> int:
    if args.output is None:
        raise InputError("the answers need a file; name one with --output, such as work.csv")
    args.label = args.label or "label"  # Named so, the column need not exist yet.
    check_paths(args.file, args.output)
    with locked(args.output):
        table, strategy = read_table(args)
        if not shown_columns(table):
            raise InputError(f"{table.name} has no column to show; add one that tells what each row is")
        with progress_line("Opening the answers"):
            session = LabelSession(table, args.output, args.find, two_classes=not strategy.multiclass)
        _say_resumed(session)
        learner = learner_of(_before_answers(session), strategy, args)
        learner.skip([answer.row for answer in session.earlier if answer.label is None])
        with closing(RowChooser(learner, session, args.seed)) as chooser:
            try:
                _label(session, chooser)
            finally:
                say(f"{session.path}: {session.progress}.")
            with progress_line("Assessing the model"):
                say(chooser.assess(session.answers))
    _say_classes(session)
    return 0


def _label(session: LabelSession, chooser: RowChooser) -> None:
    screen = next((stream for stream in (sys.stdout, sys.stderr) if stream.isatty()), None)
    if screen and sys.stdin and sys.stdin.isatty() and os.environ.get("TERM") != "dumb":
        Screen(session, chooser, Console(screen)).run()
    else:
        label_by_lines(session, chooser)


def _before_answers(session: LabelSession) -> Dataset:
    """Return the table with WORK's earlier labels. All are text, since a new class may be a word."""
    labels: list[Label | None] = [None] * len(session.table.labels)
    for answer in session.earlier:
        labels[answer.row] = answer.label
    names = filter(None, [*labels, session.classes.target])
    return replace(session.table, labels=labels, spellings={name: str(name) for name in names})


def _say_resumed(session: LabelSession) -> None:
    if not session.is_resumed:
        return
    say(f"Resuming {session.path}: {session.progress}.")
    table, kept = session.table, {row: label for row, label, _ in [*session.earlier, *session.answers]}
    own = ((row, table.spellings[label]) for row, label in enumerate(table.labels) if label is not None)
    if differing := sum(name not in (kept.get(row), session.classes.skip) for row, name in own):
        say(f"Labels of {table.name} that differ in {session.path}, where those count: {differing}.")


def _say_classes(session: LabelSession) -> None:
    """Give the option that the other commands need, where they would take a class for a slip."""
    if has_label_typos([name for name in session.counts.elements() if name is not None] or [""]):
        csv.writer(names := io.StringIO(), lineterminator="").writerow(session.names)
        say(f"With these labels, suggest and predict need --classes={shlex.quote(names.getvalue())}")


def label_by_lines(session: LabelSession, chooser: RowChooser) -> None:
    """Print a row and then an empty line, and take a line as its class, until rows or lines run out."""
    fields, number = Fields(session.table), 0
    while session.left:
        with progress_line("Choosing the next row"):
            row = chooser.next_row(session.answers)
        cells = (f"{one_line(title)}: " + "\n  ".join(safe_lines(cell)) for title, cell in fields[row])
        print(f"Row {row + 1} · {session.progress}", *cells, "", sep="\n", flush=True)
        if not (line := sys.stdin.buffer.readline() if sys.stdin else b""):
            return
        number += 1
        try:
            session.add(row, _parse_answer(session, line))
        except InputError as error:
            raise InputError(
                f"standard input, line {number}: {error}. The answers before it are in {session.path}"
            ) from None


def _parse_answer(session: LabelSession, line: bytes) -> str | None:
    try:
        label = session.named(line.decode("utf-8-sig"))
    except UnicodeError:
        raise InputError("it is not UTF-8 text; send the classes as that") from None
    if label is not None and label not in session.names and (other := session.similar_class(label)):
        raise InputError(
            f"{label!r} looks like a slip for {other!r}; correct it, or list every class with --classes"
        )
    return label
