"""The lazy greedy gives the batch of the plain one, from fewer gains."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from refal import fisher
from refal.solver import lazy_greedy
from refal.solver.lazy_greedy import LAZY, LazySurrogate
from tests.reference import close

each_objective = pytest.mark.parametrize("objective", fisher.OBJECTIVES)


def pool(seed, rows):
    """Rows of any length at an even seed, and of length 1 at an odd one."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(rows, rng.integers(2, 10))) + rng.choice([0, 2])
    return Z / np.linalg.norm(Z, axis=1, keepdims=True) ** (seed % 2), rng.uniform(0, 0.25, rows)


def assert_same_batch(*arguments):
    plain, lazy = fisher.greedy(*arguments), fisher.greedy(*arguments, using=LAZY)
    assert lazy.rows.tolist() == plain.rows.tolist()
    np.testing.assert_allclose(lazy.gains, plain.gains, rtol=1e-9)
    assert lazy.gap == (None if plain.gap is None else pytest.approx(plain.gap, rel=1e-9))


@each_objective
@pytest.mark.parametrize("kept", [0, lazy_greedy.KEPT_OVERLAPS])
@pytest.mark.parametrize("seed", range(6))
def test_lazy_equals_eager(objective, seed, kept, monkeypatch):
    monkeypatch.setattr(lazy_greedy, "KEPT_OVERLAPS", kept)
    assert_same_batch(*pool(seed, 500), 12, 0.01, objective)  # Several tiles, so that some are skipped.


@each_objective
@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("k", [0, 3, 301])
def test_ties_and_a_row_of_zeros_go_the_same_way(objective, container, k):
    Z = container(np.vstack([np.tile(np.eye(3), (100, 1)), np.zeros(3)]))
    assert_same_batch(Z, np.full(301, 0.25), k, 0.01, objective)


def test_most_gains_are_never_worked_out():
    worked_out = []

    class Counting(LazySurrogate):
        def sum_over_others(self, rows, g):
            worked_out.extend(rows)
            return super().sum_over_others(rows, g)

    fisher.greedy(*pool(1, 1000), 30, 0.01, using={"surrogate": Counting})
    assert 1000 <= len(worked_out) < 30 * 1000 / 2


def test_the_bound_is_exact_on_equal_rows_but_for_the_term_of_the_row_picked():
    S = LazySurrogate(np.ones((4, 1)), np.full(4, 0.25), 0.25)
    S.gains(4)
    S.add(0)
    close(S.bounds[1:], 3 * 0.25 * 0.25 / (0.5 * (0.5 + 0.25)))


def test_a_bound_that_ties_with_the_best_gain_is_worked_out(monkeypatch):
    monkeypatch.setattr(lazy_greedy, "tiles", lambda rows, _: [slice(row, row + 1) for row in range(rows)])
    S = LazySurrogate(np.eye(2), np.array([0.1, 0.2]), 1.0)
    S.bounds[:] = 0.1 - 1e-12, 0
    close(S.gains(), [0.1, 0.2])


def test_a_large_pool_needs_no_square_matrix():
    Z, w = pool(0, 5000)
    tracemalloc.start()
    try:
        fisher.greedy(Z, w, 1, 0.01, using=LAZY)
        assert tracemalloc.get_traced_memory()[1] < 8 * 5000**2 / 10
    finally:
        tracemalloc.stop()
