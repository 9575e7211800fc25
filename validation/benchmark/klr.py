"""Single KLR fits, against the same model assembled from scikit-learn's parts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression

import refal
from refal._numerics.arrays import Array

from .measure import Case, Suite
from .tables import real, title

PENALTY = 1e-4


def _case(name: str, X: Array, y: Array) -> Case:
    n, gamma = len(X), 1 / X.shape[1]

    def peer() -> tuple[Array, LogisticRegression]:
        features = Nystroem(gamma=gamma, n_components=n, random_state=0).fit_transform(X)
        return features, LogisticRegression(C=1 / (2 * PENALTY * n), max_iter=1000).fit(features, y)

    def gaps(ours: refal.KLR, theirs: Any) -> str:
        features, model = theirs
        loss = np.logaddexp(0, -y * model.decision_function(features)).mean()
        excess = (loss + PENALTY * np.sum(model.coef_**2) - ours.certificate_.dual) / ours.certificate_.primal
        return f"gap {abs(ours.certificate_.relative_gap):.0e}, peer {abs(excess):.0e}"

    return Case(title(name, X), lambda: refal.KLR(PENALTY, gamma=gamma).fit(X, y), peer, gaps)


def _fits(seed: int) -> Iterator[Case]:
    sizes = {"heart": 100, "sonar": 200, "ionosphere": 350, "australian": 500, "german": 1000, "letter": 2000}
    for name, rows in sizes.items():
        yield _case(name, *real(name, seed, rows))


SUITES = [
    Suite("klr-fit", "A cold KLR fit, 100 to 2000 rows", "full-rank Nystroem + LogisticRegression", _fits, 5),
]
