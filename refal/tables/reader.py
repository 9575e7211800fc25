"""From a file to a Table."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from .cells import folded, meaning, plain
from .classes import read_labels
from .columns import IDENTIFIER, ROW_NUMBER, listed
from .encoder import like_first, own_features
from .libsvm import is_libsvm, read_libsvm
from .settings import Settings
from .sheet import Sheet, read_sheet
from .source import Source, read_source
from .stored import in_order_of, read_features
from .table import Layout, Table

TOTALS = {"total", "totals", "grand total", "sum", "average", "mean", "summe", "gesamt"}
ROLES = ("id", "ignore", "categories", "numbers", "text")


def read(path: Path, settings: Settings) -> Table:
    """Read a file, or for - standard input."""
    return _read(path, settings.features, Layout(settings), None)


def read_like(first: Table, path: Path, features: Path | None = None) -> Table:
    """Read a second file with the first one's columns, categories, medians, width and index base.

    Columns are matched by name, and the labels may be absent. `features` is its own --features file.
    """
    return _read(path, features, replace(first.layout, left_out=dict(first.layout.left_out)), first)


def _read(path: Path, features: Path | None, layout: Layout, first: Table | None) -> Table:
    options, stored = layout.options, None
    source = read_source(path, options.encoding)
    libsvm = is_libsvm(source)
    if first and (first.layout.width is None) == (libsvm or features is not None):
        kind = "named columns" if first.layout.width is None else "LIBSVM text or a file of their own"
        raise InputError(f"{source.name} must have its features in {kind}, as {first.name} has")
    if libsvm and features:
        raise InputError(f"{source.name} is LIBSVM text, which has its own features; leave out --features")
    label = first.label_column if first else options.label
    if libsvm:
        sheet, stored, notes = read_libsvm(source, layout)
        label = "label"
    elif features:
        stored = read_features(features, layout)
        sheet, notes = (
            _sheet_beside(source, label, stored.shape[0]),
            [f"Features: {layout.width}, in {features}."],
        )
    else:
        sheet, notes = read_sheet(source, label), []
    del source
    _check_header(sheet)
    target = _label_column(sheet, options, label, optional=first is not None)
    _check_footer(sheet, target)
    roles = _roles(sheet, options, target, strict=first is None)
    others = [i for i in range(len(sheet.header)) if i != target and not sheet.is_ours(i)]
    stated = [name for typed in options.classes for name in _split(typed)]
    known, skip = first.classes if first else (), options.skip
    labels, classes = read_labels(sheet, target, stated, known, options.unlabelled, skip)
    if stored is not None:
        wanted = [i for i in others if roles.get(i) != "ignore"]
        X = in_order_of(sheet, stored, features, wanted) if features else stored
        named = [i for i in wanted if roles.get(i) == "id"] or wanted
    else:
        pool = np.array([label is None for label in labels])
        X, notes = like_first(sheet, layout) if first else own_features(sheet, layout, others, roles, pool)
        named = [i for i in others if layout.left_out.get(sheet.title(i)) in (IDENTIFIER, ROW_NUMBER)]
    if target is None and not first:
        notes.append(f"There is no column {label or 'label'!r} yet, so every row is unlabelled.")
    if sheet.titles:
        notes.append(f"The header is on line {sheet.header_line}; what is above it was skipped.")
    identifiers = {sheet.title(i): list(map(plain, sheet.cells(i))) for i in named}
    label_column = plain(label or "label") if target is None else sheet.title(target)
    return Table(X, labels, classes, label_column, identifiers, notes, layout, sheet)


def _sheet_beside(source: Source, label: str | None, rows: int) -> Sheet:
    """In a table of labels alone, an empty line is an unlabelled row."""
    sheet = read_sheet(source, label, keep_blank=True)
    return sheet if (len(sheet.header), len(sheet.lines)) == (1, rows) else read_sheet(source, label)


def _split(typed: str) -> list[str]:
    cells = next(csv.reader([typed.replace("\n", " ").replace("\r", " ")], skipinitialspace=True), [])
    return [cell for cell in cells if cell.strip()]


def _no_column(sheet: Sheet, option: str, name: str) -> InputError:
    names = listed([sheet.title(i) for i in range(len(sheet.header))], 40)
    return InputError(f"{sheet.name} has no column {name!r}; give {option} one of: {names}")


def _label_column(sheet: Sheet, options: Settings, name: str | None, *, optional: bool) -> int | None:
    column = sheet.find(name or "label")
    if column is not None and sheet.is_ours(column):
        raise InputError(f"--label {name} is a column that refal writes; copy it to one of another name")
    if column is not None or optional or folded(name or "") == "label":
        return column
    if name is None and options.last_is_label:
        named = [i for i, title in enumerate(sheet.header) if title.strip() and not sheet.is_ours(i)]
        return named[-1] if named else None
    error = _no_column(sheet, "--label", name or "label")
    raise InputError(f"{error}. If there are no labels yet, add an empty column, or give --label label")


def _check_header(sheet: Sheet) -> None:
    """Refuse a first row that is data, which would be lost: each cell is a number or recurs below."""
    names = {i: meaning(title) for i, title in enumerate(sheet.header) if title.strip()}
    words = {i: name for i, name in names.items() if isinstance(name, str)}
    if names and all(name in map(meaning, set(sheet.cells(i)[:1000])) for i, name in words.items()):
        raise InputError(
            f"{sheet.name}, line {sheet.header_line} holds data; put a line of column names above it, with "
            "a name for each column"
        )


def _check_footer(sheet: Sheet, target: int | None) -> None:
    """Refuse a last row of totals, which would be a far outlier."""
    last = [joined.rpartition("\0")[2] for joined in sheet.blocks[-1]]
    column = next((i for i, cell in enumerate(last) if cell.strip() and not sheet.is_ours(i)), target)
    if column is None or column == target or (word := folded(last[column]).rstrip(":")) not in TOTALS:
        return
    if word not in map(folded, set(sheet.cells(column)[:-1])) and not (
        target is not None and last[target].strip()
    ):
        problem = f"{last[column]!r} marks a row that sums up the others; remove the row, or reword the cell"
        raise sheet.refuse(-1, column, problem)


def _roles(sheet: Sheet, options: Settings, target: int | None, *, strict: bool) -> dict[int, str]:
    roles = {} if target is None else {target: "label"}
    for role in ROLES:
        for typed in getattr(options, role):
            for name in [typed] if sheet.find(typed) is not None else _split(typed):
                if (column := sheet.find(name)) is None:
                    if strict:
                        raise _no_column(sheet, f"--{role}", name)
                elif roles.setdefault(column, role) != role:
                    raise InputError(f"column {name!r} is both --{roles[column]} and --{role}; choose one")
    return roles
