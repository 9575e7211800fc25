"""Where scikit-learn's conventions call for its own classes. refal never imports it."""

import inspect
import sys
import warnings
from typing import Any

from ..errors import InputError, InputTypeError, NotFittedError

# For each method, what it wants done with each of its further arguments.
Requests = dict[str, dict[str, bool | str | None]]


def classifier_tags(multiclass: bool, precomputed: bool) -> Any:
    utils = sys.modules["sklearn.utils"]  # Only scikit-learn asks for tags.
    return utils.Tags(
        estimator_type="classifier",
        target_tags=utils.TargetTags(required=True),
        classifier_tags=utils.ClassifierTags(multi_class=multiclass),
        input_tags=utils.InputTags(sparse=True, pairwise=precomputed),
    )


def unset_requests(model: Any) -> Requests:
    """Return None, which is scikit-learn's "not said", for all that `fit` and `score` take after X and y."""
    arguments = {method: inspect.signature(getattr(model, method)).parameters for method in ("fit", "score")}
    return {method: dict.fromkeys(list(names)[2:]) for method, names in arguments.items()}


def with_requests(requests: Requests, method: str, changes: dict[str, Any]) -> Requests:
    """Return a copy of `requests` with the changes, checked, made for one method."""
    for name, request in changes.items():
        if name not in requests[method]:
            raise InputTypeError(f"{method} takes no {name!r}. Request one of {list(requests[method])}.")
        if not (request.isidentifier() if isinstance(request, str) else isinstance(request, bool | None)):
            raise InputError(f"The request for {name} must be True, False, None or a name, not {request!r}.")
    return requests | {method: requests[method] | changes}


def metadata_request(owner: str, requests: Requests) -> Any:
    theirs = sys.modules.get("sklearn.utils.metadata_routing")
    if theirs is None:
        raise InputError("get_metadata_routing returns an object of scikit-learn's. Import sklearn first.")
    routing = theirs.MetadataRequest(owner=owner)
    for method, arguments in requests.items():
        for name, request in arguments.items():
            getattr(routing, method).add_request(param=name, alias=request)
    return routing


def not_fitted_error() -> type[Exception]:
    """Return an error that either library's `except NotFittedError` catches."""
    theirs = sys.modules.get("sklearn.exceptions")
    return type("NotFittedError", (NotFittedError, theirs.NotFittedError), {}) if theirs else NotFittedError


def warn_if_column(y: Any) -> None:
    theirs = sys.modules.get("sklearn.exceptions")
    if theirs and getattr(y, "ndim", 1) == 2:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, theirs.DataConversionWarning, stacklevel=4)
