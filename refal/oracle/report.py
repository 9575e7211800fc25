"""The report of a run, as text and as JSON."""

import math
import textwrap
from dataclasses import dataclass, field
from typing import NamedTuple

from .._base.messages import align, escape_controls
from ..certificates import Check
from .base import Case, Verdict
from .protocol import Message, encode

LONGEST_SHOWN = 600  # Characters of a request or a reply in the text of a report.

Asked = tuple[str, Case]  # An operation's name, and a case of it.


def _check_json(check: Check) -> Message:
    """Return a check's fields, with None for a number that is not finite."""
    fields = check._asdict().items()
    return {key: None if isinstance(x, float) and not math.isfinite(x) else x for key, x in fields}


@dataclass
class Attempt:
    """The outcome of sending one case to a port. `reply` is None if there was none to read.

    `earlier` are the requests that a fresh port must first be sent, for it to fail this one. `erratic` says
    that the same requests gave both a pass and a failure. `slip` is the usual mistake that explains it.
    """

    case: Case
    reply: Message | None
    verdict: Verdict
    stderr: str = ""
    timed_out: bool = False
    earlier: list[Asked] = field(default_factory=list)
    saved: str | None = None
    replay: str | None = None
    erratic: bool = False
    slip: str | None = None

    def __str__(self) -> str:
        lines = [f"case {self.case.name}", str(self.verdict)]
        if self.slip:
            lines.append(f"diagnosis: {self.slip}. With that made up for, this reply and others pass.")
        if self.erratic:
            lines.append("It does not always recur on the same requests. Look for a race or unset memory.")
        if self.earlier:
            lines.append(f"only after: {', '.join(f'{name} {case.name}' for name, case in self.earlier)}")
        for title, value in (("request", self.case.request), ("reply", self.reply)):
            if value and len(text := encode(value)) <= LONGEST_SHOWN:
                lines.append(f"{title}: {text}")
        if self.stderr.strip():
            lines += ["the end of its stderr:", textwrap.indent(self.stderr.rstrip(), "  | ")]
        if self.replay:
            lines += [f"saved as {self.saved}; to replay it:", f"  {self.replay}"]
        return escape_controls("\n".join(lines))

    def as_json(self) -> Message:
        return {
            "case": self.case.name,
            "seeks": self.case.seeks,
            "slip": self.slip,
            "erratic": self.erratic,
            "equation": self.verdict.equation,
            "note": self.verdict.note,
            "checks": [_check_json(check) for check in self.verdict.checks],
            "request": self.case.request,
            "reply": self.reply,
            "earlier": [{"op": name, "request": case.request} for name, case in self.earlier],
            "stderr": self.stderr,
            "saved": self.saved,
            "replay": self.replay,
        }


class Timing(NamedTuple):
    """Seconds summed over the cases of up to `rows` rows. The port's exclude the time to send them."""

    rows: int
    cases: int
    port_seconds: float
    refal_seconds: float
    passing_seconds: float

    def __str__(self) -> str:
        noise = self.passing_seconds / 10  # A smaller difference of two times cannot be told from 0.
        port = f"{1e3 * self.port_seconds:.1f}" if self.port_seconds >= noise else f"<{1e3 * noise:.1f}"
        return f"{port} / {1e3 * self.refal_seconds:.1f}"


class Objective(NamedTuple):
    """The local optima of (4.1) that the port and refal reach on a case."""

    case: str
    port: float
    refal: float


@dataclass
class Result:
    """One operation's counts. It stops at its first failure, which is shrunk."""

    passed: int = 0
    inconclusive: int = 0
    unjudged: int = 0  # Large cases that timed out.
    timings: list[Timing] = field(default_factory=list)
    failure: Attempt | None = None
    objectives: list[Objective] = field(default_factory=list)

    def as_json(self) -> Message:
        timings = [timing._asdict() for timing in self.timings]
        failure = self.failure and self.failure.as_json()
        parts = {"timings": timings, "failure": failure, "objectives": [o._asdict() for o in self.objectives]}
        return {"status": self.status, **vars(self), **parts}

    @property
    def status(self) -> str:
        if self.failure:
            return "fail"
        return "pass" if self.passed else "inconclusive" if self.inconclusive or self.unjudged else "skipped"


@dataclass
class Report:
    """What `check` or `check_command` found. Print it for a table and each failure. It is true if `ok`.

    Attributes
    ----------
    profile : str
        The profile that the port was judged by.
    seed : int or None
        Repeats the fresh cases. None for a replay.
    results : dict from operation to Result
        Each has `status`, the counts `passed`, `inconclusive` and `unjudged`, the first `failure`, if any,
        and the `timings` of the port and of refal. A TSVM's has the `objectives` of both.
    notes : list of str
        Remarks on the run.
    quick : bool
        Whether the cases of real size were left out.

    Examples
    --------
    >>> from refal.oracle import check
    >>> report = check({"kernel": lambda request: {"K": [[0]]}}, seed=0, quick=True)
    >>> report.status, list(report.failures)
    ('fail', ['kernel'])
    """

    profile: str
    seed: int | None
    results: dict[str, Result] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    quick: bool = False

    @property
    def failures(self) -> dict[str, Attempt]:
        """The failure of each operation that has one."""
        return {name: result.failure for name, result in self.results.items() if result.failure}

    @property
    def status(self) -> str:
        """One of "pass", "fail" and "nothing judged"."""
        if self.failures:
            return "fail"
        return "pass" if any(result.passed for result in self.results.values()) else "nothing judged"

    @property
    def unjudged(self) -> int:
        """How many large cases timed out. They count neither for the port nor against it."""
        return sum(result.unjudged for result in self.results.values())

    @property
    def ok(self) -> bool:
        """Whether something passed and nothing failed."""
        return self.status == "pass"

    def __bool__(self) -> bool:
        return self.ok

    def require(self) -> "Report":
        """Return the report if the run passed, and raise `AssertionError` with its text if not.

        Examples
        --------
        >>> from refal.oracle import OPERATIONS, check
        >>> check({"kernel": OPERATIONS["kernel"].answer}, seed=0, quick=True).require().status
        'pass'
        """
        if not self.ok:
            raise AssertionError(str(self))
        return self

    def __str__(self) -> str:
        lines, width = [], max(map(len, self.results), default=0)
        for name, result in self.results.items():
            counts = f"{result.passed} passed, {result.inconclusive} inconclusive"
            counts += f", {result.unjudged} timed out" if result.unjudged else ""
            shown = "" if result.status == "skipped" else counts
            lines.append(f"{name:{width}}  {result.status:12}  {shown}".rstrip())
        lines += self._timing_table() + self._objective_table()
        for name, failure in self.failures.items():
            lines += ["", f"{name} FAILED", textwrap.indent(str(failure), "  ")]
        seed = "" if self.seed is None else f", seed {self.seed}"
        verdict = f"{self.status} (profile {self.profile}{seed}{', quick' if self.quick else ''})"
        if self.unjudged:
            verdict += f"; large cases that timed out and went unjudged: {self.unjudged}"
        return "\n".join([*lines, "", *self.notes, verdict])

    def _timing_table(self) -> list[str]:
        cells = {name: {t.rows: str(t) for t in result.timings} for name, result in self.results.items()}
        if not (sizes := sorted({rows for row in cells.values() for rows in row})):
            return []
        table = [["rows, up to", *(f"{rows:,}" for rows in sizes)]]
        table += [[name, *(row.get(rows, "") for rows in sizes)] for name, row in cells.items() if row]
        return ["", "Milliseconds for all cases of a size, as the port's / refal's:", align(table)]

    def _objective_table(self) -> list[str]:
        table = [["", "cases", "over 1% worse", "over 1% better", "best", "worst", "port / refal", "in case"]]
        for name, result in self.results.items():
            if excess := [port / own - 1 for _, port, own in result.objectives]:
                case, port, own = result.objectives[excess.index(max(excess))]
                counts = len(excess), sum(x > 0.01 for x in excess), sum(x < -0.01 for x in excess)
                shares = f"{min(excess):+.1%}", f"{max(excess):+.1%}"
                table.append([name, *map(str, counts), *shares, f"{port:.4g} / {own:.4g}", case])
        title = "The TSVM's objective (4.1) against refal's. Any local optimum passes, but lower is better:"
        return ["", title, align(table)] if table[1:] else []

    def as_json(self) -> Message:
        """Return the report as a dict of plain JSON values.

        Examples
        --------
        >>> from refal.oracle import OPERATIONS, check
        >>> check({"kernel": OPERATIONS["kernel"].answer}, seed=0, quick=True).as_json()["status"]
        'pass'
        """
        return {
            "status": self.status,
            "profile": self.profile,
            "seed": self.seed,
            "quick": self.quick,
            "unjudged": self.unjudged,
            "operations": {name: result.as_json() for name, result in self.results.items()},
            "notes": self.notes,
        }
