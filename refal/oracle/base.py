"""The oracle's types (profiles, verdicts, cases, operations), and the cuts that shrink a request."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from .._numerics.arrays import Array, Matrix
from ..certificates import UNIT_ROUNDOFF, Check
from .protocol import BadReply, Fields, Message, ReplyFields, message

MAX_DOUBT = 0.02  # A limit above this share of the quantity that it bounds is too wide to prove a pass.


class Profile(NamedTuple):
    """How exact a port claims to be: its arithmetic, and the residual at which its iterations may stop."""

    name: str
    roundoff: float
    tolerance: float


PROFILES = {
    "float64": Profile("float64", UNIT_ROUNDOFF, 1e-8),
    "float32": Profile("float32", 2.0**-24, 1e-5),
    "practical": Profile("practical", 2.0**-24, 2e-3),  # LIBSVM keeps K in float32, and stops at 1e-3.
}


class Verdict(NamedTuple):
    """The judgement of one reply. It is true only if it passes.

    Attributes
    ----------
    status : {"pass", "fail", "inconclusive"}
        Inconclusive if the profile's rounding could hide a bug.
    equation : str
        The equation that the reply was checked against.
    checks : tuple of Check
        Those that failed, the most basic first.
    note : str
        Why it failed or is inconclusive, where no check says so.
    made : tuple of Check
        All the checks, failed or not.

    Examples
    --------
    >>> from refal.oracle import check_model
    >>> verdict = check_model("svm", K=[[1, -1], [-1, 1]], y=[1, -1], C=1, coef=[0.5, -0.5], bias=0.3)
    >>> verdict.status, bool(verdict), len(verdict.checks) > 0
    ('fail', False, True)
    """

    status: Literal["pass", "fail", "inconclusive"]
    equation: str = ""
    checks: tuple[Check, ...] = ()
    note: str = ""
    made: tuple[Check, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether the reply is proved right, which an inconclusive one is not."""
        return self.status == "pass"

    def __bool__(self) -> bool:
        return self.ok  # A tuple would always be true, and `assert verdict` could not fail.

    def __str__(self) -> str:
        head = ": ".join(part for part in (self.status, self.equation, self.note) if part)
        return "\n  ".join([head, *map(str, self.checks)])


def decide(equation: str, checks: Iterable[Check], doubt: float = 0.0, note: str = "") -> Verdict:
    """Fail if a check fails; else pass, unless the limits were too wide to mean anything.

    `doubt` is the widest limit as a share of the size of what it bounds. `note` explains a failure.
    """
    made = tuple(checks)
    failed = tuple(check for check in made if not check.ok)
    if failed:
        return Verdict("fail", equation, failed, note, made)
    if not doubt <= MAX_DOUBT:
        return Verdict("inconclusive", equation, note=f"this profile's rounding could hide {doubt:.2g}")
    return Verdict("pass", equation, made=made)


class Case(NamedTuple):
    """A request, and the bug that it is made to expose. A timeout on a `large` one is no failure."""

    name: str
    seeks: str
    request: Message
    large: bool = False


def case_table(keys: str, table: Iterable[tuple[Any, ...]]) -> list[Case]:
    """Return a case for each row of `table`: its name, the bug that it seeks, and the values of `keys`."""
    names = keys.split()
    return [Case(name, seeks, message(**dict(zip(names, row, strict=True)))) for name, seeks, *row in table]


class Operation(ABC):
    """A computation that a port may offer, with its cases, refal's answer and the judge of a reply.

    Requests and replies are plain JSON values, made with `message` and read through `Fields`.
    """

    name: str
    fields: str  # The keys of a request and of refal's reply, separated by spaces.
    shapes: tuple[tuple[int, int], ...]  # Of the large cases' tables: odd, and just past 8, 16, 64 or 256.

    @abstractmethod
    def read(self, fields: Fields) -> Any:
        """Validate a request, and return its problem in the form that `solve` and `verify` take."""

    @abstractmethod
    def solve(self, problem: Any) -> Message:
        """Return refal's own reply, in which arrays may remain."""

    @abstractmethod
    def verify(self, problem: Any, reply: Fields, profile: Profile) -> Verdict:
        """Return the verdict on a port's reply."""

    @abstractmethod
    def named_cases(self) -> list[Case]:
        """Return the small fixed cases."""

    @abstractmethod
    def fresh(self, random: np.random.Generator) -> Message:
        """Return a new small request."""

    @abstractmethod
    def on_table(self, random: np.random.Generator, X: Matrix, y: Array) -> Message:
        """Return a request on a scaled table, whose first two labels differ."""

    def designed_cases(self) -> list[Case]:
        """Return the large cases that each force one bug of fast ports."""
        return []

    @abstractmethod
    def smaller(self, request: Message) -> Iterator[Message]:
        """Yield strictly smaller requests, the largest cuts first. The caller skips invalid ones."""

    def local_objective(self, problem: Any, reply: Fields) -> float | None:
        """Return the objective that a right reply reaches, or None if all right replies reach the same."""
        return None

    def answer(self, request: Message) -> Message:
        """Return refal's own reply to a request."""
        return message(**self.solve(self.read(Fields(request))))

    def judge(self, request: Message, reply: Message, profile: Profile) -> Verdict:
        """Return the verdict on a port's reply to a request. A reply that cannot be read fails."""
        if reply.get("error"):
            return Verdict("fail", note=f"the port gave up: {str(reply['error'])[:300]}")
        try:
            with np.errstate(all="ignore"):  # A very wrong reply may overflow, and then fails its checks.
                return self.verify(self.read(Fields(request)), ReplyFields(reply), profile)
        except BadReply as error:
            return Verdict("fail", note=str(error))


def row_count(request: Message) -> int:
    """Return the rows of a request's Gram matrix or table."""
    table = next(request[key] for key in "KXZ" if key in request)
    return len(table["indptr"]) - 1 if isinstance(table, dict) else len(table)


def subsets(count: int, at_least: int = 1) -> Iterator[list[int]]:
    """Yield the rows left when a block is dropped, from half or more of `count` rows down to one.

    The blocks are powers of 2, so that related requests of nearly one size lose the same rows. Of many
    rows only a few blocks of each width are tried: such a case mostly fails because of its size.
    """
    width = 2 ** count.bit_length()
    while width := width // 2:
        for first in range(0, count, width)[: 4 if count > 64 else None]:
            if len(rows := [*range(first), *range(first + width, count)]) >= at_least:
                yield rows


def take(request: Message, positions: list[int], *keys: str) -> Message:
    """Return the request with the lists under `keys` cut to those of `positions` that they have."""
    lists = {key: request[key] for key in keys if key in request}
    return request | {key: [each[i] for i in positions if i < len(each)] for key, each in lists.items()}


def take_columns(request: Message, columns: list[int], *keys: str) -> Message:
    """Return the request with the tables under `keys` cut to `columns`."""
    return request | {key: [[row[j] for j in columns] for row in request[key]] for key in keys}


def on_rows(request: Message, rows: list[int]) -> Message:
    """Return the request with "K" or "X" cut to `rows`. "y" and "weights" cover the first rows."""
    if "K" in request:
        return take_columns(take(request, rows, "K", "y", "weights"), rows, "K")
    if not isinstance(X := request["X"], dict):
        return take(request, rows, "X", "y", "weights")
    spans = [range(*X["indptr"][i : i + 2]) for i in rows]
    X = take(X, [entry for span in spans for entry in span], "indices", "data")
    X["indptr"] = np.cumsum([0, *map(len, spans)]).tolist()
    return take(request, rows, "y", "weights") | {"X": X}
