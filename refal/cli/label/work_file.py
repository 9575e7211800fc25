"""A delimited file that is saved whole after each change to a few cells."""

import codecs
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..._base.writes import atomic_write, new_file_mode
from ...errors import InputError
from ...files.delimited import read_delimited, write_delimited
from ...files.source import read_source
from ...tables.cells import as_text

_RECORD = re.compile(r'[^"\n]*(?:"[^"]*"[^"\n]*)*\n')  # Of text that `write_delimited` made.


class FileInUseError(InputError):
    """Windows lets no file be replaced while a program such as Excel has it open."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} cannot be changed; if Excel or another program has it open, close it there without "
            "saving, or else check its permissions"
        )


class WorkFile:
    """Each row is kept as bytes: spelling them all out again would take longer than the disk does.

    `sheet` is the file as it was read. Call `prepare` before the first save.
    """

    def __init__(self, path: Path, encoding: str, label: str) -> None:
        self.path = path
        self._stamp = self._present_stamp()
        try:
            self.sheet = read_delimited(read_source(path, encoding), label)
        except InputError as error:
            if isinstance(error.__cause__, PermissionError):
                raise FileInUseError(path) from None
            raise

    def prepare(self, columns: Mapping[str, list[str]]) -> None:
        """Replace or add whole columns. They reach the disk with the first save."""
        sheet = self.sheet
        header = [*sheet.header, *(name for name in columns if sheet.find(name) is None)]
        self._place = replace(sheet, header=header).find
        given = {self._place(name): cells for name, cells in columns.items()}
        self._cells = [list(given.get(column) or sheet.cells(column)) for column in range(len(header))]
        self._dialect = replace(sheet, encoding="utf-8", byte_order_mark=False)
        rows = (list(map(as_text, cells)) for cells in zip(*self._cells, strict=True))
        records = _RECORD.findall(write_delimited(self._dialect, header, rows).decode())
        self._encode = codecs.getincrementalencoder(sheet.encoding)().encode  # It writes one byte order mark.
        self._top = self._encode("\ufeff" * sheet.byte_order_mark + "".join(records[: -len(sheet.lines)]))
        self._rows = list(map(self._encode, records[-len(sheet.lines) :]))

    def save(self, changes: Mapping[tuple[int, str], str]) -> None:
        """Change the cells at these rows, in those of the columns that exist; return once that is on disk."""
        if self._present_stamp() != self._stamp:
            raise InputError(
                f"another program has changed {self.path}, so the last answer was not saved; close that "
                "program, and run the same command again"
            )
        edited = {row: [column[row] for column in self._cells] for row, _ in changes}
        for (row, name), cell in changes.items():
            if (column := self._place(name)) is not None:
                edited[row][column] = cell
        rows = self._rows.copy()
        for row, cells in edited.items():
            rows[row] = self._encode(write_delimited(replace(self._dialect, titles=()), cells, []).decode())
        try:
            atomic_write(self.path, b"".join([self._top, *rows]), replace=True)
        except PermissionError:
            raise FileInUseError(self.path) from None
        self._rows, self._stamp = rows, self._present_stamp()
        for row, cells in edited.items():
            for whole_column, cell in zip(self._cells, cells, strict=True):
                whole_column[row] = cell

    def _present_stamp(self) -> tuple[int, int, int]:
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the system's lock, which ends with the process, however that ends.

    It is on a file beside `path`, since each write puts a new file in the place of `path`.
    """
    target = path.resolve()
    beside = target.with_name(f".{target.name}.lock")
    try:
        with open(beside, "ab", opener=partial(os.open, mode=new_file_mode(target.parent))) as file:
            if not _lock(file.fileno()) or not _is_at(file.fileno(), beside):
                raise InputError(f"another refal label is writing {path}; quit it, or give another --output")
            try:
                yield
            finally:
                with suppress(OSError):  # Windows removes no open file.
                    beside.unlink()
    except OSError as error:
        if error.filename != str(beside):
            raise
        raise InputError(f"cannot write {path}: {error.strerror}; give another --output") from None


def _lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":  # pragma: no cover
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except (
        ImportError,
        OSError,
    ):  # Without locks, `save` still notices another's write before its own.
        pass
    return True


def _is_at(descriptor: int, path: Path) -> bool:
    """The last holder may have removed the file just after we opened it."""
    return path.exists() and os.path.samestat(os.fstat(descriptor), path.stat())
