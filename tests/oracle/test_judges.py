"""The judges of TSVM, KLR, Fisher selection and IWAL, on answers worked out by hand."""

import itertools
import math

import numpy as np
import pytest

from refal import oracle
from refal.errors import RefalError
from refal.oracle.base import PROFILES
from refal.oracle.problems import gram
from refal.oracle.protocol import encode

NAMES = [
    "tsvm",
    "hinttsvm",
    "klr",
    "fisher_trace",
    "fisher_surrogate",
    "greedy_surrogate",
    "greedy_trace",
    "iwal",
    "fit_svm",
    "fit_tsvm",
    "fit_klr",
]
AXES = {"Z": [[1, 0], [0, 1]], "w": [0.25, 0.25], "ridge": 0.25}


def first_failure(name, **fields):
    verdict = oracle.check_model(name, **fields)
    assert verdict.status == "fail"
    return verdict.checks[0]


def test_tsvm_needs_the_balance_and_no_pair_to_switch():
    # f = x is the SVM on ±1. The guesses at ±0.5 sit at their cost of 0.1, and the labels make up the rest.
    given = {"K": gram(np.array([[-1], [1], [-0.5], [0.5]])), "y": [-1, 1], "C": 5, "unlabeled_cost": 0.1}
    right = {"labels": [-1, 1], "coef": [-0.45, 0.45, -0.1, 0.1], "bias": 0}
    crossed = {"labels": [1, -1], "coef": [-0.55, 0.55, 0.1, -0.1], "bias": 0}
    assert oracle.check_model("tsvm", **given, positives=1, **right)
    assert first_failure("tsvm", **given, positives=2, **right)[:2] == ("class balance", 1)
    switch = first_failure("tsvm", **given, positives=1, **crossed)
    assert switch[:2] == ("pair to switch", pytest.approx(1 - 1e-4))


def test_klr_takes_any_coefficients_that_give_the_optimal_f():
    # On x = ±1, 2λw = σ(−w), so λ = 1/(8 ln 3) gives w = ln 3.
    w = math.log(3)
    given = {"K": [[1, -1], [-1, 1]], "y": [1, -1], "penalty": 1 / (8 * w), "fit_intercept": True, "bias": 0}
    for coef in [w / 2, -w / 2], [w, 0], [w + 5, 5]:
        assert oracle.check_model("klr", **given, coef=coef, probabilities=[0.75, 0.25])
    doubled = given | {"penalty": 1 / (4 * w)}
    assert first_failure("klr", **doubled, coef=[w, 0], probabilities=[0.75, 0.25])[1] == pytest.approx(0.25)


def test_the_values_on_two_axes():
    # Ip = diag(3/8, 3/8) and Iq = diag(1/2, 1/4).
    for name, more, value in ("fisher_trace", {"k": 1}, 2.25), ("fisher_surrogate", {}, 1.0):
        assert oracle.check_model(name, **AXES, batch=[0], **more, value=value)
        assert first_failure(name, **AXES, batch=[0], **more, value=value + 1e-9).name == "value"


@pytest.mark.parametrize(("name", "gain"), [("greedy_surrogate", 1), ("greedy_trace", 0.5)])
def test_a_greedy_tie_may_go_either_way_but_a_worse_row_may_not_win(name, gain):
    for rows in [0, 1], [1, 0]:
        assert oracle.check_model(name, **AXES, k=2, rows=rows, gains=[gain, gain])
    check = first_failure(name, **AXES | {"w": [0.25, 0.2499]}, k=2, rows=[1, 0], gains=[gain, gain])
    assert (check.name, check.row) == ("shortfall of pick 0", 1)


def test_iwal_names_the_first_wrong_row():
    # At k = 2 the gap is 1, far below √e + e, so P = 1.
    given = {"X": [[1], [1]], "y": [1, 1], "draws": [0.5, 0.5], "cuts": [0], "c0": 2}
    right = {"gaps": [0, 1], "probabilities": [1, 1], "asked": [0, 1]}
    assert oracle.check_model("iwal", **given, **right)
    for change in {"gaps": [0, 0.5]}, {"probabilities": [1, 0.99]}, {"asked": [0]}:
        assert first_failure("iwal", **given, **right | change).row == 1


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("klr", {"penalty": 1e-7}),
        ("fisher_trace", {"ridge": 1e-7, "batch": [0]}),
        ("greedy_trace", {"ridge": 1e-7}),
        ("greedy_surrogate", {"ridge": 1e-7}),
    ],
)
def test_an_ill_conditioned_case_is_inconclusive_in_float32(name, changes):
    operation = oracle.OPERATIONS[name]
    request = operation.named_cases()[0].request | changes
    reply = operation.answer(request)
    assert operation.judge(request, reply, PROFILES["float64"]).status == "pass"
    assert operation.judge(request, reply, PROFILES["float32"]).status == "inconclusive"


@pytest.mark.parametrize("name", NAMES)
def test_smaller_requests_are_smaller_and_refal_passes_them(name):
    operation = oracle.OPERATIONS[name]
    request, judged = operation.fresh(np.random.default_rng(0)), 0
    for cut in itertools.islice(operation.smaller(request), 12):
        assert len(encode(cut)) < len(encode(request)) or cut["k"] < request["k"]
        try:
            reply = operation.answer(cut)
        except RefalError:
            continue
        assert operation.judge(cut, reply, PROFILES["float64"])
        judged += 1
    assert judged >= 6
