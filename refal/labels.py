"""The caller's labels. Any text or whole number is a class; only None, NaN and empty text mean "unknown"."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .errors import InputError

Label = str | int | float | bool


def as_labels(y: Any, rows: int, name: str = "y") -> list[Label | None]:
    """Return y as a list of plain Python labels, by position, with None where a row is unlabelled."""
    if isinstance(y, np.ndarray) and y.dtype.kind in "US":
        y = np.where(y.astype(str) == "nan", "", y.astype(str))  # numpy spells NaN so in an array of text.
    if np.ma.isMaskedArray(y):
        y = y.tolist()
    cells = y if isinstance(y, np.ndarray) else np.asarray(y, dtype=object)
    if cells.shape not in ((rows,), (rows, 1)) and (cells.ndim, rows) != (0, 1):
        given = f"{len(cells)} labels" if cells.ndim == 1 else f"shape {cells.shape}"
        raise InputError(f"{name} has {given} for {rows} rows. Give a flat list with one label per row.")
    if cells.dtype.kind in "biu" or (cells.dtype.kind == "f" and np.isfinite(cells).all()):
        return cells.ravel().tolist()
    listed = enumerate(cells.ravel().tolist())
    return [cell or None if type(cell) is str else _label(cell, row, name) for row, cell in listed]


def _label(cell: Any, row: int, name: str) -> Label | None:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):  # pandas' markers
        return None
    if isinstance(cell, str):
        return cell or None
    if isinstance(cell, int | float) and abs(cell) != np.inf:
        return None if cell != cell else cell
    raise InputError(f"{name} has {cell!r} at row {row}. A label is text or a finite number.")


def sorted_classes(labels: Iterable[Label | None], name: str = "y") -> list[Label]:
    """Return the distinct labels in order."""
    classes: list[Any] = [label for label in dict.fromkeys(labels) if label is not None]
    texts = [label for label in classes if isinstance(label, str)]
    if 0 < len(texts) < len(classes):
        number = next(label for label in classes if not isinstance(label, str))
        raise InputError(
            f"{name} mixes text and numbers as labels, such as {texts[0]!r} and {number!r}. Use one kind, "
            "and None or NaN for a row with no label."
        )
    return sorted(classes)
