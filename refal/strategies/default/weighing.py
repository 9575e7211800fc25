"""Which views, recipes and ridge the labels favour, and whether any kernel explains them.

No one kernel suits every table, and a few dozen labels are too few to tune one. They can weigh a few.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import scipy

from ..._numerics.arrays import Array
from ..._numerics.linear import ridged_cholesky
from .blocks import BaseKernel, weighted_sum

RIDGES = np.array([0.02, 0.1, 0.35, 1.0, 3.0])
TRIAL_RIDGE = 0.3  # At which the recipes are compared.
EVIDENCE = 0.45  # It is no true likelihood of class labels, so it counts by a share that was tuned.
LEAST_SHARE = 0.1  # Of the largest. A recipe or mixture with less is dropped: it would cost as much time.
LEVELS = 0.0, 0.1, 1.0  # A view is left out of a mixture, or has a minor or a full part in it.
VIEW_RIDGES = 0.1, 1.0, 10.0  # Over which the mixtures are compared.


def prior_shares(views: Sequence[dict[str, BaseKernel]], priors: Array) -> Array:
    """Return the recipes' shares before any labels. A graph then counts most: it finds the clusters."""
    shares = []
    for recipes, share in zip(views, prior_view_shares(priors), strict=True):
        counts = [np.exp(r.log_prior) * (3 if "graph" in name else 1) for name, r in recipes.items()]
        shares.append(share * np.array(counts) / sum(counts))
    return np.concatenate(shares)


def weigh_kernels(
    views: Sequence[dict[str, BaseKernel]], priors: Array, kernels: Sequence[Array], targets: Array
) -> tuple[Array, float]:
    """Return the shares of all views' recipes, and then the ridge for their blend.

    `kernels` has each recipe's K between the labelled rows. The Gaussian evidence weighs them. It does not
    depend on how the rows were chosen, as held-out errors would: asking stops where labels happen to agree.
    """
    within, blends, remaining = [], [], iter(kernels)
    for recipes in views:
        own = [next(remaining) for _ in recipes]
        evidence = np.array([_evidence(K, targets, TRIAL_RIDGE) for K in own])
        log_odds = EVIDENCE * evidence + [recipe.log_prior for recipe in recipes.values()]
        within.append(_shares(log_odds))
        # A recipe that was shaped by the labels would make random columns look telling.
        is_unfair = [recipe.fits_labels for recipe in recipes.values()]
        fair_shares = _shares(np.where(is_unfair, -np.inf, log_odds))
        blends.append(weighted_sum(zip(fair_shares, own, strict=True)))
    between = view_shares(priors, blends, targets)
    shares = np.concatenate([share * own for share, own in zip(between, within, strict=True)])
    blend = weighted_sum(zip(shares, kernels, strict=True))
    evidence = np.array([_evidence(blend, targets, ridge) for ridge in RIDGES])
    return shares, float(np.exp(scipy.special.softmax(EVIDENCE * evidence) @ np.log(RIDGES)))


def view_shares(priors: Array, kernels: Sequence[Array], targets: Array) -> Array:
    """Return the share of each view, given its K with a constant of 1, and a column of targets per class.

    Each mixture of the views is judged over several ridges. At a single one, a text would win wherever the
    labels are noisy, since its K is nearly a ridge itself.
    """
    if len(kernels) == 1:
        return np.ones(1)
    mixed = [weighted_sum(zip(mixture, kernels, strict=True)) for mixture in _mixtures(len(kernels))]
    evidence = np.array([[_evidence(K, targets, ridge) for ridge in VIEW_RIDGES] for K in mixed])
    evidence *= EVIDENCE * (targets.shape[1] - 1)
    return _mean_mixture(priors, scipy.special.logsumexp(evidence, axis=1))


def prior_view_shares(priors: Array) -> Array:
    """Return the share of each view before the labels can weigh them."""
    return _mean_mixture(priors, np.zeros(1))


def _mixtures(views: int) -> Array:
    """Return a row of shares for each way to give the views levels, of which one at least is full."""
    levels = np.array([row for row in itertools.product(LEVELS, repeat=views) if max(row) == 1])
    return np.asarray(levels / levels.sum(axis=1, keepdims=True))


def _mean_mixture(priors: Array, evidence: Array) -> Array:
    """Return the posterior mean of the mixtures. Each has the prior of its least likely view."""
    mixtures = _mixtures(len(priors))
    log_priors = np.log([priors[mixture > 0].min() for mixture in mixtures])
    return np.asarray(_shares(log_priors + evidence) @ mixtures)


def _shares(log_odds: Array) -> Array:
    """Return shares that go as the odds, without the least."""
    shares = scipy.special.softmax(log_odds)
    shares[shares < LEAST_SHARE * shares.max()] = 0
    return np.asarray(shares / shares.sum())


def chance_of_guessing(recipes: Sequence[BaseKernel], kernels: Sequence[Array], targets: Array) -> float:
    """Return the chance, from even prior odds, that K = 11ᵀ made the labels, and none of the recipes."""
    fair = [K for recipe, K in zip(recipes, kernels, strict=True) if not recipe.fits_labels]
    evidence = np.array([_evidence(K, targets, ridge) for K in fair for ridge in RIDGES])
    evidence -= _evidence(np.ones_like(kernels[0]), targets, 1.0)
    log_odds = scipy.special.logsumexp((targets.shape[1] - 1) * evidence, b=1 / len(evidence))
    return float(scipy.special.expit(-log_odds))


def _evidence(K: Array, targets: Array, ridge: float) -> float:
    """Return the log density of a column of T under N(0, s·(K + σI)), at the best s, and less a constant."""
    L = ridged_cholesky(K.copy(), ridge)
    whitened = scipy.linalg.blas.dtrsm(1.0, L, targets, lower=True)
    return float(-np.log(L.diagonal()).sum() - len(K) * np.log(np.square(whitened).sum() + 1e-12) / 2)
