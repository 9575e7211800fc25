"""The checks on tables, weights and rows that the estimators and the learner add to `refal.inputs`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy

from .._numerics.arrays import Array, Indices, Matrix
from ..errors import InputError
from ..inputs import LARGEST, as_numbers, check_choice, check_number, check_table


def check_matrix(X: Any, name: str, columns: int | None = None, *, empty: bool = False) -> Matrix:
    """Return `check_table`'s result, as a csr_array if it is sparse: on a csr_matrix, * is a product."""
    X = check_table(_times_as_seconds(X, name), name, columns, empty=empty)
    return X if isinstance(X, np.ndarray) else scipy.sparse.csr_array(X)


def _times_as_seconds(X: Any, name: str) -> Any:
    """Convert a polars or pyarrow table by columns if it has times: beside numbers they lose their unit."""
    each_column = getattr(type(X), "iter_columns", None) or getattr(type(X), "itercolumns", None)
    if each_column is None or not any(np.asarray(c[:0]).dtype.kind in "mM" for c in each_column(X)):
        return X
    columns = map(np.asarray, each_column(X))
    return np.column_stack([as_numbers(c, name) if c.dtype.kind in "mM" else c for c in columns])


def column_names(X: Any) -> list[str] | None:
    """Return a pandas, polars or pyarrow table's column names, or None if X has none that are text."""
    names = list(X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def check_column_names(Z: Any, expected: list[str] | None, name: str) -> None:
    """Raise if both tables name their columns, and differently. Columns are matched by position."""
    for position, (given, wanted) in enumerate(zip(column_names(Z) or (), expected or (), strict=False)):
        if given != wanted:
            raise InputError(
                f"{name} has {given!r} as column {position}, where the model has {wanted!r}. "
                "Give the same columns in the same order."
            )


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


def class_factors(class_weight: Any, classes: list[Any], codes: Indices) -> Array:
    """Return the factor that `class_weight` puts on each row, by the rules of scikit-learn's SVC."""
    if not isinstance(class_weight, Mapping):
        check_choice(class_weight, "class_weight (unless a dict)", [None, "balanced"])
        if class_weight is None:
            return np.ones(len(codes))
        return len(codes) / (len(classes) * np.bincount(codes)[codes])
    unknown = [label for label in class_weight if label not in classes]
    # A fold may lack a class, so a spare label is taken for a slip only if some class is left out.
    if unknown and any(label not in class_weight for label in classes):
        raise InputError(f"class_weight has {unknown[0]!r}, but the classes are {classes}. Use those labels.")
    factors = [check_number(class_weight.get(c, 1), f"class_weight[{c!r}]", zero=True) for c in classes]
    return np.array(factors)[codes]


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
