"""The default strategy: its rounds, its predictions on sparse rows, and its start from raw texts."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import Badge
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import refal
from refal._numerics.arrays import Array, Indices

from .measure import Case, Suite
from .tables import documents, letters, made_up_words, real, title

BATCH = 10
MANY_CLASSES = (4000, 20, 32, 800), (5000, 50, 150, 1500), (2785, 512, 150, 1500)
Peer = Callable[[Array, Array], Callable[[], Any]]  # From the table and the known labels, NaN elsewhere.


def _round_case(name: str, X: Array, y: Array, labels: int, peer: Peer, target: float) -> Case:
    """Each side takes in a batch that brings it to so many labels, and refits. Ours then chooses the next."""
    before = refal.ActiveLearner(X)
    start = np.arange(max(0, labels - 100) if labels < 2000 else labels - BATCH)
    before.tell(start, y[start])
    while len(before.labels) < labels - BATCH:
        rows = before.ask(BATCH).rows
        before.tell(rows, y[rows])
    last = before.ask(BATCH).rows

    def ours() -> Any:
        learner = object.__new__(refal.ActiveLearner)  # A copy would drop what a run keeps between rounds.
        vars(learner).update(vars(before))
        learner.tell(last, y[last])
        return learner.ask(BATCH)

    known = np.where(np.isin(np.arange(len(y)), [*before.labels, *last]), y, np.nan)
    return Case(
        f"{title(name, X)}, {len(set(y))} classes, {labels:,} labels",
        ours,
        peer(X, known),
        lambda query, _: "certified" if query.certificate.ok else "FAILED",
        target,
    )


def _badge(X: Array, known: Array) -> Callable[[], Any]:
    model = SklearnClassifier(LogisticRegression(), classes=np.unique(known[~np.isnan(known)]))
    return lambda: Badge(random_state=0).query(X, known, model, batch_size=BATCH)


def _logistic(X: Array, known: Array) -> Callable[[], Any]:
    told = ~np.isnan(known)
    return lambda: LogisticRegression().fit(X[told], known[told]).predict_proba(X)


def _cholesky(X: Array, known: Array) -> Callable[[], Any]:
    size = np.count_nonzero(~np.isnan(known))
    A = np.ones((size, size), order="F")

    def factorise() -> None:
        A.fill(1.0)
        np.fill_diagonal(A, size)
        scipy.linalg.lapack.dpotrf(A, lower=True, clean=False, overwrite_a=True)

    return factorise


def _clusters(rows: int, columns: int, classes: int, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) % classes
    return rng.normal(size=(classes, columns))[y] + rng.normal(size=(rows, columns)), y.astype(np.float64)


def _many_classes(seed: int, peer: Peer, target: float) -> Iterator[Case]:
    yield _round_case("letter", *letters(seed, 4000), 800, peer, target)
    for rows, columns, classes, labels in MANY_CLASSES:
        yield _round_case("clusters", *_clusters(rows, columns, classes, seed), labels, peer, target)


def _badge_cases(seed: int) -> Iterator[Case]:
    for name, rows in (("splice", 1500), ("letter", 1500), ("letter", 10_000)):
        yield _round_case(name, *real(name, seed, rows), 100, _badge, 2)
    yield from _many_classes(seed, _badge, 2)


def _many_labels(seed: int) -> Iterator[Case]:
    for labels in (5000, 10_000):
        yield _round_case("letter", *real("letter", seed), labels, _cholesky, 1 / 3)


def _sparse_case(labels: int, seed: int) -> Case:
    X, y = documents(20_000, 20_000, seed)
    learner = refal.ActiveLearner(X[:5000])
    learner.tell(range(labels), y[:labels])

    def right(predicted: Indices, _: Any) -> str:
        return f"{np.mean(predicted == y):.1%} right"

    name = f"{title('documents', X)}, {labels} labels"
    return Case(name, lambda: learner.predict(X), lambda: X @ X[:labels].T, right, 1 / 3)


def _text_case(rows: int, length: int, target: float, seed: int) -> Case:
    texts = [" ".join(row) for row in made_up_words(rows, length, np.random.default_rng(seed))]

    def peer() -> None:
        for terms in ({"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (3, 4)}):
            TfidfVectorizer(sublinear_tf=True, min_df=2, **terms).fit_transform(texts)

    name = f"{rows:,} texts of {length} words"
    return Case(name, lambda: refal.ActiveLearner(texts).ask(BATCH), peer, lambda *_: "", target)


ROUND = f"A `fisher` round of {BATCH}"
SUITES = [
    Suite("fisher", f"{ROUND}, with 2 to 150 classes", "scikit-activeml's Badge", _badge_cases),
    Suite(
        "many-classes",
        f"{ROUND}, with 26 to 150 classes",
        "one LogisticRegression fit and `predict_proba`",
        lambda seed: _many_classes(seed, _logistic, 0.5),
    ),
    Suite("many-labels", f"{ROUND}, at 5,000 and 10,000 labels", "one Cholesky of that size", _many_labels),
    Suite(
        "sparse-predict",
        "The default's `predict` on sparse rows",
        "their product with the labelled rows",
        lambda seed: (_sparse_case(labels, seed) for labels in (200, 1000)),
        serial_peer=True,
    ),
    Suite(
        "texts",
        "From raw texts to the first rows to label",
        "TfidfVectorizer alone, for the same terms",
        lambda seed: (
            _text_case(*case, seed)
            for case in ((2000, 10, 1), (2000, 20, 1), (2000, 200, 1), (100_000, 20, 2))
        ),
        serial_peer=True,
    ),
]
