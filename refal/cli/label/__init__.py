"""`refal label`: label the rows of a table in the terminal, in the order that a strategy asks for them.

FILE is the user's table, which is never changed. WORK is the copy of it that keeps the answers.
"""

import argparse
import csv
import io
import os
import shlex
import sys
from contextlib import closing

from ...errors import InputError
from ...files.labels import has_label_typos
from ..labelling import add_labelling_arguments, learner_of, read_table
from ..terminal import progress_line, say
from .choosing import RowChooser
from .console import Console
from .layout import one_line, safe_lines
from .screen import Screen
from .session import LabelSession
from .work_file import check_paths, locked, shown_columns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Each row takes one key: that of a class, n or + to name one, s to skip, u to undo or q to quit.\n"
        "Every answer is saved at once, and the same command resumes. FILE is never changed.\n"
        "If standard input is not a terminal, each of its lines is the class of the row last printed,\n"
        "and an empty line skips it.\n\n"
        "examples:\n  refal label mail.csv --label kind --output work.csv\n"
        "  refal label papers.csv --find relevant --output screened.csv"
    )
    add_labelling_arguments(parser, "WORK: the .csv or .tsv file that keeps the table with your answers")
    parser.set_defaults(adds_labels=True)


def run(args: argparse.Namespace) -> int:
    check_paths(args.file, args.output)
    with locked(args.output):
        table, strategy = read_table(args)
        if not shown_columns(table):
            raise InputError(f"{table.name} has no column to show; add one that tells what each row is")
        with progress_line("Opening the answers"):
            session = LabelSession(table, args.output, args.find, two_classes=not strategy.multiclass)
        if session.is_resumed:
            say(f"Resuming {session.path}: {session.progress}.")
            if count := session.count_differences():
                say(f"Labels of {table.name} that differ in {session.path}, where those count: {count}.")
        learner = learner_of(session.table_before_answers(), strategy, args)
        learner.skip([answer.row for answer in session.earlier if answer.label is None])
        with closing(RowChooser(learner, session, args.seed)) as chooser:
            terminal = next((stream for stream in (sys.stdout, sys.stderr) if stream.isatty()), None)
            try:
                if terminal and sys.stdin and sys.stdin.isatty() and os.environ.get("TERM") != "dumb":
                    Screen(session, chooser, Console(terminal)).run()
                else:
                    _label_by_lines(session, chooser)
            finally:
                say(f"{session.path}: {session.progress}.")
            with progress_line("Assessing the model"):
                say(chooser.assess(session.answers))
    if has_label_typos([name or "" for name in session.counts.elements()]):
        csv.writer(names := io.StringIO(), lineterminator="").writerow(session.names)
        say(f"With these labels, suggest and predict need --classes={shlex.quote(names.getvalue())}")
    return 0


def _label_by_lines(session: LabelSession, chooser: RowChooser) -> None:
    """Print a row and an empty line, and read a line as its class, until rows or lines run out."""
    for number in range(1, session.left + 1):
        row = chooser.next_row()
        cells = (f"{one_line(title)}: " + "\n  ".join(safe_lines(cell)) for title, cell in session.cells(row))
        print(f"Row {row + 1} · {session.progress}", *cells, "", sep="\n", flush=True)
        if not (line := sys.stdin.buffer.readline() if sys.stdin else b""):
            return
        try:
            session.add(row, _parse_answer(session, line))
        except InputError as error:
            kept = f"The answers before it are in {session.path}"
            raise InputError(f"standard input, line {number}: {error}. {kept}") from None


def _parse_answer(session: LabelSession, line: bytes) -> str | None:
    try:
        label = session.parse(line.decode("utf-8-sig"))
    except UnicodeError:
        raise InputError("it is not UTF-8 text; send the classes as that") from None
    if label is not None and label not in session.names and (other := session.similar_class(label)):
        remedy = "correct it, or list every class with --classes"
        raise InputError(f"{label!r} looks like a typo for {other!r}; {remedy}")
    return label
