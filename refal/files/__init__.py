"""From the bytes of a file to a table with its labels, and back. Each format has a module."""

from ..tables.settings import Settings
from ..tables.sheet import Sheet
from .dataset import DRAW_COLUMN, ROUND_COLUMN, ROW_COLUMN, TARGET_COLUMN, Dataset
from .reader import read, read_like, split_names
from .writer import check_new_path, row_numbers, write_table

__all__ = [
    "DRAW_COLUMN",
    "ROUND_COLUMN",
    "ROW_COLUMN",
    "TARGET_COLUMN",
    "Dataset",
    "Settings",
    "Sheet",
    "check_new_path",
    "read",
    "read_like",
    "row_numbers",
    "split_names",
    "write_table",
]
