"""Parquet, through pyarrow."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from ..errors import InputError
from ..tables.columns import CATEGORICAL
from ..tables.dataframes import as_column
from ..tables.table import MOST_NUMBERS, check_size
from ..tables.vectors import usual_length
from .sheet import Sheet
from .source import MOST_BYTES, MOST_COLUMNS, MOST_ROWS, Values, needing, parsing

MAGIC, SUFFIX = b"PAR1", ".parquet"
BATCH_ROWS = 1024
_OURS_IN_LEVELS = re.compile(r"^\('(refal_\w+)'(, '')+\)$")  # As `_append` names them in a MultiIndex.


def library() -> Any:
    with needing("pyarrow"):
        import pyarrow.parquet
    return pyarrow


def is_parquet(data: bytes) -> bool:
    return data.startswith(MAGIC) and b"\0" in data[:1000]  # A CSV may begin with a column named PAR1.


def read_parquet(name: str, data: bytes) -> Sheet:
    """Each row gets the line that it would have in a CSV file."""
    with parsing(name, "Parquet file"):
        table = _unpack(name, data)
        columns = [as_column(column, name) for column in table.columns]
        pandas = table.schema.pandas_metadata or {}
        index = pandas.get("index_columns", [])
        typed = {each["field_name"]: each["pandas_type"] for each in pandas.get("columns", [])}
    if not columns or not len(table):
        raise InputError(f"{name} has no data; it needs a row for each item")
    header = [_OURS_IN_LEVELS.sub(r"\1", title) for title in table.column_names]
    roles = {column: CATEGORICAL for column, title in enumerate(header) if typed.get(title) == "categorical"}
    roles |= {column: "id" for column, title in enumerate(header) if title in index}
    opaque = [column for column, kind in enumerate(table.schema.types) if _is_opaque(kind)]
    opaque = [i for i in opaque if isinstance(columns[i], list) or not usual_length(columns[i])]
    notes = tuple(f"Column {header[i]!r} holds lists or bytes, and is ignored." for i in opaque)
    roles.update(dict.fromkeys(opaque, "ignore"))
    sheet = Sheet(name, header, columns, len(table), list(range(2, len(table) + 2)), arrow_table=table)
    return replace(sheet, notes=notes, roles=roles, spelt=partial(_spelt, table), is_grid=False)


def _spelt(table: Any, column: int) -> list[str]:
    """Return the cells that are shown and written. Arrow keeps time zones, decimals and long integers."""
    values = table[column]
    kind = values.type
    if not (_is_opaque(kind) or library().types.is_duration(kind) or kind == "float16"):
        with suppress(library().ArrowInvalid):  # pyarrow 14 cannot spell a time zone such as +01:00.
            values = values.cast("string")
    cells = ("" if value is None else str(value) for value in values.to_pylist())
    return ["\0".join(cell.replace("\0", "\ufffd") for cell in cells)]


def _unpack(name: str, data: bytes) -> Any:
    arrow = library()
    file = arrow.parquet.ParquetFile(arrow.BufferReader(data))
    check_size(name, file.metadata.num_rows, MOST_ROWS, "rows")
    check_size(name, len(file.schema_arrow), MOST_COLUMNS, "columns")
    check_size(name, file.metadata.num_rows * len(file.schema_arrow), MOST_NUMBERS, "cells")
    size = 0
    for batch in file.iter_batches(BATCH_ROWS):  # A small file may unpack to more than the memory holds.
        size += sum(column.cast(_value_type(column.type)).nbytes for column in batch.columns)
        check_size(name, size, MOST_BYTES, "bytes once it is unpacked")
    return file.read()


def _value_type(kind: Any) -> Any:
    return kind.value_type if library().types.is_dictionary(kind) else kind


def _is_opaque(kind: Any) -> bool:
    return bool(library().types.is_nested(kind) or "binary" in str(kind) or "extension" in str(kind))


def write_parquet(
    sheet: Sheet, columns: list[tuple[str, Values]], label: str, classes: dict[str, list[str]]
) -> bytes:
    """Return a file of `columns`, after the user's own if the sheet came from Parquet.

    `classes` has the cells of those among them that take the type of the column `label`.
    """
    arrow = library()
    names = [name or f"column {place}" for place, (name, _) in enumerate(columns, 1)]
    arrays = [arrow.array([None if value == "" else value for value in values]) for _, values in columns]
    own = sheet.arrow_table
    for position, column in enumerate(sheet.users_columns if own is None else ()):
        if getattr(vectors := sheet.columns[column], "dtype", None) == "object":
            with suppress(arrow.ArrowException):  # A list may hold a word, and then all stay text.
                arrays[position] = arrow.array(vectors)
    if (place := sheet.find(label)) is not None:
        labels = arrays[sheet.users_columns.index(place)] if own is None else own[place]
        for name, cells in classes.items():
            with suppress(arrow.ArrowException):  # The type may be null, or not hold a class of another file.
                arrays[names.index(name)] = _like(labels, cells)
    arrays = [array.cast("string") if array.type == "null" else array for array in arrays]
    table = arrow.Table.from_arrays(arrays, names)
    sink = arrow.BufferOutputStream()
    arrow.parquet.write_table(table if own is None else _append(own.select(sheet.users_columns), table), sink)
    return bytes(sink.getvalue())


def _like(labels: Any, cells: list[str]) -> Any:
    """Return classes in the labels' type."""
    arrow = library()
    values = arrow.array(cells).cast(_value_type(labels.type))
    if not arrow.types.is_dictionary(labels.type):
        return values
    both = arrow.chunked_array([*labels.chunks, values.dictionary_encode().cast(labels.type)])
    return both.unify_dictionaries().chunks[-1]  # The categories keep their order.


def _append(table: Any, added: Any) -> Any:
    """Append columns, and keep pandas' description true, or pandas could not read the file."""
    pandas = table.schema.pandas_metadata or {}
    levels = pandas.get("column_indexes", [])
    if pandas:
        pandas["columns"] = [c for c in pandas["columns"] if c.get("field_name") not in added.column_names]
        for level in levels:  # It would convert our names to the type of the others, such as integers.
            level.update({"pandas_type": "unicode", "numpy_type": "object", "metadata": None})
        table = table.replace_schema_metadata(table.schema.metadata | {b"pandas": json.dumps(pandas)})
    for name, column in zip(added.column_names, added.columns, strict=True):
        is_padded = len(levels) > 1 and not name.startswith("(")
        table = table.append_column(str((name, *[""] * (len(levels) - 1))) if is_padded else name, column)
    return table
