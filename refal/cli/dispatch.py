"""Choose a command, run it, and turn whatever stops it into one message and an exit status."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from importlib import import_module

from .._advice import for_command
from ..errors import InputError, RefalError
from .terminal import say

FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def dispatch(
    program: str, description: str, package: str, commands: Mapping[str, str], argv: Sequence[str] | None
) -> int:
    """Run one of `commands`: modules of `package` with `add_arguments(parser)` and `run(args) -> int`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # No label loses a letter.
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"{program}: warning: {message}")
            status = _run(program, description, package, commands, sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        say(f"{program}: interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more on exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except ModuleNotFoundError as error:
        say(f"{program}: error: this command needs the module {error.name}; install it and try again")
        return FAILED
    except (RefalError, OSError, MemoryError) as error:
        say(f"{program}: error: {for_command(error) or 'out of memory; use a smaller table'}")
        return BAD_INPUT if isinstance(error, InputError) else FAILED


def _run(
    program: str, description: str, package: str, commands: Mapping[str, str], argv: Sequence[str]
) -> int:
    parser = argparse.ArgumentParser(prog=program, description=description)
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in commands.items():
        command = choices.add_parser(
            name, help=summary, description=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if name in argv[:1]:  # Only this one is imported, so that no command needs another's packages.
            module = import_module(f".{name}", package)
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    if not argv:
        parser.print_help(sys.stderr)
        return BAD_INPUT
    args = parser.parse_args(argv)
    return int(args.run_command(args))
