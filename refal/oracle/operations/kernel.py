"""Kernel entries, judged against their definitions within a bound on rounding."""

from collections.abc import Iterator

import numpy as np

from ..._numerics.arrays import Array, Matrix, dense
from ...certificates import Check
from ...kernels import RBF, Kernel, Linear, Polynomial
from ...kernels.scaling import Scaling, centre
from ...plain_kernels import linear, polynomial, rbf
from ..base import Case, Operation, Profile, Verdict, decide, subsets, take, take_columns
from ..problems import leading_columns, log_uniform, noisy_table, sparse_table, usual_gamma
from ..protocol import Fields, Message, message

LINEAR_FIELDS: Message = {"kernel": "linear"}
RBF_FIELDS: Message = {"kernel": "rbf", "gamma": 0.3}
POLY_FIELDS: Message = {"kernel": "poly", "gamma": 0.7, "degree": 3, "coef0": 2}


def make_kernel(X: Matrix, name: str, gamma: float, degree: int, coef0: float) -> Kernel:
    """Return the kernel "linear", "poly" or "rbf" on X's columns, unscaled."""
    if name == "rbf":
        return RBF(Scaling(centre(X), 1.0), gamma)
    unscaled = Scaling(np.zeros(X.shape[1]), 1.0)
    return Polynomial(unscaled, gamma, degree, coef0) if name == "poly" else Linear(unscaled)


def read_kernel(fields: Fields) -> tuple[str, float, int, float]:
    """Return a request's kernel, γ, degree and coef0. Those that the kernel does not use are 0."""
    name = fields.choice("kernel", "rbf", "linear", "poly")
    gamma = 0.0 if name == "linear" else fields.positive("gamma")
    if name == "poly":
        return name, gamma, fields.integer("degree", 1, 100), fields.number("coef0", 0)
    return name, gamma, 0, 0.0


class KernelOperation(Operation):
    name, fields = "kernel", "kernel gamma degree coef0 X Z K"
    shapes = ((9, 9), (17, 17), (33, 33), (67, 67), (19, 263), (263, 5))

    def read(self, fields: Fields) -> tuple[Array, Array, Fields]:
        X = fields.matrix("X")
        return X, fields.matrix("Z", X.shape[1]), fields

    def on_table(self, random: np.random.Generator, X: Matrix, y: Array) -> Message:
        X = leading_columns(X, 263)
        Z = X[::-1] if len(X) * X.size < 2**22 else X[:33]
        return message(kernel="rbf", gamma=usual_gamma(random, X), X=X, Z=Z)

    def designed_cases(self) -> list[Case]:
        random = np.random.default_rng(15)
        wide, sparse = noisy_table(random, 30, 263)[0] / 16, sparse_table(random, 30, 1031)[0]
        tables = [
            ("wide", "a dropped tail in a dot product", wide),
            ("sparse", "indices ignored, or unmatched entries or a tail skipped", sparse),
        ]
        return [
            Case(f"{name}-{kernel['kernel']}", seeks, message(**kernel, X=dense(X[:19]), Z=dense(X[13:])))
            for name, seeks, X in tables
            for kernel in (LINEAR_FIELDS, RBF_FIELDS, POLY_FIELDS)
        ]

    def named_cases(self) -> list[Case]:
        random = np.random.default_rng(3)
        X, Z = np.round(random.normal(size=(5, 3)), 2), np.round(random.normal(size=(4, 3)), 2)
        exponents = np.append(np.arange(760), np.geomspace(760, 1e4, 60))  # exp underflows from 708 to 745.
        far = np.round(np.sqrt(exponents / RBF_FIELDS["gamma"]), 3)[:, None]
        table: list[tuple[str, str, Message, Array, Array]] = [
            ("rbf", "γ taken as a width, or the distance not squared", RBF_FIELDS, X, Z),
            ("rbf-same-rows", "a diagonal that is not 1", RBF_FIELDS, X, X),
            ("rbf-square", "K transposed, or assumed symmetric", RBF_FIELDS, X[:4], Z),
            ("rbf-offset", "cancellation in ‖x‖² + ‖z‖² − 2xᵀz", RBF_FIELDS, X + 1e6, Z + 1e6),
            ("rbf-exponents", "an exp with no guard against underflow", RBF_FIELDS, far[:1], far),
            ("linear", "columns centred or scaled", LINEAR_FIELDS, X + 3, Z),
            ("poly", "γ or coef0 left out", POLY_FIELDS, X, Z),
            ("poly-negative", "a power taken through a logarithm", POLY_FIELDS | {"coef0": 0}, X, -X),
        ]
        for degree in 1, 2, 4, 7, 16, 33, 100:
            kernel = POLY_FIELDS | {"gamma": 0.05, "degree": degree, "coef0": 1}
            table.append((f"degree-{degree}", "a fixed degree, or a cap on it", kernel, X, Z))
        return [Case(name, seeks, message(**kernel, X=X, Z=Z)) for name, seeks, kernel, X, Z in table]

    def fresh(self, random: np.random.Generator) -> Message:
        m, n, columns = random.integers(1, 8, size=3)
        gamma = log_uniform(random, 0.05, 2)
        degree = random.integers(2, 5)
        coef0 = log_uniform(random, 0.1, 3)
        poly = POLY_FIELDS | {"gamma": gamma, "degree": degree, "coef0": coef0}
        kernels = [RBF_FIELDS | {"gamma": gamma}, LINEAR_FIELDS, poly]
        X, Z = (np.round(random.normal(size=(rows, columns)), 3) for rows in (m, n))
        return message(**kernels[random.integers(3)], X=X, Z=Z)

    def solve(self, problem: tuple[Array, Array, Fields]) -> Message:
        X, Z, fields = problem
        kernel = make_kernel(X, *read_kernel(fields))
        return {"K": kernel.between(kernel.transform(X), kernel.transform(Z))}

    def verify(self, problem: tuple[Array, Array, Fields], reply: Fields, profile: Profile) -> Verdict:
        X, Z, fields = problem
        kind, gamma, degree, coef0 = read_kernel(fields)
        # `size` is what rounding is relative to, and `growth` is how far the formula magnifies it.
        size, growth = linear(np.abs(X), np.abs(Z)), 1.0
        equation, exact = "K = xᵀz", linear(X, Z)
        if kind == "poly":
            equation, exact = "K = (γ·xᵀz + coef0)^degree", polynomial(X, Z, gamma, degree, coef0)
            size, growth = (gamma * size + coef0) ** degree, degree
        elif kind == "rbf":
            both = np.vstack([X, Z])
            equation, exact = "K = exp(−γ‖x − z‖²)", rbf(X, Z, gamma)
            # The square may be expanded about a point amid the data, and the inputs may be rounded.
            spread = gamma * (np.ptp(both, axis=0) ** 2).sum()
            size, growth = exact, float(1 + spread + np.sqrt(gamma) * np.abs(both).max())
        share = 4 * (X.shape[1] + 4) * profile.roundoff * growth
        error = np.abs(reply.array("K", len(X), len(Z)) - exact)
        underflow = 1e-300 if profile.name == "float64" else 1e-34  # Smaller entries may be flushed to 0.
        limit = np.expm1(min(share, 1)) * size + underflow
        row, column = divmod(int((error / limit).argmax()), len(Z))
        check = Check("entry", error.item(row, column), limit.item(row, column), row)
        return decide(equation, [check], share, f"K[{row}][{column}] should be {exact[row, column]:.17g}")

    def smaller(self, request: Message) -> Iterator[Message]:
        for key in "XZ":
            for rows in subsets(len(request[key])):
                yield take(request, rows, key)
        for columns in subsets(len(request["X"][0])):
            yield take_columns(request, columns, "X", "Z")
