"""Delimited text as a header and columns of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ..errors import InputError
from .cells import folded, plain
from .source import MOST_COLUMNS, MOST_NUMBERS, MOST_ROWS, SAVE_AS, Source, check_size

DELIMITERS = "\t;|,"  # Of two that fit equally well the earlier wins, since commas also occur in numbers.
OUR_PREFIX = "refal_"
SAMPLE_ROWS, BLOCK_CELLS, PIECE = 60, 20_000, 2**18
_LINE_END = re.compile(r"\r\n?|\n")

Record = tuple[int, list[str]]  # The line that a row begins on, and its cells.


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

    def cells(self, column: int) -> list[str]:
        return "\0".join(block[column] for block in self.blocks).split("\0")

    def title(self, column: int) -> str:
        return plain(self.header[column]) or f"column {column + 1}"

    def is_ours(self, column: int) -> bool:
        return folded(self.header[column]).startswith(OUR_PREFIX)

    def find(self, name: str) -> int | None:
        """The column of this name, spelt exactly so or else in another case."""
        titles = [self.title(column) for column in range(len(self.header))]
        for spelling in (plain, folded):
            wanted = spelling(name)
            if found := [column for column, title in enumerate(titles) if spelling(title) == wanted]:
                if len(found) > 1:
                    raise InputError(
                        f"{self.name} has {len(found)} columns named {name!r}; rename all but one"
                    )
                return found[0]
        return None

    def refuse(self, row: int, column: int, problem: str) -> InputError:
        place = f"line {self.lines[row]}, column {column + 1} ({self.title(column)!r})"
        return InputError(f"{self.name}, {place}: {problem}")


def read_sheet(source: Source, label: str | None, *, keep_blank: bool = False) -> Sheet:
    """Split the text into cells. `label`, the name of a column, helps to find the header."""
    csv.field_size_limit(2**31 - 1)
    delimiter, sample = max(((each, _sample(source, each)) for each in DELIMITERS), key=lambda c: _fit(c[1]))
    if _fit(sample) == 0:
        delimiter, sample = ",", _sample(source, ",")
    header_line, header = _header(sample, label)
    width, titles = len(header), tuple(record for record in sample if record[0] < header_line)
    check_size(source.name, width, MOST_COLUMNS, "columns")
    body = _body(source, delimiter, header_line, header, keep_blank)
    blocks: list[list[str]] = []
    lines: list[int] = []
    while records := list(islice(body, max(64, BLOCK_CELLS // max(1, width)))):
        lines += [line for line, _ in records]
        blocks.append(list(map("\0".join, zip(*(cells for _, cells in records), strict=True))))
        check_size(source.name, len(lines), MOST_ROWS, "rows")
        check_size(source.name, len(lines) * width, MOST_NUMBERS, "cells")
    if not lines:
        raise InputError(
            f"{source.name} has no data; it needs a line of column names and a line for each row"
        )
    newline = "\r\n" if "\r\n" in source.text[:PIECE] else "\n"
    dialect = delimiter, newline, source.encoding, source.byte_order_mark
    return Sheet(source.name, header, blocks, lines, titles, header_line, *dialect)


def text_lines(text: str) -> Iterator[str]:
    """Yield the lines with their ends, a piece at a time: StringIO takes four bytes for a character."""
    start = 0
    while start < len(text):
        end = found.end() if (found := _LINE_END.search(text, start + PIECE)) else len(text)
        yield from io.StringIO(text[start:end], newline="")
        start = end


def _records(source: Source, delimiter: str, *, strict: bool) -> Iterator[Record]:
    # Leading spaces are kept for writing back, unless they stand before an opening quote.
    spaced = bool(re.search(f'[{delimiter}] +"[^"]', source.text[:PIECE]))
    reader = csv.reader(text_lines(source.text), delimiter=delimiter, skipinitialspace=spaced, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source.name}, line {line}: {error}; check its quotes, or {SAVE_AS}") from error


def _body(
    source: Source, delimiter: str, after: int, header: list[str], keep_blank: bool
) -> Iterator[Record]:
    width, needed = len(header), _extent(header)
    for line, cells in _records(source, delimiter, strict=True):
        if line <= after or cells == header:  # Files that were joined repeat their header.
            continue
        blank = not any(map(str.strip, cells))
        if blank and not keep_blank:
            continue
        if len(cells) != width:
            if not blank and (len(cells) < needed or _extent(cells) > width):
                raise InputError(
                    f"{source.name}, line {line}: {len(cells)} cells, but the header on line {after} has "
                    f"{width}; give every row one cell for each column, and quote a cell that holds "
                    f"{delimiter!r}"
                )
            cells = (cells + [""] * width)[:width]
        yield line, cells


def _sample(source: Source, delimiter: str) -> list[Record]:
    """The first rows that are not blank. Their quotes are checked later, with the right delimiter."""
    filled = (record for record in _records(source, delimiter, strict=False) if _extent(record[1]))
    return list(islice(filled, SAMPLE_ROWS))


def _fit(sample: list[Record]) -> int:
    """How many rows a delimiter splits alike, or 0 if it leaves most of them whole."""
    widths = Counter(len(cells) for _, cells in sample)
    whole = widths.pop(1, 0)
    return max(widths.values(), default=0) if whole <= widths.total() else 0


def _extent(cells: list[str]) -> int:
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def _header(sample: list[Record], label: str | None) -> Record:
    """The first row as wide as the table. Titles above it fill only a cell or two."""
    if not sample:
        return 1, []
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in sample]
    usual = sorted(filled)[len(filled) // 2]
    extent = sorted(_extent(cells) for _, cells in sample)[len(sample) // 2]
    wide = [record for record, count in zip(sample, filled, strict=True) if 2 * count > usual]
    name = folded(label or "label")
    named = (
        record for record in wide[:10] if name in map(folded, record[1]) and len(record[1]) >= min(2, extent)
    )
    return next(named, None) or next(record for record in wide if len(record[1]) >= extent)
