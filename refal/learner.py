"""The active learning loop: ask for rows, tell their labels, predict."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import strategies
from .arrays import Array, Indices
from .errors import InputError, NotFittedError
from .inputs import check_count, check_matrix, check_rows
from .labels import Label, as_labels, encode, refuse_continuous, sorted_classes, too_many_classes
from .multiclass import winners
from .strategies import Query, Strategy
from .strategies.pool import Pool
from .strategies.rules import Random

__all__ = ["ActiveLearner", "Query"]


class ActiveLearner:
    """Chooses which rows of a table to label next.

    Parameters
    ----------
    X : table of numbers
        The pool, a row per point. A very large one is not copied, so leave it unchanged.
    y : labels, optional
        One per row, with None or NaN where the row is unlabelled.
    strategy : str or Strategy
        A name from `refal.strategies.NAMES`, or the result of `refal.strategy`.
    scale : "standard", "unit" or None
        Columns get mean 0 and variance 1, or the range [0, 1], or are left alone.
    seed : int
        With the labels so far, it fixes every random draw.
    """

    def __init__(
        self,
        X: Any,
        y: Any = None,
        strategy: str | Strategy = strategies.DEFAULT,
        scale: str | None = "standard",
        seed: int = 0,
    ) -> None:
        self.strategy = strategy if isinstance(strategy, Strategy) else strategies.strategy(strategy)
        X, seed = check_matrix(X, "X"), check_count(seed, "seed", minimum=0)
        labels = [] if y is None else as_labels(y, X.shape[0])
        refuse_continuous(sorted_classes(labels))
        kernel = self.strategy.kernel.build(X, scale, free_bias=self.strategy.free_bias)
        self._pool = Pool(X, kernel, seed)
        self._add({row: label for row, label in enumerate(labels) if label is not None})

    @property
    def classes(self) -> NDArray[Any]:
        """The labels seen so far, in order."""
        return np.array(self._pool.classes)

    @property
    def labels(self) -> dict[int, Label]:
        """The label of each labelled row, in the order told."""
        return dict(self._pool.labels)

    @property
    def fits(self) -> int:
        """How many models have been fitted, each one certified."""
        return self._pool.fits

    def ask(self, k: int = 1, candidates: Any = None) -> Query:
        """Return the k best unlabelled rows, among `candidates` if given.

        The answer is the same until something is told.
        """
        k, pool, rule = check_count(k, "k"), self._pool, self.strategy.rule
        rows = self._open_rows(candidates)
        if not len(rows):
            what = "row" if candidates is None else "candidate"
            return Query(rows, np.zeros(0), (f"Every {what} is labelled: there is nothing left to ask.",))
        notices = []
        if len(rows) < k:
            notices.append(f"Only {len(rows)} of the {k} rows asked for are left to label.")
        if rule.needs_two_classes and len(pool.classes) < 2:
            rule = Random()
            notices.append(f"Cold start: {self._classes_seen()}, so these rows are drawn at random.")
        query = rule.choose(pool, rows, min(k, len(rows)))
        return query._replace(notices=(*notices, *query.notices)) if notices else query

    def tell(self, rows: Any, labels: Any) -> None:
        """Take the labels of any rows. All are accepted, or none."""
        positions = check_rows(rows, self._pool.size).tolist()
        new: dict[int, Label] = {}
        for row, label in zip(positions, as_labels(labels, len(positions), "labels"), strict=True):
            if label is None:
                raise InputError(f"labels has no label for row {row}. Give one, or leave that row out.")
            known = self._pool.labels.get(row, new.get(row))
            if known is None:
                new[row] = label
            elif known != label:
                raise InputError(f"labels has {label!r} for row {row}, which is already {known!r}.")
        self._add(new)

    def decision_function(self, Z: Any = None) -> Array:
        """Return the learning model's f on the rows of Z, by default the pool's."""
        pool = self._pool
        if len(pool.classes) < 2:
            raise NotFittedError(
                f"There is no model yet: {self._classes_seen()}. Tell labels of two classes."
            )
        if Z is None:
            return np.asarray(pool.fitted(self.strategy.learner).on_pool(pool))
        Z = check_matrix(Z, "Z", pool.X.shape[1], empty=True)
        if Z.shape[0] == 0:
            return self.decision_function()[:0]
        return np.asarray(pool.fitted(self.strategy.learner).on_new(pool, Z))

    def predict(self, Z: Any = None) -> NDArray[Any]:
        """Return the learning model's label for each row of Z, by default the pool's."""
        return self.classes[winners(self.decision_function(Z))]

    def predict_proba(self, Z: Any = None) -> Array:
        """Return each row's probability of each of `classes`, if the learning model gives probabilities."""
        probabilities = self.strategy.learner.probabilities(self.decision_function(Z))
        if probabilities is None:
            raise InputError(
                f"strategy {self.strategy.name!r} predicts with {self.strategy.model}, which gives no "
                "probabilities. Use decision_function, or a logistic strategy such as 'klr-al'."
            )
        return probabilities

    def __repr__(self) -> str:
        pool = self._pool
        return f"<ActiveLearner {self.strategy.name}: {len(pool.labels)} of {pool.size} rows labelled>"

    def _open_rows(self, candidates: Any) -> Indices:
        if candidates is None:
            return self._pool.unlabelled
        if isinstance(
            candidates, set | frozenset
        ):  # `tell` takes no set: its rows pair with labels by order.
            candidates = list(candidates)
        rows = np.unique(check_rows(candidates, self._pool.size, "candidates"))
        return rows[self._pool.is_unlabelled[rows]]

    def _classes_seen(self) -> str:
        classes = self._pool.classes
        return f"only one class, {classes[0]!r}, has been seen" if classes else "no row is labelled yet"

    def _add(self, labels: dict[int, Label]) -> None:
        pool = self._pool
        if len({*pool.classes, *labels.values()}) > 2 and not self.strategy.multiclass:
            every = [*pool.labels.values(), *labels.values()]
            raise too_many_classes(self.strategy.name, *encode(every, len(every), "labels"))
        if labels:
            pool.add(labels)
            self.strategy.rule.remember(pool, labels)
            pool.pending = {}
