"""A pytest plugin that runs the collected tests against each mutant of some modules.

The tests run once as they are, to learn which lines each reaches. Each mutant then gets a forked process,
which runs the tests that reach its statement until one fails.
"""

import ast
import gc
import json
import os
import signal
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Container
from importlib import import_module
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

import hypothesis

from .mutants import Mutant, install, mutants

# The tests' own profile inherits this. One failing example is enough, so none is shrunk.
hypothesis.settings.register_profile(
    "mutate", phases=[hypothesis.Phase.explicit, hypothesis.Phase.generate], report_multiple_bugs=False
)
hypothesis.settings.load_profile("mutate")

PATIENCE = 4  # A test is stopped after this many times its usual CPU time, and a quarter of a second.


class Test(NamedTuple):
    item: Any
    seconds: float
    lines: dict[str, set[int]]  # By the name of the module.


class Change(NamedTuple):
    module: ModuleType
    tree: ast.Module
    mutant: Mutant


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--mutate", action="append", help="a module to mutate")
    parser.addoption("--verdicts", type=Path, help="the file to which a line is added for each mutant")


def pytest_runtestloop(session: Any) -> bool:
    path = session.config.option.verdicts
    nothing = Mutant("", range(0), ast.Pass(), ast.Pass())
    unchanged = {}
    for name in session.config.option.mutate:
        module = import_module(f"refal.{name}".removesuffix(".__init__"))
        unchanged[name] = Change(module, ast.parse(Path(str(module.__file__)).read_text("utf-8")), nothing)
    traced = {change.module.__name__ for change in unchanged.values()}
    tests = [_traced(item, traced) for item in session.items]
    if session.testsfailed:
        return True
    gc.freeze()  # Or a collection in a forked process would copy every page.
    if _trial(list(unchanged.values()), tests)[0] != "survived":
        raise session.Failed(
            "The tests fail in a forked process with no mutant, so a kill would mean nothing."
        )
    earlier = {(m, mutant): verdict for m, mutant, verdict in map(json.loads, path.read_text().splitlines())}
    for name, (module, tree, _) in unchanged.items():
        kills: Counter[Any] = Counter()
        for mutant in mutants(tree):
            if earlier.get((name, mutant.name), "survived") != "survived":
                continue
            reaching = [test for test in tests if _reaches(test.lines[module.__name__], mutant)]
            reaching.sort(key=lambda test: test.seconds / (1 + 4 * kills[test.item]))
            verdict, killer = _trial([Change(module, tree, mutant)], reaching)
            kills[killer] += 1
            with path.open("a") as file:
                print(json.dumps([name, mutant.name, verdict]), file=file)
    return True


def _reaches(lines: set[int], mutant: Mutant) -> bool:
    return not mutant.lines or not lines.isdisjoint(mutant.lines)


def _traced(item: Any, modules: Container[str]) -> Test:
    lines = defaultdict(set)

    def trace(frame: FrameType, event: str, _: object) -> Any:
        module = frame.f_globals.get("__name__", "")
        if module not in modules:
            return None
        lines[module].add(frame.f_lineno)
        return trace

    start = time.process_time()
    sys.settrace(trace)
    item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
    sys.settrace(None)
    return Test(item, time.process_time() - start, lines)


class _StopAtFailure:
    def pytest_runtest_makereport(self, call: Any) -> None:
        if call.excinfo is not None and call.excinfo.typename != "Skipped":
            os._exit(1)  # Before pytest spends time on a traceback.


def _trial(changes: list[Change], tests: list[Test]) -> tuple[str, Any]:
    """Return the verdict, and the test that killed the mutant if one did."""
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            for change in changes:
                install(*change)
            if tests:
                tests[0].item.config.pluginmanager.register(_StopAtFailure())
            for test in tests:
                os.write(writer, b".")
                signal.setitimer(signal.ITIMER_PROF, 0.25 + PATIENCE * test.seconds)
                test.item.ihook.pytest_runtest_protocol(item=test.item, nextitem=None)
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writer)
    with os.fdopen(reader, "rb") as progress:
        started = len(progress.read())
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    verdict = {0: "survived", -signal.SIGPROF: "timed out"}.get(status, "killed")
    return verdict, tests[started - 1].item if started and verdict == "killed" else None
