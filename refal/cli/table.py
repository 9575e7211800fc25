"""Read a labelled CSV file: a header, columns of numbers and one column of labels."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..labels import Label, sorted_classes

UNLABELLED = {"", "?", "na", "n/a", "nan"}


@dataclass(frozen=True)
class Table:
    """A file's features and labels, with the names of the columns that were used and left out."""

    X: Array
    labels: list[Label]
    label_column: str
    feature_columns: list[str]
    row_number_columns: list[str]

    @property
    def classes(self) -> list[Label]:
        """The distinct labels, in order."""
        return sorted_classes(self.labels)

    def find_label(self, text: str) -> Label | None:
        """The class that `text` is a spelling of, if there is one."""
        return next((label for label in self.classes if _meaning(str(label)) == _meaning(text)), None)


def read_table(path: Path, label_column: str | None = None) -> Table:
    """Read `path`. By default the labels are in the column named "label", or else in the last."""
    (header_line, header), *rows = _read_rows(path)
    target = _label_position(path, header, label_column)
    columns = [i for i in range(len(header)) if i != target]
    X = np.empty((len(rows), len(columns)))

    def refuse(line: int, column: int, problem: str) -> InputError:
        return InputError(f"{path}, line {line}, column {column + 1} ({header[column]!r}): {problem}")

    for i, (line, cells) in enumerate(rows):
        if len(cells) != len(header):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells, but the header on line {header_line} has "
                f"{len(header)}; give every row one cell for each column"
            )
        if cells[target].casefold() in UNLABELLED:
            raise refuse(line, target, "the label is missing; fill it in or remove the row")
        for j, column in enumerate(columns):
            if (number := _number(cells[column])) is None:
                found = repr(cells[column]) if cells[column] else "an empty cell"
                raise refuse(
                    line, column, f"{found} is not a finite number; correct it, or remove the column"
                )
            X[i, j] = number

    labels = [cells[target] for _, cells in rows]
    if all(_number(header[i]) is not None for i in columns) and (
        _number(header[target]) is not None or _meaning(header[target]) in map(_meaning, labels)
    ):
        raise InputError(f"{path}, line {header_line} holds data; put a line of column names above it")

    # In a table sorted by class, a running row number would give the labels away.
    running = (np.diff(X, axis=0) == 1).all(axis=0)
    running &= not running.all()
    names = np.array([header[i] for i in columns])
    return Table(
        X[:, ~running], _unify(labels), header[target], names[~running].tolist(), names[running].tolist()
    )


def _read_rows(path: Path) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line that it begins on."""
    rows, line = [], 1
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, skipinitialspace=True, strict=True)
            for cells in reader:
                if any(stripped := [cell.strip() for cell in cells]):
                    rows.append((line, stripped))
                line = reader.line_num + 1
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from error
    except csv.Error as error:
        raise InputError(
            f'{path}, line {line}: {error}; check its quotes, or save it as "CSV UTF-8"'
        ) from error
    if len(rows) < 2:
        raise InputError(f"{path} has no data; it needs a line of column names and then a line for each row")
    return rows


def _label_position(path: Path, header: list[str], wanted: str | None) -> int:
    if len(header) < 2:
        raise InputError(
            f"{path} must begin with two or more column names, separated by commas, not {header[0]!r}"
        )
    name = "label" if wanted is None else wanted.strip()
    matches = [i for i, column in enumerate(header) if column == name]
    matches = matches or [i for i, column in enumerate(header) if column.casefold() == name.casefold()]
    if len(matches) > 1:
        raise InputError(f"{path} has {len(matches)} columns named {name!r}; rename all but the labels")
    if not matches and wanted is not None:
        raise InputError(f"{path} has no column {wanted!r}; give --label one of: {', '.join(header)}")
    return matches[0] if matches else len(header) - 1


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _meaning(text: str) -> Label:
    """What all spellings of a label share: `Spam` and `spam`, or `1`, `1.0` and `+1`."""
    number = _number(text)
    if number is None:
        return text.strip().casefold()
    return int(number) if number.is_integer() else number


def _unify(labels: list[str]) -> list[Label]:
    """Numbers if every label is one, and otherwise each class's first spelling."""
    meanings = [_meaning(label) for label in labels]
    if not any(isinstance(meaning, str) for meaning in meanings):
        return meanings
    spelling: dict[Label, Label] = {}
    return [spelling.setdefault(meaning, label) for meaning, label in zip(meanings, labels, strict=True)]
