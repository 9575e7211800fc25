"""Batch selection by Fisher information: (10)–(12) and the surrogate f(S) of Hoi, Jin, Zhu and Lyu 2006.

Throughout, `Z` has one row x per pool point, dense or sparse, and is used as given. `w` holds each row's
π(1−π). With d_S(x) = δ + Σ_{x′∈S} w(x′)(xᵀx′)² and g(x,S) = w(x)/d_S(x),

    f(S) = Σ_x w(x)/δ − Σ_{x∉S} g(x,S).

f is non-decreasing and submodular. It only approximates (12), which the slides repeat as (17): the best batch
for one can be the worst for the other. Our copy of the slides has ∈ for each ∉, under which f would fall.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .errors import InputError
from .inputs import Array, Indices, as_numbers, check_choice, check_count, check_number, check_table, dense

__all__ = [
    "Selection",
    "batch_information",
    "gain",
    "greedy",
    "pool_information",
    "printed_gain",
    "surrogate",
    "trace_objective",
]

TIE = 1e-9  # Gains this close, relative to their size, tie.
BLOCK = 64  # (xᵀx′)² is held for this many x at a time, so that memory is linear in the pool.
LARGEST = 1e50  # For w and ‖x‖², so that w·(xᵀx′)²/δ is finite.
LARGEST_CONDITION = 1e20  # For w‖x‖²/δ in the trace, whose error is the unit roundoff times its square root.


def pool_information(Z: Any, w: Any, ridge: float) -> Array:
    """Return (10): Ip = (1/n) Σ_x w(x)·xxᵀ + δI, of shape (d, d).

    Parameters
    ----------
    Z, w : the rows, of shape (n, d), and their π(1−π), of shape (n,).
    ridge : δ, above 0.

    Examples
    --------
    >>> pool_information([[2, 0], [0, 4]], [0.25, 0.25], ridge=1).round(9).tolist()
    [[1.5, 0.0], [0.0, 3.0]]
    """
    Z, w, ridge = _checked(Z, w, ridge)
    root = _root(Z, w / len(w), ridge)
    return root.T @ root


def batch_information(Z: Any, w: Any, batch: Any, ridge: float, k: int | None = None) -> Array:
    """Return (11): Iq = (1/k) Σ_{x∈S} w(x)·xxᵀ + δI, of shape (d, d).

    Parameters
    ----------
    Z, w : the rows, of shape (n, d), and their π(1−π), of shape (n,).
    batch : S, as distinct positions in Z.
    ridge : δ, above 0.
    k : the divisor in Iq, by default the size of the batch.

    Examples
    --------
    >>> batch_information([[2, 0], [0, 4]], [0.25, 0.25], batch=[1], ridge=1).tolist()
    [[1.0, 0.0], [0.0, 5.0]]
    """
    root = _batch_root(*_checked(Z, w, ridge), batch, k)
    return root.T @ root


def trace_objective(Z: Any, w: Any, batch: Any, ridge: float, k: int | None = None) -> float:
    """Return (12): the number tr(Iq⁻¹Ip), which a good batch makes small.

    Parameters
    ----------
    Z, w : the rows, of shape (n, d), and their π(1−π), of shape (n,).
    batch : S, as distinct positions in Z.
    ridge : δ, above 0.
    k : the divisor in Iq, by default the size of the batch.

    Examples
    --------
    >>> round(trace_objective([[2, 0], [0, 4]], [0.25, 0.25], batch=[1], ridge=1), 9)  # 1.5/1 + 3/5
    2.1
    """
    Z, w, ridge = _checked(Z, w, ridge)
    _check_condition(Z, w, ridge)
    R = Trace.triangle(_batch_root(Z, w, ridge, batch, k))  # Iq = RᵀR. Forming Iq would round a small δ away.
    return float(((_root(Z, w / len(w), ridge) @ np.linalg.inv(R)) ** 2).sum())


def surrogate(Z: Any, w: Any, batch: Any, ridge: float) -> float:
    """Return the number f(S), which a good batch makes large.

    Parameters
    ----------
    Z, w : the rows, of shape (n, d), and their π(1−π), of shape (n,).
    batch : S, as distinct positions in Z.
    ridge : δ, above 0.

    Examples
    --------
    >>> round(surrogate([[1, 0], [0.6, 0.8]], [0.25, 0.25], batch=[0], ridge=0.01), 9)  # 50 − 0.25/0.1
    47.5
    """
    Z, w, ridge = _checked(Z, w, ridge)
    S = _checked_batch(batch, len(w))
    covered = np.zeros(len(w))
    for rows in _blocks(S):
        covered += dense(Z @ Z[rows].T) ** 2 @ w[rows]  # d_S − δ
    share = covered / (ridge + covered)  # w/δ − g = share·w/δ, with no subtraction.
    share[S] = 1
    return float((w * share).sum() / ridge)


def gain(Z: Any, w: Any, batch: Any, ridge: float) -> Array:
    """Return f(S∪{x}) − f(S) for every row x, of shape (n,). It is 0 for the rows of S.

    Parameters
    ----------
    Z, w : the rows, of shape (n, d), and their π(1−π), of shape (n,).
    batch : S, as distinct positions in Z.
    ridge : δ, above 0.

    Examples
    --------
    >>> gain([[1, 0], [0.6, 0.8]], [0.25, 0.25], batch=[0], ridge=0.01)
    array([0. , 2.5])
    """
    return Surrogate(*_checked(Z, w, ridge)).gains_after(batch)


def printed_gain(Z: Any, w: Any, batch: Any, ridge: float) -> Array:
    """Return the gain as the slides print it, of shape (n,), and 0 for the rows of S. It is not f's rise.

    Parameters
    ----------
    Z, w : the rows, of shape (n, d), and their π(1−π), of shape (n,).
    batch : S, as distinct positions in Z.
    ridge : δ, above 0.

    Examples
    --------
    >>> printed_gain([[1, 0], [0.6, 0.8]], [0.25, 0.25], batch=[], ridge=0.01).round(2)  # f rises by 47.5
    array([33.65, 33.65])
    """
    return Printed(*_checked(Z, w, ridge)).gains_after(batch)


class Surrogate:
    """f, and the batch S so far. The gain of x is g(x,S) plus a sum over the other rows."""

    def __init__(self, Z: Any, w: Array, ridge: float, k: int = 0) -> None:
        self.Z = Z
        self.w = w
        self.norms = _squared_norms(Z)
        self.d = np.full(len(w), ridge)  # d_S(x)
        self.is_open = np.ones(len(w), bool)  # Whether x ∉ S

    @staticmethod
    def product(A: Any, B: Any) -> Array:
        return dense(A @ B)

    def overlaps(self, rows: Indices) -> Array:
        """Return (xᵀx′)² between these rows and all others, and 0 between a row and itself."""
        block = self.product(self.Z[rows], self.Z.T)
        block *= block
        block[np.arange(len(rows)), rows] = 0
        return block

    def sum_over_others(self, rows: Indices, g: Array) -> Array:
        """Return Σ_{x′∉S∪{x}} g(x′,S)·w(x)(xᵀx′)² / d_{S∪{x}}(x′) for these rows x. g is 0 in S."""
        added = self.overlaps(rows)
        added *= self.w[rows, None]  # d_{S∪{x}}(x′) − d_S(x′)
        added /= added + self.d
        return self.product(added, g)

    def gains(self, count: int = 1) -> Array:
        """Return each row's gain, or −∞ in S. Callers rely only on the `count` largest and their ties."""
        g = self.w / self.d * self.is_open
        sums = np.concatenate([self.sum_over_others(rows, g) for rows in _blocks(np.arange(len(g)))])
        return np.where(self.is_open, g + sums, -np.inf)

    def gains_after(self, batch: Any) -> Array:
        for row in _checked_batch(batch, len(self.w)):
            self.add(row)
        return np.maximum(self.gains(len(self.w)), 0.0)

    def remainders(self, rows: Indices) -> Array:
        """Return what each of these rows x would leave to gain: Σ_{x′∉S∪{x}} g(x′,S∪{x})."""
        g = self.w * self.is_open / (self.d + self.w[rows, None] * self.overlaps(rows))
        g[np.arange(len(rows)), rows] = 0
        return np.asarray(g.sum(axis=1))

    def add(self, row: int) -> None:
        self.d = self.d + self.w[row] * self.overlaps(np.array([row]))[0]
        self.is_open[row] = False

    def gap(self, gains: Array) -> float:
        """Bound how far the best batch is above S, whose picks had these gains."""
        # By submodularity the best batch, joined to S, adds at most the k largest gains that are left.
        largest = np.maximum(np.sort(self.gains(len(gains)))[-len(gains) :], 0).sum() if len(gains) else 0.0
        everything = (self.w / self.d)[self.is_open].sum()
        return float(min(largest, everything, gains.sum() / (math.e - 1)))


class Printed(Surrogate):
    """The printed gain. It divides by d_{S∪{x}}(x) where d_{S∪{x}}(x′) belongs, so it has no objective."""

    def sum_over_others(self, rows: Indices, g: Array) -> Array:
        """Return Σ_{x′∉S∪{x}} g(x′,S)·g(x,S∪{x})·(xᵀx′)² for these rows x."""
        g_after = self.w[rows] / (self.d[rows] + self.w[rows] * self.norms[rows] ** 2)
        return np.asarray(g_after * self.product(self.overlaps(rows), g))

    def remainders(self, rows: Indices) -> Array:
        return np.zeros(len(rows))


class Trace:
    """(12) with k held fixed, by rank-one updates of a root G of Iq⁻¹ = GGᵀ.

    Updating Iq⁻¹ itself would subtract numbers of size 1/δ. With Ip = RᵀR, this keeps P = RG and the rows
    y = √(w/k)·Gᵀx. The trace is then ‖P‖², and x lowers it by ‖Py‖²/(1 + ‖y‖²).
    """

    product = staticmethod(Surrogate.product)

    def __init__(self, Z: Any, w: Array, ridge: float, k: int) -> None:
        _check_condition(Z, w, ridge)
        Z = dense(Z)
        if Z.shape[1] > len(Z):  # Only the span of the rows matters.
            Z = self.triangle(Z.T).T
        self.Y = Z * np.sqrt(w / (max(k, 1) * ridge))[:, None]
        self.P = self.triangle(_root(Z, w / len(w), ridge)) / math.sqrt(ridge)
        self.is_open = np.ones(len(w), bool)

    def gains(self) -> Array:
        drops = _squared_norms(self.product(self.Y, self.P.T)) / (1 + _squared_norms(self.Y))
        return np.where(self.is_open, drops, -np.inf)

    def remainders(self, rows: Indices) -> Array:
        return np.array([(self._updated(self.P, self.Y[row]) ** 2).sum() for row in rows])

    def add(self, row: int) -> None:
        self.P = self._updated(self.P, self.Y[row])
        self.Y = self._updated(self.Y, self.Y[row])
        self.is_open[row] = False

    def _updated(self, A: Array, y: Array) -> Array:
        """Return A·(I + yyᵀ)^(−½)."""
        stretch = math.sqrt(1 + y @ y)
        return np.asarray(A - np.outer(self.product(A, y), y / (stretch * (stretch + 1))))

    @staticmethod
    def triangle(A: Array) -> Array:
        """Return the square, upper triangular R with RᵀR = AᵀA, for a tall A."""
        return np.asarray(np.linalg.qr(A, mode="r"))


OBJECTIVES: Mapping[str, type] = {"surrogate": Surrogate, "printed": Printed, "trace": Trace}


class Selection(NamedTuple):
    """The result of `greedy`.

    Attributes
    ----------
    rows : the batch, in the order picked, of shape (k,).
    gains : each pick's rise in f, its printed gain, or its drop in the trace with k held fixed.
    gap : for the surrogate, no batch of this size has an f above sum(gains) + gap. Otherwise None.

    Examples
    --------
    >>> greedy([[1, 0], [0, 1]], [0.125, 0.25], k=2, ridge=0.125)
    Selection(rows=array([1, 0]), gains=array([2., 1.]), gap=0.0)
    """

    rows: Indices
    gains: Array
    gap: float | None


def greedy(
    Z: Any,
    w: Any,
    k: int,
    ridge: float,
    objective: str = "surrogate",
    *,
    using: Mapping[str, type] = OBJECTIVES,
) -> Selection:
    """Pick k rows, each the one of largest gain given those before it, and return their `Selection`.

    Rows tie when their gains agree within 1e-9, and so does what each would leave of the objective. The
    lowest row then wins. The time is of order k·n²·d, or k·n·d² for the trace.

    Parameters
    ----------
    Z, w : the rows, of shape (n, d), and their π(1−π), of shape (n,).
    k : the size of the batch, from 0 to n.
    ridge : δ, above 0.
    objective : "surrogate" for f, "printed" for the gain as the slides print it, or "trace" for (12).
        Only the first has a guarantee: f of the batch is at least 1 − 1/e of the largest.
    using : the class that works out each objective's gains. By default every gain is worked out at every
        step. `refal.solver.lazy_greedy.LAZY` gives the same batch sooner.

    Examples
    --------
    >>> greedy([[1, 0], [1, 0], [0, 1]], [0.25, 0.25, 0.2], k=2, ridge=0.01).rows
    array([0, 2])
    """
    Z, w, ridge = _checked(Z, w, ridge)
    check_choice(objective, "objective", using)
    k = check_count(k, "k", minimum=0)
    if k > len(w):
        raise InputError(f"k is {k}, but Z has only {len(w)} rows. Ask for at most that many.")
    S = using[objective](Z, w, ridge, k)
    rows = np.zeros(k, np.intp)
    gains = np.zeros(k)
    for step in range(k):
        offered = S.gains()
        tied = np.flatnonzero(offered >= offered.max() * (1 - TIE))
        if len(tied) > 1:  # At a small δ, gains of size 1/δ hide differences that the remainders show.
            left = np.concatenate([S.remainders(some) for some in _blocks(tied)])
            tied = tied[left <= left.min() * (1 + TIE)]
        rows[step] = tied[0]
        gains[step] = offered[tied[0]]
        S.add(tied[0])
    return Selection(rows, gains, S.gap(gains) if objective == "surrogate" else None)


def _root(Z: Any, weights: Array, ridge: float) -> Array:
    """Return an A with AᵀA = Σ weight·xxᵀ + δI."""
    return np.concatenate([dense(Z) * np.sqrt(weights)[:, None], math.sqrt(ridge) * np.eye(Z.shape[1])])


def _batch_root(Z: Any, w: Array, ridge: float, batch: Any, k: int | None) -> Array:
    rows = _checked_batch(batch, len(w))
    return _root(Z[rows], w[rows] / (max(len(rows), 1) if k is None else check_count(k, "k")), ridge)


def _blocks(rows: Indices) -> list[Indices]:
    return [rows[first : first + BLOCK] for first in range(0, len(rows), BLOCK)]


def _squared_norms(Z: Any) -> Array:
    return np.ravel(np.einsum("ij,ij->i", Z, Z) if isinstance(Z, np.ndarray) else Z.power(2).sum(axis=1))


def _checked(Z: Any, w: Any, ridge: Any) -> tuple[Any, Array, float]:
    Z = check_table(Z, "Z").astype(np.float64, copy=False)
    w = dense(as_numbers(w, "w")).astype(np.float64)
    if w.shape != Z.shape[:1]:
        raise InputError(f"w has shape {w.shape}, but Z has {Z.shape[0]} rows. Give π(1−π) for each.")
    for name, sizes in ("w", w), ("The squared length of Z", _squared_norms(Z)):
        for row in np.flatnonzero(~((sizes >= 0) & (sizes <= LARGEST))):
            raise InputError(f"{name} is {sizes[row]} at row {row}. Bring it between 0 and {LARGEST:g}.")
    return Z, w, check_number(ridge, "ridge")


def _checked_batch(batch: Any, size: int) -> Indices:
    listed = np.array(list(batch) if isinstance(batch, set | frozenset) else batch, object, ndmin=1)
    for row in listed:
        if isinstance(row, bool) or not isinstance(row, int | np.integer) or not 0 <= row < size:
            raise InputError(
                f"batch has {row!r}, but the positions in Z are the whole numbers from 0 to {size - 1}. "
                "For a boolean mask, pass numpy.flatnonzero(mask)."
            )
    rows = listed.astype(np.intp)
    counts = np.bincount(rows, minlength=1)
    if counts.max() > 1:
        raise InputError(f"batch lists row {counts.argmax()} {counts.max()} times. List each row once.")
    return rows


def _check_condition(Z: Any, w: Array, ridge: float) -> None:
    least = (w * _squared_norms(Z)).max() / LARGEST_CONDITION
    if ridge < least:
        raise InputError(
            f"ridge={ridge:g} is lost in rounding beside rows this long, so the trace cannot be computed. "
            f"Raise it to {2 * least:.1g} or more, or scale the rows down."
        )
