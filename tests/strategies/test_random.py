from dataclasses import replace

import numpy as np

import refal
from refal.strategies import Random, random_control

Y = np.tile([0, 1], 30)
X = np.random.default_rng(0).normal(size=(60, 3)) + Y[:, None]


def labelled_by(chosen):
    learner, asked = refal.ActiveLearner(X, strategy=chosen, seed=1), []
    for _ in range(4):
        rows = learner.ask(4).rows
        learner.tell(rows, Y[rows])
        asked += rows.tolist()
    return learner, asked


def test_random_has_the_rows_of_the_other_controls_and_the_model_of_the_default():
    learner, rows = labelled_by("random")
    assert rows == labelled_by("svm-rand")[1] == labelled_by("klr-rand")[1]
    default = refal.ActiveLearner(X, seed=1)
    default.tell(rows, Y[rows])
    np.testing.assert_allclose(learner.predict_proba(X), default.predict_proba(X), rtol=1e-12)


def test_the_control_of_the_default_is_random():
    assert random_control(refal.strategy("fisher")) == refal.strategy("random")


def test_the_control_of_iwal_is_its_weighted_model_on_random_rows():
    iwal = refal.strategy("iwal", C=2, kernel="linear")
    weighted, _ = labelled_by(replace(iwal, rule=Random()))
    control, _ = labelled_by(random_control(iwal))
    np.testing.assert_allclose(control.decision_function(X), weighted.decision_function(X), rtol=1e-12)


def test_random_is_exported(tmp_path):
    learner, _ = labelled_by("random")
    learner.export(tmp_path / "model.npz")
    model = refal.load_model(tmp_path / "model.npz")
    np.testing.assert_allclose(model.predict_proba(X), learner.predict_proba(X), rtol=1e-12)
