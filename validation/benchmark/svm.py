"""Single SVM fits, against scikit-learn's LIBSVM, and scikit-learn-intelex where it is installed."""

from collections.abc import Iterator
from functools import partial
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
    # Two to six columns.
    "banana",
    "haberman",
    "titanic",
    "mammographic",
    "phoneme",
    "bupa",
    # A class of about 1% to 4% of the rows.
    "yeast4",
    "yeast6",
    "flare-F",
    "poker-8-9_vs_5",
    "kr-vs-k-zero-one_vs_draw",
    "winequality-white-3-9_vs_5",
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


def _intelex() -> Any:
    """Return Intel's SVC, which keeps to the threads that BLAS is given. It is slow to import."""
    from sklearnex.svm import SVC

    return SVC


HELD_OUT_WORK = "A cold RBF fit at C = 1, on real tables that the solver was not tuned on"
SUITES = [
    Suite(
        "svm-fit",
        "A cold SVM fit, 200 to 20,000 rows, RBF and linear, C from 1 to 100",
        "SVC at its default tolerance",
        _fits,
        2,
        note="Combinations on which SVC takes over about 10 s are left out: chiefly thousands of noisy rows "
        "with a linear kernel and a large C.",
    ),
    Suite(
        "rbf-fit",
        HELD_OUT_WORK,
        "SVC",
        partial(_held_out_fits, target=1),
        1.6,
        note="The tables are KEEL's, standardised. The first half of a table's classes, in the order of "
        "their names, stands against the rest.",
        exempt_seconds=0.01,
    ),
    Suite(
        "rbf-fit-intelex",
        HELD_OUT_WORK,
        "the SVC of scikit-learn-intelex",
        lambda seed: _held_out_fits(seed, svc=_intelex()),
        lacks="" if find_spec("sklearnex") else "scikit-learn-intelex",
    ),
]
