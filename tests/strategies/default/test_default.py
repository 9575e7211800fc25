"""`fisher`, against literal forms of its kernel, its evidence and its criterion."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit, softmax
from scipy.stats import multivariate_normal

import refal
from refal.strategies.default import blend
from refal.strategies.default.features import Features
from refal.strategies.default.rule import reduce_variance, shortlist

seeds = st.integers(0, 10**6)


def table(seed, rows=40, columns=4):
    rng = np.random.default_rng(seed)
    X = np.exp(rng.normal(size=(rows, columns))) * (rng.random((rows, columns)) < 0.6)
    return X, np.where(X[:, 0] + rng.normal(size=rows) > 1, 1.0, -1.0)


def literal_recipes(X):
    """Return each recipe's kernel on the rows of X, straight from the definitions."""
    d = X.shape[1]
    x = (X - np.sort(X, axis=0)[len(X) // 2]) / X.std(axis=0)
    radius = np.log((x**2).mean(axis=1) + 0.1)
    radius = (radius - radius.mean()) / radius.std()
    x = np.arcsinh(x / (1.25 * np.abs(x).mean(axis=0)))
    x = (x - x.mean(axis=0)) / np.sqrt(x.var(axis=0).sum())
    a, b = np.abs(x[:, None] - x).sum(axis=2) / np.sqrt(d), ((x[:, None] - x) ** 2).sum(axis=2)
    covariance = x.T @ x / len(x)
    leading, whitened = x @ covariance @ x.T, x @ np.linalg.solve(covariance + 0.1 / d * np.eye(d), x.T)
    linear = [x @ x.T, leading / leading.diagonal().mean(), whitened / whitened.diagonal().mean()]
    parts = [np.exp(-a), np.exp(-2 * a), np.exp(-b), np.exp(-3 * b), *linear, np.outer(radius, radius)]
    return np.array([1 + np.tensordot(weights, parts, 1) for weights in blend.RECIPES.values()])


@given(seeds, st.sampled_from([np.asarray, sparse.csr_array]))
def test_the_blend_is_its_definition(seed, container):
    X, _ = table(seed, rows=150)
    shares = np.random.default_rng(seed).dirichlet(np.ones(len(blend.RECIPES)))
    kernel = blend.Blend(Features(container(X), "standard"), shares, 7.0)
    points = kernel.transform(container(X))
    expected = 7 * np.tensordot(shares, literal_recipes(X), 1)
    assert kernel.between(points, points) == pytest.approx(expected, abs=1e-9)


def test_recipes_count_in_proportion_to_their_evidence():
    X, y = table(1)
    signs = np.column_stack([y, np.where(X[:, 1] > 0, 1.0, -1.0)])
    noise = blend.NOISE * np.eye(len(X))
    evidence = [
        [multivariate_normal(cov=s * K + noise).logpdf(blend.TARGET * signs.T).sum() for s in blend.STRENGTHS]
        for K in literal_recipes(X)
    ]
    posterior = softmax(evidence + blend.LOG_PRIOR[:, None])
    prior = blend.prior_blend(Features(X, "standard"))
    weighed = prior.weighed(prior.transform(X), signs)
    assert weighed.shares == pytest.approx(posterior.sum(axis=1), abs=1e-9)
    assert weighed.strength == pytest.approx(np.prod(blend.STRENGTHS ** posterior.sum(axis=0)))


def weighted_variance(K, information, omega):
    """Σ ω_t·Var f(t), for the prior K and a diagonal of Fisher information."""
    return omega @ np.linalg.solve(np.eye(len(K)) + K * information, K).diagonal()


def assert_greedy(K, information, w, omega, open_rows, picks, gains):
    information, open_rows = information.copy(), list(open_rows)
    for pick, gain in zip(picks, gains, strict=True):
        before = weighted_variance(K, information, omega)
        drops = {
            x: before - weighted_variance(K, information + w * (np.arange(len(K)) == x), omega)
            for x in open_rows
        }
        assert gain == pytest.approx(drops[pick], rel=1e-7)
        assert gain == pytest.approx(max(drops.values()), rel=1e-7)
        information[pick] += w[pick]
        open_rows.remove(pick)


@given(seeds)
def test_each_pick_lowers_the_weighted_variance_most(seed):
    rng = np.random.default_rng(seed)
    Z, w, omega = rng.normal(size=(9, 4)), rng.uniform(0.01, 0.25, 9), rng.random(9)
    assert_greedy(Z @ Z.T, np.zeros(9), w, omega, range(9), *reduce_variance(Z @ Z.T, w, omega, 5))


@pytest.mark.parametrize("seed", range(3))
def test_a_round_is_greedy_on_the_laplace_posterior(seed):
    X, y = table(seed)
    labelled = np.arange(len(X)) < 15
    learner = refal.ActiveLearner(X, np.where(labelled, y, np.nan))
    prior = blend.prior_blend(Features(X, "standard"))
    kernel = prior.weighed(prior.transform(X[labelled]), y[labelled, None])
    K = kernel.strength * np.tensordot(kernel.shares, literal_recipes(X), 1)
    f = learner.decision_function()
    assert f == pytest.approx(K @ (labelled * y * expit(-y * f)), abs=1e-8)  # The posterior's mode.
    w, query = expit(f) * expit(-f), learner.ask(4)
    assert_greedy(K, w * labelled, w, w**2 * ~labelled, range(15, len(X)), query.rows, query.scores)


@given(seeds, st.sampled_from([0.1, 3.0, 30.0]))
def test_the_shortlist_is_the_one_from_scoring_every_row(seed, spread):
    rng = np.random.default_rng(seed)
    f, v = spread * rng.normal(size=500), 1 - rng.random(500)
    squares = (expit(f) * expit(-f)) ** 2
    ranked = np.argsort(-squares / v)
    listed = shortlist(lambda rows: f[rows], v, 20, 500)
    assert listed.positions.tolist() == sorted(ranked[:20])
    assert listed.omega == pytest.approx(np.maximum(squares[listed.positions], (squares / v)[ranked[20]]))
    assert not listed.cut_short


@pytest.mark.parametrize("at_most", [60, 400])
def test_the_shortlists_weights_are_unbiased(at_most):
    rng = np.random.default_rng(0)
    f = 4 * rng.normal(size=400)
    sums = [shortlist(lambda rows: f[rows], 1 - rng.random(400), 20, at_most).omega.sum() for _ in range(800)]
    assert np.mean(sums) == pytest.approx(
        ((expit(f) * expit(-f)) ** 2).sum(), abs=4 * np.std(sums) / 800**0.5
    )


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


def test_wide_sparse_input_gives_the_dense_answer():
    X = sparse.random(80, 300, density=0.05, random_state=0, format="csr")
    y = [row % 2 if row < 12 else None for row in range(80)]
    ours, dense = (refal.ActiveLearner(table, y).ask(5) for table in (X, X.toarray()))
    assert ours.rows.tolist() == dense.rows.tolist()
    assert ours.scores == pytest.approx(dense.scores, rel=1e-7)


def test_with_more_classes_a_round_is_greedy_on_the_log_odds_of_the_best_two():
    X, _ = table(0)
    labelled, y = np.arange(len(X)) < 15, np.argmax(X[:, :3], axis=1)
    learner = refal.ActiveLearner(X, np.where(labelled, y, np.nan))
    prior = blend.prior_blend(Features(X, "standard"))
    kernel = prior.weighed(prior.transform(X[labelled]), np.where(y[labelled, None] == range(3), 1.0, -1.0))
    f = learner.decision_function()
    contrast = np.eye(3)[f.argsort()[:, -1]] - np.eye(3)[f.argsort()[:, -2]]
    K = kernel.strength * np.tensordot(kernel.shares, literal_recipes(X), 1) * (contrast @ contrast.T / 2)
    odds = (f * contrast).sum(axis=1)
    w, query = expit(odds) * expit(-odds), learner.ask(4)
    assert_greedy(K, w * labelled, w, w**2 * ~labelled, range(15, len(X)), query.rows, query.scores)
