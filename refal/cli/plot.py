"""Draw learning curves."""

import io
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path

from .._base.writes import atomic_write
from ..errors import InputError
from ..experiment import Curves, standard_error

SUFFIXES = (".png", ".svg", ".pdf")


def check_plot_path(path: Path) -> None:
    """Refuse, before any work is done, a plot that could not be written."""
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise InputError(f"--plot {path}: give a file name that ends in one of {', '.join(SUFFIXES)}")
    if not path.parent.is_dir():
        raise InputError(f"--plot {path}: there is no directory {path.parent}; create it first")
    if find_spec("matplotlib") is None:
        raise InputError("--plot needs matplotlib; install it with: pip install matplotlib")


def plot_curves(curves: Curves, path: Path, title: str, metric: str) -> None:
    """Write each strategy's mean curve, in percent, inside a band of one standard error."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    # Names come from users, so a "$" in one must not start a formula.
    with rc_context({"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}):
        figure = Figure(figsize=(7, 4.4), layout="constrained")
        axes = figure.subplots()
        marker = "o" if len(curves.asked) <= 12 else None
        for (name, scores), dashes in zip(curves.scores.items(), cycle(("-", "--", "-.", ":"))):
            mean, error = 100 * scores.mean(axis=0), 100 * standard_error(scores)
            (line,) = axes.plot(curves.asked, mean, linestyle=dashes, marker=marker, label=name)
            axes.fill_between(
                curves.asked, mean - error, mean + error, color=line.get_color(), alpha=0.15, lw=0
            )
        axes.set(title=title, xlabel="labels asked for", ylabel=f"{metric} (%)")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        image = io.BytesIO()  # Drawn in full first, so that a failure leaves an older plot as it was.
        figure.savefig(image, format=path.suffix[1:].lower(), dpi=150)
    atomic_write(path, image.getvalue(), replace=True)
