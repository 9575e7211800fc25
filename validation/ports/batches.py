"""Ports of the Fisher trace, f(S) and the two greedy rules. Their ties go to the last row."""

from functools import partial
from typing import Any

import numpy as np
import scipy

from refal.oracle.protocol import Message

from .kinds import Correct, Wrong


def read(request: Message, dtype: Any) -> tuple[Any, Any, Any]:
    return np.array(request["Z"], dtype), np.array(request["w"], dtype), dtype(request["ridge"])


def last_best(gains: Any, picked: list[int]) -> int:
    return max((row for row in reversed(range(len(gains))) if row not in picked), key=gains.item)


def trace(request: Message, dtype: Any = np.float64, bug: str = "") -> Message:
    (Z, w, ridge), S = read(request, dtype), request["batch"]
    k, floor = max(len(S), 1) if bug == "size" else request["k"], ridge * np.eye(Z.shape[1], dtype=dtype)
    Ip = np.einsum("i,ij,ik->jk", w, Z, Z) / len(w) + (0 if bug == "ridge" else floor)
    Iq = np.einsum("i,ij,ik->jk", w[S], Z[S], Z[S]) / k + floor
    return {"value": scipy.linalg.lu_solve(scipy.linalg.lu_factor(Iq), Ip).trace()}


def surrogate(request: Message, dtype: Any = np.float64, bug: str = "") -> Message:
    (Z, w, ridge), S = read(request, dtype), request["batch"]
    value, power = w.sum() / ridge, 1 if bug == "square" else 2
    for x in range(len(w)):
        if (x in S) == (bug == "∈"):
            value -= w[x] / sum((w[s] * abs(Z[x] @ Z[s]) ** power for s in S), ridge)
    return {"value": value}


def greedy_surrogate(request: Message, dtype: Any = np.float64, bug: str = "") -> Message:
    Z, w, ridge = read(request, dtype)
    added, d = w[:, None] * (Z @ Z.T) ** 2, np.full_like(w, ridge)  # added[x, x′] = w(x)(xᵀx′)²
    rows: list[int] = []
    offered, others = [], 1 - np.eye(len(w), dtype=dtype)
    for _ in range(request["k"]):
        g = w / d
        g[rows] = 0
        divisor = (d + added.diagonal())[:, None] if bug.startswith("printed") else d + added
        offered.append(g + (others * added / divisor) @ g)
        # A lazy port that trusts its bounds of the pick before, and never looks at them again.
        rows.append(last_best(offered[-2:][0] if bug == "stale" else offered[-1], rows))
        d = d + added[rows[-1]]
    if bug == "printed picks":  # The gains are true ones, so that only the picks can give it away.
        values = [surrogate(request | {"batch": rows[:count]})["value"] for count in range(len(rows) + 1)]
        return {"rows": rows, "gains": np.diff(values)}
    return {"rows": rows, "gains": [gains[row] for gains, row in zip(offered, rows, strict=True)]}


def greedy_trace(request: Message, dtype: Any = np.float64, bug: str = "") -> Message:
    """Update Iq⁻¹ by the Sherman–Morrison formula."""
    Z, w, ridge = read(request, dtype)
    eye = np.eye(Z.shape[1], dtype=dtype)
    Ip, B, c = (Z.T * w) @ Z / len(w) + ridge * eye, eye / ridge, w / (1 if bug == "k" else request["k"])
    rows: list[int] = []
    gains = []
    for _ in range(request["k"]):
        U = Z @ B
        factor = c / (1 + c * (U * Z).sum(axis=1))
        drops = factor * (U @ Ip * U).sum(axis=1)
        row = last_best(w if bug == "weight" else drops, rows)
        rows.append(row)
        gains.append(drops[row])
        B = B - factor[row] * np.outer(U[row], U[row])
    return {"rows": rows, "gains": gains}


WRONG = [
    Wrong("1/|S| for 1/k", "fisher_trace", partial(trace, bug="size")),
    Wrong("δ left out of Ip", "fisher_trace", partial(trace, bug="ridge")),
    Wrong("∈ for ∉", "fisher_surrogate", partial(surrogate, bug="∈")),
    Wrong("the inner product not squared", "fisher_surrogate", partial(surrogate, bug="square")),
    Wrong("the printed gain", "greedy_surrogate", partial(greedy_surrogate, bug="printed")),
    Wrong("picks by the printed gain", "greedy_surrogate", partial(greedy_surrogate, bug="printed picks")),
    Wrong("stale lazy gains", "greedy_surrogate", partial(greedy_surrogate, bug="stale")),
    Wrong("greedy on f for greedy on the trace", "greedy_trace", greedy_surrogate),
    Wrong("1/k left out", "greedy_trace", partial(greedy_trace, bug="k")),
    Wrong("the most uncertain rows", "greedy_trace", partial(greedy_trace, bug="weight")),
]
CORRECT = [
    Correct(f"{name} in {profile}", operation, partial(function, dtype=np.dtype(profile).type), profile)
    for name, operation, function in [
        ("the trace by LU", "fisher_trace", trace),
        ("f term by term", "fisher_surrogate", surrogate),
        ("eager greedy", "greedy_surrogate", greedy_surrogate),
        ("Sherman–Morrison", "greedy_trace", greedy_trace),
    ]
    for profile in ("float64", "float32")
]
