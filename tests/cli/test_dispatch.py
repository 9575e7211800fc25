import os
import subprocess
import sys
from pathlib import Path

import refal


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
