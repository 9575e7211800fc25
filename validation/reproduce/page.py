"""Fill page.md with the results, and write it with its plots."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from . import claims, clusters, explanations, findings, parts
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
        """Write reproduction.md and its plots. All is drawn first, so a failure leaves the old ones whole."""
        drawn = [p for p in self.wanted if with_plots and (not p.experiments or p.datasets(self.scores))]
        pictures = {part.name: part.picture(self.scores, self.seed, self.solver) for part in drawn}
        text = self.markdown()
        (folder / "reproduction").mkdir(parents=True, exist_ok=True)
        for name, picture in pictures.items():
            if picture:
                (folder / "reproduction" / f"{name}.png").write_bytes(picture)
        (folder / "reproduction.md").write_text(text, encoding="utf-8")
        return folder / "reproduction.md"

    def markdown(self) -> str:
        """The page."""
        li, hoi = claims.of_li_2015(self.scores), claims.of_hoi_2006(self.scores)
        if any(isinstance(part, parts.Boundaries) for part in self.wanted):
            li.insert(0, clusters.verdict(self.seed, CLUSTER_REPEATS, self.solver))
        summary = [
            *([] if self.is_full else ["**This is a partial run.**"]),
            *(f"Skipped: {reason}." for reason in self.skipped),
            *self._agreement(),
            *(_tally(source, rows) for source, rows in zip(SOURCES, (li, hoi), strict=True) if rows),
        ]
        cells = findings.cells(self.scores)
        li_out, hoi_out = (
            explanations.markdown([cell for cell in cells if cell.experiment in experiments], self.scores)
            for experiments in SOURCES.values()
        )
        template = Template(Path(__file__).with_name("page.md").read_text(encoding="utf-8"))
        return template.substitute(
            summary="\n".join(f"- {line}" for line in summary),
            cost=f"{self.scores.fits:,} certified fits and {self.scores.seconds / 60:.0f} CPU-minutes",
            solver=self.solver,
            li_claims=_claims_table(li),
            li_parts=self._sections(parts.LI_2015),
            li_explanations=li_out,
            hoi_claims=_claims_table(hoi),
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


def _tally(source: str, verdicts: Sequence[claims.Verdict]) -> str:
    counts = Counter(row.verdict for row in verdicts)
    held = counts[claims.HOLDS] + counts[claims.SMALLER]
    return (
        f"{source}: of the {len(verdicts)} comparisons behind its claims, the verdict is “holds” for {held}, "
        f"“{claims.FAILS}” for {counts[claims.FAILS]} and “{claims.OPEN}” for {counts[claims.OPEN]}."
    )


def _claims_table(verdicts: Sequence[claims.Verdict]) -> str:
    if not verdicts:
        return "Not run."
    rows: list[Sequence[str]] = [("claim", "from", "at", "paper", "refal", "verdict")]
    for row, above in zip(verdicts, [None, *verdicts], strict=False):
        heading = ("", "") if above and above[:2] == row[:2] else row[:2]
        rows.append(
            (*heading, *row[2:5], f"**{row.verdict}**" if row.verdict == claims.FAILS else row.verdict)
        )
    return parts.markdown_table(rows)
