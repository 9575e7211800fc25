"""Problems whose answers are known by algebra. Each function returns what refal finds, and the answer."""

from collections.abc import Callable
from functools import partial
from math import e, log, sqrt
from typing import Any

import numpy as np
import scipy

from .. import fisher, iwal, smo, strategies
from .._numerics.arrays import Array
from ..estimators import KLR, SVM, TSVM, HintSVM, HintTSVM
from ..learner import ActiveLearner

Pair = tuple[Any, Any]
Y = [-1, 1]
z = np.array([-3.0, 0.25, 2.0])  # Where each model is evaluated.


def _column(*values: float) -> Array:
    return np.array(values, dtype=np.float64)[:, None]


def textbook_smo() -> Pair:
    # With K = I every row is on the margin, so β = y − b, and Σβ = 0 gives b.
    y = np.array([1.0, 1.0, 1.0, -1.0])
    solution = smo.solve(smo.dual(np.eye(4), y, -1.0, np.full(4, 9.0)), 1e-13)
    return [*solution.beta, solution.bias], [0.5, 0.5, 0.5, -1.5, 0.5]


def svm_at_its_bounds() -> Pair:
    # Both α equal C, so w = 2C, and b is the middle of [−0.8, 0.8].
    return SVM(C=0.1, kernel="linear").fit(_column(-1, 1), Y).decision_function(z[:, None]), 0.2 * z


def polynomial_svm() -> Pair:
    # Two rows on the margin have α = 2/(K₁₁ + K₂₂ − 2K₁₂) = 2/3.
    model = SVM(kernel="poly", gamma=1, degree=2, coef0=1).fit(_column(0, 1), Y)
    return model.decision_function(z[:, None]), 2 / 3 * ((z + 1) ** 2 - 1) - 1


def rbf_svm(sparse: bool) -> Pair:
    # The corners of a simplex have K = 1/e + (1 − 1/e)·I. There are enough to reach the blocked BLAS.
    X, y = np.eye(400), np.repeat(Y, [300, 100])
    model = SVM(C=9, gamma=0.5).fit(scipy.sparse.csr_array(X) if sparse else X, y)
    return [*model.dual_coef_, model.intercept_], [*(y + 0.5) / (1 - 1 / e), -0.5]


def hintsvm() -> Pair:
    # The row at −1 is on the margin and the hint on the tube: b − w = −1 and 3w + b = ε.
    model = HintSVM(C=1, hint_cost=1, epsilon=0.1, kernel="linear").fit(_column(-1, 1), Y, _column(3))
    return model.decision_function(z[:, None]), 0.275 * z - 0.725


def tsvm() -> Pair:
    # The margin narrows to the unlabelled rows: b − w = −1 and w/2 + b = 1.
    model = TSVM(C=10, kernel="linear").fit(_column(-2, 2), Y, _column(-1, 0.5))
    return [*model.transduction_, *model.decision_function(z[:, None])], [*Y, *(4 * z + 1) / 3]


def hinttsvm() -> Pair:
    # The unlabelled row at 1 is on the margin and the hint on the tube: w + b = 1 and w/2 + b = ε.
    model = HintTSVM(C=10, hint_cost=10, epsilon=0.1, kernel="linear")
    model.fit(_column(-2, 2), Y, _column(-1, 1), _column(0.5))
    return model.decision_function(z[:, None]), 1.8 * z - 0.8


def klr() -> Pair:
    # ln(1 + exp(−w)) + λw² is least where 1/(1 + exp(w)) = 2λw. This λ makes w = ln 3.
    model = KLR(penalty=1 / (8 * log(3)), kernel="linear").fit(_column(-1, 1), Y)
    return model.predict_proba(z[:, None])[:, 1], 1 / (1 + 3**-z)


def fisher_trace() -> Pair:
    # Ip = diag(0.135, 0.09), and the first row alone gives Iq = diag(0.26, 0.01).
    Z, w = np.eye(2), [0.25, 0.16]
    picked = fisher.greedy(Z, w, 1, 0.01, "trace").rows
    return [fisher.trace_objective(Z, w, [0], 0.01), *picked], [0.135 / 0.26 + 0.09 / 0.01, 0]


def fisher_surrogate() -> Pair:
    # f(∅) = 0, f of both rows is 2·0.25/δ, and either row alone leaves 0.25/(δ + 0.25·0.6²) = 2.5 of that.
    Z, w = [[1, 0], [0.6, 0.8]], [0.25, 0.25]
    return [fisher.surrogate(Z, w, [1], 0.01), *fisher.greedy(Z, w, 2, 0.01).gains], [47.5, 47.5, 2.5]


def iwal_probability() -> Pair:
    # The equation that defines P, read from right to left at s = 1/4.
    bound = 2 * log(101) / 100
    gap = (6 + 2 * sqrt(2)) * sqrt(bound) + 16 * bound
    return [iwal.query_probability(gap, 101, 2), iwal.query_probability(bound, 101, 2)], [0.25, 1]


def _learner(name: str, pool: list[float], **settings: Any) -> ActiveLearner:
    """Return a learner with rows 0 and 1 labelled so that the SVM is f(x) = x."""
    chosen = strategies.strategy(name, kernel="linear", **settings)
    return ActiveLearner(_column(-1, 1, *pool), [*Y, *[None] * len(pool)], chosen, None)


def uncertain() -> Pair:
    return _learner("uncertain", [0.7, 3, -0.2, 0.5]).ask(3).rows, [4, 5, 2]


def represent() -> Pair:
    # The middle of each cluster inside the margin, the larger first.
    pool = [-0.51, -0.5, -0.49, 0.78, 0.79, 0.8, 0.81, 0.82, 3]
    return _learner("represent", pool, clusters=2).ask(2).rows, [7, 3]


def quire() -> Pair:
    # y is an eigenvector of K + I with eigenvalue 3, so μ = 2x/3 and v = 1 + x²/3.
    query, x = _learner("quire", [2, 0.5], C=1).ask(2), np.array([0.5, 2])
    return [*query.rows, *query.scores], [3, 2, *2 / 3 + (1 + 2 * x / 3) ** 2 / (1 + x**2 / 3)]


def two_clusters(name: str) -> Pair:
    # Whatever a strategy asks, a label from each of two far clusters settles every row.
    truth = np.tile(Y, 8)
    X = _column(*truth * np.linspace(4, 5, 16))
    learner = ActiveLearner(X, [*Y, *[None] * 14], name)
    (row,) = learner.ask().rows
    rows = [row, row ^ 1]  # With its neighbour of the other class, as a TSVM copies the labels' balance.
    learner.tell(rows, truth[rows])
    return [len(learner.labels), *learner.predict(X)], [4, *truth]


CASES: dict[str, Callable[[], Pair]] = {
    "textbook SMO": textbook_smo,
    "SVM, linear": svm_at_its_bounds,
    "SVM, polynomial": polynomial_svm,
    "SVM, RBF": partial(rbf_svm, sparse=False),
    "SVM, RBF, sparse": partial(rbf_svm, sparse=True),
    "HintSVM": hintsvm,
    "TSVM": tsvm,
    "HintTSVM": hinttsvm,
    "KLR": klr,
    "Fisher trace": fisher_trace,
    "Fisher surrogate": fisher_surrogate,
    "IWAL probability": iwal_probability,
    "UNCERTAIN": uncertain,
    "REPRESENT": represent,
    "QUIRE": quire,
    **{f"a round of {name}": partial(two_clusters, name) for name in strategies.NAMES},
}
