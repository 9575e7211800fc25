"""The `refal` command. Each command in `COMMANDS` is a module of this package."""

from collections.abc import Sequence

from .dispatch import dispatch

COMMANDS = {
    "for people with a table": {
        "label": "label the rows of a table in the terminal, most useful first",
        "suggest": "say which rows of a table to label next",
        "predict": "predict a label for every row of a partly labelled table",
        "compare": "compare strategies on a labelled table, by simulated labelling",
    },
    "for authors of ports": {
        "check": "judge a port of refal's solvers, written in any language",
        "cases": "write the cases of refal check, with answers and tolerances, as JSON",
        "serve": "answer the requests of refal check, as a port does",
    },
    "for people who vendor or audit": {
        "vendor": "copy one method, or all of refal, into a new package that checks itself",
        "selftest": "check this copy of refal against known answers on this machine",
        "certify": "judge whether a LIBSVM model file is optimal for its training data",
    },
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    return dispatch("refal", "Active learning with every fit proved optimal.", __name__, COMMANDS, argv)
