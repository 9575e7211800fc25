"""Wrong ports are caught, and correct ones pass. validation/ports/kinds.py shows how to add one."""

import numpy as np
import pytest

from refal import SVM, HintSVM, oracle
from refal.errors import InputError
from refal.oracle.cases import cases_for
from refal.oracle.problems import gram, two_clouds
from validation.ports import correct_ports, wrong_ports
from validation.ports.hinted import SMO

TWO_POINTS = {"K": [[1, 2], [2, 4]], "y": [-1, 1], "C": 10}  # x = 1 and 2, so f = 2x − 3.


def label(port):
    return f"{port.operation}: {port.name}"


@pytest.mark.parametrize("port", [port for port in wrong_ports() if not port.case], ids=label)
def test_a_wrong_port_is_caught_by_a_check(port):
    report = oracle.check({port.operation: port.function}, seed=0, quick=True)
    assert list(report.failures) == [port.operation]
    assert "raised" not in report.failures[port.operation].verdict.note
    with pytest.raises(AssertionError, match=f"{port.operation} FAILED"):
        report.require()


@pytest.mark.parametrize("port", [port for port in correct_ports() if not port.needs], ids=label)
def test_a_correct_port_passes(port):
    for seed in range(2):
        assert oracle.check({port.operation: port.function}, port.profile, seed, quick=True).require()


def test_only_the_faulty_operation_is_named_and_its_case_is_small():
    report = oracle.check({"svm": SMO(), "hintsvm": SMO(epsilon_signs=(0, 0))}, seed=0, quick=True)
    assert [result.status for result in report.results.values()] == ["pass", "fail"]
    failure = report.failures["hintsvm"]
    assert len(failure.case.request["K"]) <= 4
    assert "(3.1)" in failure.verdict.equation
    assert failure.verdict.checks[0].name == "optimality"


def test_the_loosest_profile_still_catches_an_early_stop():
    assert oracle.check({"svm": SMO(tolerance=0.05)}, "practical", 0).status == "fail"


@pytest.mark.parametrize(
    ("coef", "bias", "name", "residual"),
    [([-2, 2], -2.75, "optimality", 0.25), ([-11, 11], -3, "box", 1), ([-2, 2.5], -3, "equality", 0.5)],
)
def test_a_verdict_gives_the_residual(coef, bias, name, residual):
    assert oracle.check_model("svm", **TWO_POINTS, coef=[-2, 2], bias=-3)
    verdict = oracle.check_model("svm", **TWO_POINTS, coef=coef, bias=bias)
    assert not verdict
    assert verdict.checks[0][:2] == (name, residual)


def test_a_case_beyond_the_profile_is_inconclusive_unless_the_answer_is_exact():
    far = {"K": gram(np.array([[1000.0], [1001.0]])), "y": [-1, 1], "C": 10, "coef": [-2, 2], "bias": -2001}
    assert oracle.check_model("svm", **far).status == "pass"
    assert oracle.check_model("svm", **far, profile="float32").status == "pass"
    assert oracle.check_model("svm", **far | {"bias": -2001.01}, profile="float32").status == "inconclusive"


def test_a_fitted_model_is_judged_from_its_numbers():
    X, y = two_clouds(np.random.default_rng(0), 30)
    model = SVM(C=2, gamma=0.5).fit(X, y)
    assert oracle.check_model("svm", K=gram(X, 0.5), y=y, C=2, coef=model.dual_coef_, bias=model.intercept_)
    model = HintSVM(C=2, hint_cost=0.5, gamma=0.5).fit(X[:20], y[:20], hints=X[20:])
    fields = {"K": gram(X, 0.5), "y": y[:20], "C": 2, "coef": model.dual_coef_, "bias": model.intercept_}
    assert oracle.check_model("hintsvm", **fields, hint_cost=0.5, epsilon=0.1)
    assert not oracle.check_model("hintsvm", **fields, hint_cost=0.5, epsilon=0.2)


@pytest.mark.parametrize("reply", [None, {}, {"coef": [np.nan, 1], "bias": 0}, {"coef": ["1", 1], "bias": 0}])
def test_a_function_that_returns_nonsense_fails(reply):
    assert oracle.check({"svm": lambda request: reply}).status == "fail"


def test_an_exception_is_quoted():
    assert "KeyError: 'gram'" in str(oracle.check({"svm": lambda request: request["gram"]}))


def test_nothing_to_judge_is_no_pass():
    assert not oracle.check({})
    with pytest.raises(InputError, match="operation"):
        oracle.check({"smv": SMO()})


def test_fresh_cases_follow_the_seed():
    assert cases_for("svm", 1) == cases_for("svm", 1) != cases_for("svm", 2)
