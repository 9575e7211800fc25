"""Ports of the TSVM and HintTSVM, on a solver and a schedule of their own."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from refal._numerics.arrays import Array
from refal.oracle.protocol import Message

from .kinds import Correct, Wrong

Train = Callable[[Array, Array, Array, Array], tuple[Array, float]]


def by_pairs(K: Array, signs: Array, targets: Array, costs: Array, tol: float = 1e-9) -> tuple[Array, float]:
    """Solve the dual by SMO. Unlike refal's, it picks the falling row first."""
    lo, hi = np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)
    beta, r = np.zeros(len(K)), targets.copy()
    eta = np.maximum(K.diagonal() + K.diagonal()[:, None] - 2 * K, 1e-12 * (K.max() or 1))
    while True:
        j = np.where(beta > lo, r, np.inf).argmin()
        slope = np.where(beta < hi, r - r[j], -np.inf)
        if slope.max() < tol:
            return beta, float(r[j] + slope.max() / 2)
        i = (slope / np.sqrt(eta[j])).argmax()
        step = min(slope[i] / eta[j, i], hi[i] - beta[i], beta[j] - lo[j])
        beta[i] = hi[i] if step == hi[i] - beta[i] else beta[i] + step
        beta[j] = lo[j] if step == beta[j] - lo[j] else beta[j] - step
        r -= step * (K[i] - K[j])


def in_float32(K: Array, signs: Array, targets: Array, costs: Array) -> tuple[Array, float]:
    # Rounding gives a singular K tiny slopes, along which SMO would crawl at a finer tolerance.
    coef, bias = by_pairs(K.astype(np.float32).astype(np.float64), signs, targets, costs, tol=5e-6)
    return coef.astype(np.float32).astype(np.float64), float(np.float32(bias))


def by_libsvm(K: Array, signs: Array, targets: Array, costs: Array) -> tuple[Array, float]:
    from sklearn.svm import SVC

    model, coef = SVC(kernel="precomputed").fit(K, signs, sample_weight=costs), np.zeros(len(K))
    coef[model.support_] = model.dual_coef_[0]
    return coef, float(model.intercept_[0])


def tsvm(request: Message, train: Train = by_pairs, bug: str = "") -> Message:
    """Switch one pair at a time, at three levels of cost."""
    K, y, C = np.array(request["K"], float), np.array(request["y"], float), request["C"]
    n, unlabeled = len(y), len(K) - len(y)
    coef, bias = train(K[:n, :n], y, y, np.full(n, C))
    f, labels = K[n:, :n] @ coef + bias, -np.ones(unlabeled)
    labels[np.argsort(f, kind="stable")[::-1][: request["positives"]]] = 1  # Ties go to the last row.
    if bug == "balance":
        labels = np.where(f > 0, 1.0, -1.0)
    for share in (0.01, 0.1, 0.9 if bug == "last level" else 1):
        costs = np.append(np.full(n, C), np.full(unlabeled, share * request["unlabeled_cost"]))
        while True:
            signs = np.append(y, labels)
            coef, bias = train(K, signs, signs, costs)
            slack = 1 - labels * (K[n:] @ coef + bias)
            pairs = (
                [i, j]
                for i in np.flatnonzero((labels > 0) & (slack > 1e-9))
                for j in np.flatnonzero((labels < 0) & (slack > 1e-9))
                if slack[i] + slack[j] > 2.0001 + (2e-3 if train is by_libsvm else 0)  # Noise would cycle.
            )
            pair = next(pairs, None)
            if pair is None or bug == "no switching":
                break
            labels[pair] *= -1
    return {"labels": labels, "coef": coef, "bias": bias}


def hinttsvm(request: Message, train: Train = by_pairs, bug: str = "") -> Message:
    K, y, hints = np.array(request["K"], float), request["y"], request["hints"]
    m = len(K) - hints
    first = tsvm(request | {"K": K[:m, :m]}, train, bug)
    rows, known = np.r_[: len(K), m : len(K)], np.append(y, first["labels"])
    copies = np.repeat([1.0, -1.0], hints)
    unlabeled_cost = request["hint_cost" if bug == "Ch for Cu" else "unlabeled_cost"]
    costs = np.repeat([request["C"], unlabeled_cost, request["hint_cost"]], [len(y), m - len(y), 2 * hints])
    targets = np.append(known, copies * (0 if bug == "no tube" else -request["epsilon"]))
    beta, bias = train(K[np.ix_(rows, rows)], np.append(known, copies), targets, costs)
    second = {"coef": np.bincount(rows, beta), "bias": bias}
    return {"labels": first["labels"], "first_coef": first["coef"], "first_bias": first["bias"]} | second


def backwards(request: Message) -> Message:
    """Run `tsvm` with the labelled rows reversed, and the unlabelled rows too."""
    n, K = len(request["y"]), np.array(request["K"])
    order: Any = np.append(np.arange(n)[::-1], np.arange(n, len(K))[::-1])  # It is its own inverse.
    reply = tsvm(request | {"K": K[np.ix_(order, order)], "y": request["y"][::-1]})
    return reply | {"labels": reply["labels"][::-1], "coef": reply["coef"][order]}


WRONG = [
    Wrong("the class balance lost", "tsvm", partial(tsvm, bug="balance")),
    Wrong("no labels switched", "tsvm", partial(tsvm, bug="no switching")),
    Wrong("the last level below Cu", "tsvm", partial(tsvm, bug="last level")),
    Wrong("Cl for Cu", "tsvm", lambda request: tsvm(request | {"unlabeled_cost": request["C"]})),
    Wrong("Ch for Cu in the second stage", "hinttsvm", partial(hinttsvm, bug="Ch for Cu")),
    Wrong("ε dropped in the second stage", "hinttsvm", partial(hinttsvm, bug="no tube")),
    Wrong("no labels switched in the first stage", "hinttsvm", partial(hinttsvm, bug="no switching")),
]
CORRECT = [
    Correct("single switching on reversed rows", "tsvm", backwards),
    Correct("label switching on a float32 kernel", "tsvm", partial(tsvm, train=in_float32), "float32"),
    Correct("label switching on LIBSVM", "tsvm", partial(tsvm, train=by_libsvm), "practical", "sklearn"),
    Correct("two stages with single switching", "hinttsvm", hinttsvm),
    Correct("two stages on a float32 kernel", "hinttsvm", partial(hinttsvm, train=in_float32), "float32"),
]
