"""Decide each column's kind: numbers, categories or text, or else the reason to leave it out.

`RULES`, at the end, is the whole decision. `TextStats` and `ColumnStats` compute what its rules test.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._numerics.arrays import Array, Mask, spaced
from ..labels import Label
from .cells import category_key, is_empty, sorted_keys
from .numbers import Numbers, check_numbers
from .table import Table
from .text import UNSPACED

NUMBERS, CATEGORIES, TEXT = "numbers", "categories", "text"
# Reasons go into saved learners and exported models, so none may quote a cell.
EMPTY, ROW_NUMBER, IDENTIFIER, DATES = "empty", "numbers the rows", "identifier", "dates or times"
WITH_UNIT = "numbers with a unit; remove the unit to use them"
SAMPLE_CELLS, SAMPLE_CHARACTERS = 300, 300

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid)$|^(id[\W_]|unnamed: 0|index$|row$|#$|no\.?$))|[a-z]I[dD]$")
_DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|day|datetime|timestamp|datum)($|[\W_])|_at$)|[a-z]Date$")
_NAME_TITLE = re.compile(r"name|author|address|file|path", re.I)
_TEXT_TITLE = re.compile(
    r"text|title|headline|subject|message|comment|review|descr|query|question|utterance|product|item", re.I
)
_CODE = re.compile(r"[A-Z].*\d.*")
_WITH_UNIT = re.compile(r"[+-]?[\d.,]+ [^\d\s]{1,6}")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}}|\d\d?:\d\d)([t :,].*)?"
)
_WORD = re.compile(r"(?=.*[^\W\d])[^\d_/\\@=]+")  # Has a letter, and no digit or any of _ / \ @ =.
_THAI_LIKE = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")  # Thai, Lao, Burmese and Khmer.
_FILE = re.compile(r"\S\.[a-z][a-z\d]{1,3}$", re.I)


@dataclass(frozen=True)
class Feature:
    """A column that the model uses, with what encodes it: a median for numbers, or levels for categories."""

    name: str
    kind: str = NUMBERS
    median: float | None = None  # Fills empty cells. If None, an empty cell is an error.
    dash_is_zero: bool = False  # A lone dash means 0, as in the accounting format.
    levels: tuple[Label, ...] = ()

    @property
    def width(self) -> int:
        """Its number of columns in X. It is 0 for text, since all text columns are encoded together."""
        return 1 if self.kind == NUMBERS else len(self.levels)


class TextStats:
    """Whether the cells are `sentences` or short `phrases`, rather than names, addresses, files or codes."""

    def __init__(self, values: Collection[str], title: str) -> None:
        sample = sorted(values)[spaced(len(values), SAMPLE_CELLS)]  # The order of the rows must not matter.
        count = later_words = lower_case = 0.0
        for value in (value[:SAMPLE_CHARACTERS] for value in sample):
            words = [word for word in value.split() if _WORD.fullmatch(word)]
            unspaced = len(UNSPACED.findall(value)) / 2 + len(_THAI_LIKE.findall(value)) / 5  # In words.
            count += max(len(words), unspaced)
            later_words += len(words[1:])
            lower_case += sum(word.islower() for word in words[1:])
        are_files = 2 * sum(bool(_FILE.search(value.rstrip()[-6:])) for value in sample) >= len(sample)
        mean_words = 0.0 if are_files else count / len(sample)
        # Names are as long as phrases, so their capitals or the column's title must tell them apart.
        is_caseless = 2 * sum(value.lower() == value.upper() for value in sample) > len(sample)
        is_prose = mean_words >= 3 if is_caseless else lower_case > 0.3 * later_words
        titled_text = bool(_TEXT_TITLE.search(title))
        titled_names = bool(_NAME_TITLE.search(title)) and not titled_text
        self.sentences = mean_words >= 5 and (is_prose or not titled_names)
        self.phrases = mean_words >= 1.5 if titled_text else mean_words >= 2 and is_prose and not titled_names


@dataclass
class ColumnStats:
    """The statistics of one column that `RULES` test. Costly ones are computed on first use."""

    table: Table
    column: int
    numbers: Numbers
    declared: str | None = None  # The kind that the user gave it.
    unlabelled: Mask | None = None  # The rows without a label.

    @cached_property
    def values(self) -> Array:
        """The numbers among the cells."""
        return self.numbers.values[~np.isnan(self.numbers.values)]

    @cached_property
    def cells(self) -> Counter[str]:
        """The count of each distinct non-empty cell."""
        counts = Counter(self.table.cells(self.column))
        return Counter({cell: count for cell, count in counts.items() if not is_empty(cell)})

    @cached_property
    def levels(self) -> Counter[Label]:
        """How often each category occurs, in any spelling."""
        levels = Counter[Label]()
        for cell, count in self.cells.items():
            levels[category_key(cell)] += count
        del levels[""]
        return levels

    @cached_property
    def text(self) -> TextStats:
        return TextStats(self.cells, self.table.titles[self.column])

    @property
    def level_count(self) -> int:
        return len(self.levels)

    def is_filled_only_where_labelled(self) -> bool:
        """Whether it is empty in every unlabelled row, as a column of annotators' names would be."""
        rows = self.unlabelled
        if rows is None or len(rows) < 10:
            return False
        return bool(rows.any() and not self.numbers.filled[rows].any())

    def has_codes(self) -> bool:
        """Whether whole numbers stand beside more codes, such as `PC 17599`, than typos would explain."""
        if not self.numbers.words.any() or not _are_whole(self.values):
            return False
        cells = set(self.table.cells(self.column))
        return sum(bool(_CODE.fullmatch(cell.strip())) for cell in cells) >= max(5, len(cells) / 20)

    @cached_property
    def is_numeric(self) -> bool:
        return self.numbers.words.sum() <= len(self.values) and not self.has_codes()

    @cached_property
    def is_series(self) -> bool:
        """Whether it is numeric, with three or more numbers, all finite."""
        return self.is_numeric and len(self.values) >= 3 and bool(np.isfinite(self.values).all())

    def counts_time(self) -> bool:
        """Whether it is titled as a date, with values as large as spreadsheet dates or Unix times."""
        return bool(_DATE_NAME.search(self.table.header[self.column].strip())) and self.values.min() > 10_000

    def counts_rows(self) -> bool:
        """Whether it numbers the rows, perhaps after they were sorted or some were deleted."""
        values = self.values
        if len(values) >= 20:
            return bool(np.ptp(values) < 1.25 * len(values)) and _are_distinct_wholes(values)
        return is_row_number(values) and (len(values) >= 8 or bool((np.diff(values) == 1).all()))

    def is_titled_id(self) -> bool:
        title = self.table.header[self.column].strip()
        return bool(_ID_NAME.search(title)) if title else self.column == 0

    def has_sentences(self) -> bool:
        return self.text.sentences and len(self.cells) > min(10, self.cells.total() / 2)

    def has_dates(self) -> bool:
        dates = sum(count for level, count in self.levels.items() if _DATE.fullmatch(str(level)))
        return 2 * dates > self.cells.total()

    def has_units(self) -> bool:
        return all(_WITH_UNIT.fullmatch(cell.strip()) for cell in self.cells)

    def has_many_numbers(self) -> bool:
        are_varied = len(np.unique(self.values)) > len(self.levels) / 2
        return 4 * len(self.values) >= self.cells.total() and are_varied and not self.has_codes()

    def is_filled_under(self, parts: int) -> bool:
        """Whether fewer than one row in `parts` is filled."""
        return parts * self.cells.total() < self.table.size

    def never_repeats(self) -> bool:
        return len(self.levels) == self.cells.total() and (len(self.levels) > 2 or self.is_filled_under(2))

    def seldom_repeats(self) -> bool:
        return len(self.levels) > max(10, self.cells.total() / 2)

    def is_text(self) -> bool:
        if self.has_sentences():
            return True
        if not self.text.phrases or self.has_dates() or (self.seldom_repeats() and self.has_units()):
            return False
        return self.never_repeats() or (self.seldom_repeats() and not self.has_many_numbers())


def _are_whole(values: Array) -> bool:
    return bool((values == np.floor(values)).all())


def _are_distinct_wholes(values: Array) -> bool:
    return _are_whole(values) and len(np.unique(values)) == len(values)


def is_row_number(values: Array) -> bool:
    """Whether these are consecutive whole numbers in any order, since a table may have been sorted."""
    return len(values) > 2 and np.ptp(values) == len(values) - 1 and _are_distinct_wholes(values)


# Each rule is a name, a test, and the column's kind or the reason to leave it out. The first match wins.
RULES: list[tuple[str, Callable[[ColumnStats], bool], str]] = [
    ("declared categories", lambda c: c.declared == CATEGORIES, CATEGORIES),
    ("no cell is filled", lambda c: not c.numbers.filled.any(), EMPTY),
    ("declared text", lambda c: c.declared == TEXT, TEXT),
    ("declared numbers", lambda c: c.declared == NUMBERS, NUMBERS),
    ("notes on the labels", lambda c: c.is_filled_only_where_labelled(), "filled only in labelled rows"),
    # In a table that is sorted by class, a number that grows with the row leaks the labels.
    ("dates as numbers", lambda c: c.is_series and c.counts_time(), DATES),
    ("row numbers", lambda c: c.is_series and c.counts_rows(), ROW_NUMBER),
    ("titled as ids", lambda c: c.is_series and c.is_titled_id() and _are_whole(c.values), IDENTIFIER),
    ("mostly numbers", lambda c: c.is_numeric, NUMBERS),
    # From here on, the cells are mostly words or codes.
    ("text in few rows", lambda c: c.is_filled_under(10) and c.is_text(), "notes"),
    ("text", lambda c: c.is_text(), TEXT),
    ("dates", lambda c: c.has_dates(), DATES),
    ("numbers with a unit", lambda c: c.seldom_repeats() and c.has_units(), WITH_UNIT),
    ("remarks in some rows", lambda c: c.never_repeats() and c.is_filled_under(2), "notes"),
    ("a name for each row", lambda c: c.never_repeats(), IDENTIFIER),
    ("numbers among words", lambda c: c.has_many_numbers(), NUMBERS),
    ("many names", lambda c: c.seldom_repeats(), "{0.level_count} different names or codes"),
    ("values that repeat", lambda _: True, CATEGORIES),
]


def apply_rules(stats: ColumnStats) -> str:
    """Return the column's kind, or the reason to leave it out."""
    return next(outcome for _, test, outcome in RULES if test(stats)).format(stats)


def classify(stats: ColumnStats) -> Feature | str:
    """Return the column's feature, or the reason why it has none. A word among numbers is refused."""
    outcome = apply_rules(stats)
    name = stats.table.titles[stats.column]
    if outcome == NUMBERS:
        check_numbers(stats.table, stats.column, stats.numbers)
        return Feature(name, NUMBERS, float(np.median(stats.values)), stats.numbers.dash_is_zero)
    if outcome == CATEGORIES:
        return Feature(name, CATEGORIES, levels=tuple(sorted_keys(stats.levels))) if stats.levels else EMPTY
    return Feature(name, TEXT) if outcome == TEXT else outcome
