"""`refal.selftest()`: each method's cases, the same through the estimators, and kernels and strategies."""

import hashlib
import platform
from collections.abc import Iterator
from importlib.resources import files
from math import e
from typing import Any

import numpy as np
import scipy

from .. import strategies
from .._numerics.arrays import Array
from ..errors import RefalError
from ..estimators import KLR, SVM, TSVM, HintSVM, HintTSVM
from ..kernel_settings import KernelSettings
from ..learner import ActiveLearner, Query
from ..plain_kernels import SCALES
from ..pool import PlainPool
from . import Cases, alhs, bmal, fisher, hintsvm, iwal, klr, plain_kernels, tsvm, verdicts

METHODS = (hintsvm, tsvm, klr, fisher, iwal, plain_kernels, alhs, bmal)
Y = [-1, 1]
DELETABLE = ("cli", "oracle", "__main__.py")


def selftest() -> None:
    """Solve problems with known answers, and print the versions, a hash of the source and each verdict.

    It checks this copy of refal on this machine's numpy, scipy and BLAS, in about a second.

    Raises
    ------
    RefalError
        After the whole report, if any answer is wrong.

    Examples
    --------
    >>> selftest()  # doctest: +ELLIPSIS
    refal ..., Python ..., numpy ..., scipy ...
    source SHA-256: ...
    ok      SVM
    ...
    All ... checks passed.
    """
    from .. import __version__

    libraries = f"numpy {np.__version__}, scipy {scipy.__version__}"
    print(f"refal {__version__}, Python {platform.python_version()}, {libraries}")
    print(f"source SHA-256: {source_hash() or 'none, as this copy has no source files'}")
    lines = list(verdicts(forms(), {}))
    print(*lines, sep="\n")
    if failed := [line.removeprefix("FAILED  ").partition(":")[0] for line in lines if line[:2] != "ok"]:
        raise RefalError(
            f"{len(failed)} of {len(lines)} checks failed: {'; '.join(failed)}. Do not rely on this copy. "
            "Compare its hash with the original's; if they agree, reinstall numpy and scipy."
        )
    print(f"All {len(lines)} checks passed.")


def source_hash() -> str | None:
    """Return a hash of the library's source. The folder's name and place and the line ends do not count."""
    sources = sorted(
        (path, file.read_text(encoding="utf-8"))
        for path, file in package_files()
        if path.endswith(".py") and path.partition("/")[0] not in DELETABLE
    )
    text = "".join(f"{path}\0{source}\0" for path, source in sources)
    return hashlib.sha256(text.encode()).hexdigest() if sources else None


def package_files(folder: Any = None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the path and the file of everything in this copy of refal, be it a folder or in a zip file."""
    for entry in (folder or files(__package__.rpartition(".")[0])).iterdir():
        if entry.name.startswith((".", "__pycache__")):
            continue
        if entry.is_dir():
            yield from package_files(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry


def forms() -> dict[str, Cases]:
    """Return the cases by title. An exception ends only those of its title."""
    return {
        **{method.__name__.rpartition(".")[2]: method.cases() for method in METHODS},
        "estimators": _estimators(),
        "kernels": _kernels(),
        "queries": _queries(),
        **{f"a round of {name}": _two_clusters(name) for name in strategies.NAMES},
    }


def _estimators() -> Cases:
    model: Any
    for name, Cl, hints, Ch, ε, answer in hintsvm.PROBLEMS:
        if hints:
            model = HintSVM(Cl, Ch, ε, kernel="linear").fit(_table(*Y), Y, _table(*hints))
        else:
            model = SVM(Cl, kernel="linear").fit(_table(*Y), Y)
        yield f"estimator {name}", [*_linear(model), model.certificate_.gap], answer
    for name, labelled, U, Cu, near, Ch, answer in tsvm.PROBLEMS:
        X = _table(*labelled)
        if near:
            model = HintTSVM(10, Cu, Ch, 0.1, kernel="linear").fit(X, Y, _table(*U), _table(*near))
        else:
            model = TSVM(10, Cu, kernel="linear").fit(X, Y, U)
        yield f"estimator {name}", [model.transduction_, *_linear(model, X.shape[1])], answer
    for name, λ, fit_intercept, answer in klr.PROBLEMS:
        model = KLR(λ, fit_intercept, kernel="linear").fit(_table(*Y), Y, klr.WEIGHTS)
        yield f"estimator {name}", [*_linear(model), model.certificate_.gap], answer


def _kernels() -> Cases:
    X = np.sin(np.arange(60.0)).reshape(20, 3) * [1, 2, 0] + [0, 1, 3]
    for name in ("rbf", "linear", "poly"):
        errors = []
        for scale in SCALES:
            quick = KernelSettings(name).build(X, scale, free_bias=False)
            plain = PlainPool(X, None, 0, scale, KernelSettings(name)).gram(np.arange(20))
            errors.append(np.abs(quick.between(quick.transform(X), quick.transform(X)) - plain).max())
        yield f"quick {name} kernel", errors, [0] * len(SCALES)
    # Two rows on the margin have α = 2/(K₁₁ + K₂₂ − 2K₁₂) = 2/3.
    model, z = SVM(kernel="poly", gamma=1, degree=2, coef0=1).fit(_table(0, 1), Y), np.array([-3, 0.25, 2])
    yield "SVM, polynomial", model.decision_function(z[:, None]), [*2 / 3 * ((z + 1) ** 2 - 1) - 1]
    # The corners of a simplex have K = 1/e + (1 − 1/e)·I. There are enough to reach the blocked BLAS.
    X, y = np.eye(400), np.repeat(Y, [300, 100])
    for name, table in ("SVM, RBF", X), ("SVM, RBF, sparse", scipy.sparse.csr_array(X)):
        model = SVM(C=9, gamma=0.5).fit(table, y)
        yield name, [np.abs(model.dual_coef_ - (y + 0.5) / (1 - 1 / e)).max(), model.intercept_], [0, -0.5]


def _queries() -> Cases:
    yield "UNCERTAIN", _asked("uncertain", [0.7, 3, -0.2, 0.5], 3).rows, [4, 5, 2]
    # The middle of each cluster inside the margin, the larger first.
    pool = [-0.51, -0.5, -0.49, 0.78, 0.79, 0.8, 0.81, 0.82, 3]
    yield "REPRESENT", _asked("represent", pool, 2, clusters=2).rows, [7, 3]
    # y is an eigenvector of K + I with eigenvalue 3, so μ = 2x/3 and v = 1 + x²/3.
    query, x = _asked("quire", [2, 0.5], 2, C=1), np.array([0.5, 2])
    yield "QUIRE", [query.rows, query.scores], [3, 2, *2 / 3 + (1 + 2 * x / 3) ** 2 / (1 + x**2 / 3)]


def _two_clusters(name: str) -> Cases:
    # Whatever a strategy asks, a label from each of two far clusters settles every row.
    truth = np.tile(Y, 8)
    X = _table(*truth * np.linspace(4, 5, 16))
    learner = ActiveLearner(X, [*Y, *[None] * 14], name)
    (row,) = learner.ask().rows
    rows = [row, row ^ 1]  # With its neighbour of the other class, as a TSVM copies the labels' balance.
    learner.tell(rows, truth[rows])
    yield f"a round of {name}", [len(learner.labels), learner.predict(X)], [4, *truth]


def _table(*rows: Any) -> Array:
    return np.vstack(rows).astype(np.float64)


def _linear(model: Any, columns: int = 1) -> list[Any]:
    """Return w, b and the objective of a fitted linear model."""
    b, *f = model.decision_function(_table(np.zeros(columns), *np.eye(columns)))
    return [np.subtract(f, b), b, model.certificate_.primal]


def _asked(name: str, pool: list[float], k: int, **settings: Any) -> Query:
    """Return the query when rows 0 and 1 are labelled so that the SVM is f(x) = x."""
    chosen = strategies.strategy(name, kernel="linear", **settings)
    return ActiveLearner(_table(*Y, *pool), [*Y, *[None] * len(pool)], chosen, None).ask(k)
