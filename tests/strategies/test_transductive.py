"""The strategies of section 4 of Li et al. 2015, against the estimators that they are made of."""

import numpy as np
import pytest

from refal import SVM, TSVM, ActiveLearner, HintSVM, HintTSVM, InputError, strategy
from tests.reference import close, pool_p

X, T, Y = pool_p()
SETTINGS = {"C": 5, "gamma": 0.5}
each_strategy = pytest.mark.parametrize("name", ["tsvm-svm", "tsvm-tsvm", "hintsvm-tsvm", "alhs-tsvm"])


@pytest.mark.parametrize(
    ("name", "tube"),
    [("tsvm-svm", {}), ("tsvm-tsvm", {})]
    + [
        (name, tube)
        for name in ("hintsvm-tsvm", "alhs-tsvm")
        for tube in ({}, {"epsilon": 0}, {"epsilon": 0.4})
    ],
)
def test_each_round_asks_and_learns_with_the_named_models(name, tube):
    learner = ActiveLearner(X, Y, strategy(name, **tube), scale=None)
    for turn in range(3):
        known, query = list(learner.labels), learner.ask(2)
        rest, hints = np.setdiff1d(range(40), known), query.details.get("hints", [])
        assert len(hints) == (0 if name.startswith("tsvm") else round(len(rest) / 10))
        labelled, hinted = (X[known], T[known]), {"hint_cost": 5 / 4**turn, **tube, **SETTINGS}
        querier = model = TSVM(**SETTINGS).fit(*labelled, X[rest])
        if name == "tsvm-svm":
            model = SVM(**SETTINGS).fit(*labelled)
        elif name == "hintsvm-tsvm":
            querier = HintSVM(**hinted).fit(*labelled, X[hints])
        elif name == "alhs-tsvm":
            querier = HintTSVM(**hinted).fit(*labelled, X[np.setdiff1d(rest, hints)], X[hints])
        distance = np.abs(querier.decision_function(X))
        close([query.scores, distance[query.rows]], [np.sort(distance[rest])[:2]] * 2)
        close(learner.decision_function(X), model.decision_function(X))
        assert query.certificate.ok
        learner.tell(query.rows, T[query.rows])


def test_without_hints_alhs_tsvm_is_tsvm_tsvm_and_fits_once():
    learner = ActiveLearner(X, Y, strategy("alhs-tsvm", hint_cost=0))
    close(learner.ask(5).scores, ActiveLearner(X, Y, "tsvm-tsvm").ask(5).scores, 0)
    learner.predict()
    assert learner.fits == 1


@each_strategy
def test_the_last_rows_are_asked_and_learnt(name):
    learner = ActiveLearner(X, [None] * 3 + T[3:].tolist(), name, scale=None)
    for _ in range(3):
        rows = learner.ask().rows
        assert np.isfinite(learner.decision_function()).all()
        learner.tell(rows, T[rows])
    close(learner.decision_function(), SVM(**SETTINGS).fit(X, T).decision_function(X))


@each_strategy
def test_a_large_pool_is_refused_or_sampled(name):
    table, y = np.random.default_rng(0).normal(size=(20_020, 10)), [0, 1] * 10 + [None] * 20_000
    learner = ActiveLearner(table, y, name)
    with pytest.raises(InputError, match=r"20,000 unlabelled rows.*max_pool"):
        learner.ask()
    assert learner.fits == 0
    learner = ActiveLearner(table, y, strategy(name, max_pool=50))
    query = learner.ask(60)
    assert len(set(query.rows)) == 60
    assert len(learner.predict()) == len(table)
    assert any("sample of 50 of the 20,000" in notice for notice in query.notices)
