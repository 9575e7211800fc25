"""When `find` draws rows at random, and which.

The record of the draws maps a row to j if it was the j-th draw, and to −j if it was labelled or skipped
before that draw was made. So draw j was made from the rows without an entry, and those with a later one.
An entry is never changed: a row that has been drawn stays so, whether or not it is answered.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

DRY_LABELS, DRY_SHARE = 75, 0.1  # Of the table. The ranking is dry after the larger, without a target.
SHARE_DRAWN = 0.9


def is_dry(rounds: Mapping[int, int], is_target: Mapping[int, bool], size: int) -> bool:
    """Return whether the latest rounds have long been without a target. `is_target` has the labelled rows."""
    last = max((rounds.get(row, 0) for row in is_target if is_target[row]), default=None)
    if last is None:
        return False
    return sum(rounds.get(row, 0) > last for row in is_target) >= max(DRY_LABELS, DRY_SHARE * size)


def draw(
    draws: Mapping[int, int], closed: Collection[int], size: int, k: int, seed: int
) -> tuple[list[int], dict[int, int]]:
    """Return the drawn rows of a batch of k, and the record with them. `closed` are labelled or skipped.

    Open rows that are on record come first, so that asking again gives no new draws in their place.
    """
    wanted = int(SHARE_DRAWN * (len(closed) + k)) - int(SHARE_DRAWN * len(closed))
    rows = sorted((row for row in draws if row not in closed), key=draws.__getitem__)[:wanted]
    if len(rows) == wanted:
        return rows, dict(draws)
    first = next_number(draws)
    record = dict.fromkeys(closed, -first) | dict(draws)
    others = np.delete(np.arange(size), list(record)).tolist()
    for number in range(first, first + wanted - len(rows)):
        random = np.random.default_rng([seed, number, len(others)])
        rows.append(others.pop(random.integers(len(others))))
        record[rows[-1]] = number
    return rows, record


def next_number(draws: Mapping[int, int]) -> int:
    return 1 + max([0, *draws.values()])


def are_draws(numbers: Collection[Any], size: int) -> bool:
    """Return whether a record of a table of this size can have these entries."""
    if not all(isinstance(number, int | np.integer) and 0 < abs(int(number)) <= size for number in numbers):
        return False
    drawn = [number for number in numbers if number > 0]
    return len(drawn) == len(set(drawn))
