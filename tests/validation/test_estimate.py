from refal.learner import assessment
from validation.__main__ import main

COMMAND = ["estimate", "--only", "breast", "--repeats", "2", "--strategies", "uncertain", "svm-rand"]


def test_the_check_passes_the_range_and_fails_one_of_no_width(monkeypatch, capsys):
    assert main(COMMAND) == 0
    assert "labels 160" in capsys.readouterr().out
    monkeypatch.setattr(assessment, "RANGE_PER_LABEL", 0)
    monkeypatch.setattr(assessment, "RANGE_FLOOR", 0)
    assert main(COMMAND) == 1
