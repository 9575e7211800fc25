"""A file or standard input, as text, and the sizes past which it is refused."""

import sys
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError

MOST_BYTES = 2**31
MOST_ROWS = 5_000_000
MOST_COLUMNS = 20_000
MOST_NUMBERS = 250_000_000  # In X, after categories are encoded: 2 GB.
MOST_SPARSE_COLUMNS = 2_000_000
MOST_CATEGORIES = 100

SAVE_AS = 'save it as "CSV UTF-8"'
WORKBOOK = f"a workbook or an archive; {SAVE_AS}, or give a .npz to --features"
NOT_TEXT = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): WORKBOOK,
    (b"\x93NUMPY",): "an array; give it to --features, and as FILE a table with a label cell for each row",
    (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ"): "compressed; unpack it first",
}


class Source(NamedTuple):
    name: str
    text: str
    encoding: str
    byte_order_mark: bool


def check_size(name: str, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"{name} has more than {limit:,} {what}, which is the limit; use a part of it")


def read_source(path: Path, encoding: str) -> Source:
    name = "standard input" if str(path) == "-" else str(path)
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(MOST_BYTES + 1)
        else:
            check_size(name, path.stat().st_size, MOST_BYTES, "bytes")
            data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error
    check_size(name, len(data), MOST_BYTES, "bytes")
    for beginnings, kind in NOT_TEXT.items():
        if data.startswith(beginnings):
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
