"""Columns of vectors, in frames and files, and --features beside --use."""

import csv
import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy

from refal import ActiveLearner, InputError, load_model
from refal.cli import main
from refal.cli.label.work_file import shown_columns
from refal.files import Settings, read
from refal.tables.dataframes import encode_table

RANDOM = np.random.default_rng(0)
SIDES = np.arange(40) % 2
E = (RANDOM.normal(size=(40, 6)) + 6 * SIDES[:, None]).astype(np.float32)
SIZES = RANDOM.normal(size=40).round(3).tolist()
TEXTS = [f"the cat sat on mat {row // 2} all day" for row in range(40)]  # Only the vectors tell the class.
CLASSES = ["ab"[side] for side in SIDES]
LABELS = CLASSES[:20] + [None] * 20


def columns(vectors, rows=slice(None)):
    return {"vector": vectors[rows], "text": TEXTS[rows], "size": SIZES[rows]}


FRAMES = {
    "array": lambda rows: columns(E, rows),
    "arrays": lambda rows: columns(list(E), rows),
    "lists": lambda rows: columns(E.tolist(), rows),
    "pandas": lambda rows: pytest.importorskip("pandas").DataFrame(columns(list(E), rows)),
    "polars": lambda rows: pytest.importorskip("polars").DataFrame(columns(E, rows)),
    "polars lists": lambda rows: pytest.importorskip("polars").DataFrame(columns(E.tolist(), rows)),
    "pyarrow": lambda rows: pytest.importorskip("pyarrow").table(columns(list(E), rows)),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("e.npy", E)
    write_csv("t.csv", [["text", "size", "label"], *zip(TEXTS, SIZES, LABELS, strict=True)])


def write_csv(name, rows):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows(rows)


def write_file(name, vectors):
    table = columns(vectors) | {"label": LABELS}
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow.parquet").write_table(pytest.importorskip("pyarrow").table(table), name)
    else:
        rows = (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def vectors_of(encoded):
    return encoded.X[:, encoded.vectors].toarray().tolist()


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_frame_keeps_its_vectors_through_saving_and_more_rows(frame):
    encoded = encode_table(frame(slice(None)))
    assert (encoded.vectors, encoded.text.words.start) == (slice(1, 7), 7)
    assert vectors_of(encoded) == E.tolist()
    head, tail = frame(slice(30)), frame(slice(30, 40))
    learner = ActiveLearner(head)
    learner.tell(range(20), CLASSES[:20])
    assert learner.columns == {"vector": "vectors", "text": "text", "size": "numbers"}
    learner.save("l.json")
    learner.export("m.npz")
    for model in (
        ActiveLearner.load("l.json", head),
        pickle.loads(pickle.dumps(learner)),
        load_model("m.npz"),
    ):
        assert model.predict(tail).tolist() == CLASSES[30:]
    learner.add_rows(tail)
    assert learner.predict_rows(range(30, 40)).tolist() == CLASSES[30:]


@pytest.mark.parametrize("second", ["array", "pandas", "polars"])
@pytest.mark.parametrize("first", ["array", "pandas", "polars", "pyarrow"])
def test_rows_may_be_added_from_another_kind_of_frame(first, second):
    learner = ActiveLearner(FRAMES[first](slice(30)))
    learner.tell(range(20), CLASSES[:20])
    learner.add_rows(FRAMES[second](slice(30, 40)))
    assert learner.predict_rows(range(30, 40)).tolist() == CLASSES[30:]


@pytest.mark.parametrize("row", [0, 3])
@pytest.mark.parametrize(
    ("cell", "problem"),
    [([0.5] * 5, "has 5 numbers"), ([np.nan] * 6, "NaN")],
)
def test_a_faulty_vector_is_refused_with_its_row(row, cell, problem):
    vectors = E.tolist()
    vectors[row] = cell
    with pytest.raises(InputError, match=f"row {row} .*'vector'.*({problem})"):
        ActiveLearner(columns(vectors))
    assert ActiveLearner(columns(vectors), ignore="vector").columns["vector"] == "left out: ignored"
    for name, line in (("t.jsonl", row + 1), ("t.parquet", row + 2)):
        write_file(name, vectors)
        with pytest.raises(InputError, match=f"line {line}, .*'vector'.*({problem})"):
            read(Path(name), Settings())


def test_a_second_table_needs_the_same_length():
    learner = ActiveLearner(columns(E))
    learner.tell(range(20), CLASSES[:20])
    for call in (learner.predict, learner.add_rows):
        with pytest.raises(InputError, match=r"row 0 .*has 5 numbers; give every row 6"):
            call(columns(E[:, :5]))


def test_bins_and_lists_of_codes_are_no_vectors():
    table = {"bin": ["[0, 10]", "[10, 20]"] * 10, "codes": [[1, 2], [3, 4], [1, 2], [5]] * 5}
    assert ActiveLearner(table).columns == {"bin": "categories", "codes": "categories"}


@pytest.mark.parametrize("output", ["o.csv", "o.parquet", "o.xlsx"])
@pytest.mark.parametrize("name", ["t.jsonl", "t.parquet"])
def test_a_written_table_has_the_same_vectors_and_none_is_shown(name, output, capsys):
    parquet = pytest.importorskip("pyarrow.parquet")
    pytest.importorskip("openpyxl")
    write_file(name, E.tolist() if name.endswith("jsonl") else list(E))
    assert main(["suggest", name, "--output", output]) == 0
    assert "Vectors: vector (6)." in capsys.readouterr().err
    for path in (name, output):
        table = read(Path(path), Settings())
        assert vectors_of(table.encoded) == E.tolist()
        assert shown_columns(table) == [1, 2]
        for options in ([], ["--features", "e.npy"]):
            assert main(["suggest", path, *options]) == 0
            assert "[" not in capsys.readouterr().out
    if output.endswith("parquet"):
        assert parquet.read_table(output)["vector"].to_pylist() == E.tolist()


def test_features_beside_columns_follow_a_sort():
    assert main(["suggest", "t.csv", "--features", "e.npy", "--use", "text,size", "--output", "o.csv"]) == 0
    header, *rows = csv.reader(Path("o.csv").read_text().splitlines())
    write_csv("sorted.csv", [header, *rows[::-1]])
    table = read(Path("sorted.csv"), Settings(features=Path("e.npy"), use=["text,size"]))
    assert vectors_of(table.encoded) == E[::-1].tolist()
    assert table.X[:, [0]].toarray().ravel().tolist() == SIZES[::-1]


def test_a_sort_is_noticed_in_a_column_that_is_not_used():
    write_csv("s.csv", [["n", "text", "label"], *zip(range(40, 0, -1), TEXTS, LABELS, strict=True)])
    with pytest.raises(InputError, match="numbers the rows out of order"):
        read(Path("s.csv"), Settings(features=Path("e.npy"), use=["text"]))


def test_features_beside_columns_predict_another_file(capsys):
    np.save("other.npy", E[::-1])
    np.save("short.npy", E[:, :5])
    for options in (
        "--features e.npy --use text --on t.csv --on-features other.npy --save-model m.npz",
        "--model m.npz --features other.npy",
    ):
        assert main(["predict", "t.csv", *options.split()]) == 0
        rows = csv.DictReader(capsys.readouterr().out.splitlines())
        assert [row["refal_predicted"] for row in rows] == CLASSES[::-1]
    for options, named in (([], "--features"), (["--features", "short.npy"], "short.npy")):
        assert main(["predict", "t.csv", "--model", "m.npz", *options]) != 0
        assert named in capsys.readouterr().err


def test_long_vectors_give_no_notice_and_no_ranges():
    vectors = np.random.default_rng(1).normal(size=(400, 1536))
    learner = ActiveLearner({"vector": vectors[:100]})
    learner.tell(range(20), CLASSES[:20])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        learner.predict({"vector": vectors[100:]})
    familiar = learner.model_state().familiar
    assert (len(familiar.columns), familiar.stand_ins.nnz) == (0, 0)


@pytest.mark.parametrize("name", ["t.jsonl", "t.parquet"])
@pytest.mark.parametrize("cell", [None, []])
def test_a_missing_vector_is_zeros_and_is_counted(name, cell):
    write_file(name, [cell, *E[1:].tolist()])
    dataset = read(Path(name), Settings())
    vectors = scipy.sparse.csr_array(dataset.encoded.X)[:, dataset.encoded.vectors].toarray()
    assert vectors == pytest.approx(np.vstack([np.zeros(6), E[1:]]))
    assert "Missing vectors, read as zeros: vector (1)." in dataset.summary
