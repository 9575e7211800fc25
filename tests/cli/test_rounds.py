"""`--find`, and the columns that keep its rounds."""

import numpy as np
import pandas as pd
import pytest

from refal import ActiveLearner, strategy
from tests.cli.test_labelling import refal, save  # noqa: F401

# ruff: noqa: F811

RANDOM = np.random.default_rng(0)
TRUTH = np.where(np.arange(300) % 30 == 0, "yes", "no")
X = RANDOM.normal(size=(300, 2)) + 5 * (TRUTH == "yes")[:, None]


def screen(refal, rounds, truth=TRUTH, options="--find yes"):
    """Fill in the ranked rows of each file, and return the last with the last summary."""
    save("0.csv", [None] * 300, X, id=[f"r{row}" for row in range(300)])
    for number in range(rounds):
        _, summary = refal(f"suggest {number}.csv {options} -k 25 -o {number + 1}.csv")
        table = pd.read_csv(f"{number + 1}.csv", dtype=str)
        asked = table.refal_rank.notna()
        table.loc[asked, "label"] = truth[table.id[asked].str[1:].astype(int)]
        table.to_csv(f"{number + 1}.csv", index=False)
    return table, summary


@pytest.mark.parametrize(("truth", "target"), [(TRUTH, "yes"), (np.where(TRUTH == "yes", "1", "0"), "1")])
def test_a_screening_by_files_is_the_learners_however_the_file_is_sorted(refal, truth, target):
    table, _ = screen(refal, 8, truth, f"--find {target}")
    learner = ActiveLearner(
        pd.read_csv("0.csv")[["a", "b"]].to_numpy(), None, strategy("find", target=target)
    )
    for _ in range(8):
        rows = learner.ask(25).rows
        learner.tell(rows, truth[rows])
    assert table.refal_round.dropna().astype(int).to_dict() == learner.rounds
    assert set(table.refal_find.dropna()) == {target}
    table.sort_values("a").to_csv("sorted.csv", index=False)
    bound = str(learner.assess()).splitlines()[1]
    assert bound in refal(f"suggest sorted.csv --find {target}")[1]
    assert learner.assess().recall_at_least > 0.5


def test_another_command_keeps_the_rounds_and_another_target_does_not_use_them(refal):
    table, _ = screen(refal, 6)
    refal("predict 6.csv -o kept.csv")
    assert pd.read_csv("kept.csv", dtype=str).refal_round.equals(table.refal_round)
    found, unlabelled = (table.label == "no").sum(), table.label.isna().sum()
    _, summary = refal("suggest kept.csv --find no -o other.csv")
    assert f"at least {100 * found // (found + unlabelled)}%" in summary
    labelled = table.label.notna()
    assert pd.read_csv("other.csv", dtype=str).refal_round[labelled].equals(table.refal_round[labelled])


def test_rows_that_are_added_start_the_bound_again(refal):
    table, _ = screen(refal, 6)
    later = pd.DataFrame({"id": [f"n{row}" for row in range(40)], "a": X[:40, 1], "b": X[:40, 0]})
    pd.concat([table, later]).to_csv("longer.csv", index=False)
    _, summary = refal("suggest longer.csv --find yes -o again.csv")
    assert "Rows were added" in summary
    assert f"at least {100 * 10 // 200}%" in summary
    assert pd.read_csv("again.csv").refal_round.dropna().tolist() == [1] * 10
    assert "Rows were added" not in refal("suggest again.csv --find yes")[1]


def test_labels_of_unknown_round_count_as_there_from_the_start(refal):
    table, _ = screen(refal, 6)
    table.drop(columns="refal_round").to_csv("bare.csv", index=False)
    assert f"at least {100 * 10 // 160}%" in refal("suggest bare.csv --find yes")[1]


@pytest.mark.parametrize("labelled", [range(1, 30), range(30), range(120)])
def test_the_default_mentions_find_where_a_class_is_rare(refal, labelled):
    save("rare.csv", [TRUTH[row] if row in labelled else None for row in range(300)], X)
    assert "--find LABEL" in refal("suggest rare.csv")[1]
    assert "--find" not in refal("suggest rare.csv --strategy uncertain")[1]


def test_even_classes_get_no_such_mention(refal):
    save("even.csv", [["a", "b"][int(X[row, 0] > 0)] if row < 60 else None for row in range(300)], X)
    assert "--find" not in refal("suggest even.csv")[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--find yes --strategy uncertain", "leave out --strategy"),
        ("--strategy find", "give --find LABEL"),
        ("--find ' '", "is no class"),
        ("--find unsure --skip unsure", "is no class"),
        ("--find yse --classes yes,no", "Did you mean 'yes'"),
        ("--find yes", "line 3, column 1 ('refal_round'): 'soon' is no round"),
    ],
)
def test_refusals(refal, options, message):
    save("bad.csv", ["yes", "no", None], X[:3], refal_round=["1", "soon", ""])
    assert message in refal(f"suggest bad.csv {options}", status=2)[1]
