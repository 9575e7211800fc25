import os
import subprocess
import sys
from pathlib import Path

import pytest

import refal
from refal.cli import main


def test_the_help_groups_the_commands_by_who_uses_them(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    sections = [part.splitlines() for part in capsys.readouterr().out.split("\n\n")]
    groups = {heading: {line.split()[0] for line in lines} for heading, *lines in sections}
    assert groups["for people with a table:"] >= {"label", "suggest", "predict", "compare"}
    assert groups["for authors of ports:"] == {"check", "cases", "serve"}
    assert groups["for people who vendor or audit:"] == {"vendor", "selftest", "certify"}


def test_labels_are_printed_whole_under_any_locale(tmp_path):
    table = tmp_path / "mail.csv"
    table.write_text("size,label\n0.5,späm\n0.7,\n9.5,日本\n", encoding="utf-8")
    result = subprocess.run(
        [sys.executable, "-m", "refal", "suggest", table],
        cwd=Path(refal.__file__).parents[1],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        check=True,
    )
    assert result.stdout.decode("utf-8").splitlines()[1].startswith("2,3,späm,")


FULL = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"  # As on a full disk.
KILLED = "os.fsync = lambda _: os.kill(os.getpid(), 15)"


@pytest.mark.skipif(os.name != "posix", reason="needs signals and a limit on the size of files")
@pytest.mark.parametrize(
    ("trouble", "ending", "status", "message"),
    [
        (FULL, "> printed", 1, "refal: error: "),
        (FULL, "--output out.csv", 1, "out.csv"),
        (KILLED, "--output out.csv", 143, ""),
        ("pass", ">&-", 1, "standard output is closed"),
        ("pass", "2>&-", 1, ""),
    ],
)
def test_output_that_is_cut_short_fails_and_leaves_no_file(tmp_path, trouble, ending, status, message):
    (tmp_path / "t.csv").write_text("x,label\n0.5,a\n9.5,b\n" + "1.5,\n" * 100)
    program = f"import os, sys; from refal.cli import main; {trouble}; sys.exit(main())"
    result = subprocess.run(
        ["sh", "-c", f'exec "$0" -Bu -c "$1" predict t.csv {ending}', sys.executable, program],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(refal.__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert {path.name for path in tmp_path.iterdir()} <= {"t.csv", "printed"}
