"""A table as Python gives it: an array, a data frame or a list of strings."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.checks import check_matrix
from .._numerics.arrays import Matrix
from ..errors import InputError
from ..inputs import check_choice
from ..labels import as_labels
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
