"""LIBSVM text: on each line a label, then index:value pairs."""

import re
from array import array
from itertools import islice

import numpy as np
import scipy

from .._numerics.arrays import Matrix
from ..errors import InputError
from ..inputs import LARGEST
from ..tables.table import check_size
from .sheet import Sheet
from .source import MOST_ROWS, MOST_SPARSE_COLUMNS, Source, text_lines

_LOOKS_LIKE = re.compile(r"\s*([^\s,;:]+\s+)?(qid:\d+\s+)?\d+:[^\s:]+(\s|$)")
_PAIRS = re.compile(r"(?:[0-9]{1,18}:[^\s:_]+(?:\s+|$))*")


def is_libsvm(source: Source) -> bool:
    """Whether there are pairs on the first line that holds more than a label."""
    lines = (line.partition("#")[0].strip() for line in islice(text_lines(source.text), 1000))
    return bool(_LOOKS_LIKE.match(next((line for line in lines if re.search(r"[\s,;:]", line)), "")))


def read_libsvm(source: Source, width: int | None = None, base: int = 1) -> tuple[Sheet, Matrix, int]:
    """Return the labels as a sheet, X and the first index. A second file is given `width` and `base`."""
    labels, lines = [], []
    indices, values = array("q"), array("d")
    ends = [0]
    for line, text in enumerate(text_lines(source.text), 1):
        words = text.partition("#")[0].split()
        if not words:
            continue
        labels.append("" if ":" in words[0] else words.pop(0))
        pairs = " ".join(words[1:] if words and words[0].startswith("qid:") else words)
        parts = pairs.replace(":", " ").split()
        try:
            if not _PAIRS.fullmatch(pairs):
                raise ValueError
            row = dict(zip(map(int, parts[::2]), map(float, parts[1::2]), strict=True))
        except ValueError:
            raise InputError(
                f"{source.name}, line {line}: {text.strip()[:60]!r} is not LIBSVM text; write a label and "
                "then pairs such as 3:0.5, with decimal points"
            ) from None
        if 2 * len(row) < len(parts):
            raise InputError(f"{source.name}, line {line}: an index is repeated; give each one once")
        indices.extend(row)
        values.extend(row.values())
        lines.append(line)
        ends.append(len(values))
        check_size(source.name, len(lines), MOST_ROWS, "rows")
    if not lines:
        raise InputError(f"{source.name} has no data; it needs a line for each row")
    index, data = np.array(indices, dtype=np.int64), np.array(values)
    if width is None:
        base = int(index.min(initial=1))
        width = int(index.max(initial=1)) + 1 - base
    index -= base
    for bad, problem in (
        (index < 0, "index 0, but the first file counts from 1; number the features of both alike"),
        (index >= MOST_SPARSE_COLUMNS, f"an index is past the limit of {MOST_SPARSE_COLUMNS:,}; renumber"),
        (~(np.abs(data) <= LARGEST), f"a value is not a finite number of at most {LARGEST:g}; correct it"),
    ):
        if bad.any():
            line = lines[int(np.searchsorted(ends, bad.argmax(), side="right")) - 1]
            raise InputError(f"{source.name}, line {line}: {problem}")
    notes = [f"Features: {width}, in LIBSVM text, counted from {base}."]
    if beyond := int((index >= width).sum()):
        notes.append(f"Left out: {beyond} values of features that the first file does not have.")
    shape = len(lines), max(width, int(index.max(initial=0)) + 1)
    X = scipy.sparse.csr_array((data, index, ends), shape=shape)[:, :width]
    X.sort_indices()
    sheet = Sheet(source.name, ["label"], [["\0".join(labels)]], len(lines), lines, notes=tuple(notes))
    return sheet, X, base
