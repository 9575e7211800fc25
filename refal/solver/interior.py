"""The start for a linear kernel with few columns. Its steps do not grow in number with C."""

import numpy as np
import scipy

from .._numerics.arrays import Array, Matrix, append_columns, product
from ..smo import Dual

MAX_STEPS = 60


def interior_point(problem: Dual, Z: Matrix) -> tuple[Array, float]:
    """Return β and the bias, nearly optimal, for K = ZZᵀ with few columns.

    Each step solves for the change in (w, b), a system no larger than Z is wide, however large C is.
    """
    rows = np.flatnonzero(problem.hi > problem.lo)
    t, lo, hi = (values[rows] for values in problem[1:])
    A = append_columns(Z[rows], np.ones((len(rows), 1)))
    penalised = np.append(np.ones(Z.shape[1]), 0.0)
    direction = np.array([[1.0], [-1.0]])
    # Row 0 of each pair belongs to the lower bound, and row 1 to the upper.
    slack, multiplier = np.tile((hi - lo) / 2, (2, 1)), np.ones((2, len(rows)))
    model = np.zeros(A.shape[1])  # (w, b)
    with np.errstate(all="ignore"):
        for _ in range(MAX_STEPS):
            products = slack * multiplier
            gap = products.sum()
            if not gap > 1e-9 * abs(t.dot(lo + slack[0])):
                break
            barrier = multiplier / slack
            scaling = 1 / (barrier[0] + barrier[1])
            scaled = A * np.sqrt(scaling)[:, None]
            L, failed = scipy.linalg.lapack.dpotrf(product(scaled.T, scaled) + np.diag(penalised), lower=True)
            if failed:
                break
            residual, imbalance = t - product(A, model), product(A.T, lo + slack[0]) - penalised * model
            centring = np.zeros_like(slack)
            for predicting in (True, False):
                shift = scaling * (residual + centring[0] - centring[1])
                d_model = scipy.linalg.lapack.dpotrs(L, product(A.T, shift) + imbalance, lower=True)[0]
                d_slack = direction * (shift - scaling * product(A, d_model))
                d_multiplier = centring - multiplier - barrier * d_slack
                length = 0.995 / max(0.995, -(d_slack / slack).min(), -(d_multiplier / multiplier).min())
                if predicting:
                    second_order = d_slack * d_multiplier
                    reached = 1 - length + length**2 * second_order.sum() / gap
                    centring = (reached**3 * gap / slack.size - second_order) / slack
            if not np.isfinite(d_model).all():
                break
            slack += length * d_slack
            multiplier += length * d_multiplier
            model += length * d_model
        on_bound = slack < multiplier * np.abs(lo + slack[0]).max()
    beta = np.zeros(len(problem.t))
    beta[rows] = np.where(on_bound.any(axis=0), np.where(slack[0] < slack[1], lo, hi), lo + slack[0])
    return beta, float(model[-1])
