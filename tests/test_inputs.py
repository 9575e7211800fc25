"""Tables of the wrong shape or kind are refused with their cause."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse

from refal import InputError
from refal._base.checks import check_matrix, check_rows
from refal.hintsvm import hintsvm, svm
from refal.kernels.scaling import fit_scaling
from refal.klr import klr
from refal.tsvm import hinttsvm, tsvm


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


K, SIGNS, ONES = np.eye(4), np.array([-1.0, 1.0]), np.ones(2)
SOLVERS = {
    "svm": partial(svm, K=K[:2, :2], y=SIGNS, costs=ONES),
    "hintsvm": partial(hintsvm, K=K, y=SIGNS, costs=ONES, hint_costs=ONES, epsilon=0.1),
    "tsvm": partial(tsvm, K=K, y=SIGNS, costs=ONES, unlabeled_cost=1, positives=1),
    "hinttsvm": partial(
        hinttsvm, K=K, y=SIGNS, costs=ONES, unlabeled_cost=1, positives=1, hint_costs=ONES[:1], epsilon=0.1
    ),
    "klr": partial(klr, K=K[:2, :2], y=SIGNS, weights=ONES, penalty=0.1),
}
SLIPS = [
    ("y", np.array([0.0, 1.0]), "y must be an array of −1 and \\+1. For 0 and 1"),
    ("y", ["a", "b"], "y must be an array of −1 and \\+1"),
    ("K", np.eye(1), "K has [01] rows, for 2 labels"),
    ("costs", 5.0, "costs must be an array with a number for each row"),
    ("costs", np.array([1.0, -2.0]), "costs has -2.0 at row 1"),
    ("weights", 1, "weights must be an array"),
    ("hint_costs", 5.0, "hint_costs must be an array"),
    ("epsilon", -0.1, "epsilon must be 0 or a positive number"),
    ("positives", 3, "positives is 3, but K has [12] unlabelled rows"),
    ("unlabeled_cost", -1, "unlabeled_cost must be"),
    ("penalty", 0, "penalty must be"),
]


@pytest.mark.parametrize(
    ("name", "argument", "value", "message"),
    [(name, *slip) for name in SOLVERS for slip in SLIPS if slip[0] in SOLVERS[name].keywords],
)
def test_a_solver_names_the_true_cause_of_a_slip(name, argument, value, message):
    assert SOLVERS[name]().certificate.ok
    with pytest.raises(InputError, match=message):
        SOLVERS[name](**{argument: value})
