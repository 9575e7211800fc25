"""Batch selection by Fisher information: (10)–(12) and the surrogate f(S) of Hoi, Jin, Zhu and Lyu 2006.

Throughout, `Z` has one row per pool point and is used as given, `w` holds each row's π(1−π), `batch` lists
the rows of S, and `ridge` is δ. With d_S(x) = δ + Σ_{x′∈S} w(x′)(xᵀx′)² and g(x,S) = w(x)/d_S(x),

    f(S) = Σ_x w(x)/δ − Σ_{x∉S} g(x,S).

f is non-decreasing and submodular. It only approximates (12), which the slides repeat as (17): the best batch
for one can be the worst for the other. Our copy of the slides has ∈ for each ∉, under which f would fall.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import scipy

from ._numerics.arrays import Array, Indices, Matrix, dense, product, squared_norms, tiles
from ._numerics.ranking import TIE
from .errors import InputError
from .estimators.checks import check_matrix, check_rows, check_weights
from .inputs import check_choice, check_count, check_number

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

KEPT_OVERLAPS = 2**24  # Up to this many (xᵀx′)² are kept, in 134 MB. More are computed a tile at a time.
LARGEST = 1e50  # For w and ‖x‖², so that w·(xᵀx′)²/δ is finite.
LARGEST_CONDITION = 1e20  # For w‖x‖²/δ in the trace, whose error is the unit roundoff times its square root.


class Selection(NamedTuple):
    """The result of `greedy`.

    Attributes
    ----------
    rows : the batch, in the order picked.
    gains : each pick's rise in f, its printed gain, or its drop in the trace with k held fixed.
    gap : for the surrogate, no batch of this size has an f above sum(gains) + gap. Otherwise None.
    """

    rows: Indices
    gains: Array
    gap: float | None


def pool_information(Z: Any, w: Any, ridge: float) -> Array:
    """Return (10): Ip = (1/n) Σ_x w(x)·xxᵀ + δI."""
    Z, w, ridge = _checked(Z, w, ridge)
    root = _root(Z, w / len(w), ridge)
    return product(root.T, root)


def batch_information(Z: Any, w: Any, batch: Any, ridge: float, k: int | None = None) -> Array:
    """Return (11): Iq = (1/k) Σ_{x∈S} w(x)·xxᵀ + δI. `k` defaults to the size of the batch."""
    root = _batch_root(*_checked(Z, w, ridge), batch, k)
    return product(root.T, root)


def trace_objective(Z: Any, w: Any, batch: Any, ridge: float, k: int | None = None) -> float:
    """Return (12): tr(Iq⁻¹Ip), which a good batch makes small. `k` defaults to the size of the batch."""
    Z, w, ridge = _checked(Z, w, ridge)
    _check_condition(Z, w, ridge)
    R = _triangle(_batch_root(Z, w, ridge, batch, k))  # Iq = RᵀR. Forming Iq would round a small δ away.
    return float((scipy.linalg.solve_triangular(R, _root(Z, w / len(w), ridge).T, trans="T") ** 2).sum())


def surrogate(Z: Any, w: Any, batch: Any, ridge: float) -> float:
    """Return f(S), which a good batch makes large."""
    Z, w, ridge = _checked(Z, w, ridge)
    rows, covered = _checked_batch(batch, len(w)), np.zeros(len(w))
    for tile in tiles(len(rows), len(w)):
        covered += product(product(Z, Z[rows[tile]].T) ** 2, w[rows[tile]])
    share = covered / (ridge + covered)  # w/δ − g = share·w/δ, with no subtraction.
    share[rows] = 1
    return float((w * share).sum() / ridge)


def gain(Z: Any, w: Any, batch: Any, ridge: float) -> Array:
    """Return f(S∪{x}) − f(S) for every row x, which is 0 for the rows of S.

    It equals g(x,S) + Σ_{x′∉S∪{x}} g(x′,S)·w(x)·(xᵀx′)² / d_{S∪{x}}(x′).
    """
    return _Surrogate(*_checked(Z, w, ridge)).every_gain(batch)


def printed_gain(Z: Any, w: Any, batch: Any, ridge: float) -> Array:
    """Return the gain as the slides print it, for every row x, and 0 for the rows of S.

    It is g(x,S) + Σ_{x′∉S∪{x}} g(x′,S)·g(x,S∪{x})·(xᵀx′)². That divides by d_{S∪{x}}(x) where
    d_{S∪{x}}(x′) belongs, so it is not the rise in f.
    """
    return _Printed(*_checked(Z, w, ridge)).every_gain(batch)


def greedy(Z: Any, w: Any, k: int, ridge: float, objective: str = "surrogate") -> Selection:
    """Pick k rows, each the one of largest gain given those before it.

    `objective` is "surrogate" for f, "printed" for the gain as the slides print it, or "trace" for (12).
    Only the first has a guarantee: f of the batch is at least 1 − 1/e of the largest. For n rows and d
    columns, the first two take time of order n²·(d + k) or more, and the trace k·n·d².

    Rows tie when their gains agree within 1e-9, and so does what each would leave of the objective. The
    lowest row then wins.
    """
    Z, w, ridge = _checked(Z, w, ridge)
    check_choice(objective, "objective", OBJECTIVES)
    k = check_count(k, "k", minimum=0)
    if k > len(w):
        raise InputError(f"k is {k}, but Z has only {len(w)} rows. Ask for at most that many.")
    state = _Trace(Z, w, ridge, k) if objective == "trace" else _SUMS[objective](Z, w, ridge)
    rows, gains = np.zeros(k, np.intp), np.zeros(k)
    for step in range(k):
        offered = state.leading_gains()
        tied = np.flatnonzero(offered >= offered.max() * (1 - TIE))
        if len(tied) > 1:  # At a small δ, gains of size 1/δ hide differences that the remainders show.
            left = state.remainders(tied)
            tied = tied[left <= left.min() * (1 + TIE)]
        rows[step], gains[step] = tied[0], offered[tied[0]]
        state.add(int(tied[0]))
    return Selection(rows, gains, state.gap(gains))


class _Objective(ABC):
    """An objective, and the batch so far."""

    @abstractmethod
    def leading_gains(self) -> Array:
        """Return each row's gain, or −∞ in S. A row too low to tie with the best may get an upper bound."""

    @abstractmethod
    def remainders(self, rows: Indices) -> Array:
        """Return, for each of these rows, what would be left to gain after it."""

    @abstractmethod
    def add(self, row: int) -> None:
        """Put a row in S."""

    def gap(self, gains: Array) -> float | None:
        return None


class _Surrogate(_Objective):
    """f, evaluated lazily. A gain is g(x,S) plus a sum over the other rows, and that sum never rises."""

    def __init__(self, Z: Matrix, w: Array, ridge: float) -> None:
        n = len(w)
        self.Z, self.w, self.d = Z, w, np.full(n, ridge)
        self.is_open, self.is_stale = np.ones(n, bool), np.ones(n, bool)
        self.sums = np.full(n, np.inf)  # Upper bounds, where stale.
        self.norms = squared_norms(Z)
        self.kept = None
        if n * n <= KEPT_OVERLAPS:
            self.kept = self.overlaps(np.arange(n))

    def overlaps(self, rows: Indices) -> Array:
        """Return (xᵀx′)² between these rows and all others, and 0 between a row and itself."""
        if self.kept is not None:
            return self.kept[rows]
        block = product(self.Z[rows], self.Z.T)
        block *= block
        block[np.arange(len(rows)), rows] = 0
        return block

    def sum_over_others(self, rows: Indices, g: Array) -> Array:
        """Return the sum in the gain of each of these rows, given g(x′,S), which is 0 in S."""
        added = self.overlaps(rows)
        added *= self.w[rows, None]  # d_{S∪{x}}(x′) − d_S(x′)
        added /= added + self.d
        return product(added, g)

    def shrinkage(self, before: Array) -> Array:
        """Bound the factor by which the term of each x′ fell, in every sum, when d rose from `before`.

        The term is w(x′)·a/(d·(d + a)), where a = w(x)(xᵀx′)². It falls least where a is largest.
        """
        largest = (self.w * self.norms).max() * self.norms  # By Cauchy–Schwarz.
        return np.asarray(before / self.d * ((before + largest) / (self.d + largest)))

    def leading_gains(self, count: int = 1) -> Array:
        """Refresh stale gains, highest bound first, until the `count` largest are exact."""
        g = self.w / self.d * self.is_open
        gains = np.where(self.is_open, g + self.sums, -np.inf)
        stale = np.flatnonzero(self.is_stale & self.is_open)
        stale = stale[np.argsort(-gains[stale])]
        leaders = np.full(count, -np.inf)  # The largest exact gains so far, rising.
        for tile in tiles(len(stale), len(g)):
            rows = stale[tile]
            rows = rows[gains[rows] >= leaders[0] * (1 - 2 * TIE)]  # One TIE is for rounding in the bounds.
            if not len(rows):
                break
            self.sums[rows], self.is_stale[rows] = self.sum_over_others(rows, g), False
            gains[rows] = g[rows] + self.sums[rows]
            leaders = np.sort(np.concatenate([leaders, gains[rows]]))[-count:]
        return gains

    def every_gain(self, batch: Any) -> Array:
        for row in _checked_batch(batch, len(self.w)):
            self.add(row)
        return np.maximum(self.leading_gains(len(self.w)), 0.0)

    def remainders(self, rows: Indices) -> Array:
        left = np.empty(len(rows))
        for tile in tiles(len(rows), len(self.w)):
            some = rows[tile]
            g = self.w * self.is_open / (self.d + self.w[some, None] * self.overlaps(some))
            g[np.arange(len(some)), some] = 0
            left[tile] = g.sum(axis=1)
        return left

    def add(self, row: int) -> None:
        before, self.d = self.d, self.d + self.w[row] * self.overlaps(np.array([row]))[0]
        self.is_open[row], self.is_stale[:] = False, True
        self.sums *= self.shrinkage(before)[self.is_open].max(initial=TIE)

    def gap(self, gains: Array) -> float | None:
        if not len(gains):
            return 0.0
        # By submodularity the best batch, joined to S, adds at most the k largest gains that are left.
        largest = np.maximum(np.sort(self.leading_gains(len(gains)))[-len(gains) :], 0).sum()
        everything = (self.w / self.d)[self.is_open].sum()
        return float(min(largest, everything, gains.sum() / (math.e - 1)))


class _Printed(_Surrogate):
    """The printed gain. Its sum never rises either, but it is the gain of no objective."""

    def sum_over_others(self, rows: Indices, g: Array) -> Array:
        w = self.w[rows]
        return np.asarray(w / (self.d[rows] + w * self.norms[rows] ** 2) * product(self.overlaps(rows), g))

    def shrinkage(self, before: Array) -> Array:
        return np.asarray(before / self.d)

    def remainders(self, rows: Indices) -> Array:
        return np.zeros(len(rows))

    def gap(self, gains: Array) -> float | None:
        return None


class _Trace(_Objective):
    """(12) with k held fixed, by rank-one updates of a root G of Iq⁻¹ = GGᵀ.

    Updating Iq⁻¹ itself would subtract numbers of size 1/δ. With Ip = RᵀR, this keeps P = RG and the rows
    y = √(w/k)·Gᵀx. The trace is then ‖P‖², and x lowers it by ‖Py‖²/(1 + ‖y‖²).
    """

    def __init__(self, Z: Matrix, w: Array, ridge: float, k: int) -> None:
        _check_condition(Z, w, ridge)
        Z = dense(Z)
        if Z.shape[1] > len(Z):  # Only the span of the rows matters.
            Z = _triangle(Z.T).T
        self.Y = Z * np.sqrt(w / (max(k, 1) * ridge))[:, None]
        self.P = _triangle(_root(Z, w / len(w), ridge)) / math.sqrt(ridge)
        self.is_open = np.ones(len(w), bool)

    def leading_gains(self) -> Array:
        drops = squared_norms(product(self.Y, self.P.T)) / (1 + squared_norms(self.Y))
        return np.where(self.is_open, drops, -np.inf)

    def remainders(self, rows: Indices) -> Array:
        return np.array([(self._updated(self.P, self.Y[row]) ** 2).sum() for row in rows])

    def add(self, row: int) -> None:
        self.P, self.Y = self._updated(self.P, self.Y[row]), self._updated(self.Y, self.Y[row])
        self.is_open[row] = False

    @staticmethod
    def _updated(A: Array, y: Array) -> Array:
        """Return A·(I + yyᵀ)^(−½)."""
        stretch = math.sqrt(1 + y @ y)
        return A - np.outer(product(A, y), y / (stretch * (stretch + 1)))


_SUMS = {"surrogate": _Surrogate, "printed": _Printed}
OBJECTIVES = (*_SUMS, "trace")


def _root(Z: Matrix, weights: Array, ridge: float) -> Array:
    """Return an A with AᵀA = Σ weight·xxᵀ + δI."""
    return np.concatenate([dense(Z) * np.sqrt(weights)[:, None], math.sqrt(ridge) * np.eye(Z.shape[1])])


def _batch_root(Z: Matrix, w: Array, ridge: float, batch: Any, k: int | None) -> Array:
    rows = _checked_batch(batch, len(w))
    return _root(Z[rows], w[rows] / (max(len(rows), 1) if k is None else check_count(k, "k")), ridge)


def _triangle(A: Array) -> Array:
    """Return the square, upper triangular R with RᵀR = AᵀA, for a tall A."""
    return np.asarray(scipy.linalg.qr(A, mode="r")[0][: A.shape[1]])


def _checked(Z: Any, w: Any, ridge: Any) -> tuple[Matrix, Array, float]:
    Z = check_matrix(Z, "Z").astype(np.float64, copy=False)
    if w is None:
        raise InputError("w is None. Give π(1−π) for each row of Z.")
    zeros = np.zeros(Z.shape[0])  # Unlike sample weights, these may all be 0.
    w = zeros if np.array_equal(w, zeros) else check_weights(w, len(zeros), "w")
    for name, sizes in ("w", w), ("The squared length of Z", squared_norms(Z)):
        if sizes.max() > LARGEST:
            raise InputError(
                f"{name} is {sizes.max():g} at row {sizes.argmax()}. Scale it down to {LARGEST:g} or less."
            )
    return Z, w, check_number(ridge, "ridge")


def _checked_batch(batch: Any, size: int) -> Indices:
    try:
        rows = check_rows(list(batch) if isinstance(batch, set | frozenset) else batch, size, "batch")
    except InputError as error:
        raise InputError(str(error).replace(" in X", " in Z")) from None
    counts = np.bincount(rows, minlength=1)
    if counts.max() > 1:
        raise InputError(f"batch lists row {counts.argmax()} {counts.max()} times. List each row once.")
    return rows


def _check_condition(Z: Matrix, w: Array, ridge: float) -> None:
    least = (w * squared_norms(Z)).max() / LARGEST_CONDITION
    if ridge < least:
        raise InputError(
            f"ridge={ridge:g} is lost in rounding beside rows this long, so the trace cannot be computed. "
            f"Raise it to {2 * least:.1g} or more, or scale the rows down."
        )
