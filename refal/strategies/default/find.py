"""The rule of `find`: ask for the likeliest targets, and draw rows at random once the ranking is dry.

The ranking is dry when it has long given no target. `recall.py` bounds the recall by the draws.

The record of the draws maps a row to j if it was the j-th draw, and to −j if it was labelled or skipped
before that draw was made. So draw j was made from the rows without an entry, and those with a later one.
An entry is never changed: a row that has been drawn stays so, whether or not it is answered.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._numerics.arrays import Indices, Mask
from ...errors import InputError
from ...inputs import check_count
from ...labels import Label, as_labels
from ...ties import lowest_first
from ..pool import Pool
from ..rules import Query, Rule
from .likeness import TargetModel
from .recall import GOAL, Evidence
from .rule import VarianceReduction

DRY_LABELS = 75  # The ranking is dry after this many labels without a target. Fewer are often a mere gap.
DRY_SHARE = 0.1  # Or after this share of the table, if that is more: gaps grow with the table.
SHARE_DRAWN = 0.9  # Of a dry batch. The rest stays ranked, and can still find a target early.
LABELS_TO_ESTIMATE = 20  # With fewer, the model's estimate of the targets left is noise.
SCORED_ROWS = 20_000  # The estimate is made on a sample of this size, to bound its time.
UNSEEN_PER_FOUND = 1.5  # Its range allows for this many targets of another kind, for each one found.
CLASSES_NAMED = 5  # In a notice: enough to show a misspelt target.


@dataclass(frozen=True)
class Likeliest(Rule):
    """Ask for the rows of highest f, which is the score, and for random ones while the ranking is dry.

    Until a target is known, ask as the default does.
    """

    model: TargetModel = field(default_factory=TargetModel)
    exploring: VarianceReduction = field(default_factory=VarianceReduction)
    needs_two_classes = False
    score_meaning = "how like the target the row is (no probability); before any find, the variance it cuts"

    def __post_init__(self) -> None:
        if self.model.target is not None and as_labels(self.model.target, 1, "target") == [None]:
            raise InputError(
                f"target is {self.model.target!r}, which means no label. Name the class to find."
            )

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        # A draw among the caller's own candidates would say nothing of the other rows.
        is_unrestricted = len(candidates) == pool.size - len(pool.labels) - len(pool.skipped)
        drawn = self._draw(pool, k) if is_unrestricted else []
        if self.model.target in pool.classes:
            query = self._rank(pool, candidates, k, drawn)
        else:
            query = self.exploring.choose(pool, candidates, k)
            query = query._replace(notices=(self._no_target_notice(pool), *query.notices))
        if is_unrestricted:
            pending = _current(pool, pool.pending)
            asked = {*pending.get("asked", ()), *query.rows.tolist()}
            pool.pending = pending | {"among": pool.size, "asked": sorted(asked)}
        return query

    def remember(self, pool: Pool, told: Collection[int]) -> None:
        keep(pool, rounds_of(pool), draws_of(pool))  # Also the unanswered rows, which may be told later.

    def check_memory(self, pool: Pool) -> None:
        for kept in (pool.memory, pool.pending):
            rounds = kept.get("rounds", {})
            draws = kept.get("draws", {})
            asked = kept.get("asked", [])
            if not (isinstance(rounds, dict) and isinstance(draws, dict) and isinstance(asked, list)):
                raise TypeError("rounds and draws must be objects, and asked a list")
            size = kept.get("among", 0)
            rows = [*map(int, [*rounds, *draws]), *asked]
            if any(type(number) is not int for number in [size, *rows, *rounds.values(), *draws.values()]):
                raise TypeError("rows, rounds and draws must be whole numbers")
            if not all(0 <= row < size for row in rows) or min(rounds.values(), default=1) < 1:
                raise ValueError("a row or a round is out of range")
        if not are_draws(draws_of(pool).values(), pool.size):
            raise ValueError("a draw is out of range, or there twice")

    def search_record(self, pool: Pool) -> tuple[dict[int, int], dict[int, int]]:
        return rounds_of(pool), draws_of(pool)

    def search_restore(self, pool: Pool, name: str, numbers: dict[int, int]) -> None:
        rounds, draws = self.search_record(pool)
        if name == "rounds":
            rounds = {row: check_count(number, f"The round of row {row}") for row, number in numbers.items()}
        elif are_draws(numbers.values(), pool.size):
            draws = {row: int(number) for row, number in numbers.items()}
            pool.pending = {}
        else:
            raise InputError("draws has a number twice, or one that no draw can have. Give them as kept.")
        keep(pool, rounds, draws)

    def search_findings(self, pool: Pool) -> dict[str, Any]:
        """Count the targets found, and estimate and bound those among the unlabelled and skipped rows."""
        target = self.model.target
        if target not in pool.classes:
            return {"target": target, "found": 0, "recall_at_least": 0.0}
        drawn = evidence(pool, target, pool.is_unlabelled)
        at_most = drawn.most_left()
        recall = drawn.found / (drawn.found + at_most)
        findings = {"target": target, "found": drawn.found, "recall_at_least": recall, "drawn": drawn.count}
        findings["draws_needed"] = 0 if recall >= GOAL else draws_needed(pool, target)
        return findings | self._targets_left(pool, drawn.found, at_most)

    def _targets_left(self, pool: Pool, found: int, at_most: int) -> dict[str, float]:
        """Return the model's estimate of the targets left and its range, if there are labels enough."""
        if not at_most:
            return {"left": 0.0, "left_low": 0, "left_high": 0}
        if len(pool.labels) < LABELS_TO_ESTIMATE or min(found, len(pool.labels) - found) < 2:
            return {}
        rows = pool.unlabelled
        sample = rows if len(rows) <= SCORED_ROWS else pool.random().choice(rows, SCORED_ROWS, replace=False)
        chances = self.model.probabilities(self.model.scores_on_rows(pool, sample))
        expected = float(chances[:, pool.classes.index(self.model.target)].mean() * len(rows))
        # The model cannot see targets of a kind that has no label. Only the draws rule those out.
        high = min(math.ceil(max(2 * expected, UNSEEN_PER_FOUND * found)) + 2, at_most)
        left = min(expected, float(high))
        # It is fitted to the likeliest rows, and so often expects several times too many.
        return {"left": left, "left_low": max(0, int(left / 10) - 2), "left_high": high}

    def _draw(self, pool: Pool, k: int) -> list[int]:
        """Draw the random rows of this batch, and record them."""
        is_target = {row: label == self.model.target for row, label in pool.labels.items()}
        if not is_dry(rounds_of(pool), is_target, pool.size):
            return []
        drawn, record = draw(draws_of(pool), pool.labels.keys() | pool.skipped, pool.size, k, pool.seed)
        pool.pending = _current(pool, pool.pending) | {"among": pool.size, "draws": _as_json(record)}
        return drawn

    def _rank(self, pool: Pool, candidates: Indices, k: int, drawn: list[int]) -> Query:
        """Return a batch of the best rows that were not drawn, followed by the drawn ones."""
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

    def _no_target_notice(self, pool: Pool) -> str:
        seen = ", ".join(map(repr, pool.classes[:CLASSES_NAMED]))
        more = ", …" if len(pool.classes) > CLASSES_NAMED else ""
        others = f" The labels so far are {seen}{more}." if seen else ""
        return f"No row is labelled {self.model.target!r} yet, so these rows explore the table.{others}"


def evidence(pool: Pool, target: Label, is_unknown: Mask) -> Evidence:
    """Return what the pool's draws show of the number of targets."""
    is_target = np.zeros(pool.size, bool)
    is_target[pool.labelled] = pool.codes == pool.classes.index(target)
    return Evidence(draws_of(pool), is_target, is_unknown)


def draws_needed(pool: Pool, target: Label) -> int | None:
    """Return how many more draws must be answered to show GOAL, if no open row is a target."""
    best_case = evidence(pool, target, np.isin(np.arange(pool.size), list(pool.skipped)))
    draws = draws_of(pool)
    closed = pool.labels.keys() | pool.skipped
    last = best_case.draws_to_goal(pool.size - len(closed | draws.keys()))
    if last is not None:
        return last - sum(0 < draws.get(row, 0) <= last for row in closed)
    return (
        pool.size - len(closed) if best_case.found / (best_case.found + best_case.unknown) >= GOAL else None
    )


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
    """Store the rounds and the draws in the pool's memory, which is saved."""
    pool.memory = {"among": pool.size, "rounds": _as_json(rounds), "draws": _as_json(draws)}
    pool.pending.pop("draws", None)


def _as_json(numbers: Mapping[int, int]) -> dict[str, int]:
    return {str(row): number for row, number in numbers.items()}


def _current(pool: Pool, kept: dict[str, Any]) -> dict[str, Any]:
    """Return the record, or an empty one if rows were added since: it says nothing of those."""
    return kept if kept.get("among") == pool.size else {}


def is_dry(rounds: Mapping[int, int], is_target: Mapping[int, bool], size: int) -> bool:
    """Return whether the ranking is dry. The keys of `is_target` are the labelled rows."""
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
    """Return the number of the next draw."""
    return 1 + max([0, *draws.values()])


def are_draws(numbers: Collection[Any], size: int) -> bool:
    """Return whether a record of a table of this size can have these entries."""
    if not all(isinstance(number, int | np.integer) and 0 < abs(int(number)) <= size for number in numbers):
        return False
    drawn = [number for number in numbers if number > 0]
    return len(drawn) == len(set(drawn))
