"""Table 3 of the slides of Hoi, Jin, Zhu and Lyu 2006: F1 after two batches, on five data sets.

The slides state little of the protocol, so these cells are reported and not judged. docs/reproduction.md
lists our choices.
"""

from collections.abc import Iterator, Mapping
from functools import partial

from refal import experiment
from refal.arrays import Array
from refal.cli.terminal import progress_line
from refal.strategies import strategy

from .datasets import Source
from .findings import Cell, Estimate, Finding, lead_remark, printed_figures
from .li2015 import to_unit_range

DATASETS = {
    "australian": Source("australian", 690, 14),
    "breast": Source("breast", 683, 9),
    "heart": Source("heart", 270, 13),
    "ionosphere": Source("ionosphere", 351, 34),
    "sonar": Source("sonar", 208, 60),
}
METHODS = ("SVM-Rand", "KLR-Rand", "SVM-AL", "KLR-AL", "KLR-BMAL")  # In lower case, each is a strategy.
PROPOSED, RIVALS = "KLR-BMAL", ("KLR-Rand", "KLR-AL")
BATCH, ITERATIONS = 10, 2
PROTOCOL = experiment.Protocol(BATCH * ITERATIONS, BATCH, start=10, test_fraction=0, scale=None)


def reproduce(tables: Mapping[str, tuple[Array, Array]], repeats: int, seed: int) -> Iterator[Finding]:
    """Rerun the experiment on `tables`, which holds some of `DATASETS`."""
    runs = {name: _run(name, X, y, repeats, seed) for name, (X, y) in tables.items()}
    for iteration in range(1, ITERATIONS + 1):
        printed = printed_figures("hoi2006_f1.csv", budget=str(iteration))
        scores = {(name, m): run.at(m, BATCH * iteration) for name, run in runs.items() for m in METHODS}
        cells = [Cell(name, m, printed["3", name, m], Estimate.of(s)) for (name, m), s in scores.items()]
        yield Finding(
            f"Hoi et al. 2006, Table 3, iteration {iteration}",
            f"F1 in % on the rows still unlabelled, {repeats} repeats",
            cells,
            [lead_remark(PROPOSED, rival, scores, cells) for rival in RIVALS],
            judged=False,
        )


def _run(name: str, X: Array, y: Array, repeats: int, seed: int) -> experiment.Curves:
    X = 2 * to_unit_range(X) - 1
    strategies = {method: strategy(method.lower()) for method in METHODS}
    metric = partial(experiment.f1, positive=1.0)
    with progress_line(name) as progress:
        return experiment.run(
            X, y, strategies, PROTOCOL, repeats=repeats, seed=seed, metric=metric, progress=progress
        )
