"""Put columns into a workbook by editing one sheet's XML, and copy all else byte for byte.

Saved through openpyxl, a workbook would lose its drawings and the value of every formula.
"""

import html
import io
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping

from ..errors import InputError
from ..tables.sheet import Original
from .typed import Column
from .workbook import SUFFIXES, library

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 2**20, 2**14, 2**15 - 1  # Excel's own limits.
_UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_RANGE = r'(<(?:\w+:)?(?:table|autoFilter)\b[^>]*?\bref="[A-Z]+{row}:){letters}(?=\d)'

Rows = dict[int, dict[int, str | float | None]]  # Values by row and column, both counted from 1.


def new_workbook() -> Original:
    book, data = library().Workbook(), io.BytesIO()
    book.save(data)
    return Original(SUFFIXES[0], data.getvalue(), book.active.path.lstrip("/"))


def rows_of(columns: Mapping[int, tuple[str, Column]], lines: list[int]) -> Rows:
    """`lines` are the header's row, and then each value's."""
    rows: Rows = {line: {} for line in lines}
    for place, (name, values) in columns.items():
        rows[lines[0]][place] = name
        for line, value in zip(lines[1:], values, strict=True):
            rows[line][place] = value
    return rows


def with_rows(book: Original, rows: Rows, header_line: int, old_width: int) -> bytes:
    """Return the workbook with these values. A filter or a table over the old columns takes in the new."""
    if max(rows) > MOST_ROWS or max(rows[header_line], default=0) > MOST_COLUMNS:
        raise InputError(
            f"a sheet holds at most {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns; write a .csv file"
        )
    archive, data = zipfile.ZipFile(io.BytesIO(book.data)), io.BytesIO()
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
    """Its groups are the attributes and the content."""
    return re.compile(rf"<{tag}(\s[^>]*?|)(?:/>|>(.*?)</{tag}>)", re.DOTALL)


def _children(xml: str, tag: str) -> Iterator[tuple[int, str, str]]:
    """Yield each row's or cell's number, its other attributes and its content. `r` may be left out."""
    number, column_number = 0, library().utils.column_index_from_string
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
    if len(value) > MOST_CHARACTERS:
        raise InputError(f"a workbook's cell holds at most {MOST_CHARACTERS:,} characters; write a .csv file")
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
    """Sorting by a filter's button moves only the filter's columns, which would part ours from their rows."""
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
