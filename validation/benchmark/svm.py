"""Single SVM fits, against scikit-learn's LIBSVM, and scikit-learn-intelex where it is installed."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.svm import SVC

import refal
from refal._numerics.arrays import Array, Matrix, dense
from refal.kernels.scaling import fit_scaling

from ..datasets import keel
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
# KEEL tables on which no constant of the solver was tuned. Tune on others, or the figure loses its meaning.
HELD_OUT = (
    "vehicle",
    "vowel",
    "contraceptive",
    "yeast1",
    "winequality-red-4",
    "car-good",
    "abalone19",
    "page-blocks0",
    "texture",
    "optdigits",
    "satimage",
    "marketing",
    "penbased",
)
HELD_OUT_ROWS = 5000


def fit_case(
    name: str, X: Matrix, y: Array, C: float, kernel: str, tol: float = 1e-3, svc: Any = SVC, **options: Any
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
        lambda: svc(C=C, kernel=kernel, gamma=gamma, tol=tol).fit(X, y),
        gaps,
        **options,
    )


def _held_out_fits(seed: int, **options: Any) -> Iterator[Case]:
    for name in HELD_OUT:
        X, labels = keel(name)
        classes = np.unique(labels)
        y = np.where(np.isin(labels, classes[: len(classes) // 2]), 1.0, -1.0)
        chosen = np.random.default_rng(seed).permutation(len(X))[:HELD_OUT_ROWS]
        X, y = X[chosen], y[chosen]
        yield fit_case(name, fit_scaling(X, "standard")(X), y, 1, "rbf", **options)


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


def _decision_case(name: str, X: Array, y: Array, svc: Any) -> Case:
    Z, X, y, gamma = X[:SCORED_ROWS], X[SCORED_ROWS:], y[SCORED_ROWS:], 1 / X.shape[1]
    ours, peer = refal.SVM(1, "rbf", gamma).fit(X, y), svc(gamma=gamma).fit(X, y)
    return Case(
        f"{title(name, X)}, {len(peer.support_)} support vectors",
        partial(ours.decision_function, Z),
        partial(peer.decision_function, Z),
        lambda f, g: f"values differ by at most {np.abs(f - g).max():.0e}",
    )


def _decisions(seed: int, svc: Any = SVC) -> Iterator[Case]:
    for rows in (200, 2000):
        yield _decision_case("letter", *real("letter", seed, SCORED_ROWS + rows), svc)
    yield _decision_case("synthetic", *synthetic(SCORED_ROWS + 1000, 100, seed), svc)


def _intelex() -> Any:
    """Return Intel's SVC, which keeps to the threads that BLAS is given. It is slow to import."""
    from sklearnex.svm import SVC

    return SVC


HELD_OUT_WORK = "A cold RBF fit at C = 1, on real tables that the solver was not tuned on"
DECISION_WORK = f"An RBF `decision_function` on {SCORED_ROWS:,} rows"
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
    _suite(
        "rbf-fit",
        HELD_OUT_WORK,
        "SVC",
        partial(_held_out_fits, target=1),
        2,
        note="The tables are KEEL's, standardised. The first half of a table's classes, in the order of "
        "their names, stands against the rest.",
    ),
    _suite(
        "free-rows", "A cold RBF fit with thousands of free rows", "SVC at a tolerance of 1e-9", _free_fits
    ),
    _suite("decision", DECISION_WORK, "SVC", _decisions, 10),
]
if find_spec("sklearnex"):
    INTELEX = f"the SVC of scikit-learn-intelex {version('scikit-learn-intelex')}"
    SUITES += [
        Suite("rbf-fit-intelex", HELD_OUT_WORK, INTELEX, lambda seed: _held_out_fits(seed, svc=_intelex())),
        Suite("decision-intelex", DECISION_WORK, INTELEX, lambda seed: _decisions(seed, _intelex())),
    ]
