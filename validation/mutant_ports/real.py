"""Requests on samples of the shipped tables, scaled and unscaled, with settings drawn from wide ranges."""

import itertools
from collections.abc import Iterator
from functools import cache

import numpy as np

from refal._numerics.arrays import Array
from refal.oracle import OPERATIONS
from refal.oracle.base import Case
from refal.oracle.problems import gram, log_uniform, usual_gamma
from refal.oracle.protocol import Message, message

from ..datasets import load

TABLES = ("wdbc", "australian", "german", "letter_MvN", "ionosphere")
UNITS = {"scaled": 1.0, "unscaled": 1.0, "times-1e4": 1e4, "times-1e-4": 1e-4}
ROWS = {"iwal": 150, "alhs": 40}  # The other operations have 24.
_load = cache(load)


def real_cases(name: str) -> Iterator[Case]:
    """Yield an operation's requests: two for each table in each of its units."""
    random = np.random.default_rng([*name.encode()])
    for table, unit, number in itertools.product(TABLES, UNITS, (1, 2)):
        X, y = _load(table)
        if unit == "scaled":
            X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
        first = random.permutation([random.choice(np.flatnonzero(y == sign)) for sign in (1, -1)])
        rows = np.append(first, random.choice(len(y), ROWS.get(name, 24) - 2, replace=False))
        X, y = UNITS[unit] * X[rows], y[rows]
        request = OPERATIONS[name].on_table(random, X, y)
        yield Case(f"{table}-{unit}-{number}", "any bug", request | _settings(name, random, X, request))


def _settings(name: str, random: np.random.Generator, X: Array, usual: Message) -> Message:
    """Return the fields that replace those of the oracle's own request on the table."""
    gamma = usual_gamma(random, X) * log_uniform(random, 1e-2, 1e3)
    if name == "kernel":
        kernel = random.choice(["rbf", "rbf", "linear", "poly"])
        return message(kernel=kernel, gamma=gamma, degree=random.integers(2, 6), coef0=random.integers(2))
    if name == "iwal":
        cuts = random.choice(X.ravel(), 5)
        return message(X=X, cuts=cuts, draws=random.random(len(X)), c0=log_uniform(random, 1e-6, 8))
    if "ridge" in usual:
        f = log_uniform(random, 1, 10) * np.abs(random.normal(size=len(X)))
        ridge = float((X**2).sum(axis=1).mean()) * log_uniform(random, 1e-9, 1)
        return message(Z=X, w=np.exp(-f) / (1 + np.exp(-f)) ** 2, ridge=ridge)
    K = gram(X, None if random.random() < 0.6 else gamma)
    size = float(K.diagonal().mean())
    if name == "klr":
        return message(K=K, penalty=size * log_uniform(random, 1e-10, 10))
    C = log_uniform(random, 1e-3, 1e3) / size
    fields = message(K=K, C=C)
    fields |= {
        key: C * log_uniform(random, 1e-4, 10) for key in ("hint_cost", "unlabeled_cost") if key in usual
    }
    if "epsilon" in usual:
        fields["epsilon"] = log_uniform(random, 1e-5, 1)
    if name == "alhs":
        hints = [random.choice(np.arange(2, len(X)), 4, replace=False) for _ in range(30)]
        fields |= message(labelled=[0, 1], hints=hints, hint_decay=0.5)
    return fields
