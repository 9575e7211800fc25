"""What all formats share: the user's settings, the limits on size, and a file's bytes and text."""

import io
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ..errors import InputError, RefalError
from ..tables.table import check_size

MOST_BYTES = 2**31
MOST_WORKBOOK_BYTES = 2**29  # Unpacked: about ten million cells.
MOST_ROWS = 5_000_000
MOST_COLUMNS = 20_000
MOST_SPARSE_COLUMNS = 2_000_000

PIECE = 2**18
_LINE_END = re.compile(r"\r\n?|\n")

SAVE_AS = 'save it as "CSV UTF-8"'
_NOT_TABLES = {  # By how a file begins.
    rb"PK\x03\x04": "an archive, but no .xlsx workbook; save it as one, or give a .npz to --features",
    rb"\xd0\xcf\x11\xe0": "an .xls workbook, or has a password; save it as .xlsx, without one",
    rb"\x93NUMPY": "an array; give it to --features, and as FILE a table with a label cell for each row",
    rb"\x1f\x8b|BZh9|\xfd7zXZ": "compressed; unpack it first",
    rb"<\?xml |%0 \w|@\w+\{|FN .*\s+VR ": "XML, BibTeX or tagged text; export it as RIS or CSV",
}

Values: TypeAlias = Sequence[str | float | None]  # A column to write. An empty text is an empty cell.


@dataclass(frozen=True)
class Settings:
    """All but the last two are the options of the same names in docs/tables.md.

    An entry of a sequence is one name, or several that commas separate.
    """

    label: str | None = None
    classes: Sequence[str] = ()
    unlabelled: str | None = None
    skip: str | None = None  # The label of rows that cannot be labelled.
    use: Sequence[str] = ()
    id: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categories: Sequence[str] = ()
    numbers: Sequence[str] = ()
    text: Sequence[str] = ()
    decimal: str | None = None  # "point" or "comma"
    encoding: str = "utf-8"
    sheet: str | None = None
    features: Path | None = None
    last_is_label: bool = False  # Whether, failing a column named "label", the last holds the labels.
    adds_labels: bool = False  # Whether a column of labels that is missing is made.


class Source(NamedTuple):
    """A text file, decoded."""

    name: str
    text: str
    encoding: str
    byte_order_mark: bool


def read_bytes(path: Path) -> tuple[str, bytes]:
    """Return what messages call the file, and its content."""
    name = "standard input" if str(path) == "-" else str(path)
    try:
        if str(path) != "-":
            check_size(name, path.stat().st_size, MOST_BYTES, "bytes")
            data = path.read_bytes()
        else:
            data = sys.stdin.buffer.read(MOST_BYTES + 1) if sys.stdin else b""
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error
    check_size(name, len(data), MOST_BYTES, "bytes")
    return name, data


def read_source(path: Path, encoding: str) -> Source:
    return decoded(*read_bytes(path), encoding)


def decoded(name: str, data: bytes, encoding: str) -> Source:
    for beginning, kind in _NOT_TABLES.items():
        if re.match(beginning, data[:200].removeprefix(BOM_UTF8).lstrip()):
            raise InputError(f"{name} is {kind}")
    remedy = f"{SAVE_AS}, or give its --encoding, such as cp1252 or utf-16"
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding} is unknown; give one such as cp1252 or utf-16") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{name}, line {line} is not {encoding} text; {remedy}") from error
    if "\0" in text:
        raise InputError(f"{name} holds zero bytes, so it is not {encoding} text; {remedy}")
    return Source(name, text.removeprefix("\ufeff"), encoding, text.startswith("\ufeff"))


def text_lines(text: str) -> Iterator[str]:
    """Yield the lines with their ends, a piece at a time: StringIO takes four bytes for a character."""
    start = 0
    while start < len(text):
        end = found.end() if (found := _LINE_END.search(text, start + PIECE)) else len(text)
        yield from io.StringIO(text[start:end], newline="")
        start = end


@contextmanager
def needing(library: str) -> Iterator[None]:
    """Turn a failed import of an optional library into an error that says how to install it."""
    try:
        yield
    except ImportError as error:
        raise RefalError(f"this format needs {library} ({error}); run: pip install 'refal[files]'") from error


@contextmanager
def parsing(name: str, kind: str) -> Iterator[None]:
    """Turn whatever a library raises for a damaged file into an `InputError`."""
    try:
        yield
    except (RefalError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{name} is cut short, or is no {kind} ({error}); save it again") from error
