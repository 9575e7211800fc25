"""One command at a time on a file."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from ..._base.writes import new_file_mode
from ...errors import InputError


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
    except (ImportError, OSError):  # Without locks, `Work` still notices another's write before its own.
        pass
    return True


def _is_at(descriptor: int, path: Path) -> bool:
    """The last holder may have removed the file just after we opened it."""
    return path.exists() and os.path.samestat(os.fstat(descriptor), path.stat())
