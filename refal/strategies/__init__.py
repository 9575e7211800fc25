"""The named strategies, each with its paper's settings by default, and all that it takes to write another.

A `Strategy` joins `KernelSettings`, a rule that asks and a model that predicts. Both see the run as a `Pool`.

- A rule: use `Margin` or `Random`, or subclass `RowByRow` or `Rule`. `margins` gives |f| for any number of
  classes, `lowest_first` breaks ties as refal does, and `PoolLimit` guards work that is quadratic.
- A model: use `SVMModel` or `KLRModel`, or subclass `Model`. `one_against_rest` gives the labels of each fit,
  and `expansion` joins the fits into an `Expansion`.
- A setting: check it in `__post_init__`, with `check_number`, `check_count` or `check_choice`. Each takes the
  `value` and the setting's `name`, and raises `InputError` with both in its message.

Examples
--------
`help(RowByRow)`, `help(Rule)` and `help(Model)` each show a whole strategy. These are the checks:

>>> check_number(0, "novelty", zero=True, at_most=1), check_count(3, "clusters", minimum=2)
(0.0, 3)
>>> check_choice("men", "average", choices=["mean", "median"])
Traceback (most recent call last):
refal.errors.InputError: average must be one of 'mean', 'median', not 'men'. Did you mean 'mean'?
"""

from collections.abc import Iterable
from typing import Any

from ..errors import InputError
from ..inputs import check_choice, check_count, check_number
from ..kernel_settings import KernelSettings
from ..labels import margins, one_against_rest
from ..plain_kernels import PER_FEATURE
from ..ties import lowest_first
from .bmal import FisherBatch
from .classifier import Classifier, ClassifierMargin, unfitted_copy
from .compose import Strategy
from .default.find import Likeliest
from .default.likeness import TargetModel
from .default.model import BlendedLeastSquares
from .default.rule import VarianceReduction
from .dual import ClusterLogistic, Columns, Dual
from .hinted import HintSVMModel, SVMModel
from .importance import ImportanceSampling, LikeliestQuery, WeightedSVMModel
from .limits import PoolLimit
from .logistic import KLRModel
from .models import Expansion, Model, expansion
from .pool import Pool
from .quire import Quire
from .represent import Representatives
from .rules import Margin, Query, Random, RowByRow, Rule, Scored
from .transductive import HintTSVMModel, MarginForTSVM, TSVMModel

__all__ = [
    "DEFAULT",
    "NAMES",
    "Expansion",
    "KLRModel",
    "KernelSettings",
    "Margin",
    "Model",
    "Pool",
    "PoolLimit",
    "Query",
    "Random",
    "RowByRow",
    "Rule",
    "SVMModel",
    "Scored",
    "Strategy",
    "check_choice",
    "check_count",
    "check_number",
    "expansion",
    "lowest_first",
    "margins",
    "matched",
    "one_against_rest",
    "random_control",
    "strategy",
]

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
        Strategy("fisher", None, VarianceReduction(), BlendedLeastSquares()),
        Strategy("random", None, Random(), BlendedLeastSquares()),
        Strategy("find", None, Likeliest(), TargetModel()),
        Strategy("margin", None, ClassifierMargin(), Classifier()),
    ]
}
_REQUIRED = {"find": "target", "margin": "model"}  # Settings that have no default.
NAMES = tuple(name for name in _TABLE if name not in _REQUIRED)
DEFAULT = "fisher"
_CONTROL_NAMES = {
    BlendedLeastSquares: "random",
    SVMModel: "svm-rand",
    KLRModel: "klr-rand",
    TSVMModel: "tsvm-rand",
}


def strategy(name: str, **settings: Any) -> Strategy:
    """Return a named strategy, for `ActiveLearner` or an experiment.

    Parameters
    ----------
    name : str
        One of `refal.strategies.NAMES`:

        - refal's own: "fisher", the default, and "random", which is its model on rows drawn at random.
        - Li et al. 2015: "alhs-svm" and "alhs-tsvm", with the baselines "uncertain", "represent", "dual",
          "quire", "tsvm-svm", "tsvm-tsvm", "hintsvm-tsvm", "iwal" and "iwal-pool".
        - Hoi et al. 2006: "klr-bmal", with the baselines "svm-rand", "svm-al", "klr-rand" and "klr-al".

        Or "find", with the label to look for as `target`; or "margin", with a scikit-learn classifier
        as `model`.
    **settings
        Those to change. `strategy(name).settings` has them all, and docs/strategies.md explains them.

    Returns
    -------
    Strategy

    Examples
    --------
    >>> chosen = strategy("alhs-svm", C=10)
    >>> chosen.settings["C"], chosen.settings["hint_decay"]
    (10, 0.5)
    """
    check_choice(name, "strategy", list(_TABLE))
    if (needed := _REQUIRED.get(name)) and settings.get(needed) is None:
        raise InputError(f"The strategy {name} needs a {needed}: refal.strategy({name!r}, {needed}=…).")
    if needed == "model":  # A copy, as the caller may go on to change it.
        settings["model"] = unfitted_copy(Classifier(settings["model"]).model)
    return _TABLE[name].configured(**settings) if settings else _TABLE[name]


def can_rebuild(chosen: Strategy) -> bool:
    """Return whether its name and its settings are all that there is to a strategy."""
    entry = _TABLE.get(chosen.name)
    if entry is None or entry.settings.keys() != chosen.settings.keys():
        return False
    return entry.configured(**chosen.settings) == chosen


def matched(names: Iterable[str]) -> list[Strategy]:
    """Return the named strategies for a fair comparison.

    The papers differ on the SVM's cost, so all that share a kind of model take the C of the one that
    comes first in the table.

    Parameters
    ----------
    names : iterable of str
        From `NAMES`.

    Returns
    -------
    list of Strategy
        In the order of `names`.

    Examples
    --------
    >>> strategy("svm-rand").settings["C"], [s.settings["C"] for s in matched(["svm-rand", "uncertain"])]
    (10.0, [5.0, 5.0])
    """
    chosen = [strategy(name) for name in names]
    cost: dict[str, float] = {}
    for entry in sorted(chosen, key=lambda entry: NAMES.index(entry.name)):
        if "C" in entry.settings:
            cost.setdefault(entry.learner.kind, entry.settings["C"])
    return [e.configured(C=cost[e.learner.kind]) if "C" in e.settings else e for e in chosen]


def random_control(chosen: Strategy) -> Strategy:
    """Return a strategy's own model, with its settings, on rows drawn at random.

    The two differ only in the rows asked, so a comparison of them measures what choosing is worth.

    Parameters
    ----------
    chosen : Strategy
        A named strategy, or one of your own.

    Returns
    -------
    Strategy

    Examples
    --------
    >>> control = random_control(strategy("alhs-svm", C=2))
    >>> control.name, control.model
    ('svm-rand', 'SVM (C=2, rbf, gamma=1/features)')
    """
    model = chosen.learner
    if type(model) is WeightedSVMModel:  # Every row drawn at random has the weight 1.
        model = SVMModel(model.C, model.solver)
    name = _CONTROL_NAMES.get(type(model), chosen.name.removesuffix("-rand") + "-rand")
    return Strategy(name, chosen.kernel, Random(), model)
