"""Predictions against labels: accuracy, recall and precision from a confusion table, counted or estimated."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import scipy

from .._base.messages import align, escape_controls
from .._numerics.arrays import Array, Indices
from ..labels import Label, winners
from .held_out import as_logits

CLASSES_SHOWN = 12

Figure = TypeVar("Figure")
Shares = Mapping[Label, float | None]
Range = tuple[float, float]
Ranges = dict[Label, Range | None]


class Predictions(NamedTuple):
    """Each row's predicted class. The scores are not kept, since many classes would fill the memory."""

    codes: Indices  # Positions among the classes.
    probability: Array | None  # Of the predicted class.
    mistakes: dict[int, Label]  # The prediction where it is not the label. The lowest-scored label is first.
    notices: list[str]

    @classmethod
    def of(
        cls,
        parts: Iterable[Array],
        probabilities: Callable[[Array], Array | None],
        classes: Sequence[Label],
        labels: Mapping[int, Label],
        notices: list[str],
    ) -> "Predictions":
        """Reduce the scores of successive rows as they come. `labels` has those rows that are labelled."""
        code = {label: index for index, label in enumerate(classes)}
        codes: list[int] = []
        largest = []
        label_logit = {}
        for scores in parts:
            logits = as_logits(scores)
            for position, winner in enumerate(winners(scores).tolist()):
                label = labels.get(len(codes))
                if label is not None and label != classes[winner]:
                    label_logit[len(codes)] = logits[position, code[label]] if label in code else -np.inf
                codes.append(winner)
            if (per_class := probabilities(scores)) is not None:
                largest.append(per_class.max(axis=1))
        mistakes = {row: classes[codes[row]] for row in sorted(label_logit, key=label_logit.__getitem__)}
        return cls(np.array(codes, np.intp), np.concatenate(largest) if largest else None, mistakes, notices)


class Confusion(NamedTuple):
    """`rows[i, j]` rows of `classes[i]` are predicted as `classes[j]`."""

    classes: Sequence[Label]
    rows: Array

    @classmethod
    def counted(cls, labels: Sequence[Label], predicted: Sequence[Label]) -> "Confusion":
        # A second file may have a word among classes that are numbers.
        classes = sorted({*labels, *predicted}, key=lambda label: (isinstance(label, str), label))
        code = {label: index for index, label in enumerate(classes)}
        rows = np.zeros((len(classes), len(classes)))
        np.add.at(rows, ([code[label] for label in labels], [code[label] for label in predicted]), 1)
        return cls(classes, rows)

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
        return self._per_class(_share, axis=1)

    @property
    def precision(self) -> dict[Label, float | None]:
        """None for a class that is never predicted."""
        return self._per_class(_share, axis=0)

    def _per_class(self, figure: Callable[[float, float], Figure], axis: int) -> dict[Label, Figure | None]:
        entries = zip(self.classes, np.diagonal(self.rows), self.rows.sum(axis=axis), strict=True)
        return {label: figure(right, total) if total else None for label, right, total in entries}

    def report(self) -> str:
        """Return the figures of a table that was counted, with Wilson's intervals, and its counts."""
        low, high = wilson(self.rows.trace(), self.rows.sum())
        ranges = self._per_class(wilson, axis=1), self._per_class(wilson, axis=0)
        return (
            f"accuracy is {self.accuracy:.1%} ({low:.0%} to {high:.0%}). "
            f"Always answering {format_label(self.commonest)} would score {self.baseline:.1%}.\n"
            f"{class_table(self.recall, self.precision, *ranges)}\n{self._counts()}"
        )

    def _counts(self) -> str:
        """Lay out every count or, where that would be too wide to read, the commonest mistakes."""
        names = list(map(format_label, self.classes))
        counts = self.rows.astype(int)
        if len(names) <= CLASSES_SHOWN:
            rows = [[name, *map(str, row)] for name, row in zip(names, counts, strict=True)]
            return align([["label \\ predicted", *names], *rows])
        mistakes = sorted(((i, j) for i, j in np.argwhere(counts) if i != j), key=lambda cell: -counts[cell])
        rows = [[names[i], names[j], str(counts[i, j])] for i, j in mistakes[:CLASSES_SHOWN]]
        return "The commonest mistakes:\n" + align([["label", "predicted", "rows"], *rows], text_columns=2)


def _share(right: float, total: float) -> float:
    return float(right / total)


def wilson(right: float, total: float) -> Range:
    """Return Wilson's 90% interval of a proportion."""
    z = scipy.special.ndtri(0.95)
    centre = right + z**2 / 2
    reach = z * np.sqrt(right * (total - right) / total + z**2 / 4)
    low, high = (np.array([centre - reach, centre + reach]) / (total + z**2)).clip(0, 1).tolist()
    return low, high


def class_table(recall: Shares, precision: Shares, recall_range: Ranges, precision_range: Ranges) -> str:
    """Lay out each class's figures. Of many classes, only those with the least recall are shown."""
    shown = set(sorted(recall, key=lambda label: recall[label] or 0)[:CLASSES_SHOWN])
    rows = [["class", "recall", "precision"]]
    for label in filter(shown.__contains__, recall):
        found = _percent(recall[label], recall_range.get(label)) or "unknown"
        right = _percent(precision[label], precision_range.get(label)) or "never predicted"
        rows.append([format_label(label), found, right])
    hidden = len(recall) - len(shown)
    return f"{align(rows)}\nThe recall of the other {hidden} is no lower." if hidden else align(rows)


def format_label(text: object) -> str:
    """Return a label or an identifier for one line of a terminal."""
    return " ".join(escape_controls(str(text)).split())


def _percent(share: float | None, ends: Range | None) -> str:
    if share is None:
        return ""
    return f"{share:.0%} ({ends[0]:.0%} to {ends[1]:.0%})" if ends else f"{share:.0%}"
