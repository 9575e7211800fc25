"""Runs a test under textbook SMO and under the quick solver."""

import pytest

from refal.estimators.solvers import SOLVERS

each_solver = pytest.mark.parametrize("solver", SOLVERS)
