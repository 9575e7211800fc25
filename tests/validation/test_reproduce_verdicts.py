"""From scores to distances, verdicts and explanations."""

import numpy as np
import pytest

from refal.experiment import PairedTest
from validation.reproduce import claims, clusters, explanations, findings, hoi2006, page, parts
from validation.reproduce.findings import Cell, Estimate
from validation.reproduce.plan import Entry, Scores


def scores_of(runs):
    """Scores that are flat over the checkpoints, from {(experiment, data set, method): one a repeat}."""
    return Scores(
        (
            Entry(experiment, name, None),
            [{"scores": {method: [value] * 11}, "asked": {}, "fits": 1, "seconds": 0} for value in values],
        )
        for (experiment, name, method), values in runs.items()
    )


def test_an_estimate_is_in_percent():
    assert Estimate.of(np.array([0.5, 0.7])) == pytest.approx((60, 10))


@pytest.mark.parametrize(("ours", "out"), [(70, 0), (30, 0), (70.1, 1), (29.9, 1), (np.nan, 1)])
def test_a_cell_is_out_beyond_four_combined_standard_errors(ours, out):
    assert Cell("fixed", 5, "any", "M", Estimate(50, 3), Estimate(ours, 4)).is_out == out


def test_the_printed_figures_are_filed_under_their_experiments():
    figures = findings.printed_figures()
    assert len(figures) == 2 * 8 * 6 + 2 * 8 * 4 + 2 * 5 * 5
    assert figures["fixed", 10, "splice", "DUAL"] == (58.947, 0.853)
    assert figures["tuned", 5, "wdbc", "QUIRE"] == (82.930, 6.492)
    assert findings.printed_tallies(6)["ALHS-SVM", "REPRESENT", 10] == "7/1/0"


@pytest.mark.parametrize(
    ("lead", "printed", "verdict"),
    [  # With 20 repeats and a standard error of 1, the interval is ±2.093.
        (2.1, None, claims.HOLDS),
        (2.09, None, claims.OPEN),
        (-2.09, None, claims.OPEN),
        (-2.1, None, claims.FAILS),
        (0, 4.1, claims.OPEN),
        (0, 4.2, claims.FAILS),
        (3, 10, claims.HOLDS),
        (3, 10.2, claims.SMALLER),
    ],
)
def test_a_lead_is_judged_by_its_interval(lead, printed, verdict):
    assert claims.judge_lead(Estimate(lead, 1), 20, printed) == verdict


def test_a_mean_lead_combines_the_errors_of_its_data_sets():
    tests = [PairedTest(0.01, 0.03, 1, "tie"), PairedTest(0.05, 0.04, 1, "tie")]
    assert claims.mean_lead(tests) == pytest.approx((3, 2.5))


def test_a_claim_pairs_the_shared_repeats_on_its_own_data_sets():
    scores = scores_of(
        {
            ("fixed", "wdbc", "ALHS-SVM"): [0.7, 0.9, 0.0],
            ("fixed", "wdbc", "TSVM-SVM"): [0.6, 0.6],
            ("fixed", "german", "ALHS-SVM"): [0.0, 0.1],
            ("fixed", "german", "TSVM-SVM"): [1.0, 1.0],
        }
    )
    row, _ = claims.Beats("ALHS-SVM", "TSVM-SVM", "§", on=("wdbc",)).verdicts(scores)
    assert row[2:] == ("5%", "+1.24", "+20.00 ± 10.00", claims.OPEN)  # 97.020 − 95.777 is printed.
    part = parts.Means("", "", ("fixed",), ("ALHS-SVM", "TSVM-SVM"), 5)
    assert part.repeats(scores).startswith("3 repeats; 2 for ")


def test_hints_are_judged_on_the_many_repeats_against_the_printed_lead():
    scores = scores_of(
        {
            ("fixed", "german", "ALHS-SVM"): [0.9, 0.8],
            ("fixed", "german", "UNCERTAIN"): [0.5, 0.5],
            ("many fixed", "german", "ALHS-SVM"): [0.701, 0.699] * 50,
            ("many fixed", "german", "UNCERTAIN"): [0.7] * 100,
        }
    )
    row = claims.of_li_2015(scores)[0]
    assert (row.at, row.paper, row.verdict) == ("5%", "+0.27", claims.FAILS)


def test_each_variant_is_judged_in_its_own_column_against_the_printed_lead():
    means = {"KLR-AL": 0.5, "KLR-BMAL": 0.49, "literal": 0.48, "printed gain": 0.505, "trace": 0.52}
    noise = {name: [0, 0] if name == "KLR-AL" else [1e-5, -1e-5] for name in means}
    scores = scores_of({("many batches", "heart", name): np.add(means[name], noise[name]) for name in means})
    header, _, row, _ = (line.split("|")[4:-1] for line in page._variants_table(scores).splitlines())
    assert {name.strip(): cell.strip() for name, cell in zip(header, row, strict=True)} == {
        "paper": "+1.82",  # 75.33 − 73.51 is printed.
        "default": "-1.00 ± 0.00 **does not hold**",
        "literal": "-2.00 ± 0.00 **does not hold**",
        "printed gain": "+0.50 ± 0.00 holds, smaller",
        "trace": "+2.00 ± 0.00 holds",
    }


def test_on_images_the_asking_is_judged_only_against_the_same_model():
    (name,) = hoi2006.STAND_INS
    scores = scores_of({("images", name, method): [0.4, 0.5] for method in hoi2006.METHODS})
    judged = {row.claim for row in claims.of_hoi_2006(scores, "KLR-BMAL")}
    assert judged == {"KLR-BMAL beats KLR-AL", "KLR-BMAL beats KLR-Rand"}
    assert "| 42.42 " in parts.HOI_2006[-1].body(scores)  # 2·210 / (210 + 780).


@pytest.mark.parametrize(
    ("shift", "verdict"), [(0.1, claims.HOLDS), (-1e-4, claims.OPEN), (-0.1, claims.FAILS)]
)
def test_the_claim_of_the_highest_mean(shift, verdict):
    runs = {
        ("fixed", "wdbc", rival): [0.8] * 4
        for rival in ("UNCERTAIN", "REPRESENT", "QUIRE", "DUAL", "TSVM-SVM")
    }
    runs["fixed", "wdbc", "ALHS-SVM"] = shift + np.array([0.79, 0.81, 0.79, 0.81])
    assert [row.verdict for row in claims.highest_mean(scores_of(runs))] == [verdict] * 2


@pytest.mark.parametrize(
    ("ours", "shown"),
    [(97.6, "None."), (95.0, "**Breast"), (80.0, "**Not explained"), (99.9, "**Not explained")],
)
def test_an_explanation_is_shown_only_for_a_cell_that_is_out_as_it_expects(ours, shown):
    cell = Cell("batches", 1, "breast", "KLR-BMAL", Estimate(97.67, 0.06), Estimate(ours, 0.1))
    evidence = explanations.entries({("batches", "KLR-BMAL")})
    scores = scores_of({(entry.experiment, entry.dataset, "KLR-BMAL"): [0.9, 1] for entry in evidence})
    assert explanations.markdown([cell], scores).startswith(shown)
    assert bool(explanations.unexplained([cell])) == (shown == "**Not explained")


def test_the_query_boundary_that_is_drawn_is_the_one_that_chose_the_query():
    for stage in clusters.stages("ALHS-SVM", 0, 0):
        distance = np.abs(stage.query_function)
        assert len(stage.hints)
        assert distance[stage.next_row] == pytest.approx(np.delete(distance, stage.labelled).min(), abs=1e-7)
