"""IWAL as a learner that is offered one row at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, NotFittedError
from ..inputs import Array, check_count, check_number, check_table, dense
from .probability import Decision, decide


class Stream:
    """Decides for each row, as it arrives, whether its label is worth asking for.

    Parameters
    ----------
    hypotheses : `Stumps`, `WeightedSVM` or other `Hypotheses`: its `fit` is called as that of `Stumps` is.
    c0 : C0, above 0. The larger, the more labels are asked. Li et al. 2015 use 2.
    seed : a whole number, which fixes the random draws.

    Attributes
    ----------
    offered : how many rows have been offered, and not skipped.
    model : h, the `Minimiser` for the labels so far, or None before the first.

    Examples
    --------
    >>> from refal.iwal import Stumps
    >>> stream = Stream(Stumps())
    >>> for x in range(6):
    ...     if stream.offer([x]).ask:
    ...         stream.tell("high" if x > 2 else "low")
    >>> stream.predict([[1], [9]]).tolist()
    ['low', 'high']
    """

    def __init__(self, hypotheses: Any, c0: float = 2.0, seed: int = 0) -> None:
        if isinstance(hypotheses, type) or hasattr(hypotheses, "predict") or not hasattr(hypotheses, "fit"):
            raise InputError(
                "hypotheses must be a hypothesis class, such as refal.iwal.Stumps() or "
                f"refal.iwal.WeightedSVM(), not {hypotheses!r}."
            )
        self.hypotheses = hypotheses
        self.c0 = check_number(c0, "c0")
        self.offered = 0
        self.model: Any = None
        self._random = np.random.default_rng(check_count(seed, "seed", minimum=0))
        self._X: Array = np.zeros((0, 0))
        self._y: Array = np.zeros(0)
        self._weights: Array = np.zeros(0)
        self._classes: list[Any] = []
        self._waiting: tuple[Array, Decision] | None = None

    @property
    def rows(self) -> Array:
        """The rows whose labels were told, in order, of shape (n, d)."""
        return self._X.copy()

    @property
    def labels(self) -> NDArray[Any]:
        """The label of each of `rows`."""
        return self._named(self._y)

    @property
    def weights(self) -> Array:
        """1/P for each of `rows`."""
        return self._weights.copy()

    def offer(self, row: Any, draw: float | None = None) -> Decision:
        """Return the `Decision` on the next row. If it is to `ask`, call `tell` or `skip` next.

        Parameters
        ----------
        row : its numbers, of shape (d,).
        draw : the row is asked if this is below P. By default it is a seeded uniform draw from [0, 1).
        """
        if self._waiting is not None:
            raise InputError("The last row still waits for its label. Call tell(label) or skip() first.")
        x = self._checked(row)
        if draw is not None and check_number(draw, "draw", zero=True, at_most=1) == 1:
            raise InputError("draw must be less than 1, as a uniform draw from [0, 1) is.")
        excess = 0.0 if self.model is None else self.model.excess(x)
        decision = decide(excess, self.offered + 1, self.c0, self._random.random() if draw is None else draw)
        self.offered += 1
        if decision.ask:
            self._waiting = x, decision
        return decision

    def tell(self, label: Any) -> None:
        """Take the label of the row just asked, and refit. After an error the row still waits.

        Parameters
        ----------
        label : text or a number. A stream has two classes.
        """
        x, decision = self._asked()
        (told,) = _listed(label, 1, "label")
        if not (told if isinstance(told, str) else isinstance(told, int | float) and abs(told) < np.inf):
            raise InputError(f"label is {label!r}, which is no class. Give text or a number, or call skip().")
        if self._classes and isinstance(told, str) != isinstance(self._classes[0], str):
            raise InputError(f"label {told!r} mixes text and numbers with {self._classes}. Use one kind.")
        classes = sorted({*self._classes, told})
        if len(classes) > 2:
            raise InputError(f"IWAL takes two classes, but {told!r} is a third. Give one of {self._classes}.")
        y = self._y
        previous = self.model
        if self._classes and classes[0] != self._classes[0]:  # The later class in order is the positive one.
            y = -y
            previous = None
        X = np.concatenate([self._X.reshape(-1, len(x)), x[None]])
        y = np.append(y, 2.0 * classes.index(told) - 1)
        weights = np.append(self._weights, 1 / decision.probability)
        self.model = self.hypotheses.fit(X, y, weights, previous)
        self._X, self._y, self._weights = X, y, weights
        self._classes = classes
        self._waiting = None

    def skip(self) -> None:
        """Withdraw the row just asked, as if it had never been offered."""
        self._asked()
        self.offered -= 1
        self._waiting = None

    def predict(self, Z: Any) -> NDArray[Any]:
        """Return h's label for each row of Z, of shape (m,).

        Parameters
        ----------
        Z : the rows, of shape (m, d), dense or sparse.
        """
        if self.model is None or len(self._classes) < 2:
            raise NotFittedError("There is no model yet. Offer rows until labels of two classes are told.")
        Z = check_table(Z, "Z", self._X.shape[1], empty=True)
        return self._named(self.model.predict(Z) if Z.shape[0] else np.zeros(0))

    def weighted_error(self, predictions: Any) -> float:
        """Return err(h). For an h fixed beforehand, it is unbiased for the error on all the rows offered.

        Parameters
        ----------
        predictions : the labels that h gives to `rows`, of shape (n,).
        """
        given = _listed(predictions, len(self._y), "predictions")
        wrong = [guess != label for guess, label in zip(given, self.labels.tolist(), strict=True)]
        return float(self._weights.dot(wrong)) / max(self.offered - (self._waiting is not None), 1)

    def __repr__(self) -> str:
        return f"<Stream of {self.hypotheses!r}: {len(self._y)} of {self.offered} rows labelled>"

    def _named(self, signs: Array) -> NDArray[Any]:
        return np.array(self._classes)[(signs > 0).astype(np.intp)]

    def _asked(self) -> tuple[Array, Decision]:
        if self._waiting is None:
            raise InputError("No row waits for a label. Call this once, after an offer whose `ask` is true.")
        return self._waiting

    def _checked(self, row: Any) -> Array:
        cells = dense(row) if hasattr(row, "tocsr") else row
        if not isinstance(cells, np.ndarray):
            cells = np.asarray(cells, dtype=object)
        if cells.shape[:-1] not in ((), (1,)):
            raise InputError(f"row has shape {cells.shape}. Offer one row at a time, as a flat list.")
        table = check_table(cells.reshape(1, -1), "row")
        if self._X.shape[1] not in (0, table.shape[1]):
            raise InputError(f"row has {table.shape[1]} columns, but earlier rows have {self._X.shape[1]}.")
        return np.array(table[0], dtype=np.float64)


def _listed(labels: Any, rows: int, name: str) -> list[Any]:
    cells: list[Any] = np.ma.array(labels, dtype=object).ravel().tolist()  # A masked label becomes None.
    if len(cells) != rows:
        raise InputError(f"{name} has {len(cells)} labels for {rows} rows. Give one label per row.")
    return [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
