"""Excel workbooks.

A sheet is read through openpyxl, as the CSV that a spreadsheet would save of it. Columns are written by
editing that sheet's XML and copying all else, since openpyxl would lose drawings and the values of formulas.
"""

import html
import io
import posixpath
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, time
from decimal import Decimal
from itertools import islice
from typing import Any

from .._base.messages import setting
from ..errors import InputError
from ..tables.cells import normalize_text
from ..tables.table import MOST_NUMBERS, check_size
from .sheet import COMPARED_ROWS, SAMPLE_ROWS, Original, Record, Sheet, build_sheet, extent
from .source import MOST_ROWS, MOST_WORKBOOK_BYTES, Settings, Values, mark_for_numbers, needing, parsing

SUFFIXES = (".xlsx", ".xlsm")
_BOOK = "xl/workbook.xml"
_FORMULA = re.compile(
    rb"<(?:\w+:)?c\b([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_NO_DIGITS = re.compile(r'"[^"]*"|\[[^]]*\]|[\\_*].')  # In a number format: text, colours and padding.
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 2**20, 2**14, 2**15 - 1  # Excel's limits.
_UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_RANGE = r'(<(?:\w+:)?(?:table|autoFilter)\b[^>]*?\bref="[A-Z]+{row}:){letters}(?=\d)'

Rows = dict[int, dict[int, str | float | None]]  # Values by row and column, both counted from 1.


def library() -> Any:
    with needing("openpyxl"):
        import openpyxl.utils.escape
    return openpyxl


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04") and _BOOK.encode() in data


def read_workbook(
    name: str, data: bytes, settings: Settings, is_second: bool, label: str, keep_blank: bool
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
        names = map(normalize_text, book.sheetnames)
        is_absent = is_second and normalize_text(settings.sheet or "") not in names
        chosen = _choose(name, book.worksheets, label, None if is_absent else settings.sheet)
        _check_computed(name, archive, chosen._worksheet_path)
        values = (value for row in islice(chosen.values, COMPARED_ROWS) for value in row)
        mark = mark_for_numbers(settings.decimal, (value for value in values if isinstance(value, str)))
        records = list(_records(name, chosen, mark))
        has_macros = b"macroEnabled" in archive.read("[Content_Types].xml")
    width = max((len(cells) for _, cells in records), default=0)
    check_size(name, len(records) * width, MOST_NUMBERS, "cells")
    padded = ((line, cells + [""] * (width - len(cells))) for line, cells in records)
    sheet = build_sheet(name, padded, label, keep_blank, ",")
    notes = [f"Sheet: {chosen.title!r}, one of {len(book.worksheets)}."] * (len(book.worksheets) > 1)
    original = Original(SUFFIXES[has_macros], data, chosen._worksheet_path)
    return replace(sheet, notes=(*notes, *sheet.notes), original=original)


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


def _check_computed(name: str, archive: zipfile.ZipFile, part: str) -> None:
    """Refuse a formula that was never computed: it has no value, or 0 and a request to compute it."""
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
        return unescape(value).replace("\0", "\ufffd")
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


def write_workbook(sheet: Sheet, columns: list[tuple[str, Values]], book: Original | None) -> bytes:
    """Return `book` with these columns added to the sheet, or else a new workbook that holds them alone."""
    if book is None:
        header_line = len(sheet.preamble) + 1
        rows = _by_row(dict(enumerate(columns, 1)), list(range(header_line, header_line + sheet.size + 1)))
        rows.update((line, dict(enumerate(cells, 1))) for line, (_, cells) in enumerate(sheet.preamble, 1))
        return _with_rows(_new_workbook(), rows, header_line, 0)
    # Formulas refer to columns by their place, so none moves: an older one of ours is emptied or refilled.
    width = len(sheet.header)
    ours = filter(sheet.is_ours, range(width))
    placed: dict[int, tuple[str, Values]] = {i + 1: (sheet.header[i], [""] * sheet.size) for i in ours}
    for name, values in columns:
        if (column := sheet.find(name)) is None:
            placed[max([width, *placed]) + 1] = name, values
        else:
            placed[column + 1] = sheet.header[column], values
    return _with_rows(book, _by_row(placed, [sheet.header_line, *sheet.lines]), sheet.header_line, width)


def _new_workbook() -> Original:
    book = library().Workbook()
    data = io.BytesIO()
    book.save(data)
    return Original(SUFFIXES[0], data.getvalue(), book.active.path.lstrip("/"))


def _by_row(columns: Mapping[int, tuple[str, Values]], lines: list[int]) -> Rows:
    """`lines` are the header's row, and then each value's."""
    rows: Rows = {line: {} for line in lines}
    for place, (name, values) in columns.items():
        rows[lines[0]][place] = name
        for line, value in zip(lines[1:], values, strict=True):
            rows[line][place] = value
    return rows


def _with_rows(book: Original, rows: Rows, header_line: int, old_width: int) -> bytes:
    """Return the workbook with these values. A filter or a table over the old columns takes in the new."""
    if max(rows) > EXCEL_ROWS or max(rows[header_line], default=0) > EXCEL_COLUMNS:
        raise InputError(
            f"a sheet holds at most {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns; write a .csv"
        )
    archive = zipfile.ZipFile(io.BytesIO(book.data))
    data = io.BytesIO()
    names = [str(name) for place, name in sorted(rows[header_line].items()) if place > old_width]
    edited = {book.part: _edited_sheet(archive.read(book.part).decode(), rows)}
    if old_width and names:
        edited.update((part, archive.read(part).decode()) for part in _table_parts(archive, book.part))
        edited = {part: _widened(xml, header_line, old_width, names) for part, xml in edited.items()}
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as copy:
        for part in archive.namelist():
            copy.writestr(part, edited[part] if part in edited else archive.read(part))
    return data.getvalue()


def _edited_sheet(xml: str, values: Rows) -> str:
    prefix = re.findall(r"<(\w+:)?sheetData\b", xml)[0]
    before, _, body, after = _element(prefix + "sheetData").split(xml, 1)
    rows = {line: (attributes, cells) for line, attributes, cells in _children(body or "", prefix + "row")}
    for line, new in values.items():
        attributes, cells = rows.get(line, ("", ""))
        by_place = {place: rest for place, *rest in _children(cells, prefix + "c")}
        for place, value in new.items():
            style = re.findall(r'\ss="\d+"', by_place.pop(place, [""])[0])
            if value is not None and value != "":
                by_place[place] = _cell(value, "".join(style), prefix)
        cells = "".join(
            f'<{prefix}c r="{_letters(place)}{line}"{rest}>{content}</{prefix}c>'
            for place, (rest, content) in sorted(by_place.items())
        )
        rows[line] = re.sub(r'\sspans="[^"]*"', "", attributes), cells
    body = "".join(
        f'<{prefix}row r="{line}"{attributes}>{cells}</{prefix}row>'
        for line, (attributes, cells) in sorted(rows.items())
    )
    before = _element(prefix + "dimension").sub("", before)  # Like spans, it is optional and now too small.
    return f"{before}<{prefix}sheetData>{body}</{prefix}sheetData>{after}"


def _element(tag: str) -> re.Pattern[str]:
    """Return a pattern for an XML element, whose groups are its attributes and its content."""
    return re.compile(rf"<{tag}(\s[^>]*?|)(?:/>|>(.*?)</{tag}>)", re.DOTALL)


def _children(xml: str, tag: str) -> Iterator[tuple[int, str, str]]:
    """Yield each row's or cell's number, its other attributes and its content. `r` may be left out."""
    column_number = library().utils.column_index_from_string
    number = 0
    for attributes, content in _element(tag).findall(xml):
        if stated := re.search(r"""\sr=["']([A-Z]*)(\d+)["']""", attributes):
            number = column_number(stated[1]) if stated[1] else int(stated[2])
            yield number, attributes.replace(stated[0], ""), content
        else:
            yield (number := number + 1), attributes, content


def _letters(place: int) -> str:
    return str(library().utils.get_column_letter(place))


def _cell(value: str | float, style: str, prefix: str) -> list[str]:
    """Return the attributes and the content. An inline string is never a formula."""
    if not isinstance(value, str):
        return [style, f"<{prefix}v>{value!r}</{prefix}v>"]
    if len(value) > EXCEL_CHARACTERS:
        raise InputError(f"a sheet's cell holds at most {EXCEL_CHARACTERS:,} characters; write a .csv file")
    text = f'<{prefix}t xml:space="preserve">{_escaped(value)}</{prefix}t>'
    return [f'{style} t="inlineStr"', f"<{prefix}is>{text}</{prefix}is>"]


def _escaped(text: str) -> str:
    return html.escape(_UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text))


def _table_parts(archive: zipfile.ZipFile, part: str) -> list[str]:
    folder, name = posixpath.split(part)
    links = f"{folder}/_rels/{name}.rels"
    text = archive.read(links).decode() if links in archive.namelist() else ""
    targets = re.findall(r'Target="([^"]*tables/[^"]*)"', text)
    parts = (posixpath.normpath(posixpath.join(folder, target)).lstrip("/") for target in targets)
    return [part for part in parts if part in archive.namelist()]


def _widened(xml: str, header_line: int, width: int, names: list[str]) -> str:
    """Extend a filter or a table over the new columns, so that sorting by it moves them with their rows."""
    pattern = _RANGE.format(row=header_line, letters=_letters(width))
    xml, count = re.subn(pattern, rf"\g<1>{_letters(width + len(names))}", xml)
    if not count or not (end := re.search(r"</(\w+:|)tableColumns>", xml)):
        return xml
    ids = [int(each) for each in re.findall(r'tableColumn\b[^>]*?\sid="(\d+)"', xml)]
    added = (
        f'<{end[1]}tableColumn id="{number}" name="{_escaped(name)}"/>'
        for number, name in enumerate(names, max(ids) + 1)
    )
    xml = xml.replace(end[0], "".join(added) + end[0])
    return re.sub(r'(tableColumns\s+count=")\d+', rf"\g<1>{len(ids) + len(names)}", xml)
