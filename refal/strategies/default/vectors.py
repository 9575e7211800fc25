"""The view of a table's vectors, such as a pretrained model gives for texts or images.

Their columns share one unit, so they are centred and never scaled one by one. Every part is a block's dot
product: the cosine of the centred vectors, the cosine of their leading principal components, and a graph on
those components. The weights were tuned on benchmark texts and images.
"""

from collections.abc import Container

import numpy as np

from ..._numerics.arrays import Array, Indices, Matrix, dense, product
from .blocks import BaseKernel, FeatureBlocks, FixedKernel, normalised
from .graph import ANCHORS, Graph, between_directions, principal_axes, unit_rows

COMPONENTS = 40  # The principal components on which the graph is built.
MAIN_COMPONENTS = 20  # The first of them, which fewer labels suffice to learn.


class Vectors:
    """The map from rows to this view's blocks, learnt from a sample."""

    base_kernels = {  # noqa: RUF012
        "vectors": BaseKernel(normalised(cosine=1)),
        "main components": BaseKernel(normalised(cosine=1, main_components=1)),
        "vector graph": BaseKernel(normalised(cosine=0.3, vector_graph=1)),
    }
    likeness = FixedKernel({"cosine": 0.4}, ridge=2.0)

    def __init__(self, sample: Matrix, distinct: Indices, wanted: Container[str]) -> None:
        vectors = np.asarray(dense(sample), np.float64)
        self.centre = vectors.mean(axis=0)
        self.unit = float(np.abs(vectors).max()) or 1.0  # So that no square overflows or counts as rounding.
        directions = self._directions(vectors)
        self.axes = principal_axes(directions, COMPONENTS)[0]
        anchors = directions[distinct[: ANCHORS if "vector_graph" in wanted else 0]]
        self.anchors = unit_rows(anchors @ self.axes)
        self.graph = Graph(between_directions(self.anchors, self.anchors)) if len(self.anchors) else None

    def __call__(self, X: Matrix, wanted: Container[str]) -> FeatureBlocks:
        directions = self._directions(X)
        components = product(directions, self.axes)
        blocks = FeatureBlocks(cosine=directions, main_components=unit_rows(components[:, :MAIN_COMPONENTS]))
        if self.graph and "vector_graph" in wanted:
            blocks["vector_graph"] = self.graph(between_directions(unit_rows(components), self.anchors))
        return blocks

    def _directions(self, X: Matrix) -> Array:
        return unit_rows((dense(X) - self.centre) / self.unit)
