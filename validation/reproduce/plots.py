"""The figures, as small PNG files."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from refal._numerics.arrays import Array
from refal.experiment import standard_error

from . import clusters

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#555555")
DASHES = ("-", "--", "-.", ":", (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1)))
ACROSS = 4


def curves(panels: Mapping[str, Mapping[str, Array]], x: Array, x_label: str, y_label: str) -> bytes:
    """A panel for each data set, with each method's mean over repeats in a band of one standard error."""
    across = min(ACROSS, len(panels))
    down = -(-len(panels) // across)
    figure = Figure(figsize=(max(3.0 * across, 8), 2.6 * down + 0.7), layout="constrained")
    for number, (title, methods) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, number)
        for i, (method, scores) in enumerate(methods.items()):
            mean, error = 100 * scores.mean(axis=0), 100 * standard_error(scores)
            axes.plot(x, mean, color=COLOURS[i], linestyle=DASHES[i], label=method, zorder=9 - i)
            axes.fill_between(x, mean - error, mean + error, color=COLOURS[i], alpha=0.13, lw=0)
        axes.set_title(title, fontsize=11)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(x_label, fontsize=11)
    figure.supylabel(y_label, fontsize=11)
    return _png(figure, *axes.get_legend_handles_labels())


def boundaries(method: str, seed: int, solver: str) -> bytes:
    """The three clusters at the start, after one query and at the end, in the first repeat."""
    (X, y), stages = clusters.draw(seed, 0), clusters.stages(method, seed, 0, solver)
    figure = Figure(figsize=(10, 3.9), layout="constrained")
    for number, asked in enumerate((0, 1, clusters.QUERIES), 1):
        axes, stage = figure.add_subplot(1, 3, number), stages[asked]
        axes.plot(*X[y == 0].T, "x", color=COLOURS[0], markersize=4)
        axes.plot(*X[y == 1].T, "o", color=COLOURS[2], markersize=3)
        axes.plot(
            *X[stage.labelled].T, "s", color=COLOURS[1], fillstyle="none", ms=9, mew=2, label="labelled"
        )
        axes.plot(*X[stage.next_row], "*", color="black", markersize=11, label="next query")
        _zero_line(axes, X, stage.decision, color="black", label="decision boundary")
        if len(stage.hints):
            axes.plot(*X[stage.hints].T, "o", color="#555555", fillstyle="none", markersize=8, label="hint")
            _zero_line(axes, X, stage.query_function, color="#AA3399", ls="--", label="query boundary")
        title = f"{method}, {asked} asked: {stage.accuracy:.0%} correct"
        axes.set(xlim=(-4, 6.5), ylim=(-2.5, 8), aspect="equal", xticks=[], yticks=[], title=title)
    return _png(figure, *axes.get_legend_handles_labels())


def _zero_line(axes: Any, X: Array, values: Array, **style: Any) -> None:
    """Draw where a linear function is 0, given its values on X."""
    *w, b = np.linalg.lstsq(np.c_[X, np.ones(len(X))], values, rcond=None)[0]
    nearest = -b * np.array(w) / np.dot(w, w)
    axes.axline(nearest, nearest + np.array([-w[1], w[0]]), **style)


def _png(figure: Figure, handles: list[Any], labels: list[str]) -> bytes:
    # The legend hangs above the panels, and "tight" makes room for it.
    figure.legend(handles, labels, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=6, frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=80, bbox_inches="tight", pil_kwargs={"optimize": True})
    return image.getvalue()
