"""The latest run of each suite, kept as JSON so that one suite can be run again alone."""

import json
import os
import platform
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from .measure import Limit, Measurement, Timing

FILE = "validation/benchmark/record.json"
LIBRARIES = ("numpy", "scipy", "scikit-learn", "scikit-activeml")


class Run(NamedTuple):
    conditions: str
    measurements: list[Measurement]


def conditions(seed: int) -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    machine = f"one of {os.cpu_count()} {platform.machine()} cores"
    python = f"Python {platform.python_version()}"
    return f"`--seed {seed}` on {date.today()}, on {machine} with {python}, {libraries}"


def write(path: Path, runs: dict[str, Run]) -> None:
    lines = [f"{json.dumps(name)}: {json.dumps(run)}" for name, run in runs.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def read(path: Path) -> dict[str, Run]:
    stored = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    return {name: Run(how, [_measurement(*case) for case in cases]) for name, (how, cases) in stored.items()}


def _measurement(name: str, target: Any, ours: Any, peer: Any, limits: Any, remark: str) -> Measurement:
    peer = Timing(*peer) if peer else None
    return Measurement(name, target, Timing(*ours), peer, [Limit(*limit) for limit in limits], remark)
