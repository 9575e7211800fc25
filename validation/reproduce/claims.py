"""What each source claims, and the rule that turns results into a verdict."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from refal.experiment import PairedTest

from . import findings, hoi2006
from .findings import Estimate
from .plan import Scores

HOLDS, SMALLER = "holds", "holds, smaller"
FAILS, OPEN = "does not hold", "cannot be told"


class Verdict(NamedTuple):
    """A row of a table of claims."""

    claim: str
    source: str
    at: str
    paper: str
    ours: str
    verdict: str


def mean_lead(tests: Sequence[PairedTest]) -> Estimate:
    """The mean difference over data sets, in points. Their repeats are taken as independent."""
    error = math.hypot(*(test.standard_error for test in tests)) / len(tests)
    return Estimate(100 * float(np.mean([test.difference for test in tests])), 100 * error)


def judge_lead(lead: Estimate, repeats: int, printed: float | None = None) -> str:
    """Judge "this lead is positive" by its 95% interval, and by the printed lead if there is one."""
    reach = float(stdtrit(repeats - 1, 0.975)) * lead.error
    far_short = printed is not None and lead.mean + reach < printed / 2
    if lead.mean - reach > 0:
        return SMALLER if far_short else HOLDS
    return FAILS if far_short or lead.mean + reach < 0 else OPEN


def lead_verdict(
    claim: str, source: str, at: str, tests: Sequence[PairedTest], repeats: int, printed: float | None = None
) -> Verdict:
    """The row for a claim that the mean difference in `tests` is positive."""
    lead, paper = mean_lead(tests), "" if printed is None else f"{printed:+.2f}"
    ours = f"{lead.mean:+.2f} ± {lead.error:.2f}"
    return Verdict(claim, source, at, paper, ours, judge_lead(lead, repeats, printed))


class Beats(NamedTuple):
    """The claim that one method scores above another, on all data sets or on those named."""

    method: str
    rival: str
    source: str
    experiment: str = "fixed"
    on: tuple[str, ...] = ()
    columns: tuple[int, ...] = (5, 10)

    def verdicts(self, scores: Scores) -> Iterator[Verdict]:
        pair, run = (self.method, self.rival), self.experiment
        names = [name for name in scores.datasets(run, *pair) if not self.on or name in self.on]
        if not names:
            return
        claim = f"{self.method} beats {self.rival}" + (f" on {', '.join(names)}" if self.on else "")
        repeats = min(len(scores.curves(run, name, m)) for name in names for m in pair)
        figures = findings.printed_figures()
        as_printed = ("KLR-BMAL" if self.method in hoi2006.VARIANTS else self.method, self.rival)
        for column in self.columns:
            tests = findings.tests(scores, run, column, *pair)
            places = [[(run.removeprefix("many "), column, name, m) for m in as_printed] for name in names]
            leads = [figures[a].mean - figures[b].mean for a, b in places if a in figures and b in figures]
            at = run if run.startswith("batch of") else findings.when(run, column)
            printed = float(np.mean(leads)) if leads else None
            yield lead_verdict(claim, self.source, at, [tests[name] for name in names], repeats, printed)


_RIVALS = ("UNCERTAIN", "REPRESENT", "QUIRE", "DUAL", "TSVM-SVM")
_WEAK_FOR_UNCERTAIN = ("diabetes", "wdbc")
LI_2015 = (
    Beats("ALHS-SVM", "UNCERTAIN", "Table 3", "many fixed"),
    Beats("ALHS-SVM", "UNCERTAIN", "§3.5.2", "many fixed", on=_WEAK_FOR_UNCERTAIN),
    Beats("ALHS-SVM", "UNCERTAIN", "§3.5.2", "many fixed", on=("splice",)),
    *(Beats("ALHS-SVM", rival, "Table 3") for rival in _RIVALS[1:]),
    *(Beats("ALHS-SVM", rival, "Table 6", "tuned") for rival in _RIVALS[:3]),
    Beats("UNCERTAIN", "TSVM-SVM", "§4.1"),
    Beats("ALHS-TSVM", "TSVM-TSVM", "Table 7"),
    Beats("ALHS-TSVM", "HintSVM-TSVM", "Table 7"),
    Beats("ALHS-TSVM", "HintSVM-TSVM", "§4.3", on=("diabetes", "german", "wdbc")),
    Beats("HintSVM-TSVM", "TSVM-TSVM", "§4.3", on=("letter_MvN", "splice")),
    Beats("ALHS-SVM", "IWAL", "§5.1"),
    Beats("ALHS-SVM", "IWAL-Pool", "§5.1"),
    Beats("IWAL-Pool", "IWAL", "§5.1", on=("diabetes", "letter_VvY")),
)
HOI_2006 = (
    *(
        Beats("KLR-BMAL", rival, "Table 3", "many batches", columns=(1, 2))
        for rival in ("KLR-AL", "SVM-AL", "KLR-Rand", "SVM-Rand")
    ),
    *(Beats("KLR-BMAL", "KLR-AL", "Figure 2", f"batch of {size}", columns=(1,)) for size in (30, 50)),
    *(Beats("KLR-BMAL", rival, "stand-in", "images", columns=(1, 2)) for rival in ("KLR-AL", "KLR-Rand")),
)


def highest_mean(scores: Scores) -> Iterator[Verdict]:
    """It holds if ALHS-SVM is first on most data sets, and fails if it loses a t-test on half or more."""
    names = scores.datasets("fixed", "ALHS-SVM", *_RIVALS)
    for column, printed in ((5, 6), (10, 5)) if names else ():
        against = [findings.tests(scores, "fixed", column, "ALHS-SVM", rival) for rival in _RIVALS]
        first = sum(all(tests[name].difference > 0 for tests in against) for name in names)
        beaten = sum(any(tests[name].outcome == "loss" for tests in against) for name in names)
        verdict = HOLDS if 2 * first > len(names) else FAILS if 2 * beaten >= len(names) else OPEN
        claim = "ALHS-SVM has the highest mean on most data sets"
        yield Verdict(claim, "§3.5.3", f"{column}%", f"{printed} of 8", f"{first} of {len(names)}", verdict)


def steadier(scores: Scores) -> Iterator[Verdict]:
    """The lead is in the mean distance of a repeat from the median, as in Brown and Forsythe's test."""
    pair = "UNCERTAIN", "ALHS-SVM"
    names = [name for name in scores.datasets("many fixed", *pair) if name in _WEAK_FOR_UNCERTAIN]
    if names:
        runs = [[scores.curves("many fixed", name, method)[:, 5] for method in pair] for name in names]
        tests = [findings.compare(*(np.abs(each - np.median(each)) for each in both)) for both in runs]
        claim = f"ALHS-SVM varies less than UNCERTAIN on {', '.join(names)}"
        yield lead_verdict(claim, "§3.5.2", "5%", tests, len(runs[0][0]))


def of_li_2015(scores: Scores) -> list[Verdict]:
    """The verdicts that these scores allow."""
    leads = [verdict for claim in LI_2015 for verdict in claim.verdicts(scores)]
    return [*leads, *highest_mean(scores), *steadier(scores)]


def of_hoi_2006(scores: Scores, variant: str) -> list[Verdict]:
    """The verdicts that these scores allow, with this variant in the place of KLR-BMAL."""
    return [verdict for claim in HOI_2006 for verdict in claim._replace(method=variant).verdicts(scores)]
