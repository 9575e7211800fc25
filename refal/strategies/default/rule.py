"""The rule of `fisher`: ask for the rows whose labels most reduce the variance of f where it is in doubt.

Two things keep the slides' criterion (12) from saving labels: Iq forgets the rows already labelled, and
the features span only those rows. Here a greedy reduction of a trace runs in function space, on the
model's posterior, in the manner of BAIT (Ash et al. 2021). It needs no labels to start.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from ..._numerics.arrays import Array, Indices, Mask, product, tiles
from ..._numerics.linear import ridged_cholesky
from ...errors import InputError
from ...inputs import check_count
from ...labels import margins
from ...ties import lowest_first
from ..pool import Pool
from ..rules import Query, Rule
from .features import RowKeys
from .model import BlendedLeastSquares, Posterior

MAX_BATCH = 1000
AT_RANDOM = 5  # One row in so many. Those check the places where the model is sure, and would never look.
SHARPNESS = 9.0  # The log-odds, per unit of the gap between a row's two best scores, by which to doubt it.
EARLY = 5  # Labels per class.
NOISE = 0.1  # The variance of a label. With the fitted ridge, noisy tables would be asked in clumps.
MANY_LABELS = 300  # With more, a second factorisation, for that variance, would not repay its time.


@dataclass(frozen=True)
class VarianceReduction(Rule):
    """The score is the reduction, given the batch's earlier rows. A round looks at `max_pool` rows."""

    max_pool: int = 20_000
    needs_two_classes = False
    explores = True

    def __post_init__(self) -> None:
        check_count(self.max_pool, "max_pool")

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        if k > min(MAX_BATCH, self.max_pool):
            raise InputError(
                f"k={k}, but fisher asks for at most {min(MAX_BATCH, self.max_pool)} rows at a time. Ask for "
                "fewer, or use a strategy that scores rows one by one, such as uncertain."
            )
        fit = pool.fitted(BlendedLeastSquares())
        uniform, m = 1 - pool.random().random(pool.size), len(pool.labels)
        rows, draws, copies, looked_at = novel_rows(pool, candidates, uniform, self.max_pool, k)

        def doubt(positions: slice) -> Array:
            some = rows[positions]
            if len(pool.classes) < 2:
                return np.ones(len(some))
            parts = (fit.scores(fit.blocks_of(some[tile])) for tile in tiles(len(some), m // 16))
            log_odds = 2 * SHARPNESS * np.concatenate([margins(scores) for scores in parts])
            return np.asarray(4 * scipy.special.expit(log_odds) * scipy.special.expit(-log_odds) + 1e-12)

        # While the classes have few labels, doubt is everywhere, and a batch needs more rows to spread over.
        is_early = len(pool.classes) < 2 or m < EARLY * len(pool.classes)
        listed = shortlist(doubt, draws, min(max(600, 10 * k) if is_early else 50 + 5 * k, 2500))
        slots = [slot for slot in range(k) if m and (m + slot) % AT_RANDOM == AT_RANDOM - 1]
        # The random rows are those whose turn it is among all the candidates, and not only those looked at.
        drawn = (
            novel_rows(pool, candidates, fit.features.random_priority, 2 * k, k).rows[:k]
            if slots
            else rows[:0]
        )
        listed_rows = rows[listed.positions]
        offered = np.union1d(listed_rows, drawn)
        omega = np.zeros(len(offered))
        omega[offered.searchsorted(listed_rows)] = np.maximum(
            listed.doubt * copies[listed.positions], listed.threshold
        )
        tiers, queue = _repeats(pool, offered, drawn), offered.searchsorted(drawn)
        picks, gains = reduce_variance(*_covariance(fit, offered), omega, tiers, k, slots, queue)
        notices = list(fit.notices)
        if looked_at < len(candidates) and listed.wants_more:
            notices.append(f"Looked at a sample of {looked_at:,} of the {len(candidates):,} rows left.")
        details = fit.details | ({"drawn_at_random": offered[picks[slots]]} if slots else {})
        return Query(offered[picks], gains, tuple(notices), None, fit.certificate, details)


class Novel(NamedTuple):
    """Rows by rising draw, each with its number of copies, and how many candidates were looked at."""

    rows: Indices
    draws: Array
    copies: Indices
    looked_at: int


def novel_rows(pool: Pool, candidates: Indices, draws: Array, at_most: int, k: int) -> Novel:
    """Return no copy of another row, or of a labelled or skipped one, unless there would be fewer than k.

    The lowest of some copies stands for them all, with their least draw.
    """
    own = draws[candidates]
    while True:
        first = np.argpartition(own, at_most)[:at_most] if at_most < len(own) else np.arange(len(own))
        rows = candidates[first[own[first].argsort()]]
        keys, firsts, group, counts = np.unique(pool.once(RowKeys)[rows], True, True, True)
        places = np.sort(firsts[_are_new(pool, keys)])
        if len(places) >= k:
            lowest = np.full(len(keys), pool.size)
            np.minimum.at(lowest, group, rows)
            return Novel(lowest[group[places]], draws[rows[places]], counts[group[places]], len(rows))
        if len(rows) == len(own):  # Copies must fill the batch, and then every row stands for itself.
            rows = rows[np.union1d(places, np.arange(k))]
            return Novel(rows, draws[rows], np.ones(len(rows), np.intp), len(own))
        at_most *= 8


def _are_new(pool: Pool, keys: NDArray[np.uint64]) -> Mask:
    """Return which of these rising keys are of no labelled or skipped row."""
    known = pool.once(RowKeys)[np.append(pool.labelled, np.fromiter(pool.skipped, np.intp))]
    if pool.text is not None and pool.text.words.start == 0:
        known = np.append(known, np.uint64(0))  # An empty text would teach nothing.
    places, is_new = keys.searchsorted(known).clip(max=len(keys) - 1), np.ones(len(keys), bool)
    is_new[places[keys[places] == known]] = False
    return is_new


def _repeats(pool: Pool, rows: Indices, preferred: Indices) -> Indices:
    """Return 1 for each row that repeats a known row or another of these, and else 0."""
    order = np.argsort(~np.isin(rows, preferred), kind="stable")
    keys, firsts = np.unique(pool.once(RowKeys)[rows[order]], return_index=True)
    repeats = np.ones(len(rows), np.intp)
    repeats[order[firsts[_are_new(pool, keys)]]] = 0
    return repeats


def _covariance(fit: Posterior, rows: Indices) -> tuple[Array, float]:
    """Return Σ = K_AA − K_Al·(K_ll + noise·I)⁻¹·K_lA on these rows, and the noise."""
    A, m, blas = fit.blend.with_relevance(fit.blocks_of(rows)), fit.blocks.size, scipy.linalg.blas
    Sigma = fit.blend.between(A, A)
    if not m:
        return Sigma, NOISE
    if m > MANY_LABELS and fit.certificate:
        L, noise = fit.solution.factor, fit.ridge
    else:
        L, noise = ridged_cholesky(fit.gram(), NOISE), NOISE
    V = blas.dtrsm(1.0, L, fit.blend.between(A, fit.blocks).T, lower=True, overwrite_b=True)
    return np.asarray(blas.dgemm(-1.0, V, V, 1.0, Sigma.T, trans_a=True, overwrite_c=True).T), noise


class Shortlist(NamedTuple):
    """Positions, their doubt w, and the threshold τ. `wants_more` if rows with larger draws could enter."""

    positions: Indices
    doubt: Array
    threshold: float
    wants_more: bool


def shortlist(doubt: Callable[[slice], Array], draws: Array, size: int) -> Shortlist:
    """Return the rows of highest priority w/v, for rising uniform draws v (Duffield et al. 2007).

    With τ the next priority, Σ max(w, τ) over them estimates Σ w over all rows. As w ≤ 1, no row with
    v > 1/τ can enter, so w is needed only for the smallest draws.
    """
    w = doubt(slice(2 * size))
    while True:
        priority = w / draws[: len(w)]
        ranked = np.argsort(-priority)
        tau = priority.item(ranked[size]) if size < len(w) else 0.0
        needed = int(np.searchsorted(tau * draws, 1.0))
        if needed <= len(w):
            return Shortlist(ranked[:size], w[ranked[:size]], tau, needed == len(draws))
        w = np.concatenate([w, doubt(slice(len(w), min(needed, 3 * len(w))))])


def reduce_variance(
    Sigma: Array,
    noise: float,
    omega: Array,
    tiers: Indices,
    k: int,
    slots: Collection[int] = (),
    queue: Indices | None = None,
) -> tuple[Indices, Array]:
    """Pick k rows, each to lower Σ_t ω_t·Σ_tt the most, and return them with what each lowers it by.

    A row waits until those of lower `tiers` are used up. The picks in `slots` are the next rows of `queue`.

    A label at x turns Σ into Σ − uuᵀ, with u = Σ_·x/√(Σ_xx + noise), and so gains reach/(Σ_xx + noise), where
    reach = Σ_t ω_t·Σ_xt². Expanding (Σ_xt − u_x·u_t)² updates every reach with one product.
    """
    n = len(omega)
    picks, gains, is_open = np.zeros(k, np.intp), np.zeros(k), np.ones(n, bool)
    U, applied, floor, gain = np.empty((k, n)), 0, np.inf, np.zeros(n)
    for step in range(k):
        allowed = is_open & (tiers == tiers[is_open].min())
        if gain[is_open].max() < floor:  # At first, and before the updates cancel too many digits
            if step:
                Sigma, applied = Sigma - product(U[applied:step].T, U[applied:step]), step
            variance, reach = Sigma.diagonal(), product(Sigma * Sigma, omega)
            gain, floor = reach / (variance + noise), 1e-5 * reach[is_open].max() / noise
        if step in slots and queue is not None and allowed[queue].any():
            x = queue[allowed[queue].argmax()]
        else:
            rows = np.flatnonzero(allowed)
            x = rows[lowest_first(-gain[rows], 1)[0]]
        picks[step], gains[step], is_open[x], pending = x, gain[x], False, U[applied:step]
        u = U[step] = (Sigma[x] - product(pending.T, pending[:, x])) / np.sqrt(variance[x] + noise)
        weighted = omega * u
        image = product(Sigma, weighted) - product(pending.T, product(pending, weighted))
        variance, reach = variance - u * u, reach - u * (2 * image - u * u.dot(weighted))
        gain = reach / (variance + noise)
    return picks, gains
