"""Which recipes and which ridge the labels favour, and whether any kernel explains them.

No one kernel suits every table, and a few dozen labels are too few to tune one. They can weigh a few.
"""

from collections.abc import Sequence

import numpy as np
import scipy

from ..._numerics.arrays import Array
from ..._numerics.linear import ridged_cholesky
from .points import Recipe, weighted_sum

RIDGES = np.array([0.02, 0.1, 0.35, 1.0, 3.0])
TRIAL_RIDGE = 0.3  # At which the recipes are compared.
EVIDENCE = 0.45  # It is no true likelihood of class labels, so it counts by a share that was tuned.
LEAST_SHARE = 0.1  # Of the largest. A recipe with less is dropped: it would cost as much time as any other.


def prior_shares(recipes: dict[str, Recipe]) -> Array:
    """Return the shares before the labels weigh them. A graph then counts most: it finds the clusters."""
    counts = np.array([np.exp(r.log_prior) * (3 if "graph" in name else 1) for name, r in recipes.items()])
    return np.asarray(counts / counts.sum())


def weighed(recipes: Sequence[Recipe], kernels: Sequence[Array], targets: Array) -> tuple[Array, float]:
    """Return the recipes' shares, and then the ridge for their blend.

    `kernels` has each recipe's K between the labelled rows. The Gaussian evidence weighs them. It does not
    depend on how the rows were chosen, as held-out errors would: asking stops where labels happen to agree.
    """
    evidence = np.array([_evidence(K, targets, TRIAL_RIDGE) for K in kernels])
    shares = scipy.special.softmax(EVIDENCE * evidence + [recipe.log_prior for recipe in recipes])
    shares[shares < LEAST_SHARE * shares.max()] = 0
    shares /= shares.sum()
    blend = weighted_sum(zip(shares, kernels, strict=True))
    evidence = np.array([_evidence(blend, targets, ridge) for ridge in RIDGES])
    return shares, float(np.exp(scipy.special.softmax(EVIDENCE * evidence) @ np.log(RIDGES)))


def chance_of_guessing(recipes: Sequence[Recipe], kernels: Sequence[Array], targets: Array) -> float:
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
