import numpy as np

from refal import smo
from refal.solver import Resuming
from refal.tsvm import tsvm
from tests.reference import blobs, close, rbf


def test_one_object_serves_any_number_of_fits():
    solve = Resuming()
    for seed, rows in enumerate([20, 20, 12]):
        X, y = blobs(seed, rows)
        problem = rbf(X, X), y[:4], np.ones(4), 1.0, 4
        quick, plain = tsvm(*problem, solve=solve), tsvm(*problem)
        close([*quick.labels, *quick.coef], [*plain.labels, *plain.coef], 1e-8)


def test_a_matrix_changed_in_place_between_fits_is_read_again():
    solve, K, y = Resuming(), np.eye(2, dtype=int), np.array([1.0, -1.0])
    for _ in range(2):
        close(solve(smo.dual(K, y, -1.0, np.full(2, 5.0))).beta, y / K.diagonal())
        K *= 2
