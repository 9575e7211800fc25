import numpy as np
import pytest
from scipy.stats import chisquare

from refal import SVM, ActiveLearner, HintSVM, strategy
from tests.reference import blobs, close

X, T = blobs(3, 104)


def started(seed=0, name="alhs-svm", **settings):
    learner = ActiveLearner(X, None, strategy(name, **settings), scale=None, seed=seed)
    learner.tell(range(4), T[:4])
    return learner


def rounds(learner, count):
    for _ in range(count):
        query = learner.ask()
        yield query
        learner.tell(query.rows, T[query.rows])


def test_each_round_is_algorithm_2():
    learner = started(C=3, epsilon=0.2)
    for r, query in enumerate(rounds(learner, 8), start=1):
        known, hints = list(learner.labels), query.details["hints"]
        assert len(set(hints) - set(known)) == len(hints) == round(0.1 * (104 - len(known)))
        model = HintSVM(C=3, hint_cost=3 * 0.5 ** (r - 1), epsilon=0.2, gamma=0.5)
        distance = np.abs(model.fit(X[known], T[known], hints=X[hints]).decision_function(X))
        distance[known] = np.inf
        assert query.rows[0] == np.flatnonzero(distance < distance.min() + 1e-10)[0]
        close(learner.decision_function(), SVM(C=3, gamma=0.5).fit(X[known], T[known]).decision_function(X))


def test_the_hint_cost_decays_until_the_hints_are_dropped():
    details = [query.details for query in rounds(started(hint_cost=2, hint_decay=0.1), 8)]
    close([entry["hint_cost"] for entry in details], [2, 0.2, 0.02, 2e-3, 2e-4, 2e-5, 0, 0], 1e-15)
    assert [len(entry["hints"]) for entry in details] == [10] * 6 + [0, 0]
    assert len({tuple(entry["hints"]) for entry in details[:6]}) == 6


def test_hints_are_a_uniform_sample_of_the_unlabelled_rows():
    counts = np.bincount(np.concatenate([started(seed).ask().details["hints"] for seed in range(100)]))
    assert not counts[:4].any()
    assert chisquare(counts[4:]).pvalue > 1e-4


@pytest.mark.parametrize(
    ("settings", "hints"), [({"hint_fraction": 1e-6}, 1), ({"hint_fraction": 1}, 100), ({"max_hints": 3}, 3)]
)
def test_the_number_of_hints_has_bounds(settings, hints):
    query = started(**settings).ask()
    assert len(query.details["hints"]) == hints
    assert bool(query.notices) == ("max_hints" in settings)


def test_hints_of_no_cost_give_uncertainty_sampling():
    hinted, plain = started(hint_cost=0), started(name="uncertain")
    assert [q.rows[0] for q in rounds(hinted, 10)] == [q.rows[0] for q in rounds(plain, 10)]


def test_a_query_explains_itself():
    text = started().ask().explain()
    for part in ("hints: [", "hint cost: 5", "bias interval: (", "runner-up: row", "\ncertified: primal"):
        assert part in text
