"""Put one request to a mutant, and judge its reply. The unmutated port shows which mutants it can affect."""

import math
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from types import FrameType
from typing import Any

import numpy as np

from refal._numerics.arrays import Array
from refal.errors import RefalError
from refal.oracle import OPERATIONS, PROFILES
from refal.oracle.base import Case
from refal.oracle.protocol import BadReply, Fields, Message, ReplyFields, message

from .faults import DISTORTIONS, Fault, instrumented, map_floats
from .port import MODULES, Port, source

PATIENCE = 10  # A mutant is stopped after this many times the unmutated CPU time, and a tenth of a second.


class OutOfTime(BaseException):
    """A port has used its CPU time."""


@dataclass
class Trial:
    """A case, with the unmutated port's reply, its time, the lines it ran and the sizes of its quantities."""

    operation: str
    case: Case
    reply: Message = field(default_factory=dict)
    seconds: float = 0.0
    lines: set[tuple[str, int]] = field(default_factory=set)
    sizes: dict[str, tuple[float, float]] = field(default_factory=dict)  # Least nonzero, and largest finite

    @property
    def name(self) -> str:
        return f"{self.operation} {self.case.name}"

    @cached_property
    def problem(self) -> Any:
        return OPERATIONS[self.operation].read(Fields(self.case.request))

    @cached_property
    def arrays(self) -> Message:
        lists = {key: x for key, x in self.case.request.items() if isinstance(x, list) and key != "hints"}
        return self.case.request | {key: np.array(x, float) for key, x in lists.items()}

    def can_show(self, fault: Fault) -> bool:
        """Return whether the mutant could answer this case otherwise than the unmutated port."""
        if fault.quantity:
            sizes = self.sizes.get(fault.quantity)
            return sizes is not None and DISTORTIONS[fault.kind].affects(*sizes)
        if not fault.mutant.lines:
            return any(module == fault.module for module, _ in self.lines)
        return any((fault.module, line) in self.lines for line in fault.mutant.lines)

    def ask(self, port: Port) -> Message:
        request = {key: x.copy() if isinstance(x, np.ndarray) else x for key, x in self.arrays.items()}
        with np.errstate(all="ignore"):
            return message(**getattr(port, self.operation)(request))

    def judge(self, reply: Message) -> str:
        """Return the status that `refal check` gives the reply."""
        try:
            with np.errstate(all="ignore"):
                operation = OPERATIONS[self.operation]
                return operation.verify(self.problem, ReplyFields(reply), PROFILES["float64"]).status
        except BadReply:
            return "fail"

    def outcome(self, port: Port) -> str:
        """Return "same" for the unmutated reply, "timeout", or the reply's status."""
        try:
            with time_limit(0.1 + PATIENCE * self.seconds):
                reply = self.ask(port)
        except OutOfTime:
            return "timeout"
        except Exception:
            return "fail"
        return "same" if reply == self.reply else self.judge(reply)


class Recorder:
    """Makes trials, by running the unmutated port once as it is and once under observation."""

    def __init__(self) -> None:
        self._values: dict[str, list[Any]] = defaultdict(list)
        self.plain = Port({})
        self.observed = Port({name: instrumented(name, source(name)) for name in MODULES}, self._note_value)

    def record(self, operation: str, case: Case, seconds: float) -> Trial | None:
        """Return the trial, or None unless the unmutated port passes the case within `seconds`."""
        trial = self._trial = Trial(operation, case)
        try:
            with time_limit(seconds):
                began = time.thread_time()
                trial.reply = trial.ask(self.plain)
                trial.seconds = time.thread_time() - began
        except (OutOfTime, RefalError):
            return None
        if trial.judge(trial.reply) != "pass":
            return None
        self._values.clear()
        tracer = sys.gettrace()
        sys.settrace(self._note_line)
        try:
            trial.ask(self.observed)
        finally:
            sys.settrace(tracer)
        for quantity, values in self._values.items():
            if arrays := _float_arrays(values):
                sizes = np.abs(np.concatenate(arrays, axis=None))
                sizes = sizes[(sizes > 0) & (sizes < math.inf)]
                trial.sizes[quantity] = sizes.min(initial=math.inf), sizes.max(initial=0)
        return trial

    def _note_line(self, frame: FrameType, *_: object) -> Any:
        if frame.f_code.co_filename not in MODULES:
            return None
        self._trial.lines.add((frame.f_code.co_filename, frame.f_lineno))
        return self._note_line

    def _note_value(self, quantity: str, value: Any) -> Any:
        self._values[quantity].append(value.copy() if isinstance(value, np.ndarray) else value)
        return value


def _float_arrays(values: list[Any]) -> list[Array]:
    arrays: list[Array] = []

    def collect(x: Array) -> Array:
        arrays.append(x)
        return x

    map_floats(collect, tuple(values))
    return arrays


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `OutOfTime` after so much CPU time."""

    def stop(*_: object) -> None:
        raise OutOfTime

    handler = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
