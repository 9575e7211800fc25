"""From a table's columns to features. An encoder is fitted to one table, and then applies to any other."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import scipy

from .._base.messages import setting
from .._numerics.arrays import Array, Indices, Mask, Matrix
from ..errors import InputError
from ..kernels.scaling import TextBlocks
from .cells import category_key, is_empty, listed, unescape_cell
from .columns import CATEGORIES, EMPTY, IDENTIFIER, NUMBERS, TEXT, ColumnStats, Feature, classify
from .numbers import Numbers, check_numbers, decimal_mark, read_numbers
from .table import MOST_NUMBERS, Table, check_size
from .text import Vocabulary, count_terms

FeatureColumns: TypeAlias = list[tuple[int, Feature]]  # (column index in a table, feature) pairs.

ROLES = ("use", "id", "ignore", CATEGORIES, NUMBERS, TEXT)  # The settings that name columns.
REASONS = {"id": IDENTIFIER, "ignore": "ignored", "label": "the labels"}  # Why each role is left out.
DENSE_WIDTH = 128  # A wider X is sparse, if categories leave most of it 0.
_HEADINGS = {
    NUMBERS: "Numbers",
    CATEGORIES: "Categories, one-hot",
    TEXT: "Text, by its words and characters",
    "filled": "Empty cells filled with the median",
    "dashes": "Dashes read as empty",
    "zeros": "Dashes read as 0, as in the accounting format",
    "unseen": "Empty or new categories, given no level",
}


@dataclass(frozen=True)
class Encoded:
    """A feature matrix X and how it was made. `ActiveLearner` and `experiment.run` accept it as a table."""

    X: Matrix
    encoder: "Encoder | None" = None  # None if the input was already a matrix.
    notes: list[str] = field(default_factory=list)  # Which columns were used, filled or left out.
    notices: tuple[str, ...] = ()  # Warnings about the columns.
    lines: list[int] | None = None  # Each row's line number, if it was read from a file.
    header: tuple[str, ...] = ()  # The frame's column names, which new rows without names get by position.
    index: Any = None  # The row index, if the table came from pandas.
    decimal: str = "."  # The decimal mark with which the numbers were read.
    given: Any = None  # A copy of the frame or the texts, for encoding it again with more rows.
    settings: dict[str, Any] = field(default_factory=dict)  # The user's settings of the columns.
    gaps: dict[int, Mask] | None = None  # By column of X, the rows that were filled with the median.

    @property
    def text(self) -> TextBlocks | None:
        return self.encoder.text if self.encoder else None

    @property
    def left_out(self) -> dict[str, str]:
        return self.encoder.left_out if self.encoder else {}

    def place(self, row: int, column: int) -> str:
        """Describe a cell of X for a message, by its row and column in the user's table."""
        where = f"Row {row + 1} (line {self.lines[row]})" if self.lines else f"Row {row} (counted from 0)"
        if self.encoder:
            return f"{where}, column {self.encoder.source(column)!r}"
        if self.lines is None:
            return f"Row {row}, column {column} (counted from 0)"
        return f"{where}, feature {column + 1} of {self.X.shape[1]}"


@dataclass(frozen=True)
class Encoder:
    """A fitted map from a table to X: numbers and one-hot categories in column order, then text features."""

    features: tuple[Feature, ...]
    left_out: dict[str, str] = field(default_factory=dict)  # Why each unused column is left out, by name.
    vocabulary: Vocabulary | None = None
    decimal: str | None = None  # "point" or "comma". If None, it is inferred from each table's cells.

    @property
    def text(self) -> TextBlocks | None:
        return self.vocabulary.blocks(self._non_text_width) if self.vocabulary else None

    @property
    def _non_text_width(self) -> int:
        return sum(feature.width for feature in self.features)

    @property
    def columns(self) -> dict[str, str]:
        """Each column's kind, or "left out" and the reason."""
        used = {feature.name: feature.kind for feature in self.features}
        return used | {name: f"left out: {reason}" for name, reason in self.left_out.items()}

    def source(self, column: int) -> str:
        """Return the name of the column behind one of X's numbers or categories."""
        return [feature.name for feature in self.features for _ in range(feature.width)][column]

    def apply(self, table: Table) -> Encoded:
        """Encode another table, whose columns are matched by name."""
        features = list(zip(self._matched(table), self.features, strict=True))
        numeric = [(column, feature) for column, feature in features if feature.kind == NUMBERS]
        mark = decimal_mark(table, [column for column, _ in numeric], self.decimal)
        numbers = [read_numbers(table, i, mark, declared=True, accounting=f.dash_is_zero) for i, f in numeric]
        return self._encode(table, features, numbers, mark)

    def _matched(self, table: Table) -> Iterator[int]:
        """Yield each feature's column. Several that share a name in both tables are matched in order."""
        wanted = Counter(feature.name for feature in self.features)
        places = defaultdict(list)
        for column, title in enumerate(table.titles):
            places[title].append(column)
        exact = {name: iter(places[name]) for name in wanted if len(places[name]) == wanted[name]}
        for name in (feature.name for feature in self.features):
            found = next(exact[name]) if name in exact else table.find(name) if wanted[name] == 1 else None
            if found is None:
                problem = f"{table.name} has no column {name!r}; add it, or leave it out of both with "
                raise InputError(problem + setting("ignore", [name]))
            yield found

    def _encode(self, table: Table, features: FeatureColumns, numbers: list[Numbers], mark: str) -> Encoded:
        """Encode the features' columns, and fit the vocabulary if there is none yet."""
        notes: dict[str, list[str]] = {topic: [] for topic in _HEADINGS}
        for feature in self.features:
            notes[feature.kind].append(feature.name + f" ({feature.width})" * (feature.kind == CATEGORIES))
        texts = [column for column, feature in features if feature.kind == TEXT]
        non_text = [(column, feature) for column, feature in features if feature.kind != TEXT]
        sparse = bool(texts) or self._non_text_width > max(DENSE_WIDTH, 2 * len(non_text))
        X, gaps = _numbers_and_categories(table, non_text, numbers, sparse, notes)
        vocabulary = self.vocabulary
        if texts:
            pieces = count_terms(documents(table, texts))
            vocabulary = vocabulary or Vocabulary.fit(pieces)
            X = vocabulary.features(pieces, X)
        sentences = [f"{_HEADINGS[topic]}: {listed(names)}." for topic, names in notes.items() if names]
        return Encoded(X, replace(self, vocabulary=vocabulary), sentences, decimal=mark, gaps=gaps)


def assign_roles(
    table: Table, named: Iterable[tuple[str, str]], taken: Mapping[int, str], defaults: Mapping[int, str]
) -> dict[int, str]:
    """Return roles by column index: those in `taken`, the (role, column name) pairs `named`, or `defaults`.

    "use" is not returned as a role: the columns that it does not name are ignored.
    """
    roles, used = dict(taken), set()
    for role, name in sorted(named, key=lambda pair: pair[0] == "use"):
        if (column := table.find(name)) is None:
            raise InputError(table.no_column(name, role))
        if role == "use" and roles.get(column) not in REASONS:
            used.add(column)
        elif roles.setdefault(column, role) != role:
            both = setting(roles[column]) + " and " + setting(role)
            raise InputError(f"column {name!r} is both " + both + "; choose one")
    for column in table.users_columns if used else ():
        if column not in used and roles.get(column, defaults.get(column)) not in REASONS:
            if column in roles:
                problem = f"column {table.titles[column]!r} is in " + setting(roles[column])
                raise InputError(problem + "; add it to " + setting("use"))
            roles[column] = "ignore"
    return {i: role for i, role in defaults.items() if i not in used or role not in REASONS} | roles


def fit(
    table: Table, columns: list[int], roles: Mapping[int, str], unlabelled: Mask, decimal: str | None
) -> Encoded:
    """Decide the kind of each of these columns, unless `roles` gives it, and encode them."""
    mark = decimal_mark(table, [i for i in columns if roles.get(i) in (None, NUMBERS)], decimal)
    features = []
    numbers = []
    left_out = {}
    for column in columns:
        role = roles.get(column)
        if role in REASONS:
            left_out[table.titles[column]] = REASONS[role]
            continue
        parsed = read_numbers(table, column, mark, declared=role == NUMBERS)
        outcome = classify(ColumnStats(table, column, parsed, role, unlabelled))
        if isinstance(outcome, Feature):
            features.append((column, outcome))
            if outcome.kind == NUMBERS:
                numbers.append(parsed)
        elif outcome != EMPTY or table.header[column].strip():
            left_out[table.titles[column]] = outcome
    reasons = listed([f"{name} ({reason})" for name, reason in left_out.items()], 40)
    if not features and not reasons:
        problem = f"{table.name} has no features; separate its columns by commas, semicolons or tabs"
        raise InputError(f"{problem}, or give " + setting("features"))
    if not features:
        remedy = setting(TEXT) + ", " + setting(NUMBERS) + " or " + setting(CATEGORIES)
        raise InputError(f"{table.name} has no features; left out are {reasons}. Name one with " + remedy)
    encoder = Encoder(tuple(feature for _, feature in features), left_out, None, decimal)
    encoded = encoder._encode(table, features, numbers, mark)
    return replace(encoded, notes=[*encoded.notes, f"Left out: {reasons}."]) if reasons else encoded


def documents(table: Table, columns: list[int]) -> list[str]:
    """Return each row's text: the cells of these columns, a line for each."""
    rows = zip(*map(table.cells, columns), strict=True)
    return ["\n".join(unescape_cell(cell) for cell in cells if not is_empty(cell)) for cells in rows]


def _numbers_and_categories(
    table: Table, features: FeatureColumns, numbers: list[Numbers], sparse: bool, notes: dict[str, list[str]]
) -> tuple[Matrix, dict[int, Mask]]:
    """Return X without its text, and the rows that were filled in.

    `numbers` has each numeric feature's parsed cells, in order, and is emptied to free memory.
    Each feature stores one value per row: a number in its column of X, or a 1 in its level's column.
    """
    width = sum(feature.width for _, feature in features)
    stored = len(features) if sparse else width
    check_size(table.name, table.size * stored, MOST_NUMBERS, "numbers once it is encoded")
    X: Matrix = np.zeros((table.size, stored), order="F")
    places = np.zeros((table.size, stored if sparse else 0), np.int32)
    gaps = {}
    start = 0
    for position, (column, feature) in enumerate(features):
        if feature.kind == CATEGORIES:
            codes = _codes(table.cells(column), feature)
            values = np.where(codes < 0, 0.0, 1.0)
            place = start + np.maximum(codes, 0)
            counts = {"unseen": int((codes < 0).sum())}
        else:
            parsed = numbers.pop(0)
            values = _filled(table, column, feature, parsed)
            place = np.array([start])
            if (empty := np.isnan(parsed.values)).any():
                gaps[start] = empty
            counts = {"filled": int(empty.sum()), "dashes": parsed.dashes, "zeros": parsed.zeros}
        for topic in filter(counts.get, counts):
            notes[topic].append(f"{feature.name} ({counts[topic]})")
        if sparse:
            X[:, position] = values
            places[:, position] = place
        else:
            X[np.arange(table.size), place] = values
        start += feature.width
    if not sparse:
        return np.ascontiguousarray(X), gaps
    ends = np.arange(table.size + 1, dtype=np.int32) * stored
    X = scipy.sparse.csr_array((X.ravel(), places.ravel(), ends), (table.size, width))
    X.eliminate_zeros()
    return X, gaps


def _filled(table: Table, column: int, feature: Feature, numbers: Numbers) -> Array:
    """Return the numbers, with the median in each empty cell."""
    check_numbers(table, column, numbers)
    empty = np.isnan(numbers.values)
    if feature.median is None and empty.any():
        problem = "it is empty or NaN, as no cell of the pool was; fill it in"
        raise table.refuse(int(empty.argmax()), column, problem)
    return np.where(empty, feature.median or 0.0, numbers.values)


def _codes(cells: list[str], feature: Feature) -> Indices:
    """Return each cell's position among the levels, or −1."""
    position = {level: i for i, level in enumerate(feature.levels)}
    code = {cell: position.get(category_key(cell), -1) for cell in set(cells)}
    return np.fromiter(map(code.__getitem__, cells), np.intp, len(cells))
