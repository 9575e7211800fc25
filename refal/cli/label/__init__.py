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
from .choosing import Chooser
from .classes import is_doubted
from .console import Console
from .keyed import Screen
from .lock import locked
from .piped import label_by_lines
from .work import Work, check_paths, users_columns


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
        if not users_columns(table):
            raise InputError(f"{table.name} has no column to show; add one that tells what each row is")
        with progress_line("Opening the answers"):
            work = Work(table, args.output, args.find, two_classes=not strategy.multiclass)
        _say_resumed(work)
        learner = learner_of(_before_answers(work), strategy, args)
        learner.skip([answer.row for answer in work.earlier if answer.label is None])
        with closing(Chooser(learner, work, args.seed)) as chooser:
            try:
                _label(work, chooser)
            finally:
                say(f"{work.path}: {work.tally}.")
            with progress_line("Assessing the model"):
                say(chooser.assess(work.answers))
    _say_classes(work)
    return 0


def _label(work: Work, chooser: Chooser) -> None:
    screen = next((stream for stream in (sys.stdout, sys.stderr) if stream.isatty()), None)
    if screen and sys.stdin and sys.stdin.isatty() and os.environ.get("TERM") != "dumb":
        Screen(work, chooser, Console(screen)).run()
    else:
        label_by_lines(work, chooser)


def _before_answers(work: Work) -> Dataset:
    """Return the table with WORK's earlier labels. All are text, since a new class may be a word."""
    labels: list[Label | None] = [None] * len(work.table.labels)
    for answer in work.earlier:
        labels[answer.row] = answer.label
    names = filter(None, [*labels, work.classes.target])
    return replace(work.table, labels=labels, spellings={name: str(name) for name in names})


def _say_resumed(work: Work) -> None:
    if not work.is_resumed:
        return
    say(f"Resuming {work.path}: {work.tally}.")
    table, kept = work.table, {row: label for row, label, _ in [*work.earlier, *work.answers]}
    own = ((row, table.spellings[label]) for row, label in enumerate(table.labels) if label is not None)
    if differing := sum(name not in (kept.get(row), work.classes.skip) for row, name in own):
        say(f"Labels of {table.name} that differ in {work.path}, where those count: {differing}.")


def _say_classes(work: Work) -> None:
    """Give the option that the other commands need, where they would take a class for a slip."""
    if is_doubted([name for name in work.counts.elements() if name is not None] or [""]):
        csv.writer(names := io.StringIO(), lineterminator="").writerow(work.names)
        say(f"With these labels, suggest and predict need --classes={shlex.quote(names.getvalue())}")
