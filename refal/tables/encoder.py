"""From a table's columns to features. An encoder is fitted to one table, and then applies to any other."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import scipy

from .._base.messages import for_command, setting
from .._numerics.arrays import Indices, Mask, Matrix
from ..errors import InputError
from ..kernels.scaling import TextBlocks
from .cells import category_key, is_empty, listed, spelling, unescape_cell
from .columns import (
    CATEGORIES,
    CHOSEN,
    EMPTY,
    IDENTIFIER,
    LABEL_NOTES,
    NUMBERS,
    TEXT,
    VECTORS,
    ColumnStats,
    Feature,
    classify,
)
from .numbers import Numbers, decimal_mark, read_numbers, unit_of, without_units
from .table import MOST_NUMBERS, Table, check_size
from .text import Vocabulary, count_terms
from .vectors import read_vectors, vector_length

FeatureColumns: TypeAlias = list[tuple[int, Feature]]  # (column index in a table, feature) pairs.
Notes: TypeAlias = dict[str, list[str]]  # The summary's entries under each of `_HEADINGS`.

ROLES = ("use", "id", "ignore", CATEGORIES, NUMBERS, TEXT)  # The settings that name columns.
REASONS = {"id": IDENTIFIER, "ignore": "ignored", "label": "the labels"}  # Why each role is left out.
DENSE_WIDTH = 128  # A wider X is sparse, if categories leave most of it 0.
MOST_NAMES, MOST_LEFT_OUT = 40, 8  # In one line of the summary, and for one reason to leave columns out.
_HEADINGS = {
    NUMBERS: "Numbers",
    CATEGORIES: "Categories, one-hot",
    VECTORS: "Vectors",
    TEXT: "Text, by its words and characters",
    "filled": "Empty cells filled with the median",
    "no_vector": "Missing vectors, read as zeros",
    "words": "Words among numbers, each a feature",
    "strays": "Other words among numbers, read as empty",
    "dashes": "Dashes read as empty",
    "zeros": "Dashes read as 0, as in the accounting format",
    "unseen": "Empty, single or new categories, given no level",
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
    def vectors(self) -> slice | None:
        return self.encoder.vectors if self.encoder else None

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
    """A fitted map from a table to X: numbers and one-hot categories in column order, vectors, then text."""

    features: tuple[Feature, ...]
    left_out: dict[str, str] = field(default_factory=dict)  # Why each unused column is left out, by name.
    vocabulary: Vocabulary | None = None
    decimal: str | None = None  # "point" or "comma". If None, it is inferred from each table's cells.

    @property
    def text(self) -> TextBlocks | None:
        return self.vocabulary.blocks(self.non_text_width) if self.vocabulary else None

    @property
    def vectors(self) -> slice | None:
        """The columns of X that hold vectors."""
        length = sum(feature.length for feature in self.features)
        return slice(self.non_text_width - length, self.non_text_width) if length else None

    @property
    def non_text_width(self) -> int:
        return sum(feature.width + feature.length for feature in self.features)

    @property
    def columns(self) -> dict[str, str]:
        """Each column's kind, or "left out" and the reason."""
        used = {feature.name: feature.kind for feature in self.features}
        return used | {name: f"left out: {reason}" for name, reason in self.left_out.items()}

    def source(self, column: int) -> str:
        """Return the name of the column behind one of X's numbers, categories or vectors."""
        names = [feature.name for feature in self.features for _ in range(feature.width)]
        names += [feature.name for feature in self.features for _ in range(feature.length)]
        return names[column]

    def apply(self, table: Table) -> Encoded:
        """Encode another table, whose columns are matched by name."""
        features = self._matched(table)
        numeric = [(column, feature) for column, feature in features if feature.kind == NUMBERS]
        bare = without_units(table, {column: feature.unit for column, feature in numeric})
        mark = decimal_mark(bare, [column for column, _ in numeric], self.decimal)
        numbers = [read_numbers(bare, i, mark, declared=True, accounting=f.dash_is_zero) for i, f in numeric]
        return self._encode(table, features, numbers, mark)

    def _matched(self, table: Table) -> FeatureColumns:
        """Find each feature's column. Several that share a name in both tables are matched in order."""
        wanted = Counter(feature.name for feature in self.features)
        places = defaultdict(list)
        for column, title in enumerate(table.titles):
            places[title].append(column)
        for name, count in wanted.items():
            if count == 1 and len(places[name]) != 1 and (column_in_any_case := table.find(name)) is not None:
                places[name] = [column_in_any_case]
        if missing := [name for name, count in wanted.items() if len(places[name]) != count]:
            problem = f"{table.name} has no column {listed([*map(repr, missing)], MOST_NAMES)}"
            raise InputError(f"{problem}; add it, or leave it out of both with " + setting("ignore", missing))
        return [(places[feature.name].pop(0), feature) for feature in self.features]

    def _encode(self, table: Table, features: FeatureColumns, numbers: list[Numbers], mark: str) -> Encoded:
        """Encode the features' columns, and fit the vocabulary if there is none yet."""
        notes: Notes = {topic: [] for topic in _HEADINGS}
        for feature in self.features:
            detail = feature.width if feature.kind == CATEGORIES else feature.length or feature.unit
            notes[feature.kind].append(f"{feature.name} ({detail})" if detail else feature.name)
        texts = [column for column, feature in features if feature.kind == TEXT]
        non_text = [(column, feature) for column, feature in features if feature.kind != TEXT]
        filled = sum(feature.length or 1 for _, feature in non_text)
        sparse = bool(texts) or self.non_text_width > max(DENSE_WIDTH, 2 * filled)
        stored = filled if sparse else self.non_text_width
        check_size(table.name, table.size * stored, MOST_NUMBERS, "numbers once it is encoded")
        X, gaps = _without_text(table, non_text, numbers, sparse, notes)
        vocabulary = self.vocabulary
        if texts:
            pieces = count_terms(documents(table, texts))
            vocabulary = vocabulary or Vocabulary.fit(pieces)
            X = vocabulary.features(pieces, X)
        lines = [f"{_HEADINGS[key]}: {listed(names, MOST_NAMES)}." for key, names in notes.items() if names]
        return Encoded(X, replace(self, vocabulary=vocabulary), lines, decimal=mark, gaps=gaps)


def assign_roles(
    table: Table, named: Iterable[tuple[str, str]], taken: Mapping[int, str], defaults: Mapping[int, str]
) -> dict[int, str]:
    """Return roles by column index: those in `taken`, the (role, column name) pairs `named`, or `defaults`.

    The columns that "use" does not name are ignored. It is the role of those that have no other.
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
    kept = {i: role for i, role in defaults.items() if i not in used or role not in REASONS}
    return dict.fromkeys(used, CHOSEN) | kept | roles


def fit(
    table: Table, columns: list[int], roles: Mapping[int, str], unlabelled: Mask, decimal: str | None
) -> Encoded:
    """Decide the kind of each of these columns, unless `roles` gives it, and encode them."""
    lengths = {i: vector_length(table, i) for i in columns if roles.get(i) in (None, CHOSEN)}
    scalars = [column for column in columns if not lengths.get(column)]
    units = {i: unit_of(table, i) for i in scalars if roles.get(i) in (None, CHOSEN, NUMBERS)}
    bare = without_units(table, units)
    mark = decimal_mark(bare, list(units), decimal)
    features = []
    numbers = []
    left_out = {}
    for column in columns:
        role = roles.get(column)
        if role in REASONS:
            left_out[table.titles[column]] = REASONS[role]
            continue
        if length := lengths.get(column):
            features.append((column, Feature(table.titles[column], VECTORS, length=length)))
            continue
        parsed = read_numbers(bare, column, mark, declared=role == NUMBERS)
        outcome = classify(ColumnStats(table, column, parsed, role, unlabelled, units.get(column, "")))
        if isinstance(outcome, Feature):
            features.append((column, outcome))
            if outcome.kind == NUMBERS:
                numbers.append(parsed)
        elif outcome != EMPTY or table.header[column].strip():
            left_out[table.titles[column]] = outcome
    by_reason = defaultdict(list)
    for name, reason in left_out.items():
        by_reason[reason].append(name)
    reasons = "; ".join(f"{listed(names, MOST_LEFT_OUT)} ({reason})" for reason, names in by_reason.items())
    if not features and not reasons:
        problem = f"{table.name} has no features; separate its columns by commas, semicolons or tabs"
        raise InputError(f"{problem}, or give " + setting("features"))
    if not features:
        remedy = setting(TEXT) + ", " + setting(NUMBERS) + " or " + setting(CATEGORIES)
        raise InputError(f"{table.name} has no features; left out are {reasons}. Name one with " + remedy)
    encoder = Encoder(tuple(feature for _, feature in features), left_out, None, decimal)
    encoded = encoder._encode(table, features, numbers, mark)
    if reasons:
        encoded.notes.append(f"Left out: {reasons}.")
    if names := by_reason.get(LABEL_NOTES):
        notice = f"Next to no unlabelled row has {listed(names)}, so it is left out. To keep it, give "
        notice += setting(CATEGORIES, names) + ", or " + setting(NUMBERS) + " or " + setting(TEXT) + "."
        return replace(encoded, notes=[*encoded.notes, for_command(notice)], notices=(notice,))
    return encoded


def documents(table: Table, columns: list[int]) -> list[str]:
    """Return each row's text: the cells of these columns, a line for each."""
    rows = zip(*map(table.cells, columns), strict=True)
    return ["\n".join(unescape_cell(cell) for cell in cells if not is_empty(cell)) for cells in rows]


def _without_text(
    table: Table, features: FeatureColumns, numbers: list[Numbers], sparse: bool, notes: Notes
) -> tuple[Matrix, dict[int, Mask]]:
    """Return X without its text, and the rows that were filled in.

    `numbers` has each numeric feature's parsed cells, in order, and is emptied to free memory.
    """
    blocks = [np.zeros((table.size, 0))]
    gaps = {}
    start = 0
    for column, feature in sorted(features, key=lambda pair: pair[1].kind == VECTORS):
        if feature.kind == VECTORS:
            blocks.append(read_vectors(table, column, feature.length))
            _note(notes, feature, no_vector=(~blocks[-1].any(axis=1)).sum())
        elif feature.kind == CATEGORIES:
            codes = _codes(table.cells(column), feature)
            _note(notes, feature, unseen=(codes < 0).sum())
        else:
            parsed = numbers.pop(0)
            if (empty := np.isnan(parsed.values)).any():
                if feature.median is None:
                    problem = "it is empty, NaN or no number, as no cell of the pool was; fill it in"
                    raise table.refuse(int(empty.argmax()), column, problem)
                gaps[start] = empty
            blocks.append(np.where(empty, feature.median or 0.0, parsed.values)[:, None])
            codes = _word_codes(table, column, feature, parsed, notes)
        if levels := len(feature.levels + feature.spellings):
            eye: Any = partial(scipy.sparse.eye, format="csr") if sparse else np.eye
            blocks.append(eye(levels + 1, levels)[codes])  # The code −1 takes the last row, which is 0.
        start += feature.width
    if not sparse:
        return np.hstack(blocks), gaps
    return scipy.sparse.csr_array(scipy.sparse.hstack([*map(scipy.sparse.coo_array, blocks)])), gaps


def _note(notes: Notes, feature: Feature, **details: object) -> None:
    """List the feature under each topic of the summary whose detail is not 0."""
    for topic in filter(details.get, details):
        notes[topic].append(f"{feature.name} ({details[topic]})")


def _word_codes(table: Table, column: int, feature: Feature, parsed: Numbers, notes: Notes) -> Indices:
    """As `_codes`. A number has no level, and a word without one counts as empty."""
    codes = np.full(table.size, -1)
    _note(notes, feature, filled=(~parsed.filled).sum(), dashes=parsed.dashes, zeros=parsed.zeros)
    if parsed.words.any():
        cells = table.cells(column)
        codes[parsed.words] = _codes(list(compress(cells, parsed.words)), feature)
        _note(notes, feature, words=len(np.unique(codes[codes >= 0])))
        if len(rows := np.flatnonzero(parsed.words & (codes < 0))):
            first = f"{cells[rows[0]][:20]!r} in {table.place(rows[0])}"
            _note(notes, feature, strays=f"{len(rows)}, first {first}")
    if "" in feature.levels:
        codes[np.isnan(parsed.values) & (codes < 0)] = feature.levels.index("")
    return codes


def _codes(cells: list[str], feature: Feature) -> Indices:
    """Return each cell's position among the levels and then the spellings, or −1."""
    position = {level: i for i, level in enumerate(feature.levels)}
    for number, word in enumerate(("false", "true")):  # An array has its booleans as 0 and 1.
        position.setdefault(number, position.get(word, -1))
    exact = {text: i for i, text in enumerate(feature.spellings, len(feature.levels))}
    code = {cell: exact.get(spelling(cell), position.get(category_key(cell), -1)) for cell in set(cells)}
    return np.fromiter(map(code.__getitem__, cells), np.intp, len(cells))
