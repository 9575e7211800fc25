"""Decide what each column is, and turn it into features."""

import re
from collections import Counter

import numpy as np

from .._numerics.arrays import Array, Mask
from ..errors import InputError
from ..inputs import LARGEST
from ..labels import Label
from .cells import UNLABELLED, folded, meaning
from .sheet import Sheet
from .source import MOST_CATEGORIES, MOST_NUMBERS, check_size
from .table import Feature

ROW_NUMBER, IDENTIFIER, DATES = "numbers the rows", "identifier", "dates or times"
_FILLED, _UNSEEN = "Empty cells filled with the median", "Empty or new categories, given no level"
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid)$|^(id[\W_]|unnamed: 0|index$|row$|#$|no\.?$))|[a-z]I[dD]$")
_DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|datetime|timestamp|datum)($|[\W_])|_at$)|[a-z]Date$")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}}|\d\d?:\d\d)([t :,].*)?"
)

Numbers = tuple[Array, Mask]


def classify(sheet: Sheet, column: int, numbers: Numbers, told: str | None, pool: Mask) -> Feature | str:
    """Return the column's feature, or why it has none. `told` is "categories", "numbers" or None."""
    values, words = numbers
    filled = words | ~np.isnan(values)
    if told is None and pool.sum() >= max(10, len(pool) / 2) and filled.any() and not filled[pool].any():
        return "filled only in labelled rows"  # Such as who labelled a row, and how sure they were.
    name, present = sheet.title(column), values[~np.isnan(values)]
    if told == "categories" or (told is None and words.sum() > len(present)):
        return _classify_text(sheet, column, numbers, told is not None)
    if not len(present) and not words.any():
        return "empty"
    if told is None and (reason := _numbering(sheet, column, present)):
        return reason
    _check_numbers(sheet, column, numbers)
    return Feature(name, float(np.median(present)))


def is_row_number(values: Array) -> bool:
    """Whether these are consecutive whole numbers in any order, since a table may have been sorted."""
    return len(values) > 2 and np.ptp(values) == len(values) - 1 and _distinct_wholes(values)


def _distinct_wholes(values: Array) -> bool:
    return bool((values == np.floor(values)).all()) and len(np.unique(values)) == len(values)


def _numbering(sheet: Sheet, column: int, values: Array) -> str | None:
    """In a table that is sorted by class, a number that grows with the row gives the labels away."""
    if len(values) < 3 or not np.isfinite(values).all():
        return None
    if _DATE_NAME.search(sheet.title(column)) and values.min() > 10_000:
        return DATES  # As a spreadsheet's count of days, or as seconds since 1970.
    if is_row_number(values) and (len(values) >= 8 or (np.diff(values) == 1).all()):
        return ROW_NUMBER
    if len(values) >= 20 and np.ptp(values) < 1.25 * len(values) and _distinct_wholes(values):
        return ROW_NUMBER  # With some rows deleted.
    unnamed_index = column == 0 and not sheet.header[0].strip()
    named = unnamed_index or _ID_NAME.search(sheet.title(column))
    return IDENTIFIER if named and (values == np.floor(values)).all() else None


def _classify_text(sheet: Sheet, column: int, numbers: Numbers, told: bool) -> Feature | str:
    name, counts = sheet.title(column), Counter[Label]()
    for cell, count in Counter(sheet.cells(column)).items():
        counts[_level(cell)] += count
    counts.pop("", None)
    levels = tuple(sorted(counts, key=lambda level: (isinstance(level, str), level)))
    if not levels:
        return "empty"
    if told:
        return Feature(name, levels=levels)
    filled = counts.total()
    if 2 * sum(count for level, count in counts.items() if _DATE.fullmatch(str(level))) > filled:
        return DATES
    mostly_empty = 2 * filled < len(sheet.lines)
    if len(levels) == filled and (filled > 2 or mostly_empty):
        return "notes" if mostly_empty else IDENTIFIER
    present = numbers[0][~np.isnan(numbers[0])]
    if 4 * len(present) >= filled and len(np.unique(present)) > len(levels) / 2:
        _check_numbers(sheet, column, numbers)
    if len(levels) > MOST_CATEGORIES or len(levels) > max(10, filled / 2):
        return f"text with {len(levels)} different values"
    return Feature(name, levels=levels)


def _level(cell: str) -> Label:
    text = folded(cell).removesuffix(".")  # "Oslo." is Oslo.
    return "" if text in UNLABELLED else meaning(text)


def _check_numbers(sheet: Sheet, column: int, numbers: Numbers) -> None:
    values, words = numbers
    bad = words | (np.abs(values) > LARGEST)
    if bad.any():
        row, name = int(bad.argmax()), sheet.title(column)
        cell = sheet.cells(column)[row][:60]
        kind = (
            "a number like others in the column" if words[row] else f"a finite number of at most {LARGEST:g}"
        )
        others = f" (nor are {bad.sum() - 1} more cells)" if bad.sum() > 1 else ""
        remedy = f"correct or empty it, or give --ignore {name!r} or --categories {name!r}"
        raise sheet.refuse(row, column, f"{cell!r} is not {kind}{others}; {remedy}")


def encode(sheet: Sheet, found: list[tuple[Feature, int, Numbers]]) -> tuple[Array, list[str]]:
    """Return X, and notes on what was done. `found` is emptied on the way, which frees its memory."""
    rows, width = len(sheet.lines), sum(len(feature.levels or (0,)) for feature, *_ in found)
    if not width:
        raise InputError(f"{sheet.name} has no column of numbers or categories")
    check_size(sheet.name, rows * width, MOST_NUMBERS, "numbers once its categories are encoded")
    X, place = np.zeros((rows, width), order="F"), 0
    notes: dict[str, list[str]] = {
        title: [] for title in ("Numbers", "Categories, one-hot", _FILLED, _UNSEEN)
    }
    while found:
        feature, column, numbers = found.pop(0)
        if feature.levels is None:
            _check_numbers(sheet, column, numbers)
            empty = np.isnan(numbers[0])
            X[:, place] = np.where(empty, feature.median, numbers[0])
            notes["Numbers"].append(feature.name)
            notes[_FILLED] += [f"{feature.name} ({empty.sum()})"] if empty.any() else []
        else:
            cells, position = sheet.cells(column), {level: i for i, level in enumerate(feature.levels)}
            code = {cell: position.get(_level(cell), -1) for cell in set(cells)}
            codes = np.fromiter(map(code.__getitem__, cells), np.intp, rows)
            X[codes >= 0, place + codes[codes >= 0]] = 1
            notes["Categories, one-hot"].append(f"{feature.name} ({len(position)})")
            notes[_UNSEEN] += [f"{feature.name} ({(codes < 0).sum()})"] if (codes < 0).any() else []
        place += len(feature.levels or (0,))
    return np.ascontiguousarray(X), [f"{title}: {listed(names)}." for title, names in notes.items() if names]


def listed(names: list[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
