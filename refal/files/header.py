"""Which row is the header, and whether the rows around it are what they seem."""

import re

from ..errors import InputError
from ..tables.cells import MISSING, UNLABELLED, label_key, normalize_text
from ..tables.sheet import Record, Sheet, extent

SAMPLE_ROWS, TITLE_ROWS, COMPARED_ROWS = 60, 10, 1000
TOTALS = {"total", "totals", "grand total", "sum", "average", "mean", "summe", "gesamt"}
_NUMBER = re.compile(r"\W*\d[\d., ]*(e[+-]?\d+)?\W*")


def find_header(sample: list[Record], label: str | None) -> Record:
    """The first row as wide as the table, or a later one with the label's name. No row of `sample` is blank.

    Titles fill only a cell or two.
    """
    rows = [cells for _, cells in sample]
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in rows]
    usual, width = sorted(filled)[len(rows) // 2], sorted(map(extent, rows))[len(rows) // 2]
    wide = [place for place, count in enumerate(filled) if 2 * count > usual]
    first = next((place for place in wide if len(rows[place]) >= width), wide[0])
    name = normalize_text(label or "label")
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


def check_header(sheet: Sheet, label: str | None) -> None:
    """Refuse a first row that is data, which would be lost.

    A word is a name if it heads numbers, nothing or the labels. Above other text it may be one more value.
    """
    named = [column for column, title in enumerate(sheet.header) if normalize_text(title) not in MISSING]
    target, alike = sheet.find(label or "label"), 0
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
    """Before a table is taken to have no labels yet, see that none of its first rows might be the header."""
    for column, joined in enumerate(sheet.blocks[0]):
        if label in (top := [normalize_text(cell) for cell in joined.split("\0")[:TITLE_ROWS]]):
            problem = (
                f"this cell is {label!r}, but the header on line {sheet.header_line} has no such column; add "
                "an empty one, or remove the lines above this one if it is the header"
            )
            raise sheet.refuse(top.index(label), column, problem)


def check_units(sheet: Sheet) -> None:
    """Refuse a first row that has units or dashes where the other rows have numbers, and nothing else."""
    first = [normalize_text(joined.partition("\0")[0]) for joined in sheet.blocks[0]]
    marked = [column for column, text in enumerate(first) if text not in UNLABELLED]
    if len(marked) < 2 or any(_NUMBER.fullmatch(first[column]) for column in marked):
        return
    for column in marked:
        below = sheet.cells(column)[1:COMPARED_ROWS]
        if first[column] in map(normalize_text, below) or not (
            _are_numbers(below) or first[column] in MISSING
        ):
            return
    problem = f"{first[marked[0]]!r} is in a row of units or dashes, and no data; remove the row"
    raise sheet.refuse(0, marked[0], problem)


def check_footer(sheet: Sheet, target: int | None) -> None:
    """Refuse a last row of totals, which would be a far outlier."""
    last = [joined.rpartition("\0")[2] for joined in sheet.blocks[-1]]
    column = next((i for i, cell in enumerate(last) if cell.strip() and not sheet.is_ours(i)), target)
    if column is None or column == target or (word := normalize_text(last[column]).rstrip(":")) not in TOTALS:
        return
    if word not in map(normalize_text, set(sheet.cells(column)[:-1])) and not (
        target is not None and last[target].strip()
    ):
        problem = f"{last[column]!r} marks a row that sums up the others; remove the row, or reword the cell"
        raise sheet.refuse(-1, column, problem)
