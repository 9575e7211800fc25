"""A pytest plugin that runs the collected tests against each mutant of one module.

The tests run once as they are, to learn which lines each reaches. Each mutant then gets a forked process,
which runs the tests that reach its statement until one fails.
"""

import ast
import json
import os
import signal
import sys
import time
from collections import Counter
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
    lines: set[int]


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--mutate", help="the module to mutate")
    parser.addoption("--verdicts", type=Path, help="the file to which a line is added for each mutant")


def pytest_runtestloop(session: Any) -> bool:
    name, path = session.config.option.mutate, session.config.option.verdicts
    module = import_module(f"refal.{name}")
    tree = ast.parse(Path(str(module.__file__)).read_text("utf-8"))
    tests = [_traced(item, module) for item in session.items]
    if session.testsfailed:
        return True
    nothing = Mutant("", range(0), ast.Pass(), ast.Pass())
    if _trial(module, tree, nothing, tests)[0] != "survived":
        raise session.Failed(
            "The tests fail in a forked process with no mutant, so a kill would mean nothing."
        )
    earlier = {(m, mutant): verdict for m, mutant, verdict in map(json.loads, path.read_text().splitlines())}
    kills: Counter[Any] = Counter()
    for mutant in mutants(tree):
        if earlier.get((name, mutant.name), "survived") != "survived":
            continue
        reaching = [test for test in tests if not mutant.lines or test.lines.intersection(mutant.lines)]
        reaching.sort(key=lambda test: test.seconds / (1 + 4 * kills[test.item]))
        verdict, killer = _trial(module, tree, mutant, reaching)
        kills[killer] += 1
        with path.open("a") as file:
            print(json.dumps([name, mutant.name, verdict]), file=file)
    return True


def _traced(item: Any, module: ModuleType) -> Test:
    lines = set()

    def trace(frame: FrameType, event: str, _: object) -> Any:
        if frame.f_globals is not vars(module):
            return None
        lines.add(frame.f_lineno)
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


def _trial(module: ModuleType, tree: ast.Module, mutant: Mutant, tests: list[Test]) -> tuple[str, Any]:
    """Return the verdict, and the test that killed the mutant if one did."""
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            install(module, tree, mutant)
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
