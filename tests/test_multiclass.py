"""Scores that are made in parts give the answers of the whole, and are never held whole."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import refal
from refal import multiclass
from refal.cli import main
from tests.reference import close

CLASSES, ROWS, LABELS = 4, 45, 24


@pytest.fixture
def table():
    y = np.arange(ROWS) % CLASSES
    return np.random.default_rng(0).normal(size=(ROWS, CLASSES)) + 1.5 * np.eye(CLASSES)[y], y


def told(X, y, strategy, labels=LABELS):
    learner = refal.ActiveLearner(X, strategy=strategy)
    learner.tell(range(labels), y[:labels])
    return learner


@pytest.mark.parametrize(
    ("strategy", "form"),
    [
        ("fisher", np.asarray),
        ("fisher", lambda X: {"a": X[:, 0], "b": np.where(X[:, 1] > 0, "up", "down")}),
        ("uncertain", sparse.csr_array),
        (refal.strategy("klr-al", kernel="precomputed"), lambda X: X @ X.T),
        (refal.strategy("margin", model=LogisticRegression()), np.asarray),
    ],
)
def test_a_learner_predicts_the_largest_score_of_every_part(monkeypatch, table, strategy, form):
    X = form(table[0])
    learner = told(X, table[1], strategy)
    f, scores = learner.decision_function(), None if strategy == "fisher" else learner.scores()
    monkeypatch.setattr(multiclass, "HELD_SCORES", 7 * CLASSES)
    assert learner.predict().tolist() == learner.predict(X).tolist() == f.argmax(axis=1).tolist()
    if scores is not None:
        close(learner.scores(), scores)


def test_the_command_writes_the_same_table_in_parts(monkeypatch, table, tmp_path, capsys):
    lines = [f"{','.join(map(str, x))},{'wxyz'[label]}" for x, label in zip(*table, strict=True)]
    some = [*lines[:LABELS], *(line[:-1] for line in lines[LABELS:])]
    other = [*lines[:-2], lines[-2][:-1] + "unmet", lines[-1][:-1]]
    monkeypatch.chdir(tmp_path)
    for name, rows in {"some.csv": some, "other.csv": other}.items():
        (tmp_path / name).write_text("\n".join(["a,b,c,d,label", *rows]))
    assert main(["predict", "some.csv", "--save-model", "model.npz"]) == 0
    capsys.readouterr()

    def outputs():
        for options in ("some.csv", "some.csv --on other.csv", "other.csv --model model.npz"):
            assert main(["predict", *options.split()]) == 0
            yield capsys.readouterr()

    whole = list(outputs())
    monkeypatch.setattr(multiclass, "HELD_SCORES", 7 * CLASSES)
    assert list(outputs()) == whole


def test_predictions_take_far_less_memory_than_their_scores(monkeypatch, tmp_path):
    rows, classes = 30_000, 50
    X, y = np.random.default_rng(0).normal(size=(rows, 2)), np.arange(rows) % classes
    learner = told(X, y, "fisher", 2 * classes)
    learner.export(tmp_path / "model.npz")
    monkeypatch.setattr(multiclass, "HELD_SCORES", 100 * classes)
    for model in (learner, refal.load_model(tmp_path / "model.npz"), refal.KLR().fit(X[:100], y[:100])):
        expected = model.decision_function(X).argmax(axis=1)
        tracemalloc.start()
        predicted = model.predict(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert np.array_equal(predicted, expected)
        assert peak < 8 * rows * classes / 2
