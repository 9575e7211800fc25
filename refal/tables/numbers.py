"""A column's cells as numbers, however a spreadsheet has formatted them."""

import re
from contextlib import suppress
from itertools import compress
from typing import NamedTuple

import numpy as np

from .._base.messages import setting
from .._numerics.arrays import Array, Mask
from .cells import MISSING, normalize_text
from .frames import Frame
from .settings import MARKS
from .sheet import Sheet

_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DRESSED = re.compile(r"'?([+-]?) ?[$€£¥]? ?([+-]?)([\d.,' ’]*\d[.,]?(?:e[+-]?\d+)?) ?([%$€£¥]?)(-?)")
_DASH = re.compile(r"'?\s*([$€£¥]\s*)?[-–—]\s*([$€£¥]\s*)?")
_ACCOUNTING = re.compile(r"[$€£¥]|[\s)]\Z")
_BRACKETED = re.compile(r"([$€£¥]?) ?\((.*)\)")
_LETTERS = re.compile(r"[^\W\d]{2}")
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
    def present(self) -> Array:
        return self.values[~np.isnan(self.values)]


class NumberReader:
    """Reads a sheet's columns with one decimal mark: the one given, or the one that the cells prove."""

    def __init__(self, sheet: Sheet, columns: list[int], decimal: str | None) -> None:
        self.sheet = sheet
        self.mark = MARKS[decimal] if decimal else _decimal_mark(sheet, columns)

    def __call__(self, column: int, *, told: bool = False, dash_is_zero: bool = False) -> Numbers:
        """`told` is whether it must be numbers, and `dash_is_zero` whether it was so in an earlier table."""
        if isinstance(self.sheet, Frame) and (typed := self.sheet.numbers(column, told=told)):
            return Numbers(*typed)
        values, words = np.empty(len(self.sheet.lines)), np.zeros(len(self.sheet.lines), bool)
        known: dict[str, float | None] = {}
        first, has_dash = 0, False
        for block in self.sheet.blocks:
            joined = block[column]
            rows = slice(first, first := first + joined.count("\0") + 1)
            with suppress(ValueError):
                values[rows] = _convert(joined, self.mark)
                continue
            cells = joined.split("\0")
            known = known if len(known) < 10_000 else {}
            new = set(cells).difference(known)
            known.update((cell, _number(cell, self.mark)) for cell in new)
            has_dash = has_dash or any(map(_DASH.fullmatch, new))
            values[rows] = found = list(map(known.__getitem__, cells))
            words[rows] = [number is None for number in found]
        # Without a dash the format matters only to a later table, so a few cells are enough.
        cells = self.sheet.cells(column) if has_dash else self.sheet.blocks[0][column].split("\0", 64)[:64]
        dash_is_zero = dash_is_zero or _is_accounting(cells, values[: len(cells)])
        if not has_dash:
            return Numbers(values, words, dash_is_zero=dash_is_zero)
        dash = np.array([bool(_DASH.fullmatch(cell)) for cell in cells])
        zero = dash & dash_is_zero & [bool(_ACCOUNTING.search(cell)) for cell in cells]
        values[zero] = 0.0
        return Numbers(values, words & ~dash, int((dash & ~zero).sum()), int(zero.sum()), dash_is_zero)


def _is_accounting(cells: list[str], values: Array) -> bool:
    """That format shows 0 as a dash, and gives each number a currency, or room for a closing bracket."""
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
    """Take off a currency, a percent sign, thousands marks and an accountant's brackets."""
    if _is_wordy(cell):
        return None
    text = normalize_text(cell)
    if text in MISSING:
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
    """A quick test that spares texts the slow ones. No word for a number is longer than -infinity."""
    return len(cell.strip()) > 9 and bool(_LETTERS.search(cell))


def _parts(text: str) -> tuple[str, str, str] | None:
    negative = _BRACKETED.fullmatch(text)
    found = _DRESSED.fullmatch(f"-{negative[1]}{negative[2]}" if negative else text)
    return (sign, found[3], found[4]) if found and len(sign := found[1] + found[2] + found[5]) < 2 else None


def _decimal_mark(sheet: Sheet, columns: list[int]) -> str:
    """Let the columns of numbers vote. 1,234 has no vote, and is refused if no other cell has one."""
    usual = "," if sheet.delimiter == ";" else "."
    if usual == "." and not any("," in block[column] for block in sheet.blocks for column in columns):
        return "."
    votes, doubtful = {".": 0, ",": 0}, []
    for block in sheet.blocks:
        for column in columns:
            if "." not in block[column] and "," not in block[column]:
                continue
            cells = block[column].split("\0")
            numbers = [
                (c, parts[1]) for c in cells if not _is_wordy(c) and (parts := _parts(normalize_text(c)))
            ]
            for cell, digits in numbers if 2 * len(numbers) >= sum(map(bool, cells)) else ():
                fitting = [mark for mark, shape in _SHAPES.items() if shape.fullmatch(digits)]
                if len(fitting) == 1:
                    votes[fitting[0]] += 1
                elif _AMBIGUOUS.fullmatch(digits) and ("," in digits or usual == ","):
                    doubtful.append((column, cell))
        if votes["."] != votes[","]:
            return max(votes, key=votes.__getitem__)
    if doubtful:
        column, cell = doubtful[0]
        remedy = setting("decimal", "point") + " or " + setting("decimal", "comma")
        problem = f"{cell!r} may hold a decimal mark or a thousands mark; give " + remedy
        raise sheet.refuse(sheet.cells(column).index(cell), column, problem)
    return usual
