"""`refal predict --save-model` and `--model`."""

import io
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from refal import ActiveLearner, load_model, strategy
from refal.cli import main

WORDS = ["goal team match coach score", "vote law party senate bill"]


def frame(seed, classes=("ham", "spam"), labelled=30):
    rng, codes = np.random.default_rng(seed), np.arange(60) % 2
    return pd.DataFrame(
        {
            "id": [f"r{seed}-{row}" for row in range(60)],
            "size": (rng.normal(size=60) + codes).round(4),
            "colour": np.array(["red", "green", "blue"])[codes + rng.integers(2, size=60)],
            "text": [" ".join(rng.choice(f"{WORDS[code]} the of a new".split(), 7)) for code in codes],
            "kind": [classes[code] if row < labelled else "" for row, code in enumerate(codes)],
        }
    )


@pytest.fixture
def refal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame(0).to_csv("old.csv", index=False)
    frame(1).to_csv("new.csv", index=False)

    def run(line, status=0):
        returned, (out, err) = main(["predict", *shlex.split(line)]), capsys.readouterr()
        assert returned == status, err
        assert not (status and out)
        return out, err

    return run


@pytest.mark.parametrize("classes", [("ham", "spam"), ("-1", "+1"), ("FALSE", "TRUE")])
@pytest.mark.parametrize("labelled", [0, 40])
def test_a_saved_model_gives_what_on_gives(refal, classes, labelled):
    frame(0, classes).to_csv("old.csv", index=False)
    new = frame(1, classes[::-1], labelled).iloc[:, ::-1].assign(more=1)
    (new if labelled else new.drop(columns="kind")).to_csv("new.csv", index=False, sep=";", decimal=",")
    expected, report = refal("old.csv --label kind --on new.csv --save-model m.npz")
    Path("old.csv").unlink()
    out, err = refal("new.csv --model m.npz")
    assert out == expected
    assert set(pd.read_csv(io.StringIO(out), sep=";", dtype=str)["refal_predicted"]) == set(classes)
    assert ("Counted on the 40" in err) == bool(labelled)
    assert err.partition("Counted")[2] == report.partition("Counted")[2].partition("Wrote m.npz")[0]


def test_a_model_of_find_is_saved(refal):
    found, _ = refal("old.csv --label kind --find spam --on new.csv --save-model m.npz")
    assert refal("new.csv --model m.npz")[0] == found != refal("old.csv --label kind --on new.csv")[0]


def test_the_words_for_no_label_are_remembered(refal):
    for name, seed in (("old.csv", 0), ("new.csv", 1)):
        table = frame(seed)
        table.loc[:3, "kind"] = ["unsure", "unsure", "later", "later"]
        table.to_csv(name, index=False)
    refal("old.csv --label kind --skip unsure --unlabelled later --classes ham,spam --save-model m.npz")
    assert "Counted on the 26" in refal("new.csv --model m.npz")[1]
    assert "Counted on the 26" in refal("new.csv --model m.npz --classes ham,spam,eggs")[1]


def test_the_new_file_has_its_own_labels_encoding_and_decimal_mark(refal):
    frame(0).to_csv("old.csv", index=False, sep=";", decimal=",")
    refal("old.csv --label kind --decimal comma --save-model m.npz")
    expected = pd.read_csv(io.StringIO(refal("new.csv --model m.npz")[0]))
    frame(1).rename(columns={"kind": "truth"}).to_csv("other.csv", index=False, encoding="utf-16")
    assert "Counted" in refal("other.csv --model m.npz --label truth --encoding utf-16 -o out.csv")[1]
    assert pd.read_csv("out.csv", encoding="utf-16")["refal_probability"].equals(
        expected["refal_probability"]
    )
    assert "no column 'truth'" in refal("new.csv --model m.npz --label truth", 2)[1]


@pytest.mark.parametrize("chosen", ["fisher", strategy("find", target=True)])
def test_a_model_from_python_serves_the_command(refal, chosen):
    X, Z = (frame(seed).drop(columns="kind") for seed in (0, 1))
    learner = ActiveLearner(X, [False, True] * 15 + [None] * 30, chosen)
    learner.export("m.npz")
    Z.assign(label=["false", "TRUE"] * 30).to_csv("new.csv", index=False)
    out, err = refal("new.csv --model m.npz")
    written = pd.read_csv(io.StringIO(out))
    assert written["refal_predicted"].tolist() == learner.predict(Z).tolist()
    assert written["refal_probability"].tolist() == pytest.approx(
        learner.predict_proba(Z).max(axis=1), abs=6e-5
    )
    assert f"accuracy is {(learner.predict(Z) == [False, True] * 30).mean():.1%}" in err


def test_a_model_from_the_command_serves_python(refal):
    out, _ = refal("old.csv --label kind --ignore size,colour --on new.csv --save-model m.npz")
    sure, model = pd.read_csv(io.StringIO(out))["refal_probability"].tolist(), load_model("m.npz")
    for Z in (frame(1), frame(1)["text"].tolist()):
        assert model.predict_proba(Z).max(axis=1) == pytest.approx(sure, abs=6e-5)


def test_features_in_a_file_of_their_own(refal):
    for name, seed in (("old", 0), ("new", 1)):
        np.save(name, np.random.default_rng(seed).normal(size=(60, 4)))
    line = "old.csv --label kind --features old.npy --on new.csv --on-features new.npy --save-model m.npz"
    assert refal(line)[0] == refal("new.csv --model m.npz --features new.npy")[0]
    assert "a file of their own, as the model in m.npz" in refal("new.csv --model m.npz", 2)[1]


def test_libsvm_text_keeps_the_first_files_numbering(refal):
    Path("old.txt").write_text(
        "".join(f"{row % 2} 0:{row % 2 + row / 30} 2:{row % 3}\n" for row in range(20))
    )
    Path("new.txt").write_text("0 2:1\n1 1:4 5:1\n")
    assert refal("old.txt --on new.txt --save-model m.npz")[0] == refal("new.txt --model m.npz")[0]


@pytest.mark.parametrize(
    "option",
    [
        *("--on old.csv", "--on-features x.npy", "--save-model n.npz", "--strategy fisher", "--seed 0"),
        *(
            "--find spam",
            "--max-pool 9",
            "--ignore size",
            "--categories size",
            "--numbers id",
            "--text colour",
        ),
    ],
)
def test_options_that_shape_a_model_are_refused_with_one(refal, option):
    assert f"{option.split()[0]} does not go with --model" in refal(f"new.csv --model m.npz {option}", 2)[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("old.csv --label kind --save-model m.npz", "never overwritten"),
        ("old.csv --label kind --save-model -", "ends in .npz"),
        ("old.csv --label kind --save-model none/n.npz", "no directory none"),
        ("old.csv --label kind --save-model n.npz --strategy uncertain", "--strategy fisher"),
        ("old.csv --label kind --save-model n.npz --on none.csv", "none.csv"),
        ("new.csv --model old.csv", "not a refal model. Give a .npz file that --save-model wrote"),
        ("new.csv --model none.npz", "cannot read none.npz"),
        ("new.csv --model m.npz --output old.csv", "never overwritten"),
        ("few.csv --model m.npz", "few.csv has no column 'size'"),
    ],
)
def test_a_refusal_changes_no_file(refal, line, message):
    refal("old.csv --label kind --save-model m.npz")
    frame(1).drop(columns="size").to_csv("few.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in refal(line, 2)[1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
