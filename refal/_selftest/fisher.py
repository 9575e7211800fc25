"""Closed forms of `fisher`, on three rows whose (xᵀx′)² are 4 for rows 0 and 1, 9 for 1 and 2, and else 0."""

from math import e

from .. import fisher
from . import Cases


def cases() -> Cases:
    Z, w, δ = [[2, 0], [1, 1], [0, 3]], [1 / 4, 1 / 5, 1 / 6], 1 / 2
    yield "Fisher Ip", 30 * fisher.pool_information(Z, w, δ), [27, 2, 2, 32]
    yield "Fisher Iq", fisher.batch_information(Z, w, [0, 1], δ), [1.1, 0.1, 0.1, 0.6]
    yield "Fisher Iq, k = 4", fisher.batch_information(Z, w, [0, 1], δ, 4), [0.8, 0.05, 0.05, 0.55]
    yield "Fisher trace", [fisher.trace_objective(Z, w, [0, 1], δ)], [1.7 / 0.65]  # det Iq = 0.65 at k = 2
    # The trace falls from tr Ip/δ = 59/15. At k = n it ends at tr I = 2.
    yield "Fisher greedy trace", fisher.greedy(Z, w, 2, δ, "trace")[:2], [2, 0, 32 / 15 - 64 / 75, 1.8 - 0.9]
    yield "Fisher greedy trace, k = n", [fisher.greedy(Z, w, 3, δ, "trace").gains.sum()], [59 / 15 - 2]

    # Σ_{x∉S} g(x,S), for S = ∅, {0}, {1}, {0, 1} and {0, 2}.
    G, G0, G1, G01, G02 = 37 / 30, 2 / 15 + 1 / 3, 5 / 26 + 5 / 69, 5 / 69, 1 / 15
    yield "Fisher surrogate", [fisher.surrogate(Z, w, [0, 2], δ)], [G - G02]
    yield "Fisher gain", fisher.gain(Z, w, [0], δ), [0, G0 - G01, G0 - G02]
    yield "Fisher printed gain", fisher.printed_gain(Z, w, [0], δ), [0, 2 / 15 + 0.6 / 2.3, 1 / 3 + 0.2 / 14]
    yield "Fisher greedy", fisher.greedy(Z, w, 2, δ), [1, 0, G - G1, G1 - G01, G01]
    yield "Fisher gap", [fisher.greedy(Z, w, 1, δ).gap], [G1 - G01]
    yield "Fisher tie", fisher.greedy([[1, 0], [0, 1]], [δ, δ], 1, δ), [0, 1, 1 / (e - 1)]
    # At this δ both gains are Σw/δ to 11 digits, and the row of larger w leaves less.
    yield "Fisher near tie", fisher.greedy([[1], [2]], [0.2, 0.25], 1, 1e-12).rows, [1]
    yield "Fisher near tie, trace", fisher.greedy([[1], [2]], [δ, δ], 1, 1e-12, "trace").rows, [1]
