"""Write a table back with columns of ours, in the format that the output's name says."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from .._base.writes import atomic_write, check_free_path
from ..errors import InputError
from ..tables.cells import as_text
from . import parquet, workbook
from .delimited import write_delimited
from .reader import DRAW_COLUMN, ROUND_COLUMN, ROW_COLUMN, TARGET_COLUMN, Dataset
from .sheet import Sheet
from .source import Values
from .workbook_writer import write_workbook

_PLAIN = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,20})?([eE][+-]?[0-9]{1,2})?")
_MAY_BE_FORMULA = re.compile(r"\0\s*(?:[=@]|[+-](?!\d+\.?\d*\0))")
_NOT_WRITTEN = re.compile(r"\.(xlsb?|ods|np[yz]|feather|gz|zip|ris|nbib|json|jsonl|ndjson)")
_BOOLEANS = {"true": True, "false": False, "": None}
_GUARD = re.compile(r"(?<![^\0])'(?=\s*[=+@-])")  # The apostrophe of `as_text`, which only text files need.
PREDICTED = "refal_predicted"

Added = dict[str, list[str]]  # Our columns' cells, by name.


def check_new_path(path: Path) -> None:
    """Refuse, before any work is done, an output that could not be written."""
    if str(path) != "-":
        check_free_path(path)
    suffix = path.suffix.lower()
    if _NOT_WRITTEN.fullmatch(suffix):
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
        data = _as_delimited(table, added, "")
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        return
    check_new_path(path)
    suffix = path.suffix.lower()
    sheet = table.sheet
    if suffix in workbook.SUFFIXES:
        book = sheet.workbook
        needed = book.suffix if book else ".xlsx"
        if suffix != needed:  # Excel refuses a workbook whose name is wrong about its macros.
            raise InputError(f"cannot write {path}; give this workbook a name that ends in {needed}")
        data = write_workbook(sheet, _typed_columns(table, added, with_users=not book), book)
    elif suffix == parquet.SUFFIX:
        typed = _typed_columns(table, added, with_users=sheet.arrow_table is None)
        classes = {name: cells for name, cells in added.items() if name == PREDICTED}
        data = parquet.write_parquet(sheet, typed, table.label_column, classes)
    else:
        data = _as_delimited(table, added, suffix)
    atomic_write(path, data)


def row_numbers(sheet: Sheet) -> list[str]:
    """Return the cells of `ROW_COLUMN`. A row that has none yet is numbered by its place."""
    return [cell.strip() or str(row) for row, cell in enumerate(sheet.cells_or_blanks(ROW_COLUMN), 1)]


def _added(table: Dataset, columns: Mapping[str, Sequence[object]]) -> Added:
    """Return the cells of all the columns to add: `columns`, and those that every output must have."""
    sheet = table.sheet
    added = {}
    if sheet.find(table.label_column) is None:
        added[table.label_column] = [""] * sheet.size
    if sheet.find(ROW_COLUMN) is not None or table.width is not None:
        added[ROW_COLUMN] = row_numbers(sheet)  # The table may be sorted before it comes back.
    for name in (ROUND_COLUMN, TARGET_COLUMN, DRAW_COLUMN):  # They could not be worked out again.
        if (column := sheet.find(name)) is not None:
            added[name] = sheet.cells(column)
    for name, values in columns.items():
        added[name] = [_cell_text(value, table.decimal) for value in values]
    return added


def _cell_text(value: object, mark: str) -> str:
    if isinstance(value, float):
        return str(value).replace(".", mark)
    return "" if value is None else str(value)


def _blocks(table: Dataset, column: int) -> list[str]:
    """Return a column's text, in which typed numbers have the decimal mark of the others."""
    values = table.sheet.columns[column]
    mark = table.decimal if not isinstance(values, list) and values.dtype.kind == "f" else "."
    return [block.replace(".", mark) for block in table.sheet.blocks(column)]


def _as_delimited(table: Dataset, added: Added, suffix: str) -> bytes:
    sheet = table.sheet
    if suffix != Path(sheet.name).suffix.lower():
        if suffix == ".tsv":
            sheet = replace(sheet, delimiter="\t")
        elif suffix == ".csv" and sheet.delimiter == "\t":
            sheet = replace(sheet, delimiter=",")
    kept = sheet.users_columns
    columns = [*(_blocks(table, i) for i in kept), *(["\0".join(cells)] for cells in added.values())]
    rows = zip(*(chain.from_iterable(map(escaped_cells, blocks)) for blocks in columns), strict=True)
    return write_delimited(sheet, [*(sheet.header[i] for i in kept), *added], rows)


def escaped_cells(block: str) -> list[str]:
    """Return a block's cells, in a form that no spreadsheet takes for a formula."""
    cells = block.split("\0")
    return list(map(as_text, cells)) if _MAY_BE_FORMULA.search(f"\0{block}\0") else cells


def _typed_columns(table: Dataset, added: Added, *, with_users: bool) -> list[tuple[str, Values]]:
    """Return the added columns with their names, after the user's if `with_users`."""
    sheet = table.sheet
    names = {table.label_column, *table.identifiers}
    kept = sheet.users_columns if with_users else []
    users = (([sheet.header[i], *_blocks(table, i)], sheet.titles[i] in names) for i in kept)
    columns = []
    for texts, are_names in chain(users, (([name, *cells], True) for name, cells in added.items())):
        text = "\0".join(texts)
        name, *cells = (text if sheet.spelt else _GUARD.sub("", text)).split("\0")
        columns.append((name, _typed(cells, table.decimal, are_names)))
    return columns


def _typed(cells: list[str], mark: str, are_names: bool) -> Values:
    """Return a column as booleans or numbers, unless that would lose something, as it would of 007 or 12%.

    Cells that `are_names`, such as labels, must also keep their spelling: 1.10 is not 1.1.
    """
    if any(cells) and all(cell.lower() in _BOOLEANS for cell in cells):
        return [_BOOLEANS[cell.lower()] for cell in cells]
    numbers: dict[str, int | float | None] = {"": None}
    for cell in set(cells) - {""}:
        text = cell.replace(mark, ".")
        if not _PLAIN.fullmatch(text) or (mark == "," and "." in cell):
            return cells
        numbers[cell] = int(text) if text.lstrip("-").isdigit() else float(text)
        if are_names and str(numbers[cell]) != text:
            return cells
    return [numbers[cell] for cell in cells] if len(numbers) > 1 else cells
