"""What is on the screen, as lines that fit it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ..._base.messages import escape_controls
from ...files import Dataset
from ...tables.cells import unescape_cell
from .session import LabelSession, shown_columns

_SPACES = re.compile("[\t\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]")
_JOINERS = re.compile("[\xad\u200b-\u200d\u2060\ufe0f\ufeff]")  # Terminals disagree on their effect on width.
_LINE_ENDS = re.compile("\r\n?|[\n\u2028\u2029]")
_WORDS = re.compile(" *[!-~\xa1-\u10ff]{1,200}| *[^ ]")  # Scripts that use no spaces may break anywhere.


def display_width(text: str) -> int:
    """Return how many cells of a terminal a harmless text takes."""
    return len(text) if text.isascii() else sum(map(_character_width, text))


def _character_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def safe_lines(text: str) -> Iterator[str]:
    """Yield a text's own lines, with their control characters spelt out."""
    return (escape_controls(_JOINERS.sub("", _SPACES.sub(" ", line))) for line in _LINE_ENDS.split(text))


def one_line(text: str) -> str:
    """Return a text as one harmless line."""
    return " ".join(safe_lines(text))


def truncate(text: str, width: int) -> str:
    """Return a harmless line, ending in … if it had to be shortened."""
    if display_width(text) <= width:
        return text
    return next(_filled(text, width - 1, ""), "") + "…"


def wrap(text: str, width: int) -> Iterator[str]:
    """Yield the lines of a text, broken between words where that can be done."""
    for line in safe_lines(text):
        words = (found[0] for found in _WORDS.finditer(line))
        pieces = (piece for word in words for piece in ([word] if display_width(word) <= width else word))
        yield from _filled(pieces, width, "")


def flow(items: Iterable[str], width: int) -> list[str]:
    """Return harmless items side by side, in as many lines as they need."""
    return list(_filled((truncate(item, width) for item in items), width, "  "))


def _filled(pieces: Iterable[str], width: int, gap: str) -> Iterator[str]:
    line, used = "", 0
    for piece in pieces:
        if line and used + len(gap) + display_width(piece) > width:
            yield line
            line, used, piece = "", 0, piece.lstrip()
        piece = gap + piece if line else piece
        line, used = line + piece, used + display_width(piece)
    yield line


TEXT_WIDTH, NAME_WIDTH = 120, 32
FEW_CELLS, SHORT_CELL = 12, 16
BOLD, PLAIN = "\x1b[1m", "\x1b[m"


class Fields:
    """The cells that a person may see of each row. Empty ones are left out."""

    def __init__(self, table: Dataset) -> None:
        sheet = table.sheet
        self._columns = [(sheet.title(column), sheet.cells(column)) for column in shown_columns(table)]

    def __getitem__(self, row: int) -> list[tuple[str, str]]:
        return [(title, cell) for title, cells in self._columns if (cell := unescape_cell(cells[row]))]


def class_items(session: LabelSession, width: int) -> list[str]:
    """Return each class with its key, if it has one, and its count."""
    key_of = {name: f"[{key}] " for key, name in session.keys.items()}
    return [
        f"{key_of.get(name, '')}{truncate(one_line(name), width)} ({session.counts[name]})"
        for name in session.names
    ]


def row_lines(fields: Sequence[tuple[str, str]], width: int) -> Iterator[str]:
    """Yield each cell beside its column's name. Of many cells, the short ones come last, side by side."""
    titles = [truncate(one_line(title), min(NAME_WIDTH, width // 3)) for title, _ in fields]
    margin, short = max(map(display_width, titles), default=0) + 2, []
    for title, (_, cell) in zip(titles, fields, strict=True):
        head = _padded(title, margin)
        if len(fields) > FEW_CELLS and display_width(text := one_line(cell)) < min(
            SHORT_CELL, width - margin
        ):
            short.append(head + text)
            continue
        for number, line in enumerate(wrap(cell, min(TEXT_WIDTH, width - margin))):
            yield (" " * margin if number else head) + line
    if short:
        widest = max(map(display_width, short)) + 1
        yield from flow((_padded(item, widest) for item in short), width)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - display_width(text))


def at_most(lines: Sequence[str], most: int, width: int, rest: str) -> list[str]:
    """Return the lines or, if there are too many, the first ones and a pointer to the rest."""
    if len(lines) <= most:
        return list(lines)
    if most == 1:
        return [truncate(lines[0] + " …", width)]
    return [*lines[: most - 1], truncate(rest, width)]


class Page(NamedTuple):
    """The lines of the screen, how far its body is scrolled, and how many lines that has room for."""

    lines: list[str]
    scrolled: int
    room: int


def page(heading: str, body: Iterator[str], footer: list[str], scrolled: int, size: tuple[int, int]) -> Page:
    """Put the body between the heading and the footer, and say if it goes on beyond them."""
    width, height = size
    room = max(1, height - len(footer) - 3)
    lines = list(islice(body, scrolled + room + 1))
    scrolled = max(0, min(scrolled, len(lines) - room))
    shown = lines[scrolled : scrolled + room]
    above = "── more above: ↑ " if scrolled else ""
    below = "── more below: ↓ or space " if len(lines) > scrolled + room else ""
    rules = [text.ljust(width, "─")[:width] for text in (above, below)]
    top = [BOLD + truncate(heading, width) + PLAIN, rules[0]]
    return Page([*top, *shown, *[""] * (room - len(shown)), rules[1], *footer][-height:], scrolled, room)
