"""The rule of `fisher`: ask for the rows whose labels most reduce the variance of f where it is in doubt.

Two things keep the slides' criterion (12) from saving labels: Iq forgets the rows already labelled, and
the features span only those rows. Here a greedy reduction of a trace runs in function space, on the
model's posterior, in the manner of BAIT (Ash et al. 2021). It needs no labels to start.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Mask, product, tiles
from ..._numerics.linear import ridged_cholesky
from ...errors import InputError
from ...inputs import check_count
from ...labels import margins
from ...ties import lowest_first
from ..pool import Pool
from ..rules import Query, Rule
from .blocks import TINY
from .features import RowKeys
from .model import BlendedLeastSquares, Posterior

MAX_BATCH = 1000  # The picks take time in proportion to k times the shortlist's square.
MAX_SHORTLIST = 2500  # Its covariance then takes 50 MB.
PER_PICK = 5  # Rows on the shortlist for each pick, and for `SPARE_PICKS` more. Tuned.
SPARE_PICKS = 10  # So that a small batch has a choice too.
EARLY = 5  # With fewer labels per class, every row is in doubt, and each pick gets twice the rows.
EARLY_SHORTLIST = 600  # The least rows then, so that a batch can spread over the table.
AT_RANDOM = 5  # One row in so many. Those check the places where the model is sure, and would never look.
SHARPNESS = 9.0  # The log-odds, per unit of the gap between a row's two best scores, by which to doubt it.
NOISE = 0.1  # The variance of a label. With the fitted ridge, noisy tables would be asked in clumps.
MANY_LABELS = 300  # With more, a second factorisation, for that variance, would not repay its time.
CANCELLATION = 1e-5  # Gains that fall to this share of their bound have lost digits, and are computed afresh.


@dataclass(frozen=True)
class VarianceReduction(Rule):
    """The score is the reduction, given the batch's earlier rows. A round looks at `max_pool` rows."""

    max_pool: int = 20_000
    needs_two_classes = False
    explores = True
    score_meaning = "how much the row's label would cut the model's variance, given the rows above it"

    def __post_init__(self) -> None:
        check_count(self.max_pool, "max_pool")

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        if k > min(MAX_BATCH, self.max_pool):
            raise InputError(
                f"k={k}, but fisher asks for at most {min(MAX_BATCH, self.max_pool)} rows at a time. Ask for "
                "fewer, or use a strategy that scores rows one by one, such as uncertain."
            )
        fit = pool.fitted(BlendedLeastSquares())
        m = len(pool.labels)
        uniform = 1 - pool.random().random(pool.size)
        rows, draws, copies, looked_at = novel_rows(pool, candidates, uniform, self.max_pool, k)
        is_early = fit.is_prior or m < EARLY * len(pool.classes)
        size = max(EARLY_SHORTLIST, 2 * PER_PICK * k) if is_early else PER_PICK * (k + SPARE_PICKS)
        size = min(size, MAX_SHORTLIST)
        listed, doubt, tau, wants_more = shortlist(lambda part: _doubt(fit, rows[part]), draws, size)

        # The random rows come from all the candidates, and not only from those looked at.
        slots = [slot for slot in range(k) if m and (m + slot + 1) % AT_RANDOM == 0]
        priority = fit.features.random_priority
        drawn = novel_rows(pool, candidates, priority, 2 * k, k)[0][:k] if slots else rows[:0]
        offered = np.union1d(rows[listed], drawn)
        omega = np.zeros(len(offered))
        omega[offered.searchsorted(rows[listed])] = np.maximum(doubt * copies[listed], tau)
        Sigma, noise = _covariance(fit, offered)
        is_repeat = _are_repeats(pool, offered, drawn)
        picks, gains = reduce_variance(Sigma, noise, omega, is_repeat, k, slots, offered.searchsorted(drawn))

        notices = fit.notices
        if looked_at < len(candidates) and wants_more:
            notices += (f"Looked at a sample of {looked_at:,} of the {len(candidates):,} rows left.",)
        details = fit.details | ({"drawn_at_random": offered[picks[slots]]} if slots else {})
        return Query(offered[picks], gains, notices, None, fit.certificate, details)


def _doubt(fit: Posterior, rows: Indices) -> Array:
    """Return 4π(1 − π) for each row, where π is the probability of the best class against the next."""
    if fit.is_prior:
        return np.ones(len(rows))
    scores = (fit.scores(fit.blocks_of(rows[tile])) for tile in tiles(len(rows), fit.blocks.size // 16))
    log_odds = 2 * SHARPNESS * np.concatenate([margins(f) for f in scores])  # A margin is half the gap.
    return np.asarray(4 * scipy.special.expit(log_odds) * scipy.special.expit(-log_odds) + TINY)


def novel_rows(
    pool: Pool, candidates: Indices, draws: Array, at_most: int, k: int
) -> tuple[Indices, Array, Indices, int]:
    """Return rows by rising draw, their draws, their numbers of copies, and how many rows were looked at.

    Duplicates are represented by their lowest index and smallest draw. Duplicates of labelled or skipped
    rows are left out. If fewer than k rows would remain, duplicates fill the batch, each as one row.
    """
    own = draws[candidates]
    while True:
        first = np.argpartition(own, at_most)[:at_most] if at_most < len(own) else np.arange(len(own))
        rows = candidates[first[own[first].argsort()]]
        _, firsts, group, counts = np.unique(pool.once(RowKeys)[rows], True, True, True)
        places = np.sort(firsts[_are_new(pool, rows[firsts])])
        if len(places) >= k:
            lowest = np.full(len(firsts), pool.size)
            np.minimum.at(lowest, group, rows)
            return lowest[group[places]], draws[rows[places]], counts[group[places]], len(rows)
        if len(rows) == len(own):
            rows = rows[np.union1d(places, np.arange(k))]
            return rows, draws[rows], np.ones(len(rows), np.intp), len(own)
        at_most *= 8  # Look further, in few steps.


def _are_new(pool: Pool, rows: Indices) -> Mask:
    """Return which of these rows duplicate no labelled or skipped row."""
    keys = pool.once(RowKeys)
    known = keys[np.append(pool.labelled, np.fromiter(pool.skipped, np.intp))]
    if pool.text is not None and pool.text.words.start == 0:
        known = np.append(known, np.uint64(0))  # An empty text would teach nothing.
    return np.isin(keys[rows], np.unique(known), assume_unique=True, invert=True)


def _are_repeats(pool: Pool, rows: Indices, preferred: Indices) -> Mask:
    """Return which rows duplicate a known row or an earlier one of these, with the `preferred` first."""
    order = np.argsort(~np.isin(rows, preferred), kind="stable")
    firsts = order[np.unique(pool.once(RowKeys)[rows[order]], return_index=True)[1]]
    return ~np.isin(rows, rows[firsts[_are_new(pool, rows[firsts])]])


def shortlist(doubt: Callable[[slice], Array], draws: Array, size: int) -> tuple[Indices, Array, float, bool]:
    """Sample the rows of highest priority w/v, for doubts w and rising draws v (Duffield et al. 2007).

    Return their positions, their w, the next priority τ, and whether rows with larger draws could enter.
    Σ max(w, τ) over the sample estimates Σ w over all rows. As w ≤ 1, no row with v > 1/τ can enter, so w is
    computed only for the smallest draws, in steps that at most triple their number.
    """
    w = doubt(slice(2 * size))
    while True:
        priority = w / draws[: len(w)]
        ranked = np.argsort(-priority)
        tau = priority.item(ranked[size]) if size < len(w) else 0.0
        needed = int(np.searchsorted(tau * draws, 1.0))
        if needed <= len(w):
            return ranked[:size], w[ranked[:size]], tau, needed == len(draws)
        w = np.concatenate([w, doubt(slice(len(w), min(needed, 3 * len(w))))])


def _covariance(fit: Posterior, rows: Indices) -> tuple[Array, float]:
    """Return Σ = K_AA − K_Al·(K_ll + noise·I)⁻¹·K_lA on these rows A, and the noise."""
    A = fit.blend.with_relevance(fit.blocks_of(rows))
    Sigma = fit.blend.between(A, A)
    if not fit.blocks.size:
        return Sigma, NOISE
    if fit.blocks.size > MANY_LABELS and not fit.is_prior:
        L, noise = fit.solution.factor, fit.ridge
    else:
        L, noise = ridged_cholesky(fit.gram(), NOISE), NOISE
    V = scipy.linalg.blas.dtrsm(1.0, L, fit.blend.between(A, fit.blocks).T, lower=True, overwrite_b=True)
    return scipy.linalg.blas.dgemm(-1.0, V, V, 1.0, Sigma.T, trans_a=True, overwrite_c=True).T, noise


def reduce_variance(
    Sigma: Array, noise: float, omega: Array, is_repeat: Mask, k: int, slots: Collection[int], queue: Indices
) -> tuple[Indices, Array]:
    """Pick k rows, each to lower Σ_t ω_t·Σ_tt the most, and return them with what each lowers it by.

    Repeats wait until the other rows are used up. The picks in `slots` are the next rows of `queue`.

    A label at x turns Σ into Σ − uuᵀ, with u = Σ_·x/√(Σ_xx + noise), and so gains reach/(Σ_xx + noise), where
    reach = Σ_t ω_t·Σ_xt². Expanding (Σ_xt − u_x·u_t)² updates every reach with one product.
    """
    picks, gains = np.zeros(k, np.intp), np.zeros(k)
    is_open = np.ones(len(omega), bool)
    U = np.empty((k, len(omega)))  # Each pick's u
    applied = 0  # Those before this one have been subtracted from Sigma.
    gain, floor = np.zeros(len(omega)), np.inf
    for step in range(k):
        allowed = is_open & (is_repeat == is_repeat[is_open].all())
        if gain[is_open].max() < floor:
            Sigma = Sigma - product(U[applied:step].T, U[applied:step]) if step else Sigma
            applied = step
            variance = Sigma.diagonal()
            reach = product(Sigma * Sigma, omega)
            gain = reach / (variance + noise)
            floor = CANCELLATION * reach[is_open].max() / noise
        if step in slots and allowed[queue].any():
            x = queue[allowed[queue].argmax()]
        else:
            x = np.flatnonzero(allowed)[lowest_first(-gain[allowed], 1)[0]]
        picks[step], gains[step] = x, gain[x]
        is_open[x] = False
        pending = U[applied:step]
        u = U[step] = (Sigma[x] - product(pending.T, pending[:, x])) / np.sqrt(variance[x] + noise)
        weighted = omega * u
        image = product(Sigma, weighted) - product(pending.T, product(pending, weighted))
        variance = variance - u * u
        reach = reach - u * (2 * image - u * u.dot(weighted))
        gain = reach / (variance + noise)
    return picks, gains
