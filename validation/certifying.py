"""`python -m validation certifying`: `certify` on real fits of scikit-learn's models, and what it costs."""

import argparse
import importlib.util
import itertools
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy

from refal._numerics.arrays import Array
from refal.errors import InputError
from refal.kernels.scaling import fit_scaling
from refal.oracle import PROFILES, certify

from .datasets import TWO_CLASS, load

COSTS = (0.1, 1.0, 10.0, 100.0, 1000.0)
KERNELS = ("linear", "poly", "rbf")
MOST_STEPS = 300_000  # Some linear fits take minutes. Those that run out of steps are counted apart.
STATUSES = ("pass", "inconclusive", "fail")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation certifying cost --rows 1500"
    add = parser.add_argument
    parts = "SVC's settings, SVC or LogisticRegression on the shipped tables, or timings"
    add("part", choices=("options", "verdicts", "logistic", "cost"), help=parts)
    tables = (*TWO_CLASS, "segment")
    add("--datasets", nargs="+", choices=tables, default=tables, metavar="NAME", help="the shipped tables")
    add("--steps", type=int, default=MOST_STEPS, metavar="N", help="SVC's max_iter, for verdicts")
    add("--rows", nargs="+", type=int, default=(1500, 20_000), metavar="N", help="for cost")


def run(args: argparse.Namespace) -> int:
    if importlib.util.find_spec("sklearn") is None:
        raise InputError("this check needs scikit-learn; install it with: pip install '.[benchmark]'")
    warnings.filterwarnings("ignore", "Solver terminated early")
    if args.part == "options":
        return options()
    if args.part == "logistic":
        return logistic(args.datasets)
    return verdicts(args.datasets, args.steps) if args.part == "verdicts" else cost(args.rows)


def svc(**settings: Any) -> Any:
    from sklearn.svm import SVC

    return SVC(**settings)


def standardised(X: Array) -> Array:
    return np.asarray(fit_scaling(X, "standard")(X))


def options() -> int:
    """Every mixture of settings must pass as it was fitted, and fail with another C, y, X or weights."""
    X, names = load("segment")
    X, names = standardised(X)[::11], names[::11]
    random, wrong, count = np.random.default_rng(0), 0, 0
    uneven = random.uniform(0.5, 2, len(X))
    for kernel, y, class_weight, weights, form in itertools.product(
        (*KERNELS, "precomputed", lambda A, B: A @ B.T),
        (names, names < "g"),
        (None, "balanced", "first"),
        (None, uneven, uneven * (random.random(len(X)) < 0.8)),
        (np.asarray, scipy.sparse.csr_matrix),
    ):
        table = X @ X.T if kernel == "precomputed" else form(X)
        stated = {y[0].item(): 3.0} if class_weight == "first" else class_weight
        model = svc(kernel=kernel, C=0.3, class_weight=stated).fit(table, y, sample_weight=weights)
        # With weights of 0, SVC looks its support vectors up in the wrong columns of a given kernel.
        broken = kernel not in KERNELS and weights is not None and not weights.all()
        found = [
            certify(model, table, y, weights).ok != broken,
            not certify(model, table, y, uneven if weights is None else None).ok,
            not certify(model, table, np.roll(y, 1), weights).ok,
            not certify(model, table * 1.1, y, weights).ok,
            not certify(model.set_params(C=0.31), table, y, weights).ok,
        ]
        count += 1
        if not all(found):
            wrong += 1
            print(f"WRONG {found}: {model}, {form.__name__}, {len(set(y))} classes")
    print(f"{count} mixtures of settings, {wrong} judged wrongly.")
    return 1 if wrong else 0


def verdicts(datasets: list[str], steps: int) -> int:
    """No ordinary fit may fail. One that was stopped early may pass only if it is optimal all the same."""
    counts: Counter[tuple[str, str, str, str]] = Counter()
    wrong = 0
    for name, scale, kernel, C in itertools.product(datasets, ("scaled", "unscaled"), KERNELS, COSTS):
        X, y = load(name)
        X = standardised(X) if scale == "scaled" else X
        full = svc(kernel=kernel, C=C, max_iter=steps).fit(X, y)
        fits = {"out of steps" if full.fit_status_ else "ordinary": full}
        if not full.fit_status_:
            fits["tol=0.1"] = svc(kernel=kernel, C=C, tol=0.1).fit(X, y)
            fits["half the steps"] = svc(kernel=kernel, C=C, max_iter=full.n_iter_.max() // 2).fit(X, y)
        for kind, model in fits.items():
            verdict = certify(model, X, y)
            counts[kind, scale, kernel, verdict.status] += 1
            if verdict.status != ("pass" if kind == "ordinary" else "fail") and kind != "out of steps":
                residual = f", residual {verdict.made[-1].residual:.2g}" if verdict.ok else ""
                print(f"{name}, {scale}, {kernel}, C={C:g}, {kind}: {verdict}{residual}", flush=True)
            if kind == "ordinary":
                wrong += verdict.status == "fail"
            elif verdict.ok:
                wrong += not is_optimal_by_its_own_values(model, X, y)
    print(f"\n{'fit':36}" + "".join(f"{status:>14}" for status in STATUSES))
    for row in sorted({key[:3] for key in counts}):
        print(f"{', '.join(row):36}" + "".join(f"{counts[(*row, status)]:14}" for status in STATUSES))
    return 1 if wrong else 0


def logistic(datasets: list[str]) -> int:
    """Every converged LogisticRegression must pass. A wrong one that passes is printed, with its error."""
    from sklearn.linear_model import LogisticRegression

    warnings.filterwarnings("ignore", "lbfgs failed to converge")
    counts: Counter[tuple[str, str]] = Counter()
    for name, scale, C in itertools.product(datasets, ("scaled", "unscaled"), (0.01, 1.0, 100.0)):
        X, y = load(name)
        X = standardised(X) if scale == "scaled" else X
        exact = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-10).fit(X, y)
        doubled = LogisticRegression(C=2 * C, solver="newton-cholesky", tol=1e-10).fit(X, y)
        default = LogisticRegression(C=C).fit(X, y)
        steps = default.n_iter_.max()
        fits = {
            "converged" if steps < default.max_iter else "out of steps": default,
            "half the steps": LogisticRegression(C=C, max_iter=steps // 2).fit(X, y),
            "twice the C": doubled.set_params(C=C),
            "exact": exact,
        }
        for kind, model in fits.items():
            verdict = certify(model, X, y)
            counts[kind, verdict.status] += 1
            if verdict.status != ("pass" if kind in ("converged", "exact") else "fail"):
                error = np.abs(model.predict_proba(X) - exact.predict_proba(X)).max()
                print(f"{name}, {scale}, C={C:g}, {kind}: {verdict.status}, probabilities off by {error:.1g}")
    for kind in sorted({kind for kind, _ in counts}):
        print(f"{kind}: " + ", ".join(f"{counts[kind, status]} {status}" for status in STATUSES))
    return int(any(counts[kind, status] for kind in ("converged", "exact") for status in STATUSES[1:]))


def is_optimal_by_its_own_values(model: Any, X: Array, y: Any) -> bool:
    """Whether a two-class fit meets the optimality conditions on SVC's own decision values."""
    if len(model.classes_) > 2:
        return False
    multipliers, slack = np.zeros(len(y)), 1 - y * model.decision_function(X)
    multipliers[model.support_] = np.abs(model.dual_coef_[0])
    unexplained = np.append(slack[multipliers < model.C], -slack[multipliers > 0])
    return bool(unexplained.max() <= PROFILES["practical"].tolerance)


def timed_tables(rows: int) -> Iterator[tuple[str, Any, Any]]:
    X, y = load("letter")
    X, y = standardised(X)[:rows], y[:rows]
    yield "letter, 26 classes", X, y
    yield "letter, 2 classes", X, y < "N"
    random = np.random.default_rng(0)
    for classes, columns in ((2, 2), (2, 20), (2, 300), (10, 20)):
        codes = np.arange(rows) % classes
        centres = 6 * random.normal(size=(classes, columns)) + 6 * np.arange(classes)[:, None]
        yield (
            f"{classes} far clouds, {columns} columns",
            centres[codes] + random.normal(size=(rows, columns)),
            codes,
        )
    words = scipy.sparse.csr_matrix(scipy.sparse.random(min(rows, 5000), 2000, 0.01, random_state=0))
    yield f"sparse, {words.shape[0]} rows", words, words @ random.normal(size=2000) > 0


def quickest(action: Callable[..., Any], *arguments: Any) -> float:
    """Return the least processor time of up to 20 runs, begun within half a second."""
    times: list[float] = []
    while len(times) < 20 and sum(times) < 0.5:
        start = time.process_time()
        action(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def cost(sizes: list[int]) -> int:
    print(f"{'rows':>6}  {'table':28}{'kernel':8}{'fit, ms':>10}{'certify':>10}{'ratio':>7}")
    for rows in sizes:
        for (name, X, y), kernel in itertools.product(timed_tables(rows), ("linear", "rbf")):
            model = svc(kernel=kernel)
            fit, judged = quickest(model.fit, X, y), quickest(certify, model, X, y)
            figures = f"{1000 * fit:10.1f}{1000 * judged:10.1f}{judged / fit:7.2f}"
            print(f"{rows:6}  {name:28}{kernel:8}{figures}  {certify(model, X, y).status}", flush=True)
    return 0
