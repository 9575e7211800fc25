"""A table that is kept as its user gave it, so that it can be encoded afresh when more rows arrive."""

import copy
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.checks import check_matrix
from .._numerics.arrays import Matrix, dense, stack_rows
from ..errors import InputError
from ..labels import Label
from .columns import TEXT, listed
from .encoder import Encoded
from .frames import Frame, columns_of, texts_of
from .given import column_list, encode_table, features_like
from .slicing import row_count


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
