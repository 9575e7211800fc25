"""Decide what each column is: numbers, categories, text, or none of these."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from .._base.messages import setting
from .._numerics.arrays import Array, Mask
from ..inputs import LARGEST
from ..labels import Label
from .cells import UNLABELLED, label_key, normalize_text
from .numbers import Numbers
from .prose import Wording
from .sheet import Sheet

NUMBERS, CATEGORIES, TEXT = "numbers", "categories", "text"
ROW_NUMBER, IDENTIFIER, DATES = "numbers the rows", "identifier", "dates or times"
_CODE = re.compile(r"[A-Z].*\d.*")
_WITH_UNIT = re.compile(r"[+-]?[\d.,]+ [^\d\s]{1,6}")
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid)$|^(id[\W_]|unnamed: 0|index$|row$|#$|no\.?$))|[a-z]I[dD]$")
_DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|day|datetime|timestamp|datum)($|[\W_])|_at$)|[a-z]Date$")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}}|\d\d?:\d\d)([t :,].*)?"
)


@dataclass(frozen=True)
class Feature:
    """A column that is used: of numbers with their median, of categories with their levels, or of text."""

    name: str
    kind: str = NUMBERS
    median: float | None = None  # Without one, an empty cell is refused.
    dash_is_zero: bool = False
    levels: tuple[Label, ...] = ()

    @property
    def width(self) -> int:
        """How many columns of X are its own. The columns of text share theirs."""
        return 1 if self.kind == NUMBERS else len(self.levels)


def classify(sheet: Sheet, column: int, numbers: Numbers, told: str | None, pool: Mask) -> Feature | str:
    """Return the column's feature, or why it has none. `told` is its kind, and `pool` the unlabelled rows.

    A reason never quotes a cell, since it goes into saved learners and exported models.
    """
    name, present = sheet.title(column), numbers.present
    filled = numbers.words | ~np.isnan(numbers.values)
    if told == TEXT:
        return Feature(name, TEXT) if filled.any() else "empty"
    if told == CATEGORIES:
        return _categories(name, _levels(Counter(sheet.cells(column))))
    if not filled.any():
        return "empty"
    if told is None:
        if len(pool) >= 10 and pool.any() and not filled[pool].any():
            return "filled only in labelled rows"  # Such as who labelled a row, and how sure they were.
        if numbers.words.sum() > len(present) or _are_codes(sheet, column, numbers):
            return _classify_words(sheet, column, numbers)
        if reason := numbering(sheet.header[column], column, present):
            return reason
    check_numbers(sheet, column, numbers)
    return Feature(name, NUMBERS, float(np.median(present)), numbers.dash_is_zero)


def is_row_number(values: Array) -> bool:
    """Whether these are consecutive whole numbers in any order, since a table may have been sorted."""
    return len(values) > 2 and np.ptp(values) == len(values) - 1 and _distinct_wholes(values)


def _distinct_wholes(values: Array) -> bool:
    return bool((values == np.floor(values)).all()) and len(np.unique(values)) == len(values)


def numbering(name: str, column: int, values: Array) -> str | None:
    """In a table that is sorted by class, a number that grows with the row gives the labels away."""
    if len(values) < 3 or not np.isfinite(values).all():
        return None
    name = name.strip()
    if _DATE_NAME.search(name) and values.min() > 10_000:
        return DATES  # As a spreadsheet's count of days, or as seconds since 1970.
    if is_row_number(values) and (len(values) >= 8 or (np.diff(values) == 1).all()):
        return ROW_NUMBER
    if len(values) >= 20 and np.ptp(values) < 1.25 * len(values) and _distinct_wholes(values):
        return ROW_NUMBER  # With some rows deleted.
    named = _ID_NAME.search(name) if name else column == 0
    return IDENTIFIER if named and (values == np.floor(values)).all() else None


def _are_codes(sheet: Sheet, column: int, numbers: Numbers) -> bool:
    """Whether whole numbers stand beside more codes, such as `PC 17599`, than slips would explain."""
    present = numbers.present
    if not numbers.words.any() or (present != np.floor(present)).any():
        return False
    cells = set(sheet.cells(column))
    return sum(bool(_CODE.fullmatch(cell.strip())) for cell in cells) >= max(5, len(cells) / 20)


def _classify_words(sheet: Sheet, column: int, numbers: Numbers) -> Feature | str:
    name = sheet.title(column)
    cells = Counter({cell: n for cell, n in Counter(sheet.cells(column)).items() if not is_empty(cell)})
    filled, rows, wording = cells.total(), len(numbers.values), Wording.of(cells, name)
    text = Feature(name, TEXT) if 10 * filled >= rows else "notes"
    if wording.are_sentences and len(cells) > min(10, filled / 2):
        return text
    levels = _levels(cells)
    if 2 * sum(count for each, count in levels.items() if _DATE.fullmatch(str(each))) > filled:
        return DATES
    if len(levels) > max(10, filled / 2) and all(_WITH_UNIT.fullmatch(cell.strip()) for cell in cells):
        return "numbers with a unit; remove the unit to use them"
    mostly_empty = 2 * filled < rows
    if len(levels) == filled and (filled > 2 or mostly_empty):
        return text if wording.are_phrases else "notes" if mostly_empty else IDENTIFIER
    present = numbers.present
    mostly_numbers = 4 * len(present) >= filled and len(np.unique(present)) > len(levels) / 2
    if mostly_numbers and not _are_codes(sheet, column, numbers):
        check_numbers(sheet, column, numbers)
    if len(levels) > max(10, filled / 2):
        return text if wording.are_phrases else f"{len(levels)} different names or codes"
    return _categories(name, levels)


def _levels(cells: Counter[str]) -> Counter[Label]:
    levels = Counter[Label]()
    for cell, count in cells.items():
        levels[level(cell)] += count
    levels.pop("", None)
    return levels


def _categories(name: str, levels: Counter[Label]) -> Feature | str:
    in_order = tuple(sorted(levels, key=lambda each: (isinstance(each, str), each)))
    return Feature(name, CATEGORIES, levels=in_order) if levels else "empty"


def level(cell: str) -> Label:
    """Return the category that a cell spells, or "" for none."""
    text = normalize_text(cell).removesuffix(".")  # "Oslo." is Oslo.
    return "" if text in UNLABELLED else label_key(text)


def is_empty(cell: str) -> bool:
    return len(cell.strip()) < 8 and normalize_text(cell) in UNLABELLED


def check_numbers(sheet: Sheet, column: int, numbers: Numbers) -> None:
    bad = numbers.words | (np.abs(numbers.values) > LARGEST)
    if bad.any():
        row, name = int(bad.argmax()), sheet.title(column)
        cell = sheet.cells(column)[row][:60]
        kind = "a number like others in the column"
        if not numbers.words[row]:
            kind = f"a finite number of at most {LARGEST:g}"
        others = f" (nor are {bad.sum() - 1} more cells)" if bad.sum() > 1 else ""
        remedy = "correct or empty it, or give " + setting("ignore", [name])
        remedy += " or " + setting(CATEGORIES, [name])
        raise sheet.refuse(row, column, f"{cell!r} is not {kind}{others}; " + remedy)


def listed(names: list[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
