"""Single SVM fits, against scikit-learn's LIBSVM."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.svm import SVC

import refal
from refal.arrays import Array, Matrix, dense

from .measure import Case, Suite
from .tables import real, title


def fit_case(
    name: str, X: Matrix, y: Array, C: float, kernel: str, tol: float = 1e-3, **options: Any
) -> Case:
    gamma = options.pop("gamma", 1 / X.shape[1])

    def gaps(ours: refal.SVM, peer: SVC) -> str:
        f, beta = peer.decision_function(X), dense(peer.dual_coef_)[0]
        primal = beta @ (f[peer.support_] - peer.intercept_[0]) / 2 + C * np.maximum(1 - y * f, 0).sum()
        excess = (primal - ours.certificate_.dual) / ours.certificate_.primal
        return f"gap {abs(ours.certificate_.relative_gap):.0e}, peer {abs(excess):.0e}"

    return Case(
        f"{title(name, X)}, {kernel}, C={C:g}",
        lambda: refal.SVM(C, kernel, gamma).fit(X, y),
        lambda: SVC(C=C, kernel=kernel, gamma=gamma, tol=tol).fit(X, y),
        gaps,
        **options,
    )


def _default_rbf_fits(seed: int) -> Iterator[Case]:
    for name in ("sonar", "heart", "ionosphere", "wdbc", "australian", "german", "letter_MvN", "splice"):
        yield fit_case(name, *real(name, seed), 1, "rbf")
    yield fit_case("segment", *real("segment_binary", seed), 1, "rbf")
    yield fit_case("letter", *real("letter", seed, 5000), 1, "rbf")


SUITES = [
    Suite("rbf-fit", "A cold RBF fit at C = 1, 200 to 5000 rows", "SVC", _default_rbf_fits, 1.3),
]
