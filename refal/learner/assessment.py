"""An estimate of a model's accuracy, and its wording. The method is refal's own, and in neither source.

Rows that a strategy chose are the hard ones, so cross-validation on them is far too pessimistic. What they do
show is how often a prediction of a given confidence is right. Summed over the pool, those probabilities
make the expected confusion table.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._numerics.arrays import Array, Indices
from ..labels import Label, winners
from ..strategies import Model, Pool, Strategy
from ..strategies.default.find import outlook
from . import held_out
from .confusion import Confusion, Range, Ranges, Shares, class_table, format_label
from .familiar import MOST, NOTABLE, shifted, uncovered

MIN_LABELS = 20
LEARNT = 0.5  # The least recall of a class that counts as learnt.
RARE = 0.05  # A class with a smaller share of the rows is rare.
STEADY, MOVING = 0.01, 0.05  # Bounds on `changed`.
STEADY_CLASS = 0.1  # The share of its rows that a class may gain or lose without a fifth of the labels.
ENOUGH_UNLABELLED = 50  # With this many in the sample, `changed` is counted on unlabelled rows alone.
CLASSES_NAMED = 5

RANGE_PER_LABEL, RANGE_FLOOR = 1.1, 0.05  # On the scale arcsin √accuracy, where the variance is constant.
GUESSING = 0.02  # Above this probability, the range reaches down to guessing.
# A rule that never checks its confident rows stops asking where labels happen to agree. Held-out labels then
# seem to confirm the model: on coin tosses, ln P(guessing) falls as far as about −1.5·√labels.
UNCHECKED_RANGE, UNCHECKED_EVIDENCE = 1.3, 1.5
TOP_ROWS = 1.2  # Rows per label. Someone who labels from the top of the table may pass over a few.
AT_THE_TOP = 0.8  # Of the labels. A few from further down do not make up for the order of the rest.
UNSEEN_PER_SINGLETON = 0.7  # Classes with one label suggest others with none. Good–Turing would have 1.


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
    notices : tuple of str
        Warnings about the table's columns, such as an array's row number, which may inflate the figures.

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
    notices: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.notices:
            return "\n".join([str(self._replace(notices=())), *self.notices])
        if self.found is not None:
            return _findings(self)
        if self.accuracy is None or self.changed is None:
            return (
                f"Too few labels to tell how good the model is: that takes {MIN_LABELS}, with two or more "
                "in each of two classes."
            )
        accuracy = min(self.accuracy, 0.99)
        lines = [f"Accuracy is probably about {accuracy:.0%} ({self.low:.0%} to {self.high:.0%})."]
        if self.baseline is not None:
            baseline = f"{min(self.baseline, 0.99):.0%}"
            nearly = "the same," if abs(self.accuracy - self.baseline) < 0.005 else "about"
            lines[0] += f" Always answering {format_label(self.commonest)} would score {nearly} {baseline}."
        if self.recall and self.precision:
            ranges = self.recall_range or {}, self.precision_range or {}
            lines.append(class_table(self.recall, self.precision, *ranges))
        if reasons := _unsettled_because(self):
            return "\n".join([*lines, "Not settled. " + "\n".join(reasons)])
        return "\n".join([*lines, f"Settled. More labels hardly move it: {_changes(self.changed)}"])


def _findings(result: Assessment) -> str:
    """Return the assessment of a search in words."""
    found = f"Found {result.found} labelled {format_label(result.target)} in {result.labels} labels."
    if not result.found or result.recall_at_least is None:
        return found
    if result.left is None:
        left = "Too few labels to estimate how many are left."
    else:
        about = "no" if result.left < 0.5 else f"about {float(f'{round(result.left):.2g}'):,.0f}"
        span = f" ({result.left_low:,} to {result.left_high:,})" if result.left_high else ""
        left = f"The model expects {about} more{span}."
    percent = int(100 * result.recall_at_least + 1e-9)  # A bound is rounded down.
    lines = [f"{found} {left}", f"With 95% confidence, at least {percent}% of them all are found."]
    if result.drawn:
        lines.append(f"Rows drawn at random: {result.drawn:,}. {outlook(result.draws_needed)}".strip())
    elif result.draws_needed:
        lines.append("To show more, rows will be drawn at random once the ranking runs dry.")
    return "\n".join(lines)


def _unsettled_because(result: Assessment) -> list[str]:
    """Return a sentence for each reason to go on labelling."""
    never = [label for label, share in (result.precision or {}).items() if share is None]
    predicted = {label: share for label, share in (result.recall or {}).items() if label not in never}
    unknown = [label for label, share in predicted.items() if share is None]
    unlearnt = [label for label, share in predicted.items() if share is not None and share < LEARNT]
    reasons = []
    if result.uncovered:
        reasons.append(
            f"The labelled rows are unlike {result.uncovered:.0%} of the rest, so the accuracy may be far "
            "lower. Label rows from all over the table."
        )
    if result.may_be_guessing:
        reasons.append("The model cannot yet be told from guessing.")
    if never:
        reasons.append(f"{_subject(never)} never predicted.")
    if unknown:
        reasons.append(f"{_subject(unknown)} too seldom labelled for the recall to be known.")
    if unlearnt:
        reasons.append(f"{_subject(unlearnt)} not learnt yet, with a recall under {LEARNT:.0%}.")
    if result.changed is not None and result.changed >= STEADY:
        how_far = " a little" if result.changed < MOVING else ""
        reasons.append(f"More labels still move it{how_far}: {_changes(result.changed)}")
    elif result.moving:
        reasons.append(f"{_subject(result.moving)} still moving.")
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


def assess(pool: Pool, strategy: Strategy) -> Assessment:
    """Assess the strategy's model on the pool's labels, which stay as they are."""
    labels = len(pool.labels)
    if findings := strategy.rule.search_findings(pool):
        return Assessment(labels, **findings)
    if labels < MIN_LABELS:
        return Assessment(labels)
    if not held_out.can_hold_out(pool):
        return Assessment(labels, rare=_rare(pool, np.bincount(pool.codes)))
    model = strategy.learner
    items = held_out.items_of(pool)
    held = held_out.held_out(pool, model)
    calibration = held_out.calibrate(pool, model, held)
    scores = model.scores_on_rows(pool, items.sample)
    predicted = winners(scores)
    unseen = pool.is_unlabelled[items.sample]

    # The model was fitted to the labelled rows, so their held-out predictions are counted instead.
    counted = np.zeros((len(pool.classes), len(pool.classes)))
    np.add.at(counted, (pool.codes[held.positions], held.predicted), items.weights[held.positions])
    table = counted * items.per_class.sum() / counted.sum()
    if unseen.any():
        expected = np.zeros_like(table)
        np.add.at(expected, predicted[unseen], calibration.probabilities(held_out.as_logits(scores[unseen])))
        table += (pool.size - labels) * (expected.T / unseen.sum())
    confusion = Confusion(pool.classes, table)
    # Rows of a class with no label yet are all wrong.
    missed = UNSEEN_PER_SINGLETON * np.mean(unseen) * np.sum(items.per_class == 1) / items.per_class.sum()
    accuracy = confusion.accuracy * (1 - float(missed))

    checked = strategy.rule.explores or not unseen.any()
    outside = _outside(pool, items.sample[unseen], checked) if strategy.has_columns and unseen.any() else 0.0
    unknown = outside * float(np.mean(unseen))  # The share of the pool that the labels do not cover.
    # That share counts as guessed, among twice the classes: it may well hold some that have no label.
    guessed = accuracy - unknown * max(accuracy - 1 / (2 * len(pool.classes)), 0)
    low, high = _range(guessed, accuracy, counted.sum(), checked)
    ruled_out = GUESSING if checked else math.exp(-UNCHECKED_EVIDENCE * math.sqrt(counted.sum()))
    may_be_guessing = bool(calibration.guessing > ruled_out)
    if may_be_guessing:
        by_chance = calibration.frequencies @ table.sum(axis=0) / table.sum()
        low = min(low, _around(by_chance, RANGE_FLOOR)[0])

    recall = confusion.recall
    precision = confusion.precision
    for label, count in zip(pool.classes, items.per_class, strict=True):
        if count < held_out.ITEMS_TO_JUDGE and precision[label] is not None:
            recall[label] = None
    per_prediction = np.bincount(held.predicted, minlength=len(pool.classes)).clip(1, items.per_class)
    result = Assessment(
        labels,
        accuracy,
        low,
        high,
        cross_validated=Confusion(pool.classes, counted).accuracy,
        baseline=confusion.baseline * (1 - float(missed)),
        recall=recall,
        precision=precision,
        commonest=confusion.commonest,
        may_be_guessing=may_be_guessing,
        rare=_rare(pool, table.sum(axis=1)),
        uncovered=outside,
        recall_range=_class_ranges(recall, items.per_class, unknown, checked),
        precision_range=_class_ranges(precision, per_prediction, unknown, checked),
    )
    # With leave-one-out scores nothing was refitted yet. One fold is enough, unless it decides `settled`.
    folds = held_out.folds_needed(pool)
    changed, moving = _movement(pool, model, predicted, folds[:1])
    if held.guessing is None or (changed < 2 * STEADY and not _unsettled_because(result)):
        changed, moving = _movement(pool, model, predicted, folds)
    result = result._replace(changed=changed, moving=moving)
    return result._replace(settled=not _unsettled_because(result))


def _outside(pool: Pool, unlabelled: Indices, checked: bool) -> float:
    """Return the share of these rows that the labelled ones do not cover."""
    labelled = pool.X[pool.labelled]
    others = pool.X[unlabelled]
    # A rule that keeps to the boundary leaves rows outside its labels by design, though seldom most.
    outside = uncovered(labelled, others, NOTABLE if checked else MOST)
    at_top = np.flatnonzero(pool.labelled < min(TOP_ROWS * len(pool.labels), pool.size / 2))
    if len(at_top) < AT_THE_TOP * len(pool.labels):
        return outside
    return max(outside, shifted(labelled[at_top], others))


def _rare(pool: Pool, rows: Array | Indices) -> tuple[Label, ...]:
    """Return the rare classes, rarest first, given each class's number of rows."""
    rarest_first = np.argsort(rows, kind="stable")
    return tuple(pool.classes[code] for code in rarest_first if rows[code] < RARE * rows.sum())


def _class_ranges(shares: Shares, labels: Indices, unknown: float, checked: bool) -> Ranges:
    """Return each class's range. In the `unknown` share of the pool, its figure may be anything."""
    ranges: Ranges = dict.fromkeys(shares)
    for (label, share), count in zip(shares.items(), labels, strict=True):
        if share is not None:
            least = share * (1 - unknown)
            ranges[label] = _range(least, least + unknown, count, checked)
    return ranges


def _range(least: float, most: float, labels: float, checked: bool) -> Range:
    """Widen the span of a share by the error of an estimate from this many labels."""
    reach = math.hypot(RANGE_PER_LABEL / math.sqrt(labels), RANGE_FLOOR) * (1 if checked else UNCHECKED_RANGE)
    return _around(least, reach)[0], _around(most, reach)[1]


def _around(accuracy: float, reach: float) -> Range:
    angle = math.asin(math.sqrt(min(accuracy, 1.0)))
    return math.sin(max(angle - reach, 0)) ** 2, math.sin(min(angle + reach, math.pi / 2)) ** 2


def _movement(pool: Pool, model: Model, predicted: Indices, folds: range) -> tuple[float, tuple[Label, ...]]:
    """Return the share of the sample's predictions that change without a fold, and the classes that move."""
    unseen = pool.is_unlabelled[held_out.items_of(pool).sample]
    rows = unseen if np.count_nonzero(unseen) >= ENOUGH_UNLABELLED else slice(None)
    without = np.array([pool.fitted(held_out.WithoutFold(model, fold))[1][rows] for fold in folds])
    now = np.broadcast_to(predicted[rows], without.shape)
    differs = now != without
    stayed = np.bincount(now[~differs], minlength=len(pool.classes))
    moved = np.bincount(np.concatenate([now[differs], without[differs]]), minlength=len(pool.classes))
    moving = np.flatnonzero(moved > STEADY_CLASS * (moved + stayed))
    return float(differs.mean()), tuple(pool.classes[code] for code in moving)
