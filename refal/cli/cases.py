"""`refal cases`: write the oracle's cases to a file."""

import argparse
from pathlib import Path

from ..errors import InputError
from ..inputs import check_count
from ..oracle.cases import stored_cases, write_new
from .terminal import progress_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  refal cases cases.json"
    parser.add_argument("file", type=Path, metavar="FILE", help="the JSON file to make; it must not exist")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the fresh cases (default: 0)")
    parser.add_argument("--quick", action="store_true", help="only the small cases, in about 1 MB")


def run(args: argparse.Namespace) -> int:
    with progress_line("Solving the cases"):
        document = stored_cases(check_count(args.seed, "--seed", minimum=0), args.quick)
    try:
        with progress_line("Writing the cases"):
            write_new(args.file, document)
    except FileExistsError:
        raise InputError(f"{args.file} exists; remove it, or give another name") from None
    print(f"Wrote {len(document['cases'])} cases to {args.file} ({args.file.stat().st_size:,} bytes).")
    return 0
