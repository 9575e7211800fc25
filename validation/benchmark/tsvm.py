"""TSVM fits, against the same label switching with each training done by scikit-learn's LIBSVM."""

from collections.abc import Iterator

import numpy as np
from sklearn import config_context
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import refal
from refal._numerics.arrays import Array
from refal.tsvm import cost_levels, count_positives, first_labels, pairs_to_switch

from .measure import Case, Suite
from .tables import real, title

LABELS, C = 20, 5.0


def switching_on_svc(X: Array, y: Array, gamma: float) -> tuple[Array, int]:
    """Return the pseudo-labels for the rows of X beyond y, and the number of trainings."""
    K, n, trainings = rbf_kernel(X, gamma=gamma), len(y), 0

    def train(signs: Array, costs: Array) -> Array:
        rows = len(signs)
        with config_context(assume_finite=True):
            model = SVC(kernel="precomputed").fit(K[:rows, :rows], signs, sample_weight=costs)
        coef = np.zeros(len(K))
        coef[model.support_] = model.dual_coef_[0]
        return np.asarray(K[n:] @ coef + model.intercept_[0])  # Quicker than its decision_function.

    positives = count_positives(len(X) - n, float(np.mean(y > 0)))
    labels = first_labels(train(y, np.full(n, C)), positives)
    for plus, minus in cost_levels(C, positives, len(labels) - positives):
        while True:
            f = train(np.append(y, labels), np.append(np.full(n, C), np.where(labels > 0, plus, minus)))
            pairs, trainings = pairs_to_switch(f, labels), trainings + 1
            if not len(pairs):
                break
            labels[pairs] *= -1
    return labels, trainings


def _case(name: str, X: Array, y: Array) -> Case:
    known = np.concatenate([np.flatnonzero(y == sign)[: LABELS // 2] for sign in (-1, 1)])
    X, y, gamma = np.concatenate([X[known], np.delete(X, known, axis=0)]), y[known], 1 / X.shape[1]

    def agreement(ours: refal.TSVM, peer: tuple[Array, int]) -> str:
        same = np.mean(ours.transduction_ == peer[0])
        return f"{len(ours.steps_)} trainings, peer {peer[1]}; {same:.1%} of pseudo-labels agree"

    return Case(
        title(name, X),
        lambda: refal.TSVM(C, gamma=gamma).fit(X[: len(y)], y, unlabeled=X[len(y) :]),
        lambda: switching_on_svc(X, y, gamma),
        agreement,
    )


def _fits(seed: int) -> Iterator[Case]:
    for name in ("australian", "wdbc", "german"):
        yield _case(name, *real(name, seed, 400))
    for name in ("letter_MvN", "segment_binary", "splice"):
        yield _case(name, *real(name, seed, 1500))


SUITES = [
    Suite("tsvm", f"A TSVM fit with {LABELS} labels, 400 and 1500 rows", "label switching on SVC", _fits, 3.0)
]
