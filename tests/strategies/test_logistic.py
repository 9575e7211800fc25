import numpy as np
import pytest
from scipy.special import entr, expit

from refal import KLR, SVM, ActiveLearner, InputError, strategy
from tests.reference import close, column, every_third, pool_p, three_classes

P, T, Y = pool_p()
KNOWN, OPEN = np.arange(0, 40, 3), np.flatnonzero(np.arange(40) % 3)


def test_klr_al_asks_the_rows_of_largest_entropy():
    p = KLR(1e-4, False, gamma=1 / 2).fit(P[KNOWN], T[KNOWN]).predict_proba(P)
    learner = ActiveLearner(P, Y, "klr-al", scale=None)
    assert learner.ask(5).rows.tolist() == OPEN[np.argsort(-entr(p[OPEN]).sum(axis=1))[:5]].tolist()
    close(learner.predict_proba(), p)
    close(ActiveLearner(P, Y, "klr-rand", scale=None).predict_proba(P[:3]), p[:3])


def test_svm_al_asks_the_rows_nearest_the_boundary():
    f = SVM(10, gamma=1 / 2).fit(P[KNOWN], T[KNOWN]).decision_function(P[OPEN])
    learner = ActiveLearner(P, Y, "svm-al", scale=None)
    assert learner.ask(5).rows.tolist() == OPEN[np.argsort(np.abs(f))[:5]].tolist()
    with pytest.raises(InputError, match="no probabilities"):
        learner.predict_proba()


def test_rows_stay_ranked_when_their_probabilities_round_to_0_or_1():
    X, y = column(-1, 1, 900, -700, 500, -800), [-1, 1, None, None, None, None]
    query = ActiveLearner(X, y, strategy("klr-al", kernel="linear"), scale=None).ask(4)
    assert expit(-query.scores).tolist() == [0] * 4
    assert query.rows.tolist() == [4, 3, 5, 2]


@pytest.mark.parametrize("name", ["klr-al", "svm-al"])
def test_a_run_with_a_late_class_asks_what_fresh_learners_would(name):
    X, y = three_classes()
    learner = ActiveLearner(X, strategy=name)
    learner.tell([1, 2], y[[1, 2]])
    for _ in range(12):
        fresh = ActiveLearner(X, [learner.labels.get(row) for row in range(len(y))], name)
        rows = learner.ask(2).rows
        assert rows.tolist() == fresh.ask(2).rows.tolist()
        close(learner.decision_function(), fresh.decision_function(), 1e-10)
        learner.tell(rows, y[rows])
    assert len(learner.classes) == 3


def test_with_more_classes_the_score_is_half_the_gap_between_the_best_two():
    X, y = three_classes()
    X, y = X[np.argsort(y, kind="stable")], np.sort(y)
    f = np.sort(KLR(1e-4, False, gamma=1 / 2).fit(X[::3], y[::3]).decision_function(X), axis=1)
    query = ActiveLearner(X, every_third(y), "klr-al", scale=None).ask(40)
    close(query.scores, np.sort((f[:, 2] - f[:, 1])[np.arange(60) % 3 > 0]) / 2)
