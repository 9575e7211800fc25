"""What a report says beyond pass or fail: the slip, whether a failure recurs, and a TSVM's objective."""

import itertools

import numpy as np
import pytest

from refal.cli import main
from refal.oracle import OPERATIONS, check
from refal.oracle.cases import all_cases
from refal.oracle.protocol import Fields

SVM = OPERATIONS["svm"].answer


def misreading(name, change):
    return lambda request: OPERATIONS[name].answer(request | change(request))


def miswriting(name, change):
    return lambda request: (reply := OPERATIONS[name].answer(request)) | change(reply)


def from_one(reply):
    return {"rounds": [each | {"query": each["query"] + 1} for each in reply["rounds"]]}


def failure_of(name, port):
    return check({name: port}, seed=0, quick=True).failures[name]


@pytest.mark.parametrize(
    ("name", "kind", "change", "said"),
    [
        ("svm", miswriting, lambda r: {"bias": -r["bias"]}, "the bias is negated"),
        (
            "svm",
            miswriting,
            lambda r: {"coef": -np.array(r["coef"]), "bias": -r["bias"]},
            "answer is negated",
        ),
        ("svm", miswriting, lambda r: {"coef": np.abs(r["coef"])}, "lack their labels' signs"),
        ("svm", misreading, lambda r: {"C": r["C"] / len(r["y"])}, "C/n"),
        ("svm", misreading, lambda r: {"C": r["C"] * len(r["y"])}, "C·n"),
        ("hintsvm", misreading, lambda r: {"C": r["C"] / len(r["y"])}, "C/n, for n labels"),
        ("hintsvm", misreading, lambda r: {"C": 2 * r["C"], "hint_cost": 2 * r["hint_cost"]}, "2·each cost"),
        ("hintsvm", misreading, lambda r: {"hint_cost": r["C"]}, "C is used for every cost"),
        ("klr", misreading, lambda r: {"penalty": r["penalty"] / 2}, "penalty/2"),
        ("klr", misreading, lambda r: {"penalty": r["penalty"] * 2}, "2·penalty"),
        ("klr", misreading, lambda r: {"y": [-y for y in r["y"]]}, "classes are swapped"),
        ("klr", miswriting, lambda r: {"probabilities": 1 - np.array(r["probabilities"])}, "class −1"),
        ("alhs", misreading, lambda r: {"hint_cost": r["hint_cost"] * r["hint_decay"]}, "next round's"),
        ("alhs", misreading, lambda r: {"hint_cost": r["hint_cost"] / r["hint_decay"]}, "last round's"),
        ("alhs", misreading, lambda r: {"hint_decay": 1}, "does not decay"),
        ("alhs", miswriting, from_one, "counted from 1"),
        ("greedy_trace", miswriting, lambda r: {"rows": np.add(r["rows"], 1)}, "counted from 1"),
        ("iwal", miswriting, lambda r: {"asked": np.add(r["asked"], 1)}, "counted from 1"),
        ("fisher_surrogate", miswriting, lambda r: {"value": -r["value"]}, "answer is negated"),
        ("fit_svm", misreading, lambda r: {"weights": [1] * len(r["y"])}, "weights are ignored"),
    ],
)
def test_a_failure_names_the_slip_that_the_port_has(name, kind, change, said):
    failure = failure_of(name, kind(name, change))
    assert said in failure.as_json()["slip"]
    assert f"diagnosis: {failure.slip}" in str(failure)
    assert "seeks" not in str(failure)


@pytest.mark.parametrize(
    "port",
    [
        misreading("svm", lambda r: {"C": r["C"] / 3}),  # It is C/n on three rows.
        misreading("svm", lambda r: {"C": r["C"] / 2} if len(r["y"]) < 6 else {}),
        miswriting("svm", lambda r: {"bias": abs(r["bias"])}),  # Each wrong bias is the right one negated.
        miswriting("svm", lambda r: {"coef": "none", "bias": None, "rounds": [3]}),
    ],
)
def test_a_slip_that_fits_only_some_replies_is_not_named(port):
    failure = failure_of("svm", port)
    assert failure.slip is None
    assert "diagnosis" not in str(failure)


@pytest.mark.parametrize("seed", range(8))
def test_a_failure_at_random_is_not_blamed_on_earlier_requests(seed):
    random = np.random.default_rng(seed)
    failure = failure_of(
        "svm", miswriting("svm", lambda r: {"bias": r["bias"] + 9 * (random.random() < 0.2)})
    )
    assert (failure.erratic, failure.earlier, failure.slip) == (True, [], None)


@pytest.mark.parametrize("count", ["0", "-1", "10001"])
def test_a_bad_number_of_repeats_is_refused(count, capsys):
    assert main(["check", f"--repeat={count}", "--", "port"]) == 2
    assert "repeat" in capsys.readouterr().err


def tsvm_without_a_schedule(request):
    """Switch labels at the full cost from the start."""
    stage = OPERATIONS["tsvm"].read(Fields(request))
    K, n = np.array(request["K"]), len(request["y"])
    first = SVM(request | {"K": K[:n, :n].tolist()})
    labels = -np.ones(len(K) - n)
    labels[np.argsort(-K[n:, :n] @ first["coef"])[: request["positives"]]] = 1
    while True:
        fit = stage.with_labels(labels).solve()
        slack = 1 - labels * (K[n:] @ fit.coef + fit.bias)
        pairs = itertools.product(*(np.flatnonzero((labels == s) & (slack > 0)) for s in (1, -1)))
        pair = max(map(list, pairs), key=lambda pair: slack[pair].sum(), default=[])
        if slack[pair].sum() <= 2 + 1e-4:
            return {"labels": labels, "coef": fit.coef, "bias": fit.bias}
        labels[pair] *= -1


def test_a_tsvm_with_no_schedule_passes_and_is_shown_to_be_worse():
    report = check({"tsvm": tsvm_without_a_schedule}, seed=0).require()
    objectives = report.as_json()["operations"]["tsvm"]["objectives"]
    worst = max(objectives, key=lambda each: each["port"] / each["refal"])
    request = next(case.request for case in all_cases("tsvm", 0, False, None) if case.name == worst["case"])
    reply, K, n = tsvm_without_a_schedule(request), np.array(request["K"]), len(request["y"])
    g = K @ reply["coef"]
    hinge = np.maximum(0, 1 - np.append(request["y"], reply["labels"]) * (g + reply["bias"]))
    primal = (
        reply["coef"] @ g / 2 + request["C"] * hinge[:n].sum() + request["unlabeled_cost"] * hinge[n:].sum()
    )
    assert worst["port"] == pytest.approx(primal)
    assert primal > 1.07 * worst["refal"]
    assert f"{primal / worst['refal'] - 1:+.1%}" in str(report)


@pytest.mark.parametrize(("name", "is_shown"), [("hinttsvm", True), ("fit_tsvm", True), ("svm", False)])
def test_only_tsvms_have_objectives_and_refal_matches_its_own(name, is_shown):
    report = check({name: OPERATIONS[name].answer}, seed=0, quick=True)
    result = report.results[name]
    assert len(result.objectives) == result.passed * is_shown
    assert all(port == pytest.approx(own) for _, port, own in result.objectives)
    assert ("objective" in str(report)) == is_shown
