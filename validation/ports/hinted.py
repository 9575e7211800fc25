"""Ports of the kernels, the SVM, HintSVM and ALHS. They share no code with refal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from refal._numerics.arrays import Array
from refal.oracle.protocol import Message

from .kinds import Correct, Wrong


def kernel(request: Message, dtype: Any = np.float64, square: str = "differences") -> Message:
    X, Z = np.array(request["X"], dtype), np.array(request["Z"], dtype)
    if request["kernel"] == "linear":
        return {"K": X @ Z.T}
    if request["kernel"] == "poly":
        return {"K": (request["gamma"] * X @ Z.T + request["coef0"]) ** request["degree"]}
    if square == "centred":
        X, Z = X - X.mean(axis=0), Z - X.mean(axis=0)
    distance = (X**2).sum(axis=1)[:, None] + (Z**2).sum(axis=1) - 2 * X @ Z.T
    if square in ("differences", "rooted"):
        distance = ((X[:, None] - Z) ** 2).sum(axis=2) ** (0.5 if square == "rooted" else 1)
    return {"K": np.exp(-request["gamma"] * distance)}


@dataclass(frozen=True)
class SMO:
    """SMO on the pair that violates most, where refal takes the partner that gains most."""

    tolerance: float = 1e-9
    dtype: Any = np.float64
    permuted: bool = False
    bias: str = "middle"
    copies: tuple[int, ...] = (1, -1)
    epsilon_signs: tuple[int, int] = (1, 1)  # On each copy of a hint.
    signed: bool = True

    def __call__(self, request: Message) -> Message:
        K, y = np.array(request["K"], self.dtype).astype(float), np.array(request["y"], float)
        hints, epsilon = range(len(y), len(K)), request.get("epsilon", 0)
        variables = [(row, label, label * request["C"]) for row, label in enumerate(y)]
        for side, sign in zip(self.copies, self.epsilon_signs, strict=False):
            variables += [(row, -side * sign * epsilon, side * request["hint_cost"]) for row in hints]
        table = np.array(variables)
        if self.permuted:
            table = np.random.default_rng(len(table)).permutation(table)
        rows, r, bound = table[:, 0].astype(int), table[:, 1].copy(), table[:, 2]
        beta, low, high = self.descend(K[np.ix_(rows, rows)], r, np.minimum(bound, 0), np.maximum(bound, 0))
        biases = {"middle": (low + high) / 2, "lowest": low, "negated": -low, "averaged": r[beta != 0].mean()}
        coef = np.bincount(rows, beta, len(K))
        return {"coef": coef if self.signed else np.abs(coef), "bias": biases[self.bias]}

    def descend(self, K: Array, r: Array, lo: Array, hi: Array) -> tuple[Array, float, float]:
        beta = np.zeros(len(r))
        while True:
            i, j = np.where(beta < hi, r, -np.inf).argmax(), np.where(beta > lo, r, np.inf).argmin()
            if r[i] - r[j] <= self.tolerance:
                return beta, r[i], r[j]
            if self.epsilon_signs == (-1, -1):  # Both copies must climb to Ch, so pair them when that gains.
                curvatures = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], 1e-12 * (K[i, i] or 1))
                j = (np.where(beta > lo, r[i] - r, -np.inf) / np.sqrt(curvatures)).argmax()
            curvature = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12 * (K[i, i] or 1))
            step = min((r[i] - r[j]) / curvature, hi[i] - beta[i], beta[j] - lo[j])
            beta[i], beta[j] = min(beta[i] + step, hi[i]), max(beta[j] - step, lo[j])
            r -= step * (K[i] - K[j])


def libsvm(request: Message) -> Message:
    from sklearn.svm import SVC

    model = SVC(C=request["C"], kernel="precomputed").fit(np.array(request["K"]), request["y"])
    coef = np.zeros(len(request["y"]))
    coef[model.support_] = model.dual_coef_[0]
    return {"coef": coef, "bias": model.intercept_[0]}


def last_of_the_nearest(f: Array) -> int:
    return int(np.flatnonzero(np.abs(f) <= np.abs(f).min() + 1e-9)[-1])


@dataclass(frozen=True)
class ALHS:
    solver: SMO = SMO()
    pick: Callable[[Array], Any] = last_of_the_nearest
    early_decays: int = 0
    asks_labelled: bool = False
    asks_hints: bool = True

    def __call__(self, request: Message) -> Message:
        K, labelled, rounds = np.array(request["K"]), list(request["labelled"]), []
        cost = request["hint_cost"] * request["hint_decay"] ** self.early_decays
        for hints in request["hints"]:
            rows = labelled + [row for row in hints if row not in labelled]
            y = [request["y"][row] for row in labelled]
            model = self.solver(request | {"K": K[np.ix_(rows, rows)], "y": y, "hint_cost": cost})
            barred = [] if self.asks_labelled else labelled if self.asks_hints else rows
            candidates = [row for row in range(len(K)) if row not in barred]
            f = K[np.ix_(candidates, rows)] @ model["coef"] + model["bias"]
            labelled.append(candidates[self.pick(f)])
            rounds.append(model | {"query": labelled[-1]})
            cost *= request["hint_decay"]
        return {"rounds": rounds}


def misreading(port: Callable[[Message], Message], change: Callable[[Message], Message]) -> Any:
    """Return a port that is right, but for fields that it reads wrongly."""
    return lambda request: port(request | change(request))


WRONG = [
    Wrong("γ halved", "kernel", misreading(kernel, lambda r: {"gamma": r.get("gamma", 1) / 2})),
    Wrong("coef0 left out", "kernel", misreading(kernel, lambda r: {"coef0": 0})),
    Wrong("the distance not squared", "kernel", partial(kernel, square="rooted")),
    Wrong("the square expanded without centring", "kernel", partial(kernel, square="expanded")),
    Wrong("float32 passed off as float64", "kernel", partial(kernel, dtype=np.float32)),
    Wrong("the bias averaged over bound rows", "svm", SMO(bias="averaged")),
    Wrong("the bias of the wrong sign", "svm", SMO(bias="negated")),
    Wrong("an early stop", "svm", SMO(tolerance=0.05)),
    Wrong("a slightly early stop", "svm", SMO(tolerance=1e-6)),
    Wrong("α for the signed coefficient", "svm", SMO(signed=False)),
    Wrong("C divided by the rows", "svm", misreading(SMO(), lambda r: {"C": r["C"] / len(r["y"])})),
    Wrong("Ch ignored", "hintsvm", misreading(SMO(), lambda r: {"hint_cost": r["C"]})),
    Wrong("hints ignored", "hintsvm", SMO(copies=())),
    Wrong(
        "Cl and Ch swapped",
        "hintsvm",
        misreading(SMO(), lambda r: {"C": r["hint_cost"], "hint_cost": r["C"]}),
    ),
    Wrong("ε dropped", "hintsvm", SMO(epsilon_signs=(0, 0))),
    Wrong("ε of the wrong sign on the first copy", "hintsvm", SMO(epsilon_signs=(-1, 1))),
    Wrong("ε of the wrong sign on the second copy", "hintsvm", SMO(epsilon_signs=(1, -1))),
    Wrong("the first hint copy missing", "hintsvm", SMO(copies=(-1,))),
    Wrong("the second hint copy missing", "hintsvm", SMO(copies=(1,))),
    Wrong("the farthest row asked", "alhs", ALHS(pick=lambda f: np.abs(f).argmax())),
    Wrong("the least f asked, not the least |f|", "alhs", ALHS(pick=np.argmin)),
    Wrong("no decay", "alhs", misreading(ALHS(), lambda r: {"hint_decay": 1})),
    Wrong("decay a round early", "alhs", ALHS(early_decays=1)),
    Wrong("a labelled row asked", "alhs", ALHS(asks_labelled=True)),
    Wrong("hints never asked", "alhs", ALHS(asks_hints=False)),
]

_SOLVERS = [
    ("another pair rule", SMO(), "float64"),
    ("rows permuted", SMO(permuted=True), "float64"),
    ("the lowest valid bias", SMO(bias="lowest"), "float64"),
    ("a float32 kernel", SMO(tolerance=1e-6, dtype=np.float32), "float32"),
]
CORRECT = [
    Correct("by differences", "kernel", kernel),
    Correct("the square expanded after centring", "kernel", partial(kernel, square="centred")),
    Correct("float32 throughout", "kernel", partial(kernel, dtype=np.float32), "float32"),
    *(Correct(name, op, solver, profile) for op in ("svm", "hintsvm") for name, solver, profile in _SOLVERS),
    # The copies then trade places: α → Ch − α* maps one dual onto the other, and leaves α − α* alone.
    Correct("ε negated on both copies", "hintsvm", SMO(epsilon_signs=(-1, -1))),
    Correct("LIBSVM at its default tolerance", "svm", libsvm, "practical", needs="sklearn"),
    Correct("ties to the last row", "alhs", ALHS()),
    Correct(
        "ties by rounding, and the lowest bias", "alhs", ALHS(SMO(bias="lowest"), lambda f: abs(f).argmin())
    ),
    Correct("a float32 kernel", "alhs", ALHS(SMO(tolerance=1e-6, dtype=np.float32)), "float32"),
]
