"""Which cases a run has: small ones, ones of real size, and ones from the port author's own table."""

from typing import Any

import numpy as np

from .._base.checks import check_matrix
from .._numerics.arrays import Array, Matrix, dense
from ..errors import InputError
from ..kernels.scaling import Scaling, fit_scaling
from ..multiclass import count_labels, encode
from .base import Case
from .operations import OPERATIONS
from .problems import noisy_table

FRESH_CASES = 12
Table = tuple[Matrix, Array]


def cases_for(name: str, seed: int, fresh: int = FRESH_CASES) -> list[Case]:
    """Return an operation's named cases, then fresh ones that depend on its name and the seed alone."""
    operation, random = OPERATIONS[name], np.random.default_rng([seed, *name.encode()])
    drawn = [Case(f"fresh-{i}", "any bug", operation.fresh(random)) for i in range(1, fresh + 1)]
    return operation.named_cases() + drawn


def large_cases(name: str, seed: int) -> list[Case]:
    """Return the cases of real size. All but the last are the same for every seed."""
    operation, fixed = OPERATIONS[name], np.random.default_rng([*name.encode()])
    seeks = "a dropped tail, a narrow index or a stale cache row"
    cases = [
        Case(f"{rows}x{columns}", seeks, operation.on_table(fixed, *noisy_table(fixed, rows, columns)))
        for rows, columns in operation.shapes
    ]
    random = np.random.default_rng([seed, 1, *name.encode()])
    table = noisy_table(random, int(random.integers(70, 200)), int(random.integers(3, 20)))
    cases += [*operation.designed_cases(), Case("fresh-large", "any bug", operation.on_table(random, *table))]
    return [case._replace(large=True) for case in cases]


def data_cases(name: str, seed: int, table: Table) -> list[Case]:
    """Return cases on samples of a table, of the operation's three largest sizes."""
    (X, y), operation, cases = table, OPERATIONS[name], []
    random = np.random.default_rng([seed, 2, *name.encode()])
    for size in sorted({min(rows, len(y)) for rows, _ in operation.shapes})[-3:]:
        rows = random.permutation(len(y))
        first = [int((y[rows] == sign).argmax()) for sign in (1, -1)]  # Any leading part has both classes.
        rows = np.concatenate([rows[first], np.delete(rows, first)])[:size]
        request = operation.on_table(random, X[rows], y[rows])
        cases.append(Case(f"data-{size}", "any bug, on your table", request, large=True))
    return cases


def prepared_table(data: Any) -> Table:
    """Return the labelled rows, scaled, with the commonest class as 1 and the others as −1."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise InputError("data must be a pair: a table X, and its labels y.")
    X = check_matrix(data[0], "data's X")
    classes, codes = encode(data[1], X.shape[0], "data's y")
    X, codes = X[codes >= 0], codes[codes >= 0]
    if len(classes) < 2 or len(codes) < 8:
        raise InputError(
            f"the data's labels are {count_labels(classes, codes) or 'all missing'}. "
            "Give at least 8 labelled rows, of two classes or more."
        )
    y = np.where(codes == np.bincount(codes).argmax(), 1.0, -1.0)
    if isinstance(X, np.ndarray):
        return np.round(fit_scaling(X, "standard")(X), 6), y
    largest = dense(abs(X).max(axis=0)).ravel()  # Centring would fill in the zeros.
    return Scaling(np.zeros(len(largest)), 1 / np.where(largest > 0, largest, 1))(X), y
