"""The order of labelling and the random draws, as a table keeps them for `--find`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..files import DRAW_COLUMN, ROUND_COLUMN, TARGET_COLUMN, Dataset, Sheet
from ..labels import Label
from ..learner import ActiveLearner
from ..tables.cells import label_key, unescape_cell

GROWN = "Rows were added or removed since the last round, so the bound on the recall starts again."
UNRECORDED = "These draws count for the bound only if you label them in a table that --output has written."
_DRAW = re.compile(r"(drawn|before) ([1-9][0-9]{0,9}) in ([1-9][0-9]{0,9}) rows", re.IGNORECASE)


class Search(NamedTuple):
    """The rounds that count for a target and the draws, by row, and their columns, ready to write."""

    rounds: dict[int, int]
    draws: dict[int, int]
    columns: dict[str, list[str]]
    has_grown: bool


def read_search(sheet: Sheet, labels: Sequence[Label | None], target: str) -> Search:
    """Every row is marked with what it was searched for, so that one which is added later can be told.

    Rounds say nothing of such a row, nor of another class than the one that they looked for. Draws serve
    every class.
    """
    numbers, sought = sheet.cells_or_blanks(ROUND_COLUMN), sheet.cells_or_blanks(TARGET_COLUMN)
    has_grown = sheet.find(TARGET_COLUMN) is not None and any(
        label is None and not unescape_cell(cell) for label, cell in zip(labels, sought, strict=True)
    )
    draws = _read_draws(sheet)
    if has_grown or draws is None:
        has_grown, numbers, draws = True, [""] * len(labels), {}
    sought = [unescape_cell(cell) or target for cell in sought]
    rounds = {}
    for row, cell in enumerate(numbers):
        if unescape_cell(cell) and label_key(sought[row]) == label_key(target):
            if not isinstance(number := label_key(cell), int) or not 0 < number < 2**31:
                problem = f"{unescape_cell(cell)!r} is no round; give 1, 2, 3 …, or leave it empty"
                raise sheet.refuse(row, sheet.find(ROUND_COLUMN) or 0, problem)
            rounds[row] = number
    cells = [draw_cell(draws.get(row), len(labels)) for row in range(len(labels))]
    return Search(
        rounds, draws, {ROUND_COLUMN: numbers, TARGET_COLUMN: sought, DRAW_COLUMN: cells}, has_grown
    )


def draw_cell(number: int | None, size: int) -> str:
    """Return a row's entry in the record of draws. It names the table's size, so that a change shows."""
    return f"{'drawn' if number > 0 else 'before'} {abs(number)} in {size} rows" if number else ""


def _read_draws(sheet: Sheet) -> dict[int, int] | None:
    """Return None if they were drawn from a table of another size."""
    draws, seen = {}, set()
    column = sheet.find(DRAW_COLUMN) or 0
    for row, cell in enumerate(map(unescape_cell, sheet.cells_or_blanks(DRAW_COLUMN))):
        if not cell:
            continue
        match = _DRAW.fullmatch(cell)
        if match and int(match[3]) != len(sheet.lines):
            return None
        number = int(match[2]) * (1 if match[1].lower() == "drawn" else -1) if match else 0
        if not 0 < abs(number) <= len(sheet.lines) or number in seen:
            problem = f"{cell!r} is not what refal wrote; put that back, or delete the column to start again"
            raise sheet.refuse(row, column, problem)
        draws[row] = number
        if number > 0:
            seen.add(number)
    return draws


def round_columns(table: Dataset, learner: ActiveLearner) -> dict[str, list[str]]:
    """Return the columns that keep the rounds and draws of `find`, the present ones too."""
    if (target := learner.strategy.settings.get("target")) is None:
        return {}
    spelling = table.spellings.get(target, str(target))
    columns = read_search(table.sheet, table.labels, spelling).columns
    for row, number in learner.rounds.items():
        columns[ROUND_COLUMN][row], columns[TARGET_COLUMN][row] = str(number), spelling
    for row, number in learner.draws.items():
        columns[DRAW_COLUMN][row] = draw_cell(number, len(table.labels))
    return columns
