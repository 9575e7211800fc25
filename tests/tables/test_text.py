import numpy as np
import pytest

from refal.tables import text
from refal.tables.text import Vocabulary, count_terms

WORDS = [
    "the",
    "The",
    "cat",
    "act",
    "a",
    "naïve",
    "Привет",
    "мир",
    "好吃",
    "很好",
    "!",
    "it's",
    "42",
    "😀",
    "x_y",
]


def sentences(count, seed):
    rng = np.random.default_rng(seed)
    return [rng.choice([" ", "  ", "\n"]).join(rng.choice(WORDS, rng.integers(9))) for _ in range(count)]


def fitted(texts):
    pieces = count_terms(texts)
    vocabulary = Vocabulary.fit(pieces)
    return vocabulary, vocabulary.features(pieces)


@pytest.mark.parametrize("piece", [16, 300, text.PIECE])
def test_both_blocks_are_scikit_learns_tfidf(piece, monkeypatch):
    tfidf = pytest.importorskip("sklearn.feature_extraction.text").TfidfVectorizer
    monkeypatch.setattr(text, "PIECE", piece)
    pool, new = sentences(60, 0), [*sentences(10, 1), "wholly unheard of"]
    vocabulary, X = fitted(pool)
    Z = vocabulary.features(count_terms(new))
    words = {"token_pattern": r"[好吃很]|[^\W好吃很]+|\S", "ngram_range": (1, 2)}
    runs = {"analyzer": "char_wb", "ngram_range": (3, 4)}
    for block, terms in zip(vocabulary.blocks(), (words, runs), strict=True):
        peer = tfidf(sublinear_tf=True, min_df=2, **terms).fit(pool)
        assert block.stop - block.start == len(peer.vocabulary_)
        for ours, texts in ((X, pool), (Z, new)):
            expected = peer.transform(texts) @ peer.transform(pool).T
            np.testing.assert_allclose(
                (ours[:, block] @ X[:, block].T).toarray(), expected.toarray(), atol=1e-14
            )


def test_case_spacing_and_unicode_form_make_no_difference():
    _, X = fitted(["Straße café 1", " STRASSE\tcafe\u0301\0\uff11 ", "other \ud800"])
    assert X[[0]].nnz
    assert (X[[0]] != X[[1]]).nnz == 0


def test_a_vowel_sign_stays_in_its_word():
    assert fitted(["किताब", "किताब"])[0].blocks().words == slice(0, 1)


def test_texts_that_share_nothing_keep_every_term():
    assert fitted(["a", "b"])[1].toarray().sum(axis=1).tolist() == [2, 2]
    assert fitted(["", " "])[1].shape == (2, 0)


def test_a_piece_holds_no_more_rows_than_its_bits_can_count():
    _, X = fitted([""] * 70_000 + ["a", "a"])
    assert set(X.nonzero()[0]) == {70_000, 70_001}


def test_other_columns_come_first(monkeypatch):
    monkeypatch.setattr(text, "PIECE", 100)
    texts, before = sentences(30, 2), np.arange(60.0).reshape(30, 2)
    vocabulary, X = fitted(texts)
    both = vocabulary.features(count_terms(texts), before)
    np.testing.assert_array_equal(both.toarray(), np.hstack([before, X.toarray()]))
    assert vocabulary.features(count_terms([])).shape == (0, X.shape[1])
