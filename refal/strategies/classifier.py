"""`margin`: the caller's own scikit-learn classifier, which is handled by its methods and never imported."""

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from .._numerics.arrays import Array, Indices, Matrix, dense, spaced
from ..errors import InputError, NotFittedError
from ..kernels.scaling import Scaling, centre, fit_scaling
from ..labels import margins
from ..multiclass import per_class
from ..tables.dataframes import row_count, rows_of
from ..ties import lowest_first
from .models import Model
from .pool import Pool
from .rules import Query, Random, RowByRow, Scored

DENSE_COLUMNS = 1000  # Up to here a sparse table is handed over as an array, which every classifier takes.
LEAST_PROBABILITY = 0.01  # Added before a logarithm is taken, since trees and neighbours give 0.
ROWS_PER_CALL = 16_000  # This bounds the memory that their scaled copy takes.
TRIAL_ROWS_PER_CLASS = 100
NO_CERTIFICATE = "This query has no certificate: refal cannot prove the fit of {}."
NO_MARGIN = "{} has neither predict_proba nor decision_function, so these rows are drawn at random."


def unfitted_copy(model: Any) -> Any:
    """Return what `sklearn.base.clone` would, if the model can tell (scikit-learn 1.3), or a plain copy."""
    return model.__sklearn_clone__() if hasattr(model, "__sklearn_clone__") else copy.deepcopy(model)


def _parameters(model: Any) -> dict[str, Any]:
    """Return the parameters of the model and of every step inside it."""
    return dict(model.get_params()) if hasattr(model, "get_params") else {}


def _scaling(pool: Pool) -> Scaling:
    """Text is left alone. A sparse table keeps its zeros, but full columns beside text are shifted."""
    plain = pool.X if pool.text is None else pool.X[:, : pool.text.words.start]
    scaling = fit_scaling(plain, pool.scale).widened(pool.X.shape[1])
    if isinstance(pool.X, np.ndarray):
        return scaling
    return scaling._replace(shift=scaling.shift * (0 if pool.text is None else centre(pool.X) != 0))


class FittedClassifier:
    """A copy of the classifier, fitted to the rows in rising order so that the order told cannot matter."""

    def __init__(self, model: "Classifier", pool: Pool, rows: Indices, codes: Indices) -> None:
        self._classes = np.array(pool.classes)
        self._scaling = None if model.reads_table else pool.once(_scaling)
        self._sparse = not isinstance(pool.X, np.ndarray) and pool.X.shape[1] > DENSE_COLUMNS
        self._table = model.table(pool)
        self._fit = fit = unfitted_copy(model.model)
        for name, value in _parameters(fit).items():
            if name.endswith("random_state") and value is None:
                fit.set_params(**{name: pool.seed % 2**32})
            elif name.endswith("decision_function_shape"):  # A column for each class, not for each pair.
                fit.set_params(**{name: "ovr"})
        fit.fit(self._prepared(rows_of(self._table, rows)), self._classes[codes])
        if not np.array_equal(getattr(fit, "classes_", ()), self._classes):
            raise ValueError("its classes_ are not the labels, as a classifier's would be")
        self.has_probabilities = hasattr(fit, "predict_proba")
        self.has_f = hasattr(fit, "decision_function")
        # Some fail only when they predict, as k neighbours do among fewer than k rows.
        self.gaps(rows_of(self._table, rows[:1]))

    def on_pool(self, pool: Pool) -> Array:
        return self.on_new(pool, self._table)

    def on_new(self, pool: Pool, Z: Any) -> Array:
        """Return the classifier's f, or else log-odds, with the class of its own `predict` on top."""
        predicted = np.searchsorted(self._classes, self._call("predict", Z))
        if self.has_f:
            f = per_class(self._call("decision_function", Z).astype(np.float64))
        elif self.has_probabilities:
            f = np.log(self.probabilities(Z) + LEAST_PROBABILITY)
        else:
            f = np.eye(len(self._classes))[predicted]
        # It may break ties otherwise than refal, or have a threshold of its own.
        is_predicted = predicted[:, None] == np.arange(f.shape[1])
        rival = np.where(is_predicted, -np.inf, f).max(axis=1)
        f[is_predicted] = np.maximum(f[is_predicted], np.nextafter(rival, np.inf))
        return f[:, 1] - f[:, 0] if f.shape[1] == 2 else f

    def probabilities(self, Z: Any) -> Array:
        return self._call("predict_proba", Z).astype(np.float64)

    def gaps(self, Z: Any) -> Array:
        """Return the gap between each row's two largest probabilities, or else its margin in f."""
        if self.has_probabilities:
            return 2 * margins(self.probabilities(Z))
        return margins(self._call("decision_function", Z)) if self.has_f else np.zeros(row_count(Z))

    def _call(self, method: str, Z: Any) -> NDArray[Any]:
        parts = [slice(first, first + ROWS_PER_CALL) for first in range(0, row_count(Z), ROWS_PER_CALL)]
        call, name = getattr(self._fit, method), f"{type(self._fit).__name__}.{method}"
        try:
            answer = np.concatenate([call(self._prepared(rows_of(Z, part))) for part in parts])
        except Exception as error:  # Such as for a category that no labelled row has.
            raise InputError(
                f"{name} fails on these rows, so change them or its settings: {error}"
            ) from error
        if method != "predict" and not np.isfinite(answer).all():
            raise NotFittedError(f"{name} gave a value that is not finite")
        return answer

    def _prepared(self, Z: Any) -> Matrix:
        if self._scaling is None:
            return Z
        if not self._sparse:
            return self._scaling(dense(Z))
        scaled = scipy.sparse.csr_array(self._scaling(Z))
        # scikit-learn's trees and LIBSVM refuse 64-bit indices.
        scaled.indices, scaled.indptr = scaled.indices.astype(np.int32), scaled.indptr.astype(np.int32)
        return scaled


@dataclass(frozen=True)
class Classifier(Model):
    """The model of `margin`. It gets the scaled features, unless a step of it reads columns or texts."""

    model: Any = None
    kind = "scikit-learn"

    def __post_init__(self) -> None:
        is_classifier = hasattr(self.model, "fit") and not isinstance(self.model, type)
        if self.model is not None and not is_classifier:
            raise InputError(
                f"model must be a scikit-learn classifier, such as LogisticRegression(), not {self.model!r}."
            )

    def __hash__(self) -> int:
        return id(self.model)  # A classifier need not have a hash.

    @property
    def reads_table(self) -> bool:
        """Whether a step is a ColumnTransformer or a vectorizer of texts."""
        steps = _parameters(self.model).values()
        return any(hasattr(step, "transformers") or hasattr(step, "build_analyzer") for step in steps)

    def describe(self, kernel: str) -> str:
        return type(self.model).__name__

    def fit(self, pool: Pool, previous: FittedClassifier | None) -> FittedClassifier:
        if len(pool.classes) < 2:
            raise NotFittedError("There is no model yet: it takes labels of two classes.")
        by_row = np.argsort(pool.labelled)
        try:
            return FittedClassifier(self, pool, pool.labelled[by_row], pool.codes[by_row])
        except Exception as error:  # The caller's code may raise anything.
            self._check_fits_with_many_labels(pool)
            reason = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
            raise NotFittedError(
                f"There is no model yet: {self.describe('')} needs more labels than these {len(by_row)} "
                f"({reason})."
            ) from error

    def _check_fits_with_many_labels(self, pool: Pool) -> None:
        """Try many made-up labels, or a wrong setting would pass for a cold start that never ends."""
        count = max(TRIAL_ROWS_PER_CLASS * len(pool.classes), 2 * len(pool.labels))
        rows = np.resize(np.union1d(pool.labelled, np.arange(pool.size)[spaced(pool.size, count)]), 2 * count)
        try:
            FittedClassifier(self, pool, rows, pool.random().permutation(len(rows)) % len(pool.classes))
        except Exception as error:
            gets = "the table as it was given"
            if not self.reads_table:
                gets = "the table's features" + " in scaled form, unless scale=None" * bool(pool.scale)
            raise InputError(
                f"model={self.describe('')} cannot be fitted. It gets {gets}, and says: {error}"
            ) from error

    def predict_proba(self, pool: Pool, Z: Any = None) -> Array | None:
        fit = pool.fitted(self)
        return fit.probabilities(self.table(pool) if Z is None else Z) if fit.has_probabilities else None


@dataclass(frozen=True)
class ClassifierMargin(RowByRow):
    """Ask for the rows whose two best classes are closest. Until the classifier can be fitted, ask at random.

    Trees tie on many rows, so a seeded order decides: the lowest rows of a sorted table are all alike.
    """

    model: Classifier = field(default_factory=Classifier)
    needs_two_classes = False
    score_meaning = "the gap between the row's two best classes, lowest first"

    def score(self, pool: Pool) -> Scored:
        return Scored(pool.fitted(self.model).gaps(self.model.table(pool)))

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        name = self.model.describe("")
        notices = [NO_CERTIFICATE.format(name)]
        try:
            fit, shuffled = pool.fitted(self.model), pool.random().permutation(candidates)
            gaps = fit.gaps(rows_of(self.model.table(pool), shuffled))
        except NotFittedError as error:
            notice = f"Cold start, so these rows are drawn at random. {error}"
            return Random().choose(pool, candidates, k)._replace(notices=(notice, *notices))
        if not (fit.has_probabilities or fit.has_f):
            notices.insert(0, NO_MARGIN.format(name))
        best = lowest_first(gaps, min(k + 1, len(gaps)))
        runner_up = (shuffled.item(best[k]), gaps.item(best[k])) if len(best) > k else None
        return Query(shuffled[best[:k]], gaps[best[:k]], tuple(notices), runner_up)
