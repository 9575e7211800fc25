"""From the bytes of a file to a table with its labels and features, and back. Each format has a module."""

from .reader import Dataset, Schema, read, read_like
from .sheet import Sheet
from .source import Settings
from .writer import check_new_path, write_table

__all__ = ["Dataset", "Schema", "Settings", "Sheet", "check_new_path", "read", "read_like", "write_table"]
