"""Closed forms of the TSVM and HintTSVM. Two rows are labelled, Cl = 10, ε = 0.1 and f(x) = wᵀx + b."""

import numpy as np

from .. import certificates, tsvm
from . import Cases

Y, CLUSTER = np.array([-1.0, 1.0]), np.array([[-0.1, 2], [0.2, 2], [0.3, 2]])  # Its first row must switch.
SIDES = Y.repeat(3)
PROBLEMS = [  # A name; the labelled rows, the unlabelled rows, Cu, the hints and Ch; ȳ, w, b, the objective.
    ("TSVM", [[2, 3], [4, 3]], 3 + np.r_[-CLUSTER, CLUSTER], 5, [], 0, [*SIDES, 1, 0.55, -4.65, 0.65125]),
    ("HintTSVM", 2 * Y, Y, 10, [0.5], 10, [*Y, 1.8, -0.8, 1.62]),  # w + b = 1 and w/2 + b = ε
    ("HintTSVM, low costs", 2 * Y, -Y, 0.05, [0.5], 0.1, [*-Y, 0.5, 0, 0.125 + 0.05 + 0.015]),
]


def cases() -> Cases:
    for name, labelled, U, Cu, hints, Ch, answer in PROBLEMS:
        X = np.vstack([*labelled, *U, *hints])
        fit = tsvm.hinttsvm(X @ X.T, Y, np.full(2, 10), Cu, len(U) // 2, np.full(len(hints), Ch), 0.1)
        yield name, [fit.labels, fit.coef @ X, fit.bias, fit.certificate.primal], answer
    yield "TSVM positives", [tsvm.count_positives(10, share) for share in (0, 0.24, 0.25, 1)], [1, 2, 3, 9]
    yield "TSVM costs", 1e5 * np.array([*tsvm.cost_levels(5e-5, 4, 2)]), [2, 1, 4, 2, 5, 4, 5, 5]
    yield "TSVM first labels", tsvm.first_labels(np.array([0, 2, 1, 1 + 1e-12, 3]), 3), [-1, 1, 1, -1, 1]
    # The labelled rows make f = x − 2, so ȳ = (−1, 1, 1), with slacks of 0.5, 0.8 and 0.5.
    x = np.array([1, 3, 1.5, 2.2, 2.5])
    step = tsvm.tsvm(np.outer(x, x), Y, np.full(2, 10), 1e-4, 2).steps[0]
    yield "TSVM first step", step[:3], [2e-5, 1e-5, 0.5 + 1e-5 * 0.5 + 2e-5 * (0.8 + 0.5)]

    # The slacks of ȳ = +1 are 1, 1.9 and 0.99999, and those of ȳ = −1 are 1.0002, 1.4 and 1.00005.
    f, labels = np.array([0, -0.9, 1e-5, 2e-4, 0.4, 5e-5]), -SIDES
    yield "TSVM switching", tsvm.pairs_to_switch(f, labels), [1, 4, 0, 3]
    yield "TSVM needs two slacks", [len(tsvm.pairs_to_switch(np.array([3, 1.5]), Y))], [0]
    checks = certificates.tsvm_certificate(np.eye(8), Y, np.ones(2), 1, 2, labels, np.r_[Y, f - 1], 1).checks
    yield "TSVM certificate", [(c.residual, c.ok) for c in checks[1:3]], [3 - 2, False, 3.3 - 2.0001, False]
