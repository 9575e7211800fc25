"""The setting `solver`."""

import sys
from pathlib import Path

import numpy as np
import pytest

import refal
from refal import smo
from refal.strategies import NAMES
from tests.reference import blobs, close, pool_p

X, Y = blobs(0, 40)
FURTHER = {
    refal.SVM: {},
    refal.HintSVM: {"hints": X[30:]},
    refal.TSVM: {"unlabeled": X[20:30]},
    refal.HintTSVM: {"unlabeled": X[20:30], "hints": X[30:]},
}
WITH_AN_SVM = [name for name in NAMES if "SVM" in refal.strategy(name).model]


def enters_the_quick_solver(work):
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        work()
    finally:
        sys.setprofile(None)
    return any(Path(file).parent == Path(refal.solver.__file__).parent for file in files)


@pytest.mark.parametrize("estimator", FURTHER)
def test_smo_gives_the_same_model_by_its_own_steps_alone(estimator, monkeypatch):
    taken, run = [], smo.run
    monkeypatch.setattr(smo, "run", lambda *given: taken.append(run(*given)) or taken[-1])
    models = estimator(), estimator(solver="smo")
    for model in models:
        taken.clear()
        entered = enters_the_quick_solver(lambda model=model: model.fit(X[:20], Y[:20], **FURTHER[estimator]))
        assert (entered, model.n_iter_) == (model.solver == "auto", sum(taken))
    assert models[1].n_iter_ > 10
    close(*(model.decision_function(X) for model in models))


@pytest.mark.parametrize("name", WITH_AN_SVM)
def test_a_strategy_asks_the_same_rows_under_smo(name):
    pool, truth, known = pool_p()
    learners = [refal.ActiveLearner(pool, known, refal.strategy(name, solver=s)) for s in ("auto", "smo")]

    def label(learner):
        for _ in range(3):
            rows = learner.ask(2).rows
            learner.tell(rows, truth[rows])
        learner.predict()

    assert [enters_the_quick_solver(lambda each=each: label(each)) for each in learners] == [True, False]
    assert list(learners[0].labels) == list(learners[1].labels)


def test_a_problem_too_hard_for_smo_names_auto(monkeypatch):
    monkeypatch.setattr(smo.solve, "__defaults__", (None, None, 2000, None))
    with pytest.raises(refal.ConvergenceError, match='solver="auto"'):
        refal.SVM(1e6, "linear", solver="smo").fit(X, Y)
    assert refal.SVM(1e6, "linear").fit(X, Y).certificate_.ok


@pytest.mark.parametrize(
    "build",
    [
        lambda: refal.SVM(solver="SMO").fit(X, Y),
        lambda: refal.strategy("alhs-tsvm", solver="SMO"),
        lambda: refal.iwal.WeightedSVM(solver="SMO"),
    ],
)
def test_an_unknown_solver_is_refused(build):
    with pytest.raises(refal.InputError, match="solver must be one of 'auto', 'smo'"):
        build()


def test_hints_can_be_kept_for_ever_as_in_the_paper():
    pool, truth, known = pool_p()
    for settings, cost in ({}, 0.0), ({"min_hint_cost": 0}, 5 * 0.5**20):
        learner = refal.ActiveLearner(pool, known, refal.strategy("alhs-svm", **settings))
        rows = np.flatnonzero([label is None for label in known])[:20]
        learner.tell(rows, truth[rows])
        assert learner.ask().details["hint_cost"] == cost
