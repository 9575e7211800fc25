"""`python -m validation mutant_ports`: find the oracle's gaps, by judging mutants of the papers' modules.

A gap is a mutant that passes the cases of `refal check`, and that the same judges fail on a real table.
"""

import argparse
import ast
import hashlib
import json
import pickle
import signal
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from refal.errors import RefalError
from refal.oracle import OPERATIONS
from refal.oracle.base import Case
from refal.oracle.cases import all_cases
from refal.oracle.protocol import encode

from .faults import Fault, faults, mutated
from .port import MODULES, Port, source
from .real import real_cases
from .trials import Recorder, Trial

SERVED = [name for name in OPERATIONS if hasattr(Port, name)]
CAUGHT = "fails the check"
STALLED = "runs out of time on a small case"
GAP = "GAP: passes the check, and is wrong on a real table"
UNUSED = "no request runs the line, or takes the quantity past the level"
SAME = "the same answers on the real tables"
CERTIFIED = "other answers on the real tables, within the certificate"
UNDECIDED = "out of time or inconclusive on a real table, and never wrong"
TREES = {name: ast.parse(source(name)) for name in MODULES}
FIRST_CASES = 8  # So many of the oracle's cases are tried before the real tables.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation mutant_ports --only klr --keep mutants"
    parser.add_argument("--only", nargs="+", choices=MODULES, default=MODULES, help="the modules to mutate")
    parser.add_argument("--sample", type=int, help="try only so many mutants, chosen by the seed")
    parser.add_argument("--seed", type=int, default=0, help="fixes the sample and the oracle's random cases")
    parser.add_argument(
        "--seconds", type=float, default=0.15, help="leave out cases that take the unmutated port longer"
    )
    parser.add_argument(
        "--keep",
        type=Path,
        help="a folder for replies and verdicts, so that a second run tries only the open mutants",
    )
    parser.add_argument("--survivors", type=Path, help="write the mutants that were not caught to this file")


def run(args: argparse.Namespace) -> int:
    if not hasattr(signal, "setitimer"):
        raise RefalError("This command limits each mutant's CPU time. Run it on Linux or macOS.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        verdicts = _verdicts(args, folder)
    for verdict, count in Counter(verdicts.values()).most_common():
        print(f"{count:5} {verdict}")
    if args.survivors:
        survivors = defaultdict(list)
        for name in sorted(name for name in verdicts if verdicts[name] != CAUGHT):
            survivors[verdicts[name]].append(name)
        args.survivors.write_text(json.dumps(survivors, indent=1, ensure_ascii=False) + "\n", "utf-8")
    return 1 if GAP in verdicts.values() else 0


def judge(fault: Fault, checks: list[Trial], real: list[Trial], kills: Counter[str]) -> tuple[str, str]:
    """Return a mutant's verdict, and the case that decided it. `kills` counts each case's catches.

    Past the first few, the oracle's cases are tried only on a mutant that is wrong on a real table.
    """

    def likeliest_first(trials: list[Trial]) -> list[Trial]:
        able = [trial for trial in trials if trial.can_show(fault)]
        return sorted(able, key=lambda trial: (trial.seconds + 1e-3) / (1 + 4 * kills[trial.name]))

    checks, real = likeliest_first(checks), likeliest_first(real)
    if not checks and not real:
        return UNUSED, ""
    try:
        port = Port({fault.module: mutated(TREES[fault.module], fault.mutant)}, fault.hook)
    except Exception:
        return CAUGHT, "it does not start"
    if caught := _caught(port, checks[:FIRST_CASES], kills):
        return caught
    outcomes: Counter[str] = Counter()
    for trial in real:
        outcomes[trial.outcome(port)] += 1
        if outcomes["fail"]:
            kills[trial.name] += 1
            return _caught(port, checks[FIRST_CASES:], kills) or (GAP, trial.name)
        if outcomes["timeout"] > 2:
            break
    if outcomes["timeout"] or outcomes["inconclusive"]:
        return _caught(port, checks[FIRST_CASES:], kills) or (UNDECIDED, "")
    return CERTIFIED if outcomes["pass"] else SAME, ""


def _caught(port: Port, checks: list[Trial], kills: Counter[str]) -> tuple[str, str] | None:
    for trial in checks:
        outcome = trial.outcome(port)
        if outcome == "fail" or (outcome == "timeout" and not trial.case.large):
            kills[trial.name] += 1
            return CAUGHT if outcome == "fail" else STALLED, trial.name
    return None


def _verdicts(args: argparse.Namespace, folder: Path) -> dict[str, str]:
    checks = _trials(((op, c) for op in SERVED for c in all_cases(op, args.seed, False, None)), args, folder)
    real = _trials(((op, case) for op in SERVED for case in real_cases(op)), args, folder)
    floats = {quantity for trial in checks + real for quantity in trial.sizes} | {""}
    every = [fault for name in args.only for fault in faults(name, TREES[name]) if fault.quantity in floats]
    chosen = sorted(every, key=lambda fault: _digest(f"{args.seed} {fault.name}"))[: args.sample]
    print(
        f"{len(chosen)} of {len(every)} mutants, {len(checks)} cases, {len(real)} real requests", flush=True
    )
    log = folder / "verdicts.jsonl"
    log.touch()
    earlier = [json.loads(line) for line in log.read_text("utf-8").splitlines()]
    verdicts = {name: verdict for name, verdict, _ in earlier}
    kills = Counter(case for _, _, case in earlier)
    for fault in chosen:
        if verdicts.get(fault.name, GAP) in (GAP, UNDECIDED):
            verdicts[fault.name], case = judge(fault, checks, real, kills)
            with log.open("a", encoding="utf-8") as file:
                print(json.dumps([fault.name, verdicts[fault.name], case]), file=file)
            if verdicts[fault.name] == GAP:
                print(f"GAP  {fault.name}  (wrong on {case})", flush=True)
    return {fault.name: verdicts[fault.name] for fault in chosen}


def _trials(cases: Iterable[tuple[str, Case]], args: argparse.Namespace, folder: Path) -> list[Trial]:
    """Return the trials of the cases that the unmutated port passes in time. Each is recorded only once."""
    recorder, trials = Recorder(), []
    version = _digest("".join(map(source, MODULES)))
    for operation, case in cases:
        path = folder / f"{_digest(f'{version} {args.seconds} {operation} {encode(case.request)}')}.pickle"
        if not path.exists():
            trial = recorder.record(operation, case, args.seconds)
            path.write_bytes(pickle.dumps(trial and (trial.reply, trial.seconds, trial.lines, trial.sizes)))
        if record := pickle.loads(path.read_bytes()):
            trials.append(Trial(operation, case, *record))
    return trials


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
