"""Closed forms of KLR-BMAL."""

from math import log
from typing import Any

import numpy as np

from .. import bmal
from . import Cases


def cases() -> Cases:
    # At length 1 these rows have (xᵀx′)² = 0.64. Their w are 3/16 and 1/4, and δ = 0.01.
    K = np.array([[3.0, 4], [0, 2]])
    left = (3 / 16) / (0.01 + 0.64 / 4)
    for name, f in ("two", [-log(3), 0]), ("three", [[log(9), 0, -1], [5, 0, 5]]):
        batch = bmal.FisherSelection().select(K, np.array(f), 2)
        yield f"KLR-BMAL batch, {name} classes", batch[:2], [1, 0, (3 / 16 + 1 / 4) / 0.01 - left, left]

    # At this λ the labels of x = ∓1 give f(x) = x·ln 3. All rows point alike, so the least |f| is asked.
    X = [[-1], [1], [3], [-0.5], [2]]
    y = ["no", "yes", None, None, None]
    settings: dict[str, Any] = {"kernel": "linear", "scale": None, "penalty": 1 / (8 * log(3))}
    yield "KLR-BMAL query", bmal.query(X, y, k=2, **settings), [3, 4]
    yield "KLR-BMAL model", bmal.run(X, y, str, rounds=0, **settings).decision_function([[2]]), [2 * log(3)]
    done = bmal.run(X, y, lambda row: "no" if row == 3 else "yes", k=1, rounds=2, **settings)
    yield "KLR-BMAL run", [done.rows, done.predict(X) == "yes"], [3, 4, 0, 1, 1, 0, 1]
