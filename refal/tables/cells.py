"""What one cell's text means, and how to write it so that it stays text."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from ..labels import Label

UNLABELLED = frozenset({"", "?", "na", "n/a", "nan", "#n/a", "<na>"})
MISSING = UNLABELLED | {"null", "none", "-", "–", "—", "."}  # Among numbers. Elsewhere these are words.
ERROR_CELL = re.compile(r"#[^\sa-z]+[!?]|#NV|#N/D|#GETTING_DATA|Err:5\d\d")  # Such as #VALUE! or #WERT!.
FORMULA = ("=", "+", "-", "@")
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_SIGNED_NUMBER = re.compile(r"[+-]?[$€£]?[\d.,]*\d[\d., \xa0\u202f]*([eE][+-]?\d+)? ?[%$€£]?")


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    bare = cell.strip()
    return f"'{cell}" if bare.startswith(FORMULA) and not _SIGNED_NUMBER.fullmatch(bare) else cell


def unescape_cell(cell: str) -> str:
    """Undo `as_text`, whose apostrophe a spreadsheet may keep or drop, and remove outer spaces."""
    cell = cell.strip()
    return cell[1:].lstrip() if cell[:1] == "'" and cell[1:].lstrip().startswith(FORMULA) else cell


def spelling(cell: str) -> str:
    """Return the text without the differences that people do not see: spacing and Unicode form."""
    text = unicodedata.normalize("NFKC", unescape_cell(cell)).replace("\u200b", "").replace("−", "-")
    return " ".join(text.split())


def normalize_text(cell: str) -> str:
    """Return the `spelling` without its case."""
    return spelling(cell).casefold()


def label_key(cell: str) -> Label:
    """What all spellings of a label share: `Spam` and ` spam `, or `1`, `1.0`, `1,0` and `+1`."""
    text = normalize_text(cell)
    if not _PLAIN_NUMBER.fullmatch(text) or not math.isfinite(number := float(text.replace(",", "."))):
        return text
    if text.lstrip("+-").isdigit() and len(text) < 100:
        return int(text)  # Exact, also past 2⁵³.
    return int(number) if number.is_integer() else number


def is_empty(cell: str) -> bool:
    return len(cell.strip()) < 8 and normalize_text(cell) in UNLABELLED  # The length spares long texts.


def category_key(cell: str) -> Label:
    """Return the category that a cell spells, or "" for none."""
    text = normalize_text(cell).removesuffix(".")  # "Oslo." is Oslo.
    return "" if text in UNLABELLED else label_key(text)


def sorted_keys(keys: Iterable[Label]) -> list[Label]:
    """Sort labels or categories, with numbers before words."""
    return sorted(keys, key=lambda key: (isinstance(key, str), key))


def listed(names: Sequence[str], most: int = 12) -> str:
    """Join the first names for a message, and count the others."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
