"""Checks on what callers pass in. Each error names the argument and the remedy."""

import difflib
from collections.abc import Iterable
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, InputTypeError

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
LARGEST = 1e100  # Squares of such numbers, and sums of those, still fit in float64.


def dense(X: Any) -> Array:
    """Return an array or a sparse table as an array."""
    return X if isinstance(X, np.ndarray) else X.toarray()


def check_table(X: Any, name: str, columns: int | None = None, *, empty: bool = False) -> Any:
    """Return X as a table of finite numbers: an array, or a CSR copy if X is sparse."""
    X = as_numbers(X, name)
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
    if hasattr(X, "tocsr"):
        X = X.tocsr(copy=True)
        X.data = X.data.astype(np.float64, copy=False)
        X.sum_duplicates()
    if X.size and not -LARGEST <= float(X.min()) <= float(X.max()) <= LARGEST:
        ends = np.column_stack([dense(X.min(axis=1)), dense(X.max(axis=1))]).astype(np.float64)
        row = np.argmin(np.abs(ends).max(axis=1) <= LARGEST)
        cells = dense(X[[row]])[0].astype(np.float64)
        column = np.argmin(np.abs(cells) <= LARGEST)
        value = "NaN" if np.isnan(cells[column]) else f"{cells[column]:g}"
        raise InputError(
            f"{name} has {value} at row {row}, column {column} (counted from 0). Features must be "
            f"finite and at most {LARGEST:g} in size: fill in or drop that value."
        )
    return X


def as_numbers(X: Any, name: str) -> Any:
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    try:
        table = X if hasattr(X, "tocsr") else np.asarray(X)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give each the same columns.") from None
    if table.dtype.kind == "c":
        raise InputError(f"Complex data not supported: give {name} as real numbers.")
    if hasattr(X, "tocsr") or table.dtype in (np.float64, np.float32) or table.dtype.kind in "iu":
        return table  # Unconverted, so that a memory map stays on disk.
    if table.dtype.kind in "mM":  # Seconds, rounded alike from any unit. NaT makes the second term NaN.
        whole = table.astype(f"{table.dtype.kind}8[s]")
        rest = (table - whole.astype(table.dtype)).astype("m8[ns]")
        return whole.astype(np.float64) + rest / np.timedelta64(1, "s")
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


def check_count(value: Any, name: str, minimum: int = 1) -> int:
    """Return `value` if it is a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, int | Integral) or value < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def check_number(value: Any, name: str, *, zero: bool = False, at_most: float = LARGEST) -> float:
    """Return `value` if it is a positive number up to `at_most`, or 0 where `zero` allows that."""
    is_number = isinstance(value, float | Real) and not isinstance(value, bool)
    with suppress(OverflowError):  # A whole number can be too large for a float.
        if is_number and ((zero and value == 0) or 1 / LARGEST <= float(value) <= at_most):
            return float(value)
    span = f"from {1 / LARGEST:g} to {at_most:g}"
    raise InputError(f"{name} must be {'0 or ' if zero else ''}a positive number ({span}), not {value!r}.")


def check_choice(value: Any, name: str, choices: Iterable[Any]) -> None:
    """Raise unless `value` is one of `choices`."""
    choices = list(choices)
    if not isinstance(value, str | bool | np.bool_ | None) or value not in choices:
        near = difflib.get_close_matches(str(value), [str(choice) for choice in choices], n=1)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.{hint}")


def check_problem(K: Any, y: Any, costs: Any, name: str, further_rows: int | None = 0) -> None:
    """Raise unless a solver has labels of ±1, a cost for each, and K on those rows and any further ones."""
    if not isinstance(y, np.ndarray) or y.ndim != 1 or y.dtype.kind not in "if" or (np.abs(y) != 1).any():
        raise InputError("y must be an array of −1 and +1. For 0 and 1, give numpy.where(y == 1, 1.0, -1.0).")
    check_costs(costs, name, len(y))
    size = len(K.diagonal())
    if size < len(y) or further_rows not in (None, size - len(y)):
        raise InputError(f"K has {size} rows, for {len(y)} labels and {further_rows or 0} hints. Match them.")


def check_costs(costs: Any, name: str, rows: int | None = None) -> None:
    """Raise unless `costs` is an array with a number of 0 or more for each row."""
    if not isinstance(costs, np.ndarray) or costs.ndim != 1 or rows not in (None, len(costs)):
        raise InputError(f"{name} must be an array with a number for each row. Use numpy.full(rows, value).")
    if not (costs >= 0).all():
        raise InputError(f"{name} has {costs.min()} at row {costs.argmin()}. Give numbers of 0 or more.")
