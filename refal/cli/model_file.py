"""The model file of `refal predict`: --save-model writes it, and --model reads a table as it says."""

import argparse
from dataclasses import replace
from pathlib import Path

from .._base.writes import check_free_path
from ..errors import InputError
from ..files import Dataset, Schema, read_like
from ..learner import ActiveLearner
from ..learner.exported import Contents
from ..learner.model_format import Reading
from .table_options import table_settings

# These describe FILE or the output. Every other option shapes a model.
WITH_MODEL = {"file", "model", "output", "features", "sheet", "encoding", "decimal"}
WITH_MODEL |= {"label", "classes", "unlabelled", "skip", "id"}


def check_new_model_path(path: Path) -> None:
    """Refuse, before any work is done, a name that the model could not take."""
    if path.suffix.lower() != ".npz":  # So it is not the name of --output either.
        raise InputError(f"cannot write the model to {path}; give --save-model a name that ends in .npz")
    check_free_path(path)


def contents_of(learner: ActiveLearner, table: Dataset) -> Contents:
    """Return the learner's model, with how its table was read."""
    contents, options = learner._export_contents(), table.settings
    reading = Reading(
        tuple(table.spellings[label] for label in contents.classes),
        table.label_column,
        tuple(options.classes),
        options.unlabelled,
        options.skip,
        table.index_base,
    )
    header = tuple(feature.name for feature in contents.encoder.features) if contents.encoder else ()
    return replace(contents, header=header, reading=reading)


def read_model(args: argparse.Namespace) -> Contents:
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
        return Contents.read(args.model)
    except OSError as error:
        raise InputError(f"cannot read {args.model}: {error.strerror}; check --model") from error


def read_for(contents: Contents, args: argparse.Namespace) -> Dataset:
    """Read FILE as --on would have, when the model was saved. Its encoding and decimal mark are its own."""
    reading, encoder = contents.reading, contents.encoder
    options = replace(
        table_settings(args),
        classes=args.classes or reading.stated_classes,
        unlabelled=args.unlabelled or reading.unlabelled,
        skip=args.skip or reading.skip,
    )
    if args.classes and options.skip:
        options = replace(options, classes=[*args.classes, options.skip])
    first = Schema(
        name=f"the model in {args.model}",
        header=list(encoder.columns if encoder else ()),
        settings=options,
        label_column=args.label or reading.label_column,
        spellings=dict(zip(contents.classes, reading.spellings, strict=True)),
        encoder=encoder and replace(encoder, decimal=args.decimal),
        width=None if encoder else contents.width,
        index_base=reading.index_base,
    )
    table = read_like(first, args.file, args.features)
    if args.label and table.sheet.find(args.label) is None:
        raise InputError(f"{table.name} has no column {args.label!r}; correct --label, or leave it out")
    return table
