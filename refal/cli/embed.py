"""`refal embed`: a vector for each row's text or image, from a pretrained model."""

import argparse
import io
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._base.messages import for_command
from .._base.writes import atomic_write, check_free_path
from ..errors import InputError, RefalError
from ..files import Dataset, read
from ..files.reader import ROW_COLUMN
from ..tables.columns import TEXT
from ..tables.numbers import read_numbers
from .images import Images
from .table_options import add_table_arguments, table_settings
from .terminal import progress_line, say

MODELS = {
    "text": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "image": "facebook/dinov2-small",
}
ROWS_AT_ONCE = 128


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    parser.set_defaults(label="label", adds_labels=True)
    add = parser.add_argument
    add("--output", "-o", type=Path, required=True, metavar="X.npy", help="a new file for the vectors")
    add("--images", metavar="COLUMN", help="embed the files that this column names, relative to FILE")
    add("--model", metavar="NAME", help=f"a hub name or a folder (default: {', or '.join(MODELS.values())})")


def run(args: argparse.Namespace) -> int:
    check_free_path(args.output)
    if args.features or args.output.suffix.lower() != ".npy":
        raise InputError("embed writes the features; give an --output that ends in .npy, and no --features")
    table, columns = _read_table(args)
    kind = "image" if args.images else "text"
    rows = np.arange(table.sheet.size)
    if (column := table.sheet.find(ROW_COLUMN)) is not None:  # It gives each row's place in --features.
        rows = np.argsort(read_numbers(table.sheet, column).values, kind="stable")
    try:
        items = Images(table.sheet, columns[0], args.file.parent) if args.images else table.texts
        model = _load(args.model or MODELS[kind], kind)
    except ImportError as error:
        raise RefalError(f"embed needs more packages ({error}); run: pip install 'refal[embed]'") from error
    vectors = []
    with progress_line("Embedding", "rows") as show:
        for start in range(0, len(rows), ROWS_AT_ONCE):
            show(start, len(rows))
            # With its kind stated, a text that looks like a picture's address is not fetched.
            batch = [{kind: items[row]} for row in rows[start : start + ROWS_AT_ONCE]]
            vectors.append(model.encode(batch, normalize_embeddings=True, show_progress_bar=False))
    saved = io.BytesIO()
    np.save(saved, np.vstack(vectors), allow_pickle=False)
    atomic_write(args.output, saved.getvalue())
    say(f"Wrote {args.output}: a vector for each of {len(rows)} rows, from {', '.join(columns)}. Next, run:")
    say(shlex.join(_next_command(args, columns)))
    return 0


def _read_table(args: argparse.Namespace) -> tuple[Dataset, list[str]]:
    """Return the table, and the names of the columns to embed."""
    settings = table_settings(args)
    if args.images:
        settings = replace(settings, use=[args.images], text=[args.images], id=[], ignore=[])
    try:
        table = read(args.file, settings)
    except InputError as error:
        option = "--images" if args.images else "--text"  # The one that named the column.
        raise InputError(for_command(error).replace("--text", option)) from None
    columns = [each.name for each in table.encoder.features if each.kind == TEXT] if table.encoder else []
    if not columns:
        raise InputError(f"{table.name} has no column of text; give --text COLUMN, or --images COLUMN")
    return table, columns


def _load(name: str, kind: str) -> Any:
    """Load a model without running any code of its own, in float32: half precision is slow on processors."""
    from sentence_transformers import SentenceTransformer

    say(f"Loading {name}.")
    # A model's settings could name an attention kernel, which is code on the hub.
    options = {"weights_only": True, "attn_implementation": None, "dtype": "float32"}
    try:
        model = SentenceTransformer(name, trust_remote_code=False, model_kwargs=options)
    except Exception as error:
        cause = str(error).partition("\n")[0]
        remedy = "give --model a hub name or a folder, of a model that needs no code of its own"
        raise InputError(f"cannot load {name} ({cause}); {remedy}") from error
    if kind not in model.modalities:
        raise InputError(f"--model {name} takes no {kind}s; give one that does, such as {MODELS[kind]}")
    return model


def _next_command(args: argparse.Namespace, columns: list[str]) -> list[str]:
    command = ["refal", "label", str(args.file), "--features", str(args.output)]
    options = {"id" if args.images else "use": columns, "classes": args.classes}
    if args.text and not args.images:
        options["text"] = columns
    for name, default in {"label": "label", "unlabelled": None, "sheet": None, "encoding": "utf-8"}.items():
        if vars(args)[name] != default:
            options[name] = [vars(args)[name]]
    command += [word for name, values in options.items() for value in values for word in (f"--{name}", value)]
    return [*command, "--output", f"{args.output.with_suffix('')}-labels.csv"]
