"""From a path to a Sheet. A file's content tells its format, whatever its name."""

from pathlib import Path

from .._base.messages import setting
from ..errors import InputError
from ..tables.settings import Settings
from ..tables.sheet import Sheet
from .delimited import read_delimited
from .parquet import is_parquet, read_parquet
from .source import decoded, read_bytes
from .workbook import is_workbook, read_workbook


class File:
    """A file that has been read. `source` is its text, or None for a workbook or Parquet."""

    def __init__(self, path: Path, settings: Settings, *, is_second: bool) -> None:
        self.settings, self.is_second = settings, is_second
        self.name, data = read_bytes(path)
        if settings.sheet is not None and not is_second and not is_workbook(data):
            raise InputError(f"{self.name} is no workbook; leave out " + setting("sheet"))
        is_text = not is_workbook(data) and not is_parquet(data)
        self.source = decoded(self.name, data, settings.encoding) if is_text else None
        self._data = b"" if is_text else data

    def sheet(self, label: str | None, *, keep_blank: bool = False) -> Sheet:
        """`label`, the name of a column, helps to find the header."""
        if self.source:
            return read_delimited(self.source, label, keep_blank=keep_blank)
        if is_parquet(self._data):
            return read_parquet(self.name, self._data, self.settings.decimal)
        return read_workbook(
            self.name, self._data, label, self.settings, is_second=self.is_second, keep_blank=keep_blank
        )
