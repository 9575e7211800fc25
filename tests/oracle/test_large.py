"""Cases of real size, runs of requests, timeouts, timings, and the author's own table."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from refal import InputError, oracle, smo
from refal.cli import main
from refal.oracle import OPERATIONS, check_model, runner
from refal.oracle.base import PROFILES, Case, row_count
from refal.oracle.cases import cases_for, data_cases, large_cases, load_cases, prepared_table
from refal.oracle.protocol import Functions
from tests.reference import blobs, three_classes

ROOT = Path(__file__).parents[2]
posix = pytest.mark.skipif(os.name != "posix", reason="ports are run in POSIX process groups")
# A right port of `kernel` on the linear kernel alone, with room for a fault.
PORT = """
import json, os, sys, time
seen = []
for r in map(json.loads, sys.stdin):
    reply = {"operations": ["kernel"]}
    if r["op"] == "kernel":
        reply = {"K": [[sum(a * b for a, b in zip(x, z)) for z in r["Z"]] for x in r["X"]]}
    %s
    seen.append(r)
    print(json.dumps({"id": r["id"], **reply}), flush=True)
"""


def linear_case(name, rows, first=0, large=False):
    X = [[float(first + row)] for row in range(rows)]
    return Case(name, "a test", {"kernel": "linear", "X": X, "Z": [[1.0]]}, large)


@pytest.fixture
def checking(tmp_path, monkeypatch):
    """Run `refal check` with these cases on the port with this fault, and return its status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr("refal.oracle.protocol.GRACE", 0.05)

    def run(cases, fault, *options):
        monkeypatch.setattr("refal.oracle.runner.all_cases", lambda *_: cases)
        return main(["check", *options, "--", sys.executable, "-S", "-c", PORT % fault])

    return run


@posix
def test_a_failure_is_saved_with_just_the_earlier_request_that_it_needs_and_both_are_shrunk(checking, capsys):
    cases = [
        linear_case(name, 8, first) for name, first in [("a", 0), ("b", 100), ("c", 0), ("d", 0), ("e", 200)]
    ]
    stale = 'if "K" in reply and r["X"][0][0] >= 200 and any(s["X"][0][0] // 100 == 1 for s in seen[1:]):'
    stale += ' reply["K"][0][0] = 7'
    assert checking(cases, stale, "--json") == 1
    failure = json.loads(capsys.readouterr().out)["operations"]["kernel"]["failure"]
    saved = json.loads(Path(failure["saved"]).read_text())["cases"]
    assert [(case["name"], len(case["request"]["X"])) for case in saved] == [("b", 1), ("e", 1)]
    replay = ["check", *shlex.split(failure["replay"].partition(" check ")[2])]
    assert subprocess.run([sys.executable, "-m", "refal", *replay], capture_output=True).returncode == 1


@posix
def test_a_failure_that_does_not_recur_is_still_a_failure(checking, capsys):
    once = 'if "K" in reply and not os.path.exists("done"): os.mkdir("done"); reply["K"][0][0] = 7'
    assert checking([linear_case("a", 2)], once) == 1
    assert "does not always recur on the same requests" in capsys.readouterr().out


@posix
def test_repeat_finds_a_failure_that_one_run_misses_and_blames_no_earlier_request(checking, capsys):
    rare = 'if len(seen) == 5 and not os.path.exists("done"): os.mkdir("done"); reply["K"][0][0] = 7'
    assert checking([linear_case("a", 2)], rare) == 0
    capsys.readouterr()
    assert checking([linear_case("a", 2)], rare, "--repeat=9", "--json") == 1
    failure = json.loads(capsys.readouterr().out)["operations"]["kernel"]["failure"]
    assert (failure["erratic"], failure["earlier"]) == (True, [])
    assert "--repeat=100" in failure["replay"]


@posix
@pytest.mark.parametrize(
    ("large", "status", "last"), [(True, 0, "went unjudged: 1"), (False, 1, "fail (profile")]
)
def test_a_timeout_fails_only_a_small_case(checking, capsys, large, status, last):
    cases = [linear_case("slow", 3, large=large), linear_case("quick", 2)]
    assert checking(cases, 'time.sleep(9 * (len(r.get("X", "")) == 3))', "--timeout", "0.5") == status
    assert last in capsys.readouterr().out.splitlines()[-1]


@posix
def test_the_time_to_pass_a_request_is_taken_off(checking, capsys):
    assert (
        checking([linear_case("a", 2)], 'time.sleep(0.3 * ("X" in r) + 0.2 * ("K" in reply))', "--json") == 0
    )
    (timing,) = json.loads(capsys.readouterr().out)["operations"]["kernel"]["timings"]
    assert timing["passing_seconds"] >= 0.3
    assert timing["passing_seconds"] + timing["port_seconds"] >= 0.5


@posix
def test_a_port_that_takes_one_hello_only_still_passes(checking, capsys):
    assert checking([linear_case("a", 2)], 'if seen and r["op"] == "hello": sys.exit(1)') == 0
    assert "include reading the requests" in capsys.readouterr().out


def test_a_quick_run_says_what_it_leaves_out(monkeypatch):
    def narrow(request):  # A row's number is kept in 8 bits.
        return OPERATIONS["kernel"].answer(
            request | {"X": [request["X"][i % 256] for i in range(len(request["X"]))]}
        )

    quick = oracle.check({"kernel": narrow}, seed=0, quick=True)
    assert quick.ok
    assert "narrow indices" in str(quick)
    assert str(quick).endswith("quick)")
    monkeypatch.setattr(runner, "SHRINK_SECONDS", 0)
    assert oracle.check({"kernel": narrow}, seed=0).failures["kernel"].case.name == "263x5"


def test_a_climb_is_far_from_its_end_after_100_000_second_order_steps():
    (request,) = [case.request for case in large_cases("svm", 0) if case.name == "longer-climb"]
    y = np.array(request["y"])
    problem, beta = smo.dual(np.array(request["K"]), y, -1.0, np.full(len(y), request["C"])), np.zeros(len(y))
    assert smo.run(problem, beta, y.copy(), 1e-2, 100_000) == 100_000


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_lists_exactly_the_fields_of_its_cases(name):
    cases = cases_for(name, 0)
    used = {key for case in cases for key in case.request} | set(OPERATIONS[name].answer(cases[0].request))
    assert used == set(OPERATIONS[name].fields.split())


@pytest.mark.parametrize("keyword", ["sample_weight", "weights", "hint_cost"])
def test_check_model_ignores_no_keyword(keyword):
    right = {"K": [[1, 2], [2, 4]], "y": [-1, 1], "C": 10, "coef": [-2, 2], "bias": -3}
    assert check_model("svm", **right, objective=2, op="svm", id=1)
    with pytest.raises(InputError, match=f"^{keyword} is no field of svm.*fit_svm.*certify"):
        check_model("svm", **right, **{keyword: [1, 1]})


@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix])
def test_a_weight_multiplies_the_cost(container):
    # With x = ±1 and the costs 0.1 and 0.3, both multipliers are 0.1, and the dearer row is on its margin.
    given = {"X": container([[1.0, 0], [-1, 0]]), "kernel": "linear", "y": [1, -1], "C": 0.1}
    assert check_model("fit_svm", **given, weights=[1, 3], coef=[0.1, -0.1], bias=-0.8)
    assert not check_model("fit_svm", **given, weights=[1, 3], coef=[0.1, -0.1], bias=0)
    assert check_model("fit_svm", **given, weights=[1, 1], coef=[0.1, -0.1], bias=0)


def test_a_weight_is_a_share_of_klrs_mean():
    # Equal rows leave only the bias, which is the log of the weights' odds.
    given = {"X": [[0], [0]], "kernel": "linear", "y": [1, -1], "penalty": 1, "fit_intercept": True}
    reply = {"coef": [0, 0], "bias": np.log(3), "probabilities": [0.75, 0.75]}
    assert check_model("fit_klr", **given, **reply, weights=[3, 1])
    assert not check_model("fit_klr", **given, **reply, weights=[1, 1])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"indices": [0, 2]}, "a CSR table"),
        ({"indptr": [0, 2, 1]}, "a CSR table"),
        ({"indptr": [0, 2, 2], "indices": [1, 0]}, "rising"),
        ({"indices": [0, 0.5]}, "whole"),
        ({"data": [1]}, "of length 2"),
        ({"indptr": [0, *[2] * 5001]}, "5,000 rows"),
    ],
)
def test_a_bad_sparse_table_is_refused(change, said):
    X = {"columns": 2, "indptr": [0, 1, 2], "indices": [0, 1], "data": [1, 1]} | change
    with pytest.raises(InputError, match=said):
        OPERATIONS["fit_svm"].answer({"X": X, "kernel": "linear", "y": [1, -1], "C": 1, "weights": [1, 1]})


def test_a_sparse_request_is_cut_to_the_same_rows_as_its_dense_form():
    operation = OPERATIONS["fit_svm"]
    request = operation.named_cases()[-1].request

    def rows(request):
        X = request["X"]
        return sparse.csr_array(
            (X["data"], X["indices"], X["indptr"]), (row_count(request), X["columns"])
        ).toarray()

    cuts = zip(
        operation.smaller(request), operation.smaller(request | {"X": rows(request).tolist()}), strict=True
    )
    assert all(cut | {"X": rows(cut).tolist()} == whole for cut, whole in cuts)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("name", OPERATIONS)
def test_every_operation_has_cases_on_a_table_of_ones_own(name, container):
    X, y = three_classes(40)
    table = prepared_table((container(X * [1, 1e6]), [None, *y[1:]]))
    cases, operation = data_cases(name, 0, table), OPERATIONS[name]
    assert row_count(cases[-1].request) == 39
    for case in cases:
        assert operation.judge(case.request, operation.answer(case.request), PROFILES["float64"])


@pytest.mark.parametrize("data", [blobs(0, 20)[0], blobs(0, 7), (blobs(0, 20)[0], ["a"] * 20)])
def test_data_that_makes_no_case_is_refused(data):
    with pytest.raises(InputError, match="data"):
        oracle.check({}, data=data)


@posix
def test_the_command_reads_the_authors_table(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    table = str(ROOT / "validation/data/heart.csv")
    serve = ["--", sys.executable, "-m", "refal", "serve"]
    assert main(["check", "--quick", "--only", "fit_svm", "--data", table, *serve]) == 0
    report = capsys.readouterr().out
    assert "20 passed" in report  # 6 named, 12 fresh, and samples of 263 and of all 270 rows.
    assert "Rows: 270" in report
    assert (
        main(
            ["check", "--quick", "--replay", str(Path(__file__).parent / "data/cases-version-1.json"), *serve]
        )
        == 2
    )


def test_a_replayed_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("refal.oracle.cases.LARGEST_FILE", 99)
    (tmp_path / "big.json").write_text(" " * 100)
    with pytest.raises(InputError, match="more than 99 bytes"):
        load_cases(tmp_path / "big.json")


@pytest.mark.parametrize(("profile", "status"), [("float32", "inconclusive"), ("float64", "fail")])
def test_giving_up_is_excused_only_on_a_large_case_beyond_the_profile(profile, status):
    (case,) = [case for case in OPERATIONS["klr"].designed_cases() if case.name == "far-apart"]
    port = runner.Session(Functions({"klr": lambda _: {"error": "singular"}}), PROFILES[profile], False)
    assert port.run("klr", [case._replace(large=True)], lambda: None).status == status
    assert port.run("klr", [case], lambda: None).status == "fail"
