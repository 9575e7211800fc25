"""Labelling by lines, for a program or a file on standard input."""

import sys

from ...errors import InputError
from ..terminal import progress_line
from .choosing import Chooser
from .layout import Fields
from .work import Work
from .wrapping import lines_of, one_line


def label_by_lines(work: Work, chooser: Chooser) -> None:
    """Print a row and then an empty line, and take a line as its class, until rows or lines run out."""
    fields, number = Fields(work.table), 0
    while work.left:
        with progress_line("Choosing the next row"):
            row = chooser.next_row(work.answers)
        cells = (f"{one_line(title)}: " + "\n  ".join(lines_of(cell)) for title, cell in fields[row])
        print(f"Row {row + 1} · {work.tally}", *cells, "", sep="\n", flush=True)
        if not (line := sys.stdin.buffer.readline() if sys.stdin else b""):
            return
        number += 1
        try:
            work.add(row, _label(work, line))
        except InputError as error:
            raise InputError(
                f"standard input, line {number}: {error}. The answers before it are in {work.path}"
            ) from None


def _label(work: Work, line: bytes) -> str | None:
    try:
        label = work.named(line.decode("utf-8-sig"))
    except UnicodeError:
        raise InputError("it is not UTF-8 text; send the classes as that") from None
    if label is not None and label not in work.names and (other := work.resembled(label)):
        raise InputError(
            f"{label!r} looks like a slip for {other!r}; correct it, or list every class with --classes"
        )
    return label
