"""`python -m validation fuzz`: fit random awkward problems, and fail unless each is certified or refused."""

import argparse
import time
import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np

from refal import smo
from refal._numerics.arrays import Array
from refal.errors import ConvergenceError, RefalWarning
from refal.hintsvm import Fit, hintsvm, svm
from refal.inputs import check_count
from refal.kernel_settings import KernelSettings
from refal.kernels.gram import DENSE_ROWS, CachedGram
from refal.kernels.scaling import moments
from refal.solver import solve as quick_solve

CERTIFIED, REFUSED, FAILED = "certified", "refused, as float64 cannot hold the answer", "failed"


class Problem(NamedTuple):
    """X lists the labelled rows and then the hints. `warm_rows` are fitted first, as a start."""

    X: Array
    y: Array
    costs: Array
    hint_costs: Array
    epsilon: float
    kernel: KernelSettings
    warm_rows: int

    def __str__(self) -> str:
        return (
            f"{len(self.y)} rows, {len(self.hint_costs)} hints, {self.X.shape[1]} columns, {self.kernel}, "
            f"costs up to {self.costs.max():.3g}, {self.warm_rows} rows in the warm start"
        )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "example, to repeat the problem of seed 17:\n  python -m validation fuzz --problems 1 --seed 17"
    )
    add = parser.add_argument
    add("--problems", type=int, default=2000, metavar="N", help="how many to fit (default: 2000)")
    add(
        "--seed",
        type=int,
        default=0,
        metavar="S",
        help="of the first problem; the next has S + 1 (default: 0)",
    )


def run(args: argparse.Namespace) -> int:
    first = check_count(args.seed, "--seed", minimum=0)
    outcomes: Counter[str] = Counter()
    seconds = {}
    for seed in range(first, first + check_count(args.problems, "--problems")):
        problem, began = draw(seed), time.process_time()
        try:
            solve(problem)
            outcomes[CERTIFIED] += 1
        except Exception as error:
            refused = isinstance(error, ConvergenceError) and "float64 cannot hold" in str(error)
            outcomes[REFUSED if refused else FAILED] += 1
            if not refused:
                print(f"FAILED seed {seed} ({problem}): {type(error).__name__}: {error}", flush=True)
        seconds[seed] = time.process_time() - began
    for outcome in (CERTIFIED, REFUSED, FAILED):
        print(f"{outcomes[outcome]:6} {outcome}")
    slowest = max(seconds, key=seconds.__getitem__)
    print(f"The slowest took {seconds[slowest]:.2f} s: seed {slowest} ({draw(slowest)}).")
    return 1 if outcomes[FAILED] else 0


def draw(seed: int) -> Problem:
    """Return the problem of this seed. Its first two rows have different labels and positive costs."""
    rng = np.random.default_rng(seed)
    large = rng.random() < 0.01
    n = int(rng.integers(DENSE_ROWS + 1, 1500) if large else 2 * 100 ** rng.random())
    hints = int(rng.integers(1, min(n, 60) + 1)) if rng.random() < 0.4 else 0
    X = _features(rng, n + hints)
    signal = X[:n] @ rng.normal(size=X.shape[1]) + rng.choice([0.0, 0.5, 10.0]) * rng.normal(size=n)
    y = np.where(signal > np.quantile(signal, rng.choice([0.5, 0.9])), 1.0, -1.0)
    y[:2] = 1.0, -1.0
    if rng.random() < 0.2:
        X = X * 10 ** rng.uniform(-3, 4, X.shape[1])
    if rng.random() < 0.2:
        X = X + 10 ** rng.uniform(0, 9)

    C = 10 ** (rng.uniform(-8, 12) if rng.random() < 0.3 else rng.integers(-1, 4).item())
    costs = C * (10 ** rng.uniform(-3, 1, n) if rng.random() < 0.3 else np.ones(n))
    if rng.random() < 0.1:
        costs[2:] *= rng.random(n - 2) < 0.7
    hint_costs = np.full(hints, C * rng.choice([0.0, 1e-6, 0.1, 1.0, 1.0, 10.0]))
    warm_rows = int(rng.integers(2, n + 1)) if not hints and rng.random() < 0.4 else 0
    return Problem(X, y, costs, hint_costs, rng.choice([0.0, 0.1, 1.0]), _kernel(rng, X), warm_rows)


def solve(problem: Problem, solver: smo.Solve = quick_solve) -> Fit:
    """Return the certified fit."""
    X, y, costs, hint_costs, epsilon, settings, warm_rows = problem
    if settings.kernel == "precomputed":
        centred = X - X.mean(axis=0)
        X = centred @ centred.T
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RefalWarning)  # Useless settings are meant.
        kernel = settings.build(X)
    gram = CachedGram(kernel, kernel.transform(X))
    if len(hint_costs):
        return hintsvm(gram.dense_if_small(), y, costs, hint_costs, epsilon, None, solver)
    start = None
    if warm_rows:
        K = gram.on(np.arange(warm_rows)).dense_if_small()
        start = svm(K, y[:warm_rows], costs[:warm_rows], None, solver)
    return svm(gram.dense_if_small(), y, costs, start, solver)


def _features(rng: np.random.Generator, rows: int) -> Array:
    columns = int(rng.choice([1, 2, 3, 8, 30]))
    X = rng.normal(size=(rows, columns))
    if rng.random() < 0.2:  # Low rank.
        X = X[:, :2] @ rng.normal(size=(min(2, columns), columns))
    if rng.random() < 0.3:  # A lattice.
        X = X.round()
    if rng.random() < 0.3:  # Duplicates, whose noisy labels conflict.
        X = X[rng.integers(0, max(1, rows // 3), rows)]
    return X


def _kernel(rng: np.random.Generator, X: Array) -> KernelSettings:
    kind = str(rng.choice(["rbf", "rbf", "linear", "linear", "poly", "precomputed", "callable"]))
    if kind == "callable":
        return KernelSettings(_cauchy)
    if kind == "rbf":
        spread = float(moments(X)[1].sum())
        return KernelSettings(kind, 10 ** rng.uniform(-3, 1) / spread if spread else None)
    if kind == "poly":
        gamma = 1 / (float((X**2).sum(axis=1).mean()) or 1.0)
        return KernelSettings(kind, gamma, int(rng.integers(1, 5)), float(rng.integers(2)))
    return KernelSettings(kind)


def _cauchy(A: Array, B: Array) -> Array:
    from scipy.spatial.distance import cdist

    return np.asarray(1 / (1 + cdist(A, B, "sqeuclidean")))
