"""Messages and a progress line."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._advice import for_command


def say(*lines: str) -> None:
    for line in lines:
        print(for_command(line), file=sys.stderr)


@contextmanager
def progress_line(title: str, unit: str = "runs") -> Iterator[Callable[[int, int], None]]:
    """Yield `show(done, total)`, which updates one line if stderr is a terminal; erase it at the end."""
    began, width = time.monotonic(), 0

    def show(done: int, total: int) -> None:
        nonlocal width
        if sys.stderr.isatty():
            left = f", about {(time.monotonic() - began) * (total - done) / done:.0f} s left" if done else ""
            line = f"{title}: {done} of {total} {unit}{left}".ljust(width)
            width = len(line)
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if width:
            print(f"\r{' ' * width}\r", end="", file=sys.stderr, flush=True)
