"""`python -m validation ports`: the oracle must catch every wrong port and pass every correct one."""

import argparse
import json
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from refal._base.messages import align
from refal.errors import InputError
from refal.inputs import check_count
from refal.oracle import OPERATIONS, check
from refal.oracle.protocol import Message

from .kinds import Correct, Wrong

MODULES = [
    "hinted",
    "transductive",
    "logistic",
    "batches",
    "streams",
    "ranges",
]


def wrong_ports() -> list[Wrong]:
    return [port for name in MODULES for port in import_module(f".{name}", __name__).WRONG]


def correct_ports() -> list[Correct]:
    return [port for name in MODULES for port in import_module(f".{name}", __name__).CORRECT]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation ports --seeds 5 --only svm hintsvm"
    parser.add_argument("--seeds", type=int, default=20, help="for each correct port (default: 20)")
    parser.add_argument("--only", nargs="+", choices=OPERATIONS, default=OPERATIONS, metavar="OP")


def _remembering(function: Callable[[Message], Message]) -> Callable[[Message], Message]:
    """Most large cases are the same for every seed, and these ports keep no state."""
    on_text = cache(lambda text: function(json.loads(text)))
    return lambda request: on_text(json.dumps(request))


def run(args: argparse.Namespace) -> int:
    seeds = range(check_count(args.seeds, "--seeds"))
    correct = [port for port in correct_ports() if port.operation in args.only]
    if missing := {port.needs for port in correct if port.needs and find_spec(port.needs) is None}:
        raise InputError(
            f"this check needs {', '.join(missing)}; install it with: pip install '.[benchmark]'"
        )
    rows, mistakes = [["operation", "wrong port", "caught by"]], 0
    for wrong in wrong_ports():
        if wrong.operation in args.only:
            failure = check({wrong.operation: wrong.function}, seed=0).failures.get(wrong.operation)
            rows.append([wrong.operation, wrong.name, failure.case.name if failure else "NOT CAUGHT"])
            mistakes += failure is None
    print(align(rows, 3), end="\n\n", flush=True)
    rows = [["operation", "correct port", "profile", "passed", "inconclusive", "seeds failed"]]
    for port in correct:
        function = _remembering(port.function)
        reports = [check({port.operation: function}, port.profile, seed) for seed in seeds]
        results, failed = [r.results[port.operation] for r in reports], [r for r in reports if not r.ok]
        counts = sum(r.passed for r in results), sum(r.inconclusive for r in results), len(failed)
        rows.append([port.operation, port.name, port.profile, *map(str, counts)])
        if failed:
            mistakes += 1
            print(f"{port.name}:\n{failed[0]}\n", flush=True)
    print(align(rows, 3))
    print(f"\nThe oracle misjudged {mistakes} ports.")
    return int(mistakes > 0)
