"""A table of typed columns. Every file and data frame is converted to one before it is encoded."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._base.messages import setting
from ..errors import InputError
from ..inputs import as_numbers
from .cells import listed, normalize_text, unescape_cell

MOST_NUMBERS = 250_000_000  # In a file's cells, and in X: 2 GB.
PRINTED_GAPS = {"nan", "<NA>", "NaT", "None"}  # How the libraries print a missing value.

# An array of numbers, booleans, durations or dates; an array of objects, which are vectors; or text. A string
# for each cell would take several times the memory, so text is a list of blocks: each is one string, the
# cells of some rows joined by zero bytes.
Column: TypeAlias = NDArray[Any] | list[str]


@dataclass(frozen=True)
class Table:
    """Named columns of `size` rows. `name` is what messages call the table."""

    name: str
    header: list[str]
    columns: list[Column]
    size: int

    @property
    def usual_mark(self) -> str:
        """The decimal mark to assume if no cell shows one."""
        return "."

    @cached_property
    def titles(self) -> list[str]:
        """The columns' names. One that has none is named by its position."""
        return [unescape_cell(name) or f"column {place}" for place, name in enumerate(self.header, 1)]

    @property
    def users_columns(self) -> list[int]:
        """All columns but those that refal wrote."""
        return [column for column in range(len(self.header)) if not self.is_ours(column)]

    def is_ours(self, column: int) -> bool:
        return normalize_text(self.header[column]).startswith("refal_")

    def blocks(self, column: int) -> list[str]:
        """Return a column's blocks of text. A typed column is spelt as in a CSV file."""
        values = self.columns[column]
        if isinstance(values, list):
            return values
        if values.dtype == object:  # numpy would round an array, and leave out the middle of a long one.
            lists = (cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in values)
            return ["\0".join("" if cell is None else str(cell) for cell in lists)]
        if values.dtype.kind in "mM":  # The same time must be spelt alike in any unit.
            values = values.astype("M8[s]") if values.dtype.kind == "M" else as_numbers(values, self.name)
        with np.errstate(invalid="ignore"):  # numpy 1.24 warns as it spells NaN.
            return ["\0".join("" if cell in PRINTED_GAPS else cell for cell in values.astype(str).tolist())]

    def cells(self, column: int) -> list[str]:
        return "\0".join(self.blocks(column)).split("\0")

    def cells_or_blanks(self, name: str) -> list[str]:
        column = self.find(name)
        return [""] * self.size if column is None else self.cells(column)

    def find(self, name: str) -> int | None:
        """Return the column of this name, spelt exactly so or else in another case."""
        alike = self._columns_by_name.get(normalize_text(name), [])
        found = [column for column in alike if self.titles[column] == unescape_cell(name)] or alike
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named {name!r}; rename all but one")
        return found[0] if found else None

    @cached_property
    def _columns_by_name(self) -> dict[str, list[int]]:
        columns = defaultdict(list)
        for column, title in enumerate(self.titles):
            columns[normalize_text(title)].append(column)
        return columns

    def no_column(self, name: str, option: str) -> str:
        """Return the message for a setting that names no column."""
        remedy = "give " + setting(option) + f" one of: {listed(self.titles, 40)}"
        return f"{self.name} has no column {name!r}; " + remedy

    def place(self, row: int) -> str:
        return f"row {row} (counted from 0)"

    def refuse(self, row: int, column: int, problem: str) -> InputError:
        """Return an error that names a cell."""
        return InputError(f"{self.name}, {self.place(row)}, column {self.titles[column]!r}: " + problem)


def check_size(name: str, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"{name} has more than {limit:,} {what}, which is the limit; use a part of it")
