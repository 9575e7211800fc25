"""The worked numbers of docs/errata.md and docs/architecture.md that no other test holds."""

import csv

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

from refal import SVM, TSVM, fisher
from refal.certificates import hintsvm_certificate
from refal.iwal import query_probability
from tests.pages import read
from tests.reference import close, column, seeds


def printed_table(name):
    return list(csv.DictReader(read(f"validation/papers/{name}.csv").splitlines()))


def test_a_wrong_bias_can_leave_no_visible_gap():
    x, y = column(1, -1, 3), np.array([1.0, -1.0])
    problem = x @ x.T, y, np.full(2, 0.1), np.array([0.1, -0.1, 0.0])  # The optimal biases are [−0.7, −0.5].
    right, wrong = (hintsvm_certificate(*problem, bias, np.array([1e-12]), 0.1) for bias in (-0.6, 0.0))
    assert (right.ok, wrong.ok) == (True, False)
    assert abs(wrong.gap) < 1e-12


def test_the_balance_can_exclude_the_optimum_of_4_1():
    balanced = TSVM(kernel="linear").fit(column(1, -1), [1, -1], unlabeled=column(2, 3))
    assert balanced.transduction_.tolist() == [-1, 1]
    close(balanced.certificate_.primal, 0.5**2 / 2 + 1 + 1.5)  # f = (x − 1)/2, with slack at 1 and at 2.
    close(SVM(kernel="linear").fit(column(1, -1, 2, 3), [1, -1, 1, 1]).certificate_.primal, 0.5)  # f = x


def test_iwals_worked_probabilities():
    close([query_probability(1, 101, 2), query_probability(0.5, 1001, 2)], [0.720056, 0.556319], 5e-7)


@pytest.mark.parametrize(("c0", "gap", "last"), [(2, 1, 15), (2, 0.5, 62), (2, 0.25, 260), (8, 1, 96)])
def test_iwal_asks_every_row_at_first(c0, gap, last):
    assert [k for k in range(1, 400) if query_probability(gap, k, c0) == 1] == list(range(1, last + 1))


def test_table_7_counts_nine_data_sets():
    rows = printed_table("li2015_win_tie_loss")
    counts = [(row["table"], *(int(row[key]) for key in ("win", "tie", "loss"))) for row in rows]
    assert [count for count in counts if sum(count[1:]) != 8] == [("7", 5, 1, 3)]


def test_table_2_gives_eight_wins_over_dual():
    rows = [row for row in printed_table("li2015_accuracy") if row["table"] == "2"]
    alhs, dual = (
        np.array([[float(row["mean"]), float(row["se"])] for row in rows if row["method"] == method]).T
        for method in ("ALHS-SVM", "DUAL")
    )
    least_t = (alhs[0] - dual[0]) / (alhs[1] + dual[1])
    assert len(least_t) == 8
    close([least_t.min(), stats.t.ppf(0.975, 19)], [2.28, 2.09], 5e-3)


def test_f_would_fall_if_summed_over_the_batch():
    Z = np.array([[1, 0], [0.6, 0.8]])
    misread = [50 - (0.25 / (0.01 + 0.25 * ((Z[:k] @ Z[:k].T) ** 2).sum(axis=1))).sum() for k in range(3)]
    close(misread, [50, 49.04, 48.57], 5e-3)


@given(seeds)
def test_the_steps_from_the_trace_to_f(seed):
    rng, (n, d, k), ridge = np.random.default_rng(seed), (8, 5, 3), 0.01
    Z, w = rng.normal(size=(n, d)), rng.uniform(0.01, 0.25, n)
    Z /= np.linalg.norm(Z, axis=1, keepdims=True)
    Iq = fisher.batch_information(Z, w, range(k), ridge)
    exact, bound = (Z @ np.linalg.inv(Iq) * Z).sum(axis=1), 1 / (Z @ Iq * Z).sum(axis=1)
    dropped = ridge * np.trace(np.linalg.inv(Iq))
    close(fisher.trace_objective(Z, w, range(k), ridge), w @ exact / n + dropped)
    assert dropped >= d - k
    assert (bound <= exact).all()
    close(fisher.surrogate(Z, w, range(k), k * ridge), w.sum() / (k * ridge) - w[k:] @ bound[k:] / k)


def test_the_second_step_can_be_far_out():
    Iq, x = fisher.batch_information([[1, 0]], [0.25], [0], 0.01), np.array([0.6, 0.8])
    close(Iq, np.diag([0.26, 0.01]))
    close([1 / (x @ Iq @ x), x @ np.linalg.solve(Iq, x)], [10, 65.38], 5e-3)
