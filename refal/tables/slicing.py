"""The rows of a table in the form that its user gave: an array, a data frame, a dict of columns or a list."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._numerics.arrays import Indices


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
