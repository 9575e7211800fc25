"""Give a table back, in its own dialect, with columns of ours."""

import csv
import io
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..errors import InputError
from .cells import as_text
from .table import ROW_COLUMN, Table

_MAY_BE_FORMULA = re.compile(r"\0\s*(?:[=@]|[+-](?!\d+\.?\d*\0))")


def check_new_path(path: Path) -> None:
    """Refuse, before any work is done, an output that could not be written."""
    if str(path) != "-" and (path.exists() or path.is_symlink()):
        raise InputError(f"{path} exists, and is never overwritten; give another name")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no directory {path.parent}; create it first")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".npy", ".npz"):
        raise InputError(f"cannot write {path}: the table is text; give a name that ends in .csv")


def write_table(table: Table, columns: Mapping[str, Sequence[object]], path: Path | None) -> None:
    """Write to a new file, or for None or - to standard output, with `columns` in place of our older ones.

    Each has a cell for every row. None is an empty cell, and a float gets the table's decimal mark.
    """
    sheet, data = table.sheet, io.BytesIO()
    text = io.TextIOWrapper(data, sheet.encoding, newline="")
    try:
        text.write("\ufeff" * sheet.byte_order_mark)
        csv.writer(text, delimiter=sheet.delimiter, lineterminator=sheet.newline).writerows(
            _rows(table, columns)
        )
        text.flush()
    except UnicodeError as error:
        raise InputError(
            f'a label does not fit {sheet.encoding}; save {sheet.name} as "CSV UTF-8"'
        ) from error
    if path is None or str(path) == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data.getvalue())
        return
    check_new_path(path)
    file = path.open("xb")
    try:
        with file:
            file.write(data.getvalue())
    except BaseException:
        path.unlink()
        raise


def _rows(table: Table, columns: Mapping[str, Sequence[object]]) -> Iterator[Sequence[str]]:
    sheet, mark = table.sheet, table.layout.decimal
    added: dict[str, Sequence[object]] = {}
    if sheet.find(table.label_column) is None:
        added[table.label_column] = [None] * len(sheet.lines)
    if table.layout.width is not None and sheet.find(ROW_COLUMN) is None:
        added[ROW_COLUMN] = range(1, len(sheet.lines) + 1)  # The table may be sorted before it comes back.
    added.update(columns)
    kept = [i for i in range(len(sheet.header)) if not sheet.is_ours(i) or i == sheet.find(ROW_COLUMN)]
    yield from ([as_text(cell) for cell in cells] for _, cells in sheet.titles)
    yield [as_text(name) for name in [*(sheet.header[i] for i in kept), *added]]
    first = 0
    for block in sheet.blocks:
        rows = slice(first, first + block[0].count("\0") + 1)
        new = ([_spell(value, mark) for value in values[rows]] for values in added.values())
        yield from zip(*(_guarded(block[i]) for i in kept), *new, strict=True)
        first = rows.stop


def _guarded(joined: str) -> list[str]:
    cells = joined.split("\0")
    return list(map(as_text, cells)) if _MAY_BE_FORMULA.search(f"\0{joined}\0") else cells


def _spell(value: object, mark: str) -> str:
    if isinstance(value, float):
        return str(value).replace(".", mark)
    return "" if value is None else as_text(str(value))
