"""`refal suggest`: which rows of a table to label next."""

import argparse
import csv
import sys

from .._base.messages import escape_controls
from ..files import Dataset
from ..inputs import check_count
from ..labels import Label
from ..learner import Query
from ..strategies import Random
from ..tables.cells import as_text
from . import labelling
from .labelling import DOUBT, doubted, names_a_file, ranks
from .terminal import progress_line, say

RANK = "refal_rank"
OWN_COLUMNS = ("row", "line", "predicted", "score")
TEXT, SHOWN = "text", 80  # The last column, and its most characters.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "A label that is empty, NA, N/A or ? is unlabelled. The rows are printed as CSV, best first:\n"
        "`row` counts data rows from 1, and `line` is where an editor shows the row in FILE.\n\n"
        "examples:\n  refal suggest mail.csv --label kind -k 10\n"
        "  refal suggest mail.csv --label kind --id sender --output round1.csv\n"
        "  refal suggest papers.csv --label relevant --find yes --output round1.csv\n"
        "  refal suggest photos.csv --label animal --features embeddings.npy"
    )
    parser.add_argument("-k", type=int, default=10, metavar="N", help="how many rows (default: 10)")
    labelling.add_labelling_arguments(parser, f"also write the table, with {RANK} and {DOUBT}, to a new file")
    parser.set_defaults(adds_labels=True)


def run(args: argparse.Namespace) -> int:
    check_count(args.k, "-k")
    table, learner = labelling.start(args)
    recorded = learner.draws
    with progress_line("Choosing rows"):
        query = learner.ask(args.k)
        rows = query.rows.tolist()
        can_predict = rows and len(learner.classes) > 1
        predicted = learner.predict_rows(query.rows).tolist() if can_predict else [""] * len(rows)
    say(labelling.model_report(learner, table), *query.notices)
    if args.output:
        columns = {RANK: ranks(table, rows), DOUBT: ranks(table, list(doubted(learner)))}
        labelling.write(table, {**columns, **labelling.round_columns(table, learner)}, args.output)
    elif learner.draws != recorded:
        say("These draws count for the bound only if you label them in a table that --output has written.")
    if names_a_file(args.output):
        advice = f" Sort it by {RANK}, fill in {table.label_column!r} there, and run suggest on it."
        say(f"Wrote {args.output}.{advice if rows else ''}")
    if not args.output or names_a_file(args.output):
        rule = learner.strategy.rule
        is_cold_start = rule.needs_two_classes and len(learner.classes) < 2
        say(f"Score: {(Random if is_cold_start else rule).score_meaning}.")
        _print_rows(table, query, predicted)
    return 0


def _print_rows(table: Dataset, query: Query, predicted: list[Label]) -> None:
    texts = table.texts
    own = [*OWN_COLUMNS, TEXT] if texts else OWN_COLUMNS
    names = [f"id_{name}" if name.lower() in own else as_text(name) for name in table.identifiers]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*own[:2], *names, *own[2:]])
    for row, label, score in zip(query.rows.tolist(), predicted, query.scores, strict=True):
        # A bare carriage return would end the row, and older csv modules do not quote one.
        named = [*(cells[row] for cells in table.identifiers.values()), table.spellings.get(label, "")]
        cells = [as_text(text).replace("\r\n", "\n").replace("\r", "\n") for text in named]
        shown = [_start_of(texts[row])] if texts else []
        writer.writerow([row + 1, table.lines[row], *cells, f"{score:.6g}", *shown])


def _start_of(text: str) -> str:
    """Return the start of a text as one line, escaped for terminals and spreadsheets."""
    line = " ".join(text.split())
    return as_text(escape_controls(line if len(line) <= SHOWN else line[: SHOWN - 1] + "…"))
