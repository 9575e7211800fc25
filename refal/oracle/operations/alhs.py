"""Rounds of hinted sampling, Algorithm 2 of Li et al. 2015, each judged from the port's own history.

Free hints all sit at |f| = ε, so correct ports ask for different rows. Each round therefore certifies the
port's own model, and then checks its query against that model.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._numerics.arrays import Array, Matrix, product
from ...certificates import Check
from ...kernels.gram import DenseGram
from ...ties import lowest_first
from ..base import Case, Operation, Profile, Verdict, decide, on_rows, subsets
from ..problems import any_gram, gram, log_uniform, noisy_table, short_gram, two_clouds, usual_gamma
from ..protocol import Fields, Message, ReplyFields, message
from .svm import Problem

ALGORITHM = "Algorithm 2 of Li et al. 2015"


class Sampling(NamedTuple):
    """A pool with all its labels, the rows labelled at first, and each round's hints."""

    K: Array
    y: Array
    labelled: list[int]
    hints: list[list[int]]
    C: float
    hint_cost: float
    hint_decay: float
    epsilon: float

    def next_round(self, asked: list[int]) -> tuple[Problem, list[int], list[int]]:
        """Return the HintSVM that follows these queries, its rows of the pool, and the unlabelled rows."""
        labelled = self.labelled + asked
        rows = labelled + [row for row in self.hints[len(asked)] if row not in labelled]
        costs = np.full(len(labelled), self.C)
        hint_cost = self.hint_cost * self.hint_decay ** len(asked)  # Ch⁽ʳ⁾ = Ch⁽¹⁾·δ^(r−1)
        K = DenseGram(self.K[np.ix_(rows, rows)])
        problem = Problem(K, self.y[labelled], costs, hint_cost, self.epsilon)
        return problem, rows, [row for row in range(len(self.y)) if row not in labelled]


class ALHSOperation(Operation):
    name, fields = "alhs", "K y labelled hints C hint_cost hint_decay epsilon rounds"
    shapes = ((17, 3), (67, 3), (263, 5), (331, 5))

    def read(self, fields: Fields) -> Sampling:
        K = fields.gram().array
        y, labelled = fields.signs("y", len(K)), fields.rows("labelled", len(K))
        fields.require(len(set(y[labelled])) == 2, "labelled", "rows of both classes")
        hints: Any = fields.fields.get("hints")
        wanted = "a list of rows for each round, with no more rounds than unlabelled rows"
        fields.require(isinstance(hints, list) and 0 < len(hints) <= len(K) - len(labelled), "hints", wanted)
        rounds = [Fields({"hints": rows}).rows("hints", len(K)).tolist() for rows in hints]
        C, hint_cost = fields.positive("C"), fields.positive("hint_cost")
        decay = fields.positive("hint_decay", 1)
        return Sampling(K, y, labelled.tolist(), rounds, C, hint_cost, decay, fields.number("epsilon", 0))

    def on_table(self, random: np.random.Generator, X: Matrix, y: Array) -> Message:
        """Return up to ten rounds. Each keeps half of the last one's hints, to expose stale warm starts."""
        labelled = max(2, len(y) * 2 // 3)
        others, C = random.permutation(np.arange(labelled, len(y))), log_uniform(random, 2, 10)
        count = max(2, len(others) // 3)
        hints = [np.roll(others, -i * (count // 2))[:count] for i in range(min(10, len(others)))]
        K = short_gram(X, usual_gamma(random, X))
        pool = message(K=K, y=y, labelled=np.arange(labelled), hints=hints)
        return pool | message(C=C, hint_cost=C / 2, hint_decay=0.75, epsilon=0.1)

    def designed_cases(self) -> list[Case]:
        """Return a run as long as a real one, in which the hint cost falls to 2⁻¹¹⁹."""
        random = np.random.default_rng(18)
        X, y = noisy_table(random, 131, 5)
        hints = [random.choice(len(y), 9, replace=False) for _ in range(120)]
        pool = message(K=short_gram(X, 0.3), y=y, labelled=[1, 0], hints=hints)
        request = pool | message(C=5, hint_cost=1, hint_decay=0.5, epsilon=0.1)
        return [Case("long-run", "a floor under Ch, or a cap on rounds", request)]

    def named_cases(self) -> list[Case]:
        X, y = two_clouds(np.random.default_rng(4), 16)
        hints = [[4, 5, 6], [7, 8, 9], [10, 11, 12], [13, 14, 15]]
        usual = message(K=gram(X, 0.3), y=y, labelled=[1, 0], hints=hints, C=5, hint_cost=0.6)
        usual |= {"hint_decay": 0.5, "epsilon": 0.1}
        line = message(K=gram(np.array([[-1.0], [1.0], [3.0], [-2.0], [2.5]])), y=[-1, 1, 1, -1, 1])
        table: list[tuple[str, str, Message]] = [
            ("one-round", "the farthest row asked, or f for |f|", {"hints": hints[:1]}),
            ("decay", "no decay, decay a round early, or hints kept from the last round", {}),
            ("labels-nearest", "a labelled row asked again", line | {"hints": [[], []]}),
            ("all-hints", "hints barred from being asked", {"hints": [list(range(2, 16))] * 3}),
            ("ties", "nothing: at ε = 0 many rows tie, and any may be asked", {"epsilon": 0, "hint_cost": 9}),
        ]
        return [Case(name, seeks, usual | changes) for name, seeks, changes in table]

    def fresh(self, random: np.random.Generator) -> Message:
        size, labelled = int(random.integers(12, 25)), int(random.integers(2, 6))
        X, y = two_clouds(random, size)
        C = log_uniform(random, 1, 10)
        pool = message(K=any_gram(random, X), y=y, labelled=random.permutation(labelled))
        hints = [random.choice(np.arange(labelled, size), 4, replace=False) for _ in range(3)]
        hint_cost = C * float(random.choice([0.125, 0.25, 0.5]))
        decay = log_uniform(random, 0.2, 0.8)
        epsilon = log_uniform(random, 0.03, 0.3)
        return pool | message(hints=hints, C=C, hint_cost=hint_cost, hint_decay=decay, epsilon=epsilon)

    def solve(self, sampling: Sampling) -> Message:
        asked: list[int] = []
        rounds = []
        for _ in sampling.hints:
            problem, rows, unlabelled = sampling.next_round(asked)
            fit = problem.solve()
            distance = np.abs(product(sampling.K[np.ix_(unlabelled, rows)], fit.coef) + fit.bias)
            asked.append(unlabelled[lowest_first(distance, 1, fit.certificate.resolution)[0]])
            rounds.append({"coef": fit.coef, "bias": fit.bias, "query": asked[-1]})
        return {"rounds": rounds}

    def verify(self, sampling: Sampling, reply: Fields, profile: Profile) -> Verdict:
        rounds: Any = reply.fields.get("rounds")
        count = len(sampling.hints)
        is_valid = isinstance(rounds, list) and list(map(type, rounds)) == [dict] * count
        reply.require(is_valid, "rounds", f"a list of {count} objects")
        asked: list[int] = []
        passed, doubt = [], 0.0
        for number, fields in enumerate(map(ReplyFields, rounds), 1):
            problem, rows, unlabelled = sampling.next_round(asked)
            coef, bias = fields.array("coef", len(rows)), fields.number("bias")
            query = fields.integer("query", 0, len(sampling.y) - 1)
            checks, limit = problem.checks(coef, bias, profile)
            checks = [check if check.row is None else check._replace(row=rows[check.row]) for check in checks]
            distance = np.abs(product(sampling.K[:, rows], coef) + bias)
            excess = float(distance[query] - distance[unlabelled].min())
            checks.append(Check("query is unlabelled", float(query not in unlabelled), 0.0, query))
            checks.append(Check("query has least |f|", excess, limit, query))
            if not all(check.ok for check in checks):
                note = f"round {number}, where Ch = {problem.hint_cost:g}"
                return decide(f"{ALGORITHM}, over (3.1)", checks, note=note)
            asked.append(query)
            passed += checks
            doubt = max(doubt, limit)
        return decide(ALGORITHM, passed, doubt)

    def smaller(self, request: Message) -> Iterator[Message]:
        hints = request["hints"]
        for count in range(1, len(hints)):
            yield request | {"hints": hints[:count]}
        groups = [request["labelled"], *hints]
        for rows in subsets(len(request["y"]), 3):
            labelled, *kept = ([rows.index(row) for row in group if row in rows] for group in groups)
            yield on_rows(request, rows) | {"labelled": labelled, "hints": kept}
