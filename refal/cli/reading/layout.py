"""How a file became features, kept so that a second file can be read in the same way."""

from argparse import Namespace
from dataclasses import dataclass, field

from ...labels import Label

ROW_COLUMN = "refal_row"  # Each row's place in a separate file of features, counted from 1.


@dataclass(frozen=True)
class Feature:
    """A column of numbers with its median, or of categories with their levels."""

    name: str
    median: float = 0.0
    levels: tuple[Label, ...] | None = None


@dataclass
class Layout:
    options: Namespace
    features: list[Feature] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # Each column's reason.
    decimal: str = "."
    width: int | None = None  # Of features that come from an array or a LIBSVM file.
    index_base: int = 1
