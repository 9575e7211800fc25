"""The order of labelling, as a table keeps it for `--find`."""

from collections.abc import Sequence
from typing import NamedTuple

from ..labels import Label
from ..learner import ActiveLearner
from ..tables import Table
from ..tables.cells import meaning, plain
from ..tables.sheet import Sheet
from ..tables.table import ROUND_COLUMN, TARGET_COLUMN

GROWN = "Rows were added since the last round, so the bound on the recall starts again."


class Search(NamedTuple):
    """The rounds that count for a target, by row, and the two columns as they are to be written."""

    rounds: dict[int, int]
    columns: dict[str, list[str]]
    has_grown: bool


def read_search(sheet: Sheet, labels: Sequence[Label | None], target: str) -> Search:
    """Every row is marked with what it was searched for, so that one which is added later can be told.

    Rounds say nothing of such a row, nor of another class than the one that they looked for.
    """
    numbers, sought = sheet.cells_or_blanks(ROUND_COLUMN), sheet.cells_or_blanks(TARGET_COLUMN)
    has_grown = sheet.find(TARGET_COLUMN) is not None and any(
        label is None and not plain(cell) for label, cell in zip(labels, sought, strict=True)
    )
    numbers, sought = [""] * len(labels) if has_grown else numbers, [plain(cell) or target for cell in sought]
    rounds = {}
    for row, cell in enumerate(numbers):
        if plain(cell) and meaning(sought[row]) == meaning(target):
            if not isinstance(number := meaning(cell), int) or not 0 < number < 2**31:
                problem = f"{plain(cell)!r} is no round; give 1, 2, 3 …, or leave it empty"
                raise sheet.refuse(row, sheet.find(ROUND_COLUMN) or 0, problem)
            rounds[row] = number
    return Search(rounds, {ROUND_COLUMN: numbers, TARGET_COLUMN: sought}, has_grown)


def round_columns(table: Table, learner: ActiveLearner) -> dict[str, list[str]]:
    """Return the columns that keep the rounds of `find`, the present one too. Other strategies have none."""
    if (target := learner.strategy.settings.get("target")) is None:
        return {}
    spelling = table.spellings.get(target, str(target))
    columns = read_search(table.sheet, table.labels, spelling).columns
    for row, number in learner.rounds.items():
        columns[ROUND_COLUMN][row], columns[TARGET_COLUMN][row] = str(number), spelling
    return columns
