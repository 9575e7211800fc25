"""WORK on the disk: check its name, lock it, match its rows to FILE's, and save it after each change."""

import codecs
import os
import re
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from ..._base.writes import atomic_write, new_file_mode
from ...errors import InputError
from ...files import Dataset, Sheet, check_new_path
from ...files.delimited import read_delimited, write_delimited
from ...files.reader import ROW_COLUMN
from ...files.sheet import Cells
from ...files.source import read_source
from ...files.writer import escaped_cells, row_numbers
from ...tables.cells import label_key, normalize_text, unescape_cell
from ...tables.vectors import vector_length

_RECORD = re.compile(rb'[^"\n]*(?:"[^"]*"[^"\n]*)*\n')  # One row of what `write_delimited` makes.


class FileInUseError(InputError):
    """Windows lets no file be replaced while a program such as Excel has it open."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} cannot be changed; if Excel or another program has it open, close it there without "
            "saving, or else check its permissions"
        )


class WorkFile:
    """A delimited file that is saved whole after each change. Call `set_columns` before the first save.

    `sheet` is the file as it was read. Each row is also kept as bytes, since formatting them all again would
    take longer than writing them.
    """

    def __init__(self, path: Path, encoding: str, label: str) -> None:
        self.path = path
        self._version = self._version_on_disk()
        try:
            self.sheet = read_delimited(read_source(path, encoding), label)
        except InputError as error:
            if isinstance(error.__cause__, PermissionError):
                raise FileInUseError(path) from None
            raise

    def set_columns(self, columns: Mapping[str, list[str]]) -> None:
        """Replace or add whole columns. They reach the disk with the first save."""
        sheet = self.sheet
        header = [*sheet.header, *(name for name in columns if sheet.find(name) is None)]
        self._find_column = replace(sheet, header=header).find
        new = {self._find_column(name): ["\0".join(cells)] for name, cells in columns.items()}
        blocks = [new.get(i) or sheet.blocks(i) for i in range(len(header))]
        self._columns = list(map(Cells, blocks))
        self._edited: dict[int, list[str]] = {}
        self._dialect = replace(sheet, encoding="utf-8", byte_order_mark=False)
        rows = zip(*(chain.from_iterable(map(escaped_cells, column)) for column in blocks), strict=True)
        records = (
            found[0].decode() for found in _RECORD.finditer(write_delimited(self._dialect, header, rows))
        )
        self._encode = codecs.getincrementalencoder(sheet.encoding)().encode  # It writes one byte order mark.
        top = "".join(islice(records, len(sheet.preamble) + 1))
        self._top = self._encode("\ufeff" * sheet.byte_order_mark + top)
        self._rows = list(map(self._encode, records))

    def save(self, changes: Mapping[tuple[int, str], str]) -> None:
        """Set the cell at each (row, column name) whose column exists, and return once that is on disk."""
        if self._version_on_disk() != self._version:
            problem = f"another program has changed {self.path}, so the last answer was not saved"
            raise InputError(f"{problem}; close that program, and run the same command again")
        edited = {
            row: list(self._edited.get(row) or (cells[row] for cells in self._columns)) for row, _ in changes
        }
        for (row, name), cell in changes.items():
            if (column := self._find_column(name)) is not None:
                edited[row][column] = cell
        rows = self._rows.copy()
        for row, cells in edited.items():
            rows[row] = self._encode(write_delimited(replace(self._dialect, preamble=()), cells, []).decode())
        try:
            atomic_write(self.path, b"".join([self._top, *rows]), replace=True)
        except PermissionError:
            raise FileInUseError(self.path) from None
        self._rows = rows
        self._version = self._version_on_disk()
        self._edited |= edited

    def _version_on_disk(self) -> tuple[int, int, int]:
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns


def check_paths(file: Path, work: Path | None) -> None:
    """Refuse names with which labelling could not be resumed, or would change FILE."""
    if work is None:
        raise InputError("the answers need a file; name one with --output, such as work.csv")
    if "-" in (str(file), str(work)):
        raise InputError("FILE and WORK must be files, so that labelling can be resumed; give their names")
    if work.exists() and file.exists() and work.samefile(file):
        raise InputError(f"{work} is FILE itself, which is never changed; give --output another name")
    if work.suffix.lower() not in ("", ".csv", ".tsv", ".txt"):
        raise InputError(f"{work} is saved after each answer, as text; give a name that ends in .csv or .tsv")
    if not work.is_file():
        check_new_path(work)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other commands off `path`, by the operating system's lock, which ends with the process.

    The lock is on a file beside `path`, since each save replaces `path` with a new file.
    """
    target = path.resolve()
    lock_path = target.with_name(f".{target.name}.lock")
    try:
        with open(lock_path, "ab", opener=partial(os.open, mode=new_file_mode(target.parent))) as file:
            if not _try_lock(file.fileno(), lock_path):
                raise InputError(f"another refal label is writing {path}; quit it, or give another --output")
            try:
                yield
            finally:
                with suppress(OSError):  # Windows cannot remove an open file.
                    lock_path.unlink()
    except OSError as error:
        if error.filename != str(lock_path):
            raise
        raise InputError(f"cannot write {path}: {error.strerror}; give another --output") from None


def _try_lock(descriptor: int, path: Path) -> bool:
    try:
        if sys.platform == "win32":  # pragma: no cover
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except (ImportError, OSError):  # Without locks, `save` still notices another program's write.
        pass
    # The last holder may have removed the file just after we opened it.
    return path.exists() and os.path.samestat(os.fstat(descriptor), path.stat())


def shown_columns(table: Dataset) -> list[int]:
    """Return the columns that describe a row to a person, which a vector does not."""
    return [column for column in _describing_columns(table) if not vector_length(table.sheet, column)]


def _describing_columns(table: Dataset) -> list[int]:
    """Return the columns that describe a row: all but its label and refal's, which may hold a prediction."""
    label = table.sheet.find(table.label_column)
    return [i for i in range(len(table.sheet.header)) if i != label and not table.sheet.is_ours(i)]


def match_rows(table: Dataset, work: Sheet) -> list[int]:
    """Return where each row of FILE is in WORK, which may have been sorted and given more columns."""
    sheet = table.sheet

    def mismatch(difference: str) -> InputError:
        remedy = f"give --output another name or, to go on from {work.name} as it is, give that as FILE"
        return InputError(f"{work.name} is not the work on {sheet.name}: {difference}; {remedy}")

    columns_by_name = _positions(map(normalize_text, work.header))
    in_file: list[Iterable[str]] = []
    in_work: list[Iterable[str]] = []
    for column in _describing_columns(table):
        if not (same_name := columns_by_name[normalize_text(sheet.header[column])]):
            raise mismatch(f"it lacks the column {sheet.titles[column]!r}")
        in_file.append(Cells(sheet.blocks(column)))
        in_work.append(Cells(work.blocks(same_name.popleft())))
    if work.find(table.label_column) is None:
        raise mismatch(f"it lacks the column {table.label_column!r}")
    if len(work.lines) != len(sheet.lines):
        raise mismatch(f"it has {len(work.lines):,} rows, not {len(sheet.lines):,}")
    numbers = row_numbers(sheet)
    is_numbered = work.find(ROW_COLUMN) is not None
    has_feature_file = table.width is not None  # Then a row's number ties it to its features.
    places: dict[int, int] = {}
    if is_numbered:
        _pair_rows([*in_file, numbers], [*in_work, work.cells_or_blanks(ROW_COLUMN)], places, sheet.size)
    elif has_feature_file and len(set(map(_values, zip(*in_file, strict=True)))) < len(sheet.lines):
        raise InputError(
            f"{work.name} lacks the column {ROW_COLUMN}, without which rows that look alike cannot be "
            f"matched to their features; restore it, with each row's number in {sheet.name} from 1"
        )
    if not (is_numbered and has_feature_file):  # FILE too may have been sorted.
        _pair_rows(in_file, in_work, places, sheet.size)
    for row, line in enumerate(sheet.lines):
        if row not in places:
            numbered = f", with {numbers[row]} as its {ROW_COLUMN}" if has_feature_file else ""
            raise mismatch(f"it lacks the row on line {line}{numbered}")
    return [places[row] for row in range(len(sheet.lines))]


def _pair_rows(
    in_file: list[Iterable[str]], in_work: list[Iterable[str]], places: dict[int, int], size: int
) -> None:
    """Add to `places` the rows that agree in these columns: exactly, then in spelling, then in value."""
    readings: list[Callable[[Iterable[str]], Hashable]] = ["\0".join, _spelling, _values]
    for read in readings:  # A spreadsheet saves 18.0 as 18.
        if len(places) == size:
            return
        taken = set(places.values())
        work_rows = zip(*in_work, strict=True)
        free = _positions(None if i in taken else read(cells) for i, cells in enumerate(work_rows))
        for row, cells in enumerate(zip(*in_file, strict=True)):
            if row not in places and (alike := free.get(read(cells))):
                places[row] = alike.popleft()


def _spelling(cells: Iterable[str]) -> Hashable:
    return "\0".join(map(unescape_cell, cells))


def _values(cells: Iterable[str]) -> Hashable:
    return tuple(map(label_key, cells))


def _positions(items: Iterable[Hashable]) -> dict[Hashable, deque[int]]:
    positions: dict[Hashable, deque[int]] = defaultdict(deque)
    for position, item in enumerate(items):
        positions[item].append(position)
    return positions
