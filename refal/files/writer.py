"""Give a table back with columns of ours, in the format that the output's name says."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from .._base.writes import atomic_write, check_free_path
from ..errors import InputError
from ..tables.cells import as_text
from ..tables.sheet import Sheet
from . import parquet, workbook, worksheet
from .dataset import DRAW_COLUMN, ROUND_COLUMN, ROW_COLUMN, TARGET_COLUMN, Dataset
from .delimited import write_delimited
from .typed import Column, as_numbers

_MAY_BE_FORMULA = re.compile(r"\0\s*(?:[=@]|[+-](?!\d+\.?\d*\0))")
_NOT_WRITTEN = (".xls", ".xlsb", ".ods", ".npy", ".npz", ".json", ".jsonl", ".feather", ".gz", ".zip")

Added = dict[str, list[str]]  # Our columns' cells, by name.


def check_new_path(path: Path) -> None:
    """Refuse, before any work is done, an output that could not be written."""
    if str(path) != "-":
        check_free_path(path)
    suffix = path.suffix.lower()
    if suffix in _NOT_WRITTEN:
        raise InputError(f"cannot write {path}; give a name that ends in .csv, .tsv, .xlsx or .parquet")
    if suffix in workbook.SUFFIXES:
        workbook.library()
    elif suffix == parquet.SUFFIX:
        parquet.library()


def write_table(table: Dataset, columns: Mapping[str, Sequence[object]], path: Path | None) -> None:
    """Write to a new file, or for None or - to standard output, with `columns` in place of our older ones.

    Each has a cell for every row. None is an empty cell, and a float gets the table's decimal mark.
    """
    added = _added(table, columns)
    if path is None or str(path) == "-":
        data = _as_delimited(table.sheet, added, "")
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        return
    check_new_path(path)
    suffix = path.suffix.lower()
    if suffix in workbook.SUFFIXES:
        atomic_write(path, _as_workbook(table, added, path))
    elif suffix == parquet.SUFFIX:
        atomic_write(path, _as_parquet(table, added))
    else:
        atomic_write(path, _as_delimited(table.sheet, added, suffix))


def row_numbers(sheet: Sheet) -> list[str]:
    """Return the cells of `ROW_COLUMN`. A row that has none yet is numbered by its place."""
    return [cell.strip() or str(row) for row, cell in enumerate(sheet.cells_or_blanks(ROW_COLUMN), 1)]


def _added(table: Dataset, columns: Mapping[str, Sequence[object]]) -> Added:
    sheet, added = table.sheet, {}
    if sheet.find(table.label_column) is None:
        added[table.label_column] = [""] * len(sheet.lines)
    if sheet.find(ROW_COLUMN) is not None or table.layout.width is not None:
        added[ROW_COLUMN] = row_numbers(sheet)  # The table may be sorted before it comes back.
    for name in (ROUND_COLUMN, TARGET_COLUMN, DRAW_COLUMN):  # They could not be worked out again.
        if (column := sheet.find(name)) is not None:
            added[name] = sheet.cells(column)
    for name, values in columns.items():
        added[name] = [_spelt(value, table.layout.decimal) for value in values]
    return added


def _spelt(value: object, mark: str) -> str:
    if isinstance(value, float):
        return str(value).replace(".", mark)
    return "" if value is None else str(value)


def _users_columns(sheet: Sheet) -> list[int]:
    return [column for column in range(len(sheet.header)) if not sheet.is_ours(column)]


def _as_delimited(sheet: Sheet, added: Added, suffix: str) -> bytes:
    if suffix != Path(sheet.name).suffix.lower():
        if suffix == ".tsv":
            sheet = replace(sheet, delimiter="\t")
        elif suffix == ".csv" and sheet.delimiter == "\t":
            sheet = replace(sheet, delimiter=",")
    kept = _users_columns(sheet)
    return write_delimited(sheet, [*(sheet.header[i] for i in kept), *added], _rows(sheet, kept, added))


def _rows(sheet: Sheet, kept: list[int], added: Added) -> Iterator[Sequence[str]]:
    first = 0
    for block in sheet.blocks:
        rows = slice(first, first + block[0].count("\0") + 1)
        new = (_guarded("\0".join(cells[rows])) for cells in added.values())
        yield from zip(*(_guarded(block[i]) for i in kept), *new, strict=True)
        first = rows.stop


def _guarded(joined: str) -> list[str]:
    cells = joined.split("\0")
    return list(map(as_text, cells)) if _MAY_BE_FORMULA.search(f"\0{joined}\0") else cells


def _typed(table: Dataset, name: str, cells: list[str], *, are_names: bool = True) -> tuple[str, Column]:
    return name, as_numbers(cells, table.layout.decimal, are_names=are_names) or cells


def _typed_columns(table: Dataset, added: Added, *, with_users: bool) -> list[tuple[str, Column]]:
    sheet, names = table.sheet, {table.label_column, *table.identifiers}
    users = [
        _typed(table, sheet.header[column], sheet.cells(column), are_names=sheet.title(column) in names)
        for column in (_users_columns(sheet) if with_users else ())
    ]
    return users + [_typed(table, name, cells) for name, cells in added.items()]


def _as_parquet(table: Dataset, added: Added) -> bytes:
    original = table.sheet.original
    data = original.data if original and original.suffix == parquet.SUFFIX else None
    columns = _typed_columns(table, added, with_users=data is None)
    named = [(name or f"column {place}", values) for place, (name, values) in enumerate(columns, 1)]
    return parquet.write_parquet(named if data is None else columns, data, _users_columns(table.sheet))


def _as_workbook(table: Dataset, added: Added, path: Path) -> bytes:
    sheet = table.sheet
    is_new = sheet.original is None or sheet.original.suffix not in workbook.SUFFIXES
    book = sheet.original if sheet.original and not is_new else worksheet.new_workbook()
    if path.suffix.lower() != book.suffix:  # Excel refuses one whose name is wrong about its macros.
        raise InputError(f"cannot write {path}; give this workbook a name that ends in {book.suffix}")
    columns = _typed_columns(table, added, with_users=is_new)
    if is_new:
        header_line = len(sheet.titles) + 1
        lines = list(range(header_line, header_line + len(sheet.lines) + 1))
        rows = worksheet.rows_of(dict(enumerate(columns, 1)), lines)
        rows.update((line, dict(enumerate(cells, 1))) for line, (_, cells) in enumerate(sheet.titles, 1))
        return worksheet.with_rows(book, rows, header_line, 0)
    # Formulas refer to columns by their place, so none moves: an older one of ours is emptied or refilled.
    width = len(sheet.header)
    placed: dict[int, tuple[str, Column]] = {
        column + 1: (sheet.header[column], [""] * len(sheet.lines))
        for column in range(width)
        if sheet.is_ours(column)
    }
    for name, values in columns:
        if (column := sheet.find(name)) is None:
            placed[max([width, *placed]) + 1] = name, values
        else:
            placed[column + 1] = sheet.header[column], values
    rows = worksheet.rows_of(placed, [sheet.header_line, *sheet.lines])
    return worksheet.with_rows(book, rows, sheet.header_line, width)
