"""Imports never point up or form a cycle, need only numpy and scipy, and take no private name."""

import ast
import re
import sys
from graphlib import CycleError, TopologicalSorter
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
    "cli/embed.py": {"sentence_transformers"},
    "cli/images.py": {"PIL"},
    "files/parquet.py": {"pyarrow"},
    "files/records.py": {"rispy"},
    "files/workbook.py": {"openpyxl"},
}
FILES = sorted(path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py"))
each_file = pytest.mark.parametrize("file", FILES)


SOURCES = {file: (PACKAGE / file).read_text(encoding="utf-8") for file in FILES}
NOT_PRIVATE = {
    "_base",
    "_numerics",
    "_selftest",
    "_replace",
    "_asdict",
    "_fields",
    "_field_defaults",
    "_make",
}


def tree(file, sources=SOURCES):
    return ast.parse(sources[file])


def part_of(file):
    """Return the folder or the top-level module that a file belongs to."""
    return file.split("/")[0].removesuffix(".py")


def imported_names(file, sources):
    """Yield the part of refal that each imported name comes from, its path there, and its name here."""
    folders, parts = file.split("/")[:-1], set(map(part_of, sources))
    for node in ast.walk(tree(file, sources)):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = folders[: len(folders) + 1 - node.level] + (
                node.module.split(".") if node.module else []
            )
            for alias in node.names:
                path = [*module, alias.name]
                yield path[0] if path[0] in parts else "__init__", path, alias.asname or alias.name


def inside_imports(file, sources=SOURCES):
    """Return the parts of refal that a file imports. Reading the version does not count."""
    return {part for part, path, _ in imported_names(file, sources) if path != ["__version__"]}


def cycle(sources):
    """Return some parts that import each other, directly or not, or an empty set."""
    graph = TopologicalSorter()
    for file in sources:
        graph.add(part_of(file), *inside_imports(file, sources) - {part_of(file)})
    try:
        graph.prepare()
    except CycleError as error:
        return set(error.args[1])
    return set()


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in NOT_PRIVATE


def defined_names(file, sources):
    for node in ast.walk(tree(file, sources)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.id if isinstance(node, ast.Name) else node.attr


def private_crossings(sources):
    """Return each private name of another part that a file imports or uses as an attribute.

    An attribute is another part's if it is taken from an imported name, or if only others define it.
    """
    defined, found = {part_of(file): set() for file in sources}, set()
    for file in sources:
        defined[part_of(file)].update(defined_names(file, sources))
    for file in sources:
        only_elsewhere = set().union(*defined.values()) - defined[part_of(file)]
        foreign = {name: path for part, path, name in imported_names(file, sources) if part != part_of(file)}
        names = [name for path in foreign.values() for name in path]
        for node in ast.walk(tree(file, sources)):
            if isinstance(node, ast.Attribute) and is_private(node.attr):
                root = re.match(r"\w*", ast.unparse(node))[0]
                if root in foreign or node.attr in only_elsewhere:
                    names.append(node.attr)
        found |= {f"{file}: {name}" for name in names if is_private(name)}
    return found


def outside_imports(nodes):
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.split(".")[0] for name in names} - sys.stdlib_module_names


@each_file
def test_imports_never_point_up(file):
    own = part_of(file)
    assert own in LAYER, f"Give {own} a place in LAYERS."
    assert [name for name in inside_imports(file) if LAYER[name] > LAYER[own]] == (
        ["estimators"] if file == "iwal/__init__.py" else []
    )  # For WeightedSVM


def test_no_two_parts_import_each_other():
    assert cycle(SOURCES) == set()


@pytest.mark.parametrize(
    ("last_import", "expected"),
    [
        ("from .a.two import f", {"a", "b", "c"}),
        ("def f():\n    from . import b", {"b", "c"}),
        ("from . import __version__", set()),
    ],
)
def test_a_cycle_is_found(last_import, expected):
    sources = {"a/one.py": "from ..b import g", "a/two.py": "from . import one", "b.py": "from . import c"}
    assert cycle(sources | {"c.py": last_import}) == expected


def test_no_private_name_crosses_a_package():
    assert private_crossings(SOURCES) == set()


@pytest.mark.parametrize(
    "source",
    [
        "from ..b import _x",
        "from ..b import _x as x",
        "from ..b._x import x",
        "from .. import b\n_x = b._x",
        "from ..b import B\nB()._x = 1",
        "def f(model):\n    return model._x",
    ],
)
def test_a_private_name_is_found_only_if_it_crosses(source):
    sources = {"a/one.py": source, "b/one.py": "_x = 1", "b/two.py": "from .one import _x\nf()._x._replace()"}
    assert private_crossings(sources) == {"a/one.py: _x"}


@each_file
def test_only_numpy_and_scipy_are_needed(file):
    assert outside_imports(tree(file).body) <= {"numpy", "scipy"}
    optional = OPTIONAL.get(file, set())
    assert outside_imports(list(ast.walk(tree(file)))) <= {"numpy", "scipy"} | optional


@pytest.mark.parametrize("file", [file for file in FILES if part_of(file) in PAPERS.split()])
def test_the_papers_modules_need_numpy_alone(file):
    assert outside_imports(list(ast.walk(tree(file)))) <= {"numpy"}


def test_certificates_share_no_code_with_the_solvers():
    assert inside_imports("certificates.py") == {"errors"}


@each_file
def test_no_check_vanishes_under_optimisation(file):
    assert not any(isinstance(node, ast.Assert) for node in ast.walk(tree(file)))
