"""`refal certify` on files that svm-train wrote. Their README has the commands."""

import re
from pathlib import Path

import pytest

from refal.cli import main

FILES = Path(__file__).parents[1] / "oracle" / "data" / "libsvm"
WEIGHTED, POLY = "-c 2 -w1 5 -w-1 2 weighted.model two.txt", "poly.model three.txt -c 3 -w7 0.5"


@pytest.fixture
def certify(tmp_path, monkeypatch, capsys):
    """Run the command on copies of the files, after each edit (file, pattern, replacement)."""
    monkeypatch.chdir(tmp_path)

    def run(command, *edits):
        for path in FILES.iterdir():
            text = path.read_text()
            for _, pattern, replacement in (edit for edit in edits if edit[0] == path.name):
                text, count = re.subn(pattern, replacement, text, flags=re.MULTILINE)
                assert count
            Path(path.name).write_bytes(text.encode())
        return main(["certify", *command.split()]), "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    "command",
    [
        WEIGHTED,
        "weighted.model -w+1 2.5 two.txt -w -1 4 -w1 4",
        "linear.model two.txt -g 7",
        "-s 0 -t 2 -c 2 -w1 5 -w-1 2 -e 0.001 -h 0 -m 100 -q two.txt weighted.model",
        f"-b 0 -d 3 -r -1 -n .5 -p .1 {WEIGHTED}",
        POLY,
        f"{POLY} -g 0.3",
        "gram.model gram.txt",
    ],
)
def test_an_ordinary_fit_passes(certify, command):
    status, text = certify(command)
    assert (status, text[:4]) == (0, "pass")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("-c 10 early.model two.txt", "between classes 1 and -1"),
        ("weighted.model two.txt", "judged at the cost 1, and its largest coefficient is 10"),
        ("-c 2 -w1 2 -w-1 5 weighted.model two.txt", "box"),
        ("poly.model three.txt -c 3", "between classes 7 and"),
        (f"{WEIGHTED} --profile float64", "optimality"),
    ],
)
def test_another_problem_or_an_early_stop_fails_at_a_line(certify, command, message):
    status, text = certify(command, ("two.txt", r"\A", "\n"), ("three.txt", r"\A", "\n"))
    row, line = re.search(r"Row (\d+) is line (\d+)", text).groups()
    assert (status, int(line) - int(row)) == (1, 2)
    assert message in text


def test_a_row_serves_for_one_vector_only(certify):
    rows = (FILES / "two.txt").read_text().splitlines()
    status, text = certify(WEIGHTED, ("two.txt", r"(?s)\A.*\Z", "\n".join(dict.fromkeys(rows))))
    assert status == 1
    assert "matches no further row" in text


def test_the_order_of_the_rows_and_the_ends_of_the_lines_do_not_matter(certify):
    rows = (FILES / "two.txt").read_text().splitlines()
    edits = ("two.txt", r"(?s)\A.*\Z", "\n".join(sorted(rows))), ("weighted.model", r"\n", "\r\n")
    assert certify(WEIGHTED, *edits)[0] == 0


def test_old_versions_print_six_digits(certify):
    edit = "weighted.model", r"^(gamma|rho) (.*)", lambda found: f"{found[1]} {float(found[2]):g}"
    assert certify(WEIGHTED, edit)[0] == 0


@pytest.mark.filterwarnings("always")
def test_the_weight_of_an_absent_label_is_reported(certify):
    status, text = certify(f"{WEIGHTED} -w3 2")
    assert (status, "-w3 is unused" in text) == (0, True)


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        ("c_svc", "nu_svc", "only c_svc"),
        ("svm_type c_svc", "solver_type L2R_LR", "LIBLINEAR"),
        ("polynomial", "sigmoid", "sigmoid kernel is not positive"),
        ("polynomial", "cubic", "line 2: kernel_type cannot be 'cubic'"),
        ("degree 2", "degree 101", "from 0 to 100"),
        ("^gamma ", "gamma -", "negative"),
        ("^gamma.*", "gamma 0,3", "cannot be '0,3'"),
        ("^gamma.*", "", 'no line "gamma"'),
        ("^gamma.*", "gamma 1\ngamma 2", "line 5: 'gamma 2' does not belong"),
        ("nr_class 3", "nr_class 1001", "from 2 to 1,000"),
        (r"^rho \S+", "rho", "has 2 values, and needs 3"),
        (r"^rho \S+", "rho nan", "rho cannot be"),
        ("label 7", "label 3", "a class twice"),
        ("^nr_sv ", "nr_sv 9", "add up"),
        (r"^.*\n\Z", "", "lines follow"),
        (r"(?s)^SV.*", "", "cut short"),
        (r"^SV\n\S+", "SV\n", "line 12: .* is not 2 coefficient"),
        (r"\n\Z", " 0:1\n", "is not 2 coefficient"),
    ],
)
def test_a_damaged_or_foreign_model_is_refused(certify, pattern, replacement, message):
    status, text = certify(POLY, ("poly.model", pattern, replacement))
    assert status == 2
    assert re.search(message, text)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("two.txt three.txt", "does not belong"),
        (f"-v 5 {WEIGHTED}", "writes no model"),
        ("two.txt", "two.txt.model"),
        ("weighted.model three.txt", "has the label 7"),
        ("weighted.model missing.txt", "cannot read"),
        ("-c 0 weighted.model two.txt", "-c must be"),
        (f"{POLY} -g 0.4", "leave out -g"),
    ],
)
def test_wrong_arguments_are_refused(certify, command, message):
    status, text = certify(command)
    assert (status, message in text) == (2, True)


def test_data_that_svm_train_cannot_have_read_is_refused(certify):
    assert "line 1: the label 'a'" in certify(WEIGHTED, ("two.txt", r"\A\S+", "a"))[1]
    assert "does not begin with 0:N" in certify("gram.model gram.txt", ("gram.txt", " 0:3 ", " 0:9 "))[1]
