"""`python -m validation`. Each entry of `COMMANDS` is a module of this package."""

import sys
from collections.abc import Sequence

from refal.cli import dispatch

COMMANDS = {
    "reproduce": "rerun the papers' experiments and set the results beside the printed ones",
    "benchmark": "time refal beside its peers",
    "accelerations": "switch each step of the quick solver off, and report what it gains",
    "savings": "measure the labels that the default strategy saves, against other ways to ask",
    "estimate": "check the estimate of accuracy that suggest and predict print, against test sets",
    "screening": "measure the rows that find reads beside ASReview, and check its bound on recall",
    "embed": "run refal embed with real models, and measure what the default learns from their vectors",
    "tables": "read real tables as files and as frames, and measure the predictions",
    "agreement": "check refal's fits on the shipped tables against scikit-learn",
    "certifying": "judge real fits of scikit-learn's SVC with certify, and time it",
    "ports": "check that the oracle catches wrong ports and passes correct ones",
    "fast_port": "check that the oracle passes a fast port in C++, and catches each bug planted in it",
    "conventions": "run scikit-learn's estimator checks on SVM and KLR",
    "fuzz": "fit random awkward problems, each of which must be certified or refused",
    "mutate": "put small faults into the mathematics, each of which the tests must notice",
    "mutant_ports": "judge mutants of the papers' modules as ports, to find the oracle's gaps",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    description = "Check refal against the papers and against other programs."
    return dispatch("python -m validation", description, "validation", {"commands": COMMANDS}, argv)


if __name__ == "__main__":
    sys.exit(main())
