"""A user's own strategy. A stored pickle names this module and its class."""

from dataclasses import dataclass

import numpy as np

from refal import Strategy
from refal.strategies import KernelSettings, RowByRow, Scored, SVMModel, margins


@dataclass(frozen=True)
class NovelMargin(RowByRow):
    model: SVMModel = SVMModel()  # noqa: RUF009
    novelty: float = 0.5

    def score(self, pool):
        fit = pool.fitted(self.model)
        likeness = pool.gram.block(np.arange(pool.size), pool.labelled).max(axis=1)
        return Scored(margins(fit.on_pool(pool)) + self.novelty * likeness, fit)


OWN = Strategy("novel-margin", KernelSettings("rbf"), NovelMargin(novelty=0.25), SVMModel())
