"""The protocols, and the cache of their repeats."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from refal import experiment, strategy
from refal.errors import InputError
from validation.datasets import Images
from validation.reproduce import cache, hoi2006, li2015, runs


def rerun(trial, repeat=1):
    return runs.run_repeat(trial, *runs.prepared(trial.table, None), 0, repeat)["scores"]


def test_columns_are_scaled_to_the_unit_range_and_constant_ones_dropped():
    X = np.array([[2.0, 9, -1], [4, 9, 3], [3, 9, 0]])
    assert runs.to_unit_range(X).tolist() == [[0, 0], [1, 1], [0.5, 0.25]]


@pytest.mark.parametrize(("tuned", "budgets"), [(False, (17, 34)), (True, (13, 27))])
def test_budgets_are_shares_of_the_pool_rounded_down(tuned, budgets):
    assert li2015.trial("australian", [], tuned).checkpoints[5::5] == budgets  # Pools of 345 and 276.


def test_a_shared_run_scores_as_the_two_strategies_do_alone():
    (entry,) = [e for e in li2015.entries() if e.dataset == "wdbc" and "TSVM-SVM" in e.titles]
    trial = replace(entry.trial, protocol=replace(entry.trial.protocol, budget=3), checkpoints=(0, 3))
    alone = {title: strategy(title.lower()) for title in entry.titles}
    curves = experiment.run(*runs.prepared(trial.table, None), alone, trial.protocol, repeats=1)
    assert rerun(trial, 0) == {title: curves.scores[title][0, [0, 3]].tolist() for title in alone}


def test_batches_are_scored_as_an_experiment_scores_them():
    trial = hoi2006.trial(hoi2006.DATASETS["heart"], [li2015.method("KLR-BMAL")])
    X, y = runs.prepared(trial.table, None)
    metric = partial(experiment.f1, positive=1)
    curves = experiment.run(X, y, ["klr-bmal"], trial.protocol, repeats=2, metric=metric)
    assert (X.min(), X.max()) == (-1, 1)
    assert rerun(trial) == {"KLR-BMAL": curves.scores["klr-bmal"][1].tolist()}


@pytest.mark.filterwarnings("ignore:gamma=")
def test_tuning_breaks_ties_by_the_largest_cost_and_the_widest_kernel():
    codes = np.arange(20) % 2
    assert runs.tune(5.0 * codes[:, None], codes) == {"C": 500, "gamma": 0.05}


def test_tuning_finds_the_narrow_kernel_that_stripes_need():
    x = np.repeat(np.arange(20), 5)
    assert runs.tune(x[:, None] / 20, x % 2)["gamma"] == 500


def test_all_that_determines_a_result_changes_its_key(monkeypatch, tmp_path):
    trial = li2015.trial("wdbc", [li2015.method("QUIRE")])
    trials = [
        trial,
        replace(trial, tuned=True),
        replace(trial, solver="smo"),
        replace(trial, positive=1),
        replace(trial, checkpoints=(0, 34)),
        replace(trial, table=trial.table._replace(low=-1.0)),
        replace(trial, protocol=replace(trial.protocol, stratify=True)),
        replace(trial, methods=(runs.Method("QUIRE", strategy("quire", C=6)),)),
    ]
    jobs = [*(cache.Job(each, 0, 0) for each in trials), cache.Job(trial, 1, 0), cache.Job(trial, 0, 1)]
    keys = [cache.key(job, None) for job in jobs]
    assert cache.key(jobs[0], tmp_path) == keys[0]
    for seed in (0, 1):  # Two files of one name and size.
        (folder := tmp_path / str(seed)).mkdir()
        table = np.random.default_rng(seed).integers(2, size=(768, 9))
        np.savetxt(folder / "diabetes.csv", table, fmt="%d", delimiter=",", header="names")
        keys.append(cache.key(cache.Job(li2015.trial("diabetes", trial.methods), 0, 0), folder))
    monkeypatch.setattr(cache, "code_digest", lambda: "edited")
    keys.append(cache.key(jobs[0], None))
    assert len(set(keys)) == len(keys)


def test_an_edit_to_refal_changes_the_digest_of_the_code(monkeypatch, tmp_path):
    monkeypatch.setattr(cache.refal, "__file__", str(tmp_path / "__init__.py"))
    (tmp_path / "strategies").mkdir()
    digests = set()
    for text in ("C = 5", "C = 6"):
        (tmp_path / "strategies" / "rule.py").write_text(text)
        digests.add(cache.code_digest.__wrapped__())
    assert len(digests) == 2


def test_an_entry_that_was_cut_short_is_computed_again(tmp_path):
    jobs = [cache.Job(li2015.trial("wdbc", [li2015.method("QUIRE")]), 0, 0)]
    (first,) = cache.run_jobs(jobs, None, tmp_path, None, lambda *_: None)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:20])
    assert cache.run_jobs(jobs, None, tmp_path, None, lambda *_: None)[0]["scores"] == first["scores"]


def test_image_vectors_are_read_with_the_score_of_calling_all_positive(tmp_path):
    np.savez(tmp_path / "set.npz", X=np.float16([[0.5], [1], [2]]), y=[1, 0, 2])
    images = Images("set", (3, 1), positive=0, positives=1)
    X, y = images.load(tmp_path)
    assert (X.tolist(), y.tolist()) == ([[0.5], [1], [2]], [-1, 1, -1])
    assert images.trivial_f1 == experiment.f1(y, np.ones(3), 1) == 0.5  # Precision 1/3 and recall 1.


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": np.ones((3, 2)), "y": [1, 0, 1]}, "X of shape"),
        ({"X": np.ones((3, 1)), "y": [1, 0]}, "a y for each row"),
        ({"X": np.ones((3, 1)), "y": [0, 1, 0]}, "1 of them 0"),
        ({"train_images": np.ones((3, 1))}, "the arrays X and y"),
    ],
)
def test_another_file_cannot_stand_in_for_the_image_vectors(tmp_path, arrays, message):
    np.savez(tmp_path / "set.npz", **arrays)
    with pytest.raises(InputError, match=message):
        Images("set", (3, 1), positive=0, positives=1).load(tmp_path)
