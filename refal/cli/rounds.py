"""The order of labelling, as a table keeps it for `--find`."""

from ..labels import Label
from ..learner import ActiveLearner
from ..tables import Table
from ..tables.cells import meaning, plain
from ..tables.table import ROUND_COLUMN, TARGET_COLUMN


def read_rounds(table: Table, target: Label) -> dict[int, int]:
    """Return each row's round. Rounds that looked for another class say nothing of this one."""
    sheet, rounds = table.sheet, {}
    if (column := sheet.find(ROUND_COLUMN)) is None:
        return {}
    for row, (cell, sought) in enumerate(zip(sheet.cells(column), _cells(table, TARGET_COLUMN), strict=True)):
        if plain(cell) and (not plain(sought) or meaning(sought) == meaning(str(target))):
            number = meaning(cell)
            if type(number) is not int or not 0 < number < 2**31:
                raise sheet.refuse(
                    row, column, f"{plain(cell)!r} is no round; give 1, 2, 3 …, or leave it empty"
                )
            rounds[row] = number
    return rounds


def round_column(table: Table, learner: ActiveLearner) -> dict[str, list[object]]:
    """Return the columns that keep the rounds of `find`, and what each looked for. Others have none."""
    target, rounds = learner.strategy.settings.get("target"), learner.rounds
    if target is None:
        return {}
    numbers, sought = list[object](_cells(table, ROUND_COLUMN)), list[object](_cells(table, TARGET_COLUMN))
    for row, number in rounds.items():
        numbers[row], sought[row] = number, table.spellings.get(target, target)
    return {ROUND_COLUMN: numbers, TARGET_COLUMN: sought}


def _cells(table: Table, name: str) -> list[str]:
    column = table.sheet.find(name)
    return [""] * len(table.labels) if column is None else table.sheet.cells(column)
