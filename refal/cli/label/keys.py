"""Each class's key, and the cell of WORK that keeps them."""

import json
from collections.abc import Mapping, Sequence

from ...files import Sheet
from ...tables.cells import label_key

KEYS = "refal_keys"
DIGITS, LETTERS = "1234567890", "abcdefghijklmoprtvwxyz"  # The others are commands.


def class_keys(names: Sequence[str], taken: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return the class of each key. None that is `taken` moves, and class 0 has the key 0 if that is free."""
    keys = dict(taken or {})
    for name in names:
        is_number = not isinstance(label_key(name), str)
        choices = [name.lower(), *(LETTERS + DIGITS if is_number else DIGITS + LETTERS)]
        free = {*DIGITS, *LETTERS} - keys.keys()
        if name not in keys.values() and (key := next((key for key in choices if key in free), None)):
            keys[key] = name
    return keys


def read_keys(sheet: Sheet) -> dict[str, str]:
    """Return the keys that a table keeps. Their cell is in any row, since the table may have been sorted."""
    for row, cell in enumerate(sheet.cells_or_blanks(KEYS)):
        if not cell.strip():
            continue
        try:
            keys = json.loads(cell)
        except (ValueError, RecursionError):
            keys = None
        if not isinstance(keys, dict) or not all(map(_is_pair, keys, keys.values())):
            problem = 'this is no list of keys; write it like {"1": "spam", "2": "ham"}, or empty the cell'
            raise sheet.refuse(row, sheet.find(KEYS) or 0, problem)
        return keys
    return {}


def _is_pair(key: str, name: object) -> bool:
    return key in {*DIGITS, *LETTERS} and isinstance(name, str) and bool(name.strip())
