"""The strategy `find`: its model against a direct solve, its rounds, and its assessment."""

import numpy as np
import pytest
from scipy.special import expit

import refal
from refal import ActiveLearner
from refal.errors import InputError
from refal.strategies.default import likeness


def rare(rows=600, seed=0):
    random = np.random.default_rng(seed)
    is_rare = random.permutation(rows) < rows // 20
    return random.normal(size=(rows, 5)) + np.outer(is_rare, [3, 2, 0, 0, 0]), np.where(is_rare, "yes", "no")


def finder(X, y=None):
    return ActiveLearner(X, y, refal.strategy("find", target="yes"))


def screen(learner, y, rounds, k=10):
    for _ in range(rounds):
        rows = learner.ask(k).rows
        learner.tell(rows, y[rows])
    return learner


def test_from_no_labels_it_explores_and_then_finds_the_rare_rows():
    X, y = rare()
    learner = finder(X)
    first = learner.ask(10)
    assert first.rows.tolist() == ActiveLearner(X).ask(10).rows.tolist()
    assert "No row is labelled 'yes' yet" in first.notices[0]
    assert screen(learner, y, 10).assess().found >= 27  # Of 30, where random rows would give 5.


def test_one_known_row_is_enough_to_start_from():
    X, y = rare()
    learner = finder(X)
    learner.tell(int(X[:, 0].argmax()), "yes")
    query = learner.ask(5)
    assert (y[query.rows] == "yes").all()
    assert query.certificate.ok
    assert "Too few labels to estimate" in str(learner.assess())


def test_a_misspelt_target_is_shown_beside_the_labels_and_the_others_are_still_predicted():
    learner = finder([[0], [1], [8], [9]], ["no", None, None, "Yes"])
    assert "The labels so far are 'Yes', 'no'." in learner.ask().notices[0]
    assert learner.predict().tolist() == ["no", "no", "Yes", "Yes"]
    assert str(learner.assess()) == "Found 0 labelled yes in 2 labels."


def test_a_label_that_the_sample_leaves_out_changes_no_score(monkeypatch):
    monkeypatch.setattr(likeness, "MAX_FITTED", 3)
    X, _ = rare(60)
    first, *in_turn = np.random.default_rng(0).random(60).argsort()
    learner = finder(X)
    learner.tell([first, *in_turn[:3]], ["yes", "no", "no", "no"])
    before = learner.ask(5, in_turn[4:]).scores
    learner.tell(in_turn[3], "no")
    np.testing.assert_allclose(learner.ask(5, in_turn[4:]).scores, before, atol=1e-12)


@pytest.mark.parametrize("most", [2000, 12])
def test_scores_and_held_out_scores_are_those_of_a_direct_solve(most, monkeypatch):
    monkeypatch.setattr(likeness, "MAX_FITTED", most)
    X, y = rare(300)
    learner = screen(finder(X), y, 8)
    pool = learner._pool
    fit = pool.fitted(learner.strategy.learner)
    blocks = fit.blend.with_relevance(fit.features.of_rows(slice(None)))
    K, rows = fit.blend.between(blocks, blocks), fit._rows
    t = y[rows] == "yes"
    assert (t.sum(), (~t).sum()) == tuple(min(most, np.sum(y[pool.labelled] == c)) for c in ("yes", "no"))
    ridge = 0.5 * np.where(t, 1, max(1, (~t).sum() / (2 * t.sum())))

    def solved(kept):
        return K[:, rows[kept]] @ np.linalg.solve(
            K[np.ix_(rows[kept], rows[kept])] + np.diag(ridge[kept]), t[kept]
        )

    query = learner.ask(7)
    f = solved(np.ones(len(rows), bool))
    np.testing.assert_allclose(query.scores, np.sort(f[pool.unlabelled])[::-1][:7], atol=1e-10)
    np.testing.assert_allclose(fit._held_out, [solved(rows != row)[row] for row in pool.labelled], atol=1e-10)
    assert (
        finder(X, [learner.labels.get(row) for row in range(300)]).ask(7).rows.tolist() == query.rows.tolist()
    )


def test_the_logistic_curve_meets_its_conditions_of_optimality():
    random = np.random.default_rng(0)
    f = random.normal(3, 0.2, 200)
    is_target = random.random(200) < expit(4 * (f - 3.2))
    slope, intercept = likeness.logistic_curve(f, is_target)
    residual, z = expit(slope * f + intercept) - is_target, (f - f.mean()) / f.std()
    pull = likeness.SLOPE_PRECISION * (slope * f.std() - likeness.SLOPE)
    np.testing.assert_allclose([residual.sum(), residual @ z + pull], 0, atol=1e-5)


def test_other_classes_share_what_the_target_leaves_by_their_frequency():
    X, y = rare()
    y = np.where((y == "no") & (np.arange(len(y)) % 4 == 0), "off", y)
    learner = screen(finder(X), y, 10)
    p, told = learner.predict_proba(), list(learner.labels.values())
    np.testing.assert_allclose(p[:, 0] / p[:, 1], told.count("no") / told.count("off"))
    assert p[y == "yes", 2].mean() > 5 * p[y != "yes", 2].mean()


def test_the_assessment_counts_estimates_and_bounds_to_the_end_of_the_pool():
    X, y = rare()
    learner, bounds = finder(X), []
    for _ in range(12):
        told = screen(learner, y, 2, k=25).assess()
        assert told.found == list(learner.labels.values()).count("yes")
        assert told.recall_at_least <= told.found / 30
        assert told.labels < 150 or abs(told.left - (30 - told.found)) < 5
        bounds.append(told.recall_at_least)
    assert bounds == sorted(bounds)
    assert bounds[-2] > 0.9
    assert "The model expects no more.\nWith 95% confidence, at least 100% of them all are found." in str(
        told
    )


def test_a_batch_is_one_round_however_it_is_told_and_rounds_are_saved(tmp_path):
    X, y = rare()
    learner = finder(X)
    first = learner.ask(3).rows.tolist()
    for row in first:
        learner.tell(row, y[row])
    second = learner.ask(2).rows.tolist()
    learner.save(tmp_path / "learner.json")
    expected = dict.fromkeys(first, 1) | dict.fromkeys(second, 2)
    assert learner.rounds == ActiveLearner.load(tmp_path / "learner.json", X).rounds == expected


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: refal.strategy("find"), "needs a target"),
        (lambda: refal.strategy("find", target=""), "means no label"),
        (lambda: refal.strategy("find", target=["a", "b"]), "target has 2 labels"),
        (lambda: setattr(finder([[0], [1]]), "rounds", {0: 0}), "round of row 0"),
        (lambda: setattr(finder([[0], [1]]), "rounds", {5: 1}), "rounds"),
        (lambda: setattr(ActiveLearner([[0], [1]]), "rounds", {0: 1}), "keeps no rounds"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
