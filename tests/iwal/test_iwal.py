"""IWAL's probability, its hypothesis classes and its stream."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

from refal import SVM, InputError, NotFittedError
from refal.estimators.weighted_svm import constrained_svm
from refal.hintsvm import svm
from refal.iwal import Stream, Stumps, WeightedSVM, query_probability
from refal.iwal.probability import decide
from tests.reference import blobs, close, column, enumerate_active_sets, pool_p, primal, rbf, seeds

X, T, _ = pool_p()
each_class = pytest.mark.parametrize("hypotheses", [Stumps(), Stumps([-1, 0, 1]), WeightedSVM()], ids=repr)


def run(stream, rows, labels):
    decisions = []
    for row, label in zip(rows, labels, strict=True):
        decisions.append(stream.offer(row))
        if decisions[-1].ask:
            stream.tell(label)
    return decisions


@given(st.floats(0, 50), st.integers(2, 10**7), st.floats(1e-4, 8))
def test_the_probability_is_the_root_found_by_bracketing(gap, k, c0):
    e, c1, c2 = c0 * np.log(k) / (k - 1), 5 + 2 * np.sqrt(2), 5

    def surplus(s):
        return (c1 / np.sqrt(s) - c1 + 1) * np.sqrt(e) + (c2 / s - c2 + 1) * e - gap

    expected = 1 if surplus(1) >= 0 else optimize.brentq(surplus, 1e-20, 1, xtol=1e-300, maxiter=500)
    assert query_probability(gap, k, c0) == pytest.approx(expected, rel=1e-12, abs=0)


def test_the_ends_of_the_probability():
    assert query_probability(5.0, 1, 2) == query_probability(0, 50, 1e-100) == 1
    assert query_probability(np.inf, 2, 2) == 0 < query_probability(1, 10**9, 1e-100)


@pytest.mark.parametrize(
    ("name", "bad"), [("gap", -1), ("gap", np.nan), ("gap", "1"), ("k", 0), ("k", 2.5), ("c0", 0)]
)
def test_bad_arguments_are_named(name, bad):
    with pytest.raises(InputError, match=f"^{name} must"):
        query_probability(**{"gap": 0.5, "k": 9, "c0": 2} | {name: bad})


@settings(max_examples=25)
@given(seeds, st.sampled_from([None, [1.0, 0.0, 2.5], [[0, 1], [2, 3]]]))
def test_a_stream_of_stumps_follows_a_literal_search(seed, cuts):
    rng = np.random.default_rng(seed)
    rows, labels = rng.integers(4, size=(25, 2)), rng.choice([-1, 1], 25)
    grid = np.arange(-0.5, 4, 0.5) if cuts is None else cuts
    grid = np.broadcast_to(grid, (2, np.shape(grid)[-1]))
    says = np.array([s * np.where(rows[:, j] > c, 1, -1) for j in (0, 1) for c in grid[j] for s in (1, -1)])
    stream, wrong = Stream(Stumps(cuts), c0=0.002, seed=seed), np.zeros(len(says))
    for i, (row, label) in enumerate(zip(rows, labels, strict=True)):
        decision = stream.offer(row)
        rivals = says[:, i] != says[wrong.argmin(), i]
        close(decision.gap, (wrong[rivals].min() - wrong.min()) / max(i, 1))
        assert decision.probability == query_probability(decision.gap, i + 1, 0.002)
        if decision.ask:
            stream.tell(label)
            wrong += (says[:, i] != label) / decision.probability
    if len(set(stream.labels)) == 2:
        close(stream.weighted_error(stream.predict(stream.rows)), wrong.min() / 25)


@pytest.mark.parametrize("hypotheses", [Stumps([0.5, 1.5, 2.5]), WeightedSVM(kernel="linear")], ids=repr)
def test_the_weighted_error_is_unbiased_over_every_course_of_a_stream(hypotheses):
    rows, labels = column(0, 3, 0.2, 2.9, -1, 4, 1, 5), [-1, 1, -1, 1, -1, -1, 1, 1]
    total, mean, courses = 0.0, np.zeros(2), 0
    for asks in product((True, False), repeat=8):
        stream, chance = Stream(hypotheses, c0=0.002), 1.0
        for row, label, ask in zip(rows, labels, asks, strict=True):
            decision = stream.offer(row, draw=0.0 if ask else np.nextafter(1, 0))
            chance *= decision.probability if ask else 1 - decision.probability
            if not chance:
                break
            if ask:
                stream.tell(label)
        else:
            errors = [stream.weighted_error(np.where(stream.rows[:, 0] > cut, 1, -1)) for cut in (1.5, 9)]
            total, mean, courses = total + chance, mean + chance * np.array(errors), courses + 1
    assert courses >= 8
    close([total, *mean], [1, 2 / 8, 4 / 8], 1e-12)


def test_the_share_of_labels_asked_falls_on_a_threshold():
    rows = np.random.default_rng(0).random((20_000, 1))
    stream = Stream(Stumps(np.linspace(0, 1, 33)), c0=2)
    asked = [decision.ask for decision in run(stream, rows, rows[:, 0] > 0.5)]
    assert np.mean(asked) <= 0.75 * np.mean(asked[:1000])
    assert (stream.predict(rows) == (rows[:, 0] > 0.5)).all()


@settings(max_examples=15)
@given(seeds)
def test_the_constrained_svm_is_the_best_that_contradicts(seed):
    rows, y = blobs(seed, 5)
    K, y, costs = rbf(rows, rows), y[:4], np.random.default_rng(seed).uniform(0.2, 9, 4)
    plain = svm(K[:4, :4], y, costs)
    side = np.sign(K[4, :4] @ plain.coef + plain.bias)
    rival = constrained_svm(K, y, costs, plain)
    # The dual with the one-sided constraint side·f(x) ≤ 0, whose multiplier has no bound.
    value, _ = enumerate_active_sets(K, np.append(y, -side), np.append(-np.ones(4), 0), np.append(costs, 1e6))
    assert rival.certificate.ok
    close(K[4] @ rival.coef + rival.bias, 0)
    close(primal(K, y, costs, rival.coef, rival.bias, [0.0]), -value, 1e-8)


def test_the_svms_gap_is_the_weight_that_the_rival_gets_wrong():
    # To put 2 on the boundary, the cheapest line is f = (x − 2)/3, which gives up the row at 1.
    h = WeightedSVM(100, "linear").fit(column(-1, 1, 5), np.array([-1.0, 1, 1]), np.array([9.0, 2, 9]))
    assert [h.excess(np.array([x])) for x in (0.5, 1.0, 2.0)] == [0, 2, 2]


def test_the_stream_predicts_with_the_weighted_svm():
    rows, y = blobs(0, 80, apart=1.0)
    stream = Stream(WeightedSVM(), c0=1e-3)
    run(stream, rows, y)
    expected = SVM(C=5).fit(stream.rows, stream.labels, stream.weights)
    assert stream.weights.max() > 1
    assert stream.model.fit.certificate.ok
    close(stream.model.fit.coef, expected.dual_coef_, 1e-7)
    assert (stream.predict(rows) == expected.predict(rows)).all()


@each_class
@pytest.mark.parametrize("c0", [2, 1e-3, 1e-100])
def test_each_row_asked_is_told_once_and_weighs_one_over_its_probability(hypotheses, c0):
    stream = Stream(hypotheses, c0)
    decisions = run(stream, X, T)
    asked = [row for row, decision in enumerate(decisions) if decision]
    assert decisions[0] == (True, 1, 0, 1)
    assert [decision.position for decision in decisions] == list(range(1, 41))
    assert all(0 < decision.probability <= 1 for decision in decisions)
    assert stream.weights.tolist() == [1 / decisions[row].probability for row in asked]
    assert (stream.rows.tolist(), stream.labels.tolist()) == (X[asked].tolist(), T[asked].tolist())
    assert (len(asked) == 40) == (c0 == 2)


@each_class
@pytest.mark.parametrize("pair", [("ham", "spam"), ("spam", "ham"), (False, True), (0, -1)])
def test_any_two_labels_and_any_container_give_the_same_stream(hypotheses, pair):
    plain, spelt, labels = Stream(hypotheses, 0.01), Stream(hypotheses, 0.01), np.array(pair)[(T + 1) // 2]
    rows = [[row.tolist(), row[None], sparse.csr_array(row[None])][i % 3] for i, row in enumerate(X)]
    close(run(spelt, rows, labels), run(plain, X, T))
    assert spelt.predict(X).dtype == labels.dtype
    close(spelt.weighted_error(spelt.predict(spelt.rows)), plain.weighted_error(plain.predict(plain.rows)))


@each_class
def test_a_mistake_is_explained_and_changes_nothing(hypotheses):
    stream, clean, labels = Stream(hypotheses, 0.01), Stream(hypotheses, 0.01), np.where(T > 0, "a", "b")
    with pytest.raises(NotFittedError, match="two classes"):
        stream.predict(X)
    expected = run(clean, X, labels)
    run(stream, X[:5], labels[:5])
    for call, message in [
        (lambda: stream.tell("a"), "No row waits"),
        (stream.skip, "No row waits"),
        (lambda: stream.offer([1, 2, 3]), "3 columns"),
        (lambda: stream.offer(X), "one row at a time"),
        (lambda: stream.offer([1, np.nan]), "NaN at row 0, column 1"),
        (lambda: stream.offer([1, "tall"]), "'tall'"),
        (lambda: stream.offer(X[0], draw=1), "draw"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert stream.offer(X[0], draw=0)
    for bad, message in [(None, "skip"), ("c", "'c' is a third"), (1, "mixes"), (["a", "b"], "2 labels")]:
        with pytest.raises(InputError, match=message):
            stream.tell(bad)
    with pytest.raises(InputError, match="still waits"):
        stream.offer(X[0])
    stream.skip()
    assert run(stream, X[5:], labels[5:]) == expected[5:]


@pytest.mark.parametrize("label", [None, "", np.nan, np.float32("nan"), -np.inf, np.ma.masked, b"a", {}])
def test_a_missing_or_odd_label_is_no_class(label):
    stream = Stream(Stumps())
    stream.offer([0])
    with pytest.raises(InputError, match="is no class"):
        stream.tell(label)


@pytest.mark.parametrize("label", [0, np.int8(0), [np.int8(0)], np.array(0), np.array([0])])
def test_a_label_may_come_wrapped(label):
    stream = Stream(Stumps())
    run(stream, column(0, 1), [label, 7])
    assert stream.labels.tolist() == [0, 7]
    assert stream.weighted_error([[0], [0]]) == 1 / 2
    with pytest.raises(InputError, match="predictions has 1 labels for 2 rows"):
        stream.weighted_error([0])


def test_bad_settings_are_named():
    for call, name in [
        (lambda: Stream(Stumps), "hypotheses"),
        (lambda: Stream(SVM()), "hypotheses"),
        (lambda: Stream(Stumps(), c0=0), "c0"),
        (lambda: Stumps([]), "cuts"),
        (lambda: Stumps([0, np.nan]), "cuts"),
        (lambda: run(Stream(Stumps([[0], [1], [2]])), X, T), "cuts has 3 rows"),
        (lambda: WeightedSVM(C=0), "C"),
        (lambda: WeightedSVM(kernel="precomputed"), "kernel"),
    ]:
        with pytest.raises(InputError, match=name):
            call()


def test_a_row_is_asked_only_if_the_draw_is_strictly_below_its_probability():
    assert not decide(np.inf, 2, 2.0, draw=0.0)  # Its weight would be 1/0.


@pytest.mark.parametrize("c0", [0.01, 2.0, 8.0])
def test_at_the_threshold_the_probability_is_1_and_just_past_it_no_more(c0):
    for k in range(2, 100):
        e = c0 * math.log(k) / (k - 1)
        assert query_probability(math.sqrt(e) + e, k, c0) == 1
        assert 1 - 1e-12 < query_probability(np.nextafter(math.sqrt(e) + e, np.inf), k, c0) <= 1


def test_a_huge_gap_gives_the_leading_term_of_the_probability():
    assert query_probability(1e200, 2, 1) == pytest.approx(5 * np.log(2) / 1e200, rel=1e-12, abs=0)


@pytest.mark.parametrize("cuts", [None, [-3, 0, 3]])
def test_every_stumps_error_and_the_best_stump(cuts):
    h = Stumps(cuts).fit(column(-2, 2), np.array([1.0, -1]), np.array([1.0, 4]))
    assert h.errors.tolist() == [[4, 5, 1], [1, 0, 4]]
    assert h.predict(column(-1, 1)).tolist() == [1, -1]
    assert repr(Stumps(cuts)) == ("Stumps()" if cuts is None else "Stumps(3 cuts per column)")


@pytest.mark.parametrize("side", [-1, 1])
def test_a_stump_can_cut_beyond_every_row_told(side):
    h = Stumps().fit(column(-2, 2), np.full(2, side), np.array([1.0, 4]))
    assert h.predict(column(-9, 9)).tolist() == [side, side]
    assert h.excess(np.array([side * 1e100])) == 0


@pytest.mark.parametrize("seed", range(6))
def test_the_svms_excess_is_a_difference_of_weighted_errors(seed):
    rows, y = blobs(seed, 24)
    told, y, weights = rows[:16], y[:16], np.random.default_rng(seed).uniform(0.2, 5, 16)
    h = WeightedSVM(1.0, gamma=0.5).fit(told, y, weights)
    says = np.sign(rbf(rows, told) @ h.fit.coef + h.fit.bias)
    assert h.predict(rows).tolist() == says.tolist()
    for x in rows[16:]:
        K = rbf(np.vstack([told, x]), np.vstack([told, x]))
        rival = constrained_svm(K, y, weights, h.fit)
        wrong = y * (K[:16] @ rival.coef + rival.bias) < 0
        close(h.excess(x), max(0, weights @ wrong - weights @ (says[:16] != y)))


def test_on_its_boundary_the_svm_says_plus_and_its_rival_the_opposite():
    # The row at 0 is too light to move f(x) = x.
    h = WeightedSVM(100, "linear").fit(
        column(0, -1, 1, -2), np.array([1.0, -1, 1, -1]), np.array([1e-3, 9, 9, 9])
    )
    close([*h.predict(column(0)), h.excess(np.zeros(1))], [1, 1e-3])


def test_with_one_class_told_there_is_no_evidence_and_no_prediction():
    stream = Stream(WeightedSVM())
    run(stream, X[:1], ["a"])
    assert stream.weighted_error(["b"]) == 1
    assert stream.offer(X[1]).gap == 0
    assert stream.weighted_error(["b"]) == 1  # The row that waits for its label does not count yet.
    assert stream.model.predict(X).tolist() == [-1] * len(X)
    with pytest.raises(NotFittedError, match="two classes"):
        stream.predict(X)


def test_the_defaults_and_the_edges_of_a_stream():
    assert WeightedSVM() == WeightedSVM(C=5, degree=3, coef0=1)
    stream = Stream(WeightedSVM())
    assert (stream.c0, len(stream.rows)) == (2, 0)
    assert run(Stream(Stumps(), 0.01), X, T) == run(Stream(Stumps(), 0.01, seed=0), X, T)
    with pytest.raises(InputError, match="draw"):
        stream.offer(X[0], draw=1.5)
    run(stream, X, T)
    assert stream.predict(X[:0]).tolist() == []
