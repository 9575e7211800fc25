"""Closed forms of ALHS. The rows x = ∓1 have the labels "no" and "yes", so the SVM is f(x) = x."""

from typing import Any

from .. import alhs
from ..pool import LabelPool
from . import Cases

X = [[-1], [1], [0.5], [2], [3]]
Y = ["no", "yes", None, None, None]
SETTINGS: dict[str, Any] = {"kernel": "linear", "scale": None, "C": 1, "hint_fraction": 1}


def cases() -> Cases:
    pool = LabelPool(44, seed=0)
    pool.add({0: "no", 1: "yes"})
    pool.add({2: "no", 3: "yes"})
    hints = alhs.HintSampling().draw(pool, C=8)
    yield "ALHS hints in round 3", [len({*hints.rows} - {0, 1, 2, 3}), hints.cost, hints.epsilon], [4, 2, 0.1]

    # Costly hints hold h(0.5) at −ε and h(3) at ε, so h(2) = 0.02. Once they are gone, 0.5 is nearest.
    yield "ALHS query", [alhs.query(X, Y, r, hint_cost=9, **SETTINGS) for r in (1, 40)], [3, 2]
    done = alhs.run(X, Y, lambda row: "yes", queries=1, hint_cost=9, **SETTINGS)
    yield (
        "ALHS run",
        [done.rows, done.decision_function([[4]]), done.predict(X) == "no"],
        [3, 4, 1, 0, 0, 0, 0],
    )

    # The TSVM gives ȳ = ∓1 to x = ∓1/2, and at this cost both end on its margin.
    settings: dict[str, Any] = SETTINGS | {"C": 9, "machine": alhs.hint_tsvm}
    done = alhs.run([[-1], [1], [-0.5], [0.5]], Y[:4], str, queries=0, **settings)
    yield "ALHS-TSVM learner", done.decision_function([[4]]), [8]
