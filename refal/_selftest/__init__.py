"""Problems whose answers are known by algebra. Every file here but `report` needs numpy alone.

A case is a name, the parts of what the code finds, and the known answer.
"""

from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from typing import Any

import numpy as np

Cases = Iterator[tuple[str, Any, list[Any]]]


def verdicts(forms: dict[str, Cases], hashes: dict[str, str]) -> Iterator[str]:
    """Yield a line for each case, and one for each file that no longer has its SHA-256."""
    for title, cases in forms.items():
        try:
            for name, parts, answer in cases:
                found, known = np.hstack(parts).astype(float), np.array(answer, float)
                ok = found.shape == known.shape and np.abs(found - known).max() <= 1e-10
                yield f"ok      {name}" if ok else f"FAILED  {name}: {found.tolist()}, not {known.tolist()}"
        except Exception as error:  # A broken copy can raise anything, and the other verdicts still help.
            yield f"FAILED  {title}: {error!r}"
    for path, original in hashes.items():
        file = files(__package__.rpartition(".")[0]) / path
        if file.is_file() and sha256(file.read_text("utf-8").encode()).hexdigest() != original:
            yield f"CHANGED {path}"
