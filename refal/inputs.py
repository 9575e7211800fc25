"""Checks on what callers pass in. Each error names the argument and the remedy."""

import difflib
import math
from collections.abc import Iterable
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy

from ._numerics.arrays import Array, Indices, Matrix, tiles
from .errors import InputError, InputTypeError

LARGEST = 1e100  # Squares of such numbers, and sums of those, still fit in float64.


def check_matrix(X: Any, name: str, columns: int | None = None, *, empty: bool = False) -> Matrix:
    """Return X as a finite table of numbers, dense or CSR, copying it only if it must be converted."""
    X = _sparse_table(X, name) if hasattr(X, "tocsr") else _dense_table(X, name)
    if empty and X.ndim == 1 and X.size == 0:
        X = X.reshape(0, columns or 0)
    if X.ndim != 2:
        raise InputError(
            f"{name} must be a table with one row per point, but has shape {X.shape}. Reshape your data "
            "with reshape(-1, 1) if it has one feature, or reshape(1, -1) if it is one row."
        )
    if X.shape[1] == 0:
        raise InputError(f"{name} has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    if X.shape[0] == 0 and not empty:
        raise InputError(f"{name} has no rows. Give at least one.")
    if columns is not None and X.shape[1] != columns:
        raise InputError(f"{name} has {X.shape[1]} columns, but {columns} are expected, as in X.")
    _check_finite(X, name)
    return X


def _sparse_table(X: Any, name: str) -> Matrix:
    if X.dtype.kind == "c":
        raise InputError(f"Complex data not supported: give {name} as real numbers.")
    if X.ndim != 2:
        return X
    table = scipy.sparse.csr_array(X, dtype=np.float64, copy=True)
    table.sum_duplicates()
    return table


def _dense_table(X: Any, name: str) -> Matrix:
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    try:
        table = np.asarray(X)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give each the same columns.") from None
    if table.dtype.kind == "c":
        raise InputError(f"Complex data not supported: give {name} as real numbers.")
    if table.dtype in (np.float64, np.float32) or table.dtype.kind in "iu":
        return table  # Scaling converts to float64 a tile at a time, so a memory map stays on disk.
    if table.dtype.kind in "mM":  # A missing date or duration would be cast to −2⁶³.
        return np.where(np.isnat(table), np.nan, table.astype(np.float64))
    try:
        return table.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        for position, cell in np.ndenumerate(table):
            try:
                float(cell)
            except (TypeError, ValueError, OverflowError) as error:
                where = "row {}, column {}".format(*position) if table.ndim == 2 else f"index {position}"
                kind = InputTypeError if isinstance(error, TypeError) else InputError
                raise kind(f"{name} has {cell!r} at {where} ({error}). Encode it as a number.") from None
        raise


def _check_finite(X: Matrix, name: str) -> None:
    for tile in tiles(X.shape[0], X.shape[1]) if isinstance(X, np.ndarray) else [slice(0, None)]:
        values = X[tile] if isinstance(X, np.ndarray) else X.data
        if values.size == 0 or (float(values.min()) >= -LARGEST and float(values.max()) <= LARGEST):
            continue
        bad = int(np.argmin(np.abs(values.astype(np.float64)) <= LARGEST))
        if isinstance(X, np.ndarray):
            row, column = divmod(bad + tile.start * X.shape[1], X.shape[1])
        else:
            row, column = int(np.searchsorted(X.indptr, bad, side="right")) - 1, X.indices[bad]
        value = "NaN" if np.isnan(values.flat[bad]) else f"{values.flat[bad]:g}"
        raise InputError(
            f"{name} has {value} at row {row}, column {column} (counted from 0). Features must be "
            f"finite and at most {LARGEST:g} in size: fill in or drop that value."
        )


def column_names(X: Any) -> list[str] | None:
    """Return a DataFrame's column names, or None if X has none that are text."""
    names = list(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def check_column_names(Z: Any, expected: list[str] | None, name: str) -> None:
    """Raise if both tables name their columns, and differently. Columns are matched by position."""
    for position, (given, wanted) in enumerate(zip(column_names(Z) or (), expected or (), strict=False)):
        if given != wanted:
            raise InputError(
                f"{name} has {given!r} as column {position}, where the model has {wanted!r}. "
                "Give the same columns in the same order."
            )


def check_count(value: Any, name: str, minimum: int = 1) -> int:
    """Return `value` if it is a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, int | Integral) or value < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def check_number(value: Any, name: str, *, zero: bool = False, at_most: float = math.inf) -> float:
    """Return `value` if it is a positive number up to `at_most`, or 0 where `zero` allows that."""
    is_number = isinstance(value, float | Real) and not isinstance(value, bool)
    with suppress(OverflowError):  # A whole number can be too large for a float.
        if is_number and ((zero and value == 0) or 1 / LARGEST <= float(value) <= min(at_most, LARGEST)):
            return float(value)
    span = f"from {1 / LARGEST:g} to {min(at_most, LARGEST):g}"
    raise InputError(f"{name} must be {'0 or ' if zero else ''}a positive number ({span}), not {value!r}.")


def check_choice(value: Any, name: str, choices: Iterable[Any]) -> None:
    """Raise unless `value` is one of `choices`."""
    choices = list(choices)
    if not isinstance(value, str | bool | np.bool_ | None) or value not in choices:
        near = difflib.get_close_matches(str(value), [str(choice) for choice in choices], n=1)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.{hint}")


def check_weights(weights: Any, rows: int, name: str = "sample_weight") -> Array:
    """Return one finite, non-negative weight per row; None means 1 for each."""
    if weights is None:
        return np.ones(rows)
    try:
        values = np.array(weights, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a list of numbers, one per row.") from None
    if values.shape != (rows,):
        raise InputError(f"{name} has shape {values.shape}, but there are {rows} rows. Give one per row.")
    bad = np.flatnonzero(~((values >= 0) & (values <= LARGEST)))
    if len(bad):
        raise InputError(f"{name} is {values[bad[0]]} at row {bad[0]}. Give a finite weight of 0 or more.")
    if not values.any():
        raise InputError(f"{name} is zero for every row. Give at least one row of each class a weight.")
    return values


def check_rows(rows: Any, size: int, name: str = "rows") -> Indices:
    """Return `rows`, one position or several, as positions in a table of `size` rows."""
    try:
        positions = np.asarray(rows)
    except ValueError:
        raise InputError(f"{name} must be a flat list of row positions.") from None
    if positions.ndim > 1 or (positions.size and positions.dtype.kind not in "iu"):
        raise InputError(
            f"{name} must be a flat list of whole numbers, the positions of rows in X. "
            "For a boolean mask, pass numpy.flatnonzero(mask)."
        )
    positions = positions.astype(np.intp).ravel()
    outside = positions[positions.view(np.uintp) >= size]  # Unsigned, a negative position is huge.
    if len(outside):
        raise InputError(f"{name} has {outside[0]}, but the positions in X run from 0 to {size - 1}.")
    return positions
