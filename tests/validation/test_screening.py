import numpy as np
import pytest

from refal.strategies.default.recall import Evidence
from validation import screening
from validation.__main__ import main


def test_the_share_read_ends_at_the_row_that_reaches_the_recall():
    y = np.arange(200) < 20
    assert screening.share_read(np.arange(60) % 3 == 0, y) == pytest.approx(55 / 200)


def test_the_check_passes_the_bound_and_notices_one_that_is_too_bold(monkeypatch, capsys):
    monkeypatch.setattr(screening, "RARE", screening.RARE[-1:])
    monkeypatch.setattr(screening, "NUMERIC_ROWS", 200)

    def times_too_high():
        assert main(["screening", "--repeats", "2", "-k", "25"]) == 0
        return int(capsys.readouterr().out.splitlines()[-1].split()[3])

    assert times_too_high() == 0
    monkeypatch.setattr(Evidence, "most_left", lambda *_: 0)
    assert times_too_high() == 2
