"""`refal suggest` and `refal predict`, and the tutorial."""

import csv
import io
import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from refal import ActiveLearner, ConvergenceError
from refal.cli import main
from refal.cli.labelling import WITHOUT_HISTORY
from refal.learner.held_out import WithoutFold
from tests import pages
from tests.reference import pool_p
from tests.strategies.default.test_words import texts

ROOT = Path(__file__).parents[2]
TUTORIAL = "docs/labelling.md"
X, T, Y = pool_p()
WORDS = [label and ("spam" if label > 0 else "ham") for label in Y]
each_command = pytest.mark.parametrize("command", ["suggest", "predict"])


@pytest.fixture
def refal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save("p.csv", WORDS)

    def run(line, status=0):
        returned, (out, err) = main(shlex.split(line)), capsys.readouterr()
        assert returned == status, err
        assert not (status and out)
        return list(csv.DictReader(io.StringIO(out))), err

    return run


def save(name, labels, table=X, **more):
    pd.DataFrame({**more, "a": table[:, 0], "b": table[:, 1], "label": labels}).to_csv(name, index=False)


@pytest.mark.parametrize("name", WITHOUT_HISTORY)
def test_a_file_gives_what_a_learner_would_that_began_with_one_label_per_class(refal, name):
    learner = ActiveLearner(X, WORDS[:4] + [None] * 36, name, seed=3)
    for row in range(6, 40, 3):
        learner.tell([row], [WORDS[row]])
    query = learner.ask(4)
    rows, _ = refal(f"suggest p.csv -k 4 --seed 3 --strategy {name}")
    assert [int(row["row"]) - 1 for row in rows] == query.rows.tolist()
    assert [float(row["score"]) for row in rows] == pytest.approx(query.scores, rel=1e-5)
    assert [row["predicted"] for row in rows] == learner.predict()[query.rows].tolist()
    rows, _ = refal(f"predict p.csv --seed 3 --strategy {name}")
    assert [row["refal_predicted"] for row in rows] == learner.predict().tolist()
    assert [row["label"] or None for row in rows] == WORDS
    if "SVM" not in learner.strategy.model:
        sure = learner.predict_proba().max(axis=1)
        assert [float(row["refal_probability"]) for row in rows] == pytest.approx(sure, abs=1e-4)
    else:
        assert "refal_probability" not in rows[0]


@pytest.mark.parametrize("mark", ["NA", "N/A", "?"])
def test_unlabelled_may_be_spelt_in_several_ways(refal, mark):
    save("q.csv", [word or mark for word in WORDS])
    assert refal("suggest q.csv") == refal("suggest p.csv")


def test_a_label_typed_in_another_case_is_no_new_class(refal):
    save("q.csv", [*WORDS[:39], " Spam"])
    assert refal("suggest q.csv --strategy alhs-svm")[0] == refal("suggest p.csv --strategy alhs-svm")[0]


def test_lines_count_empty_rows_and_identifiers_stay_text(refal):
    save("q.csv", WORDS, score=[f"=cmd{i}" for i in range(40)])
    Path("q.csv").write_text(Path("q.csv").read_text().replace("\n", "\n\n"))
    rows, _ = refal("suggest q.csv --id score")
    assert list(rows[0]) == ["row", "line", "id_score", "predicted", "score"]
    assert len(rows) == 10
    for row in rows:
        assert (int(row["line"]), row["id_score"]) == (2 * int(row["row"]) + 1, f"'=cmd{int(row['row']) - 1}")


def test_our_own_columns_change_nothing_when_given_back(refal):
    expected, _ = refal("suggest p.csv -o ranked.csv")
    ranked = pd.read_csv("ranked.csv").dropna(subset="refal_rank").sort_values("refal_rank")
    assert (ranked.index + 1).tolist() == [int(row["row"]) for row in expected]
    refal("predict ranked.csv -o predicted.csv")
    assert refal("suggest ranked.csv")[0] == refal("suggest predicted.csv")[0] == expected
    assert len(refal("suggest p.csv -o -")[0]) == 40


@pytest.mark.parametrize("labels", [[None] * 40, ["spam"] + [None] * 39])
def test_before_two_classes_rows_are_suggested_but_not_predicted(refal, labels):
    save("q.csv", labels)
    rows, err = refal("suggest q.csv -k 3 --strategy uncertain")
    assert [row["predicted"] for row in rows] == [""] * 3
    assert "Cold start" in err
    assert "two classes" in refal("predict q.csv -o out.csv", 2)[1]
    assert not Path("out.csv").exists()


def test_few_rows_or_none_may_be_left(refal):
    rows, err = refal("suggest p.csv -k 50")
    assert (len(rows), "Only 26" in err) == (26, True)
    save("q.csv", T)
    rows, err = refal("suggest q.csv")
    assert (rows, "Every row is labelled" in err, "Accuracy is probably" in err) == ([], True, True)


@pytest.mark.parametrize("classes", ["", "--classes ham,spam"])
def test_a_skipped_row_is_neither_asked_nor_a_class(refal, classes):
    save("q.csv", [WORDS[0], "Unsure", *WORDS[2:]])
    rows, _ = refal(f"suggest q.csv -k 40 --skip unsure --strategy alhs-svm {classes}")
    assert {int(row["row"]) - 1 for row in rows} == {row for row in range(2, 40) if row % 3}
    rows, _ = refal(f"predict q.csv --skip unsure {classes}")
    assert {row["refal_predicted"] for row in rows} == {"ham", "spam"}


def test_a_second_file_is_matched_by_name_and_its_labels_are_only_compared(refal):
    predicted = ActiveLearner(X, WORDS).predict(X[:3] + 1).tolist()
    labels = [None, {"ham": "spam", "spam": "ham"}[predicted[1]], predicted[2]]
    pd.DataFrame({"b": X[:3, 1] + 1, "label": labels, "a": X[:3, 0] + 1}).to_csv("z.csv", index=False)
    rows, err = refal("predict p.csv --on z.csv")
    assert [row["refal_predicted"] for row in rows] == predicted
    assert [row["refal_doubt"] for row in rows] == ["", "1", ""]
    assert "disagrees with: 1." in err
    assert err.splitlines()[-1].split() == ["2", labels[1], predicted[1]]


def test_a_labelled_second_file_is_counted(refal):
    save("q.csv", ["ham"] * 15 + ["spam"] * 15, np.c_[np.r_[0:15, 40:55], np.arange(30) % 3])
    labels = ["ham"] * 5 + ["spam"] * 2 + ["eggs", "unsure", None] + ["spam"] * 3 + ["ham"]
    save("z.csv", labels, np.c_[[7] * 10 + [47] * 4, [1] * 14])
    rows, err = refal("predict q.csv --on z.csv --skip unsure")
    low, high = stats.binomtest(8, 12).proportion_ci(0.9, "wilson")
    assert f"12 labelled rows of z.csv, accuracy is 66.7% ({low:.0%} to {high:.0%})" in err
    assert "Always answering ham would score 50.0%" in err
    lines = [" ".join(line.split()) for line in err.partition("Counted")[2].splitlines()]

    def share(right, total):
        low, high = stats.binomtest(right, total).proportion_ci(0.9, "wilson")
        return f"{right / total:.0%} ({low:.0%} to {high:.0%})"

    assert lines[2] == f"eggs {share(0, 1)} never predicted"
    assert lines[3:5] == [f"ham {share(5, 6)} {share(5, 8)}", f"spam {share(3, 5)} {share(3, 4)}"]
    assert lines[5:9] == ["label \\ predicted eggs ham spam", "eggs 0 1 0", "ham 0 5 1", "spam 0 2 3"]
    assert [i for i, row in enumerate(rows) if row["refal_doubt"]] == [5, 6, 7, 13]
    assert rows[7]["refal_doubt"] == "1"


def test_of_many_classes_the_commonest_mistakes_are_listed(refal):
    kinds = np.arange(80) % 16
    table, names = np.c_[kinds % 4, kinds // 4] + np.arange(80)[:, None] / 1000, [f"k{i}" for i in kinds]
    save("q.csv", names, table)
    save("z.csv", ["k1", *names[1:16], "k1", "k5", *names[18:]], table)
    lines = refal("predict q.csv --on z.csv")[1].partition("commonest mistakes:")[2].splitlines()
    assert [line.split() for line in lines[2:4]] == [["k1", "k0", "2"], ["k5", "k1", "1"]]


@each_command
def test_a_slip_is_ranked_first_and_named_by_row_and_identifier(refal, command):
    labels = ["ham"] * 20 + ["spam"] * 20
    labels[7] = "spam"
    save("q.csv", labels, np.c_[np.r_[0:20, 40:60], np.arange(40) % 3], mail=[f"m{i}" for i in range(40)])
    Path("q.csv").write_text(Path("q.csv").read_text().replace("\n", "\n\n"))
    rows, err = refal(f"{command} q.csv --id mail -o -")
    assert [row["refal_doubt"] for row in rows] == [""] * 7 + ["1"] + [""] * 32
    assert command == "suggest" or err.splitlines()[-1].split() == ["8", "m7", "spam", "ham"]


def test_predictions_are_kept_if_a_fold_cannot_be_fitted(refal, monkeypatch):
    def fail(*_):
        raise ConvergenceError("No.")

    monkeypatch.setattr(WithoutFold, "fit", fail)
    save("q.csv", T)
    rows, err = refal("predict q.csv --strategy uncertain")
    assert (len(rows), "could not be estimated" in err, "could not be checked" in err) == (40, True, True)


def test_a_limit_on_the_pool_names_the_option_that_lifts_it(refal):
    save("q.csv", ["a", "b"] + [""] * 10_001, np.random.default_rng(0).normal(size=(10_003, 2)))
    assert "Add --max-pool 10000 to" in refal("suggest q.csv --strategy klr-bmal", 2)[1]
    assert "sample of 50" in refal("suggest q.csv --strategy klr-bmal --max-pool 50")[1]


def test_the_limit_on_labels_names_a_strategy_without_one(refal):
    save("q.csv", [0, 1] * 5001, np.random.default_rng(0).normal(size=(10_002, 2)))
    assert "or --strategy uncertain" in refal("predict q.csv", 2)[1]


@each_command
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("p.csv --strategy dual", "earlier queries"),
        ("p.csv --strategy iwal", "earlier queries"),
        ("p.csv --strategy fishr", "--strategy"),
        ("p.csv --seed -1", "--seed"),
        ("p.csv --strategy uncertain --max-pool 5", "leave out --max-pool"),
        ("p.csv --output p.csv", "never overwritten"),
        ("three.csv --strategy alhs-svm", "'eggs' (1), 'ham' (6), 'spam' (7)"),
        ("many.csv", "--label"),
    ],
)
def test_bad_input_is_explained_and_nothing_is_written(refal, command, options, message):
    save("three.csv", ["eggs", *WORDS[1:]])
    save("many.csv", range(40))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in refal(f"{command} --output new.csv {options}", 2)[1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@each_command
def test_an_interruption_leaves_no_file(refal, monkeypatch, command):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(ActiveLearner, "assess", interrupt)
    assert refal(f"{command} p.csv -o new.csv", 130)[1].endswith("refal: interrupted\n")
    assert not Path("new.csv").exists()


@each_command
def test_help_has_an_example(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert f"\n  refal {command} mail.csv" in capsys.readouterr().out


def follow(refal, commands, key, column, truth):
    """Run the tutorial's commands, and label each ranked file as its reader would."""
    for line in "".join(commands).splitlines():
        refal(line.removeprefix("refal "))
        if " suggest " in line:
            sheet = pd.read_csv(output := line.split()[-1], dtype=str)
            sheet = sheet.sort_values("refal_rank", kind="stable")
            sheet[column] = sheet[column].where(sheet["refal_rank"].isna(), sheet[key].map(truth))
            sheet.to_csv(output, index=False)


def test_the_tutorials_five_rounds_learn_a_real_table(refal):
    table = pd.read_csv(ROOT / "validation" / "data" / "wdbc.csv")
    table.insert(0, "case", [f"case-{row}" for row in table.index])
    truth = dict(zip(table["case"], table.pop("label").map({0: "benign", 1: "malignant"}), strict=True))
    table.assign(diagnosis="").to_csv("tumours.csv", index=False)
    follow(refal, pages.blocks(TUTORIAL, "sh")[:3], "case", "diagnosis", truth)
    for name, labels in (("predicted.csv", 50), ("other.csv", 0)):
        result = pd.read_csv(name)
        assert result["diagnosis"].count() == labels
        assert (result["refal_predicted"] == result["case"].map(truth)).mean() > 0.93


def test_embeddings_survive_sorting(refal):
    kinds = np.arange(90) % 3
    np.save(
        "embeddings.npy", np.eye(3).repeat(8, 1)[kinds] + np.random.default_rng(0).normal(0, 0.2, (90, 24))
    )
    truth = {f"{row}.jpg": ("cat", "dog", "owl")[kind] for row, kind in enumerate(kinds)}
    pd.DataFrame({"photo": list(truth), "animal": ""}).to_csv("photos.csv", index=False)
    options = "--label animal --features embeddings.npy --output"
    commands = (
        f"refal suggest photos.csv {options} sorted.csv\nrefal predict sorted.csv {options} animals.csv"
    )
    follow(refal, commands, "photo", "animal", truth)
    result = pd.read_csv("animals.csv")
    assert dict(zip(result["photo"], result["refal_predicted"], strict=True)) == truth


def piping(monkeypatch, refal, command, work, truth, answers):
    """Run `refal label` once for each answer, since only the file says which row it was for."""
    for _ in range(answers):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{truth[0]}\n".encode())))
        refal(command.removeprefix("refal "))
        sheet = pd.read_csv(work, dtype=str)
        column = "relevant" if "relevant" in sheet else "label"
        sheet[column] = sheet[column].where(sheet[column].isna(), truth)
        sheet.to_csv(work, index=False)


def test_the_tutorials_texts_end_in_a_model_for_new_ones(refal, monkeypatch):
    column, themes = texts(120, 0)
    truth = np.where(themes == "sea", "spam", "ham")
    pd.DataFrame({"body": column[:80]}).to_csv("mail.csv", index=False)
    pd.DataFrame({"body": column[80:]}).to_csv("new-mail.csv", index=False)
    label, *predict = pages.blocks(TUTORIAL, "sh")[3].splitlines()
    piping(monkeypatch, refal, label, "work.csv", truth[:80], 12)
    follow(refal, ["\n".join(predict)], None, None, None)
    assert (pd.read_csv("new-sorted.csv")["refal_predicted"] == truth[80:]).mean() > 0.9


def test_the_screening_job_finds_the_rare_papers(refal, monkeypatch):
    column, themes = texts(200, 0)
    kept = np.flatnonzero((themes == "farm") | (np.arange(200) < 16))
    truth = np.where(themes[kept] == "sea", "yes", "no")
    papers = pd.DataFrame({"title": "A study of things", "abstract": column, "relevant": ""})
    papers.iloc[kept].to_csv("papers.csv", index=False)
    (command,) = [block for block in pages.blocks(TUTORIAL, "sh") if "papers.csv" in block]
    piping(monkeypatch, refal, command, "screened.csv", truth, 20)
    assert (pd.read_csv("screened.csv")["relevant"] == "yes").sum() == (truth == "yes").sum() > 4


def test_the_tutorials_python_does_what_it_says(refal):
    names = pages.run(TUTORIAL)
    assert names["actions"][-4:] == ["skip", "tell", "correct", "retract"]
    assert names["recent"].min() >= 500
    assert names["tomorrow"].ask(5).rows.tolist() == names["learner"].ask(5).rows.tolist()
    assert np.mean(names["predicted"] == names["truth"]) > 0.95
    for field in json.loads(Path("learner.json").read_text()):
        assert f"`{field}`" in pages.read(TUTORIAL)
