"""The arguments that every command with a table takes."""

import argparse
from dataclasses import fields
from pathlib import Path

from ..files import Settings


def add_table_arguments(
    parser: argparse.ArgumentParser,
    *,
    without_file: str | None = None,
    fully_labelled: bool = False,
    option: str | None = None,
) -> None:
    """Add FILE, as `args.file`, and its options. `without_file` says what is read if FILE is left out.

    With `option`, FILE follows that option.
    Only in a `fully_labelled` table is the last column taken for the labels: in others it may be a feature.
    """
    parser.set_defaults(last_is_label=fully_labelled)
    kinds = "a CSV, TSV, xlsx, Parquet, RIS, MEDLINE, JSON Lines or LIBSVM file, or - for standard input"
    if option:
        parser.add_argument(option, dest="file", type=Path, metavar="FILE", help=f"your own table: {kinds}")
    else:
        default = f" (default: {without_file})" if without_file else ""
        count = "?" if without_file else None
        parser.add_argument("file", nargs=count, type=Path, metavar="FILE", help=kinds + default)
    add = parser.add_argument_group("reading the table", "Separate several names by commas.").add_argument
    fallback = ", or else the last" if fully_labelled else ""
    add("--label", metavar="COLUMN", help=f'the column of labels (default: "label"{fallback})')
    for option, metavar, purpose in (
        ("--use", "COLUMNS", "the only columns to use as features, beside any --features"),
        ("--id", "COLUMNS", "columns that name the rows, and are not features"),
        ("--ignore", "COLUMNS", "columns to leave out"),
        ("--categories", "COLUMNS", "columns to encode as categories, whatever they hold"),
        ("--numbers", "COLUMNS", "columns to use as numbers, though they look like identifiers"),
        ("--text", "COLUMNS", "columns to use as text, by their words"),
        ("--classes", "LABELS", "every label that may occur"),
    ):
        add(option, action="append", default=[], metavar=metavar, help=purpose)
    add("--unlabelled", metavar="LABEL", help="one more label that means no label, such as 0 in LIBSVM files")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, where 1,234 or 1.234 is ambiguous")
    add("--encoding", default="utf-8", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the only one that holds a table)")
    add("--features", type=Path, metavar="FILE", help=".npy, .npz or LIBSVM features for the table's rows")


def table_settings(args: argparse.Namespace) -> Settings:
    """Return the options of `add_table_arguments` as the reader takes them."""
    return Settings(**{each.name: getattr(args, each.name) for each in fields(Settings) if each.name in args})
