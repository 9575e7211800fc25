"""Tables of the wrong shape or kind are refused with their cause."""

import numpy as np
import pytest
from scipy import sparse

from refal import InputError
from refal.inputs import check_matrix, check_rows
from refal.kernels.scaling import fit_scaling


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.zeros((3, 0)), r"Z has 0 feature\(s\)"),
        (np.zeros((0, 2)), "Z has no rows"),
        (np.zeros((1, 3)), "Z has 3 columns, but 2 are expected"),
        (np.array([[1j, 0]]), "give Z as real numbers"),
        (sparse.csr_array([[1j, 0]]), "give Z as real numbers"),
        (np.ma.array([[1, 2], [3, 4]], mask=[[0, 0], [1, 0]]), "Z has NaN at row 1, column 0"),
    ],
)
def test_a_bad_table_is_named(table, message):
    with pytest.raises(InputError, match=message):
        check_matrix(table, "Z", 2)


def test_ragged_rows_are_no_positions():
    with pytest.raises(InputError, match="rows must be a flat list"):
        check_rows([[0], [1, 2]], 3)


def test_an_unknown_scaling_is_named():
    with pytest.raises(InputError, match=r"scale must be .*, not 'robust'"):
        fit_scaling(np.eye(2), "robust")
