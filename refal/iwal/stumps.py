"""Decision stumps: a hypothesis class small enough to search exactly."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..inputs import LARGEST, Array, check_table, dense


class StumpErrors(NamedTuple):
    """Every stump's weighted error. Entry i stands for all cuts of `column[i]` from `low[i]` to `high[i]`.

    `errors[0]` is for the stumps that say +1 above the cut, and `errors[1]` for those that say −1.
    """

    column: NDArray[np.intp]
    low: Array
    high: Array
    errors: Array

    @property
    def best(self) -> tuple[int, float, float]:
        """h as its column, its cut and what it says above the cut."""
        flipped, i = divmod(int(self.errors.argmin()), len(self.column))
        return self.column.item(i), (self.low.item(i) + self.high.item(i)) / 2, 1.0 - 2 * flipped

    def predict(self, Z: Any) -> Array:
        column, cut, sign = self.best
        return np.where(dense(Z[:, [column]])[:, 0].astype(np.float64) > cut, sign, -sign)

    def excess(self, x: Array) -> float:
        """Return the gap between the best stumps that say +1 and −1 on x. The better of the two is h."""
        values = x[self.column]
        sides = np.array([values > self.low, values <= self.high])  # Whether x can be above, and below.
        positive = self.errors[sides].min()
        negative = self.errors[sides[::-1]].min()
        return float(abs(positive - negative))


class Stumps:
    """The rules "one class if a column exceeds a cut, and else the other".

    Parameters
    ----------
    cuts : of shape (c,) for all columns alike, or (d, c) for a row per column. With None, every number cuts.

    Examples
    --------
    >>> Stumps([1, 3]).fit(np.array([[2], [4]]), np.array([-1, 1]), np.ones(2)).best  # Column, cut, sign.
    (0, 3.0, 1.0)
    """

    def __init__(self, cuts: Any = None) -> None:
        self.cuts: Array | None = None
        if cuts is not None:
            table = [cuts] if np.asarray(cuts, dtype=object).ndim == 1 else cuts
            self.cuts = np.array(dense(check_table(table, "cuts")), dtype=np.float64)

    def fit(self, X: Array, y: Array, weights: Array, previous: StumpErrors | None = None) -> StumpErrors:
        """Return every stump's weighted error, and with that h.

        Parameters
        ----------
        X, y, weights : the rows, of shape (n, d), and their labels of ±1 and their 1/P, of shape (n,).
        previous : None, or the result for all rows but the last.
        """
        if self.cuts is None:  # The cuts between two neighbouring values all make the same mistakes.
            ends = [np.concatenate([[-2 * LARGEST], np.unique(values), [2 * LARGEST]]) for values in X.T]
            low = [end[:-1] for end in ends]
            high = [np.nextafter(end[1:], -np.inf) for end in ends]
            earlier: Array | float = 0.0
        elif len(self.cuts) in (1, X.shape[1]):
            low = high = list(self.cuts) * (X.shape[1] // len(self.cuts))
            new = slice(None) if previous is None else slice(-1, None)
            earlier = 0.0 if previous is None else previous.errors
            X, y, weights = X[new], y[new], weights[new]
        else:
            raise InputError(
                f"cuts has {len(self.cuts)} rows, but the stream has {X.shape[1]} columns. "
                "Give a row of cuts per column, or one flat list for all."
            )
        errors = [_errors(values, y, weights, cuts) for values, cuts in zip(X.T, low, strict=True)]
        column = np.repeat(np.arange(len(low)), [len(cuts) for cuts in low])
        return StumpErrors(column, np.concatenate(low), np.concatenate(high), earlier + np.hstack(errors))

    def __repr__(self) -> str:
        return "Stumps()" if self.cuts is None else f"Stumps({self.cuts.shape[1]} cuts per column)"


def _errors(values: Array, y: Array, weights: Array, cuts: Array) -> Array:
    """Return the weight that each cut gets wrong. Only sums are taken, so a huge weight cancels nothing."""
    order = values.argsort()
    by_class = np.zeros((2, len(y) + 2))  # Positive, then negative, with a zero at each end.
    by_class[(y[order] < 0).astype(np.intp), np.arange(1, len(y) + 1)] = weights[order]
    below = by_class.cumsum(axis=1)
    above = by_class[:, ::-1].cumsum(axis=1)[:, ::-1]
    at_or_below = values[order].searchsorted(cuts, side="right")
    return np.asarray(below[:, at_or_below] + above[::-1, at_or_below + 1])
