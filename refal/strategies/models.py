"""What every model of a strategy has in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from .._numerics.arrays import Array, Indices, Matrix
from ..certificates import Certificate, jointly
from ..multiclass import side_by_side
from .pool import Pool


class Expansion(NamedTuple):
    """A fitted f = Σ coef_j·K(x_rows[j], ·) + bias, with a column per class if there are more than two."""

    rows: Indices
    coef: Array
    bias: Any
    fits: Sequence[Any]
    certificate: Certificate
    details: dict[str, Any]
    notices: tuple[str, ...]

    def on_pool(self, pool: Pool) -> Array:
        """Return f on every row of the pool. Only labelled rows recur, so only they are cached."""
        m = len(pool.labelled)
        scores = pool.gram.combine(self.rows[:m], self.coef[:m])
        if len(self.rows) > m:
            support = m + self.coef[m:].nonzero()[0]
            scores += pool.gram.combine(self.rows[support], self.coef[support], keep=False)
        scores += self.bias
        return scores

    def on_new(self, pool: Pool, Z: Matrix) -> Array:
        """Return f on other rows, given as X was."""
        scores = pool.gram.kernel.evaluate(Z, pool.gram.points[self.rows], self.coef)
        scores += self.bias
        return scores


def expansion(
    pool: Pool, rows: Indices, fits: Sequence[Any], notices: tuple[str, ...] = (), **details: Any
) -> Expansion:
    """Join the fits of one class against the rest. `rows` begins with the labelled rows."""
    pool.fits += len(fits)
    coef, bias = side_by_side([fit.coef for fit in fits]), side_by_side([fit.bias for fit in fits])
    return Expansion(rows, coef, bias, fits, jointly([fit.certificate for fit in fits]), details, notices)


class Model(ABC):
    """The settings of a learning or querying algorithm, as a frozen dataclass."""

    kind: ClassVar[str]  # Models of one kind are compared under the same settings.
    multiclass: ClassVar[bool] = True
    free_bias: ClassVar[bool] = True  # Whether the answer ignores a shift of a linear kernel's origin.

    @abstractmethod
    def fit(self, pool: Pool, previous: Any) -> Any:
        """Return an `Expansion`, or anything else with its methods and explanations."""

    @abstractmethod
    def describe(self, kernel: str) -> str:
        """Return a short name for tables."""

    def probabilities(self, scores: Array) -> Array | None:
        """Return a column of probabilities per class for these values of f, or None if there are none."""
        return None
