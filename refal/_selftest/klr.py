"""Closed forms of KLR. The rows x = ∓1 have labels ∓1 and weights 3 and 4, and f(x) = wx + b."""

from math import log

import numpy as np

from ..certificates import Array, GramMatrix, klr_certificate
from ..klr import Inverse, klr, plain_solve, probabilities
from . import Cases

WEIGHTS = np.array([3.0, 4.0])
# At the optimum 2λθ = share·y·σ(−y·f), so each λ is chosen for its f. In the first, f is −ln 2 and ln 3.
PROBLEMS = [  # A name; λ and whether there is an intercept; and w, b, the least objective and the gap.
    ("KLR", 2 / (7 * log(6)), True, [log(6) / 2, log(1.5) / 2, log(6) / 14 + log(32 / 3) / 7, 0]),
    ("KLR, no intercept", 1 / (8 * log(3)), False, [log(3), 0, log(3) / 8 + log(4 / 3), 0]),
    ("KLR, small penalty", 1 / (200 * log(99)), False, [log(99), 0, log(99) / 200 - log(0.99), 0]),
]


def cases() -> Cases:
    y, K = np.array([-1.0, 1.0]), np.array([[1.0, -1], [-1, 1]])
    for name, λ, fit_intercept, answer in PROBLEMS:
        fit = klr(K, y, WEIGHTS, λ, fit_intercept)
        yield name, [fit.coef @ y, fit.bias, fit.certificate.primal, fit.certificate.gap], answer
    yield "KLR probabilities", probabilities(np.log([3, 1 / 4])), [1 / 4, 3 / 4, 4 / 5, 1 / 5]
    yield "KLR probabilities, 3 classes", probabilities(np.log([[1, 3, 1 / 3]])), [1 / 3, 1 / 2, 1 / 6]
    # I + WK = [[3, −2], [−3, 4]]
    yield "KLR Newton system", plain_solve(K, np.array([2.0, 3.0]))(np.array([-1.0, 5.0])), [1, 2]

    # From 0, at λ = 6/49, the first step ends at w = 1 and b = 1/7. There 2λW = share/(2 + 2·cosh f).
    curvatures = []

    def solve(K: GramMatrix, W: Array) -> Inverse:
        curvatures.append(12 / 49 * W)
        return plain_solve(K, W)

    klr(K, y, WEIGHTS, 6 / 49, solve=solve)
    yield "KLR Newton step", curvatures[1], [*WEIGHTS / 7 / (2 + 2 * np.cosh(y + 1 / 7))]

    # The first problem again, from so far off that full steps diverge.
    λ, θ, b = 2 / (7 * log(6)), y * log(6) / 4, log(1.5) / 2
    yield "KLR from afar", klr(K, y, WEIGHTS, λ, start=fit._replace(coef=1 - 3 * y, bias=20))[:2], [*θ, b]

    # That optimum passes, and its near misses fail. The second problem's fails only Σθ = 0.
    trials = [(λ, θ, b, True), (λ + 1e-12, θ, b, True), (λ, θ, b - 1e-12, True), (λ, θ, b, False)]
    trials += [(1 / (8 * log(3)), y * WEIGHTS * log(3) / 7, 0.0, True)]
    yield "KLR certificate", [klr_certificate(K, y, WEIGHTS, *each).ok for each in trials], [1, 0, 0, 0, 0]
    # At f = ln 3, row 0 has e = −9/28 and share·σ(f)·σ(−f) = 9/112. The limits are for a roundoff of 1.
    checks, S = klr_certificate(K, y, WEIGHTS, λ, 0 * y, log(3), roundoff=1).checks, 1 + log(3)
    yield "KLR residuals", [c.residual for c in checks], [S, 0, 9 / 28 / (9 / 112 + 9 / 28 / S)]
    yield "KLR limits", [c.limit for c in checks], [1e-3, 0, 32 * S]
