"""The slides' batch selection, at the size of their image task."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit
from sklearn.svm import SVC

import refal
from refal import fisher
from refal._numerics.arrays import Array, Indices, product, squared_norms, tiles
from refal.kernel_settings import KernelSettings
from refal.solver.lazy_greedy import LAZY

from .measure import Case, Suite
from .tables import real, title

ROWS, COLUMNS, CLASSES, LABELS, BATCH, RIDGE = 2785, 2560, 150, 300, 50, 0.01


def eager_greedy(Z: Array, w: Array, k: int, ridge: float) -> list[int]:
    """Evaluate every gain at every step, from stored (xᵀx′)², in tiles that stay in the cache."""
    added = product(Z, Z.T)
    added *= added
    added *= w[:, None]
    np.fill_diagonal(added, 0)
    n = len(w)
    rows: list[int] = []
    d, weights, left = np.full(n, ridge), w.copy(), np.empty(n)
    for _ in range(k):
        for tile in tiles(n, n):
            block = added[tile] + d
            left[tile] = product(np.reciprocal(block, out=block), weights)
        left -= weights / d
        left[rows] = np.inf
        rows.append(int(left.argmin()))
        d += added[rows[-1]]
        weights[rows[-1]] = 0
    return rows


def image_task(seed: int) -> tuple[Array, Indices]:
    """Return Gaussian clusters, one a class. The first `LABELS` rows hold two of each."""
    rng = np.random.default_rng(seed)
    y = np.arange(ROWS) % CLASSES
    return 0.5 * rng.normal(size=(CLASSES, COLUMNS))[y] + rng.normal(size=(ROWS, COLUMNS)), y


def _greedy_case(name: str, Z: Array, w: Array) -> Case:
    Z = Z / np.sqrt(squared_norms(Z))[:, None]
    return Case(
        title(name, Z),
        lambda: fisher.greedy(Z, w, BATCH, RIDGE, using=LAZY).rows,
        lambda: eager_greedy(Z, w, BATCH, RIDGE),
        lambda ours, peer: f"{np.sum(ours == peer)} of {BATCH} picks agree",
    )


def _greedy_cases(seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    f = rng.normal(scale=2, size=ROWS)
    w = expit(f) * expit(-f)
    for name in ("letter", "splice"):
        X, _ = real(name, seed, ROWS)
        kernel = KernelSettings().build(X)
        yield _greedy_case(
            f"{name}, kernel rows", kernel.between(kernel.transform(X), kernel.transform(X[:100])), w
        )
    yield _greedy_case("Gaussian rows", rng.normal(size=(ROWS, 20)), w)


def _round_cases(seed: int) -> Iterator[Case]:
    X, y = image_task(seed)
    known = [*y[:LABELS], *[None] * (ROWS - LABELS)]
    yield Case(
        f"{title('synthetic', X)}, {CLASSES} classes, {LABELS} labels",
        lambda: refal.ActiveLearner(X, known, "klr-bmal").ask(BATCH),
        lambda: SVC().fit(X, y % 2),
        lambda ours, _: f"{len(ours.rows)} rows, fits {'certified' if ours.certificate.ok else 'FAILED'}",
    )


SUITES = [
    Suite("greedy", f"Lazy greedy on f, {BATCH} rows of {ROWS}", "the eager form", _greedy_cases, 2),
    Suite(
        "klr-bmal",
        f"A `klr-bmal` round of {BATCH} from a new learner, at the size of the slides' image task",
        "one SVC fit, the classes merged into two halves",
        _round_cases,
        2,
        serial_peer=True,
    ),
]
