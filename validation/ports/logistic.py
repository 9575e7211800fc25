"""Ports of KLR that work in K's eigenvectors, so that where K is singular their θ is not refal's."""

from functools import partial
from typing import Any

import numpy as np
import scipy

from refal._numerics.arrays import Array
from refal.oracle.protocol import Message

from .kinds import Correct, Wrong


def features(request: Message) -> tuple[Array, Array]:
    """Return Z with ZZᵀ = K, and the matrix that takes weights on Z's columns to θ."""
    spectrum, V = scipy.linalg.eigh(np.array(request["K"], float))
    kept = spectrum > 1e-14 * spectrum[-1]
    return V[:, kept] * np.sqrt(spectrum[kept]), V[:, kept] / np.sqrt(spectrum[kept])


def reply(request: Message, coef: Array, bias: float) -> Message:
    return {"coef": coef, "bias": bias, "probabilities": scipy.special.expit(request["K"] @ coef + bias)}


def newton(request: Message, bug: str = "") -> Message:
    (Z, to_coef), y = features(request), np.array(request["y"])
    columns, penalty = Z.shape[1], request["penalty"]
    ridge = np.full(columns, 2 * penalty * {"half": 0.5, "summed": 1 / len(y)}.get(bug, 1))
    if request["fit_intercept"]:
        Z, ridge = np.column_stack([Z, np.ones(len(y))]), np.append(ridge, 2 * penalty * (bug == "bias"))
    a = np.zeros(len(ridge))
    for _ in range(3 if bug == "early" else 30):
        miss = scipy.special.expit(-y * (Z @ a))
        hessian = (Z.T * miss * (1 - miss)) @ Z / len(y) + np.diag(ridge)
        a -= scipy.linalg.solve(hessian, ridge * a - Z.T @ (y * miss) / len(y))
    result = reply(request, to_coef @ a[:columns], a[columns:].sum())
    return result | {"probabilities": 1 - result["probabilities"]} if bug == "class" else result


def in_float32(request: Message) -> Message:
    """Take Newton's steps on 2λθ = pull and Σθ = 0, all in float32."""
    K, y = np.array(request["K"], np.float32), np.array(request["y"], np.float32)
    n, twice = len(y), 2 * request["penalty"] * len(y)
    size = n + request["fit_intercept"]
    unknowns: Any = np.zeros(n + 1, np.float32)
    for _ in range(30):
        miss = scipy.special.expit(-y * (K @ unknowns[:n] + unknowns[n]))
        w, jacobian = miss * (1 - miss), np.zeros((n + 1, n + 1), np.float32)
        jacobian[:n, :n], jacobian[:n, n], jacobian[n, :n] = w[:, None] * K + twice * np.eye(n), w, 1
        residual = np.append(twice * unknowns[:n] - y * miss, unknowns[:n].sum())
        unknowns[:size] -= scipy.linalg.lu_solve(
            scipy.linalg.lu_factor(jacobian[:size, :size]), residual[:size]
        )
    coef, bias = unknowns[:n], unknowns[n]
    return {"coef": coef, "bias": bias, "probabilities": scipy.special.expit(K @ coef + bias)}


def by_scikit_learn(request: Message) -> Message:
    from sklearn.linear_model import LogisticRegression

    Z, to_coef = features(request)
    model = LogisticRegression(
        C=1 / (2 * request["penalty"] * len(Z)), fit_intercept=request["fit_intercept"]
    )
    model.set_params(tol=1e-6 * min(np.abs(Z).max(), 1), max_iter=1000)  # It bounds an unscaled gradient.
    model.fit(Z, request["y"])
    return reply(request, to_coef @ model.coef_[0], model.intercept_[0])


WRONG = [
    Wrong("the penalty halved", "klr", partial(newton, bug="half")),
    Wrong(
        "the penalty doubled", "klr", lambda request: newton(request | {"penalty": 2 * request["penalty"]})
    ),
    Wrong("the loss summed", "klr", partial(newton, bug="summed")),
    Wrong("the intercept penalised", "klr", partial(newton, bug="bias")),
    Wrong("an intercept unasked", "klr", lambda request: newton(request | {"fit_intercept": True})),
    Wrong("three Newton steps", "klr", partial(newton, bug="early")),
    Wrong("the other class's probability", "klr", partial(newton, bug="class")),
]
CORRECT = [
    Correct("Newton in the eigenvectors", "klr", newton),
    Correct("Newton in float32", "klr", in_float32, "float32"),
    Correct("LogisticRegression", "klr", by_scikit_learn, "practical", "sklearn"),
]
