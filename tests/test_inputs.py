"""Tables of the wrong shape or kind are refused with their cause."""

import numpy as np
import pytest
from scipy import sparse

from refal import InputError
from refal.estimators.checks import check_matrix, check_rows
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


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, sparse.coo_array, sparse.lil_matrix])
@pytest.mark.parametrize(("cell", "shown"), [(np.nan, "NaN"), (-np.inf, "-inf"), (1e101, r"1e\+101")])
def test_the_first_cell_out_of_range_is_named(kind, cell, shown):
    with pytest.raises(InputError, match=f"Z has {shown} at row 2, column 1"):
        check_matrix(kind(np.array([[0, 0, 0], [-1e100, 0, 1e100], [0, cell, cell], [cell, 1, 0]])), "Z")


def test_a_sparse_table_becomes_a_csr_array_and_is_itself_left_alone():
    twice = sparse.csr_matrix((np.array([100, 100], np.int8), [1, 1], [0, 2]), shape=(1, 2))
    table = check_matrix(twice, "Z")
    assert isinstance(table, sparse.csr_array)
    assert (table.dtype, table.data.tolist(), twice.data.tolist()) == (np.float64, [200], [100, 100])
