import csv

import numpy as np
import pytest

from refal import ActiveLearner, load_model
from refal._numerics.arrays import dense
from refal.files import Settings, read, read_like

RNG = np.random.default_rng(0)
FIRST, LAST = ["Ann", "Bo", "Carlos", "Dina", "Eve", "Femi"], ["Ng", "Olsen", "Park", "Quist", "Rao"]
NAMES = [f"{first} {last}" for first in FIRST for last in LAST]
PEOPLE = [
    f"{name}{a}" for name, a in zip(NAMES, "abcdefghijklmnopqrstuvwxyzåäöü", strict=True)
]  # Whose surnames vary.


def strings(words, length, space=" "):
    return [space.join(RNG.choice(list(words), length)) for _ in range(30)]


ENGLISH = ["the", "parcel", "was", "late", "and", "broken", "please", "send", "another", "one"]
SENTENCES = strings(ENGLISH, 7)


@pytest.fixture
def save(tmp_path):
    def write(columns, name="t.csv"):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([[*columns], *zip(*columns.values(), strict=True)])
        return tmp_path / name

    return write


@pytest.fixture
def load(save):
    def beside_a_number(name, cells, labels=None, **settings):
        columns = {name: cells, "x": np.arange(len(cells)) % 3 * 2, "label": labels or [""] * len(cells)}
        return read(save(columns), Settings(**settings))

    return beside_a_number


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("a", SENTENCES, "text"),
        ("a", SENTENCES * 5, "text"),
        ("a", SENTENCES[:2], "text"),
        ("a", SENTENCES[:10] + [""] * 20, "text"),
        ("a", [each.upper() for each in SENTENCES], "text"),
        ("a", [f"2024-01-05 {each}" for each in SENTENCES], "text"),
        ("name", SENTENCES, "text"),
        ("a", strings(ENGLISH, 3), "text"),
        ("title", [each.title() for each in strings(ENGLISH, 3)], "text"),
        ("a", strings("味道不错送得很快太咸了", 9, ""), "text"),
        ("a", strings(["อาหาร", "อร่อย", "มาก", "ส่ง", "เร็ว"], 8, ""), "text"),
        ("a", strings(["الطعام", "لذيذ", "جدا", "سريع", "بارد"], 4), "text"),
        ("a", SENTENCES[:4] * 10, "categories"),
        ("a", NAMES * 4, "categories"),
        ("a", SENTENCES[:2] + [""] * 40, "text"),
        ("a", PEOPLE[:2] + [""] * 40, "left out: notes"),
        ("a", PEOPLE, "left out: identifier"),
        ("a", [f"{name}, Mr. John" for name in PEOPLE], "left out: identifier"),
        ("user_name", [name.lower() for name in PEOPLE], "left out: identifier"),
        ("name", [f"{FIRST[i % 6].upper()} SHOP {1000 + 7 * i}" for i in range(30)], "text"),
        ("a", [f"Patient {i}" for i in range(30)], "left out: identifier"),
        ("a", ["0", "1", "2-10", ">10"] * 8, "categories"),
        ("authors", [f"{name}; Li Wu; Al Day" for name in NAMES], "left out: identifier"),
        ("a", [a + b + "明" for a in "王李张刘陈杨" for b in "小大志国文"], "left out: identifier"),
        ("a", [f"{i} {name} Street" for i, name in enumerate(PEOPLE)], "left out: identifier"),
        ("a", [f"{each}.pdf" for each in SENTENCES], "left out: identifier"),
        (
            "a",
            [f"https://example.org/{each.replace(' ', '-')}" for each in SENTENCES],
            "left out: identifier",
        ),
        ("a", [f"{i} May 2024 at 10:00 pm" for i in range(1, 30)], "left out: dates or times"),
        ("a", [*range(100, 900, 20), *[f"PC {i}" for i in range(9)] * 2], "numbers"),
    ],
)
def test_what_a_column_of_words_is(load, name, cells, kind):
    assert load(name, cells).encoder.columns[name] == kind


def test_settings_overrule_text(load):
    assert load("a", NAMES, text=["a"]).encoder.columns["a"] == "text"
    assert load("a", SENTENCES, id=["a"]).identifiers == {"a": SENTENCES}
    assert load("a", SENTENCES, ignore=["a"]).X.shape == (30, 1)


@pytest.mark.parametrize("more", [{}, {"body": SENTENCES[:17]}], ids=["dense", "sparse"])
def test_a_cell_among_numbers_keeps_its_number_its_word_or_that_it_is_empty(save, more):
    numbers = [i * i for i in range(11)]
    first = read(
        save({"p": [*numbers, "<0.05", "<0.05", "1-2", "inf", "", "NA"], "x": [0] * 17} | more),
        Settings("label"),
    )
    word, empty = [25, 1, 0], [25, 0, 1]
    assert dense(first.X)[:, :3].tolist() == [[n, 0, 0] for n in numbers] + [word] * 2 + [empty] * 4
    assert "Other words among numbers, read as empty: p (2, first '1-2' in line 15)." in first.notes
    second = read_like(first, save({"p": [7, "<0.05", "new", ""], "x": [0] * 4, "body": "abcd"}, "u.csv"))
    assert dense(second.X)[:, :3].tolist() == [[7, 0, 0], word, empty, empty]


def test_a_number_or_nothing_is_not_filled_to_a_constant(load):
    assert load("flag", [1, ""] * 5).X[:, :2].tolist() == [[1, 0], [1, 1]] * 5


@pytest.mark.parametrize(
    ("cells", "settings", "groups"),
    [
        (["AA", "Aa", "aa"] * 10, {}, [0, 1, 2] * 10),
        (["1.1", "1.10", "1.2"] * 10, {"categories": ["a"]}, [0, 1, 2] * 10),
        (["Paris", "Oslo", " Oslo "] * 10 + ["paris"], {}, [0, 1, 1] * 10 + [0]),
    ],
)
def test_common_spellings_stay_apart_and_a_stray_one_joins(load, cells, settings, groups):
    one_hot = load("a", cells, **settings).X[:, :-1]
    np.testing.assert_array_equal(one_hot @ one_hot.T, np.equal.outer(groups, groups))


def test_of_many_names_those_that_repeat_are_levels(load):
    table = load("cabin", [f"t{i % 150}" for i in range(200)])
    assert set(table.encoder.features[0].levels) == {f"t{i}" for i in range(50)}


def test_a_note_on_the_labels_is_left_out_but_a_rare_flag_stays(load):
    labels = ["a", "b"] * 50 + [""] * 500
    table = load("reason", ["off", "on"] * 50 + ["unclear"] + [""] * 499, labels)
    assert table.encoder.left_out == {"reason": "filled only in labelled rows"}
    assert "--categories 'reason'" in table.notes[-1]
    assert not load("flag", ["x"] * 75 + [""] * 510 + ["x"] * 15, labels).encoder.left_out


def test_text_columns_join_into_one_document_after_the_others(save):
    split = read(
        save({"a": SENTENCES, "x": [5, 0, 7] * 10, "b": ["NA", *SENTENCES[:0:-1]]}), Settings("label")
    )
    joined = [SENTENCES[0], *(f"{a} {b}" for a, b in zip(SENTENCES[1:], SENTENCES[:0:-1], strict=True))]
    whole = read(save({"a": joined}), Settings("label"))
    assert split.encoded.text.words.start == 1
    np.testing.assert_array_equal(split.X.toarray(), np.column_stack([[5, 0, 7] * 10, whole.X.toarray()]))


def test_many_categories_are_used_and_stay_sparse(load):
    X = load("town", ["", *(f"t{i % 165:03}" for i in range(660))]).X
    assert X.shape == (661, 166)
    np.testing.assert_array_equal(X[1:, :165].toarray(), np.tile(np.eye(165), (4, 1)))
    assert X.nnz == 660 + 440


def test_a_column_that_no_unlabelled_row_fills_is_left_out_at_any_stage(load):
    for unlabelled in (1, 9, 50):
        table = load("lead_time", [2.5, 7.1] * 10 + [""] * unlabelled, ["a", "b"] * 10 + [""] * unlabelled)
        assert table.encoder.left_out == {"lead_time": "filled only in labelled rows"}


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        ([" 4,825.18 ", " -   ", " (3.00)", " 9.00 "], [4825.18, 0, -3, 9], "Dashes read as 0"),
        ([" $1,200.00 ", " $-   ", " $(1,310.50)", "$8"], [1200, 0, -1310.5, 8], "Dashes read as 0"),
        (["7 €", "- €", "2 €", "9 €"], [7, 0, 2, 9], "Dashes read as 0"),
        (["7", "-", "2", "9"], [7, 7, 2, 9], "Dashes read as empty"),
        (["7", " -  ", "2", "9"], [7, 7, 2, 9], "Dashes read as empty"),
        (["$7", "-", "$2", "$9"], [7, 7, 2, 9], "Dashes read as empty"),
        (["7  ", "-  ", "2  ", "90 "], [7, 7, 2, 90], "Dashes read as empty"),
    ],
)
def test_a_dash_is_zero_in_the_accounting_format_alone(load, cells, values, note):
    table = load("debt", cells)
    assert table.X[:, 0].tolist() == values
    assert any(each.startswith(note) and each.endswith("debt (1).") for each in table.notes)


def test_a_second_table_of_dashes_is_read_as_the_first(load, save):
    first = load("debt", [" 4.50 ", " 19.00 ", " 7.25 "])
    assert read_like(first, save({"x": [1], "debt": [" -   "]}, "u.csv")).X.tolist() == [[0, 1]]


def test_columns_that_share_a_name_are_matched_in_order(tmp_path):
    (tmp_path / "t.csv").write_text("a,a,label\n1,5,\n7,2,\n")
    first = read(tmp_path / "t.csv", Settings())
    assert read_like(first, tmp_path / "t.csv").X.tolist() == [[1, 5], [7, 2]]


@pytest.mark.parametrize("form", ["{} kg", "{}kg", " {}\xa0°C "])
def test_numbers_with_a_unit_are_numbers_and_another_unit_is_not(load, save, form):
    first = load("weight", [form.format(number) for number in ("60,5", "70", "-3")])
    assert first.X[:, 0].tolist() == [60.5, 70, -3]
    second = read_like(first, save({"weight": [form.format(8), "9", "150 lb"], "x": [0] * 3}, "u.csv"))
    assert second.X[:, 0].tolist() == [8, 9, 60.5]
    assert "first '150 lb' in line 4" in second.notes[-1]


def test_units_spellings_and_levels_survive_saving_and_export(tmp_path):
    table = {"weight": ["70 kg", "", "85 kg", "90 kg", "62 kg"] * 6, "gene": ["AA", "Aa", "aa"] * 10}
    learner = ActiveLearner(table, ["a", "b", "b"] * 10)
    learner.save(tmp_path / "learner.json")
    learner.export(tmp_path / "model.npz")
    for back in (ActiveLearner.load(tmp_path / "learner.json", table), load_model(tmp_path / "model.npz")):
        np.testing.assert_allclose(back.decision_function(table), learner.decision_function(table))
