"""The view of a table's text."""

from collections.abc import Container

import numpy as np

from ..._numerics.arrays import Array, Indices, Matrix, product
from .blocks import FeatureBlocks, FixedKernel, recipe
from .graph import ANCHORS, Graph, between_directions, by_columns, principal_axes, unit_rows

TOPICS, MAIN_TOPICS = 100, 20


class Words:
    """The TF-IDF of words and of runs of characters, which is never scaled.

    Every part is linear: each block's cosine; the cosines of the leading 100 and 20 principal components,
    which stand for topics; and a graph on those topics.
    """

    base_kernels = {  # noqa: RUF012
        "terms": recipe(words=1, runs=1),
        "topics": recipe(words=1, runs=1, topics=2),
        "main topics": recipe(words=1, runs=1, main_topics=2),
        "text graph": recipe(words=0.25, runs=0.25, topics=0.2, text_graph=0.6),
    }
    likeness = FixedKernel({"words": 0.5, "runs": 0.5, "topics": 0.1}, ridge=2.0)

    first_run: int
    axes: Array  # Over the words alone, or over all terms.
    centre: Array  # Along the axes.
    anchors: Array
    graph: Graph | None

    def __init__(self, sample: Matrix, distinct: Indices, first_run: int, wanted: Container[str]) -> None:
        self.first_run = first_run
        if "word_topics" in wanted:
            sample = sample[:, :first_run]
        self.axes = principal_axes(sample, TOPICS)[0]
        mean = np.asarray(sample.sum(axis=0)) / sample.shape[0]
        self.centre = product(self.axes.T, mean)
        anchors = sample[distinct[: ANCHORS if "text_graph" in wanted else 0]]
        self.anchors = unit_rows(self._components(anchors))
        self.graph = Graph(between_directions(self.anchors, self.anchors)) if len(self.anchors) else None

    def __call__(self, X: Matrix, wanted: Container[str]) -> FeatureBlocks:
        blocks = FeatureBlocks(words=X[:, : self.first_run])
        components = self._components(blocks["words"] if len(self.axes) == self.first_run else X)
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
        return product(by_columns(X), self.axes) - self.centre
