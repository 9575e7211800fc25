"""The steps of a labelling job, by the library and the command, at two sizes."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import refal

from .commands import in_this_process
from .measure import Case, Suite, Work, tenfold
from .tables import synthetic

ROWS, LABELS, BATCH = 4000, 100, 10


class Job:
    """A table of numbers, categories and text, with its first rows labelled, as a frame and as files."""

    def __init__(self, folder: Path, rows: int, seed: int) -> None:
        rng, (X, y) = np.random.default_rng(seed), synthetic(rows, 5, seed)
        words = np.array(["".join(word) for word in rng.choice(list("abcdefghiklmnoprstu"), (500, 5))])
        used = rng.integers(400, size=(rows, 8)) + 100 * (y[:, None] > 0)
        self.frame = pd.DataFrame(X.round(3), columns=list("abcde")).assign(
            colour=rng.choice(["red", "green", "blue"], rows), text=[" ".join(row) for row in words[used]]
        )
        self.labels = np.where(y > 0, "yes", "no")[:LABELS].tolist() + [None] * (rows - LABELS)
        self.path = (folder / f"table-{rows}").with_suffix
        table = self.frame.assign(label=self.labels)
        table.to_csv(self.path(".csv"), index=False)
        table.to_excel(self.path(".xlsx"), index=False)
        table.to_parquet(self.path(".parquet"))
        self.learner().export(self.path(".npz"))

    def learner(self, strategy: Any = "fisher") -> refal.ActiveLearner:
        return refal.ActiveLearner(self.frame, self.labels, strategy)

    def review(self) -> None:
        learner = self.learner()
        learner.assess()
        learner.doubts()
        learner.predict_proba()

    def extend(self) -> None:
        learner = self.learner()
        learner.add_rows(self.frame[:LABELS])
        learner.ask(BATCH)

    def ask(self, strategy: str, **settings: Any) -> None:
        self.learner(refal.strategy(strategy, **settings)).ask(BATCH)

    def command(self, name: str, suffix: str, *options: object) -> None:
        in_this_process(name, self.path(suffix), *options)

    def label(self) -> None:
        answers = io.TextIOWrapper(io.BytesIO(b"yes\nno\n" * (BATCH // 2)))
        with TemporaryDirectory() as folder, patch("sys.stdin", answers):
            self.command("label", ".csv", "--output", Path(folder, "work.csv"))


STEPS: dict[str, Callable[[Job], object]] = {
    "`assess`, `doubts` and `predict_proba`": Job.review,
    "`add_rows` and a batch": Job.extend,
    "a batch of `find`": lambda job: job.ask("find", target="yes"),
    "a batch of `margin`": lambda job: job.ask("margin", model=LogisticRegression()),
    "`load_model` and `predict`": lambda job: refal.load_model(job.path(".npz")).predict(job.frame),
    "`refal suggest` on a workbook": lambda job: job.command("suggest", ".xlsx"),
    "`refal suggest --find` on Parquet": lambda job: job.command("suggest", ".parquet", "--find", "yes"),
    f"`refal label`, {BATCH} answers": Job.label,
    "`refal predict`": lambda job: job.command("predict", ".csv"),
    "`refal predict --model`": lambda job: job.command("predict", ".csv", "--model", job.path(".npz")),
}


def _cases(seed: int) -> Iterator[Case]:
    with TemporaryDirectory() as folder:
        jobs = {rows: Job(Path(folder), rows, seed) for rows in (ROWS, ROWS // 10)}

        def work(step: Callable[[Job], object], rows: int) -> Work:
            return partial(step, jobs[rows])

        for name, step in STEPS.items():
            yield tenfold(name, partial(work, step), ROWS)


SUITES = [
    Suite(
        "features",
        f"The steps of a job with {LABELS} labels, on {ROWS:,} rows of numbers, categories and text",
        "a tenth of those rows",
        _cases,
        note="The table is synthetic. Each step starts from the frame or the file. A command runs in this "
        "process, so Python's start is not counted.",
        is_growth=True,
    )
]
