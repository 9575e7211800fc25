"""A model file that is damaged, foreign, newer or inconsistent is refused."""

import io
import json
import os
import zipfile
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import scipy

import refal
from refal import ActiveLearner, InputError
from refal.learner import archive

SCORER = "model.predictor.scorer"
COEF = f"{SCORER}.coef"
TEXTS = ["red fox runs", "red hen sits", "blue fox sits", "blue hen runs"] * 3
ROWS = {"size": list(np.sin(range(12))), "colour": list("abc" * 4), "text": TEXTS}


@pytest.fixture
def path(tmp_path):
    ActiveLearner(ROWS, ["x", "y", "z", "x", "y"] + [None] * 7, text="text").export(tmp_path / "m.npz")
    return tmp_path / "m.npz"


def refused(path, message):
    with pytest.raises(InputError, match=message) as caught:
        refal.load_model(path)
    assert str(path) in str(caught.value)


def saved_again(path, **changes):
    """Change arrays as a user of numpy would. None drops one."""
    with np.load(path) as file:
        arrays = {**file, **changes}
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})


def rewritten(path, changes):
    """Change arrays as a faulty writer would, whose checksum is right."""
    arrays = archive.read(path) | changes
    archive.write(path, {name: a for name, a in arrays.items() if a is not None}, replace=True)


def test_another_kind_of_file(path):
    ActiveLearner([[0], [1]], ["a", "b"]).save(path)
    refused(path, "not a refal model")
    for write in (
        lambda: path.write_bytes(b""),
        lambda: np.savez(path, X=np.eye(3)),
        lambda: np.savez(path, format=np.zeros(1000)),
        lambda: scipy.sparse.save_npz(path, scipy.sparse.eye(3, format="csr")),
    ):
        write()
        refused(path, "not a refal model")


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="a pipe has no name here")
def test_a_pipe_is_not_called_damaged():
    reading, writing = os.pipe()
    with open(reading), open(writing, "w"):
        refused(f"/dev/fd/{reading}", "is a pipe")


def test_a_pickle_is_never_read(path):
    class Marker:
        def __reduce__(self):
            return (path.with_name("ran").touch, ())

    saved_again(path, **{COEF: np.array([Marker()], object)})
    refused(path, "damaged")
    assert not path.with_name("ran").exists()


@pytest.mark.parametrize(
    ("version", "message"),
    [(4, r"version 4.*Upgrade refal"), (None, "no format version"), ("1", "no format"), (1, "no format")],
)
def test_another_version(path, version, message):
    saved_again(path, version=version)
    refused(path, message)


def test_a_file_that_is_cut_short(path):
    data = path.read_bytes()
    for end in [*range(4, len(data), 499), len(data) - 1]:
        path.write_bytes(data[:end])
        refused(path, "damaged: it is cut short")


def test_a_changed_byte_is_refused_or_changes_nothing(path):
    data, expected, refusals = path.read_bytes(), refal.load_model(path).predict_proba(ROWS), 0
    rng = np.random.default_rng(0)
    for place in rng.integers(len(data), size=100):
        changed = bytearray(data)
        changed[place] ^= 1 << int(rng.integers(8))
        path.write_bytes(changed)
        try:
            assert (refal.load_model(path).predict_proba(ROWS) == expected).all()
        except InputError:
            refusals += 1
    assert refusals > 50


@pytest.mark.parametrize(
    "change", [lambda a: 2 * a, lambda a: a[:1], np.float32, np.transpose, lambda a: None]
)
def test_an_array_that_was_edited(path, change):
    saved_again(path, **{COEF: change(archive.read(path)[COEF])})
    refused(path, "not those that were exported")


def test_a_file_that_was_only_packed_again_opens(path):
    expected = refal.load_model(path).predict_proba(ROWS)
    saved_again(path)
    assert (refal.load_model(path).predict_proba(ROWS) == expected).all()


def test_an_array_that_declares_a_huge_shape(path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**15,)})
    with zipfile.ZipFile(path, "a") as file:
        file.writestr("more.npy", header.getvalue())
    refused(path, "damaged")


def test_a_file_past_the_limit_is_neither_read_nor_written(path, monkeypatch):
    with zipfile.ZipFile(path, "a") as file:
        file.writestr("more.npy", b"")
        file.getinfo("more.npy").file_size = 2**40
    refused(path, "the limit is 2,147,483,648")
    monkeypatch.setattr(archive, "MOST_BYTES", 100)
    with pytest.raises(InputError, match="the limit is 100"):
        ActiveLearner([[0], [1]], ["a", "b"]).export(path)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (COEF, lambda a: a * np.nan, "coef is not finite"),
        (COEF, np.float32, "coef holds float32, not float64"),
        (COEF, lambda a: None, "coef is missing"),
        (f"{SCORER}.blend.relevance.columns", lambda a: a + 10**9, "do not fit"),
        ("model", lambda a: np.array(b"{"), "damaged"),
        ("model", lambda a: None, "damaged"),
    ],
)
def test_arrays_that_do_not_fit(path, name, change, message):
    rewritten(path, {name: change(archive.read(path)[name])})
    refused(path, message)


@pytest.mark.parametrize("change", [lambda a: a[:1], lambda a: a[..., :1], lambda a: a[..., None]])
@pytest.mark.parametrize("kind", ["sparse-version-2", "text-version-2", "several-version-2"])
def test_every_array_must_have_its_shape(monkeypatch, change, kind):
    path = Path(__file__).with_name("models") / f"{kind}.npz"  # Every kernel has weight in these.
    arrays = archive.read(path)
    unused = {"model", COEF} if "text" in kind else {"model"}  # Text alone is scored by its linear weights.
    changed = {name: change(array) for name, array in arrays.items() if name not in unused}
    assert len(changed) > 10
    for name in (name for name in changed if changed[name].shape != arrays[name].shape):
        monkeypatch.setattr(archive, "read", lambda _, name=name: arrays | {name: changed[name]})
        refused(path, "do not fit|index pointer")


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("classes", ["x", "y"], "do not fit"),
        ("classes", ["x", "y", 3], "do not fit"),
        ("classes", ["z", "y", "x"], "do not fit"),
        ("classes", ["x", "y", ["z"]], r"classes\.2 has the wrong type"),
        ("encoder.vocabulary", None, "do not fit"),
        ("width", 3, "do not fit"),
        ("width", 10**30, "do not fit"),
        ("width", "3", "width has the wrong type"),
        ("header", {}, "header has the wrong type"),
        ("predictor", None, "predictor has the wrong type"),
        ("predictor.calibration.slope", float("inf"), "slope is not finite"),
        ("predictor.calibration.guessing", 5.0, "do not fit"),
        ("predictor.scorer.coef", {}, "coef has the wrong type"),
        ("predictor.__class__", "os.system", "__class__ is unknown"),
    ],
)
def test_fields_that_do_not_fit(path, field, value, message):
    tree, (*parents, last) = json.loads(archive.read(path)["model"].item()), field.split(".")
    reduce(dict.get, parents, tree)[last] = value
    rewritten(path, {"model": np.array(json.dumps(tree).encode())})
    refused(path, message)


def test_sparse_rows_that_point_outside_their_table(path):
    X = scipy.sparse.random(40, 400, 0.1, "csr", random_state=0)
    ActiveLearner(X, [0, 1] * 20).export(path)
    name = f"{SCORER}.support.x.indices"
    rewritten(path, {name: archive.read(path)[name] + 10**6})
    refused(path, "damaged")
