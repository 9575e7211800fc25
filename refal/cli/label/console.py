"""The terminal itself: single keys in, whole screens out."""

import codecs
import os
import re
import select
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TextIO

# The other screen, with no wrapping and with pastes marked; and back.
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
    """Return each key: a character, a name, or a paste after `PASTE_BEGINS`. No sequence leaks its digits."""
    return [_NAMES.get(key, key).removesuffix(PASTE_ENDS) for key in _KEY.findall(text)]


class Console:
    """Use it inside `taken_over()`."""

    def __init__(self, screen: TextIO) -> None:
        self._screen, self._keys, self._shown = screen, deque[str](), ""
        self._decode = codecs.getincrementaldecoder(sys.stdin.encoding)("replace").decode

    @property
    def size(self) -> tuple[int, int]:
        """Columns and lines."""
        columns, lines = os.get_terminal_size(self._screen.fileno())
        return columns or 80, lines or 24

    @contextmanager
    def full_screen(self) -> Iterator[None]:
        """Take keys one by one and unechoed, on a screen of our own. Ctrl-C still interrupts."""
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
            text = self._typed(seconds)
            while wait := _time_for_the_rest(text):
                if not (rest := self._typed(wait)):
                    text += PASTE_ENDS * (PASTE_BEGINS in text)
                    break
                text += rest
            self._keys.extend(split_keys(text))
        return self._keys.popleft() if self._keys else None

    def discard_keys(self) -> bool:
        """Forget what has been typed and not yet taken, and return whether there was anything."""
        dropped = False
        while (key := self.key(0)) not in (None, "end", "q"):
            dropped = True
        self._keys.extendleft([key] if key else [])
        return dropped

    def _write(self, text: str) -> None:
        self._screen.write(text)
        self._screen.flush()

    def _typed(self, seconds: float) -> str:
        if sys.platform == "win32":  # pragma: no cover
            return _typed_on_windows(seconds)
        else:
            if not select.select([sys.stdin], [], [], seconds)[0]:
                return ""
            data = os.read(sys.stdin.fileno(), 4096)
            return self._decode(data) if data else "\x04"


def _time_for_the_rest(text: str) -> float:
    if text.rfind(PASTE_BEGINS) > text.rfind(PASTE_ENDS):
        return 20 * SEQUENCE_GAP
    return SEQUENCE_GAP if _UNFINISHED.search(text) else 0.0


if sys.platform == "win32":  # pragma: no cover

    @contextmanager
    def _single_keys() -> Iterator[None]:
        os.system("")  # This leaves the console obeying escape sequences.
        yield

    def _typed_on_windows(seconds: float) -> str:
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

    @contextmanager
    def _single_keys() -> Iterator[None]:
        import termios

        before, mode = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
        local_flags, characters = 3, 6
        mode[local_flags] &= ~(termios.ECHO | termios.ICANON)
        mode[characters][termios.VMIN], mode[characters][termios.VTIME] = 1, 0
        # Ctrl-Z would hand the shell our screen, and quitting loses nothing.
        mode[characters][termios.VSUSP] = os.fpathconf(sys.stdin.fileno(), "PC_VDISABLE")
        try:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, mode)
            yield
        finally:
            with suppress(termios.error):
                termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)
