"""The experiments in the slides of Hoi, Jin, Zhu and Lyu 2006. docs/reproduction.md lists our choices."""

from collections.abc import Iterator, Sequence

from refal.experiment import Protocol
from refal.strategies import strategy

from ..datasets import Images, Source
from .li2015 import MANY_REPEATS, method
from .plan import Entry
from .runs import Method, Table, Trial

DATASETS = {
    "australian": Source("australian", 690, 14),
    "breast": Source("breast", 683, 9),
    "heart": Source("heart", 270, 13),
    "ionosphere": Source("ionosphere", 351, 34),
    "sonar": Source("sonar", 208, 60),
}
STAND_INS = {"breastmnist malignant": Images("breastmnist_dinov2", (780, 384), positive=0, positives=210)}
METHODS = ("SVM-Rand", "KLR-Rand", "SVM-AL", "KLR-AL", "KLR-BMAL")
OTHER_VARIANTS = (
    Method("literal", strategy("klr-bmal", unit_rows=False)),
    Method("printed gain", strategy("klr-bmal", objective="printed")),
    Method("trace", strategy("klr-bmal", objective="trace")),
)
VARIANTS = ("KLR-BMAL", *(variant.title for variant in OTHER_VARIANTS))
START = 10
BATCH_SIZES, IN_FIGURE_2 = (10, 20, 30, 40, 50), ("australian", "heart", "sonar")


def trial(source: Source | Images, methods: Sequence[Method], batch: int = 10, iterations: int = 2) -> Trial:
    """Score F1 on the rows still unlabelled. A score's column is the iteration, from 0 for the start."""
    protocol = Protocol(batch * iterations, batch, start=START, test_fraction=0, scale=None)
    return Trial(Table(source, -1.0), protocol, tuple(methods), tuple(protocol.checkpoints().tolist()), 1)


def entries() -> Iterator[Entry]:
    """Every run."""
    methods = [method(title) for title in METHODS]
    with_variants = [*methods, *OTHER_VARIANTS]
    for name, source in DATASETS.items():
        yield Entry("batches", name, trial(source, methods))
        yield Entry("many batches", name, trial(source, with_variants), MANY_REPEATS)
    for name in IN_FIGURE_2:
        for size in BATCH_SIZES:
            yield Entry(f"batch of {size}", name, trial(DATASETS[name], with_variants, size, iterations=1))
    for name, images in STAND_INS.items():
        yield Entry("images", name, trial(images, with_variants), MANY_REPEATS)
