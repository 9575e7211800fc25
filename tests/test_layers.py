"""Imports point only from a higher layer to a lower one, and outside only to numpy and scipy."""

import ast
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "refal"
PAPERS = (
    "errors inputs labels ties certificates smo hintsvm tsvm klr fisher iwal plain_kernels pool alhs bmal"
)
LAYERS = [
    PAPERS,
    "_base _numerics kernels",
    "solver",
    "kernel_settings multiclass estimators tables",
    "files",
    "strategies",
    "learner",
    "experiment significance _selftest __init__",
    "oracle",
    "cli __main__",
]
LAYER = {name: number for number, names in enumerate(LAYERS) for name in names.split()}
OPTIONAL = {
    "cli/compare.py": {"matplotlib"},
    "files/parquet.py": {"pyarrow"},
    "files/workbook.py": {"openpyxl"},
}
FILES = sorted(path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py"))
each_file = pytest.mark.parametrize("file", FILES)


def tree(file):
    return ast.parse((PACKAGE / file).read_text(encoding="utf-8"))


def inside_imports(file):
    """Return the top-level parts of refal that a file imports."""
    folders, found = file.split("/")[:-1], set()
    for node in ast.walk(tree(file)):
        if isinstance(node, ast.ImportFrom) and node.level:
            path = folders[: len(folders) + 1 - node.level] + (node.module.split(".") if node.module else [])
            names = path[:1] or [alias.name for alias in node.names]
            found |= {
                name if any(PACKAGE.glob(name)) or f"{name}.py" in FILES else "__init__" for name in names
            }
    return found


def outside_imports(nodes):
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.split(".")[0] for name in names} - sys.stdlib_module_names


@each_file
def test_imports_never_point_up(file):
    own = file.split("/")[0].removesuffix(".py")
    assert own in LAYER, f"Give {own} a place in LAYERS."
    assert [name for name in inside_imports(file) if LAYER[name] > LAYER[own]] == (
        ["estimators"] if file == "iwal/__init__.py" else []
    )  # For WeightedSVM


@each_file
def test_only_numpy_and_scipy_are_needed(file):
    assert outside_imports(tree(file).body) <= {"numpy", "scipy"}
    optional = OPTIONAL.get(file, set())
    assert outside_imports(list(ast.walk(tree(file)))) <= {"numpy", "scipy"} | optional


@pytest.mark.parametrize(
    "file", [file for file in FILES if file.split("/")[0].removesuffix(".py") in PAPERS.split()]
)
def test_the_papers_modules_need_numpy_alone(file):
    assert outside_imports(list(ast.walk(tree(file)))) <= {"numpy"}


def test_certificates_share_no_code_with_the_solvers():
    assert inside_imports("certificates.py") == {"errors"}


@each_file
def test_no_check_vanishes_under_optimisation(file):
    assert not any(isinstance(node, ast.Assert) for node in ast.walk(tree(file)))
