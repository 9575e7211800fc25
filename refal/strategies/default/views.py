"""The views of one table together: of its numbers and categories, of its text, or of both."""

from collections.abc import Container
from dataclasses import dataclass

from ..._numerics.arrays import Array, Indices, Matrix, stack_rows, stored_width, tiles
from ...kernels.scaling import TextBlocks
from .numbers import Numbers
from .points import Points
from .words import Words

COSTLY = "graph", "text_graph", "runs"  # Blocks that points need not have, unless they are wanted.


@dataclass(frozen=True)
class Views:
    """The first `plain` columns are the numbers'."""

    plain: int
    numbers: Numbers | None
    words: Words | None

    def __call__(self, Z: Matrix, wanted: Container[str] = COSTLY) -> Points:
        """Return the points of rows that are given as the pool's were."""
        parts = []
        for tile in tiles(Z.shape[0], max(32, stored_width(Z) // 64)) if Z.shape[0] else [slice(0)]:
            points, rows = Points(), Z[tile]
            if self.numbers:
                points.update(self.numbers(columns_of(rows, 0, self.plain), wanted))
            if self.words:
                points.update(self.words(columns_of(rows, self.plain, None), wanted))
            parts.append(points)
        if len(parts) == 1:
            return parts[0]
        return Points({name: stack_rows([points[name] for points in parts]) for name in parts[0]})

    @property
    def present(self) -> list[Numbers | Words]:
        """The views that the table has, for the labels to weigh."""
        return [view for view in (self.numbers, self.words) if view]

    def parts(self, A: Points, B: Points, wanted: Container[str]) -> dict[str, Array]:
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
