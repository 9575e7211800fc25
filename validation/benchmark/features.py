"""The steps of a job, by the library and the commands, on an input and on a tenth of it."""

import io
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import refal
from refal.cli import main
from refal.oracle import OPERATIONS, certify, check

from .measure import Case, Suite
from .tables import synthetic

ROWS, LABELS, BATCH, VECTOR_LENGTH = 3000, 100, 10, 64
RARE_SHARE = 0.02


def in_this_process(*arguments: object) -> None:
    """Run a command where its memory can be traced."""
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())), redirect_stderr(io.StringIO()) as said:
        status = main(list(map(str, arguments)))
    if status:
        raise RuntimeError(f"{arguments} ended with status {status}: {said.getvalue()}")


class Job:
    """A table of numbers, categories and text, with its first rows labelled, as a frame and as files."""

    def __init__(self, folder: Path, rows: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.X, self.y = synthetic(rows, 5, seed)
        words = np.array(["".join(word) for word in rng.choice(list("abcdefghiklmnoprstu"), (500, 5))])
        used = rng.integers(400, size=(rows, 8)) + 100 * (self.y[:, None] > 0)
        texts = [" ".join(row) for row in words[used]]
        numbers = pd.DataFrame(self.X.round(3), columns=list("abcde"))
        self.frame = numbers.assign(colour=rng.choice(["red", "green", "blue"], rows), text=texts)
        self.moved = self.frame.assign(a=numbers["a"] + 3)
        self.vectors = numbers.assign(vector=rng.normal(size=(rows, VECTOR_LENGTH)).round(4).tolist())
        answers = np.where(self.y > 0, "yes", "no").tolist()
        self.labels = answers[:LABELS] + [None] * (rows - LABELS)
        self.logistic = LogisticRegression(tol=1e-10).fit(self.X, self.y)

        self.path = (folder / f"table-{rows}").with_suffix
        table = self.frame.assign(label=self.labels)
        table.to_csv(self.path(".csv"), index=False)
        table.to_excel(self.path(".xlsx"), index=False)
        table.to_json(self.path(".jsonl"), orient="records", lines=True)
        self.vectors.assign(label=self.labels).to_parquet(self.path(".parquet"))
        self.moved.to_csv(self.path(".moved.csv"), index=False)
        numbers.assign(label=answers).to_csv(self.path(".labelled.csv"), index=False)
        records = [f"TY  - JOUR\nTI  - {text}\nAB  - {text} {text}\nER  - \n\n" for text in texts]
        self.path(".ris").write_text("".join(records), encoding="utf-8")
        self.learner().export(self.path(".npz"))

    def learner(self) -> refal.ActiveLearner:
        return refal.ActiveLearner(self.frame, self.labels)

    def search(self) -> None:
        """Find the rows at one end of a column, and go on for some rounds of draws."""
        is_rare = self.X[:, 0] > np.quantile(self.X[:, 0], 1 - RARE_SHARE)
        learner = refal.ActiveLearner(self.X, strategy=refal.strategy("find", target=1))
        rows = np.array([is_rare.argmax(), is_rare.argmin()])
        while len(learner.draws) < len(self.X) // 10:
            learner.tell(rows, is_rare[rows].astype(int))
            learner.assess()
            rows = learner.ask(len(self.X) // 30).rows

    def predict_moved(self) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", refal.RefalWarning)  # It names the column.
            self.learner().predict(self.moved)

    def export(self) -> None:
        with TemporaryDirectory() as folder:
            self.learner().export(Path(folder, "model.npz"))

    def command(self, name: str, suffix: str, *options: object) -> None:
        in_this_process(name, self.path(suffix), *options)

    def label(self) -> None:
        answers = io.TextIOWrapper(io.BytesIO(b"yes\nno\n" * (BATCH // 2)))
        with TemporaryDirectory() as folder, patch("sys.stdin", answers):
            self.command("label", ".csv", "--output", Path(folder, "work.csv"))


STEPS: dict[str, Callable[[Job], object]] = {
    "`find` until a tenth of the rows are drawn, with its bound": Job.search,
    "`assess`": lambda job: job.learner().assess(),
    "`predict`, with a column whose values moved": Job.predict_moved,
    "`export`": Job.export,
    "`load_model` and `predict`": lambda job: refal.load_model(job.path(".npz")).predict(job.frame),
    "a batch, with a column of vectors": lambda job: refal.ActiveLearner(job.vectors, job.labels).ask(BATCH),
    "`certify` on a LogisticRegression": lambda job: certify(job.logistic, job.X, job.y),
    "`refal suggest --find`": lambda job: job.command("suggest", ".csv", "--find", "yes"),
    "`refal suggest` on a workbook": lambda job: job.command("suggest", ".xlsx"),
    "`refal suggest` on JSON Lines": lambda job: job.command("suggest", ".jsonl"),
    "`refal suggest` on RIS": lambda job: job.command("suggest", ".ris"),
    "`refal suggest` on Parquet with vectors": lambda job: job.command("suggest", ".parquet"),
    f"`refal label`, {BATCH} answers": Job.label,
    "`refal predict --on`, with a column whose values moved": lambda job: job.command(
        "predict", ".csv", "--on", job.path(".moved.csv")
    ),
    "`refal predict --model`": lambda job: job.command("predict", ".csv", "--model", job.path(".npz")),
    "`refal compare`, 2 repeats": lambda job: job.command("compare", ".labelled.csv", "--repeats", 2),
}


def _cases(steps: dict[str, Callable[[Job], object]], seed: int) -> Iterator[Case]:
    with TemporaryDirectory() as folder:
        whole, tenth = (Job(Path(folder), rows, seed) for rows in (ROWS, ROWS // 10))
        for name, step in steps.items():
            yield Case(name, partial(step, whole), partial(step, tenth))


def _checks(seed: int) -> Iterator[Case]:
    port = {"fit_svm": OPERATIONS["fit_svm"].answer}
    options = ["--only", "fit_svm", "--seed", seed, "--", sys.executable, "-m", "refal", "serve"]

    def by_library(job: Job) -> None:
        check(port, seed=seed, data=(job.X, job.y)).require()

    def by_command(job: Job) -> None:
        in_this_process("check", "--data", job.path(".labelled.csv"), *options)

    return _cases({"`oracle.check`": by_library, "`refal check -- refal serve`": by_command}, seed)


SUITES = [
    Suite(
        "features",
        f"The steps of a job, on {ROWS:,} rows of numbers, categories, text or vectors",
        "a tenth of those rows",
        partial(_cases, STEPS),
        note=f"The table is synthetic, and has {LABELS} labels. Each step starts from the frame or the file. "
        "A command runs in this process, so Python's start is not counted.",
        is_growth=True,
    ),
    Suite(
        "check",
        f"Checking a port of `fit_svm`, with a table of {ROWS:,} rows",
        "a tenth of those rows",
        _checks,
        note="The port is refal itself, and both sides include the built-in cases. "
        "The memory of `refal serve` is not counted.",
        is_growth=True,
    ),
]
