"""klr-bmal, and the limit on its pool."""

import numpy as np
import pytest

from refal import ActiveLearner, InputError, fisher, strategy
from tests.reference import blobs, column, pool_p, rbf, three_classes

X, T, Y = pool_p()


def learner_on(X=X, y=Y, seed=0, **settings):
    return ActiveLearner(X, y, strategy("klr-bmal", **settings), scale=None, seed=seed)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("settings", "ridge"),
    [
        ({}, 0.01),
        ({"ridge": 0.5}, 0.5),
        ({"objective": "printed"}, 0.01),
        ({"objective": "trace"}, 0.001),
        ({"unit_rows": False}, 0.01),
        ({"unit_rows": False, "objective": "printed"}, 0.01),
        ({"unit_rows": False, "objective": "trace"}, 0.001),
    ],
)
def test_a_round_is_greedy_on_the_kernel_rows(classes, settings, ridge):
    table, truth = blobs(2, 60) if classes == 2 else three_classes()
    learner = learner_on(table, [*truth[:12], *[None] * 48], **settings)
    f, objective = learner.decision_function()[12:], settings.get("objective", "surrogate")
    if classes == 3:
        f = np.diff(np.sort(f))[:, -1] / 2
    p, Z = 1 / (1 + np.exp(f)), rbf(table[12:], table[:12])
    if objective != "trace" and settings.get("unit_rows", True):
        Z /= np.linalg.norm(Z, axis=1, keepdims=True)
    expected, query = fisher.greedy(Z, p * (1 - p), 6, ridge, objective), learner.ask(6)
    assert query.rows.tolist() == (12 + expected.rows).tolist()
    np.testing.assert_allclose(query.scores, expected.gains, rtol=1e-8)
    assert query.details.get("gap_to_best_batch") == pytest.approx(expected.gap)
    assert query.certificate.ok


def test_unit_rows_is_true_or_false():
    with pytest.raises(InputError, match="unit_rows must be one of True, False"):
        strategy("klr-bmal", unit_rows="no")


def test_rows_keep_their_order_where_probabilities_round_off():
    table = column(-1, 1, 9000, 20, 3000, -10, 1000)
    query = learner_on(table, [0, 1, *[None] * 5], kernel="linear").ask(5)
    assert query.rows.tolist() == [5, 3, 6, 4, 2]


def test_a_row_unlike_every_labelled_one_has_a_finite_score():
    query = learner_on(column(-1, 1, 0.5, 30, 1000), [0, 1, None, None, None]).ask(3)
    assert sorted(query.rows) == [2, 3, 4]
    assert np.isfinite(query.scores).all()


def test_a_large_pool_is_refused_before_any_fit():
    learner = learner_on(blobs(0, 200_000)[0], None)
    learner.tell(range(20), [0, 1] * 10)
    with pytest.raises(InputError, match=r"199,980 unlabelled rows .* 10,000.*max_pool=10000"):
        learner.ask(3)
    assert learner.fits == 0
    assert len(learner.ask(3, candidates=range(100)).rows) == 3


def test_max_pool_works_on_a_seeded_sample_and_says_so():
    samples = [learner_on(max_pool=8, seed=seed).ask(8) for seed in (0, 0, 1)]
    assert set(samples[0].rows) == set(samples[1].rows) != set(samples[2].rows)
    assert "sample of 8 of the 26" in samples[0].explain()
    within = learner_on().ask(3, candidates=samples[0].rows)
    assert learner_on(max_pool=8).ask(3).rows.tolist() == within.rows.tolist()
    assert learner_on(max_pool=26).ask(3).notices == ()
    with pytest.raises(InputError, match=r"k=9 .* max_pool=8"):
        learner_on(max_pool=8).ask(9)
