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
from refal.strategies import Query, Strategy, strategy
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


# A first batch from many classes looks like a regression to scikit-learn.
warnings.filterwarnings("ignore", "The number of unique classes")


def standardised(pool: Pool) -> Matrix:
    return fit_scaling(pool.X, "standard")(pool.X)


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
            rows = method.query(pool.once(standardised), y, batch_size=k, **options)
        # TypiClust can name a row twice. The repeats are replaced at random, so that it gets all its labels.
        rows = list(dict.fromkeys([*rows, *Random().choose(pool, candidates, k).rows]))[:k]
        return Query(np.array(rows, np.intp), np.zeros(k))


def margin_samplers() -> dict[str, Strategy]:
    """Return margin sampling with each of `CLASSIFIERS`. It asks at random until it has seen two classes."""
    return {name: strategy("margin", model=make()) for name, make in CLASSIFIERS.items()}


def with_the_learner_of(ours: Strategy) -> dict[str, Strategy]:
    """Return random sampling and those of `ACTIVEML`, each predicting with the same model as `ours`."""
    rules = {"random": Random(), **{name: ActiveML(name, ours.learner) for name in ACTIVEML}}
    return {name: replace(ours, name=name, rule=rule) for name, rule in rules.items()}
