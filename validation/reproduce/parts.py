"""The tables and figures of both sources: the runs that each needs, and its Markdown."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from refal.experiment import win_tie_loss

from . import findings, hoi2006, li2015
from .findings import Estimate
from .plan import Entry, Scores


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """Pad the cells, so that the table can be read in a terminal too. The first row is the header."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


@dataclass(frozen=True)
class Part(ABC):
    """A table or figure. `name` selects it with --only, and names its picture."""

    name: str
    title: str
    experiments: tuple[str, ...]
    methods: tuple[str, ...]

    def needs(self, entry: Entry) -> bool:
        """Whether the entry has a score that this part shows."""
        return entry.experiment in self.experiments and not entry.titles.isdisjoint(self.methods)

    def datasets(self, scores: Scores) -> list[str]:
        """The data sets for which it can be shown."""
        return scores.datasets(self.experiments[0], *self.methods)

    def markdown(self, scores: Scores) -> str:
        """Its heading, its repeats and its body."""
        if self.experiments and not self.datasets(scores):
            return f"### {self.title}\n\nNot run: none of its data sets was available."
        return "\n\n".join(filter(None, [f"### {self.title}", self.repeats(scores), self.body(scores)]))

    def repeats(self, scores: Scores) -> str:
        """How many repeats stand behind it, and where there are fewer."""
        counts = {
            (method, name): len(scores.curves(self.experiments[0], name, method))
            for name in self.datasets(scores)
            for method in self.methods
        }
        most = max(counts.values())
        fewer = {place: count for place, count in counts.items() if count < most}
        if not fewer:
            return f"{most} repeats."
        methods, names = (_listed(part) for part in zip(*fewer, strict=True))
        return f"{most} repeats; {min(fewer.values())} for {methods} on {names}."

    @abstractmethod
    def body(self, scores: Scores) -> str:
        """The table, or the link to the picture."""

    def picture(self, scores: Scores, seed: int, solver: str) -> bytes | None:
        """Its PNG file, if it is a figure."""
        return None


def _listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))


@dataclass(frozen=True)
class Means(Part):
    """Means at one checkpoint, under the printed ones if there are any."""

    column: int

    def body(self, scores: Scores) -> str:
        experiment, rows = self.experiments[0], [["data set", "", *self.methods]]
        cells = {cell[:4]: cell for cell in findings.cells(scores)}
        for name in self.datasets(scores):
            line = [cells[experiment, self.column, name, method] for method in self.methods]
            ours = [
                ("**{} ({:+.1f})**" if c.is_out else "{} ({:+.1f})").format(c.ours, c.distance) for c in line
            ]
            rows += [[name, "paper", *(str(cell.paper) for cell in line)], ["", "refal", *ours]]
        return markdown_table(rows)


@dataclass(frozen=True)
class StandIn(Part):
    """Means after each iteration, beside the score of calling every image positive."""

    def body(self, scores: Scores) -> str:
        rows = [["positive class", "iteration", "all positive", *self.methods]]
        for name in self.datasets(scores):
            trivial = f"{100 * hoi2006.STAND_INS[name].trivial_f1:.2f}"
            curves = [scores.curves(self.experiments[0], name, method) for method in self.methods]
            for iteration in (1, 2):
                means = [str(Estimate.of(each[:, iteration])) for each in curves]
                rows.append([name, str(iteration), trivial, *means])
        return markdown_table(rows)


@dataclass(frozen=True)
class Tallies(Part):
    """Win/tie/loss over the data sets, as in a table of the 2015 paper."""

    table: int

    def body(self, scores: Scores) -> str:
        printed, (method, *rivals) = findings.printed_tallies(self.table), self.methods
        rows = [["queried", "", *rivals]]
        for percent in (5, 10):
            tests = [findings.tests(scores, self.experiments[0], percent, method, rival) for rival in rivals]
            rows += [
                [f"{percent}%", "paper", *(printed[method, rival, percent] for rival in rivals)],
                ["", "refal", *("/".join(map(str, win_tie_loss(each.values()))) for each in tests)],
            ]
        return markdown_table(rows)


@dataclass(frozen=True)
class Figure(Part):
    """A part that is a picture. matplotlib is imported only to draw it."""

    def body(self, scores: Scores) -> str:
        return f"![{self.title}]({self.name}.png)"


@dataclass(frozen=True)
class Boundaries(Figure):
    """One method on the three clusters."""

    def repeats(self, scores: Scores) -> str:
        return ""

    def picture(self, scores: Scores, seed: int, solver: str) -> bytes:
        from . import plots

        return plots.boundaries(self.methods[0], seed, solver)


@dataclass(frozen=True)
class LearningCurves(Figure):
    """Accuracy against the share of the pool that was queried."""

    def picture(self, scores: Scores, seed: int, solver: str) -> bytes:
        from . import plots

        panels = {n: {m: scores.curves("fixed", n, m) for m in self.methods} for n in self.datasets(scores)}
        return plots.curves(panels, np.array(li2015.PERCENTS), "pool queried (%)", "test accuracy (%)")


@dataclass(frozen=True)
class BatchSizes(Figure):
    """F1 after one batch, against its size."""

    def picture(self, scores: Scores, seed: int, solver: str) -> bytes:
        from . import plots

        panels = {
            name: {
                method: np.column_stack([scores.curves(run, name, method)[:, 1] for run in self.experiments])
                for method in reversed(self.methods)
            }
            for name in self.datasets(scores)
        }
        return plots.curves(panels, np.array(hoi2006.BATCH_SIZES), "batch size", "F1 (%)")


_FIXED, _TUNED, _BATCHES = ("fixed",), ("tuned",), ("batches", "many batches")
_RIVALS = ("UNCERTAIN", "REPRESENT", "QUIRE", "DUAL", "TSVM-SVM")
_ALL_SIX, _HINTS_FIRST = (*_RIVALS, "ALHS-SVM"), ("ALHS-SVM", *_RIVALS)
_TSVM, _IWAL = ("ALHS-TSVM", "TSVM-TSVM", "HintSVM-TSVM"), ("ALHS-SVM", "IWAL", "IWAL-Pool")
_SIZES = tuple(f"batch of {size}" for size in hoi2006.BATCH_SIZES)
LI_2015 = (
    Boundaries("figure1", "Figure 1: uncertainty sampling on three clusters", (), ("UNCERTAIN",)),
    Boundaries("figure2", "Figure 2: hinted sampling on three clusters", (), ("ALHS-SVM",)),
    Means("table1", "Table 1: test accuracy in % after querying 5% of the pool", _FIXED, _ALL_SIX, 5),
    Means("table2", "Table 2: test accuracy in % after querying 10% of the pool", _FIXED, _ALL_SIX, 10),
    Tallies("table3", "Table 3: win/tie/loss of ALHS-SVM", ("fixed", "many fixed"), _HINTS_FIRST, 3),
    LearningCurves("figure3", "Figure 3: learning curves of the methods in Table 1", _FIXED, _HINTS_FIRST),
    Means("table4", "Table 4: test accuracy in % at 5%, with C and γ tuned", _TUNED, li2015.WITH_SVM, 5),
    Means("table5", "Table 5: test accuracy in % at 10%, with C and γ tuned", _TUNED, li2015.WITH_SVM, 10),
    Tallies("table6", "Table 6: win/tie/loss of ALHS-SVM, with C and γ tuned", _TUNED, _HINTS_FIRST[:4], 6),
    Tallies("table7", "Table 7: win/tie/loss of ALHS-TSVM", _FIXED, _TSVM, 7),
    LearningCurves("figure4", "Figure 4: learning curves when a TSVM predicts", _FIXED, _TSVM),
    LearningCurves("figure5", "Figure 5: learning curves of ALHS-SVM and IWAL", _FIXED, _IWAL),
)
HOI_2006 = (
    Means("slides-table3", "Table 3, iteration 1: F1 in %", _BATCHES, hoi2006.METHODS, 1),
    Means("slides-table3", "Table 3, iteration 2: F1 in %", _BATCHES, hoi2006.METHODS, 2),
    BatchSizes("slides-figure2", "Figure 2: F1 after one batch, by its size", _SIZES, hoi2006.METHODS),
    StandIn("slides-images", "A stand-in for the ImageCLEF images: F1 in %", ("images",), hoi2006.METHODS),
)
ALL = (*LI_2015, *HOI_2006)
