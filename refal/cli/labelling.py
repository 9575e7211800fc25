"""What `label`, `suggest` and `predict` share: a learner whose whole state is a table."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from .._base.messages import align
from ..errors import ConvergenceError, InputError
from ..files import Dataset, check_new_path, read, write_table
from ..inputs import check_choice, check_count
from ..labels import Label
from ..learner import ActiveLearner
from ..learner.assessment import MIN_LABELS, RARE
from ..learner.confusion import format_label
from ..learner.doubts import DISPUTED
from ..strategies import DEFAULT, NAMES, Strategy, strategy
from ..tables.cells import label_key, unescape_cell
from .rounds import GROWN, read_search
from .table_options import add_table_arguments, table_settings
from .terminal import progress_line, say

WITHOUT_HISTORY = [name for name in NAMES if not strategy(name).rule.needs_history]
DOUBT = "refal_doubt"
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
    if not args.classes and len(first) > max(10, len(table.labels) / 4):
        raise InputError(
            f"column {table.label_column!r} has {len(first)} different values in {len(table.labels)} rows, "
            "too many to be classes; name the column of labels with --label, or list them with --classes"
        )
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
        say(*[GROWN] * search.has_grown)
    if skipped:
        say(f"Skipped: {len(skipped)} marked {skip!r}, which is no class.")
    if len(first) > 1 and (unseen := [str(c) for c in table.classes if c not in first and c != skip]):
        say(f"Never predicted until a row has that label: {', '.join(unseen)}.")
    return learner


def _target(table: Dataset, args: argparse.Namespace) -> Label:
    """Return the class that --find names. Before a row has it, that is what its cell would be read as."""
    if not unescape_cell(args.find) or (args.skip and label_key(args.find) == label_key(args.skip)):
        raise InputError(f"--find {args.find!r} is no class; name the label of the rows to look for")
    if (known := table.find_label(args.find)) is not None:
        return known
    if args.classes:
        check_choice(args.find, "--find", table.spellings.values())
    is_text = isinstance(label_key(args.find), str) or any(isinstance(label, str) for label in table.classes)
    return unescape_cell(args.find) if is_text else label_key(args.find)


def _strategy(name: str, max_pool: int | None) -> Strategy:
    if name == "find":
        raise InputError("--strategy find needs a class to look for; give --find LABEL in its place")
    check_choice(name, "--strategy", NAMES)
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
def model_report(learner: ActiveLearner) -> str:
    """Return which model predicts, and how good it probably is."""
    model = f"Model: {learner.strategy.model}.\n" if _can_assess(learner) else ""
    return f"Strategy: {learner.strategy.name}. {model}{assessment_report(learner)}"


def assessment_report(learner: ActiveLearner) -> str:
    """Return how good the model probably is."""
    is_default = learner.strategy.name == DEFAULT
    if not _can_assess(learner):
        hint = f"\n{FIND_HINT}" if is_default and len(learner.labels) >= MIN_LABELS else ""
        return f"There is no model until two classes have a label.{hint}"
    try:
        told = learner.assess()
    except ConvergenceError as error:  # The result itself rests on a certified fit, so it is kept.
        return f"Its accuracy could not be estimated. {error}"
    if is_default and told.rare:
        return f"{told}\nClass {format_label(told.rare[0])} has under {RARE:.0%} of the rows. {FIND_HINT}"
    return str(told)


def _can_assess(learner: ActiveLearner) -> bool:
    return len(learner.classes) > 1 or learner.strategy.name == "find"


@progress_line("Checking the labels")
def doubted(learner: ActiveLearner) -> dict[int, Label]:
    """Return the rows whose label the other labels dispute, worst first, each with the class they give it."""
    labels = learner.labels
    try:
        doubts = learner.doubts(max(1, len(labels)))
    except ConvergenceError as error:  # As in `model_report`.
        say(f"The labels could not be checked. {error}")
        return {}
    entries = zip(doubts.rows.tolist(), doubts.scores, doubts.predicted.tolist(), strict=True)
    return {row: other for row, score, other in entries if score > DISPUTED and other != labels[row]}


def say_disputed(table: Dataset, disputed: dict[int, Label]) -> None:
    """Name the worst rows by number and identifier, since an editor's line is not a spreadsheet's row."""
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
    """Write the table. Progress would be written over it in a terminal or a pager, so only a file has any."""
    to_file = names_a_file(output) or (sys.stdout.seekable() and not sys.stdout.isatty())
    with progress_line("Writing the table") if to_file else nullcontext():
        write_table(table, columns, output)


def names_a_file(output: Path | None) -> bool:
    return output is not None and str(output) != "-"
