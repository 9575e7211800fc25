"""No output is more readable than its inputs, and a column that is left out leaves no cell behind."""

import io
import os
import stat
import sys
from pathlib import Path

import numpy as np
import pytest

from refal import ActiveLearner
from refal._base.writes import atomic_write, made_from
from refal.cli import main
from tests.cli.label.tables import save, truth, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")


def mode(name):
    return stat.S_IMODE(os.stat(name).st_mode)


@pytest.fixture(autouse=True)
def seen(tmp_path, monkeypatch):
    """The mode of each file that was not there at first, drafts and locks too, at each write."""
    monkeypatch.chdir(tmp_path)
    save("t.csv", 40, map(truth, range(30)))
    save("other.csv", 40, map(truth, range(40)))
    np.save("x.npy", np.sin(np.arange(40)))
    inputs, modes = set(os.listdir()), set()
    for name in inputs:
        os.chmod(name, 0o644)
    monkeypatch.setattr(os, "fsync", lambda _: modes.update(map(mode, set(os.listdir()) - inputs)))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"low\n")))
    before = os.umask(0o022)
    yield modes
    os.umask(before)


@pytest.mark.parametrize(("given", "expected"), [(0o600, 0o600), (0o640, 0o640), (0o444, 0o644)])
@pytest.mark.parametrize(
    ("command", "limited"),
    [
        ("label t.csv -o out.csv", "t.csv"),
        ("suggest t.csv --features x.npy -o out.csv", "x.npy"),
        ("predict t.csv --on other.csv -o out.csv --save-model out.npz", "t.csv"),
        ("predict t.csv --on other.csv -o out.csv", "other.csv"),
        ("compare other.csv --budget 2 --repeats 1 --jobs 1 --plot out.svg", "other.csv"),
    ],
)
def test_an_output_is_as_readable_as_its_least_readable_input(seen, command, limited, given, expected):
    if "--plot" in command:
        pytest.importorskip("matplotlib")
    os.chmod(limited, given)
    assert main(command.split()) == 0
    assert {mode(path) for path in Path().glob("out.*")} == {expected}
    assert seen - {0o600} == {expected} - {0o600}


def test_another_group_than_the_inputs_gets_nothing(monkeypatch):
    os.chmod("t.csv", 0o640)
    fields = list(os.stat("t.csv"))
    fields[stat.ST_GID] += 1
    real = os.stat
    monkeypatch.setattr(
        os, "stat", lambda p, **k: os.stat_result(fields) if p == Path("t.csv") else real(p, **k)
    )
    with made_from([Path("t.csv")]):
        atomic_write(Path("out"), b"")
    assert mode("out") == 0o600


@pytest.mark.parametrize("method", ["save", "export"])
def test_a_learners_file_is_private_until_its_owner_shares_it(seen, method):
    store = getattr(ActiveLearner([[0], [1], [8], [9]], ["a", "a", "b", "b"]), method)
    store("out.npz")
    assert seen == {mode("out.npz")} == {0o600}
    os.chmod("out.npz", 0o664)
    store("out.npz")
    assert mode("out.npz") == 0o664


def test_a_model_holds_no_cell_of_a_column_that_is_left_out():
    rows = [
        [np.sin(row), f"{71234 + 37 * row} EUR", f"QZX{row}", f"1987-03-{row % 28 + 1:02}", truth(row)]
        for row in range(40)
    ]
    write("t.csv", [["a", "salary", "code", "born", "label"], *rows])
    assert main(["predict", "t.csv", "-o", "out.csv", "--save-model", "out.npz"]) == 0
    with np.load("out.npz") as model:
        content = b"".join(model[name].tobytes() for name in model.files).replace(b"\0", b"")
    assert b"salary" in content
    assert not any(cell.encode() in content for row in rows for cell in row[1:4])
