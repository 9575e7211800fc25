"""`refal check`, `serve` and `cases`, on real child processes."""

import io
import json
import os
import select
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from refal.cli import main, serve
from refal.oracle import OPERATIONS, check_model
from refal.oracle.cases import load_cases
from refal.oracle.protocol import NoReply, Process

ROOT = Path(__file__).parents[2]
VERSION_1 = Path(__file__).parent / "data" / "cases-version-1.json"
REFAL = [sys.executable, "-m", "refal"]
HELLO = """
import json, os, signal, subprocess, sys, time
def say(**reply): print(json.dumps(reply), flush=True)
input(); say(id=0, operations=["svm"])
print("last words", file=sys.stderr, flush=True)
"""
ZEROS = "for r in map(json.loads, sys.stdin): say(id=r['id'], coef=[0] * len(r['y']), bias=0)"

pytestmark = pytest.mark.skipif(os.name != "posix", reason="ports are run in POSIX process groups")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr("refal.oracle.protocol.GRACE", 0.05)


def port(body, start=HELLO):
    return [sys.executable, "-S", "-c", start + body]


def test_refal_passes_as_its_own_port(capsys):
    assert main(["check", "--json", "--seed", "0", "--", *REFAL, "serve"]) == 0
    operations = json.loads(capsys.readouterr().out)["operations"]
    assert {name: entry["status"] for name, entry in operations.items()} == dict.fromkeys(OPERATIONS, "pass")
    assert not list(Path().iterdir())
    times = {timing["rows"]: timing for timing in operations["svm"]["timings"]}
    assert sum(timing["cases"] for timing in times.values()) == operations["svm"]["passed"]
    assert min(times[1000]["refal_seconds"], times[1000]["passing_seconds"]) > 0


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("sys.exit(3)", "exited with status 3"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "killed by signal 9"),
        ("time.sleep(60)", "no reply in 1 s"),
        ("print('iteration 1')", "iteration 1"),
        ("os.write(1, b'\\xff\\x00\\n')", "not strict JSON"),
        ("print('[' * 100000)", "not strict JSON"),
        ("say(id=1, coef=[float('nan'), 1], bias=0)", "NaN is not a finite number"),
        ('print(\'{"id": 1, "bias": 1e999}\')', "1e999 is not a finite number"),
        ("say(id=1, coef=[None, 1], bias=0)", '"coef" must be'),
        ("say(id=1, coef=[1, 2, 3], bias=0)", "of length 2"),
        ("say(id=1, coef=[[-2], [2]], bias=0)", "of length 2"),
        ("say(id=7, coef=[-2, 2], bias=-3)", '"id" must be 1'),
        ("say(id=1, error='not written')", "gave up: not written"),
        ("while True: os.write(1, b'1' * 9999)", "more than 4,000,000 bytes"),
    ],
)
def test_a_broken_port_gets_a_verdict(body, said, capsys):
    assert main(["check", "--timeout", "1", "--", *port(body)]) == 1
    report = capsys.readouterr().out.split("to replay it")[0]
    assert "svm FAILED" in report
    assert said in report
    assert "| last words" in report


def test_a_port_that_never_reads_cannot_block_a_long_request():
    process = Process(port("while True: os.write(2, b'log ' * 999)"), timeout=1)
    with pytest.raises(NoReply):
        process.ask("svm", {"K": [0.5] * 200_000})
    assert len(process.stderr) == 2000


@pytest.mark.parametrize("ending", ["sys.exit(1)", "time.sleep(60)", ZEROS, "terminate"])
def test_no_process_is_left_behind(ending):
    # The port and its child hold a pipe open, so its end shows that both have gone.
    os.mkfifo("alive")
    alive = os.open("alive", os.O_RDONLY | os.O_NONBLOCK)
    body = "held = open('alive', 'w'); subprocess.Popen(['sleep', '60'], stdin=held)\n"
    body += "os.write(held.fileno(), b'!')\n"
    if ending == "terminate":
        with subprocess.Popen([*REFAL, "check", "--", *port(body + "time.sleep(60)")]) as checker:
            assert select.select([alive], [], [], 30)[0]
            checker.terminate()
        assert checker.returncode == 143
    else:
        assert main(["check", "--timeout", "1", "--", *port(body + ending)]) == 1
    assert os.read(alive, 99).startswith(b"!")
    assert select.select([alive], [], [], 5)[0]
    assert os.read(alive, 99) == b""
    os.close(alive)


def test_exit_statuses_before_any_case(capsys):
    assert main(["check", "--", *port("sys.exit('no such library')", start="import sys\n")]) == 1
    assert "| no such library" in capsys.readouterr().out
    assert main(["check", "--only", "kernel", "--", *port("")]) == 2
    assert "skipped" in capsys.readouterr().out
    for arguments in (["--", "./absent"], [], ["--only", "smv", "--", "true"], ["--seed=-1", "--", "true"]):
        assert main(["check", *arguments]) == 2
        assert "error" in capsys.readouterr().err


def test_the_printed_command_replays_the_failure_and_no_file_is_overwritten():
    Path("refal-svm-1.json").write_text("mine")
    first = subprocess.run([*REFAL, "check", "--json", "--", *port(ZEROS)], capture_output=True)
    failure = json.loads(first.stdout)["operations"]["svm"]["failure"]
    assert (failure["saved"], Path("refal-svm-1.json").read_text()) == ("refal-svm-2.json", "mine")
    again = subprocess.run(shlex.split(failure["replay"]), capture_output=True, text=True)
    assert (first.returncode, again.returncode) == (1, 1)
    assert "optimality: 1 at row 0" in again.stdout


def test_the_report_survives_a_case_that_cannot_be_saved(capsys):
    Path("file").touch()
    assert main(["check", "--save-dir", "file", "--", *port(ZEROS)]) == 1
    assert "was not saved" in capsys.readouterr().out


def test_serve_answers_malformed_requests_and_goes_on(monkeypatch, capsys):
    good = {"id": 5, "op": "svm", "K": [[1, 2], [2, 4]], "y": [-1, 1], "C": 10}
    changes = [
        {"op": []},
        {"K": [[1], [2, 4]]},
        {"K": [[1, 3], [3, 4]]},
        {"y": [1, 1]},
        {"C": True},
        {"K": []},
    ]
    lines = [b"", b"\xff", b"[1]", b"{", b'{"C": NaN}', b"1" * 700]
    lines += [json.dumps(good | change).encode() for change in [*changes, {}]]
    monkeypatch.setattr(serve, "LONGEST_REQUEST", 200)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\n".join(lines))))
    assert main(["serve"]) == 0
    *errors, last = map(json.loads, capsys.readouterr().out.splitlines())
    assert ["error" in reply for reply in errors] == [True] * (len(lines) - 1)
    assert (last["id"], last["coef"], last["bias"]) == (5, pytest.approx([-2, 2]), pytest.approx(-3))


@pytest.mark.parametrize("name", OPERATIONS)
def test_serve_survives_any_value_in_any_field(name):
    request = OPERATIONS[name].named_cases()[0].request | {"id": 1, "op": name}
    for key in request.keys() - {"id"}:
        for value in (None, "x", [], [[]], {}, -1, 0, 10**400, [1, [2]]):
            assert json.loads(serve.respond(json.dumps(request | {key: value}).encode()))["id"] == 1


def test_stored_cases_are_small_right_and_never_overwritten():
    assert main(["cases", "cases.json", "--quick"]) == 0
    text = Path("cases.json").read_bytes()
    assert len(text) < 1_000_000
    document = json.loads(text, parse_constant=pytest.fail)
    assert document["traces"]
    assert list(load_cases(Path("cases.json"))) == list(OPERATIONS)
    assert all(case["tolerances"]["float64"] for case in document["cases"])
    assert main(["cases", "cases.json", "--quick", "--seed", "1"]) == 2
    assert Path("cases.json").read_bytes() == text


def test_a_version_1_file_opens():
    assert list(load_cases(VERSION_1)) == ["kernel", "svm", "hintsvm", "alhs"]
    for case in json.loads(VERSION_1.read_bytes())["cases"]:
        assert check_model(case["op"], **case["request"], **case["reply"])


@pytest.mark.parametrize(
    ("change", "said"),
    [({"version": 2}, "version 2"), ({"format": 1}, "not a file of cases"), ({"cases": [3]}, "case 0")],
)
def test_a_bad_file_is_refused(change, said, capsys):
    Path("bad.json").write_text(json.dumps(json.loads(VERSION_1.read_bytes()) | change))
    assert main(["check", "--replay", "bad.json", "--", "true"]) == 2
    assert said in capsys.readouterr().err
