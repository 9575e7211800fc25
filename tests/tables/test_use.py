"""`use` and --use: only these columns are features."""

import csv

import numpy as np
import pytest

from refal import ActiveLearner, InputError, load_model
from refal.cli import main
from refal.files import Settings, read

RANDOM = np.random.default_rng(0)
COLUMNS = {name: RANDOM.normal(size=30).round(3).tolist() for name in "abc"} | {"note": ["x y", "y z"] * 15}
LABELS = ["high" if value > 0 else "low" for value in COLUMNS["a"][:20]] + [""] * 10


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [[*COLUMNS, "label"], *zip(*COLUMNS.values(), LABELS, strict=True)]
    (tmp_path / "t.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    (tmp_path / "few.csv").write_text("c,a\n0.5,2.5\n0.5,-2.5\n")


def test_a_file_gives_these_columns_alone(tmp_path):
    table = read(tmp_path / "t.csv", Settings(use=["C, a"], id=["b"]))
    assert table.X.T.tolist() == [COLUMNS["a"], COLUMNS["c"]]
    assert list(table.identifiers) == ["b"]
    table = read(tmp_path / "t.csv", Settings(use=["note"], text=["note"]))
    assert [(feature.name, feature.kind) for feature in table.encoder.features] == [("note", "text")]


def test_other_files_need_only_these_columns(capsys):
    for options in ("t.csv --use a,c --on few.csv --save-model m.npz", "few.csv --model m.npz"):
        assert main(["predict", *options.split()]) == 0
        rows = csv.DictReader(capsys.readouterr().out.splitlines())
        assert [row["refal_predicted"] for row in rows] == ["high", "low"]


def test_label_shows_them_first(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    assert main(["label", "t.csv", "--use", "c", "-o", "w.csv"]) == 0
    assert [line.split(":")[0] for line in capsys.readouterr().out.splitlines()[1:5]] == [*"cab", "note"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--use d", "no column 'd'; give --use one of: a, b, c, note"),
        ("--use=", "give --use one of"),
        ("--use a,label", "both --label and --use"),
        ("--use a,b --ignore b", "both --ignore and --use"),
        ("--use a --text note", "'note' is in --text; add it to --use"),
    ],
)
def test_refusals(options, message, capsys):
    assert main(["suggest", "t.csv", *options.split()]) == 2
    assert message in capsys.readouterr().err


def test_a_learner_keeps_to_them(tmp_path):
    learner = ActiveLearner(COLUMNS, LABELS, use=["a", "c"])
    plain = ActiveLearner({name: COLUMNS[name] for name in "ac"}, LABELS)
    learner.save(tmp_path / "saved.json")
    learner = ActiveLearner.load(tmp_path / "saved.json", COLUMNS)
    new = {"a": [2.5, -2.5], "c": [0.5, 0.5]}
    learner.add_rows(new)
    plain.add_rows(new)
    assert [name for name, kind in learner.columns.items() if kind == "numbers"] == ["a", "c"]
    assert learner.ask(5).rows.tolist() == plain.ask(5).rows.tolist()
    learner.export(tmp_path / "m.npz")
    assert load_model(tmp_path / "m.npz").predict(new).tolist() == ["high", "low"]


def test_an_array_is_chosen_from_by_position():
    X = np.column_stack([COLUMNS[name] for name in "abc"])
    assert ActiveLearner(X, LABELS, use=0).predict([[2, -9, 9], [-2, 9, -9]]).tolist() == ["high", "low"]
    with pytest.raises(InputError, match="use names no column"):
        ActiveLearner(X, use=[])
