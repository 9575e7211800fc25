"""`refal.selftest()`: does this copy give the known answers on this machine?"""

import hashlib
import platform
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy

from ..errors import RefalError
from .closed_forms import CASES, Pair

TOLERANCE = 1e-10  # Absolute. The answers are below 50, and the problems are well conditioned.
DELETABLE = ("cli", "oracle", "__main__.py")


def selftest() -> None:
    """Solve problems with known answers, and print the versions, a hash of the source and each verdict.

    Raises
    ------
    RefalError
        After the whole report, if any answer is wrong.
    """
    from .. import __version__

    print(
        f"refal {__version__}, Python {platform.python_version()}, "
        f"numpy {np.__version__}, scipy {scipy.__version__}"
    )
    print(f"source SHA-256: {source_hash() or 'none, as this copy has no source files'}")
    failed = []
    for name, case in CASES.items():
        if fault := _fault(case):
            failed.append(name)
        print(f"FAILED  {name}: {fault}" if fault else f"ok      {name}")
    if failed:
        raise RefalError(
            f"{len(failed)} of {len(CASES)} checks failed: {'; '.join(failed)}. Do not rely on this copy. "
            "Compare its hash with the original's; if they agree, reinstall numpy and scipy."
        )
    print(f"All {len(CASES)} checks passed.")


def source_hash() -> str | None:
    """Return a hash of the library's source. The folder's name and place and the line ends do not count."""
    from importlib.resources import files

    sources = sorted(_sources(files(__package__.rpartition(".")[0]), ""))
    text = "".join(f"{path}\0{source}\0" for path, source in sources)
    return hashlib.sha256(text.encode()).hexdigest() if sources else None


def _sources(folder: Any, prefix: str) -> Iterator[tuple[str, str]]:
    for entry in folder.iterdir():
        path = prefix + entry.name
        if path in DELETABLE or entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _sources(entry, f"{path}/")
        elif path.endswith(".py"):
            yield path, entry.read_text(encoding="utf-8")


def _fault(case: Callable[[], Pair]) -> str | None:
    try:
        found, expected = (np.asarray(values, dtype=np.float64) for values in case())
    except Exception as error:  # A broken host can raise anything, and the other verdicts still help.
        return f"{type(error).__name__}: {error}"
    if found.shape != expected.shape:
        return f"shape {found.shape}, expected {expected.shape}"
    errors = np.abs(found - expected)
    worst = int(errors.argmax())  # A NaN wins.
    if errors[worst] <= TOLERANCE:
        return None
    return f"value {worst} is {found[worst]:.12g}, expected {expected[worst]:.12g}"
