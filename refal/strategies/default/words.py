"""The view of a table's text: the TF-IDF of words and of runs of characters, which is never scaled.

Every part is a block's dot product: the cosine of the words and of the runs; the cosines of the leading
principal components, which stand for topics; and a graph on those topics. The weights were tuned on
benchmark texts.
"""

from collections.abc import Container

import numpy as np

from ..._numerics.arrays import Array, Indices, Matrix, product
from .blocks import BaseKernel, FeatureBlocks, FixedKernel, normalised
from .graph import ANCHORS, Graph, between_directions, by_columns, principal_axes, unit_rows

TOPICS = 100  # Principal components, as is usual in latent semantic analysis.
MAIN_TOPICS = 20  # The first of them, which fewer labels suffice to learn.
TOPIC_TERMS = 24_000  # The commonest terms, which alone make the topics. Each takes 250 bytes in a model.
UNROUNDED_TERMS = 2000  # The axes of more are rounded, so that they compress to a third of their size.


class Words:
    """The map from rows to this view's blocks, learnt from a sample. The runs begin at column `first_run`."""

    base_kernels = {  # noqa: RUF012
        "terms": BaseKernel(normalised(words=1, runs=1)),
        "topics": BaseKernel(normalised(words=1, runs=1, topics=2)),
        "main topics": BaseKernel(normalised(words=1, runs=1, main_topics=2)),
        "text graph": BaseKernel(normalised(words=0.25, runs=0.25, topics=0.2, text_graph=0.6)),
    }
    likeness = FixedKernel({"words": 0.5, "runs": 0.5, "topics": 0.1}, ridge=2.0)
    common: Indices | None  # The columns of the topics. In a model of version 2 they are all.

    def __init__(self, sample: Matrix, distinct: Indices, first_run: int, wanted: Container[str]) -> None:
        """With "word_topics" in `wanted`, the topics leave out the runs."""
        self.first_run = first_run
        if "word_topics" in wanted:
            sample = sample[:, :first_run]
        squares = np.bincount(sample.indices, sample.data**2, sample.shape[1])  # Counts would favour runs.
        self.common = np.sort(np.argsort(-squares, kind="stable")[:TOPIC_TERMS])
        common = sample[:, self.common]
        self.axes = principal_axes(common, TOPICS)[0]
        if len(self.axes) > UNROUNDED_TERMS:
            self.axes = self.axes.astype(np.float16).astype(np.float64)
        self.centre = product(self.axes.T, np.asarray(common.sum(axis=0)) / sample.shape[0])
        anchors = sample[distinct[: ANCHORS if "text_graph" in wanted else 0]]
        self.anchors = unit_rows(self._components(anchors))
        self.graph = Graph(between_directions(self.anchors, self.anchors)) if len(self.anchors) else None

    def __call__(self, X: Matrix, wanted: Container[str]) -> FeatureBlocks:
        blocks = FeatureBlocks(words=X[:, : self.first_run])
        components = self._components(X)
        blocks["topics"] = unit_rows(components)
        blocks["main_topics"] = unit_rows(components[:, :MAIN_TOPICS])
        if "runs" in wanted:
            blocks["runs"] = X[:, self.first_run :]
        if self.graph and "text_graph" in wanted:
            blocks["text_graph"] = self.graph(between_directions(blocks["topics"], self.anchors))
        return blocks

    def _components(self, X: Matrix) -> Array:
        if not self.axes.size:
            return np.zeros((X.shape[0], 0))
        common = X if self.common is None else X[:, self.common]
        return product(by_columns(common), self.axes) - self.centre
