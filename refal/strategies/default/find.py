"""The rule of `find`, for those who want the rare rows themselves, and not a model of the boundary."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._numerics.arrays import Indices, Mask
from ...errors import InputError
from ...labels import Label, as_labels
from ...ties import lowest_first
from ..pool import Pool
from ..rules import Query, Rule
from .likeness import TargetModel
from .recall import GOAL, Evidence
from .rule import VarianceReduction

CLASSES_NAMED = 5


@dataclass(frozen=True)
class Likeliest(Rule):
    """Ask for the rows of highest f, which is the score, and for random ones while those have run dry.

    Until a target is known, ask as the default does.
    """

    model: TargetModel = field(default_factory=TargetModel)
    exploring: VarianceReduction = field(default_factory=VarianceReduction)
    needs_two_classes = False

    def __post_init__(self) -> None:
        if self.model.target is not None and as_labels(self.model.target, 1, "target") == [None]:
            raise InputError(
                f"target is {self.model.target!r}, which means no label. Name the class to find."
            )

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        # A draw among the caller's own candidates would say nothing of the other rows.
        is_whole = len(candidates) == pool.size - len(pool.labels) - len(pool.skipped)
        drawn = self._draw(pool, k) if is_whole else []
        if self.model.target in pool.classes:
            query = self._rank(pool, candidates, k, drawn)
        else:
            query = self.exploring.choose(pool, candidates, k)
            query = query._replace(notices=(self._none_known(pool), *query.notices))
        if is_whole:
            pending = _current(pool, pool.pending)
            asked = {*pending.get("asked", ()), *query.rows.tolist()}
            pool.pending = pending | {"among": pool.size, "asked": sorted(asked)}
        return query

    def remember(self, pool: Pool, told: Collection[int]) -> None:
        keep(pool, rounds_of(pool), draws_of(pool))  # With the rows that were not told: they may be, later.

    def _draw(self, pool: Pool, k: int) -> list[int]:
        """Return the random rows of this batch. They are on record from now on."""
        is_target = {row: label == self.model.target for row, label in pool.labels.items()}
        if not is_dry(rounds_of(pool), is_target, pool.size):
            return []
        drawn, record = draw(draws_of(pool), pool.labels.keys() | pool.skipped, pool.size, k, pool.seed)
        pool.pending = _current(pool, pool.pending) | {"among": pool.size, "draws": _as_json(record)}
        return drawn

    def _rank(self, pool: Pool, candidates: Indices, k: int, drawn: list[int]) -> Query:
        """The best of the other rows fill the batch, and stand before the drawn ones."""
        fit = pool.fitted(self.model)
        f = fit.likeness(candidates)
        places = candidates.searchsorted(drawn)
        others = np.delete(np.arange(len(candidates)), places)
        ranked = k - len(drawn)
        best = others[lowest_first(-f[others], ranked, fit.certificate.resolution)] if ranked else others[:0]
        chosen = np.append(best, places)
        notices = fit.notices
        if drawn:
            needed = draws_needed(pool, self.model.target)
            notice = f"The ranking has run dry. Drawn at random, as the last of these rows: {len(drawn)}."
            notices = (f"{notice} {outlook(needed)}".strip(), *notices)
        return Query(candidates[chosen], f[chosen], notices, None, fit.certificate, {})

    def _none_known(self, pool: Pool) -> str:
        seen = ", ".join(map(repr, pool.classes[:CLASSES_NAMED])) + ", …" * (
            len(pool.classes) > CLASSES_NAMED
        )
        others = f" The labels so far are {seen}." if seen else ""
        return f"No row is labelled {self.model.target!r} yet, so these rows explore the table.{others}"


def evidence(pool: Pool, target: Label, is_unknown: Mask) -> Evidence:
    is_target = np.zeros(pool.size, bool)
    is_target[pool.labelled] = pool.codes == pool.classes.index(target)
    return Evidence(draws_of(pool), is_target, is_unknown)


def draws_needed(pool: Pool, target: Label) -> int | None:
    """Return how many more draws must be answered to show GOAL, if no open row is a target."""
    hoped = evidence(pool, target, np.isin(np.arange(pool.size), list(pool.skipped)))
    draws, closed = draws_of(pool), pool.labels.keys() | pool.skipped
    last = hoped.draws_to_goal(pool.size - len(closed | draws.keys()))
    if last is not None:
        return last - sum(0 < draws.get(row, 0) <= last for row in closed)
    return pool.size - len(closed) if hoped.found / (hoped.found + hoped.unknown) >= GOAL else None


def outlook(needed: int | None) -> str:
    """Return in words how many more draws the bound needs, if it needs any."""
    if needed is None:
        return f"The bound cannot reach {GOAL:.0%} while so many rows are skipped: each may be a find."
    rounded = float(f"{needed:.2g}")
    return f"To show {GOAL:.0%} takes about {rounded:,.0f} more draws, if none is a find." if needed else ""


def rounds_of(pool: Pool) -> dict[int, int]:
    """Return the round in which each row was last asked, with the present one."""
    rounds = {int(row): number for row, number in _current(pool, pool.memory).get("rounds", {}).items()}
    asked = _current(pool, pool.pending).get("asked", ())
    return rounds | dict.fromkeys(asked, 1 + max(rounds.values(), default=0))


def draws_of(pool: Pool) -> dict[int, int]:
    """Return the record of the draws, with the present round's."""
    kept = _current(pool, pool.memory).get("draws", {}) | _current(pool, pool.pending).get("draws", {})
    return {int(row): number for row, number in kept.items()}


def keep(pool: Pool, rounds: Mapping[int, int], draws: Mapping[int, int]) -> None:
    pool.memory = {"among": pool.size, "rounds": _as_json(rounds), "draws": _as_json(draws)}
    pool.pending.pop("draws", None)


def check_kept(pool: Pool) -> None:
    """Raise a TypeError or a ValueError if a saved learner's rounds or draws are damaged."""
    for kept in (pool.memory, pool.pending):
        rounds, draws, asked = kept.get("rounds", {}), kept.get("draws", {}), kept.get("asked", [])
        if not (isinstance(rounds, dict) and isinstance(draws, dict) and isinstance(asked, list)):
            raise TypeError("rounds and draws must be objects, and asked a list")
        size, rows = kept.get("among", 0), [*map(int, [*rounds, *draws]), *asked]
        if any(type(number) is not int for number in [size, *rows, *rounds.values(), *draws.values()]):
            raise TypeError("rows, rounds and draws must be whole numbers")
        if not all(0 <= row < size for row in rows) or min(rounds.values(), default=1) < 1:
            raise ValueError("a row or a round is out of range")
    if not are_draws(draws_of(pool).values(), pool.size):
        raise ValueError("a draw is out of range, or there twice")


def _as_json(numbers: Mapping[int, int]) -> dict[str, int]:
    return {str(row): number for row, number in numbers.items()}


def _current(pool: Pool, kept: dict[str, Any]) -> dict[str, Any]:
    """Rounds and draws among fewer rows say nothing of the rows that were added since."""
    return kept if kept.get("among") == pool.size else {}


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
