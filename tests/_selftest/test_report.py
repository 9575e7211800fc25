"""`refal.selftest()` passes here, and fails where the arithmetic or the code is spoilt."""

import re

import numpy as np
import pytest
import scipy.linalg

import refal
from refal._selftest import closed_forms
from refal._selftest import report as module
from refal.cli import main


def test_it_passes_and_prints_the_versions_and_a_hash(capsys):
    assert main(["selftest"]) == 0
    report = capsys.readouterr().out
    assert all(module.__version__ in report for module in (refal, np, scipy))
    assert re.search(r"SHA-256: [0-9a-f]{64}\n", report)
    assert report.count("\nok ") == len(closed_forms.CASES)


@pytest.mark.parametrize(
    ("target", "real", "case"),
    [
        ("numpy.exp", np.exp, "SVM, RBF"),
        ("scipy.linalg.blas.dgemm", scipy.linalg.blas.dgemm, "SVM, RBF"),
        ("scipy.linalg.blas.dtrsm", scipy.linalg.blas.dtrsm, "QUIRE"),
        ("refal.iwal.query_probability", refal.iwal.query_probability, "IWAL probability"),
    ],
)
def test_a_routine_wrong_in_the_seventh_digit_fails_it(target, real, case, monkeypatch, capsys):
    def spoilt(*args, **options):
        result = real(*args, **options)
        result *= 1 + 1e-7
        return result

    monkeypatch.setattr(target, spoilt)
    assert main(["selftest"]) == 1
    report, message = capsys.readouterr()
    assert f"FAILED  {case}:" in report
    assert case in message


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (lambda: ([1, np.nan], [1, 2]), "value 1 is nan, expected 2"),
        (lambda: ([1], [1, 1]), "shape (1,), expected (2,)"),
        (lambda: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_fault_is_named_and_the_other_checks_still_run(case, words, monkeypatch, capsys):
    monkeypatch.setattr(module, "CASES", {"spoilt": case, "KLR": closed_forms.klr})
    with pytest.raises(refal.RefalError, match=r"1 of 2 checks failed: spoilt\."):
        refal.selftest()
    report = capsys.readouterr().out
    assert words in report
    assert "ok      KLR" in report
