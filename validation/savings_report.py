"""The figures of `python -m validation savings`, as text and as a page."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from refal._numerics.arrays import Array
from refal._text import align
from refal.experiment import standard_error

BUDGET, BATCH, BASELINE = 100, 10, "margin"
LABELS = np.arange(BATCH, BUDGET + 1, BATCH)

Scores = Mapping[str, Array]  # By strategy, in percent: a row per split and a column per count of labels.
Rows = list[list[str]]


class Result(NamedTuple):
    """One table's curves, by batch size."""

    title: str
    group: str
    by_batch: Mapping[int, Scores]


def labels_to_reach(curve: Array, level: float) -> float:
    """Return where the line through a curve's points at `LABELS` first reaches `level`, or infinity."""
    reached = np.flatnonzero(curve >= level)
    if not len(reached):
        return np.inf
    around = slice(max(reached[0] - 1, 0), reached[0] + 1)
    return float(np.interp(level, curve[around], LABELS[around]))


def as_text(results: Sequence[Result], ours: str) -> str:
    return "\n\n".join(f"{title}\n{text}\n\n{align(rows)}" for title, text, rows in _sections(results, ours))


def as_markdown(results: Sequence[Result], ours: str, introduction: str) -> str:
    lines = ["# Labels saved", "", introduction]
    for title, text, (head, *body) in _sections(results, ours):
        lines += ["", f"## {title}", "", text, ""]
        lines += [f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body)]
    return "\n".join(lines) + "\n"


def _sections(results: Sequence[Result], ours: str) -> Iterator[tuple[str, str, Rows]]:
    rivals = [name for name in results[0].by_batch[BATCH] if name != BASELINE]
    others = [batch for batch in results[0].by_batch if batch != BATCH]

    def against_margin(by_batch: Mapping[int, Scores]) -> list[str]:
        scores = by_batch[BATCH]
        level = scores[BASELINE][:, -1].mean()
        needed = labels_to_reach(scores[ours].mean(axis=0), level)
        means = [f"{scores[name].mean():.1f}" for name in (BASELINE, ours)]
        labels = f"{needed:.0f}" if needed <= BUDGET else f"over {BUDGET}"
        return [*means, _lead(scores, ours), f"{level:.1f}", labels]

    yield (
        f"Against margin sampling, in batches of {BATCH}",
        f"Scores are means over {BATCH}, {2 * BATCH}, …, {BUDGET} labels, and ± is the standard error of the "
        f"paired lead.\nThe last column is where the mean curve of {ours}, joined by straight lines, first "
        f"reaches the margin's score at {BUDGET}.",
        [
            ["table", BASELINE, ours, "lead", f"{BASELINE} at {BUDGET}", "labels to match"],
            *_rows(results, against_margin),
        ],
    )
    yield (
        "Other ways to ask, with the same learner",
        f"Points above margin sampling, in batches of {BATCH}.",
        [["table", *rivals], *_rows(results, lambda by: [_lead(by[BATCH], name) for name in rivals])],
    )
    yield (
        "Other batch sizes",
        f"Points by which {ours} leads margin sampling with the same batch size.\nBatches of 1 are scored at "
        f"every {BATCH} labels, on the first quarter of the splits; larger ones after each round.",
        [
            ["table", *(f"batches of {batch}" for batch in others)],
            *_rows(results, lambda by: [_lead(by[batch], ours) for batch in others]),
        ],
    )


def _lead(scores: Scores, name: str) -> str:
    leads = (scores[name] - scores[BASELINE]).mean(axis=1)
    return f"{leads.mean():+.1f} ± {float(standard_error(leads)):.1f}"


def _rows(results: Sequence[Result], cells: Callable[[Mapping[int, Scores]], list[str]]) -> Rows:
    """Return a row for each table, and after each group one for its mean curves."""
    rows = []
    for group in dict.fromkeys(result.group for result in results):
        members = [result for result in results if result.group == group]
        rows += [[member.title, *cells(member.by_batch)] for member in members]
        if len(members) > 1:
            mean = {
                batch: {name: np.mean([m.by_batch[batch][name] for m in members], axis=0) for name in scores}
                for batch, scores in members[0].by_batch.items()
            }
            rows.append([f"MEAN, {group}", *cells(mean)])
    return rows
