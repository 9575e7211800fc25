"""What `label`, `suggest` and `predict` share: options, a learner built from a table, and reports."""

import argparse
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from .._base.messages import align
from ..errors import ConvergenceError, InputError
from ..files import Dataset, Sheet, check_new_path, read, write_table
from ..files.reader import DRAW_COLUMN, ROUND_COLUMN, TARGET_COLUMN
from ..inputs import check_choice, check_count
from ..labels import Label
from ..learner import ActiveLearner
from ..learner.assessment import MIN_LABELS, RARE
from ..learner.confusion import format_label
from ..learner.held_out import DISPUTED
from ..strategies import DEFAULT, NAMES, Strategy, strategy
from ..tables.cells import label_key, unescape_cell
from .table_options import add_table_arguments, table_settings
from .terminal import progress_line, say

WITHOUT_HISTORY = [name for name in NAMES if not strategy(name).rule.needs_history]
DOUBT = "refal_doubt"  # The output column that ranks the suspected label errors.
FIND_HINT = "To collect the rows of a rare class, give --find LABEL."
ROWS_LISTED, IDENTIFIERS_LISTED = 10, 2


def add_labelling_arguments(parser: argparse.ArgumentParser, output_help: str) -> None:
    add_table_arguments(parser)
    add = parser.add_argument
    add("--output", "-o", type=Path, metavar="FILE", help=output_help)
    names = ", ".join(WITHOUT_HISTORY)
    add("--strategy", default=DEFAULT, metavar="NAME", help=f"one of: {names} (default: {DEFAULT})")
    add("--find", metavar="LABEL", help="look for the rows of this class, and say how many are found")
    add("--seed", type=int, default=0, metavar="N", help="fixes every random choice (default: 0)")
    add("--skip", metavar="LABEL", help="the word that marks a row as impossible to label, such as unsure")
    add("--max-pool", type=int, metavar="N", help="let a slow strategy work on a sample of N unlabelled rows")


def start(args: argparse.Namespace) -> tuple[Dataset, ActiveLearner]:
    """Check the options, read the table, say what was read, and tell a learner its labels."""
    if args.output:
        check_new_path(args.output)
    table, chosen = read_table(args)
    return table, learner_of(table, chosen, args)


def read_table(args: argparse.Namespace) -> tuple[Dataset, Strategy]:
    """Check the options, read the table, and say what was read. The strategy is that of --strategy."""
    chosen = _strategy(args.strategy, args.max_pool)
    if args.find is not None and args.strategy != DEFAULT:
        raise InputError("--find is a strategy of its own; leave out --strategy")
    check_count(args.seed, "--seed", minimum=0)
    if args.skip and args.classes:
        args.classes = [*args.classes, args.skip]
    with progress_line("Reading the table"):
        table = read(args.file, table_settings(args))
    say(*table.summary)
    return table, chosen


@progress_line("Preparing the rows")
def learner_of(table: Dataset, chosen: Strategy, args: argparse.Namespace) -> ActiveLearner:
    """Return a learner that has been told the table's labels."""
    skip = table.find_label(args.skip) if args.skip else None
    labels = {row: label for row, label in enumerate(table.labels) if label is not None}
    skipped = [row for row, label in labels.items() if label == skip]
    labels = {row: label for row, label in labels.items() if label != skip}
    first: dict[Label, int] = {}
    for row, label in labels.items():
        first.setdefault(label, row)
    if args.find is not None:
        chosen = strategy("find", target=_target(table, args))
    learner = ActiveLearner(table.encoded, strategy=chosen, seed=args.seed)
    # ALHS starts from one label per class, and counts each further label as a round. A strategy that
    # refuses a third class is told all at once, so that its message has every label's count.
    if chosen.multiclass or len(first) <= 2:
        learner.tell(list(first.values()), list(first))
    learner.tell(list(labels), list(labels.values()))
    learner.skip(skipped)
    if args.find is not None:
        search = read_search(table.sheet, table.labels, args.find)
        learner.rounds, learner.draws = search.rounds, search.draws
        if search.has_changed:
            say("Rows were added or removed since the last round, so the bound on the recall starts again.")
    if skipped:
        say(f"Skipped: {len(skipped)} marked {skip!r}, which is no class.")
    if len(first) > 1 and (unseen := [str(c) for c in table.classes if c not in first and c != skip]):
        say(f"Never predicted until a row has that label: {', '.join(unseen)}.")
    return learner


def _target(table: Dataset, args: argparse.Namespace) -> Label:
    """Return the class that --find names. If no row has it yet, read it as a cell would be read."""
    if not unescape_cell(args.find) or (args.skip and label_key(args.find) == label_key(args.skip)):
        raise InputError(f"--find {args.find!r} is no class; name the label of the rows to look for")
    if (known := table.find_label(args.find)) is not None:
        return known
    if args.classes:
        check_choice(args.find, "--find", table.spellings.values())
    is_text = isinstance(label_key(args.find), str) or any(isinstance(label, str) for label in table.classes)
    return unescape_cell(args.find) if is_text else label_key(args.find)


def _strategy(name: str, max_pool: int | None) -> Strategy:
    if name not in NAMES:
        raise InputError(f"--strategy {name!r} is none of {', '.join(WITHOUT_HISTORY)}. {FIND_HINT}")
    chosen = strategy(name)
    if chosen.rule.needs_history:
        raise InputError(
            f"--strategy {name} depends on its earlier queries, and a file holds only the labels; use it "
            f"from Python with ActiveLearner.save and load, or choose from: {', '.join(WITHOUT_HISTORY)}"
        )
    if max_pool is None:
        return chosen
    if "max_pool" not in chosen.settings:
        raise InputError(f"--strategy {name} has no limit on the pool; leave out --max-pool")
    return chosen.configured(max_pool=check_count(max_pool, "--max-pool"))


@progress_line("Assessing the model")
def model_report(learner: ActiveLearner, table: Dataset) -> str:
    """Return which model predicts, and how good it probably is."""
    model = f"Model: {learner.strategy.model}.\n" if _can_assess(learner) else ""
    return f"Strategy: {learner.strategy.name}. {model}{assessment_report(learner, table)}"


def assessment_report(learner: ActiveLearner, table: Dataset) -> str:
    """Return how good the model probably is."""
    if "target" in learner.strategy.settings and (word := _never_asked(learner, table)):
        return (
            f"No recall is stated: every row has a label, and --find asked for no row labelled {word!r}. "
            f"If that means not yet screened, give --unlabelled={shlex.quote(word)}"
        )
    is_default = learner.strategy.name == DEFAULT
    if not _can_assess(learner):
        hint = f"\n{FIND_HINT}" if is_default and len(learner.labels) >= MIN_LABELS else ""
        return f"There is no model until two classes have a label.{hint}"
    try:
        assessment = learner.assess()
    except ConvergenceError as error:  # Only the estimate failed, so the command's output is still valid.
        return f"Its accuracy could not be estimated. {error}"
    if is_default and assessment.rare:
        rare = format_label(assessment.rare[0])
        return f"{assessment}\nClass {rare} has under {RARE:.0%} of the rows. {FIND_HINT}"
    return str(assessment)


def _never_asked(learner: ActiveLearner, table: Dataset) -> str | None:
    """In a table with no row left, return the commonest other label that no row with a round has."""
    if None in table.labels:
        return None
    rounds = table.sheet.cells_or_blanks(ROUND_COLUMN)
    asked = {label for label, cell in zip(table.labels, rounds, strict=True) if cell.strip()}
    asked.add(table.find_label(str(learner.strategy.settings["target"])))
    asked.add(table.find_label(table.settings.skip or ""))
    others = [label for label in table.classes if label not in asked and label in table.labels]
    return table.spellings[max(others, key=table.labels.count)] if others else None


def _can_assess(learner: ActiveLearner) -> bool:
    return len(learner.classes) > 1 or "target" in learner.strategy.settings


@progress_line("Checking the labels")
def doubted(learner: ActiveLearner) -> dict[int, Label]:
    """Return the probably mislabelled rows, worst first, each with the class that other labels predict."""
    labels = learner.labels
    try:
        doubts = learner.doubts(max(1, len(labels)))
    except ConvergenceError as error:  # As in `assessment_report`.
        say(f"The labels could not be checked. {error}")
        return {}
    entries = zip(doubts.rows.tolist(), doubts.scores, doubts.predicted.tolist(), strict=True)
    return {row: other for row, score, other in entries if score > DISPUTED and other != labels[row]}


def say_disputed(table: Dataset, disputed: dict[int, Label]) -> None:
    """List the most disputed rows, by number and identifier."""
    if not disputed:
        return
    names = list(table.identifiers)[:IDENTIFIERS_LISTED]
    rows = [["row", *names, table.label_column, "model"]] + [
        [row + 1, *(table.identifiers[name][row] for name in names), table.labels[row], other]
        for row, other in list(disputed.items())[:ROWS_LISTED]
    ]
    say(f"Labels in {table.name} that the model disagrees with: {len(disputed)}. Worst first, as in {DOUBT}:")
    say(align([list(map(format_label, cells)) for cells in rows], text_columns=len(rows[0])))


def ranks(table: Dataset, rows: Sequence[int]) -> list[int | None]:
    """Return a column with 1 at the first of these rows, 2 at the next, and empty cells elsewhere."""
    rank = {row: place for place, row in enumerate(rows, 1)}
    return [rank.get(row) for row in range(len(table.labels))]


def write(table: Dataset, columns: Mapping[str, Sequence[object]], output: Path | None) -> None:
    """Write the table. Show progress only for a file, since on a terminal it would overwrite the rows."""
    to_file = names_a_file(output) or (sys.stdout.seekable() and not sys.stdout.isatty())
    with progress_line("Writing the table") if to_file else nullcontext():
        write_table(table, columns, output)


def names_a_file(output: Path | None) -> bool:
    return output is not None and str(output) != "-"


_DRAW = re.compile(r"(drawn|before) ([1-9][0-9]{0,9}) in ([1-9][0-9]{0,9}) rows", re.IGNORECASE)


class Search(NamedTuple):
    """The state of --find for one target class, as a table stores it."""

    rounds: dict[int, int]  # By row, the round in which it was asked for this target.
    draws: dict[int, int]  # By row, j for the j-th random draw, or −j if it was answered before that draw.
    columns: dict[str, list[str]]  # The cells to write back, by column name.
    has_changed: bool  # Rows were added or removed, so the rounds and draws were reset.


def read_search(sheet: Sheet, labels: Sequence[Label | None], target: str) -> Search:
    """Return the rounds and draws that a table keeps for --find.

    Every row records the target that it was searched for, so a row without one was added later, and the
    search starts again. A round counts only for its own target, and a draw for every target.
    """
    numbers, targets = sheet.cells_or_blanks(ROUND_COLUMN), sheet.cells_or_blanks(TARGET_COLUMN)
    has_changed = sheet.find(TARGET_COLUMN) is not None and any(
        label is None and not unescape_cell(cell) for label, cell in zip(labels, targets, strict=True)
    )
    draws = _read_draws(sheet)
    if has_changed or draws is None:
        has_changed = True
        numbers, draws = [""] * len(labels), {}
    targets = [unescape_cell(cell) or target for cell in targets]
    rounds = {}
    for row, cell in enumerate(numbers):
        if unescape_cell(cell) and label_key(targets[row]) == label_key(target):
            if not isinstance(number := label_key(cell), int) or not 0 < number < 2**31:
                problem = f"{unescape_cell(cell)!r} is no round; give 1, 2, 3 …, or leave it empty"
                raise sheet.refuse(row, sheet.find(ROUND_COLUMN) or 0, problem)
            rounds[row] = number
    cells = [draw_cell(draws.get(row), len(labels)) for row in range(len(labels))]
    columns = {ROUND_COLUMN: numbers, TARGET_COLUMN: targets, DRAW_COLUMN: cells}
    return Search(rounds, draws, columns, has_changed)


def draw_cell(number: int | None, size: int) -> str:
    """Format a value of `Search.draws` as a cell. The table's size is there to detect a change of rows."""
    return f"{'drawn' if number > 0 else 'before'} {abs(number)} in {size} rows" if number else ""


def _read_draws(sheet: Sheet) -> dict[int, int] | None:
    """Return `Search.draws`, or None if they were drawn from a table of another size."""
    draws, seen = {}, set()
    for row, cell in enumerate(map(unescape_cell, sheet.cells_or_blanks(DRAW_COLUMN))):
        if not cell:
            continue
        match = _DRAW.fullmatch(cell)
        if match and int(match[3]) != len(sheet.lines):
            return None
        number = int(match[2]) * (1 if match[1].lower() == "drawn" else -1) if match else 0
        if not 0 < abs(number) <= len(sheet.lines) or number in seen:
            problem = f"{cell!r} is not what refal wrote; put that back, or delete the column to start again"
            raise sheet.refuse(row, sheet.find(DRAW_COLUMN) or 0, problem)
        draws[row] = number
        if number > 0:
            seen.add(number)
    return draws


def round_columns(table: Dataset, learner: ActiveLearner) -> dict[str, list[str]]:
    """Return the columns that keep the rounds and draws of --find, including the present ones."""
    if (target := learner.strategy.settings.get("target")) is None:
        return {}
    spelling = table.spellings.get(target, str(target))
    columns = read_search(table.sheet, table.labels, spelling).columns
    for row, number in learner.rounds.items():
        columns[ROUND_COLUMN][row], columns[TARGET_COLUMN][row] = str(number), spelling
    for row, number in learner.draws.items():
        columns[DRAW_COLUMN][row] = draw_cell(number, len(table.labels))
    return columns
