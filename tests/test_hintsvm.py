import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refal import SVM, HintSVM, InputError
from refal.estimators.solvers import SOLVERS, DualSolver
from refal.hintsvm import Submatrix, hintsvm, svm
from refal.kernels.scaling import fit_scaling
from tests.reference import Rows, blobs, close, column, enumerate_hinted, linear, primal, rbf, seeds
from tests.solvers import each_solver, unless_too_hard_for_smo
from validation import fuzz
from validation.agreement import gaps_of
from validation.datasets import load

kernels = st.sampled_from([rbf, linear])
names = st.sampled_from(["rbf", "linear"])
costs = st.sampled_from([0.01, 1.0, 100.0])
epsilons = st.sampled_from([0.0, 0.1, 0.5])
TWO, SIGNS = column(1, -1), np.array([1.0, -1.0])
WITH_HINT = column(1, -1, 3)


def hinted_f(X, y, H, Z, kernel, C, solver, weights=None, hint_cost=0.7):
    model = HintSVM(C=C, hint_cost=hint_cost, kernel=kernel, gamma=0.5, solver=solver)
    return model.fit(X, y, hints=H, sample_weight=weights).decision_function(Z)


def drawn(seed):
    """Labelled rows, labels, hints and probes."""
    X, y = blobs(seed, 34)
    return X[:20], y[:20], X[20 : 20 + seed % 5], X[24:]


@pytest.mark.parametrize("C", [0.1, 1.0, 1e6])
def test_two_points(C):
    k = np.exp(-2)
    fit = svm(rbf(TWO, TWO), SIGNS, np.full(2, C))
    alpha = min(C, 1 / (1 - k))
    slack = 1 - alpha * (1 - k)
    close(fit.coef, alpha * SIGNS, 1e-14)
    close([fit.bias, *fit.bias_interval], [0, -slack, slack], 1e-14)


def test_by_default_the_kernel_is_taken_to_carry_ordinary_rounding():
    K = linear(WITH_HINT, WITH_HINT)
    fits = svm(K[:2, :2], SIGNS, np.ones(2)), hintsvm(K, SIGNS, np.ones(2), np.ones(1), 0.1)
    S = [1 + 1 * (0.5 + 0.5), 1 + 3 * (1 + 0.56875 + 3 * 0.43125)]
    close([fit.certificate.checks[0].residual * 2**53 for fit in fits], S)


def test_the_printed_dual_solves_the_primal():
    fit = hintsvm(linear(WITH_HINT, WITH_HINT), SIGNS, np.ones(2), np.ones(1), 0.1)
    close(fit.coef, [1, -0.56875, -0.43125], 1e-14)
    close([*fit.coef @ WITH_HINT, fit.bias], [0.275, -0.725], 1e-14)
    close([fit.certificate.primal, fit.certificate.dual], 1.4878125, 1e-14)


@pytest.mark.parametrize(("Ch", "interval"), [(0, (-0.8, 0.8)), (1e-3, (-0.7, -0.5)), (1e-6, (-0.7, -0.5))])
def test_a_cheap_hint_still_moves_the_bias_interval(Ch, interval):
    fit = hintsvm(linear(WITH_HINT, WITH_HINT), SIGNS, np.full(2, 0.1), np.full(1, float(Ch)), 0.1)
    close(fit.coef @ WITH_HINT, 0.2, 1e-14)
    close([*fit.bias_interval, fit.bias], [*interval, np.mean(interval)], 1e-14)


@given(seeds, kernels, st.integers(0, 3), epsilons, st.booleans())
def test_the_optimum_is_the_best_of_all_active_sets(seed, kernel, hints, epsilon, lattice):
    n = 5 - hints
    X, y = blobs(seed, 5)
    X, y, C = X.round() if lattice else X, y[:n], np.random.default_rng(seed).uniform(0.1, 10, 5)
    K = kernel(X, X)
    value, coef = enumerate_hinted(K, y, C[:n], C[n:], epsilon)
    for solve in map(DualSolver, SOLVERS):
        fit = hintsvm(Rows(K), y, C[:n], C[n:], epsilon, solve=solve) if hints else svm(K, y, C, solve=solve)
        close(K @ fit.coef, K @ coef, 1e-7)
        for bias in (fit.bias, *fit.bias_interval):
            close(primal(K, y, C[:n], fit.coef, bias, C[n:], epsilon), value)
        for bias in (fit.bias_interval[0] - 1e-3, fit.bias_interval[1] + 1e-3):
            assert primal(K, y, C[:n], fit.coef, bias, C[n:], epsilon) > value + 1e-9


@each_solver
@given(seeds, kernels, costs, epsilons)
@unless_too_hard_for_smo
def test_the_optimality_conditions_hold_and_the_gap_closes(solver, seed, kernel, C, epsilon):
    X, y = blobs(seed, 50)
    X[45:] = X[:5]
    K, y, Cl, Ch = kernel(X, X), y[:40], np.full(40, C), np.full(10, C / 3)
    coef, bias, _, _ = hintsvm(K, y, Cl, Ch, epsilon, solve=DualSolver(solver))
    alpha, margin = y * coef[:40], y * (K @ coef + bias)[:40]
    assert (alpha >= 0).all()
    assert (np.abs(coef) <= np.r_[Cl, Ch]).all()
    assert (margin[alpha < C] >= 1 - 1e-9).all()
    assert (margin[alpha > 0] <= 1 + 1e-9).all()
    close(coef.sum(), 0)
    dual = alpha.sum() - epsilon * np.abs(coef[40:]).sum() - coef @ K @ coef / 2
    assert primal(K, y, Cl, coef, bias, Ch, epsilon) == pytest.approx(dual, rel=1e-10)


@each_solver
@given(seeds, names, costs)
@unless_too_hard_for_smo
def test_row_order_does_not_matter(solver, seed, kernel, C):
    X, y, H, Z = drawn(seed)
    order = np.random.default_rng(seed).permutation(len(y))
    close(
        hinted_f(X[order], y[order], H[::-1], Z, kernel, C, solver),
        hinted_f(X, y, H, Z, kernel, C, solver),
        1e-8,
    )


@each_solver
@given(seeds, names, costs)
@unless_too_hard_for_smo
def test_flipping_the_labels_flips_f(solver, seed, kernel, C):
    X, y, H, Z = drawn(seed)
    close(hinted_f(X, -y, H, Z, kernel, C, solver), -hinted_f(X, y, H, Z, kernel, C, solver), 1e-8)


@each_solver
@given(seeds, names, costs)
@unless_too_hard_for_smo
def test_an_offset_does_not_matter(solver, seed, kernel, C):
    X, y, H, Z = (np.round(part * 1024) / 1024 for part in drawn(seed))  # So adding 1e9 is exact.
    close(
        hinted_f(X + 1e9, y, H + 1e9, Z + 1e9, kernel, C, solver),
        hinted_f(X, y, H, Z, kernel, C, solver),
        1e-8,
    )


@each_solver
@given(seeds, names, costs)
@unless_too_hard_for_smo
def test_a_duplicate_equals_a_doubled_cost(solver, seed, kernel, C):
    X, y, H, Z = drawn(seed)
    rows = np.r_[:20, :7]
    doubled = hinted_f(X, y, H, Z, kernel, C, solver, np.bincount(rows), hint_cost=1.4)
    close(hinted_f(X[rows], y[rows], np.r_[H, H], Z, kernel, C, solver), doubled, 1e-8)


@each_solver
@given(seeds, names, costs)
@unless_too_hard_for_smo
def test_hints_of_no_cost_give_the_svm(solver, seed, kernel, C):
    X, y, H, Z = drawn(seed)
    plain = SVM(C=C, kernel=kernel, gamma=0.5, solver=solver).fit(X, y).decision_function(Z)
    close(hinted_f(X, y, H, Z, kernel, C, solver, hint_cost=0), plain, 1e-8)


@each_solver
@given(seeds, kernels, costs, st.booleans())
@unless_too_hard_for_smo
def test_warm_equals_cold(solver, seed, kernel, C, lattice):
    X, y = blobs(seed, 30)
    K, warm = kernel(X.round(), X.round()) if lattice else kernel(X, X), None
    for n in range(2, 31, 2):
        problem = K[:n, :n], y[:n], np.full(n, C)
        warm, cold = (svm(*problem, start, DualSolver(solver)) for start in (warm, None))
        close(K[:, :n] @ warm.coef, K[:, :n] @ cold.coef, 1e-8)
        close(warm.bias_interval, cold.bias_interval, 1e-8)


def test_one_class_is_refused():
    with pytest.raises(InputError, match="one class"):
        svm(np.eye(2), np.ones(2), np.ones(2))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_large_problem_of_repeated_rows_equals_the_small_weighted_one(kernel):
    X, y = blobs(0, 160)
    X, y, H = X[:150], y[:150], X[150:]
    rows = np.arange(1200) % 150
    large = hinted_f(X[rows], y[rows], H, X, kernel, 1.0, "auto")
    close(large, hinted_f(X, y, H, X, kernel, 1.0, "auto", np.full(150, 8)), 1e-8)


@pytest.mark.parametrize("kernel", [rbf, linear])
def test_a_large_problem_closes_the_gap_cold_and_warm(kernel):
    X, y = blobs(1, 1300, columns=4)
    K, C = kernel(X, X), np.ones(1300)
    for start in (None, svm(K[:1100, :1100], y[:1100], C[:1100], solve=DualSolver("auto"))):
        coef, bias, _, _ = svm(K, y, C, start, DualSolver("auto"))
        assert primal(K, y, C, coef, bias) == pytest.approx(y @ coef - coef @ K @ coef / 2, rel=1e-10)


@pytest.mark.parametrize("name", ["heart", "sonar", "ionosphere", "breast"])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("C", [0.1, 200.0])
def test_the_relative_gap_on_real_tables(name, kernel, C):
    X, y = load(name)
    close(gaps_of(fit_scaling(X, "standard")(X), y, kernel, C), 0, 1e-10)


@pytest.mark.parametrize("seed", [2608, 2963, 5004, 9607, 11379])
def test_the_copies_of_a_hint_do_not_cancel_away_its_digits(seed):
    assert fuzz.solve(fuzz.draw(seed)).certificate.ok


@pytest.mark.parametrize("seed", [2237, 7780])
def test_the_solver_does_not_stall_on_a_linear_problem(seed):
    assert fuzz.solve(fuzz.draw(seed)).certificate.ok


@each_solver
def test_drift_in_the_sum_is_not_pushed_onto_a_far_longer_row(solver):
    x = np.array([0.022107316644708927, -0.027062238061198222, 0.7787148024543701])
    K, y = (1654.5025502265426 * np.outer(x, x) + 1) ** 3, np.array([-1.0, 1.0, 1.0])
    fit = svm(K, y, np.array([0.01, 0.01, 1e-5]), solve=DualSolver(solver))
    assert (K @ fit.coef + fit.bias)[1:] == pytest.approx([1, 1], abs=1e-9)  # Both positives are free.


def test_a_submatrix_carries_the_rounding_of_its_matrix():
    assert [Submatrix(K, np.arange(1)).growth for K in (np.eye(2), Rows(np.eye(2), 5.0))] == [1, 5]
