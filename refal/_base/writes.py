"""Write a file whole or not at all, and for no reader who could not read what it was made from."""

import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path

from ..errors import InputError

OWNER, GROUP, OTHERS = 0o600, 0o060, 0o006
_inputs: ContextVar[list[os.stat_result] | None] = ContextVar("inputs", default=None)


@contextmanager
def made_from(paths: Iterable[Path]) -> Iterator[None]:
    """Name the inputs of the files that are made meanwhile. The path - is standard input."""
    names = (0 if str(path) == "-" else path for path in paths)
    token = _inputs.set([os.stat(name) for name in names if os.path.exists(name)])
    try:
        yield
    finally:
        _inputs.reset(token)


def new_file_mode(folder: Path) -> int:
    """Return the mode that admits only those who can read every input. The umask may narrow it."""
    inputs = _inputs.get()
    if inputs is None:  # Data in memory may have come from any file.
        return OWNER
    if not all(each.st_mode & stat.S_IRGRP for each in inputs):
        return OWNER
    groups = {each.st_gid for each in inputs if not each.st_mode & stat.S_IROTH}
    if not groups:
        return OWNER | GROUP | OTHERS
    status = folder.stat()
    inherits_group = sys.platform != "linux" or status.st_mode & stat.S_ISGID
    group = status.st_gid if inherits_group else os.getegid()
    return OWNER | GROUP if groups == {group} else OWNER


def check_free_path(path: Path) -> None:
    """Refuse a name for a new file if it is taken, or if its directory does not exist."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is never overwritten; give another name")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no directory {path.parent}; create it first")


def atomic_write(path: Path, data: bytes, *, replace: bool = False) -> None:
    """Write a draft beside `path`, and give it that name only once all of it is on the disk.

    Without `replace`, a name that is taken raises `FileExistsError`. A file that is replaced keeps its mode
    and its group. Every `OSError` names `path`.
    """
    target = path.resolve() if replace else path  # A link keeps pointing to the file.
    draft = target.with_name(f".{os.urandom(8).hex()}.refal")
    try:
        older = target.stat() if replace and target.is_file() else None
        mode = OWNER if older else new_file_mode(target.parent)
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if older:
            _keep_readers(draft, older)
        if replace:
            draft.replace(target)
        else:
            _take_free_name(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def _keep_readers(draft: Path, older: os.stat_result) -> None:
    mode = older.st_mode
    if draft.stat().st_gid != older.st_gid:
        try:
            os.chown(draft, -1, older.st_gid)
        except OSError:  # We are not in that group, so ours gets what others had.
            mode = (mode & ~stat.S_IRWXG) | (mode & stat.S_IRWXO) << 3
    draft.chmod(mode)


def _take_free_name(draft: Path, target: Path) -> None:
    try:
        os.link(draft, target)  # Unlike a rename, this fails if another process has just taken the name.
    except OSError:  # Also where the file system has no links, as on a memory stick.
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
        draft.rename(target)
