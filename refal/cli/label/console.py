"""Read single keys from the terminal, and draw whole screens on it."""

import codecs
import os
import re
import select
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TextIO

# Switch to the alternate screen, with line wrapping off and bracketed paste on; and switch back.
ENTER, LEAVE = "\x1b[?1049h\x1b[?7l\x1b[?2004h", "\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l"
PASTE_BEGINS, PASTE_ENDS = "\x1b[200~", "\x1b[201~"
SEQUENCE_GAP = 0.05  # Seconds within which the rest of a key's escape sequence arrives.

_NAMES = {"\r": "enter", "\n": "enter", "\t": "tab", "\x7f": "backspace", "\x08": "backspace"}
_NAMES |= {"\x1b": "escape", "\x04": "end", "\x15": "clear", "\x1b[5~": "page up", "\x1b[6~": "page down"}
_NAMES |= {"\x1b[A": "up", "\x1bOA": "up", "\x1b[B": "down", "\x1bOB": "down"}
_KEY = re.compile(r"(?s)\x1b\[200~.*?\x1b\[201~|\x1b\[\[?[0-?]*[ -/]*[@-~]|\x1bO.|\x1b[^\x1b]|.")
_UNFINISHED = re.compile(r"\x1b(\[\[?[0-?]*[ -/]*|O)?\Z")
_WINDOWS_KEYS = {"H": "\x1b[A", "P": "\x1b[B", "I": "\x1b[5~", "Q": "\x1b[6~"}
_SECOND_HALF = re.compile("[G-Ss-w\x84-\xa6]")  # What follows 0xE0 for an arrow, Home, F12 and the like.


def split_keys(text: str) -> list[str]:
    """Split input into keys: a character, a name, a whole escape sequence, or `PASTE_BEGINS` and a paste."""
    return [_NAMES.get(key, key).removesuffix(PASTE_ENDS) for key in _KEY.findall(text)]


class Console:
    """A terminal. Use it inside `full_screen()`."""

    def __init__(self, screen: TextIO) -> None:
        self._screen = screen
        self._keys = deque[str]()
        self._shown = ""
        self._decode = codecs.getincrementaldecoder(sys.stdin.encoding)("replace").decode

    @property
    def size(self) -> tuple[int, int]:
        """Columns and lines."""
        columns, lines = os.get_terminal_size(self._screen.fileno())
        return columns or 80, lines or 24

    @contextmanager
    def full_screen(self) -> Iterator[None]:
        """Read keys one by one, without echo, on the alternate screen. Ctrl-C still interrupts."""
        with _single_keys():
            try:
                self._write(ENTER)
                yield
            finally:
                with suppress(OSError):  # The terminal may have hung up.
                    self._write(LEAVE)

    def draw(self, lines: Sequence[str], *, cursor: bool) -> None:
        """Show these lines, with the cursor at the end of the last one, or hidden."""
        frame = "\x1b[?25l\x1b[H" + "\r\n".join(f"\x1b[K{line}" for line in lines) + "\x1b[?25h" * cursor
        if frame != self._shown:
            self._write(frame)
            self._shown = frame

    def key(self, seconds: float) -> str | None:
        """Return the next key, or None if there is none in that time."""
        if not self._keys:
            text = _read(seconds, self._decode)
            while wait := _time_for_the_rest(text):
                if not (rest := _read(wait, self._decode)):
                    text += PASTE_ENDS * (PASTE_BEGINS in text)
                    break
                text += rest
            self._keys.extend(split_keys(text))
        return self._keys.popleft() if self._keys else None

    def discard_keys(self) -> bool:
        """Discard the unread keys, up to one that quits, and return whether there were any."""
        dropped = False
        while (key := self.key(0)) not in (None, "end", "q"):
            dropped = True
        self._keys.extendleft([key] if key else [])
        return dropped

    def _write(self, text: str) -> None:
        self._screen.write(text)
        self._screen.flush()


def _time_for_the_rest(text: str) -> float:
    """Return how long to wait for the end of an unfinished paste or escape sequence, or 0."""
    if text.rfind(PASTE_BEGINS) > text.rfind(PASTE_ENDS):
        return 20 * SEQUENCE_GAP
    return SEQUENCE_GAP if _UNFINISHED.search(text) else 0.0


if sys.platform == "win32":  # pragma: no cover

    @contextmanager
    def _single_keys() -> Iterator[None]:
        os.system("")  # As a side effect, this turns on escape sequences in the console.
        yield

    def _read(seconds: float, decode: Callable[[bytes], str]) -> str:
        import msvcrt

        end = time.monotonic() + seconds
        while not msvcrt.kbhit():
            if time.monotonic() >= end:
                return ""
            time.sleep(0.01)
        key = msvcrt.getwch()
        if key in ("\0", "\xe0"):
            second = msvcrt.getwch()  # The C runtime keeps it where `kbhit` does not look.
            if key == "\0" or _SECOND_HALF.match(second):
                return _WINDOWS_KEYS.get(second, "")
            key += second  # It was the letter à.
        if "\x03" in key:
            raise KeyboardInterrupt
        return key

else:

    def _read(seconds: float, decode: Callable[[bytes], str]) -> str:
        if not select.select([sys.stdin], [], [], seconds)[0]:
            return ""
        data = os.read(sys.stdin.fileno(), 4096)
        return decode(data) if data else "\x04"

    @contextmanager
    def _single_keys() -> Iterator[None]:
        import termios

        before, mode = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
        local_flags, characters = 3, 6
        mode[local_flags] &= ~(termios.ECHO | termios.ICANON)
        mode[characters][termios.VMIN], mode[characters][termios.VTIME] = 1, 0
        # Disable Ctrl-Z, which would leave the shell on the alternate screen.
        mode[characters][termios.VSUSP] = os.fpathconf(sys.stdin.fileno(), "PC_VDISABLE")
        try:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, mode)
            yield
        finally:
            with suppress(termios.error):
                termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)
