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

from refal._selftest.report import source_hash
from refal.cli import COMMANDS, main
from tests import pages

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "refal"
PAGE = pages.read("docs/vendoring.md")
COMPARE = ["compare", "--repeats", "2", "--budget", "2", "--strategies", "uncertain"]


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Run Python with the standard library, numpy, scipy and one more place, and no package metadata."""
    site = tmp_path_factory.mktemp("site")
    for folder in (Path(module.__file__).parent for module in (np, scipy)):
        for part in (folder, *folder.parent.glob(f"{folder.name}.libs")):
            (site / part.name).symlink_to(part)

    def run(place, *arguments):
        environment = {**os.environ, "PYTHONPATH": f"{place}{os.pathsep}{site}", "PYTHONUTF8": "1"}
        command = [sys.executable, "-S", "-B", *arguments]
        done = subprocess.run(command, cwd=site, env=environment, capture_output=True, encoding="utf-8")
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


def vendor(folder, name, without=()):
    parts = name.split(".")
    copy = folder.joinpath(*parts)
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__", *without))
    for depth in range(1, len(parts)):
        folder.joinpath(*parts[:depth], "__init__.py").touch()
    return copy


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
    script = "from active.diagnosis import source_hash; print(source_hash(), end='')"
    file.write_text(file.read_text(encoding="utf-8"), encoding="utf-8", newline="\r\n")
    assert python(tmp_path, "-c", script) == source_hash()
    file.write_bytes(file.read_bytes() + b"#")
    assert python(tmp_path, "-c", script) != source_hash()


@pytest.mark.parametrize("pack", [str, zipped])
def test_the_commands_work_from_a_copy(python, tmp_path, pack, capsys):
    vendor(tmp_path / "copy", "app.active")
    place = pack(tmp_path / "copy")
    assert main(COMPARE) == 0
    assert python(place, "-m", "app.active", *COMPARE) == capsys.readouterr().out
    script = f"from app.active.cli import main, {', '.join(COMMANDS)}; main(['selftest'])"
    assert python(place, "-c", script).endswith("checks passed.\n")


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


# Each call has a closed form: x = (−1, 1) under the linear kernel, unless it brings its own rows.
LIFTED = {
    "certificates": ("hintsvm_certificate(K, y, ones, y / 2, 0.0).primal", 0.5),
    "fisher": ("greedy([[1, 0], [0.6, 0.8]], [0.25, 0.25], 1, 0.01).gains[0]", 47.5),
    "kernels": ("Precomputed(K).between(*[Precomputed(K).lift(K)] * 2)[0, 1]", -1),
    "smo": ("solve(dual(K, y, -1.0, ones)).beta @ y", 1),
    "klr": ("klr(K, y, ones, 1 / (8 * np.log(3))).coef @ y", np.log(3)),
    "hintsvm": ("svm(K, y, ones / 10).coef @ y", 0.2),
    "tsvm": ("tsvm(np.outer([-2, 2, *y], [-2, 2, *y]), y, ones, 1.0, 1).coef @ [-2, 2, *y]", 1),
    "iwal": ("WeightedSVM(kernel='linear').fit(y[:, None], y, ones, None).fit.certificate.primal", 0.5),
}
ROWS = dict(re.findall(r"^\| `(\w+)` \|[^|\n]+\|([^|\n]+)\|$", PAGE, re.MULTILINE))


def siblings(module):
    named = set(re.findall(r"`(\w+)`", ROWS[module]))
    return named.union(*map(siblings, re.findall(r"`(\w+)` and its siblings", ROWS[module])))


def lift(module, folder):
    folder.mkdir()
    (folder / "__init__.py").touch()
    for name in {module} | siblings(module):
        if (PACKAGE / name).is_dir():
            shutil.copytree(PACKAGE / name, folder / name)
        else:
            shutil.copy(PACKAGE / f"{name}.py", folder)


@pytest.mark.parametrize("module", sorted({*LIFTED, *ROWS}))
def test_a_module_works_with_its_stated_siblings_and_uses_them_all(python, tmp_path, module):
    lift(module, tmp_path / "lifted")
    call, expected = LIFTED[module]
    script = f"""
import sys, numpy as np
from lifted.{module} import *
y, ones = np.array([-1.0, 1.0]), np.ones(2)
K = np.outer(y, y)
print({call}, *(name.split(".")[1] for name in sys.modules if name.startswith("lifted.")))
"""
    value, *loaded = python(tmp_path, "-c", script).split()
    assert float(value) == pytest.approx(expected, abs=1e-12)
    assert set(loaded) == {module} | siblings(module)


def test_the_example_on_the_page(python, tmp_path):
    lift("hintsvm", tmp_path / "lifted")
    (example,) = pages.blocks("docs/vendoring.md")
    assert list(map(float, python(tmp_path, "-c", example).split())) == pytest.approx([0.275, -0.725])
