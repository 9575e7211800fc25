"""Kernel entries, judged against their definitions within a bound on rounding."""

from collections.abc import Iterator

import numpy as np

from ..._numerics.arrays import Array
from ...certificates import Check
from ...kernels import RBF, Kernel, Linear, Polynomial
from ...kernels.scaling import Scaling, centre
from ..base import Case, Operation, Profile, Verdict, decide, subsets
from ..messages import Fields, Message, ReplyFields, message
from ..problems import log_uniform


def _read(fields: Fields) -> tuple[Array, Array, str]:
    X = fields.array("X", None, None)
    Z = fields.array("Z", None, X.shape[1])
    if not X.size or not Z.size:
        raise fields.refuse("Z" if X.size else "X", "a table of at least one row and one column")
    return X, Z, fields.choice("kernel", "rbf", "linear", "poly")


def _polynomial(fields: Fields) -> tuple[float, int, float]:
    return fields.positive("gamma"), fields.integer("degree", 1, 100), fields.number("coef0", 0)


class KernelOperation(Operation):
    name = "kernel"

    def named_cases(self) -> list[Case]:
        random = np.random.default_rng(3)
        X, Z = np.round(random.normal(size=(5, 3)), 2), np.round(random.normal(size=(4, 3)), 2)
        rbf, poly = {"kernel": "rbf", "gamma": 0.3}, {"kernel": "poly", "gamma": 0.7, "degree": 3, "coef0": 2}
        table: list[tuple[str, str, Message, Array, Array]] = [
            ("rbf", "γ taken as a width, or the distance not squared", rbf, X, Z),
            ("rbf-same-rows", "a diagonal that is not 1", rbf, X, X),
            ("rbf-square", "K transposed, or assumed symmetric", rbf, X[:4], Z),
            ("rbf-offset", "cancellation in ‖x‖² + ‖z‖² − 2xᵀz", rbf, X + 1e6, Z + 1e6),
            ("rbf-far", "underflow that gives no number", rbf, 30 * X[:2], Z),
            ("linear", "columns centred or scaled", {"kernel": "linear"}, X + 3, Z),
            ("poly", "γ or coef0 left out", poly, X, Z),
            ("poly-negative", "a power taken through a logarithm", poly | {"coef0": 0}, X, -X),
        ]
        return [Case(name, seeks, message(**kernel, X=X, Z=Z)) for name, seeks, kernel, X, Z in table]

    def fresh(self, random: np.random.Generator) -> Message:
        m, n, columns = random.integers(1, 8, size=3)
        gamma = log_uniform(random, 0.05, 2)
        degree = random.integers(2, 5)
        coef0 = log_uniform(random, 0.1, 3)
        kernels: list[Message] = [
            {"kernel": "rbf", "gamma": gamma},
            {"kernel": "linear"},
            {"kernel": "poly", "gamma": gamma, "degree": degree, "coef0": coef0},
        ]
        X, Z = (np.round(random.normal(size=(rows, columns)), 3) for rows in (m, n))
        return message(**kernels[random.integers(3)], X=X, Z=Z)

    def answer(self, request: Message) -> Message:
        fields = Fields(request)
        X, Z, kind = _read(fields)
        unscaled = Scaling(np.zeros(X.shape[1]), 1.0)
        kernel: Kernel = Linear(unscaled)
        if kind == "rbf":
            kernel = RBF(Scaling(centre(X), 1.0), fields.positive("gamma"))
        elif kind == "poly":
            kernel = Polynomial(unscaled, *_polynomial(fields))
        return message(K=kernel.between(kernel.transform(X), kernel.transform(Z)))

    def judge(self, request: Message, reply: Message, profile: Profile) -> Verdict:
        fields = Fields(request)
        X, Z, kind = _read(fields)
        x, z = X[:, None], Z[None]
        # `size` is what rounding is relative to, and `growth` is how far the formula magnifies it.
        size, growth = float(np.abs(x * z).sum(axis=2).max()), 1.0
        equation, exact = "K = xᵀz", (x * z).sum(axis=2)
        if kind == "poly":
            gamma, degree, coef0 = _polynomial(fields)
            equation, exact = "K = (γ·xᵀz + coef0)^degree", (gamma * exact + coef0) ** degree
            size, growth = (gamma * size + coef0) ** degree, degree
        elif kind == "rbf":
            gamma, both = fields.positive("gamma"), np.vstack([X, Z])
            equation, exact = "K = exp(−γ‖x − z‖²)", np.exp(-gamma * ((x - z) ** 2).sum(axis=2))
            # The square may be expanded about a point amid the data, and the inputs may be rounded.
            spread = gamma * (np.ptp(both, axis=0) ** 2).sum()
            size, growth = 1.0, float(1 + spread + np.sqrt(gamma) * np.abs(both).max())
        share = 4 * (X.shape[1] + 4) * profile.roundoff * growth
        error = np.abs(ReplyFields(reply).array("K", len(X), len(Z)) - exact)
        row, column = divmod(int(error.argmax()), len(Z))
        verdict = decide(equation, [Check("entry", error.item(row, column), share * size, row)], doubt=share)
        if verdict.status == "fail":
            return verdict._replace(note=f"K[{row}][{column}] should be {exact[row, column]:.17g}")
        return verdict

    def smaller(self, request: Message) -> Iterator[Message]:
        for key in "XZ":
            for rows in subsets(len(request[key])):
                yield request | {key: [request[key][row] for row in rows]}
        for columns in subsets(len(request["X"][0])):
            yield request | {key: [[row[j] for j in columns] for row in request[key]] for key in "XZ"}
