"""Fisher batch selection against literal formulas, exact fractions and exhaustive search."""

import tracemalloc
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from refal import InputError, fisher
from tests.reference import close, seeds

ridges = st.sampled_from([1e-3, 1e-2, 1.0])
each_objective = pytest.mark.parametrize("objective", fisher.OBJECTIVES)


def problem(seed, rows=7):
    """Rows of any length, or of length 1, and a batch that leaves out at least two."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(rows, rng.integers(2, 10))) + rng.choice([0, 2])
    if rng.random() < 0.5:
        Z /= np.linalg.norm(Z, axis=1, keepdims=True)
    return Z, rng.uniform(0, 0.25, rows), rng.permutation(rows)[: rng.integers(rows - 1)].tolist()


def g(Z, w, x, S, ridge):
    return w[x] / (ridge + sum(w[s] * (Z[x] @ Z[s]) ** 2 for s in S))


def f(Z, w, S, ridge):
    return sum(w) / ridge - sum(g(Z, w, x, S, ridge) for x in range(len(w)) if x not in S)


def printed(Z, w, x, S, ridge):
    others = [z for z in range(len(w)) if z not in [*S, x]]
    shared = sum(g(Z, w, z, S, ridge) * (Z[x] @ Z[z]) ** 2 for z in others)
    return g(Z, w, x, S, ridge) + g(Z, w, x, [*S, x], ridge) * shared


def information(Z, w, S, ridge, k):
    return sum(w[x] * np.outer(Z[x], Z[x]) / k for x in S) + ridge * np.eye(Z.shape[1], dtype=int)


def trace(Z, w, S, ridge, k):
    Iq, Ip = information(Z, w, S, ridge, k), information(Z, w, range(len(w)), ridge, len(w))
    if Z.dtype == object:  # Fractions, in two columns.
        (a, b), (c, d) = Iq
        return np.trace(np.array([[d, -b], [-c, a]]) @ Ip) / (a * d - b * c)
    return np.trace(np.linalg.inv(Iq) @ Ip)


def literal_greedy(Z, w, k, ridge, objective):
    gain = {
        "surrogate": lambda x, S: f(Z, w, [*S, x], ridge) - f(Z, w, S, ridge),
        "printed": lambda x, S: printed(Z, w, x, S, ridge),
        "trace": lambda x, S: trace(Z, w, S, ridge, k) - trace(Z, w, [*S, x], ridge, k),
    }[objective]
    S, gains = [], []
    for _ in range(k):
        best = max((x for x in range(len(w)) if x not in S), key=lambda x: gain(x, S))
        gains.append(float(gain(best, S)))
        S.append(best)
    return S, gains


@given(seeds, ridges)
def test_the_information_matrices_are_10_and_11(seed, ridge):
    Z, w, S = problem(seed)
    close(fisher.pool_information(Z, w, ridge), information(Z, w, range(7), ridge, 7))
    close(fisher.batch_information(Z, w, S, ridge), information(Z, w, S, ridge, len(S)))
    close(fisher.batch_information(Z, w, S, ridge, k=6), information(Z, w, S, ridge, 6))


@given(seeds, ridges)
def test_the_trace_is_12_by_a_literal_inverse(seed, ridge):
    Z, w, S = problem(seed)
    assert fisher.trace_objective(Z, w, S, ridge) == pytest.approx(trace(Z, w, S, ridge, len(S)), 1e-9)
    assert fisher.trace_objective(Z, w, S, ridge, k=6) == pytest.approx(trace(Z, w, S, ridge, 6), 1e-9)


@given(seeds, ridges)
def test_f_is_zero_on_nothing_monotone_and_submodular(seed, ridge):
    Z, w, S = problem(seed)
    x, z = sorted(set(range(7)) - set(S))[:2]
    alone, with_x, with_z, both = (fisher.surrogate(Z, w, S + more, ridge) for more in ([], [x], [z], [x, z]))
    close(alone, f(Z, w, S, ridge))
    assert fisher.surrogate(Z, w, [], ridge) == 0
    assert -1e-9 <= both - with_z <= with_x - alone + 1e-9


@given(seeds, ridges)
def test_the_gain_is_a_difference_of_f(seed, ridge):
    Z, w, S = problem(seed)
    close(fisher.gain(Z, w, S, ridge), [f(Z, w, {*S, x}, ridge) - f(Z, w, S, ridge) for x in range(7)])


@given(seeds, ridges)
def test_the_printed_gain_is_the_slides_formula(seed, ridge):
    Z, w, S = problem(seed)
    expected = [0 if x in S else printed(Z, w, x, S, ridge) for x in range(7)]
    np.testing.assert_allclose(fisher.printed_gain(Z, w, S, ridge), expected, rtol=1e-9)


@each_objective
@given(seeds, ridges)
def test_each_pick_has_the_largest_gain(objective, seed, ridge):
    Z, w, _ = problem(seed)
    rows, gains = literal_greedy(Z, w, 3, ridge, objective)
    selection = fisher.greedy(Z, w, 3, ridge, objective)
    assert selection.rows.tolist() == rows
    np.testing.assert_allclose(selection.gains, gains, rtol=1e-7)
    assert (selection.gap is None) == (objective != "surrogate")


@given(seeds, ridges, st.integers(1, 4))
def test_greedy_is_within_its_bounds_of_exhaustive_search(seed, ridge, k):
    Z, w, _ = problem(seed)
    selection = fisher.greedy(Z, w, k, ridge)
    reached, best = f(Z, w, selection.rows, ridge), max(f(Z, w, S, ridge) for S in combinations(range(7), k))
    close(selection.gains.sum(), reached)
    assert best <= reached + selection.gap + 1e-9
    assert reached >= (1 - 1 / np.e) * (reached + selection.gap) - 1e-9


@given(seeds, ridges, st.integers(0, 4))
def test_the_gap_is_the_least_of_its_three_bounds(seed, ridge, k):
    Z, w, _ = problem(seed)
    rows, _, gap = fisher.greedy(Z, w, k, ridge)
    reached = f(Z, w, rows, ridge)
    left = sorted((f(Z, w, {*rows, x}, ridge) - reached for x in range(7)), reverse=True)
    close(gap, min(sum(left[:k]), sum(w) / ridge - reached, reached / (np.e - 1)))


def test_a_batch_of_one_lowers_the_trace_by_its_gain():
    close(fisher.greedy([[1], [1]], [0.25, 0.01], 1, 0.01, "trace").gains, [14 - 7 / 13])


def test_the_remainders_part_two_rows_whose_gains_round_alike():
    # Row 0 would leave 0.25/0.2 of one tiny number, and row 1 only 0.2/0.25 of it.
    assert fisher.greedy([[1e3, 0], [600, 800]], [0.2, 0.25], 1, 0.01).rows.tolist() == [1]


def test_a_pool_of_several_blocks_has_the_gains_of_f():
    Z, w, _ = problem(0, rows=2 * fisher.BLOCK + 1)
    S, last = list(range(fisher.BLOCK + 1)), len(w) - 1
    close(fisher.surrogate(Z, w, S, 1.0), f(Z, w, S, 1.0))
    close(fisher.gain(Z, w, S, 1.0)[last], f(Z, w, [*S, last], 1.0) - f(Z, w, S, 1.0))


@pytest.mark.parametrize("objective", ["surrogate", "trace"])
@pytest.mark.parametrize("seed", range(5))
def test_a_tiny_ridge_gives_the_picks_of_exact_arithmetic(objective, seed):
    rng, exact = np.random.default_rng(seed), np.vectorize(Fraction)
    Z, w, ridge = rng.normal(size=(8, 2)), rng.uniform(0.01, 0.25, 8), 1e-16
    rows, gains = literal_greedy(exact(Z), exact(w), 4, Fraction(ridge), objective)
    selection = fisher.greedy(Z, w, 4, ridge, objective)
    assert selection.rows.tolist() == rows
    np.testing.assert_allclose(selection.gains, gains, rtol=1e-6)
    expected = trace(exact(Z), exact(w), rows[:1], Fraction(ridge), 1)
    assert fisher.trace_objective(Z, w, rows[:1], ridge) == pytest.approx(float(expected), 1e-9)


def test_f_sums_over_the_rows_left_out():
    Z, w = [[1, 0], [0.6, 0.8]], [0.25, 0.25]
    close([fisher.surrogate(Z, w, S, 0.01) for S in ([], [0], {0, 1})], [0, 47.5, 50])


def test_the_printed_gain_is_not_the_rise_in_f():
    two = [[1, 0], [0.6, 0.8]], [0.25, 0.25], [], 0.01
    close([fisher.gain(*two)[0], fisher.printed_gain(*two)[0]], [47.5, 33.6538], 5e-5)
    Z, w = [[1, 0], [0.8, 0.6], [0.6, 0.8]], [0.25, 0.16, 0.16]
    close(fisher.gain(Z, w, [], 0.01), [54.4588, 53.7596, 52.2856], 5e-5)
    close(fisher.printed_gain(Z, w, [], 0.01), [40.3846, 44.9370, 38.3488], 5e-5)
    assert [fisher.greedy(Z, w, 1, 0.01, name).rows[0] for name in ("surrogate", "printed")] == [0, 1]


def test_the_best_batch_for_f_can_be_the_worst_for_the_trace():
    Z, w, pairs = [[1, 0], [0.6, 0.8], [0.96, 0.28]], [0.25, 0.16, 0.25], [[0, 1], [0, 2], [1, 2]]
    close([fisher.surrogate(Z, w, S, 0.001) for S in pairs], [659.2510, 659.3625, 659.1349], 5e-5)
    close([fisher.trace_objective(Z, w, S, 0.001) for S in pairs], [1.8433, 5.9431, 2.7090], 5e-5)


def test_greedy_can_miss_the_least_trace():
    Z, w = [[1, 0], [0.6, 0.8], [-0.6, 0.8]], [0.25] * 3
    batches = [], [0], [1], [2], [0, 1], [0, 2], [1, 2]
    traces = [fisher.trace_objective(Z, w, S, 0.01, k=2) for S in batches]
    close(traces, [27, 12.8025, 14.9753, 14.9753, 2.7619, 2.7619, 2.2196], 5e-5)
    selection = fisher.greedy(Z, w, 2, 0.01, "trace")
    assert selection.rows.tolist() == [0, 1]
    close(27 - selection.gains.cumsum(), [12.8025, 2.7619], 5e-5)


def test_the_trace_can_rise_unless_k_is_fixed():
    close([fisher.trace_objective([[1], [1]], [0.25, 0.01], S, 0.01) for S in ([0], [0, 1])], [7 / 13, 1])


@each_objective
@pytest.mark.parametrize("extra", [[], [[0, 0, 0]]])
def test_a_batch_takes_one_row_of_each_kind(objective, extra):
    Z = [[1, 0, 0]] * 5 + [[0, 1, 0]] * 5 + extra
    assert fisher.greedy(Z, [0.25] * len(Z), 2, 0.01, objective).rows.tolist() == [0, 5]
    everything = fisher.greedy(Z, [0.25] * len(Z), len(Z), 0.01, objective)
    assert sorted(everything.rows) == list(range(len(Z)))
    assert np.isfinite(everything.gains).all()


@each_objective
def test_the_lowest_row_wins_a_tie(objective):
    def picks(w):
        return fisher.greedy(np.eye(3), w, 3, 0.01, objective).rows.tolist()

    assert picks([0, 0, 0]) == picks(0.2 + 1e-12 * np.arange(3)) == [0, 1, 2]
    assert picks(0.2 + 1e-7 * np.arange(3)) == [2, 1, 0]


@pytest.mark.parametrize(("apart", "winner"), [(0.9e-9, 0), (1.1e-9, 1)])
def test_gains_tie_within_one_part_in_a_billion(apart, winner):
    assert fisher.greedy(np.eye(2), [0.2, 0.2 * (1 + apart)], 1, 0.01).rows.tolist() == [winner]


@each_objective
def test_sparse_and_whole_number_rows_give_the_same_batch(objective):
    Z, w = np.random.default_rng(0).integers(0, 100, (9, 4), np.int8), np.linspace(0.1, 0.25, 9)
    expected = fisher.greedy(Z.astype(float), w, 4, 0.01, objective)
    for same in (Z, sparse.csr_matrix(Z)):
        selection = fisher.greedy(same, w, 4, 0.01, objective)
        assert selection.rows.tolist() == expected.rows.tolist()
        np.testing.assert_allclose(selection.gains, expected.gains, rtol=1e-9)


def test_a_large_pool_needs_no_square_matrix():
    Z, w, _ = problem(0, rows=5000)
    tracemalloc.start()
    try:
        fisher.greedy(Z, w, 1, 0.01)
        assert tracemalloc.get_traced_memory()[1] < 8 * 5000**2 / 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Z": [1, 2]}, "Z must be a table"),
        ({"Z": [[1], [np.nan]]}, "Z has NaN at row 1"),
        ({"Z": [[1], [1e80]]}, "length of Z is 1e.160 at row 1"),
        ({"w": [0.1]}, "w has shape"),
        ({"w": [0.1, -1]}, "w is -1.0 at row 1"),
        ({"w": [np.nan, -1]}, "w is nan at row 0"),
        ({"w": [0.1, 1e60]}, "w is 1e.60 at row 1"),
        ({"w": [0.1, "high"]}, "w has .*'high'.* at index"),
        ({"w": None}, r"w has shape \(\), but Z has 2 rows"),
        ({"k": 3}, "k is 3, but Z has only 2 rows"),
        ({"k": 1.5}, "k must be a whole number"),
        ({"ridge": 0}, "ridge must be"),
        ({"ridge": 1e-40, "objective": "trace"}, "ridge=1e-40 is lost in rounding"),
        ({"objective": "traces"}, "Did you mean 'trace'"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        fisher.greedy(**{"Z": [[1], [2]], "w": [0.1, 0.2], "k": 1, "ridge": 0.01} | change)


@pytest.mark.parametrize("function", [fisher.surrogate, fisher.trace_objective, fisher.gain])
@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ([1, 1], "row 1 2 times"),
        ([-1], "positions in Z"),
        ([2], "from 0 to 1"),
        ([0.5], "whole numbers"),
        ([[0], [0, 1]], "whole numbers"),
        ([[0, 1]], "whole numbers"),
        ([True, False], "mask"),
        (np.ones(2, bool), "mask"),
    ],
)
def test_a_bad_batch_is_refused(function, batch, message):
    with pytest.raises(InputError, match=message):
        function([[1], [2]], [0.1, 0.2], batch, 0.01)
