"""The sweeps and twins: each fails the bugs that it is there for, and keeps to its profile."""

from functools import cache

import numpy as np
import pytest

from refal.oracle import OPERATIONS, check_model
from refal.oracle.base import PROFILES
from refal.oracle.cases import all_cases, swept_cases
from refal.oracle.protocol import message
from refal.oracle.sweeps import SWEEPS
from validation.ports import correct_ports, ranges


def label(port):
    return f"{port.operation}: {port.name}"


def failed(port, cases, profile="float64"):
    """Yield the names of the cases that the port fails."""
    for case in cases:
        reply = message(**port.function(case.request))
        if OPERATIONS[port.operation].judge(case.request, reply, PROFILES[profile]).status == "fail":
            yield case.name


@cache
def fixed_cases(name):
    return all_cases(name, 0, False, None, fresh=0)[:-1]  # The last is drawn from the seed.


@pytest.mark.parametrize("port", ranges.WRONG, ids=label)
def test_a_bug_fails_the_fixed_case_that_is_there_for_it(port):
    cases = [case for case in fixed_cases(port.operation) if case.name.startswith(port.case)]
    assert any(failed(port, cases))


def test_on_the_cut_alone_tells_the_two_comparisons_apart():
    (port,) = [port for port in ranges.WRONG if port.case == "on-the-cut"]
    assert list(failed(port, OPERATIONS["iwal"].named_cases())) == ["on-the-cut"]


@pytest.mark.parametrize("port", [port for port in correct_ports() if port.profile != "float64"], ids=label)
def test_a_port_of_less_precision_passes_its_profiles_sweeps(port):
    if port.needs:
        pytest.importorskip(port.needs)
    assert not list(failed(port, swept_cases(port.operation, port.profile), port.profile))


def test_float32_is_asked_only_for_numbers_that_it_holds():
    double, single = ({case.request["C"] for case in swept_cases("svm", p)} for p in ("float64", "float32"))
    assert min(double) < 1e-90 < 1e-13 < min(single) < 1e-8


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_sweep_starts_from_a_named_case(name):
    assert SWEEPS[name].keys() <= {case.name for case in OPERATIONS[name].named_cases()}


@pytest.mark.parametrize("C", [1e2, 1e12, 1e90])
def test_a_huge_cost_hides_no_wrong_coefficient(C):
    given = {"K": [[1, 2], [2, 4]], "y": [-1, 1], "C": C, "bias": -3}  # x = 1 and 2, so f = 2x − 3.
    assert check_model("svm", **given, coef=[-2, 2])
    assert check_model("svm", **given, coef=[-2.001, 2.001]).status == "fail"


def test_a_tiny_kernel_entry_is_judged_by_its_own_size():
    given = {"kernel": "rbf", "gamma": 1, "X": [[0]], "Z": [[0], [10]]}
    assert check_model("kernel", **given, K=[[1, np.exp(-100)]])
    assert check_model("kernel", **given, K=[[1, np.exp(-99)]]).status == "fail"
