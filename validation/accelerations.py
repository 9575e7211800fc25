"""`python -m validation accelerations`: switch each step of the quick solver off, and time real fits."""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from math import inf
from unittest.mock import patch

import refal
from refal._base.messages import align
from refal.kernels.scaling import fit_scaling
from refal.solver import thresholds

from .benchmark.loops import refal_loop
from .benchmark.tables import real
from .datasets import load

LEAST_GAIN = 1.2
OFF: dict[str, dict[str, float]] = {
    "interior-point start": {"INTERIOR_POINT_COLUMNS": 0},
    "merged duplicates": {"DUPLICATE_SHARE": 1},
    "new violators at their cost": {"FEW_FREE": 0},
    "violators by sign and size": {"SLIGHT": 1e-100, "BALANCE": 0},
    "large intake": {"MOSTLY_FREE": inf},
    "inexact phase": {"INEXACT_PASSES": 0},
    "ADMM before an exact step": {"ADMM_VIOLATORS": inf},
    "ADMM's penalty from the slacks": {"LEAST_SLACK": inf},
    "active-set method": {"ACTIVE_SET_STEPS": 0},
    "descent in batches": {"DESCENT_BATCH": inf},
    "conjugate gradients": {"FACTORED_ROWS": inf},
    "float32 with refinement": {"REFINED_ROWS": inf},
    "incremental product": {"CHANGED_SHARE": 0},
    "reused KLR factor": {"STALE_CURVATURE": 0},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="fixes the rows drawn (default: 0)")
    parser.epilog = f"The exit status is 1 if no fit takes {LEAST_GAIN} times as long without some step."


def run(args: argparse.Namespace) -> int:
    largest = dict.fromkeys(OFF, (0.0, ""))
    for name, fit in _fits(args.seed):
        for step, settings in OFF.items():
            with patch.multiple(thresholds, **settings):  # type: ignore[call-overload]
                without = _seconds(fit)
            largest[step] = max(largest[step], (without / _seconds(fit), name))
    rows = [[step, f"{ratio:.2f}x", name] for step, (ratio, name) in largest.items()]
    print(align([["switched off", "most time", "on"], *rows], 3))
    return int(min(largest.values())[0] < LEAST_GAIN)


def _fits(seed: int) -> Iterator[tuple[str, Callable[[], object]]]:
    for name, rows, C, gamma in [
        ("wdbc", 569, 100, None),
        ("german", 1000, 10, None),
        ("letter", 3000, 1, None),
        ("splice", 1500, 10, None),
        ("letter", 2500, 10, 1.0),
    ]:
        model = refal.SVM(C, gamma=gamma)
        yield f"{name}, {rows} rows, {model}", partial(model.fit, *real(name, seed, rows))
    X, y = real("german", seed)
    yield "german, linear SVM", partial(refal.SVM(10, "linear").fit, X, y)
    yield "german, KLR", partial(refal.KLR().fit, X, y)
    X, y = real("letter", seed, 2000)
    yield "letter, 2000 rows of 3 columns, SVM", partial(refal.SVM(10).fit, X[:, :3], y)
    X, classes = load("segment")
    yield (
        "segment, 2 columns, window against the rest, SVM",
        partial(refal.SVM().fit, X[:, :2], classes == "window"),
    )
    X, y = fit_scaling(X[:, :3], "standard")(X[:, :3]), classes == "cement"
    yield "segment, 3 columns, cement against the rest, SVM", partial(refal.SVM(gamma=1 / 3).fit, X, y)
    X, classes = load("letter")
    X, y = fit_scaling(X[:2500, :5], "standard")(X[:2500, :5]), classes[:2500] == "E"
    yield "letter, 2500 rows of 5 columns, E against the rest, SVM", partial(refal.SVM().fit, X, y)
    X, y = real("letter", seed, 2000)
    yield "letter, 2000 rows of 3 columns, `uncertain`", partial(refal_loop, "uncertain", X[:, 6:9], y, 150)
    X, y = real("letter_MvN", seed)
    yield "letter M against N, TSVM", partial(refal.TSVM(5).fit, X[:20], y[:20], X[20:])


def _seconds(work: Callable[[], object]) -> float:
    """Return the least of up to five times."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 0.5:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
