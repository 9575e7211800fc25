"""`find`: for those who want the rare rows themselves, and not a model of the boundary."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..._numerics.arrays import Array, Indices, Matrix, tiles
from ..._numerics.ranking import lowest_first
from ...errors import NotFittedError
from ...kernel_settings import KernelSettings
from ...kernels.gram import CachedGram
from ...klr import klr
from ...labels import Label
from ...solver import NewtonSystems
from ..models import Model
from ..pool import Pool
from ..rules import Query, Rule
from .blend import Blend
from .calibration import Calibration
from .features import Features
from .least_squares import LeastSquares
from .model import check_label_count
from .predictor import Predictor, probabilities, scorer
from .rule import VarianceReduction

IN_TEXT = {"words": 1.0, "topics": 0.1, "main_topics": 0.02}
IN_NUMBERS = {"laplace": 0.4, "gauss": 0.4, "whitened": 0.2}
TEXT_RIDGE, NUMBERS_RIDGE = 2.0, 0.5


class Likeness:
    """Least squares on 1 for the target and 0 for the rest, with no constant: f is 0 far from every label."""

    def __init__(self, pool: Pool, target: Label, previous: "Likeness | None") -> None:
        check_label_count(pool, "find")
        self.features = features = pool.once(Features)
        self.notices, self._classes, self._target = features.notices, pool.classes, pool.classes.index(target)
        self._codes, share = pool.codes, features.views.numbers_share
        weights = {part: share * weight for part, weight in IN_NUMBERS.items() if share}
        weights |= {part: (1 - share) * weight for part, weight in IN_TEXT.items() if share < 1}
        points = features.of_rows(pool.labelled)
        self._blend = Blend.of(features.views, weights, 0.0, points, np.ones((points.size, 1)))
        self._points = points = self._blend.focused(points)
        known, m = len(previous._K) if previous else 0, points.size
        self._K: Array = np.empty((m, m))  # K does not depend on the labels, so the last one is extended.
        self._K[known:, :known] = self._blend.between(points.rows(slice(known, m)), points.rows(slice(known)))
        new = points.rows(slice(known, m))
        self._K[known:, known:] = self._blend.between(new, new)
        if previous:
            self._K[:known, :known], self._K[:known, known:] = previous._K, self._K[known:, :known].T
        is_target = pool.codes == self._target
        # Together, the many other rows count as twice the targets at most.
        ridge = (TEXT_RIDGE * (1 - share) + NUMBERS_RIDGE * share) * np.where(
            is_target, 1.0, max(1.0, (~is_target).sum() / (2 * is_target.sum()))
        )
        self._solution = LeastSquares(self._K.copy(), is_target[:, None].astype(np.float64), ridge)
        self.certificate = self._solution.certificate
        self._scorer = scorer(self._blend, points, self._solution.coef, np.zeros(1))
        self.details: dict[str, Any] = {"found": int(is_target.sum())}
        pool.fits += 1

    def likeness(self, pool: Pool) -> Array:
        """Return f on every row of the pool."""
        return np.concatenate([self._scorer(self.features.of_rows(tile)) for tile in tiles(pool.size, 3)])[
            :, 0
        ]

    @cached_property
    def predictor(self) -> Predictor:
        """A logistic curve through the held-out f gives the target's odds. The rest go by their frequency."""
        f, counts = self._held_out, np.bincount(self._codes).astype(np.float64)
        unit, y = 1 / (float(f.std()) or 1.0), np.where(self._codes == self._target, 1.0, -1.0)
        kernel = KernelSettings("linear").build(unit * f, free_bias=False)
        curve = klr(CachedGram(kernel, unit * f), y, np.ones(len(y)), 0.125 / len(y), solve=NewtonSystems())
        slope = max(unit**2 * float(curve.coef @ f[:, 0]), 1e-6)  # A falling curve would be chance.
        counts[self._target] = counts.sum() - counts[self._target]
        is_target = np.arange(len(counts)) == self._target
        offset = np.log(counts / counts[self._target]) + curve.bias * is_target
        self._curve = slope * is_target, offset
        coef = self._solution.coef * (slope * is_target)
        return Predictor(scorer(self._blend, self._points, coef, offset), Calibration(1.0, 0.0, counts))

    @cached_property
    def _held_out(self) -> Array:
        return self._solution.held_out()

    @property
    def held_out(self) -> Array:
        """The log-odds of each labelled row, in the order told, from the other labels."""
        calibration = self.predictor.calibration
        return calibration(self._held_out * self._curve[0] + self._curve[1])

    def on_pool(self, pool: Pool) -> Array:
        """Return the calibrated log-odds of the pool's rows."""
        return self.predictor.on(pool.size, self.features.of_rows)

    def on_new(self, pool: Pool, Z: Matrix) -> Array:
        """Return the calibrated log-odds of other rows."""
        return self.predictor(Z)


@dataclass(frozen=True)
class TargetModel(Model):
    """The model of `find`. Its decision values are calibrated log-odds."""

    target: Any = None
    kind = "least squares"

    def describe(self, kernel: str) -> str:
        return f"least squares (likeness to {self.target!r})"

    def probabilities(self, scores: Array) -> Array:
        return probabilities(scores)

    def fit(self, pool: Pool, previous: Likeness | None) -> Likeness:
        if self.target not in pool.classes:
            raise NotFittedError(
                f"There is no model yet: no row is labelled {self.target!r}. Label more rows."
            )
        return Likeness(pool, self.target, previous)


@dataclass(frozen=True)
class Likeliest(Rule):
    """Ask for the rows of highest f, which is the score. Until a target is known, ask as the default does.

    `memory["rounds"]` maps each row that was asked, as text, to its round. The bound on recall needs them.
    """

    model: TargetModel = field(default_factory=TargetModel)
    exploring: VarianceReduction = field(default_factory=VarianceReduction)
    needs_two_classes = False

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        if self.model.target in pool.classes:
            fit = pool.fitted(self.model)
            f = fit.likeness(pool)[candidates]
            best = lowest_first(-f, k, fit.certificate.resolution)
            query = Query(candidates[best], f[best], fit.notices, None, fit.certificate, dict(fit.details))
        else:
            query = self.exploring.choose(pool, candidates, k)
            notice = f"No row is labelled {self.model.target!r} yet, so these rows explore the table."
            query = query._replace(notices=(notice, *query.notices))
        pool.pending["asked"] = sorted({*pool.pending.get("asked", ()), *query.rows.tolist()})
        return query

    def remember(self, pool: Pool, told: Collection[int]) -> None:
        # The rows that were not told are kept too: the rest of a batch may be told later.
        rounds = pool.memory.get("rounds", {})
        this_round = 1 + max(rounds.values(), default=0)
        pool.memory["rounds"] = rounds | {str(row): this_round for row in pool.pending.get("asked", ())}
