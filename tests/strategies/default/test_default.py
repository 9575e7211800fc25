"""`fisher`, against literal forms of its kernel, its fit and its criterion."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit, softmax
from scipy.stats import multivariate_normal, norm

import refal
from refal._numerics.rows import row_keys
from refal.strategies.default import least_squares, model, numbers, rule
from refal.strategies.default.blocks import BaseKernel
from refal.strategies.default.graph import Graph, principal_axes, seeded_basis
from refal.strategies.default.least_squares import LeastSquares
from refal.strategies.default.numbers import RobustScaling
from refal.strategies.default.predictor import Calibration, likely_slope
from refal.strategies.default.rule import reduce_variance
from refal.strategies.default.weighing import weigh_kernels
from tests.reference import close, rbf, seeds

RIDGES = np.array([0.02, 0.1, 0.35, 1, 3])
BASE_KERNELS = [
    {"laplace": 1, "gauss": 2, "dot": 0.25, "radius": 0.6},
    {"laplace": 0.2, "dot": 0.5, "whitened": 0.5},
    {"laplace": 0.3, "gauss": 0.1, "dot": 0.1, "leading": 0.5},
    {"graph": 2, "gauss": 0.3},
    {"relevant_laplace": 1, "relevant_gauss": 0.5},
]


def table(seed, rows=40, columns=4):
    rng = np.random.default_rng(seed)
    X = np.exp(rng.normal(size=(rows, columns))) * (rng.random((rows, columns)) < 0.9)
    return X, np.argmax(X[:, :3] + rng.normal(size=(rows, 3)), axis=1)


def partly(y, labels):
    return np.where(np.arange(len(y)) < labels, y, np.nan)


def fit_of(learner):
    return learner._pool.fitted(learner.strategy.learner)


def literal_graph(squared, anchor_of_row):
    reach = np.sort(squared)[:, [10]]
    W = np.exp(-2 * squared / reach) * (squared <= reach)
    S = (W + W.T) / 2 - np.diag(W.diagonal())
    S /= np.sqrt(np.outer(S.sum(axis=1), S.sum(axis=1)))
    start = seeded_basis(len(S), min(128, len(S) // 2))[anchor_of_row]
    Q = np.linalg.qr(np.linalg.matrix_power(S + np.eye(len(S)), 12) @ start)[0]
    V = Q @ np.linalg.inv(1.05 * np.eye(len(Q.T)) - Q.T @ S @ Q)
    G = W @ (V / np.linalg.norm(V, axis=1, keepdims=True))
    G /= np.linalg.norm(G, axis=1, keepdims=True)
    return G @ G.T


def literal_base_kernels(X, y, few=10, stands_out=3.5, narrow=128):
    """Return each base kernel's K on the rows of X, of which the first have the labels y."""
    ordered, d, m = np.sort(X, axis=0), X.shape[1], len(y)
    x = np.arcsinh((X - ordered[len(X) // 2]) / X.clip(ordered[1], ordered[-2]).std(axis=0)).clip(-3, 3)
    x = (x - x.mean(axis=0)) / np.sqrt(x.var(axis=0).sum())
    z, classes = x / x.std(axis=0), np.unique(y)
    means = np.array([z[:m][y == label].mean(axis=0) for label in y])
    within = (((z[:m] - means) ** 2).sum(axis=0) + 3) / (m - len(classes) + 3)
    chi_squared, degrees = ((means - z[:m].mean(axis=0)) ** 2).sum(axis=0) / within, len(classes) - 1
    excess = np.maximum(chi_squared - degrees, 0) / np.sqrt(2 * degrees) if degrees else 0
    shares = (1 + excess) ** 1.5 * x.var(axis=0)
    shares /= shares.sum()
    radius, covariance = np.log((x**2).sum(axis=1) + 0.1), x.T @ x / len(x)
    radius, squared = (radius - radius.mean()) / radius.std(), ((x[:, None] - x) ** 2).sum(axis=2)
    leading, whitened = x @ covariance @ x.T, x @ np.linalg.solve(covariance + 0.1 / d * np.eye(d), x.T)
    along_axes = np.abs(x[:, None] - x).sum(axis=2) / np.sqrt(d)
    stretched, directions = ((z[:, None] - z) ** 2) @ shares, x / np.linalg.norm(x, axis=1, keepdims=True)
    root, relevant_root = (0.8 * (np.sqrt(each + 1e-4) - 0.01) for each in (squared, stretched))
    gaps, is_by_axes = np.abs(z[:, None] - z), shares >= np.sort(shares)[-min(d, few)]
    relevant = np.where(is_by_axes, 2 * gaps, 0.6 * gaps**2) @ shares
    if d > few and shares.max() <= stands_out * shares.mean():
        relevant = 2 * relevant_root
    anchor_of_row = np.random.default_rng(0).permutation(len(X)).argsort()
    parts = {
        "laplace": np.exp(-(along_axes if d <= few else root)),
        "gauss": np.exp(-squared),
        "dot": x @ x.T,
        "leading": leading / leading.diagonal().mean(),
        "whitened": whitened / whitened.diagonal().mean(),
        "radius": np.outer(radius, radius),
        "graph": literal_graph(squared if d <= narrow else 2 - 2 * directions @ directions.T, anchor_of_row),
        "relevant_laplace": np.exp(-relevant),
        "relevant_gauss": np.exp(-stretched),
    }
    mixed = [np.average([parts[name] for name in base], 0, list(base.values())) for base in BASE_KERNELS]
    return 1 + np.array(mixed)


def literal_held_out(K, T, ridge):
    others = [np.delete(np.arange(len(K)), row) for row in range(len(K))]
    A = K + ridge * np.eye(len(K))
    return np.array(
        [K[row, rest] @ np.linalg.solve(A[np.ix_(rest, rest)], T[rest]) for row, rest in enumerate(others)]
    )


def literal_blend(X, y, *limits):
    """Return the blended K on all rows, the ridge, and the chance of guessing."""
    bases, m, T = literal_base_kernels(X, y, *limits), len(y), np.eye(3)[y] - 1 / 3

    def evidence(K, ridge):  # Per column of T, at the best scale, and less a constant
        A = K[:m, :m] + ridge * np.eye(m)
        scale = np.trace(T.T @ np.linalg.solve(A, T)) / (3 * m)
        return multivariate_normal(cov=scale * A).logpdf(T.T).mean()

    shares = softmax([0.45 * evidence(K, 0.3) for K in bases] + np.array([0, 0, 0, 0, -0.7]))
    shares *= shares >= shares.max() / 10
    blend = np.tensordot(shares / shares.sum(), bases, 1)
    ridge = np.prod(RIDGES ** softmax([0.45 * evidence(blend, ridge) for ridge in RIDGES]))
    evidences = np.array([evidence(K, ridge) for K in bases[:4] for ridge in RIDGES])
    odds = np.exp(2 * (evidences - evidence(np.ones((m, m)), 1.0))).mean()
    return blend, ridge, 1 / (1 + odds)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("few", "stands_out", "narrow", "weighed_rows"),
    [(4, 4, 4, 71), (2, 1, 4, 71), (3, 4, 3, 71), (4, 4, 4, 20)],
)
def test_the_model_is_least_squares_under_the_blend_that_the_labels_favour(
    container, few, stands_out, narrow, weighed_rows, monkeypatch
):
    monkeypatch.setattr(numbers, "MAX_L1_COLUMNS", few)
    monkeypatch.setattr(numbers, "STANDS_OUT", stands_out)
    monkeypatch.setattr(numbers, "MAX_DENSE_COLUMNS", narrow)
    monkeypatch.setattr(model, "WEIGHED_ROWS", weighed_rows)
    monkeypatch.setattr("refal._numerics.arrays.TILE_ENTRIES", 1)
    X, y = table(1, rows=90)
    found = []
    monkeypatch.setattr(model, "weigh_kernels", lambda *given: found.extend(weigh_kernels(*given)) or found)
    fit = fit_of(refal.ActiveLearner(container(X), partly(y, 70)))
    if weighed_rows > 70:
        K, ridge, guessing = literal_blend(X, y[:70], few, stands_out, narrow)
        assert (fit.ridge, fit.guessing) == pytest.approx((ridge, guessing), rel=1e-6)
    else:
        K, ridge = (
            np.tensordot(found[0], literal_base_kernels(X, y[:70], few, stands_out, narrow), 1),
            fit.ridge,
        )
    T = np.eye(3)[y[:70]] - 1 / 3
    close(
        fit.scores(fit.features.views(container(X))),
        K[:, :70] @ np.linalg.solve(K[:70, :70] + ridge * np.eye(70), T),
        1e-6,
    )
    close(fit.held_out, fit.predictor.calibration(literal_held_out(K[:70, :70], T, ridge)), 1e-5)


@pytest.mark.parametrize("scale", ["standard", "unit", None])
def test_the_scaling_is_its_formula(scale):
    X = np.c_[table(0, rows=300, columns=3)[0], np.zeros(300), np.full(300, 7)]
    X[:3, 3] = 2, -5, 400  # Clipping leaves this column no spread, and the last has none.
    clipped = X.clip(*np.sort(X, axis=0)[[3, -4]])[:, :3]
    spread = np.append(np.ptp(clipped, axis=0) if scale == "unit" else clipped.std(axis=0), 5)
    standard = (X - np.sort(X, axis=0)[150])[:, :4] / (spread if scale else spread.max())
    close(RobustScaling(X, scale)(X), np.arcsinh(standard).clip(-3, 3))


def kernel_of(fit, X):
    blocks = fit.blend.with_relevance(fit.features.views(X))
    return fit.blend.between(blocks, blocks)


@pytest.mark.parametrize(("columns", "classes"), [(1, 2), (10, 3), (11, 3), (11, 2), (30, 2)])
@pytest.mark.parametrize("one_column_tells", [False, True])
def test_each_base_kernel_is_its_formula_at_any_width(columns, classes, one_column_tells):
    X = np.random.default_rng(0).normal(size=(60, columns))
    y = (X[:, 0].argsort().argsort() if one_column_tells else np.arange(60))[:40] * classes // 60
    fit = fit_of(refal.ActiveLearner(X, np.r_[y, [np.nan] * 20]))
    blocks = fit.blend.with_relevance(fit.features.views(X))
    weights = [base.weights for base in numbers.Numbers.base_kernels.values()]
    close(fit.blend.mixtures(blocks, blocks, weights), literal_base_kernels(X, y), 1e-5)


def test_a_base_kernel_with_under_a_tenth_of_the_largest_share_is_dropped():
    bases = {prior: BaseKernel({}, np.log(prior)) for prior in (1, 0.11, 0.09)}  # Equal kernels
    close(
        weigh_kernels([bases], np.ones(1), [np.eye(2)] * 3, np.eye(2) - 0.5)[0],
        np.array([1, 0.11, 0]) / 1.11,
    )


def test_before_two_classes_the_graph_counts_three_times():
    X, y = table(5)[0], np.zeros(40)
    prior = np.average(literal_base_kernels(X, y[:3]), 0, [1, 1, 1, 3, np.exp(-0.7)])
    close(kernel_of(fit_of(refal.ActiveLearner(X, partly(y, 3))), X), prior, 1e-6)


@pytest.mark.parametrize("anchors", [12, 270])
def test_the_graph_is_its_formula(anchors):
    X = np.random.default_rng(0).normal(size=(anchors, 3))
    squared = ((X[:, None] - X) ** 2).sum(axis=2)
    G = Graph(np.array_split(squared, 3))([squared])
    close(G @ G.T, literal_graph(squared, np.arange(anchors)), 1e-6)


@given(seeds)
def test_least_squares_closes_its_gap_and_its_certificate_can_fail(seed):
    rng = np.random.default_rng(seed)
    X, T = rng.normal(size=(12, 2)), rng.normal(size=(12, 3))
    K = rbf(X, X)
    fit, coef = LeastSquares(K.copy(), T, 0.3), np.linalg.solve(K + 0.3 * np.eye(12), T)
    close(fit.coef, coef)
    close([fit.certificate.primal, fit.certificate.dual], (coef * T).sum() / 2)
    coef[5, 1] += 1e-9
    assert least_squares.certificate(K @ coef, K.diagonal(), T, 0.3, coef).checks[-1][::3] == (
        "optimality",
        5,
    )
    assert not least_squares.certificate(K @ coef, K.diagonal(), T, 0.3, coef).ok


@pytest.mark.parametrize("slope", [2, 10])
def test_the_slope_that_made_the_labels_is_found(slope):
    rng = np.random.default_rng(0)
    f = rng.normal(size=(4000, 4)) / 4
    assert likely_slope(f, np.argmax(slope * f + rng.gumbel(size=f.shape), axis=1)) == pytest.approx(
        slope, rel=0.15
    )


def literal_slope(f, y):
    slopes, log_posterior = 0.5 * 128 ** (np.arange(22) / 21), []
    for slope in slopes:
        total = norm.logpdf(np.log(slope), np.log(4.5), 0.8)
        for p, label in zip(softmax(slope * f, axis=1), y, strict=True):
            total += np.log((p.max() if p.argmax() == label else 1 - p.max()) + 1e-6) / 2
            total += np.log(p[label]) / 2 if np.sum(y == label) > 1 else 0
        log_posterior.append(total)
    return np.prod(slopes ** softmax(log_posterior))


def test_the_slope_is_the_geometric_mean_of_its_posterior():
    y = np.array([0, 0, 0, 1, 1, 2])  # The last class has no other label.
    f = np.random.default_rng(0).normal(size=(6, 3)) / 4 + 0.3 * np.eye(3)[y]
    assert likely_slope(f, y) == pytest.approx(literal_slope(f, y), rel=1e-9)


@pytest.mark.parametrize("frequencies", [[0.7, 0.3], [0.2, 0.5, 0.3]])
def test_guessing_mixes_in_the_frequencies_only_where_f_predicts_the_commonest_class(frequencies):
    classes = len(frequencies)
    f = np.random.default_rng(0).normal(size=(12, classes))
    guesses = [
        frequencies if row.argmax() == np.argmax(frequencies) else [1 / classes] * classes for row in f
    ]
    log_p = np.log(0.8 * softmax(3 * f, axis=1) + 0.2 * np.array(guesses))
    close(Calibration(3, 0.2, np.array(frequencies))(f), log_p if classes > 2 else np.diff(log_p)[:, 0])


def test_large_scores_do_not_overflow():
    close(Calibration(64, 0.0, np.full(2, 0.5))(np.array([[50, 50.5]])), [32])


def test_the_model_is_calibrated_on_its_held_out_scores_and_smoothed_frequencies():
    X, y = table(2)
    K, ridge, guessing = literal_blend(X, y[:20])
    slope = literal_slope(literal_held_out(K[:20, :20], np.eye(3)[y[:20]] - 1 / 3, ridge), y[:20])
    found = fit_of(refal.ActiveLearner(X, partly(y, 20))).predictor.calibration
    close(np.hstack(found), [slope, guessing, *(np.bincount(y[:20]) + 0.5) / 21.5], 1e-5)


@given(seeds, st.sampled_from([2, 3]))
def test_probabilities_agree_with_the_prediction_and_with_f(seed, classes):
    X, _ = table(seed)
    y = np.r_[
        :classes, np.random.default_rng(seed).choice(classes, 40 - classes, p=softmax([2, 0, 0][:classes]))
    ]
    learner = refal.ActiveLearner(X, partly(y, 20))
    fit, p = fit_of(learner), learner.predict_proba()
    close(p.sum(axis=1), 1)
    assert p.argmax(axis=1).tolist() == learner.predict().tolist()
    assert p.argmax(axis=1).tolist() == fit.scores(fit.features.views(X)).argmax(axis=1).tolist()


def test_probabilities_are_near_the_true_ones_on_a_noisy_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    true = 0.15 + 0.7 * expit(3 * X[:, 0])
    p = refal.ActiveLearner(X, partly(rng.random(3000) < true, 400)).predict_proba()[400:, 1]
    assert np.abs(p - true[400:]).mean() < 0.07


def weighted_variance(K, information, omega):
    """Σ ω_t·Var f(t), for the prior K and a diagonal of information."""
    return omega @ np.linalg.solve(np.eye(len(K)) + K * information, K).diagonal()


def assert_greedy(K, information, noise, omega, open_rows, picks, gains, forced=()):
    information, open_rows = information.copy(), list(open_rows)
    for pick, gain in zip(picks, gains, strict=True):
        before = weighted_variance(K, information, omega)
        drops = {
            x: before - weighted_variance(K, information + (np.arange(len(K)) == x) / noise, omega)
            for x in open_rows
        }
        assert gain == pytest.approx(drops[pick], rel=1e-5)
        assert pick in forced or gain == pytest.approx(max(drops.values()), rel=1e-5)
        information[pick] += 1 / noise
        open_rows.remove(pick)


@given(seeds)
def test_each_pick_lowers_the_weighted_variance_most(seed):
    rng = np.random.default_rng(seed)
    Z, omega = rng.normal(size=(9, 4)), rng.random(9)
    assert_greedy(
        Z @ Z.T,
        np.zeros(9),
        0.3,
        omega,
        range(9),
        *reduce_variance(Z @ Z.T, 0.3, omega, np.zeros(9, bool), 5, (), []),
    )


def test_a_long_batch_among_equal_rows_has_the_closed_form():
    """With Σ = s·11ᵀ, the variance after j picks is 1/(1/s + j/noise), and every row ties."""
    n, s = 200, 240.0
    picks, gains = reduce_variance(np.full((n, n), s), 4.0, np.ones(n), np.zeros(n, bool), n, (), [])
    assert picks.tolist() == list(range(n))
    assert gains == pytest.approx(-n * np.diff(1 / (1 / s + np.arange(n + 1) / 4)), rel=1e-9)


@pytest.mark.parametrize("many_labels", [False, True])
def test_a_round_is_greedy_on_the_posterior_but_for_a_fifth_in_the_seeded_order(many_labels, monkeypatch):
    monkeypatch.setattr(rule, "MANY_LABELS", 0 if many_labels else 300)
    X, y = table(2)
    (K, ridge, _), labelled = literal_blend(X, y[:20]), np.arange(40) < 20
    f = np.sort(K[:, :20] @ np.linalg.solve(K[:20, :20] + ridge * np.eye(20), np.eye(3)[y[:20]] - 1 / 3))
    pi, noise = expit(9 * (f[:, -1] - f[:, -2])), ridge if many_labels else 0.1
    query = refal.ActiveLearner(X, partly(y, 20), seed=7).ask(10)
    rows, turns = query.rows.tolist(), (20 + np.random.default_rng(7).random(40)[20:].argsort()).tolist()
    assert [rows[slot] for slot in (4, 9)] == [
        next(r for r in turns if r not in rows[:slot]) for slot in (4, 9)
    ]
    omega = 4 * pi * (1 - pi) * ~labelled
    assert_greedy(K, labelled / noise, noise, omega, range(20, 40), rows, query.scores, rows[4::5])


@pytest.mark.parametrize(
    ("classes", "labels", "k", "listed"),
    [(3, 15, 3, 65), (2, 10, 3, 65), (3, 14, 3, 600), (1, 6, 2, 600), (0, 0, 61, 610)],
)
def test_a_row_weighs_its_doubt_times_its_copies_and_at_least_the_threshold(classes, labels, k, listed):
    distinct = listed + 100
    original = np.r_[:distinct, np.arange(20, 60), np.arange(20, 30)]  # Some are there twice, some thrice.
    y = np.arange(len(original)) % max(classes, 1)
    X = (np.random.default_rng(0).normal(size=(distinct, 3)) + np.eye(3)[y[:distinct]])[original]
    learner = refal.ActiveLearner(X, partly(y, labels))
    fit, draws, doubt = fit_of(learner), np.ones(distinct), np.ones(distinct)
    np.minimum.at(draws, original, 1 - learner._pool.random().random(len(X)))
    if classes > 1:
        f = np.sort(fit.scores(fit.features.views(X[:distinct])))
        pi = expit(9 * (f[:, -1] - f[:, -2]))
        doubt = 4 * pi * (1 - pi)
    priority = doubt / draws * (np.arange(distinct) >= labels)
    ranked = np.argsort(-priority)
    shortlist, tau = ranked[:listed], priority[ranked[listed]]
    omega = np.zeros(distinct)
    omega[shortlist] = np.maximum(doubt * np.bincount(original), tau)[shortlist]
    K = kernel_of(fit, X[:distinct])
    Sigma = K - K[:, :labels] @ np.linalg.solve(K[:labels, :labels] + 0.1 * np.eye(labels), K[:labels])
    query = learner.ask(k)
    at_random = query.details.get("drawn_at_random", [])
    assert list(at_random) == [
        row for slot, row in enumerate(query.rows) if labels and (labels + slot) % 5 == 4
    ]
    for slot, row in enumerate(query.rows[:3]):
        gains = Sigma**2 @ omega / (Sigma.diagonal() + 0.1)
        assert query.scores[slot] == pytest.approx(gains[row], rel=1e-7)
        assert row in at_random or gains[row] == gains[np.setdiff1d(shortlist, query.rows[:slot])].max()
        Sigma = Sigma - np.outer(Sigma[row], Sigma[row]) / (Sigma[row, row] + 0.1)


@given(seeds, st.sampled_from([0.1, 3.0, 30.0]))
def test_the_shortlist_is_the_one_from_scoring_every_row(seed, spread):
    rng = np.random.default_rng(seed)
    w, v = np.exp(-spread * rng.random(500)), np.sort(1 - rng.random(500))
    listed, ranked = rule.shortlist(w.__getitem__, v, 20), np.argsort(-w / v)
    assert (listed[0].tolist(), listed[2]) == (ranked[:20].tolist(), (w / v)[ranked[20]])


@pytest.mark.parametrize(("last_draw", "wants_more"), [(0.4, True), (0.6, False)])
def test_the_shortlist_wants_more_rows_only_if_one_could_enter(last_draw, wants_more):
    listed = rule.shortlist(np.array([1, 0.4, 0.1]).__getitem__, np.array([0.1, 0.2, last_draw]), 1)
    assert (listed[2], listed[3]) == (2, wants_more)


def test_the_order_of_telling_does_not_matter():
    X, y = table(3)
    forward, backward = refal.ActiveLearner(X, partly(y, 20)), refal.ActiveLearner(X)
    backward.tell(np.arange(20)[::-1], y[:20][::-1].astype(float))
    close(forward.predict_proba(), backward.predict_proba(), 0)
    close(fit_of(forward).held_out, fit_of(backward).held_out[::-1], 0)


def test_the_graph_carries_a_label_along_its_own_ring():
    """Exact eigenvectors would keep the rings apart. Those of a few steps must leak under 1%."""
    angle, ring = np.random.default_rng(0).uniform(0, 2 * np.pi, 600), np.arange(600) % 2
    X = (1 + 2 * ring)[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    squared = ((X[:, None] - X) ** 2).sum(axis=2)
    G = Graph([squared])([squared])
    close((G @ G.T)[ring[:, None] != ring], 0, 0.01)


def test_the_axes_of_a_wide_table_are_those_of_its_singular_values():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 5)) @ rng.normal(size=(5, 200)) + 0.1 * rng.normal(size=(300, 200)) + 3
    _, values, V = np.linalg.svd(X - X.mean(axis=0))
    axes, variances = principal_axes(X, 10)
    close(np.abs(V[:5] @ axes[:, :5]), np.eye(5), 1e-7)
    assert variances[:5] == pytest.approx(values[:5] ** 2 / 300, rel=1e-9)


@pytest.mark.parametrize("rows", [2, 31, 40])
def test_rows_that_are_all_equally_far_apart_keep_their_labels(rows):
    """Their graph has one eigenvalue many times over."""
    y = np.arange(rows) % 2
    assert refal.ActiveLearner(np.eye(rows), y).predict().tolist() == y.tolist()


def test_a_batch_does_not_repeat_itself():
    X = np.array([[0, 0, -1], [0, 0, 1]] + [[1, 0, 0]] * 5 + [[0, 1, 0]] * 5)
    query = refal.ActiveLearner(X, [-1, 1] + [None] * 10).ask(2)
    assert sorted(query.rows) == [2, 7]


def test_with_no_labels_it_spreads_over_the_clusters():
    cluster = np.arange(90) % 3
    X = 10 * np.eye(3)[cluster] + np.random.default_rng(0).normal(size=(90, 3))
    query = refal.ActiveLearner(X).ask(3)
    assert sorted(cluster[query.rows]) == [0, 1, 2]
    assert query.notices == ()


def test_a_large_pool_is_sampled_and_the_query_says_so():
    X, _ = table(0, rows=300)
    learner = refal.ActiveLearner(X, strategy=refal.strategy("fisher", max_pool=50))
    assert "sample of 50 of the 300" in learner.ask(5).notices[0]
    with pytest.raises(refal.InputError, match="at most 50 rows"):
        learner.ask(51)
    assert len(learner.ask(50).rows) == 50
    with pytest.raises(refal.InputError, match="at most 1000 rows"):
        refal.ActiveLearner(table(0, rows=1001)[0]).ask(1001)


def test_wide_sparse_input_gives_the_dense_answer():
    X = sparse.random(80, 300, density=0.05, random_state=0, format="csr")
    y = [row % 2 if row < 12 else None for row in range(80)]
    ours, dense = (refal.ActiveLearner(table, y).ask(5) for table in (X, X.toarray()))
    assert ours.rows.tolist() == dense.rows.tolist()
    assert ours.scores == pytest.approx(dense.scores, rel=1e-7)


@pytest.mark.parametrize(("rows", "cells"), [(2000, np.s_[7, 0]), (6000, np.s_[1]), (6000, np.s_[0])])
def test_a_placeholder_costs_no_accuracy_and_is_named(rows, cells):
    X = np.random.default_rng(0).normal(size=(rows, 5))
    spoilt, y = X.copy(), X[:, 0] > 0
    spoilt[cells] = 99999999
    learner = refal.ActiveLearner(spoilt)
    learner.tell([0, 1], y[:2])
    for _ in range(10):
        learner.tell(rows := (query := learner.ask(10)).rows, y[rows])
    assert np.mean(learner.predict() == y) > 0.97
    assert f"Row {np.ravel(cells)[0]}, column" in query.notices[0]


@pytest.mark.parametrize("max_pool", [20_000, 12])
def test_no_copy_is_asked_while_other_rows_remain(max_pool):
    X = np.random.default_rng(0).normal(size=(16, 2))[np.r_[:16, np.arange(500) % 6, 6, 6, 7]]
    learner = refal.ActiveLearner(
        X, partly(np.arange(len(X)) % 2, 5), refal.strategy("fisher", max_pool=max_pool)
    )
    learner.skip([5])
    asked = X[learner.ask(12).rows]
    assert sorted(asked[:10].tolist()) == sorted(X[6:16].tolist())


def test_a_labelled_row_listed_twice_counts_once():
    X, y = table(4)
    twice = refal.ActiveLearner(np.r_[X, X[:20]], np.r_[partly(y, 20), y[:20]])
    assert fit_of(twice).blocks.size == 20
    close(fit_of(twice).held_out[:20], fit_of(twice).held_out[20:], 0)


def test_copies_that_disagree_have_the_mean_of_their_labels():
    X = table(4)[0][np.r_[:40, 0, 0]]
    targets = fit_of(refal.ActiveLearner(X, [0, 1, *[None] * 38, 0, 1])).solution.targets
    close(np.sort(targets[:, 0]) + 1 / 2, [0, 2 / 3])


@pytest.mark.parametrize("copied", range(6))
def test_a_copy_of_a_labelled_row_is_asked_last_whichever_row_it_is(copied):
    X = table(4, rows=6)[0][np.r_[copied, :6]]
    assert refal.ActiveLearner(X, [0] + [None] * 6).ask(6).rows[-1] == 1 + copied


@pytest.mark.parametrize("seed", range(4))
def test_the_random_row_is_the_one_whose_turn_it_is_though_a_copy_is_on_the_shortlist(seed):
    X = table(4, rows=12)[0][np.r_[:4, 4 + np.arange(200) % 8]]
    learner = refal.ActiveLearner(
        X, partly(np.arange(204) % 2, 4), refal.strategy("fisher", max_pool=50), seed=seed
    )
    random_priority = 4 + np.random.default_rng(seed).random(204)[4:].argmin()
    close(X[learner.ask().rows[0]], X[random_priority], 0)  # A copy may stand for it.


def test_in_a_table_of_a_few_categories_each_copy_is_an_item():
    X = np.arange(200)[:, None] % 4
    fit = fit_of(refal.ActiveLearner(X, partly(X[:, 0] % 2, 40)))
    assert ((fit.held_out > 0) == X[:40, 0] % 2).all()


@given(seeds)
def test_rows_have_equal_keys_exactly_if_they_are_equal(seed):
    X = np.random.default_rng(seed).integers(-1, 2, size=(200, 4))
    keys = row_keys(X)
    assert ((keys[:, None] == keys) == (X[:, None] == X).all(axis=2)).all()
    for same in (sparse.csr_array(X), np.asfortranarray(X, np.float32), -(0.0 - X), X * np.where(X, 1, -1.0)):
        assert row_keys(same).tolist() == keys.tolist()


EXTREMES = st.sampled_from(
    [0.0, 1.0, -1.0, 3.0, 5e-324, 1e-200, 1e-160, 1e-30, 1 + 2**-52, 99999, 1e100, -1e100]
)


@given(
    st.data(),
    st.integers(2, 14),
    st.integers(1, 3),
    st.sampled_from(["standard", "unit", None]),
    st.booleans(),
)
def test_any_finite_table_is_fitted_and_certified(data, rows, columns, scale, wide):
    cells = EXTREMES | st.floats(-1e100, 1e100)
    X = np.array(
        data.draw(st.lists(st.lists(cells, min_size=columns, max_size=columns), min_size=rows, max_size=rows))
    )
    y = [0, 1, *data.draw(st.lists(st.sampled_from([0, 1, 2, None]), min_size=rows - 2, max_size=rows - 2))]
    learner = refal.ActiveLearner(sparse.csr_array(np.tile(X, 130)) if wide else X, y, scale=scale)
    assert np.isfinite(learner.ask(3).scores).all()
    assert fit_of(learner).certificate.ok
    # The learner would give so far a row the classes' shares, and hide what the model makes of it.
    far = np.full((1, X.shape[1] * (130 if wide else 1)), -1e100)
    close(learner.strategy.learner.predict_proba(learner._pool, far).sum(), 1)


def test_too_many_labels_are_refused(monkeypatch):
    monkeypatch.setattr(model, "MAX_LABELS", 10)
    X, y = table(0)
    with pytest.raises(refal.InputError, match=r"at most 10 labelled rows, and has 11.*uncertain"):
        refal.ActiveLearner(X, partly(y, 11)).ask()
    learner = refal.ActiveLearner(X, partly(y, 10))
    assert (len(learner.ask().rows), learner.fits) == (1, 1)


@pytest.mark.parametrize("size", [12, 700])
def test_the_fit_without_some_rows_is_a_direct_solve_and_leaves_the_factor_as_it_was(size):
    rng = np.random.default_rng(size)
    X, T, ridge = rng.normal(size=(size, 30)), rng.normal(size=(size, 3)), rng.uniform(0.1, 1, size)
    A = X @ X.T + np.diag(ridge)
    fit = LeastSquares(X @ X.T, T, ridge)
    close(fit.held_out, T - np.linalg.solve(A, T) / np.linalg.inv(A).diagonal()[:, None], 1e-8)
    for rows in np.arange(1, size, 5), np.array([size - 1]):
        kept, expected = np.setdiff1d(np.arange(size), rows), np.zeros_like(T)
        expected[kept] = np.linalg.solve(A[np.ix_(kept, kept)], T[kept])
        close(fit.coef_without(rows), expected, 1e-8)
    close(np.tril(fit.factor), np.linalg.cholesky(A), 1e-9)


def test_many_labels_are_assessed_from_one_fit(monkeypatch):
    X = np.random.default_rng(0).normal(size=(2400, 2))
    y = (X[:, 0] > 0).tolist()[:2100] + [None] * 300
    fits = []
    monkeypatch.setattr("refal.learner.held_out.KERNEL_KEPT", 2000)
    monkeypatch.setattr(model, "LeastSquares", lambda *given: fits.append(1) or LeastSquares(*given))
    assert refal.ActiveLearner(X, y).assess().changed < 0.02
    assert len(fits) == 1
