"""Accuracy, recall and precision from a confusion table, whether it was counted or estimated."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from .._base.messages import align, escape_controls
from .._numerics.arrays import Array
from ..labels import Label

CLASSES_SHOWN = 12

Shares = Mapping[Label, float | None]
Range = tuple[float, float]
Ranges = dict[Label, Range | None]


class Confusion(NamedTuple):
    """`rows[i, j]` rows of `classes[i]` are predicted as `classes[j]`."""

    classes: Sequence[Label]
    rows: Array

    @classmethod
    def counted(cls, labels: Sequence[Label], predicted: Sequence[Label]) -> "Confusion":
        # A second file may have a word among classes that are numbers.
        classes = sorted({*labels, *predicted}, key=lambda label: (isinstance(label, str), label))
        code, rows = {label: index for index, label in enumerate(classes)}, np.zeros((len(classes),) * 2)
        np.add.at(rows, ([code[label] for label in labels], [code[label] for label in predicted]), 1)
        return cls(classes, rows)

    def interval(self) -> Range:
        """Return Wilson's 90% interval of the accuracy, for rows that were counted."""
        return _wilson(self.rows.trace(), self.rows.sum())

    def class_intervals(self) -> tuple[Ranges, Ranges]:
        """Return those of each class's recall, and of its precision."""
        recall, precision = (
            {
                label: _wilson(right, total) if total else None
                for label, right, total in zip(self.classes, np.diagonal(self.rows), totals, strict=True)
            }
            for totals in (self.rows.sum(axis=1), self.rows.sum(axis=0))
        )
        return recall, precision

    @property
    def accuracy(self) -> float:
        return min(float(self.rows.trace() / self.rows.sum()), 1.0)

    @property
    def commonest(self) -> Label:
        return self.classes[int(self.rows.sum(axis=1).argmax())]

    @property
    def baseline(self) -> float:
        """The accuracy of always answering the commonest class."""
        return float(self.rows.sum(axis=1).max() / self.rows.sum())

    @property
    def recall(self) -> dict[Label, float | None]:
        """None for a class that has no row."""
        return self._right_among(self.rows.sum(axis=1))

    @property
    def precision(self) -> dict[Label, float | None]:
        """None for a class that is never predicted."""
        return self._right_among(self.rows.sum(axis=0))

    def _right_among(self, totals: Array) -> dict[Label, float | None]:
        entries = zip(self.classes, np.diagonal(self.rows), totals, strict=True)
        return {label: float(right / total) if total else None for label, right, total in entries}


def _wilson(right: float, total: float) -> Range:
    z = scipy.special.ndtri(0.95)
    centre = right + z**2 / 2
    reach = z * np.sqrt(right * (total - right) / total + z**2 / 4)
    low, high = (np.array([centre - reach, centre + reach]) / (total + z**2)).clip(0, 1).tolist()
    return low, high


def class_table(recall: Shares, precision: Shares, recall_range: Ranges, precision_range: Ranges) -> str:
    """Lay out each class's figures. Of many classes, only those with the least recall are shown."""
    least = set(sorted(recall, key=lambda label: recall[label] or 0)[:CLASSES_SHOWN])
    rows = [
        [
            format_label(label),
            _percent(recall[label], recall_range.get(label)) or "unknown",
            _percent(precision[label], precision_range.get(label)) or "never predicted",
        ]
        for label in recall
        if label in least
    ]
    table = align([["class", "recall", "precision"], *rows])
    hidden = len(recall) - len(rows)
    return f"{table}\nThe recall of the other {hidden} is no lower." if hidden else table


def format_label(text: object) -> str:
    """Return a label or an identifier for one line of a terminal."""
    return " ".join(escape_controls(str(text)).split())


def _percent(share: float | None, ends: Range | None) -> str:
    if share is None:
        return ""
    return f"{share:.0%} ({ends[0]:.0%} to {ends[1]:.0%})" if ends else f"{share:.0%}"
