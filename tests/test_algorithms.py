"""`refal.alhs` and `refal.bmal`: the learner's rows and labels, from the files that the guide lists."""

import re
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import refal
from refal import KLR, ActiveLearner, InputError, NotFittedError, alhs, bmal, strategy
from refal.tsvm import Switching
from tests.pages import ROOT, read
from tests.reference import blobs, close

PACKAGE = Path(refal.__file__).parent


def real_table(name, rows=200):
    """Return a pool with unscaled columns, its labels as text, and other rows."""
    frame = pd.read_csv(ROOT / f"validation/data/{name}.csv").sample(frac=1, random_state=0)
    X = frame.drop(columns="label").to_numpy(float)
    return X[:rows], frame["label"].astype(str).tolist()[:rows], X[rows : 2 * rows]


def starting_labels(truth, count):
    return [label if row < count else None for row, label in enumerate(truth)]


def by_the_learner(name, X, y, truth, k, rounds, seed, scale="standard", **settings):
    learner = ActiveLearner(X, y, strategy(name, **settings), scale, seed)
    asked = []
    for _ in range(rounds):
        rows = learner.ask(k).rows.tolist()
        learner.tell(rows, [truth[row] for row in rows])
        asked += rows
    return asked, learner


def check_alike(done, asked, learner, Z):
    assert done.rows.tolist() == asked
    assert done.labels == [learner.labels[row] for row in asked]
    assert done.predict(Z).tolist() == learner.predict(Z).tolist()
    close(done.decision_function(Z), learner.decision_function(Z), 1e-7)


KERNELS = [
    {},
    {"scale": "unit", "gamma": None},
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2, "coef0": 0.5, "gamma": 0.05},
    {"kernel": lambda A, B: (1 + A @ B.T / 9) ** 2},
]


@pytest.mark.parametrize("known", [0, 8])
@pytest.mark.parametrize(
    ("table", "settings"),
    [
        *(("australian", kernel) for kernel in KERNELS),
        ("ionosphere", {}),
        ("wdbc", {"C": 1, "hint_cost": 3, "hint_decay": 0.9, "hint_fraction": 0.3, "epsilon": 0.2}),
        ("german", {"max_hints": 5, "min_hint_cost": 0.01}),
    ],
)
def test_alhs_asks_and_predicts_as_the_learner(table, settings, known):
    X, truth, Z = real_table(table)
    y = starting_labels(truth, known)
    done = alhs.run(X, y, truth.__getitem__, queries=24, seed=known + 1, **settings)
    check_alike(done, *by_the_learner("alhs-svm", X, y, truth, 1, 24, known + 1, **settings), Z)


@pytest.mark.parametrize("settings", [{}, {"unlabeled_cost": 0.5, "positive_fraction": 0.3}])
def test_alhs_tsvm_is_the_same_round_with_hinttsvm(settings):
    X, truth, Z = real_table("heart", 50)
    y = starting_labels(truth, 8)
    machine = partial(alhs.hint_tsvm, switching=Switching(**settings))
    done = alhs.run(X, y, truth.__getitem__, queries=3, machine=machine)
    check_alike(done, *by_the_learner("alhs-tsvm", X, y, truth, 1, 3, 0, **settings), Z)


@pytest.mark.parametrize("known", [0, 8])
@pytest.mark.parametrize(
    ("table", "settings"),
    [
        *(("australian", kernel) for kernel in KERNELS),
        ("segment", {}),
        ("wdbc", {"objective": "trace", "penalty": 0.01}),
        ("german", {"objective": "printed", "unit_rows": False, "ridge": 0.1, "max_pool": 50}),
    ],
)
def test_bmal_asks_and_predicts_as_the_learner(table, settings, known):
    X, truth, Z = real_table(table)
    y = starting_labels(truth, known)
    done = bmal.run(X, y, truth.__getitem__, k=6, rounds=3, seed=known + 1, **settings)
    check_alike(done, *by_the_learner("klr-bmal", X, y, truth, 6, 3, known + 1, **settings), Z)


def test_a_query_is_one_round_of_the_run():
    X, truth, _ = real_table("heart")
    y = starting_labels(truth, 8)
    assert bmal.query(X, y, k=5).tolist() == bmal.run(X, y, truth.__getitem__, 5, 1).rows.tolist()
    for r, row in enumerate(alhs.run(X, y, truth.__getitem__, 22, seed=3).rows, start=1):
        assert alhs.query(X, y, r, seed=3) == row
        y[row] = truth[row]


X, TRUTH = blobs(0, 12)
Y = starting_labels(TRUTH.tolist(), 4)
each_algorithm = pytest.mark.parametrize("algorithm", [alhs, bmal])


@each_algorithm
@pytest.mark.parametrize("container", [np.ndarray.tolist, pd.DataFrame, csr_array])
def test_a_run_ends_when_every_row_is_labelled(algorithm, container):
    done = algorithm.run(container(X), np.array(Y, float), TRUTH.item)
    assert sorted(done.rows) == list(range(4, 12))
    assert done.predict(np.zeros((0, 2))).shape == (0,)
    with pytest.raises(InputError, match="label for every row"):
        algorithm.query(X, TRUTH)


@each_algorithm
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": np.where(X > 1, np.nan, X)}, r"X has NaN at row \d+, column"),
        ({"y": Y[1:]}, "11 labels for 12 rows"),
        ({"y": X[:, 0]}, "continuous"),
        ({"y": ["a", *Y[1:]]}, "mixes text and numbers"),
        ({"seed": -1}, "seed must be"),
        ({"gama": 1}, "Did you mean 'gamma'"),
        ({"gamma": -1}, "gamma must be"),
        ({"scale": "z"}, "scale must be"),
        ({"kernel": "precomputed"}, "Give the table"),
    ],
)
def test_bad_input_is_refused_before_any_label_is_asked(algorithm, changes, message):
    with pytest.raises(InputError, match=message):
        algorithm.run(**{"X": X, "y": Y, "oracle": pytest.fail} | changes)


@pytest.mark.parametrize(
    ("algorithm", "changes", "message"),
    [
        (alhs, {"C": 0}, "C must be"),
        (alhs, {"epsilon": -1}, "epsilon must be"),
        (alhs, {"queries": 2.5}, "queries must be"),
        (alhs, {"y": [*Y[:11], 0]}, "two classes, but with row 11"),
        (alhs, {"oracle": lambda row: 7}, r"two classes, but with row \d+ the labels are \[-1.0, 1.0, 7\]"),
        (alhs, {"oracle": lambda row: None}, r"oracle\(\d+\) gave no label"),
        (bmal, {"k": 0}, "k must be"),
        (bmal, {"penalty": 0}, "penalty must be"),
        (bmal, {"k": 5, "max_pool": 4}, "max_pool must be a whole number of at least 5"),
    ],
)
def test_each_algorithm_checks_its_own_arguments(algorithm, changes, message):
    with pytest.raises(InputError, match=message):
        algorithm.run(**{"X": X, "y": Y, "oracle": pytest.fail} | changes)


@each_algorithm
def test_predict_refuses_what_it_cannot_answer(algorithm):
    with pytest.raises(NotFittedError, match=r"only \['a'\]"):
        algorithm.run(X, None, lambda row: "a").predict(X)
    frame = pd.DataFrame(X, columns=["a", "b"])
    done = algorithm.run(frame, Y, TRUTH.item)
    with pytest.raises(InputError, match=r"Give \['a', 'b'\], in that order"):
        done.predict(frame[["b", "a"]])
    with pytest.raises(InputError, match="Z has 1 columns"):
        done.predict(X[:, :1])


def files_entered(work):
    files = set()
    sys.setprofile(lambda frame, event, argument: files.add(frame.f_code.co_filename))
    try:
        work()
    finally:
        sys.setprofile(None)
    return {Path(file).relative_to(PACKAGE).as_posix() for file in files if file.startswith(str(PACKAGE))}


@pytest.mark.parametrize(
    ("title", "run"),
    [
        ("ALHS-SVM", alhs.run),
        ("ALHS-TSVM", partial(alhs.run, machine=alhs.hint_tsvm)),
        ("KLR-BMAL", partial(bmal.run, k=2)),
    ],
)
def test_the_guide_lists_the_files_that_a_run_enters(title, run):
    (row,) = (line for line in read("docs/auditing.md").splitlines() if line.startswith(f"| {title},"))
    common = re.search(r"Each of the three also enters (.*?)\n\n", read("docs/auditing.md"), re.DOTALL)[1]
    listed = set(re.findall(r"`(\w+\.py)`", row + common))
    assert files_entered(lambda: run(X, Y, TRUTH.item).predict(X)) == listed


@pytest.mark.parametrize(
    ("name", "solver"),
    [("klr-bmal", "plain"), ("klr-al", "plain"), ("klr-rand", "plain"), ("alhs-svm", "smo")],
)
def test_the_plain_solver_asks_alike_and_enters_nothing_in_the_quick_one(name, solver):
    X, truth, Z = real_table("heart", 100)
    runs = {}

    def run(solver):
        asked, learner = by_the_learner(name, X, starting_labels(truth, 8), truth, 3, 3, 0, solver=solver)
        runs[solver] = asked, learner.predict(Z).tolist()

    assert any(file.startswith("solver/") for file in files_entered(lambda: run("auto")))
    assert not any(file.startswith("solver/") for file in files_entered(lambda: run(solver)))
    assert runs[solver] == runs["auto"]


def test_klr_has_the_plain_solver_too():
    plain = KLR(solver="plain")
    assert not any(file.startswith("solver/") for file in files_entered(lambda: plain.fit(X, TRUTH)))
    close(plain.decision_function(X), KLR().fit(X, TRUTH).decision_function(X))
    with pytest.raises(InputError, match="at most 10,000 rows, not 10,002"):
        KLR(solver="plain", kernel="linear").fit(*blobs(0, 10_002))
    with pytest.raises(InputError, match="solver must be one of 'auto', 'plain'"):
        strategy("klr-bmal", solver="smo")
