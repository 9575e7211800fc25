"""Encode, slice and extend arrays, lists of strings, dicts of columns, and pandas, polars or pyarrow frames.

Each is converted once to a `Table`, and encoded. A copy is also kept in the user's own form, for pipelines
that read it and for appending rows. A library is recognised by its methods, so none is imported.
"""

import copy
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from .._base.checks import check_matrix
from .._numerics.arrays import Indices, Matrix, dense, stack_rows
from ..errors import InputError
from ..inputs import as_numbers, check_choice
from ..labels import Label, as_labels, check_order
from .cells import listed, normalize_text
from .columns import CATEGORICAL, NUMBERS, TEXT, ColumnStats, Feature, classify
from .encoder import ROLES, Encoded, Encoder, assign_roles, fit
from .numbers import MARKS, read_numbers
from .table import PRINTED_GAPS, Column, Table
from .vectors import as_vector, read_vectors, usual_length

Titled: TypeAlias = list[tuple[Any, Any]]  # (title, column) pairs, in the user's own types.

ARRAY_KINDS = "iufbmM"  # numpy's kinds of numbers, booleans, durations and dates.
FEWEST_ROWS = 20  # In a smaller array, a column may well count its rows by chance.


# Encoding


def encode_table(X: Any, y: Any = None, decimal: str | None = None, **overrules: Any) -> Encoded:
    """Return X's features. `overrules` maps any of `ROLES` to column names. `y` has the labels so far."""
    roles = {role: _names(names) for role, names in overrules.items() if names is not None}
    check_order(X, y=y)
    if roles.get("use") == []:
        raise InputError("use names no column. Give at least one, or None for all.")
    name = getattr(y, "name", None)
    label = name if isinstance(name, str) else None
    return _encode(X, y, {"roles": roles, "decimal": decimal, "label": label})


def encode_longer(X: Any, labels: Mapping[int, Label], settings: dict[str, Any]) -> Encoded:
    """Fit a new encoder to X after rows were appended, with the column `settings` of the original table."""
    if isinstance(X, Encoded):
        return X
    y = list(map(labels.get, range(row_count(X))))
    return _encode(X, y, {"roles": {}, "decimal": None, "label": None} | settings)


def _encode(X: Any, y: Any, settings: dict[str, Any]) -> Encoded:
    check_choice(settings["decimal"], "decimal", [*MARKS, None])
    for role in settings["roles"]:
        check_choice(role, "a setting of the columns", ROLES)
    if isinstance(X, Encoded):
        return X
    named = [(role, name) for role, names in settings["roles"].items() for name in names]
    columns = _columns_of(X)
    texts = None if columns is not None else _texts_of(X)
    if texts:
        columns = [(TEXT, texts)]
    elif columns is None and named:
        if not isinstance(matrix := check_matrix(X, "X"), np.ndarray):
            raise InputError(f"{named[0][0]} is not for a sparse X. Select its columns yourself.")
        columns = list(enumerate(matrix.T))
    table = _as_table(columns or [], "X")
    is_array = not _are_named(columns) and all(map(_is_numeric, table.columns))
    if is_array and not named:
        encoded = _as_matrix(X, columns, table)
        return keep(replace(encoded, notices=_leak_notices(encoded.X)), X, settings)
    if not table.size:
        raise InputError("X has no rows or no columns. Give at least one of each.")
    used = table.users_columns
    if texts or is_array:
        roles = dict.fromkeys(used, TEXT if texts else NUMBERS)
    else:
        types = (str(getattr(cells, "dtype", "")) for _, cells in columns or ())
        roles = {column: CATEGORICAL for column, dtype in enumerate(types) if dtype == "category"}
        roles |= {column: "label" for column in used if _is_label(table.titles[column], settings["label"])}
    roles = assign_roles(table, named, {}, roles)
    labels = [None] * table.size if y is None else as_labels(y, table.size)
    encoded = fit(table, used, roles, np.array([label is None for label in labels]), settings["decimal"])
    return keep(replace(encoded, header=tuple(table.titles)), X, settings)


def encode_again(X: Any, encoder: Encoder | None) -> Encoded:
    """Apply a saved learner's encoder to its table, without refitting. None means all columns are numbers."""
    if isinstance(X, Encoded):
        return X
    columns = _columns_of(X)
    if encoder is None:
        return _as_matrix(X, columns, _as_table(columns or [], "X"))
    if columns is None:
        texts = _texts_of(X)
        columns = [(TEXT, texts)] if texts else list(enumerate(np.array(X, object, ndmin=2).T))
    table = _as_table(columns, "X")
    return replace(encoder.apply(table), header=tuple(table.titles))


def encode_like(first: Encoded, Z: Any) -> Encoded:
    """Encode new rows Z with the encoder of `first`. Columns are matched by name, or else by position."""
    encoder = first.encoder
    if encoder is None or not (first.header or _are_named(_columns_of(Z))):
        return Encoded(check_matrix(Z, "Z", first.X.shape[1], empty=True), encoder)
    is_one_text = len(encoder.features) == 1 and encoder.text and _texts_of(Z)
    table = _as_table(_columns_like(Z, [encoder.features[0].name] if is_one_text else first.header), "Z")
    return encoder.apply(table) if table.size else Encoded(first.X[:0], encoder)


def keep(encoded: Encoded, X: Any, settings: dict[str, Any]) -> Encoded:
    """Return `encoded` with the settings and a copy of X, for re-encoding. Plain arrays need no copy."""
    encoded = replace(encoded, settings=settings, index=X.index if _is_pandas(X) else None)
    if encoded.encoder is None and _columns_of(X) is None:
        return encoded
    return replace(encoded, given=copy.copy(X) if hasattr(X, "shape") else copy.deepcopy(X))


def _as_matrix(X: Any, columns: Titled | None, table: Table) -> Encoded:
    """Use an all-numeric table as it is. Named columns get an encoder, to match them in other tables."""
    matrix = check_matrix(np.column_stack([*X.values()]) if isinstance(X, Mapping) and X else X, "X")
    return Encoded(matrix, Encoder(tuple(map(Feature, table.titles))) if _are_named(columns) else None)


def _leak_notices(X: Matrix) -> tuple[str, ...]:
    """Warn of an array's first column that would be left out of a table, since it may leak the labels."""
    if not isinstance(X, np.ndarray) or len(X) < FEWEST_ROWS or X.shape[1] < 2:
        return ()
    head = np.sort(X[:FEWEST_ROWS], axis=0)
    may_count = (head == np.floor(head)).all(axis=0) & (head[1:] != head[:-1]).all(axis=0)
    for column in np.flatnonzero(may_count).tolist():
        table = Table("X", [str(column)], [X[:, column]], len(X))
        if isinstance(reason := classify(ColumnStats(table, 0, read_numbers(table, 0))), str):
            problem = f"Column {column} is used, but may give the labels away ({reason}). Leave it out with "
            return (f"{problem}ignore={[column]}, or keep it with numbers={[column]}.",)
    return ()


def _is_label(title: str, label: str | None) -> bool:
    return normalize_text(title) == "label" or title == (label or "").strip()


def _names(names: Any) -> list[str]:
    several = hasattr(names, "__iter__") and not isinstance(names, str)
    return list(map(str, names if several else [names]))


# Conversion to a Table


def _is_pandas(X: Any) -> bool:
    return hasattr(type(X), "iloc")


def _columns_of(X: Any) -> Titled | None:
    """Return the columns of a data frame or a dict, or None if X is something else."""
    if hasattr(X, "tocsr") or getattr(X, "ndim", 2) != 2:
        return None
    if hasattr(type(X), "collect"):
        raise InputError("A lazy frame has no rows yet. Call its collect() first.")
    if isinstance(X, Mapping) or _is_pandas(X):
        return list(X.items())
    if hasattr(type(X), "column_names"):
        return [(title, X[title]) for title in X.column_names]
    return [(column.name, column) for column in X.iter_columns()] if hasattr(X, "iter_columns") else None


def _are_named(columns: Titled | None) -> bool:
    return any(isinstance(title, str) for title, _ in columns or ())


def _columns_like(Z: Any, titles: Sequence[Any]) -> Titled:
    """Return Z's columns. If they have no names, they get `titles` by position."""
    columns = _columns_of(Z)
    if columns is None:
        rows = np.array(Z, object)
        if not rows.size or (len(titles) == 1 and _texts_of(Z)):
            rows = rows.reshape(-1, len(titles))
        columns = list(enumerate(rows.T)) if rows.ndim == 2 else []
    if _are_named(columns):
        return columns
    if len(columns) != len(titles):
        kind = "a list of strings" if [*titles] == [TEXT] else f"the columns {listed([*map(str, titles)])}"
        raise InputError(f"Z must have rows as X has them. Give {kind}.")
    return [(title, column) for title, (_, column) in zip(titles, columns, strict=True)]


def _texts_of(X: Any) -> list[Any] | None:
    """Return the entries of a flat sequence that holds strings, or None if X is something else."""
    if isinstance(X, str | Mapping | set | frozenset) or not hasattr(X, "__len__"):
        return None
    entries = _entries(X) if len(getattr(X, "shape", "1")) == 1 else []
    flat = not any(isinstance(entry, list | tuple | dict | np.ndarray) for entry in entries)
    return entries if flat and any(isinstance(entry, str) for entry in entries) else None


def _entries(column: Any) -> list[Any]:
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def _as_table(columns: Titled, name: str) -> Table:
    converted = [as_column(column, f"{name}[{title!r}]") for title, column in columns]
    sizes = sorted({len(column) for _, column in columns})
    if len(sizes) > 1:
        raise InputError(f"The columns of {name} have {sizes[0]} to {sizes[-1]} rows. Give each as many.")
    return Table(name, [str(title) for title, _ in columns], converted, max(sizes, default=0))


def as_column(column: Any, name: str) -> Column:
    if isinstance(column, str) or not hasattr(column, "__len__") or getattr(column, "ndim", 1) not in (1, 2):
        raise InputError(f"{name} is no column. Give a sequence with one value or vector for each row.")
    # A list has no type, and a mask or an Arrow dictionary's nulls would be lost in the conversion.
    cells = column
    is_dictionary = hasattr(getattr(column, "type", None), "index_type")
    if not is_dictionary and not isinstance(column, list | tuple | np.ma.MaskedArray):
        cells = values = np.asarray(column)
        if values.ndim == 1 and values.dtype.kind in ARRAY_KINDS:
            return values
    if not is_dictionary and _are_vectors(cells):
        return np.fromiter(cells, object, len(cells))
    entries = [None if not isinstance(e, str) and str(e) in PRINTED_GAPS else e for e in _entries(column)]
    kinds = set(map(type, entries))
    if kinds and kinds <= {bool, np.bool_}:
        return np.array(entries)
    if bool not in kinds and all(issubclass(kind, Real | Decimal | None) for kind in kinds):
        values = np.array([np.nan if entry is None else entry for entry in entries])
        return values if values.dtype.kind in ARRAY_KINDS else as_numbers(values, name)
    return ["\0".join("" if entry is None else str(entry).replace("\0", " ") for entry in entries)]


def _are_vectors(cells: Any) -> bool:
    """Whether they are sequences of floats, or equally long ones of whole numbers."""
    first = next((cell for cell in cells if hasattr(cell, "__len__") and len(cell)), "")
    vector = as_vector(None if isinstance(first, str) else first)
    return len(vector) > 0 and (vector.dtype.kind == "f" or usual_length(cells) > 0)


def _is_numeric(column: Column) -> bool:
    """Whether it has numbers or booleans alone, with no gaps."""
    return isinstance(column, np.ndarray) and column.dtype.kind in "iufb" and not np.isnan(column).any()


# Selecting and appending rows, in the user's own form


def row_count(X: Any) -> int:
    if hasattr(X, "shape"):
        return int(X.shape[0])
    return len(next(iter(X.values()), ()) if isinstance(X, Mapping) else X)


def rows_of(X: Any, rows: Indices | slice) -> Any:
    """Return some rows, by position, as a table of the same kind."""
    if _is_pandas(X):
        return X.iloc[rows]
    if hasattr(X, "tocsr"):
        return X.tocsr()[rows]
    if isinstance(X, Mapping):
        return {title: rows_of(column, rows) for title, column in X.items()}
    if isinstance(rows, slice) or isinstance(X, np.ndarray):
        return X[rows]
    if hasattr(X, "take"):  # pyarrow
        return X.take(rows)
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]


def joined(first: Encoded, Z: Any) -> Any:
    """Return the table behind `first`, in the user's own type, followed by the rows of Z."""
    X = first.given
    if X is None:
        features = _stacked(first.X, encode_like(first, Z).X)
        return replace(first, X=features, lines=None) if first.encoder else features
    if _columns_of(X) is not None:
        return _joined_frame(X, first, Z)
    if (texts := _texts_of(X)) is None:  # An array, some of whose columns were named in the settings.
        X = check_matrix(X, "X")
        return _stacked(X, check_matrix(Z, "Z", X.shape[1], empty=True))
    return _joined_frame(X.to_frame(TEXT) if _is_pandas(X) else {TEXT: texts}, first, Z)[TEXT]


def joined_gram(K: Matrix, Z: Any) -> Matrix:
    """Extend the Gram matrix K. Each row of Z has a new row's kernel with the old rows, then the new ones."""
    Z = dense(check_matrix(Z, "Z"))
    rows = K.shape[0]
    if Z.shape[1] != rows + len(Z):
        raise InputError(
            f"Z has {Z.shape[1]} columns, but a precomputed kernel needs {rows + len(Z)}: K against the rows "
            "of X, and then against those of Z."
        )
    return np.block([[dense(K), Z[:, :rows].T], [Z]])


def _stacked(X: Matrix, Z: Matrix) -> Matrix:
    return stack_rows([X, dense(Z) if isinstance(X, np.ndarray) else Z])


def _joined_frame(X: Any, first: Encoded, Z: Any) -> Any:
    """Append with X's own library, so that a pipeline still finds the types that it knows."""
    titles = [title for title, _ in _columns_of(X) or ()]
    columns = _columns_like(Z, titles)
    table = _as_table(columns, "Z")
    has_same_header = table.header == list(map(str, titles))
    used = {feature.name: feature for feature in first.encoder.features} if first.encoder else {}
    new: dict[int, Any] = {}  # Z's columns, by their position in X. Those that were left out may be missing.
    for position, title in enumerate(first.header or map(str, titles)):
        place = position if has_same_header else table.find(str(titles[position]))
        if place is None:
            if title in used or not first.header:
                raise InputError(f"Z has no column {title!r}. Give it every column that is used in X.")
        elif title in used and used[title].length:
            new[position] = list(read_vectors(table, place, used[title].length))
        elif isinstance(Z, type(X)):
            new[position] = columns[place][1]
        elif isinstance(table.columns[place], np.ndarray):
            new[position] = table.columns[place]
        else:
            new[position] = [cell or None for cell in table.cells(place)]
    if not table.size:
        return X
    if isinstance(X, Mapping):
        return {title: _concat(X[title], new.get(i, [None] * table.size)) for i, title in enumerate(titles)}
    if _is_pandas(X):
        pandas = sys.modules["pandas"]
        index = Z.index if _is_pandas(Z) else range(len(X), len(X) + table.size)
        parts = [X.set_axis(range(len(titles)), axis=1), pandas.DataFrame(new, index)]  # Titles may repeat.
        return pandas.concat(parts).set_axis(X.columns, axis=1)
    named = {titles[position]: column for position, column in new.items()}
    try:
        if hasattr(type(X), "column_names"):
            arrow = sys.modules["pyarrow"]
            return arrow.concat_tables([arrow.table(X), arrow.table(named)], promote_options="permissive")
        return sys.modules["polars"].concat([X, type(X)(named)], how="diagonal_relaxed")
    except Exception as error:  # Each library raises its own exception types.
        raise InputError(f"Z cannot be joined to X ({error}). Give its columns the types of X's.") from error


def _concat(first: Any, second: Any) -> Any:
    are_arrays = type(first) is type(second) is np.ndarray and first.dtype.kind == second.dtype.kind
    return np.concatenate([first, second]) if are_arrays else [*first, *second]
