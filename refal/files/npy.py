"""A matrix in a .npy or .npz file, dense or sparse."""

import zipfile
import zlib
from pathlib import Path

import numpy as np
import scipy

from .._base.checks import check_matrix
from .._numerics.arrays import Matrix
from ..errors import InputError
from ..tables.table import check_size
from .source import MOST_BYTES, MOST_ROWS, MOST_SPARSE_COLUMNS


def read_npy(path: Path, width: int | None) -> Matrix:
    """Return the file's matrix, which must have `width` columns if that is given."""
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
    X = check_matrix(X[:, None] if X.ndim == 1 else X, str(path), width)
    check_size(str(path), X.shape[0], MOST_ROWS, "rows")
    check_size(str(path), X.shape[1], MOST_SPARSE_COLUMNS, "columns")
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
