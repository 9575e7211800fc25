"""The `refal` command. Each command in `COMMANDS` is a module of this package."""

import argparse
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from .._base.messages import for_command
from .._base.writes import made_from
from ..errors import InputError, RefalError
from .terminal import say

COMMANDS = {
    "for people with a table": {
        "label": "label the rows of a table in the terminal, most useful first",
        "suggest": "say which rows of a table to label next",
        "predict": "predict a label for every row of a partly labelled table",
        "embed": "turn a table's texts or images into vectors, with a pretrained model",
        "compare": "compare strategies on a labelled table, by simulated labelling",
    },
    "for authors of ports": {
        "check": "judge a port of refal's solvers, written in any language",
        "cases": "write the cases of refal check, with answers and tolerances, as JSON",
        "serve": "answer the requests of refal check, as a port does",
    },
    "for people who vendor or audit": {
        "vendor": "copy one method, or all of refal, into a new package that checks itself",
        "selftest": "check this copy of refal against known answers on this machine",
        "certify": "judge whether a LIBSVM model file is optimal for its training data",
    },
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    return dispatch("refal", "Active learning with every fit proved optimal.", __name__, COMMANDS, argv)


Groups = Mapping[str, Mapping[str, str]]  # Under each heading of the help, each command's summary.
FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def dispatch(program: str, description: str, package: str, groups: Groups, argv: Sequence[str] | None) -> int:
    """Run a command: a module of `package` with `add_arguments(parser)` and `run(args) -> int`.

    Whatever stops it becomes one message and an exit status.
    """
    if sys.stdout is None or sys.stderr is None:
        return _stop(f"{program}: error: standard output is closed; send it to a file", FAILED)
    if isinstance(sys.stdout, io.TextIOWrapper):
        if isinstance(sys.stdout.buffer, io.FileIO):  # Unbuffered, a write may be cut short with no error.
            sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, closefd=False)  # noqa: SIM115
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # Labels may be in any script.
    try:
        with warnings.catch_warnings(), _exit_on_signals():
            warnings.showwarning = lambda text, *_, **__: say(f"{program}: warning: {for_command(text)}")
            try:
                return _run(program, description, package, groups, sys.argv[1:] if argv is None else argv)
            finally:
                sys.stdout.flush()
    except KeyboardInterrupt:
        return _stop(f"{program}: interrupted", INTERRUPTED)
    except BrokenPipeError:
        return _stop(None, PIPE_CLOSED)
    except ModuleNotFoundError as error:
        problem = f"this command needs the module {error.name}; install it and try again"
        return _stop(f"{program}: error: {problem}", FAILED)
    except (RefalError, OSError, MemoryError) as error:
        problem = for_command(error) or "out of memory; use a smaller table"
        return _stop(f"{program}: error: {problem}", BAD_INPUT if isinstance(error, InputError) else FAILED)


def _stop(message: str | None, status: int) -> int:
    """Print the message, if stderr still works, and return the status."""
    if message and sys.stderr:
        with suppress(OSError):
            say(message)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python flushes once more on exit, which would fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status


@contextmanager
def _exit_on_signals() -> Iterator[None]:
    """Turn fatal signals into SystemExit, so that temporary files and child processes are cleaned up."""
    numbers = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        fatal = []
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _run(program: str, description: str, package: str, groups: Groups, argv: Sequence[str]) -> int:
    summaries = {name: summary for group in groups.values() for name, summary in group.items()}
    lines = [description]
    for heading, group in groups.items():
        lines += [f"\n{heading}:", *(f"  {name:{max(map(len, summaries))}}  {group[name]}" for name in group)]
    verbatim = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(program, description="\n".join(lines), formatter_class=verbatim)
    choices = parser.add_subparsers(metavar="COMMAND", required=True, help="as above; each has --help")
    for name, summary in summaries.items():
        command = choices.add_parser(name, description=summary, formatter_class=verbatim)
        if name in argv[:1]:  # Only this one is imported, so that no command needs another's packages.
            module = import_module(f".{name}", package)
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    if not argv:
        parser.print_help(sys.stderr)
        return BAD_INPUT
    args = parser.parse_args(argv)
    paths = [value for name, value in vars(args).items() if isinstance(value, Path) and name != "output"]
    with made_from(path for path in paths if not os.path.isdir(path)):
        return int(args.run_command(args))
