"""The limit on a strategy whose work is quadratic in the pool."""

from dataclasses import dataclass
from typing import NamedTuple

from .._base.messages import Advice, setting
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
    """The limit of a rule or a model whose work is quadratic in the pool.

    Make it one of their fields, and the strategy has the setting `max_pool`.

    Parameters
    ----------
    max_pool : int, optional
        Each round works on at most this many rows. Without it, too many rows are refused.

    Examples
    --------
    >>> from refal import strategy
    >>> strategy("klr-bmal", max_pool=500).rule.limit
    PoolLimit(max_pool=500)
    """

    max_pool: int | None = None

    def __post_init__(self) -> None:
        if self.max_pool is not None:
            check_count(self.max_pool, "max_pool")

    def admit(self, pool: Pool, rows: Indices, limit: int, reason: str, k: int = 1) -> Admitted:
        """Return the rows to work on in this round, of which `k` will be asked for. Call it before any fit.

        `rows` are the candidates, in rising order. Without `max_pool`, more than `limit` of them raise an
        `InputError` that opens with `reason`, such as "X takes time quadratic in the pool".
        """
        if self.max_pool is None and len(rows) > limit:
            in_python = f"Set max_pool, as in refal.strategy(name, max_pool={limit}),"
            raise InputError(
                f"{reason}, and {len(rows):,} unlabelled rows are past its limit of {limit:,}. "
                + Advice(in_python, f"Add --max-pool {limit}")
                + " to work on a seeded sample of that many rows in each round, or choose another strategy."
            )
        if self.max_pool is None or len(rows) <= self.max_pool:
            return Admitted(rows)
        if k > self.max_pool:
            too_low = setting("max_pool", self.max_pool)
            raise InputError(f"k={k} rows cannot be chosen from " + too_low + ". Raise it.")
        sample = pool.sample(rows, self.max_pool)
        notice = f"Worked on a sample of {len(sample):,} of the {len(rows):,} unlabelled rows: that is "
        return Admitted(sample, (notice + setting("max_pool") + ".",))
