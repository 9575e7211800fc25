"""What a learner can tell of its model, and that in words. `estimate.py` works the figures out."""

from collections.abc import Sequence
from typing import NamedTuple

from ..labels import Label
from ..strategies.default.find import outlook
from .confusion import Ranges, class_table, format_label

MIN_LABELS = 20
LEARNT = 0.5  # The least recall of a class that counts as learnt.
RARE = 0.05
STEADY, MOVING = 0.01, 0.05  # Bounds on `changed`.
CLASSES_NAMED = 5


class Assessment(NamedTuple):
    """What `ActiveLearner.assess` estimates, for rows like the pool's. Print it to have it in words.

    With too few labels to tell, it is not settled and every figure but `labels` is None. For `find`, it has
    `labels` and the fields from `target` to `draws_needed`. A skipped row may be a target.

    Attributes
    ----------
    labels : int
        How many it rests on.
    accuracy : float
        The likely share of right predictions.
    low, high : float
        A range meant to hold the true accuracy nine times in ten.
    changed : float
        The share of predictions that change when a fifth of the labels is left out.
    cross_validated : float
        The accuracy on held-out labels, which is fair only if the rows were drawn at random.
    baseline : float
        The accuracy of always answering `commonest`.
    recall : dict from class to float
        The share of its rows that are found; None while it has too few labels to tell.
    precision : dict from class to float
        The share of its predictions that are right; None if it is never predicted.
    settled : bool
        Whether every class is learnt, and more labels hardly move any.
    commonest : label
        The class that probably has the most rows.
    may_be_guessing : bool
        Whether the model cannot yet be told from guessing. If so, `low` allows for that.
    moving : tuple of labels
        The classes that gain or lose many of their rows when a fifth of the labels is left out.
    rare : tuple of labels
        The classes that seem to have under 5% of the rows, rarest first.
    target : label
        What `find` looks for.
    found : int
        How many rows have that label.
    left : float
        The model's estimate of how many more there are; None while it has too few labels to tell.
    recall_at_least : float
        The share of all such rows that has been found, at least. In 95% of runs it is never too high.
    left_low, left_high : int
        A range meant to hold the true number left four times in five.
    drawn : int
        How many rows were drawn at random. `recall_at_least` rests on these alone.
    draws_needed : int
        How many more would bring it to 0.9, if none is a target; None if too many rows are skipped.
    uncovered : float
        The share of the unlabelled rows that the labelled ones do not cover, or 0 if it may be chance. The
        ranges allow for it, and the model has not settled.
    recall_range, precision_range : dict from class to (float, float)
        Ranges meant to hold each true figure four times in five or more; None where the figure is.

    Examples
    --------
    >>> import numpy as np
    >>> from refal import ActiveLearner
    >>> X = np.r_[np.linspace(0, 1, 30), np.linspace(9, 10, 10)].reshape(40, 1)
    >>> print(ActiveLearner(X, ["ham"] * 30 + ["spam"] * 10, "uncertain").assess())
    Accuracy is probably about 99% (97% to 100%). Always answering ham would score about 75%.
    class              recall           precision
    ham    100% (96% to 100%)  100% (96% to 100%)
    spam   100% (88% to 100%)  100% (88% to 100%)
    Settled. More labels hardly move it: 0.0% of predictions change without a fifth of the labels.
    """

    labels: int
    accuracy: float | None = None
    low: float | None = None
    high: float | None = None
    changed: float | None = None
    cross_validated: float | None = None
    baseline: float | None = None
    recall: dict[Label, float | None] | None = None
    precision: dict[Label, float | None] | None = None
    settled: bool = False
    commonest: Label | None = None
    may_be_guessing: bool = False
    moving: tuple[Label, ...] = ()
    rare: tuple[Label, ...] = ()
    target: Label | None = None
    found: int | None = None
    left: float | None = None
    recall_at_least: float | None = None
    left_low: int | None = None
    left_high: int | None = None
    drawn: int | None = None
    draws_needed: int | None = None
    uncovered: float | None = None
    recall_range: Ranges | None = None
    precision_range: Ranges | None = None

    def __str__(self) -> str:
        if self.found is not None:
            return _findings(self)
        if self.accuracy is None or self.changed is None:
            return (
                f"Too few labels to tell how good the model is: that takes {MIN_LABELS}, with two or more "
                "in each of two classes."
            )
        lines = [
            f"Accuracy is probably about {min(self.accuracy, 0.99):.0%} ({self.low:.0%} to {self.high:.0%})."
        ]
        if self.baseline is not None:
            baseline = f"{min(self.baseline, 0.99):.0%}"
            score = (
                f"the same, {baseline}" if abs(self.accuracy - self.baseline) < 0.005 else f"about {baseline}"
            )
            lines[0] += f" Always answering {format_label(self.commonest)} would score {score}."
        if self.recall and self.precision:
            ranges = self.recall_range or {}, self.precision_range or {}
            lines.append(class_table(self.recall, self.precision, *ranges))
        if reasons := unsettled_because(self):
            return "\n".join([*lines, "Not settled. " + "\n".join(reasons)])
        return "\n".join([*lines, f"Settled. More labels hardly move it: {_changes(self.changed)}"])


def _findings(told: Assessment) -> str:
    found = f"Found {told.found} labelled {format_label(told.target)} in {told.labels} labels."
    if not told.found or told.recall_at_least is None:
        return found
    if told.left is None:
        left = "Too few labels to estimate how many are left."
    else:
        about = "no" if told.left < 0.5 else f"about {float(f'{round(told.left):.2g}'):,.0f}"
        span = f" ({told.left_low:,} to {told.left_high:,})" if told.left_high else ""
        left = f"The model expects {about} more{span}."
    percent = int(100 * told.recall_at_least + 1e-9)  # A bound is rounded down.
    lines = [f"{found} {left}", f"With 95% confidence, at least {percent}% of them all are found."]
    if told.drawn:
        lines.append(f"Rows drawn at random: {told.drawn:,}. {outlook(told.draws_needed)}".strip())
    elif told.draws_needed:
        lines.append("To show more, rows will be drawn at random once the ranking runs dry.")
    return "\n".join(lines)


def unsettled_because(told: Assessment) -> list[str]:
    """Return a sentence for each reason to go on labelling."""
    recall, precision = told.recall or {}, told.precision or {}
    never = [label for label, share in precision.items() if share is None]
    predicted = {label: share for label, share in recall.items() if label not in never}
    unknown = [label for label, share in predicted.items() if share is None]
    unlearnt = [label for label, share in predicted.items() if share is not None and share < LEARNT]
    reasons = []
    if told.uncovered:
        reasons.append(
            f"The labelled rows are unlike {told.uncovered:.0%} of the rest, so the accuracy may be far "
            "lower. Label rows from all over the table."
        )
    if told.may_be_guessing:
        reasons.append("The model cannot yet be told from guessing.")
    if never:
        reasons.append(f"{_subject(never)} never predicted.")
    if unknown:
        reasons.append(f"{_subject(unknown)} too seldom labelled for the recall to be known.")
    if unlearnt:
        reasons.append(f"{_subject(unlearnt)} not learnt yet, with a recall under {LEARNT:.0%}.")
    if told.changed is not None and told.changed >= STEADY:
        how_far = " a little" if told.changed < MOVING else ""
        reasons.append(f"More labels still move it{how_far}: {_changes(told.changed)}")
    elif told.moving:
        reasons.append(f"{_subject(told.moving)} still moving.")
    return reasons


def _changes(changed: float) -> str:
    return f"{changed:.1%} of predictions change without a fifth of the labels."


def _subject(labels: Sequence[Label]) -> str:
    names = [format_label(label) for label in labels]
    if len(names) == 1:
        return f"Class {names[0]} is"
    if len(names) > CLASSES_NAMED:
        names[CLASSES_NAMED - 1 :] = [f"{len(names) - CLASSES_NAMED + 1} others"]
    return f"Classes {', '.join(names[:-1])} and {names[-1]} are"
