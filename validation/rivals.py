"""Other libraries' methods as strategies, so that one experiment runs them on the same splits as refal's."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import skactiveml.pool
from scipy.special import softmax
from skactiveml.base import SkactivemlClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from refal._numerics.arrays import Array, Indices, Matrix
from refal.kernels.scaling import fit_scaling
from refal.multiclass import margins
from refal.strategies import Query, Strategy
from refal.strategies.models import Model
from refal.strategies.pool import Pool
from refal.strategies.rules import Random, Rule

CLASSIFIERS = {
    "SVC": partial(SVC, C=5, gamma="auto"),
    "logistic": partial(LogisticRegression, max_iter=1000),
    "trees": partial(ExtraTreesClassifier, random_state=0),
}
ACTIVEML = ("Badge", "Falcun", "TypiClust", "MaxHerding")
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
class FittedClassifier:
    classifier: Any

    def on_pool(self, pool: Pool) -> Array:
        return self.on_new(pool, pool.X)

    def on_new(self, pool: Pool, Z: Matrix) -> Array:
        scaling, _ = pool.fitted(Standardised())
        if isinstance(self.classifier, SVC):
            return np.asarray(self.classifier.decision_function(scaling(Z)))
        p = self.classifier.predict_proba(scaling(Z))
        return np.asarray(p[:, 1] - p[:, 0] if p.shape[1] == 2 else p)


@dataclass(frozen=True)
class Classifier(Model):
    """One of `CLASSIFIERS`, on standardised columns."""

    name: str
    kind = "scikit-learn"

    def describe(self, kernel: str) -> str:
        return self.name

    def fit(self, pool: Pool, previous: Any) -> FittedClassifier:
        _, X = pool.fitted(Standardised())
        with warnings.catch_warnings():  # A first batch from many classes looks like a regression to it.
            warnings.filterwarnings("ignore", "The number of unique classes")
            return FittedClassifier(CLASSIFIERS[self.name]().fit(X[pool.labelled], pool.codes))


@dataclass(frozen=True)
class SmallestMargin(Rule):
    """Ask for the smallest |f|, or the smallest gap between the two best classes."""

    model: Classifier

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        scores = margins(pool.fitted(self.model).on_new(pool, pool.X[candidates]))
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
class ActiveML(Rule):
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
            p = self.model.probabilities(f)
            if p is None:
                p = softmax(np.column_stack([np.zeros(len(f)), f]) if f.ndim == 1 else f, axis=1)
            options = {"clf": KnownProbabilities(p), "fit_clf": False}
        y = np.full(pool.size, np.nan)
        y[pool.labelled] = pool.codes
        method = getattr(skactiveml.pool, self.name)(random_state=int(pool.random().integers(2**31)))
        with warnings.catch_warnings():  # k-means warns of repeated rows.
            warnings.simplefilter("ignore", ConvergenceWarning)
            rows = method.query(pool.fitted(Standardised())[1], y, batch_size=k, **options)
        # TypiClust can name a row twice. The repeats are replaced at random, so that it gets all its labels.
        rows = list(dict.fromkeys([*rows, *Random().choose(pool, candidates, k).rows]))[:k]
        return Query(np.array(rows, np.intp), np.zeros(k))


def margin_samplers() -> dict[str, Strategy]:
    """Return margin sampling with each of `CLASSIFIERS`. It asks at random until it has seen two classes."""
    models = map(Classifier, CLASSIFIERS)
    return {model.name: Strategy(model.name, None, SmallestMargin(model), model) for model in models}


def with_the_learner_of(ours: Strategy) -> dict[str, Strategy]:
    """Return random sampling and those of `ACTIVEML`, each predicting with the same model as `ours`."""
    rules = {"random": Random(), **{name: ActiveML(name, ours.learner) for name in ACTIVEML}}
    return {name: replace(ours, name=name, rule=rule) for name, rule in rules.items()}
