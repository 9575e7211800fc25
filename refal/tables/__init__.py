"""The one reader and writer of users' tables.

table = read(path, Settings(label="kind"))  a Table
other = read_like(table, path, features)    a second file, turned into the same features
write_table(table, {"refal_rank": cells}, path)
as_text(cell)                               a cell that a spreadsheet will not run
"""

from .cells import as_text
from .reader import read, read_like
from .settings import Settings
from .table import Table
from .writing import check_new_path, write_table

__all__ = ["Settings", "Table", "as_text", "check_new_path", "read", "read_like", "write_table"]
