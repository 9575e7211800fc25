"""The bugs that the port's `--bug` can plant, each with the operations in which to look for it."""

SMO = ("svm", "hintsvm", "fit_svm")
ROWS = ("kernel", "fit_svm")
GREEDY = ("greedy_surrogate",)
WIDTHS = (8, 16, 64, 256)

# The oracle has cases that are designed to force these.
DESIGNED: dict[str, tuple[str, ...]] = {
    "shrink-no-last-pass": SMO,
    "shrink-stale-gradient": SMO,
    "stale-cache-row": SMO,
    **{f"update-tail-{width}": SMO for width in WIDTHS},
    **{f"dot-tail-{width}": ROWS for width in WIDTHS},
    **{f"greedy-tail-{width}": GREEDY for width in WIDTHS},
    "narrow-row": SMO,
    "narrow-column": ROWS,
    "smo-cap": SMO,
    "newton-cap": ("klr", "fit_klr"),
    "warm-added-row": SMO,
    "warm-larger-c": SMO,
    "warm-changed-label": SMO,
    "warm-alhs": ("alhs",),
    "sparse-indices-ignored": ROWS,
    "sparse-unmatched-skipped": ROWS,
    "sparse-tail-skipped": ROWS,
    "lazy-top-64": GREEDY,
    "lazy-top-200": GREEDY,
    "weights-ignored": ("fit_svm", "fit_hintsvm", "fit_tsvm", "fit_klr"),
}

# These were chosen without sight of the cases, and the cases without sight of them. A miss is only reported.
UNFORESEEN: dict[str, tuple[str, ...]] = {
    "exp-cutoff": ("kernel", "fit_svm", "fit_hintsvm", "fit_tsvm", "fit_klr"),
    "power-by-squaring": ("kernel", "fit_svm", "fit_hintsvm", "fit_tsvm", "fit_klr"),
    "square-taken-as-symmetric": ("kernel",),
    "cache-key-lacks-gamma": ("fit_svm", "fit_hintsvm"),
    "float-cache": (*SMO, "fit_hintsvm", "tsvm", "fit_tsvm", "alhs"),
}
