"""The figures of the savings benchmark, on curves whose answers are known."""

import numpy as np
import pytest

from validation.savings_report import LABELS, Result, as_markdown, as_text, labels_to_reach


@pytest.mark.parametrize(("level", "labels"), [(0, 10), (27.5, 55), (50, 100), (50.1, np.inf)])
def test_labels_are_read_off_the_line_through_the_points(level, labels):
    assert labels_to_reach(LABELS / 2, level) == pytest.approx(labels)


def test_the_first_crossing_counts():
    assert labels_to_reach(np.array([0, 4, 0, 0, 0, 0, 0, 0, 0, 4.0]), 3) == 17.5


def test_groups_are_averaged_apart():
    def result(title, group, lead):
        margin = np.tile(60 + LABELS / 10, (2, 1))
        scores = {"margin": margin, "ours": margin + lead + np.array([[-1], [1]])}
        return Result(title, group, {10: scores, 50: scores})

    results = [result("a", "tuned", 2), result("c", "other", -1), result("b", "tuned", 6)]
    page = as_markdown(results, "ours", "")
    assert "| MEAN, tuned | 65.5 | 69.5 | +4.0 ± 1.0 | 70.0 | 60 |" in page
    assert "| c | 65.5 | 64.5 | -1.0 ± 1.0 | 70.0 | over 100 |" in page
    assert "+6.0 ± 1.0" in as_text(results, "ours")
