"""Files of records, each of which becomes a row: RIS through rispy, PubMed's MEDLINE, and JSON Lines."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..tables.table import MOST_NUMBERS, Column, check_size
from ..tables.vectors import usual_length
from .sheet import Sheet
from .source import MOST_COLUMNS, MOST_ROWS, Source, needing, text_lines

_JSON = re.compile(r"((#|//|```).*\n)?\s*(\[\s*)?\{\s*[\"'}]")
# Databases put a heading above the first record. A line that leaves a quote open is a CSV's.
_FIRST_TAG = re.compile(r'(?:(?:[^"\r\n]|"[^"\r\n]*"){0,500}[\r\n]){0,60}?(TY {1,2}|PMID)- ')
_RIS_TAG = re.compile(r"(?m)^([A-Z][A-Z0-9])  - ?")
_MEDLINE_TAG = re.compile(r"(?m)^(?=[A-Z ]{4}-(?: |$))([A-Z]+) *-")
_STRAY_TAG = re.compile(r"(?m)^ *(?!ER)([A-Z][A-Z0-9]{1,3}) *- ")
_TAGS = {  # Each column's tags in RIS and in MEDLINE, the best first.
    "title": ("TI T1 CT BT ST", "TI BTI TT"),
    "abstract": ("AB N2", "AB OAB"),
    "keywords": ("KW", "OT MH"),
    "authors": ("AU A1", "FAU AU CN"),
    "year": ("PY Y1 DA", "DP"),
    "journal": ("JF T2 JO JA J2 J1 BT", "JT TA BTI"),
    "volume": ("VL", "VI"),
    "issue": ("IS", "IP"),
    "pages": ("SP EP", "PG"),
    "doi": ("DO DI", "AID LID"),
    "url": ("UR", ""),
    "id": ("AN ID", "PMID"),
}
_ROLES = {"title": "text", "abstract": "text", "keywords": "text", "doi": "id"}
_SEPARATORS = {"title": " ", "abstract": " ", "pages": "-"}
_PARTS = {"year": r"\d{4}", "doi": r"10\.\d+/\S+"}


def is_records(source: Source) -> bool:
    return bool(_JSON.match(source.text) or _FIRST_TAG.match(source.text))


def read_records(source: Source) -> Sheet:
    first_tag = _FIRST_TAG.match(source.text)
    return _read_references(source, first_tag[1]) if first_tag else _read_json_lines(source)


def _read_references(source: Source, first_tag: str) -> Sheet:
    """Split the records here, as rispy tells no lines and drops a last record that has no ER."""
    is_medline = first_tag == "PMID"
    text = re.sub(r"\r\n?", "\n", source.text).replace("\ufeff", "")  # Joined files have several marks.
    # Tags are spaced as the first one is. A word processor may have changed their spaces and dashes.
    gap = "{1,2}" if first_tag == "TY " else "{2}"
    text = re.sub(rf"(?m)^([A-Z][A-Z0-9])[ \xa0]{gap}[-–—][ \xa0]?", r"\1  - ", text)
    rows = {}
    left_out: set[str] = set()
    line = 1
    for place, piece in enumerate(re.split("(?m)^(?=PMID- )" if is_medline else "(?m)^(?=TY  -)", text)):
        record = re.split("(?m)^ER  -", piece)[0] if place else ""
        if stray := _STRAY_TAG.search(piece, len(record)):
            line += piece.count("\n", 0, stray.start())
            remedy = f"begin each record with {first_tag.strip()}"
            raise InputError(f"{source.name}, line {line}: {stray[1]} is outside a record; {remedy}")
        if record:
            fields = _fields(re.sub(r" ?\n[ \t]+(?=\S)", " ", record), is_medline)
            rows[line] = {name: _take(fields, name, tags[is_medline]) for name, tags in _TAGS.items()}
            left_out.update(fields)
        line += piece.count("\n")
    roles = {column: _ROLES.get(name, "ignore") for column, name in enumerate(_TAGS)}
    notes = (f"Tags that have no column: {' '.join(sorted(left_out))}.",) if left_out else ()
    return replace(_as_sheet(source.name, rows), roles=roles, notes=notes)


def _fields(record: str, is_medline: bool) -> dict[str, list[str]]:
    """Return each tag's lines."""
    if is_medline:
        fields = defaultdict(list)
        _, *parts = _MEDLINE_TAG.split(record)
        for tag, value in zip(parts[::2], parts[1::2], strict=True):
            fields[tag].append(" ".join(value.split()))
        return fields
    with needing("rispy"):
        import rispy
    # rispy keeps only the first of a repeated tag, unless it is a list's, and splits URLs at semicolons.
    tags = {tag: tag for tag in _RIS_TAG.findall(record)}
    (entry,) = rispy.loads(record + "\nER  - ", mapping=tags, list_tags=list(tags), delimiter_tags_mapping={})
    return dict(entry)


def _take(fields: dict[str, list[str]], column: str, tags: str) -> str:
    """Return a column's cell, and remove from `fields` the tags that it is made of."""
    filled = [tag for tag in tags.split() if any(fields.get(tag, ()))]
    taken = filled if column in ("abstract", "keywords", "pages", "doi") else filled[:1]
    separator = _SEPARATORS.get(column, "; ")
    values = [separator.join(filter(None, fields.pop(tag))) for tag in taken]
    cell = separator.join(dict.fromkeys(values))
    part = re.search(_PARTS[column], cell) if column in _PARTS else [cell]
    return part[0].rstrip(";") if part else ""


def _read_json_lines(source: Source) -> Sheet:
    rows = {}
    for line, text in enumerate(text_lines(source.text), 1):
        try:
            if text.strip():
                rows[line] = json.loads(text.lstrip("\ufeff"), object_pairs_hook=_object)
                if not isinstance(rows[line], dict):
                    raise ValueError("This is no object")
        except (ValueError, RecursionError) as error:
            remedy = 'write JSON Lines, with one whole object such as {"size": 1.5} on each line'
            problem = getattr(error, "msg", error)  # Without json's own line number, which is always 1.
            raise InputError(f"{source.name}, line {line}: {problem}; {remedy}") from error
    return _as_sheet(source.name, rows)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, which would lose a value. NaN, which Python writes, is null."""
    if len(dict(pairs)) < len(pairs):
        raise ValueError("A key is repeated")
    return {_clean(key): value if value == value else None for key, value in pairs}


def _as_sheet(name: str, rows: dict[int, dict[str, Any]]) -> Sheet:
    """`rows` has each record under its first line."""
    header = list(dict.fromkeys(key for row in rows.values() for key in row))
    if not header:
        raise InputError(f"{name} has no data; it needs a record for each row")
    check_size(name, len(rows), MOST_ROWS, "rows")
    check_size(name, len(header), MOST_COLUMNS, "columns")
    check_size(name, len(rows) * len(header), MOST_NUMBERS, "cells")
    values = [[row.get(key) for row in rows.values()] for key in header]
    nested = [column for column, cells in enumerate(values) if any(map(_is_nested, cells))]
    roles = {column: "ignore" for column in nested if not usual_length(values[column])}
    notes = tuple(f"Column {header[i]!r} holds objects or uneven lists, and is ignored." for i in roles)
    columns = list(map(_column, values))
    return Sheet(name, header, columns, len(rows), list(rows), notes=notes, roles=roles, is_grid=False)


def _column(values: list[Any]) -> Column:
    """Whole numbers are left as text: beside a null, an array would round them and spell 1 as 1.0."""
    kinds = set(map(type, values))
    if kinds <= {list, type(None)} and usual_length(values):
        return np.fromiter(values, object, len(values))
    if kinds == {bool}:
        return np.array(values)
    if kinds - {int, type(None)} == {float}:
        return np.array([_text(value) or "nan" for value in values], float)
    return ["\0".join(_clean(_text(value)) for value in values)]


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and not set(map(type, value)) <= {str})


def _text(value: Any) -> str:
    if _is_nested(value):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        return "; ".join(value)
    return "" if value is None else str(value)


def _clean(text: str) -> str:
    """Replace what JSON can spell but a table cannot hold: a zero byte, or half of a surrogate pair."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)
