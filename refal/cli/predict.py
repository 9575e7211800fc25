"""`refal predict`: a label for every row of a table, from the rows that have one."""

import argparse
from pathlib import Path

from ..errors import InputError
from ..multiclass import winners
from ..tables import Table, read_like, write_table
from .labelling import add_labelling_arguments, model_report, names_a_file, remedies_as_options, start
from .terminal import say

PREDICTED, PROBABILITY = "refal_predicted", "refal_probability"
LINES_LISTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"The table is given back with {PREDICTED} and, if the model has probabilities,\n"
        f"{PROBABILITY}: that of the predicted label. Your own labels are left as they are.\n\n"
        "examples:\n  refal predict mail.csv --label kind --output predicted.csv\n"
        "  refal predict mail.csv --label kind --on new-mail.csv"
    )
    add = parser.add_argument
    add("--on", type=Path, metavar="OTHER", help="predict the rows of this file, which has FILE's columns")
    add("--on-features", type=Path, metavar="FILE", help="what --features is to FILE, for the file of --on")
    add_labelling_arguments(parser, "write to this new file (default: standard output)")


def run(args: argparse.Namespace) -> int:
    if args.on_features and not args.on:
        raise InputError("--on-features needs --on, a table with a row for each of its rows")
    if args.on and args.features and not args.on_features:
        raise InputError(f"give the features of {args.on} with --on-features, as --features gives FILE's")
    if str(args.file) == str(args.on) == "-":
        raise InputError("FILE and --on cannot both be standard input; save one of them to a file")
    with remedies_as_options():
        table, learner = start(args)
        if len(learner.classes) < 2:
            raise InputError(
                f"predicting takes labels of two classes, and column {table.label_column!r} has "
                f"{len(learner.classes) or 'none'}; label more rows: refal suggest says which"
            )
        target = read_like(table, args.on, args.on_features) if args.on else table
        if args.on:
            say(f"Rows to predict: {len(target.labels)}, in {target.name}.")
            say(*(note for note in target.notes if note not in table.notes))
        scores = learner.decision_function(target.X if args.on else None)
        predicted = learner.classes[winners(scores)].tolist()
        columns = {PREDICTED: predicted}
        if (probabilities := learner.strategy.learner.probabilities(scores)) is not None:
            columns[PROBABILITY] = probabilities.max(axis=1).round(4).tolist()
        say(model_report(learner))
    _say_disagreements(target, predicted, args.skip)
    write_table(target, columns, args.output)
    if names_a_file(args.output):
        say(f"Wrote {args.output}.")
    return 0


def _say_disagreements(table: Table, predicted: list[object], skip: str | None) -> None:
    no_class = (None, table.find_label(skip) if skip else None)
    rows = zip(table.lines, table.labels, predicted, strict=True)
    if lines := [line for line, label, guess in rows if label not in no_class and label != guess]:
        listed = ", ".join(map(str, lines[:LINES_LISTED])) + (", …" if len(lines) > LINES_LISTED else "")
        say(f"Labels in {table.name} that the model disagrees with: {len(lines)} (line {listed}).")
