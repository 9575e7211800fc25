"""Fill the templates page.md and results.md, and write them with their plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from . import claims, clusters, explanations, findings, hoi2006, parts
from .plan import Scores

CLUSTER_REPEATS = 20
SOURCES = {"Li et al. 2015": ("fixed", "tuned"), "Hoi et al. 2006": ("batches",)}


@dataclass(frozen=True)
class Report:
    """The results of one run of the command."""

    scores: Scores
    wanted: Sequence[parts.Part]
    seed: int
    solver: str
    skipped: Sequence[str]
    is_full: bool

    def for_terminal(self) -> str:
        """The tables, and the count of cells near the printed figures."""
        tables = [part.markdown(self.scores) for part in self.wanted if not isinstance(part, parts.Figure)]
        return "\n\n".join([*tables, *self._agreement()])

    def write(self, folder: Path, with_plots: bool) -> Path:
        """Write both pages and the plots. All is drawn first, so a failure leaves the old ones whole."""
        drawn = [p for p in self.wanted if with_plots and (not p.experiments or p.datasets(self.scores))]
        pictures = {part.name: part.picture(self.scores, self.seed, self.solver) for part in drawn}
        verdicts = self.verdicts_page()
        results = self.results_page()
        (folder / "reproduction").mkdir(parents=True, exist_ok=True)
        for name, picture in pictures.items():
            if picture:
                (folder / "reproduction" / f"{name}.png").write_bytes(picture)
        (folder / "reproduction" / "results.md").write_text(results, encoding="utf-8")
        (folder / "reproduction.md").write_text(verdicts, encoding="utf-8")
        return folder / "reproduction.md"

    def verdicts_page(self) -> str:
        """The page of claims and protocols."""
        li = claims.of_li_2015(self.scores)
        if any(isinstance(part, parts.Boundaries) for part in self.wanted):
            li.insert(0, clusters.verdict(self.seed, CLUSTER_REPEATS, self.solver))
        summary = [
            *([] if self.is_full else ["**This is a partial run.**"]),
            *(f"Skipped: {reason}." for reason in self.skipped),
            *self._agreement(),
        ]
        return _template("page.md").substitute(
            summary="\n".join(f"- {line}" for line in summary),
            solver=self.solver,
            li_claims=_claims_table(li),
            hoi_claims=_variants_table(self.scores),
        )

    def results_page(self) -> str:
        """The page of tables and figures."""
        cells = findings.cells(self.scores)
        li_out, hoi_out = (
            explanations.markdown([cell for cell in cells if cell.experiment in experiments], self.scores)
            for experiments in SOURCES.values()
        )
        return _template("results.md").substitute(
            li_parts=self._sections(parts.LI_2015),
            li_explanations=li_out,
            hoi_parts=self._sections(parts.HOI_2006),
            hoi_explanations=hoi_out,
        )

    def _sections(self, of_source: Sequence[parts.Part]) -> str:
        return "\n\n".join(part.markdown(self.scores) for part in of_source if part in self.wanted)

    def _agreement(self) -> list[str]:
        every = findings.cells(self.scores)
        return [
            f"{source}: {sum(not cell.is_out for cell in cells)} of {len(cells)} cells lie within "
            f"{findings.LARGEST_DISTANCE:g} combined standard errors of the printed figure."
            for source, experiments in SOURCES.items()
            if (cells := [cell for cell in every if cell.experiment in experiments])
        ]


def _template(name: str) -> Template:
    return Template(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def _claims_table(verdicts: Sequence[claims.Verdict]) -> str:
    rows = [(*row[:5], _marked(row.verdict)) for row in verdicts]
    return _grouped_table(("claim", "from", "at", "paper", "refal", "verdict"), rows)


def _variants_table(scores: Scores) -> str:
    """A row for each claim of the slides, and a column for each variant of KLR-BMAL."""
    columns = [claims.of_hoi_2006(scores, variant) for variant in hoi2006.VARIANTS]
    rows = []
    for line in zip(*columns, strict=True):
        rival = line[0].claim.removeprefix("KLR-BMAL beats ")
        leads = [f"{cell.ours} {_marked(cell.verdict)}" for cell in line]
        rows.append((rival, line[0].source, line[0].at, line[0].paper, *leads))
    return _grouped_table(("beats", "from", "at", "paper", "default", *hoi2006.VARIANTS[1:]), rows)


def _marked(verdict: str) -> str:
    return f"**{verdict}**" if verdict == claims.FAILS else verdict


def _grouped_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table that gives a claim and its source only in the first of their rows."""
    if not rows:
        return "Not run."
    shown = [
        ("", "", *row[2:]) if row[:2] == above[:2] else row
        for row, above in zip(rows, [header, *rows], strict=False)
    ]
    return parts.markdown_table([header, *shown])
