"""The ways to call the oracle: on functions, on a command, or on one answer."""

import itertools
import reprlib
import secrets
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from .._base.checks import check_matrix
from ..errors import InputError
from ..inputs import check_choice, check_count, check_number
from .base import PROFILES, Case, Profile, Verdict
from .cases import cases_for, data_cases, large_cases, prepared_table
from .messages import BadReply, Message, message
from .operations import OPERATIONS
from .problems import table_field
from .process import Process
from .report import Attempt, Report, Result
from .session import Functions, Session, judge

TIMEOUT = 10.0
LEFT_OUT = (
    "This quick run left out the cases of real size. Only those show bugs in shrinking, row caches, tiles,\n"
    "narrow indices, caps on steps, warm starts, wide or sparse rows, and lazy greedy."
)


def _plan(seed: int, quick: bool, data: Any) -> Callable[[str], list[Case]]:
    """Return the function that gives an operation's cases."""
    table = None if data is None else prepared_table(data)
    return lambda name: [
        *cases_for(name, seed),
        *([] if quick else large_cases(name, seed)),
        *([] if table is None else data_cases(name, seed, table)),
    ]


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
    port: Mapping[str, Callable[[Message], Any]],
    profile: str = "float64",
    seed: int | None = None,
    quick: bool = False,
    data: Any = None,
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
    session, seed = Session(Functions(port), _profile(profile), shrink=True), _seed(seed)
    cases = _plan(seed, quick, data)
    results = {name: session.run(name, cases(name), lambda: None) for name in _known(port)}
    return Report(profile, seed, results, [LEFT_OUT] if quick else [], quick)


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
    _known([operation])
    known = OPERATIONS[operation].fields.split()
    for name in sorted(fields.keys() - {*known, "id", "op"}):
        weighted = f' "fit_{operation}" takes X and weights.' if f"fit_{operation}" in OPERATIONS else ""
        raise InputError(
            f"{name} is no field of {operation}, and would be ignored. Its fields are {', '.join(known)}."
            f"{weighted} refal.oracle.certify takes a fitted model with its sample_weight."
        )
    if "X" in fields and hasattr(fields["X"], "tocsr"):
        fields["X"] = table_field(check_matrix(fields["X"], "X"))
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
    quick: bool = False,
    data: Any = None,
    shrink: bool = True,
    progress: Callable[[int, int], object] = lambda done, total: None,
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
        Whether to shrink a failure, and find the earlier requests that it needs.
    progress : function
        It is called with the number of cases done, and of all cases.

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
    names = [
        name for name in _known(OPERATIONS if only is None else only) if replay is None or name in replay
    ]
    report = Report(profile, seed if replay is None else None, {name: Result() for name in names})
    if replay is not None and (quick or data is not None):
        raise InputError("a replay runs the cases in its file and no others; leave out quick and data")
    report.quick, report.notes = quick, [LEFT_OUT] if quick else []
    cases_of = _plan(seed, quick, data) if replay is None else replay.__getitem__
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
        cases = {name: cases_of(name) for name in names if name in offered}
        session, total = Session(port, limits, shrink and replay is None), sum(map(len, cases.values()))
        done = itertools.count(1)
        for name in cases:
            report.results[name] = session.run(name, cases[name], lambda: progress(next(done), total))
        if not port.greets_again:
            report.notes.append(
                "The port did not answer a second hello, so its times include reading the requests."
            )
    finally:
        port.stop()
    return report
