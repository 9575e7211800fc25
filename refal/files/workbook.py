"""Read a sheet of an .xlsx workbook, through openpyxl, as the CSV that a spreadsheet would save of it."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time
from decimal import Decimal
from itertools import islice
from typing import Any

from .._base.messages import setting
from ..errors import InputError
from ..tables.cells import normalize_text
from ..tables.settings import Settings
from ..tables.sheet import MOST_NUMBERS, Original, Record, Sheet, check_size, extent
from .header import COMPARED_ROWS, SAMPLE_ROWS
from .records import sheet_of
from .source import MOST_ROWS, MOST_WORKBOOK_BYTES
from .typed import mark_for_numbers, needing, parsing

SUFFIXES = (".xlsx", ".xlsm")
_BOOK = "xl/workbook.xml"
_FORMULA = re.compile(
    rb"<(?:\w+:)?c\b([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_NO_DIGITS = re.compile(r'"[^"]*"|\[[^]]*\]|[\\_*].')  # In a number format: text, colours and padding.


def library() -> Any:
    with needing("openpyxl"):
        import openpyxl.utils.escape
    return openpyxl


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04") and _BOOK.encode() in data


def read_workbook(
    name: str, data: bytes, label: str | None, settings: Settings, *, is_second: bool, keep_blank: bool
) -> Sheet:
    """A row's line is its number. A second file need not have the sheet that `settings` names."""
    openpyxl = library()
    with parsing(name, "workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are of styles and drawings that openpyxl could not write back.
        archive = zipfile.ZipFile(io.BytesIO(data))
        unpacked = sum(member.file_size for member in archive.infolist())
        check_size(name, unpacked, MOST_WORKBOOK_BYTES, "bytes once it is unpacked")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        for each in book.worksheets:
            each.reset_dimensions()  # Some programs state them wrongly, which would cut the table short.
        is_absent = is_second and normalize_text(settings.sheet or "") not in map(
            normalize_text, book.sheetnames
        )
        chosen = _choose(name, book.worksheets, label, None if is_absent else settings.sheet)
        _check_computed(name, archive, chosen._worksheet_path)
        values = (value for row in islice(chosen.values, COMPARED_ROWS) for value in row)
        mark = mark_for_numbers(settings.decimal, (value for value in values if isinstance(value, str)))
        records = list(_records(name, chosen, mark))
        has_macros = b"macroEnabled" in archive.read("[Content_Types].xml")
    width = max((len(cells) for _, cells in records), default=0)
    check_size(name, len(records) * width, MOST_NUMBERS, "cells")
    padded = ((line, cells + [""] * (width - len(cells))) for line, cells in records)
    sheet = sheet_of(name, padded, label, keep_blank=keep_blank)
    notes = [f"Sheet: {chosen.title!r}, one of {len(book.worksheets)}."] * (len(book.worksheets) > 1)
    original = Original(SUFFIXES[has_macros], data, chosen._worksheet_path)
    return replace(sheet, notes=(*notes, *sheet.notes), original=original)


def _choose(name: str, sheets: list[Any], label: str | None, wanted: str | None) -> Any:
    """The sheet `wanted`, or else the only one with cells, or with the label's name at its top."""
    if wanted is not None:
        found = [sheet for sheet in sheets if normalize_text(sheet.title) == normalize_text(wanted)]
        problem = f"no sheet {wanted!r}"
    else:
        tops = {
            sheet: {
                normalize_text(str(value))
                for row in islice(sheet.values, SAMPLE_ROWS)
                for value in row
                if value
            }
            for sheet in sheets
            if sheet.sheet_state == "visible"
        }
        filled = [sheet for sheet, top in tops.items() if top]
        found = (
            [sheet for sheet in filled if normalize_text(label or "label") in tops[sheet]]
            or filled
            or sheets[:1]
        )
        problem = "several sheets that may hold the table"
    if len(found) != 1:
        names = ", ".join(repr(sheet.title) for sheet in found or sheets)
        raise InputError(f"{name} has {problem}; give " + setting("sheet") + f" one of: {names}")
    return found[0]


def _check_computed(name: str, archive: zipfile.ZipFile, part: str) -> None:
    """A library that writes a formula leaves its value out, or puts 0 and asks for it to be computed."""
    asks = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read(_BOOK))
    xml = archive.read(part)
    for formula in _FORMULA.finditer(xml) if re.search(rb"[<:]f[ >/]", xml) else ():
        attributes, value = formula.groups()
        if b't="str"' not in attributes and (not value or (asks and value == b"0")):
            cell = found[1].decode() if (found := re.search(rb'\br="(\w+)"', attributes)) else "?"
            raise InputError(
                f"{name}, cell {cell}: its formula has never been computed; open the workbook in a "
                "spreadsheet, and save it"
            )


def _records(name: str, sheet: Any, mark: str) -> Iterator[Record]:
    unescape, size = library().utils.escape.unescape, 0
    for line, row in enumerate(sheet.rows, 1):
        cells = [
            unescape(cell.value).replace("\0", "\ufffd")
            if isinstance(cell.value, str)
            else _spelt(cell, mark)
            for cell in row
        ]
        size += len(cells)
        check_size(name, line, MOST_ROWS, "rows")
        check_size(name, size, MOST_NUMBERS, "cells")
        yield line, cells[: extent(cells)]


def _spelt(cell: Any, mark: str) -> str:
    value = cell.value
    if value is None:
        return ""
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
