"""Where scikit-learn's conventions call for its own classes. refal never imports it."""

import sys
import warnings
from typing import Any

from ..errors import NotFittedError


def classifier_tags(multiclass: bool, precomputed: bool) -> Any:
    utils = sys.modules["sklearn.utils"]  # Only scikit-learn asks for tags.
    return utils.Tags(
        estimator_type="classifier",
        target_tags=utils.TargetTags(required=True),
        classifier_tags=utils.ClassifierTags(multi_class=multiclass),
        input_tags=utils.InputTags(sparse=True, pairwise=precomputed),
    )


def not_fitted_error() -> type[Exception]:
    """Return an error that either library's `except NotFittedError` catches."""
    theirs = sys.modules.get("sklearn.exceptions")
    return type("NotFittedError", (NotFittedError, theirs.NotFittedError), {}) if theirs else NotFittedError


def warn_if_column(y: Any) -> None:
    theirs = sys.modules.get("sklearn.exceptions")
    if theirs and getattr(y, "ndim", 1) == 2:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, theirs.DataConversionWarning, stacklevel=4)
