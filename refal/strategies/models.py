"""What every model of a strategy has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .._numerics.arrays import Array, Indices, Matrix
from ..certificates import Certificate, jointly
from ..labels import side_by_side
from ..multiclass import row_parts
from ..tables.dataframes import row_count, rows_of
from .pool import Pool


class Expansion(NamedTuple):
    """A fitted f = Σ coef_j·K(x_rows[j], ·) + bias, as `Pool.fitted` returns and `expansion` makes.

    Attributes
    ----------
    rows : ndarray of shape (m,)
        Rows of the pool, the labelled ones first.
    coef : ndarray of shape (m,), or (m, classes) for more than two
        Their coefficients.
    bias : float, or ndarray of shape (classes,)
        The intercept.
    fits : sequence
        Each model's own result, for a warm start.
    certificate : Certificate
        The proof for all of them.
    details : dict
        For `Query.details`.
    notices : tuple of str
        For `Query.notices`.

    Examples
    --------
    >>> import numpy as np
    >>> from refal.strategies import KernelSettings, Pool, SVMModel
    >>> X = np.array([[-1.0], [1.0]])
    >>> pool = Pool(X, KernelSettings("linear").build(X), seed=0)
    >>> pool.add({0: "a", 1: "b"})
    >>> fit = pool.fitted(SVMModel())
    >>> fit.coef.round(6).tolist(), fit.on_new(pool, np.array([[3.0]])).round(6).tolist()
    ([-0.5, 0.5], [3.0])
    """

    rows: Indices
    coef: Array
    bias: Any
    fits: Sequence[Any]
    certificate: Certificate
    details: dict[str, Any]
    notices: tuple[str, ...]

    def on_pool(self, pool: Pool) -> Array:
        """Return f on every row of the pool. Only labelled rows recur, so only they are cached.

        Parameters
        ----------
        pool : Pool
            The one that it was fitted to.

        Returns
        -------
        ndarray of shape (pool.size,), or (pool.size, classes) for more than two
        """
        m = len(pool.labelled)
        scores = pool.gram.combine(self.rows[:m], self.coef[:m])
        if len(self.rows) > m:
            support = m + self.coef[m:].nonzero()[0]
            scores += pool.gram.combine(self.rows[support], self.coef[support], keep=False)
        scores += self.bias
        return scores

    def on_new(self, pool: Pool, Z: Matrix) -> Array:
        """Return f on other rows.

        Parameters
        ----------
        pool : Pool
            The one that it was fitted to.
        Z : ndarray or CSR matrix of shape (n, columns)
            Given as X was.

        Returns
        -------
        ndarray of shape (n,), or (n, classes) for more than two
        """
        scores = pool.gram.kernel.evaluate(Z, pool.gram.points[self.rows], self.coef)
        scores += self.bias
        return scores


def expansion(
    pool: Pool, rows: Indices, fits: Sequence[Any], notices: tuple[str, ...] = (), **details: Any
) -> Expansion:
    """Join the fits of each class against the rest, and count them in `pool.fits`.

    Parameters
    ----------
    pool : Pool
        The one that they were fitted to.
    rows : ndarray of shape (m,)
        The rows that their coefficients cover, beginning with `pool.labelled`.
    fits : sequence
        One for each vector of `one_against_rest`, with `coef` of shape (m,), `bias` and `certificate`.
    notices : tuple of str
        For `Query.notices`.
    **details
        For `Query.details`.

    Returns
    -------
    Expansion

    Examples
    --------
    >>> import numpy as np
    >>> from refal.hintsvm import svm
    >>> from refal.strategies import KernelSettings, Pool
    >>> X = np.array([[-1.0], [1.0]])
    >>> pool = Pool(X, KernelSettings("linear").build(X), seed=0)
    >>> pool.add({0: "a", 1: "b"})
    >>> fit = svm(pool.labelled_gram(), np.array([-1.0, 1.0]), np.ones(2))
    >>> expansion(pool, pool.labelled, [fit]).on_pool(pool).round(6).tolist()
    [-1.0, 1.0]
    """
    pool.fits += len(fits)
    coef, bias = side_by_side([fit.coef for fit in fits]), side_by_side([fit.bias for fit in fits])
    return Expansion(rows, coef, bias, fits, jointly([fit.certificate for fit in fits]), details, notices)


class Model(ABC):
    """A learning or querying algorithm. Subclass it as a frozen dataclass, whose fields are its settings.

    Implement `fit` and `describe`, and set `kind`.

    Attributes
    ----------
    kind : str
        Such as "SVM" or "KLR". Models of one kind are compared under the same settings.
    multiclass : bool
        Whether it is defined for more than two classes.
    free_bias : bool
        Whether its answer ignores a shift of a linear kernel's origin.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import numpy as np
    >>> from refal import ActiveLearner
    >>> from refal.hintsvm import svm
    >>> from refal.strategies import KernelSettings, Random, Strategy, expansion, one_against_rest
    >>> @dataclass(frozen=True)
    ... class BalancedSVM(Model):
    ...     kind = "SVM"
    ...
    ...     def describe(self, kernel):
    ...         return f"balanced SVM ({kernel})"
    ...
    ...     def fit(self, pool, previous):
    ...         K, costs = pool.labelled_gram(), 10 / np.bincount(pool.codes)[pool.codes]
    ...         fits = [svm(K, y, costs) for y in one_against_rest(pool.codes, len(pool.classes))]
    ...         return expansion(pool, pool.labelled, fits)
    >>> mine = Strategy("balanced", KernelSettings(), Random(), BalancedSVM())
    >>> ActiveLearner([[0], [1], [8], [9]], ["a", "a", None, "b"], mine).predict().tolist()
    ['a', 'a', 'b', 'b']
    """

    kind: ClassVar[str]  # Models of one kind are compared under the same settings.
    multiclass: ClassVar[bool] = True
    free_bias: ClassVar[bool] = True  # Whether the answer ignores a shift of a linear kernel's origin.

    @abstractmethod
    def fit(self, pool: Pool, previous: Any) -> Any:
        """Fit to the labels so far. Call it through `pool.fitted`, which keeps the result.

        Parameters
        ----------
        pool : Pool
            It has labels of two classes or more.
        previous : Expansion or None
            The last fit, to fewer labels. It may speed this one up, but not change it.

        Returns
        -------
        Expansion
            Or anything else with `on_pool` and `on_new`, which needs no kernel. `Margin` also reads its
            certificate, details and notices.
        """

    @abstractmethod
    def describe(self, kernel: str) -> str:
        """Return a short name for tables.

        Parameters
        ----------
        kernel : str
            The kernel, in words.
        """

    @property
    def reads_table(self) -> bool:
        """Whether it takes a frame or texts as they were given, in place of their features."""
        return False

    def table(self, pool: Pool) -> Any:
        """Return the pool's rows, in the form that a fit's `on_new` takes.

        Parameters
        ----------
        pool : Pool
        """
        return pool.given if self.reads_table and pool.given is not None else pool.X

    def decision_function(self, pool: Pool, Z: Any = None) -> Array:
        """Return f, from the fit to the pool's labels.

        Parameters
        ----------
        pool : Pool
        Z : table, optional
            Rows in the form of `table(pool)`. By default, the pool's.
        """
        fit = pool.fitted(self)
        return np.asarray(fit.on_pool(pool) if Z is None else fit.on_new(pool, Z))

    def scores_in_parts(self, pool: Pool, Z: Any = None) -> Iterator[Array]:
        """Yield f for successive rows, so that many rows of many classes take bounded memory.

        Parameters
        ----------
        pool : Pool
        Z : table, optional
            As for `decision_function`.
        """
        parts = row_parts(pool.size if Z is None else row_count(Z), len(pool.classes))
        for part in parts:
            rows = Z if len(parts) == 1 else rows_of(self.table(pool) if Z is None else Z, part)
            yield self.decision_function(pool, rows)

    def scores_on_rows(self, pool: Pool, rows: Indices) -> Array:
        """Return f on some rows of the pool."""
        if 2 * len(rows) > pool.size:  # It is quicker to score all.
            return self.decision_function(pool)[rows]
        return self.decision_function(pool, rows_of(self.table(pool), rows))

    def leave_one_out(self, pool: Pool) -> tuple[Array, float] | None:
        """Return None, to be cross-validated by refitting, unless the model has a closed form.

        That is each labelled row's calibrated log-odds from the other labels, in the order told, and the
        probability that the columns tell nothing.
        """
        return None

    def standalone_predictor(self, pool: Pool) -> Any:
        """Return the fit as a `default.predictor.Predictor`, which can be exported, or None."""
        return None

    def plain_expansion(self, pool: Pool) -> Any:
        """Return the fit, or None if a subclass computes f otherwise than from it."""
        return pool.fitted(self) if type(self).decision_function is Model.decision_function else None

    def predict_proba(self, pool: Pool, Z: Any = None) -> Array | None:
        """Return the probability of each class, or None. By default it follows from f, by `probabilities`.

        Parameters
        ----------
        pool : Pool
        Z : table, optional
            As for `decision_function`.
        """
        return self.probabilities(self.decision_function(pool, Z))

    def probabilities(self, scores: Array) -> Array | None:
        """Return the probability of each class, or None if the model gives none.

        Parameters
        ----------
        scores : ndarray of shape (n,), or (n, classes) for more than two
            Values of f.

        Returns
        -------
        ndarray of shape (n, classes), or None
        """
        return None
