"""What is on the screen, as lines that fit it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ...files import Dataset
from ...tables.cells import unescape_cell
from .work import Work, users_columns
from .wrapping import cut, flowed, one_line, width_of, wrapped

TEXT_WIDTH, NAME_WIDTH = 120, 32
FEW_CELLS, SHORT_CELL = 12, 16
BOLD, PLAIN = "\x1b[1m", "\x1b[m"


class Fields:
    """The cells that a person may see of each row. Empty ones are left out."""

    def __init__(self, table: Dataset) -> None:
        sheet = table.sheet
        self._columns = [(sheet.title(column), sheet.cells(column)) for column in users_columns(table)]

    def __getitem__(self, row: int) -> list[tuple[str, str]]:
        return [(title, cell) for title, cells in self._columns if (cell := unescape_cell(cells[row]))]


def class_items(work: Work, width: int) -> list[str]:
    """Return each class with its key, if it has one, and its count."""
    key_of = {name: f"[{key}] " for key, name in work.keys.items()}
    return [
        f"{key_of.get(name, '')}{cut(one_line(name), width)} ({work.counts[name]})" for name in work.names
    ]


def row_lines(fields: Sequence[tuple[str, str]], width: int) -> Iterator[str]:
    """Yield each cell beside its column's name. Of many cells, the short ones come last, side by side."""
    titles = [cut(one_line(title), min(NAME_WIDTH, width // 3)) for title, _ in fields]
    margin, short = max(map(width_of, titles), default=0) + 2, []
    for title, (_, cell) in zip(titles, fields, strict=True):
        head = _padded(title, margin)
        if len(fields) > FEW_CELLS and width_of(text := one_line(cell)) < min(SHORT_CELL, width - margin):
            short.append(head + text)
            continue
        for number, line in enumerate(wrapped(cell, min(TEXT_WIDTH, width - margin))):
            yield (" " * margin if number else head) + line
    if short:
        widest = max(map(width_of, short)) + 1
        yield from flowed((_padded(item, widest) for item in short), width)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def at_most(lines: Sequence[str], most: int, width: int, rest: str) -> list[str]:
    """Return the lines or, if there are too many, the first ones and a pointer to the rest."""
    if len(lines) <= most:
        return list(lines)
    if most == 1:
        return [cut(lines[0] + " …", width)]
    return [*lines[: most - 1], cut(rest, width)]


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
    top = [BOLD + cut(heading, width) + PLAIN, rules[0]]
    return Page([*top, *shown, *[""] * (room - len(shown)), rules[1], *footer][-height:], scrolled, room)
