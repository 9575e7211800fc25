"""What the estimators share: parameters, input checks, and the model Σ coef_i·K(x_i, z) + b."""

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._numerics.arrays import Array, Indices, Matrix, stack_rows
from ..certificates import Certificate, jointly
from ..errors import InputError
from ..inputs import check_choice
from ..kernel_settings import KernelSettings
from ..kernels import Linear
from ..kernels.gram import CachedGram
from ..multiclass import (
    count_labels,
    encode,
    one_against_rest,
    refuse_continuous,
    side_by_side,
    too_many_classes,
    winners,
)
from . import scikit
from .checks import check_column_names, check_matrix, check_weights, column_names

Self = TypeVar("Self", bound="KernelClassifier")


class Fitted(Protocol):
    """The result of any solver here."""

    @property
    def coef(self) -> Array: ...
    @property
    def bias(self) -> float: ...
    @property
    def certificate(self) -> Certificate: ...


class Training(NamedTuple):
    """Checked input. K covers the rows of X that have weight, and then the further tables."""

    K: CachedGram
    signs: list[Array]  # The ±1 labels of each one-against-the-rest model.
    weights: Array
    further_rows: list[int]
    classes: NDArray[Any]
    kept: Indices  # Where K's rows are among all the rows given.
    shape: tuple[int, int]  # Of all the rows given.
    columns: list[str] | None


class KernelClassifier:
    """The base of every estimator."""

    kernel: Any
    gamma: float | None
    degree: int
    coef0: float
    _multiclass = True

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
        return scikit.classifier_tags(self._multiclass, self.kernel == "precomputed")

    def decision_function(self, X: Any) -> Array:
        """Return f for each row.

        Parameters
        ----------
        X : table of shape (rows, features)

        Returns
        -------
        array of shape (rows,) for two classes, or (rows, classes) for more
        """
        if not hasattr(self, "certificate_"):
            raise scikit.not_fitted_error()(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        check_column_names(X, self._columns, "X")
        Z = check_matrix(X, "X", empty=True)
        if Z.shape[0] == 0:
            return np.zeros((0, *self._coef.shape[1:]))
        if Z.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {Z.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the columns that it was fitted on."
            )
        return self._kernel.evaluate(Z, self._points, self._coef) + self._bias  # type: ignore[no-any-return]

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the predicted label of each row.

        Parameters
        ----------
        X : table of shape (rows, features)

        Returns
        -------
        array of shape (rows,)
        """
        codes = winners(self.decision_function(X))
        return self.classes_[codes]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows predicted rightly.

        Parameters
        ----------
        X : table of shape (rows, features)
        y : labels of shape (rows,)
        sample_weight : array of shape (rows,), optional

        Returns
        -------
        float
        """
        predicted = self.predict(X)
        classes, codes = _encode_all(y, len(predicted))
        weights = check_weights(sample_weight, len(predicted))
        return float(np.average(predicted.astype(object) == classes.astype(object)[codes], weights=weights))

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, free_bias: bool = True, **further: Any
    ) -> Training:
        settings = KernelSettings(self.kernel, self.gamma, self.degree, self.coef0)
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
        scikit.warn_if_column(y)
        weights = check_weights(sample_weight, n)
        self._check_classes(classes, codes, weights)

        rows = stack_rows([X, *tables]) if tables else X
        kernel = settings.build(rows if self.kernel == "precomputed" else X, None, weights, free_bias)
        weighty = weights > 0
        kept = np.concatenate([np.flatnonzero(weighty), np.arange(n, rows.shape[0])])
        points = kernel.transform(rows)
        K = CachedGram(kernel, points if weighty.all() else points[kept])
        signs = one_against_rest(codes[weighty], len(classes))
        return Training(
            K, signs, weights[weighty], [t.shape[0] for t in tables], classes, kept, rows.shape, names
        )

    def _check_classes(self, classes: NDArray[Any], codes: Indices, weights: Array) -> None:
        if len(classes) < 2:
            raise InputError(f"y has one class, {count_labels(classes, codes)}. Give rows of at least two.")
        refuse_continuous(classes.tolist())
        if len(classes) > 2 and not self._multiclass:
            raise too_many_classes(type(self).__name__, classes, codes)
        weightless = classes[np.bincount(codes, weights) == 0].tolist()
        if weightless:
            raise InputError(
                f"sample_weight is zero on all of class {weightless[0]!r}. Give it weight, or drop its rows."
            )

    def _keep(self, training: Training, fits: Sequence[Fitted]) -> Any:
        """Store the fits, and return the number that turns a solver's bias into `intercept_`."""
        K = training.K
        coef = side_by_side([fit.coef for fit in fits])
        support = np.flatnonzero(coef if coef.ndim == 1 else coef.any(axis=1))
        self._kernel, self._points, self._coef = K.kernel, K.points[support], coef[support]
        self._bias = side_by_side([fit.bias for fit in fits])
        # A linear kernel was centred on c, and wᵀ(z − c) + b = wᵀz + (b − wᵀc).
        offset = 0.0
        if isinstance(K.kernel, Linear):
            self.coef_ = (self._points.T @ self._coef).T
            offset = -self.coef_ @ K.kernel.scaling.shift
        else:
            vars(self).pop("coef_", None)
        self.classes_, self.n_features_in_ = training.classes, training.shape[1]
        self._columns = training.columns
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
