"""`refal predict`: a label for every row of a table, from the rows that have one or from a saved model."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from .._base.writes import check_free_path
from ..errors import InputError
from ..files import Dataset, Schema, check_new_path, read_like
from ..files.reader import FEATURES_COLUMN
from ..files.writer import PREDICTED
from ..labels import Label
from ..learner import ActiveLearner
from ..learner.confusion import Confusion, Predictions
from ..learner.exported import ModelState
from ..learner.model_format import Reading
from ..strategies import DEFAULT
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
from .table_options import table_settings
from .terminal import progress_line, say

PROBABILITY = "refal_probability"
Columns: TypeAlias = dict[str, list[Any]]
# These describe FILE or the output. Every other option shapes a model.
WITH_MODEL = {"file", "model", "output", "features", "sheet", "encoding", "decimal"}
WITH_MODEL |= {"label", "classes", "unlabelled", "skip", "id"}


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
        model = _read_model(args)
    if args.output:
        check_new_path(args.output)
    with progress_line("Reading the table"):
        table = _read_for(model, args)
    say(f"Model: {args.model}, by the strategy {model.strategy}.")
    say(f"Rows to predict: {len(table.labels)}, in {table.name}.", *table.notes)
    with progress_line("Predicting"):
        found = model.predict_table(table.encoded, _labels(table))
    say(*found.notices)
    return table, _columns(model.reading.spellings, found) | _against_labels(table, model.classes, found)


def _from_labels(args: argparse.Namespace) -> tuple[Dataset, Columns]:
    if args.on_features and not args.on:
        raise InputError("--on-features needs --on, a table with a row for each of its rows")
    if args.on and args.features and not args.on_features:
        raise InputError(f"give the features of {args.on} with --on-features, as --features gives FILE's")
    if str(args.file) == str(args.on) == "-":
        raise InputError("FILE and --on cannot both be standard input; save one of them to a file")
    if args.save_model:
        _check_new_model_path(args.save_model)
    args.strategy = DEFAULT if args.strategy is None else args.strategy
    args.seed = args.seed or 0
    table, learner = start(args)
    classes = learner.classes.tolist()
    if len(classes) < 2:
        raise InputError(
            f"predicting takes labels of two classes, and column {table.label_column!r} has "
            f"{len(classes) or 'none'}; label more rows: refal suggest says which"
        )
    with progress_line("Fitting the model"):
        model = _model_state_of(learner, table) if args.save_model else None
    with progress_line("Reading the other table"):
        target = read_like(table, args.on, args.on_features) if args.on else table
    if args.on:
        say(f"Rows to predict: {len(target.labels)}, in {target.name}.")
        say(*(note for note in target.notes if note not in table.notes))
    with progress_line("Predicting"):
        found = learner.predict_table(target.encoded if args.on else None, _labels(target))
        columns = _columns([table.spellings[label] for label in classes], found)
    say(model_report(learner, table), *found.notices)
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


def _columns(spellings: Sequence[str], found: Predictions) -> Columns:
    columns: Columns = {PREDICTED: [spellings[code] for code in found.codes]}
    if found.probability is not None:
        columns[PROBABILITY] = found.probability.round(4).tolist()
    return columns


def _labels(table: Dataset) -> dict[int, Label]:
    """Return the label of each row that has one, other than the word for skipping."""
    skip = table.settings.skip
    skipped = table.find_label(skip) if skip else None
    return {row: label for row, label in enumerate(table.labels) if label is not None and label != skipped}


@progress_line("Counting against the labels")
def _against_labels(table: Dataset, classes: Sequence[Label], found: Predictions) -> Columns:
    """Report the accuracy on the table's labels, and rank those that differ from the prediction."""
    labels = _labels(table)
    if not labels:
        return {}
    confusion = Confusion.counted(list(labels.values()), [classes[found.codes[row]] for row in labels])
    say(f"\nCounted on the {len(labels)} labelled rows of {table.name}, {confusion.report()}")
    say_disputed(table, found.mistakes)
    return {DOUBT: ranks(table, list(found.mistakes))}


def _check_new_model_path(path: Path) -> None:
    """Refuse, before any work is done, a name that the model could not take."""
    if path.suffix.lower() != ".npz":  # So it is not the name of --output either.
        raise InputError(f"cannot write the model to {path}; give --save-model a name that ends in .npz")
    check_free_path(path)


def _model_state_of(learner: ActiveLearner, table: Dataset) -> ModelState:
    """Return the learner's model, with how its table was read."""
    state = learner.model_state()
    options = table.settings
    reading = Reading(
        tuple(table.spellings[label] for label in state.classes),
        table.label_column,
        tuple(options.classes),
        options.unlabelled,
        options.skip,
        table.index_base,
    )
    header = tuple(feature.name for feature in state.encoder.features) if state.encoder else ()
    return replace(state, header=header, reading=reading)


def _read_model(args: argparse.Namespace) -> ModelState:
    """Refuse the options that --model leaves nothing to do, and read its file."""
    allowed = WITH_MODEL | ({"ignore"} if args.features else set())
    for name, value in vars(args).items():
        is_given = value is not None and value is not False and value != [] and not callable(value)
        if is_given and name not in allowed:
            remedy = "leave it out here, and give it when you save a model"
            if name in ("on", "on_features"):
                remedy = "give the rows to predict as FILE, and their features with --features"
            option = "--" + name.replace("_", "-")
            raise InputError(f"{option} does not go with --model, which is already fitted; {remedy}")
    try:
        return ModelState.read(args.model)
    except OSError as error:
        raise InputError(f"cannot read {args.model}: {error.strerror}; check --model") from error


def _read_for(state: ModelState, args: argparse.Namespace) -> Dataset:
    """Read FILE as --on would have, when the model was saved. Its encoding and decimal mark are its own."""
    reading = state.reading
    encoder = state.encoder
    options = replace(
        table_settings(args),
        classes=args.classes or reading.stated_classes,
        unlabelled=args.unlabelled or reading.unlabelled,
        skip=args.skip or reading.skip,
    )
    if args.classes and options.skip:
        options = replace(options, classes=[*args.classes, options.skip])
    lengths = {feature.name: feature.length for feature in encoder.features} if encoder else {}
    first = Schema(
        name=f"the model in {args.model}",
        header=list(encoder.columns if encoder else ()),
        settings=options,
        label_column=args.label or reading.label_column,
        spellings=dict(zip(state.classes, reading.spellings, strict=True)),
        encoder=encoder and replace(encoder, decimal=args.decimal),
        width=lengths.get(FEATURES_COLUMN) if encoder else state.width,
        index_base=reading.index_base,
    )
    table = read_like(first, args.file, args.features)
    if args.label and table.sheet.find(args.label) is None:
        raise InputError(f"{table.name} has no column {args.label!r}; correct --label, or leave it out")
    return table
