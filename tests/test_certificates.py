import numpy as np
import pytest
from scipy.special import expit

from refal import ConvergenceError
from refal.certificates import (
    Certificate,
    Check,
    hintsvm_certificate,
    in_two_stages,
    jointly,
    klr_certificate,
    tsvm_certificate,
)
from tests.reference import Rows, blobs, close, column, linear, primal

U = 2.0**-53
X = column(1, -1, 3)
# Worked by hand: w = 0.275, with row 1 on its margin and the hint at f = ε.
OPTIMUM = {
    "K": linear(X, X),
    "y": np.array([1.0, -1.0]),
    "costs": np.ones(2),
    "coef": np.array([1, -0.56875, -0.43125]),
    "bias": -0.725,
    "hint_costs": np.ones(1),
    "epsilon": 0.1,
}
SPOILS = {
    "alpha moved": ({"coef": OPTIMUM["coef"] + [0, 1e-10, -1e-10]}, "optimality"),
    "alpha unbalanced": ({"coef": OPTIMUM["coef"] + [0, 1e-10, 0]}, "equality"),
    "alpha of the wrong sign": ({"coef": np.array([-0.1, 0.1, 0])}, "box"),
    "alpha NaN": ({"coef": np.array([1, np.nan, 0])}, "optimality"),
    "bias high": ({"bias": -0.725 + 1e-10}, "optimality"),
    "bias low": ({"bias": -0.725 - 1e-10}, "optimality"),
    "bias NaN": ({"bias": np.nan}, "optimality"),
    "cost raised": ({"costs": np.array([1 + 1e-10, 1])}, "optimality"),
    "cost lowered": ({"costs": np.array([1 - 1e-10, 1])}, "box"),
    "hint cost lowered": ({"hint_costs": np.array([0.43])}, "box"),
    "epsilon raised": ({"epsilon": 0.1 + 1e-10}, "optimality"),
    "epsilon lowered": ({"epsilon": 0.1 - 1e-10}, "optimality"),
    "too few digits": ({"K": Rows(linear(X, X), growth=1e14)}, "rounding"),
}


def certificate(sign=1, **spoils):
    arguments = OPTIMUM | spoils
    return hintsvm_certificate(**arguments | {name: sign * arguments[name] for name in ("y", "coef", "bias")})


@pytest.mark.parametrize("sign", [1, -1])
def test_the_optimum_is_certified(sign):
    proof = certificate(sign).require()
    close([proof.primal, proof.dual, proof.gap], [1.4878125, 1.4878125, 0], 1e-14)
    assert str(proof).startswith("certified")


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("spoil", SPOILS)
def test_each_spoil_fails(spoil, sign):
    change, check = SPOILS[spoil]
    proof = certificate(sign, **change)
    assert not proof.ok
    assert str(proof).startswith("NOT certified")
    with pytest.raises(ConvergenceError, match=check):
        proof.require()


def test_the_worst_row_is_named_and_the_gap_is_reported():
    proof = certificate(epsilon=0.05)
    assert proof.checks[-1].row == 2
    close([proof.checks[-1].residual, proof.gap], [0.05, 0.05 * (1 - 0.43125)])


def test_one_bad_fit_spoils_the_joint_certificate():
    good = certificate()
    assert jointly([good]) == good
    assert jointly([good, good]).ok
    close(jointly([good, good]).primal, 2 * 1.4878125)
    assert not any(jointly([good, certificate(**change), good]).ok for change, _ in SPOILS.values())


def same_checks(proof, expected):
    """`expected` maps each name, in order, to the residual and the limit."""
    assert [check.name for check in proof.checks] == list(expected)
    np.testing.assert_allclose([check[1:3] for check in proof.checks], list(expected.values()), rtol=1e-9)


def given(K, growth=None, **options):
    return {"K": Rows(K, growth) if growth else K, **options}


def any_model(seed, rows):
    """K, y, coef and bias of a model that is optimal for nothing, and its S − 1."""
    points, y = blobs(seed, rows)
    rng, lengths = np.random.default_rng(seed), np.linalg.norm(points, axis=1)
    coef = rng.normal(size=rows) / 3
    return linear(points, points), y, coef, rng.normal(), lengths.max() * lengths @ np.abs(coef)


@pytest.mark.parametrize("options", [{}, {"epsilon": 0.3, "growth": 3.0}])
@pytest.mark.parametrize("seed", range(8))
def test_each_residual_and_limit_of_3_1_by_a_loop_over_its_terms(seed, options):
    K, y, coef, bias, spread = any_model(seed, 5)
    epsilon, S = options.get("epsilon", 0), 1 + options.get("growth", 1) * spread
    y, costs, hint_costs, f = y[:2], np.array([0.3, 0.6]), np.array([0.2, 0.4, 0.5]), K @ coef + bias
    terms = [(y[i] * coef[i], 1 - y[i] * f[i], costs[i]) for i in range(2)]
    terms += [
        (max(s * coef[j], 0), -s * f[j] - epsilon, hint_costs[j - 2]) for j in (2, 3, 4) for s in (1, -1)
    ]
    box = max(max(-alpha, alpha - C) for alpha, _, C in terms)
    unexplained = max(abs(slack) for alpha, slack, C in terms if (alpha < C if slack > 0 else alpha > 0))
    proof = hintsvm_certificate(
        y=y, costs=costs, coef=coef, bias=bias, hint_costs=hint_costs, **given(K, **options)
    )
    expected = {
        "rounding": (U * S, 1e-3),
        "box": (box, 0),
        "equality": (abs(sum(coef)), 64 * U * sum(abs(coef))),
        "optimality": (unexplained, 32 * U * (S + abs(bias))),
    }
    same_checks(proof, expected)
    value = primal(K, y, costs, coef, bias, hint_costs, epsilon)
    dual = y @ coef[:2] - epsilon * sum(abs(coef[2:])) - coef @ K @ coef / 2
    close([proof.primal, proof.dual, proof.relative_gap], [value, dual, 1 - dual / value])


def test_a_row_past_its_margin_must_have_no_multiplier():
    # w = 1 puts rows 0 and 1 on their margins, and row 2 at f = 3.
    y, costs = np.array([1.0, -1, 1]), np.ones(3)
    assert hintsvm_certificate(linear(X, X), y, costs, np.array([0.5, -0.5, 0]), 0.0).ok
    proof = hintsvm_certificate(linear(X, X), y, costs, np.array([0.25, -0.375, 0.125]), 0.0)
    assert [(c.name, c.residual, c.row) for c in proof.checks if not c.ok] == [("optimality", 2, 2)]


@pytest.mark.parametrize("options", [{}, {"switch_gap": 0.25, "growth": 3.0}])
@pytest.mark.parametrize(
    "labels", [[1, -1, 1, -1], [-1, -1, -1, 1], [1, 1, 1, 1], [1, 0, -1, -1], [0, 1, 1, -1]]
)
@pytest.mark.parametrize("seed", range(4))
def test_the_checks_on_the_guesses_by_trying_every_pair(seed, labels, options):
    K, y, coef, bias, spread = any_model(seed, 6)
    gap, S = options.get("switch_gap", 1e-4), 1 + options.get("growth", 1) * spread
    slack = 1 - labels * (K @ coef + bias)[2:]
    pairs = [(slack[i], slack[j]) for i in range(4) for j in range(4) if (labels[i], labels[j]) == (1, -1)]
    excess = max([0, *(min(a, b, a + b - 2 - gap) for a, b in pairs)])
    miscount = max(abs(labels.count(1) - 1), abs(labels.count(-1) - 3))
    proof = tsvm_certificate(
        (more := given(K, **options)).pop("K"),
        y[:2],
        np.ones(2),
        0.5,
        1,
        np.array(labels),
        coef,
        bias,
        **more,
    )
    expected = {
        "rounding": (U * S, 1e-3),
        "class balance": (miscount, 0),
        "pair to switch": (excess, 128 * U * (S + abs(bias))),
    }
    same_checks(proof._replace(checks=proof.checks[:3]), expected)
    if pairs:
        assert proof.checks[2].row == 2 + max((slack[i], i) for i in range(4) if labels[i] == 1)[1]
    close(proof.primal, primal(K, [*y[:2], *labels], [1, 1, *[0.5] * 4], coef, bias))


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False, "growth": 3.0}])
@pytest.mark.parametrize("seed", range(4))
def test_each_residual_and_limit_of_klr_by_its_formula(seed, options):
    K, y, coef, bias, spread = any_model(seed, 6)
    S, share, f = 1 + options.get("growth", 1) * spread + abs(bias), np.arange(1, 7) / 21, K @ coef + bias
    pull = share * y / (1 + np.exp(y * f))
    rate = share / (2 + 2 * np.cosh(f)) + max(abs(pull)) / S
    proof = klr_certificate(
        y=y, weights=np.arange(1.0, 7), penalty=0.3, coef=coef, bias=bias, **given(K, **options)
    )
    equality = {"equality": (abs(sum(coef)), 64 * U * sum(abs(coef)))}
    expected = {
        "rounding": (U * S, 1e-3),
        **({"no intercept": (abs(bias), 0)} if options else equality),
        "optimality": (max(abs(0.6 * coef - pull) / rate), 32 * U * S),
    }
    same_checks(proof, expected)
    a = np.clip(0.6 * coef * y / share, 0, 1)
    entropy = [-p * np.log(p) - (1 - p) * np.log(1 - p) if 0 < p < 1 else 0 for p in a]
    norm_term = 0.3 * coef @ K @ coef
    close([proof.primal, proof.dual], [norm_term - share @ np.log(expit(y * f)), share @ entropy - norm_term])


def test_a_joint_certificate_shows_the_check_that_is_nearest_its_limit():
    def nearest(*pairs):
        return jointly([Certificate((Check("a", *pair),), 3.0, 2.0) for pair in pairs])

    assert nearest((3, 10), (1, 2), (0, 0)) == Certificate((Check("a", 1, 2),), 9, 6)
    assert nearest((1, 2), (1e-9, 0)).checks == (Check("a", 1e-9, 0),)


def test_two_stages_need_the_checks_of_both_and_report_the_second():
    good, bad = Certificate((Check("a", 0, 1),), 3.0, 2.0), Certificate((Check("a", 2, 1),), 5.0, 4.0)
    assert in_two_stages(bad, good) == Certificate((Check("stage 1 a", 2, 1), Check("a", 0, 1)), 3, 2)
    assert not in_two_stages(good, bad).ok


def test_a_refusal_gives_its_cause_and_only_the_checks_that_failed():
    with pytest.raises(ConvergenceError, match=r"as float64 cannot hold the answer: rounding: [^;]*$"):
        certificate(**SPOILS["too few digits"][0]).require()
    with pytest.raises(ConvergenceError, match=r"as a check failed: optimality: 0.05 at row 2 \(limit"):
        certificate(epsilon=0.05).require()
