"""The transductive SVM by label switching, and HintTSVM.

The labels ȳ of the unlabelled rows are unknowns of (4.1), which is therefore not convex. Label switching
ends at a local optimum: the exact SVM under labels that no exchange of two violators improves.
The paper leaves the method to SVM-light, so the schedule of costs and the count of positives are ours.

References
----------
Li, Ferng and Lin (2015), Active Learning Using Hint Information, section 4.
Joachims (1999), Transductive inference for text classification using support vector machines.
Sindhwani and Keerthi (2006), Large scale semi-supervised linear SVMs.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from . import smo, solver
from ._numerics.arrays import TIE, UNIT_ROUNDOFF, Array, Indices, product
from ._numerics.ranking import lowest_first
from .certificates import SWITCH_GAP, Certificate, in_two_stages, rounding_scale, tsvm_certificate
from .errors import ConvergenceError
from .hintsvm import hintsvm, svm
from .kernels.gram import CACHE_BYTES, Gram, GramLike
from .solver.admm import Guess

FIRST_COST = 1e-5  # Of a guessed negative, at the first level.
MAX_STEPS_PER_ROW = 50  # At one level. Each step lowers the objective, so only rounding could get here.


class Step(NamedTuple):
    """One training: the costs of the guessed rows, the least objective, and what is exchanged next.

    Each row of `pairs` is a guessed positive and a guessed negative, as positions among the unlabelled rows.
    A step with no pairs ends its level. The objective falls within a level, not from one to the next.
    """

    positive_cost: float
    negative_cost: float
    objective: float
    pairs: Indices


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
    plus, minus = FIRST_COST * max(positives, 1) / max(negatives, 1), FIRST_COST
    while positives + negatives and min(plus, minus) < unlabeled_cost:
        yield min(plus, unlabeled_cost), min(minus, unlabeled_cost)
        plus, minus = 2 * plus, 2 * minus
    yield unlabeled_cost, unlabeled_cost


def first_labels(f: Array, positives: int, rounding: float = 0.0) -> Array:
    """Return ȳ = +1 for the rows of largest f, and −1 for the others."""
    labels = -np.ones(len(f))
    if positives:
        labels[lowest_first(-f, positives, rounding)] = 1.0
    return labels


def pairs_to_switch(f: Array, labels: Array, at_most: int | None = None, rounding: float = 0.0) -> Indices:
    """Return pairs (m, l) with ȳ_m = +1, ȳ_l = −1, ξ_m > 0, ξ_l > 0 and ξ_m + ξ_l > 2 + `SWITCH_GAP`.

    The worst positive goes with the worst negative, the second with the second, and so on.
    """
    slack = 1.0 - labels * f
    if not (slack * (labels > 0)).max(initial=0) + (slack * (labels < 0)).max(initial=0) > 2:
        return np.zeros((0, 2), np.intp)  # Most steps end here, with nothing to sort.
    sides = [((labels == sign) & (slack > rounding)).nonzero()[0] for sign in (1, -1)]
    count = min(*map(len, sides), len(f) if at_most is None else at_most)
    if not count:
        return np.zeros((0, 2), np.intp)
    pairs = np.array([rows[lowest_first(-slack[rows], count, rounding)] for rows in sides]).T
    return np.asarray(pairs[slack[pairs].sum(axis=1) > 2 + SWITCH_GAP + rounding])


def tsvm(
    K: GramLike,
    y: Array,
    costs: Array,
    unlabeled_cost: float,
    positives: int,
    switches: int | None = None,
    growth: float = 1.0,
    callback: Callable[[Step, Array, smo.Solution], object] | None = None,
) -> TransductiveFit:
    """Minimise (4.1) locally: the SVM's objective + Cu·Σ_j (1 − ȳ_j·f(x_j))₊, with `positives` of ȳ at +1.

    K and the result's `coef` cover the labelled rows and then the unlabelled ones. At most `switches` pairs
    are exchanged between trainings: 1 is SVM-light's rule, and None is multiple switching with no limit.
    `callback` sees each `Step`, with the ȳ that was trained on and the model that came of it.
    """
    K, n = _whole_if_affordable(K), len(y)
    # The SVM on the labelled rows ranks the others.
    inductive = svm(_leading(K, n), y, costs, None, growth)
    beta, bias = np.append(inductive.coef, np.zeros(len(K) - n)), inductive.bias
    times_K = solver.Image(K)
    g = times_K(beta)
    labels = first_labels(g[n:] + bias, positives, _rounding(K, beta, bias, growth))
    at_cost = np.ones(len(labels), bool)  # The guessed rows whose multiplier is expected on its upper bound.
    steps: list[Step] = []
    # The guesses cost next to nothing at first, and twice as much at each level.
    for plus, minus in cost_levels(unlabeled_cost, positives, len(labels) - positives):
        times_K.scale(2.0)  # Most multipliers are on their bounds, which have doubled.
        # Train and exchange, until no pair is left.
        for _ in range(MAX_STEPS_PER_ROW * len(K)):
            signs, bounds = np.append(y, labels), np.append(costs, np.where(labels > 0, plus, minus))
            problem = smo.dual(K, signs, -1.0, bounds)
            start = np.append(beta[:n], np.where(at_cost, labels * bounds[n:], beta[n:]))
            solution = solver.resume(problem, Guess(start, signs - g - bias, bias), times_K, growth)
            g = times_K(solution.beta)
            if plus == minus == unlabeled_cost:  # Any of these may be the last, so its rounding starts anew.
                solution = solver.solve(problem, (solution.beta, solution.bias), growth)
                g = product(K, solution.beta)
            beta, bias = solution.beta, solution.bias
            objective = beta.dot(g) / 2 + bounds.dot(np.maximum(1.0 - signs * (g + bias), 0.0))
            pairs = pairs_to_switch(g[n:] + bias, labels, switches, _rounding(K, beta, bias, growth))
            steps.append(Step(plus, minus, float(objective), pairs))
            if callback is not None:
                callback(steps[-1], labels.copy(), solution)
            at_cost = np.abs(beta[n:]) >= bounds[n:]
            if not len(pairs):
                break
            labels[pairs] *= -1
        else:
            raise ConvergenceError("Label switching did not come to rest. Scale the columns or lower C.")
    certificate = tsvm_certificate(K, y, costs, unlabeled_cost, positives, labels, beta, bias, growth=growth)
    interval = min(solution.bias_interval[0], bias), max(solution.bias_interval[1], bias)
    return TransductiveFit(beta, bias, interval, certificate.require(), labels, tuple(steps))


def hinttsvm(
    K: GramLike,
    y: Array,
    costs: Array,
    unlabeled_cost: float,
    positives: int,
    hint_costs: Array,
    epsilon: float,
    switches: int | None = None,
    growth: float = 1.0,
) -> TransductiveFit:
    """Minimise (4.2) in the paper's two stages: a TSVM without the hints finds ȳ, and HintSVM keeps it.

    K and the result's `coef` cover the labelled rows, the unlabelled rows and then the hints.
    `steps` are those of the first stage.
    """
    K = _whole_if_affordable(K)
    without_hints = _leading(K, len(K) - len(hint_costs))
    first = tsvm(without_hints, y, costs, unlabeled_cost, positives, switches, growth)
    if not len(hint_costs):
        return first
    # §4.2 has the guessed rows keep their Ch from the first stage, which has none. That can only be Cu.
    signs, bounds = np.append(y, first.labels), np.append(costs, np.full(len(first.labels), unlabeled_cost))
    second = hintsvm(K, signs, bounds, hint_costs, epsilon, growth)
    certificate = in_two_stages(first.certificate, second.certificate)
    return TransductiveFit(*second[:3], certificate, first.labels, first.steps)


def _rounding(K: GramLike, coef: Array, bias: float, growth: float) -> float:
    """Return how far rounding may move a slack, or the sum of two."""
    return 64 * UNIT_ROUNDOFF * (rounding_scale(K, coef, growth) + abs(bias))


def _whole_if_affordable(K: GramLike) -> GramLike:
    """Return K as an array if it fits: some dozens of trainings then share the work of making it."""
    if isinstance(K, Gram) and not K.is_thin and 8 * len(K) ** 2 <= CACHE_BYTES:
        return K.whole()
    return K


def _leading(K: GramLike, rows: int) -> GramLike:
    if isinstance(K, np.ndarray):
        return np.ascontiguousarray(K[:rows, :rows])
    return K.on(np.arange(rows)).dense_if_small()
