import numpy as np
import pytest

from refal.experiment import Curves
from validation import li2015
from validation.__main__ import main
from validation.findings import Cell, Estimate, Finding
from validation.reproduce import judge


def test_an_estimate_is_in_percent():
    assert Estimate.of(np.array([0.5, 0.7])) == pytest.approx((60, 10))


@pytest.mark.parametrize(("ours", "status"), [(70, 0), (30, 0), (70.1, 1), (29.9, 1), (np.nan, 1)])
def test_a_cell_beyond_four_combined_standard_errors_fails(capsys, ours, status):
    paper = Estimate(50, 3)  # With an error of 4, the combined one is 5.
    cells = [Cell("near", "M", paper, Estimate(50, 4)), Cell("far", "M", paper, Estimate(ours, 4))]
    assert judge([Finding("Table 1", "", cells)]) == status
    out = capsys.readouterr().out
    assert f"{2 - status} of 2 cells" in out
    assert ("NOT REPRODUCED" in out) == bool(status)


def test_a_finding_that_is_only_reported_neither_fails_the_run_nor_hides_a_failure(capsys):
    far = [Cell("far", "M", Estimate(50, 3), Estimate(90, 4))]
    assert judge([Finding("Table 3", "", far, judged=False)]) == 0
    assert "The farthest is at 8.0" in capsys.readouterr().out
    assert judge([Finding("Table 3", "", far, judged=False), Finding("Table 1", "", far)]) == 1


def test_table_3_has_all_five_methods_in_both_iterations(capsys):
    assert main(["reproduce", "--datasets", "heart", "--repeats", "2"]) == 0
    first, second = capsys.readouterr().out.split("Table 3, iteration 2:")
    for method in ("SVM-Rand", "KLR-Rand", "SVM-AL", "KLR-AL", "KLR-BMAL"):
        assert f"{method}, paper" in first
        assert f"{method}, paper" in second
    assert "75.33 ± 1.26" in first  # KLR-BMAL, as printed.
    assert "79.53 ± 0.59" in second


def test_columns_are_scaled_to_the_unit_range_and_constant_ones_dropped():
    assert li2015.to_unit_range(np.array([[2.0, 9, -1], [4, 9, 3], [3, 9, 0]])).tolist() == [
        [0, 0],
        [1, 1],
        [0.5, 0.25],
    ]


def test_budgets_are_shares_of_the_pool_rounded_down():
    run = li2015.Run(Curves(np.arange(35), {"M": np.arange(35.0)[None]}, fits=0), pool_size=345)
    assert (run.after("M", 5), run.after("M", 10)) == (17, 34)


def test_a_data_set_is_reproduced_and_a_missing_one_is_named(capsys):
    assert main(["reproduce", "--datasets", "australian", "diabetes"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("Skipped diabetes")
    first, second, *_ = (line for line in lines if line.startswith(("australian", "diabetes")))
    assert "82.19 ± 1.57" in first  # As printed in Tables 1 and 2.
    assert "83.88 ± 0.46" in second
    assert any(line.startswith("4 of 4 cells") for line in lines)


def test_a_table_with_scrambled_labels_is_not_reproduced(capsys, tmp_path):
    table = np.column_stack([np.random.default_rng(0).integers(100, size=(768, 8)), np.arange(768) % 2])
    np.savetxt(tmp_path / "diabetes.csv", table, fmt="%d", delimiter=",", header="names")
    assert main(["reproduce", "--datasets", "diabetes", "--repeats", "3", "--data", str(tmp_path)]) == 1
    assert "NOT REPRODUCED" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--datasets", "diabetes"], "nothing was checked"),
        (["--data", "absent"], "not a directory"),
        (["--repeats", "1"], "--repeats"),
    ],
)
def test_a_run_that_can_check_nothing_fails(capsys, arguments, message):
    assert main(["reproduce", *arguments]) == 2
    assert message in capsys.readouterr().err
