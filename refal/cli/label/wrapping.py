"""Any text as harmless lines that fit a terminal's width."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from ..._base.messages import escape_controls

_SPACES = re.compile("[\t\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]")
_JOINERS = re.compile("[\xad\u200b-\u200d\u2060\ufe0f\ufeff]")  # Terminals disagree on their effect on width.
_LINE_ENDS = re.compile("\r\n?|[\n\u2028\u2029]")
_WORDS = re.compile(" *[!-~\xa1-\u10ff]{1,200}| *[^ ]")  # Scripts that use no spaces may break anywhere.


def width_of(text: str) -> int:
    """Return how many cells of a terminal a harmless text takes."""
    return len(text) if text.isascii() else sum(map(_character_width, text))


def _character_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def lines_of(text: str) -> Iterator[str]:
    """Yield a text's own lines, with their control characters spelt out."""
    return (escape_controls(_JOINERS.sub("", _SPACES.sub(" ", line))) for line in _LINE_ENDS.split(text))


def one_line(text: str) -> str:
    """Return a text as one harmless line."""
    return " ".join(lines_of(text))


def cut(text: str, width: int) -> str:
    """Return a harmless line, ending in … if it had to be shortened."""
    if width_of(text) <= width:
        return text
    return next(_filled(text, width - 1, ""), "") + "…"


def wrapped(text: str, width: int) -> Iterator[str]:
    """Yield the lines of a text, broken between words where that can be done."""
    for line in lines_of(text):
        words = (found[0] for found in _WORDS.finditer(line))
        pieces = (piece for word in words for piece in ([word] if width_of(word) <= width else word))
        yield from _filled(pieces, width, "")


def flowed(items: Iterable[str], width: int) -> list[str]:
    """Return harmless items side by side, in as many lines as they need."""
    return list(_filled((cut(item, width) for item in items), width, "  "))


def _filled(pieces: Iterable[str], width: int, gap: str) -> Iterator[str]:
    line, used = "", 0
    for piece in pieces:
        if line and used + len(gap) + width_of(piece) > width:
            yield line
            line, used, piece = "", 0, piece.lstrip()
        piece = gap + piece if line else piece
        line, used = line + piece, used + width_of(piece)
    yield line
