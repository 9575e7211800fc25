"""A column's cells as numbers, however a spreadsheet has formatted them."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from .._base.messages import setting
from .._numerics.arrays import Array, Mask
from ..inputs import LARGEST, as_numbers
from .cells import ERROR_CELL, MISSING, is_empty, listed, normalize_text
from .table import Table

MARKS = {"point": ".", "comma": ","}
_AMBIGUOUS = re.compile(r"\W*[1-9]\d{0,2}[.,]\d{3}\W*")
_FORMATTED = re.compile(r"'?([+-]?) ?[$€£¥]? ?([+-]?)([\d.,' ’]*\d[.,]?(?:e[+-]?\d+)?) ?([%$€£¥]?)(-?)")
_DASH = re.compile(r"'?\s*([$€£¥]\s*)?[-–—]\s*([$€£¥]\s*)?")
_ACCOUNTING = re.compile(r"[$€£¥]|[\s)]\Z")
_BRACKETED = re.compile(r"([$€£¥]?) ?\((.*)\)")
_LETTERS = re.compile(r"[^\W\d]{2}")
_UNIT = re.compile(r"(?<![^\0]) *[+-]?[\d.,]*\d\s?((?:[^\W\d]|[°/])[^\d\s\0]{0,11}) *(?![^\0])")
_SHAPES = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{group}' ’]\d{{2,3}})*[{group}' ’]\d{{3}})([{mark}]\d*)?(e[+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


class Numbers(NamedTuple):
    """A column's numbers, NaN where there is none, and which cells hold some other text."""

    values: Array
    words: Mask
    dashes: int = 0  # Cells that hold a dash, and were read as empty.
    zeros: int = 0  # And those that were read as 0.
    dash_is_zero: bool = False

    @property
    def filled(self) -> Mask:
        return self.words | ~np.isnan(self.values)


def read_numbers(
    table: Table, column: int, mark: str = ".", *, declared: bool = False, accounting: bool = False
) -> Numbers:
    """Read a column with this decimal mark. Booleans and dates are words, unless `declared` to be numbers.

    `accounting` says that the column had the accounting format in an earlier table.
    """
    blocks = table.columns[column]
    if isinstance(blocks, np.ndarray) and blocks.dtype == object:  # A vector is no number.
        return Numbers(np.full(table.size, np.nan), np.ones(table.size, bool))
    if isinstance(blocks, np.ndarray):
        typed = as_numbers(blocks, table.name).astype(np.float64, copy=False)
        are_words = np.abs(typed) > LARGEST if declared or blocks.dtype.kind not in "bM" else ~np.isnan(typed)
        return Numbers(np.where(are_words, np.nan, typed), are_words)
    values = np.empty(table.size)
    words = np.zeros(table.size, bool)
    parse = lru_cache(10_000)(partial(_number, mark=mark))
    rows = slice(0)
    has_dash = False
    for block in blocks:
        rows = slice(rows.stop, rows.stop + block.count("\0") + 1)
        try:
            values[rows] = _convert(block, mark)
        except ValueError:
            cells = block.split("\0")
            has_dash = has_dash or any(map(_DASH.fullmatch, set(cells)))
            values[rows] = found = list(map(parse, cells))
            words[rows] = [number is None for number in found]
    words |= np.abs(values) > LARGEST  # Such as "inf".
    values[words] = np.nan
    # Without a dash the format matters only to a later table, so a few cells are enough.
    cells = "\0".join(blocks).split("\0") if has_dash else blocks[0].split("\0", 64)[:64]
    dash_is_zero = accounting or _is_accounting(cells, values[: len(cells)])
    if not has_dash:
        return Numbers(values, words, dash_is_zero=dash_is_zero)
    dash = np.array([bool(_DASH.fullmatch(cell)) for cell in cells])
    zero = dash & dash_is_zero & [bool(_ACCOUNTING.search(cell)) for cell in cells]
    values[zero] = 0.0
    return Numbers(values, words & ~dash, int((dash & ~zero).sum()), int(zero.sum()), dash_is_zero)


def unit_of(table: Table, column: int) -> str:
    """Return the unit that follows a number in most filled cells, such as "kg", or else ""."""
    blocks = table.columns[column]
    if not isinstance(blocks, list) or not any(_UNIT.search(block.strip("\0")[:1000]) for block in blocks):
        return ""  # The start of each block spares a search of all cells.
    units = Counter(_UNIT.findall("\0".join(blocks)))
    unit = max(units, key=units.__getitem__, default="")
    return unit if 2 * units[unit] > sum(not is_empty(cell) for cell in table.cells(column)) else ""


def without_units(table: Table, units: dict[int, str]) -> Table:
    """Return the table with each of these columns' unit taken off its numbers."""
    columns = list(table.columns)
    for column in filter(units.get, units):
        unit = re.compile(rf"(?<=\d)\s?{re.escape(units[column])} *(?![^\0])")
        columns[column] = [unit.sub("", block) for block in table.blocks(column)]
    return replace(table, columns=columns)


def _is_accounting(cells: list[str], values: Array) -> bool:
    """Whether most numbers have a currency, or room for a closing bracket. That format shows 0 as a dash."""
    if len(set(map(len, cells))) == 1:  # Spaces then only line the columns up.
        cells = [cell.strip() for cell in cells]
    numbers = list(compress(cells, ~np.isnan(values)))
    return 2 * sum(bool(_ACCOUNTING.search(cell)) for cell in numbers) > len(numbers)


def _convert(joined: str, mark: str) -> Array:
    """Convert cells that hold bare numbers or nothing."""
    if _is_wordy(joined[:100].partition("\0")[0]) or (mark == "," and "." in joined):
        raise ValueError
    row = "\0".join(("0", joined.replace(mark, "."), "0"))  # The zeros put each cell between two separators.
    while "\0\0" in row:
        row = row.replace("\0\0", "\0nan\0")
    return np.loadtxt([row], delimiter="\0", comments=None)[1:-1]


def _number(cell: str, mark: str) -> float | None:
    """Parse a cell, with any currency, percent sign, thousands marks or brackets. A word gives None."""
    if _is_wordy(cell):
        return None
    text = normalize_text(cell)
    if text in MISSING or ERROR_CELL.fullmatch(cell.strip()):
        return np.nan
    with suppress(ValueError):
        return float(_convert(text, mark)[0])
    parts = _parts(text)
    if not parts or not _SHAPES[mark].fullmatch(parts[1]):
        return None
    sign, digits, unit = parts
    number = float(_convert(re.sub(rf"[^\de+\-{mark}]", "", digits), mark)[0])
    return (-number if sign == "-" else number) / (100 if unit == "%" else 1)


def _is_wordy(cell: str) -> bool:
    """Whether a cell is plainly no number: it has letters, and is longer than `-infinity`."""
    return len(cell.strip()) > 9 and bool(_LETTERS.search(cell))


def _parts(text: str) -> tuple[str, str, str] | None:
    """Split a formatted number into its sign, its digits and its unit."""
    negative = _BRACKETED.fullmatch(text)
    found = _FORMATTED.fullmatch(f"-{negative[1]}{negative[2]}" if negative else text)
    return (sign, found[3], found[4]) if found and len(sign := found[1] + found[2] + found[5]) < 2 else None


def shown_mark(cell: str) -> str | None:
    """Return the decimal mark if only one fits the cell, "" for another number, and None for no number."""
    if _is_wordy(cell) or not (parts := _parts(normalize_text(cell))):
        return None
    fitting = [mark for mark, shape in _SHAPES.items() if shape.fullmatch(parts[1])]
    return fitting[0] if len(fitting) == 1 else ""


def decimal_mark(table: Table, columns: list[int], decimal: str | None) -> str:
    """Return the mark that `decimal` names, or else the one that most numbers in these columns show.

    A number such as 1,234 fits both marks, and is refused if no other cell decides.
    """
    if decimal:
        return MARKS[decimal]
    texts = {column: text for column in columns if isinstance(text := table.columns[column], list)}
    if table.usual_mark == "." and not any("," in block for blocks in texts.values() for block in blocks):
        return "."
    votes = {".": 0, ",": 0}
    doubtful: dict[int, str] = {}
    for blocks in zip(*texts.values(), strict=True):
        for column, block in zip(texts, blocks, strict=True):
            cells = block.split("\0") if "." in block or "," in block else []
            numbers = [(cell, mark) for cell in cells if (mark := shown_mark(cell)) is not None]
            for cell, mark in numbers if 2 * len(numbers) >= sum(map(bool, cells)) else ():
                if mark:
                    votes[mark] += 1
                elif _AMBIGUOUS.fullmatch(normalize_text(cell)) and ("," in cell or table.usual_mark == ","):
                    doubtful.setdefault(column, cell)
        if votes["."] != votes[","]:
            return max(votes, key=votes.__getitem__)
    if doubtful:
        column, cell = next(iter(doubtful.items()))
        names = listed([repr(table.titles[other]) for other in doubtful if other != column])
        problem = f"{cell!r} may hold a decimal mark or a thousands mark" + f", as in {names}" * bool(names)
        problem += "; give " + setting("decimal", "point") + " or " + setting("decimal", "comma")
        raise table.refuse("\0".join(texts[column]).split("\0").index(cell), column, problem)
    return table.usual_mark
