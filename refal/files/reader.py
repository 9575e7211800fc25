"""From a file to a Table."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..tables.cells import normalize_text, unescape_cell
from ..tables.columns import IDENTIFIER, ROW_NUMBER, listed
from ..tables.encoder import ROLES, fit
from ..tables.settings import Settings
from ..tables.sheet import Sheet
from .dataset import Dataset, Layout
from .header import check_footer, check_header, check_no_later_header, check_units
from .labels import read_labels
from .libsvm import is_libsvm, read_libsvm
from .npy import in_order_of, read_features
from .opening import File
from .records import wrong_width


def read(path: Path, settings: Settings) -> Dataset:
    """Read a file, or for - standard input."""
    return _read(path, settings.features, Layout(settings), None)


def read_like(first: Dataset, path: Path, features: Path | None = None) -> Dataset:
    """Read a second file with the first one's columns, categories, medians, width and index base.

    Columns are matched by name, and the labels may be absent. `features` is its own --features file.
    """
    return _read(path, features, replace(first.layout), first)


def _read(path: Path, features: Path | None, layout: Layout, first: Dataset | None) -> Dataset:
    options, stored = layout.options, None
    file = File(path, options, is_second=first is not None)
    libsvm = file.source is not None and is_libsvm(file.source)
    if first and (first.layout.width is None) == (libsvm or features is not None):
        kind = "named columns" if first.layout.width is None else "LIBSVM text or a file of their own"
        raise InputError(f"{file.name} must have its features in {kind}, as {first.name} has")
    if libsvm and features:
        raise InputError(f"{file.name} is LIBSVM text, which has its own features; leave out --features")
    label = first.label_column if first else options.label
    if file.source and libsvm:
        sheet, stored, notes = read_libsvm(file.source, layout)
        label = "label"
    elif features:
        stored = read_features(features, layout)
        sheet, notes = (
            _sheet_beside(file, label, stored.shape[0]),
            [f"Features: {layout.width}, in {features}."],
        )
    else:
        sheet, notes = file.sheet(label), []
    del file
    if not first or not set(sheet.header) & set(first.sheet.header):
        check_header(sheet, label)
    check_units(sheet)
    target = _label_column(sheet, options, label, optional=first is not None)
    check_footer(sheet, target)
    roles = _roles(sheet, options, target, strict=first is None)
    others = [i for i in range(len(sheet.header)) if i != target and not sheet.is_ours(i)]
    stated = [name for typed in options.classes for name in split_names(typed)]
    known = first.spellings if first else {}
    labels, spellings = read_labels(sheet, target, stated, known, options.unlabelled, options.skip)
    gaps = None
    if stored is not None:
        wanted = [i for i in others if roles.get(i) != "ignore"]
        X = in_order_of(sheet, stored, features, wanted) if features else stored
        named = [i for i in wanted if roles.get(i) == "id"] or wanted
    else:
        pool = np.array([label is None for label in labels])
        encoder = layout.encoder
        encoded = encoder.apply(sheet) if encoder else fit(sheet, others, roles, pool, options.decimal)
        X, notes, layout.encoder, layout.decimal = encoded.X, encoded.notes, encoded.encoder, encoded.decimal
        gaps = encoded.gaps
        _check_short_rows(sheet, layout)
        named = [i for i in others if encoded.left_out.get(sheet.title(i)) in (IDENTIFIER, ROW_NUMBER)]
    if target is None and not first:
        notes.append(f"There is no column {label or 'label'!r} yet, so every row is unlabelled.")
    notes += sheet.notes
    identifiers = {sheet.title(i): list(map(unescape_cell, sheet.cells(i))) for i in named}
    label_column = unescape_cell(label or "label") if target is None else sheet.title(target)
    return Dataset(X, labels, spellings, label_column, identifiers, notes, layout, sheet, gaps)


def _sheet_beside(file: File, label: str | None, rows: int) -> Sheet:
    """In a table of labels alone, an empty line is an unlabelled row."""
    sheet = file.sheet(label, keep_blank=True)
    return sheet if (len(sheet.header), len(sheet.lines)) == (1, rows) else file.sheet(label)


def split_names(typed: str) -> list[str]:
    cells = next(csv.reader([typed.replace("\n", " ").replace("\r", " ")], skipinitialspace=True), [])
    return [cell for cell in cells if cell.strip()]


def _no_column(sheet: Sheet, option: str, name: str) -> InputError:
    names = listed([sheet.title(i) for i in range(len(sheet.header))], 40)
    return InputError(f"{sheet.name} has no column {name!r}; give {option} one of: {names}")


def _label_column(sheet: Sheet, options: Settings, name: str | None, *, optional: bool) -> int | None:
    column = sheet.find(name or "label")
    if column is not None and sheet.is_ours(column):
        raise InputError(f"--label {name} is a column that refal writes; copy it to one of another name")
    if column is not None or optional:
        return column
    if normalize_text(name or "") == "label":
        check_no_later_header(sheet, "label")
        return None
    if name is None and options.last_is_label:
        named = [i for i, title in enumerate(sheet.header) if title.strip() and not sheet.is_ours(i)]
        return named[-1] if named else None
    error = _no_column(sheet, "--label", name or "label")
    raise InputError(f"{error}. If there are no labels yet, add an empty column, or give --label label")


def _check_short_rows(sheet: Sheet, layout: Layout) -> None:
    """A row may end early only if it has all its features, or else a cell may be missing from its middle."""
    if sheet.short_rows and layout.encoder:
        last = max((sheet.find(feature.name) or 0 for feature in layout.encoder.features), default=0)
        for cells, line in sheet.short_rows.items():
            if cells <= last:
                raise wrong_width(sheet, line, cells)


def _roles(sheet: Sheet, options: Settings, target: int | None, *, strict: bool) -> dict[int, str]:
    roles = {} if target is None else {target: "label"}
    for role in ROLES:
        for typed in getattr(options, role):
            for name in [typed] if sheet.find(typed) is not None else split_names(typed):
                if (column := sheet.find(name)) is None:
                    if strict:
                        raise _no_column(sheet, f"--{role}", name)
                elif roles.setdefault(column, role) != role:
                    raise InputError(f"column {name!r} is both --{roles[column]} and --{role}; choose one")
    return {**sheet.roles, **roles}
