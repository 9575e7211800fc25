"""Put cases to a port, judge its replies, and shrink what fails."""

import copy
import reprlib
import secrets
import time
import traceback
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError, RefalError
from ..inputs import check_choice, check_count, check_number
from .base import PROFILES, Case, Operation, Profile, Verdict
from .messages import BadReply, Message, decode, encode, message
from .operations import OPERATIONS
from .process import STDERR_KEPT, NoReply, Process
from .report import Attempt, Report, Result

FRESH_CASES = 12
SHRINK_SECONDS = 5.0
TIMEOUT = 10.0


class Functions:
    """A port in this process. The traceback of an exception stands for its stderr."""

    def __init__(self, functions: Mapping[str, Callable[[Message], Any]]) -> None:
        self.functions, self.stderr = functions, ""

    def ask(self, operation: str, request: Message) -> Message:
        self.stderr = ""
        try:
            reply = self.functions[operation](copy.deepcopy(request))
        except Exception as error:
            self.stderr = traceback.format_exc()[-STDERR_KEPT:]
            raise BadReply(f"the port raised {type(error).__name__}") from None
        try:
            return decode(encode(message(**reply)).encode())
        except (TypeError, ValueError):
            raise BadReply(f"the reply must be a dict of finite numbers: {reprlib.repr(reply)}") from None


Port = Functions | Process


def cases_for(name: str, seed: int, fresh: int = FRESH_CASES) -> list[Case]:
    """Return an operation's named cases, then fresh ones that depend on its name and the seed alone."""
    operation, random = OPERATIONS[name], np.random.default_rng([seed, *name.encode()])
    drawn = [Case(f"fresh-{i}", "any bug", operation.fresh(random)) for i in range(1, fresh + 1)]
    return operation.named_cases() + drawn


def judge(operation: Operation, request: Message, reply: Message, profile: Profile) -> Verdict:
    """Return the operation's verdict. A reply that cannot be read fails."""
    if reply.get("error"):
        return Verdict("fail", note=f"the port gave up: {str(reply['error'])[:300]}")
    try:
        with np.errstate(all="ignore"):  # A wild reply may overflow, and then fails its checks.
            return operation.judge(request, reply, profile)
    except BadReply as error:
        return Verdict("fail", note=str(error))


def _attempt(port: Port, operation: Operation, case: Case, profile: Profile) -> Attempt:
    try:
        reply = port.ask(operation.name, case.request)
    except BadReply as error:
        return Attempt(case, None, Verdict("fail", note=str(error)), port.stderr, isinstance(error, NoReply))
    return Attempt(case, reply, judge(operation, case.request, reply, profile), port.stderr)


def _shrink(port: Port, operation: Operation, failed: Attempt, profile: Profile) -> Attempt:
    """Take smaller requests while the port fails them in the same way: by a check, or with no answer."""
    deadline, candidates = time.monotonic() + SHRINK_SECONDS, operation.smaller(failed.case.request)
    while not failed.timed_out and time.monotonic() < deadline:
        request = next(candidates, None)
        if request is None:
            break
        try:
            operation.answer(request)
        except RefalError:
            continue
        again = _attempt(port, operation, failed.case._replace(request=request), profile)
        if again.verdict.status == "fail" and bool(again.verdict.checks) == bool(failed.verdict.checks):
            failed, candidates = again, operation.smaller(request)
    return failed


def _run(port: Port, name: str, cases: Iterable[Case], profile: Profile, shrink: bool) -> Result:
    operation, result = OPERATIONS[name], Result()
    for case in cases:
        attempt = _attempt(port, operation, case, profile)
        if attempt.verdict.status == "fail":
            result.failure = _shrink(port, operation, attempt, profile) if shrink else attempt
            break
        result.passed += attempt.verdict.ok
        result.inconclusive += not attempt.verdict.ok
    return result


def _profile(name: str) -> Profile:
    check_choice(name, "profile", PROFILES)
    return PROFILES[name]


def _seed(seed: int | None) -> int:
    return secrets.randbelow(10**9) if seed is None else check_count(seed, "seed", minimum=0)


def _known(names: Collection[str]) -> list[str]:
    for name in names:
        check_choice(name, "operation", OPERATIONS)
    return [name for name in OPERATIONS if name in names]


def check(
    port: Mapping[str, Callable[[Message], Any]], profile: str = "float64", seed: int | None = None
) -> Report:
    """Judge a port that can be called from Python, on named and fresh cases.

    Parameters
    ----------
    port : mapping from operation to callable
        For any of `OPERATIONS`, a function from a request to a reply. Both are dicts of numbers and lists,
        whose fields docs/porting.md gives.
    profile : {"float64", "float32", "practical"}
        How exact the port claims to be: see `PROFILES`. "practical" suits LIBSVM's defaults.
    seed : int, optional
        Fixes the fresh cases. Without it they are new on each call, and the report gives their seed.

    Returns
    -------
    Report
        Each operation stops at its first failure, which is shrunk. In a test, call its `require()`.

    Examples
    --------
    >>> my_svm = OPERATIONS["svm"].answer  # refal's own stands in for yours.
    >>> check({"svm": my_svm}, seed=0).status
    'pass'
    """
    if not isinstance(port, Mapping) or not all(map(callable, port.values())):
        raise InputError('port must map operations to functions, such as {"svm": my_svm}.')
    limits, seed = _profile(profile), _seed(seed)
    results = {
        name: _run(Functions(port), name, cases_for(name, seed), limits, True) for name in _known(port)
    }
    return Report(profile, seed, results)


def check_model(operation: str, /, *, profile: str = "float64", **fields: Any) -> Verdict:
    """Judge one answer to a problem of your own.

    Parameters
    ----------
    operation : str
        One of `OPERATIONS`.
    profile : {"float64", "float32", "practical"}
        As for `check`.
    **fields : numbers, lists or dense arrays
        Those of the operation's request and of its reply, together.

    Returns
    -------
    Verdict

    Examples
    --------
    >>> check_model("svm", K=[[1, -1], [-1, 1]], y=[1, -1], C=1, coef=[0.5, -0.5], bias=0).status
    'pass'
    """
    _known([operation])
    try:
        both = message(**fields)
    except TypeError as error:
        raise InputError(f"{error}. Give numbers, lists or dense arrays.") from None
    return judge(OPERATIONS[operation], both, both, _profile(profile))


def check_command(
    command: Sequence[str],
    profile: str = "float64",
    seed: int | None = None,
    only: Collection[str] | None = None,
    timeout: float = TIMEOUT,
    replay: Mapping[str, list[Case]] | None = None,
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

    Returns
    -------
    Report

    Examples
    --------
    >>> import sys
    >>> port = [sys.executable, "-m", "refal", "serve"]  # refal's own stands in for yours.
    >>> check_command(port, only=["kernel"], seed=0).status
    'pass'
    """
    if isinstance(command, str) or not command:
        raise InputError("give the port's command and its arguments, as in: refal check -- node port.js")
    limits, seed = _profile(profile), _seed(seed)
    names = [
        name for name in _known(OPERATIONS if only is None else only) if replay is None or name in replay
    ]
    report = Report(profile, seed if replay is None else None, {name: Result() for name in names})
    port = Process(command, check_number(timeout, "timeout"))
    try:
        try:
            offered = port.start()
        except BadReply as error:
            port.stop()
            case = Case("hello", "a port that does not follow the protocol", {})
            failure = Attempt(case, None, Verdict("fail", note=str(error)), port.stderr)
            report.results = {"hello": Result(failure=failure)}
            return report
        if unknown := [name for name in offered if name not in OPERATIONS]:
            report.notes.append(f"The port offers operations that refal lacks: {reprlib.repr(unknown)}")
        for name in names:
            if name in offered:
                cases = cases_for(name, seed) if replay is None else replay[name]
                report.results[name] = _run(port, name, cases, limits, shrink=replay is None)
    finally:
        port.stop()
    return report
