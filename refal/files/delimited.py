"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, dropwhile, islice

from ..errors import InputError
from ..tables.cells import as_text, normalize_text
from .sheet import SAMPLE_ROWS, TITLE_ROWS, Record, Sheet, build_sheet, extent
from .source import PIECE, SAVE_AS, Source, text_lines

DELIMITERS = "\t;|,"  # Of two that fit equally well the earlier wins, since commas also occur in numbers.
_QUOTED = '"[^"]*(?:""[^"]*)*"?'
_QUOTED_CELL = re.compile(rf"(?<![^{DELIMITERS}\r\n]){_QUOTED}")
_QUOTES = "a cell that begins with a quote must end with one, and have any quotes inside it doubled"


def read_delimited(source: Source, label: str, keep_blank: bool = False) -> Sheet:
    """Split the text into cells. `label`, the name of a column, helps to find the delimiter."""
    csv.field_size_limit(2**31 - 1)
    delimiter = _delimiter(source, normalize_text(label))
    quoting = delimiter != "\t" or not _quotes_are_text(source)
    records = _records(source, delimiter, quoting=quoting)
    # R quotes its row numbers, and no other numbers.
    numbered = bool(re.search(rf'(?m)^"\d+"(.*[{delimiter}])-?\d', source.text[:PIECE]))
    sheet = build_sheet(source.name, records, label, keep_blank, delimiter, numbered)
    notes = [] if quoting else ["Quotes were read as text, since they do not enclose cells."]
    if breaks := sum(block.count("\n") for column in sheet.columns for block in column):
        notes.append(f"Line breaks within quoted cells, which begin no new row: {breaks}.")
    return replace(
        sheet,
        notes=(*sheet.notes, *notes),
        newline="\r\n" if "\r\n" in source.text[:PIECE] else "\n",
        encoding=source.encoding,
        byte_order_mark=source.byte_order_mark,
    )


def _records(source: Source, delimiter: str, quoting: bool = True, strict: bool = True) -> Iterator[Record]:
    # Leading spaces are kept for writing back, unless they stand before an opening quote.
    outside_quotes = re.sub(rf"(?<![^{delimiter}\r\n]){_QUOTED}", "x", source.text[:PIECE])
    reader = csv.reader(
        text_lines(source.text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        skipinitialspace=quoting and bool(re.search(f'[{delimiter}] +"', outside_quotes)),
        strict=strict,
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source.name}, line {line}: {_QUOTES}; correct it, or {SAVE_AS}") from error


def _delimiter(source: Source, label: str) -> str:
    """Prefer a delimiter that sets the label's name apart, and then one that splits most rows alike."""
    bare = source._replace(text=_QUOTED_CELL.sub(lambda cell: _masked(cell[0], label), source.text[:PIECE]))
    merits = {}
    for delimiter in DELIMITERS:
        rows = (cells for _, cells in _records(bare, delimiter, strict=False) if extent(cells))
        sample = list(islice(rows, SAMPLE_ROWS))
        split = [cells for cells in sample if len(cells) > 1]
        named = any(label in map(normalize_text, cells) for cells in split[:TITLE_ROWS])
        if named or 0 < len(sample) <= 2 * len(split):
            widths = Counter(map(len, split))
            usual, alike = widths.most_common(1)[0]
            first = len(split[0])
            merits[delimiter] = named, alike + widths[first] * (first > usual)  # Rows may end early.
    return max(merits, key=merits.__getitem__, default=",")


def _masked(quoted: str, label: str) -> str:
    """Hide a quoted cell, so that its delimiters are not counted, unless it is the label's name."""
    return quoted if normalize_text(quoted[1:-1].replace('""', '"')) == label else "x"


def _quotes_are_text(source: Source) -> bool:
    """Whether a TSV is of the kind that has a row on each line and quotes nothing, and that matters.

    Read as a spreadsheet's, its stray quotes would fail, or swallow the rows between two of them.
    """
    if '"' not in source.text:
        return False
    lines = dropwhile(lambda line: "\t" not in line, text_lines(source.text))
    if source.text.startswith('"') or next(lines, "").startswith('"'):
        return False
    if any("\t" not in line and line.strip() for line in lines):
        return False
    try:
        cells = (cell for _, cells in _records(source, "\t") for cell in cells)
        return any("\t" in cell and ("\n" in cell or "\r" in cell) for cell in cells)
    except InputError:
        return True


def write_delimited(sheet: Sheet, header: list[str], rows: Iterable[Sequence[str]]) -> bytes:
    """Return the text of `header` and `rows`, under the sheet's preamble and in its dialect."""
    # Before Python 3.13, csv.writer leaves a lone carriage return unquoted.
    special = re.compile(f'["\r\n{sheet.delimiter}]|^\ufeff')

    def line(cells: Sequence[str]) -> str:
        joined = "".join(cells)
        if any(mark in joined for mark in f'"\r\n{sheet.delimiter}\ufeff'):
            cells = [_quoted(cell) if special.search(cell) else cell for cell in cells]
        return sheet.delimiter.join(cells) + sheet.newline

    top = [[*map(as_text, cells)] for cells in [*(cells for _, cells in sheet.preamble), header]]
    text = "".join(map(line, chain(top, rows)))
    if sheet.delimiter == "\t" and _quotes_are_text(Source(sheet.name, text, sheet.encoding, False)):
        text = _quoted(top[0][0]) + text[len(line(top[0][:1])) - len(sheet.newline) :]  # Shows they are not.
    try:
        return ("\ufeff" * sheet.byte_order_mark + text).encode(sheet.encoding)
    except UnicodeError as error:
        raise InputError(f"a label does not fit {sheet.encoding}; for {sheet.name}, {SAVE_AS}") from error


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'
