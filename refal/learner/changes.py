"""Changes to a learner's labels. Each returns a new pool, so an interrupt leaves the old one intact."""

from dataclasses import replace
from typing import Any

from .._base.checks import check_rows
from ..errors import InputError
from ..inputs import check_choice, check_count
from ..labels import Label, as_labels, check_index, refuse_continuous, sorted_classes
from ..multiclass import encode, too_many_classes
from ..plain_kernels import SCALES
from ..strategies import Strategy
from ..strategies.pool import Event, Pool
from ..tables.encoder import Encoded


def started(table: Encoded, strategy: Strategy, scale: str | None, seed: int) -> Pool:
    """Return a pool with no labels."""
    seed = check_count(seed, "seed", minimum=0)
    maker = strategy.kernel
    check_choice(scale, "scale", SCALES)
    kernel = maker.build(table.X, scale, free_bias=strategy.free_bias, text=table.text) if maker else None
    place = replace(table, X=table.X[:0].copy()).place  # The pool has its own copy of the rows.
    return Pool(table.X, kernel, seed, scale, table.text, place, table.given, table.vectors)


def told(old: Pool, strategy: Strategy, labels: dict[int, Label]) -> Pool:
    new = {}
    for row, label in labels.items():
        if row not in old.labels:
            new[row] = label
        elif old.labels[row] != label:
            raise InputError(
                f"labels has {label!r} for row {row}, which is already {old.labels[row]!r}. "
                "To change a label, call correct(rows, labels)."
            )
    if not new:
        return old
    if not set(new.values()).issubset(old.classes):
        _check_classes(strategy, [*old.labels.values(), *new.values()])
    pool = _after(old, Event("tell", tuple(new), tuple(new.values())))
    pool.add(new)
    strategy.rule.remember(pool, new)
    pool.pending = {}
    pool.skipped.difference_update(new)
    return pool


def corrected(old: Pool, strategy: Strategy, changed: dict[int, Label]) -> Pool:
    if unknown := changed.keys() - old.labels.keys():
        raise InputError(f"rows has {min(unknown)}, which has no label to correct. Call tell for it.")
    labels = old.labels | changed
    _check_classes(strategy, list(labels.values()))
    pool = _after(old, Event("correct", tuple(changed), tuple(changed.values())))
    pool.replace(labels, old.starting_labels)
    return pool


def skipped(old: Pool, rows: Any) -> Pool:
    positions = check_rows(rows, old.size).tolist()
    if labelled := old.labels.keys() & positions:
        raise InputError(f"rows has {min(labelled)}, which is labelled. Call retract for it first.")
    pool = _after(old, Event("skip", tuple(positions)))
    pool.skipped.update(positions)
    return pool


def retracted(old: Pool, rows: Any) -> Pool:
    positions = set(check_rows(rows, old.size).tolist())
    if untouched := positions - old.labels.keys() - old.skipped:
        raise InputError(f"rows has {min(untouched)}, which is neither labelled nor skipped. Leave it out.")
    starting = sum(row not in positions for row in list(old.labels)[: old.starting_labels])
    pool = _after(old, Event("retract", tuple(sorted(positions))))
    pool.replace({row: label for row, label in old.labels.items() if row not in positions}, starting)
    pool.skipped -= positions
    return pool


def progress(pool: Pool) -> dict[str, Any]:
    """Return the labels, the history and the rule's memory, in JSON's types."""
    return {
        "labels": list(pool.labels.items()),
        "skipped": sorted(pool.skipped),
        "starting_labels": pool.starting_labels,
        "memory": pool.memory,
        "pending": pool.pending,
        "history": [tuple(event) for event in pool.history],
    }


def resumed(empty: Pool, strategy: Strategy, state: dict[str, Any]) -> Pool:
    """Return a pool with the `progress` of another, whose table may have been shorter."""
    labels = paired(empty, [row for row, _ in state["labels"]], [label for _, label in state["labels"]])
    pool = skipped(told(empty, strategy, labels), state["skipped"])
    pool.starting_labels = check_count(state["starting_labels"], "starting_labels", minimum=0)
    pool.memory = dict(state["memory"])
    pool.pending = dict(state["pending"])
    strategy.rule.check_memory(pool)
    pool.history = tuple(Event(action, tuple(rows), tuple(given)) for action, rows, given in state["history"])
    return pool


def paired(pool: Pool, rows: Any, labels: Any, index: Any = None) -> dict[int, Label]:
    """Return the caller's rows and labels, checked, as a dict. `index` is that of a pandas X."""
    positions = check_rows(rows, pool.size).tolist()
    if hasattr(type(labels), "iloc"):
        if hasattr(type(rows), "iloc"):
            check_index(rows.index.tolist(), labels, "labels", "rows.index")
        elif index is None:
            check_index(positions, labels, "labels", "rows")
        else:
            check_index(index[positions].tolist(), labels, "labels", "X.index[rows]")
    pairs: dict[int, Label] = {}
    for row, label in zip(positions, as_labels(labels, len(positions), "labels"), strict=True):
        if label is None:
            raise InputError(f"labels has no label for row {row}. Give one, or skip that row.")
        if pairs.setdefault(row, label) != label:
            raise InputError(f"labels has {label!r} for row {row}, which is already {pairs[row]!r}.")
    return pairs


def _after(old: Pool, event: Event) -> Pool:
    """Return a copy of the pool, with the event in its history."""
    pool = old.copy()
    if event.rows:
        pool.history += (event,)
    return pool


def _check_classes(strategy: Strategy, labels: list[Label]) -> None:
    classes = sorted_classes(labels, "labels")
    refuse_continuous(classes)
    if len(classes) > 2 and not strategy.multiclass:
        raise too_many_classes(strategy.name, *encode(labels, len(labels), "labels"))
