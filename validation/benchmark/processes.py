"""`import refal` and `refal compare`, each in a fresh process."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import refal

from .measure import Case, Suite
from .tables import real, title

BUDGET, REPEATS = 30, 20


def _python(*arguments: object) -> str:
    command, home = [sys.executable, *map(str, arguments)], Path(refal.__file__).parents[1]
    return subprocess.run(command, cwd=home, check=True, stdout=subprocess.PIPE, text=True).stdout


def _imports(seed: int) -> Iterator[Case]:
    ours, peer = (partial(_python, "-c", f"import {name}") for name in ("refal", "sklearn.svm"))
    yield Case("a fresh process, with Python's own start", ours, peer, lambda *_: "")


def _accuracies(ours: str, peer: str) -> str:
    uncertain = json.loads(ours)["strategies"][1]["overall"]["mean"]
    return f"`uncertain` {uncertain:.1%} right, peer {float(peer.split()[1]):.1%}"


def _comparisons(seed: int) -> Iterator[Case]:
    options = f"--strategies svm-rand uncertain --budget {BUDGET} --repeats {REPEATS} --json".split()
    for name, rows in (("australian", None), ("letter", 5000)):
        X, y = real(name, seed, rows)
        with TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            header = ",".join([*(f"x{column}" for column in range(X.shape[1])), "label"])
            np.savetxt(path, np.column_stack([X, y]), "%.6g", ",", header=header, comments="")
            yield Case(
                title(name, X),
                partial(_python, "-m", "refal", "compare", path, *options),
                partial(_python, Path(__file__).with_name("svc_comparison.py"), path, BUDGET, REPEATS),
                _accuracies,
            )


SUITES = [
    Suite("import", "`import refal`", "`import sklearn.svm`", _imports, 3),
    Suite(
        "compare",
        f"`refal compare` on `svm-rand` and `uncertain`, {REPEATS} repeats of {BUDGET} queries",
        "a script around SVC",
        _comparisons,
        serial_peer=True,
    ),
]
