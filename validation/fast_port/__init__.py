"""`python -m validation fast_port`: the oracle must pass a fast port in C++, and catch each bug put in it."""

import argparse
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from refal._base.messages import align
from refal.errors import InputError, RefalError
from refal.inputs import check_count
from refal.oracle import check_command

from .bugs import DESIGNED, UNFORESEEN

BUGS = DESIGNED | UNFORESEEN


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation fast_port --seeds 2 --bugs smo-cap stale-cache-row"
    parser.add_argument("--seeds", type=int, default=20, help="for the port and each bug (default: 20)")
    parser.add_argument(
        "--bugs", nargs="*", choices=BUGS, default=BUGS, metavar="BUG", help="by default all: %(choices)s"
    )


def compile_port(folder: Path) -> str:
    """Build the port in `folder`, and return the program's path."""
    if shutil.which("c++") is None:
        raise InputError("this check needs a C++17 compiler; install one as c++")
    program, source = str(folder / "port"), str(Path(__file__).with_name("main.cpp"))
    if subprocess.run(["c++", "-std=c++17", "-O2", "-o", program, source]).returncode:
        raise RefalError("the port did not compile")
    return program


def catching_case(program: str, bug: str, seed: int) -> str | None:
    """Name the first case that the port fails with `bug` planted, if there is one."""
    for operation in BUGS[bug]:
        report = check_command([program, "--bug", bug], seed=seed, only=[operation], shrink=False)
        if failure := report.failures.get(operation):
            return f"{operation}: {failure.case.name}"
    return None


def run(args: argparse.Namespace) -> int:
    seeds = range(check_count(args.seeds, "--seeds"))
    rows, missed = [["bug", "caught by", "seeds missed", "seeds caught"]], 0
    with tempfile.TemporaryDirectory() as folder:
        program = compile_port(Path(folder))
        # The long timeout is for a busy machine: here every case must be judged.
        reports = [check_command([program], seed=seed, timeout=60) for seed in seeds]
        failed = [report for report in reports if not report.ok or report.unjudged]
        for report in failed:
            print(report, end="\n\n")
        print(f"The correct port passed {len(seeds) - len(failed)} of {len(seeds)} seeds.\n", flush=True)
        for bug in args.bugs:
            cases = [catching_case(program, bug, seed) for seed in seeds]
            misses = [str(seed) for seed in seeds if cases[seed] is None]
            commonest = [case for case, _ in Counter(filter(None, cases)).most_common(1)] or ["NOT CAUGHT"]
            rows.append([bug, *commonest, " ".join(misses), f"{len(seeds) - len(misses)} of {len(seeds)}"])
            missed += bool(misses) and bug in DESIGNED
    print(align(rows, 3))
    print(f"\nDesigned bugs missed on some seed: {missed}.")
    return int(bool(failed or missed))
