"""The SVM and HintSVM on a given Gram matrix, judged by the certificate of (3.1) of Li et al. 2015."""

from collections.abc import Iterator

import numpy as np

from ..._numerics.arrays import Array
from ..base import Case, Operation, Profile, Verdict, decide, subsets
from ..hinge import EQUATION, Problem
from ..messages import Fields, Message, ReplyFields, message
from ..problems import any_gram, gram, log_uniform, on_rows, two_clouds


def two_classes(fields: Fields, length: int | None = None) -> Array:
    """Return the labels "y". Without both classes the bias would have no bound."""
    y = fields.signs("y", length)
    if len(set(y)) < 2:
        raise fields.refuse("y", "labels of both classes")
    return y


class SVMOperation(Operation):
    name = "svm"
    equation = f"{EQUATION}, without hints"

    def read(self, request: Message) -> Problem:
        fields = Fields(request)
        K = fields.gram()
        return Problem(K, two_classes(fields, len(K)), np.full(len(K), fields.positive("C")))

    def named_cases(self) -> list[Case]:
        X, y = two_clouds(np.random.default_rng(1), 24, apart=0.6)
        line = np.array([[0.0], [1.0], [2.0], [3.0], [9.0]])
        twice = [0, 1, 2, 3, 4, 0, 1, 2]
        table = [
            ("two-points", "the sign of the bias or of a coefficient", gram(line[1:3]), [-1, 1], 10),
            ("all-at-bounds", "a bias averaged over bound rows", gram(line), [-1, 1, -1, 1, 1], 0.01),
            ("overlap", "a missing upper bound, or a bias from bound rows", gram(X, 0.5), y, 1),
            ("slow", "an early stop, or a silent cap on steps", gram(X, 0.1), y, 50),
            ("singular", "a solver that needs K to be invertible", gram(X[:, :2]), y, 2),
            ("duplicates", "division by zero curvature", gram(X[twice], 1.0), [*y[:5], -1, 1, y[2]], 3),
            ("one-positive", "an assumption of balanced classes", gram(X[:9], 0.5), [1] + [-1] * 8, 0.5),
            ("zero-kernel", "a step that is not clipped to the box", np.zeros((3, 3)), [1, -1, -1], 1),
        ]
        return [Case(name, seeks, message(K=K, y=y, C=C)) for name, seeks, K, y, C in table]

    def fresh(self, random: np.random.Generator) -> Message:
        X, y = two_clouds(random, int(random.integers(6, 31)))
        return message(K=any_gram(random, X), y=y, C=log_uniform(random, 0.05, 20))

    def answer(self, request: Message) -> Message:
        fit = self.read(request).solve()
        return message(coef=fit.coef, bias=fit.bias, objective=fit.certificate.primal)

    def judge(self, request: Message, reply: Message, profile: Profile) -> Verdict:
        problem, fields = self.read(request), ReplyFields(reply)
        checks, limit = problem.checks(fields.array("coef", len(problem.K)), fields.number("bias"), profile)
        return decide(self.equation, checks, doubt=limit)

    def smaller(self, request: Message) -> Iterator[Message]:
        return (on_rows(request, rows) for rows in subsets(len(request["K"]), 2))


class HintSVMOperation(SVMOperation):
    name = "hintsvm"
    equation = EQUATION

    def read(self, request: Message) -> Problem:
        fields = Fields(request)
        K, y = fields.gram(), two_classes(fields)
        if len(y) > len(K):
            raise fields.refuse("y", f'no longer than "K", which has {len(K)} rows')
        costs = np.full(len(y), fields.positive("C"))
        return Problem(K, y, costs, fields.positive("hint_cost"), fields.number("epsilon", 0))

    def named_cases(self) -> list[Case]:
        X, y = two_clouds(np.random.default_rng(2), 20)
        K, y = gram(X, 0.3), y[:10]
        above, below = (gram(np.array([[-1.0], [1.0], [hint]])) for hint in (0.8, -0.8))
        table = [
            ("hint-above", "the copy with ŷ = −1 left out", above, [-1, 1], 5, 2, 0.1),
            ("hint-below", "the copy with ŷ = +1 left out", below, [-1, 1], 5, 2, 0.1),
            ("cheap-hints", "Ch ignored, or swapped with Cl", K, y, 5, 0.05, 0.1),
            ("dear-hints", "Ch capped at Cl, or swapped with it", K, y, 0.5, 8, 0.05),
            ("wide-tube", "ε dropped, halved or of the wrong sign", K, y, 4, 1, 0.5),
            ("no-tube", "the two copies of a hint growing together at ε = 0", K, y, 2, 0.7, 0),
            ("no-hints", "an assumption that there are hints", K[:10, :10], y, 2, 1, 0.1),
            ("hint-on-label", "zero curvature", gram(X[[0, 1, 2, 0, 5, 5]], 1.0), y[:3], 3, 1, 0.2),
        ]
        return [
            Case(name, seeks, message(K=K, y=y, C=C, hint_cost=hint_cost, epsilon=epsilon))
            for name, seeks, K, y, C, hint_cost, epsilon in table
        ]

    def fresh(self, random: np.random.Generator) -> Message:
        labelled, hints = random.integers(3, 16, size=2)
        X, y = two_clouds(random, labelled + hints)
        C, epsilon = log_uniform(random, 0.3, 10), log_uniform(random, 0.03, 0.5)
        hint_cost = C * float(random.choice([0.0625, 0.25, 0.5, 2]))  # Never Cl, so that a swap shows.
        return message(K=any_gram(random, X), y=y[:labelled], C=C, hint_cost=hint_cost, epsilon=epsilon)
