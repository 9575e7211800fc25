"""The strategy `margin`, against scikit-learn used by hand."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from refal import ActiveLearner, InputError, NotFittedError, strategy
from refal.experiment import Protocol, run
from refal.strategies.classifier import DENSE_COLUMNS
from refal.tables.dataframes import encode_table

pytest.importorskip("sklearn", minversion="1.5")

from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

FOREST = RandomForestClassifier(7, random_state=3)
PLACES = np.array(["north", "south", "east", "west"])


def table(classes=2):
    codes = np.arange(120) % classes
    return (np.random.default_rng(0).normal(size=(120, 3)) + codes[:, None]) * [1, 10, 100], PLACES[codes]


def texts():
    random, y = np.random.default_rng(0), table()[1]
    words = ["".join(random.choice(list("abcdefgh"), 6)) for _ in range(150)]
    return [" ".join([*random.choice(words, 8), place]) for place in y], y


def started(X, y, model, labels=32, **options):
    known = [*y[:labels], *[None] * (len(y) - labels)]
    return ActiveLearner(X, known, strategy("margin", model=model), **options)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("model", [LogisticRegression(), FOREST, GaussianNB(), LinearSVC(), SVC()], ids=str)
def test_it_asks_and_predicts_as_the_classifier_does_on_standardised_columns(model, classes):
    X, y = table(classes)
    Z = StandardScaler().fit_transform(X)
    own, learner = clone(model).fit(Z[:32], y[:32]), started(X, y, model)
    if hasattr(own, "predict_proba"):
        gaps = np.diff(np.sort(own.predict_proba(Z))[:, -2:])[:, 0]
        assert learner.predict_proba(X) == pytest.approx(own.predict_proba(Z))
    else:
        f = own.decision_function(Z)
        gaps = np.abs(f) if classes == 2 else np.diff(np.sort(f)[:, -2:])[:, 0] / 2
        with pytest.raises(InputError, match="no probabilities"):
            learner.predict_proba()
    query = learner.ask(5)
    assert gaps[query.rows] == pytest.approx(np.sort(gaps[32:])[:5])
    assert [*query.scores, query.runner_up[1]] == pytest.approx(np.sort(gaps[32:])[:6])
    assert learner.scores() == pytest.approx(gaps)
    assert (query.certificate, "no certificate" in query.explain()) == (None, True)
    assert learner.predict().tolist() == own.predict(Z).tolist()
    assert learner.predict(X[:0]).shape == (0,)
    told = learner.assess()
    assert told.low < np.mean(own.predict(Z) == y) < told.high
    assert len(learner.doubts(3).rows) == 3


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (KNeighborsClassifier(2), 2),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.9), 2),
        (LogisticRegression(class_weight={"north": 30, "south": 1}), 2),
        (SVC(decision_function_shape="ovo"), 4),
        (VotingClassifier([("a", GaussianNB()), ("b", SVC())]), 4),
    ],
    ids=["ties", "threshold", "class weights", "pairs", "no scores"],
)
def test_the_predictions_are_the_classifiers_own(model, classes):
    X, y = table(classes)
    X = X / [1, 10, 100]
    learner = started(X, y, model, scale=None)
    assert learner.predict(X).tolist() == clone(model).fit(X[:32], y[:32]).predict(X).tolist()
    assert ("at random" in learner.ask().explain()) == isinstance(model, VotingClassifier)


def test_the_callers_classifier_is_neither_changed_nor_followed():
    X, y = table()
    model = RandomForestClassifier(5, warm_start=True).fit(X, y[::-1])
    before, learner = pickle.dumps(model), started(X, y, model)
    fresh = started(X, y, RandomForestClassifier(5))
    learner.ask()
    assert pickle.dumps(model) == before
    model.set_params(n_estimators=1)
    for each in (learner, fresh):
        each.tell(40, y[40])
    assert np.array_equal(learner.predict_proba(), fresh.predict_proba())


def test_the_seed_and_not_the_order_of_telling_fixes_an_unset_random_state():
    (X, y), model = table(), make_pipeline(StandardScaler(), RandomForestClassifier(5))
    backwards = started(X, y, model, labels=0)
    backwards.tell(range(31, -1, -1), y[31::-1])
    assert np.array_equal(backwards.scores(), started(X, y, model).scores())
    assert not np.array_equal(backwards.scores(), started(X, y, model, seed=2**40 + 1).scores())


def test_ties_do_not_go_to_the_first_rows():
    assert started(*table(), DecisionTreeClassifier()).ask(10).rows.max() > 60


@pytest.mark.parametrize("model", [KNeighborsClassifier(25), CalibratedClassifierCV(SVC(), cv=12)], ids=str)
@pytest.mark.parametrize("labels", [0, 1, 21])
def test_rows_are_random_until_the_classifier_has_labels_enough(model, labels):
    X, y = table()
    learner = started(X, y, model, labels)
    query = learner.ask(3)
    assert (len(query.rows), "Cold start" in query.notices[0]) == (3, True)
    assert "no certificate" in query.explain()
    assert (learner.assess().accuracy, len(learner.doubts().rows)) == (None, 0)
    with pytest.raises(NotFittedError, match="no model yet"):
        learner.predict()
    learner.tell(range(40), y[:40])
    assert len(learner.ask().notices) == 1


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_probabilities_that_are_not_numbers_are_a_cold_start():
    X = np.r_[[[0.0], [0.0]], table()[0][2:, :1]]
    assert "not finite" in started(X, table()[1], GaussianNB(), 2, scale=None).ask().notices[0]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (None, "needs a model"),
        (SVC, "must be a scikit-learn classifier"),
        ("SVC", "must be a scikit-learn classifier"),
        (SVC(C=-1), "'C' parameter"),
        (MultinomialNB(), "scale=None"),
        (LinearRegression(), "classes_"),
        (make_pipeline(make_column_transformer(("passthrough", ["age"])), SVC()), "as it was given"),
    ],
    ids=range(7),
)
def test_what_more_labels_cannot_mend_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        started(table()[0], np.arange(120) % 2, model).ask()


@pytest.mark.parametrize("model", [MultinomialNB(), FOREST, SVC()], ids=str)
def test_a_classifier_learns_from_the_features_of_texts(model):
    X, y = texts()
    learner = started(X, y, model, 60)
    features = encode_table(X).X.toarray()
    assert features.shape[1] > DENSE_COLUMNS
    assert learner.predict(X).tolist() == clone(model).fit(features[:60], y[:60]).predict(features).tolist()
    assert len(learner.ask(3).notices) == 1


def test_numbers_beside_text_are_standardised():
    (notes, y), years = texts(), 2000 + table()[0][:, :1]
    frame = pd.DataFrame({"year": years[:, 0], "note": notes})
    features = np.c_[StandardScaler().fit_transform(years), encode_table(notes).X.toarray()]
    expected = KNeighborsClassifier().fit(features[:32], y[:32]).predict_proba(features)
    assert started(frame, y, KNeighborsClassifier()).predict_proba() == pytest.approx(expected)


def test_a_narrow_sparse_table_serves_a_classifier_that_needs_an_array():
    X, y = table()
    expected = started(X, y, GaussianNB()).predict_proba()
    assert started(sparse.csr_matrix(X), y, GaussianNB()).predict_proba() == pytest.approx(expected)


def frame_and_pipeline():
    X, y = table()
    frame = pd.DataFrame({"size": X[:, 0], "shade": np.where(X[:, 1] > 5, "dark", "pale")}, range(500, 620))
    columns = make_column_transformer((OneHotEncoder(), ["shade"]), remainder="passthrough")
    return frame, y, make_pipeline(columns, LogisticRegression())


def texts_and_pipeline():
    return *texts(), make_pipeline(TfidfVectorizer(), LogisticRegression())


@pytest.mark.parametrize("case", [frame_and_pipeline, texts_and_pipeline])
def test_a_pipeline_that_reads_columns_or_texts_gets_them_as_given(case):
    X, y, model = case()
    own, learner = clone(model).fit(X[:32], y[:32]), started(X[:100], y[:100], model)
    assert learner.predict_proba(X[100:]) == pytest.approx(own.predict_proba(X[100:]))
    learner.add_rows(X[100:])
    assert learner.ask().rows == 32 + np.abs(own.decision_function(X[32:])).argmin()
    assert learner.assess().accuracy > 0.5
    protocol, cells = Protocol(1, start=20), X.iloc if hasattr(X, "iloc") else np.array(X)
    split = protocol.split((y == "south").astype(int), seed=0, repeat=0)
    own.fit(cells[split.pool[split.start]], y[split.pool[split.start]])
    curves = run(X, y, [learner.strategy, "uncertain"], protocol, repeats=1)
    assert curves.at("margin", 0) == own.score(cells[split.test], y[split.test])


def test_a_row_that_the_classifier_cannot_predict_is_an_error_and_no_cold_start():
    frame, y, model = frame_and_pipeline()
    frame.loc[619, "shade"] = "striped"
    with pytest.raises(InputError, match=r"Pipeline.predict_proba fails.*striped"):
        started(frame, y, model).ask()


def test_the_classifier_is_given_again_to_load(tmp_path):
    (X, y), path = table(), tmp_path / "learner.json"
    learner = started(X, y, FOREST)
    learner.save(path)
    with pytest.raises(InputError, match=r"is RandomForestClassifier.*model="):
        ActiveLearner.load(path, X)
    for again in (ActiveLearner.load(path, X, model=FOREST), pickle.loads(pickle.dumps(learner))):
        assert again.ask(5).rows.tolist() == learner.ask(5).rows.tolist()
    ActiveLearner(X).save(path)
    with pytest.raises(InputError, match="Leave model= out"):
        ActiveLearner.load(path, X, model=FOREST)


def test_an_experiment_gives_the_same_curves_in_another_process():
    models = {
        "forest": RandomForestClassifier(3, class_weight={"north": 2, "south": 1}),
        "neighbours": KNeighborsClassifier(),
    }
    arguments = *table(), {name: strategy("margin", model=m) for name, m in models.items()}, Protocol(20, 10)
    here = run(*arguments, repeats=2)
    with ProcessPoolExecutor(1, get_context("spawn")) as workers:
        there = run(*arguments, repeats=2, executor=workers)
    assert all(np.array_equal(here.scores[name], there.scores[name]) for name in models)
    assert here.at("neighbours", 0).tolist() == [0.5, 0.5]  # Two labels are too few for five neighbours.
