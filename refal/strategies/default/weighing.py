"""The shares of the views and of their base kernels, the ridge, and whether any kernel explains the labels.

No one kernel suits every table, and a few dozen labels are too few to tune one. They can weigh a few, by the
Gaussian evidence. Unlike held-out errors, that does not depend on how the rows were chosen.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import scipy

from ..._numerics.arrays import Array
from ..._numerics.linear import ridged_cholesky
from .blocks import TINY, BaseKernel, weighted_sum

RIDGES = np.array([0.02, 0.1, 0.35, 1.0, 3.0])  # The grid of σ, from clean labels to mostly noise.
TRIAL_RIDGE = 0.3  # The base kernels are compared at this one σ, near the middle of the grid.
VIEW_RIDGES = 0.1, 1.0, 10.0  # At one σ, noisy labels would favour a text, whose K is nearly a ridge itself.
TEMPERING = 0.45  # The factor on the log evidence, which is no true likelihood of class labels. Tuned.
LEAST_SHARE = 0.1  # Of the largest. A kernel or mixture with less is dropped: it would cost as much time.
LEVELS = 0.0, 0.1, 1.0  # A view is left out of a mixture, or has a minor or a full part in it.
GRAPH_BOOST = 3  # On a graph's share before there are labels, so that the first rows cover the clusters.


def prior_shares(views: Sequence[dict[str, BaseKernel]], priors: Array) -> Array:
    """Return the shares of all views' base kernels, before any labels."""
    shares = []
    for bases, share in zip(views, prior_view_shares(priors), strict=True):
        odds = [np.exp(base.log_prior) * GRAPH_BOOST ** ("graph" in name) for name, base in bases.items()]
        shares.append(share * np.array(odds) / sum(odds))
    return np.concatenate(shares)


def weigh_kernels(
    views: Sequence[dict[str, BaseKernel]], priors: Array, grams: Sequence[Array], targets: Array
) -> tuple[Array, float]:
    """Return the shares of all views' base kernels, and the ridge for their blend. `grams` has their K."""
    within, view_grams = [], []
    remaining = iter(grams)
    for bases in views:
        own = [next(remaining) for _ in bases]
        evidence = np.array([_evidence(K, targets, TRIAL_RIDGE) for K in own])
        log_odds = TEMPERING * evidence + [base.log_prior for base in bases.values()]
        within.append(_shares(log_odds))
        # Views are compared without the kernels fitted to the labels, which make random columns look useful.
        fair_shares = _shares(np.where([base.fits_labels for base in bases.values()], -np.inf, log_odds))
        view_grams.append(weighted_sum(zip(fair_shares, own, strict=True)))
    between = view_shares(priors, view_grams, targets)
    shares = np.concatenate([share * own for share, own in zip(between, within, strict=True)])
    blend = weighted_sum(zip(shares, grams, strict=True))
    evidence = np.array([_evidence(blend, targets, ridge) for ridge in RIDGES])
    return shares, float(np.exp(scipy.special.softmax(TEMPERING * evidence) @ np.log(RIDGES)))


def view_shares(priors: Array, grams: Sequence[Array], targets: Array) -> Array:
    """Return the share of each view, given its K with a constant of 1, and a column of targets per class."""
    if len(grams) == 1:
        return np.ones(1)
    mixed = [weighted_sum(zip(mixture, grams, strict=True)) for mixture in _mixtures(len(grams))]
    evidence = np.array([[_evidence(K, targets, ridge) for ridge in VIEW_RIDGES] for K in mixed])
    evidence *= TEMPERING * (targets.shape[1] - 1)
    return prior_view_shares(priors, scipy.special.logsumexp(evidence, axis=1))


def prior_view_shares(priors: Array, log_evidence: Array | float = 0.0) -> Array:
    """Return the mean of the mixtures, under the prior times any evidence for each.

    A mixture has the prior of its least likely view.
    """
    mixtures = _mixtures(len(priors))
    log_priors = np.log([priors[mixture > 0].min() for mixture in mixtures])
    return np.asarray(_shares(log_priors + log_evidence) @ mixtures)


def _mixtures(views: int) -> Array:
    """Return a row of shares for each way to give the views levels, of which one at least is full."""
    levels = np.array([row for row in itertools.product(LEVELS, repeat=views) if max(row) == 1])
    return np.asarray(levels / levels.sum(axis=1, keepdims=True))


def _shares(log_odds: Array) -> Array:
    """Return shares in proportion to the odds, with 0 for the smallest."""
    shares = scipy.special.softmax(log_odds)
    shares[shares < LEAST_SHARE * shares.max()] = 0
    return np.asarray(shares / shares.sum())


def chance_of_guessing(bases: Sequence[BaseKernel], grams: Sequence[Array], targets: Array) -> float:
    """Return the probability, from even prior odds, that K = 11ᵀ made the labels, and no base kernel."""
    fair = [K for base, K in zip(bases, grams, strict=True) if not base.fits_labels]
    evidence = np.array([_evidence(K, targets, ridge) for K in fair for ridge in RIDGES])
    evidence -= _evidence(np.ones_like(grams[0]), targets, 1.0)
    log_odds = scipy.special.logsumexp((targets.shape[1] - 1) * evidence, b=1 / len(evidence))
    return float(scipy.special.expit(-log_odds))


def _evidence(K: Array, targets: Array, ridge: float) -> float:
    """Return the log density of a column of T under N(0, s·(K + σI)), at the best s, and less a constant."""
    L = ridged_cholesky(K.copy(), ridge)
    whitened = scipy.linalg.blas.dtrsm(1.0, L, targets, lower=True)
    return float(-np.log(L.diagonal()).sum() - len(K) * np.log(np.square(whitened).sum() + TINY) / 2)
