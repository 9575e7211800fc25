"""The setting `solver`: which code solves the duals or the Newton systems of a fit."""

from collections.abc import Callable

from .. import klr, smo, solver
from .._numerics.arrays import Array
from ..errors import InputError
from ..inputs import check_choice
from ..kernels.gram import Gram
from ..solver.newton import MAX_ROWS, prepared

SOLVERS = ("auto", "smo")
KLR_SOLVERS = ("auto", "plain")


class DualSolver:
    """The `solve` of one fit, which counts its SMO steps. `resuming` is for the many duals of a TSVM."""

    def __init__(self, name: str, resuming: bool = False) -> None:
        check_choice(name, "solver", SOLVERS)
        self.steps = 0
        quick = solver.Resuming() if resuming else solver.solve
        self._solve: smo.Solve = smo.solve if name == "smo" else quick

    def __call__(self, problem: smo.Dual, /, *, start: Array | None = None) -> smo.Solution:
        solution = self._solve(problem, start=start)
        self.steps += solution.steps
        return solution


def newton_solver(name: str, K: Gram) -> tuple[Gram, Callable[[], klr.Solve]]:
    """Return K in the form that a solver of KLR takes, and a function that makes the `solve` of one fit."""
    check_choice(name, "solver", KLR_SOLVERS)
    if name == "auto":
        return prepared(K), solver.NewtonSystems
    if len(K) > MAX_ROWS:
        raise InputError(f"solver='plain' takes at most {MAX_ROWS:,} rows, not {len(K):,}. Use a sample.")
    return K.whole(), lambda: klr.plain_solve
