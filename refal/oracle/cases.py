"""Test cases for ports (other implementations of refal), and the files that store them.

A run has small cases, cases of real size, and optionally cases on the port author's own table. A file holds
either all cases, for ports that run without Python, or one failure, for replay. The first kind also has
traces: every step of textbook SMO and of label switching, on inputs where no choice is near a tie.
"""

import itertools
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .. import multiclass, smo, tsvm
from .._base.checks import check_matrix
from .._base.writes import atomic_write
from .._numerics.arrays import Array, Matrix, dense
from ..errors import InputError, RefalError
from ..kernels.scaling import Scaling, fit_scaling
from ..solver import Resuming
from .base import PROFILES, Case
from .operations import OPERATIONS
from .problems import gram, noisy_table, two_clouds
from .protocol import VERSION, Fields, Message, ReplyFields, decode, encode, message
from .report import Attempt
from .sweeps import derived_cases, is_within

FRESH_CASES = 12  # Random cases of each operation in a run.
FRESH_STORED = 3  # Random cases of each operation in a file of all cases.
FORMAT = "refal-cases"
LARGEST_FILE = 200_000_000  # Bytes of a file to replay, with room for an editor's indentation.
TRACE_TOLERANCE = 1e-3  # SMO's stopping tolerance in the traces.

Table = tuple[Matrix, Array]  # X, and labels of 1 and −1.


def all_cases(
    name: str, seed: int, quick: bool, table: Table | None, profile: str = "float64", fresh: int = FRESH_CASES
) -> list[Case]:
    """Return an operation's small cases, its swept and large ones unless `quick`, and any on `table`."""
    cases = cases_for(name, seed, fresh)
    if not quick:
        cases += swept_cases(name, profile) + large_cases(name, seed)
    return cases if table is None else cases + data_cases(name, seed, table)


def cases_for(name: str, seed: int, fresh: int = FRESH_CASES) -> list[Case]:
    """Return an operation's fixed small cases, then `fresh` random ones, seeded by its name and `seed`."""
    operation, random = OPERATIONS[name], np.random.default_rng([seed, *name.encode()])
    drawn = [Case(f"fresh-{i}", "any bug", operation.fresh(random)) for i in range(1, fresh + 1)]
    return operation.named_cases() + drawn


def swept_cases(name: str, profile: str = "float64") -> list[Case]:
    """Return the twins and the sweeps that a profile can answer. They are the same for every seed."""
    operation = OPERATIONS[name]
    return [case for case in derived_cases(operation) if is_within(PROFILES[profile], operation, case)]


def large_cases(name: str, seed: int) -> list[Case]:
    """Return the cases of realistic size. All but the last are the same for every seed."""
    operation, fixed = OPERATIONS[name], np.random.default_rng([*name.encode()])
    seeks = "a dropped tail, a narrow index or a stale cache row"
    cases = [
        Case(f"{rows}x{columns}", seeks, operation.on_table(fixed, *noisy_table(fixed, rows, columns)))
        for rows, columns in operation.shapes
    ]
    random = np.random.default_rng([seed, 1, *name.encode()])
    table = noisy_table(random, int(random.integers(70, 200)), int(random.integers(3, 20)))
    cases += [*operation.designed_cases(), Case("fresh-large", "any bug", operation.on_table(random, *table))]
    return [case._replace(large=True) for case in cases]


def data_cases(name: str, seed: int, table: Table) -> list[Case]:
    """Return cases on samples of a table, of the operation's three largest sizes."""
    X, y = table
    operation, cases = OPERATIONS[name], []
    random = np.random.default_rng([seed, 2, *name.encode()])
    for size in sorted({min(rows, len(y)) for rows, _ in operation.shapes})[-3:]:
        rows = random.permutation(len(y))
        first = [int((y[rows] == sign).argmax()) for sign in (1, -1)]  # So every sample has both classes.
        rows = np.concatenate([rows[first], np.delete(rows, first)])[:size]
        request = operation.on_table(random, X[rows], y[rows])
        cases.append(Case(f"data-{size}", "any bug, on your table", request, large=True))
    return cases


def prepared_table(data: Any) -> Table:
    """Return the labelled rows, scaled, with the commonest class as 1 and the others as −1."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise InputError("data must be a pair: a table X, and its labels y.")
    X = check_matrix(data[0], "data's X")
    classes, codes = multiclass.encode(data[1], X.shape[0], "data's y")
    X, codes = X[codes >= 0], codes[codes >= 0]
    if len(classes) < 2 or len(codes) < 8:
        found = multiclass.count_labels(classes, codes) or "all missing"
        raise InputError(f"the data's labels are {found}. Give 8 labelled rows or more, of several classes.")
    y = np.where(codes == np.bincount(codes).argmax(), 1.0, -1.0)
    if isinstance(X, np.ndarray):
        return np.round(fit_scaling(X, "standard")(X), 6), y
    largest = dense(abs(X).max(axis=0)).ravel()  # Centring would fill in the zeros.
    return Scaling(np.zeros(len(largest)), 1 / np.where(largest > 0, largest, 1))(X), y


def _solved(name: str, case: Case) -> Message:
    operation = OPERATIONS[name]
    problem = operation.read(Fields(case.request))
    reply = message(**operation.solve(problem))
    tolerances: Message = {}
    for profile in PROFILES.values():
        verdict = operation.verify(problem, ReplyFields(reply), profile)
        widest = {check.name: check.limit for check in sorted(verdict.made, key=lambda check: check.limit)}
        tolerances[profile.name] = widest if verdict.ok and is_within(profile, operation, case) else None
    return {"op": name, **case._asdict(), "reply": reply, "tolerances": tolerances}


def _document(entries: list[Message]) -> Message:
    profiles = {p.name: {"roundoff": p.roundoff, "tolerance": p.tolerance} for p in PROFILES.values()}
    return {"format": FORMAT, "version": VERSION, "profiles": profiles, "cases": entries}


def stored_cases(seed: int = 0, quick: bool = False) -> Message:
    """Return every operation's cases, with answers, tolerances and traces. `quick` leaves out the large."""
    entries = [
        _solved(op, c) for op in OPERATIONS for c in all_cases(op, seed, quick, None, fresh=FRESH_STORED)
    ]
    return _document(entries) | {"traces": traces()}


def write_new(path: Path, document: Message) -> None:
    """Write a file that does not exist yet, whole or not at all."""
    atomic_write(path, f"{encode(document)}\n".encode())


def save_failure(folder: Path, name: str, failure: Attempt) -> Path:
    """Write a failing case and the earlier ones that reproduce it to a new file. Return its path."""
    earlier = [_solved(*asked) for asked in failure.earlier]
    document = _document([*earlier, _solved(name, failure.case) | {"port_reply": failure.reply}])
    folder.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count(1)
    while True:
        path = folder / f"refal-{name}-{next(numbers)}.json"
        with suppress(FileExistsError):
            write_new(path, document)
            return path


def load_cases(path: Path) -> dict[str, list[Case]]:
    """Return a file's cases by operation, each checked to be one that refal can answer."""
    try:
        with path.open("rb") as file:
            text = file.read(LARGEST_FILE + 1)
        if len(text) > LARGEST_FILE:
            raise InputError(f"it has more than {LARGEST_FILE:,} bytes; keep only the cases that you need")
        document = decode(text)
    except (OSError, InputError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    if document.get("format") != FORMAT or not isinstance(document.get("cases"), list):
        raise InputError(f"{path} is not a file of cases; give one from refal check or refal cases")
    if document.get("version") != VERSION:
        raise InputError(f"{path} has version {document.get('version')!r}, but this refal reads {VERSION}")
    cases: dict[str, list[Case]] = {}
    for number, entry in enumerate(document["cases"]):
        name = str(entry.get("op")) if isinstance(entry, dict) else ""
        if name not in OPERATIONS or not isinstance(entry.get("request"), dict):
            raise InputError(f'{path}, case {number}: needs a "request", and an "op" of {list(OPERATIONS)}')
        try:
            OPERATIONS[name].answer(entry["request"])
        except RefalError as error:
            raise InputError(f"{path}, case {number}: {error}") from None
        title, seeks = str(entry.get("name", number)), str(entry.get("seeks", "any bug"))
        cases.setdefault(name, []).append(Case(title, seeks, entry["request"], entry.get("large") is True))
    return cases


def traces() -> Message:
    """Return the traces by algorithm. Each has its "input" and its "steps"."""
    # Most seeds lead to a tie somewhere. The tests prove that these do not.
    return {
        "smo": [_smo_trace(seed=9, labelled=8, hints=0), _smo_trace(seed=35, labelled=5, hints=2)],
        "label_switching": [_switching_trace(seed=62, switches=1), _switching_trace(seed=62, switches=None)],
    }


def _smo_trace(seed: int, labelled: int, hints: int) -> Message:
    X, y = two_clouds(np.random.default_rng(seed), labelled + hints, apart=0.5)
    K = gram(np.concatenate([X, X[labelled:]]), 0.3)
    signs = np.concatenate([y[:labelled], np.ones(hints), -np.ones(hints)])
    linear = np.append(-np.ones(labelled), np.full(2 * hints, 0.1))
    costs = 1 + np.arange(len(K)) / 8  # With equal costs, two rows often reach their bounds together.
    start = np.append([0.3, -0.3], np.zeros(len(K) - 2))  # At β = 0, all positive rows would tie.
    problem = smo.dual(K, signs, linear, costs)
    steps: list[smo.Step] = []
    solution = smo.solve(problem, TRACE_TOLERANCE, start, callback=steps.append)
    return message(
        input=problem._asdict() | {"start": start, "tolerance": TRACE_TOLERANCE},
        steps=[step._asdict() for step in steps],
        bias_interval=solution.bias_interval,
    )


def _switching_trace(seed: int, switches: int | None) -> Message:
    X, y = two_clouds(np.random.default_rng(seed), 32, apart=0.5)
    K, y = gram(X, 0.1), y[:4]
    C, unlabeled_cost, positives = 5.0, 2.0, 10
    steps: list[Message] = []

    def record(step: tsvm.Step, labels: Array, model: smo.Solution) -> None:
        steps.append(message(**step._asdict(), labels=labels, coef=model.beta, bias=model.bias))

    tsvm.tsvm(K, y, np.full(len(y), C), unlabeled_cost, positives, switches, Resuming(), record)
    given = message(K=K, y=y, C=C, unlabeled_cost=unlabeled_cost, positives=positives, switches=switches)
    return message(input=given, steps=steps)
