"""Slow, literal formulas and shared problems. Nothing here imports refal."""

from itertools import product

import numpy as np
from hypothesis import strategies as st

seeds = st.integers(0, 2**32 - 1)


def rbf(A, B, gamma=0.5):
    return np.exp(-gamma * ((A[:, None] - B[None]) ** 2).sum(axis=2))


def linear(A, B):
    return A @ B.T


def column(*values):
    return np.array(values, dtype=float)[:, None]


def close(actual, expected, tol=1e-9):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tol)


def blobs(seed, rows, columns=2, apart=0.45):
    """Two overlapping classes, with labels that alternate."""
    y = np.resize([-1.0, 1.0], rows)
    return np.random.default_rng(seed).normal(size=(rows, columns)) + apart * y[:, None], y


def three_classes(rows=60):
    codes = np.arange(rows) % 3
    X = np.random.default_rng(0).normal(size=(rows, 2)) + np.array([[0, 2], [2, -1], [-2, -1]])[codes]
    return X, np.array(["a", "b", "c"])[codes]


def every_third(labels, unknown=None):
    return [label if row % 3 == 0 else unknown for row, label in enumerate(np.asarray(labels).tolist())]


def primal(K, y, costs, coef, bias, hint_costs=(), epsilon=0.0):
    """(3.1), term by term."""
    f, n = K @ coef + bias, len(y)
    labelled = sum(C * max(0, 1 - y_i * f_i) for C, y_i, f_i in zip(costs, y, f[:n], strict=True))
    hinted = sum(C * max(0, abs(f_j) - epsilon) for C, f_j in zip(hint_costs, f[n:], strict=True))
    return coef @ K @ coef / 2 + labelled + hinted


def enumerate_active_sets(K, signs, p, costs):
    """Return the least dual value and its ŷα, trying each α at 0, at its cost, and free."""
    Q, best = K * np.outer(signs, signs), (np.inf, None)
    for states in product((0, 1, 2), repeat=len(p)):
        free = np.array(states) == 2
        alpha = np.where(np.array(states) == 1, costs, 0.0)
        system = np.block([[Q[np.ix_(free, free)], signs[free, None]], [signs[free], 0.0]])
        target = -np.append((p + Q @ alpha)[free], signs @ alpha)
        alpha[free] = np.linalg.lstsq(system, target, rcond=None)[0][:-1]
        feasible = abs(signs @ alpha) < 1e-11 and (alpha > -1e-11).all() and (alpha < costs + 1e-11).all()
        value = alpha @ Q @ alpha / 2 + p @ alpha
        if feasible and value < best[0]:
            best = value, signs * alpha
    return best


def pool_p():
    """Return 40 rows, their classes, and the labels known: 7 of each class, on every third row."""
    X, t = blobs(2, 40)
    return X, t.astype(int), every_third(t.astype(int))


def enumerate_hinted(K, y, costs, hint_costs, epsilon):
    """Return the least value of (3.1) and its coefficients, trying every state of every row.

    A labelled row has its coefficient at 0 or at y·C, or lies on its margin. A hint has it at 0 or at ±Ch,
    or lies on an edge of the tube.
    Each state that keeps to its bounds gives a lower bound, and the best is exact.
    """
    states = [[(0, None), (s * C, None), (s * C, s)] for s, C in zip(y, costs, strict=True)]
    states += [[(0, None), (C, None), (-C, None), (C, -epsilon), (-C, epsilon)] for C in hint_costs]
    best = -np.inf, None
    for state in product(*states):
        bound, free = np.array([b for b, _ in state], float), np.array([f is not None for _, f in state])
        coef, ones = np.where(free, 0, bound), np.ones((1, free.sum()))
        system = np.block([[K[np.ix_(free, free)], ones.T], [ones, 0]])
        target = np.append([f for _, f in state if f is not None] - (K @ coef)[free], -coef.sum())
        coef[free] = np.linalg.lstsq(system, target, rcond=None)[0][:-1]
        if abs(coef.sum()) < 1e-11 and (np.abs(coef - bound / 2) < np.abs(bound) / 2 + 1e-11).all():
            value = y @ coef[: len(y)] - epsilon * np.abs(coef[len(y) :]).sum() - coef @ K @ coef / 2
            best = max(best, (value, coef), key=lambda found: found[0])
    return best


class Rows:
    """The least that a paper's module may ask of K."""

    def __init__(self, K, growth=1.0):
        self._K, self.growth = K, growth

    def __matmul__(self, coef):
        return self._K @ coef

    def __getitem__(self, row):
        return self._K[int(row)]

    def diagonal(self):
        return self._K.diagonal()
