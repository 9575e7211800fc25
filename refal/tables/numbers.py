"""A column's cells as numbers, however a spreadsheet has formatted them."""

import re
from contextlib import suppress

import numpy as np

from .._numerics.arrays import Array, Mask
from .cells import MISSING, folded
from .settings import MARKS
from .sheet import Sheet

_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DRESSED = re.compile(r"'?([+-]?) ?[$€£¥]? ?([+-]?)([\d.,' ’]*\d[.,]?(?:e[+-]?\d+)?) ?([%$€£¥]?)(-?)")
_SHAPES = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{group}' ’]\d{{2,3}})*[{group}' ’]\d{{3}})([{mark}]\d*)?(e[+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


class NumberReader:
    """Reads a sheet's columns with one decimal mark: the one given, or the one that the cells prove."""

    def __init__(self, sheet: Sheet, columns: list[int], decimal: str | None) -> None:
        self.sheet = sheet
        self.mark = MARKS[decimal] if decimal else _decimal_mark(sheet, columns)

    def __call__(self, column: int) -> tuple[Array, Mask]:
        """Return the numbers, NaN where there is none, and which cells hold some other text."""
        values, words = np.empty(len(self.sheet.lines)), np.zeros(len(self.sheet.lines), bool)
        known: dict[str, float | None] = {}
        first = 0
        for block in self.sheet.blocks:
            joined = block[column]
            rows = slice(first, first := first + joined.count("\0") + 1)
            with suppress(ValueError):
                values[rows] = _convert(joined, self.mark)
                continue
            cells = joined.split("\0")
            known = known if len(known) < 10_000 else {}
            known.update((cell, _number(cell, self.mark)) for cell in set(cells).difference(known))
            values[rows] = found = list(map(known.__getitem__, cells))
            words[rows] = [number is None for number in found]
        return values, words


def _convert(joined: str, mark: str) -> Array:
    """Convert cells that hold bare numbers or nothing."""
    if mark == "," and "." in joined:
        raise ValueError
    row = "\0".join(("0", joined.replace(mark, "."), "0"))  # The zeros put each cell between two separators.
    row = row.replace("\0\0", "\0nan\0").replace("\0\0", "\0nan\0")
    return np.loadtxt([row], delimiter="\0", comments=None)[1:-1]


def _number(cell: str, mark: str) -> float | None:
    """Take off a currency, a percent sign, thousands marks and an accountant's brackets."""
    text = folded(cell)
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


def _parts(text: str) -> tuple[str, str, str] | None:
    found = _DRESSED.fullmatch(f"-{text[1:-1]}" if text[:1] + text[-1:] == "()" else text)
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
            numbers = [(cell, parts[1]) for cell in cells if (parts := _parts(folded(cell)))]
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
        problem = (
            f"{cell!r} may hold a decimal mark or a thousands mark; give --decimal point or --decimal comma"
        )
        raise sheet.refuse(sheet.cells(column).index(cell), column, problem)
    return usual
