"""The limit on a strategy whose work is quadratic in the pool."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._numerics.arrays import Indices
from ..errors import InputError
from ..inputs import check_count
from .pool import Pool


class Admitted(NamedTuple):
    """The rows to work on, in rising order, and a notice if they are a sample."""

    rows: Indices
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class PoolLimit:
    """Make this a field of a rule or a model, and its strategy has the setting `max_pool`.

    Without `max_pool`, too many rows are refused. With it, each round works on at most that many.
    """

    max_pool: int | None = None

    def __post_init__(self) -> None:
        if self.max_pool is not None:
            check_count(self.max_pool, "max_pool")

    def admit(self, pool: Pool, rows: Indices, limit: int, reason: str, k: int = 1) -> Admitted:
        """Return `rows` or this round's sample of them, from which k will be asked. Call it before any fit.

        `limit` applies without `max_pool`, and `reason` opens the error: "X takes time quadratic…".
        """
        if self.max_pool is None and len(rows) > limit:
            raise InputError(
                f"{reason}, and {len(rows):,} unlabelled rows are past its "
                f"limit of {limit:,}. Set max_pool, as in refal.strategy(name, max_pool={limit}), to work on "
                "a seeded sample of that many rows in each round, or choose another strategy."
            )
        if self.max_pool is None or len(rows) <= self.max_pool:
            return Admitted(rows)
        if k > self.max_pool:
            raise InputError(f"k={k} rows cannot be chosen from max_pool={self.max_pool}. Raise max_pool.")
        # A stream of its own, or the sample would follow the round's other draws, such as its hints.
        random = np.random.default_rng(pool.random().integers(2**63))
        sample = np.sort(random.choice(rows, self.max_pool, replace=False))
        notice = (
            f"Worked on a sample of {len(sample):,} of the {len(rows):,} unlabelled rows: that is max_pool."
        )
        return Admitted(sample, (notice,))
