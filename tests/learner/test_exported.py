"""An exported model predicts as its learner did, in any later process and release."""

import json
import pickle
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import scipy

import refal
from refal import ActiveLearner, InputError, NotFittedError
from refal.learner.model_format import STR, Field, ListOf, Record, Store
from tests.pages import ROOT

MODELS = Path(__file__).with_name("models")
ROWS, LABELLED = 70, 30
WORDS = ["goal team match coach score", "vote law party senate bill", "cell gene virus trial dose"]
CLASSES = {"text": ["ham", "spam", "späm\0"], "integers": [-1, 7, 2**40], "booleans": [False, True]}


def table(kind, seed, classes):
    """Return rows of one kind, and the position of each one's class."""
    rng = np.random.default_rng(seed)
    codes = np.arange(ROWS) % classes
    numbers = rng.normal(size=(ROWS, 3)) + codes[:, None]
    colours = np.array(["red", "green", "blue", f"rare{seed}"])[codes + rng.integers(2, size=ROWS)]
    texts = [" ".join(rng.choice(f"{WORDS[code]} the of a new".split(), 7)) for code in codes]
    wide = (rng.random((ROWS, 300)) < 0.05 + 0.1 * (np.arange(300) % classes == codes[:, None])) * 1.0
    gaps = np.where(rng.random(ROWS) < 0.1, np.nan, numbers[:, 0])
    return {
        "numbers": numbers,
        "float32": numbers.astype(np.float32),
        "constant": np.ones((ROWS, 2)),
        "named": pd.DataFrame(numbers, columns=["a", "b", "c"]),
        "sparse": scipy.sparse.csr_matrix(wide),
        "categories": pd.DataFrame({"colour": colours, "flag": np.where(numbers[:, 0] > 1, "on", "off")}),
        "texts": texts,
        "mixture": pd.DataFrame({"size": gaps, "b": numbers[:, 1], "colour": colours, "text": texts}),
    }[kind], codes


def fitted(kind="numbers", labels="text", name="fisher"):
    classes = CLASSES[labels]
    X, codes = table(kind, 0, len(classes))
    learner = ActiveLearner(X, strategy=refal.strategy(name, target=classes[1]) if name == "find" else name)
    learner.tell(range(LABELLED), [classes[code] for code in codes[:LABELLED]])
    return learner, table(kind, 1, len(classes))[0]


FRESH = """
import pickle, sys, refal
with open("rows.pickle", "rb") as file:
    rows = pickle.load(file)
models = {name: refal.load_model(name) for name in rows}
answers = {name: (models[name].predict_proba(Z), models[name].predict(Z)) for name, Z in rows.items()}
pickle.dump(answers, sys.stdout.buffer)
"""


def test_a_fresh_process_gives_the_learners_probabilities(tmp_path, monkeypatch):
    kinds = ["numbers", "float32", "constant", "named", "sparse", "categories", "texts", "mixture"]
    cases = {
        f"{kind}-{labels}-{name}.npz": fitted(kind, labels, name)
        for kind in kinds
        for labels in CLASSES
        for name in ("fisher", "find")
    }
    for file, (learner, _) in cases.items():
        learner.export(tmp_path / file)
    (tmp_path / "rows.pickle").write_bytes(pickle.dumps({file: Z for file, (_, Z) in cases.items()}))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    answers = pickle.loads(subprocess.check_output([sys.executable, "-c", FRESH], cwd=tmp_path))
    for file, (learner, Z) in cases.items():
        probabilities, predicted = answers[file]
        assert probabilities == pytest.approx(learner.predict_proba(Z), abs=1e-12), file
        assert predicted.tolist() == learner.predict(Z).tolist(), file
        assert predicted.dtype == learner.classes.dtype, file


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def test_columns_are_matched_by_name(path):
    learner, Z = fitted("mixture")
    learner.export(path)
    model = refal.load_model(path)
    assert model.columns == learner.columns
    shuffled = Z[Z.columns[::-1]].assign(more=1)
    assert model.decision_function(shuffled) == pytest.approx(learner.decision_function(Z), abs=1e-12)
    assert model.predict_proba(Z[:0]).shape == (0, 3)
    with pytest.raises(InputError, match="no column 'colour'"):
        model.predict(Z.drop(columns="colour"))


def test_rows_without_names_need_the_pools_width(path):
    fitted(labels="booleans")[0].export(str(path))
    model = refal.load_model(str(path))
    assert model.columns == {0: "numbers", 1: "numbers", 2: "numbers"}
    assert (model.predict([]).shape, model.predict_proba([]).shape) == ((0,), (0, 2))
    with pytest.raises(InputError, match="has 2 columns, but 3"):
        model.predict([[1, 2]])


def test_the_file_is_compressed_plain_arrays_and_the_same_each_time(path):
    fitted("mixture")[0].export(path)
    first = path.read_bytes()
    with np.load(path, allow_pickle=False) as file:
        assert (file["format"], file["version"]) == ("refal model", 3)
        assert sum(file[name].nbytes for name in file) > 0
        assert {member.compress_type for member in file.zip.infolist()} == {8}
    fitted("mixture")[0].export(path)
    assert path.read_bytes() == first


def test_the_file_holds_the_rows_that_the_manual_says_and_no_words(path):
    rng = np.random.default_rng(0)
    X = {"size": rng.normal(size=1500), "text": [f"secret plan {word}" for word in rng.choice(WORDS, 1500)]}
    ActiveLearner(X, ["a", "b"] * 5 + [None] * 1490, text="text").export(path)
    with np.load(path) as file:
        assert sorted({len(file[name]) for name in file if ".support." in name}) == [10]
        assert max(len(file[name]) for name in file if "anchors" in name) == 1200
        assert not any(b"secret" in file[name].tobytes() for name in file)


def test_a_failed_export_leaves_the_earlier_file_whole(path, monkeypatch):
    fitted()[0].export(path)
    before = path.read_bytes()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        fitted(labels="booleans")[0].export(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_there_must_be_a_model_that_can_be_exported(path):
    X = [[0], [1], [9]]
    with pytest.raises(InputError, match=r"not 'uncertain'.*strategy='fisher'"):
        ActiveLearner(X, ["a", None, "b"], "uncertain").export(path)
    with pytest.raises(NotFittedError, match="only one class"):
        ActiveLearner(X, ["a", None, None]).export(path)
    assert not path.exists()


@pytest.mark.parametrize(
    "name",
    sorted(path.stem for path in MODELS.glob("*.npz")),
)
def test_a_stored_file_still_gives_its_probabilities(name):
    """These files are never made again. If this fails, the change needs a new version: see their README."""
    case = json.loads((MODELS / f"{name}.json").read_text(encoding="utf-8"))
    model = refal.load_model(MODELS / f"{name}.npz")
    assert model.classes.tolist() == case["classes"]
    assert model.predict_proba(case["rows"]) == pytest.approx(np.array(case["probabilities"]), abs=1e-9)


def test_an_attribute_can_be_renamed_without_changing_the_format():
    class Renamed(NamedTuple):
        names: tuple

    record = Record(Renamed, {"spellings": Field(ListOf(STR), attribute="names")})
    assert record.write(Renamed(("a", "b")), "model", Store()) == {"spellings": ["a", "b"]}
    assert record.read({"spellings": ["a"]}, "model", Store()) == Renamed(("a",))
