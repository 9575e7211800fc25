"""The axes of an exported model's arrays. Broadcasting would hide one of the wrong length."""

from .flattening import Arrays

# By the end of the array's name. A sparse matrix is three vectors, which scipy checks.
AXES = {
    "classes": ["scorer.offset", "calibration.frequencies"],
    "labelled classes": ["scorer.coef"],
    # The numbers and categories.
    "kept": ["scaling.kept", "scaling.middle", "scaling.spread", "scaling.factor"],
    "columns": ["numbers.mean", "numbers.variance"],
    "two": ["numbers.radius"],
    "one classes": ["linear.radius"],
    "columns components": ["numbers.axes"],
    "components": ["numbers.leading", "numbers.whitening"],
    "components classes": ["linear.leading", "linear.whitened"],
    "anchors columns": ["anchors.x"],
    "anchors components": ["anchors.directions"],
    "anchors": ["anchors.along_mean", "anchors.norms"],
    "anchors eigenvectors": ["numbers.graph.vectors"],
    "eigenvectors classes": ["linear.graph"],
    "relevant": ["relevance.columns", "relevance.shares"],
    "labelled columns": ["support.x"],
    "labelled": ["support.along_mean", "support.norms"],
    "labelled relevant": ["support.stretched"],
    "labelled foremost": ["support.along_axes"],
    # The text.
    "terms": ["vocabulary.terms", "vocabulary.weights"],
    "words classes": ["linear.words"],
    "runs classes": ["linear.runs"],
    "terms topics": ["words.axes"],
    "topics": ["words.centre"],
    "topics classes": ["linear.topics"],
    "main_topics classes": ["linear.main_topics"],
    "text_anchors topics": ["words.anchors"],
    "text_anchors text_eigenvectors": ["words.graph.vectors"],
    "text_eigenvectors classes": ["linear.text_graph"],
}


def check_shapes(arrays: Arrays, classes: int) -> None:
    """Raise a `ValueError` unless each axis has one length in all the arrays."""
    lengths = {"one": 1, "two": 2, "classes": classes}
    for spelt, ends in AXES.items():
        axes = spelt.split()
        for name in (name for name in arrays if name.endswith(tuple(ends))):
            shape = arrays[name].shape
            if len(shape) != len(axes) or tuple(map(lengths.setdefault, axes, shape)) != shape:
                raise ValueError(f"{name} has the shape {shape}, and the other arrays do not fit that")
