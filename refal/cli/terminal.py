"""Messages, and a line that shows a slow step's progress."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._base.messages import escape_controls, for_command

DELAY, TICK = 1.0, 0.25  # Seconds until a step without a count is shown, and between updates.


class _Line:
    """The last line of the terminal. Whoever writes to it holds `lock`."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.width = 0

    def show(self, text: str) -> None:
        text = text[: shutil.get_terminal_size().columns - 1]  # A line that wraps could not be erased.
        with self.lock:
            self.width = max(self.width, len(text))
            print(f"\r{text.ljust(self.width)}", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        with self.lock:
            if self.width:
                print(f"\r{' ' * self.width}\r", end="", file=sys.stderr, flush=True)
                self.width = 0


_LINE = _Line()


def say(*lines: str) -> None:
    """Print lines to stderr, with control characters escaped, since they may quote the user's table."""
    with _LINE.lock:
        _LINE.erase()
        for line in lines:
            print(escape_controls(for_command(line)), file=sys.stderr)


@contextmanager
def progress_line(title: str, unit: str = "runs") -> Iterator[Callable[[int, int], None]]:
    """If stderr is a terminal, keep one line there with the time that the block has taken, and then erase it.

    A block that can count its work calls what is yielded, `show(done, total)`. It may print only by `say`.
    """
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    began = time.monotonic()
    ended = threading.Event()
    counted = [0, 0]

    def show(*counts: int) -> None:
        counted[: len(counts)] = counts  # The clock gives none, and so shows the last ones again.
        done, total = counted
        spent = time.monotonic() - began
        if total:
            left = f", about {spent * (total - done) / done:.0f} s left" if done else ""
            _LINE.show(f"{title}: {done} of {total} {unit} in {spent:.0f} s{left}")
        elif spent >= DELAY:
            _LINE.show(f"{title}: {spent:.0f} s")

    def tick() -> None:
        while not ended.wait(TICK):
            show()

    clock = threading.Thread(target=tick, daemon=True)
    clock.start()
    try:
        yield show
    finally:
        ended.set()
        clock.join()
        _LINE.erase()
