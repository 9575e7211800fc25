"""IWAL over decision stumps. Each step is judged from the port's own earlier queries and probabilities."""

import math
from collections.abc import Iterator

import numpy as np

from ..._numerics.arrays import Array, Matrix
from ...certificates import Check
from ...inputs import LARGEST
from ...iwal import Stream, Stumps
from ..base import Case, Operation, Profile, Verdict, decide, subsets, take
from ..problems import leading_columns, log_uniform, two_clouds
from ..protocol import Fields, Message, message

EQUATION = "IWAL of Beygelzimer et al. 2010"
C1, C2 = 5 + 2 * math.sqrt(2), 5.0


Problem = tuple[Array, Array, Array, Array, float]  # Rows, labels, uniform draws, the stumps' cuts, and C0.


def probability_error(P: float, gap: float, k: int, c0: float) -> float:
    """Return, to first order, the share by which P misses the root of the equation that defines it."""
    if k == 1:
        return 1 - P
    e = c0 * math.log(k) / (k - 1)
    excess = (C1 / math.sqrt(P) - C1 + 1) * math.sqrt(e) + (C2 / P - C2 + 1) * e - gap
    slope = C1 * math.sqrt(e / P) / 2 + C2 * e / P
    return (max(-excess, 0.0) if P == 1 else abs(excess)) / slope  # Any gap up to √e + e gives P = 1.


def _stream(random: np.random.Generator, rows: int, c0: float, apart: float = 1.0) -> Message:
    X, y = two_clouds(random, rows, apart)
    return _request(random, X[:, :2], y, c0)


def _request(random: np.random.Generator, X: Array, y: Array, c0: float) -> Message:
    """Return a request whose rows, cuts and draws are exact in float32, so that comparisons are too."""
    draws = random.integers(1, 1024, len(y)) / 1024
    return message(X=np.round(4 * X) / 4, y=y, draws=draws, cuts=[-0.375, 0.625, 1.375], c0=c0)


class IWALOperation(Operation):
    name, fields = "iwal", "X y draws cuts c0 gaps probabilities asked"
    shapes = ((67, 9), (263, 17), (523, 3))

    def on_table(self, random: np.random.Generator, X: Matrix, y: Array) -> Message:
        return _request(random, leading_columns(X, 17), y, 0.05)

    def read(self, fields: Fields) -> Problem:
        X, cuts = fields.matrix("X"), fields.array("cuts", None)
        fields.require(cuts.size, "cuts", "an array of one number or more")
        draws = fields.array("draws", len(X))
        fields.require(((draws >= 0) & (draws < 1)).all(), "draws", "numbers of at least 0 and below 1")
        return X, fields.signs("y", len(X)), draws, cuts, fields.positive("c0")

    def named_cases(self) -> list[Case]:
        random = np.random.default_rng(11)
        on_cut = _stream(np.random.default_rng(19), 30, 0.05) | {"cuts": [-0.5, 0, 0.5, 1]}
        return [
            Case("first-row", "division by k − 1 = 0", _stream(random, 2, 2.0)),
            Case("on-the-cut", "≥ for > in a stump", on_cut),
            Case("paper-c0", "a threshold other than √e + e", _stream(random, 80, 2.0, apart=3)),
            Case("small-c0", "ln k left out, or wrong c1 or c2", _stream(random, 40, 0.05)),
            Case("noisy", "the weight P for 1/P, or no weight", _stream(random, 80, 0.02, apart=0.7)),
            Case("few-asked", "a divisor that counts only asked rows", _stream(random, 60, 0.005, apart=2)),
        ]

    def fresh(self, random: np.random.Generator) -> Message:
        return _stream(random, int(random.integers(30, 70)), log_uniform(random, 0.005, 0.3))

    def solve(self, problem: Problem) -> Message:
        X, y, draws, cuts, c0 = problem
        stream, decisions = Stream(Stumps(cuts), c0), []
        for x, label, draw in zip(X, y.tolist(), draws.tolist(), strict=True):
            decisions.append(stream.offer(x, draw))
            if decisions[-1].ask:
                stream.tell(label)
        asks, probabilities, gaps, _ = zip(*decisions, strict=True)
        return {"gaps": gaps, "probabilities": probabilities, "asked": np.flatnonzero(asks)}

    def verify(self, problem: Problem, reply: Fields, profile: Profile) -> Verdict:
        X, y, draws, cuts, c0 = problem
        gaps, probabilities = (reply.array(key, len(y)).tolist() for key in ("gaps", "probabilities"))
        is_valid = all(1 / LARGEST <= P <= 1 for P in probabilities)
        reply.require(is_valid, "probabilities", f"numbers from {1 / LARGEST:g} to 1")
        asked = set(reply.rows("asked", len(y)).tolist())
        above = (X[:, :, None] > cuts).reshape(len(y), -1)
        says_positive = np.hstack([above, ~above])  # One column per stump.
        mistakes, doubt = np.zeros(says_positive.shape[1]), 0.0
        made: list[Check] = []
        for row, (says, gap, P) in enumerate(zip(says_positive, gaps, probabilities, strict=True)):
            err = mistakes / max(row, 1)  # The row is at position k = row + 1.
            least, rival = sorted(float(err[side].min()) for side in (says, ~says))
            limit = ((16 + 2 * row) * profile.roundoff + 1e-13) * rival
            error = probability_error(P, gap, row + 1, c0)
            checks = [
                Check("gap G_k", abs(gap - (rival - least)), limit, row),
                Check("probability P_k", error, profile.tolerance + 64 * profile.roundoff, row),
                Check("asked if draw < P_k", float((row in asked) != (draws[row] < P)), 0.0, row),
            ]
            if not all(check.ok for check in checks):
                return decide(EQUATION, checks)
            made += checks
            doubt = max(doubt, limit * row)  # As a share of the least that one mistake adds.
            if row in asked:
                mistakes += (says != (y[row] > 0)) / P
        return decide(EQUATION, made, doubt)

    def smaller(self, request: Message) -> Iterator[Message]:
        for rows in subsets(len(request["y"])):
            yield take(request, rows, "X", "y", "draws")
        for kept in subsets(len(request["cuts"])):
            yield take(request, kept, "cuts")
