"""Detection of rows unlike those that a model knows. The method is refal's own, and in neither source.

A row is unfamiliar where one of its cells lies outside all that the known rows have in that column. If both
are drawn alike, few are, whatever the column's distribution. `uncovered` compares the pool with its labelled
rows in this way, and `Familiar` compares new rows with the pool.
"""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from .._numerics.arrays import Array, Indices, Mask, Matrix, tiles
from ..errors import RefalWarning
from ..inputs import dense
from ..strategies import Model, Pool
from ..strategies.default.features import columns_of, sample_of
from ..strategies.default.predictor import Predictor, probabilities
from ..strategies.default.words import Words
from ..tables.columns import NUMBERS, TEXT, Feature
from ..tables.encoder import Encoded

FALSE_ALARMS = 0.01  # At most, in a table whose rows are drawn as the known ones were.
NOTABLE, MOST = 0.1, 0.5  # Shares of the rows.
SAMPLED_ROWS = 500
FEWEST_VALUES = 10  # Other than its median, for a column to have a range.
SLACK = 0.1  # Of a column's range. It may drift by this much, as a date does.
FAR, FAR_PER_VALUE = 0.3, 10.0  # Of its range on the scale asinh, where long tails are short.
SHRUNK = 10  # Times smaller than the pool's small values. Its lowest rows, such as the children, are not.
FEWEST_LABELS = 3  # Of rows with no known term, for the model to know such rows.
COLUMNS_NAMED = 3
STAND_INS = 16  # Quantiles of a column, which take the place of an unfamiliar cell in turn.


def beyond_chance(count: Indices | int, rows: int, known_count: int, known: int, tests: int) -> Mask:
    """Return whether `count` of `rows` is too many beside `known_count` of `known`, in one of `tests` tests.

    If all are drawn alike, each row that counts is among the first with the chance rows/(rows + known).
    """
    chance = scipy.special.bdtrc(count - 1, count + known_count, rows / (rows + known))
    return np.asarray(chance < FALSE_ALARMS / tests)


def uncovered(labelled: Matrix, others: Matrix, least: float) -> float:
    """Return the share of other rows outside the labelled ones, in columns where over `least` are."""
    rows, known = others.shape[0], labelled.shape[0]
    low, high = _ends(labelled)
    # This spares most columns of a sparse table.
    columns = np.flatnonzero((_nonzeros(others) > least * rows) | (low > 0) | (high < 0))
    cells = dense(others[:, columns])
    is_outside = np.zeros(rows, bool)
    for outside in (cells < low[columns], cells > high[columns]):
        counts = outside.sum(axis=0)
        is_uncovered = (counts > least * rows) & beyond_chance(counts, rows, 0, known, 2 * len(low))
        is_outside |= outside[:, is_uncovered].any(axis=1)
    return float(is_outside.mean())


def shifted(labelled: Matrix, others: Matrix) -> float:
    """As `uncovered`, for rows beyond any decile of the labelled ones, less the labelled rows' own share.

    That is a Kolmogorov–Smirnov statistic. It is only for labelled rows that no strategy chose.
    """
    rows, known = others.shape[0], labelled.shape[0]
    by_chance = math.sqrt(math.log(2 * others.shape[1] / FALSE_ALARMS) * (1 / rows + 1 / known) / 2)
    is_filled = (_nonzeros(labelled) > by_chance * known) | (_nonzeros(others) > by_chance * rows)
    first, rest = (dense(X[:, np.flatnonzero(is_filled)]) for X in (labelled, others))
    excess = 0.0
    for decile in np.sort(first, axis=0)[np.linspace(0, known - 1, 11).astype(int)]:
        for is_beyond in (np.less, np.greater):
            excesses = is_beyond(rest, decile).mean(axis=0) - is_beyond(first, decile).mean(axis=0)
            excess = max(excess, float(excesses.max(initial=0)))
    return excess if excess > by_chance else 0.0


@dataclass(frozen=True)
class Unfamiliar:
    """A table's unfamiliar cells. With a predictor the scores allow for them; else they are reported."""

    X: Matrix
    cells: Sequence[tuple[Mask, range]] = ()  # Rows, and the columns of X in which they are unknown.
    is_wordless: Mask | None = None
    findings: Sequence[str] = ()
    stand_ins: Matrix = None
    predictor: Predictor | None = None
    shares: Callable[[], Array | None] = lambda: None  # Of the classes. They are seldom needed.

    def notices(self) -> list[str]:
        """Return the findings and what follows from them, or nothing."""
        if not self.findings:
            return []
        findings = list(self.findings[:COLUMNS_NAMED])
        if len(self.findings) > COLUMNS_NAMED:
            findings.append(f"Other columns that have changed: {len(self.findings) - COLUMNS_NAMED}.")
        effect = "are predicted without those cells" if self.predictor else "may be predicted wrongly"
        rows = np.any([rows for rows, _ in self.cells], axis=0) | np.asarray(self.is_wordless, bool)
        return [
            f"{' '.join(findings)} Rows unlike those that the model knows {effect}: {rows.sum()} of "
            f"{len(rows)}. Correct them, label some like them, or leave the column out of the model."
        ]

    def warn(self, stacklevel: int) -> None:
        for notice in self.notices():
            warnings.warn(notice, RefalWarning, stacklevel=stacklevel + 1)

    def adjust_parts(self, parts: Iterable[Array]) -> Iterator[Array]:
        """As `adjust`, for the scores of successive rows."""
        end = 0
        for scores in parts:
            end += len(scores)
            yield self.adjust(scores, np.arange(end - len(scores), end))

    def adjust(self, scores: Array, rows: Indices) -> Array:
        """Return the model's scores of some rows, with the effect of their unfamiliar cells averaged out."""
        if self.predictor is None:
            return scores
        scores = scores.copy()
        if self.cells:
            is_unknown = np.column_stack([mask[rows] for mask, _ in self.cells])
            changed = np.flatnonzero(is_unknown.any(axis=1))
            for tile in tiles(len(changed), sum(len(columns) for _, columns in self.cells)):
                some = changed[tile]
                scores[some] = _log_odds(self._averaged(self.predictor, rows[some], is_unknown[some]))
        if self.is_wordless is not None and (wordless := self.is_wordless[rows]).any():
            weights = self.predictor.scorer.blend.weights
            parts = {part for kernel in Words.base_kernels.values() for part in kernel.weights}
            of_text = sum(weights[part] for part in weights if part in parts) / sum(weights.values())
            mixed = (1 - of_text) * probabilities(scores[wordless]) + of_text * np.asarray(self.shares())
            scores[wordless] = _log_odds(mixed)
        return scores

    def _averaged(self, predictor: Predictor, rows: Indices, is_unknown: Mask) -> Array:
        """Return the mean probabilities of rows, with each stand-in in their unknown cells."""
        X = self.X[rows]
        spans = [scipy.sparse.eye(len(span), X.shape[1], span.start) for _, span in self.cells]
        by_column = np.repeat(is_unknown, [span.shape[0] for span in spans], axis=1)
        unknown: Matrix = scipy.sparse.csr_array(by_column) @ scipy.sparse.vstack(spans)
        known = X - unknown.multiply(X)
        filled = (known + unknown.multiply(self.stand_ins[[row]]) for row in range(STAND_INS))
        return np.asarray(sum(probabilities(predictor(Z)) for Z in filled) / STAND_INS)


def _log_odds(probabilities: Array) -> Array:
    log_p = np.log(probabilities + 1e-300)
    return np.asarray(log_p if log_p.shape[1] > 2 else log_p[:, 1] - log_p[:, 0])


def class_shares(pool: Pool, model: Model) -> Array:
    """Estimate each class's share of the pool. Rows that were chosen for labelling would mislead."""
    rows = pool.once(sample_of).rows
    unlabelled = rows[pool.is_unlabelled[rows]]
    counts = np.bincount(pool.codes) + 0.5
    if len(unlabelled):
        expected = probabilities(model.scores_on_rows(pool, unlabelled)).mean(axis=0)
        counts += (pool.size - len(pool.labels)) * expected
    return np.asarray(counts / counts.sum())


@dataclass(frozen=True)
class Familiar:
    """A summary of a pool's columns, with which new rows are compared."""

    size: int
    columns: Indices  # Of X: those that have a range.
    near: Array  # For each, a lower and an upper limit just outside the pool's values.
    far: Array  # Limits that hardly a row like the pool's will pass.
    blank: Array  # For each feature, a bound on the share of the pool's rows in which it is blank.
    needs_terms: bool  # Whether a row with no known term gives the model no information.
    stand_ins: Matrix  # Made-up rows, which have the quantiles of each column and no text.

    @classmethod
    def of(cls, pool: Pool, table: Encoded) -> "Familiar":
        return pool.fitted(_Summariser(table.encoder.features if table.encoder else ()))

    def check(
        self, table: Encoded, predictor: Predictor | None, shares: Callable[[], Array | None]
    ) -> Unfamiliar:
        """Return what is unfamiliar in a table that was encoded as the pool was."""
        if not table.X.shape[0]:
            return Unfamiliar(table.X)
        plain = _numbers_and_categories(table)
        found = [*self._moved(table, plain), *self._emptied(table, plain)]
        cells = [(rows, columns) for rows, columns, _ in found if rows.any()]
        is_wordless, of_text = self._wordless(table)
        checks = [(rows, what) for rows, _, what in found] + [(is_wordless, of_text)]
        findings = [f"In {rows.sum()} of {len(rows)} rows, {what}." for rows, what in checks if what]
        return Unfamiliar(table.X, cells, is_wordless, findings, self.stand_ins, predictor, shares)

    def _moved(self, table: Encoded, plain: Matrix) -> Iterator[tuple[Mask, range, str]]:
        """Yield the cells that are far outside the pool's range, or outside it or near 0 with many others."""
        if not len(self.columns):
            return
        low, high = _ends(plain)[:, self.columns]
        sizes = np.abs(dense(self.stand_ins[:, self.columns]))
        tiny = np.sort(sizes, axis=0)[STAND_INS // 8] / SHRUNK  # At most a quarter of the pool is smaller.
        may_have_shrunk = np.maximum(-low, high) < sizes.max(axis=0)
        for position in np.flatnonzero((low < self.near[0]) | (high > self.near[1]) | may_have_shrunk):
            column, near, far = self.columns[position], self.near[:, position], self.far[:, position]
            cells = dense(plain[:, [column]]).ravel()
            is_outside = (cells < near[0]) | (cells > near[1])
            is_far = (cells < far[0]) | (cells > far[1])
            rows = is_outside if self._are_many(is_outside, 0.0, NOTABLE) else is_far
            is_reported = self._are_many(rows, 0.0, 0.0) or is_far.mean() > MOST
            what = f"has moved outside {near[0]:g} to {near[1]:g}"
            what += ", as with another unit or a code for missing values"
            is_tiny = (cells != 0) & (np.abs(cells) < tiny[position])
            if not rows.all() and self._are_many(is_tiny, 1 / 4, MOST):
                rows = cells != 0
                is_reported = True
                what = "has shrunk towards 0, as with another unit"
            name = table.encoder.source(column) if table.encoder else column.item()
            yield rows, range(column, column + 1), f"column {name!r} {what}" if is_reported else ""

    def _emptied(self, table: Encoded, plain: Matrix) -> Iterator[tuple[Mask, range, str]]:
        """Yield the blank cells of each column that has many more of them than in the pool."""
        features = table.encoder.features if table.encoder else ()
        for (feature, span), known in zip(_spans(features), self.blank, strict=True):
            if not feature.width:
                continue
            is_number = feature.kind == NUMBERS
            rows = (table.gaps or {}).get(span.start) if is_number else _are_empty(plain[:, span])
            if rows is not None and self._are_many(rows, known, MOST):
                what = "is empty" if is_number else "is empty or has a new category"
                yield rows, range(span.start, span.stop), f"column {feature.name!r} {what}"

    def _wordless(self, table: Encoded) -> tuple[Mask, str]:
        """Return the rows whose text has no known word, and what to report of them."""
        if table.encoder and (text := table.text):
            known = self.blank[[feature.kind for feature in table.encoder.features].index(TEXT)]
            rows, finding = _are_empty(table.X, text.words), "the text has no known word"
            if self._are_many(rows, known, NOTABLE):
                return rows, finding
            if self.needs_terms and rows.any():
                rows = _are_empty(table.X)  # Runs of characters may still be known.
                return rows, finding if rows.mean() > MOST or self._are_many(rows, known, 0.0) else ""
        return np.zeros(table.X.shape[0], bool), ""

    def _are_many(self, rows: Mask, known: float, least: float) -> bool:
        """Return whether their share passes the pool's, by more than chance and by `least` of the rest."""
        if rows.mean() <= known + least * (1 - known):
            return False
        tests = max(len(self.blank), len(self.columns))
        return bool(beyond_chance(int(rows.sum()), len(rows), round(known * self.size), self.size, tests))


def _limits(pool: Pool) -> tuple[Indices, Array, Array]:
    """Return the columns that have a range, and their near and far limits."""
    X = _numbers_and_categories(pool)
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
    ends = _ends(X)[:, columns]
    outwards = np.array([[-1.0], [1.0]])
    with np.errstate(over="ignore", invalid="ignore"):
        near = ends + outwards * SLACK * (ends[1] - ends[0])
        scaled = np.arcsinh((ends - middle) / spread)
        scaled += outwards * (FAR + FAR_PER_VALUE / counts) * (scaled[1] - scaled[0])
        far = middle + spread * np.sinh(scaled)
    far = np.array([np.fmin(far[0], near[0]), np.fmax(far[1], near[1])])
    return columns, np.nan_to_num(near), np.nan_to_num(far)  # A model's file holds no infinity.


@dataclass(frozen=True)
class _Summariser:
    """Makes a `Familiar` for `pool.fitted`. Only `needs_terms` depends on the labels, so the rest is kept."""

    features: tuple[Feature, ...]

    def fit(self, pool: Pool, previous: Familiar | None) -> Familiar:
        is_text_alone = pool.text is not None and pool.text.words.start == 0
        needs_terms = is_text_alone and bool(_are_empty(pool.X[pool.labelled]).sum() < FEWEST_LABELS)
        if previous:
            return replace(previous, needs_terms=needs_terms)
        blank = self._blank_shares(pool)
        return Familiar(pool.size, *pool.once(_limits), blank, needs_terms, self._stand_ins(pool))

    def _stand_ins(self, pool: Pool) -> Matrix:
        """Return rows of each column's quantiles, shuffled by column as in a Latin hypercube."""
        sample = pool.X[pool.once(sample_of).rows[:SAMPLED_ROWS]]
        random = np.random.default_rng(0)
        ranks = ((np.arange(STAND_INS) + 0.5) * sample.shape[0] / STAND_INS).astype(int)
        spans = [span for feature, span in _spans(self.features) if feature.width]
        if not self.features:
            spans = [slice(column, column + 1) for column in pool.once(_limits)[0]]
        stand_ins = scipy.sparse.lil_array((STAND_INS, sample.shape[1]))
        for span in spans:
            cells = dense(sample[:, span])
            stand_ins[:, span] = cells[np.lexsort(cells.T)[random.permutation(ranks)]]
        return stand_ins.tocsr()

    def _blank_shares(self, pool: Pool) -> Array:
        """Return `Familiar.blank`."""
        plain = _numbers_and_categories(pool)
        shares = []
        for feature, span in _spans(self.features):
            if feature.kind == NUMBERS:  # An empty cell was filled with the median.
                rows = dense(plain[:, [span.start]]) == feature.median
            elif feature.kind != TEXT or pool.text is None:
                rows = _are_empty(plain[:, span])
            else:  # A word counts as known only if two other rows have it.
                words = pool.X[:, pool.text.words]
                rows = _are_empty(words, _nonzeros(words) > 2)
            shares.append(rows.mean())
        return np.array(shares)


def _spans(features: tuple[Feature, ...]) -> Iterator[tuple[Feature, slice]]:
    """Yield each feature with its columns of X."""
    start = 0
    for feature in features:
        yield feature, slice(start, start + feature.width)
        start += feature.width


def _numbers_and_categories(table: Encoded | Pool) -> Matrix:
    """Return the columns of X before its vectors and text. One entry of a vector means nothing by itself."""
    after = table.vectors or (table.text.words if table.text else None)
    if after and not after.start:
        return np.zeros((table.X.shape[0], 0))  # Slicing would read all of a sparse table.
    return columns_of(table.X, 0, after.start if after else None)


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
