"""Which rows are unlike those that a model knows. The method is refal's own, and in neither source.

A row is unfamiliar where one of its cells lies outside all that the known rows have in that column. If both
are drawn alike, few are, whatever the column's distribution. `uncovered` sets the pool against its labelled
rows in this way, and `Familiar` sets new rows against the pool.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from .._numerics.arrays import Array, Indices, Mask, Matrix
from ..errors import RefalWarning
from ..inputs import dense
from ..kernels.scaling import TextBlocks
from ..strategies.default.features import columns_of, sample_of
from ..strategies.default.predictor import probabilities
from ..strategies.models import Model
from ..strategies.pool import Pool
from ..tables.columns import CATEGORIES, NUMBERS, TEXT, Feature
from ..tables.encoder import Encoded

FALSE_ALARMS = 0.01  # At most, in a table whose rows are drawn as the known ones were.
NOTABLE, MOST = 0.1, 0.5  # Shares of the rows.
SAMPLED_ROWS = 500
FEWEST_VALUES = 10  # Other than its median, for a column to have a range.
SLACK = 0.1  # Of a column's range. By so much it may drift, as a date does.
FAR, FAR_PER_VALUE = 0.3, 10.0  # Of its range on the scale asinh, where long tails are short.
FEWEST_LABELS = 3  # Of rows with no known term, for the model to know such rows.
COLUMNS_NAMED = 3


def beyond_chance(count: Indices | int, rows: int, known_count: int, known: int, tests: int) -> Mask:
    """Return whether `count` of `rows` is too many beside `known_count` of `known`, in one of so many tests.

    If all are drawn alike, each row that counts is among the first with the chance rows/(rows + known).
    """
    chance = scipy.special.bdtrc(count - 1, count + known_count, rows / (rows + known))
    return np.asarray(chance < FALSE_ALARMS / tests)


def uncovered(labelled: Matrix, others: Matrix, least: float) -> float:
    """Return the share of other rows outside the labelled ones, in columns where over `least` are."""
    rows, known, tests = others.shape[0], labelled.shape[0], 2 * others.shape[1]
    low, high = _ends(labelled)
    # This spares most columns of a sparse table.
    columns = np.flatnonzero((_nonzeros(others) > least * rows) | (low > 0) | (high < 0))
    cells, is_outside = dense(others[:, columns]), np.zeros(rows, bool)
    for outside in (cells < low[columns], cells > high[columns]):
        counts = outside.sum(axis=0)
        is_uncovered = (counts > least * rows) & beyond_chance(counts, rows, 0, known, tests)
        is_outside |= outside[:, is_uncovered].any(axis=1)
    return float(is_outside.mean())


def shifted(labelled: Matrix, others: Matrix) -> float:
    """As `uncovered`, for rows beyond any decile of the labelled ones, less the labelled rows' own share.

    That is a Kolmogorov–Smirnov statistic. It is only for labelled rows that no strategy chose.
    """
    rows, known, tests = others.shape[0], labelled.shape[0], 2 * others.shape[1]
    by_chance = math.sqrt(math.log(tests / FALSE_ALARMS) * (1 / rows + 1 / known) / 2)
    is_filled = (_nonzeros(labelled) > by_chance * known) | (_nonzeros(others) > by_chance * rows)
    first, rest = (dense(X[:, np.flatnonzero(is_filled)]) for X in (labelled, others))
    excess = 0.0
    for decile in np.sort(first, axis=0)[np.linspace(0, known - 1, 11).astype(int)]:
        for is_beyond in (np.less, np.greater):
            excesses = is_beyond(rest, decile).mean(axis=0) - is_beyond(first, decile).mean(axis=0)
            excess = max(excess, float(excesses.max(initial=0)))
    return excess if excess > by_chance else 0.0


class Unfamiliar(NamedTuple):
    """The rows of a table that a model cannot be sure of, and what the user should hear of them."""

    rows: Mask
    findings: tuple[str, ...] = ()

    def notices(self, is_hedged: bool) -> list[str]:
        """Return the findings and what follows from them, or nothing."""
        if not self.findings:
            return []
        findings = list(self.findings[:COLUMNS_NAMED])
        if len(self.findings) > COLUMNS_NAMED:
            findings.append(f"Other columns that have changed: {len(self.findings) - COLUMNS_NAMED}.")
        effect = "get the classes' shares as their probabilities" if is_hedged else "may be predicted wrongly"
        return [
            f"{' '.join(findings)} Rows unlike those that the model knows {effect}: {self.rows.sum()} of "
            f"{len(self.rows)}. Correct them, label some like them, or leave the column out of the model."
        ]

    def warn(self, is_hedged: bool, stacklevel: int) -> None:
        for notice in self.notices(is_hedged):
            warnings.warn(notice, RefalWarning, stacklevel=stacklevel + 1)


def hedged(log_odds: Array, rows: Mask, shares: Array) -> Array:
    """Return the log-odds with those of the classes' shares in some rows."""
    log_odds = log_odds.copy()
    log_odds[rows] = log_odds_of(shares)
    return log_odds


def log_odds_of(shares: Array) -> Array:
    """Return the log-odds of one row that has these probabilities."""
    return np.asarray(np.log(shares[None] if len(shares) > 2 else shares[1:] / shares[0]))


def class_shares(pool: Pool, model: Model) -> Array:
    """Estimate each class's share of the pool. Rows that were chosen for labelling would mislead."""
    rows = pool.once(sample_of).rows
    unlabelled = rows[pool.is_unlabelled[rows]]
    counts = np.bincount(pool.codes) + 0.5
    if len(unlabelled):
        expected = probabilities(pool.fitted(model).on_rows(unlabelled)).mean(axis=0)
        counts += (pool.size - len(pool.labels)) * expected
    return np.asarray(counts / counts.sum())


@dataclass(frozen=True)
class Familiar:
    """What a pool's rows are like."""

    size: int
    columns: Indices  # Of X: those that have a range.
    near: Array  # For each, a lower and an upper limit just outside the pool's values.
    far: Array  # Limits that hardly a row like the pool's will pass.
    blank: Array  # For each feature, a bound on the share of the pool's rows in which it tells nothing.
    needs_terms: bool  # Whether the model has nothing to go by in a row with no known term.

    @classmethod
    def of(cls, pool: Pool, table: Encoded) -> "Familiar":
        return pool.fitted(_Learn(table.encoder.features if table.encoder else ()))

    def check(self, table: Encoded) -> Unfamiliar:
        """Return the unfamiliar rows of a table that was encoded as the pool was."""
        rows, findings = np.zeros(table.X.shape[0], bool), []
        if not len(rows):
            return Unfamiliar(rows)
        plain = _plain(table.X, table.text)
        for unfamiliar, finding in (*self._moved(table, plain), *self._emptied(table, plain)):
            rows |= unfamiliar
            if finding:
                findings.append(f"In {unfamiliar.sum()} of {len(rows)} rows, {finding}.")
        return Unfamiliar(rows, tuple(findings))

    def _moved(self, table: Encoded, plain: Matrix) -> Iterator[tuple[Mask, str]]:
        """A row is unfamiliar if it is far out, or outside the pool's values together with many others."""
        if not len(self.columns):
            return
        low, high = _ends(plain)[:, self.columns]
        for position in np.flatnonzero((low < self.near[0]) | (high > self.near[1])):
            column, near, far = self.columns[position], self.near[:, position], self.far[:, position]
            cells = dense(plain[:, [column]]).ravel()
            is_outside, is_far = (cells < near[0]) | (cells > near[1]), (cells < far[0]) | (cells > far[1])
            has_moved = self._are_many(is_outside, 0.0, NOTABLE)
            rows = is_outside if has_moved else is_far
            name = table.encoder.source(column) if table.encoder else column.item()
            finding = (
                f"column {name!r} has moved outside {near[0]:g} to {near[1]:g}, "
                "as with another unit or a code for missing values"
            )
            yield rows, finding if self._are_many(rows, 0.0, 0.0) or is_far.mean() > MOST else ""

    def _emptied(self, table: Encoded, plain: Matrix) -> Iterator[tuple[Mask, str]]:
        """A row is unfamiliar if a feature tells nothing in it, and in many more rows than it did."""
        features = table.encoder.features if table.encoder else ()
        for (feature, start), known in zip(_starts(features), self.blank, strict=True):
            if feature.kind == TEXT:
                continue
            if feature.kind == NUMBERS:
                rows, what = (table.gaps or {}).get(start), "is empty"
            else:
                rows, what = _have_no_level(plain, feature, start), "is empty or has a new category"
            if rows is not None and self._are_many(rows, known, MOST):
                yield rows, f"column {feature.name!r} {what}"
        if text := table.text:
            known = self.blank[[feature.kind for feature in features].index(TEXT)]
            rows, finding = _are_empty(table.X, text.words), "the text has no known word"
            if self._are_many(rows, known, NOTABLE):
                yield rows, finding
            elif self.needs_terms and rows.any():
                rows = _are_empty(table.X)  # Runs of characters may still tell.
                yield rows, finding if rows.mean() > MOST or self._are_many(rows, known, 0.0) else ""

    def _are_many(self, rows: Mask, known: float, least: float) -> bool:
        """Whether their share passes the pool's, by more than chance and by `least` of the rest."""
        if rows.mean() <= known + least * (1 - known):
            return False
        tests = max(len(self.blank), len(self.columns))
        return bool(beyond_chance(int(rows.sum()), len(rows), round(known * self.size), self.size, tests))


def _limits(pool: Pool) -> tuple[Indices, Array, Array]:
    """Return the columns that have a range, and their near and far limits."""
    X = _plain(pool.X, pool.text)
    sample = X[pool.once(sample_of).rows[:SAMPLED_ROWS]]
    columns = np.flatnonzero(_nonzeros(sample) >= FEWEST_VALUES)
    cells = dense(sample[:, columns]).astype(np.float64)
    middle = np.median(cells, axis=0)
    deviations = np.sort(np.abs(cells - middle), axis=0)
    counts = np.count_nonzero(deviations, axis=0)
    kept = np.flatnonzero(counts >= FEWEST_VALUES)
    if not len(kept):
        return kept, np.zeros((2, 0)), np.zeros((2, 0))
    columns, middle, counts = columns[kept], middle[kept], counts[kept]
    spread = deviations[len(cells) - 1 - counts // 2, kept]  # The median of those that are not 0.
    ends, outwards = _ends(X)[:, columns], np.array([[-1.0], [1.0]])
    with np.errstate(over="ignore", invalid="ignore"):
        near = ends + outwards * SLACK * (ends[1] - ends[0])
        scaled = np.arcsinh((ends - middle) / spread)
        scaled += outwards * (FAR + FAR_PER_VALUE / counts) * (scaled[1] - scaled[0])
        far = middle + spread * np.sinh(scaled)
    far = np.array([np.fmin(far[0], near[0]), np.fmax(far[1], near[1])])
    return columns, np.nan_to_num(near), np.nan_to_num(far)  # A model's file holds no infinity.


@dataclass(frozen=True)
class _Learn:
    """Give it to `pool.fitted`. Only `needs_terms` depends on the labels, so the rest is kept."""

    features: tuple[Feature, ...]

    def fit(self, pool: Pool, previous: Familiar | None) -> Familiar:
        is_text_alone = pool.text is not None and pool.text.words.start == 0
        needs_terms = is_text_alone and bool(_are_empty(pool.X[pool.labelled]).sum() < FEWEST_LABELS)
        blank = previous.blank if previous else self._blank_shares(pool)
        return Familiar(pool.size, *pool.once(_limits), blank, needs_terms)

    def _blank_shares(self, pool: Pool) -> Array:
        plain, shares = _plain(pool.X, pool.text), []
        for feature, start in _starts(self.features):
            if feature.kind == NUMBERS:  # An empty cell was filled with the median.
                rows = dense(plain[:, [start]]) == feature.median
            elif feature.kind == CATEGORIES or pool.text is None:
                rows = _have_no_level(plain, feature, start)
            else:  # A row must not vouch for its own words: a known one is in two other rows.
                words = pool.X[:, pool.text.words]
                rows = _are_empty(words, _nonzeros(words) > 2)
            shares.append(rows.mean())
        return np.array(shares)


def _starts(features: tuple[Feature, ...]) -> Iterator[tuple[Feature, int]]:
    """Yield each feature with its first column of X."""
    start = 0
    for feature in features:
        yield feature, start
        start += feature.width


def _have_no_level(X: Matrix, feature: Feature, start: int) -> Mask:
    return _are_empty(X[:, start : start + feature.width])


def _plain(X: Matrix, text: TextBlocks | None) -> Matrix:
    """Return the columns of numbers and categories."""
    if text and not text.words.start:
        return np.zeros((X.shape[0], 0))  # Slicing would read all of a sparse table.
    return columns_of(X, 0, text.words.start if text else None)


def _are_empty(X: Matrix, columns: slice | Mask = slice(None)) -> Mask:
    """Return which rows are all 0 in some columns, which are never negative."""
    is_counted = np.zeros(X.shape[1])
    is_counted[columns] = 1
    return np.asarray(X @ is_counted == 0)


def _nonzeros(X: Matrix) -> Indices:
    return np.asarray((X != 0).sum(axis=0)).ravel()


def _ends(X: Matrix) -> Array:
    """Return each column's least value, and below that its largest."""
    return np.array([dense(end).ravel() for end in (X.min(axis=0), X.max(axis=0))], np.float64)
