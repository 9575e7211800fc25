"""Awkward but ordinary input. Every test runs on every strategy in the table of names."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from refal import ActiveLearner, InputError, RefalWarning, strategy
from refal.strategies import NAMES
from refal.strategies.rules import RowByRow
from tests.reference import close, every_third, rbf, three_classes
from tests.strategies.asking import OPEN, T, X, Y, ask, assert_same, assert_valid, each_strategy


def taking(setting):
    return pytest.mark.parametrize("name", [name for name in NAMES if setting in strategy(name).settings])


@each_strategy
@pytest.mark.parametrize("pair", [(0, 1), (1, 2), (-1.0, 0.0), (False, True), ("ham", "spam")])
def test_labels_may_be_spelt_in_any_way(name, pair):
    spelt = np.array(pair)
    learner, plain = ActiveLearner(X, every_third(spelt[(T + 1) // 2]), name), ActiveLearner(X, Y, name)
    assert_same(learner.ask(3), plain.ask(3))
    assert learner.predict(X).dtype == spelt.dtype
    assert (learner.predict(X) == spelt[(plain.predict(X) + 1) // 2]).all()


@each_strategy
def test_unknown_may_be_spelt_in_any_way(name):
    text = np.where(T > 0, "spam", "ham")
    spellings = [every_third(labels, mark) for labels in (T, text) for mark in (np.nan, pd.NA, "")]
    spellings += [np.array(every_third(labels, np.nan)) for labels in (T, text)]
    spellings += [pd.Series(Y, dtype="Int64"), pd.Series(every_third(text), dtype="category")]
    spellings += [np.ma.masked_array(T, np.arange(40) % 3 > 0)]
    for y in spellings:
        assert_same(ask(name, y=y), ask(name))


@each_strategy
def test_a_third_class_is_learnt_or_refused_with_counts(name):
    table, truth = three_classes()
    y = [*truth[:15], *[None] * 45]
    if strategy(name).multiclass:
        learner = ActiveLearner(table, y, name)
        assert_valid(learner.ask(3), 3, range(15, 60))
        assert np.mean(learner.predict(table) == truth) > 0.8
    else:
        with pytest.raises(InputError, match=r"'a' \(5\), 'b' \(5\), 'c' \(5\)"):
            ActiveLearner(table, y, name)


@each_strategy
def test_rows_are_positions_whatever_the_index(name):
    index = np.random.default_rng(1).permutation(40)
    assert_same(ask(name, pd.DataFrame(X, index), pd.Series(Y, index)), ask(name))


@each_strategy
def test_candidates_limit_the_choice_but_not_the_scores(name):
    learner = ActiveLearner(X, Y, name)
    query = learner.ask(3, candidates=range(20, 40))
    assert_valid(query, 3, [row for row in OPEN if row >= 20])
    if isinstance(learner.strategy.rule, RowByRow):
        every = learner.ask(26)
        late = every.rows >= 20
        assert_same(query, every._replace(rows=every.rows[late][:3], scores=every.scores[late][:3]))


@each_strategy
@pytest.mark.parametrize("scale", ["standard", "unit", None])
def test_containers_do_not_matter(name, scale):
    table = np.maximum(X, -0.5) + 0.5
    frozen = table.copy()
    frozen.flags.writeable = False
    tables = [table.tolist(), frozen, np.asfortranarray(table), table.repeat(2, axis=1)[:, ::2]]
    expected = ask(name, table, scale=scale)
    for same in [*tables, sparse.csr_matrix(table), sparse.csc_array(table), sparse.coo_array(table)]:
        assert_same(ask(name, same, scale=scale), expected)


@each_strategy
def test_all_rows_may_be_equal(name):
    assert_valid(ask(name, np.ones((40, 2))), 3)


@taking("gamma")
def test_a_constant_column_changes_nothing_at_a_fixed_gamma(name):
    fixed = strategy(name, gamma=0.5)
    assert_same(ask(fixed, np.c_[X, np.full(40, 7)]), ask(fixed))


@each_strategy
@pytest.mark.parametrize(("factor", "offset"), [(1, 1e9), ([10, 2e4], [40, 6e4])])
def test_units_and_offsets_do_not_matter(name, factor, offset):
    assert_same(ask(name, X * factor + offset), ask(name), 1e-4)  # Adding 1e9 rounds X by 1e-7.


@taking("gamma")
@pytest.mark.parametrize("gamma", [1e-12, 1e12])
def test_a_useless_gamma_is_warned_of(name, gamma):
    with pytest.warns(RefalWarning, match="cannot tell rows apart"):
        query = ask(strategy(name, kernel="rbf", gamma=gamma))
    assert_valid(query, 3)


@taking("kernel")
def test_a_kernel_may_be_named_called_or_precomputed(name):
    expected = ask(strategy(name, kernel="rbf", gamma=0.5), scale=None)
    assert_same(ask(strategy(name, kernel=rbf), scale=None), expected, 1e-7)
    if not strategy(name).rule.needs_columns:
        assert_same(ask(strategy(name, kernel="precomputed"), rbf(X, X)), expected, 1e-7)


@each_strategy
def test_float32_is_computed_in_float64(name):
    table = (X + 1000).astype("f4")
    assert_same(ask(name, table), ask(name, table.astype(float)), 0)


@each_strategy
@pytest.mark.parametrize("row", [5, 6])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_missing_feature_is_located(name, row, value):
    table = X.copy()
    table[row, 1] = value
    for same in (table, sparse.csr_array(table)):
        with pytest.raises(InputError, match=f"row {row}, column 1"):
            ask(name, same)


@each_strategy
def test_bad_settings_are_named(name):
    for setting, value in strategy(name).settings.items():
        for bad in (np.nan, -1, "nonsense", *([0] if setting in ("C", "gamma") else [])):
            with pytest.raises(InputError, match=setting):
                strategy(name, **{setting: bad})
        assert strategy(name, **{setting: value}) == strategy(name)
    with pytest.raises(InputError, match="gama"):
        strategy(name, gama=3)
    with pytest.raises(InputError, match="39 labels for 40 rows"):
        ask(name, y=Y[:39])


@pytest.mark.parametrize("kind", ["long", "sparse"])
def test_a_large_pool_needs_little_memory(kind):
    rng = np.random.default_rng(0)
    if kind == "long":
        table = rng.normal(size=(200_000, 10))
    else:  # 800 MB if dense.
        places = np.arange(50_000) // 10, rng.integers(20_000, size=50_000)
        table = sparse.csr_array((rng.random(50_000), places), shape=(5000, 20_000))
    tracemalloc.start()
    try:
        learner = ActiveLearner(table, strategy="uncertain")
        learner.tell(range(20), [0, 1] * 10)
        query = learner.ask(3)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 400e6
    close(query.scores, np.abs(learner.decision_function(table[query.rows])))
