import datetime
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import refal
from refal import ActiveLearner, experiment
from refal.cli import main
from refal.errors import InputError
from refal.files import Settings, read
from refal.kernel_settings import KernelSettings
from refal.plain_kernels import PER_FEATURE
from refal.tables.dataframes import encode_like, encode_table

RNG = np.random.default_rng(0)
TOPICS = {"pets": ["cat", "dog", "purrs", "barks", "fur"], "money": ["bank", "loan", "pays", "owes", "cash"]}
Y = np.array(["pets", "money"] * 30)
TEXTS = [" ".join(RNG.choice([*TOPICS[y], "the", "my"], 8)) for y in Y]
COLUMNS = {
    "id": list(range(100, 160)),
    "size": [None if i % 7 == 0 else i % 5 / 4 for i in range(60)],
    "count": [None if i % 9 == 0 else i % 4 for i in range(60)],
    "hue": ["red", "Blue", None, "blue"] * 15,
    "paid": [True, False, False] * 20,
    "seen": [True, None, False] * 20,
    "day": [None, *(datetime.datetime(2024, 1, 1 + i % 5) for i in range(59))],
    "price": [Decimal(i % 3) / 2 for i in range(60)],
    "message": [None, *TEXTS[1:]],
}
NUMERIC = {"row": np.arange(60), "x": RNG.normal(size=60), "flag": Y == "pets"}


def polars(columns):
    return pytest.importorskip("polars").DataFrame(columns)


def arrow(columns):
    return pytest.importorskip("pyarrow").table(columns)


def arrow_dictionaries(columns):
    table = arrow(columns)
    return arrow({n: table[n].dictionary_encode() if n in ("hue", "count") else table[n] for n in columns})


def nullable(columns):
    return pd.DataFrame(columns).convert_dtypes().astype({"hue": "category"})


LIBRARIES = [dict, pd.DataFrame, polars, arrow]


@pytest.mark.parametrize("make", [*LIBRARIES, nullable, arrow_dictionaries])
def test_a_frame_gives_the_rows_of_its_csv(make, tmp_path):
    with np.errstate(invalid="ignore"):  # numpy 1.24 warns as pandas spells NaN.
        pd.DataFrame(COLUMNS).to_csv(tmp_path / "t.csv", index=False)
    expected, table = read(tmp_path / "t.csv", Settings("label")), encode_table(make(COLUMNS))
    np.testing.assert_array_equal(table.X.toarray(), expected.X.toarray())
    assert table.encoder.columns == {
        **dict.fromkeys(["size", "count", "price"], "numbers"),
        **dict.fromkeys(["hue", "paid", "seen"], "categories"),
        "message": "text",
        "id": "left out: numbers the rows",
        "day": "left out: dates or times",
    }
    backwards = make({name: COLUMNS[name] for name in reversed(COLUMNS)})
    np.testing.assert_array_equal(features_like(table, backwards).toarray(), table.X.toarray())


@pytest.mark.parametrize("make", LIBRARIES)
def test_a_numeric_frame_is_read_as_its_csv_and_matched_by_name(make, tmp_path):
    pd.DataFrame(NUMERIC).to_csv(tmp_path / "t.csv", index=False)
    table, array = encode_table(make(NUMERIC)), np.column_stack([*NUMERIC.values()])
    expected = np.column_stack([NUMERIC["x"], ~NUMERIC["flag"], NUMERIC["flag"]])
    assert table.encoder == read(tmp_path / "t.csv", Settings("label")).encoder
    assert table.left_out == {"row": "numbers the rows"}
    np.testing.assert_array_equal(table.X, expected)
    for Z in (make({name: NUMERIC[name] for name in reversed(NUMERIC)}), array, pd.DataFrame(array)):
        np.testing.assert_array_equal(features_like(table, Z), expected)
    with pytest.raises(InputError, match="Z has no column 'x', 'flag'"):
        features_like(table, make({"row": [1.0]}))


def test_the_row_number_of_an_array_gets_a_notice():
    X = np.column_stack([*NUMERIC.values()])
    assert "ignore=[0]" in ActiveLearner(X).ask().notices[-1]
    assert "ignore=[0]" in str(ActiveLearner(X, Y).assess())
    assert not encode_table(X, numbers=0).notices
    assert encode_table(X, ignore=0).X.tolist() == X[:, 1:].tolist()
    assert ActiveLearner(np.eye(2)).columns == {0: "numbers", 1: "numbers"}


def test_a_categorical_of_integers_is_categories():
    frame = pd.DataFrame({"site": pd.Categorical([10, 20, 70] * 20)})
    assert encode_table(frame).X.tolist() == np.tile(np.eye(3), (20, 1)).tolist()
    assert encode_table(frame, numbers="site").X.ravel().tolist() == [10, 20, 70] * 20


def test_the_labels_are_no_feature():
    frame = pd.DataFrame({"x": NUMERIC["x"], "label": Y, "kind": Y, "refal_rank": 1})
    columns = ActiveLearner(frame, frame["kind"]).columns
    assert columns == {"x": "numbers", "label": "left out: the labels", "kind": "left out: the labels"}


def test_times_are_seconds_in_any_unit():
    def frame(unit):
        seconds = np.array([60, 180, 60])
        when, took = (seconds.astype(f"{kind}8[s]").astype(f"{kind}8[{unit}]") for kind in "Mm")
        return pd.DataFrame({"when": when, "took": took})

    table = encode_table(frame("us"), numbers="when")
    assert table.X.tolist() == features_like(table, frame("ns")).tolist() == [[60, 60], [180, 180], [60, 60]]
    table = encode_table(frame("us"), categories=["when", "took"])
    assert features_like(table, frame("ns")).tolist() == [[1, 0, 1, 0], [0, 1, 0, 1], [1, 0, 1, 0]]


@pytest.mark.parametrize("make", [list, tuple, np.array, pd.Series])
def test_a_list_of_strings_is_a_table(make):
    learner = ActiveLearner(make(TEXTS), [*Y[:6], *[None] * 54])
    assert learner.columns == {"text": "text"}
    assert learner.predict(make(["my dog barks", "a bank loan"])).tolist() == ["pets", "money"]
    assert learner.predict([]).shape == (0,)
    with pytest.raises(InputError, match="a list of strings"):
        learner.predict("my dog")


def test_rows_without_names_are_matched_by_position():
    table = encode_table({"id": [1, 2, 3], "hue": ["a", "b", "a"], "x": [1, None, 7]})
    assert features_like(table, [[9, "b", None]]).tolist() == [[0, 1, 4]]
    with pytest.raises(InputError, match="the columns id, hue, x"):
        features_like(table, [["b", 2]])


def test_a_query_has_the_frames_index():
    frame = pd.DataFrame(COLUMNS, index=[f"r{i}" for i in range(60)])
    query = ActiveLearner(frame).ask(3)
    assert query.index.tolist() == [f"r{row}" for row in query.rows]
    query = ActiveLearner(TEXTS).ask(3)
    assert query.index.tolist() == query.rows.tolist()


@pytest.mark.parametrize(
    ("X", "settings"),
    [
        (TEXTS, {}),
        (pd.DataFrame(COLUMNS), {"categories": "count", "ignore": ["hue"]}),
        (pd.DataFrame(COLUMNS | {"by": [1] * 6 + [None] * 54}), {}),
        (np.column_stack([*NUMERIC.values()]), {"ignore": 0}),
    ],
)
def test_a_saved_learner_reads_its_table_as_before(X, settings, tmp_path):
    learner, path = ActiveLearner(X, [*Y[:6], *[None] * 54], **settings), tmp_path / "learner.json"
    learner.save(path)
    back = ActiveLearner.load(path, X)
    assert back.columns == learner.columns
    np.testing.assert_array_equal(back.decision_function(X), learner.decision_function(X))
    with pytest.raises(InputError, match="not the table"):
        ActiveLearner.load(path, X[::-1])


def test_a_learner_that_was_saved_without_columns_keeps_them_all(tmp_path):
    path, frame = tmp_path / "learner.json", pd.DataFrame(NUMERIC).astype({"row": str})
    ActiveLearner(np.column_stack([*NUMERIC.values()]), Y).save(path)
    path.write_text(json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "columns"}))
    assert ActiveLearner.load(path, frame).columns == dict.fromkeys(NUMERIC, "numbers")


def test_a_learner_that_was_saved_with_times_in_their_own_unit_opens(tmp_path):
    counts = np.arange(60).reshape(60, 1)
    ActiveLearner(counts, Y).save(tmp_path / "learner.json")
    assert ActiveLearner.load(tmp_path / "learner.json", counts.astype("m8[ms]")).labels == dict(enumerate(Y))


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        (COLUMNS, {"text": "body"}, "no column 'body'; give text one of: id, size"),
        (COLUMNS, {"id": "hue", "text": "hue"}, "both id and text"),
        ({"hue": ["red"]}, {"numbers": "hue"}, r"left out are hue \(no numbers\)"),
        (COLUMNS, {"decimal": ","}, "decimal must be one of"),
        ({"a": [1, 2], "b": ["x"]}, {}, "1 to 2 rows"),
        ({"a": "text"}, {}, r"X\['a'\] is no column"),
        ({"a": [[0.5, 1], [2, 3, 4]], "b": ["x", "x"]}, {}, "row 1 .*'a': the vector has 3"),
        ({"a": ["1,234", "5"]}, {}, "decimal='point'"),
        (pd.DataFrame({"a": ["x"]})[:0], {}, "no rows"),
        (["", " "], {}, "no features"),
        (scipy.sparse.eye(3), {"ignore": 0}, "sparse"),
    ],
)
def test_a_fault_is_named(X, settings, message):
    with pytest.raises(InputError, match=message):
        ActiveLearner(X, **settings)


def test_a_lazy_frame_is_refused():
    with pytest.raises(InputError, match="collect"):
        ActiveLearner(polars(COLUMNS).lazy())


def test_the_papers_kernel_leaves_text_alone_and_counts_a_block_as_one_feature():
    table = encode_table({"x": NUMERIC["x"] * 50 + 1000, "message": TEXTS})
    kernel = KernelSettings("rbf", PER_FEATURE).build(table.X, "standard", text=table.text)
    points, rows = kernel.transform(table.X), table.X.toarray()
    rows[:, 0] /= rows[:, 0].std()
    expected = np.exp(-((rows[:, None] - rows) ** 2).sum(axis=2) / 3)
    np.testing.assert_allclose(kernel.between(points, points), expected, atol=1e-12)


@pytest.mark.parametrize("name", refal.strategies.NAMES)
def test_every_strategy_learns_from_text(name):
    # A TSVM imposes the labels' class shares on the pool, so most labels come from the even start.
    curves = experiment.run(TEXTS, Y, [name], experiment.Protocol(budget=2, batch=2, start=16), repeats=1)
    assert curves.at(name, 2)[0] > 0.9


def test_an_experiment_takes_the_same_overrules():
    frame, protocol = {"x": NUMERIC["x"], "message": TEXTS}, experiment.Protocol(budget=4, batch=4)
    ignoring = experiment.run(frame, Y, ["svm-al"], protocol, repeats=2, ignore="message")
    without = experiment.run(NUMERIC["x"][:, None], Y, ["svm-al"], protocol, repeats=2)
    np.testing.assert_array_equal(ignoring.scores["svm-al"], without.scores["svm-al"])


def test_an_outlying_cell_is_named_as_its_user_knows_it(tmp_path, capsys):
    frame = pd.DataFrame({"hue": COLUMNS["hue"], "age": [*NUMERIC["x"][:59], 99999]})
    assert "Row 59 (counted from 0), column 'age' is 99999" in " ".join(ActiveLearner(frame).ask().notices)
    frame.to_csv(tmp_path / "t.csv", index=False)
    main(["suggest", str(tmp_path / "t.csv"), "--label", "label"])
    assert "Row 60 (line 61), column 'age' is 99999" in capsys.readouterr().err


def test_suggest_shows_the_start_of_each_text_harmlessly(tmp_path, capsys):
    pd.DataFrame({"body": [f"=1+1\x1b[2J\r\n{text * 4}" for text in TEXTS]}).to_csv(
        tmp_path / "t.csv", index=False
    )
    main(["suggest", str(tmp_path / "t.csv"), "--label", "label", "-k", "1"])
    header, row = (line.split(",") for line in capsys.readouterr().out.splitlines())
    assert (header[-1], row[-1]) == ("text", f"'=1+1\\x1b[2J {(TEXTS[int(row[0]) - 1] * 4)[:70]}…")


def features_like(first, Z):
    return encode_like(first, Z).X


def test_one_column_may_serve_two_features_whose_names_differ_in_case():
    first = encode_table({"Age": [1.5, None, 3], "age": [4.5, 5, 9]})
    assert features_like(first, {"age": [7.0]}).tolist() == [[7, 7]]
