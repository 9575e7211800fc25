"""The order of labelling, as a table keeps it for `--find`."""

from ..labels import Label
from ..learner import ActiveLearner
from ..tables import Table
from ..tables.cells import meaning, plain
from ..tables.table import ROUND_COLUMN, TARGET_COLUMN
from .terminal import say


def read_rounds(table: Table, target: Label) -> dict[int, int]:
    """Return each row's round. Rounds that looked for another class say nothing of this one."""
    sheet, rounds = table.sheet, {}
    if (column := sheet.find(ROUND_COLUMN)) is None:
        return {}
    if _has_grown(table):
        say("Rows were added since the last round, so the bound on the recall starts again.")
        return {}
    for row, (cell, sought) in enumerate(zip(sheet.cells(column), _cells(table, TARGET_COLUMN), strict=True)):
        if plain(cell) and (not plain(sought) or meaning(sought) == meaning(str(target))):
            number = meaning(cell)
            if type(number) is not int or not 0 < number < 2**31:
                problem = f"{plain(cell)!r} is no round; give 1, 2, 3 …, or leave it empty"
                raise sheet.refuse(row, column, problem)
            rounds[row] = number
    return rounds


def round_column(table: Table, learner: ActiveLearner) -> dict[str, list[object]]:
    """Return the columns that keep the rounds of `find`, and what each row was searched for."""
    if (target := learner.strategy.settings.get("target")) is None:
        return {}
    spelling = table.spellings.get(target, target)
    numbers = list[object]([""] * len(table.labels) if _has_grown(table) else _cells(table, ROUND_COLUMN))
    sought = list[object](plain(cell) or spelling for cell in _cells(table, TARGET_COLUMN))
    for row, number in learner.rounds.items():
        numbers[row], sought[row] = number, spelling
    return {ROUND_COLUMN: numbers, TARGET_COLUMN: sought}


def _has_grown(table: Table) -> bool:
    """Whether an unlabelled row has never been searched."""
    rows = zip(table.labels, _cells(table, TARGET_COLUMN), strict=True)
    is_marked = table.sheet.find(TARGET_COLUMN) is not None
    return is_marked and any(label is None and not plain(sought) for label, sought in rows)


def _cells(table: Table, name: str) -> list[str]:
    column = table.sheet.find(name)
    return [""] * len(table.labels) if column is None else table.sheet.cells(column)
