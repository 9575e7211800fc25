"""From a file to a `Dataset`: its table, its labels and its features."""

import csv
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .._base.messages import for_command, setting
from .._numerics.arrays import Mask, Matrix, dense
from ..errors import InputError
from ..labels import Label
from ..tables.cells import label_key, normalize_text, unescape_cell
from ..tables.columns import IDENTIFIER, ROW_NUMBER, TEXT, is_row_number
from ..tables.encoder import ROLES, Encoded, Encoder, assign_roles, documents, fit
from ..tables.numbers import read_numbers
from ..tables.table import MOST_NUMBERS, check_size
from ..tables.vectors import vector_length
from .delimited import read_delimited
from .labels import likely_labels, read_labels, unlabelled_notes
from .libsvm import is_libsvm, read_libsvm
from .npy import read_npy
from .parquet import is_parquet, read_parquet
from .records import is_records, read_records
from .sheet import Sheet, check_footer, check_header, check_no_later_header, check_units
from .source import Settings, decoded, read_bytes, read_source
from .workbook import is_workbook, read_workbook

ROW_COLUMN = "refal_row"  # Each row's place in a separate file of features, counted from 1.
FEATURES_COLUMN = "refal_features"  # What that file is called as a column of vectors, beside those of --use.
ROUND_COLUMN = "refal_round"  # The round in which `find` asked for the row.
TARGET_COLUMN = "refal_find"  # The class that `find` was looking for.
DRAW_COLUMN = "refal_draw"  # The row's place among the random draws that bound the recall.


@dataclass(frozen=True)
class Schema:
    """How a file was read. `read_like` uses it to read a second file in the same way."""

    name: str
    header: list[str]
    settings: Settings
    label_column: str
    spellings: dict[Label, str]  # Each class as the user spelt it, in order.
    encoder: Encoder | None  # None if the features come as a matrix alone: an array or a LIBSVM file.
    width: int | None  # The number of columns of such a matrix, also beside --use, or else None.
    index_base: int  # The index of the first feature in a LIBSVM file: 0 or 1.


@dataclass(frozen=True)
class Dataset(Schema):
    """A file that has been read. Row i of X, `labels`, `lines` and each identifier is its data row i + 1."""

    sheet: Sheet
    X: Matrix
    labels: list[Label | None]  # None where a row is unlabelled.
    identifiers: dict[str, list[str]]  # Each identifier column's cells.
    notes: list[str]  # Which columns were used, encoded, filled or left out.
    decimal: str  # The decimal mark with which the numbers were read.
    gaps: dict[int, Mask] | None  # As in `Encoded`.

    @property
    def classes(self) -> list[Label]:
        """In order: those that occur, and those that --classes lists."""
        return list(self.spellings)

    @property
    def lines(self) -> list[int]:
        return self.sheet.lines

    @property
    def encoded(self) -> Encoded:
        """What to give a learner or an experiment."""
        return Encoded(self.X, self.encoder, self.notes, lines=self.lines, gaps=self.gaps)

    @property
    def texts(self) -> list[str]:
        """Each row's text, or nothing if no column is text."""
        features = self.encoder.features if self.encoder else ()
        names = {feature.name for feature in features if feature.kind == TEXT}
        return documents(self.sheet, [i for i, title in enumerate(self.sheet.titles) if title in names])

    @property
    def summary(self) -> list[str]:
        """A few lines that tell the user what was read."""
        counts = Counter(self.labels)
        classes = ", ".join(f"{text} ({counts[label]})" for label, text in self.spellings.items())
        rows = f"Rows: {len(self.labels)}, of which {counts[None]} unlabelled."
        return [f"{rows} Labels in {self.label_column!r}: {classes or 'none yet'}.", *self.notes]

    def find_label(self, text: str) -> Label | None:
        """Return the class that `text` is a spelling of, if there is one."""
        alike = [label for label, name in self.spellings.items() if label_key(name) == label_key(text)]
        exact = [label for label in alike if self.spellings[label] == unescape_cell(text)]
        return next(iter(exact or alike), None)


def read(path: Path, settings: Settings) -> Dataset:
    """Read a file, or standard input if the path is "-"."""
    return _read(path, settings.features, settings, None)


def read_like(first: Schema, path: Path, features: Path | None = None) -> Dataset:
    """Read a second file with the first one's columns, categories, medians, width and index base.

    Columns are matched by name, and the labels may be absent. `features` is its own --features file.
    """
    return _read(path, features, first.settings, first)


def _read(path: Path, features: Path | None, settings: Settings, first: Schema | None) -> Dataset:
    label = first.label_column if first else settings.label
    sheet, X, index_base = _read_files(path, features, settings, first, label or "label")
    if X is not None and not features:  # LIBSVM text
        label = "label"
        if settings.use:
            raise InputError("--use picks a table's columns, not those of LIBSVM text; leave it out")
    if sheet.is_grid and not (first and set(sheet.header) & set(first.header)):
        check_header(sheet, label or "label")
    target = _label_column(sheet, label, settings, optional=first is not None)
    if sheet.is_grid:
        check_units(sheet)
        check_footer(sheet, target)
    roles = _column_roles(sheet, target, settings, optional=first is not None)
    listed_classes = [name for typed in settings.classes for name in split_names(typed)]
    known = first.spellings if first else {}
    labels, spellings = read_labels(sheet, target, listed_classes, known, settings.unlabelled, settings.skip)

    others = [column for column in sheet.users_columns if column != target]
    if X is not None and features:  # A row number shows a sort even if --use leaves it out.
        stated = _column_roles(sheet, target, replace(settings, use=[]), optional=first is not None)
        X = _in_sheet_order(sheet, X, features, [i for i in others if stated.get(i) != "ignore"])
    if X is None or (first.encoder if first else settings.use):
        table = sheet if X is None else _with_features(sheet, X)
        if first and first.encoder:
            encoded = first.encoder.apply(table)
        else:
            columns = [*others, *range(len(sheet.header), len(table.header))]
            unlabelled = np.array([each is None for each in labels])
            encoded = fit(table, columns, roles, unlabelled, settings.decimal)
        _check_short_rows(sheet, encoded.encoder)
        id_columns = [i for i in others if encoded.left_out.get(sheet.titles[i]) in (IDENTIFIER, ROW_NUMBER)]
    else:
        encoded = Encoded(X)
        not_ignored = [column for column in others if roles.get(column) != "ignore"]
        id_columns = [column for column in not_ignored if roles.get(column) == "id"] or not_ignored
    id_columns = [column for column in id_columns if not vector_length(sheet, column)]
    width = None if X is None else X.shape[1]
    notes = [f"Features: {width}, in {features}.", *encoded.notes] if features else encoded.notes
    if target is not None:
        notes += unlabelled_notes(sheet.cells(target), labels, settings.unlabelled)
    elif not first:
        notes.append(f"There is no column {label or 'label'!r} yet; the table that refal writes gets one.")
    label_column = unescape_cell(label or "label") if target is None else sheet.titles[target]
    schema = sheet.name, sheet.header, settings, label_column, spellings, encoded.encoder, width, index_base
    identifiers = {sheet.titles[i]: list(map(unescape_cell, sheet.cells(i))) for i in id_columns}
    notes += sheet.notes
    return Dataset(*schema, sheet, encoded.X, labels, identifiers, notes, encoded.decimal, encoded.gaps)


def _read_files(
    path: Path, features: Path | None, settings: Settings, first: Schema | None, label: str
) -> tuple[Sheet, Matrix | None, int]:
    """Return the sheet, the features if they come as a matrix, and the first index of LIBSVM text."""
    name, data = read_bytes(path)
    if settings.sheet is not None and not first and not is_workbook(data):
        raise InputError(f"{name} is no workbook; leave out " + setting("sheet"))
    source = None
    if not is_workbook(data) and not is_parquet(data):
        source = decoded(name, data, settings.encoding)
        data = b""  # Frees its memory.
    libsvm = source is not None and is_libsvm(source)
    if first and (first.width is None) == (libsvm or features is not None):
        kind = "named columns" if first.width is None else "LIBSVM text or a file of their own"
        remedy = "give no file of features" if first.width is None else "give that file with --features"
        raise InputError(f"{name} must have its features in {kind}, as {first.name} has; {remedy}")
    if libsvm and features:
        raise InputError(f"{name} is LIBSVM text, which has its own features; leave out --features")
    width = first.width if first else None
    base = first.index_base if first else 1
    if source and libsvm:
        return read_libsvm(source, width, base)

    def read_sheet(keep_blank: bool) -> Sheet:
        if source and is_records(source):
            return read_records(source)
        if source:
            return read_delimited(source, label, keep_blank)
        if is_parquet(data):
            return read_parquet(name, data)
        return read_workbook(name, data, settings, first is not None, label, keep_blank)

    if not features:
        return read_sheet(keep_blank=False), None, base
    if features.suffix.lower() in (".npy", ".npz"):
        X = read_npy(features, width)
    elif is_libsvm(text := read_source(features, settings.encoding)):
        _, X, base = read_libsvm(text, width, base)
    else:
        raise InputError(f"--features {features}: give a .npy file, a .npz file or LIBSVM text")
    sheet = read_sheet(keep_blank=True)  # In a table of labels alone, an empty line is an unlabelled row.
    if (len(sheet.header), sheet.size) != (1, X.shape[0]):
        sheet = read_sheet(keep_blank=False)
    return sheet, X, base


def _with_features(sheet: Sheet, X: Matrix) -> Sheet:
    """Return the sheet with the rows of X as a last column."""
    check_size("--features", X.shape[0] * X.shape[1], MOST_NUMBERS, "numbers beside --use")
    vectors = np.fromiter(dense(X), object, sheet.size)
    return replace(sheet, header=[*sheet.header, FEATURES_COLUMN], columns=[*sheet.columns, vectors])


def split_names(typed: str) -> list[str]:
    """Split an option's value at its commas. A name with a comma in it is quoted."""
    cells = next(csv.reader([typed.replace("\n", " ").replace("\r", " ")], skipinitialspace=True), [])
    return [cell for cell in cells if cell.strip()]


def _label_column(sheet: Sheet, given: str | None, settings: Settings, *, optional: bool) -> int | None:
    name = given or "label"
    if normalize_text(name).startswith("refal_"):
        raise InputError(f"--label {name} is a column that refal writes; copy it to one of another name")
    if (column := sheet.find(name)) is not None or optional:
        return column
    if given is None and settings.last_is_label:
        return max((column for column in sheet.users_columns if sheet.header[column].strip()), default=None)
    if normalize_text(given or "") != "label":
        problem = for_command(sheet.no_column(name, "label"))
        if not settings.adds_labels or not name.strip():
            raise InputError(problem)
        if (likely := likely_labels(sheet, name)) is not None:
            remedy = "If there are no labels yet, add an empty column, or give --label label"
            raise InputError(f"{problem}. {likely!r} looks like the labels. {remedy}")
    if sheet.is_grid:
        check_no_later_header(sheet, normalize_text(name))
    return None


def _column_roles(sheet: Sheet, target: int | None, settings: Settings, *, optional: bool) -> dict[int, str]:
    """Return the roles that the file and the options give. If `optional`, named columns may be absent."""
    named = [
        (role, name)
        for role in ROLES
        for typed in getattr(settings, role)
        for name in ([typed] if sheet.find(typed) is not None else split_names(typed))
        if not optional or sheet.find(name) is not None
    ]
    if settings.use and not optional and "use" not in dict(named):
        raise InputError(sheet.no_column("", "use"))
    return assign_roles(sheet, named, {} if target is None else {target: "label"}, sheet.roles)


def _check_short_rows(sheet: Sheet, encoder: Encoder | None) -> None:
    """Refuse a row that ends before the last feature, since a cell may be missing from its middle."""
    for cells, line in sheet.short_rows.items():
        if encoder and any(cells <= (sheet.find(feature.name) or 0) for feature in encoder.features):
            raise sheet.wrong_width(line, cells)


def _in_sheet_order(sheet: Sheet, X: Matrix, path: Path, columns: list[int]) -> Matrix:
    """Return X with its rows in the sheet's order. Refuse if row numbers in `columns` are shuffled."""
    if sheet.size != X.shape[0]:
        raise InputError(
            f"{sheet.name} has {sheet.size} rows, but {path} has {X.shape[0]}; give the table a header "
            "and a row for each, with a name or a number in it so that no row is empty"
        )
    if (column := sheet.find(ROW_COLUMN)) is not None:
        numbers = read_numbers(sheet, column)
        places = numbers.values
        numbered = int(numbers.filled.sum())
        if np.isnan(places[numbered:]).all() and (places[:numbered] <= numbered).all():
            places[numbered:] = np.arange(numbered, len(places)) + 1  # Rows that were added at the end.
        bad = np.ones(len(places), bool)
        bad[np.unique(places, return_index=True)[1]] = False
        bad |= ~np.isin(places, np.arange(1, len(places) + 1))
        if bad.any():
            problem = f"this column must name each row of {path} once, counted from 1"
            problem += "; restore it, and add new rows only at the end, with this cell empty"
            raise sheet.refuse(int(bad.argmax()), column, problem)
        return X if (np.diff(places) == 1).all() else X[places.astype(np.intp) - 1]
    counters = {i: values for i in columns if is_row_number(values := read_numbers(sheet, i).values)}
    if counters and not any((np.diff(values) == 1).all() for values in counters.values()):
        name = sheet.titles[next(iter(counters))]
        raise InputError(
            f"{sheet.name}: column {name!r} numbers the rows out of order, so they may not match {path}; "
            f"sort the table by it, or give --ignore {name!r} if the order is right"
        )
    return X
