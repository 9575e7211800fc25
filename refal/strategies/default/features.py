"""What is learnt from the pool without labels: which rows are duplicates, and the views of its columns.

A view, `Numbers`, `Vectors` or `Words`, maps one group of columns to blocks, which are named feature
matrices. It has `base_kernels` for the strategy `fisher`, and a `likeness` kernel for `find`. A new view
needs only a field in `Views`, its columns in `Views.present`, and its prior weight in `Features`.
"""

from collections.abc import Container
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._numerics.arrays import Indices, Matrix, stack_rows, stored_width, tiles
from ..._numerics.rows import row_keys
from ..pool import Pool
from .blocks import FeatureBlocks
from .numbers import Numbers
from .vectors import Vectors
from .words import Words

SAMPLE_ROWS = 2000  # The views are learnt from so many rows, which bounds the time on a large pool.
KEPT_ROWS = 20_000  # The blocks of a pool are cached up to this size, at about 2 kB a row.
KEPT_ENTRIES = 2**25  # And up to so many entries of X, which take 270 MB.
TEXT_PRIOR = 1.5  # The text's prior weight is this × √(words and bigrams per row); the numbers' is 1. Tuned.
VECTOR_PRIOR = 6.0  # The vectors' prior weight, which is that of a text of eight words.
COSTLY = "graph", "vector_graph", "text_graph", "runs"  # Blocks that are made only if they are wanted.


class RowKeys:
    """Each row's hash, computed when it is first needed. Get it with `pool.once(RowKeys)`."""

    def __init__(self, pool: Pool) -> None:
        self._X = pool.X
        self._keys = np.zeros(pool.size, np.uint64)  # 0 until known. An empty row is simply hashed again.

    def __getitem__(self, rows: Indices) -> NDArray[np.uint64]:
        if len(new := rows[self._keys[rows] == 0]):
            self._keys[new] = row_keys(self._X[new])
        return self._keys[rows]


class Sample(NamedTuple):
    """A sample of a pool's rows. `distinct` has the position in `rows` of each one's first occurrence."""

    rows: Indices
    distinct: Indices
    copies_are_items: bool  # Most rows occur three times or more, as in a table of a few categories.


def sample_of(pool: Pool) -> Sample:
    """Return the seeded sample from which the views are learnt."""
    rows = np.random.default_rng(0).permutation(pool.size)[:SAMPLE_ROWS].copy()
    _, firsts, counts = np.unique(pool.once(RowKeys)[rows], return_index=True, return_counts=True)
    return Sample(rows, np.sort(firsts), bool(counts[counts > 2].sum() > counts.sum() / 2))


def items_among(pool: Pool, order: Indices) -> tuple[Indices, Indices]:
    """Return each item's first position in `pool.labelled`, and each position's item, both going by `order`.

    An item is a labelled row with its duplicates. If the table is mostly duplicates, each row is an item.
    """
    keys = order if pool.once(sample_of).copies_are_items else pool.once(RowKeys)[pool.labelled[order]]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return order[np.sort(firsts)], firsts.argsort().argsort()[groups][order.argsort()]


class Views(NamedTuple):
    """The views of one table. Its columns are numbers, then vectors, and from `first_word` text."""

    first_word: int
    numbers: Numbers | None
    words: Words | None
    vectors: Vectors | None = None

    @property
    def present(self) -> dict[Numbers | Vectors | Words, tuple[int, int | None]]:
        """The views that the table has, each with the start and end of its columns."""
        first_vector = self.first_word - (len(self.vectors.centre) if self.vectors else 0)
        spans = [
            (self.numbers, 0, first_vector),
            (self.vectors, first_vector, self.first_word),
            (self.words, self.first_word, None),
        ]
        return {view: (start, end) for view, start, end in spans if view}

    def __call__(self, Z: Matrix, wanted: Container[str] = COSTLY) -> FeatureBlocks:
        """Return the blocks of rows that are encoded as the pool's were."""
        if len(cuts := list(tiles(Z.shape[0], max(32, stored_width(Z) // 64)))) > 1:  # To bound the memory
            parts = [self._of_tile(Z[tile], wanted) for tile in cuts]
            return FeatureBlocks({name: stack_rows([part[name] for part in parts]) for name in parts[0]})
        return self._of_tile(Z, wanted)

    def _of_tile(self, Z: Matrix, wanted: Container[str]) -> FeatureBlocks:
        blocks = FeatureBlocks()
        for view, span in self.present.items():
            blocks.update(view(columns_of(Z, *span), wanted))
        return blocks


def columns_of(X: Matrix, start: int, end: int | None) -> Matrix:
    """Return X[:, start:end], without copying a sparse table if that is all of it."""
    return X if start == 0 and end in (None, X.shape[1]) else X[:, start:end]


class Features:
    """A pool's views, their priors, and the blocks of its rows. Get it with `pool.once(Features)`."""

    def __init__(self, pool: Pool, offered: Container[str] = COSTLY) -> None:
        """`offered` names the `COSTLY` blocks that may be asked for later."""
        self._X = X = pool.X
        self._offered = offered
        self.random_priority = np.random.default_rng(pool.seed).random(pool.size)  # A seeded order of rows
        self.notices: tuple[str, ...] = ()
        rows, distinct, _ = pool.once(sample_of)
        sample = X[rows]
        first_word = pool.text.words.start if pool.text else X.shape[1]
        first_vector = pool.vectors.start if pool.vectors else first_word
        numbers = vectors = words = None
        priors = []
        if first_vector:
            numbers = Numbers(columns_of(sample, 0, first_vector), distinct, pool.scale, offered)
            priors.append(1.0)
            if outlier := numbers.scaling.outlier(columns_of(X, 0, first_vector)):
                self.notices = (
                    f"{pool.place(*outlier[:2])} is {outlier[2]:g}, far from the column's other values. It "
                    "counts only as an extreme one. If it stands for a missing value, replace it.",
                )
        if pool.vectors:
            vectors = Vectors(sample[:, pool.vectors], distinct, offered)
            priors.append(VECTOR_PRIOR)
        if pool.text and first_word < X.shape[1]:
            first_run = pool.text.words.stop - first_word  # Where the character n-grams begin.
            words = Words(columns_of(sample, first_word, None), distinct, first_run, offered)
            # The longer a text, the likelier it is what the labels are about.
            priors.append(TEXT_PRIOR * stored_width(sample[:, pool.text.words]) ** 0.5)
        self.views = Views(first_word, numbers, words, vectors)
        self.priors = np.array(priors)

    def of_rows(
        self, rows: Indices | slice, wanted: Container[str] = COSTLY, cache: bool = True
    ) -> FeatureBlocks:
        """Return the blocks of some of the pool's rows. With `cache`, all of a small pool's are made once."""
        if not cache or self._X.shape[0] > KEPT_ROWS or self._X.size > KEPT_ENTRIES:
            return self.views(self._X[rows], wanted)
        names = [name for name in self._cached if name in wanted or name not in COSTLY]
        return self._cached.only(names).rows(rows)

    @cached_property
    def _cached(self) -> FeatureBlocks:
        return self.views(self._X, self._offered)
