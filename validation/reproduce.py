"""`python -m validation reproduce`: rerun the papers, and fail on a figure far from the printed one."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

from refal.arrays import Array
from refal.errors import InputError
from refal.inputs import check_count

from . import hoi2006, li2015
from .datasets import MissingTableError, Source
from .findings import Finding

# A study is a module with `DATASETS` and `reproduce(tables, repeats, seed)`, which yields findings.
STUDIES = (li2015, hoi2006)
LARGEST_DISTANCE = 4.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation reproduce --datasets australian german"
    names = sorted({name for study in STUDIES for name in study.DATASETS})
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="a directory with the tables that are not shipped")
    add("--datasets", nargs="+", choices=names, default=names, metavar="NAME", help=f"of: {', '.join(names)}")
    add("--repeats", type=int, default=20, metavar="N", help="random splits (default: 20, as in the paper)")
    add("--seed", type=int, default=0, metavar="N", help="fixes every random choice (default: 0)")


def run(args: argparse.Namespace) -> int:
    check_count(args.repeats, "--repeats", minimum=2)
    if args.data and not args.data.is_dir():
        raise InputError(f"--data {args.data} is not a directory")
    findings = []
    for study in STUDIES:
        wanted = {name: source for name, source in study.DATASETS.items() if name in args.datasets}
        if tables := _load_available(wanted, args.data):
            for finding in study.reproduce(tables, args.repeats, args.seed):
                print(finding, end="\n\n", flush=True)
                findings.append(finding)
    if not findings:
        raise InputError("every data set was skipped, so nothing was checked")
    return judge(findings)


def judge(findings: Sequence[Finding]) -> int:
    """Print how far the cells are from the printed figures, and return 1 if a judged one is too far."""
    if reported := [finding for finding in findings if not finding.judged]:
        print("Reported only, since the source leaves the protocol open:")
        _summarise(reported)
    judged = [finding for finding in findings if finding.judged]
    if not judged:
        return 0
    if reported:
        print("\nJudged:")
    beyond = _summarise(judged)
    for place, distance in beyond.items():
        print(f"NOT REPRODUCED, at {distance:.1f}: {place}.")
    return 1 if beyond else 0


def _summarise(findings: Sequence[Finding]) -> dict[str, float]:
    """Print how many cells are near the printed figures, and return the distances of the others."""
    distances = {
        f"{finding.name}, {cell.dataset}, {cell.method}": abs(cell.distance)
        for finding in findings
        for cell in finding.cells
    }
    beyond = {place: distance for place, distance in distances.items() if not distance <= LARGEST_DISTANCE}
    worst = max(distances, key=distances.__getitem__)
    print(
        f"{len(distances) - len(beyond)} of {len(distances)} cells lie within {LARGEST_DISTANCE:g} combined "
        f"standard errors of the printed figure.\nThe farthest is at {distances[worst]:.1f}: {worst}."
    )
    return beyond


def _load_available(sources: Mapping[str, Source], extra_dir: Path | None) -> dict[str, tuple[Array, Array]]:
    tables = {}
    for name, source in sources.items():
        try:
            tables[name] = source.load(extra_dir)
        except MissingTableError as error:
            print(f"Skipped {name}: {error}.")
    if len(tables) < len(sources):
        print(flush=True)
    return tables
