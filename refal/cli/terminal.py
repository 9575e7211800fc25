"""Messages, and a line that shows a slow step's progress."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._base.messages import escape_controls, for_command

PATIENCE, TICK = 1.0, 0.25  # Seconds until a step that counts nothing shows, and between updates.


class _Step:
    def __init__(self, title: str, unit: str) -> None:
        self.title, self.unit, self.began = title, unit, time.monotonic()
        self.done = self.total = 0

    def __str__(self) -> str:
        spent = time.monotonic() - self.began
        if not self.total:
            return f"{self.title}: {spent:.0f} s" if spent >= PATIENCE else ""
        left = f", about {spent * (self.total - self.done) / self.done:.0f} s left" if self.done else ""
        return f"{self.title}: {self.done} of {self.total} {self.unit} in {spent:.0f} s{left}"


class _Line:
    """The last line of the terminal. Whoever writes to it holds `lock`."""

    def __init__(self) -> None:
        self.lock, self.width = threading.RLock(), 0

    def show(self, text: str) -> None:
        text = text[: shutil.get_terminal_size().columns - 1]  # A line that wraps could not be erased.
        with self.lock:
            if text:
                self.width = max(self.width, len(text))
                print(f"\r{text.ljust(self.width)}", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        with self.lock:
            if self.width:
                print(f"\r{' ' * self.width}\r", end="", file=sys.stderr, flush=True)
                self.width = 0


_LINE = _Line()


def say(*lines: str) -> None:
    """Print to stderr, with no control character of the user's table left to steer the terminal."""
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
    step, ended = _Step(title, unit), threading.Event()

    def show(done: int, total: int) -> None:
        step.done, step.total = done, total
        _LINE.show(str(step))

    def tick() -> None:
        while not ended.wait(TICK):
            _LINE.show(str(step))

    clock = threading.Thread(target=tick, daemon=True)
    clock.start()
    try:
        yield show
    finally:
        ended.set()
        clock.join()
        _LINE.erase()
