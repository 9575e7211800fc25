"""A file or standard input, as text."""

import sys
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from .limits import MOST_BYTES, check_size

SAVE_AS = 'save it as "CSV UTF-8"'
NOT_TEXT = {
    (
        b"PK\x03\x04",
        b"\xd0\xcf\x11\xe0",
    ): f"a workbook or an archive; {SAVE_AS}, or give a .npz to --features",
    (b"\x93NUMPY",): "an array; give it to --features, and as FILE a table with a label cell for each row",
    (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ"): "compressed; unpack it first",
}


class Source(NamedTuple):
    name: str
    text: str
    encoding: str
    byte_order_mark: bool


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
