"""Decide each column's kind: numbers, categories or text, or else the reason to leave it out.

`RULES`, at the end, is the whole decision. `TextStats` and `ColumnStats` compute what its rules test.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress

import numpy as np

from .._numerics.arrays import Array, Mask, spaced
from ..labels import Label
from .cells import category_key, is_empty, sorted_keys, spelling
from .numbers import Numbers
from .table import Table
from .text import UNSPACED

NUMBERS, CATEGORIES, TEXT, VECTORS = "numbers", "categories", "text", "vectors"
# Reasons go into saved learners and exported models, so none may quote a cell.
EMPTY, ROW_NUMBER, IDENTIFIER, DATES = "empty", "numbers the rows", "identifier", "dates or times"
LABEL_NOTES, REMARKS, CITATION = "filled only in labelled rows", "notes", "details of a citation"
CATEGORICAL = "categorical"  # Declared by a column's type in a frame, and not by a setting.
CHOSEN = "use"  # Declared to be a feature, of whichever kind fits.
FEW = 10  # Different values.
SAMPLE_CELLS, SAMPLE_CHARACTERS = 300, 300

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|uuid|pmid)$|^(id[\W_]|unnamed: 0|index$|row$|#$|no\.?$))|[a-z]I[dD]$"
)
_DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|day|datetime|timestamp|datum)($|[\W_])|_at$)|[a-z]Date$")
_NAME_TITLE = re.compile(r"name|author|address|file|path", re.I)
_TEXT_TITLE = re.compile(
    "(?i)text|title|keyword|headline|subject|message|comment|review|descr|query|question|utterance|product"
    "|item"
)
_CITATION_TITLE = re.compile(  # The capitals are Web of Science's tags.
    r"(?i:^(?!.*(keyword|abstract|terms)).*\b(author|editor|affiliation|institution|address|correspond|source"
    "|journal|publi|conference|references|citation|funding|sponsor|acknowledg|copyright|pag[ei]|location))"
    "|^(A[UF]|B[AEF]|C[13ALRTY]|EM|F[PUX]|J[9I]|OI|P[AIU]|R[IP]|S[EOP])$"
)
_REFERENCE_TITLE = re.compile(r"(?i:abstract( note)?|doi)|AB")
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
    levels: tuple[Label, ...] = ()  # Among numbers, they are the words that repeat, and "" for an empty cell.
    spellings: tuple[str, ...] = ()  # More levels, which a cell matches only if it is spelt exactly so.
    unit: str = ""  # It may follow each number.
    length: int = 0  # Of each vector.

    @property
    def width(self) -> int:
        """Its columns in X: the number, the levels, then the spellings. Text and vectors have 0."""
        return (self.kind == NUMBERS) + len(self.levels) + len(self.spellings)


class TextStats:
    """Whether the cells are `sentences` or short `phrases`, rather than names, addresses, files or codes."""

    def __init__(self, values: Collection[str], title: str) -> None:
        sample = sorted(values)[spaced(len(values), SAMPLE_CELLS)]  # The order of the rows must not matter.
        count = later_words = lower_case = 0.0
        vocabulary = Counter[str]()
        for value in (value[:SAMPLE_CHARACTERS] for value in sample):
            words = [word for word in value.split() if _WORD.fullmatch(word)]
            unspaced = len(UNSPACED.findall(value)) / 2 + len(_THAI_LIKE.findall(value)) / 5  # In words.
            count += max(len(words), unspaced)
            vocabulary.update(words)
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
        are_phrases = mean_words >= 1.5 if titled_text else mean_words >= 2 and is_prose and not titled_names
        words_repeat = 3 <= len(vocabulary) <= vocabulary.total() / 4  # As in "CITY TAXI 4711".
        self.phrases = are_phrases or (words_repeat and 0 < mean_words < 5)


@dataclass
class ColumnStats:
    """The statistics of one column that `RULES` test. Costly ones are computed on first use."""

    table: Table
    column: int
    numbers: Numbers
    declared: str | None = None  # The kind that the user gave it.
    unlabelled: Mask | None = None  # The rows without a label.
    unit: str = ""  # It was taken off the numbers.

    @cached_property
    def values(self) -> Array:
        """The numbers among the cells."""
        gaps = np.isnan(self.numbers.values)
        return self.numbers.values[~gaps] if gaps.any() else self.numbers.values

    @cached_property
    def cells(self) -> Counter[str]:
        """The count of each distinct non-empty cell."""
        counts = Counter(self.table.cells(self.column))
        return Counter({cell: count for cell, count in counts.items() if not is_empty(cell)})

    @cached_property
    def levels(self) -> Counter[Label]:
        """How often each category occurs, in any spelling."""
        return Counter(key for key in map(cache(category_key), self.cells.elements()) if key != "")

    @cached_property
    def words(self) -> Counter[Label]:
        """As `levels`, of the cells that are no numbers."""
        cells = self.table.cells(self.column) if self.numbers.words.any() else []
        return Counter(map(cache(category_key), compress(cells, self.numbers.words)))

    @cached_property
    def text(self) -> TextStats:
        return TextStats(self.cells, self.table.titles[self.column])

    def is_filled_only_where_labelled(self) -> bool:
        """Whether next to none of its filled cells are in unlabelled rows, as with an annotator's notes."""
        rows, filled = self.unlabelled, self.numbers.filled
        if rows is None or len(rows) < 10 or rows.all() or not rows.any():
            return False
        are_few = filled[rows].sum() <= max(1, filled.sum() / 20)
        return bool(are_few and 30 * filled[rows].mean() < filled[~rows].mean())

    @cached_property
    def is_numeric(self) -> bool:
        """Whether numbers are half of its filled cells, or most of its different values."""
        count = len(self.values)
        return count > 0 and (self.numbers.words.sum() <= count or len(set(self.values)) > len(self.words))

    def has_bins(self) -> bool:
        """Whether it has few values, of which a word repeats, as in 0, 1, 2-10 and >10."""
        return self.words.total() > len(self.words) and len(self.levels) <= FEW

    def counts_time(self) -> bool:
        """Whether it is titled as a date, with values as large as spreadsheet dates or Unix times."""
        return bool(_DATE_NAME.search(self.table.header[self.column].strip())) and self.values.min() > 10_000

    def counts_rows(self) -> bool:
        """Whether it numbers the rows, perhaps after they were sorted or some were deleted."""
        values = self.values
        if len(values) >= 20:
            return bool(len(values) - 1 <= np.ptp(values) < 1.25 * len(values)) and _are_distinct_wholes(
                values
            )
        return is_row_number(values) and (len(values) >= 8 or bool((np.diff(values) == 1).all()))

    def is_titled_id(self) -> bool:
        title = self.table.header[self.column].strip()
        return bool(_ID_NAME.search(title)) if title else self.column == 0

    def is_citation_detail(self) -> bool:
        """Whether, in a table of references, it tells who wrote, published or is cited by each."""
        title = self.table.titles[self.column].replace("_", " ")
        is_titled_so = self.declared != CHOSEN and _CITATION_TITLE.search(title)
        return bool(is_titled_so and any(map(_REFERENCE_TITLE.fullmatch, self.table.titles)))

    def has_dates(self) -> bool:
        dates = sum(count for level, count in self.levels.items() if _DATE.fullmatch(str(level)))
        return 2 * dates > self.cells.total()

    def never_repeats(self) -> bool:
        return len(self.levels) == self.cells.total() > 2

    def seldom_repeats(self) -> bool:
        return self.never_repeats() or len(self.levels) > max(FEW, self.cells.total() / 2)

    def has_sentences(self) -> bool:
        return self.text.sentences and len(self.cells) > min(FEW, self.cells.total() / 2)

    def as_numbers(self, name: str) -> Feature:
        """Each word that repeats gets a level. The others count as empty, which gets one if it repeats."""
        words = sorted_keys(word for word, count in self.words.items() if count > 1)
        empty = self.table.size - len(self.values) - sum(self.words[word] for word in words)
        levels = (*words, "") if empty > 1 else tuple(words)
        median = _median(self.values)
        return Feature(name, NUMBERS, median, self.numbers.dash_is_zero, levels, unit=self.unit)

    def as_categories(self, name: str) -> Feature:
        """A level's commonest spelling stands for it. Any other that is common too is a level of its own."""
        least = 2 if self.declared in (None, CHOSEN) and self.seldom_repeats() else 1
        levels = sorted_keys(level for level, count in self.levels.items() if count >= least)
        counts = Counter(map(cache(spelling), self.cells.elements()))
        repeated = sorted((count, text) for text, count in counts.items() if count >= 5)
        common = [text for count, text in repeated if 30 * count >= self.levels[category_key(text)] > 0]
        commonest = {category_key(text): text for text in common}
        spellings = sorted(set(common) - set(commonest.values()))
        return Feature(name, CATEGORIES, levels=tuple(levels), spellings=tuple(spellings))


def _median(values: Array) -> float:
    """As `np.median`, which partitions at three places and so takes several times as long."""
    middle = len(values) // 2
    parted = np.partition(values, middle)
    return float(parted[middle] + parted[: len(values) - middle].max()) / 2


def _are_distinct_wholes(values: Array) -> bool:
    return bool((values == np.floor(values)).all()) and len(np.unique(values)) == len(values)


def is_row_number(values: Array) -> bool:
    """Whether these are consecutive whole numbers in any order, since a table may have been sorted."""
    return len(values) > 2 and np.ptp(values) == len(values) - 1 and _are_distinct_wholes(values)


# Each rule is a name, a test, and the column's kind or the reason to leave it out. The first match wins.
RULES: list[tuple[str, Callable[[ColumnStats], bool], str]] = [
    ("declared categories", lambda c: c.declared == CATEGORIES, CATEGORIES),
    ("no cell is filled", lambda c: not c.numbers.filled.any(), EMPTY),
    ("declared text", lambda c: c.declared == TEXT, TEXT),
    ("declared numbers", lambda c: c.declared == NUMBERS, NUMBERS),
    ("notes on the labels", lambda c: c.is_filled_only_where_labelled(), LABEL_NOTES),
    ("typed as categories", lambda c: c.declared == CATEGORICAL and not c.has_sentences(), CATEGORIES),
    # In a table that is sorted by class, a number that grows with the row leaks the labels.
    ("dates as numbers", lambda c: c.is_numeric and c.counts_time(), DATES),
    ("row numbers", lambda c: c.is_numeric and c.counts_rows(), ROW_NUMBER),
    ("titled as ids", lambda c: c.is_numeric and c.is_titled_id() and not (c.values % 1).any(), IDENTIFIER),
    ("numbers", lambda c: c.is_numeric and not c.has_bins(), NUMBERS),
    # Joined to a title and an abstract, lists of names and of cited works would drown them.
    ("authors, cited works", lambda c: c.is_citation_detail() and c.seldom_repeats(), CITATION),
    ("journals, publishers", lambda c: c.is_citation_detail() and not c.has_dates(), CATEGORIES),
    ("sentences", lambda c: c.has_sentences(), TEXT),
    ("dates", lambda c: c.has_dates(), DATES),
    ("phrases", lambda c: c.seldom_repeats() and c.text.phrases, TEXT),
    ("remarks", lambda c: len(c.levels) == c.cells.total() < c.table.size / 2, REMARKS),
    ("a name for each row", lambda c: c.never_repeats(), IDENTIFIER),
    ("chosen names", lambda c: c.never_repeats(), TEXT),
    ("values that repeat", lambda _: True, CATEGORIES),
]


def classify(stats: ColumnStats) -> Feature | str:
    """Return the column's feature, or the reason why it has none."""
    waived = (ROW_NUMBER, IDENTIFIER, REMARKS) if stats.declared == CHOSEN else ()
    outcome = next(outcome for _, test, outcome in RULES if outcome not in waived and test(stats))
    name = stats.table.titles[stats.column]
    if outcome == NUMBERS:
        return stats.as_numbers(name) if len(stats.values) else "no numbers"
    if outcome == CATEGORIES:
        return stats.as_categories(name) if stats.levels else EMPTY
    return Feature(name, TEXT) if outcome == TEXT else outcome
