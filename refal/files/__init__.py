"""From the bytes of a file to a table with its labels and features, and back. Each format has a module."""

from .reader import (
    DRAW_COLUMN,
    ROUND_COLUMN,
    ROW_COLUMN,
    TARGET_COLUMN,
    Dataset,
    Schema,
    read,
    read_like,
    split_names,
)
from .sheet import Sheet
from .source import Settings
from .writer import check_new_path, row_numbers, write_table

__all__ = [
    "DRAW_COLUMN",
    "ROUND_COLUMN",
    "ROW_COLUMN",
    "TARGET_COLUMN",
    "Dataset",
    "Schema",
    "Settings",
    "Sheet",
    "check_new_path",
    "read",
    "read_like",
    "row_numbers",
    "split_names",
    "write_table",
]
