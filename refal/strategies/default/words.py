"""The view of a table's text."""

import numpy as np

from ..._numerics.arrays import Array, Indices, Matrix, product
from .graph import ANCHORS, Graph, unit_rows
from .points import Points, by_columns, principal_axes, recipe

TOPICS, MAIN_TOPICS = 100, 20


class Words:
    """The TF-IDF of words and of runs of characters, which is never scaled.

    Every part is linear: each block's cosine; the cosines of the leading 100 and 20 principal components,
    which stand for topics; and a graph on those topics.
    """

    recipes = {  # noqa: RUF012
        "terms": recipe(words=1, runs=1),
        "topics": recipe(words=1, runs=1, topics=2),
        "main topics": recipe(words=1, runs=1, main_topics=2),
        "text graph": recipe(words=0.25, runs=0.25, topics=0.2, text_graph=0.6),
    }

    first_run: int
    axes: Array
    centre: Array  # Along the axes.
    anchors: Array
    graph: Graph

    def __init__(self, sample: Matrix, distinct: Indices, first_run: int) -> None:
        mean = np.asarray(sample.sum(axis=0)) / sample.shape[0]
        self.first_run, self.axes = first_run, principal_axes(sample, TOPICS)[0]
        self.centre = product(self.axes.T, mean)
        self.anchors = unit_rows(self._components(sample[distinct[:ANCHORS]]))
        self.graph = Graph(self._distances(self.anchors))

    def __call__(self, X: Matrix, with_graph: bool) -> Points:
        components = self._components(X)
        points = Points(words=X[:, : self.first_run], runs=X[:, self.first_run :])
        points["topics"], points["main_topics"] = (
            unit_rows(components),
            unit_rows(components[:, :MAIN_TOPICS]),
        )
        if with_graph:
            points["text_graph"] = self.graph(self._distances(points["topics"]))
        return points

    def _components(self, X: Matrix) -> Array:
        return product(by_columns(X), self.axes) - self.centre

    def _distances(self, topics: Array) -> Array:
        return np.maximum(2 - 2 * product(topics, self.anchors.T), 0)
