import numpy as np
import pytest

from refal.learner import assessment
from validation.__main__ import main
from validation.estimate import calibration_error

COMMAND = ["estimate", "--only", "breast", "--repeats", "2", "--strategies", "uncertain", "svm-rand"]


def test_the_check_passes_the_range_and_fails_one_of_no_width(monkeypatch, capsys):
    assert main(COMMAND) == 0
    assert "labels 150" in capsys.readouterr().out
    monkeypatch.setattr(assessment, "RANGE_PER_LABEL", 0)
    monkeypatch.setattr(assessment, "RANGE_FLOOR", 0)
    assert main(COMMAND) == 1


def test_errors_of_calibration_cancel_only_within_a_bin():
    confidence, right = np.array([0.62, 0.68, 0.9, 1.0]), np.array([True, True, False, True])
    assert calibration_error(confidence, right) == pytest.approx((0.7 + 0.9) / 4)
