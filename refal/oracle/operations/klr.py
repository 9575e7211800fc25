"""Kernel logistic regression, judged by its gradient in feature space.

`klr_certificate` holds θ to one particular optimum. Where K is singular, a port may rightly give another.
"""

import math

import numpy as np
import scipy

from ..._numerics.arrays import Array
from ...certificates import UNIT_ROUNDOFF, Check, klr_certificate, rounding_scale, worst
from ...errors import ConvergenceError
from ...kernels.gram import Gram
from ...klr import klr, probabilities
from ...solver.newton import NewtonSystems, prepared
from ..base import PROFILES, Case, Profile, Verdict, case_table, decide
from ..problems import any_gram, gram, log_uniform, two_clouds
from ..protocol import Fields, Message, message
from .models import KernelFields, ModelOperation, as_gram, two_classes
from .svm import float32_error

Problem = tuple[Gram, Array, Array, float, bool]  # K, y, the weights, λ and whether to fit an intercept.


class KLROperation(ModelOperation):
    name, fields, cost = "klr", "K y penalty fit_intercept coef bias probabilities", "penalty"
    equation = "(13)–(16) of Hoi et al. 2006"
    shapes = (*ModelOperation.shapes, (523, 9))

    def problem(self, fields: Fields, K: Gram, weights: Array | float) -> Problem:
        fit_intercept = fields.flag("fit_intercept")
        y = two_classes(fields, len(K)) if fit_intercept else fields.signs("y", len(K))
        return K, y, np.ones(len(y)) * weights, fields.positive("penalty"), fit_intercept

    def settings(self, random: np.random.Generator, y: Array) -> Message:
        return message(y=y, penalty=log_uniform(random, 1e-3, 1e-2), fit_intercept=random.random() < 0.7)

    def designed_cases(self, kernel_fields: KernelFields = as_gram) -> list[Case]:
        """Add separable rows. Their margins must reach about −ln λ, and a Newton step adds about 1."""
        X, y = two_clouds(np.random.default_rng(14), 67, apart=5)
        cases = super().designed_cases(kernel_fields)
        for name, scale in ("separable", 1), ("far-apart", 10):
            request = kernel_fields(scale * X, None) | message(y=y, penalty=1e-7, fit_intercept=True)
            cases.append(Case(name, "a silent cap on Newton steps", request))
        # The inner rows fix a slope near 1, so the outer ones take f from 1 to thousands, on both sides.
        x = np.round(np.outer(np.geomspace(1, 3000, 33), [-1, 1]).reshape(-1, 1))
        y = np.sign(x[:, 0]) * np.where(np.arange(len(x)) < 2, -1, 1)
        request = kernel_fields(x, None) | message(y=y, penalty=0.01, fit_intercept=True)
        cases.append(Case("far-rows", "exp(f) that overflows, or a cap on f", request))
        return cases

    def named_cases(self) -> list[Case]:
        X, y = two_clouds(np.random.default_rng(7), 16, apart=0.6)
        K, line = gram(X, 0.5), np.array([[-2.0], [-1.0], [1.0], [30.0]])
        table = [
            ("two-points", "the probability of the wrong class", gram(line[1:3]), [-1, 1], 0.1, False),
            ("strong-penalty", "λ/2 for λ, a summed loss, or λ‖θ‖² for λθᵀKθ", K, y, 0.05, True),
            ("one-positive", "a penalised or missing intercept", K[:9, :9], [1] + [-1] * 8, 0.1, True),
            ("no-intercept", "an intercept fitted unasked", K[:9, :9], [1] + [-1] * 8, 0.1, False),
            ("singular", "a solver that needs K to be invertible", gram(X[:, :2]), y, 0.03, True),
            ("far-point", "a logarithm of a rounded probability", gram(line), [-1, -1, 1, 1], 0.01, True),
        ]
        return case_table("K y penalty fit_intercept", table)

    def fresh(self, random: np.random.Generator) -> Message:
        X, y = two_clouds(random, int(random.integers(6, 25)))
        K, penalty = any_gram(random, X), log_uniform(random, 0.003, 0.3)
        return message(K=K, y=y, penalty=penalty, fit_intercept=random.random() < 0.5)

    def solve(self, problem: Problem) -> Message:
        K = prepared(problem[0])
        coef, bias, _ = klr(K, *problem[1:], solve=NewtonSystems())
        return {"coef": coef, "bias": bias, "probabilities": probabilities(K @ coef + bias)[:, 1]}

    def verify(self, problem: Problem, reply: Fields, profile: Profile) -> Verdict:
        K, y, weights, penalty, fit_intercept = problem
        coef, bias = reply.array("coef", len(y)), reply.number("bias")
        f = K @ coef + bias
        lengths = np.sqrt(np.abs(K.diagonal()))
        e = y * scipy.special.expit(-y * f) * weights / weights.sum()
        r = 2 * penalty * coef - e  # The gradient in w is Σ r_i·φ(x_i), and in b it is −Σ e.
        own_rounding = 8 * math.sqrt(UNIT_ROUNDOFF) * float(lengths @ np.abs(r))
        norm = _norm(K, r) - own_rounding  # The root of a rounded square has only half the digits.
        rounding = 32 * profile.roundoff * (rounding_scale(K, coef) + abs(bias))  # In f.
        longest = max(float(lengths.max()), 1.0)
        limit = profile.tolerance / 2 + longest * rounding / 4  # σ′ ≤ ¼.
        misses = np.abs(reply.array("probabilities", len(y)) - scipy.special.expit(f))
        bias_gradient = Check("gradient in the bias", abs(float(e.sum())), limit)
        # A model that has diverged widens the limits above. Its objective is far over ln 2, that of f = 0.
        objective = np.average(np.logaddexp(0, -y * f), weights=weights) + penalty * coef @ (f - bias)
        checks = [
            bias_gradient if fit_intercept else Check("no intercept", abs(bias), 0.0),
            worst("gradient along a row", np.abs(K @ r) / longest, limit),
            Check("gradient norm", norm, limit),
            worst("probability", misses, profile.tolerance + rounding),
            Check("objective", float(objective), 1 + rounding * (1 + penalty * float(np.abs(coef).sum()))),
        ]
        # The penalty gives a curvature of 2λ, so a gradient at the limit can leave w this far off.
        doubt = max(limit / (2 * penalty) / (1 + _norm(K, coef)), rounding)
        verdict = decide(self.equation, checks, doubt)
        if verdict.status != "inconclusive" or profile != PROFILES["practical"]:
            return verdict

        # So weak a penalty hides in the gradient's limit. The objective is compared with a certified optimum.
        try:
            best = klr(prepared(K), *problem[1:], solve=NewtonSystems())
        except ConvergenceError:
            return verdict
        optimum = best.certificate.primal
        above = klr_certificate(K, y, weights, penalty, coef, bias).primal - optimum
        allowed = profile.tolerance * optimum + float32_error(K, best.coef)
        excess = Check("objective above the optimum", above, allowed)
        # On separable rows a solver meets its tolerance while w is still growing.
        if not excess.ok and above <= profile.tolerance and _norm(K, coef) < _norm(K, best.coef):
            return verdict
        return decide(self.equation, [*checks, excess], allowed / optimum)


def _norm(K: Gram, coef: Array) -> float:
    """Return ‖Σ coef_i·φ(x_i)‖."""
    return math.sqrt(max(float(coef @ (K @ coef)), 0.0))
