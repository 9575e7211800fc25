"""What release 0.2.0 stored opens whole: saved learners, pickled learners and WORK files."""

import io
import json
import pickle
import shutil
import sys
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from refal import ActiveLearner, InputError, load_model
from refal.cli import main
from refal.learner.saving import restore_table

STORED = Path(__file__).with_name("stored")
EXPECTED = json.loads((STORED / "expected.json").read_text())
COLUMNS = json.loads((STORED / "table.json").read_text())["columns"]
ARRAY = np.array(json.loads((STORED / "array.json").read_text()))
SAVED = {
    "frame": pd.DataFrame(COLUMNS),
    "columns": COLUMNS,
    "texts": COLUMNS["body"],
    "find": COLUMNS["body"],
    "alhs-svm": ARRAY,
    "klr-bmal": ARRAY,
}
REMODELLED = "frame", "columns", "find"  # Their kernels are no longer those of the release.


def as_json(value):
    return json.loads(json.dumps(value))


def outlook(learner):
    return learner.ask(3).rows.tolist(), learner.decision_function()[:6]


def taught_afresh(name, learner):
    table = restore_table(SAVED[name], json.loads((STORED / f"{name}.json").read_text()))  # Checks X's hash.
    fresh = ActiveLearner(table, strategy=learner.strategy, seed=learner._pool.seed)
    fresh.tell(list(learner.labels), list(learner.labels.values()))
    fresh.skip(learner.skipped)
    return fresh


def check_whole(learner, name):
    expected = EXPECTED[name]
    assert as_json(list(learner.labels.items())) == expected["labels"]
    assert learner.skipped.tolist() == expected["skipped"]
    assert as_json(learner.history) == expected["history"]
    assert learner.rounds == dict(expected["rounds"])
    assert learner.columns == dict(expected["columns"])
    assert learner.strategy.settings.items() >= expected["settings"].items()
    rows, f = (
        outlook(taught_afresh(name, learner)) if name in REMODELLED else (expected["next"], expected["f"])
    )
    assert outlook(learner) == (rows, pytest.approx(f, abs=1e-6))


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_learner_opens_whole(name):
    check_whole(ActiveLearner.load(STORED / f"{name}.json", SAVED[name]), name)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_pickled_learner_opens_whole_and_pickles_again(name):
    learner = pickle.loads((STORED / f"{name}.pickle").read_bytes())
    check_whole(learner, name)
    check_whole(pickle.loads(pickle.dumps(learner)), name)


@pytest.mark.parametrize(("name", "options"), [("work.csv", []), ("work-find.csv", ["--find", "spam"])])
def test_a_work_file_is_resumed_with_every_answer(name, options, tmp_path, monkeypatch, capsys):
    work = shutil.copy(STORED / name, tmp_path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"ham\n")))
    assert main(["label", str(STORED / "mail.csv"), "-o", str(work), *options]) == 0
    assert "10 labelled, 1 skipped, 37 left" in capsys.readouterr().err
    before, after = pd.read_csv(STORED / name), pd.read_csv(work)
    answered = before["label"].notna() | before["refal_answer"].notna()
    pd.testing.assert_frame_equal(after.loc[answered, before.columns], before[answered])


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - {"own"}))
def test_a_new_pickle_names_no_inner_class(name):
    named = []

    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            named.append(f"{module}.{name}")
            return super().find_class(module, name)

    learner = pickle.loads((STORED / f"{name}.pickle").read_bytes())
    Listing(io.BytesIO(pickle.dumps(learner))).load()
    assert [name for name in named if name.startswith("refal")] == ["refal.learner.loop.ActiveLearner"]


def leaves(value, path=()):
    """Yield the path of each value in some JSON, taking only the first of each list."""
    yield path
    keys = value if isinstance(value, dict) else range(len(value[:1])) if isinstance(value, list) else ()
    for key in keys:
        yield from leaves(value[key], (*path, key))


@pytest.mark.parametrize("name", ["frame", "find", "dual", "iwal"])
def test_a_wrong_type_anywhere_in_a_saved_learner_is_an_input_error(name, tmp_path):
    path, X = tmp_path / "learner.json", SAVED.get(name, ARRAY)
    learner = pickle.loads((STORED / f"{name}.pickle").read_bytes())
    learner.ask()
    learner.save(path)
    text, refused = path.read_text(), 0
    for *parents, last in list(leaves(json.loads(text)))[1:]:
        for wrong in ("x", [[]], {"a": None}):
            state = json.loads(text)
            reduce(getitem, parents, state)[last] = wrong
            path.write_text(json.dumps(state))
            try:
                ActiveLearner.load(path, X).ask()
            except InputError:
                refused += 1
    assert refused > 60


def test_a_cell_that_a_released_learner_quotes_does_not_reach_an_exported_model(tmp_path):
    table = {"size": [row**0.5 for row in range(40)], "pay": [f"{71234 + row} EUR" for row in range(40)]}
    saved, model = tmp_path / "learner.json", tmp_path / "model.npz"
    ActiveLearner(table, ["a"] * 20 + ["b"] * 20, ignore="pay").save(saved)
    state = json.loads(saved.read_text())
    reasons = state["columns"]["left_out"]
    reasons["pay"] = "numbers with a unit, as in '71234 EUR'; remove the unit to use them"
    saved.write_text(json.dumps(state))
    ActiveLearner.load(saved, table).export(model)
    assert load_model(model).columns["pay"] == "left out: numbers with a unit; remove the unit to use them"
    with np.load(model) as arrays:
        assert b"EUR" not in arrays["model"].item()


@pytest.mark.parametrize("name", ["mixed", "find"])
def test_a_learner_of_version_2_opens_whole_as_saved_and_as_pickled(name):
    folder = STORED / "version-2"
    table, expected = (json.loads((folder / f"{each}.json").read_text()) for each in ("table", "expected"))
    saved = ActiveLearner.load(folder / f"{name}.json", table)
    for learner in (saved, pickle.loads((folder / f"{name}.pickle").read_bytes())):
        assert as_json(list(learner.labels.items())) == expected[name]["labels"]
        assert learner.skipped.tolist() == expected[name]["skipped"]
        assert as_json(learner.history) == expected[name]["history"]
        assert learner.rounds == dict(expected[name]["rounds"])
        assert learner.columns == dict(expected[name]["columns"])
