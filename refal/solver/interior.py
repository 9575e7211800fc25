"""The guess for a linear kernel with few columns. Its steps do not grow in number with C."""

import numpy as np
import scipy

from .._numerics.arrays import Array, Matrix, append_columns, product
from ..smo import Dual

MAX_STEPS = 60


def interior_point(problem: Dual, Z: Matrix) -> tuple[Array, float]:
    """Return β and the bias, nearly optimal, for K = ZZᵀ with few columns (Mehrotra 1992).

    Each step solves for the change in (w, b), a system no larger than Z is wide, however large C is.
    """
    rows = np.flatnonzero(problem.hi > problem.lo)
    t, lo, hi = (values[rows] for values in problem[1:])
    A = append_columns(Z[rows], np.ones((len(rows), 1)))
    penalised = np.append(np.ones(Z.shape[1]), 0.0)
    direction = np.array([[1.0], [-1.0]])
    # Row 0 of each pair belongs to the lower bound, and row 1 to the upper.
    room, price = np.tile((hi - lo) / 2, (2, 1)), np.ones((2, len(rows)))
    model = np.zeros(A.shape[1])  # (w, b)
    with np.errstate(all="ignore"):
        for _ in range(MAX_STEPS):
            products = room * price
            gap = products.sum()
            if not gap > 1e-9 * abs(t.dot(lo + room[0])):
                break
            stiffness = price / room
            give = 1 / (stiffness[0] + stiffness[1])
            scaled = A * np.sqrt(give)[:, None]
            L, failed = scipy.linalg.lapack.dpotrf(product(scaled.T, scaled) + np.diag(penalised), lower=True)
            if failed:
                break
            misfit, imbalance = t - product(A, model), product(A.T, lo + room[0]) - penalised * model
            aim = np.zeros_like(room)
            for predicting in (True, False):
                push = give * (misfit + aim[0] - aim[1])
                d_model = scipy.linalg.lapack.dpotrs(L, product(A.T, push) + imbalance, lower=True)[0]
                d_room = direction * (push - give * product(A, d_model))
                d_price = aim - price - stiffness * d_room
                length = 0.995 / max(0.995, -(d_room / room).min(), -(d_price / price).min())
                if predicting:
                    second_order = d_room * d_price
                    reached = 1 - length + length**2 * second_order.sum() / gap
                    aim = (reached**3 * gap / room.size - second_order) / room
            if not np.isfinite(d_model).all():
                break
            room += length * d_room
            price += length * d_price
            model += length * d_model
        on_bound = room < price * np.abs(lo + room[0]).max()
    beta = np.zeros(len(problem.t))
    beta[rows] = np.where(on_bound.any(axis=0), np.where(room[0] < room[1], lo, hi), lo + room[0])
    return beta, float(model[-1])
