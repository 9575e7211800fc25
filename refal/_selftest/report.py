"""`refal.selftest()`: does this copy give the known answers on this machine?"""

import hashlib
import platform
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import numpy as np
import scipy

from ..errors import RefalError
from .library import forms
from .runner import verdicts

DELETABLE = ("cli", "oracle", "__main__.py")


def selftest() -> None:
    """Solve problems with known answers, and print the versions, a hash of the source and each verdict.

    It checks this copy of refal on this machine's numpy, scipy and BLAS, in about a second.

    Raises
    ------
    RefalError
        After the whole report, if any answer is wrong.

    Examples
    --------
    >>> selftest()  # doctest: +ELLIPSIS
    refal ..., Python ..., numpy ..., scipy ...
    source SHA-256: ...
    ok      SVM
    ...
    All ... checks passed.
    """
    from .. import __version__

    print(
        f"refal {__version__}, Python {platform.python_version()}, "
        f"numpy {np.__version__}, scipy {scipy.__version__}"
    )
    print(f"source SHA-256: {source_hash() or 'none, as this copy has no source files'}")
    lines = list(verdicts(forms(), {}))
    print(*lines, sep="\n")
    if failed := [line.removeprefix("FAILED  ").partition(":")[0] for line in lines if line[:2] != "ok"]:
        raise RefalError(
            f"{len(failed)} of {len(lines)} checks failed: {'; '.join(failed)}. Do not rely on this copy. "
            "Compare its hash with the original's; if they agree, reinstall numpy and scipy."
        )
    print(f"All {len(lines)} checks passed.")


def source_hash() -> str | None:
    """Return a hash of the library's source. The folder's name and place and the line ends do not count."""
    sources = sorted(
        (path, file.read_text(encoding="utf-8"))
        for path, file in package_files()
        if path.endswith(".py") and path.partition("/")[0] not in DELETABLE
    )
    text = "".join(f"{path}\0{source}\0" for path, source in sources)
    return hashlib.sha256(text.encode()).hexdigest() if sources else None


def package_files(folder: Any = None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the path and the file of everything in this copy of refal, be it a folder or in a zip file."""
    for entry in (folder or files(__package__.rpartition(".")[0])).iterdir():
        if entry.name.startswith((".", "__pycache__")):
            continue
        if entry.is_dir():
            yield from package_files(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry
