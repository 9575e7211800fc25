"""A table as Python gives it: an array, a data frame or a list of strings."""

import copy
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.checks import check_matrix
from .._numerics.arrays import Indices, Matrix, dense, stack_rows
from ..errors import InputError
from ..inputs import check_choice
from ..labels import Label, as_labels
from .cells import normalize_text
from .columns import NUMBERS, TEXT, Feature, listed, numbering
from .encoder import ROLES, Encoded, Encoder, fit
from .frames import Frame, columns_of, texts_of
from .settings import MARKS

FEWEST_ROWS = 20  # In a smaller table, a column may well count its rows by chance.
_VECTOR = re.compile(r"\0*\[ *-?\d+\.[-+\d.e, \n]*\](\0|$)")  # Left out as an identifier, it would be missed.


def encode_table(X: Any, y: Any = None, decimal: str | None = None, **overrules: Any) -> Encoded:
    """Return X's features. `overrules` has the columns of each of `ROLES`, and `y` the labels so far."""
    check_choice(decimal, "decimal", [*MARKS, None])
    for role in overrules:
        check_choice(role, "a setting of the columns", ROLES)
    told = [(role, name) for role, names in overrules.items() for name in column_list(names)]
    if isinstance(X, Encoded):
        return X
    frame = _frame(X, "X")
    if frame is None and told:
        if not isinstance(matrix := check_matrix(X, "X"), np.ndarray):
            raise InputError(f"{told[0][0]} is not for a sparse X. Select its columns yourself.")
        frame = Frame.of(list(enumerate(matrix.T)), "X")
    if frame is None or (frame.is_numeric and not told):
        return _as_it_is(X, frame, y)
    if not frame.lines or not frame.header:
        raise InputError("X has no rows or no columns. Give at least one of each.")
    columns = [i for i in range(len(frame.header)) if not frame.is_ours(i)]
    if columns_of(X) is None and not frame.is_numeric:
        roles = {0: TEXT}
    elif frame.is_numeric:
        roles = dict.fromkeys(columns, NUMBERS)
    else:
        roles = {i: "label" for i in columns if _is_label(frame.title(i), y)}
    rows = len(frame.lines)
    pool = np.array([label is None for label in ([None] * rows if y is None else as_labels(y, rows))])
    roles |= _roles(frame, told)
    for column in (i for i in columns if i not in roles and i not in frame.arrays):
        if _VECTOR.match(frame.blocks[0][column]):
            name = frame.title(column)
            raise InputError(
                f"Column {name!r} holds vectors. Give each entry a column, or ignore={[name]!r}."
            )
    encoded = fit(frame, columns, roles, pool, decimal)
    return _from_python(encoded, X, frame)


def encode_again(X: Any, encoder: Encoder | None) -> Encoded:
    """Return the features of a saved learner's table. Without an encoder, every column was a number."""
    if isinstance(X, Encoded):
        return X
    frame = _frame(X, "X")
    if encoder is None:
        return _as_it_is(X, frame, None)
    frame = frame or Frame.of(list(enumerate(np.array(X, object, ndmin=2).T)), "X")
    return _from_python(encoder.apply(frame), X, frame)


def features_like(first: Encoded, Z: Any) -> Matrix:
    """Return the features of more rows."""
    return encode_like(first, Z).X


def encode_like(first: Encoded, Z: Any) -> Encoded:
    """Encode more rows. Columns are matched by name, or else by position."""
    encoder, columns = first.encoder, columns_of(Z)
    named = columns is not None and any(isinstance(title, str) for title, _ in columns)
    if encoder is None or not (named or first.header):
        return Encoded(check_matrix(Z, "Z", first.X.shape[1], empty=True), encoder)
    if columns is None and len(encoder.features) == 1 and encoder.text and (texts := texts_of(Z)):
        columns = [(encoder.features[0].name, texts)]
    elif not named:
        rows = np.array(Z, object)
        if rows.size and (rows.ndim != 2 or rows.shape[1] != len(first.header)):
            kind = (
                "a list of strings" if first.header == (TEXT,) else f"the columns {listed([*first.header])}"
            )
            raise InputError(f"Z must have rows as X has them. Give {kind}.")
        columns = list(zip(first.header, rows.reshape(-1, len(first.header)).T, strict=True))
    frame = Frame.of(columns or [], "Z")
    return encoder.apply(frame) if frame.lines else Encoded(first.X[:0], encoder)


def _frame(X: Any, name: str) -> Frame | None:
    if (columns := columns_of(X)) is None and (texts := texts_of(X)):
        columns = [(TEXT, texts)]
    return None if columns is None else Frame.of(columns, name)


def _as_it_is(X: Any, frame: Frame | None, y: Any) -> Encoded:
    """Keep every column. An encoder is needed only to find them by name in another table."""
    columns = columns_of(X) or []
    matrix = check_matrix(np.column_stack([*X.values()]) if isinstance(X, Mapping) and X else X, "X")
    names = [frame.title(i) for i in range(len(columns))] if frame else []
    named = any(isinstance(title, str) for title, _ in columns)
    encoder = Encoder(tuple(map(Feature, names))) if named else None
    encoded = Encoded(matrix, encoder, index=_index(X))
    return replace(encoded, notices=_suspects(encoded, y))


def _from_python(encoded: Encoded, X: Any, frame: Frame) -> Encoded:
    header = tuple(frame.title(i) for i in range(len(frame.header)))
    return replace(encoded, header=header, index=_index(X))


def _index(X: Any) -> Any:
    return X.index if hasattr(type(X), "iloc") else None


def _suspects(encoded: Encoded, y: Any) -> tuple[str, ...]:
    """Return a notice on the first column that a file's reader would have left out."""
    X = encoded.X
    if not isinstance(X, np.ndarray) or len(X) < FEWEST_ROWS or X.shape[1] < 2:
        return ()
    head = np.sort(X[:FEWEST_ROWS], axis=0)
    whole = (head == np.floor(head)).all(axis=0)
    distinct = (head[1:] != head[:-1]).all(axis=0)
    for column in range(X.shape[1]) if encoded.encoder else np.flatnonzero(whole & distinct).tolist():
        name = encoded.encoder.features[column].name if encoded.encoder else column
        reason = "the labels" if _is_label(str(name), y) else None
        if whole[column] and not reason:
            reason = numbering(str(name), column, X[:, column].astype(np.float64))
        if reason:
            problem = f"Column {name!r} is used, but may give the labels away ({reason}). Leave it out with "
            return (f"{problem}ignore={[name]!r}, or keep it with numbers={[name]!r}.",)
    return ()


def _is_label(title: str, y: Any) -> bool:
    name = getattr(y, "name", None)
    return normalize_text(title) == "label" or (isinstance(name, str) and title == name.strip())


def column_list(names: Any) -> list[str]:
    several = hasattr(names, "__iter__") and not isinstance(names, str)
    return [] if names is None else list(map(str, names if several else [names]))


def _roles(frame: Frame, told: list[tuple[str, str]]) -> dict[int, str]:
    roles: dict[int, str] = {}
    for role, name in told:
        if (column := frame.find(name)) is None:
            titles = listed([frame.title(i) for i in range(len(frame.header))], 40)
            raise InputError(f"X has no column {name!r}. Give {role} one of: {titles}.")
        if roles.setdefault(column, role) != role:
            raise InputError(f"Column {name!r} is in both {roles[column]} and {role}. Choose one.")
    return roles


class _NamedLabels(list[Label | None]):
    """Like a pandas column, these tell by their name which column of the table holds the labels."""

    name: str | None = None


def encode_and_keep(X: Any, y: Any, decimal: str | None = None, **overrules: Any) -> Encoded:
    """Return `encode_table`'s result, with all that it takes to read a longer table in the same way."""
    roles = {role: column_list(names) for role, names in overrules.items() if names is not None}
    name = getattr(y, "name", None)
    settings = {"roles": roles, "decimal": decimal, "label": name if isinstance(name, str) else None}
    table = encode_table(X, y, decimal, **roles)
    return table if table is X else keep(table, X, settings)


def keep(table: Encoded, X: Any, settings: dict[str, Any]) -> Encoded:
    """Add a copy of X, unless it is a plain array, which its features stand for."""
    if table.encoder is None and columns_of(X) is None:
        return replace(table, settings=settings)
    return replace(table, given=copy.copy(X) if hasattr(X, "shape") else copy.deepcopy(X), settings=settings)


def encode_longer(X: Any, labels: Mapping[int, Label], settings: dict[str, Any]) -> Encoded:
    """Encode X as a new learner would, given these labels and the `settings` of a shorter table."""
    if isinstance(X, Encoded):
        return X
    y = _NamedLabels(map(labels.get, range(row_count(X))))
    y.name = settings.get("label")
    return encode_and_keep(X, y, settings.get("decimal"), **settings.get("roles", {}))


def joined(table: Encoded, Z: Any) -> Any:
    """Return the table as it was given, followed by the rows of Z."""
    X = table.given
    if X is None:
        features = _stacked(table.X, features_like(table, Z))
        return replace(table, X=features, lines=None) if table.encoder else features
    if (own := columns_of(X)) is not None:
        return _joined_frame(X, [title for title, _ in own], table, Z)
    if texts_of(X) is None:  # An array, some of whose columns were named in the settings.
        X = check_matrix(X, "X")
        return _stacked(X, check_matrix(Z, "Z", X.shape[1], empty=True))
    if hasattr(type(X), "iloc"):
        return _joined_frame(X.to_frame(TEXT), [TEXT], table, Z)[TEXT]
    return [*(texts_of(X) or ()), *_joined_frame({TEXT: []}, [TEXT], table, Z)[TEXT]]


def joined_gram(K: Matrix, Z: Any) -> Matrix:
    """Return a precomputed kernel with the rows of Z, which list K against the old rows and the new."""
    Z, rows = dense(check_matrix(Z, "Z")), K.shape[0]
    if Z.shape[1] != rows + len(Z):
        raise InputError(
            f"Z has {Z.shape[1]} columns, but a precomputed kernel needs {rows + len(Z)}: K against the rows "
            "of X, and then against those of Z."
        )
    return np.block([[dense(K), Z[:, :rows].T], [Z]])


def _stacked(X: Matrix, Z: Matrix) -> Matrix:
    return stack_rows([X, dense(Z) if isinstance(X, np.ndarray) else Z])


def _joined_frame(X: Any, titles: list[Any], table: Encoded, Z: Any) -> Any:
    """X's own library does the joining, so that a pipeline still finds the types that it knows."""
    new, rows = _columns_for(X, titles, table, Z), row_count(Z)
    if not rows:
        return X
    if isinstance(X, Mapping):
        return {t: _chained(X[t], new.get(i, [None] * rows)) for i, t in enumerate(titles)}
    if hasattr(type(X), "iloc"):
        pandas = sys.modules["pandas"]
        index = Z.index if hasattr(type(Z), "iloc") else range(len(X), len(X) + rows)
        parts = [X.set_axis(range(len(titles)), axis=1), pandas.DataFrame(new, index)]  # Titles may repeat.
        return pandas.concat(parts).set_axis(X.columns, axis=1)
    named = {titles[position]: column for position, column in new.items()}
    try:
        if hasattr(type(X), "column_names"):
            arrow = sys.modules["pyarrow"]
            return arrow.concat_tables([arrow.table(X), arrow.table(named)], promote_options="permissive")
        return sys.modules["polars"].concat([X, type(X)(named)], how="diagonal_relaxed")
    except Exception as error:  # Each library has its own kinds.
        raise InputError(f"Z cannot be joined to X ({error}). Give its columns the types of X's.") from error


def _chained(first: Any, second: Any) -> Any:
    are_arrays = type(first) is type(second) is np.ndarray and first.dtype.kind == second.dtype.kind
    return np.concatenate([first, second]) if are_arrays else [*first, *second]


def _columns_for(X: Any, titles: list[Any], table: Encoded, Z: Any) -> dict[int, Any]:
    """Return Z's columns under their positions in X. Those that were left out may be missing."""
    columns = columns_of(Z) or _unnamed_columns(Z, titles)
    frame = Frame.of(columns, "Z")
    places: list[int | None] = list(range(len(titles)))
    if frame.header != list(map(str, titles)) and any(isinstance(title, str) for title, _ in columns):
        places = [frame.find(str(title)) for title in titles]
    elif len(columns) != len(titles):
        raise InputError(f"Z has {len(columns)} columns, but {len(titles)} are expected, as in X.")
    used = {feature.name for feature in table.encoder.features} if table.encoder else set(map(str, titles))
    for title, place in zip(table.header or map(str, titles), places, strict=True):
        if place is None and (title in used or not table.header):
            raise InputError(f"Z has no column {title!r}. Give it every column that is used in X.")

    def column(place: int) -> Any:
        if isinstance(Z, type(X)):
            return columns[place][1]
        return frame.arrays[place] if place in frame.arrays else [cell or None for cell in frame.cells(place)]

    return {position: column(place) for position, place in enumerate(places) if place is not None}


def _unnamed_columns(Z: Any, titles: list[Any]) -> list[tuple[Any, Any]]:
    rows = np.array(Z, object)
    if rows.ndim == 1 and (not len(rows) or (len(titles) == 1 and texts_of(Z))):
        rows = rows.reshape(-1, len(titles))
    if rows.ndim != 2:
        kind = "a list of strings" if titles == [TEXT] else f"the columns {listed(list(map(str, titles)))}"
        raise InputError(f"Z must have rows as X has them. Give {kind}.")
    return list(enumerate(rows.T))


def row_count(table: Any) -> int:
    if hasattr(table, "shape"):
        return int(table.shape[0])
    return len(next(iter(table.values()), ()) if isinstance(table, Mapping) else table)


def rows_of(table: Any, rows: Indices | slice) -> Any:
    """Return some rows, by position, as a table of the same kind."""
    if hasattr(type(table), "iloc"):
        return table.iloc[rows]
    if hasattr(table, "tocsr"):
        return table.tocsr()[rows]
    if isinstance(table, Mapping):
        return {title: rows_of(column, rows) for title, column in table.items()}
    if isinstance(rows, slice) or isinstance(table, np.ndarray):
        return table[rows]
    if hasattr(table, "take"):  # pyarrow
        return table.take(rows)
    return table[rows] if hasattr(table, "shape") else [table[row] for row in rows]
