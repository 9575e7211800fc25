"""The mutants of a module: those of `validation.mutate`, and distortions of each quantity."""

import ast
import copy
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from refal._numerics.arrays import Array

from ..mutate.mutants import Mutant, _replaced, _walk, mutants

HOOK = "quantity_hook"  # A port calls this with the name and the value of each wrapped quantity.


class Distortion(NamedTuple):
    """A change to an array, and whether it affects one with this least nonzero and largest finite size."""

    apply: Callable[[Array], Array]
    affects: Callable[[float, float], bool]


def _floor(level: float) -> Distortion:
    return Distortion(lambda x: np.sign(x) * np.maximum(np.abs(x), level), lambda least, _: least < level)


def _threshold(level: float) -> Distortion:
    return Distortion(lambda x: np.where(np.abs(x) < level, 0.0, x), lambda least, _: least < level)


def _cap(level: float) -> Distortion:
    return Distortion(lambda x: np.where(np.isinf(x), x, x.clip(-level, level)), lambda _, most: most > level)


DISTORTIONS = {
    "floor 1e-4": _floor(1e-4),
    "floor 1e-8": _floor(1e-8),
    "threshold 1e-4": _threshold(1e-4),
    "threshold 1e-8": _threshold(1e-8),
    "cap 1e3": _cap(1e3),
    "cap 1e6": _cap(1e6),
    "float32": Distortion(lambda x: x.astype(np.float32).astype(np.float64), lambda least, most: True),
}


class Fault(NamedTuple):
    """A mutant of a module. If it distorts a quantity, `quantity` names it and `kind` is the distortion."""

    module: str
    mutant: Mutant
    kind: str = "operator"
    quantity: str = ""

    @property
    def name(self) -> str:
        return f"{self.quantity} => {self.kind}" if self.quantity else f"{self.module}.{self.mutant.name}"

    def hook(self, _: str, value: Any) -> Any:
        return map_floats(DISTORTIONS[self.kind].apply, value)


def map_floats(change: Callable[[Array], Array], value: Any) -> Any:
    """Apply `change` to a float, an array of floats, or those in a tuple. Return other values as they are."""
    if isinstance(value, float):
        return type(value)(change(np.asarray(value)))
    if isinstance(value, np.ndarray) and value.dtype == np.float64:
        return change(value)
    if isinstance(value, tuple):
        items = map(partial(map_floats, change), value)
        return getattr(value, "_make", tuple)(items)
    return value


def faults(module: str, tree: ast.Module) -> Iterator[Fault]:
    """Yield a module's mutants, except those of its input checks and certificates."""
    checks = [
        range(node.lineno, (node.end_lineno or node.lineno) + 1)
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt) and _is_check(node)
    ]
    found = [Fault(module, mutant) for mutant in mutants(tree)]
    found += [Fault(module, each, kind, each.name) for each in _wrapped(module, tree) for kind in DISTORTIONS]
    for fault in found:
        if not any(getattr(fault.mutant.node, "lineno", 0) in lines for lines in checks):
            yield fault


def mutated(tree: ast.Module, mutant: Mutant) -> ast.Module:
    """Return a copy of the tree with the mutant's change."""
    changed: ast.Module = _replaced(tree, mutant.node, mutant.change)
    return ast.fix_missing_locations(changed)


def instrumented(module: str, source: str) -> ast.Module:
    """Return a module in which every quantity passes through the hook."""
    tree = ast.parse(source)
    for mutant in list(_wrapped(module, tree)):
        vars(mutant.node).update(vars(mutant.change))
    return ast.fix_missing_locations(tree)


def _wrapped(module: str, tree: ast.Module) -> Iterator[Mutant]:
    """Yield each assignment and return in a function, with its value passed through the hook."""
    seen: Counter[str] = Counter()
    for node, _, scope, lines in _walk(tree, tree, "", range(0)):
        if lines and isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return) and node.value:
            target = ast.unparse(node).partition(ast.unparse(node.value))[0].strip()
            name = f"{module}.{scope}: {target}"
            seen[name] += 1
            name = name if seen[name] == 1 else f"{name} #{seen[name]}"
            change = copy.copy(node)
            change.value = ast.Call(ast.Name(HOOK, ast.Load()), [ast.Constant(name), node.value], [])
            yield Mutant(name, lines, node, change)


def _is_check(node: ast.stmt) -> bool:
    if isinstance(node, ast.FunctionDef):
        return node.name.startswith(("_check", "_require", "_listed", "__post_init__"))
    if isinstance(node, ast.If):
        return isinstance(node.body[0], ast.Raise)
    return ast.unparse(node).startswith(("check_", "certificate =")) if hasattr(node, "value") else False
