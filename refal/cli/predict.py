"""`refal predict`: a label for every row of a table, from the rows that have one or from a saved model."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._numerics.arrays import Array, Indices
from ..errors import InputError
from ..files import Dataset, check_new_path, read_like
from ..labels import Label, winners
from ..learner.confusion import Confusion
from ..learner.held_out import as_logits
from ..strategies import DEFAULT
from ..strategies.default.predictor import probabilities
from .labelling import (
    DOUBT,
    add_labelling_arguments,
    doubted,
    model_report,
    names_a_file,
    ranks,
    say_disputed,
    start,
    write,
)
from .model_file import check_new_model_path, contents_of, read_for, read_model
from .terminal import progress_line, say

PREDICTED, PROBABILITY = "refal_predicted", "refal_probability"
Columns: TypeAlias = dict[str, list[Any]]


class Predictions(NamedTuple):
    """All that is kept of each row's scores."""

    codes: Indices
    probability: Array | None  # Of the predicted class.
    label_logit: Array  # The score of the row's own label less the largest, or −∞ if the model has none.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"The table is given back with {PREDICTED} and, if the model has probabilities,\n"
        f"{PROBABILITY}: that of the predicted label. Your own labels are left as they are,\n"
        f"and {DOUBT} ranks those that the model disagrees with, worst first. If the file of --on,\n"
        "or FILE with --model, has labels, the accuracy, recall and precision are counted on them.\n\n"
        "examples:\n  refal predict mail.csv --label kind --output predicted.csv\n"
        "  refal predict mail.csv --label kind --on new-mail.csv\n"
        "  refal predict mail.csv --label kind --output predicted.csv --save-model mail.npz\n"
        "  refal predict new-mail.csv --model mail.npz"
    )
    add = parser.add_argument
    add("--on", type=Path, metavar="OTHER", help="predict the rows of this file, which has FILE's columns")
    add("--on-features", type=Path, metavar="FILE", help="what --features is to FILE, for the file of --on")
    add("--save-model", type=Path, metavar="MODEL", help="also write the model, to this new .npz file")
    add("--model", type=Path, metavar="MODEL", help="predict FILE's rows with a saved model, and fit none")
    add_labelling_arguments(parser, "write to this new file (default: standard output)")
    parser.set_defaults(strategy=None, seed=None)  # So that --model can tell whether they were given.


def run(args: argparse.Namespace) -> int:
    table, columns = _from_model(args) if args.model else _from_labels(args)
    write(table, columns, args.output)
    if names_a_file(args.output):
        say(f"Wrote {args.output}.")
    return 0


def _from_model(args: argparse.Namespace) -> tuple[Dataset, Columns]:
    with progress_line("Reading the model"):
        model = read_model(args)
    if args.output:
        check_new_path(args.output)
    with progress_line("Reading the table"):
        table = read_for(model, args)
    say(f"Model: {args.model}, by the strategy {model.strategy}.")
    say(f"Rows to predict: {len(table.labels)}, in {table.name}.", *table.notes)
    with progress_line("Predicting"):
        classes = list(model.classes)
        unfamiliar = model.check(table.encoded)
        found = _predictions(table, classes, model.log_odds(unfamiliar), probabilities)
    say(*unfamiliar.notices())
    return table, _columns(model.reading.spellings, found) | _against_labels(table, classes, found)


def _from_labels(args: argparse.Namespace) -> tuple[Dataset, Columns]:
    if args.on_features and not args.on:
        raise InputError("--on-features needs --on, a table with a row for each of its rows")
    if args.on and args.features and not args.on_features:
        raise InputError(f"give the features of {args.on} with --on-features, as --features gives FILE's")
    if str(args.file) == str(args.on) == "-":
        raise InputError("FILE and --on cannot both be standard input; save one of them to a file")
    if args.save_model:
        check_new_model_path(args.save_model)
    args.strategy, args.seed = DEFAULT if args.strategy is None else args.strategy, args.seed or 0
    table, learner = start(args)
    classes = learner.classes.tolist()
    if len(classes) < 2:
        raise InputError(
            f"predicting takes labels of two classes, and column {table.label_column!r} has "
            f"{len(classes) or 'none'}; label more rows: refal suggest says which"
        )
    with progress_line("Fitting the model"):
        model = contents_of(learner, table) if args.save_model else None
    with progress_line("Reading the other table"):
        target = read_like(table, args.on, args.on_features) if args.on else table
    if args.on:
        say(f"Rows to predict: {len(target.labels)}, in {target.name}.")
        say(*(note for note in target.notes if note not in table.notes))
    with progress_line("Predicting"):
        unfamiliar = learner._check(target.encoded)
        scores = learner._scores(target.X if args.on else None, unfamiliar)
        found = _predictions(target, classes, scores, learner.strategy.learner.probabilities)
        columns = _columns([table.spellings[label] for label in classes], found)
    say(model_report(learner), *unfamiliar.notices())
    if args.on:
        columns |= _against_labels(target, classes, found)
    else:
        say_disputed(table, disputed := doubted(learner))
        columns[DOUBT] = ranks(table, list(disputed))
    if model:
        with progress_line("Writing the model"):
            model.write(args.save_model, replace=False)
        say(f"Wrote {args.save_model}. It holds rows of {table.name}, so share it only as you would those.")
    return target, columns


def _predictions(
    table: Dataset, classes: list[Label], parts: Iterable[Array], per_class: Callable[[Array], Array | None]
) -> Predictions:
    """Reduce the scores of successive rows as they come."""
    code: dict[Label | None, int] = {label: index for index, label in enumerate(classes)}
    given = np.array([code.get(label, -1) for label in table.labels], np.intp)
    codes, probability, label_logit = [], [], []
    for scores in parts:
        own, given = np.split(given, [len(scores)])
        codes.append(winners(scores))
        label_logit.append(np.where(own < 0, -np.inf, as_logits(scores)[np.arange(len(own)), own]))
        if (each := per_class(scores)) is not None:
            probability.append(each.max(axis=1))
    largest = np.concatenate(probability) if probability else None
    return Predictions(np.concatenate(codes), largest, np.concatenate(label_logit))


def _columns(spellings: Sequence[str], found: Predictions) -> Columns:
    columns: Columns = {PREDICTED: [spellings[code] for code in found.codes]}
    if found.probability is not None:
        columns[PROBABILITY] = found.probability.round(4).tolist()
    return columns


@progress_line("Counting against the labels")
def _against_labels(table: Dataset, classes: list[Label], found: Predictions) -> Columns:
    """Say how the predictions fare on labels that the model has not seen, and rank those that differ."""
    labels, predicted = _labels(table), [classes[code] for code in found.codes]
    say(*_counted_report(table.name, labels, predicted))
    disputed = _mistaken(labels, predicted, found.label_logit)
    say_disputed(table, disputed)
    return {DOUBT: ranks(table, list(disputed))} if labels else {}


def _labels(table: Dataset) -> dict[int, Label]:
    skip = table.settings.skip
    skipped = table.find_label(skip) if skip else None
    return {row: label for row, label in enumerate(table.labels) if label is not None and label != skipped}


def _mistaken(labels: dict[int, Label], predicted: list[Label], label_logit: Array) -> dict[int, Label]:
    """Return the prediction where it is not the label, first where the label's score is furthest behind."""
    wrong = [row for row, label in labels.items() if label != predicted[row]]
    wrong.sort(key=lambda row: label_logit[row])
    return {row: predicted[row] for row in wrong}


def _counted_report(name: str, labels: dict[int, Label], predicted: list[Label]) -> list[str]:
    if not labels:
        return []
    confusion = Confusion.counted(list(labels.values()), [predicted[row] for row in labels])
    return [f"\nCounted on the {len(labels)} labelled rows of {name}, {confusion.report()}"]
