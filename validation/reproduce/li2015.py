"""The experiments of Li, Ferng and Lin 2015. docs/reproduction.md says which settings the paper states."""

from collections.abc import Iterator, Sequence

from refal.experiment import Protocol
from refal.strategies import strategy

from ..datasets import Source
from .plan import Entry
from .runs import Method, Table, Trial

DATASETS = {
    "australian": Source("australian", 690, 14),
    "diabetes": Source("diabetes", 768, 8),
    "german": Source("german", 1000, 24),
    "letter_MvN": Source("letter_MvN", 1575, 16),
    "letter_VvY": Source("letter_VvY", 1550, 16),
    "segment": Source("segment_binary", 2310, 19),
    "splice": Source("splice_t", 2175, 60),
    "wdbc": Source("breast", 683, 9),  # The printed means imply 683 rows, and WDBC has 569.
}
PERCENTS = range(11)  # Of the pool. A score's column is the percentage queried.
WITH_SVM = ("UNCERTAIN", "REPRESENT", "QUIRE", "ALHS-SVM")  # In lower case, each title is a strategy.
MANY_REPEATS = 200  # Enough to tell a lead of half a point.


def method(title: str) -> Method:
    """The strategy of that title. Its defaults are the paper's: C = 5 and γ = 1/features."""
    return Method(title, strategy(title.lower()))


def trial(dataset: str, methods: Sequence[Method], tuned: bool = False) -> Trial:
    """Query a tenth of the pool, one row a round, and score after each hundredth, rounded down."""
    source = DATASETS[dataset]
    rows = source.rows - source.rows // 5 if tuned else source.rows
    checkpoints = tuple((rows - rows // 2) * percent // 100 for percent in PERCENTS)
    protocol = Protocol(checkpoints[-1], test_fraction=0.5, stratify=False, scale=None)
    return Trial(Table(source, 0.0), protocol, tuple(methods), checkpoints, tuned=tuned)


def entries() -> Iterator[Entry]:
    """Every run, the cheap ones first."""
    for name in DATASETS:
        for title in (*WITH_SVM, "DUAL", "IWAL", "IWAL-Pool"):
            yield Entry("fixed", name, trial(name, [method(title)]))
    for name in DATASETS:
        yield Entry("tuned", name, trial(name, [method(title) for title in WITH_SVM], tuned=True))
    for name in DATASETS:
        for title in ("UNCERTAIN", "ALHS-SVM"):
            yield Entry("many fixed", name, trial(name, [method(title)]), MANY_REPEATS)
    # TSVM-SVM asks as TSVM-TSVM does, so one run serves both.
    shared = method("TSVM-TSVM")._replace(follower=("TSVM-SVM", strategy("tsvm-svm")))
    for name in DATASETS:
        for transductive in (shared, method("HintSVM-TSVM"), method("ALHS-TSVM")):
            yield Entry("fixed", name, trial(name, [transductive]))
