"""Messages, aligned tables and a progress line."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager


def say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def align(rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """Lay out rows of cells: the first `text_columns` flush left, the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i]) for i, cell in enumerate(row)
        )
        for row in rows
    )
    return "\n".join(line.rstrip() for line in lines)


@contextmanager
def progress_line(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `show(done, total)`, which updates one line if stderr is a terminal; erase it at the end."""
    began, width = time.monotonic(), 0

    def show(done: int, total: int) -> None:
        nonlocal width
        if sys.stderr.isatty():
            left = f", about {(time.monotonic() - began) * (total - done) / done:.0f} s left" if done else ""
            line = f"{title}: {done} of {total} runs{left}".ljust(width)
            width = len(line)
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if width:
            print(f"\r{' ' * width}\r", end="", file=sys.stderr, flush=True)
