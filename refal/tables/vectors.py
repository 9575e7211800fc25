"""Columns of vectors, such as embeddings. A cell is a sequence of numbers, or text such as "[0.5, 2]"."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.messages import setting
from .._numerics.arrays import Array
from ..inputs import LARGEST
from .table import Table

SAMPLE_CELLS = 100


def as_vector(cell: Any) -> NDArray[Any]:
    """Return a cell's numbers, or none if it is no vector."""
    with suppress(ValueError):
        if isinstance(cell, str) and cell.startswith("[") and cell.endswith("]"):
            return np.array(cell[1:-1].replace(",", " ").split(), float)
        if (vector := np.asarray(cell)).ndim == 1 and vector.dtype.kind in "iuf":
            return vector
    return np.empty(0)


def usual_length(cells: Iterable[Any]) -> int:
    """Return the length of half of the first filled cells, or 0 if they are no vectors.

    Whole numbers may be lists of codes, so all of those must be equally long.
    """
    filled = (cell for cell in cells if hasattr(cell, "__len__") and len(cell))
    vectors = list(map(as_vector, islice(filled, SAMPLE_CELLS)))
    lengths = Counter(map(len, vectors))
    length = max(lengths, key=lengths.__getitem__, default=0)
    share = 1 if all((vector == vector.round()).all() for vector in vectors) else 1 / 2
    return length if length > 1 and lengths[length] >= share * len(vectors) else 0


def vector_length(table: Table, column: int) -> int:
    """Return the length of a column's vectors, or 0 if it holds something else."""
    values = table.columns[column]
    if not isinstance(values, list):
        return usual_length(values) or max(map(len, map(as_vector, values))) if values.dtype == object else 0
    cells = table.cells(column) if any(block.lstrip("\0").startswith("[") for block in values) else []
    length = usual_length(cells)
    return 0 if length == 2 and 2 * len(set(cells)) <= len(cells) else length  # Bins, such as "[0, 10]".


def read_vectors(table: Table, column: int, length: int) -> Array:
    """Return a row for each cell, which must have `length` finite numbers. One with no vector gets zeros."""
    values = table.columns[column]
    matrix = np.zeros((table.size, length))
    for row, vector in enumerate(map(as_vector, table.cells(column) if isinstance(values, list) else values)):
        if len(vector) not in (0, length):
            problem = f"the vector has {len(vector)} numbers"
            problem += f"; give every row {length} numbers from the same model, or leave the column out with "
            raise table.refuse(row, column, problem + setting("ignore", [table.titles[column]]))
        matrix[row, : len(vector)] = vector
    if (is_bad := ~(np.abs(matrix) <= LARGEST).all(axis=1)).any():
        problem = "the vector has a NaN, or an infinite or huge number; compute it again, or remove the row"
        raise table.refuse(int(is_bad.argmax()), column, problem)
    return matrix
