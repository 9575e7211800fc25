"""The rule of `find`, for those who want the rare rows themselves, and not a model of the boundary."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._numerics.arrays import Indices
from ...errors import InputError
from ...labels import as_labels
from ...ties import lowest_first
from ..pool import Pool
from ..rules import Query, Rule
from .likeness import TargetModel
from .rule import VarianceReduction

CLASSES_NAMED = 5


@dataclass(frozen=True)
class Likeliest(Rule):
    """Ask for the rows of highest f, which is the score. Until a target is known, ask as the default does."""

    model: TargetModel = field(default_factory=TargetModel)
    exploring: VarianceReduction = field(default_factory=VarianceReduction)
    needs_two_classes = False

    def __post_init__(self) -> None:
        if self.model.target is not None and as_labels(self.model.target, 1, "target") == [None]:
            raise InputError(
                f"target is {self.model.target!r}, which means no label. Name the class to find."
            )

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        if self.model.target in pool.classes:
            fit = pool.fitted(self.model)
            f = fit.likeness(candidates)
            best = lowest_first(-f, k, fit.certificate.resolution)
            query = Query(candidates[best], f[best], fit.notices, None, fit.certificate, {})
        else:
            query = self.exploring.choose(pool, candidates, k)
            query = query._replace(notices=(self._none_known(pool), *query.notices))
        # The best of the caller's own candidates may be poorer than random rows, and then prove nothing.
        if len(candidates) == open_rows(pool):
            asked = {*_current(pool, pool.pending).get("asked", ()), *query.rows.tolist()}
            pool.pending = {"among": pool.size, "asked": sorted(asked)}
        return query

    def remember(self, pool: Pool, told: Collection[int]) -> None:
        set_rounds(pool, rounds_of(pool))  # With the rows that were not told: they may be, later.

    def _none_known(self, pool: Pool) -> str:
        seen = ", ".join(map(repr, pool.classes[:CLASSES_NAMED])) + ", …" * (
            len(pool.classes) > CLASSES_NAMED
        )
        others = f" The labels so far are {seen}." if seen else ""
        return f"No row is labelled {self.model.target!r} yet, so these rows explore the table.{others}"


def open_rows(pool: Pool) -> int:
    """Return how many rows are neither labelled nor skipped."""
    return pool.size - len(pool.labels) - len(pool.skipped)


def rounds_of(pool: Pool) -> dict[int, int]:
    """Return the round in which each row was last asked, with the present one."""
    rounds = {int(row): number for row, number in _current(pool, pool.memory).get("rounds", {}).items()}
    asked = _current(pool, pool.pending).get("asked", ())
    return rounds | dict.fromkeys(asked, 1 + max(rounds.values(), default=0))


def set_rounds(pool: Pool, rounds: Mapping[int, int]) -> None:
    as_json = {str(row): number for row, number in rounds.items()}
    pool.memory = {"among": pool.size, "rounds": as_json}


def _current(pool: Pool, kept: dict[str, Any]) -> dict[str, Any]:
    """Rounds among fewer rows say nothing of the rows that were added since."""
    return kept if kept.get("among") == pool.size else {}


def tally(pool: Pool, target_code: int) -> tuple[Indices, Indices]:
    """Return the labels and the targets of each round, in order. A row that was never asked is in none."""
    rounds = rounds_of(pool)
    numbers = np.array([rounds.get(row, 0) for row in pool.labels], np.intp)
    _, round_of, sizes = np.unique(numbers[numbers > 0], return_inverse=True, return_counts=True)
    return sizes, np.bincount(round_of[pool.codes[numbers > 0] == target_code], minlength=len(sizes))
