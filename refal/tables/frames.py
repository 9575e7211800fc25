"""A data frame as a sheet: pandas, polars, pyarrow or a dict of columns, by their methods."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._numerics.arrays import Array, Mask
from ..errors import InputError
from ..inputs import as_numbers
from .sheet import Sheet

Column: TypeAlias = NDArray[Any] | list[str]
TYPED = "iufbmM"  # numpy's kinds of numbers, booleans, durations and dates.
_GAPS = {"nan", "<NA>", "NaT", "None"}  # As the libraries print a missing value.


@dataclass(frozen=True)
class Frame(Sheet):
    """Its cells are those of its CSV. Typed columns stay arrays, so they are never printed and parsed."""

    arrays: dict[int, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: list[tuple[Any, Any]], name: str) -> "Frame":
        """Read columns, each with its title. `name` is the table's in messages."""
        header = [str(title) for title, _ in columns]
        read = [_read(column, f"{name}[{title!r}]") for title, column in columns]
        sizes = sorted({len(column) for column in read})
        if len(sizes) > 1:
            raise InputError(f"The columns of {name} have {sizes[0]} to {sizes[-1]} rows. Give each as many.")
        arrays = {i: column for i, column in enumerate(read) if isinstance(column, np.ndarray)}
        block = ["" if isinstance(column, np.ndarray) else "\0".join(column) for column in read]
        return cls(name, header, [block], list(range(max(sizes, default=0))), arrays=arrays)

    @property
    def is_numeric(self) -> bool:
        """Whether it is an array in all but its type: numbers alone, or dates alone, with no gaps."""
        arrays = self.arrays.values()
        if len(arrays) < len(self.header) or len({values.dtype.kind == "M" for values in arrays}) > 1:
            return False
        return not any(np.isnan(values).any() for values in arrays)

    def cells(self, column: int) -> list[str]:
        if (values := self.arrays.get(column)) is None:
            return super().cells(column)
        if values.dtype.kind in "mM":  # The unit must not show.
            values = values.astype("M8[s]") if values.dtype.kind == "M" else as_numbers(values, self.name)
        with np.errstate(invalid="ignore"):  # numpy 1.24 warns as it spells NaN.
            return ["" if cell in _GAPS else cell for cell in values.astype(str).tolist()]

    def numbers(self, column: int, *, told: bool) -> tuple[Array, Mask] | None:
        """Return a typed column's numbers, and which cells are words: booleans and dates, unless told."""
        if (typed := self.arrays.get(column)) is None:
            return None
        values = as_numbers(typed, self.name).astype(np.float64, copy=False)
        words = ~np.isnan(values) & (typed.dtype.kind in "bM" and not told)
        return np.where(words, np.nan, values), words

    def refuse(self, row: int, column: int, problem: str) -> InputError:
        return InputError(
            f"{self.name}, row {row} (counted from 0), column {self.title(column)!r}: " + problem
        )


def columns_of(X: Any) -> list[tuple[Any, Any]] | None:
    """Return each column with its title, or None if X is no data frame."""
    if hasattr(X, "tocsr") or getattr(X, "ndim", 2) != 2:
        return None
    if hasattr(type(X), "collect"):
        raise InputError("A lazy frame has no rows yet. Call its collect() first.")
    if isinstance(X, Mapping) or hasattr(type(X), "iloc"):
        return list(X.items())
    if hasattr(type(X), "column_names"):
        return [(title, X[title]) for title in X.column_names]
    return [(column.name, column) for column in X.iter_columns()] if hasattr(X, "iter_columns") else None


def texts_of(X: Any) -> list[Any] | None:
    """Return the entries of a flat sequence that holds strings, or None if X is something else."""
    if isinstance(X, str) or not hasattr(X, "__len__") or len(getattr(X, "shape", "1")) != 1:
        return None
    if isinstance(X, Mapping | set | frozenset):
        return None
    entries = _entries(X)
    flat = not any(isinstance(entry, list | tuple | dict | np.ndarray) for entry in entries)
    return entries if flat and any(isinstance(entry, str) for entry in entries) else None


def _entries(column: Any) -> list[Any]:
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def _read(column: Any, name: str) -> Column:
    if isinstance(column, str) or not hasattr(column, "__len__") or getattr(column, "ndim", 1) != 1:
        raise InputError(f"{name} is no column. Give a sequence with one value for each row.")
    # A list has no type, and a mask or a dictionary's nulls would be lost in the conversion.
    listed = isinstance(column, list | tuple | np.ma.MaskedArray)
    if not listed and not hasattr(getattr(column, "type", None), "index_type"):
        values = np.asarray(column)
        if values.ndim == 1 and values.dtype.kind in TYPED:
            return values
    entries = _entries(column)
    entries = [None if not isinstance(e, str) and str(e) in _GAPS else e for e in entries]
    kinds = set(map(type, entries))
    if kinds and kinds <= {bool, np.bool_}:
        return np.array(entries)
    if bool not in kinds and all(issubclass(kind, Real | Decimal | None) for kind in kinds):
        values = np.array([np.nan if entry is None else entry for entry in entries])
        return values if values.dtype.kind in TYPED else as_numbers(values, name)
    return ["" if entry is None else str(entry).replace("\0", " ") for entry in entries]
