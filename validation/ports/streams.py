"""Ports of IWAL over stumps, which find P by bisection and not by the closed form."""

import math
from functools import partial
from typing import Any

import numpy as np

from refal.oracle.protocol import Message

from .kinds import Correct, Wrong


def bisect(gap: Any, e: Any, c1: Any, one: Any) -> Any:
    if gap <= np.sqrt(e) + e:
        return one
    low, high = np.finfo(type(one)).tiny, one  # Halving the logarithm keeps the digits of a tiny P.
    for _ in range(60):
        s = np.sqrt(low) * np.sqrt(high)
        if (c1 / np.sqrt(s) - c1 + 1) * np.sqrt(e) + (5 / s - 4) * e > gap:
            low = s
        else:
            high = s
    return high


def iwal(request: Message, dtype: Any = np.float64, bug: str = "") -> Message:
    columns, one = range(len(request["X"][0])), dtype(1)
    stumps = [(column, cut, sign) for column in columns for cut in request["cuts"] for sign in (1, -1)]
    wrong, c1 = np.zeros(len(stumps), dtype), dtype(5 if bug == "c1" else 5 + math.sqrt(8))
    reply: Message = {"gaps": [], "probabilities": [], "asked": []}
    for row, (x, label, draw) in enumerate(zip(request["X"], request["y"], request["draws"], strict=True)):
        says = np.array([sign if x[column] > cut else -sign for column, cut, sign in stumps])
        err = wrong / dtype(max(len(reply["asked"]) if bug == "divisor" else row, 1))
        gap = err[says != says[err.argmin()]].min() - err.min()
        e = dtype(request["c0"] * (1 if bug == "ln k" else math.log(row + 1)) / max(row, 1))
        P = bisect(gap, e, c1, one) if row else one
        reply["gaps"].append(gap)
        reply["probabilities"].append(P)
        if draw > 1 - P if bug == "draw" else draw < P:
            reply["asked"].append(row)
            wrong[says != label] += {"weight": P, "no weight": one}.get(bug, one / P)
    return reply


WRONG = [
    Wrong("ln k left out", "iwal", partial(iwal, bug="ln k")),
    Wrong("the weight P for 1/P", "iwal", partial(iwal, bug="weight")),
    Wrong("no importance weights", "iwal", partial(iwal, bug="no weight")),
    Wrong("a divisor of asked rows only", "iwal", partial(iwal, bug="divisor")),
    Wrong("c1 = 5", "iwal", partial(iwal, bug="c1")),
    Wrong("the draw read from the other end", "iwal", partial(iwal, bug="draw")),
]
CORRECT = [
    Correct("bisection", "iwal", iwal),
    Correct("bisection in float32", "iwal", partial(iwal, dtype=np.float32), "float32"),
]
