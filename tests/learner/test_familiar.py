"""Rows unlike those that a model knows: in the pool, for `assess`, and in new tables, for `predict`."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy

from refal import ActiveLearner, RefalWarning, load_model
from refal.cli import main
from refal.learner.confusion import Confusion, wilson
from refal.learner.familiar import FALSE_ALARMS, STAND_INS, beyond_chance, shifted, uncovered


def people(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "height": random.normal(1.7, 0.1, rows).round(2),
            "income": random.lognormal(10, 2, rows).round(),
            "city": random.choice(["Oslo", "Rome"], rows),
        }
    )
    return table, np.where(table.height > 1.765, "tall", "short")  # A quarter are tall.


def taught(table, truth, strategy="fisher"):
    learner = ActiveLearner(table, strategy=strategy)
    for _ in range(8):
        rows = learner.ask(10).rows
        learner.tell(rows, truth[rows])
    return learner


@pytest.fixture(scope="module", params=["learner", "exported"])
def model(request, tmp_path_factory):
    learner, path = taught(*people(600, 0)), tmp_path_factory.mktemp("model") / "model.npz"
    learner.export(path)
    return learner if request.param == "learner" else load_model(path)


@pytest.fixture
def no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", RefalWarning)
        yield


@pytest.mark.parametrize(("rows", "known"), [(1, 1000), (20, 20), (500, 80)])
def test_what_is_beyond_chance_is_rarer_than_the_level(rows, known):
    for count in np.flatnonzero(beyond_chance(np.arange(1, rows + 1), rows, 0, known, 1))[:1] + 1:
        exact = math.comb(rows, count) / math.comb(rows + known, count)  # That the largest are all new.
        assert exact < FALSE_ALARMS
    assert beyond_chance(rows, rows, 0, known, 1)


@pytest.mark.parametrize("kind", [np.array, scipy.sparse.csr_array])
def test_the_shares_are_those_counted_by_hand(kind):
    labelled = kind(np.c_[np.arange(101.0), np.zeros(101)])
    others = kind(np.c_[np.arange(51.0, 151), np.arange(100) < 30])
    assert uncovered(labelled, others, 0.1) == 0.8
    assert uncovered(labelled, others, 0.4) == 0.5
    assert shifted(labelled, others) == pytest.approx(51 / 101)
    assert uncovered(labelled, labelled, 0.1) == shifted(labelled, labelled) == 0


@pytest.mark.parametrize("strategy", ["fisher", "uncertain"])
def test_the_top_rows_of_a_sorted_table_do_not_settle(strategy):
    random = np.random.default_rng(0)
    X = np.c_[np.sort(random.random(800)), random.choice([-1, 1], 800)]
    truth = (X[:, 1] > 0) ^ (X[:, 0] > 0.6)
    learner = ActiveLearner(X, strategy=strategy)
    learner.tell(range(80), truth[:80])
    told, right = learner.assess(), learner.predict() == truth
    assert told.uncovered == 1
    assert not told.settled
    assert "The labelled rows are unlike 100% of the rest" in str(told)
    assert told.low <= right.mean() < 0.8
    for label, (low, high) in told.recall_range.items():
        assert low <= right[truth == label].mean() <= high


@pytest.mark.parametrize("strategy", ["fisher", "uncertain"])
@pytest.mark.parametrize("columns", [1, 2])
def test_an_easy_table_settles(strategy, columns):
    X = np.random.default_rng(0).normal(size=(1000, columns))
    X = X[np.argsort(X[:, 0])]
    told = taught(X, X[:, 0] > 0.3, strategy).assess()
    assert told.uncovered == 0
    assert told.settled


def test_a_few_labels_further_down_do_not_make_up_for_the_top_rows():
    random = np.random.default_rng(0)
    X = np.c_[np.sort(random.random(800)), random.choice([-1, 1], 800)]
    truth = (X[:, 1] > 0) ^ ((X[:, 0] > 0.3) & (X[:, 0] < 0.9))
    rows = [*range(80), 798, 799]
    learner = ActiveLearner(X)
    learner.tell(rows, truth[rows])
    told = learner.assess()
    assert not told.settled
    assert told.low <= np.mean(learner.predict() == truth) < 0.6


def test_the_top_rows_of_a_shuffled_table_cover_it():
    table, truth = people(600, 0)
    assert ActiveLearner(table, [*truth[:80], *[None] * 520]).assess().uncovered == 0


def test_counted_classes_get_wilsons_intervals():
    def shown(right, total):
        ends = scipy.stats.binomtest(right, total).proportion_ci(0.9, "wilson")
        assert wilson(right, total) == pytest.approx(ends)
        return f"{right / total:.0%} ({ends.low:.0%} to {ends.high:.0%})"

    report = " ".join(Confusion.counted(list("aaaaabbbc"), list("aaaabbbaa")).report().split())
    assert f"a {shown(4, 5)} {shown(4, 6)} b" in report
    assert f"c {shown(0, 1)} never predicted" in report


@pytest.mark.parametrize("rows", [1, 10, 3000])
def test_ordinary_rows_raise_no_warning_though_a_column_has_a_long_tail(model, rows, no_warning):
    table, truth = people(rows, 1)
    assert np.mean(model.predict(table) == truth) >= 0.9


@pytest.mark.parametrize(
    ("column", "change", "rows", "finding"),
    [
        ("height", lambda cells: cells * 100, 300, "has moved"),
        ("height", lambda cells: cells / 2.54, 300, "has moved"),
        ("height", lambda cells: cells.mask(cells.index < 9, -999), 9, "has moved"),
        ("height", lambda cells: cells * np.nan, 300, "is empty"),
    ],
)
def test_a_changed_decisive_column_is_named_and_its_rows_get_the_shares(model, column, change, rows, finding):
    table = people(300, 1)[0]
    changed = table.assign(**{column: change(table[column])})
    with pytest.warns(RefalWarning, match=f"In {rows} of 300 rows, column '{column}' {finding}") as caught:
        answers = model.predict_proba(changed), model.predict(changed), model.decision_function(changed)
    probabilities, labels, log_odds = answers
    assert [warning.filename for warning in caught] == [__file__] * 3
    assert probabilities[:rows, 1] == pytest.approx(0.26, abs=0.06)
    assert set(labels[:rows]) == {"short"}
    assert scipy.special.expit(log_odds) == pytest.approx(probabilities[:, 1])
    assert probabilities[rows:] == pytest.approx(model.predict_proba(table)[rows:])


@pytest.mark.parametrize(("column", "value"), [("city", ""), ("city", "Lima"), ("income", -5e9)])
def test_a_changed_column_that_tells_nothing_is_named_and_costs_nothing(model, column, value):
    table, truth = people(300, 1)
    with pytest.warns(RefalWarning, match=f"In 300 of 300 rows, column '{column}'"):
        predicted = model.predict(table.assign(**{column: value}))
    assert np.mean(predicted == truth) >= np.mean(model.predict(table) == truth) - 0.02


def test_a_column_that_has_shrunk_within_its_range_is_named():
    X = np.random.default_rng(0).normal(size=(400, 2))
    with pytest.warns(RefalWarning, match="column 0 has shrunk"):
        probabilities = ActiveLearner(X, X[:, 0] > 0).predict_proba(X / [100, 1])
    assert probabilities == pytest.approx(0.5, abs=0.15)


def test_a_file_of_only_the_youngest_is_predicted_as_it_is_among_the_others(no_warning):
    age = np.random.default_rng(0).uniform(1, 80, (1000, 1))
    is_child = age[:, 0] < 7
    learner = ActiveLearner(age[:500], is_child[:500])
    assert learner.predict_proba(age[is_child]) == pytest.approx(learner.predict_proba(age)[is_child])


def test_a_useless_text_with_no_known_word_leaves_the_numbers_to_decide():
    table, truth = people(400, 0)
    words = np.random.default_rng(1).choice(["red", "fox", "hen", "runs", "sits", "blue"], (400, 5))
    learner = ActiveLearner(table.assign(note=list(map(" ".join, words))), truth, text="note")
    with pytest.warns(RefalWarning, match="no known word"):
        assert np.mean(learner.predict(table.assign(note="привет мир")) == truth) > 0.95


def test_one_row_in_another_unit_is_enough(model):
    with pytest.warns(RefalWarning, match="In 1 of 1 rows, column 'height'"):
        model.predict({"height": [180], "income": [20000], "city": ["Oslo"]})


def test_a_part_of_the_known_values_is_familiar(model, no_warning):
    table = people(300, 1)[0].assign(city="Oslo", height=1.9)
    assert set(model.predict(table)) == {"tall"}


def test_a_papers_model_warns_and_keeps_its_scores():
    X = np.random.default_rng(0).normal(size=(200, 2))
    learner = ActiveLearner(X, X[:, 0] > 0, "klr-al")
    with pytest.warns(RefalWarning, match="column 1 has moved.*may be predicted wrongly"):
        f = learner.decision_function(X + np.array([0, 6]))
    assert np.ptp(f) > 0


def mail():
    random = np.random.default_rng(0)
    words = {"ham": ["lunch", "report", "meeting", "noon"], "spam": ["prize", "cash", "offer", "bonus"]}
    labels = ["ham"] * 150 + ["spam"] * 50
    return [" ".join(random.choice(words[label], 6)) for label in labels], labels


def test_texts_with_no_known_word_get_the_shares():
    learner = ActiveLearner(*mail())
    with pytest.warns(RefalWarning, match="In 2 of 3 rows, the text has no known word"):
        spam = learner.predict_proba(["выиграйте приз", "", "cash prize"])[:, 1]
    assert spam[:2] == pytest.approx(0.25, abs=0.01)
    assert spam[2] > 0.9


def test_empty_texts_that_were_labelled_are_familiar(no_warning):
    texts, labels = mail()
    assert ActiveLearner(texts + [""] * 20, labels + ["spam"] * 20).predict([""]).tolist() == ["spam"]


def test_the_command_gives_one_notice_from_labels_and_from_a_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (table, truth), new = people(200, 0), people(50, 1)[0]
    table.assign(label=truth).to_csv("pool.csv", index=False)
    new.to_csv("new.csv", index=False)
    new.assign(height=new.height * 100, income="").to_csv("changed.csv", index=False)
    for line in ("pool.csv --on changed.csv --save-model model.npz", "changed.csv --model model.npz"):
        assert main(["predict", *line.split()]) == 0
        out, err = capsys.readouterr()
        assert err.count("In 50 of 50 rows, column 'height' has moved") == 1
        assert "In 50 of 50 rows, column 'income' is empty" in err
        stated = [float(row.rsplit(",", 1)[1]) for row in out.splitlines()[1:]]
        assert stated == pytest.approx([np.mean(truth == "short")] * 50, abs=1 / STAND_INS)
    assert main(["predict", "new.csv", "--model", "model.npz"]) == 0
    assert "unlike" not in capsys.readouterr().err


def test_suggested_rows_raise_no_notice_though_all_are_odd(tmp_path, capsys):
    texts, labels = mail()
    odd = [chr(0x4E00 + i) for i in range(10)]
    table = pd.DataFrame({"text": texts + odd, "label": labels + [""] * 10})
    table.to_csv(tmp_path / "mail.csv", index=False)
    assert main(["suggest", str(tmp_path / "mail.csv"), "-k", "10"]) == 0
    out, err = capsys.readouterr()
    assert out.count(",ham,") == 10
    assert "no known word" not in err


@pytest.mark.parametrize(
    ("column", "change", "finding"),
    [
        ("year", lambda cells: 2030, "'year' has moved"),
        ("year", lambda cells: np.nan, "'year' is empty"),
        ("income", lambda cells: cells / 1000, "'income' has shrunk"),
        ("city", lambda cells: "", "'city' is empty or has a new category"),
        ("note", lambda cells: "привет мир", "the text has no known word"),
    ],
)
def test_an_irrelevant_column_costs_nothing_in_learner_model_and_command(column, change, finding, tmp_path):
    (table, truth), random = people(800, 0), np.random.default_rng(1)
    table["year"] = random.integers(2000, 2020, 800)
    table["note"] = [" ".join(random.choice(mail()[0][:150], 2)) for _ in truth]
    pool, new = table[:300], table[300:]
    changed = new.assign(**{column: change(new[column])})
    learner = ActiveLearner(pool, truth[:300], text="note")
    learner.export(path := tmp_path / "model.npz")
    with pytest.warns(RefalWarning, match=finding):
        labels, own = learner.predict(changed), learner.predict_proba(changed)
    assert np.mean(labels == truth[300:]) >= np.mean(learner.predict(new) == truth[300:]) - 0.02
    with pytest.warns(RefalWarning, match=finding):
        assert load_model(path).predict_proba(changed) == pytest.approx(own)
    changed.astype(object).to_csv(source := tmp_path / "new.csv", index=False)
    assert main(["predict", str(source), "--model", str(path), "--output", str(tmp_path / "out.csv")]) == 0
    assert pd.read_csv(tmp_path / "out.csv").refal_probability.values == pytest.approx(
        own.max(axis=1), abs=1e-4
    )


@pytest.mark.parametrize(
    "change", [lambda cells: cells * 100, lambda cells: cells.mask(cells.index < 150, -999)]
)
def test_the_stated_probability_stays_true_when_one_of_two_telling_columns_moves(change):
    table = people(1300, 0)[0].assign(share=np.random.default_rng(1).normal(0, 0.1, 1300))
    truth, new = (table.height + table.share > 1.7).values, table[:1000]
    learner = ActiveLearner(table[1000:], truth[1000:])
    with pytest.warns(RefalWarning, match="'height' has moved"):
        stated = learner.predict_proba(new.assign(height=change(new.height)))
    accuracy = np.mean(stated.argmax(axis=1) == truth[:1000])
    assert accuracy > 0.7  # The share alone gives 3/4.
    assert stated.max(axis=1).mean() <= accuracy + 0.05
