"""Ports that are wrong only far from the usual scales, or under one order of labels.

Each is refal's own answer, with one field of the request or of the reply altered.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from refal._numerics.arrays import Array
from refal.oracle import OPERATIONS
from refal.oracle.protocol import Message, message

from .kinds import Correct, Wrong

Change = Callable[[Array], Any]


def reading(name: str, operation: str, key: str, change: Change, case: str) -> Wrong:
    """Return a port that alters a field of the request, where there is one."""

    def port(request: Message) -> Message:
        if key in request:
            request = request | message(**{key: change(np.array(request[key]))})
        return OPERATIONS[operation].answer(request)

    return Wrong(name, operation, port, case)


def writing(name: str, operation: str, key: str, change: Change, case: str) -> Wrong:
    """Return a port that alters a field of the reply."""

    def port(request: Message) -> Message:
        reply = OPERATIONS[operation].answer(request)
        return reply | {key: change(np.array(reply[key]))}

    return Wrong(name, operation, port, case)


def floor(least: float) -> Change:
    return lambda values: np.maximum(values, least)


def cap(most: float) -> Change:
    return lambda values: np.minimum(values, most)


def zero_below(least: float) -> Change:
    return lambda values: np.where(np.abs(values) < least, 0.0, values)


def wrapped_exp(K: Array) -> Array:
    """Return the entries as a quick exp gives them if its exponent's bits wrap round below 2⁻¹⁰²²."""
    return np.where((K > 0) & (K < 2.0**-1022), 8e297, K)


def unguarded_sigmoid(request: Message) -> Message:
    reply = OPERATIONS["klr"].answer(request)
    with np.errstate(over="ignore", invalid="ignore"):
        odds = np.exp(np.array(request["K"]) @ reply["coef"] + reply["bias"])
        return reply | {"probabilities": odds / (1 + odds)}


def sign_of_first_label(request: Message) -> Message:
    """Negate f if there are no hints and the first label is −1, as LIBSVM's order of classes would."""
    reply = OPERATIONS["hintsvm"].answer(request)
    sign = request["y"][0] if len(request["y"]) == len(request["K"]) else 1
    return {"coef": sign * np.array(reply["coef"]), "bias": sign * reply["bias"]}


def small_coefficients_dropped(request: Message) -> Message:
    rounds = OPERATIONS["alhs"].answer(request)["rounds"]
    return {"rounds": [each | {"coef": zero_below(1e-30)(np.array(each["coef"]))} for each in rounds]}


CORRECT: list[Correct] = []
WRONG = [
    writing("an exp that wraps round", "kernel", "K", wrapped_exp, "rbf-exponents"),
    writing("entries below 1e-40 dropped", "kernel", "K", zero_below(1e-40), "rbf-exponents"),
    reading("a floor under γ", "kernel", "gamma", floor(1e-12), "rbf, gamma"),
    reading("a cap on coef0", "kernel", "coef0", cap(1e6), "poly, coef0"),
    reading("a cap on the degree", "kernel", "degree", cap(32), "degree-"),
    writing("coefficients below 1e-8 dropped", "svm", "coef", zero_below(1e-8), "overlap, K"),
    reading("a floor under C", "svm", "C", floor(1e-12), "overlap, C"),
    reading("a cap on C", "svm", "C", cap(1e9), "overlap, K"),
    reading("entries of K below 1e-12 dropped", "svm", "K", zero_below(1e-12), "overlap, K"),
    reading("a floor under Ch", "hintsvm", "hint_cost", floor(1e-12), "wide-tube, hint_cost"),
    reading("a floor under ε", "hintsvm", "epsilon", floor(1e-6), "wide-tube, epsilon"),
    Wrong("f negated with the first label", "hintsvm", sign_of_first_label, "no-hints, negated"),
    reading("a floor under the decay", "alhs", "hint_decay", floor(1e-3), "decay, hint_decay"),
    Wrong("coefficients below 1e-30 dropped", "alhs", small_coefficients_dropped, "long-run"),
    reading("a floor under Cu", "tsvm", "unlabeled_cost", floor(1e-5), "misled, unlabeled_cost"),
    Wrong("exp(f)/(1 + exp(f))", "klr", unguarded_sigmoid, "far-rows"),
    reading("a floor under λ", "klr", "penalty", floor(1e-8), "strong-penalty, K"),
    reading("a cap on λ", "klr", "penalty", cap(1e4), "strong-penalty, K"),
    reading("a floor under δ", "fisher_trace", "ridge", floor(1e-8), "part-of-a-batch, ridge"),
    reading("a floor under δ", "fisher_surrogate", "ridge", floor(1e-30), "long-rows, w"),
    reading("small w dropped", "greedy_trace", "w", zero_below(1e-12), "wide, w"),
    writing(
        "gains kept for 64 picks", "greedy_trace", "gains", lambda g: np.resize(g[:64], len(g)), "many-picks"
    ),
    writing("a cap on gains", "greedy_surrogate", "gains", cap(1e6), "wide, ridge"),
    writing("a floor under P", "iwal", "probabilities", floor(1e-12), "small-c0, c0"),
    writing("a cap on gaps", "iwal", "gaps", cap(1e4), "small-c0, c0"),
    reading("≥ for > at a cut", "iwal", "cuts", lambda cuts: np.nextafter(cuts, -np.inf), "on-the-cut"),
    reading("a margin at a cut", "iwal", "cuts", lambda cuts: cuts + 1e-12, "on-the-cut, X"),
    reading("a floor under the weights", "fit_svm", "weights", floor(1e-10), "weights, weights"),
    reading("a cap on γ", "fit_svm", "gamma", cap(1e6), "weights, gamma"),
]
