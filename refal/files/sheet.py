"""A table as a file holds it, built from the file's rows.

The header is found among the first rows. Each row below it is kept, counted in a note, or refused.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, islice, tee
from statistics import median_high
from typing import Any, NamedTuple, TypeAlias

from ..errors import InputError
from ..tables.cells import MISSING, UNLABELLED, label_key, normalize_text
from ..tables.table import MOST_NUMBERS, Table, check_size
from .source import MOST_COLUMNS, MOST_ROWS

Record: TypeAlias = tuple[int, list[str]]  # The line that a row begins on, and its cells.

BLOCK_CELLS = 20_000
SAMPLE_ROWS, TITLE_ROWS, COMPARED_ROWS = 60, 10, 1000
TOTALS = {"total", "totals", "grand total", "sum", "average", "mean", "summe", "gesamt"}
_NUMBER = re.compile(r"\W*\d[\d., ]*(e[+-]?\d+)?\W*")
_SHORT = "Read with their last cells empty, as they end early"


class Workbook(NamedTuple):
    """A workbook, kept so that it can be written back with all that it holds."""

    suffix: str
    data: bytes
    part: str  # Where in the archive the sheet is.


@dataclass(frozen=True)
class Sheet(Table):
    """A table with its place in a file, and all that it takes to write the file back in the same form."""

    lines: list[int]  # The line on which each row begins.
    preamble: tuple[Record, ...] = ()  # The rows above the header.
    header_line: int = 1
    delimiter: str = ","
    newline: str = "\n"
    encoding: str = "utf-8"
    byte_order_mark: bool = False
    notes: tuple[str, ...] = ()  # For the summary: what was skipped, or read in a way worth knowing.
    roles: Mapping[int, str] = field(default_factory=dict)  # Those that the file itself gives to columns.
    short_rows: dict[int, int] = field(default_factory=dict)  # For each number of cells, the first line.
    workbook: Workbook | None = None
    arrow_table: Any = None  # That of a Parquet file.
    is_grid: bool = True  # Whether a row may be something else: a header, units or totals.
    spelt: Callable[[int], list[str]] | None = None  # Gives a column's `blocks` as the file spells them.

    def blocks(self, column: int) -> list[str]:
        return self.spelt(column) if self.spelt else super().blocks(column)

    @property
    def usual_mark(self) -> str:
        return "," if self.delimiter == ";" else "."

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}"

    def refuse(self, row: int, column: int, problem: str) -> InputError:
        place = f"{self.place(row)}, column {column + 1} ({self.titles[column]!r})"
        return InputError(f"{self.name}, {place}: " + problem)

    def wrong_width(self, line: int, cells: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: {cells} cells, but the header on line {self.header_line} has "
            f"{len(self.header)}; give every row one cell for each column, and quote a cell that holds "
            f"{self.delimiter!r}"
        )


class Cells:
    """A column's cells, split from its blocks on demand. A list of them takes many times the memory."""

    def __init__(self, blocks: list[str]) -> None:
        self._blocks = blocks
        self._starts = [0, *accumulate(block.count("\0") + 1 for block in blocks)]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(block.split("\0") for block in self._blocks)

    def __getitem__(self, row: int) -> str:
        block = bisect_right(self._starts, row) - 1
        return self._blocks[block].split("\0")[row - self._starts[block]]


def extent(cells: list[str]) -> int:
    """Return the number of cells up to the last that is filled."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def build_sheet(
    name: str, records: Iterable[Record], label: str, keep_blank: bool, delimiter: str, numbered: bool = False
) -> Sheet:
    """`label`, the name of a column, helps to find the header. `numbered` rows begin with R's row numbers."""
    records, ahead = tee(row for row in records if keep_blank or len(row[1]) > 1 or extent(row[1]))
    sample = list(islice((record for record in ahead if extent(record[1])), SAMPLE_ROWS))
    del ahead  # Or tee would keep every row for it.
    no_data = InputError(f"{name} has no data; it needs a line of column names and a line for each row")
    if not sample:
        raise no_data
    header_line, header = _find_header(sample, normalize_text(label))
    check_size(name, len(header), MOST_COLUMNS, "columns")
    preamble = tuple(record for record in sample if record[0] < header_line)
    widths = {len(cells) for line, cells in sample if line > header_line and cells != header}
    width = max(len(header), *widths) if len(widths) == 1 else len(header)
    columns: list[list[str]] = [[] for _ in range(width)]
    sheet = Sheet(name, header, [*columns], 0, [], preamble, header_line, delimiter)
    counts = Counter[str]()
    rows = _padded(sheet, (record for record in records if record[0] > header_line), keep_blank, counts)
    while block := list(islice(rows, max(64, BLOCK_CELLS // width))):
        sheet.lines.extend(line for line, _ in block)
        for column, cells in zip(columns, zip(*(cells for _, cells in block), strict=True), strict=True):
            column.append("\0".join(cells))
        check_size(name, len(sheet.lines), MOST_ROWS, "rows")
        check_size(name, len(sheet.lines) * width, MOST_NUMBERS, "cells")
    if not sheet.lines:
        raise no_data
    if counts[_SHORT] == 1:  # A single short row is probably a typo.
        ((length, line),) = sheet.short_rows.items()
        raise sheet.wrong_width(line, length)
    notes = [f"{what}: {count} row{'s' * (count > 1)}." for what, count in counts.items()]
    if preamble:
        notes.append(f"The header is on line {header_line}; what is above it was skipped.")
    sheet = replace(sheet, size=len(sheet.lines), notes=tuple(notes))
    return sheet if width == len(header) else _with_spare_cells(sheet, numbered)


def _padded(sheet: Sheet, rows: Iterable[Record], keep_blank: bool, counts: Counter[str]) -> Iterator[Record]:
    """Yield the data rows at the sheet's width, and count in `counts` those that are skipped or short."""
    header = sheet.header
    width = len(sheet.columns)
    needed = extent(header) if width == len(header) else width
    empty = 0
    for line, cells in rows:
        if cells == header:  # Files that were joined repeat their header.
            counts["Skipped, as they repeat the header"] += 1
        elif not any(map(str.strip, cells)):
            if keep_blank:
                yield line, [""] * width
            else:
                empty += 1
        elif len(cells) > width or (len(cells) < needed and width > len(header)):
            raise sheet.wrong_width(line, len(cells))
        else:
            if empty:  # Those at the end are only a spreadsheet's margin.
                counts["Skipped, as all their cells are empty"] += empty
                empty = 0
            if len(cells) < needed:
                counts[_SHORT] += 1
                sheet.short_rows.setdefault(len(cells), line)
            yield line, cells + [""] * (width - len(cells))


def _with_spare_cells(sheet: Sheet, numbered: bool) -> Sheet:
    """Every row is longer than the header: it begins with its name, as in R, or ends with delimiters."""
    named, width = len(sheet.header), len(sheet.columns)
    first = sheet.cells(0)
    filled = any(cell.strip() for column in range(named, width) for cell in sheet.cells(column))
    distinct = len(set(first)) == len(first) > 1 and all(map(str.strip, first))
    may_be_names = width == named + 1 and distinct and float not in map(type, map(label_key, first))
    if not may_be_names:
        if filled:
            raise sheet.wrong_width(sheet.lines[0], width)
        return replace(sheet, columns=sheet.columns[:named])
    if not filled and not numbered:
        raise InputError(
            f"{sheet.name}, line {sheet.header_line}: the header is one cell short of every row; add a "
            f"{sheet.delimiter!r} at its start if each row begins with its name, and otherwise at its end"
        )
    note = "The header is one cell short, so each row's first cell is taken for its name."
    return replace(sheet, header=["", *sheet.header], roles={0: "id"}, notes=(*sheet.notes, note))


def _find_header(sample: list[Record], name: str) -> Record:
    """Return the first row as wide as the table, or a later one with the `name` of the labels' column."""
    rows = [cells for _, cells in sample]
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in rows]
    usual = median_high(filled)
    width = median_high(map(extent, rows))
    wide = [place for place, count in enumerate(filled) if 2 * count > usual]
    first = next((place for place in wide if len(rows[place]) >= width), wide[0])
    for place in wide[:TITLE_ROWS]:
        if name in map(normalize_text, rows[place]) and len(rows[place]) >= min(2, width):
            if place <= first or _share_of_data(rows, place, but=name) < 0.5:
                return sample[place]
        elif place >= first and _share_of_data(rows, place) > 0.5:
            break  # Below data, the name is a value.
    lacks_a_name = first > 0 and len(rows[first - 1]) == len(rows[first]) - 1 > 1  # For R's row names.
    return sample[first - 1 if lacks_a_name and _share_of_data(rows, first) > 0.5 else first]


def _share_of_data(rows: list[list[str]], place: int, but: str = "") -> float:
    """The share of a row's cells that are like those below them."""
    alike = [
        _is_like(cell, [below[column] for below in rows[place + 1 :] if column < len(below)])
        for column, cell in enumerate(rows[place][:SAMPLE_ROWS])
        if normalize_text(cell) not in ("", but)
    ]
    return sum(alike) / max(1, len(alike))


def _is_like(cell: str, below: list[str]) -> bool:
    if _NUMBER.fullmatch(normalize_text(cell)) and _are_numbers(below):
        return True
    return label_key(cell) in map(label_key, set(below))


def _are_numbers(cells: list[str]) -> bool:
    texts = [text for text in map(normalize_text, cells[:SAMPLE_ROWS]) if text not in MISSING]
    return 2 * sum(bool(_NUMBER.fullmatch(text)) for text in texts) > len(texts)


def check_header(sheet: Sheet, label: str) -> None:
    """Refuse a first row that is data, which would be lost.

    A word is a name if it heads numbers, nothing or the labels. Above other text it may be one more value.
    """
    named = [column for column, title in enumerate(sheet.header) if normalize_text(title) not in MISSING]
    target = sheet.find(label)
    alike = 0
    for column in named:
        below = sheet.cells(column)[:COMPARED_ROWS]
        filled = [cell for cell in below if normalize_text(cell) not in MISSING]
        if _is_like(sheet.header[column], below):
            alike += 1
        elif column == target or not filled or _are_numbers(filled):
            return
        elif column == named[-1] and 2 * len(set(filled)) <= len(filled):
            return  # Such as a column of classes.
    if alike and 2 * alike >= len(named):
        raise InputError(
            f"{sheet.name}, line {sheet.header_line} holds data; put a line of column names above it, with "
            "a name for each column that is no number"
        )


def check_no_later_header(sheet: Sheet, label: str) -> None:
    """Refuse a table without labels if one of its first rows names them, and so may be the real header."""
    for column in range(len(sheet.header)):
        block = sheet.blocks(column)[0]
        if label in (top := [normalize_text(cell) for cell in block.split("\0")[:TITLE_ROWS]]):
            problem = (
                f"this cell is {label!r}, but the header on line {sheet.header_line} has no such column; add "
                "an empty one, or remove the lines above this one if it is the header"
            )
            raise sheet.refuse(top.index(label), column, problem)


def check_units(sheet: Sheet) -> None:
    """Refuse a first row that has units or dashes where the other rows have numbers, and nothing else."""
    first = [normalize_text(sheet.blocks(i)[0].partition("\0")[0]) for i in range(len(sheet.header))]
    marked = [column for column, text in enumerate(first) if text not in UNLABELLED]
    if len(marked) < 2 or any(_NUMBER.fullmatch(first[column]) for column in marked):
        return
    for column in marked:
        below = sheet.cells(column)[1:COMPARED_ROWS]
        may_be_unit = _are_numbers(below) or first[column] in MISSING
        if not may_be_unit or first[column] in map(normalize_text, below):
            return
    problem = f"{first[marked[0]]!r} is in a row of units or dashes, and no data; remove the row"
    raise sheet.refuse(0, marked[0], problem)


def check_footer(sheet: Sheet, target: int | None) -> None:
    """Refuse a last row of totals, which would be a far outlier."""
    last = [sheet.blocks(i)[-1].rpartition("\0")[2] for i in range(len(sheet.header))]
    column = next((i for i, cell in enumerate(last) if cell.strip() and not sheet.is_ours(i)), target)
    if column is None or column == target or (word := normalize_text(last[column]).rstrip(":")) not in TOTALS:
        return
    is_labelled = target is not None and last[target].strip()
    if not is_labelled and word not in map(normalize_text, set(sheet.cells(column)[:-1])):
        problem = f"{last[column]!r} marks a row that sums up the others; remove the row, or reword the cell"
        raise sheet.refuse(-1, column, problem)
