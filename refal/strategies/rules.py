"""Querying rules: how the next rows are chosen, and how ties are broken."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .._numerics.arrays import Array, Indices, spaced, stored_width, tiles
from ..certificates import Certificate
from ..errors import InputError
from ..kernels import RBF
from ..kernels.coarse import CoarseRows
from ..kernels.gram import TRANSFORMED_ENTRIES
from ..labels import margins
from ..multiclass import row_parts
from ..ties import TIE, TIE_SAMPLE, lowest_first
from .models import Expansion, Model
from .pool import Pool

HELD_BYTES = 700 * 10**6  # For the coarse rows, with the pool's own copy of the table and its points.


class Query(NamedTuple):
    """The rows to label next, and why.

    Attributes
    ----------
    rows : ndarray of shape (k,)
        Positions in X, best first.
    scores : ndarray of shape (k,)
        The strategy's own criterion for each.
    notices : tuple of str
        Sentences on anything unusual, such as a cold start.
    runner_up : (int, float) or None
        The best row left out and its score, where rows are scored one by one.
    certificate : Certificate or None
        The proof for the model behind the choice.
    details : dict or None
        That model's particulars, such as its hints, costs and bias interval.
    index : array or pandas.Index of shape (k,)
        A pandas table's own index at `rows`, for `frame.loc`. For other tables it is `rows`.

    Examples
    --------
    >>> import refal
    >>> query = refal.ActiveLearner([[0], [1], [4], [9]], ["a", None, None, "b"], "uncertain").ask()
    >>> query.rows.tolist(), query.runner_up[0], query.certificate.ok
    ([2], 1, True)
    """

    rows: Indices
    scores: Array
    notices: tuple[str, ...] = ()
    runner_up: tuple[int, float] | None = None
    certificate: Certificate | None = None
    details: dict[str, Any] | None = None
    index: Any = None  # The learner fills it in. It hides tuple.index.

    def explain(self) -> str:
        """Return every field as text.

        Examples
        --------
        >>> print(Query(np.array([7]), np.array([0.25]), runner_up=(3, 0.5)).explain())
        row 7: score 0.25
        runner-up: row 3, score 0.5
        """
        lines = [f"row {row}: score {score:.6g}" for row, score in zip(self.rows, self.scores, strict=True)]
        if self.runner_up:
            lines.append("runner-up: row {}, score {:.6g}".format(*self.runner_up))
        with np.printoptions(threshold=20):
            lines += [f"{name.replace('_', ' ')}: {value}" for name, value in (self.details or {}).items()]
        return "\n".join([*lines, *self.notices, *([str(self.certificate)] if self.certificate else [])])


class Rule(ABC):
    """A querying algorithm. Subclass it as a frozen dataclass, whose fields are its settings.

    Implement `choose`, or subclass `RowByRow` if each row is scored alone.

    Attributes
    ----------
    needs_two_classes : bool
        If so, as by default, rows are drawn at random until two classes have been seen.
    needs_history : bool
        Whether the labels alone do not determine the next query: see `remember`.
    explores : bool
        Whether it asks some rows at random, and so checks where the model is sure.
    needs_columns : bool
        Whether a precomputed kernel is not enough.
    score_meaning : str
        What a query's scores are, in a few words.

    Examples
    --------
    >>> from refal import ActiveLearner
    >>> from refal.strategies import KernelSettings, Query, Strategy, SVMModel
    >>> from dataclasses import dataclass
    >>> @dataclass(frozen=True)
    ... class InOrder(Rule):
    ...     needs_two_classes = False
    ...
    ...     def choose(self, pool, candidates, k):
    ...         return Query(candidates[:k], np.zeros(k))
    >>> mine = Strategy("in-order", KernelSettings(), InOrder(), SVMModel())
    >>> ActiveLearner([[0], [1], [4], [9]], ["a", None, None, None], mine).ask(2).rows.tolist()
    [1, 2]
    """

    needs_two_classes: ClassVar[bool] = True
    needs_history: ClassVar[bool] = False
    explores: ClassVar[bool] = False
    needs_columns: ClassVar[bool] = False
    score_meaning: ClassVar[str] = "the strategy's own criterion"

    @property
    def multiclass(self) -> bool:
        """Whether the rule is defined for more than two classes."""
        return True

    @property
    def free_bias(self) -> bool:
        """Whether the choice ignores a shift of a linear kernel's origin."""
        return True

    @abstractmethod
    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        """Choose the next batch.

        Parameters
        ----------
        pool : Pool
            The table and the labels so far. Draw from `pool.random()`, so that they fix the answer.
        candidates : ndarray of int
            The rows to choose among: k or more, in rising order.
        k : int
            How many to choose.

        Returns
        -------
        Query
        """

    def remember(self, pool: Pool, told: Collection[int]) -> None:  # noqa: B027
        """Update `pool.memory` from what `choose` left in `pool.pending`. By default, do nothing.

        Parameters
        ----------
        pool : Pool
            It already has the new labels.
        told : collection of int
            The rows that have just been labelled.
        """

    def check_memory(self, pool: Pool) -> None:  # noqa: B027
        """Raise a TypeError or a ValueError if a loaded `pool.memory` or `pool.pending` is damaged."""

    def search_record(self, pool: Pool) -> tuple[dict[int, int], dict[int, int]]:
        """Return the `rounds` and `draws` of a rule that searches for one class, as `find` does."""
        return {}, {}

    def search_restore(self, pool: Pool, name: str, numbers: dict[int, int]) -> None:
        """Check and set the "rounds" or the "draws"."""
        raise InputError(f"This strategy keeps no {name}. They are for 'find'.")

    def search_findings(self, pool: Pool) -> dict[str, Any]:
        """Return the fields of `Assessment` that a search reports in place of the model's accuracy."""
        return {}


class Scored(NamedTuple):
    """What `RowByRow.score` returns.

    Attributes
    ----------
    scores : ndarray of shape (pool.size,)
        One for every row of the pool, lowest best.
    fit : Expansion, optional
        The fit that they came from. The query takes its certificate, details and notices.

    Examples
    --------
    >>> Scored(np.array([0.5, 0.1, 0.9])).fit is None
    True
    """

    scores: Array
    fit: Any = None


class RowByRow(Rule):
    """A rule that scores each row alone. Implement `score`: a batch is the k lowest, ties to the lowest row.

    Examples
    --------
    >>> from refal import ActiveLearner
    >>> from refal.strategies import KernelSettings, Scored, Strategy, SVMModel
    >>> from dataclasses import dataclass
    >>> @dataclass(frozen=True)
    ... class Novel(RowByRow):
    ...     def score(self, pool):
    ...         return Scored(pool.gram.block(np.arange(pool.size), pool.labelled).max(axis=1))
    >>> mine = Strategy("novel", KernelSettings(), Novel(), SVMModel())
    >>> ActiveLearner([[0], [1], [4], [9]], ["a", "b", None, None], mine).ask(2).rows.tolist()
    [3, 2]
    """

    @abstractmethod
    def score(self, pool: Pool) -> Scored:
        """Score every row of the pool, labelled or not.

        Parameters
        ----------
        pool : Pool
            The table and the labels so far.

        Returns
        -------
        Scored
        """

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        ranked = min(k + 1, len(candidates))
        scores, fit = self._among(pool, candidates, ranked)
        order = lowest_first(scores, ranked, fit.certificate.resolution if fit else 0.0)
        rows, scores = candidates[order], scores[order]
        runner_up = (rows.item(k), scores.item(k)) if len(rows) > k else None
        if fit is None:
            return Query(rows[:k], scores[:k], (), runner_up)
        return Query(rows[:k], scores[:k], fit.notices, runner_up, fit.certificate, dict(fit.details))

    def _among(self, pool: Pool, candidates: Indices, k: int) -> tuple[Array, Any]:
        """Return the candidates' scores and the fit. A score that cannot affect the k lowest may be rough."""
        everywhere, fit = self.score(pool)
        return everywhere[candidates], fit


@dataclass(frozen=True)
class Random(RowByRow):
    """Ask for rows uniformly at random. The score is a uniform draw.

    Examples
    --------
    >>> import refal
    >>> refal.strategy("svm-rand").rule
    Random()
    """

    needs_two_classes = False
    explores = True
    score_meaning = "a random number, lowest first"

    def score(self, pool: Pool) -> Scored:
        return Scored(pool.random().random(pool.size))


@dataclass(frozen=True)
class Margin(RowByRow):
    """Ask for the rows nearest the querying model's boundary. The score is |f|.

    Parameters
    ----------
    model : Model
        The querying model. If it equals the strategy's learner, one fit serves both.

    Examples
    --------
    >>> from refal import ActiveLearner
    >>> from refal.strategies import KernelSettings, Strategy, SVMModel
    >>> mine = Strategy("margin", KernelSettings("linear"), Margin(SVMModel()), SVMModel())
    >>> query = ActiveLearner([[-1], [0.5], [1], [3]], ["a", None, "b", None], mine).ask(2)
    >>> query.rows.tolist(), query.scores.round(6).tolist()
    ([1, 3], [0.5, 3.0])
    """

    model: Model
    score_meaning = "the margin |f| from the boundary between classes, lowest first"

    @property
    def multiclass(self) -> bool:
        return self.model.multiclass

    @property
    def free_bias(self) -> bool:
        return self.model.free_bias

    def score(self, pool: Pool) -> Scored:
        parts = [margins(f) for f in self.model.scores_in_parts(pool)]
        return Scored(np.concatenate(parts) if len(parts) > 1 else parts[0], pool.fitted(self.model))

    def _among(self, pool: Pool, candidates: Indices, k: int) -> tuple[Array, Any]:
        fit = self.model.plain_expansion(pool) if type(self).score is Margin.score else None
        if fit is None or not _screening_pays(pool, fit):
            return super()._among(pool, candidates, k)
        return _screened_margins(pool, fit, candidates, k), fit


def _screening_pays(pool: Pool, fit: object) -> bool:
    """Return whether f is a sum over labelled rows, of an RBF kernel, and their exact rows do not all fit.

    Coarse rows repay their memory only in later rounds, so a learner's first fit makes none.
    """
    return (
        type(fit) is Expansion
        and pool.fits > len(fit.fits)
        and len(fit.rows) == len(pool.labelled) > pool.gram.capacity
        and isinstance(pool.gram.kernel, RBF)
        and len(row_parts(pool.size, len(pool.classes))) == 1
    )


def _screened_margins(pool: Pool, fit: Expansion, candidates: Indices, k: int) -> Array:
    """Return the candidates' margins, exact wherever that can matter to which k are `lowest_first`.

    f is found roughly on every row, and then exactly on those that may be nearest the boundary.
    """
    scores, error = _rough_margins(pool, fit, candidates)
    tie = max(TIE * (scores.max() + error), fit.certificate.resolution)
    # The k-th lowest is at most `error` above its estimate, and a row that ties with it as far below its own.
    matters = scores <= scores[lowest_first(scores, k)].max() + 2 * error + tie
    matters[spaced(len(scores), TIE_SAMPLE)] = True
    places = matters.nonzero()[0]
    for tile in tiles(len(places), stored_width(pool.X) // 4):
        scores[places[tile]] = margins(fit.on_new(pool, pool.X[candidates[places[tile]]]))
    return scores


def _rough_margins(pool: Pool, fit: Expansion, candidates: Indices) -> tuple[Array, float]:
    sums, error = pool.once(_coarse_rows).combine(fit.rows, fit.coef)
    # Fresh memory is slow. The candidates rise, so a score overwrites only sums that have been read.
    scores = sums.reshape(-1)[: len(candidates)]
    for tile in tiles(len(candidates), len(pool.classes)):
        scores[tile] = margins(sums[candidates[tile]] + fit.bias)
    return scores, error + fit.certificate.resolution


def _coarse_rows(pool: Pool) -> CoarseRows:
    held = sum(8 * table.size for table in (pool.X, pool.gram.points) if table.size <= TRANSFORMED_ENTRIES)
    return CoarseRows(pool.gram, HELD_BYTES - held)
