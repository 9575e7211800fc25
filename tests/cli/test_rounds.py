"""`--find`, and the columns that keep its rounds."""

import numpy as np
import pandas as pd
import pytest

from refal import ActiveLearner, strategy
from refal.cli.labelling import draw_cell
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
    assert table.refal_draw.dropna().to_dict() == {row: draw_cell(j, 300) for row, j in learner.draws.items()}


def test_sorting_and_part_answers_and_reruns_leave_each_draw_as_it_was(refal):
    table, summary = screen(refal, 6)
    assert "The ranking has run dry" in summary
    assert "more draws" in summary
    unanswered = table[table.refal_draw.str.startswith("drawn") & table.refal_rank.notna()].id[:5]
    table.loc[unanswered.index, "label"] = None
    table.sort_values("b").to_csv("part.csv", index=False)
    for name, k in [("few", 10), ("again", 10), ("many", 40)]:
        refal(f"suggest part.csv --find yes -k {k} -o {name}.csv")
    few, again, many = (pd.read_csv(f"{name}.csv", index_col="id") for name in ("few", "again", "many"))
    assert few.equals(again)
    assert few.refal_rank[unanswered].notna().all()
    before, few_draws, many_draws = (
        set(t.refal_draw.dropna().items()) for t in (table.set_index("id"), few, many)
    )
    assert before < few_draws < many_draws
    assert "only if you label them in a table" in refal("suggest part.csv --find yes")[1]


def test_rows_that_are_removed_start_the_bound_again(refal):
    table, _ = screen(refal, 8)
    table.drop(table.index[table.label.isna()][:50]).to_csv("fewer.csv", index=False)
    _, summary = refal("suggest fewer.csv --find yes")
    assert "starts again" in summary
    assert f"at least {100 * 10 // 60}%" in summary


@pytest.mark.parametrize("cell", ["7", "drawn 1 in 3 rows", "drawn 9 in 3 rows"])
def test_a_damaged_record_of_draws_is_refused(refal, cell):
    save("bad.csv", ["yes", "no", None], X[:3], refal_draw=["drawn 1 in 3 rows", cell, ""])
    assert "line 3, column 1 ('refal_draw')" in refal("suggest bad.csv --find yes", status=2)[1]


def test_another_command_or_target_keeps_the_rounds_and_the_draws(refal):
    table, _ = screen(refal, 6)
    refal("predict 6.csv -o kept.csv")
    assert pd.read_csv("kept.csv", dtype=str).refal_round.equals(table.refal_round)
    assert pd.read_csv("kept.csv", dtype=str).refal_draw.equals(table.refal_draw)
    refal("suggest kept.csv --find no -o other.csv")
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


def test_rounds_without_draws_prove_nothing(refal):
    table, _ = screen(refal, 6)
    table.drop(columns="refal_draw").to_csv("bare.csv", index=False)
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
