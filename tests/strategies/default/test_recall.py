"""The bound on the targets that are left."""

import itertools
import math

import numpy as np
import pytest
from scipy.stats import hypergeom

from refal.strategies.default.recall import RISK, THETAS, most_left


def by_definition(sizes, hits, unlabelled):
    """Every start, stop and count is tried, with scipy's hypergeometric law."""
    rounds, total = range(len(sizes)), unlabelled + sum(sizes)
    before = [total - sum(sizes[:t]) for t in range(len(sizes) + 1)]

    def factor(t, left, theta):
        j = np.arange(sizes[t] + 1)
        return theta ** hits[t] / (hypergeom.pmf(j, before[t], left + sum(hits[t:]), sizes[t]) @ theta**j)

    def evidence(left, stop):
        return sum(
            (math.sqrt(before[start] / total) - math.sqrt(before[start + 1] / total))
            * math.prod(factor(t, left, theta) for t in range(start, stop + 1))
            for start in range(stop + 1)
            for theta in THETAS[:, 0]
        ) / len(THETAS)

    return max(left for left in range(unlabelled + 1) if all(evidence(left, t) < 1 / RISK for t in rounds))


@pytest.mark.parametrize(
    ("sizes", "hits", "unlabelled"),
    [([10, 10, 20, 30], [7, 3, 0, 0], 25), ([1, 30, 5], [1, 2, 3], 30), ([5], [5], 12), ([40, 9], [4, 0], 0)],
)
def test_the_bound_is_the_largest_count_that_no_round_rules_out(sizes, hits, unlabelled):
    assert most_left(np.array(sizes), np.array(hits), unlabelled) == by_definition(sizes, hits, unlabelled)


def test_without_rounds_any_row_may_be_a_target():
    assert most_left(np.zeros(0, int), np.zeros(0, int), 17) == 17


@pytest.mark.parametrize("targets", [1, 3, 8])
def test_under_a_useless_ranking_the_chance_of_ever_being_wrong_is_within_the_risk(targets):
    """Each way of spreading the targets over the rounds counts by its exact chance."""
    sizes, wrong = np.array([15, 15, 6, 3, 1]), 0.0
    for hits in itertools.product(*(range(min(size, targets) + 1) for size in sizes[:-1])):
        hits = np.append(hits, targets - sum(hits))
        if 0 <= hits[-1] <= sizes[-1]:
            stops = range(1, len(sizes))
            if any(most_left(sizes[:t], hits[:t], sizes[t:].sum()) < hits[t:].sum() for t in stops):
                wrong += math.prod(map(math.comb, sizes, hits)) / math.comb(sizes.sum(), targets)
    assert wrong <= RISK
    assert wrong > 0 or targets == 1


def test_a_good_ranking_proves_its_recall_well_before_the_end():
    hits = np.r_[[10] * 6, [0] * 64]
    assert 60 / (60 + most_left(np.full(70, 10), hits, 300)) > 0.9
