"""The small faults that are put into a module, one at a time."""

import ast
import copy
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

OPERATORS: dict[type, type] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.Pow: ast.Mult,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
COMPARISONS: dict[type, type] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
}


class Mutant(NamedTuple):
    """`node` becomes `change`. The name holds no line number, so it outlives edits elsewhere.

    `lines` are those of its statement, or empty for a constant or default, which any test may depend on.
    """

    name: str
    lines: range
    node: ast.AST
    change: ast.AST


def mutants(tree: ast.Module) -> Iterator[Mutant]:
    """Yield every mutant, named `function: before => after`. Annotations and messages are left alone."""
    seen: Counter[str] = Counter()
    for node, parent, scope, lines in _walk(tree, tree, "", range(0)):
        shown = parent if isinstance(node, ast.Constant | ast.UnaryOp) else node
        if isinstance(shown, ast.arguments | ast.If | ast.While):
            shown = node
        for change in _changes(node):
            before, after = ast.unparse(shown), ast.unparse(_replaced(shown, node, change))
            name = f"{scope or 'module'}: {before} => {after}"
            seen[name] += 1
            yield Mutant(name if seen[name] == 1 else f"{name} #{seen[name]}", lines, node, change)


def install(module: ModuleType, tree: ast.Module, mutant: Mutant) -> None:
    """Change the loaded module in place, so that whatever has imported its functions gets the fault too."""
    changed = ast.fix_missing_locations(_replaced(tree, mutant.node, mutant.change))
    namespace = dict(vars(module))
    exec(compile(changed, str(module.__file__), "exec"), namespace)
    importers = [other for name, other in sys.modules.items() if name.startswith("refal.")]
    for name, old in list(vars(module).items()):
        _take(module, name, old, namespace[name])
        for importer in importers:
            if name in vars(importer) and vars(importer)[name] is old:
                setattr(importer, name, vars(module)[name])


def _take(owner: Any, name: str, old: Any, new: Any) -> None:
    if old is new:
        return
    if isinstance(old, int | float | tuple | list | dict | np.ndarray) and not name.startswith("__"):
        setattr(owner, name, new)
    elif isinstance(old, FunctionType):
        old.__code__, old.__defaults__, old.__kwdefaults__ = (
            new.__code__,
            new.__defaults__,
            new.__kwdefaults__,
        )
    elif isinstance(old, property):
        _take(owner, name, old.fget, new.fget)
    elif isinstance(old, cached_property):
        _take(owner, name, old.func, new.func)
    elif isinstance(old, staticmethod | classmethod):
        _take(owner, name, old.__func__, new.__func__)
    elif isinstance(old, type):
        for member in vars(old).keys() & vars(new).keys():
            _take(old, member, vars(old)[member], vars(new)[member])


def _walk(
    node: ast.AST, parent: ast.AST, scope: str, lines: range
) -> Iterator[tuple[ast.AST, ast.AST, str, range]]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        scope, lines = f"{scope}.{node.name}".lstrip("."), range(0)
    elif isinstance(node, ast.stmt) and (lines or isinstance(parent, ast.FunctionDef)):
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
    yield node, parent, scope, lines
    is_type_test = isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance"
    if not (is_type_test or isinstance(node, ast.Raise)):
        annotations = getattr(node, "annotation", None), getattr(node, "returns", None)
        for child in ast.iter_child_nodes(node):
            if child not in annotations:
                yield from _walk(child, node, scope, lines)


def _changes(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp) and type(node.op) in OPERATORS:
        changed = copy.copy(node)
        changed.op = OPERATORS[type(node.op)]()
        yield changed
    elif isinstance(node, ast.Compare):
        for place, op in enumerate(node.ops):
            if type(op) in COMPARISONS:
                ops = [*node.ops[:place], COMPARISONS[type(op)](), *node.ops[place + 1 :]]
                yield ast.Compare(node.left, ops, node.comparators)
    elif isinstance(node, ast.UnaryOp):
        yield node.operand
    elif isinstance(node, ast.Constant) and isinstance(node.value, float):
        yield ast.Constant(2 * node.value or 1.0)
    elif isinstance(node, ast.Constant) and type(node.value) is int:
        yield ast.Constant(node.value + 1)


def _replaced(tree: Any, node: ast.AST, change: ast.AST) -> Any:
    """Return a tree with `change` for `node`. The original is untouched."""
    if tree is node:
        return change
    if isinstance(tree, list):
        return [_replaced(item, node, change) for item in tree]
    if not isinstance(tree, ast.AST):
        return tree
    line = getattr(node, "lineno", 0)
    if isinstance(tree, ast.FunctionDef) and not tree.lineno <= line <= (tree.end_lineno or line):
        return tree
    twin = copy.copy(tree)
    for field, value in ast.iter_fields(tree):
        setattr(twin, field, _replaced(value, node, change))
    return twin
