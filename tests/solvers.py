"""Runs a test under textbook SMO and under the quick solver."""

from functools import wraps

import pytest
from hypothesis import assume

from refal import ConvergenceError
from refal.estimators.solvers import SOLVERS

each_solver = pytest.mark.parametrize("solver", SOLVERS)


def unless_too_hard_for_smo(test):
    """About one linear problem in a thousand needs over a million steps at C = 100, and is refused."""

    @wraps(test)
    def guarded(*given, **named):
        try:
            test(*given, **named)
        except ConvergenceError as error:
            assume('solver="auto"' not in str(error))
            raise

    return guarded
