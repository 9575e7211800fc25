"""docs/equations.md has every equation of both sources, and the pages for auditors name only what exists."""

import pkgutil
import re

import pytest

from tests.pages import ROOT, read

LINES = [line for line in read("docs/equations.md").splitlines() if re.match(r"\| (?!what \|)", line)]
ROWS = [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in LINES]
REQUIRED = [
    *["(3.1)", "the dual of (3.1)", "(4.1)", "(4.2)", "Algorithm 1", "Algorithm 2", "Algorithm 3"],
    *["the IWAL rule", "f(S)", "the exact gain", "the gain as printed", "the greedy algorithm"],
    *(f"({number})" for number in range(1, 19)),
]
BACKGROUND = ["§5", "(1)", "(5)", "(6)", "(7)"]
FUNCTION, TEST = r"`(refal(?:\.\w+)+)[`(]", r"`(tests/[\w/]+\.py)(?:::(\w+))?`"
PAGES = ["docs/equations.md", "docs/api.md", "docs/auditing.md", "docs/contributing.md"]


def heading(row):
    return row[0].split(",")[0]


@pytest.mark.parametrize("equation", REQUIRED)
def test_no_equation_is_missing(equation):
    assert [heading(row) for row in ROWS].count(equation) == 1


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
def test_a_row_has_a_formula_a_function_and_a_test_or_is_background(row):
    _, formula, functions, tests = row
    assert formula
    if heading(row) in BACKGROUND:
        assert (functions, tests) == ("background", "")
        return
    for name in functions.split(", "):
        assert callable(pkgutil.resolve_name(re.fullmatch(FUNCTION, name)[1]))
    for name in tests.split(", "):
        assert re.fullmatch(TEST, name)[2]


@pytest.mark.parametrize("page", PAGES)
def test_the_names_on_a_page_exist(page):
    names = re.findall(FUNCTION, read(page))
    assert names
    for name in names:
        pkgutil.resolve_name(name)
    for file, test in re.findall(TEST, read(page)):
        assert (ROOT / file).is_file()
        assert not test or f"\ndef {test}(" in read(file)


@pytest.mark.parametrize(
    "entry", read("docs/auditing.md").split("\n### ")[1:], ids=lambda e: e.split("\n")[0]
)
def test_an_erratum_names_its_test(entry):
    assert any(test for _, test in re.findall(TEST, entry))
