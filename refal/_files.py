"""Write a file whole, or not at all."""

import errno
import os
from pathlib import Path


def write_whole(path: Path, data: bytes, *, replace: bool = False) -> None:
    """Write a draft beside `path`, and give it that name only once all of it is on the disk.

    Without `replace`, a name that is taken raises `FileExistsError`. Every `OSError` names `path`.
    """
    target = path.resolve() if replace else path  # A link keeps pointing to the file.
    draft = target.with_name(f".{os.urandom(8).hex()}.refal")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if replace:
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        else:
            _take_free_name(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def _take_free_name(draft: Path, target: Path) -> None:
    try:
        os.link(draft, target)  # Unlike a rename, this fails if another process has just taken the name.
    except OSError:  # Also where the file system has no links, as on a memory stick.
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
        draft.rename(target)
