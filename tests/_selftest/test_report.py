"""`refal.selftest()` passes here, and fails where the arithmetic or the code is spoilt."""

import re

import numpy as np
import pytest
import scipy.linalg

import refal
from refal._selftest import klr
from refal._selftest import report as module
from refal.cli import main


def test_it_passes_and_prints_the_versions_and_a_hash(capsys):
    assert main(["selftest"]) == 0
    report = capsys.readouterr().out
    assert all(module.__version__ in report for module in (refal, np, scipy))
    assert re.search(r"SHA-256: [0-9a-f]{64}\n", report)
    assert report.count("\nok ") == sum(len(list(cases)) for cases in module.forms().values())


@pytest.mark.parametrize(
    ("target", "real", "case"),
    [
        ("numpy.exp", np.exp, "SVM, RBF"),
        ("scipy.linalg.blas.dgemm", scipy.linalg.blas.dgemm, "SVM, RBF"),
        ("scipy.linalg.blas.dtrsm", scipy.linalg.blas.dtrsm, "QUIRE"),
        ("refal._selftest.iwal.query_probability", refal.iwal.query_probability, "IWAL probability"),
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
        (lambda: ([1, np.nan], [1, 2]), "[1.0, nan], not [1.0, 2.0]"),
        (lambda: ([1], [1, 1]), "[1.0], not [1.0, 1.0]"),
        (lambda: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_fault_is_named_and_the_other_checks_still_run(case, words, monkeypatch, capsys):
    def spoilt():
        yield "spoilt", *case()

    monkeypatch.setattr(module, "forms", lambda: {"spoilt": spoilt(), "klr": klr.cases()})
    with pytest.raises(refal.RefalError, match=r"^1 of \d+ checks failed: spoilt\."):
        refal.selftest()
    report = capsys.readouterr().out
    assert words in report
    assert "ok      KLR" in report
