"""The estimate of accuracy, against problems whose true accuracy is known."""

import numpy as np
import pytest
from scipy import sparse, stats

from refal import ActiveLearner, Assessment, strategy
from tests.reference import rbf, three_classes
from tests.strategies.asking import T, X, assert_same, each_strategy


def clouds(rows, seed, apart=1.0):
    random = np.random.default_rng(seed)
    y = random.integers(2, size=rows)
    return random.normal(size=(rows, 2)) + np.outer(2 * y - 1, [apart, 0]), y


def rare(rows, seed):
    random = np.random.default_rng(seed)
    y = (random.random(rows) < 0.08).astype(int)
    return random.normal(size=(rows, 4)) + np.outer(y, [2.5, 0, 0, 0]), y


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
    assert found.may_be_guessing
    assert "cannot yet be told from guessing" in str(found)
    assert "still move it:" in str(found)


@pytest.mark.parametrize("name", ["fisher", "uncertain", "klr-al"])
@pytest.mark.parametrize("labels", [60, 150])
def test_on_coin_tosses_the_range_holds_though_the_rows_were_chosen(name, labels):
    random = np.random.default_rng(0)
    told = [
        taught(random.normal(size=(500, 5)), random.integers(2, size=500), name, labels).assess()
        for _ in range(15)
    ]
    assert np.mean([found.low <= 0.5 <= found.high for found in told]) >= 0.8
    assert not any(found.settled for found in told)


def test_a_fully_labelled_table_gives_about_the_bayes_accuracy():
    found = ActiveLearner(*clouds(900, 0), "uncertain").assess()
    assert found.accuracy == pytest.approx(found.cross_validated)
    assert found.low <= stats.norm.cdf(1) <= found.high


def test_far_clusters_are_settled():
    found = taught(*clouds(500, 0, apart=8), "fisher", 40).assess()
    assert (found.changed, found.high, found.settled, found.may_be_guessing) == (0, 1, True, False)
    assert "Settled. More labels hardly move it" in str(found)


@pytest.mark.parametrize("name", ["fisher", "uncertain"])
def test_a_rare_class_has_its_recall_and_precision_estimated(name):
    errors = []
    for seed in range(6):
        (table, y), (Z, truth) = rare(1000, seed), rare(5000, 100 + seed)
        learner = taught(table, y, name, 150)
        found, predicted = learner.assess(), learner.predict(Z)
        counted = predicted[truth == 1].mean(), truth[predicted == 1].mean(), 1 - truth.mean()
        errors.append(np.subtract((found.recall[1], found.precision[1], found.baseline), counted))
        assert found.commonest == 0
    assert (np.abs(errors).mean(axis=0) < [0.15, 0.15, 0.05]).all()


@pytest.mark.parametrize("name", ["fisher", "uncertain"])
def test_two_labels_of_a_rare_class_settle_nothing(name):
    table, y = rare(1000, 0)
    rows = np.r_[np.flatnonzero(y == 0)[:18], np.flatnonzero(y == 1)[:2]]
    learner = ActiveLearner(table, strategy=name)
    learner.tell(rows, y[rows])
    found = learner.assess()
    assert (found.settled, found.recall[1]) == (False, None)
    assert "Class 1 is too seldom labelled for the recall to be known" in str(found)
    assert "hardly" not in str(found)


@pytest.mark.parametrize("name", ["fisher", "uncertain"])
def test_a_class_that_is_never_predicted_is_named_and_its_labels_are_not_disputed(name):
    table = np.r_[[[0.0, 0.1], [0.1, 0.0]], np.random.default_rng(0).normal(size=(998, 2))]
    learner = ActiveLearner(table, [1, 1] + [0] * 198 + [None] * 800, name)
    found = learner.assess()
    assert not learner.predict()[200:].any()
    assert (found.settled, found.recall[1], found.precision[1]) == (False, 0, None)
    assert "Class 1 is never predicted" in str(found)
    assert "Always answering 0 would score the same" in str(found)
    doubts = learner.doubts(200)
    assert not doubts.scores[doubts.rows < 2].any()


@pytest.mark.parametrize("name", ["fisher", "uncertain"])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_labelled_rows_that_are_listed_twice_do_not_vouch_for_themselves(name, container):
    gaps = []
    for seed in range(5):
        table, y = clouds(600, seed, apart=0.8)
        table = np.c_[table, np.random.default_rng(100 + seed).normal(size=(600, 6))]
        labels = y[:60].tolist() + [None] * 540
        once = ActiveLearner(container(table), labels, name).assess()
        twice = ActiveLearner(container(np.r_[table[:60], table]), labels[:60] + labels, name).assess()
        gaps.append([twice.accuracy - once.accuracy, twice.cross_validated - once.cross_validated])
    assert (np.abs(np.mean(gaps, axis=0)) < 0.04).all()


@pytest.mark.parametrize("name", ["fisher", "uncertain"])
@pytest.mark.parametrize(("columns", "labels"), [(1, 200), (3, 200), (3, 600)])
def test_in_a_table_of_a_few_categories_equal_rows_are_different_items(name, columns, labels):
    random = np.random.default_rng(0)
    table = random.integers(2, size=(600, columns))
    parity = table.sum(axis=1) % 2  # No other row tells anything about it.
    y = parity ^ (random.random(600) < 0.1)
    learner = ActiveLearner(table, y[:labels].tolist() + [None] * (600 - labels), name)
    assert learner.assess().accuracy == pytest.approx(np.mean(learner.predict() == y), abs=0.05)


def test_each_reason_to_go_on_is_told_and_many_classes_stay_short():
    steady = Assessment(50, 0.9, 0.8, 0.95, 0.002, 0.7, 0.6, {"a": 0.9}, {"a": 0.9}, commonest="a\x1b[2J\n")
    assert "Always answering a\\x1b[2J would score about 60%." in str(steady)
    for change, reason in [
        ({"moving": ("a",)}, "Class a is still moving"),
        ({"changed": 0.02}, "More labels still move it a little: 2.0%"),
        ({"recall": {"a": 0.4}}, "Class a is not learnt yet"),
    ]:
        assert f"Not settled. {reason}" in str(steady._replace(**change))
    shares = {label: (100 - label) / 100 for label in range(100)}
    text = str(steady._replace(recall=shares, precision=shares))
    assert "Classes 51, 52, 53, 54 and 45 others are not learnt" in text
    assert [line.split()[0] for line in text.splitlines()[2:14]] == list(map(str, range(88, 100)))
    assert "other 88" in text


@pytest.mark.parametrize("y", [[], [0, 1] * 9, [0] * 30, [0] * 29 + [1]])
def test_too_few_labels_give_no_figure(y):
    found = ActiveLearner(X, y + [None] * (40 - len(y))).assess()
    assert found == Assessment(len(y), rare=(1,) if y.count(1) == 1 else ())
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
        found = learner.assess()
        return [*found[:7], *found.recall.values(), *found.precision.values(), *learner.doubts(5).rows]

    rows = np.arange(30)
    expected = pytest.approx(assessed(X, rows, gamma=0.5))
    assert assessed(sparse.csr_array(X), rows[::-1], gamma=0.5) == expected
    assert assessed(rbf(X, X), rows, kernel="precomputed") == expected
