"""The view of a table's text."""

import numpy as np

from ..._numerics.arrays import Array, Indices, Matrix, product
from .graph import ANCHORS, Graph, unit_rows
from .points import Points, principal_axes, recipe

TOPICS, MAIN_TOPICS = 100, 20


class Words:
    """The TF-IDF of words and of runs of characters, which is never scaled.

    Every part is linear: the mean of the two blocks' cosines; the cosines of the leading 100 and 20
    principal components, which stand for topics; and a graph on those topics.
    """

    recipes = {  # noqa: RUF012
        "terms": recipe(terms=1),
        "topics": recipe(terms=1, topics=1),
        "main topics": recipe(terms=1, main_topics=1),
        "text graph": recipe(terms=0.5, topics=0.2, text_graph=0.6),
    }

    def __init__(self, sample: Matrix, distinct: Indices) -> None:
        terms = sample * 0.5**0.5
        self._mean = np.asarray(terms.sum(axis=0)) / terms.shape[0]
        self._axes = np.ascontiguousarray(principal_axes(terms, self._mean, TOPICS)[0][:, ::-1])
        anchors = self._located(sample[distinct[:ANCHORS]])
        self._anchors = anchors["topics"]
        self._graph = Graph(self._distances(anchors))

    def __call__(self, X: Matrix) -> Points:
        points = self._located(X)
        return Points(points, text_graph=self._graph(self._distances(points)))

    def relevance(self, points: Points, one_hot: Array) -> None:
        """There is none: TF-IDF has weighed the terms."""

    def focused(self, points: Points, relevance: object) -> Points:
        return points

    def parts(self, A: Points, B: Points) -> dict[str, Array]:
        return {}

    def _located(self, X: Matrix) -> Points:
        terms = X * 0.5**0.5
        components = product(terms, self._axes) - product(self._axes.T, self._mean)
        return Points(
            terms=terms, topics=unit_rows(components), main_topics=unit_rows(components[:, :MAIN_TOPICS])
        )

    def _distances(self, points: Points) -> Array:
        return np.maximum(2 - 2 * product(points["topics"], self._anchors.T), 0)
