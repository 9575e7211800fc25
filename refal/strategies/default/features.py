"""All that the default strategy learns from the pool, without labels."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._numerics.arrays import Array, Indices, Matrix, stack_rows, stored_width, tiles
from ...kernels.scaling import TextBlocks
from ..pool import Pool
from .blocks import FeatureBlocks
from .numbers import Numbers
from .words import Words

SAMPLE_ROWS = 2000


class Sample(NamedTuple):
    rows: Indices  # Of the pool.
    distinct: Indices  # The position among them of each row that copies no earlier one.
    copies_are_items: bool


def sample_of(pool: Pool) -> Sample:
    """Where most rows have several copies, as in a table of a few categories, each is an item of its own."""
    rows = np.random.default_rng(0).permutation(pool.size)[:SAMPLE_ROWS].copy()
    _, firsts, counts = np.unique(pool.once(RowKeys)[rows], return_index=True, return_counts=True)
    return Sample(rows, np.sort(firsts), bool(counts[counts > 2].sum() > counts.sum() / 2))


def items_among(pool: Pool, order: Indices) -> tuple[Indices, Indices]:
    """Return each item's first label and each label's item. Items are numbered in this order of labels."""
    keys = order if pool.once(sample_of).copies_are_items else pool.once(RowKeys)[pool.labelled[order]]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return order[np.sort(firsts)], firsts.argsort().argsort()[groups][order.argsort()]


class RowKeys:
    """Each row's key, made when it is first needed. Get it with `pool.once(Keys)`."""

    def __init__(self, pool: Pool) -> None:
        self._X, self._keys, self._is_made = pool.X, np.zeros(pool.size, np.uint64), np.zeros(pool.size, bool)

    def __getitem__(self, rows: Indices) -> NDArray[np.uint64]:
        if len(new := rows[~self._is_made[rows]]):
            self._keys[new] = row_keys(self._X[new])
            self._is_made[new] = True
        return self._keys[rows]


def row_keys(X: Matrix) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each row's values, whatever container or number type holds them."""
    keys = np.zeros(X.shape[0], np.uint64)
    for tile in tiles(len(keys), stored_width(X)):
        part = X[tile]
        if isinstance(part, np.ndarray):
            keys[tile] = _cell_hashes(part, np.arange(X.shape[1])).sum(axis=1)
        else:
            totals = np.append(np.uint64(0), _cell_hashes(part.data, part.indices).cumsum())
            keys[tile] = np.diff(totals[part.indptr])
    return keys


def _cell_hashes(values: Matrix, columns: NDArray[np.intp]) -> NDArray[np.uint64]:
    """A zero hashes to 0, so that a sparse row sums to the same as its dense form."""
    bits = np.add(values, 0.0, dtype=np.float64, order="C").view(np.uint64)  # Adding turns −0 into 0.
    odd = (2 * columns.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for multiplier in (odd, np.uint64(0xBF58476D1CE4E5B9)):
        bits ^= bits >> np.uint64(31)
        bits *= multiplier
    return np.asarray(bits ^ (bits >> np.uint64(29)))


COSTLY = "graph", "text_graph", "runs"  # Blocks that points need not have, unless they are wanted.


@dataclass(frozen=True)
class Views:
    """The first `plain` columns are the numbers'."""

    plain: int
    numbers: Numbers | None
    words: Words | None

    def __call__(self, Z: Matrix, wanted: Container[str] = COSTLY) -> FeatureBlocks:
        """Return the points of rows that are given as the pool's were."""
        parts = []
        for tile in tiles(Z.shape[0], max(32, stored_width(Z) // 64)) if Z.shape[0] else [slice(0)]:
            blocks, rows = FeatureBlocks(), Z[tile]
            if self.numbers:
                blocks.update(self.numbers(columns_of(rows, 0, self.plain), wanted))
            if self.words:
                blocks.update(self.words(columns_of(rows, self.plain, None), wanted))
            parts.append(blocks)
        if len(parts) == 1:
            return parts[0]
        return FeatureBlocks({name: stack_rows([blocks[name] for blocks in parts]) for name in parts[0]})

    @property
    def present(self) -> list[Numbers | Words]:
        """The views that the table has, for the labels to weigh."""
        return [view for view in (self.numbers, self.words) if view]

    def parts(self, A: FeatureBlocks, B: FeatureBlocks, wanted: Container[str]) -> dict[str, Array]:
        """Return the wanted parts of the kernel that are not linear in a block."""
        return self.numbers.parts(A, B, wanted) if self.numbers else {}


def views_of(
    sample: Matrix, distinct: Indices, scale: str | None, text: TextBlocks | None, wanted: Container[str]
) -> Views:
    """Learn the views from a sample of the pool. `distinct` lists its rows that repeat no earlier one."""
    plain = sample.shape[1] if text is None else text.words.start
    numbers = Numbers(columns_of(sample, 0, plain), distinct, scale, wanted) if plain else None
    if text is None or plain == sample.shape[1]:
        return Views(plain, numbers, None)
    words = Words(columns_of(sample, plain, None), distinct, text.words.stop - plain, wanted)
    return Views(plain, numbers, words)


def columns_of(X: Matrix, first: int, end: int | None) -> Matrix:
    """Slicing would copy a sparse table, even whole."""
    return X if first == 0 and end in (None, X.shape[1]) else X[:, first:end]


KEPT_ROWS, KEPT_ENTRIES = 20_000, 2**25  # The points of a pool up to this size are made once.
TEXT_PRIOR = 1.5  # Over the other columns', and times the root of a text's words and pairs of words.
OUTLIER = (
    "{} is {:g}, far from the column's other values. It counts only as an "
    "extreme one. If it stands for a missing value, replace it."
)


class Features:
    """The views of a pool's table, and the points of its rows. Get it with `pool.once(Features)`."""

    def __init__(self, pool: Pool, offered: Container[str] = COSTLY) -> None:
        """Its points have only the costly blocks that are `offered`. With "word_topics", topics omit runs."""
        self._X = X = pool.X
        sample = pool.once(sample_of)
        sampled = X[sample.rows]
        self.views = views = views_of(sampled, sample.distinct, pool.scale, pool.text, offered)
        self.priors = _priors(sampled, views)
        self.notices: tuple[str, ...] = ()
        if views.numbers and (outlier := views.numbers.scaling.outlier(columns_of(X, 0, views.plain))):
            self.notices = (OUTLIER.format(pool.place(*outlier[:2]), outlier[2]),)
        self._offered = offered
        self.random_priority = np.random.default_rng(pool.seed).random(pool.size)

    def of_rows(
        self, rows: Indices | slice, wanted: Container[str] = COSTLY, cache: bool = True
    ) -> FeatureBlocks:
        """Return the points of some of the pool's rows."""
        if not cache or self._X.shape[0] > KEPT_ROWS or self._X.size > KEPT_ENTRIES:
            return self.views(self._X[rows], wanted)
        names = [name for name in self._kept if name in wanted or name not in COSTLY]
        return self._kept.only(names).rows(rows)

    @cached_property
    def _kept(self) -> FeatureBlocks:
        return self.views(self._X, self._offered)


def _priors(sample: Matrix, views: Views) -> Array:
    """Return each view's weight before any labels. The longer a text, the likelier it is what is labelled."""
    priors = [1.0] if views.numbers else []
    if views.words:
        words = sample[:, views.plain : views.plain + views.words.first_run]
        priors.append(TEXT_PRIOR * stored_width(words) ** 0.5)
    return np.array(priors)
