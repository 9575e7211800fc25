import io
import shlex
import sys

import pytest

from refal.cli import main
from tests.cli.label.tables import save, truth


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("t.csv", 40)


@pytest.fixture
def piped(monkeypatch, capsys):
    """Run a command with these lines as input, and return the rows that it showed and its stderr.

    A number in their place answers so many rows truthfully.
    """

    def run(lines, options="", status=0, command="label t.csv -o w.csv"):
        shown = []

        class Answers(io.BytesIO):
            def readline(self):
                heading = next(
                    line for line in sys.stdout.getvalue().splitlines()[::-1] if line[:4] == "Row "
                )
                shown.append(int(heading.split()[1]) - 1)
                if not isinstance(lines, int):
                    return super().readline()
                return truth(shown[-1]).encode() if len(shown) <= lines else b""

        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", io.TextIOWrapper(Answers(b"" if isinstance(lines, int) else lines)))
            patch.setattr(sys, "stdout", io.StringIO())
            returned = main(shlex.split(f"{command} {options}"))
            run.out = sys.stdout.getvalue()
        err = capsys.readouterr().err
        assert returned == status, err
        return shown, err

    return run
