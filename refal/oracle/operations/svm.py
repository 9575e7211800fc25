"""The SVM and HintSVM, judged by the certificate of (3.1) of Li et al. 2015 with a profile's limits."""

from typing import NamedTuple

import numpy as np

from ... import solver
from ..._numerics.arrays import Array, product, tiles
from ...certificates import UNIT_ROUNDOFF, Check, hintsvm_certificate, rounding_scale
from ...hintsvm import Fit, hintsvm
from ...kernels.gram import Gram
from ..base import MAX_DOUBT, Case, Profile, Verdict, case_table, decide
from ..problems import any_gram, gram, log_uniform, noisy_table, two_clouds
from ..protocol import Fields, Message, message
from .models import KernelFields, ModelOperation, as_gram, labels_and_costs, two_classes

HINTSVM_EQUATION = "(3.1) of Li et al. 2015"
SVM_EQUATION = f"{HINTSVM_EQUATION}, without hints"
SHRINKING = "no last pass over the rows that were shrunk, or their gradient left stale"


def in_float32(K: Array) -> Array:
    """Return K as LIBSVM's cache holds it."""
    with np.errstate(over="ignore"):
        return K.astype(np.float32).astype(np.float64)


def float32_error(K: Gram, coef: Array) -> float:
    """Return the largest change in f when K's entries are rounded to float32."""
    rows, support = np.arange(len(coef)), np.flatnonzero(coef)
    blocks = (K.block(rows[tile], support) for tile in tiles(len(rows), len(support)))
    return max(float(np.abs(product(in_float32(block) - block, coef[support])).max()) for block in blocks)


class Problem(NamedTuple):
    """An instance of (3.1). K covers the labelled rows and then the hints, if there are any."""

    K: Gram
    y: Array
    costs: Array
    hint_cost: float = 0.0
    epsilon: float = 0.0

    @property
    def hint_costs(self) -> Array:
        return np.full(len(self.K) - len(self.y), self.hint_cost)

    def solve(self) -> Fit:
        K = self.K.dense_if_small()
        return hintsvm(K, self.y, self.costs, self.hint_costs, self.epsilon, solve=solver.solve)

    def checks(self, coef: Array, bias: float, profile: Profile) -> tuple[list[Check], float]:
        """Return the certificate's checks with the profile's limits, and the limit on an error in f.

        The profile's limit is a worst case, which no right answer exceeds. Where it is too wide to prove
        anything, an answer may still meet a narrow one: the tolerance alone, or with the change in f that
        rounding K to float32 really makes. That is all the rounding of a solver such as LIBSVM.
        """
        wide, limit = self._checks(coef, bias, profile)
        if limit > MAX_DOUBT and profile.roundoff > UNIT_ROUNDOFF:
            for allowance in (0.0, float32_error(self.K, coef)):
                exact = Profile(profile.name, UNIT_ROUNDOFF, profile.tolerance + allowance)
                narrow, narrow_limit = self._checks(coef, bias, exact)
                if narrow_limit <= MAX_DOUBT and all(check.ok for check in narrow):
                    return narrow, narrow_limit
        return wide, limit

    def _checks(self, coef: Array, bias: float, profile: Profile) -> tuple[list[Check], float]:
        K, y, costs, _, epsilon = self
        size = float(np.abs(coef).sum())
        bounds = np.append(costs, self.hint_costs)
        # A port need not land exactly on a bound. Snap it there, and widen the limits by the move.
        # A cost far above every coefficient causes no rounding, but a hint's two copies may cancel at theirs.
        reach = np.append(np.minimum(costs, size), self.hint_costs)
        near = (16 * profile.roundoff + 1e-10) * reach + 64 * UNIT_ROUNDOFF * min(size, bounds.sum())
        nearest = np.where(np.abs(coef) > bounds / 2, np.sign(coef) * bounds, 0.0)
        snapped = np.where(np.abs(coef - nearest) <= near, nearest, coef)
        moved = snapped - coef
        u = profile.roundoff
        certificate = hintsvm_certificate(K, y, costs, snapped, bias, self.hint_costs, epsilon, roundoff=u)
        _, box, equality, optimality = certificate.checks
        limit = profile.tolerance + optimality.limit + rounding_scale(K, moved) - 1
        # Thousands of steps each round Σ coef, and a textbook solver never corrects the drift.
        drift = equality.limit + 1e-11 * float(reach.sum()) + float(np.abs(moved).sum())
        return [
            box,
            equality._replace(limit=drift),
            optimality._replace(limit=limit),
            Check("duality gap", certificate.gap, limit * float(bounds.sum()) + drift * abs(bias)),
        ], limit


class SVMOperation(ModelOperation):
    name, fields = "svm", "K y C coef bias objective"
    equation = SVM_EQUATION
    # Name, bug, seed, shape, γ and C. The climbs take 130,000 to 350,000 steps of SMO. At a larger C, the
    # rounding of so many steps would fail a correct port that never recomputes its gradient.
    hard: tuple[tuple[str, str, int, tuple[int, int], float | None, float], ...] = (
        ("rows-return", SHRINKING, 0, (131, 3), None, 30),
        ("rows-return-rbf", SHRINKING, 1, (263, 3), 0.1, 300),
        ("long-climb", "a silent cap on steps", 0, (131, 9), None, 200),
        ("longer-climb", "a silent cap on steps", 3, (131, 9), None, 200),
        ("all-in-use", "a stale cache row, or a narrow index", 0, (787, 9), 0.3, 5),
    )

    def problem(self, fields: Fields, K: Gram, weights: Array | float) -> Problem:
        return Problem(K, two_classes(fields, len(K)), np.full(len(K), fields.positive("C")) * weights)

    def settings(self, random: np.random.Generator, y: Array) -> Message:
        return message(y=y, C=log_uniform(random, 1, 10))

    def designed_cases(self, kernel_fields: KernelFields = as_gram) -> list[Case]:
        cases = super().designed_cases(kernel_fields)
        for name, seeks, seed, shape, gamma, C in self.hard:
            random = np.random.default_rng(seed)
            X, y = noisy_table(random, *shape)
            cases.append(Case(name, seeks, self.settings(random, y) | kernel_fields(X, gamma) | {"C": C}))
        return cases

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
        return case_table("K y C", table)

    def fresh(self, random: np.random.Generator) -> Message:
        X, y = two_clouds(random, int(random.integers(6, 31)))
        return message(K=any_gram(random, X), y=y, C=log_uniform(random, 0.05, 20))

    def solve(self, problem: Problem) -> Message:
        fit = problem.solve()
        return {"coef": fit.coef, "bias": fit.bias, "objective": fit.certificate.primal}

    def verify(self, problem: Problem, reply: Fields, profile: Profile) -> Verdict:
        checks, limit = problem.checks(reply.array("coef", len(problem.K)), reply.number("bias"), profile)
        return decide(self.equation, checks, doubt=limit)


class HintSVMOperation(SVMOperation):
    name, fields = "hintsvm", "K y C hint_cost epsilon coef bias objective"
    equation = HINTSVM_EQUATION

    def problem(self, fields: Fields, K: Gram, weights: Array | float) -> Problem:
        y, costs = labels_and_costs(fields, len(K), weights)
        return Problem(K, y, costs, fields.positive("hint_cost"), fields.number("epsilon", 0))

    def settings(self, random: np.random.Generator, y: Array) -> Message:
        request = super().settings(random, y[: len(y) - len(y) // 4])
        return request | message(hint_cost=request["C"] / 4, epsilon=log_uniform(random, 0.05, 0.3))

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
        return case_table("K y C hint_cost epsilon", table)

    def fresh(self, random: np.random.Generator) -> Message:
        labelled, hints = random.integers(3, 16, size=2)
        X, y = two_clouds(random, labelled + hints)
        C, epsilon = log_uniform(random, 0.3, 10), log_uniform(random, 0.03, 0.5)
        hint_cost = C * float(random.choice([0.0625, 0.25, 0.5, 2]))  # Never Cl, so that a swap shows.
        return message(K=any_gram(random, X), y=y[:labelled], C=C, hint_cost=hint_cost, epsilon=epsilon)
