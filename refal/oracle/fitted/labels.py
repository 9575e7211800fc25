"""The rows' labels, as positions among a fitted model's classes."""

from typing import Any

import numpy as np

from ..._numerics.arrays import Indices
from ...errors import InputError


def class_codes(y: Any, classes: list[Any], rows: int) -> Indices:
    """Return each row's position in `classes`. Every label must be a class, and every class a label."""
    labels = np.asarray(y)
    if labels.shape not in ((rows,), (rows, 1)):
        raise InputError(f"y has shape {labels.shape}, but X has {rows} rows. Give one label per row.")
    labels, codes = labels.ravel(), np.full(rows, -1)
    is_text = labels.dtype.kind == "U"
    for code, label in enumerate(classes):
        if labels.dtype == object or is_text == isinstance(label, str):
            codes[labels == label] = code
    if codes.min() < 0:
        row = int(codes.argmin())
        raise InputError(
            f"Row {row} (counted from 0) has the label {labels.item(row)!r}, but the model's classes are "
            f"{classes}. Give its training labels."
        )
    counts = np.bincount(codes, minlength=len(classes))
    if not counts.all():
        raise InputError(
            f"No row has the model's class {classes[counts.argmin()]!r}. Give its training labels."
        )
    return codes
