"""`add_rows`, and `load` with a longer table, against a new learner on that table."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from refal import ActiveLearner, InputError, strategy
from refal.strategies import NAMES
from refal.tables.dataframes import encode_table
from tests.reference import blobs

X, TRUTH = blobs(3, 60)
X[40:] *= 2  # So the scaling must change.
WORDS = np.random.default_rng(0).choice(["red fox", "old barn", "wet road", "tall tree"], (60, 4))
TEXTS = [f"We saw a {', a '.join(row)}{' and a zebra' * (i >= 40)}." for i, row in enumerate(WORDS)]
# The later rows bring a category, terms, a fraction and the first gap.
COLUMNS = {
    "size": X[:, 0].tolist(),
    "count": [*(np.arange(40) % 7).tolist(), None, 2.5, *[30] * 18],
    "town": ["Oslo", "Rome"] * 20 + ["Lima"] * 20,
    "note": TEXTS,
}


def cut(kind, columns=COLUMNS):
    def part(rows):
        return kind({title: cells[rows] for title, cells in columns.items()})

    return part


def polars(columns):
    return pl.DataFrame(columns, strict=False)


TABLES = {
    "array": X.__getitem__,
    "lists": X.tolist().__getitem__,
    "sparse": lambda rows: sparse.coo_matrix(X[rows]),
    "texts": TEXTS.__getitem__,
    "series": pd.Series(TEXTS, range(100, 160)).iloc.__getitem__,
    "pandas": lambda rows: cut(pd.DataFrame)(rows).set_axis(range(100, 160)[rows]),
    "numbers, then a gap": lambda rows: TABLES["pandas"](rows)[["size", "count"]],
    "dict": cut(dict),
    "dict of arrays": cut(dict, {"a": X[:, 0], "b": X[:, 1]}),
    "polars": cut(polars),
    "pyarrow": cut(pa.table),
}


def begun(table, **options):
    learner = ActiveLearner(table, seed=2, **options)
    learner.tell(range(10), TRUTH[:10])
    learner.skip(10)
    learner.tell(11, TRUTH[11])
    return learner


def outcome(learner):
    query = learner.ask(5)
    records = learner.labels, learner.history, learner.columns
    return records, list(query.index), query.scores.tolist(), learner.decision_function().tolist()


def both_ways(first, later, whole, path, **options):
    learner = begun(first, **options)
    learner.save(path / "learner.json")
    learner.add_rows(later)
    loaded = ActiveLearner.load(path / "learner.json", first)
    loaded.add_rows(later)
    expected = outcome(begun(whole, **options))
    assert outcome(loaded) == outcome(learner) == expected
    assert outcome(ActiveLearner.load(path / "learner.json", whole)) == expected
    learner.save(path / "learner.json")
    assert outcome(ActiveLearner.load(path / "learner.json", whole)) == expected


@pytest.mark.parametrize("name", NAMES)
def test_every_strategy_goes_on_as_on_the_longer_table(name, tmp_path):
    both_ways(X[:40], X[40:], X, tmp_path, strategy=name)


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table_is_encoded_afresh(kind, tmp_path):
    both_ways(*map(TABLES[kind], [slice(40), slice(40, 60), slice(60)]), tmp_path, strategy="uncertain")


@pytest.mark.parametrize(
    ("kind", "settings"), [("pandas", {"ignore": "town", "categories": ["count"]}), ("array", {"ignore": 0})]
)
def test_the_settings_of_the_columns_still_hold(kind, settings, tmp_path):
    both_ways(*map(TABLES[kind], [slice(40), slice(40, 60), slice(60)]), tmp_path, **settings)


def test_a_precomputed_kernel_grows_both_ways(tmp_path):
    K = X.round() @ X.round().T
    both_ways(K[:40, :40], K[40:], K, tmp_path, strategy=strategy("uncertain", kernel="precomputed"))
    with pytest.raises(InputError, match="needs 60"):
        begun(K[:40, :40], strategy=strategy("uncertain", kernel="precomputed")).add_rows(K[40:, :40])


@pytest.mark.parametrize("kind", [pd.DataFrame, polars, pa.table, dict])
@pytest.mark.parametrize("other", [pd.DataFrame, polars, "rows"])
def test_new_rows_may_come_in_another_form(kind, other):
    learner = begun(cut(kind)(slice(40)), strategy="uncertain")
    backwards = dict(reversed(COLUMNS.items())) | {"spare": [0] * 60}
    rows = list(zip(*COLUMNS.values(), strict=True))
    learner.add_rows([])
    learner.add_rows(rows[40:] if other == "rows" else cut(other, backwards)(slice(40, 60)))
    expected = begun(COLUMNS, strategy="uncertain")
    assert learner.decision_function().tolist() == expected.decision_function().tolist()


def test_the_column_of_the_labels_stays_out_and_new_rows_need_not_have_it():
    frame = pd.DataFrame(COLUMNS).assign(answer=TRUTH.astype(str))
    learner = ActiveLearner(frame[:40], frame["answer"][:40])
    learner.add_rows(frame[40:].drop(columns="answer"))
    assert learner.columns["answer"] == "left out: the labels"
    assert learner.ask().index[0] >= 40


def test_the_callers_later_changes_do_not_reach_the_longer_table():
    columns = cut(dict)(slice(40))
    learner = begun(columns)
    columns["size"][0] = 99.0
    learner.add_rows(cut(dict)(slice(40, 60)))
    assert outcome(learner) == outcome(begun(COLUMNS))


def test_a_table_that_came_encoded_keeps_its_encoder():
    learner = begun(encode_table(TEXTS[:40]))
    learner.add_rows(TEXTS[:3])
    assert learner.decision_function()[40:] == pytest.approx(learner.decision_function()[:3])


def test_the_rounds_of_find_start_again(tmp_path):
    learner = begun(X[:40], strategy=strategy("find", target=TRUTH[0].item()))
    rows = learner.ask(2).rows
    learner.tell(rows, TRUTH[rows])
    rounds = learner.rounds
    learner.save(tmp_path / "learner.json")
    learner.add_rows(X[40:])
    assert rounds.keys() >= set(rows)
    assert learner.rounds == ActiveLearner.load(tmp_path / "learner.json", X).rounds == {}


@pytest.mark.parametrize(
    ("kind", "Z", "message"),
    [
        ("array", X[:2, :1], "Z has 1 columns"),
        ("array", X[:2] * np.nan, "Z has NaN at row 0"),
        ("pandas", pd.DataFrame({"size": [1.0]}), "Z has no column 'count'"),
        ("pandas", [[1.0, 2]], "Give the columns size, count"),
        ("pandas", [1.0, 2, "Oslo", "A fox."], "rows as X has them"),
        ("pyarrow", [["big", 2, "Oslo", "A fox."]], "size"),
        ("texts", "A fox.", "a list of strings"),
    ],
)
def test_bad_rows_are_refused_and_change_nothing(kind, Z, message):
    learner = begun(TABLES[kind](slice(40)), strategy="uncertain")
    before = outcome(learner)
    with pytest.raises(InputError, match=message):
        learner.add_rows(Z)
    assert outcome(learner) == before


@pytest.mark.parametrize("kind", ["array", "texts", "pandas"])
def test_a_longer_table_that_begins_otherwise_is_refused(kind, tmp_path):
    begun(TABLES[kind](slice(40))).save(tmp_path / "learner.json")
    with pytest.raises(InputError, match="not the table"):
        ActiveLearner.load(tmp_path / "learner.json", TABLES[kind](slice(1, 60)))
