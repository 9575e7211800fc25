"""`refal check`: start a port, and judge its replies."""

import argparse
import shlex
import sys
from pathlib import Path
from typing import Any

from ..files import read
from ..oracle import OPERATIONS, PROFILES, Report, check_command
from ..oracle.cases import load_cases, save_failure
from ..oracle.protocol import encode
from ..oracle.runner import TIMEOUT
from .table_options import add_table_arguments, table_settings
from .terminal import progress_line

EXIT_STATUS = {"pass": 0, "fail": 1, "nothing judged": 2}
ERRATIC_REPEATS = 100  # In the command that replays a failure which comes and goes.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -- COMMAND..."
    parser.epilog = (
        "exit status: 0 for a pass, 1 for a failure, 2 if nothing was judged\n\n"
        "examples:\n  refal check -- refal serve\n  refal check --profile float32 --only svm -- node port.js"
    )
    add = parser.add_argument
    add("command", nargs="*", metavar="COMMAND", help="the port, which answers one JSON request per line")
    add("--profile", choices=PROFILES, default="float64", help="how exact the port is (default: float64)")
    add("--only", metavar="OPS", help=f"operations, separated by commas, of: {', '.join(OPERATIONS)}")
    add("--seed", type=int, metavar="N", help="seed of the fresh cases (default: a new one)")
    add("--json", action="store_true", help="print the report as JSON")
    add("--timeout", type=float, default=TIMEOUT, metavar="SECONDS", help="for each reply (default: 10)")
    add("--save-dir", type=Path, default=Path(), metavar="DIR", help="for failing cases (default: here)")
    add("--replay", type=Path, metavar="FILE", help="run only the cases in a saved or stored file")
    add("--repeat", type=int, default=1, metavar="N", help="run the cases N times, to find races")
    add("--quick", action="store_true", help="leave out the cases of real size")
    add_table_arguments(parser, option="--data", fully_labelled=True)


def run(args: argparse.Namespace) -> int:
    only = None if args.only is None else args.only.replace(",", " ").split()
    with progress_line("Reading"):
        replay = load_cases(args.replay) if args.replay else None
        table = read(args.file, table_settings(args)) if args.file else None
    options: dict[str, Any] = {"quick": args.quick, "data": table and (table.X, table.labels)}
    options["repeat"] = args.repeat
    with progress_line("Checking", "cases") as show:
        report = check_command(
            args.command, args.profile, args.seed, only, args.timeout, replay, progress=show, **options
        )
    report.notes[:0] = table.summary if table else []
    if replay is None:
        _save(report, args)
    print(encode(report.as_json()) if args.json else report)
    return EXIT_STATUS[report.status]


def _save(report: Report, args: argparse.Namespace) -> None:
    as_module = Path(sys.argv[0]).name == "__main__.py"
    program = [sys.executable, "-m", __name__.rsplit(".", 2)[0]] if as_module else [sys.argv[0]]
    options = ["--profile", args.profile, *([] if args.timeout == TIMEOUT else [f"--timeout={args.timeout}"])]
    for name, failure in report.failures.items():
        if name not in OPERATIONS:
            continue
        try:
            failure.saved = str(save_failure(args.save_dir, name, failure))
        except OSError as error:
            report.notes.append(f"The {name} case was not saved ({error}). Choose another --save-dir.")
        else:
            repeat = [f"--repeat={max(args.repeat, ERRATIC_REPEATS)}"] if failure.erratic else []
            words = [*program, "check", *options, *repeat, "--replay", failure.saved, "--", *args.command]
            failure.replay = shlex.join(words)
