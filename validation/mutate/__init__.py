"""`python -m validation mutate`: put small faults into the mathematics, and see that the tests notice."""

import argparse
import ast
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from refal.errors import RefalError

from .mutants import mutants

ROOT = Path(__file__).parents[2]
REASONS = Path(__file__).with_name("survivors.json")  # {module: {reason: [mutant, ...]}}
TESTS = {
    "certificates": ["test_certificates.py"],
    "smo": ["test_smo.py"],
    "hintsvm": ["test_hintsvm.py"],
    "tsvm": ["test_tsvm.py"],
    "klr": ["test_klr.py"],
    "fisher": ["test_fisher.py"],
    "iwal.probability": ["iwal/test_iwal.py"],
    "iwal.stumps": ["iwal/test_iwal.py"],
    "estimators.weighted_svm": ["iwal/test_iwal.py"],
    "iwal.stream": ["iwal/test_iwal.py"],
    "kernels.functions": ["kernels/test_kernels.py"],
    "strategies.default": ["strategies/default"],  # A package stands for each of its modules.
}
# Every survivor would pay for these. Leaving a test out can only add survivors.
SLOW = (
    "rounding_does_not_build_up",
    "share_of_labels_asked_falls",
    "(placeholder_costs_no_accuracy and 6000)",
    "probabilities_are_near_the_true_ones",
)
VERDICTS = ("killed", "timed out", "survived")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation mutate --only certificates smo"
    names = sorted({*TESTS, *(module for name in TESTS for module in modules_of(name))})
    parser.add_argument(
        "--only",
        nargs="+",
        choices=names,
        default=list(TESTS),
        metavar="NAME",
        help=f"the modules or packages to mutate, of: {', '.join(names)}",
    )
    parser.add_argument(
        "--log",
        type=Path,
        help="keep the verdicts in this file, and skip the mutants that it shows as caught",
    )


def run(args: argparse.Namespace) -> int:
    if not hasattr(os, "fork"):
        raise RefalError("This command forks a process for each mutant. Run it on Linux or macOS.")
    reasons, faults = json.loads(REASONS.read_text("utf-8")), 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for part in ("refal", "tests", "validation"):
            shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "setup.cfg", copy)
        log = (args.log or copy / "verdicts").resolve()
        log.touch()
        for name, tests in TESTS.items():
            modules = [module for module in modules_of(name) if name in args.only or module in args.only]
            if modules:
                _try_mutants(modules, tests, copy, log)
            for module in modules:
                faults += report(module, _verdicts(module, copy, log), reasons.get(module, {}))
    return 1 if faults else 0


def modules_of(name: str) -> list[str]:
    """Return the modules of one of refal's packages, at any depth, or the one module of this name."""
    source = ROOT / "refal"
    files = sorted(source.joinpath(*name.split(".")).rglob("*.py"))
    return [".".join(file.relative_to(source).with_suffix("").parts) for file in files] or [name]


def report(module: str, verdicts: dict[str, str], reasons: dict[str, list[str]]) -> int:
    """Print a module's figures, and return the number of survivors that have no reason."""
    counts = Counter(verdicts.values())
    print(
        f"{module}: {len(verdicts)} mutants, " + ", ".join(f"{counts[v]} {v}" for v in VERDICTS), flush=True
    )
    survivors = {name for name, verdict in verdicts.items() if verdict == "survived"}
    explained = {name for names in reasons.values() for name in names}
    for name in sorted(survivors - explained):
        print(f"  NEEDS A TEST OR A REASON  {name}", flush=True)
    for name in sorted(explained - survivors):
        print(f"  no longer needs its reason  {name}", flush=True)
    return len(survivors - explained)


def _try_mutants(modules: list[str], tests: list[str], copy: Path, log: Path) -> None:
    command = [sys.executable, "-m", "pytest", "-q", "--assert=plain", "-p", "validation.mutate.plugin"]
    command += [f"--mutate={module}" for module in modules]
    command += [f"--verdicts={log}", "-k", f"not ({' or '.join(SLOW)})"]
    command += [f"tests/{name}" for name in tests]
    # BLAS threads do not survive a fork.
    settings = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=copy, env=os.environ | settings, capture_output=True, text=True)
    if done.returncode:
        raise RefalError(f"{', '.join(tests)} must pass with no mutant.\n{done.stdout}{done.stderr}")


def _verdicts(module: str, copy: Path, log: Path) -> dict[str, str]:
    latest = {(m, name): verdict for m, name, verdict in map(json.loads, log.read_text().splitlines())}
    source = (copy / "refal" / f"{module.replace('.', '/')}.py").read_text("utf-8")
    return {mutant.name: latest[module, mutant.name] for mutant in mutants(ast.parse(source))}
