"""Every row of docs/equations.md names functions and tests that exist."""

import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LINES = (ROOT / "docs" / "equations.md").read_text(encoding="utf-8").splitlines()
ROWS = [line.strip("| ").split(" | ") for line in LINES if re.match(r"\| (?!what \|)", line)]


def test_the_page_has_rows():
    assert ROWS


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
def test_the_names_in_a_row_exist(row):
    _, _, functions, tests = row
    for name in functions.split(", "):
        assert callable(pkgutil.resolve_name(name.strip("`")))
    for name in tests.split(", "):
        file, test = name.strip("`").split("::")
        assert f"\ndef {test}(" in (ROOT / file).read_text(encoding="utf-8")
