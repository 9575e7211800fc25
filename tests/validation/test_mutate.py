import ast
import pkgutil
import sys
from importlib import import_module
from types import ModuleType

import pytest

from validation.mutate import modules_of, report
from validation.mutate.mutants import install, mutants

SOURCE = """
STEP = 2.0

class Line:
    @staticmethod
    def at(x: int | float, slope=3):
        if x < 1:
            raise ValueError(x + 1)
        return -x * slope + STEP
"""
VALUES_AT_1 = {
    "module: STEP = 2.0 => STEP = 4.0": 1,
    "Line.at: 3 => 4": -2,
    "Line.at: x < 1 => x <= 1": None,
    "Line.at: x < 1 => x < 2": None,
    "Line.at: -x * slope + STEP => -x * slope - STEP": -5,
    "Line.at: -x * slope => -x / slope": 2 - 1 / 3,
    "Line.at: -x * slope => x * slope": 5,
}


def test_each_mutant_reaches_code_that_was_imported_before_it():
    tree, values = ast.parse(SOURCE), {}
    for mutant in mutants(tree):
        module = ModuleType("line")
        module.__file__ = "line.py"
        exec(SOURCE, vars(module))
        at = module.Line.at
        install(module, tree, mutant)
        try:
            values[mutant.name] = at(1)
        except ValueError:
            values[mutant.name] = None
    assert values == pytest.approx(VALUES_AT_1)


def test_only_a_survivor_without_a_reason_is_a_fault(capsys):
    verdicts = {"a": "killed", "b": "timed out", "c": "survived", "d": "survived"}
    assert report("m", verdicts, {"Equivalent.": ["c", "d"]}) == 0
    assert report("m", verdicts, {"Equivalent.": ["a", "c"]}) == 1
    assert capsys.readouterr().out.splitlines()[1:] == [
        "m: 4 mutants, 1 killed, 1 timed out, 2 survived",
        "  NEEDS A TEST OR A REASON  d",
        "  no longer needs its reason  a",
    ]


def test_a_class_constant_is_changed_and_faces_every_test():
    source, module = "class Line:\n    STEP = 2.0", ModuleType("line")
    module.__file__, tree = "line.py", ast.parse(source)
    exec(source, vars(module))
    (mutant,) = mutants(tree)
    install(module, tree, mutant)
    assert (module.Line.STEP, len(mutant.lines)) == (4, 0)


def test_tables_of_constants_and_cached_properties_are_changed_also_where_they_were_imported(monkeypatch):
    source = """
from functools import cached_property
WEIGHTS = {"a": 1.0}

class Line:
    @cached_property
    def slope(self):
        return 3
"""
    tree, found = ast.parse(source), []
    for mutant in mutants(tree):
        module, importer = ModuleType("line"), ModuleType("refal.importer")
        module.__file__ = "line.py"
        exec(source, vars(module))
        importer.WEIGHTS = module.WEIGHTS
        monkeypatch.setitem(sys.modules, importer.__name__, importer)
        install(module, tree, mutant)
        found.append((importer.WEIGHTS["a"], module.Line().slope))
    assert found == [(2, 3), (1, 4)]


def test_a_package_stands_for_all_its_modules():
    inside = pkgutil.iter_modules(import_module("refal.strategies.default").__path__, "strategies.default.")
    assert set(modules_of("strategies.default")) >= {each.name for each in inside if not each.ispkg} > set()
    assert modules_of("smo") == ["smo"]
