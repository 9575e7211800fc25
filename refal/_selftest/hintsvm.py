"""Closed forms of the SVM and HintSVM. The rows x = ∓1 have labels ∓1, and f(x) = wx + b."""

from itertools import product

import numpy as np

from .. import certificates, hintsvm, smo
from . import Cases

PROBLEMS = [  # A name; Cl, the hints, Ch and ε; and w, b, the least objective and the gap.
    ("SVM", 9, [], 0, 0, [1, 0, 0.5, 0]),
    ("SVM, low cost", 0.1, [], 0, 0, [0.2, 0, 0.18, 0]),  # Both α are Cl, and b is the middle of [−0.8, 0.8].
    ("HintSVM", 1, [3], 1, 0.1, [0.275, -0.725, 0.275**2 / 2 + 1.45, 0]),  # b − w = −1 and 3w + b = ε
    ("HintSVM, cheap hints", 9, [3, -2], 0.2, 0.1, [1, 0, 0.5 + 0.2 * (2.9 + 1.9), 0]),  # The margin holds.
    ("HintSVM, no tube", 9, [3, -2], 0.2, 0, [1, 0, 0.5 + 0.2 * (3 + 2), 0]),
]


def cases() -> Cases:
    y = np.array([-1.0, 1.0])
    for name, Cl, hints, Ch, ε, answer in PROBLEMS:
        x, costs, hint_costs = np.append(y, hints), np.full(2, Cl), np.full(len(hints), Ch)
        K = np.outer(x, x)  # With hints, row 0 stays below its cost, so a higher one changes nothing.
        fit = hintsvm.hintsvm(K, y, costs * [2, 1], hint_costs, ε) if hints else hintsvm.svm(K, y, costs)
        yield name, [fit.coef @ x, fit.bias, fit.certificate.primal, fit.certificate.gap], answer

    # Every row ends on the margin, so β = (y − b)/(1, 4, 2). The first step is slope/η = 2/3, to row 2.
    dual = smo.dual(3 + np.diag([1.0, 4, 2]), np.array([1.0, -1, -1]), -1.0, np.full(3, 9.0))
    yield "SMO", 7 * smo.solve(dual, start=np.full(3, 20.0)).beta, [6, -2, -4]
    for name, problem, size in ("SMO step", dual, 2 / 3), ("SMO clip", dual._replace(lo=dual.lo / 18), 1 / 2):
        beta, r = np.zeros(3), dual.t.copy()
        steps = smo.run(problem, beta, r, tol=0, max_steps=1)
        yield name, [steps, beta / size, (dual.t - r) / size], [1, 1, 0, -1, 1, 0, -2]

    # The optimum of "HintSVM" passes, and so does its mirror image. Each near miss fails one check.
    K, optimum, d = np.outer([-1, 1, 3], [-1, 1, 3]), np.array([-0.56875, 1, -0.43125]), 1e-12
    trials = [(1, 1, 0.1, 0.0), (1 - d, 1, 0.1, 0), (1 + d, 1, 0.1, 0), (1, 0.43125 - d, 0.1, 0)]
    trials += [(1, 1, 0.1 - d, 0), (1, 1, 0.1 + d, 0), (1, 1, 0.1, -d)]  # The last moves Σ coef, and not f.
    found = []
    for sign, (Cl, Ch, ε, excess) in product((1, -1), trials):
        model = sign * (optimum + excess * np.array([3, 0, 1])), sign * -0.725
        found += [certificates.hintsvm_certificate(K, sign * y, np.full(2, Cl), *model, np.full(1, Ch), ε).ok]
    yield "HintSVM certificate", found, [True, *[False] * 6] * 2
    # Under the wrong labels a multiplier is −1. At a roundoff of 1, Σ|coef| = 2 and S + |b| = 10.3125.
    checks = certificates.hintsvm_certificate(K, -y, y**2, optimum, -0.725, np.ones(1), 0.1, 1).checks
    yield "HintSVM limits", [checks[1].residual, *(c.limit for c in checks)], [1, 1e-3, 0, 64 * 2, 330]
