"""Every Python example in the manual runs, and prints what its `# →` comments say."""

import re
import sys

import pytest

import refal
from refal.oracle import OPERATIONS
from tests import pages
from tests.reference import pool_p

X, _, Y = pool_p()
TWO_POINTS = {"K": [[1, -1], [-1, 1]], "y": [1, -1], "coef": [0.5, -0.5], "bias": 0.0}
READERS_OWN = {  # What a page leaves to its reader.
    "docs/strategies.md": {"refal": refal, "X": X, "y": Y},
    "docs/porting.md": {"my_svm": OPERATIONS["svm"].answer, **TWO_POINTS},
}


@pytest.mark.parametrize("page", [page for page in pages.PAGES if pages.blocks(page)])
def test_the_examples_on_a_page_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "lifted", refal)  # test_vendoring.py lifts it for real.
    for name, value in pages.run(page, **READERS_OWN.get(page, {})).items():
        if name.startswith("test_"):
            value()
    promised = re.findall(r"  # → (.*)", "".join(pages.blocks(page)))
    printed = iter(capsys.readouterr().out.splitlines())
    assert [line for line in promised if line not in printed] == []  # In order, as `in` uses up the iterator.


def test_the_readmes_example_learns(capsys):
    pages.run("README.md")
    assert float(capsys.readouterr().out.split()[-1]) > 0.9


@pytest.mark.parametrize("page", pages.PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([^)]+))?\)", pages.read(page)):
        target = (pages.ROOT / page).parent / file if file else pages.ROOT / page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", pages.read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
