"""From columns to features: what is learnt from one table, and applied to it and to any other."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from .._base.messages import setting
from .._numerics.arrays import Array, Indices, Mask, Matrix
from ..errors import InputError
from ..kernels.scaling import TextBlocks
from .cells import unescape_cell
from .columns import (
    CATEGORIES,
    IDENTIFIER,
    NUMBERS,
    TEXT,
    Feature,
    check_numbers,
    classify,
    is_empty,
    level,
    listed,
)
from .numbers import NumberReader, Numbers
from .sheet import MOST_NUMBERS, Sheet, check_size
from .text import Vocabulary, count_terms

ROLES = ("id", "ignore", CATEGORIES, NUMBERS, TEXT)
REASONS = {"id": IDENTIFIER, "ignore": "ignored", "label": "the labels"}  # For the roles that are no feature.
DENSE_WIDTH = 128  # A wider X is sparse, if categories leave most of it 0.
_USED = {NUMBERS: "Numbers", CATEGORIES: "Categories, one-hot", TEXT: "Text, by its words and characters"}
_FILLED, _UNSEEN = "Empty cells filled with the median", "Empty or new categories, given no level"
_DASHES, _ZEROS = "Dashes read as empty", "Dashes read as 0, as in the accounting format"


class Found(NamedTuple):
    """A feature in a sheet."""

    feature: Feature
    column: int
    numbers: Numbers | None


@dataclass(frozen=True)
class Encoded:
    """A table's features. `ActiveLearner` and `experiment.run` take it in place of the table."""

    X: Matrix
    encoder: "Encoder | None" = None  # None if the features came as such.
    notes: list[str] = field(default_factory=list)  # Which columns were used, filled or left out.
    notices: tuple[str, ...] = ()  # What the user should hear without asking.
    lines: list[int] | None = None  # Of the rows in a file.
    header: tuple[str, ...] = ()  # Of a frame that was encoded, for rows that come without names.
    index: Any = None  # Of a pandas table.
    decimal: str = "."
    given: Any = None  # A copy of the frame or the texts, from `growing.keep`.
    settings: dict[str, Any] = field(default_factory=dict)  # Those that it was read under.
    gaps: dict[int, Mask] | None = None  # The rows that were filled in, by column of X.

    @property
    def text(self) -> TextBlocks | None:
        return self.encoder.text if self.encoder else None

    @property
    def left_out(self) -> dict[str, str]:
        return self.encoder.left_out if self.encoder else {}

    def place(self, row: int, column: int) -> str:
        """Name a cell of X as its user knows it."""
        where = (
            f"Row {row} (counted from 0)" if self.lines is None else f"Row {row + 1} (line {self.lines[row]})"
        )
        if self.encoder:
            return f"{where}, column {self.encoder.source(column)!r}"
        if self.lines is None:
            return f"Row {row}, column {column} (counted from 0)"
        return f"{where}, feature {column + 1} of {self.X.shape[1]}"


@dataclass(frozen=True)
class Encoder:
    """X has the numbers and the one-hot categories in the table's order, and then the blocks of text."""

    features: tuple[Feature, ...]
    left_out: dict[str, str] = field(default_factory=dict)  # Each other column's reason.
    vocabulary: Vocabulary | None = None
    decimal: str | None = None  # "point" or "comma". Without it, each table's cells must show their mark.

    @property
    def text(self) -> TextBlocks | None:
        return self.vocabulary.blocks(self._plain_width) if self.vocabulary else None

    @property
    def _plain_width(self) -> int:
        return sum(feature.width for feature in self.features)

    @property
    def columns(self) -> dict[str, str]:
        """Each column's kind, or "left out" and the reason."""
        used = {feature.name: feature.kind for feature in self.features}
        return used | {name: f"left out: {reason}" for name, reason in self.left_out.items()}

    def source(self, column: int) -> str:
        """Return the name of the column behind one of X's numbers or categories."""
        return [feature.name for feature in self.features for _ in range(feature.width)][column]

    def apply(self, sheet: Sheet) -> Encoded:
        """Encode another table, whose columns are matched by name."""
        pairs = list(zip(self.features, self._matched(sheet), strict=True))
        reader = NumberReader(sheet, [i for feature, i in pairs if feature.kind == NUMBERS], self.decimal)
        found = [
            Found(f, i, reader(i, told=True, dash_is_zero=f.dash_is_zero) if f.kind == NUMBERS else None)
            for f, i in pairs
        ]
        return replace(self._encode(sheet, found), decimal=reader.mark)

    def _matched(self, sheet: Sheet) -> Iterator[int]:
        """Yield each feature's column. Several that share a name in both tables are matched in order."""
        places, wanted = defaultdict(list), Counter(feature.name for feature in self.features)
        for column in range(len(sheet.header)):
            places[sheet.title(column)].append(column)
        exact = {name: iter(places[name]) for name in wanted if len(places[name]) == wanted[name]}
        for name in (feature.name for feature in self.features):
            found = next(exact[name]) if name in exact else sheet.find(name) if wanted[name] == 1 else None
            if found is None:
                problem = f"{sheet.name} has no column {name!r}; add it, or leave it out of both with "
                raise InputError(problem + setting("ignore", [name]))
            yield found

    def _encode(self, sheet: Sheet, found: list[Found]) -> Encoded:
        """Fit the vocabulary too, if there is none yet. `found` is emptied, which frees its memory."""
        notes: dict[str, list[str]] = {
            title: [] for title in (*_USED.values(), _FILLED, _DASHES, _ZEROS, _UNSEEN)
        }
        for feature in self.features:
            notes[_USED[feature.kind]].append(
                feature.name + f" ({feature.width})" * (feature.kind == CATEGORIES)
            )
        texts = [each.column for each in found if each.feature.kind == TEXT]
        found[:] = [each for each in found if each.feature.kind != TEXT]
        sparse = bool(texts) or self._plain_width > max(DENSE_WIDTH, 2 * len(found))
        (X, gaps), encoder = _numbers_and_categories(sheet, found, sparse, notes), self
        if texts:
            pieces = count_terms(documents(sheet, texts))
            vocabulary = self.vocabulary or Vocabulary.fit(pieces)
            X, encoder = vocabulary.features(pieces, X), replace(self, vocabulary=vocabulary)
        sentences = [f"{title}: {listed(names)}." for title, names in notes.items() if names]
        return Encoded(X, encoder, sentences, gaps=gaps)


def fit(
    sheet: Sheet, columns: list[int], roles: Mapping[int, str], pool: Mask, decimal: str | None
) -> Encoded:
    """Decide what these columns are, unless `roles` says, and encode them. `pool` marks unlabelled rows."""
    reader = NumberReader(sheet, [i for i in columns if roles.get(i) in (None, NUMBERS)], decimal)
    found: list[Found] = []
    left_out: dict[str, str] = {}
    for column in columns:
        role = roles.get(column)
        if role in REASONS:
            left_out[sheet.title(column)] = REASONS[role]
            continue
        numbers = reader(column, told=role == NUMBERS)
        if isinstance(feature := classify(sheet, column, numbers, role, pool), Feature):
            found.append(Found(feature, column, numbers if feature.kind == NUMBERS else None))
        elif feature != "empty" or sheet.header[column].strip():
            left_out[sheet.title(column)] = feature
    reasons = listed([f"{name} ({reason})" for name, reason in left_out.items()], 40)
    if not found:
        if not reasons:
            problem = f"{sheet.name} has no features; separate its columns by commas, semicolons or tabs"
            raise InputError(f"{problem}, or give " + setting("features"))
        remedy = setting(TEXT) + ", " + setting(NUMBERS) + " or " + setting(CATEGORIES)
        raise InputError(f"{sheet.name} has no features; left out are {reasons}. Name one with " + remedy)
    encoded = Encoder(tuple(each.feature for each in found), left_out, None, decimal)._encode(sheet, found)
    notes = [*encoded.notes, f"Left out: {reasons}."] if reasons else encoded.notes
    return replace(encoded, notes=notes, decimal=reader.mark)


def documents(sheet: Sheet, columns: list[int]) -> list[str]:
    """Return each row's text: the cells of these columns, a line for each."""
    rows = zip(*map(sheet.cells, columns), strict=True)
    return ["\n".join(unescape_cell(cell) for cell in cells if not is_empty(cell)) for cells in rows]


def _numbers_and_categories(
    sheet: Sheet, found: list[Found], sparse: bool, notes: dict[str, list[str]]
) -> tuple[Matrix, dict[int, Mask]]:
    """Each feature puts one value into each row, at a place that only a category varies."""
    rows, width, count = len(sheet.lines), sum(each.feature.width for each in found), len(found)
    check_size(sheet.name, rows * (count if sparse else width), MOST_NUMBERS, "numbers once it is encoded")
    X: Matrix = np.zeros((rows, count if sparse else width), order="F")
    places, start = np.zeros((rows, count if sparse else 0), np.int32), 0
    gaps = {}
    for position in range(count):
        feature, column, numbers = found.pop(0)
        if numbers is None:
            codes = _codes(sheet.cells(column), feature, notes)
            values, place = np.where(codes < 0, 0.0, 1.0), start + np.maximum(codes, 0)
        else:
            values, place = _filled(sheet, feature, column, numbers, notes), np.array([start])
            if (empty := np.isnan(numbers.values)).any():
                gaps[start] = empty
        if sparse:
            X[:, position], places[:, position] = values, place
        else:
            X[np.arange(rows), place] = values
        start += feature.width
    if not sparse:
        return np.ascontiguousarray(X), gaps
    ends = np.arange(rows + 1, dtype=np.int32) * count
    X = scipy.sparse.csr_array((X.ravel(), places.ravel(), ends), (rows, width))
    X.eliminate_zeros()
    return X, gaps


def _filled(
    sheet: Sheet, feature: Feature, column: int, numbers: Numbers, notes: dict[str, list[str]]
) -> Array:
    check_numbers(sheet, column, numbers)
    empty = np.isnan(numbers.values)
    for title, count in ((_FILLED, empty.sum()), (_DASHES, numbers.dashes), (_ZEROS, numbers.zeros)):
        notes[title] += [f"{feature.name} ({count})"] if count else []
    if feature.median is None and empty.any():
        raise sheet.refuse(
            int(empty.argmax()), column, "it is empty or NaN, as no cell of the pool was; fill it in"
        )
    return np.where(empty, feature.median or 0.0, numbers.values)


def _codes(cells: list[str], feature: Feature, notes: dict[str, list[str]]) -> Indices:
    """Return each cell's position among the levels, or −1."""
    position = {each: i for i, each in enumerate(feature.levels)}
    code = {cell: position.get(level(cell), -1) for cell in set(cells)}
    codes = np.fromiter(map(code.__getitem__, cells), np.intp, len(cells))
    notes[_UNSEEN] += [f"{feature.name} ({(codes < 0).sum()})"] if (codes < 0).any() else []
    return codes
