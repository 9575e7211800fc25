"""Classes as codes, and one class against the rest.

Two classes need one model, and its scores are a vector, not a matrix.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._numerics.arrays import Array, Indices
from .errors import InputError
from .labels import Label, as_labels, sorted_classes

HELD_SCORES = 2**22  # 34 MB. More are made in parts, where only a summary of each row is wanted.


def refuse_continuous(classes: Sequence[Label]) -> None:
    """Raise if y looks like a measurement, which would make a class of every row."""
    if len(classes) > 2 and any(isinstance(label, float) and label % 1 for label in classes):
        raise InputError("Unknown label type: y is continuous. Give classes as text or whole numbers.")


def encode(y: Any, rows: int, name: str = "y") -> tuple[NDArray[Any], Indices]:
    """Return the classes in order, and each row's position among them, or −1 if it is unlabelled."""
    labels = as_labels(y, rows, name)
    classes = sorted_classes(labels, name)
    code: dict[Label | None, int] = {None: -1} | {label: index for index, label in enumerate(classes)}
    return np.array(classes), np.fromiter(map(code.__getitem__, labels), np.intp, rows)


def count_labels(classes: Iterable[Any], codes: Indices) -> str:
    """Return text such as "'ham' (7), 'spam' (6)"."""
    labels = np.array(list(classes)).tolist()
    counts = np.bincount(codes[codes >= 0], minlength=len(labels))
    return ", ".join(f"{label!r} ({count})" for label, count in zip(labels, counts, strict=True))


def too_many_classes(who: str, classes: Iterable[Any], codes: Indices) -> InputError:
    """Return the error of a two-class method that was given more."""
    return InputError(
        f"Only binary classification is supported. {who} takes two classes, but the labels are "
        f"{count_labels(classes, codes)}. Correct any slip, or use a method for more than two classes."
    )


def one_against_rest(codes: Indices, classes: int) -> list[Array]:
    """Return the ±1 labels of each model.

    Parameters
    ----------
    codes : ndarray of shape (rows,)
        Each row's class, as 0, 1, 2, …
    classes : int
        How many there are. Two need one model, in which the later class is positive.

    Returns
    -------
    list of ndarray of shape (rows,)

    Examples
    --------
    >>> [y.tolist() for y in one_against_rest(np.array([0, 1, 1]), 2)]
    [[-1.0, 1.0, 1.0]]
    """
    return [np.where(codes == code, 1.0, -1.0) for code in ([1] if classes == 2 else range(classes))]


def side_by_side(per_model: Sequence[Any]) -> Any:
    """Return the one model's value, or all the models' along a last axis."""
    return per_model[0] if len(per_model) == 1 else np.stack(per_model, axis=-1)


def row_parts(rows: int, classes: int) -> list[slice]:
    """Cut the rows into one part or more, so that the scores of each take bounded memory."""
    height = max(1, HELD_SCORES // classes)
    return [slice(first, first + height) for first in range(0, max(1, rows), height)]


def per_class(scores: Array) -> Array:
    """Return a column for each class. The vector of two classes is the later one's lead over 0."""
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores


def winners(scores: Array) -> Indices:
    """Return each row's predicted class. A decision value of exactly 0 is positive."""
    return (scores >= 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)


def margins(scores: Array) -> Array:
    """Return |f| for two classes; for more, half the gap between the two largest scores.

    Parameters
    ----------
    scores : ndarray of shape (rows,), or (rows, classes) for more than two
        Values of f.

    Returns
    -------
    ndarray of shape (rows,)

    Examples
    --------
    >>> margins(np.array([-2.0, 0.5])).tolist(), margins(np.array([[3.0, -1.0, 2.0]])).tolist()
    ([2.0, 0.5], [0.5])
    """
    if scores.ndim == 1:
        return np.abs(scores)
    top = np.partition(scores, -2, axis=1)
    return (top[:, -1] - top[:, -2]) / 2
