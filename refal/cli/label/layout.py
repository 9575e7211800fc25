"""Lay out any text as lines that fit a terminal's width. A safe text is one with no control characters."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from ..._base.messages import escape_controls

TEXT_WIDTH, NAME_WIDTH = 120, 32  # The most columns for a cell's text, and for a column's title.
FEW_CELLS, SHORT_CELL = 12, 16  # In a row of more cells, those that are narrower stand side by side.

_SPACES = re.compile("[\t\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]")
_JOINERS = re.compile("[\xad\u200b-\u200d\u2060\ufe0f\ufeff]")  # Terminals disagree on their width.
_LINE_ENDS = re.compile("\r\n?|[\n\u2028\u2029]")
_WORDS = re.compile(" *[!-~\xa1-\u10ff]{1,200}| *[^ ]")  # Scripts that use no spaces may break anywhere.
_TITLE = re.compile(r"(?i:((article|document|primary)[ _])?title)|TI")
_ABSTRACT = re.compile(r"(?i:abstract([ _]note)?)|AB")
OTHER_COLUMN = 2


def reading_order(column: str) -> int:
    """Return 0 for the name of a paper's title, 1 for that of its abstract, or else `OTHER_COLUMN`."""
    return 0 if _TITLE.fullmatch(column) else 1 if _ABSTRACT.fullmatch(column) else OTHER_COLUMN


def display_width(text: str) -> int:
    """Return how many columns of a terminal a safe text takes."""
    if text.isascii():
        return len(text)
    spacing = (character for character in text if unicodedata.category(character) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)


def safe_lines(text: str) -> Iterator[str]:
    """Yield the lines of a text, with their control characters escaped."""
    return (escape_controls(_JOINERS.sub("", _SPACES.sub(" ", line))) for line in _LINE_ENDS.split(text))


def one_line(text: str) -> str:
    """Return a text as one safe line."""
    return " ".join(safe_lines(text))


def truncate(text: str, width: int) -> str:
    """Return a safe line as it is or, if it is too wide, shortened and ending in …."""
    return text if display_width(text) <= width else next(_fill(text, width - 1, "")) + "…"


def wrap(text: str, width: int) -> Iterator[str]:
    """Yield the safe lines of a text, broken between words where possible."""
    for line in safe_lines(text):
        words = (found[0] for found in _WORDS.finditer(line))
        pieces = (piece for word in words for piece in ([word] if display_width(word) <= width else word))
        yield from _fill(pieces, width, "")


def flow(items: Iterable[str], width: int) -> list[str]:
    """Return safe items side by side, in as many lines as they need."""
    return list(_fill((truncate(item, width) for item in items), width, "  "))


def at_most(lines: Iterable[str], most: int, width: int, rest: str) -> list[str]:
    """Return the lines or, if there are too many, the first ones and then `rest`."""
    lines = list(lines)
    if len(lines) <= most:
        return lines
    return [*lines[: most - 1], truncate(rest if most > 1 else lines[0] + " …", width)]


def row_lines(cells: Sequence[tuple[str, str]], width: int) -> Iterator[str]:
    """Yield each cell beside its column's title. Of many cells, the short ones come last, side by side."""
    titles = [truncate(one_line(title), min(NAME_WIDTH, width // 3)) for title, _ in cells]
    margin = max(map(display_width, titles), default=0) + 2
    short = []
    for title, (_, cell) in zip(titles, cells, strict=True):
        head = _pad(title, margin)
        if len(cells) > FEW_CELLS and display_width(text := one_line(cell)) < min(SHORT_CELL, width - margin):
            short.append(head + text)
            continue
        for number, line in enumerate(wrap(cell, min(TEXT_WIDTH, width - margin))):
            yield (" " * margin if number else head) + line
    if short:
        widest = max(map(display_width, short)) + 1
        yield from flow((_pad(item, widest) for item in short), width)


def _pad(text: str, width: int) -> str:
    return text + " " * (width - display_width(text))


def _fill(pieces: Iterable[str], width: int, gap: str) -> Iterator[str]:
    line, used = "", 0
    for piece in pieces:
        if line and used + len(gap) + display_width(piece) > width:
            yield line
            line, used = "", 0
            piece = piece.lstrip()
        piece = gap + piece if line else piece
        line += piece
        used += display_width(piece)
    yield line
