"""Every step of textbook SMO and of label switching, for those who port line by line.

No choice in these traces is a tie, or close to one, so neither rounding nor a tie-break can change a step.
"""

import numpy as np

from .. import smo, tsvm
from .._numerics.arrays import Array
from ..solver import Resuming
from .messages import Message, message
from .problems import gram, two_clouds

TOLERANCE = 1e-3


def traces() -> Message:
    """Return the traces by algorithm. Each has its "input" and its "steps"."""
    # Most seeds lead to a tie somewhere. The tests prove that these do not.
    return {
        "smo": [_smo_trace(seed=9, labelled=8, hints=0), _smo_trace(seed=35, labelled=5, hints=2)],
        "label_switching": [_switching_trace(seed=62, switches=1), _switching_trace(seed=62, switches=None)],
    }


def _smo_trace(seed: int, labelled: int, hints: int) -> Message:
    X, y = two_clouds(np.random.default_rng(seed), labelled + hints, apart=0.5)
    K = gram(np.concatenate([X, X[labelled:]]), 0.3)
    signs = np.concatenate([y[:labelled], np.ones(hints), -np.ones(hints)])
    linear = np.append(-np.ones(labelled), np.full(2 * hints, 0.1))
    costs = 1 + np.arange(len(K)) / 8  # With equal costs, two rows often reach their bounds together.
    start = np.append([0.3, -0.3], np.zeros(len(K) - 2))  # At β = 0, all positive rows would tie.
    problem = smo.dual(K, signs, linear, costs)
    steps: list[smo.Step] = []
    solution = smo.solve(problem, TOLERANCE, start, callback=steps.append)
    return message(
        input=problem._asdict() | {"start": start, "tolerance": TOLERANCE},
        steps=[step._asdict() for step in steps],
        bias_interval=solution.bias_interval,
    )


def _switching_trace(seed: int, switches: int | None) -> Message:
    X, y = two_clouds(np.random.default_rng(seed), 32, apart=0.5)
    K, y, C, unlabeled_cost, positives = gram(X, 0.1), y[:4], 5.0, 2.0, 10
    steps: list[Message] = []

    def record(step: tsvm.Step, labels: Array, model: smo.Solution) -> None:
        steps.append(message(**step._asdict(), labels=labels, coef=model.beta, bias=model.bias))

    tsvm.tsvm(K, y, np.full(len(y), C), unlabeled_cost, positives, switches, Resuming(), record)
    given = message(K=K, y=y, C=C, unlabeled_cost=unlabeled_cost, positives=positives, switches=switches)
    return message(input=given, steps=steps)
