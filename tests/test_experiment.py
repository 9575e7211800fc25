import math
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel

import refal
from refal import experiment
from refal.errors import InputError
from refal.experiment import Curves, Protocol, accuracy, f1, paired_test, run, standard_error

Y = np.tile([0, 1], 30)
X = np.random.default_rng(2).normal(size=(60, 2)) + Y[:, None]
ALL = ["svm-rand", "uncertain", "alhs-svm"]


def test_accuracy_is_the_share_of_matches():
    assert accuracy(["a", "b", "b", "a"], ["a", "b", "a", "a"]) == 0.75


def test_f1_is_equation_18():
    truth, predicted = [1, 1, 1, 1, 0, 0], [1, 1, 0, 0, 1, 0]
    p, r = 2 / 3, 2 / 4
    assert f1(truth, predicted, positive=1) == pytest.approx(2 * p * r / (p + r))
    assert f1(truth, predicted, positive=0) == pytest.approx(2 / 5)
    assert f1(truth, predicted) == pytest.approx((4 / 7 + 2 / 5) / 2)


@pytest.mark.parametrize(("truth", "predicted"), [([1, 0], [0, 0]), ([0, 0], [1, 0]), ([0, 0], [0, 0])])
def test_f1_is_zero_when_nothing_is_found(truth, predicted):
    assert f1(truth, predicted, positive=1) == 0


@pytest.mark.parametrize("metric", [accuracy, f1])
def test_metrics_do_not_broadcast(metric):
    with pytest.raises(InputError, match="shapes"):
        metric([0, 1], [[0], [1]])


@given(
    counts=st.lists(st.integers(3, 30), min_size=2, max_size=4),
    share=st.integers(0, 2),
    fraction=st.sampled_from([0, 0.2, 0.25]),
    stratify=st.booleans(),
    repeat=st.integers(0, 100),
)
def test_a_split_is_a_partition_with_a_balanced_start(counts, share, fraction, stratify, repeat):
    codes = np.repeat(range(len(counts)), counts)
    protocol = Protocol(1, start=share * len(counts), test_fraction=fraction, stratify=stratify)
    split = protocol.split(codes, 0, repeat)
    assert sorted([*split.pool, *split.test]) == list(range(len(codes)))
    assert len(split.test) == math.floor(fraction * len(codes))
    assert np.bincount(codes[split.pool[split.start]], minlength=len(counts)).tolist() == [share] * len(
        counts
    )
    if stratify:
        left = np.array(counts) - share
        held_out = np.bincount(codes[split.test], minlength=len(counts))
        assert np.abs(held_out - left * len(split.test) / left.sum()).max() < 1


@pytest.mark.parametrize("stratify", [True, False])
def test_rows_are_held_out_and_ordered_without_regard_to_their_place(stratify):
    codes = np.repeat([0, 1], 5)
    splits = [Protocol(1, stratify=stratify).split(codes, 0, repeat) for repeat in range(600)]
    four_errors = 4 * math.sqrt(600 / 4)
    assert np.abs(np.bincount(np.concatenate([split.test for split in splits])) - 300).max() < four_errors
    assert abs(sum(codes[split.pool[0]] for split in splits) - 300) < four_errors


def test_the_test_size_is_not_lost_to_rounding():
    assert Protocol(1, test_fraction=0.29).test_size(100) == 29


@pytest.mark.parametrize(
    ("protocol", "asked"),
    [(Protocol(3), [0, 1, 2, 3]), (Protocol(7, batch=3), [0, 3, 6, 7]), (Protocol(6, 3, start=0), [3, 6])],
)
def test_a_score_is_taken_after_every_round(protocol, asked):
    curves = run(X, Y, ["uncertain"], protocol, repeats=2)
    assert curves.asked.tolist() == asked
    assert curves.scores["uncertain"].shape == (2, len(asked))


def test_a_curve_equals_the_loop_written_out():
    protocol = Protocol(6, batch=2, scale=None)
    curves = run(X, Y, [refal.strategy("uncertain", C=5, gamma=0.5)], protocol, repeats=3, seed=7)
    for repeat, curve in enumerate(curves.scores["uncertain"]):
        split = protocol.split(Y, 7, repeat)
        labelled = list(split.pool[split.start])
        for score in curve:
            model = refal.SVM(C=5, gamma=0.5).fit(X[labelled], Y[labelled])
            assert score == np.mean(model.predict(X[split.test]) == Y[split.test])
            rest = np.setdiff1d(split.pool, labelled)
            labelled += list(rest[np.argsort(np.abs(model.decision_function(X[rest])))[:2]])


def test_strategies_share_the_split_and_the_start():
    curves = run(X, Y, ALL, Protocol(28, batch=7), repeats=4)
    for name in ALL[1:]:
        # The same labels give the same model: at the start, and once the pool is used up.
        assert np.array_equal(curves.scores[name][:, [0, -1]], curves.scores[ALL[0]][:, [0, -1]])
    assert not np.array_equal(curves.scores["svm-rand"], curves.scores["uncertain"])


def test_a_repeat_depends_on_the_seed_and_its_number_only():
    many = run(X, Y, ALL, Protocol(5), repeats=3, seed=1).scores["alhs-svm"]
    assert np.array_equal(
        run(X, Y, ["alhs-svm"], Protocol(5), repeats=2, seed=1).scores["alhs-svm"], many[:2]
    )
    other = run(X, Y, ["alhs-svm"], Protocol(5), repeats=3, seed=2).scores["alhs-svm"]
    assert len({tuple(curve) for curve in [*many, *other]}) == 6


@pytest.mark.parametrize(
    "pool", [partial(ThreadPoolExecutor, 3), partial(ProcessPoolExecutor, 1, mp_context=get_context("spawn"))]
)
def test_an_executor_changes_nothing(pool):
    go = partial(run, X, Y, ALL, Protocol(4), repeats=2, metric=partial(f1, positive=1))
    with pool() as executor:
        there, here = go(executor=executor), go()
    assert there.fits == here.fits > 0
    assert all(np.array_equal(there.scores[name], here.scores[name]) for name in ALL)


def test_with_no_test_part_the_rows_still_unlabelled_are_scored():
    protocol = Protocol(20, batch=10, start=10, test_fraction=0)
    curves = run(X, Y, ["uncertain"], protocol, repeats=1, metric=lambda truth, predicted: len(truth))
    assert curves.scores["uncertain"].tolist() == [[50, 40, 30]]


def test_one_class_seen_is_predicted_everywhere():
    curves = run(X, Y, ALL, Protocol(1, start=0), repeats=3)
    assert all(scores.tolist() == [[0.5]] * 3 for scores in curves.scores.values())


def test_the_metric_gets_the_callers_labels():
    words = np.array(["ham", "spam"])[Y]
    by_word = run(X, words, ["uncertain"], Protocol(3), repeats=2, metric=partial(f1, positive="spam"))
    by_number = run(X, Y, ["uncertain"], Protocol(3), repeats=2, metric=partial(f1, positive=1))
    assert np.array_equal(by_word.scores["uncertain"], by_number.scores["uncertain"])
    assert by_word.scores["uncertain"].any()


def test_a_precomputed_kernel_is_cut_to_the_pool():
    gram = np.exp(-0.5 * ((X[:, None] - X) ** 2).sum(axis=2))
    go = partial(run, y=Y, protocol=Protocol(5, scale=None), repeats=2)
    direct = go(X, strategies={"u": refal.strategy("uncertain", gamma=0.5)})
    precomputed = go(gram, strategies={"u": refal.strategy("uncertain", kernel="precomputed")})
    assert np.array_equal(direct.scores["u"], precomputed.scores["u"])


def test_progress_counts_every_run():
    calls = []
    run(X, Y, ALL[:2], Protocol(1), repeats=2, progress=lambda *call: calls.append(call))
    assert calls == [(done, 4) for done in range(5)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [*Y[:-1], None]}, r"y\[59\] is unlabelled"),
        ({"y": np.zeros(60)}, "two classes or more"),
        ({"y": np.arange(60) % 3, "strategies": ["alhs-svm"]}, "alhs-svm is for two classes"),
        ({"protocol": Protocol(29)}, "lower it to 28"),
        ({"protocol": Protocol(58, test_fraction=0)}, "lower it to 57"),
        ({"protocol": Protocol(1, start=3)}, "start=3"),
        ({"protocol": Protocol(1, start=4), "y": np.arange(60) == 0}, "start=4"),
        ({"protocol": Protocol(1, test_fraction=0.001)}, "holds out none"),
        ({"strategies": []}, "strategies must be a list"),
        ({"strategies": "uncertain"}, "strategies must be a list"),
        ({"strategies": ["uncertain", "uncertain"]}, "uncertain 2 times"),
        ({"repeats": 0}, "repeats"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_bad_experiment_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        run(**{"X": X, "y": Y, "strategies": ["uncertain"], "protocol": Protocol(1), **change})


@pytest.mark.parametrize(
    ("name", "value"),
    [("budget", 0), ("batch", 2.5), ("start", "none"), ("start", -2), ("test_fraction", 50)],
)
def test_a_bad_protocol_is_refused(name, value):
    with pytest.raises(InputError, match=name):
        Protocol(**{"budget": 1, name: value})


def test_curves_are_read_by_labels_asked():
    curves = Curves(np.array([0, 5, 8]), {"a": np.array([[0.0, 0.5, 1.0], [1.0, 0.25, 0.25]])}, fits=0)
    assert curves.at("a", 5).tolist() == [0.5, 0.25]
    assert curves.overall("a").tolist() == [0.75, 0.25]
    with pytest.raises(InputError, match="no round ended at 6"):
        curves.at("a", 6)


def test_the_standard_error_of_two_values_is_half_their_distance():
    assert standard_error([[1, 5], [4, 5]]) == pytest.approx([1.5, 0])
    assert np.isnan(standard_error([[1, 5]])).all()


def test_the_t_test_of_two_pairs_follows_the_cauchy_distribution():
    test = paired_test([1.0, 4.0], [0.0, 1.0])  # t = 2, with one degree of freedom.
    assert (test.difference, test.standard_error) == pytest.approx((2, 1))
    assert test.p_value == pytest.approx(1 - 2 * math.atan(2) / math.pi)
    assert test.outcome == "tie"


@given(st.integers(0, 10**6), st.integers(2, 30), st.floats(-2, 2))
def test_the_t_test_agrees_with_scipy(seed, repeats, shift):
    scores, baseline = np.random.default_rng(seed).normal([[shift], [0]], size=(2, repeats))
    test, expected = paired_test(scores, baseline), ttest_rel(scores, baseline)
    assert test.p_value == pytest.approx(expected.pvalue)
    assert test.outcome == ("tie" if expected.pvalue >= 0.05 else "win" if expected.statistic > 0 else "loss")


@pytest.mark.parametrize(
    ("scores", "baseline", "p_value", "outcome"),
    [
        ([0.5, 0.75], [0.5, 0.75], 1, "tie"),
        ([0, 0], [0, 0], 1, "tie"),
        ([0.1 + 0.2] * 5, [0.3] * 5, 1, "tie"),
        ([0.5, 0.75], [0.25, 0.5], 0, "win"),
        ([0.25, 0.5], [0.5, 0.75], 0, "loss"),
    ],
)
def test_constant_differences(scores, baseline, p_value, outcome):
    test = paired_test(scores, baseline)
    assert (test.p_value, test.outcome) == (p_value, outcome)


@pytest.mark.parametrize(("scores", "baseline"), [([1], [2]), ([1, 2], [1, 2, 3]), ([1, np.nan], [1, 2])])
def test_the_t_test_needs_pairs(scores, baseline):
    with pytest.raises(InputError, match="two or more repeats"):
        paired_test(scores, baseline)


def test_verdicts_are_counted():
    tests = [paired_test([d, d], [0, 0]) for d in (1, 1, 1, 0, 0, -1)]
    assert experiment.win_tie_loss(tests) == (3, 2, 1)
