"""Choose the next row that `refal label` shows. The choice depends on the answers, not on their timing.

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
from ..terminal import progress_line
from .session import Answer, LabelSession

ONE_BY_ONE = 100  # Rows that are labelled or skipped, including those from before the session.
BATCH = 5
REQUESTS_KEPT = 4  # The latest choices are cached, so that an undo need not choose again.


class _Request(NamedTuple):
    """A request for `size` rows, given the `known` answers, and none of the `excluded` rows."""

    known: tuple[Answer, ...]
    excluded: frozenset[int]
    size: int


class RowChooser:
    """Chooses rows with a learner, which must already know the table's other labels, `session.earlier`."""

    def __init__(self, learner: ActiveLearner, session: LabelSession, seed: int) -> None:
        self._learner, self._session, self._seed = learner, session, seed
        self._batches_from = max(0, ONE_BY_ONE - len(session.earlier))
        self._told: tuple[Answer, ...] = ()
        self._learner_lock = threading.Lock()
        self.background = ThreadPoolExecutor(1)
        self._chosen: dict[_Request, Future[list[int]]] = {}

    @progress_line("Choosing the next row")
    def next_row(self) -> int:
        """Return the row to show next. At least one must be left."""
        if (drawn := self._session.next_random_row(self._seed)) is not None:
            return drawn
        rows = [answer.row for answer in self._session.answers]
        batch_start = len(rows) - max(0, len(rows) - self._batches_from) % BATCH
        request = self._request(rows, batch_start)
        if request not in self._chosen:  # Choose in this thread, where Ctrl-C can stop it.
            self._chosen[request] = Future()
            self._chosen[request].set_result(self._choose(request))
        unanswered = [row for row in self._chosen[request].result() if row not in rows[batch_start:]]
        if request.size > 1:
            following = self._request(rows + unanswered, batch_start + BATCH)
            if following not in self._chosen:
                self._chosen[following] = self.background.submit(self._choose, following)
        self._chosen = dict(list(self._chosen.items())[-REQUESTS_KEPT:])
        return unanswered[0]

    def assess(self, answers: Sequence[Answer]) -> str:
        """Return a report on the accuracy of the model that is fitted to these answers."""
        with self._learner_lock:
            self._tell(tuple(answers))
            if self._session.draws:
                self._learner.draws = self._session.draws
            return assessment_report(self._learner, self._session.table)

    def close(self) -> None:
        """Cancel the background work that has not begun."""
        self.background.shutdown(wait=False, cancel_futures=True)

    def _request(self, rows: list[int], batch_start: int) -> _Request:
        answers = tuple(self._session.answers)
        if batch_start < self._batches_from:
            return _Request(answers, frozenset(), 1)
        known = max(self._batches_from, batch_start - BATCH)
        return _Request(answers[:known], frozenset(rows[known:batch_start]), BATCH)

    def _choose(self, request: _Request) -> list[int]:
        with self._learner_lock:
            self._tell(request.known)
            candidates = np.delete(np.arange(len(self._session.table.labels)), list(request.excluded))
            return list(self._learner.ask(request.size, candidates).rows.tolist())

    def _tell(self, answers: tuple[Answer, ...]) -> None:
        """Retract what the learner knows that is not in `answers`, and tell it the rest of them."""
        shared = len(self._told)
        while self._told[:shared] != answers[:shared]:
            shared -= 1
        if undone := self._told[shared:]:
            self._learner.retract([answer.row for answer in undone])
        self._told = answers[:shared]
        for answer in answers[shared:]:
            if answer.label is None:
                self._learner.skip(answer.row)
            else:
                self._learner.tell([answer.row], [answer.label])
            self._told += (answer,)
        if self._session.target:  # With no rounds the learner makes no random draws. The session makes them.
            self._learner.rounds = {}
