"""Single SVM fits, against scikit-learn's LIBSVM."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.svm import SVC

import refal
from refal._numerics.arrays import Array, Matrix, dense

from .measure import Case, Suite
from .tables import categories, documents, rare_noise, real, synthetic, title

SCORED_ROWS = 10_000
FITS = [  # Table, rows, share of labels flipped, kernel, C.
    ("sonar", 200, 0.0, "rbf", 10),
    ("heart", 270, 0.0, "linear", 1),
    ("ionosphere", 350, 0.1, "linear", 100),
    ("wdbc", 569, 0.0, "rbf", 100),
    ("german", 1000, 0.0, "linear", 10),
    ("german", 1000, 0.1, "rbf", 10),
    ("splice", 3000, 0.0, "rbf", 10),
    ("letter", 5000, 0.0, "linear", 1),
    ("letter", 5000, 0.1, "rbf", 100),
    ("letter", 20_000, 0.0, "rbf", 10),
]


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


def _fits(seed: int) -> Iterator[Case]:
    case = partial(fit_case, target=1)
    for name, rows, flipped, kernel, C in FITS:
        noise = f" ({flipped:.0%} flipped)" if flipped else ""
        yield case(name + noise, *real(name, seed, rows, flipped), C, kernel)
    yield case("synthetic", *synthetic(2000, 10, seed), 100, "rbf")
    yield case("synthetic categories", *categories(3000, 6, seed), 10, "rbf")
    yield case("synthetic, a rare class of noise", *rare_noise(2000, 3, seed), 1, "rbf")
    yield case("synthetic", *synthetic(10_000, 20, seed), 1, "rbf")
    yield case("synthetic", *synthetic(10_000, 10, seed), 1, "linear")
    X, _ = synthetic(20_000, 10, seed)
    yield case("synthetic, separable", X, np.sign(X[:, 0] + X[:, 1]), 10, "linear")
    yield case("synthetic, sparse", *documents(1000, 5000, seed), 100, "linear")
    yield case("synthetic, sparse", *documents(4000, 5000, seed), 1, "linear")
    yield case("synthetic, sparse", *documents(2000, 5000, seed), 10, "rbf", gamma=1.0)


def _free_fits(seed: int) -> Iterator[Case]:
    for name, rows, gamma in (("splice", 2000, 0.05), ("letter", 3000, 1.0), ("letter", 5000, 0.5)):
        yield fit_case(
            f"γ={gamma:g}, {name}", *real(name, seed, rows), 10, "rbf", 1e-9, gamma=gamma, target=1
        )


def _decision_case(name: str, X: Array, y: Array) -> Case:
    Z, X, y, gamma = X[:SCORED_ROWS], X[SCORED_ROWS:], y[SCORED_ROWS:], 1 / X.shape[1]
    ours, peer = refal.SVM(1, "rbf", gamma).fit(X, y), SVC(gamma=gamma).fit(X, y)
    return Case(
        f"{title(name, X)}, {len(peer.support_)} support vectors",
        partial(ours.decision_function, Z),
        partial(peer.decision_function, Z),
        lambda f, g: f"values differ by at most {np.abs(f - g).max():.0e}",
    )


def _decisions(seed: int) -> Iterator[Case]:
    for rows in (200, 2000):
        yield _decision_case("letter", *real("letter", seed, SCORED_ROWS + rows))
    yield _decision_case("synthetic", *synthetic(SCORED_ROWS + 1000, 100, seed))


_suite = partial(Suite, serial_peer=True)
SUITES = [
    _suite(
        "svm-fit",
        "A cold SVM fit, 200 to 20,000 rows, RBF and linear, C from 1 to 100",
        "SVC at its default tolerance",
        _fits,
        2,
        note="Combinations on which SVC takes over about 10 s are left out: chiefly thousands of noisy rows "
        "with a linear kernel and a large C.",
    ),
    _suite("rbf-fit", "A cold RBF fit at C = 1, 200 to 5000 rows", "SVC", _default_rbf_fits, 1.3),
    _suite(
        "free-rows", "A cold RBF fit with thousands of free rows", "SVC at a tolerance of 1e-9", _free_fits
    ),
    _suite("decision", f"An RBF `decision_function` on {SCORED_ROWS:,} rows", "SVC", _decisions, 10),
]
