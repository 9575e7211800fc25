"""The setting `solver`: which code solves the duals of a fit."""

from .. import smo, solver
from .._numerics.arrays import Array
from ..inputs import check_choice

SOLVERS = ("auto", "smo")


class DualSolver:
    """The `solve` of one fit, which counts its SMO steps. `resuming` is for the many duals of a TSVM."""

    def __init__(self, name: str, resuming: bool = False) -> None:
        check_choice(name, "solver", SOLVERS)
        self.steps = 0
        self._solve: smo.Solve = (
            smo.solve if name == "smo" else solver.Resuming() if resuming else solver.solve
        )

    def __call__(self, problem: smo.Dual, /, *, start: Array | None = None) -> smo.Solution:
        solution = self._solve(problem, start=start)
        self.steps += solution.steps
        return solution
