"""The Fisher trace, f(S) and greedy selection, judged by the definitions, with nothing from `fisher`."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy

from ... import fisher
from ..._numerics.arrays import Array, Matrix, dense
from ...certificates import Check
from ...solver import LAZY
from ...ties import TIE
from ..base import Case, Operation, Profile, Verdict, decide, subsets, take, take_columns
from ..problems import leading_columns, log_uniform, noisy_table, sparse_table
from ..protocol import Fields, Message, message

TRACE, SURROGATE = "(12) of Hoi et al. 2006", "f(S) of Hoi et al. 2006"
THREE_ROWS = message(Z=[[1, 0], [0.8, 0.6], [0.6, 0.8]], w=[0.25, 0.16, 0.16], ridge=0.01)


class Value(NamedTuple):
    """A number, and a size such that rounding moves the number by a few roundoffs times that size."""

    value: float
    size: float

    def limit(self, profile: Profile) -> float:
        return (32 * profile.roundoff + 1e-13) * self.size  # The 1e-13 is for a port that prints 14 digits.


class Pool(NamedTuple):
    """The rows, each one's π(1−π), and δ."""

    Z: Array
    w: Array
    ridge: float

    def information(self, rows: list[int] | slice, count: int) -> Array:
        """Return (10) or (11): Σ w(x)·xxᵀ/count + δI."""
        Z = self.Z[rows]
        return np.asarray((Z.T * self.w[rows]) @ Z / count + self.ridge * np.eye(Z.shape[1]))

    def trace(self, batch: list[int], k: int) -> Value:
        """Return (12). The condition number is taken against δ, where a port's rank-one updates start."""
        spectrum, V = scipy.linalg.eigh(self.information(batch, k))
        along = (V * (self.information(slice(None), len(self.w)) @ V)).sum(axis=0)
        value = float((along / np.maximum(spectrum, self.ridge)).sum())
        return Value(value, value * float(spectrum[-1]) / self.ridge)

    def surrogate(self, batch: list[int]) -> Value:
        """Return f(S) = Σ_x w(x)/δ − Σ_{x∉S} w(x)/d_S(x)."""
        Z, w, ridge = self
        inner, whole = Z @ Z[batch].T, float(w.sum()) / ridge
        d = ridge + inner**2 @ w[batch]
        g = w / d
        g[batch] = 0
        cancelled = (np.abs(inner) * (np.abs(Z) @ np.abs(Z[batch]).T)) @ w[batch]  # The rounding in d.
        return Value(whole - float(g.sum()), whole + float(g @ (cancelled / d)))


def _read(fields: Fields) -> Pool:
    Z = fields.matrix("Z")
    w = fields.array("w", len(Z))
    fields.require((w >= 0).all(), "w", "numbers of 0 or more")
    return Pool(Z, w, fields.positive("ridge"))


def _pool(random: np.random.Generator, rows: int, columns: int, ridge: float, unit: bool = False) -> Message:
    Z = random.normal(size=(rows, columns))
    if unit:
        Z /= np.sqrt((Z**2).sum(axis=1, keepdims=True))
    return message(Z=np.round(Z, 3), w=np.round(random.uniform(0.01, 0.25, rows), 3), ridge=ridge)


def _fresh(random: np.random.Generator) -> Message:
    rows, columns = int(random.integers(8, 21)), int(random.integers(2, 6))
    return _pool(random, rows, columns, log_uniform(random, 3e-3, 0.3), unit=random.random() < 0.5)


class PoolOperation(Operation):
    """An operation on the rows "Z"."""

    shapes = ((9, 9), (17, 17), (37, 67), (67, 9), (263, 17), (523, 5))
    most_columns = 263

    @abstractmethod
    def settings(self, random: np.random.Generator, rows: int) -> Message:
        """Return the rest of a request on so many rows."""

    def on_table(self, random: np.random.Generator, X: Matrix, y: Array) -> Message:
        Z = leading_columns(X, self.most_columns)
        Z = np.round(Z / np.sqrt((Z**2).sum(axis=1).mean() or 1.0), 4)
        w = np.round(random.uniform(0.01, 0.25, len(Z)), 3)
        return message(Z=Z, w=w, ridge=0.05) | self.settings(random, len(Z))

    def designed_cases(self) -> list[Case]:
        random = np.random.default_rng(16)
        wide, sparse = noisy_table(random, 9, 263)[0] / 16, dense(sparse_table(random, 13, 263)[0])

        def request(Z: Array) -> Message:
            return message(Z=Z, w=np.linspace(0.1, 0.25, len(Z)), ridge=0.05) | self.settings(random, len(Z))

        return [
            Case("wide", "a dropped tail in a dot product, or a narrow index", request(wide)),
            Case("sparse", "indices ignored, or a tail skipped", request(sparse)),
        ]

    def smaller(self, request: Message) -> Iterator[Message]:
        """Yield the request with fewer rows, and then with fewer columns."""
        for rows in subsets(len(request["Z"])):
            cut = take(request, rows, "Z", "w")
            if "batch" in request:
                cut["batch"] = [rows.index(row) for row in request["batch"] if row in rows]
            yield cut
        for columns in subsets(len(request["Z"][0])):
            yield take_columns(request, columns, "Z")


def _judge_value(equation: str, exact: Value, usual: float, reply: Fields, profile: Profile) -> Verdict:
    """Judge the reply's "value". `usual` is the size against which the limit must be small."""
    limit = exact.limit(profile)
    check = Check("value", abs(reply.number("value") - exact.value), limit)
    return decide(equation, [check], doubt=limit / usual if limit else 0.0)


class SurrogateOperation(PoolOperation):
    """The value of f(S) for a batch."""

    name, fields = "fisher_surrogate", "Z w ridge batch value"

    def settings(self, random: np.random.Generator, rows: int) -> Message:
        """Return a batch of half the rows, with the last but one among them and the last left out."""
        return message(batch=np.append(random.permutation(rows - 2)[: rows // 2], rows - 2))

    def read(self, fields: Fields) -> Any:
        pool = _read(fields)
        return pool, fields.rows("batch", len(pool.w)).tolist()

    def named_cases(self) -> list[Case]:
        pool = _pool(np.random.default_rng(9), 10, 3, 0.05)
        table = [
            ("empty-batch", "∈ for ∉, which makes f(∅) positive", THREE_ROWS, []),
            ("one-row", "an inner product that is not squared", THREE_ROWS, [0]),
            ("long-rows", "rows scaled to unit norm, or kδ for δ", pool, [6, 1, 3]),
            ("whole-pool", "the rows of S kept in the second sum", pool, list(range(10))),
        ]
        return [Case(name, seeks, pool | message(batch=batch)) for name, seeks, pool, batch in table]

    def fresh(self, random: np.random.Generator) -> Message:
        pool = _fresh(random)
        return pool | message(batch=random.permutation(len(pool["w"]))[: random.integers(1, 7)])

    def solve(self, problem: Any) -> Message:
        (Z, w, ridge), batch = problem
        return {"value": fisher.surrogate(Z, w, batch, ridge)}

    def verify(self, problem: Any, reply: Fields, profile: Profile) -> Verdict:
        pool, batch = problem
        exact = pool.surrogate(batch)
        usual = max(exact.value, float(pool.w.max()) / pool.ridge)  # f(∅) is 0, so it cannot set the scale.
        return _judge_value(SURROGATE, exact, usual, reply, profile)


class TraceOperation(SurrogateOperation):
    """The value of (12) for a batch."""

    name, fields = "fisher_trace", "Z w ridge batch k value"

    def settings(self, random: np.random.Generator, rows: int) -> Message:
        return super().settings(random, rows) | {"k": rows // 2 + 1}

    def read(self, fields: Fields) -> Any:
        return *super().read(fields), fields.integer("k", 1)

    def named_cases(self) -> list[Case]:
        pool = _pool(np.random.default_rng(8), 10, 4, 0.02)
        table = [
            ("three-rows", "1/n or 1/k left out, or Ip⁻¹Iq for Iq⁻¹Ip", THREE_ROWS, [0, 2], 2),
            ("part-of-a-batch", "1/|S| for 1/k", pool, [7, 2], 5),
            ("empty-batch", "δ left out of Ip or Iq", pool, [], 3),
            ("whole-pool", "Ip summed over the rows outside S only", pool, list(range(10)), 10),
        ]
        return [Case(name, seeks, pool | message(batch=batch, k=k)) for name, seeks, pool, batch, k in table]

    def fresh(self, random: np.random.Generator) -> Message:
        pool, size = _fresh(random), random.integers(1, 8)
        return pool | message(batch=random.permutation(len(pool["w"]))[:size], k=size + random.integers(3))

    def solve(self, problem: Any) -> Message:
        (Z, w, ridge), batch, k = problem
        return {"value": fisher.trace_objective(Z, w, batch, ridge, k)}

    def verify(self, problem: Any, reply: Fields, profile: Profile) -> Verdict:
        pool, batch, k = problem
        exact = pool.trace(batch, k)
        return _judge_value(TRACE, exact, exact.value, reply, profile)


class GreedyOperation(PoolOperation):
    """Greedy selection. Each pick is judged after the port's own earlier picks, so ties may go either way."""

    fields = "Z w ridge k rows gains"

    def __init__(self, objective: Literal["surrogate", "trace"]) -> None:
        self.name, self.objective = f"greedy_{objective}", objective
        self.equation = f"greedy on {TRACE if objective == 'trace' else SURROGATE}"
        self.most_columns = 33 if objective == "trace" else 263

    def settings(self, random: np.random.Generator, rows: int) -> Message:
        return {"k": min(rows // 4, 9)}

    def designed_cases(self) -> list[Case]:
        """Add clustered rows. A pick lowers its whole cluster's gains, so many lazy bounds go stale."""
        random, seeks = np.random.default_rng(17), "too few bounds refreshed by a lazy greedy"
        cluster = random.permutation(np.repeat(np.arange(5), [601, 271, 97, 41, 21]))
        cases = super().designed_cases()
        for name, noise, rows in ("clusters", 0.01, 1031), ("near-equal", 0.15, 523):
            Z = np.round(np.eye(5)[cluster[:rows]] + noise * random.normal(size=(rows, 5)), 4)
            w = np.round(0.25 - noise * random.random(rows) / 2, 5)
            cases.append(Case(name, seeks, message(Z=Z, w=w, ridge=0.01, k=7)))
        return [*cases, Case("many-picks", "a cap on k, or drift", _pool(random, 73, 5, 0.05) | {"k": 67})]

    def objective_value(self, pool: Pool, batch: list[int], k: int) -> Value:
        """Return the objective that the picks maximise: f(S), or the trace negated."""
        if self.objective == "surrogate":
            return pool.surrogate(batch)
        value, size = pool.trace(batch, k)
        return Value(-value, size)

    def read(self, fields: Fields) -> tuple[Pool, int]:
        pool = _read(fields)
        return pool, fields.integer("k", 1, len(pool.w))

    def named_cases(self) -> list[Case]:
        random = np.random.default_rng(10)
        twins = message(Z=[[1, 0], [1, 0], [0, 1], [0, 1]], w=[0.25, 0.25, 0.1, 0.1], ridge=0.05)
        zeros = message(Z=[[1, 2], [0, 0], [2, -1], [1, 1]], w=[0.2, 0.25, 0.01, 0], ridge=0.1)
        table = [
            ("three-rows", "the gain as the slides print it, or another objective's", THREE_ROWS, 2),
            ("twins", "the k best first gains, with no update between picks", twins, 3),
            ("every-row", "a row picked twice, or division by a zero weight or length", zeros, 4),
            ("long-batch", "stale gains, or 1/|S| for 1/k", _pool(random, 20, 3, 0.05, unit=True), 8),
            ("wide", "rows scaled to unit norm, or Iq taken to have full rank", _pool(random, 6, 8, 0.02), 3),
        ]
        return [Case(name, seeks, pool | {"k": k}) for name, seeks, pool, k in table]

    def fresh(self, random: np.random.Generator) -> Message:
        return _fresh(random) | message(k=random.integers(2, 7))

    def solve(self, problem: Any) -> Message:
        (Z, w, ridge), k = problem
        selection = fisher.greedy(Z, w, k, ridge, self.objective, using=LAZY)
        return {"rows": selection.rows, "gains": selection.gains}

    def verify(self, problem: Any, reply: Fields, profile: Profile) -> Verdict:
        pool, k = problem
        picks, gains = reply.rows("rows", len(pool.w), k).tolist(), reply.array("gains", k).tolist()
        before, doubt = self.objective_value(pool, [], k), 0.0
        checks: list[Check] = []
        for step, pick in enumerate(picks):
            batch = picks[:step]
            left = [x for x in range(len(pool.w)) if x not in batch]
            after = {x: self.objective_value(pool, [*batch, x], k) for x in left}
            best = max(after, key=lambda x: after[x].value)
            largest, gain = (after[x].value - before.value for x in (best, pick))
            limit = sum(value.limit(profile) for value in (before, after[best], after[pick])) + TIE * largest
            checks.append(Check(f"shortfall of pick {step}", largest - gain, limit, pick))
            checks.append(Check(f"gain of pick {step}", abs(gains[step] - gain), limit, pick))
            if not all(check.ok for check in checks):
                return decide(self.equation, checks, note=f"row {best} gains most at pick {step}")
            if any(pool.w[x] and pool.Z[x].any() for x in after):  # Else every gain left is 0.
                doubt = max(doubt, limit / max(largest, limit))
            before = after[pick]
        return decide(self.equation, checks, doubt)

    def smaller(self, request: Message) -> Iterator[Message]:
        yield from (request | {"k": k} for k in range(1, int(request["k"])))
        yield from (cut | {"k": min(cut["k"], len(cut["w"]))} for cut in super().smaller(request))
