"""The rivals of the savings benchmark, against the libraries' own use."""

import numpy as np
import pytest

import refal

pytest.importorskip("skactiveml")

from validation.rivals import CLASSIFIERS, margin_samplers, with_the_learner_of


def table(classes):
    y = np.arange(60) % classes
    return (np.random.default_rng(0).normal(size=(60, 3)) + y[:, None]) * [1, 10, 100], y


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", ["logistic", "trees"])
def test_margin_sampling_asks_where_the_two_best_classes_are_closest(name, classes):
    X, y = table(classes)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    model = CLASSIFIERS[name]().fit(Z[:20], y[:20])
    p = np.sort(model.predict_proba(Z), axis=1)
    gaps = p[:, -1] - p[:, -2]
    learner = refal.ActiveLearner(X, [*y[:20], *[None] * 40], margin_samplers()[name])
    assert gaps[learner.ask(5).rows] == pytest.approx(np.sort(gaps[20:])[:5])
    assert (learner.predict(X) == model.predict(Z))[gaps > 0].all()


@pytest.mark.parametrize(("ours", "classes"), [("fisher", 2), ("fisher", 4), ("uncertain", 2)])
def test_each_other_rule_asks_for_new_rows_with_our_model(ours, classes):
    X, y = table(classes)
    for strategy in with_the_learner_of(refal.strategy(ours)).values():
        rows = refal.ActiveLearner(X, [*y[:20], *[None] * 40], strategy).ask(5).rows
        assert len(set(rows) - set(range(20))) == 5
