"""The worked numbers of docs/auditing.md that no other test holds."""

import csv

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

from refal import SVM, TSVM, HintSVM, fisher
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


def hintsvm_on_six_rows(C, hint_cost, epsilon):
    X = [[0, 0], [2, 1], [1, -1], [-1, 2], [1, 1], [3, 0]]
    model = HintSVM(C=C, hint_cost=hint_cost, epsilon=epsilon, gamma=0.5)
    model.fit(X, [-1, 1, 1, -1, -1, 1], hints=[[2, 0], [-1, 0], [0, 1]])
    return model.decision_function([[1, 0], [2, 2], [0, -1], [-1, 1]])


# These answers are those of `validation.authors_solver`, whose kernel is in float32.
@pytest.mark.parametrize(
    ("C", "hint_cost", "epsilon", "theirs"),
    [
        (5, 0.3, 0.1, [-0.2796456, 0.6247880, 0.2303036, -0.8528300]),
        (1, 0.5, 0.0, [0.0088321, 0.4964976, 0.3234147, -0.3444584]),
        (5, 0.01, 0.4, [-0.1545428, 0.5425867, 0.2052811, -1.0093120]),
    ],
)
def test_the_authors_solver_at_degree_1_gives_our_f(C, hint_cost, epsilon, theirs):
    close(hintsvm_on_six_rows(C, hint_cost, epsilon), theirs, 1e-6)


def test_the_authors_solver_at_degree_3_ignores_the_hint_cost():
    theirs = [-1.1524511, 1.1070186, 0.0638487, 0.1512274]  # Given Ch = 0.3.
    close(hintsvm_on_six_rows(5, 1000, 0.1), theirs, 1e-6)
    assert np.abs(hintsvm_on_six_rows(5, 0.3, 0.1) - theirs).max() > 1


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


def bounds_on_t(table, budget, rival):
    """The least and the largest t of ALHS-SVM's lead on each data set, over all correlations."""
    behind = {"3": ("1", "2"), "6": ("4", "5")}[table]
    rows = [r for r in printed_table("li2015_accuracy") if r["table"] in behind and r["budget"] == budget]
    (ours, a), (theirs, b) = (
        np.array([[float(row["mean"]), float(row["se"])] for row in rows if row["method"] == method]).T
        for method in ("ALHS-SVM", rival)
    )
    assert len(ours) == 8
    return np.sort([(ours - theirs) / (a + b), (ours - theirs) / abs(a - b)], axis=0)


@pytest.mark.parametrize(("freedom", "printed_threshold"), [(19, 2.09), (38, 2.02)])
def test_three_tallies_contradict_the_printed_means(freedom, printed_threshold):
    threshold, impossible = stats.t.ppf(0.975, freedom), {}
    close(threshold, printed_threshold, 5e-3)
    for row in printed_table("li2015_win_tie_loss"):
        if row["table"] != "7":  # No means are printed for it.
            place = row["table"], row["budget"], row["opponent"]
            t = bounds_on_t(*place)
            (fewest, most), (most_losses, fewest_losses) = (t > threshold).sum(1), (t < -threshold).sum(1)
            if not (fewest <= int(row["win"]) <= most and fewest_losses <= int(row["loss"]) <= most_losses):
                impossible[place] = int(row["win"]), fewest, most
    assert impossible == {
        ("3", "0.05", "DUAL"): (4, 5, 7),
        ("3", "0.10", "DUAL"): (5, 8, 8),
        ("3", "0.10", "QUIRE"): (6, 3, 5),
    }


def test_the_bounds_on_t_that_rule_those_tallies_out():
    australian, diabetes, _, letter_mn, _, segment, splice, wdbc = range(8)
    close(bounds_on_t("3", "0.05", "DUAL")[0, [diabetes, letter_mn, segment, splice, wdbc]].min(), 2.58, 5e-3)
    close(bounds_on_t("3", "0.10", "DUAL")[0].min(), 2.28, 5e-3)
    _, largest = bounds_on_t("3", "0.10", "QUIRE")
    assert (largest[[australian, segment]] < 0).all()
    close(largest[letter_mn], 1.71, 5e-3)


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
