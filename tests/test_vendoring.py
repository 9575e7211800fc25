"""What docs/vendoring.md promises of a copy. Each copy runs in a process that cannot see the original."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy

from refal import ActiveLearner
from refal._selftest.report import source_hash
from refal.cli import COMMANDS, main
from refal.cli.vendor import METHODS
from tests import pages

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "refal"
COMPARE = ["compare", "--repeats", "2", "--budget", "2", "--strategies", "uncertain"]


def interpreter(site, *modules):
    """Run Python with the standard library, these modules and one more place, and no package metadata."""
    for folder in (Path(module.__file__).parent for module in modules):
        for part in (folder, *folder.parent.glob(f"{folder.name}.libs")):
            (site / part.name).symlink_to(part)

    def run(place, *arguments, status=0):
        environment = {**os.environ, "PYTHONPATH": f"{place}{os.pathsep}{site}", "PYTHONUTF8": "1"}
        command = [sys.executable, "-S", "-B", *map(str, arguments)]
        done = subprocess.run(command, cwd=site, env=environment, capture_output=True, encoding="utf-8")
        assert (done.returncode, done.stderr) == (status, ""), done.stdout
        return done.stdout

    return run


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return interpreter(tmp_path_factory.mktemp("site"), np, scipy)


@pytest.fixture(scope="module")
def numpy_alone(tmp_path_factory):
    return interpreter(tmp_path_factory.mktemp("site"), np)


def vendor(folder, name, method="all", without=()):
    parts = name.split(".")
    copy = folder.joinpath(*parts)
    assert main(["vendor", method, str(copy)]) == 0
    for part in without:
        (shutil.rmtree if (copy / part).is_dir() else os.remove)(copy / part)
    for depth in range(1, len(parts)):
        folder.joinpath(*parts[:depth], "__init__.py").touch()
    return copy


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def zipped(folder):
    return shutil.make_archive(str(folder), "zip", folder)


# Permissions do not bind root, so the process itself refuses to write, as well as to go on line.
GUARD = """
import os, sys
import scipy.cluster, scipy.linalg, scipy.sparse, scipy.spatial, scipy.special
def guard(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event.startswith(("socket.", "pickle.", "subprocess.", "os.mkdir", "os.system")):
        print(event, arguments, file=sys.stderr)
        raise PermissionError(event)
sys.addaudithook(guard)
"""


@pytest.mark.parametrize(
    ("name", "flags", "pack"),
    [("active", [], str), ("app.vendor.active", ["-O"], str), ("app.active", ["-OO"], zipped)],
)
def test_a_trimmed_read_only_copy_passes_with_the_same_hash(python, tmp_path, name, flags, pack):
    vendor(tmp_path / "copy", name, without=["oracle", "cli", "__main__.py"])
    place = pack(tmp_path / "copy")
    for path in tmp_path.rglob("*"):
        path.chmod(0o555)
    report = python(place, *flags, "-c", f"{GUARD}import {name}; {name}.selftest()")
    assert source_hash() in report
    assert report.endswith("checks passed.\n")


def test_the_hash_follows_the_code_and_not_the_line_ends(python, tmp_path):
    file = vendor(tmp_path, "active") / "strategies/quire.py"
    script = "from active._selftest.report import source_hash; print(source_hash(), end='')"
    file.write_text(file.read_text(encoding="utf-8"), encoding="utf-8", newline="\r\n")
    assert python(tmp_path, "-c", script) == source_hash()
    file.write_bytes(file.read_bytes() + b"#")
    assert python(tmp_path, "-c", script) != source_hash()


@pytest.mark.parametrize("pack", [str, zipped])
def test_the_commands_work_from_a_copy(python, tmp_path, pack, capsys):
    vendor(tmp_path / "copy", "app.active")
    place = pack(tmp_path / "copy")
    capsys.readouterr()
    assert main(COMPARE) == 0
    assert python(place, "-m", "app.active", *COMPARE) == capsys.readouterr().out
    names = ", ".join(name for group in COMMANDS.values() for name in group)
    script = f"from app.active.cli import main, {names}; main(['selftest'])"
    assert python(place, "-c", script).endswith("checks passed.\n")
    python(place, "-m", "app.active", "vendor", "iwal", tmp_path / "second")
    assert contents(tmp_path / "second") == contents(vendor(tmp_path, "first", "iwal"))


def test_the_other_commands_need_no_oracle(python, tmp_path):
    vendor(tmp_path, "active", without=["oracle"])
    assert "certified" in python(tmp_path, "-m", "active", *COMPARE)


def test_importing_changes_nothing(python, tmp_path):
    vendor(tmp_path, "active")
    script = """
import importlib, logging, pkgutil, random, signal, threading, warnings
import numpy as np
def state():
    return repr([
        warnings.filters, warnings.showwarning, np.geterr(), np.get_printoptions(), np.random.get_state(),
        random.getstate(), os.environ, os.getcwd(), sys.path, sys.stdout, sys.excepthook,
        sys.getrecursionlimit(), logging.root.handlers, logging.root.level, threading.active_count(),
        [signal.getsignal(number) for number in signal.Signals],
    ])
before = state()
import active
for module in pkgutil.walk_packages(active.__path__, "active."):
    importlib.import_module(module.name)
print(state() == before)
"""
    assert python(tmp_path, "-c", GUARD + script) == "True\n"


def test_the_source_has_no_network_pickle_eval_or_metadata():
    modules = "socket ssl http urllib ftplib smtplib xmlrpc pickle marshal shelve ctypes pkg_resources"
    for file in PACKAGE.rglob("*.py"):
        banned = {*modules.split(), "metadata", "eval", "exec", "__import__", "__doc__", "allow_pickle"}
        if "oracle" not in file.relative_to(PACKAGE).parts:
            banned |= (
                {"subprocess"} if file == PACKAGE / "cli/workers.py" else {"subprocess", "multiprocessing"}
            )
        used = set()
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.keyword) and ast.unparse(node) == "allow_pickle=False":
                continue
            for field in ("module", "name", "id", "arg"):
                used.update(str(getattr(node, field, "")).split("."))
        assert not used & banned, file


def test_the_licence_is_in_the_folder():
    assert (PACKAGE / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


@pytest.mark.parametrize("method", METHODS)
def test_a_method_checks_itself_with_numpy_alone(numpy_alone, tmp_path, method):
    vendor(tmp_path / "copy", "app.lifted", method)
    report = numpy_alone(zipped(tmp_path / "copy"), "-OO", "-m", "app.lifted")
    assert report.startswith("ok ")
    assert report.endswith("All checks passed.\n")


def test_the_whole_library_checks_itself_and_its_files(python, tmp_path):
    copy = vendor(tmp_path, "active", without=["oracle", "cli"])
    assert python(tmp_path, "-m", "active").endswith("All checks passed.\n")
    spoil(copy / "strategies/quire.py", "import", "import ")
    assert "CHANGED strategies/quire.py" in python(tmp_path, "-m", "active", status=1)


def spoil(file, right, wrong):
    source = file.read_text(encoding="utf-8")
    assert right in source
    file.write_text(source.replace(right, wrong), encoding="utf-8")


@pytest.mark.parametrize(
    ("method", "module", "right", "wrong"),
    [
        ("alhs", "alhs", "(pool.round - 1)", "pool.round"),
        ("alhs", "alhs", "lowest_first(distance", "lowest_first(-distance"),
        ("alhs", "alhs", "pool, NO_HINTS, C)", "pool, sampling.draw(pool, C), C)"),
        ("alhs", "plain_kernels", "-gamma * squared", "-gamma / 2 * squared"),
        ("bmal", "bmal", "(1 + odds) ** 2", "(1 + odds)"),
        ("bmal", "bmal", "self.penalty, False", "2 * self.penalty, False"),
        ("bmal", "plain_kernels", ".var(axis=0)", ".var(axis=0, ddof=1)"),
        ("hintsvm", "hintsvm", "2 * hints, epsilon", "2 * hints, 2 * epsilon"),
        ("hintsvm", "certificates", "unpaid * (multiplier < cost)", "0 * unpaid"),
        ("tsvm", "tsvm", "> 2 + SWITCH_GAP", "> 2"),
        ("klr", "klr", "(2 * penalty)", "penalty"),
        ("fisher", "fisher", "added + self.d", "self.d"),
        ("iwal", "iwal/probability", "math.sqrt(2), 5.0", "math.sqrt(2), 4.0"),
        ("iwal", "iwal/stream", "1 / decision.probability", "decision.probability"),
    ],
)
def test_a_spoilt_formula_fails_a_closed_form(numpy_alone, tmp_path, method, module, right, wrong):
    spoil(vendor(tmp_path, "lifted", method) / f"{module}.py", right, wrong)
    report = numpy_alone(tmp_path, "-m", "lifted", status=1)
    assert "FAILED " in report
    assert report.endswith(f"CHANGED {module}.py\nDo not rely on this copy.\n")


def test_line_ends_are_no_change(numpy_alone, tmp_path):
    file = vendor(tmp_path, "lifted", "klr") / "klr.py"
    file.write_text(file.read_text(encoding="utf-8"), encoding="utf-8", newline="\r\n")
    assert numpy_alone(tmp_path, "-m", "lifted").endswith("All checks passed.\n")


def test_the_examples_on_the_page_need_numpy_alone(numpy_alone, tmp_path):
    vendor(tmp_path, "lifted", "alhs")
    examples = "".join(pages.blocks("docs/vendoring.md"))
    assert numpy_alone(tmp_path, "-c", examples).splitlines() == re.findall(r"  # → (.*)", examples)


@pytest.mark.parametrize(("method", "name", "k"), [("alhs", "alhs-svm", 1), ("bmal", "klr-bmal", 10)])
def test_a_vendored_run_asks_and_predicts_as_the_learner(numpy_alone, tmp_path, method, name, k):
    vendor(tmp_path, "lifted", method)
    file = ROOT / "validation/data/wdbc.csv"
    script = f"""
import numpy as np
from lifted.{method} import run
table = np.loadtxt({str(file)!r}, delimiter=",", skiprows=1)
done = run(table[:, :-1], None, lambda row: table[row, -1], seed=5)
print(done.rows.tolist(), done.predict(table[:, :-1]).tolist())
"""
    table = np.loadtxt(file, delimiter=",", skiprows=1)
    learner = ActiveLearner(table[:, :-1], None, name, seed=5)
    for _ in range(30 // k):
        rows = learner.ask(k).rows
        learner.tell(rows, table[rows, -1])
    assert numpy_alone(tmp_path, "-c", script) == f"{list(learner.labels)} {learner.predict().tolist()}\n"
