"""`refal compare`: simulate labelling on a labelled table, and test each strategy against random rows."""

import argparse
import io
import json
import math
from dataclasses import asdict, replace
from functools import partial
from importlib import resources
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from .. import experiment
from .._base.messages import align
from .._base.writes import atomic_write
from .._numerics.arrays import Array
from ..errors import InputError
from ..experiment import Curves, Metric, Protocol, standard_error
from ..files import Dataset, read
from ..inputs import check_count
from ..strategies import NAMES, Strategy, matched, random_control, strategy
from .table_options import add_table_arguments, table_settings
from .terminal import progress_line
from .workers import local_processes

EXAMPLE = resources.files(__package__) / "breast.csv"  # It may be inside a zip file.
EXAMPLE_NAME = "Breast Cancer Wisconsin"
EXAMPLE_CREDIT = "W. H. Wolberg, UCI, CC BY 4.0"
DEFAULT_STRATEGIES = ("svm-rand", "uncertain", "alhs-svm", "fisher")
DEFAULT_ROUNDS = 30

Report = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "examples:\n  refal compare\n"
        "  refal compare mail.csv --label kind --budget 100 --batch 10 --metric f1 --plot curves.png"
    )
    add_table_arguments(parser, without_file="an example", fully_labelled=True)
    add = parser.add_argument
    names = f"of: {', '.join(NAMES)} (default: {' '.join(DEFAULT_STRATEGIES)})"
    add("--strategies", nargs="+", metavar="NAME", help=f"each is tested against random rows; {names}")
    add("--baseline", metavar="NAME", help="also test each strategy against this one, whatever their models")
    add("--budget", type=int, metavar="N", help=f"labels to ask for (default: {DEFAULT_ROUNDS} batches)")
    add("--batch", type=int, metavar="N", default=1, help="labels asked for in a round (default: 1)")
    add("--repeats", type=int, metavar="N", default=20, help="random splits (default: 20)")
    add("--seed", type=int, metavar="N", default=0, help="fixes every random choice (default: 0)")
    add("--jobs", type=int, metavar="N", default=1, help="processes; results are the same (default: 1)")
    add("--metric", choices=("accuracy", "f1"), default="accuracy", help="the score (default: accuracy)")
    add("--positive", metavar="LABEL", help="F1's class (default: the later of two; the mean over more)")
    add("--plot", type=Path, metavar="FILE", help="draw the learning curves to a .png, .svg or .pdf file")
    add("--labelled-only", action="store_true", help="leave out the rows that have no label")
    add("--json", action="store_true", help="print every figure as JSON in place of the table")


def run(args: argparse.Namespace) -> int:
    check_count(args.jobs, "--jobs")
    if args.plot:
        _check_plot_path(args.plot)
    with resources.as_file(args.file or EXAMPLE) as path, progress_line("Reading the table"):
        table = read(path, table_settings(args))
    table = _labelled_rows(table, args.labelled_only)
    strategies = _strategies(table, args.strategies, args.baseline)
    protocol = _protocol(table, args.budget, args.batch)
    metric_name, metric = _metric(table, args.metric, args.positive)
    with progress_line("comparing") as progress, local_processes(args.jobs) as executor:
        curves = experiment.run(
            table.encoded,
            table.labels,
            strategies,
            protocol,
            repeats=args.repeats,
            seed=args.seed,
            metric=metric,
            executor=executor,
            progress=progress,
        )
    baseline = args.baseline or strategies[0].name
    test_rows = protocol.test_size(len(table.labels))
    report = {
        "table": {
            "name": table.name if args.file else f"{EXAMPLE_NAME} ({EXAMPLE_CREDIT})",
            "rows": len(table.labels),
            "features": [feature.name for feature in table.encoder.features] if table.encoder else [],
            "width": table.X.shape[1],
            "notes": table.notes,
            "left_out": list(table.encoded.left_out),
            "label": table.label_column,
            "classes": {str(label): table.labels.count(label) for label in table.classes},
        },
        "protocol": {**asdict(protocol), "test_rows": test_rows, "repeats": args.repeats, "seed": args.seed},
        "metric": metric_name,
        "asked": curves.asked.tolist(),
        "baseline": baseline,
        "strategies": [_describe_strategy(chosen, baseline, curves) for chosen in strategies],
        "certified_fits": curves.fits,
    }
    text = json.dumps(report, allow_nan=False) if args.json else _as_text(report, curves, args.baseline)
    print(text, flush=True)
    if args.plot:
        spread = f"mean ± standard error of {args.repeats} repeats" if args.repeats > 1 else "one repeat"
        name = args.file.name if args.file else EXAMPLE_NAME
        _plot_curves(curves, args.plot, f"{name}: {spread}", f"test {metric_name}")
    return 0


def _labelled_rows(table: Dataset, leave_out: bool) -> Dataset:
    missing = [row for row, label in enumerate(table.labels) if label is None]
    if len(missing) == len(table.labels):
        raise InputError(
            f"{table.name} has no labels in column {table.label_column!r}, and compare needs them all; name "
            "the right column with --label, or begin labelling with refal suggest"
        )
    if missing and not leave_out:
        raise InputError(
            f"{table.name}, line {table.lines[missing[0]]}: the label is missing ({len(missing)} in all), "
            "and compare needs every one; fill them in, or give --labelled-only to leave those rows out"
        )
    labels = [label for label in table.labels if label is not None]
    if missing:
        kept = np.delete(np.arange(len(table.labels)), missing)
        notes = [*table.notes, f"Unlabelled rows left out: {len(missing)}."]
        table = replace(table, X=table.X[kept], labels=list(labels), notes=notes)
    return replace(table, spellings={key: text for key, text in table.spellings.items() if key in labels})


def _strategies(table: Dataset, typed: list[str] | None, baseline: str | None) -> list[Strategy]:
    """Return the strategies to run: those asked for, then the baseline and controls that they lack."""
    names = [name for name in DEFAULT_STRATEGIES if len(table.classes) <= 2 or strategy(name).multiclass]
    if typed:
        names = ",".join(typed).replace(",", " ").split()
    if baseline is not None and baseline not in names:
        names.append(baseline)
    chosen = matched(names)
    # After matching, strategies whose controls have one name have one model.
    controls = {control.name: control for control in map(random_control, chosen)}
    return chosen + [control for name, control in controls.items() if name not in names]


def _protocol(table: Dataset, budget: int | None, batch: int) -> Protocol:
    if budget is None:
        largest = Protocol(1, batch).largest_budget(len(table.labels), len(table.classes))
        budget = max(1, min(DEFAULT_ROUNDS * batch, largest))
    return Protocol(budget, batch)


def _metric(table: Dataset, name: str, positive: str | None) -> tuple[str, Metric]:
    if name == "accuracy":
        if positive is not None:
            raise InputError("--positive names the class for F1; add --metric f1")
        return name, experiment.accuracy
    classes = table.classes
    if positive is None and len(classes) > 2:
        return "macro F1", experiment.f1
    label = classes[-1] if positive is None else table.find_label(positive)
    if label is None:
        raise InputError(f"--positive {positive} is no class; choose from: {', '.join(map(str, classes))}")
    return f"F1 of class {label}", partial(experiment.f1, positive=label)


def _describe_strategy(chosen: Strategy, baseline: str, curves: Curves) -> Report:
    scores = curves.scores[chosen.name]
    control = random_control(chosen).name
    return {
        "name": chosen.name,
        "model": chosen.model,
        "settings": dict(chosen.settings),
        "curve": _summarise(scores),
        "overall": _summarise(curves.overall(chosen.name)),
        "against_baseline": _test(curves, chosen.name, baseline),
        "control": control,
        "against_control": _test(curves, chosen.name, control),
        "model_against_baseline": _test(curves, control, random_control(strategy(baseline)).name),
        "scores": scores.tolist(),
    }


def _test(curves: Curves, name: str, rival: str) -> Report | None:
    if name == rival or len(curves.scores[name]) < 2:
        return None
    return asdict(experiment.paired_test(curves.overall(name), curves.overall(rival)))


def _summarise(scores: Array) -> Report:
    error = standard_error(scores).tolist() if len(scores) > 1 else None
    return {"mean": scores.mean(axis=0).tolist(), "standard_error": error}


def _as_text(report: Report, curves: Curves, typed_baseline: str | None) -> str:
    table, protocol = report["table"], report["protocol"]
    classes = ", ".join(f"{label} ({count})" for label, count in table["classes"].items())
    lines = [
        table["name"],
        f"Rows: {table['rows']}. Features: {table['width']}. Classes in {table['label']!r}: {classes}.",
        *table["notes"],
        f"Paired repeats: {protocol['repeats']}, each with {protocol['test_rows']} rows held out.",
        f"Labels: one per class to start, then {protocol['budget']} asked in batches of {protocol['batch']}.",
        "",
        f"Test {report['metric']} in %" + (", mean ± standard error" if protocol["repeats"] > 1 else ""),
        align(_score_rows(report["strategies"], curves), text_columns=2),
        "",
    ]
    for heading, tests in _test_sections(report, typed_baseline).items():
        if rows := [_test_row(title, test) for title, test in tests.items() if test]:
            lines += [heading, align(rows, text_columns=2), ""]
    if protocol["repeats"] > 1 and len(report["strategies"]) > 1:
        lines.append("Differences are in points over all rounds, by paired t-test at 95%.")
    return "\n".join([*lines, f"All {report['certified_fits']} fits were certified."])


def _test_sections(report: Report, typed_baseline: str | None) -> dict[str, Report]:
    """Return the tests to print, by heading and then by the title of their row."""
    entries = {entry["name"]: entry for entry in report["strategies"]}
    baseline = entries[report["baseline"]]
    choosing = {f"{name} against {e['control']}": e["against_control"] for name, e in entries.items()}
    controls = [entries[entry["control"]] for entry in entries.values()]
    models = {control["model"]: control["model_against_baseline"] for control in controls}
    same_model = {name for name, entry in entries.items() if name != entry["control"] == baseline["control"]}
    # Between two models a direct test mixes both effects, so it is printed on request only.
    direct = {
        name: entry["against_baseline"]
        for name, entry in entries.items()
        if typed_baseline or (name in same_model and baseline["name"] in same_model)
    }
    return {
        "What choosing is worth: each strategy against random rows under its own model": choosing,
        f"What the model is worth: on random rows, against {entries[baseline['control']]['model']}": models,
        f"Against {baseline['name']}" + (", choosing and model together" if typed_baseline else ""): direct,
    }


def _score_rows(strategies: list[Report], curves: Curves) -> list[list[str]]:
    """Return the table of scores: after each third of the budget, and over all rounds."""
    shown = sorted({curves.asked[math.ceil((len(curves.asked) - 1) * third / 3)] for third in (1, 2, 3)})
    rows = [["strategy", "model", *(f"{asked} asked" for asked in shown), "all rounds"]]
    for entry in strategies:
        scores = [*(curves.at(entry["name"], asked) for asked in shown), curves.overall(entry["name"])]
        rows.append([entry["name"], entry["model"], *map(_percent, scores)])
    return rows


def _percent(scores: Array) -> str:
    error = f" ± {100 * standard_error(scores):.1f}" if len(scores) > 1 else ""
    return f"{100 * scores.mean():.1f}{error}"


def _test_row(title: str, test: Report) -> list[str]:
    difference = f"{100 * test['difference']:+.2f} ± {100 * test['standard_error']:.2f}"
    p_value = "p < 0.001" if test["p_value"] < 0.001 else f"p = {test['p_value']:.3f}"
    return [title, test["outcome"], difference, p_value]


def _check_plot_path(path: Path) -> None:
    """Refuse, before any work is done, a plot that could not be written."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf") or path.is_dir():
        raise InputError(f"--plot {path}: give a file name that ends in .png, .svg or .pdf")
    if not path.parent.is_dir():
        raise InputError(f"--plot {path}: there is no directory {path.parent}; create it first")
    if find_spec("matplotlib") is None:
        raise InputError("--plot needs matplotlib; install it with: pip install matplotlib")


@progress_line("Drawing")
def _plot_curves(curves: Curves, path: Path, title: str, metric: str) -> None:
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
            band = mean - error, mean + error
            axes.fill_between(curves.asked, *band, color=line.get_color(), alpha=0.15, lw=0)
        axes.set(title=title, xlabel="labels asked for", ylabel=f"{metric} (%)")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        image = io.BytesIO()  # Drawn in full first, so that a failure leaves an older plot as it was.
        figure.savefig(image, format=path.suffix[1:].lower(), dpi=150)
    atomic_write(path, image.getvalue(), replace=True)
