"""Classes as codes, and scores with a column for each class."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._numerics.arrays import Array, Indices
from .errors import InputError
from .labels import Label, as_labels, sorted_classes

HELD_SCORES = 2**22  # 34 MB. More are made in parts, where only a summary of each row is wanted.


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


def row_parts(rows: int, classes: int) -> list[slice]:
    """Cut the rows into one part or more, so that the scores of each take bounded memory."""
    height = max(1, HELD_SCORES // classes)
    return [slice(first, first + height) for first in range(0, max(1, rows), height)]


def per_class(scores: Array) -> Array:
    """Return a column for each class. The vector of two classes is the later one's lead over 0."""
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores
