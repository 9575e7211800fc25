"""The C++ solver of Li, Ferng and Lin, which extends LIBSVM 3.11, called in this process.

It is no part of refal. libact's source has it, as `svm.cpp` and `svm.h` in its folder `hintsvm`.
docs/auditing.md says how it must be called to solve (3.1).
"""

import ctypes
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from refal._numerics.arrays import Array
from refal.errors import InputError, RefalError

DRIVER = """
#include <vector>
#include "svm.h"

// LIBSVM's form of a dense table: each row's cells, numbered from 1, and then an index of -1.
static std::vector<svm_node> nodes_of(const double *table, long rows, long columns) {
    std::vector<svm_node> nodes;
    nodes.reserve(rows * (columns + 1));
    for (long row = 0; row < rows; ++row) {
        for (int column = 0; column < columns; ++column)
            nodes.push_back({column + 1, table[row * columns + column]});
        nodes.push_back({-1, 0.0});
    }
    return nodes;
}

extern "C" void fit_and_score(double *X, double *y, double *costs, double *Z, double *f,
                              long rows, long scored, long columns, long degree,
                              double gamma, double epsilon, double tolerance) {
    std::vector<svm_node> training = nodes_of(X, rows, columns);
    std::vector<svm_node *> starts;
    for (long row = 0; row < rows; ++row) starts.push_back(&training[row * (columns + 1)]);
    svm_problem problem = {int(rows), y, starts.data(), costs};
    svm_parameter settings = {};
    settings.svm_type = HINT_SVC;
    settings.kernel_type = RBF;
    settings.degree = int(degree);
    settings.gamma = gamma;
    settings.C = 1;  // A row's cost is its weight times C.
    settings.p = epsilon;
    settings.eps = tolerance;
    settings.cache_size = 100;
    settings.shrinking = 1;
    svm_set_print_string_function([](const char *) {});
    svm_model *model = svm_train(&problem, &settings);
    for (long row = 0; row < scored; ++row) {
        svm_predict_values(model, nodes_of(Z + row * columns, 1, columns).data(), f + row);
        f[row] *= model->label[0];  // The first label that it meets is its positive class.
    }
    svm_free_and_destroy_model(&model);
}
"""


class AuthorsSolver:
    """The solver in `folder`, compiled once. `tolerance` is its stopping rule, 1e-3 in LIBSVM's defaults."""

    def __init__(self, folder: Path, tolerance: float = 1e-9) -> None:
        if not all((folder / name).is_file() for name in ("svm.cpp", "svm.h")):
            raise InputError(f"{folder} lacks svm.cpp or svm.h; name the folder hintsvm of libact's source")
        if shutil.which("c++") is None:
            raise InputError("the authors' solver needs a C++ compiler; install one as c++")
        with tempfile.TemporaryDirectory() as temporary:
            driver = Path(temporary, "driver.cpp")
            driver.write_text(DRIVER, "utf-8")
            library = str(driver.with_suffix(".so"))
            command = ["c++", "-std=c++11", "-O2", "-w", "-shared", "-fPIC", "-o", library, str(driver)]
            command += ["-I", str(folder.resolve()), str(folder.resolve() / "svm.cpp")]
            if subprocess.run(command).returncode:
                raise RefalError(f"{folder / 'svm.cpp'} did not compile; it must be the one with HINT_SVC")
            self._fit_and_score = ctypes.CDLL(library).fit_and_score
        array = np.ctypeslib.ndpointer(np.float64, flags="C")
        self._fit_and_score.argtypes = [array] * 5 + [ctypes.c_long] * 4 + [ctypes.c_double] * 3
        self._fit_and_score.restype = None
        self.tolerance = tolerance

    def decision_values(
        self,
        X: Array,
        y: Array,
        hints: Array,
        Z: Array,
        *,
        C: float,
        hint_cost: float,
        epsilon: float,
        gamma: float,
        degree: int = 1,
    ) -> Array:
        """Fit HintSVM with the RBF kernel to labels of ±1, and return f on Z. Without hints it is the SVM.

        At any `degree` but 1, the solver leaves the hints' multipliers unbounded.
        """
        if len(y) != len(X) or set(y) != {-1, 1} or Z.shape[1] != X.shape[1]:
            raise InputError("y must give each row of X a label, with both -1 and 1, and Z have X's columns")
        rows = np.vstack([X, hints])
        labels = np.append(y, np.zeros(len(hints)))  # The label 0 marks a hint.
        costs = np.repeat([C, hint_cost], [len(X), len(hints)])
        given = [np.ascontiguousarray(array, np.float64) for array in (rows, labels, costs, Z)]
        f = np.empty(len(Z))
        self._fit_and_score(*given, f, len(rows), len(Z), X.shape[1], degree, gamma, epsilon, self.tolerance)
        return f
