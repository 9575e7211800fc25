"""The estimate of accuracy, against problems whose true accuracy is known."""

import numpy as np
import pytest
from scipy import sparse, stats

from refal import ActiveLearner, strategy
from tests.reference import rbf, three_classes
from tests.strategies.asking import T, X, assert_same, each_strategy


def clouds(rows, seed, apart=1.0):
    random = np.random.default_rng(seed)
    y = random.integers(2, size=rows)
    return random.normal(size=(rows, 2)) + np.outer(2 * y - 1, [apart, 0]), y


def taught(table, y, name, labels, seed=0):
    learner = ActiveLearner(table, strategy=name, seed=seed)
    while len(learner.labels) < labels:
        rows = learner.ask(10).rows
        learner.tell(rows, y[rows])
    return learner


@pytest.mark.parametrize("name", ["fisher", "uncertain"])
def test_it_is_nearer_the_truth_than_cross_validation_on_chosen_rows(name):
    ours, naive, held = [], [], 0
    for seed in range(10):
        learner, (Z, y) = taught(*clouds(800, seed), name, 80), clouds(3000, 100 + seed)
        truth, found = np.mean(learner.predict(Z) == y), learner.assess()
        ours.append(abs(found.accuracy - truth))
        naive.append(abs(found.cross_validated - truth))
        held += found.low <= truth <= found.high
    assert np.mean(ours) < np.mean(naive) / 2
    assert held >= 8


@pytest.mark.parametrize("name", ["svm-rand", "klr-rand"])
@pytest.mark.parametrize("classes", [2, 5])
def test_noise_on_random_rows_is_not_praised(name, classes):
    random = np.random.default_rng(0)
    found = taught(random.normal(size=(2000, 5)), random.integers(classes, size=2000), name, 150).assess()
    assert found.low <= 1 / classes <= found.high
    assert "still move it:" in str(found)


def test_a_fully_labelled_table_gives_about_the_bayes_accuracy():
    found = ActiveLearner(*clouds(900, 0), "uncertain").assess()
    assert found.accuracy == found.cross_validated
    assert found.low <= stats.norm.cdf(1) <= found.high


def test_far_clusters_are_settled():
    found = taught(*clouds(500, 0, apart=8), "fisher", 40).assess()
    assert (found.changed, found.high) == (0, 1)
    assert "hardly move it" in str(found)


@pytest.mark.parametrize("y", [[], [0, 1] * 9, [0] * 30, [0] * 29 + [1]])
def test_too_few_labels_give_no_figure(y):
    found = ActiveLearner(X, y + [None] * (40 - len(y))).assess()
    assert found == (len(y), None, None, None, None, None)
    assert "Too few labels" in str(found)


def test_a_class_with_one_label_counts_as_one_miss():
    table, truth = three_classes()
    table = table + 50 * (truth[:, None] == ["a", "b"])
    y = ["A stray", *truth[1:]]  # It sorts first, so a fold without it numbers the classes otherwise.
    assert ActiveLearner(table, y, "svm-al").assess().cross_validated == pytest.approx(59 / 60)


@each_strategy
def test_assessing_changes_nothing(name):
    learner, untouched = taught(X, T, name, 20), taught(X, T, name, 20)
    found = learner.assess()
    assert 0 <= found.low < found.accuracy < found.high <= 1
    assert learner.assess() == found
    assert_same(learner.ask(3), untouched.ask(3))


def test_order_container_and_the_form_of_the_kernel_do_not_matter():
    def assessed(table, rows, **settings):
        learner = ActiveLearner(table, strategy=strategy("uncertain", **settings), scale=None)
        learner.tell(rows, T[rows])
        return learner.assess()

    rows = np.arange(30)
    expected = pytest.approx(assessed(X, rows, gamma=0.5))
    assert assessed(sparse.csr_array(X), rows[::-1], gamma=0.5) == expected
    assert assessed(rbf(X, X), rows, kernel="precomputed") == expected
