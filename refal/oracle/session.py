"""Put cases to a port, judge and time its replies, and shrink what fails."""

import copy
import reprlib
import time
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..errors import RefalError
from .base import Case, Operation, Profile, Verdict
from .messages import BadReply, Message, decode, encode, message
from .operations import OPERATIONS
from .problems import row_count
from .process import STDERR_KEPT, NoReply, Process
from .report import Asked, Attempt, Result, Timing

SHRINK_SECONDS = 5.0
SIZES = (30, 100, 300, 1000, 3000, 10_000)  # Times are summed over the cases of up to so many rows.


class Functions:
    """A port in this process, which cannot be restarted. The traceback of an exception is its stderr."""

    def __init__(self, functions: Mapping[str, Callable[[Message], Any]]) -> None:
        self.functions, self.stderr, self.seconds, self.running = functions, "", 0.0, True

    def ask(self, operation: str, request: Message) -> Message:
        self.stderr, request = "", copy.deepcopy(request)
        try:
            began = time.perf_counter()
            reply = self.functions[operation](request)
            self.seconds = time.perf_counter() - began
        except Exception as error:
            self.stderr = traceback.format_exc()[-STDERR_KEPT:]
            raise BadReply(f"the port raised {type(error).__name__}") from None
        try:
            return decode(encode(message(**reply)).encode())
        except (TypeError, ValueError):
            raise BadReply(f"the reply must be a dict of finite numbers: {reprlib.repr(reply)}") from None

    def seconds_to_pass(self, request: Message) -> float | None:
        return 0.0

    def stop(self) -> None:
        """There is nothing to stop."""


def judge(operation: Operation, request: Message, reply: Message, profile: Profile) -> Verdict:
    """Return the operation's verdict. A reply that cannot be read fails."""
    if reply.get("error"):
        return Verdict("fail", note=f"the port gave up: {str(reply['error'])[:300]}")
    try:
        with np.errstate(all="ignore"):  # A wild reply may overflow, and then fails its checks.
            return operation.judge(request, reply, profile)
    except BadReply as error:
        return Verdict("fail", note=str(error))


class Session:
    """One port, and all that it has been asked since it last started."""

    def __init__(self, port: Functions | Process, profile: Profile, shrink: bool) -> None:
        self.port, self.profile, self.shrink = port, profile, shrink
        self._history: list[Asked] = []

    def run(self, name: str, cases: Iterable[Case], done: Callable[[], object]) -> Result:
        """Judge an operation's cases up to the first failure. `done` is called after each."""
        result, answered = Result(), []
        for case in cases:
            attempt = self._attempt(name, case)
            done()
            if attempt.timed_out and case.large:
                result.unjudged += 1
            elif attempt.verdict.status == "fail" and not self._is_excused(OPERATIONS[name], attempt):
                result.failure = self._explain(name, attempt) if self.shrink else attempt
                return result
            else:
                result.passed += attempt.verdict.ok
                result.inconclusive += not attempt.verdict.ok
                answered.append((case.request, self.port.seconds))
        result.timings = self._timings(OPERATIONS[name], answered)
        return result

    def _attempt(self, name: str, case: Case) -> Attempt:
        if not self.port.running:
            self._history = []
        self._history.append((name, case))
        try:
            reply = self.port.ask(name, case.request)
        except BadReply as error:
            verdict = Verdict("fail", note=str(error))
            return Attempt(case, None, verdict, self.port.stderr, isinstance(error, NoReply))
        return Attempt(
            case, reply, judge(OPERATIONS[name], case.request, reply, self.profile), self.port.stderr
        )

    def _is_excused(self, operation: Operation, failed: Attempt) -> bool:
        """Return whether the port gave no answer to a large case that is beyond its profile's arithmetic."""
        request = failed.case.request
        if not failed.case.large or failed.verdict.checks:
            return False
        return judge(operation, request, operation.answer(request), self.profile).status == "inconclusive"

    def _timings(self, operation: Operation, answered: Sequence[tuple[Message, float]]) -> list[Timing]:
        """Time refal on the same requests. This follows the cases, so that it interrupts no run."""
        totals: dict[int, Any] = {}
        for request, seconds in answered:
            problem = operation.read(request)
            if not totals:
                operation.solve(problem)  # The first call may load part of scipy.
            began = time.perf_counter()
            operation.solve(problem)
            own = time.perf_counter() - began
            passing = self.port.seconds_to_pass(request)
            rows = next((size for size in SIZES if size >= row_count(request)), row_count(request))
            totals[rows] = totals.get(rows, 0) + np.array([1, seconds, passing or 0.0, own])
        return [
            Timing(rows, int(cases), max(seconds - passing, 0.0), own, passing)
            for rows, (cases, seconds, passing, own) in sorted((k, v.tolist()) for k, v in totals.items())
        ]

    def _explain(self, name: str, failed: Attempt) -> Attempt:
        """Return the failure with the fewest earlier requests that bring it about, and then shrunk."""
        if failed.timed_out:
            return failed
        *history, last = self._history
        count = 0
        while not (found := self._fails_again([*history[len(history) - count :], last], failed)):
            if count == len(history):
                note = f"{failed.verdict.note} (it did not fail when the same requests were sent again)"
                failed.verdict = failed.verdict._replace(note=note.strip())
                return failed
            count = min(2 * count or 1, len(history))
        deadline = time.monotonic() + SHRINK_SECONDS
        for asked in list(found.earlier):
            if time.monotonic() < deadline and len(found.earlier) > 1:
                others = [other for other in found.earlier if other is not asked]
                found = self._fails_again([*others, last], failed) or found
        shrunk = self._shrink(name, found, deadline)
        # Its trials shared one process, so it may owe its failure to one of them.
        return (
            found
            if shrunk is found
            else self._fails_again([*shrunk.earlier, (name, shrunk.case)], failed) or found
        )

    def _shrink(self, name: str, failed: Attempt, deadline: float) -> Attempt:
        """Take smaller requests while the port fails them. The earlier ones lose the same rows."""
        while True:
            run = [*failed.earlier, (name, failed.case)]
            for requests in zip(*(OPERATIONS[op].smaller(case.request) for op, case in run), strict=False):
                if time.monotonic() > deadline:
                    return failed
                with suppress(RefalError):  # Such as a request that is left with one class
                    cut = [
                        (op, case._replace(request=r)) for (op, case), r in zip(run, requests, strict=True)
                    ]
                    for op, case in cut:
                        OPERATIONS[op].answer(case.request)
                    if again := self._fails_again(cut, failed, restart=len(cut) > 1):
                        failed = again
                        break
            else:
                return failed

    def _fails_again(self, run: list[Asked], failed: Attempt, restart: bool = True) -> Attempt | None:
        """Return the last attempt if it fails in the same way: by a check, or with no answer."""
        if restart:
            self.port.stop()
        again = [self._attempt(*asked) for asked in run][-1]
        again.earlier = run[:-1]
        alike = bool(again.verdict.checks) == bool(failed.verdict.checks) and not again.timed_out
        return again if again.verdict.status == "fail" and alike else None
