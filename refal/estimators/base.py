"""What the estimators share: scikit-learn's conventions, input checks, and f(z) = Σ coef_i·K(x_i, z) + b.

refal never imports scikit-learn. Where a convention needs one of its classes, that comes from `sys.modules`.
"""

import copy
import inspect
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._base.checks import check_column_names, check_matrix, check_weights, class_factors, column_names
from .._numerics.arrays import Array, Indices, Matrix, stack_rows
from ..certificates import jointly
from ..errors import InputError, InputTypeError, NotFittedError
from ..hintsvm import Fit
from ..inputs import check_choice
from ..kernel_settings import KernelSettings
from ..kernels import Linear
from ..kernels.gram import CachedGram
from ..klr import LogisticFit
from ..labels import check_order, one_against_rest, refuse_continuous, side_by_side, winners
from ..multiclass import count_labels, encode, row_parts, too_many_classes

Self = TypeVar("Self", bound="KernelClassifier")
Requests = dict[str, dict[str, bool | str | None]]  # For each method, the routing of each further argument.


class Training(NamedTuple):
    """Checked input. K covers the rows of X that have weight, and then the further tables."""

    K: CachedGram
    signs: list[Array]  # The ±1 labels of each one-against-the-rest model.
    weights: Array  # sample_weight times the class's factor.
    sample_weights: Array
    weighted_classes: NDArray[np.bool_]  # The others have no model.
    further_rows: list[int]
    classes: NDArray[Any]
    kept: Indices  # Where K's rows are among all the rows given.
    shape: tuple[int, int]  # Of all the rows given.
    columns: list[str] | None

    def per_class(self, fitted: Sequence[Any], weightless: Any) -> list[Any]:
        """Return each model's value, with `weightless` in the place of each class that has no model."""
        values = list(fitted)
        for code in np.flatnonzero(~self.weighted_classes):
            values.insert(code, weightless)
        return values


class KernelClassifier:
    """The base of every estimator."""

    kernel: Any
    gamma: float | None
    degree: int
    coef0: float
    class_weight: Any
    _multiclass = True
    _requests: Requests | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments, as a dict.

        Parameters
        ----------
        deep : bool
            For scikit-learn's sake. It changes nothing.
        """
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self: Self, **params: Any) -> Self:
        """Change some of the constructor's arguments, and return the model.

        Parameters
        ----------
        **params
            New values, under names from `get_params`.
        """
        for name in params:
            check_choice(name, f"A parameter of {type(self).__name__}", self.get_params())
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [f"{k}={v!r}" for k, v in self.get_params().items() if repr(v) != repr(defaults[k].default)]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        """Describe the estimator to scikit-learn."""
        utils = sys.modules["sklearn.utils"]
        return utils.Tags(
            estimator_type="classifier",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags(multi_class=self._multiclass),
            input_tags=utils.InputTags(sparse=True, pairwise=self.kernel == "precomputed"),
        )

    def __sklearn_clone__(self: Self) -> Self:
        """Return an unfitted copy that keeps the requests."""
        twin = type(self)(**copy.deepcopy(self.get_params(deep=False)))
        if self._requests:
            twin._requests = self._requests  # They are replaced, never changed in place.
        return twin

    def get_metadata_routing(self) -> Any:
        """Return what `fit` and `score` request, as scikit-learn's `MetadataRequest`."""
        sklearn = sys.modules.get("sklearn.utils.metadata_routing")
        if sklearn is None:
            raise InputError("get_metadata_routing returns a scikit-learn object. Import sklearn first.")
        routing = sklearn.MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            for name, request in self._requested(method).items():
                getattr(routing, method).add_request(param=name, alias=request)
        return routing

    def set_fit_request(self: Self, **requests: bool | str | None) -> Self:
        """Say what scikit-learn's metadata routing is to pass to `fit`, and return the model.

        Parameters
        ----------
        **requests
            For `sample_weight`, and `unlabeled` or `hints` where `fit` takes them: True to get it, False not
            to, or another name to get it under. None, as at first, makes it an error to offer it.
        """
        return self._request("fit", requests)

    def set_score_request(self: Self, **requests: bool | str | None) -> Self:
        """Say what scikit-learn's metadata routing is to pass to `score`, and return the model.

        Parameters
        ----------
        **requests
            For `sample_weight`, as in `set_fit_request`.
        """
        return self._request("score", requests)

    def _requested(self, method: str) -> dict[str, bool | str | None]:
        """Return the request for each argument after X and y. None means that it is not set."""
        arguments = list(inspect.signature(getattr(self, method)).parameters)[2:]
        return (self._requests or {}).get(method, dict.fromkeys(arguments))

    def _request(self: Self, method: str, changes: dict[str, Any]) -> Self:
        current = self._requested(method)
        for name, value in changes.items():
            if name not in current:
                raise InputTypeError(f"{method} takes no {name!r}. Request one of {list(current)}.")
            if not (value.isidentifier() if isinstance(value, str) else isinstance(value, bool | None)):
                raise InputError(
                    f"The request for {name} must be True, False, None or a name, not {value!r}."
                )
        self._requests = (self._requests or {}) | {method: current | changes}
        return self

    def decision_function(self, X: Any) -> Array:
        """Return f, of shape (rows,) for two classes and (rows, classes) for more.

        A class that had no weight scores 1 less than the lowest of the others.

        Parameters
        ----------
        X : table of shape (rows, features)
        """
        f = self._evaluate(self._checked(X))
        weightless = np.isneginf(self._bias)
        if weightless.any():  # Ensembles add scores up, and one −∞ would overrule all the other members.
            f[:, weightless] = f[:, ~weightless].min(axis=1, keepdims=True) - 1
        return f

    def _checked(self, X: Any) -> Matrix:
        if not hasattr(self, "certificate_"):
            error: type[Exception] = NotFittedError
            if sklearn := sys.modules.get("sklearn.exceptions"):  # Either library's class then catches it.
                error = type("NotFittedError", (NotFittedError, sklearn.NotFittedError), {})
            raise error(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        check_column_names(X, list(getattr(self, "feature_names_in_", ())), "X")
        Z = check_matrix(X, "X", empty=True)
        if Z.shape[0] and Z.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {Z.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the columns that it was fitted on."
            )
        return Z

    def _evaluate(self, Z: Matrix) -> Array:
        if Z.shape[0] == 0:
            return np.zeros((0, *self._coef.shape[1:]))
        return self._kernel.evaluate(Z, self._points, self._coef) + self._bias  # type: ignore[no-any-return]

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the predicted label of each row.

        Parameters
        ----------
        X : table of shape (rows, features)
        """
        Z = self._checked(X)
        codes = [winners(self._evaluate(Z[part])) for part in row_parts(Z.shape[0], len(self.classes_))]
        return self.classes_[np.concatenate(codes)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows predicted rightly.

        Parameters
        ----------
        X : table of shape (rows, features)
        y : labels of shape (rows,)
        sample_weight : array of shape (rows,), optional
        """
        check_order(X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        classes, codes = _encode_all(y, len(predicted))
        weights = check_weights(sample_weight, len(predicted))
        return float(np.average(predicted.astype(object) == classes.astype(object)[codes], weights=weights))

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, free_bias: bool = True, **further: Any
    ) -> Training:
        settings = KernelSettings(self.kernel, self.gamma, self.degree, self.coef0)
        check_order(X, y=y, sample_weight=sample_weight)
        names = column_names(X)
        for name, table in further.items():
            check_column_names(table, names, name)
        X = check_matrix(X, "X")
        n, columns = X.shape
        tables: list[Matrix] = [
            X[:0] if table is None else check_matrix(table, name, columns, empty=True)
            for name, table in further.items()
        ]
        classes, codes = _encode_all(y, n)
        if getattr(y, "ndim", 1) == 2 and (sklearn := sys.modules.get("sklearn.exceptions")):
            message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
            warnings.warn(message, sklearn.DataConversionWarning, stacklevel=3)
        if len(classes) < 2:
            raise InputError(f"y has one class, {count_labels(classes, codes)}. Give rows of at least two.")
        refuse_continuous(classes.tolist())
        if len(classes) > 2 and not self._multiclass:
            raise too_many_classes(type(self).__name__, classes, codes)
        sample_weights = check_weights(sample_weight, n)
        weights = sample_weights * class_factors(self.class_weight, classes.tolist(), codes)
        weighted_classes = np.bincount(codes, weights) > 0
        if weighted_classes.sum() < 2:
            setting = "sample_weight" if self.class_weight is None else "class_weight times sample_weight"
            raise InputError(
                f"{setting} is zero on all of class {classes[~weighted_classes].tolist()[0]!r}. "
                "Give weight to rows of at least two classes."
            )

        rows = stack_rows([X, *tables]) if tables else X
        kernel = settings.build(rows if self.kernel == "precomputed" else X, None, weights, free_bias)
        has_weight = weights > 0
        kept = np.concatenate([np.flatnonzero(has_weight), np.arange(n, rows.shape[0])])
        points = kernel.transform(rows)
        K = CachedGram(kernel, points if has_weight.all() else points[kept])
        return Training(
            K,
            [signs for signs in one_against_rest(codes[has_weight], len(classes)) if signs.max() > 0],
            weights[has_weight],
            sample_weights[has_weight],
            weighted_classes,
            [table.shape[0] for table in tables],
            classes,
            kept,
            rows.shape,
            names,
        )

    def _keep(self, training: Training, fits: Sequence[Fit | LogisticFit]) -> Any:
        """Store the fits, and return the number that turns a solver's bias into `intercept_`."""
        for stale in ("coef_", "feature_names_in_"):
            vars(self).pop(stale, None)
        K = training.K
        coef = side_by_side(training.per_class([fit.coef for fit in fits], np.zeros(len(K))))
        support = np.flatnonzero(coef if coef.ndim == 1 else coef.any(axis=1))
        self._kernel, self._points, self._coef = K.kernel, K.points[support], coef[support]
        # With no positive row, w = 0 and the loss is least as b → −∞.
        self._bias = side_by_side(training.per_class([fit.bias for fit in fits], -np.inf))
        # A linear kernel was centred on c, and wᵀ(z − c) + b = wᵀz + (b − wᵀc).
        offset = 0.0
        if isinstance(K.kernel, Linear):
            self.coef_ = (self._points.T @ self._coef).T
            offset = -self.coef_ @ K.kernel.scaling.shift
        self.classes_, self.n_features_in_ = training.classes, training.shape[1]
        if training.columns:
            self.feature_names_in_ = np.array(training.columns, dtype=object)
        self.dual_coef_ = np.zeros((*coef.shape[1:], training.shape[0]))
        self.dual_coef_[..., training.kept] = coef.T
        self.intercept_ = float(self._bias + offset) if coef.ndim == 1 else self._bias + offset
        self.support_ = training.kept[support]
        self.certificate_ = jointly([fit.certificate for fit in fits])
        return offset


def _encode_all(y: Any, rows: int) -> tuple[NDArray[Any], Indices]:
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None. Give the labels.")
    classes, codes = encode(y, rows)
    if (codes < 0).any():
        raise InputError(
            f"y has no label (None or NaN) at row {codes.argmin()}. Give labelled rows only, "
            "or use ActiveLearner to choose rows to label."
        )
    return classes, codes
