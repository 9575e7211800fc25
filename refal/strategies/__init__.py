"""The table of strategies. Each has its paper's settings by default."""

from collections.abc import Iterable
from typing import Any

from ..inputs import check_choice
from ..kernel_settings import PER_FEATURE, KernelSettings
from .bmal import FisherBatch
from .compose import Strategy
from .default.model import BlendedKLR, BlendSettings
from .default.rule import VarianceReduction
from .dual import ClusterLogistic, Columns, Dual
from .hinted import HintSVMModel, SVMModel
from .importance import ImportanceSampling, LikeliestQuery, WeightedSVMModel
from .logistic import KLRModel
from .quire import Quire
from .represent import Representatives
from .rules import Margin, Query, Random
from .transductive import HintTSVMModel, MarginForTSVM, TSVMModel

__all__ = ["DEFAULT", "NAMES", "Query", "Strategy", "matched", "strategy"]

_RBF = KernelSettings("rbf", PER_FEATURE)

_TABLE = {
    entry.name: entry
    for entry in [
        # Li, Ferng and Lin 2015
        Strategy("uncertain", _RBF, Margin(SVMModel()), SVMModel()),
        Strategy("alhs-svm", _RBF, Margin(HintSVMModel()), SVMModel()),
        Strategy("represent", _RBF, Representatives(), SVMModel()),
        Strategy("dual", Columns(), Dual(), ClusterLogistic()),
        Strategy("quire", _RBF, Quire(), SVMModel()),
        Strategy("tsvm-svm", _RBF, Margin(TSVMModel()), SVMModel()),
        Strategy("tsvm-tsvm", _RBF, Margin(TSVMModel()), TSVMModel()),
        Strategy("hintsvm-tsvm", _RBF, MarginForTSVM(HintSVMModel()), TSVMModel()),
        Strategy("alhs-tsvm", _RBF, Margin(HintTSVMModel()), TSVMModel()),
        Strategy("iwal", _RBF, ImportanceSampling(), WeightedSVMModel()),
        Strategy("iwal-pool", _RBF, LikeliestQuery(), SVMModel()),
        # Hoi, Jin, Zhu and Lyu 2006
        Strategy("svm-rand", _RBF, Random(), SVMModel(C=10.0)),
        Strategy("svm-al", _RBF, Margin(SVMModel(C=10.0)), SVMModel(C=10.0)),
        Strategy("klr-rand", _RBF, Random(), KLRModel()),
        Strategy("klr-al", _RBF, Margin(KLRModel()), KLRModel()),  # Entropy falls as |f| grows.
        Strategy("klr-bmal", _RBF, FisherBatch(), KLRModel()),
        # refal's own
        Strategy("fisher", BlendSettings(), VarianceReduction(), BlendedKLR()),
    ]
}
NAMES = tuple(_TABLE)
DEFAULT = "fisher"


def strategy(name: str, **settings: Any) -> Strategy:
    """Return the named strategy, with any of its settings changed. `.settings` lists them all."""
    check_choice(name, "strategy", NAMES)
    return _TABLE[name].configured(**settings) if settings else _TABLE[name]


def matched(names: Iterable[str]) -> list[Strategy]:
    """Return the named strategies for a fair comparison.

    The papers differ on the SVM's cost, so all that share a kind of model take the C of the one that
    comes first in the table.
    """
    chosen = [strategy(name) for name in names]
    cost: dict[str, float] = {}
    for entry in sorted(chosen, key=lambda entry: NAMES.index(entry.name)):
        if "C" in entry.settings:
            cost.setdefault(entry.learner.kind, entry.settings["C"])
    return [e.configured(C=cost[e.learner.kind]) if "C" in e.settings else e for e in chosen]
