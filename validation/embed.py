"""`python -m validation embed`: what the default learns from the vectors of real models."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from refal import ActiveLearner
from refal.cli import main
from refal.cli.embed import MODELS
from refal.files import Settings, read

BATCH, ROUNDS = 20, 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="tables with a full column `label`")
    add("--images", metavar="COLUMN", help="the column that names the images")
    add("--model", action="append", metavar="NAME", help="once for each model (default: that of refal embed)")
    add("--repeats", type=int, default=4, help="how many splits (default: 4)")
    parser.epilog = "example, after pip install '.[embed]':\n  python -m validation embed mail.csv"


def mean_accuracy(X: np.ndarray, y: np.ndarray, seed: int) -> float:
    """Return the accuracy on a held-out third of the rows, averaged over the rounds of labelling the rest."""
    test, pool = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 3])
    learner = ActiveLearner(X[pool], seed=seed)
    accuracies = []
    for _ in range(min(ROUNDS, len(pool) // BATCH)):
        rows = learner.ask(BATCH).rows
        learner.tell(rows, y[pool][rows])
        accuracies.append(np.mean(learner.predict(X[test]) == y[test]))
    return float(np.mean(accuracies))


def run(arguments: argparse.Namespace) -> int:
    images = ["--images", arguments.images] if arguments.images else []
    for model in arguments.model or [MODELS["image" if images else "text"]]:
        for file in arguments.files:
            with tempfile.TemporaryDirectory() as folder:
                output = Path(folder, "X.npy")
                if status := main(["embed", str(file), "--model", model, "--output", str(output), *images]):
                    return status
                table = read(file, Settings(features=output))
            X, y = np.asarray(table.X), np.array(table.labels)
            accuracy = np.mean([mean_accuracy(X, y, seed) for seed in range(arguments.repeats)])
            print(f"{model:60} {file.name:20} {accuracy:.1%}", flush=True)
    return 0
