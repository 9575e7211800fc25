"""How a table is to be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

MARKS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Settings:
    """All but the last are the options of the same names in docs/tables.md.

    An entry of a sequence is one name, or several that commas separate.
    """

    label: str | None = None
    classes: Sequence[str] = ()
    unlabelled: str | None = None
    skip: str | None = None  # The label of rows that cannot be labelled.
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
