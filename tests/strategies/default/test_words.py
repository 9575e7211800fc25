"""The default's view of text, alone and beside numbers."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import refal
from refal._numerics.rows import dots
from refal.strategies.default import features, likeness
from tests.reference import close
from tests.strategies.default.test_default import literal_graph

THEMES = {"sea": "boat sail wave fish harbour tide", "farm": "barn plough wheat goat fence hay"}
FILLER = "the a of and near under quite very some our"


def texts(rows, seed):
    random = np.random.default_rng(seed)
    y = random.choice(list(THEMES), rows)
    words = [[*random.choice(THEMES[theme].split(), 3), *random.choice(FILLER.split(), 5)] for theme in y]
    return [" ".join(random.permutation(row)) for row in words], y


def taught(X, y, labels=30, **settings):
    learner = refal.ActiveLearner(X, **settings)
    learner.tell(range(labels), y[:labels])
    return learner, learner._pool.fitted(learner.strategy.learner)


def literal_parts(pool, topic_terms=None, word_topics=False):
    X = pool.X.toarray()
    words, runs, both = X[:, pool.text.words], X[:, pool.text.runs], X[:, pool.text.words.start :]
    parts = {"words": words @ words.T, "runs": runs @ runs.T}
    terms = words if word_topics else both
    commonest = sorted(range(terms.shape[1]), key=lambda term: -sum(terms[:, term] ** 2))
    terms = terms[:, commonest[:topic_terms]]
    U, S, _ = np.linalg.svd(terms - terms.mean(axis=0), full_matrices=False)
    for name, count in (("topics", 100), ("main_topics", 20)):
        components = (U * S)[:, :count] / np.linalg.norm((U * S)[:, :count], axis=1, keepdims=True)
        parts[name] = components @ components.T
    anchor_of_row = np.random.default_rng(0).permutation(len(X)).argsort()
    return parts | {"text_graph": literal_graph(2 - 2 * parts["topics"], anchor_of_row)}


def test_each_base_kernel_of_a_text_is_its_formula():
    learner, fit = taught(*texts(60, 0))
    parts, blocks = literal_parts(learner._pool), fit.features.of_rows(slice(None))
    terms = parts["words"] + parts["runs"]
    expected = [
        terms / 2,
        terms / 4 + parts["topics"] / 2,
        terms / 4 + parts["main_topics"] / 2,
        (0.25 * terms + 0.2 * parts["topics"] + 0.6 * parts["text_graph"]) / 1.3,
    ]
    weights = [base.weights for base in fit.features.views.words.base_kernels.values()]
    close(fit.blend.mixtures(blocks, blocks, weights), 1 + np.array(expected), 1e-7)


@pytest.mark.parametrize(("long", "topic_terms"), [(600, 10_000), (600, 150), (10, 10_000)])
def test_find_goes_by_words_runs_and_topics(long, topic_terms, monkeypatch, tmp_path):
    monkeypatch.setattr(likeness, "LONG_TEXT", long)
    monkeypatch.setattr("refal.strategies.default.words.TOPIC_TERMS", topic_terms)
    column, y = texts(60, 0)
    learner, fit = taught(column, y, strategy=refal.strategy("find", target="sea"))
    parts = literal_parts(learner._pool, topic_terms, word_topics=long == 10)
    K = (parts["words"] / 2 + parts["runs"] / 2 + 0.1 * parts["topics"])[:, :30]
    close(fit.likeness(np.arange(60)), K @ np.linalg.solve(K[:30] + 2 * np.eye(30), y[:30] == "sea"), 1e-7)
    learner.export(tmp_path / "model.npz")
    close(refal.load_model(tmp_path / "model.npz").predict_proba(column), learner.predict_proba())


def test_a_model_of_many_terms_is_small_and_predicts_as_its_learner(tmp_path):
    random = np.random.default_rng(0)
    lexicon = ["".join(letters) for letters in random.choice(list("abcdefghijklmnopqrstuvwxyz"), (12_000, 8))]
    column = [" ".join(words) for words in random.choice(np.array(lexicon), (150, 150))]
    learner, _ = taught(column, np.arange(150) % 2)
    assert learner._pool.X.shape[1] > 50_000
    learner.export(tmp_path / "model.npz")
    assert (tmp_path / "model.npz").stat().st_size < 10e6
    close(refal.load_model(tmp_path / "model.npz").predict_proba(column), learner.predict_proba())


@pytest.mark.parametrize("with_numbers", [False, True])
def test_the_summed_weights_give_the_kernel_expansion(with_numbers):
    column, y = texts(60, 1)
    _, fit = taught(
        pd.DataFrame({"text": column} | ({"x": np.sin(np.arange(60))} if with_numbers else {})), y
    )
    blocks = fit.features.of_rows(slice(None))
    expected = fit.blend.between(fit.blend.with_relevance(blocks), fit.blocks) @ fit.solution.coef
    np.testing.assert_allclose(fit.scores(blocks), expected, atol=1e-10)


@pytest.mark.parametrize("telling", ["text", "numbers"])
def test_the_labels_find_out_whether_the_text_or_the_numbers_tell(telling):
    column, y = texts(400, 2)
    numbers = np.random.default_rng(0).normal(size=(400, 2))
    y = y if telling == "text" else np.where(numbers[:, 0] > 0, "sea", "farm")
    learner, _ = taught(pd.DataFrame({"text": column, "a": numbers[:, 0], "b": numbers[:, 1]}), y, 60)
    assert np.mean(learner.predict() == y) > 0.92


@pytest.mark.parametrize("chosen", ["fisher", refal.strategy("find", target="sea")])
def test_a_pool_too_large_to_keep_its_points_gives_the_same_answers(chosen, monkeypatch):
    X, y = texts(80, 3)
    kept, _ = taught(X, y, strategy=chosen)
    monkeypatch.setattr(features, "KEPT_ROWS", 0)
    remade, _ = taught(X, y, strategy=chosen)
    assert remade.ask(5).rows.tolist() == kept.ask(5).rows.tolist()
    np.testing.assert_allclose(remade.predict_proba(), kept.predict_proba(X), atol=1e-9)


def test_empty_texts_are_asked_last():
    column, _ = texts(30, 4)
    assert refal.ActiveLearner([""] * 20 + column).ask(30).rows.min() == 20


@pytest.mark.parametrize("first", [400, 690])
def test_dot_products_of_many_sparse_rows_are_those_of_dense_ones(first):
    random = np.random.default_rng(0)
    X = random.normal(size=(700, 900)) * (random.random((700, 900)) < np.linspace(0, 1, 900) ** 3)
    found = dots(sparse.csr_array(X[:first]), sparse.csr_array(X[first:]))
    np.testing.assert_allclose(found, X[:first] @ X[first:].T, atol=1e-11)
