"""Read an Excel workbook's sheet through openpyxl, as the CSV that a spreadsheet would save of it."""

import io
import re
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np

from .._base.messages import setting
from ..errors import InputError
from ..tables.cells import normalize_text
from ..tables.numbers import MARKS, shown_mark
from ..tables.table import MOST_NUMBERS, Column, check_size
from .sheet import COMPARED_ROWS, SAMPLE_ROWS, Record, Sheet, Workbook, build_sheet, extent
from .source import MOST_ROWS, MOST_WORKBOOK_BYTES, Settings, needing, parsing

SUFFIXES = (".xlsx", ".xlsm")
_FORMULA = re.compile(
    rb"<(?:\w+:)?c\b([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v\b[^>]*>([^<]*))?"
)
_NO_DIGITS = re.compile(r'"[^"]*"|\[[^]]*\]|[\\_*].')  # In a number format: text, colours and padding.
_DATE = re.compile(r"(\d{4}-\d\d-\d\d( [\d:.]{8,15})?)?")
_ASIAN_DATES = {*range(27, 37), *range(50, 59), *range(71, 82)}  # Built-in formats that openpyxl lacks.
_RESPELT = {  # The namespaces of a strict workbook, and an escaped "_x", which openpyxl would unescape early.
    b"purl.oclc.org/ooxml/spreadsheetml/main": b"schemas.openxmlformats.org/spreadsheetml/2006/main",
    b'purl.oclc.org/ooxml/officeDocument/relationships"': (
        b'schemas.openxmlformats.org/officeDocument/2006/relationships"'
    ),
    b"_x005F_x": b"_x005f__x0078_",
}


def library() -> Any:
    with needing("openpyxl"):
        import openpyxl.utils.escape
    return openpyxl


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04") and b"[Content_Types].xml" in data


def read_workbook(
    name: str, data: bytes, settings: Settings, is_second: bool, label: str, keep_blank: bool
) -> Sheet:
    """A row's line is its number. A second file need not have the sheet that `settings` names."""
    excel = library().reader.excel
    with parsing(name, "workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are of styles and drawings that openpyxl could not write back.
        reader = excel.ExcelReader(_respelt(name, data), read_only=True, data_only=True, keep_links=False)
        reader.read()
        book, archive = reader.wb, reader.archive
        book._date_formats = {
            *book._date_formats,
            *(i for i, style in enumerate(book._cell_styles) if style.numFmtId in _ASIAN_DATES),
        }
        for each in book.worksheets:
            each.reset_dimensions()  # Some programs state them wrongly, which would cut the table short.
        names = map(normalize_text, book.sheetnames)
        is_absent = is_second and normalize_text(settings.sheet or "") not in names
        chosen = _choose(name, book.worksheets, label, None if is_absent else settings.sheet)
        xml = archive.read(chosen._worksheet_path)
        _check_computed(name, xml, archive.read(reader.parser.workbook_part_name))
        merged = merged_ranges(xml)
        values = (value for row in islice(chosen.values, COMPARED_ROWS) for value in row)
        # Typed numbers are spelt with the decimal mark of those among the text.
        votes = Counter(shown_mark(value) for value in values if isinstance(value, str))
        mark = MARKS.get(settings.decimal or "", "," if votes[","] > votes["."] else ".")
        records = list(_records(name, chosen, mark))
        has_macros = b"macroEnabled" in archive.read("[Content_Types].xml")
    width = max((len(cells) for _, cells in records), default=0)
    check_size(name, len(records) * width, MOST_NUMBERS, "cells")
    records = [(line, cells + [""] * (width - len(cells))) for line, cells in records]
    sheet = build_sheet(name, records, label, keep_blank, ",")
    if tall := [(left - 1, top, bottom) for left, top, _, bottom in merged if top < bottom and left <= width]:
        sheet = build_sheet(name, _filled_down(records, tall, sheet, label), label, keep_blank, ",")
    notes = [f"Sheet: {chosen.title!r}, one of {len(book.worksheets)}."] * (len(book.worksheets) > 1)
    workbook = Workbook(SUFFIXES[has_macros], data, chosen._worksheet_path)
    columns = [_typed(sheet, column) for column in range(len(sheet.columns))]
    notes += sheet.notes
    return replace(sheet, columns=columns, spelt=sheet.blocks, notes=tuple(notes), workbook=workbook)


def _typed(sheet: Sheet, column: int) -> Column:
    """Return dates and booleans as arrays, as a data frame has them."""
    cells = sheet.cells(column)
    if set(cells) <= {"TRUE", "FALSE"}:
        return np.array([cell == "TRUE" for cell in cells])
    if any(cells) and all(map(_DATE.fullmatch, cells)):
        with suppress(ValueError):  # A text may only look like a date.
            return np.array(cells, "M8[us]")
    return sheet.columns[column]


def _respelt(name: str, data: bytes) -> io.BytesIO:
    """Return a copy of the workbook that means the same, and that openpyxl reads rightly."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    unpacked = sum(member.file_size for member in archive.infolist())
    check_size(name, unpacked, MOST_WORKBOOK_BYTES, "bytes once it is unpacked")
    respelt = io.BytesIO()
    with zipfile.ZipFile(respelt, "w") as copy:
        for part in archive.namelist():
            content = archive.read(part)
            for old, new in _RESPELT.items():
                content = content.replace(old, new)
            copy.writestr(part, content)
    return respelt


def merged_ranges(xml: bytes) -> list[tuple[int, int, int, int]]:
    """Return the left column, top row, right column and bottom row of each, counted from 1."""
    ranges = re.findall(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""", xml)
    return [library().utils.range_boundaries(each.decode()) for each in ranges]


def _filled_down(
    records: list[Record], tall: list[tuple[int, int, int]], sheet: Sheet, label: str
) -> list[Record]:
    """Give each row the value of a merged cell. `tall` has the column, top line and bottom line of each.

    A header whose first name or label is merged downwards has several rows, and the last names the columns.
    """
    first = sheet.header_line
    keys = next(column for column, title in enumerate(sheet.header) if title.strip()), sheet.find(label)
    last = max((bottom for column, top, bottom in tall if top == first and column in keys), default=first)
    for column, top, bottom in tall:
        for _, cells in records[top:bottom] if top > first or bottom == last else ():
            if extent(cells):  # An empty row only makes the one above it taller.
                cells[column] = records[top - 1][1][column]
    has_lower_names = any(extent(cells) for _, cells in records[last - 1 : last])
    return records[: first - 1] + records[last - 1 :] if has_lower_names else records


def _choose(name: str, sheets: list[Any], label: str, wanted: str | None) -> Any:
    """The sheet `wanted`, or else the only one with cells, or with the label's name at its top."""
    if wanted is not None:
        found = [sheet for sheet in sheets if normalize_text(sheet.title) == normalize_text(wanted)]
        problem = f"no sheet {wanted!r}"
    else:
        tops = {sheet: _top_cells(sheet) for sheet in sheets if sheet.sheet_state == "visible"}
        filled = [sheet for sheet, top in tops.items() if top]
        found = [sheet for sheet in filled if normalize_text(label) in tops[sheet]] or filled or sheets[:1]
        problem = "several sheets that may hold the table"
    if len(found) != 1:
        names = ", ".join(repr(sheet.title) for sheet in found or sheets)
        raise InputError(f"{name} has {problem}; give " + setting("sheet") + f" one of: {names}")
    return found[0]


def _top_cells(sheet: Any) -> set[str]:
    return {normalize_text(str(value)) for row in islice(sheet.values, SAMPLE_ROWS) for value in row if value}


def _check_computed(name: str, xml: bytes, book: bytes) -> None:
    """Refuse a formula with no value, or a column of them that are all 0 and are asked to be computed."""
    asks = re.search(rb'fullCalcOnLoad="(1|true)"', book)
    columns: dict[str, dict[bytes | None, str]] = defaultdict(dict)  # The first cell with each value.
    for formula in _FORMULA.finditer(xml) if re.search(rb"[<:]f[ >/]", xml) else ():
        attributes, value = formula.groups()
        cell = found[1].decode() if (found := re.search(rb'\br="(\w+)"', attributes)) else "?"
        value = value if b't="str"' in attributes else value or None  # Only a text can be empty.
        columns[cell.rstrip("0123456789")].setdefault(value, cell)
    for cells in columns.values():
        if None in cells or (asks and set(cells) == {b"0"}):
            raise InputError(
                f"{name}, cell {cells.get(None) or cells[b'0']}: its formula has never been computed; open "
                "the workbook in a spreadsheet, and save it"
            )


def _records(name: str, sheet: Any, mark: str) -> Iterator[Record]:
    unescape = library().utils.escape.unescape
    size = 0
    for line, row in enumerate(sheet.rows, 1):
        cells = [_cell_text(cell, mark, unescape) for cell in row]
        size += len(cells)
        check_size(name, line, MOST_ROWS, "rows")
        check_size(name, size, MOST_NUMBERS, "cells")
        yield line, cells[: extent(cells)]


def _cell_text(cell: Any, mark: str, unescape: Callable[[str], str]) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        halves = unescape(value).encode("utf-16", "surrogatepass")  # An emoji is escaped as two halves.
        return halves.decode("utf-16", "replace").replace("\0", "\ufffd")
    if isinstance(value, timedelta):
        return _formatted(value.total_seconds(), "General").replace(".", mark)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _formatted(value, cell.number_format).replace(".", mark)
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)


def _formatted(number: float, number_format: str) -> str:
    """Keep a format's percent sign and the zeros that it adds, as in 007, but round nothing away."""
    if number_format == "General":
        return repr(number).removesuffix(".0")
    shape = _NO_DIGITS.sub("", number_format).partition(";")[0]
    percent = "%" in shape
    whole, _, fraction = f"{Decimal(repr(abs(number))).scaleb(2 * percent).normalize():f}".partition(".")
    if zeros := re.fullmatch(r"(0+)\.?(0*)%?", shape):
        whole, fraction = whole.zfill(len(zeros[1])), fraction.ljust(len(zeros[2]), "0")
    return "-" * (number < 0) + f"{whole}.{fraction}".removesuffix(".") + "%" * percent
