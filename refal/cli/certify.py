"""`refal certify`: judge a LIBSVM model file against its training data."""

import argparse
import itertools
import math
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, RefalWarning
from ..files.libsvm import read_libsvm
from ..files.source import Source, read_source
from ..inputs import check_number
from ..oracle import PROFILES
from ..oracle.fitted.libsvm import SIX_DIGITS, Data, ModelFile, judge_file, parse_model
from .terminal import progress_line

EXIT_STATUS = {"pass": 0, "fail": 1, "inconclusive": 2}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "exit status: 0 for a pass, 1 for a failure, 2 if it is inconclusive or the input cannot be used\n\n"
        "example:\n  svm-train -c 10 -w1 5 -w-1 2 train.txt train.model\n"
        "  refal certify -c 10 -w1 5 -w-1 2 train.txt train.model"
    )
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="the LIBSVM file that svm-train read; MODEL may come first")
    add("model", type=Path, nargs="?", metavar="MODEL", help="the file that it wrote (default: DATA.model)")
    add("-c", type=float, default=1.0, metavar="COST", help="as given to svm-train (default: 1)")
    weight = "a class's weight, as given to svm-train: -w1 5 -w-1 2"
    add("-w", nargs=2, type=float, action="append", default=[], metavar=("LABEL", "WEIGHT"), help=weight)
    add("-g", type=float, metavar="GAMMA", help="gamma in full, where MODEL has only six digits of it")
    unused = "svm-train's other options, with -h 0, -h 1 and -q, are passed over"
    add(*(f"-{letter}" for letter in "stdrnpmeb"), type=float, metavar="N", help=unused)
    add("-q", action="store_true", help=argparse.SUPPRESS)
    add("-v", help=argparse.SUPPRESS)
    add("--profile", choices=PROFILES, default="practical", help="how exact the fit is (default: practical)")
    add("--encoding", default="utf-8", metavar="NAME", help="of both files (default: utf-8)")
    parse = parser.parse_known_args

    def parse_as_svm_train(args: Sequence[str], namespace: Any = None) -> Any:
        # With a value, -h is svm-train's shrinking, which is as unused as -m. Alone, it asks for help.
        pairs = itertools.pairwise([*args, ""])
        args = ["-m" if word == "-h" and value.isdigit() else word for word, value in pairs]
        # argparse cannot take a value that is joined to its option, and then a second one.
        parts = (["-w", word[2:]] if re.fullmatch(r"-w[-+]?\d+", word) else [word] for word in args)
        namespace, rest = parse([word for part in parts for word in part], namespace)
        if namespace.model is None and rest and not rest[0].startswith("-"):  # An option parted the files.
            namespace.model = Path(rest.pop(0))
        return namespace, rest

    parser.parse_known_args = parse_as_svm_train  # type: ignore[method-assign, assignment]


def run(args: argparse.Namespace) -> int:
    if args.v:
        raise InputError("with -v, svm-train cross-validates and writes no model; train again without it")
    with progress_line("Reading the files"):
        table = read_source(args.data, args.encoding)
        source = read_source(args.model or Path(f"{args.data.name}.model"), args.encoding)
        if re.match(r"\s*[a-z_]+_type ", table.text):  # A model's first line.
            table, source = source, table
        model = _with_gamma(parse_model(source.name, source.text), args.g)
        costs = _costs(model, args.c, args.w)
        data, lines = _read_data(table)
    with progress_line("Judging the model"):
        verdict = judge_file(model, data, costs, PROFILES[args.profile])
    print(verdict)
    for row in sorted({check.row for check in verdict.checks if check.row is not None}):
        print(f"Row {row} is line {lines[row]} of {table.name}.")
    print(f"{len(lines)} rows, {len(model.labels)} classes, {len(model.vectors)} support vectors.")
    if verdict.checks:
        _compare_costs(model, costs)
    return EXIT_STATUS[verdict.status]


def _read_data(source: Source) -> tuple[Data, list[int]]:
    """Return the training data, and each row's line."""
    sheet, X, index_base = read_libsvm(source)
    labels = []
    for line, cell in zip(sheet.lines, sheet.cells(0), strict=True):
        try:
            labels.append(float(cell))
        except ValueError:
            raise InputError(
                f"{sheet.name}, line {line}: the label {cell[:40]!r} is not a number; give the file that "
                "svm-train read"
            ) from None
    return Data(X, np.array(labels), index_base), sheet.lines


def _with_gamma(model: ModelFile, gamma: float | None) -> ModelFile:
    if gamma is None or model.kernel not in ("poly", "rbf"):
        return model
    if gamma and not math.isclose(gamma, model.gamma, rel_tol=SIX_DIGITS):
        raise InputError(f"-g is {gamma:g}, but {model.name} has gamma {model.gamma:g}; leave out -g")
    # To svm-train, 0 means the default. Debian's rounds -g to float32, so more digits in the file are right.
    return model._replace(gamma=gamma) if gamma and float(f"{model.gamma:g}") == model.gamma else model


def _costs(model: ModelFile, cost: float, weights: list[list[float]]) -> dict[int, float]:
    """Return each label's cost. As in svm-train, weights multiply, and that of an absent label is unused."""
    costs = dict.fromkeys(model.labels, check_number(cost, "-c"))
    for label, weight in weights:
        if label in costs:
            costs[int(label)] *= check_number(weight, f"-w{label:g}", zero=True)
        else:
            warnings.warn(f"-w{label:g} is unused: the labels are {model.labels}", RefalWarning, stacklevel=1)
    return costs


def _compare_costs(model: ModelFile, costs: dict[int, float]) -> None:
    """Print a hint if the coefficients suggest a forgotten -c or -w, the likeliest cause of a failure."""
    codes = np.array([vector.code for vector in model.vectors])
    for code, (label, cost) in enumerate(costs.items()):
        sizes = np.abs(model.dual_coef[:, codes == code])
        largest = sizes.max(initial=0.0)
        is_bound = largest > cost or np.count_nonzero(sizes == largest) > 1
        if is_bound and not math.isclose(cost, largest, rel_tol=SIX_DIGITS):
            print(
                f"Label {label} was judged at the cost {cost:g}, and its largest coefficient is {largest:g}. "
                "Check that -c and -w are those given to svm-train."
            )
            return
