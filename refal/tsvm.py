"""The transductive SVM by label switching, and HintTSVM.

The pseudo-labels ȳ of the unlabelled rows are unknowns of (4.1), which is therefore not convex. Label
switching ends at a local optimum: the exact SVM under labels that no exchange of two violators improves.
The paper leaves the method to SVM-light, so the schedule of costs and the count of positives are ours.

References
----------
Li, Ferng and Lin (2015), Active Learning Using Hint Information, section 4.
Joachims (1999), Transductive inference for text classification using support vector machines.
Sindhwani and Keerthi (2006), Large scale semi-supervised linear SVMs.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import smo
from .certificates import (
    SWITCH_GAP,
    UNIT_ROUNDOFF,
    Array,
    Certificate,
    GramMatrix,
    in_two_stages,
    rounding_scale,
    tsvm_certificate,
)
from .errors import ConvergenceError, InputError
from .hintsvm import Submatrix, certified, hintsvm, svm
from .inputs import check_costs, check_count, check_number, check_problem
from .ties import TIE, rising_order

FIRST_COST = 1e-5  # Of a pseudo-label of −1, at the first level.
MAX_STEPS_PER_ROW = 50  # At one level. Each step lowers the objective, so only rounding could get here.


class Step(NamedTuple):
    """One training: the costs of the pseudo-labels, the least objective, and what is exchanged next.

    Each row of `pairs` has the positions, among the unlabelled rows, of a +1 and a −1.
    A step with no pairs ends its level. The objective falls within a level, not from one to the next.
    """

    positive_cost: float
    negative_cost: float
    objective: float
    pairs: NDArray[np.intp]


class TransductiveFit(NamedTuple):
    """A certified model, as `hintsvm.Fit`, with the labels ȳ and the steps that led to them."""

    coef: Array
    bias: float
    bias_interval: tuple[float, float]
    certificate: Certificate
    labels: Array
    steps: tuple[Step, ...]


def count_positives(rows: int, fraction: float) -> int:
    """Return n₊ = ⌊rows·fraction + ½⌋, leaving a row to each class if there are two rows or more."""
    count = int(rows * fraction + 0.5 + TIE)  # A half goes up, however the product was rounded.
    return min(max(count, 1), rows - 1) if rows > 1 else count


def cost_levels(unlabeled_cost: float, positives: int, negatives: int) -> Iterator[tuple[float, float]]:
    """Yield (C*₊, C*₋): from 1e-5·n₊/n₋ and 1e-5, each doubles until it is Cu."""
    plus = FIRST_COST * max(positives, 1) / max(negatives, 1)
    minus = FIRST_COST
    while positives + negatives and min(plus, minus) < unlabeled_cost:
        yield min(plus, unlabeled_cost), min(minus, unlabeled_cost)
        plus, minus = 2 * plus, 2 * minus
    yield unlabeled_cost, unlabeled_cost


def first_labels(f: Array, positives: int, rounding: float = 0.0) -> Array:
    """Return ȳ = +1 for the rows of largest f, and −1 for the others."""
    labels = -np.ones(len(f))
    if positives:
        labels[rising_order(-f, max(TIE * float(np.median(np.abs(f))), rounding))[:positives]] = 1.0
    return labels


def pairs_to_switch(
    f: Array, labels: Array, at_most: int | None = None, rounding: float = 0.0
) -> NDArray[np.intp]:
    """Return pairs (m, l) with ȳ_m = +1, ȳ_l = −1, ξ_m > 0, ξ_l > 0 and ξ_m + ξ_l > 2 + `SWITCH_GAP`.

    The worst positive goes with the worst negative, the second with the second, and so on.
    """
    slack = 1.0 - labels * f
    sides = []
    for sign in (1, -1):
        needed = 2 - slack[labels == -sign].max(initial=0)  # By a row that can be in a pair at all
        rows = np.flatnonzero((labels == sign) & (slack > max(needed, rounding)))
        sides.append(rows[rising_order(-slack[rows], max(TIE, rounding))[:at_most]])  # Slacks are about 1.
    count = min(map(len, sides))
    pairs = np.array([rows[:count] for rows in sides]).T
    return np.asarray(pairs[slack[pairs].sum(axis=1) > 2 + SWITCH_GAP + rounding])


def tsvm(
    K: GramMatrix,
    y: Array,
    costs: Array,
    unlabeled_cost: float,
    positives: int,
    switches: int | None = None,
    solve: smo.Solve = smo.solve,
    callback: Callable[[Step, Array, smo.Solution], object] | None = None,
) -> TransductiveFit:
    """Minimise (4.1) locally: the SVM's objective + Cu·Σ_j (1 − ȳ_j·f(x_j))₊.

    Parameters
    ----------
    K : Gram matrix of shape (n + m, n + m)
        It covers the labelled rows and then the unlabelled ones, as the result's `coef` does.
    y, costs : arrays of shape (n,)
        Each labelled row's label, ±1, and its Cl.
    unlabeled_cost : float
        Cu.
    positives : int
        How many of the pseudo-labels ȳ are +1.
    switches : int, optional
        The most pairs exchanged between two trainings. 1 is SVM-light's rule, and None sets no limit.
    solve : function
        The solver of each dual: textbook SMO, or `refal.solver.Resuming()` for the same answer sooner.
    callback : function, optional
        It sees each `Step`, with the ȳ that was trained on and the `smo.Solution` that came of it.

    Returns
    -------
    TransductiveFit

    Examples
    --------
    >>> x = np.array([-2.0, 2.0, -1.0, 0.5])
    >>> tsvm(np.outer(x, x), np.array([-1.0, 1.0]), np.full(2, 10.0), 10.0, 1).labels.tolist()
    [-1.0, 1.0]
    """
    check_problem(K, y, costs, "costs", further_rows=None)
    n = len(y)
    m = len(K.diagonal()) - n
    check_number(unlabeled_cost, "unlabeled_cost", zero=True)
    if check_count(positives, "positives", minimum=0) > m:
        raise InputError(f"positives is {positives}, but K has {m} unlabelled rows. Give at most that many.")
    # The SVM on the labelled rows ranks the others.
    inductive = svm(Submatrix(K, np.arange(n)), y, costs, solve=solve)
    beta = np.append(inductive.coef, np.zeros(m))
    bias = inductive.bias
    labels = first_labels((K @ beta)[n:] + bias, positives, _rounding(K, beta, bias))
    steps: list[Step] = []
    # The pseudo-labels cost next to nothing at first, and twice as much at each level.
    for plus, minus in cost_levels(unlabeled_cost, positives, m - positives):
        # Train and exchange, until no pair is left.
        for _ in range(MAX_STEPS_PER_ROW * (n + m)):
            signs = np.concatenate([y, labels])
            bounds = np.concatenate([costs, np.where(labels > 0, plus, minus)])
            solution = solve(smo.dual(K, signs, -1.0, bounds), start=beta)
            beta = solution.beta
            bias = solution.bias
            g = signs - solution.residual  # Kβ
            objective = beta.dot(g) / 2 + bounds.dot(np.maximum(1.0 - signs * (g + bias), 0.0))
            pairs = pairs_to_switch(g[n:] + bias, labels, switches, _rounding(K, beta, bias))
            steps.append(Step(plus, minus, float(objective), pairs))
            if callback is not None:
                callback(steps[-1], labels.copy(), solution)
            if not len(pairs):
                break
            labels[pairs] *= -1
        else:
            raise ConvergenceError("Label switching did not come to rest. Scale the columns or lower C.")
    certificate = tsvm_certificate(K, y, costs, unlabeled_cost, positives, labels, beta, bias)
    return TransductiveFit(*certified(beta, solution, certificate), labels, tuple(steps))


def hinttsvm(
    K: GramMatrix,
    y: Array,
    costs: Array,
    unlabeled_cost: float,
    positives: int,
    hint_costs: Array,
    epsilon: float,
    switches: int | None = None,
    solve: smo.Solve = smo.solve,
) -> TransductiveFit:
    """Minimise (4.2) in the paper's two stages: a TSVM without the hints finds ȳ, and HintSVM keeps it.

    Parameters
    ----------
    K : Gram matrix of shape (n + m + h, n + m + h)
        It covers the labelled rows, the unlabelled rows and then the hints, as the result's `coef` does.
    y, costs, unlabeled_cost, positives, switches, solve
        As for `tsvm`.
    hint_costs, epsilon
        As for `hintsvm`.

    Returns
    -------
    TransductiveFit
        Its `steps` are those of the first stage.

    Examples
    --------
    >>> x, y, ten = np.array([-2.0, 2.0, -1.0, 1.0, 0.5]), np.array([-1.0, 1.0]), np.full(2, 10.0)
    >>> round(hinttsvm(np.outer(x, x), y, ten, 10.0, 1, ten[:1], 0.1).bias, 9)
    -0.8
    """
    check_costs(hint_costs, "hint_costs")
    check_number(epsilon, "epsilon", zero=True)
    if not len(hint_costs):
        return tsvm(K, y, costs, unlabeled_cost, positives, switches, solve)
    without_hints = Submatrix(K, np.arange(len(K.diagonal()) - len(hint_costs)))
    first = tsvm(without_hints, y, costs, unlabeled_cost, positives, switches, solve)
    # §4.2 has the unlabelled rows keep their Ch from the first stage, which has none. That can only be Cu.
    signs = np.append(y, first.labels)
    bounds = np.append(costs, np.full(len(first.labels), unlabeled_cost))
    second = hintsvm(K, signs, bounds, hint_costs, epsilon, solve=solve)
    certificate = in_two_stages(first.certificate, second.certificate)
    return TransductiveFit(*second[:3], certificate, first.labels, first.steps)


@dataclass(frozen=True)
class Switching:
    """The settings of label switching: Cu, by default Cl; the share of ȳ = +1; and `tsvm`'s `switches`."""

    unlabeled_cost: float | None = None
    positive_fraction: float | None = None
    switches: int | None = None

    def __post_init__(self) -> None:
        if self.unlabeled_cost is not None:
            check_number(self.unlabeled_cost, "unlabeled_cost", zero=True)
        share = self.positive_fraction
        if share is not None and check_number(share, "positive_fraction", at_most=1) == 1:
            raise InputError("positive_fraction must be below 1, as pseudo-labels are of both classes.")
        if self.switches is not None:
            check_count(self.switches, "switches")

    def fit(
        self,
        K: GramMatrix,
        y: Array,
        C: float,
        weights: Array,
        hint_costs: Array,
        epsilon: float,
        solve: smo.Solve,
        counts: Array | None = None,
    ) -> TransductiveFit:
        """Return `hinttsvm` under these settings. Without hints that is the TSVM.

        `counts` is what each row adds to its class's share, where that is not its weight in the loss.
        """
        counts = weights if counts is None else counts
        fraction = self.positive_fraction or counts[y > 0].sum() / counts.sum()
        positives = count_positives(len(K.diagonal()) - len(y) - len(hint_costs), float(fraction))
        Cu = float(C if self.unlabeled_cost is None else self.unlabeled_cost)
        return hinttsvm(K, y, C * weights, Cu, positives, hint_costs, epsilon, self.switches, solve)


def _rounding(K: GramMatrix, coef: Array, bias: float) -> float:
    """Return how far rounding may move a slack, or the sum of two."""
    return 64 * UNIT_ROUNDOFF * (rounding_scale(K, coef) + abs(bias))
