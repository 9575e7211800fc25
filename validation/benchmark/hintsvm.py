"""HintSVM fits, against a compiled interior-point solver on the same dual."""

import os
from collections.abc import Iterator
from typing import Any

import clarabel
import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import refal
from refal._numerics.arrays import Array

from .measure import Case, Suite
from .tables import real, title

LABELS, HINTS, C, HINT_COST, EPSILON = 100, 500, 5.0, 1.0, 0.1


def clarabel_dual(X: Array, y: Array, gamma: float) -> Any:
    """Minimise ½αᵀQα + pᵀα with ŷᵀα = 0 and 0 ≤ α ≤ cost. The rows of X beyond y are hints, each twice."""
    n, hints = len(y), len(X) - len(y)
    rows = np.concatenate([np.arange(n + hints), np.arange(n, n + hints)])
    signs = np.concatenate([y, np.ones(hints), -np.ones(hints)])
    Q = rbf_kernel(X, gamma=gamma)[np.ix_(rows, rows)] * np.outer(signs, signs)
    p, costs = np.repeat([[-1.0, EPSILON], [C, HINT_COST]], [n, 2 * hints], axis=1)
    identity = sparse.identity(len(rows))
    A = sparse.vstack([sparse.csr_matrix(signs), -identity, identity], format="csc")
    b = np.concatenate([np.zeros(1 + len(rows)), costs])
    cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(2 * len(rows))]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = int(os.environ.get("OMP_NUM_THREADS", "0"))  # As for BLAS; 0 is all.
    return clarabel.DefaultSolver(sparse.csc_matrix(np.triu(Q)), p, A, b, cones, settings).solve()


def _case(name: str, X: Array, y: Array) -> Case:
    y, gamma = y[:LABELS], 1 / X.shape[1]
    model = refal.HintSVM(C, hint_cost=HINT_COST, epsilon=EPSILON, gamma=gamma)

    def gaps(ours: refal.HintSVM, peer: Any) -> str:
        shortfall = (ours.certificate_.primal + peer.obj_val) / ours.certificate_.primal
        return f"gap {abs(ours.certificate_.relative_gap):.0e}, peer {abs(shortfall):.0e}"

    return Case(
        title(name, X),
        lambda: model.fit(X[:LABELS], y, hints=X[LABELS:]),
        lambda: clarabel_dual(X, y, gamma),
        gaps,
    )


def _fits(seed: int) -> Iterator[Case]:
    for name in ("australian", "splice", "letter"):
        yield _case(name, *real(name, seed, LABELS + HINTS))


WORK = f"A HintSVM fit, {LABELS} labels and {HINTS} hints"
SUITES = [Suite("hintsvm", WORK, "Clarabel on the same dual", _fits, 20)]
