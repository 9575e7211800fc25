"""Each setting of each strategy changes the query, the prediction or both, and leaves the other alone."""

import sys
from functools import cache

import numpy as np
import pytest

from refal import ActiveLearner, strategy, tsvm
from refal.strategies import NAMES
from tests.reference import blobs, close

X, T = blobs(0, 80)
LABELS = 12
ROUTES = {"solver", "switches"}  # These choose the way to an answer, and have tests of their own.
QUERY, PREDICTION, BOTH, NEITHER = {"query"}, {"prediction"}, {"query", "prediction"}, set()

# Another value for each setting, and what that changes.
CHANGES = {
    "kernel": ("linear", BOTH),
    "gamma": (2.0, BOTH),
    "degree": (2, BOTH),
    "coef0": (3.0, BOTH),
    "C": (0.3, BOTH),
    "penalty": (0.1, BOTH),
    "hint_cost": (0.05, QUERY),
    "hint_decay": (0.1, QUERY),
    "hint_fraction": (0.3, QUERY),
    "epsilon": (0.4, QUERY),
    "max_hints": (2, QUERY),
    "min_hint_cost": (0.9, QUERY),
    "clusters": (9, QUERY),
    "margin": (0.4, QUERY),
    "variance": (2.0, BOTH),
    "switch_threshold": (1.0, QUERY),
    "keep_density": (False, QUERY),
    "unlabeled_cost": (0.05, BOTH),
    "positive_fraction": (0.2, BOTH),
    "max_pool": (10, QUERY),
    "c0": (1e-4, QUERY),
    "patience": (1, QUERY),
    "objective": ("trace", QUERY),
    "ridge": (1.0, QUERY),
    "unit_rows": (False, QUERY),
    "target": (-1, BOTH),
}
OF_THE_TSVM = "unlabeled_cost", "positive_fraction", "max_pool"
OF_THE_MODEL = "kernel", "gamma", "degree", "coef0", "C", "penalty"
# Where a strategy's use of a setting is not the usual one.
EXCEPTIONS = {
    "dual": {"clusters": BOTH, "max_pool": BOTH},
    "tsvm-svm": dict.fromkeys(OF_THE_TSVM, QUERY),
    "tsvm-tsvm": dict.fromkeys(OF_THE_TSVM, BOTH),
    "hintsvm-tsvm": dict.fromkeys(OF_THE_TSVM, PREDICTION),
    "alhs-tsvm": dict.fromkeys(OF_THE_TSVM, BOTH),
    "svm-rand": dict.fromkeys(OF_THE_MODEL, PREDICTION),
    "klr-rand": dict.fromkeys(OF_THE_MODEL, PREDICTION),
    "find": {"max_pool": NEITHER},  # It counts only until a target is known.
}
# What a setting, or a strategy, needs before it has any effect.
NEEDS = {
    "degree": {"kernel": "poly"},
    "coef0": {"kernel": "poly"},
    "keep_density": {"switch_threshold": 1.0},
    "iwal": {"c0": 0.001},  # At the default, every P is 1 with so few labels.
    "iwal-pool": {"c0": 0.01},
    "find": {"target": 1},
}
SETTINGS = [
    (name, key) for name in (*NAMES, "find") for key in strategy(name, **NEEDS.get(name, {})).settings
]


@cache
def outcome(name, k=4, **settings):
    """Return the rows and scores of two queries, and f. The labels told do not depend on the queries."""
    learner = ActiveLearner(X, [*T[:LABELS], *[None] * (len(X) - LABELS)], strategy(name, **settings))
    first = learner.ask(k)
    f = learner.decision_function(X)
    learner.tell([LABELS], T[[LABELS]])
    second = learner.ask(k)
    return {"query": np.hstack([first.rows, first.scores, second.rows, second.scores]), "prediction": f}


def differences(one, other):
    return {part for part in BOTH if not np.allclose(one[part], other[part], rtol=1e-6, atol=1e-9)}


@pytest.mark.parametrize(("name", "key"), [pair for pair in SETTINGS if pair[1] not in ROUTES])
def test_a_setting_changes_what_it_should_and_nothing_else(name, key):
    assert key in CHANGES, f"Add {key} to CHANGES, with another value and what that changes."
    value, usual = CHANGES[key]
    base = NEEDS.get(name, {}) | NEEDS.get(key, {})
    base["k"] = 60 if name.startswith("iwal") and key != "max_pool" else 4  # Few rows have P < 1.
    changed = differences(outcome(name, **base), outcome(name, **base | {key: value}))
    assert changed == EXCEPTIONS.get(name, {}).get(key, usual)


def test_every_change_listed_is_of_a_setting_that_exists():
    assert CHANGES.keys() == {key for _, key in SETTINGS} - ROUTES


def outcome_and_route(name, **settings):
    """The route is the modules of the quick solver that were entered."""
    entered = set()
    before = sys.getprofile()
    sys.setprofile(lambda frame, *_: entered.add(frame.f_globals.get("__name__", "")))
    try:
        found = outcome.__wrapped__(name, **settings)
    finally:
        sys.setprofile(before)
    return found, {module for module in entered if module.startswith("refal.solver")}


@pytest.mark.parametrize("name", [name for name, key in SETTINGS if key == "solver"])
def test_the_solver_changes_only_the_route(name):
    base = NEEDS.get(name, {})
    quick, quick_route = outcome_and_route(name, **base)
    plain, plain_route = outcome_and_route(name, **base, solver="plain" if name.startswith("klr") else "smo")
    close(plain["query"], quick["query"], 1e-7)
    close(plain["prediction"], quick["prediction"], 1e-7)
    assert quick_route
    assert not plain_route


@pytest.mark.parametrize("name", [name for name, key in SETTINGS if key == "switches"])
@pytest.mark.parametrize("switches", [1, None])
def test_switches_limits_the_pairs_exchanged_at_once(name, switches, monkeypatch):
    sizes = []
    pairs_to_switch = tsvm.pairs_to_switch

    def counted(*given, **named):
        pairs = pairs_to_switch(*given, **named)
        sizes.append(len(pairs))
        return pairs

    monkeypatch.setattr(tsvm, "pairs_to_switch", counted)
    outcome.__wrapped__(name, kernel="linear", positive_fraction=0.2, switches=switches)
    assert max(sizes) == 1 if switches else max(sizes) > 1


def test_max_pool_changes_how_find_explores():
    rows = [
        ActiveLearner(X, strategy=strategy("find", target=1, max_pool=most)).ask(4).rows for most in (10, 80)
    ]
    assert rows[0].tolist() != rows[1].tolist()


def test_the_one_setting_of_margin_changes_both():
    bayes = pytest.importorskip("sklearn.naive_bayes")
    assert strategy("margin", model=bayes.GaussianNB()).settings.keys() == {"model"}
    outcomes = [outcome("margin", model=model) for model in (bayes.GaussianNB(), bayes.BernoulliNB())]
    assert differences(*outcomes) == BOTH
