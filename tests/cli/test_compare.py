import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import sem, ttest_rel

import refal
from refal import experiment
from refal.cli import main
from refal.strategies import NAMES

QUICK = ["--budget", "6", "--repeats", "3"]


@pytest.fixture
def compare(capsys):
    def run(*arguments):
        status = main(["compare", *map(str, arguments)])
        return (status, *capsys.readouterr())

    return run


@pytest.fixture
def mail(tmp_path):
    """Twenty rows in two far clusters, which one label each tells apart."""
    path = tmp_path / "mail $a_$.csv"
    rows = [
        f"{i + 1},{kind},{100 * (kind == 'spam') + i % 3}" for i, kind in enumerate(["$x^$", "spam"] * 10)
    ]
    path.write_text("\n".join(["id,kind,size", *rows]))
    return path


def test_the_example_is_credited_and_every_strategy_names_its_model(compare):
    status, out, err = compare(*QUICK)
    assert (status, err) == (0, "")
    assert "Wolberg" in out
    assert "0 (444), 1 (239)" in out
    for name in ("svm-rand", "uncertain", "alhs-svm"):
        assert any(line.startswith(name) and "SVM (C=5, rbf" in line for line in out.splitlines())


def test_the_summaries_follow_from_the_scores(compare):
    report = json.loads(compare(*QUICK, "--batch", "2", "--json")[1])
    text = compare(*QUICK, "--batch", "2")[1].splitlines()
    assert report["asked"] == [0, 2, 4, 6]
    baseline, *others = report["strategies"]
    assert baseline["against_baseline"] is None
    for entry in others:
        scores = np.array(entry["scores"])
        assert entry["curve"]["mean"] == pytest.approx(scores.mean(axis=0))
        assert entry["curve"]["standard_error"] == pytest.approx(sem(scores))
        overall = scores[:, 1:].mean(axis=1)
        expected = ttest_rel(overall, np.array(baseline["scores"])[:, 1:].mean(axis=1))
        assert entry["against_baseline"]["p_value"] == pytest.approx(expected.pvalue)
        cells = [
            f"{100 * column.mean():.1f} ± {100 * sem(column):.1f}" for column in [*scores.T[1:], overall]
        ]
        row = next(line for line in text if line.startswith(entry["name"]))
        assert " ".join(row.split()).endswith(" ".join(cells))


def overall(report):
    return {entry["name"]: np.array(entry["scores"])[:, 1:].mean(axis=1) for entry in report["strategies"]}


def sections(text):
    """Each paragraph's rows, with single spaces, under its heading up to any colon."""
    paragraphs = [paragraph.splitlines() for paragraph in text.split("\n\n")]
    return {head.split(":")[0]: [" ".join(row.split()) for row in rows] for head, *rows in paragraphs}


def test_choosing_and_the_model_are_tested_apart(compare):
    report = json.loads(compare(*QUICK, "--json")[1])
    scores, fisher = overall(report), report["strategies"][3]
    assert list(scores) == ["svm-rand", "uncertain", "alhs-svm", "fisher", "random"]
    assert (report["baseline"], fisher["control"]) == ("svm-rand", "random")
    for key, ours, theirs in [
        ("against_control", "fisher", "random"),
        ("model_against_baseline", "random", "svm-rand"),
        ("against_baseline", "fisher", "svm-rand"),
    ]:
        assert fisher[key]["difference"] == pytest.approx(np.mean(scores[ours] - scores[theirs]))
        assert fisher[key]["p_value"] == pytest.approx(ttest_rel(scores[ours], scores[theirs]).pvalue)
    printed = sections(compare(*QUICK)[1])
    choosing, (model,) = printed["What choosing is worth"], printed["What the model is worth"]
    assert [row.split()[:3:2] for row in choosing] == [
        ["uncertain", "svm-rand"],
        ["alhs-svm", "svm-rand"],
        ["fisher", "random"],
    ]
    assert f"{100 * np.mean(scores['fisher'] - scores['random']):+.2f}" in choosing[2]
    assert model.startswith("least squares")
    assert f"{100 * np.mean(scores['random'] - scores['svm-rand']):+.2f}" in model
    assert not any(heading.startswith("Against") for heading in printed)


@pytest.mark.parametrize("names", [NAMES, *([name] for name in NAMES), ["svm-al", "quire"]], ids=" ".join)
def test_each_model_is_run_once_on_random_rows(compare, mail, names):
    arguments = [mail, "--label", "kind", "--budget", "1", "--repeats", "1", "--json", "--strategies", *names]
    entries = {entry["name"]: entry for entry in json.loads(compare(*arguments)[1])["strategies"]}
    controls = {entry["control"] for entry in entries.values()}
    assert set(entries) == {*names, *controls}
    assert len({entries[name]["model"] for name in controls}) == len(controls)
    for entry in entries.values():
        control = entries[entry["control"]]
        assert "rand" in control["name"]
        assert control["model"] == entry["model"].removeprefix("weighted ")
        assert control["settings"].items() <= entry["settings"].items()


@pytest.mark.parametrize("names", [["fisher"], ["fisher", "uncertain"]])
def test_a_named_baseline_is_tested_directly(compare, names):
    arguments = [*QUICK, "--baseline", "uncertain", "--strategies", *names]
    report = json.loads(compare(*arguments, "--json")[1])
    scores = overall(report)
    assert (report["baseline"], list(scores)) == ("uncertain", ["fisher", "uncertain", "random", "svm-rand"])
    row = sections(compare(*arguments)[1])["Against uncertain, choosing and model together"][0]
    assert row.startswith("fisher")
    assert f"{100 * np.mean(scores['fisher'] - scores['uncertain']):+.2f}" in row


def test_the_first_strategy_is_the_baseline_of_those_with_its_model(compare):
    printed = sections(compare(*QUICK, "--strategies", "uncertain", "alhs-svm", "fisher")[1])
    assert [row.split()[0] for row in printed["Against uncertain"]] == ["alhs-svm"]


def test_the_seed_fixes_the_output(compare):
    assert compare(*QUICK, "--seed", "1") == compare(*QUICK, "--seed", "1") != compare(*QUICK, "--seed", "2")


def test_a_small_table_gets_a_budget_that_fits(compare, mail):
    report = json.loads(compare(mail, "--label", "kind", "--repeats", "2", "--json")[1])
    assert report["asked"][-1] == 20 - 10 - 2
    assert (report["table"]["features"], report["table"]["left_out"]) == (["size"], ["id"])
    assert [entry["overall"]["mean"] for entry in report["strategies"]] == [1] * 5
    assert report["strategies"][1]["against_baseline"]["outcome"] == "tie"


def test_more_classes_get_the_strategies_that_take_them(compare):
    report = json.loads(compare(*QUICK, "--label", "mitoses", "--metric", "f1", "--json")[1])
    assert [entry["name"] for entry in report["strategies"]] == ["svm-rand", "uncertain", "fisher", "random"]
    assert report["metric"] == "macro F1"


def test_unlabelled_rows_are_refused_or_left_out_on_request(compare, mail):
    arguments = [mail, "--label", "kind", "--repeats", "2", "--json"]
    whole = json.loads(compare(*arguments)[1])
    mail.write_text(mail.read_text() + "\n21,,50\n22,?,51\n")
    status, _, err = compare(*arguments)
    assert status == 2
    assert "line 22: the label is missing (2 in all)" in err
    assert json.loads(compare(*arguments, "--labelled-only")[1])["strategies"] == whole["strategies"]


def test_a_column_of_measurements_is_not_taken_for_classes(compare, tmp_path):
    path = tmp_path / "prices.csv"
    path.write_text("sold,price\n" + "".join(f"{i % 2},{i}.5\n" for i in range(30)))
    assert "is one of 30 different values in 30 rows" in compare(path)[2]


@pytest.mark.parametrize(
    "names", [["uncertain,svm-rand"], ["uncertain,", "svm-rand"], ["uncertain", "svm-rand"]]
)
def test_strategies_are_separated_by_commas_or_spaces(compare, names):
    report = json.loads(compare(*QUICK, "--json", "--strategies", *names)[1])
    assert [entry["name"] for entry in report["strategies"]] == ["uncertain", "svm-rand"]


def test_f1_is_of_the_class_named(compare, tmp_path):
    # With one constant feature every row is predicted "yes", so no "no" is found.
    path = tmp_path / "flat.csv"
    path.write_text("x,y\n" + "0,no\n0,yes\n" * 9)
    arguments = [path, "--metric", "f1", "--budget", "1", "--repeats", "1", "--json"]
    reports = [json.loads(compare(*arguments, *extra)[1]) for extra in ([], ["--positive", "No"])]
    assert [report["metric"] for report in reports] == ["F1 of class yes", "F1 of class no"]
    starts = [report["strategies"][0]["scores"][0][0] for report in reports]
    assert starts[0] in (pytest.approx(8 / 13), pytest.approx(10 / 14))  # 4 or 5 of the 9 test rows.
    assert starts[1] == 0


def test_one_repeat_has_no_errors_and_no_test(compare, tmp_path):
    status, out, _ = compare("--budget", "2", "--repeats", "1", "--plot", tmp_path / "one.png")
    assert status == 0
    assert not any(word in out for word in ("±", "nan", "t-test"))
    assert (tmp_path / "one.png").read_bytes().startswith(b"\x89PNG")


def test_names_stay_text_in_the_plot(compare, mail, tmp_path):
    plot = tmp_path / "curves.svg"
    assert (
        compare(mail, *QUICK, "--label", "kind", "--metric", "f1", "--positive", "$x^$", "--plot", plot)[0]
        == 0
    )
    texts = {element.text for element in ElementTree.parse(plot).iter("{http://www.w3.org/2000/svg}text")}
    assert {"svm-rand", "uncertain", "alhs-svm", "test F1 of class $x^$ (%)"} <= texts
    assert any(text.startswith(mail.name) for text in texts)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "cannot read absent.csv"),
        (["--strategies", "uncertian"], "uncertian"),
        (["--strategies", ","], "one or more"),
        (["--baseline", "svm-rnd"], "svm-rand"),
        (["--strategies", "fisher", "fisher"], "list it once"),
        (["--budget", "341"], "lower it to 340"),
        (["--batch", "0"], "batch"),
        (["--repeats", "0"], "repeats"),
        (["--seed", "-1"], "seed"),
        (["--label", "mitoses", "--strategies", "alhs-svm"], "two classes"),
        (["--positive", "1"], "--metric f1"),
        (["--metric", "f1", "--positive", "2"], "choose from: 0, 1"),
        (["--plot", "table.csv"], ".png"),
        (["--plot", "absent/curves.png"], "no directory absent"),
    ],
)
def test_bad_input_ends_with_one_message(compare, arguments, message):
    status, out, err = compare(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("refal: error: ")
    assert message in err


def test_a_plot_without_matplotlib_is_refused_before_the_run(compare, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, out, err = compare("--plot", tmp_path / "curves.png")
    assert (status, out) == (2, "")
    assert "pip install matplotlib" in err


@pytest.mark.parametrize(
    ("stop", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "refal: interrupted\n"),
        (refal.ConvergenceError("C is too large"), 1, "refal: error: C is too large\n"),
        (MemoryError(), 1, "refal: error: out of memory; use a smaller table\n"),
    ],
)
def test_a_stopped_run_ends_with_one_message(compare, monkeypatch, stop, status, message):
    def fail(*args, **kwargs):
        raise stop

    monkeypatch.setattr(experiment, "run", fail)
    assert compare() == (status, "", message)


def test_progress_shows_on_a_terminal_and_is_erased(compare, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    *_, last, blank, end = compare(*QUICK, "--strategies", "uncertain")[2].split("\r")
    assert "6 of 6 runs" in last
    assert (blank, end) == (" " * len(last), "")


def test_no_command_lists_the_commands(capsys):
    assert main([]) == 2
    assert "compare" in capsys.readouterr().err


def test_the_module_runs_on_an_ascii_terminal():
    done = subprocess.run(
        [sys.executable, "-m", "refal", "compare", *QUICK],
        cwd=Path(refal.__file__).parents[1],
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "certified" in done.stdout
