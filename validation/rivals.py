"""Other libraries' methods as strategies, so that one experiment runs them on the same splits as refal's."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import skactiveml.pool
from scipy.special import expit
from skactiveml.base import SkactivemlClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from refal._numerics.arrays import Array, Indices, Matrix
from refal.kernel_settings import KernelSettings
from refal.kernels.scaling import fit_scaling
from refal.multiclass import margins
from refal.strategies import Query, Strategy
from refal.strategies.models import Model
from refal.strategies.pool import Pool
from refal.strategies.rules import Random, Rule

PEERS = ("Badge", "Falcun", "TypiClust", "MaxHerding")
MODEL_BASED = ("Badge", "Falcun")


@dataclass(frozen=True)
class Standardised:
    """The pool's standardised columns, made once."""

    def fit(self, pool: Pool, previous: Any) -> Any:
        if previous:
            return previous
        scaling = fit_scaling(pool.X, "standard")
        return scaling, scaling(pool.X)


@dataclass(frozen=True)
class FittedSVC:
    svc: SVC

    def on_pool(self, pool: Pool) -> Array:
        return self.on_new(pool, pool.X)

    def on_new(self, pool: Pool, Z: Matrix) -> Array:
        scaling, _ = pool.fitted(Standardised())
        return np.asarray(self.svc.decision_function(scaling(Z)))


@dataclass(frozen=True)
class SVCModel(Model):
    """scikit-learn's SVC with C = 5 and γ = 1/features, on standardised columns."""

    kind = "SVC"

    def describe(self, kernel: str) -> str:
        return "SVC"

    def fit(self, pool: Pool, previous: Any) -> FittedSVC:
        _, X = pool.fitted(Standardised())
        with warnings.catch_warnings():  # A first batch from many classes looks like a regression to it.
            warnings.filterwarnings("ignore", "The number of unique classes")
            return FittedSVC(SVC(C=5, gamma="auto").fit(X[pool.labelled], pool.codes))


@dataclass(frozen=True)
class SVCMargin(Rule):
    """Ask for the smallest |f|, or the smallest gap between the two best classes."""

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        scores = margins(pool.fitted(SVCModel()).on_new(pool, pool.X[candidates]))
        order = np.argsort(scores, kind="stable")[:k]
        return Query(candidates[order], scores[order])


class KnownProbabilities(SkactivemlClassifier):  # type: ignore[misc]
    """Hands scikit-activeml the probabilities of the unlabelled rows, the only ones that it asks for."""

    def __init__(self, probabilities: Array) -> None:
        super().__init__()
        self.probabilities = probabilities

    def fit(self, X: Array, y: Array, sample_weight: Any = None) -> "KnownProbabilities":
        return self

    def predict_proba(self, X: Array) -> Array:
        return self.probabilities


@dataclass(frozen=True)
class Peer(Rule):
    """A strategy of scikit-activeml at its defaults, on standardised columns and the model's probabilities.

    Those that need a model draw at random until two classes are seen. `candidates` are all unlabelled rows.
    """

    name: str
    model: Model
    needs_two_classes = False

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        options = {}
        if self.name in MODEL_BASED:
            if len(pool.classes) < 2:
                return Random().choose(pool, candidates, k)
            f = pool.fitted(self.model).on_pool(pool)[candidates]
            odds = expit(np.column_stack([-f, f]) if f.ndim == 1 else f)
            options = {"clf": KnownProbabilities(odds / odds.sum(axis=1, keepdims=True)), "fit_clf": False}
        y = np.full(pool.size, np.nan)
        y[pool.labelled] = pool.codes
        peer = getattr(skactiveml.pool, self.name)(random_state=int(pool.random().integers(2**31)))
        with warnings.catch_warnings():  # k-means warns of repeated rows.
            warnings.simplefilter("ignore", ConvergenceWarning)
            rows = peer.query(pool.fitted(Standardised())[1], y, batch_size=k, **options)
        # TypiClust can name a row twice. The repeats are replaced at random, so that it gets all its labels.
        rows = list(dict.fromkeys([*rows, *Random().choose(pool, candidates, k).rows]))[:k]
        return Query(np.array(rows, np.intp), np.zeros(k))


def margin_sampling() -> Strategy:
    """The baseline. Its first batch is random, and its kernel is SVC's own."""
    return Strategy("margin", KernelSettings("linear"), SVCMargin(), SVCModel())


def with_the_learner_of(ours: Strategy) -> dict[str, Strategy]:
    """Return random sampling and the peers, each predicting with the same model as `ours`."""
    rules = {"random": Random(), **{name: Peer(name, ours.learner) for name in PEERS}}
    return {name: replace(ours, name=name, rule=rule) for name, rule in rules.items()}
