"""The file of an exported model: a compressed .npz of plain arrays, with a version and a checksum."""

import hashlib
import io
import math
import zipfile
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._base.messages import Advice
from .._base.writes import atomic_write
from ..errors import InputError

Arrays: TypeAlias = dict[str, NDArray[Any]]
FORMAT = "refal model"
VERSION = 3
FIRST_VERSION = 2  # Of any release.
MOST_BYTES = 2**31  # Of all arrays, unpacked.
WRITER = Advice("`export`", "--save-model")


def write(path: Path, arrays: Arrays, *, replace: bool) -> None:
    """Write the file whole, or not at all."""
    _check_size(path, sum(array.nbytes + 1024 for array in arrays.values()), "Use fewer columns.")
    members: dict[str, Any] = {"format": FORMAT, "version": VERSION, "sha256": _checksum(arrays), **arrays}
    data = io.BytesIO()
    np.savez_compressed(data, **members)
    atomic_write(path, data.getvalue(), replace=replace)


def read(path: Path) -> Arrays:
    """Return the arrays that `write` was given."""
    with path.open("rb") as file:
        if not file.seekable():
            raise InputError(f"{path} is a pipe. Save the model to a file, and give that.")
        if file.read(4) != b"PK\x03\x04":
            raise _not_a_model(path)
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(path, archive)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # zipfile, its decompressors and numpy raise a dozen kinds.
            raise damaged(path, "it is cut short, or its bytes have changed") from error


def damaged(path: Path, reason: str) -> InputError:
    return InputError(f"{path} is damaged: {reason}. Copy it again, or make it anew with " + WRITER + ".")


def _not_a_model(path: Path) -> InputError:
    return InputError(f"{path} is not a refal model. Give a .npz file that " + WRITER + " wrote.")


def _read(path: Path, archive: zipfile.ZipFile) -> Arrays:
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}

    def pop_scalar(name: str) -> Any:
        """Return a short value. Another program's file may have a large array of that name."""
        member = members.pop(name, None)
        return _array(archive, member).tolist() if member and member.file_size < 1024 else None

    if pop_scalar("format") != FORMAT:
        raise _not_a_model(path)
    version = pop_scalar("version")
    checksum = pop_scalar("sha256")
    if type(version) is not int or version < FIRST_VERSION:
        raise damaged(path, "it has no format version of a release")
    if version > VERSION:
        raise InputError(
            f"{path} has format version {version}, and this refal reads up to {VERSION}. Upgrade refal."
        )
    _check_size(path, sum(member.file_size for member in members.values()), "It is damaged: copy it again.")
    arrays = {name: _array(archive, member) for name, member in members.items()}
    if checksum != _checksum(arrays):
        raise damaged(path, "its arrays are not those that were exported")
    return arrays


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    """Read an array. Its size is checked first, since numpy reserves whatever its header asks for."""
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if not dtype.itemsize or file.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
            raise ValueError(f"{member.filename} is not of the size that it declares")
        file.seek(0)
        return np.asarray(np.lib.format.read_array(file, allow_pickle=False))


def _check_size(path: Path, size: int, remedy: str) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{path} takes {size:,} bytes unpacked, and the limit is {MOST_BYTES:,}. {remedy}")


def _checksum(arrays: Arrays) -> str:
    """Hash all arrays together. The zip's own checksums miss one that was edited, replaced or dropped."""
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
