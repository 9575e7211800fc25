"""The caller's labels, and their models of one class against the rest.

Any text or whole number is a class; only None, NaN and empty text mean "unknown". Two classes need one model,
and its scores are a vector, not a matrix.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .errors import InputError
from .inputs import Array, Indices

Label = str | int | float | bool


def as_labels(y: Any, rows: int, name: str = "y") -> list[Label | None]:
    """Return y as a list of plain Python labels, by position, with None where a row is unlabelled."""
    if isinstance(y, np.ndarray) and y.dtype.kind in "US":
        y = np.where(y.astype(str) == "nan", "", y.astype(str))  # numpy spells NaN so in an array of text.
    if np.ma.isMaskedArray(y):
        y = y.tolist()
    if hasattr(type(y), "column_names"):  # A pyarrow table.
        y = list(zip(*y.to_pydict().values(), strict=True))
    if hasattr(y, "to_pylist"):  # numpy would turn the nulls of an Arrow dictionary into a class.
        y = y.to_pylist()
    cells = y if isinstance(y, np.ndarray) else np.asarray(y, dtype=object)
    if cells.shape not in ((rows,), (rows, 1)) and (cells.ndim, rows) != (0, 1):
        given = f"{len(cells)} labels" if cells.ndim == 1 else f"shape {cells.shape}"
        raise InputError(f"{name} has {given} for {rows} rows. Give a flat list with one label per row.")
    if cells.dtype.kind in "biu" or (cells.dtype.kind == "f" and np.isfinite(cells).all()):
        return cells.ravel().tolist()
    listed = enumerate(cells.ravel().tolist())
    return [cell or None if type(cell) is str else _label(cell, row, name) for row, cell in listed]


def _label(cell: Any, row: int, name: str) -> Label | None:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):  # pandas' markers
        return None
    if isinstance(cell, str):
        return cell or None
    if isinstance(cell, int | float) and abs(cell) != np.inf:
        return None if cell != cell else cell
    raise InputError(f"{name} has {cell!r} at row {row}. A label is text or a finite number.")


def check_order(X: Any, **per_row: Any) -> None:
    """Raise if a pandas argument has X's index in another order, since rows are paired by position."""
    for name, values in per_row.items():
        if hasattr(type(X), "iloc") and hasattr(type(values), "iloc"):
            check_index(X.index.tolist(), values, name, "X.index")


def check_index(index: list[Any], values: Any, name: str, index_name: str) -> None:
    """Raise if the index of these pandas values is `index` in another order."""
    own = values.index.tolist()
    if own != index and Counter(own) == Counter(index):
        raise InputError(
            f"The index of {name} is {index_name} in another order. Give {name}.loc[{index_name}] to pair "
            f"the rows by index, or {name}.to_numpy() to pair them by position."
        )


def sorted_classes(labels: Iterable[Label | None], name: str = "y") -> list[Label]:
    """Return the distinct labels in order."""
    classes: list[Any] = [label for label in dict.fromkeys(labels) if label is not None]
    texts = [label for label in classes if isinstance(label, str)]
    if 0 < len(texts) < len(classes):
        number = next(label for label in classes if not isinstance(label, str))
        raise InputError(
            f"{name} mixes text and numbers as labels, such as {texts[0]!r} and {number!r}. Use one kind, "
            "and None or NaN for a row with no label."
        )
    return sorted(classes)


def refuse_continuous(classes: Sequence[Label]) -> None:
    """Raise if y looks like a measurement, which would make a class of every row."""
    if len(classes) > 2 and any(isinstance(label, float) and label % 1 for label in classes):
        raise InputError("Unknown label type: y is continuous. Give classes as text or whole numbers.")


def one_against_rest(codes: Indices, classes: int) -> list[Array]:
    """Return the ±1 labels of each model.

    Parameters
    ----------
    codes : ndarray of shape (rows,)
        Each row's class, as 0, 1, 2, …
    classes : int
        How many there are. Two need one model, in which the later class is positive.

    Returns
    -------
    list of ndarray of shape (rows,)

    Examples
    --------
    >>> [y.tolist() for y in one_against_rest(np.array([0, 1, 1]), 2)]
    [[-1.0, 1.0, 1.0]]
    """
    return [np.where(codes == code, 1.0, -1.0) for code in ([1] if classes == 2 else range(classes))]


def side_by_side(per_model: Sequence[Any]) -> Any:
    """Return the one model's value, or all the models' along a last axis."""
    return per_model[0] if len(per_model) == 1 else np.stack(per_model, axis=-1)


def winners(scores: Array) -> Indices:
    """Return each row's predicted class. A decision value of exactly 0 is positive."""
    return (scores >= 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)


def margins(scores: Array) -> Array:
    """Return |f| for two classes; for more, half the gap between the two largest scores.

    Parameters
    ----------
    scores : ndarray of shape (rows,), or (rows, classes) for more than two
        Values of f.

    Returns
    -------
    ndarray of shape (rows,)

    Examples
    --------
    >>> margins(np.array([-2.0, 0.5])).tolist(), margins(np.array([[3.0, -1.0, 2.0]])).tolist()
    ([2.0, 0.5], [0.5])
    """
    if scores.ndim == 1:
        return np.abs(scores)
    top = np.partition(scores, -2, axis=1)
    return (top[:, -1] - top[:, -2]) / 2
