"""`refal selftest`: does this copy give the known answers on this machine?"""

import argparse

from .._selftest.report import selftest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 0 if every check passes, and 1 if any fails."


def run(args: argparse.Namespace) -> int:
    selftest()
    return 0
