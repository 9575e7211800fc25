"""The file that holds a learner: versioned JSON with its labels and settings, and a fingerprint of X."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from .._files import write_whole
from .._numerics.arrays import stored_width, tiles
from ..errors import InputError
from ..tables.encoder import Encoded

FORMAT, VERSION = "refal learner", 1
FUNCTION = "a function"  # Stands for a callable kernel, which JSON cannot hold.


def fingerprint(table: Encoded) -> dict[str, Any]:
    """Return X's shape and a hash of its values, the same whatever container or number type holds them.

    Of text, only which terms occur is hashed, since logarithms differ between machines in the last digit.
    """
    X = table.X
    plain = table.text.words.start if table.text else X.shape[1]
    positions, values = hashlib.sha256(), hashlib.sha256()
    for tile in tiles(X.shape[0], stored_width(X)):
        part = X[tile]
        rows, columns = part.nonzero()
        entries = part[rows, columns] if isinstance(part, np.ndarray) else part.data[part.data != 0]
        positions.update(((rows.astype("<i8") + tile.start) * X.shape[1] + columns).astype("<i8").tobytes())
        values.update(entries[columns < plain].astype("<f8").tobytes())
    digest = hashlib.sha256(positions.digest() + values.digest()).hexdigest()
    return {"rows": int(X.shape[0]), "columns": int(X.shape[1]), "sha256": digest}


def write(path: str | os.PathLike[str], state: dict[str, Any]) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **state}, allow_nan=False, default=_plain)
    try:
        write_whole(Path(path), f"{text}\n".encode(), replace=True)
    except OSError as error:
        raise OSError(error.errno, f"Cannot save the learner: {error.strerror}", str(path)) from None


def _plain(value: Any) -> Any:
    if callable(value):
        return FUNCTION
    return value.item() if isinstance(value, np.generic) else float(value)


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the state in a file that `write` made."""
    try:
        state = json.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a saved learner ({error}). Give a file that `save` wrote.") from None
    if not isinstance(state, dict) or state.get("format") != FORMAT:
        raise InputError(f"{path} is JSON, but not a saved learner. Give a file that `save` wrote.")
    if state.get("version") != VERSION:
        raise InputError(f"{path} has format version {state.get('version')!r}, not {VERSION}. Upgrade refal.")
    return state


def require_same_table(table: Encoded, X: Any, saved: dict[str, Any]) -> None:
    """Raise unless X is the table that was saved: the labels belong to its rows by position."""
    given = fingerprint(table)
    if given != saved and not _is_same_in_own_units(X, saved):
        shapes = ["{rows}×{columns}".format(**table) for table in (given, saved)]
        difference = "its values differ" if shapes[0] == shapes[1] else "it is {}, not {}".format(*shapes)
        raise InputError(
            f"X is not the table that this learner was saved with: {difference}. "
            "Give the same rows and columns, in the same order."
        )


def _is_same_in_own_units(X: Any, saved: dict[str, Any]) -> bool:
    """Older files hashed dates and durations in the unit that X has, and not in seconds."""
    try:
        return fingerprint(Encoded(np.asarray(X).astype(np.float64))) == saved
    except (TypeError, ValueError, IndexError):
        return False
