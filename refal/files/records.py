"""From a file's rows of cells to a Sheet. Each row is kept, counted in a note, or refused by its line."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from ..errors import InputError
from ..tables.cells import label_key
from ..tables.sheet import MOST_NUMBERS, Record, Sheet, check_size, extent
from .header import SAMPLE_ROWS, find_header
from .source import MOST_COLUMNS, MOST_ROWS

BLOCK_CELLS = 20_000
_SHORT = "Read with their last cells empty, as they end early"


def sheet_of(
    name: str,
    records: Iterator[Record],
    label: str | None,
    delimiter: str = ",",
    *,
    keep_blank: bool = False,
    numbered: bool = False,
) -> Sheet:
    """`label`, the name of a column, helps to find the header. `numbered` rows begin with R's row numbers."""
    top: list[Record] = []
    sample: list[Record] = []
    for record in records:
        if extent(record[1]):
            sample.append(record)
        if sample and (keep_blank or len(record[1]) > 1 or record is sample[-1]):
            top.append(record)
        if len(sample) == SAMPLE_ROWS:
            break
    no_data = InputError(f"{name} has no data; it needs a line of column names and a line for each row")
    if not sample:
        raise no_data
    header_line, header = find_header(sample, label)
    check_size(name, len(header), MOST_COLUMNS, "columns")
    titles = tuple(record for record in sample if record[0] < header_line)
    sheet = Sheet(name, header, [], [], titles, header_line, delimiter)
    below = [cells for line, cells in sample if line > header_line and cells != header]
    widths = {len(cells) for cells in below}
    width = max(len(header), *widths) if len(widths) == 1 else len(header)
    body = _Body(sheet, width, keep_blank)
    rows = body.rows(record for record in chain(top, records) if record[0] > header_line)
    while block := list(islice(rows, max(64, BLOCK_CELLS // width))):
        sheet.lines.extend(line for line, _ in block)
        sheet.blocks.append(list(map("\0".join, zip(*(cells for _, cells in block), strict=True))))
        check_size(name, len(sheet.lines), MOST_ROWS, "rows")
        check_size(name, len(sheet.lines) * width, MOST_NUMBERS, "cells")
    if not sheet.lines:
        raise no_data
    sheet = body.reported()
    return sheet if width == len(header) else _with_spare_cells(sheet, width, numbered)


class _Body:
    """Brings the rows under the header to one width, and counts those that differ."""

    def __init__(self, sheet: Sheet, width: int, keep_blank: bool) -> None:
        self.sheet, self.width, self.keep_blank = sheet, width, keep_blank
        self.counts = Counter[str]()
        self.short_rows: dict[int, int] = {}

    def rows(self, records: Iterable[Record]) -> Iterator[Record]:
        header, width = self.sheet.header, self.width
        needed = extent(header) if width == len(header) else width
        empty = 0
        for line, cells in records:
            if cells == header:  # Files that were joined repeat their header.
                self.counts["Skipped, as they repeat the header"] += 1
            elif not any(map(str.strip, cells)):
                if self.keep_blank:
                    yield line, [""] * width
                else:
                    empty += len(cells) > 1
            elif len(cells) > width or (len(cells) < needed and width > len(header)):
                raise wrong_width(self.sheet, line, len(cells))
            else:
                if empty:  # Those at the end are only a spreadsheet's margin.
                    self.counts["Skipped, as all their cells are empty"] += empty
                    empty = 0
                if len(cells) < needed:
                    self.counts[_SHORT] += 1
                    self.short_rows.setdefault(len(cells), line)
                yield line, cells + [""] * (width - len(cells))

    def reported(self) -> Sheet:
        if self.counts[_SHORT] == 1:  # A program leaves cells off by a rule, and a person by a slip.
            ((cells, line),) = self.short_rows.items()
            raise wrong_width(self.sheet, line, cells)
        notes = [f"{what}: {count} row{'s' * (count > 1)}." for what, count in self.counts.items()]
        if self.sheet.titles:
            notes.append(f"The header is on line {self.sheet.header_line}; what is above it was skipped.")
        return replace(self.sheet, notes=tuple(notes), short_rows=self.short_rows)


def wrong_width(sheet: Sheet, line: int, cells: int) -> InputError:
    return InputError(
        f"{sheet.name}, line {line}: {cells} cells, but the header on line {sheet.header_line} has "
        f"{len(sheet.header)}; give every row one cell for each column, and quote a cell that holds "
        f"{sheet.delimiter!r}"
    )


def _with_spare_cells(sheet: Sheet, width: int, numbered: bool) -> Sheet:
    """Every row is longer than the header: it begins with its name, as in R, or ends with delimiters."""
    named, first = len(sheet.header), sheet.cells(0)
    filled = any(cell.strip() for column in range(named, width) for cell in sheet.cells(column))
    distinct = len(set(first)) == len(first) > 1 and all(map(str.strip, first))
    may_be_names = width == named + 1 and distinct and float not in map(type, map(label_key, first))
    if not may_be_names:
        if filled:
            raise wrong_width(sheet, sheet.lines[0], width)
        return replace(sheet, blocks=[block[:named] for block in sheet.blocks])
    if not filled and not numbered:
        raise InputError(
            f"{sheet.name}, line {sheet.header_line}: the header is one cell short of every row; add a "
            f"{sheet.delimiter!r} at its start if each row begins with its name, and otherwise at its end"
        )
    note = "The header is one cell short, so each row's first cell is taken for its name."
    return replace(sheet, header=["", *sheet.header], roles={0: "id"}, notes=(*sheet.notes, note))
