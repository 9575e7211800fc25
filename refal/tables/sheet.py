"""A table as a header and columns of cells, whatever its file's format."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..errors import InputError
from .cells import normalize_text, unescape_cell

MOST_NUMBERS = 250_000_000  # In X, after categories are encoded: 2 GB.
OUR_PREFIX = "refal_"

Record = tuple[int, list[str]]  # The line that a row begins on, and its cells.


class Original(NamedTuple):
    """A workbook or a Parquet file, kept so that it can be given back with all that it holds."""

    suffix: str
    data: bytes
    part: str = ""  # Where in the workbook's archive the sheet is.


@dataclass(frozen=True)
class Sheet:
    """Each block holds some rows, as one string for each column: its cells joined by zero bytes."""

    name: str
    header: list[str]
    blocks: list[list[str]]
    lines: list[int]
    titles: tuple[Record, ...] = ()
    header_line: int = 1
    delimiter: str = ","
    newline: str = "\n"
    encoding: str = "utf-8"
    byte_order_mark: bool = False
    notes: tuple[str, ...] = ()  # For the summary: what was skipped, or read in a way worth knowing.
    roles: Mapping[int, str] = field(default_factory=dict)  # Those that the file itself gives to columns.
    short_rows: Mapping[int, int] = field(default_factory=dict)  # For each number of cells, the first line.
    original: Original | None = None

    def cells(self, column: int) -> list[str]:
        return "\0".join(block[column] for block in self.blocks).split("\0")

    def cells_or_blanks(self, name: str) -> list[str]:
        column = self.find(name)
        return [""] * len(self.lines) if column is None else self.cells(column)

    def title(self, column: int) -> str:
        return unescape_cell(self.header[column]) or f"column {column + 1}"

    def is_ours(self, column: int) -> bool:
        return normalize_text(self.header[column]).startswith(OUR_PREFIX)

    def find(self, name: str) -> int | None:
        """The column of this name, spelt exactly so or else in another case."""
        for spelling, columns in self._columns_by_name.items():
            if found := columns.get(spelling(name)):
                if len(found) > 1:
                    raise InputError(
                        f"{self.name} has {len(found)} columns named {name!r}; rename all but one"
                    )
                return found[0]
        return None

    @cached_property
    def _columns_by_name(self) -> dict[Callable[[str], str], dict[str, list[int]]]:
        index: dict[Callable[[str], str], dict[str, list[int]]] = {}
        for spelling in (unescape_cell, normalize_text):
            index[spelling] = defaultdict(list)
            for column in range(len(self.header)):
                index[spelling][spelling(self.title(column))].append(column)
        return index

    def refuse(self, row: int, column: int, problem: str) -> InputError:
        place = f"line {self.lines[row]}, column {column + 1} ({self.title(column)!r})"
        return InputError(f"{self.name}, {place}: " + problem)


def extent(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def check_size(name: str, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"{name} has more than {limit:,} {what}, which is the limit; use a part of it")
