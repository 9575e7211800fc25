"""The default strategy: its rounds beside Badge, and the size of its exported model of texts."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import Badge
from sklearn.linear_model import LogisticRegression

import refal
from refal._numerics.arrays import Array

from .measure import Case, Limit, Suite
from .tables import letters, real, themed_words, title

BATCH = 10
MANY_CLASSES = (4000, 20, 32, 800), (5000, 50, 150, 1500), (2785, 512, 150, 1500)
TEXTS, TEXT_WORDS, TEXT_LABELS = 2000, 1000, 200


def _round_case(name: str, X: Array, y: Array, labels: int) -> Case:
    """Each side takes in a batch that brings it to so many labels, and refits. Ours then chooses the next."""
    before = refal.ActiveLearner(X)
    start = np.arange(max(0, labels - 100))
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
        _badge(X, known),
        lambda query, _: "certified" if query.certificate.ok else "FAILED",
        2,
    )


def _badge(X: Array, known: Array) -> Callable[[], Any]:
    model = SklearnClassifier(LogisticRegression(), classes=np.unique(known[~np.isnan(known)]))
    return lambda: Badge(random_state=0).query(X, known, model, batch_size=BATCH)


def _clusters(rows: int, columns: int, classes: int, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) % classes
    return rng.normal(size=(classes, columns))[y] + rng.normal(size=(rows, columns)), y.astype(np.float64)


def _rounds(seed: int) -> Iterator[Case]:
    for name, rows in (("splice", 1500), ("letter", 1500), ("letter", 10_000)):
        yield _round_case(name, *real(name, seed, rows), 100)
    yield _round_case("letter", *letters(seed, 4000), 800)
    for rows, columns, classes, labels in MANY_CLASSES:
        yield _round_case("clusters", *_clusters(rows, columns, classes, seed), labels)


def _exports(seed: int) -> Iterator[Case]:
    words, themes = themed_words(TEXTS, TEXT_WORDS, seed)
    texts, y = [" ".join(row) for row in words], themes % 2
    learner = refal.ActiveLearner(texts)
    learner.tell(range(TEXT_LABELS), y[:TEXT_LABELS])
    unlabelled, truth = texts[TEXT_LABELS:], y[TEXT_LABELS:]
    accuracy = np.mean(learner.predict()[TEXT_LABELS:] == truth)

    def export() -> Path:
        path = Path(mkdtemp(dir=folder), "model.npz")
        learner.export(path)
        return path

    def limits(path: Path, _: None) -> list[Limit]:
        lost = float(accuracy - np.mean(refal.load_model(path).predict(unlabelled) == truth))
        return [
            Limit("size", path.stat().st_size / 1e6, 10, " MB"),
            Limit("loss", 100 * lost, 0.2, " points"),
        ]

    name = f"{TEXTS:,} texts of {TEXT_WORDS:,} words, {TEXT_LABELS} labels"
    with TemporaryDirectory() as folder:
        yield Case(name, export, None, lambda *_: f"the learner has {accuracy:.1%} right", limits=limits)


SUITES = [
    Suite(
        "fisher", f"A `fisher` round of {BATCH}, with 2 to 150 classes", "scikit-activeml's Badge", _rounds
    ),
    Suite(
        "export",
        f"An exported model of {TEXTS:,} long texts",
        "",
        _exports,
        note="The texts are synthetic. The loss is the learner's accuracy on the unlabelled texts less that "
        "of the model read back.",
    ),
]
