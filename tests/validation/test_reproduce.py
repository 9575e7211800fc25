"""The command, run in a scratch folder."""

import re

import numpy as np
import pytest

from refal import strategy
from refal.estimators.solvers import DualSolver
from validation import reproduce
from validation.__main__ import main
from validation.reproduce import cache, li2015, parts


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(reproduce, "ROOT", tmp_path)
    return tmp_path


def both_pages(folder):
    names = ("reproduction.md", "reproduction/results.md")
    return "".join((folder / name).read_text(encoding="utf-8") for name in names)


def cheaper(name):
    return strategy(name, max_pool=10) if "tsvm" in name else strategy(name)


def test_quick_touches_every_part_but_neither_the_docs_nor_the_cache(root, capsys, monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.setattr(li2015, "strategy", cheaper)
    assert main(["reproduce", "--quick", "--datasets", "wdbc", "heart", "breastmnist"]) == 0
    assert [path.name for path in root.iterdir()] == ["build"]
    assert [path.name for path in (root / "build").iterdir()] == ["quick"]
    page = both_pages(root / "build/quick")
    assert all(f"### {part.title}" in page for part in parts.ALL)
    assert "partial run" in page
    assert page.count("Not run") == 1
    assert "Skipped: breastmnist_dinov2.npz" in page
    assert "Skipped: breastmnist_dinov2.npz" in capsys.readouterr().out
    for printed in ("93.84 ± 3.14", "92.45 ± 1.46", "75.33 ± 1.26", "79.53 ± 0.59", "5/1/3"):
        assert printed in page
    pictures = re.findall(r"\]\((.*\.png)\)", page)
    assert len(pictures) == 6
    folder = root / "build/quick/reproduction"
    assert all((folder / name).read_bytes().startswith(b"\x89PNG") for name in pictures)


def test_an_interrupted_run_resumes_to_the_same_tables(capsys, monkeypatch):
    arguments = ["reproduce", "--only", "slides-table3", "--datasets", "heart", "--repeats", "4"]
    main([*arguments, "--quick"])
    expected = capsys.readouterr().out.split("The page is")[0]
    real, calls = cache.runs.run_repeat, []

    def counted(*given):
        calls.append(given[-1])
        if len(calls) == 3:
            raise KeyboardInterrupt
        return real(*given)

    monkeypatch.setattr(cache.runs, "run_repeat", counted)
    assert main(arguments) == 130
    main(arguments)
    out, err = capsys.readouterr()
    assert calls[:5] == [0, 1, 2, 2, 3]
    assert "Resuming" in err
    assert out.startswith(expected)


def test_the_tables_do_not_depend_on_the_number_of_processes(capsys):
    arguments = ["reproduce", "--quick", "--only", "slides-table3", "--datasets", "heart"]
    main(arguments)
    alone = capsys.readouterr().out
    main([*arguments, "--jobs", "2"])
    assert capsys.readouterr().out == alone


def test_the_solver_reaches_every_fit_and_leaves_the_page_as_it_was(root, monkeypatch):
    real, used, pages = DualSolver.__init__, set(), []

    def noted(self, name, *rest, **more):
        used.add(name)
        real(self, name, *rest, **more)

    monkeypatch.setattr(DualSolver, "__init__", noted)
    monkeypatch.setattr(reproduce.page, "CLUSTER_REPEATS", 2)
    monkeypatch.setattr(cache.runs, "GRID", (0.5, 5.0))
    for solver in ("auto", "smo"):  # With the cache, which must not answer the second from the first.
        used.clear()
        arguments = ["--only", "figure2", "table4", "--datasets", "wdbc", "--repeats", "2"]
        main(["reproduce", *arguments, "--solver", solver])
        assert used == {solver}
        pages.append(both_pages(root / "build"))
        assert f"with `--solver {solver}`" in pages[-1]
    assert len(list((root / "build/reproduction-cache").iterdir())) == 4
    assert pages[0].partition("## Reading it")[2] == pages[1].partition("## Reading it")[2] != ""


def test_a_data_set_is_reproduced(capsys):
    assert main(["reproduce", "--only", "slides-table3", "--datasets", "heart", "--repeats", "20"]) == 0
    assert "10 of 10 cells" in capsys.readouterr().out


def test_a_table_with_scrambled_labels_is_not_reproduced(capsys, root):
    table = np.column_stack([np.random.default_rng(0).integers(100, size=(768, 8)), np.arange(768) % 2])
    np.savetxt(root / "diabetes.csv", table, fmt="%d", delimiter=",", header="names")
    arguments = ["--only", "table4", "--datasets", "diabetes", "--repeats", "2"]
    assert main(["reproduce", *arguments, "--data", str(root)]) == 1
    assert "NOT REPRODUCED" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "table1", "--datasets", "diabetes"], "nothing was checked"),
        (["--datasets", "diabetes"], "nothing was checked"),
        (["--data", "absent"], "not a directory"),
        (["--repeats", "1"], "--repeats"),
        (["--jobs", "0"], "--jobs"),
        (["--write"], "--write needs"),
        (["--write", "--quick"], "full run"),
        (["--write", "--only", "table1"], "full run"),
        (["--write", "--datasets", "heart"], "full run"),
        (["--write", "--repeats", "2"], "full run"),
        (["--write", "--seed", "1"], "full run"),
    ],
)
def test_a_bad_request_is_refused_and_writes_nothing(capsys, root, arguments, message):
    assert main(["reproduce", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not list(root.iterdir())
