"""Which row comes next. That follows from the answers alone, and never from how soon they were given.

At first each row is chosen from all the answers before it. As labels grow, a fit takes longer and one label
changes less. So from `ONE_BY_ONE` rows on, a batch is chosen while the batch before it is being answered.
"""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from ...learner import ActiveLearner
from ..labelling import assessment_report
from .session import Answer, LabelSession

ONE_BY_ONE, BATCH = 100, 5


class _Request(NamedTuple):
    """`size` rows are to be chosen in the light of the `known` answers, and none of those set `aside`."""

    known: tuple[Answer, ...]
    aside: frozenset[int]
    size: int


class RowChooser:
    """Owns a learner that has been told the `earlier` rows of WORK, and keeps it in step with the answers."""

    def __init__(self, learner: ActiveLearner, session: LabelSession, seed: int) -> None:
        self._learner, self._work, self._seed = learner, session, seed
        self._rows = len(session.table.labels)
        self._batches_from = max(0, ONE_BY_ONE - len(session.earlier))
        self._told: tuple[Answer, ...] = ()
        self._turn = threading.Lock()  # At the learner.
        self._background = ThreadPoolExecutor(1)
        self._chosen: dict[_Request, Future[list[int]]] = {}

    def next_row(self, answers: Sequence[Answer]) -> int:
        """Return the row that follows these answers. One must be left."""
        if (drawn := self._work.next_random_row(self._seed)) is not None:
            return drawn
        rows = [answer.row for answer in answers]
        start = self._batch_start(len(answers))
        request = self._request(answers, rows, start)
        if request not in self._chosen:  # In this thread, where Ctrl-C can stop it.
            found = Future[list[int]]()
            found.set_result(self._choose(request))
            self._chosen[request] = found
        coming = [row for row in self._chosen[request].result() if row not in rows[start:]]
        if request.size > 1:
            following = self._request(answers, rows + coming, start + BATCH)
            if following not in self._chosen:
                self._chosen[following] = self._background.submit(self._choose, following)
        self._chosen = dict(list(self._chosen.items())[-4:])  # A few serve an undo.
        return coming[0]

    def assess_later(self, answers: Sequence[Answer]) -> Future[str]:
        """Start on the assessment, in the background."""
        return self._background.submit(self.assess, tuple(answers))

    def assess(self, answers: Sequence[Answer]) -> str:
        """Return the assessment in words."""
        with self._turn:
            self._tell(tuple(answers))
            if self._work.draws:
                self._learner.draws = self._work.draws
            return assessment_report(self._learner)

    def close(self) -> None:
        """Drop the work that has not begun."""
        self._background.shutdown(wait=False, cancel_futures=True)

    def _batch_start(self, answered: int) -> int:
        return answered - max(0, answered - self._batches_from) % BATCH

    def _request(self, answers: Sequence[Answer], rows: list[int], start: int) -> _Request:
        if start < self._batches_from:
            return _Request(tuple(answers), frozenset(), 1)
        known = max(self._batches_from, start - BATCH)
        return _Request(tuple(answers[:known]), frozenset(rows[known:start]), BATCH)

    def _choose(self, request: _Request) -> list[int]:
        with self._turn:
            self._tell(request.known)
            candidates = np.delete(np.arange(self._rows), list(request.aside))
            return list(self._learner.ask(request.size, candidates).rows.tolist())

    def _tell(self, answers: tuple[Answer, ...]) -> None:
        learner, pairs = self._learner, zip(self._told, answers, strict=False)
        same = next(
            (i for i, (old, new) in enumerate(pairs) if old != new), min(len(self._told), len(answers))
        )
        if undone := self._told[same:]:
            learner.retract([answer.row for answer in undone])
        self._told = answers[:same]
        for answer in answers[same:]:
            if answer.label is None:
                learner.skip(answer.row)
            else:
                learner.tell([answer.row], [answer.label])
            self._told += (answer,)
        if learner.strategy.name == "find":
            learner.rounds = {}  # So it only ranks. WORK makes the draws, since none may be chosen ahead.
