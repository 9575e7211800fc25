"""The figures of the savings benchmark, on curves whose answers are known."""

import numpy as np
import pytest

from validation.savings_report import LABELS, Result, as_markdown, as_text, labels_to_reach, with_sections


@pytest.mark.parametrize(("level", "labels"), [(0, 10), (27.5, 55), (50, 100), (50.1, np.inf)])
def test_labels_are_read_off_the_line_through_the_points(level, labels):
    assert labels_to_reach(LABELS / 2, level) == pytest.approx(labels)


def test_the_first_crossing_counts():
    assert labels_to_reach(np.array([0, 4, 0, 0, 0, 0, 0, 0, 0, 4.0]), 3) == 17.5


def curves(lead, spread=0):
    """Two splits that rise from 61 to 70, lifted by `lead`."""
    return 60 + LABELS / 10 + lead + np.array([[-spread], [spread]])


def result(name, group, ours, trees, **in_depth):
    return Result(
        name, "size", group, {"SVC": curves(0), "trees": curves(trees), "ours": curves(ours, 1)}, **in_depth
    )


def test_each_table_is_set_against_its_own_best_sampler_and_groups_are_averaged_apart():
    results = [result("a", "tuned", 2, -3), result("c", "other", 1, 2), result("b", "tuned", 10, 4)]
    page = as_markdown(results, "ours", "")
    assert "| a | size | 65.5 | 62.5 | 67.5 | +2.0 ± 1.0 | 80 |" in page
    assert "| c | size | 65.5 | 67.5 | 66.5 | -1.0 ± 1.0 | over 100 |" in page
    assert "| tuned | 2 | 67.5 | 71.5 | +4.0 ± 1.0 | 60 | +2.0 | +6.0 |" in page
    assert "Other ways" not in page
    assert "+6.0 ± 1.0" in as_text(results, "ours")


def test_other_rules_and_batch_sizes_are_set_against_the_same_peer():
    batches = {50: {"trees": curves(1), "ours": curves(8)}}
    deep = result("a", "tuned", 5, 2, other_rules={"random": curves(1)}, other_batches=batches)
    page = as_markdown([result("b", "tuned", 0, 0), deep], "ours", "")
    assert page.endswith("| a | +3.0 ± 1.0 | -1.0 ± 0.0 | +7.0 ± 0.0 |\n")


def test_written_sections_replace_their_namesakes_and_leave_the_rest_of_the_page():
    page = "# Title\n\nabout\n\n## A\n\nold\n\n## B\n\nkept\n"
    assert with_sections(page, "## A\n\nnew\n") == page.replace("old", "new")
    assert with_sections(page, "## C\n\nadded\n") == page + "\n## C\n\nadded\n"
    assert with_sections("", page) == page
