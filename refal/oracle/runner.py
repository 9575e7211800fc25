"""Test a port (another implementation of refal): judge and time its replies, and minimise a failing case."""

import itertools
import reprlib
import secrets
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from .._base.checks import check_matrix
from .._numerics.arrays import Array
from ..errors import InputError, RefalError
from ..inputs import check_choice, check_count, check_number
from .base import PROFILES, Case, Operation, Profile, Verdict, row_count
from .cases import all_cases, prepared_table
from .operations import OPERATIONS
from .problems import table_field
from .protocol import BadReply, Fields, Functions, Message, NoReply, Process, message
from .report import Asked, Attempt, Objective, Report, Result, Timing
from .slips import SLIPS, Slip

SHRINK_SECONDS = 5.0
CONFIRMATIONS = 4  # A failure at random is blamed on earlier requests with a chance of at most 4⁻⁴.
CONTROLS = 12  # Further cases on which a slip must hold.
SIZES = (30, 100, 300, 1000, 3000, 10_000)  # Upper edges, in rows, of the bins in which times are summed.


class Session:
    """Runs cases on one port. It records the requests since the port started, to reproduce failures."""

    def __init__(self, port: Functions | Process, profile: Profile, shrink: bool) -> None:
        self.port = port
        self.profile = profile
        self.shrink = shrink
        self._history: list[Asked] = []

    def run(self, name: str, cases: Iterable[Case], done: Callable[[], object] = lambda: None) -> Result:
        """Judge an operation's cases up to the first failure. `done` is called after each."""
        result, answered = Result(), {}
        for case in cases:
            attempt = self._attempt(name, case)
            done()
            if attempt.timed_out and case.large:
                result.unjudged += 1
            elif attempt.verdict.status == "fail" and not self._is_beyond_profile(OPERATIONS[name], attempt):
                shrink = self.shrink and not attempt.timed_out
                result.failure = self._explain(name, attempt) if shrink else attempt
                return result
            else:
                result.passed += attempt.verdict.ok
                result.inconclusive += not attempt.verdict.ok
                answered[id(case)] = attempt, self.port.seconds  # A repeated case is compared once.
        self._compare(OPERATIONS[name], answered.values(), result)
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
        verdict = OPERATIONS[name].judge(case.request, reply, self.profile)
        return Attempt(case, reply, verdict, self.port.stderr)

    def _is_beyond_profile(self, operation: Operation, failed: Attempt) -> bool:
        """Whether a large case got no usable reply, and even refal's is inconclusive at this precision."""
        request = failed.case.request
        if not failed.case.large or failed.verdict.checks:
            return False
        return operation.judge(request, operation.answer(request), self.profile).status == "inconclusive"

    def _compare(self, operation: Operation, answered: Iterable[tuple[Attempt, float]], into: Result) -> None:
        """Record refal's times and objectives beside the port's. Done last, since it sends extra requests."""
        totals: dict[int, Array] = {}
        for attempt, seconds in answered:
            request = attempt.case.request
            problem = operation.read(Fields(request))
            if not totals:
                operation.solve(problem)  # The first call may load part of scipy.
            began = time.perf_counter()
            answer = operation.solve(problem)
            own = time.perf_counter() - began
            found = (
                operation.local_objective(problem, Fields(attempt.reply or {})) if attempt.verdict else None
            )
            if found and (reference := operation.local_objective(problem, Fields(message(**answer)))):
                into.objectives.append(Objective(attempt.case.name, found, reference))
            transfer = self.port.seconds_to_pass(request)
            rows = next((size for size in SIZES if size >= row_count(request)), row_count(request))
            totals[rows] = totals.get(rows, 0) + np.array([1, seconds, transfer, own])
        sums = sorted((rows, *total.tolist()) for rows, total in totals.items())
        for rows, count, port, sent, own in sums:
            into.timings.append(Timing(rows, int(count), max(port - sent, 0.0), own, sent))

    def _explain(self, name: str, failed: Attempt) -> Attempt:
        """Return the failure minimised and with its slip, or unchanged if it comes and goes."""
        found = self._minimize(name, failed)
        if found is None or not all(self._is_reproduced(name, found) for _ in range(CONFIRMATIONS)):
            failed.erratic = True
            return failed
        found.slip = self._slip(name, found)
        return found

    def _is_reproduced(self, name: str, failed: Attempt) -> bool:
        """Whether a restarted port fails again, and needs the earlier requests for it if there are any."""
        last = name, failed.case
        if failed.earlier and self._fails_again([last], failed):
            return False
        return self._fails_again([*failed.earlier, last], failed) is not None

    def _slip(self, name: str, failed: Attempt) -> str | None:
        """Return the first slip that mends this failure and another, and under which no control fails."""
        operation, random = OPERATIONS[name], np.random.default_rng(0)

        def status(slip: Slip, attempt: Attempt) -> str:
            return slip.status(operation, attempt.case.request, attempt.reply or {}, self.profile)

        mended = {slip: 0 for slip in SLIPS if status(slip, failed) == "pass"}
        for _ in range(CONTROLS):
            if mended:
                control = self._attempt(name, Case("control", "any bug", operation.fresh(random)))
                is_wrong = control.verdict.status == "fail"
                mended = {slip: n + is_wrong for slip, n in mended.items() if status(slip, control) != "fail"}
        return next((slip.words for slip, count in mended.items() if count), None)

    def _minimize(self, name: str, failed: Attempt) -> Attempt | None:
        """Return the failure with the fewest earlier requests and rows, or None if it does not recur."""
        *history, last = self._history
        count = 0
        while not (found := self._fails_again([*history[len(history) - count :], last], failed)):
            if count == len(history):
                return None
            count = min(2 * count or 1, len(history))
        deadline = time.monotonic() + SHRINK_SECONDS
        for asked in list(found.earlier):
            if time.monotonic() < deadline and len(found.earlier) > 1:
                others = [other for other in found.earlier if other is not asked]
                found = self._fails_again([*others, last], failed) or found
        shrunk = self._shrink(name, found, deadline)
        if shrunk is found:
            return found
        # The trials shared one process, so confirm the failure in a fresh one.
        return self._fails_again([*shrunk.earlier, (name, shrunk.case)], failed) or found

    def _shrink(self, name: str, failed: Attempt, deadline: float) -> Attempt:
        """Shrink the request for as long as the port still fails it. Earlier requests lose the same rows."""
        while True:
            run = [*failed.earlier, (name, failed.case)]
            for requests in zip(*(OPERATIONS[op].smaller(case.request) for op, case in run), strict=False):
                if time.monotonic() > deadline:
                    return failed
                cut = [(op, case._replace(request=r)) for (op, case), r in zip(run, requests, strict=True)]
                with suppress(RefalError):  # Skip an invalid request, such as one with one class.
                    for op, case in cut:
                        OPERATIONS[op].answer(case.request)
                    if again := self._fails_again(cut, failed, restart=len(cut) > 1):
                        failed = again
                        break
            else:
                return failed

    def _fails_again(self, run: list[Asked], failed: Attempt, restart: bool = True) -> Attempt | None:
        """Send `run` again. Return its last attempt if that fails as `failed` did: by a check, or not."""
        if restart:
            self.port.stop()
        *_, again = (self._attempt(*asked) for asked in run)
        again.earlier = run[:-1]
        alike = bool(again.verdict.checks) == bool(failed.verdict.checks) and not again.timed_out
        return again if again.verdict.status == "fail" and alike else None


TIMEOUT = 10.0
MOST_REPEATS = 10_000
QUICK_NOTE = (
    "This quick run left out the cases of real size. Only those show bugs in shrinking, row caches, tiles,\n"
    "narrow indices, caps on steps, warm starts, wide or sparse rows, and lazy greedy.\n"
    "It also left out the sweeps, which show absolute thresholds, floors, caps and overflow."
)


def _profile(name: str) -> Profile:
    check_choice(name, "profile", PROFILES)
    return PROFILES[name]


def _seed(seed: int | None) -> int:
    return secrets.randbelow(10**9) if seed is None else check_count(seed, "seed", minimum=0)


def _known_names(names: Collection[str]) -> list[str]:
    for name in names:
        check_choice(name, "operation", OPERATIONS)
    return [name for name in OPERATIONS if name in names]


def check(
    port: Mapping[str, Callable[[Message], Any]],
    profile: str = "float64",
    seed: int | None = None,
    quick: bool = False,
    data: Any = None,
) -> Report:
    """Judge a port that can be called from Python, on fixed and random cases.

    Parameters
    ----------
    port : mapping from operation to callable
        For any of `OPERATIONS`, a function from a request to a reply. Both are dicts of numbers and lists,
        whose fields docs/porting.md gives.
    profile : {"float64", "float32", "practical"}
        How exact the port claims to be: see `PROFILES`. "practical" suits LIBSVM's defaults.
    seed : int, optional
        Fixes the random cases. Without it they are new on each call, and the report gives their seed.
    quick : bool
        Leave out the cases of real size, which alone show most bugs of fast ports.
    data : pair of a table and its labels, optional
        Adds cases on samples of these rows, scaled, with the commonest class against the rest.

    Returns
    -------
    Report
        Each operation stops at its first failure, which is shrunk. In a test, call its `require()`.

    Examples
    --------
    >>> my_svm = OPERATIONS["svm"].answer  # refal's own stands in for yours.
    >>> check({"svm": my_svm}, seed=0, quick=True).status
    'pass'
    """
    if not isinstance(port, Mapping) or not all(map(callable, port.values())):
        raise InputError('port must map operations to functions, such as {"svm": my_svm}.')
    session = Session(Functions(port), _profile(profile), shrink=True)
    seed = _seed(seed)
    table = None if data is None else prepared_table(data)
    results = {
        name: session.run(name, all_cases(name, seed, quick, table, profile)) for name in _known_names(port)
    }
    return Report(profile, seed, results, [QUICK_NOTE] if quick else [], quick)


def check_model(operation: str, /, *, profile: str = "float64", **fields: Any) -> Verdict:
    """Judge one answer to a problem of your own.

    Parameters
    ----------
    operation : str
        One of `OPERATIONS`.
    profile : {"float64", "float32", "practical"}
        As for `check`.
    **fields : numbers, lists or arrays
        Those of the operation's request and of its reply, together. Any other is an error.

    Returns
    -------
    Verdict

    Examples
    --------
    >>> check_model("svm", K=[[1, -1], [-1, 1]], y=[1, -1], C=1, coef=[0.5, -0.5], bias=0).status
    'pass'
    """
    _known_names([operation])
    known = OPERATIONS[operation].fields.split()
    for name in sorted(fields.keys() - {*known, "id", "op"}):
        weighted = f' "fit_{operation}" takes X and weights.' if f"fit_{operation}" in OPERATIONS else ""
        problem = f"{name} is no field of {operation}. Its fields are {', '.join(known)}."
        raise InputError(f"{problem}{weighted} refal.oracle.certify takes a fitted model and sample_weight.")
    if hasattr(fields.get("X"), "tocsr"):
        fields["X"] = table_field(check_matrix(fields["X"], "X"))
    try:
        both = message(**fields)
    except TypeError as error:
        raise InputError(f"{error}. Give numbers, lists or dense arrays.") from None
    return OPERATIONS[operation].judge(both, both, _profile(profile))


def check_command(
    command: Sequence[str],
    profile: str = "float64",
    seed: int | None = None,
    only: Collection[str] | None = None,
    timeout: float = TIMEOUT,
    replay: Mapping[str, list[Case]] | None = None,
    quick: bool = False,
    data: Any = None,
    shrink: bool = True,
    progress: Callable[[int, int], object] = lambda done, total: None,
    repeat: int = 1,
) -> Report:
    """Start a port in any language and judge it, as `refal check` does. It needs a POSIX system.

    Parameters
    ----------
    command : sequence of str
        The program and its arguments. It reads a line of JSON for each request, and writes one in reply.
    profile : {"float64", "float32", "practical"}
        As for `check`.
    seed : int, optional
        As for `check`.
    only : collection of str, optional
        The operations to judge. By default, all that the port offers.
    timeout : float
        The seconds allowed for each reply.
    replay : mapping from operation to list of Case, optional
        The cases to run in place of the usual ones. A failure among them is not shrunk.
    quick, data
        As for `check`.
    shrink : bool
        Whether to shrink a failure, and find its slip and the earlier requests that it needs.
    progress : function
        It is called with the number of cases done, and of all cases.
    repeat : int
        How many times to run each operation's cases, to find races.

    Returns
    -------
    Report

    Examples
    --------
    >>> import sys
    >>> port = [sys.executable, "-m", "refal", "serve"]  # refal's own stands in for yours.
    >>> check_command(port, only=["kernel"], seed=0, quick=True).status
    'pass'
    """
    if isinstance(command, str) or not command:
        raise InputError("give the port's command and its arguments, as in: refal check -- node port.js")
    limits, seed = _profile(profile), _seed(seed)
    if check_count(repeat, "repeat") > MOST_REPEATS:
        raise InputError(f"repeat must be at most {MOST_REPEATS:,}, not {repeat}.")
    names = _known_names(OPERATIONS if only is None else only)
    report = Report(profile, seed, notes=[QUICK_NOTE] if quick else [], quick=quick)
    if replay is not None:
        if quick or data is not None:
            raise InputError("a replay runs the cases in its file and no others; leave out quick and data")
        names = [name for name in names if name in replay]
        report.seed = None
    table = None if data is None else prepared_table(data)
    port = Process(command, check_number(timeout, "timeout"))
    try:
        offered = port.start()
        if unknown := [name for name in offered if name not in OPERATIONS]:
            report.notes.append(f"The port offers operations that refal lacks: {reprlib.repr(unknown)}")
        cases = replay or {
            name: all_cases(name, seed, quick, table, profile) for name in names if name in offered
        }
        cases = {name: cases[name] * repeat if name in offered else [] for name in names}
        session = Session(port, limits, shrink and replay is None)
        done, total = itertools.count(1), sum(map(len, cases.values()))
        for name in names:
            report.results[name] = session.run(name, cases[name], lambda: progress(next(done), total))
    except BadReply as error:  # From the opening handshake, "hello". The session catches all later ones.
        port.stop()
        case = Case("hello", "a port that does not follow the protocol", {})
        failure = Attempt(case, None, Verdict("fail", note=str(error)), port.stderr)
        report.results = {"hello": Result(failure=failure)}
    finally:
        port.stop()
    if not port.repeats_hello:
        report.notes.append("The port answered no second hello, so its times include reading the requests.")
    return report
