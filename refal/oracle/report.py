"""What a run found, as text and as JSON."""

import math
import textwrap
from dataclasses import dataclass, field

from .base import Case, Verdict
from .messages import Message, encode

LONGEST_SHOWN = 600  # Characters of a request or a reply in the text of a report.


@dataclass
class Attempt:
    """What came of putting a case to a port. `reply` is None if there was none to read."""

    case: Case
    reply: Message | None
    verdict: Verdict
    stderr: str = ""
    timed_out: bool = False
    saved: str | None = None
    replay: str | None = None

    def __str__(self) -> str:
        lines = [f"case {self.case.name}, which seeks {self.case.seeks}", str(self.verdict)]
        for title, value in (("request", self.case.request), ("reply", self.reply)):
            if value and len(text := encode(value)) <= LONGEST_SHOWN:
                lines.append(f"{title}: {text}")
        if self.stderr.strip():
            lines += ["the end of its stderr:", textwrap.indent(self.stderr.rstrip(), "  | ")]
        if self.replay:
            lines += [f"saved as {self.saved}; to replay it:", f"  {self.replay}"]
        # What a port wrote must not steer the terminal.
        return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in "\n".join(lines))

    def as_json(self) -> Message:
        checks = [
            {key: None if isinstance(x, float) and not math.isfinite(x) else x for key, x in fields.items()}
            for fields in (check._asdict() for check in self.verdict.checks)
        ]
        return {
            "case": self.case.name,
            "seeks": self.case.seeks,
            "equation": self.verdict.equation,
            "note": self.verdict.note,
            "checks": checks,
            "request": self.case.request,
            "reply": self.reply,
            "stderr": self.stderr,
            "saved": self.saved,
            "replay": self.replay,
        }


@dataclass
class Result:
    """One operation's counts. It stops at its first failure, which is shrunk."""

    passed: int = 0
    inconclusive: int = 0
    failure: Attempt | None = None

    @property
    def status(self) -> str:
        if self.failure:
            return "fail"
        return "pass" if self.passed else "inconclusive" if self.inconclusive else "skipped"


@dataclass
class Report:
    """What `check` or `check_command` found. Print it for a table and each failure. It is true if `ok`.

    Attributes
    ----------
    profile : str
        The one that the port was held to.
    seed : int or None
        Repeats the fresh cases. None for a replay.
    results : dict from operation to Result
        Each has `status`, the counts `passed` and `inconclusive`, and the first `failure`, if any.
    notes : list of str
        Remarks on the run.

    Examples
    --------
    >>> from refal.oracle import check
    >>> report = check({"kernel": lambda request: {"K": [[0]]}}, seed=0)
    >>> report.status, list(report.failures)
    ('fail', ['kernel'])
    """

    profile: str
    seed: int | None
    results: dict[str, Result] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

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
        >>> check({"kernel": OPERATIONS["kernel"].answer}, seed=0).require().status
        'pass'
        """
        if not self.ok:
            raise AssertionError(str(self))
        return self

    def __str__(self) -> str:
        lines, width = [], max(map(len, self.results), default=0)
        for name, result in self.results.items():
            counts = f"{result.passed} passed, {result.inconclusive} inconclusive"
            shown = "" if result.status == "skipped" else counts
            lines.append(f"{name:{width}}  {result.status:12}  {shown}".rstrip())
        for name, failure in self.failures.items():
            lines += ["", f"{name} FAILED", textwrap.indent(str(failure), "  ")]
        seed = "" if self.seed is None else f", seed {self.seed}"
        return "\n".join([*lines, "", *self.notes, f"{self.status} (profile {self.profile}{seed})"])

    def as_json(self) -> Message:
        """Return the report as a dict of plain JSON values.

        Examples
        --------
        >>> from refal.oracle import OPERATIONS, check
        >>> check({"kernel": OPERATIONS["kernel"].answer}, seed=0).as_json()["operations"]["kernel"]["status"]
        'pass'
        """
        operations = {
            name: {
                "status": result.status,
                "passed": result.passed,
                "inconclusive": result.inconclusive,
                "failure": result.failure.as_json() if result.failure else None,
            }
            for name, result in self.results.items()
        }
        head = {"status": self.status, "profile": self.profile, "seed": self.seed}
        return head | {"operations": operations, "notes": self.notes}
