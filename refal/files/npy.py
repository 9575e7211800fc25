"""Features in a file of their own, and which of its rows each row of the table means."""

import zipfile
import zlib
from pathlib import Path

import numpy as np
import scipy

from .._base.checks import check_matrix
from .._numerics.arrays import Matrix
from ..errors import InputError
from ..tables.columns import is_row_number
from ..tables.numbers import NumberReader
from ..tables.sheet import Sheet, check_size
from .dataset import ROW_COLUMN, Layout
from .libsvm import is_libsvm, read_libsvm
from .source import MOST_BYTES, MOST_ROWS, MOST_SPARSE_COLUMNS, read_source


def read_features(path: Path, layout: Layout) -> Matrix:
    if path.suffix.lower() not in (".npy", ".npz"):
        if not is_libsvm(source := read_source(path, layout.options.encoding)):
            raise InputError(f"--features {path}: give a .npy file, a .npz file or LIBSVM text")
        return read_libsvm(source, layout)[1]
    try:
        check_size(str(path), path.stat().st_size, MOST_BYTES, "bytes")
        X = _load(path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (ValueError, EOFError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is cut short, or holds no plain array of numbers (pickles are not read); write it with "
            "numpy.save(file, numpy.asarray(X, dtype=float))"
        ) from error
    if X.ndim > 2:
        X = X.reshape(len(X), int(np.prod(X.shape[1:])))  # An image becomes a row of pixels.
    X = check_matrix(X[:, None] if X.ndim == 1 else X, str(path), layout.width)
    check_size(str(path), X.shape[0], MOST_ROWS, "rows")
    check_size(str(path), X.shape[1], MOST_SPARSE_COLUMNS, "columns")
    layout.width = X.shape[1]
    return X


def _load(path: Path) -> Matrix:
    with path.open("rb") as file:
        stored = np.load(file, allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return stored
        check_size(str(path), sum(member.file_size for member in stored.zip.infolist()), MOST_BYTES, "bytes")
        if {"format", "data", "shape"} <= set(stored.files):
            return scipy.sparse.load_npz(path)
        if len(stored.files) != 1 and "X" not in stored.files:
            raise InputError(f"{path} holds the arrays {', '.join(stored.files)}; name the features X")
        return np.asarray(stored["X" if "X" in stored.files else stored.files[0]])


def in_order_of(sheet: Sheet, X: Matrix, path: Path, columns: list[int]) -> Matrix:
    """Return X with its rows in the sheet's order. `columns` may show that the sheet was sorted."""
    if len(sheet.lines) != X.shape[0]:
        raise InputError(
            f"{sheet.name} has {len(sheet.lines)} rows, but {path} has {X.shape[0]}; give the table a header "
            "and a row for each, with a name or a number in it so that no row is empty"
        )
    numbers = NumberReader(sheet, [], "point")
    if (column := sheet.find(ROW_COLUMN)) is not None:
        places, words, *_ = numbers(column)
        numbered = int((words | ~np.isnan(places)).sum())
        if np.isnan(places[numbered:]).all() and (places[:numbered] <= numbered).all():
            places[numbered:] = np.arange(numbered, len(places)) + 1  # Rows that were added at the end.
        bad = np.ones(len(places), bool)
        bad[np.unique(places, return_index=True)[1]] = False
        bad |= ~np.isin(places, np.arange(1, len(places) + 1))
        if bad.any():
            problem = f"this column must name each row of {path} once, counted from 1"
            problem += "; restore it, and add new rows only at the end, with this cell empty"
            raise sheet.refuse(int(bad.argmax()), column, problem)
        return X if (np.diff(places) == 1).all() else X[places.astype(np.intp) - 1]
    counters = {i: values for i in columns if is_row_number(values := numbers(i)[0])}
    if counters and not any((np.diff(values) == 1).all() for values in counters.values()):
        name = sheet.title(next(iter(counters)))
        raise InputError(
            f"{sheet.name}: column {name!r} numbers the rows out of order, so they may not match {path}; "
            f"sort the table by it, or give --ignore {name!r} if the order is right"
        )
    return X
