"""Parquet, through pyarrow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..tables.table import MOST_NUMBERS, Column, check_size
from .sheet import BLOCK_CELLS, Original, Sheet
from .source import MOST_BYTES, MOST_COLUMNS, MOST_ROWS, Values, mark_for_numbers, needing, parsing

MAGIC, SUFFIX = b"PAR1", ".parquet"


def library() -> Any:
    with needing("pyarrow"):
        import pyarrow.parquet
    return pyarrow


def is_parquet(data: bytes) -> bool:
    return data.startswith(MAGIC) and b"\0" in data[:1000]  # A CSV may begin with a column named PAR1.


def read_parquet(name: str, data: bytes, decimal: str | None) -> Sheet:
    """Read the columns as text. Each row gets the line that it would have in a CSV file."""
    arrow = library()
    with parsing(name, "Parquet file"):
        file = arrow.parquet.ParquetFile(arrow.BufferReader(data))
        schema = file.schema_arrow
        rows = file.metadata.num_rows
        check_size(name, rows, MOST_ROWS, "rows")
        check_size(name, len(schema), MOST_COLUMNS, "columns")
        check_size(name, rows * len(schema), MOST_NUMBERS, "cells")
        blocks = list(_blocks(name, file, decimal))
        index = (schema.pandas_metadata or {}).get("index_columns", [])
    if not blocks:
        raise InputError(f"{name} has no data; it needs a row for each item")
    roles = {column: "id" for column, title in enumerate(schema.names) if title in index}
    opaque = [column for column, field in enumerate(schema) if _is_opaque(field.type)]
    notes = tuple(f"Column {schema.names[i]!r} holds lists or bytes, and is ignored." for i in opaque)
    roles.update(dict.fromkeys(opaque, "ignore"))
    columns: list[Column] = [list(column) for column in zip(*blocks, strict=True)]
    sheet = Sheet(name, schema.names, columns, rows, list(range(2, rows + 2)))
    return replace(sheet, notes=notes, roles=roles, original=Original(SUFFIX, data))


def _is_opaque(kind: Any) -> bool:
    types = library().types
    return bool(types.is_nested(kind) or "binary" in str(kind) or "extension" in str(kind))


def _is_fractional(kind: Any) -> bool:
    types = library().types
    kind = kind.value_type if types.is_dictionary(kind) else kind
    return bool(types.is_floating(kind) or types.is_decimal(kind))


def _blocks(name: str, file: Any, decimal: str | None) -> Iterator[list[str]]:
    fractional = [_is_fractional(field.type) for field in file.schema_arrow]
    mark = None
    size = 0
    for batch in file.iter_batches(max(64, BLOCK_CELLS // max(1, len(fractional)))):
        columns = list(zip(map(_texts, batch.columns), fractional, strict=True))
        texts = (cell for cells, typed in columns if not typed for cell in cells)
        mark = mark or mark_for_numbers(decimal, texts)
        block = ["\0".join(cells).replace(".", mark if typed else ".") for cells, typed in columns]
        size += sum(map(len, block))
        check_size(name, size, MOST_BYTES, "bytes once it is unpacked")
        if block and len(batch):
            yield block


def _texts(column: Any) -> list[str]:
    """Arrow spells each number in the fewest digits of its own precision, and whole ones with no point."""
    types = library().types
    if types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if not (_is_opaque(column.type) or types.is_duration(column.type) or types.is_float16(column.type)):
        column = column.cast("string")
    return ["" if value is None else str(value).replace("\0", "\ufffd") for value in column.to_pylist()]


def write_parquet(columns: Sequence[tuple[str, Values]], original: bytes | None, kept: list[int]) -> bytes:
    """Return a file of `columns`, after the columns `kept` of the `original` if there is one."""
    arrow = library()
    arrays = [arrow.array([None if value == "" else value for value in values]) for _, values in columns]
    arrays = [array.cast("string") if arrow.types.is_null(array.type) else array for array in arrays]
    if original is None:
        names = [name or f"column {place}" for place, (name, _) in enumerate(columns, 1)]
        table = arrow.Table.from_arrays(arrays, names)
    else:
        table = arrow.parquet.ParquetFile(arrow.BufferReader(original)).read().select(kept)
        for (name, _), array in zip(columns, arrays, strict=True):
            table = table.append_column(name, array)
    sink = arrow.BufferOutputStream()
    arrow.parquet.write_table(table, sink)
    return bytes(sink.getvalue())
