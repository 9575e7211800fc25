"""Parse a LIBSVM model file, and judge it against its training data.

The file has a header, the line "SV", and a line for each support vector. It holds neither row numbers nor
costs, so its vectors are matched to the data's rows as `svm_save_model` would print them.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeVar

import numpy as np

from ..._numerics.arrays import Array, Indices, Matrix, dense
from ...errors import InputError
from ...inputs import LARGEST
from ...kernels.functions import Kernel
from ..base import Profile, Verdict
from ..operations.svm import SVM_EQUATION
from .pairs import CustomKernel, OneVsOne, class_codes, libsvm_kernel

MOST_CLASSES = 1000
MOST_DEGREE = 100
KERNELS = {"polynomial": "poly"} | {name: name for name in ("linear", "rbf", "sigmoid", "precomputed")}
SETTING_KEYS = ("svm_type", "kernel_type", "degree", "gamma", "coef0")
MODEL_KEYS = ("nr_class", "total_sv", "rho", "label", "nr_sv")
PROBABILITY_KEYS = ("probA", "probB", "prob_density_marks")  # They do not change f.
REMEDY = "give the file as svm-train wrote it"

Value = TypeVar("Value")


class Vector(NamedTuple):
    """A support vector as it is printed."""

    line: int
    code: int  # Its class's position in `labels`.
    coef: list[float]
    entries: dict[int, float]


class ModelFile(NamedTuple):
    """A C-SVC model. Its layout and signs are those of `OneVsOne`, with −rho for the intercepts."""

    name: str
    kernel: str
    gamma: float
    degree: int
    coef0: float
    labels: list[int]
    rho: Array
    dual_coef: Array
    vectors: list[Vector]


def _number(word: str) -> float:
    if not abs(value := float(word)) <= LARGEST:
        raise ValueError
    return value


class _Header:
    """The lines before "SV", by their first words."""

    def __init__(self, name: str, lines: list[tuple[int, str]]) -> None:
        self.name = name
        self.fields: dict[str, tuple[int, list[str]]] = {}
        for line, text in lines:
            key, *words = text.split()
            if key == "SV" and not words:
                return
            if key == "solver_type":
                raise InputError(f"{name} is a LIBLINEAR model, not LIBSVM's; train with svm-train -t 0")
            if key not in SETTING_KEYS + MODEL_KEYS + PROBABILITY_KEYS or key in self.fields:
                remedy = REMEDY if self.fields else "give the data, and then the model that svm-train wrote"
                problem = f"{text.strip()[:40]!r} does not belong in the header of a LIBSVM model"
                raise InputError(f"{name}, line {line}: {problem}; {remedy}")
            self.fields[key] = line, words
        raise InputError(f'{name} has no line "SV", so it is empty or cut short; {REMEDY}')

    def read(self, key: str, kind: Callable[[str], Value], count: int = 1) -> list[Value]:
        if key not in self.fields:
            raise InputError(f'{self.name} has no line "{key}"; {REMEDY}')
        try:
            values = [kind(word) for word in self.fields[key][1]]
        except (ValueError, KeyError):
            raise self.refuse(key, f"cannot be {' '.join(self.fields[key][1])[:40]!r}") from None
        self.require(len(values) == count, key, f"has {len(values)} values, and needs {count}")
        return values

    def require(self, holds: bool, key: str, problem: str, remedy: str = REMEDY) -> None:
        if not holds:
            raise self.refuse(key, problem, remedy)

    def refuse(self, key: str, problem: str, remedy: str = REMEDY) -> InputError:
        return InputError(f"{self.name}, line {self.fields[key][0]}: {key} {problem}; {remedy}")


def parse_model(name: str, text: str) -> ModelFile:
    """Return the model in `text`. Errors name the file as `name`."""
    lines = [(line, content) for line, content in enumerate(text.splitlines(), 1) if content.strip()]
    header = _Header(name, lines)
    if (kind := header.read("svm_type", str)[0]) != "c_svc":
        raise header.refuse("svm_type", f"is {kind[:40]}, but only c_svc can be certified", "train with -s 0")
    [kernel] = header.read("kernel_type", KERNELS.__getitem__)
    [gamma] = header.read("gamma", _number) if kernel in ("poly", "rbf") else [0.0]
    [degree] = header.read("degree", int) if kernel == "poly" else [0]
    [coef0] = header.read("coef0", _number) if kernel == "poly" else [0.0]
    header.require(gamma >= 0, "gamma", "is negative")
    header.require(0 <= degree <= MOST_DEGREE, "degree", f"must be from 0 to {MOST_DEGREE}", "lower it")
    [classes] = header.read("nr_class", int)
    if not 2 <= classes <= MOST_CLASSES:
        raise header.refuse("nr_class", f"must be from 2 to {MOST_CLASSES:,}", "train on so many classes")
    labels, counts = header.read("label", int, classes), header.read("nr_sv", int, classes)
    header.require(len(set(labels)) == classes, "label", "names a class twice")
    rho = np.array(header.read("rho", _number, math.comb(classes, 2)))
    [total], body = header.read("total_sv", int), lines[len(header.fields) + 1 :]
    header.require(total == len(body), "total_sv", f'is {total}, but {len(body)} lines follow "SV"')
    header.require(
        sum(counts) == total and min(counts) >= 0, "nr_sv", f"must be counts that add up to {total}"
    )

    codes = np.repeat(np.arange(classes), counts).tolist()
    vectors = [_vector(name, *line, code, classes - 1) for line, code in zip(body, codes, strict=True)]
    dual_coef = np.reshape([vector.coef for vector in vectors], (total, classes - 1)).T
    return ModelFile(name, kernel, gamma, degree, coef0, labels, rho, dual_coef, vectors)


def _vector(name: str, line: int, text: str, code: int, coefficients: int) -> Vector:
    words = text.split()
    with suppress(ValueError):
        pairs = (word.split(":") for word in words[coefficients:])
        entries = {int(index): _number(value) for index, value in pairs}
        if coefficients + len(entries) == len(words):
            return Vector(line, code, [_number(word) for word in words[:coefficients]], entries)
    wanted = f"{coefficients} coefficient(s) and then pairs such as 3:0.5"
    raise InputError(f"{name}, line {line}: {text.strip()[:60]!r} is not {wanted}; {REMEDY}")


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
        kernel, points = libsvm_kernel(model.kernel, data.X, _gamma(model, data), model.degree, model.coef0)
    support = _match(model, data, codes)
    if (support < 0).any():
        vector = model.vectors[support.argmin()]
        label = model.labels[vector.code]
        problem = f"the support vector on line {vector.line} of {model.name} matches no further row"
        remedy = "Give the data that svm-train read, scaled as it was then"
        return Verdict("fail", SVM_EQUATION, note=f"{problem} with the label {label}. {remedy}")
    if isinstance(kernel, CustomKernel):
        kernel.require_semidefinite(support)
    by_row = np.array([costs[label] for label in model.labels])[codes]
    error = SIX_DIGITS if _has_six_digits(model) else 0.0
    svms = OneVsOne(kernel, points, model.labels, codes, by_row, support, model.dual_coef, -model.rho, error)
    return svms.judge(profile)


def _has_six_digits(model: ModelFile) -> bool:
    return all(float(f"{value:g}") == value for value in (model.gamma, *model.rho))


def _gamma(model: ModelFile, data: Data) -> float:
    """Return gamma, with its lost digits if it was the default or a power of two, as a grid search gives."""
    if not (model.gamma and _has_six_digits(model)):
        return model.gamma
    last_index = max(data.X.shape[1] - 1 + data.first_index, 1)
    likely = (1 / last_index, 2.0 ** round(math.log2(model.gamma)))
    return float(next((gamma for gamma in likely if float(f"{gamma:g}") == model.gamma), model.gamma))


def _precomputed(data: Data) -> CustomKernel:
    """Each row is 0:serial, and then K against the row of each serial number."""
    serials = dense(data.X[:, :1]).ravel() * (data.first_index == 0)
    if (bad := (serials < 1) | (serials >= data.X.shape[1])).any():
        problem = f"row {bad.argmax()} (counted from 0) does not begin with 0:N, for an index N that follows"
        raise InputError(f"The model's kernel is precomputed, but {problem}. Give svm-train's input.")
    return CustomKernel(lambda rows, columns: dense(data.X[rows][:, serials[columns].astype(np.intp)]))


def _row_key(code: int, entries: Iterable[tuple[int, float]]) -> tuple[int, str]:
    """Return a row's class, and its features as `svm_save_model` prints them."""
    return code, " ".join([f"{index}:{value:.8g}" for index, value in entries if value])


def _match(model: ModelFile, data: Data, codes: Indices) -> Indices:
    """Return a different row for each support vector, of its class and printed alike; or −1 if none is left.

    Equal rows of one class have the same f and the same cost, so it does not matter which of them is taken.
    """
    wanted = [_row_key(vector.code, sorted(vector.entries.items())) for vector in model.vectors]
    X, rows = data.X, defaultdict[tuple[int, str], deque[int]](deque)
    for row, code in enumerate(codes.tolist()):
        stored = slice(X.indptr[row], X.indptr[row + 1])
        entries = zip((X.indices[stored] + data.first_index).tolist(), X.data[stored].tolist(), strict=True)
        rows[_row_key(code, entries)].append(row)
    return np.array([rows[key].popleft() if rows[key] else -1 for key in wanted], dtype=np.intp)
