"""`savings --vectors`, on a table whose answer is known."""

import numpy as np
import pandas as pd
import pytest

import refal

pytest.importorskip("skactiveml")

from validation import savings_vectors


def save(folder, rows):
    """Save a table whose vectors tell its two classes apart, and whose text does not."""
    random = np.random.default_rng(0)
    y = np.arange(120) % 2
    text = [" ".join(random.choice(["red", "green", "blue", "grey", "pink"], 8)) for _ in y]
    pd.DataFrame({"text": text, "label": y}).to_csv(folder / "t.csv", index=False)
    np.save(folder / "t.npy", (10 * y[:, None] + random.normal(size=(120, 16)))[:rows])


def test_each_column_is_scored_on_its_own_input(tmp_path, monkeypatch):
    monkeypatch.setattr(savings_vectors, "BUDGET", 40)
    save(tmp_path, 120)
    head, row = savings_vectors.section(tmp_path, refal.strategy("fisher"), 2, None)[2]
    figures = dict(zip(head, row, strict=True))
    assert figures["peer"] == figures["vectors"] == figures["both"] == "100.0"
    assert 30 < float(figures["words"]) < 70
    assert figures["both − peer"] == "+0.0 ± 0.0"


def test_no_tables_or_too_few_vectors_are_refused(tmp_path):
    with pytest.raises(refal.InputError, match="must be a directory with"):
        savings_vectors.read_tables(tmp_path)
    save(tmp_path, 119)
    with pytest.raises(refal.InputError, match="a vector per row"):
        savings_vectors.read_tables(tmp_path)
