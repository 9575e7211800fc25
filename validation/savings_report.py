"""The figures of `python -m validation savings`, as text and as a page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from refal._base.messages import align
from refal._numerics.arrays import Array
from refal.experiment import standard_error

BUDGET, BATCH = 100, 10
LABELS = np.arange(BATCH, BUDGET + 1, BATCH)

Scores = Mapping[str, Array]  # By strategy, in percent: a row per split and a column per count of labels.
Rows = list[list[str]]


@dataclass(frozen=True)
class Result:
    """One table's curves. `scores` has ours and the margin samplers, in batches of `BATCH`."""

    name: str
    size: str
    group: str
    scores: Scores
    other_rules: Scores = field(default_factory=dict)
    other_batches: Mapping[int, Scores] = field(default_factory=dict)

    def peer(self, ours: str) -> str:
        """Return the margin sampler with the best mean score."""
        return max((name for name in self.scores if name != ours), key=lambda name: self.scores[name].mean())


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
    sections = [markdown_section(*section) for section in _sections(results, ours)]
    return "\n".join([f"# Labels saved\n\n{introduction}\n", *sections])


def markdown_section(title: str, text: str, rows: Rows) -> str:
    head, *body = rows
    table = "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *body))
    return f"## {title}\n\n{text}\n\n{table}"


def with_sections(page: str, written: str) -> str:
    """Return the page with the written introduction and sections in place of its own. Its others stay."""
    parts = [part.rstrip() for text in (page, written) for part in re.split(r"(?m)^(?=## )", text) if part]
    by_heading = {part.partition("\n")[0]: part for part in parts}
    return "\n\n".join(by_heading.values()) + "\n"


def _sections(results: Sequence[Result], ours: str) -> Iterator[tuple[str, str, Rows]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.group, []).append(result)
    samplers = [name for name in results[0].scores if name != ours]
    yield (
        "By group",
        "Each row is from the mean curves of the group's tables.",
        [
            ["group", "tables", "peer", ours, "lead", "labels to match", "worst lead", "lead over SVC"],
            *(_group_row(group, members, ours) for group, members in groups.items()),
        ],
    )
    rows = [["table", "size", *samplers, ours, "lead", "labels to match"]]
    for group, members in groups.items():
        rows.append([f"*{group}*", *[""] * (len(rows[0]) - 1)])
        rows += [_table_row(member, samplers, ours) for member in members]
    yield "By table", "With two classes, the size ends in the share of the rarer one.", rows
    if in_depth := [result for result in results if result.other_rules]:
        batches = [f"batches of {batch}" for batch in in_depth[0].other_batches]
        yield (
            "Other ways to ask, and other batch sizes",
            f"Leads over the peer. The other ways to ask use the model of {ours}. In the last columns "
            f"{ours} and the peer change their batch size.\nBatches of 1 are scored at every {BATCH} labels, "
            "on a quarter of the splits but at least two; larger ones after each round.",
            [
                ["table", ours, *in_depth[0].other_rules, *batches],
                *(_in_depth_row(result, ours) for result in in_depth),
            ],
        )


def _group_row(group: str, members: Sequence[Result], ours: str) -> list[str]:
    mine = np.array([member.scores[ours] for member in members])
    peers = np.array([member.scores[member.peer(ours)] for member in members])
    svc = np.array([member.scores["SVC"] for member in members])
    return [
        group,
        str(len(members)),
        f"{peers.mean():.1f}",
        f"{mine.mean():.1f}",
        lead(mine.mean(axis=0), peers.mean(axis=0)),
        _labels_to_match(mine.mean(axis=0), peers.mean(axis=0)),
        f"{(mine - peers).mean(axis=(1, 2)).min():+.1f}",
        f"{(mine - svc).mean():+.1f}",
    ]


def _table_row(result: Result, samplers: Sequence[str], ours: str) -> list[str]:
    mine, peer = result.scores[ours], result.scores[result.peer(ours)]
    means = [f"{result.scores[name].mean():.1f}" for name in (*samplers, ours)]
    return [result.name, result.size, *means, lead(mine, peer), _labels_to_match(mine, peer)]


def _in_depth_row(result: Result, ours: str) -> list[str]:
    peer = result.peer(ours)
    rules = [result.scores[ours], *result.other_rules.values()]
    return [
        result.name,
        *(lead(curves, result.scores[peer]) for curves in rules),
        *(lead(scores[ours], scores[peer]) for scores in result.other_batches.values()),
    ]


def lead(curves: Array, peer: Array) -> str:
    leads = (curves - peer).mean(axis=1)
    return f"{leads.mean():+.1f} ± {float(standard_error(leads)):.1f}"


def _labels_to_match(curves: Array, peer: Array) -> str:
    needed = labels_to_reach(curves.mean(axis=0), peer[:, -1].mean())
    return f"{needed:.0f}" if needed <= BUDGET else f"over {BUDGET}"
