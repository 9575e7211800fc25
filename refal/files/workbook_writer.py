"""Write columns into an Excel workbook.

The sheet's XML is edited and all else is copied, since openpyxl would lose drawings and formulas' values.
"""

import html
import io
import posixpath
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import count

from ..errors import InputError, RefalWarning
from .sheet import Sheet, Workbook
from .source import Values
from .workbook import SUFFIXES, library, merged_ranges

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 2**20, 2**14, 2**15 - 1  # Excel's limits.
_UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
# The last column of a table or a filter with this top row. The workbook repeats a filter's range as a name.
_RANGE = r'(<(?:\w+:)?(?:table|autoFilter)\b[^>]*?\bref="[A-Z]+{row}:)([A-Z]+)'
_FILTER_NAME = r'(_FilterDatabase"[^>]*>[^<]*!\$[A-Z]+\${row}:\$)([A-Z]+)'

Rows = dict[int, dict[int, str | float | None]]  # Values by row and column, both counted from 1.


def write_workbook(sheet: Sheet, columns: list[tuple[str, Values]], book: Workbook | None) -> bytes:
    """Return `book` with these columns added to the sheet, or else a new workbook that holds them alone."""
    if book is None:
        header_line = len(sheet.preamble) + 1
        rows = _by_row(dict(enumerate(columns, 1)), list(range(header_line, header_line + sheet.size + 1)))
        rows.update((line, dict(enumerate(cells, 1))) for line, (_, cells) in enumerate(sheet.preamble, 1))
        return _with_rows(_new_workbook(), rows, header_line, range(0))
    # Formulas refer to columns by their place, so none moves: an older one of ours is emptied or refilled.
    ours = filter(sheet.is_ours, range(len(sheet.header)))
    placed: dict[int, tuple[str, Values]] = {i + 1: (sheet.header[i], [""] * sheet.size) for i in ours}
    new = []
    for name, values in columns:
        if (column := sheet.find(name)) is None:
            new.append((name, values))
        else:
            placed[column + 1] = sheet.header[column], values
    places = _free_places(sheet, book, len(new)) if new else range(0)
    placed.update(zip(places, new, strict=True))
    return _with_rows(book, _by_row(placed, [sheet.header_line, *sheet.lines]), sheet.header_line, places)


def _free_places(sheet: Sheet, book: Workbook, needed: int) -> range:
    """Return the first columns right of the data with no value, formula or merged cell beside the table."""
    archive = zipfile.ZipFile(io.BytesIO(book.data))
    xml = archive.read(book.part).decode()
    prefix = _prefix(xml)
    filled: set[int] = set()
    for line, _, cells in _children(xml, prefix + "row"):
        if line >= sheet.header_line:
            filled.update(place for place, _, content in _children(cells, prefix + "c") if content)
    taken = set(filled)
    for left, top, right, bottom in merged_ranges(xml.encode()):
        if top <= sheet.lines[-1] and bottom >= sheet.header_line:
            taken.update(range(left, right + 1))
    named = [i for i, name in enumerate(sheet.header) if name.strip()]
    edge = 1 + next((i for i in reversed(named) if any(sheet.cells(i))), max(named, default=0))
    start = next(place for place in count(edge + 1) if taken.isdisjoint(range(place, place + needed)))
    xml += "".join(archive.read(part).decode() for part in _table_parts(archive, book.part))
    ends = [_place(end) for _, end in re.findall(_RANGE.format(row=sheet.header_line), xml)]
    if (max(ends) < start - 1) if ends else not filled.issuperset(range(edge, start)):
        warnings.warn(
            f"The new columns begin at column {_letters(start)}, past other cells of {sheet.name}. They are "
            "outside the table or its filter, so a sort may part them from their rows: select whole rows.",
            RefalWarning,
            stacklevel=2,
        )
    return range(start, start + needed)


def _new_workbook() -> Workbook:
    book = library().Workbook()
    data = io.BytesIO()
    book.save(data)
    return Workbook(SUFFIXES[0], data.getvalue(), book.active.path.lstrip("/"))


def _by_row(columns: Mapping[int, tuple[str, Values]], lines: list[int]) -> Rows:
    """`lines` are the header's row, and then each value's."""
    rows: Rows = {line: {} for line in lines}
    for place, (name, values) in columns.items():
        rows[lines[0]][place] = name
        for line, value in zip(lines[1:], values, strict=True):
            rows[line][place] = value
    return rows


def _with_rows(book: Workbook, rows: Rows, header_line: int, new: range) -> bytes:
    """Return the workbook with these values. A filter or a table takes in the `new` columns beside it."""
    if max(rows) > EXCEL_ROWS or max(rows[header_line], default=0) > EXCEL_COLUMNS:
        raise InputError(
            f"a sheet holds at most {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns; write a .csv"
        )
    archive = zipfile.ZipFile(io.BytesIO(book.data))
    data = io.BytesIO()
    edited = {book.part: _edited_sheet(archive.read(book.part).decode(), rows, new)}
    if new:
        names = [str(rows[header_line][place]) for place in new]
        books = [part for part in archive.namelist() if part.endswith("book.xml")]
        edited.update(
            (part, archive.read(part).decode()) for part in books + _table_parts(archive, book.part)
        )
        edited = {part: _widened(xml, header_line, new, names) for part, xml in edited.items()}
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as copy:
        for part in archive.namelist():
            copy.writestr(part, edited[part] if part in edited else archive.read(part))
    return data.getvalue()


def _prefix(xml: str) -> str:
    return str(re.findall(r"<(\w+:)?sheetData\b", xml)[0])


def _edited_sheet(xml: str, values: Rows, new: range) -> str:
    prefix = _prefix(xml)
    before, _, body, after = _element(prefix + "sheetData").split(xml, 1)
    rows = {line: (attributes, cells) for line, attributes, cells in _children(body or "", prefix + "row")}
    for line, row in values.items():
        attributes, cells = rows.get(line, ("", ""))
        by_place = {place: rest for place, *rest in _children(cells, prefix + "c")}
        for place, value in row.items():
            style = re.findall(r'\ss="\d+"', by_place.pop(place, [""])[0])
            if value is not None and value != "":
                by_place[place] = _cell(value, "" if place in new else "".join(style), prefix)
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
    before = _element(prefix + "col").sub(lambda found: _shown(found[1], new, prefix), before)
    return f"{before}<{prefix}sheetData>{body}</{prefix}sheetData>{after}"


def _shown(attributes: str, new: range, prefix: str) -> str:
    """Split the settings of a run of columns, so that the `new` ones are not hidden, narrow or formatted."""
    stated = dict(re.findall(r"""\s(min|max)=["'](\d+)""", attributes))
    first, last = int(stated["min"]), int(stated["max"])
    settings = re.sub(r"""\s(min|max)=["']\d+["']""", "", attributes)
    runs = [
        (first, min(last, new.start - 1), settings),
        (max(first, new.start), min(last, new.stop - 1), ' width="16" customWidth="1"'),
        (max(first, new.stop), last, settings),
    ]
    return "".join(
        f'<{prefix}col min="{low}" max="{high}"{rest}/>' for low, high, rest in runs if low <= high
    )


def _element(tag: str) -> re.Pattern[str]:
    """Return a pattern for an XML element, whose groups are its attributes and its content."""
    return re.compile(rf"<{tag}(\s[^>]*?|)(?:/>|>(.*?)</{tag}>)", re.DOTALL)


def _children(xml: str, tag: str) -> Iterator[tuple[int, str, str]]:
    """Yield each row's or cell's number, its other attributes and its content. `r` may be left out."""
    number = 0
    for attributes, content in _element(tag).findall(xml):
        if stated := re.search(r"""\sr=["']([A-Z]*)(\d+)["']""", attributes):
            number = _place(stated[1]) if stated[1] else int(stated[2])
            yield number, attributes.replace(stated[0], ""), content
        else:
            yield (number := number + 1), attributes, content


@cache
def _place(letters: str) -> int:
    return int(library().utils.column_index_from_string(letters))


def _letters(place: int) -> str:
    return str(library().utils.get_column_letter(place))


def _cell(value: str | float, style: str, prefix: str) -> list[str]:
    """Return the attributes and the content. An inline string is never a formula."""
    if isinstance(value, bool):
        return [f'{style} t="b"', f"<{prefix}v>{value:d}</{prefix}v>"]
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


def _widened(xml: str, header_line: int, new: range, names: list[str]) -> str:
    """Extend a filter or a table over the new columns, so that sorting by it moves them with their rows."""

    def extended(found: re.Match[str]) -> str:
        return found[1] + _letters(new[-1]) if _place(found[2]) + 1 in new else found[0]

    old = xml
    for pattern in (_RANGE, _FILTER_NAME):
        xml = re.sub(pattern.format(row=header_line), extended, xml)
    if xml == old or not (end := re.search(r"</(\w+:|)tableColumns>", xml)):
        return xml
    ids = [int(each) for each in re.findall(r'tableColumn\b[^>]*?\sid="(\d+)"', xml)]
    added = (
        f'<{end[1]}tableColumn id="{number}" name="{_escaped(name)}"/>'
        for number, name in enumerate(names, max(ids) + 1)
    )
    xml = xml.replace(end[0], "".join(added) + end[0])
    return re.sub(r'(tableColumns\s+count=")\d+', rf"\g<1>{len(ids) + len(names)}", xml)
