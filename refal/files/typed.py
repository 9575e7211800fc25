"""What workbooks and Parquet share: an optional library, and numbers that are not text."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..errors import InputError, RefalError
from ..tables.settings import MARKS

_PROOF = {  # Numbers that show their decimal mark, as 1,234 does not.
    mark: re.compile(rf"\W*(\d[\d{group} ]*[{mark}](\d\d?|\d{{4,}})|(0|[\d ]+[{group}]\d+)[{mark}]\d+)\W*")
    for mark, group in (".,", ",.")
}
_PLAIN = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,20})?([eE][+-]?[0-9]{1,2})?")


@contextmanager
def needing(library: str) -> Iterator[None]:
    """Around the import of one of the extra `files`."""
    try:
        yield
    except ImportError as error:
        raise RefalError(f"this format needs {library} ({error}); run: pip install 'refal[files]'") from error


@contextmanager
def parsing(name: str, kind: str) -> Iterator[None]:
    """The libraries raise errors of every type for a damaged file."""
    try:
        yield
    except (RefalError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{name} is cut short, or is no {kind} ({error}); save it again") from error


def mark_for_numbers(decimal: str | None, texts: Iterable[str]) -> str:
    """Typed numbers are spelt like the numbers among a file's text, since a file has one decimal mark."""
    if decimal:
        return MARKS[decimal]
    votes = [mark for text in texts for mark, proof in _PROOF.items() if proof.fullmatch(text)]
    return "," if votes.count(",") > votes.count(".") else "."


def as_numbers(cells: list[str], mark: str, *, are_names: bool) -> list[int | float | None] | None:
    """Return a column as numbers, or None if that would lose something, as it would of 007 or 12%.

    Cells that `are_names`, such as labels, must also keep their spelling: 1.10 is not 1.1.
    """
    numbers: dict[str, int | float | None] = {"": None}
    for cell in set(cells) - {""}:
        text = cell.replace(mark, ".")
        if not _PLAIN.fullmatch(text) or (mark == "," and "." in cell):
            return None
        numbers[cell] = int(text) if text.lstrip("-").isdigit() else float(text)
        if are_names and str(numbers[cell]) != text:
            return None
    return [numbers[cell] for cell in cells] if len(numbers) > 1 else None


Column = list[str] | list[int | float | None]  # As it is written. An empty text is an empty cell.
