"""One class against the rest. Two classes need one model, and its scores are a vector, not a matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._numerics.arrays import Array, Indices


def one_against_rest(codes: Indices, classes: int) -> list[Array]:
    """Return the ±1 labels of each model. With two classes, the later one is positive."""
    return [np.where(codes == code, 1.0, -1.0) for code in ([1] if classes == 2 else range(classes))]


def side_by_side(per_model: Sequence[Any]) -> Any:
    """Return the one model's value, or all the models' along a last axis."""
    return per_model[0] if len(per_model) == 1 else np.stack(per_model, axis=-1)


def winners(scores: Array) -> Indices:
    """Return each row's predicted class. A decision value of exactly 0 is positive."""
    return (scores >= 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)


def margins(scores: Array) -> Array:
    """Return |f| for two classes; for more, half the gap between the two largest scores."""
    if scores.ndim == 1:
        return np.abs(scores)
    top = np.partition(scores, -2, axis=1)
    return (top[:, -1] - top[:, -2]) / 2
