"""What a hypothesis class of your own gives to `Stream`. These only describe: nothing need inherit them."""

from typing import Any, Protocol

from ..inputs import Array


class Minimiser(Protocol):
    """The hypothesis h that a class picks for some weighted rows.

    Examples
    --------
    >>> import numpy as np
    >>> from refal.iwal import Stumps
    >>> h = Stumps().fit(np.array([[0.0], [2.0]]), np.array([-1.0, 1.0]), np.array([1.0, 3.0]))
    >>> h.predict(np.array([[5.0]])), h.excess(np.array([2.0]))
    (array([1.]), 3.0)
    """

    def predict(self, Z: Any) -> Array:
        """Return h on each row, as ±1, of shape (m,).

        Parameters
        ----------
        Z : the rows, of shape (m, d), as an array or in CSR form.
        """

    def excess(self, x: Array) -> float:
        """Return how much more weight than h the best hypothesis that contradicts h on x gets wrong.

        Parameters
        ----------
        x : the row on offer, of shape (d,).
        """


class Hypotheses(Protocol):
    """A hypothesis class.

    Examples
    --------
    The two rules that give every row the same label:

    >>> import numpy as np
    >>> from refal.iwal import Stream
    >>> class Majority:
    ...     def __init__(self, lead):
    ...         self.lead = lead
    ...
    ...     def predict(self, Z):
    ...         return np.full(Z.shape[0], 1.0 if self.lead >= 0 else -1.0)
    ...
    ...     def excess(self, x):
    ...         return abs(self.lead)
    >>> class Constants:
    ...     def fit(self, X, y, weights, previous):
    ...         return Majority(weights @ y)
    >>> stream = Stream(Constants())
    >>> for label in ["ham", "spam", "ham"]:
    ...     if stream.offer([0]).ask:
    ...         stream.tell(label)
    >>> stream.predict([[0]]).tolist()
    ['ham']
    """

    def fit(self, X: Array, y: Array, weights: Array, previous: Any) -> Minimiser:
        """Return h, the `Minimiser` of the weighted error.

        Parameters
        ----------
        X : the rows told so far, of shape (n, d).
        y, weights : their labels, as ±1, and their 1/P, each of shape (n,).
        previous : None, or the result for all rows but the last.
        """
