"""Cases in a file: the whole set, for ports that run without Python, and single failures, for replay."""

import itertools
from pathlib import Path

from .._base.writes import atomic_write
from ..errors import InputError, RefalError
from .base import PROFILES, Case
from .cases import cases_for, large_cases
from .messages import VERSION, Message, decode, encode, message
from .operations import OPERATIONS
from .report import Attempt
from .traces import traces

FORMAT = "refal-cases"
FRESH_STORED = 3
LARGEST_FILE = 200_000_000  # To replay. An editor may have indented it.


def _entry(name: str, case: Case) -> Message:
    operation = OPERATIONS[name]
    problem = operation.read(case.request)
    reply = message(**operation.solve(problem))
    tolerances: Message = {}
    for profile in PROFILES.values():
        verdict = operation.verify(problem, reply, profile)
        widest = {check.name: check.limit for check in sorted(verdict.made, key=lambda check: check.limit)}
        tolerances[profile.name] = widest if verdict.ok else None
    return {"op": name, **case._asdict(), "reply": reply, "tolerances": tolerances}


def _document(entries: list[Message]) -> Message:
    profiles = {p.name: {"roundoff": p.roundoff, "tolerance": p.tolerance} for p in PROFILES.values()}
    return {"format": FORMAT, "version": VERSION, "profiles": profiles, "cases": entries}


def stored_cases(seed: int = 0, quick: bool = False) -> Message:
    """Return every operation's cases, with answers, tolerances and traces. `quick` leaves out the large."""
    entries = [
        _entry(name, case)
        for name in OPERATIONS
        for case in cases_for(name, seed, FRESH_STORED) + ([] if quick else large_cases(name, seed))
    ]
    return _document(entries) | {"traces": traces()}


def write_new(path: Path, document: Message) -> None:
    """Write a file that does not exist yet, whole or not at all."""
    atomic_write(path, f"{encode(document)}\n".encode())


def save_failure(folder: Path, name: str, failure: Attempt) -> Path:
    """Write a failing case, after those that it needs, under the first free name, and return that."""
    earlier = [_entry(*asked) for asked in failure.earlier]
    document = _document([*earlier, _entry(name, failure.case) | {"port_reply": failure.reply}])
    folder.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count(1)
    while True:
        path = folder / f"refal-{name}-{next(numbers)}.json"
        try:
            write_new(path, document)
        except FileExistsError:
            continue
        return path


def load(path: Path) -> dict[str, list[Case]]:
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
        case = Case(str(entry.get("name", number)), str(entry.get("seeks", "any bug")), entry["request"])
        cases.setdefault(name, []).append(case._replace(large=entry.get("large") is True))
    return cases
