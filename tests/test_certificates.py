import numpy as np
import pytest

from refal import ConvergenceError
from refal.certificates import hintsvm_certificate, jointly
from tests.reference import close, column, linear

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
    "too few digits": ({"growth": 1e14}, "rounding"),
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
    assert jointly([good, good]).ok
    close(jointly([good, good]).primal, 2 * 1.4878125)
    assert not any(jointly([good, certificate(**change), good]).ok for change, _ in SPOILS.values())
