"""What is to be run, and the scores that come of it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from refal._numerics.arrays import Array

from .cache import Result
from .runs import Trial


class Entry(NamedTuple):
    """A trial, filed under an experiment and a data set, with its repeats in a full run."""

    experiment: str
    dataset: str
    trial: Trial
    repeats: int = 20

    @property
    def titles(self) -> set[str]:
        """The methods that it scores."""
        methods = self.trial.methods
        return {method.title for method in methods} | {m.follower[0] for m in methods if m.follower}


class Scores:
    """The results of some entries. Repeat r has the same split and start for all methods of a data set."""

    def __init__(self, done: Iterable[tuple[Entry, Sequence[Result]]]) -> None:
        self._curves: dict[tuple[str, str, str], Array] = {}
        self.fits, self.seconds = 0, 0.0
        for (experiment, dataset, *_), results in done:
            for method in results[0]["scores"]:
                self._curves[experiment, dataset, method] = np.array([r["scores"][method] for r in results])
            self.fits += sum(result["fits"] for result in results)
            self.seconds += sum(result["seconds"] for result in results)

    def datasets(self, experiment: str, *methods: str) -> list[str]:
        """The data sets on which all these methods were run."""
        names = dict.fromkeys(name for run, name, _ in self._curves if run == experiment)
        return [name for name in names if all((experiment, name, m) in self._curves for m in methods)]

    def curves(self, experiment: str, dataset: str, method: str) -> Array:
        """Scores between 0 and 1, with a row for each repeat and a column for each checkpoint."""
        return self._curves[experiment, dataset, method]
