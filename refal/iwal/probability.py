"""IWAL's rule for one row: how likely it is to be asked.

Section 5 of Li et al. 2015 only sketches it. Its form and constants are those of public implementations of
Beygelzimer et al. 2010.
"""

import math
from numbers import Real
from typing import NamedTuple

from ..errors import InputError
from ..inputs import LARGEST, check_count, check_number

C1, C2 = 5 + 2 * math.sqrt(2), 5.0


def query_probability(gap: float, k: int, c0: float) -> float:
    """Return P_k, the probability of asking for the label of the stream's k-th row.

    With e = c0·ln k/(k − 1), P_k is 1 if k = 1 or G_k ≤ √e + e, and otherwise the s in (0, 1) with

        G_k = (c1/√s − c1 + 1)·√e + (c2/s − c2 + 1)·e,   c1 = 5 + 2√2,  c2 = 5.

    Parameters
    ----------
    gap : G_k = err(h′_k) − err(h_k). h_k has the least weighted error, and h′_k the least of those that
        disagree with h_k on this row. It is infinite if none does.
    k : the row's position, counted from 1.
    c0 : C0, above 0. The larger, the more labels are asked.

    Examples
    --------
    >>> query_probability(0.1, k=1000, c0=2), round(query_probability(0.5, k=1000, c0=2), 3)
    (1.0, 0.557)
    """
    k = check_count(k, "k")
    c0 = check_number(c0, "c0")
    check_number(k, "k")
    if isinstance(gap, bool) or not isinstance(gap, float | Real) or not gap >= 0:
        raise InputError(f"gap must be a number of 0 or more, or infinity, not {gap!r}.")
    if k == 1:
        return 1.0
    if gap > LARGEST**3:
        return 0.0
    e = c0 * math.log(k) / (k - 1)
    if float(gap) <= math.sqrt(e) + e:
        return 1.0
    A = float(gap) + (C1 - 1) * math.sqrt(e) + (C2 - 1) * e  # Then A·s − c1·√e·√s − c2·e = 0.
    return min(1.0, e * ((C1 + math.sqrt(C1**2 + 4 * C2 * A)) / (2 * A)) ** 2)


class Decision(NamedTuple):
    """What IWAL decides on a row. It is true if the label is to be asked for.

    Attributes
    ----------
    ask, probability, gap, position : whether to ask, and the row's P_k, G_k and k.

    Examples
    --------
    >>> decide(excess=0.0, k=1, c0=2, draw=0.9)
    Decision(ask=True, probability=1.0, gap=0.0, position=1)
    """

    ask: bool
    probability: float
    gap: float
    position: int

    def __bool__(self) -> bool:
        return self.ask  # As a plain tuple it would always be true.


def decide(excess: float, k: int, c0: float, draw: float) -> Decision:
    """Return one step of IWAL. `excess` is the weight that h′ gets wrong less the weight that h does.

    `draw` is uniform on [0, 1).
    """
    gap = excess / max(k - 1, 1)  # Rows that were not asked count in the divisor too.
    probability = query_probability(gap, k, c0)
    return Decision(bool(draw < probability), probability, gap, k)
