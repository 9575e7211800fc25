"""Run repeats, and keep each in a file named for all that determines it, so that a run can resume."""

import hashlib
import json
import os
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy

import refal

from . import runs

Result = dict[str, Any]
UNUSED = ("cli", "oracle")


class Job(NamedTuple):
    """One repeat of a trial."""

    trial: runs.Trial
    seed: int
    repeat: int


@cache
def code_digest() -> str:
    """A digest of the code that computes: refal without its commands and oracle, and `runs`."""
    root = Path(refal.__file__).parent
    files = [path for path in sorted(root.rglob("*.py")) if path.relative_to(root).parts[0] not in UNUSED]
    digest = hashlib.sha256(f"{np.__version__} {scipy.__version__}".encode())
    for path in [*files, Path(runs.__file__)]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


@cache
def _table_digest(table: runs.Table, extra_dir: Path | None) -> str:
    X, codes = runs.prepared(table, extra_dir)
    return hashlib.sha256(X.tobytes() + codes.tobytes()).hexdigest()


def key(job: Job, extra_dir: Path | None) -> str:
    """A digest of the code, the table's contents, the protocol, every setting, the seed and the repeat."""
    parts = code_digest(), _table_digest(job.trial.table, extra_dir), job
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def run_jobs(
    jobs: Sequence[Job],
    extra_dir: Path | None,
    directory: Path | None,
    executor: Executor | None,
    progress: Callable[[int, int], None],
) -> list[Result]:
    """Return each job's result. Those not yet in `directory` are computed; with None, nothing is kept."""
    if directory:
        directory.mkdir(parents=True, exist_ok=True)
    paths = [directory / f"{key(job, extra_dir)}.json" if directory else None for job in jobs]
    results = {i: result for i, path in enumerate(paths) if (result := _read(path))}
    missing = [i for i in range(len(jobs)) if i not in results]
    work = partial(_compute, extra_dir), [jobs[i] for i in missing], [paths[i] for i in missing]
    progress(len(results), len(jobs))
    for i, result in zip(missing, executor.map(*work) if executor else map(*work), strict=True):
        results[i] = result
        progress(len(results), len(jobs))
    return [results[i] for i in range(len(jobs))]


def _read(path: Path | None) -> Result | None:
    try:
        return dict(json.loads(path.read_bytes())) if path else None
    except (FileNotFoundError, ValueError):  # Not yet run, or cut short by a crash.
        return None


def _compute(extra_dir: Path | None, job: Job, path: Path | None) -> Result:
    began = time.process_time()
    with warnings.catch_warnings():
        if job.trial.tuned:  # The paper's grid has values of γ that refal advises against.
            warnings.filterwarnings("ignore", "gamma=.* cannot tell rows apart")
        result = runs.run_repeat(job.trial, *runs.prepared(job.trial.table, extra_dir), job.seed, job.repeat)
    result["seconds"] = time.process_time() - began
    if path:
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(result), encoding="utf-8")
        draft.replace(path)
    return result
