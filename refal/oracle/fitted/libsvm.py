"""A LIBSVM model file, set beside its training data. The file holds neither row numbers nor costs."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._numerics.arrays import Array, Indices, Matrix, dense
from ...errors import InputError
from ...kernels.functions import Kernel
from ..base import Profile, Verdict
from .kernels import Given, formula
from .labels import class_codes
from .model_file import ModelFile
from .pairs import EQUATION, Pairs

SIX_DIGITS = 5e-6  # The relative error of %g, with which old versions print gamma, coef0 and rho.


class Data(NamedTuple):
    """A training file. Column 0 of the sparse X is the feature `first_index`."""

    X: Matrix
    labels: Array
    first_index: int


def judge_file(model: ModelFile, data: Data, costs: Mapping[int, float], profile: Profile) -> Verdict:
    """Return the verdict on a model file. `costs` has each label's C times its weight."""
    codes = class_codes(np.trunc(data.labels), model.labels, len(data.labels))  # svm-train casts them to int.
    kernel: Kernel
    if model.kernel == "precomputed":
        kernel, points = _precomputed(data), np.arange(len(codes))
        data = data._replace(X=data.X[:, :1])  # A vector is printed as its serial number alone.
    else:
        kernel, points = formula(model.kernel, data.X, _gamma(model, data), model.degree, model.coef0)
    support = _match(model, data, codes)
    if (support < 0).any():
        vector = model.vectors[support.argmin()]
        note = (
            f"the support vector on line {vector.line} of {model.name} matches no further row with the label "
            f"{model.labels[vector.code]}. Give the data that svm-train read, scaled as it was then"
        )
        return Verdict("fail", EQUATION, note=note)
    if isinstance(kernel, Given):
        kernel.require_semidefinite(support)
    row_costs = np.array([costs[label] for label in model.labels])[codes]
    error = SIX_DIGITS if _is_old(model) else 0.0
    pairs = Pairs(kernel, points, model.labels, codes, row_costs, support, model.dual_coef, -model.rho, error)
    return pairs.judge(profile)


def _is_old(model: ModelFile) -> bool:
    return all(float(f"{value:g}") == value for value in (model.gamma, *model.rho))


def _gamma(model: ModelFile, data: Data) -> float:
    """Return gamma, with its lost digits if it was the default or a power of two, as a grid search gives."""
    if not (model.gamma and _is_old(model)):
        return model.gamma
    last_index = max(data.X.shape[1] - 1 + data.first_index, 1)
    likely = (1 / last_index, 2.0 ** round(math.log2(model.gamma)))
    return float(next((gamma for gamma in likely if float(f"{gamma:g}") == model.gamma), model.gamma))


def _precomputed(data: Data) -> Given:
    """Each row is 0:serial, and then K against the row of each serial number."""
    serials = dense(data.X[:, :1]).ravel() * (data.first_index == 0)
    if (bad := (serials < 1) | (serials >= data.X.shape[1])).any():
        raise InputError(
            f"The model's kernel is precomputed, but row {bad.argmax()} (counted from 0) does not begin with "
            "0:N, where N is one of the indices that follow. Give the file that svm-train read."
        )
    return Given(lambda rows, columns: dense(data.X[rows][:, serials[columns].astype(np.intp)]))


@lru_cache(maxsize=4096)
def _printed(value: float) -> str:
    return f"{value:.8g}"  # As `svm_save_model` prints a feature.


def _spelling(code: int, entries: Iterable[tuple[int, float]]) -> tuple[int, str]:
    return code, " ".join([f"{index}:{_printed(value)}" for index, value in entries if value])


def _match(model: ModelFile, data: Data, codes: Indices) -> Indices:
    """Return a different row for each support vector, of its class and printed alike; or −1 if none is left.

    Equal rows of one class have the same f and the same cost, so it does not matter which of them is taken.
    """
    wanted = [_spelling(vector.code, sorted(vector.entries.items())) for vector in model.vectors]
    X, rows = data.X, defaultdict[tuple[int, str], deque[int]](deque)
    for row, code in enumerate(codes.tolist()):
        stored = slice(X.indptr[row], X.indptr[row + 1])
        entries = zip((X.indices[stored] + data.first_index).tolist(), X.data[stored].tolist(), strict=True)
        rows[_spelling(code, entries)].append(row)
    return np.array([rows[key].popleft() if rows[key] else -1 for key in wanted], dtype=np.intp)
