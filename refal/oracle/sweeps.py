"""Cases derived from an operation's fixed ones, by a symmetry or by scaling fields over many decades.

They expose what is wrong only far from 1: absolute thresholds, floors, caps, overflow and underflow.
"""

from collections.abc import Iterator

import numpy as np

from .base import Case, Operation, Profile, on_rows, row_count
from .problems import gram, log_uniform, noisy_table
from .protocol import Message, message

SEEKS = "an absolute threshold, a floor, a cap or an overflow"
DECADES = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 96)
FLOAT32_RANGE = 1e13  # The square of such a number, or of its inverse, fits in float32 with room to spare.

# For each named case: the powers of s that multiply its fields, and the least and the greatest log₁₀ s.
# "[::2]" is every second entry or column. Most sweeps of several fields leave the answer as it is, up to
# scale. A range ends where textbook solvers stall, or where float64 can prove nothing.
Sweep = tuple[dict[str, int], int, int]
COSTS: list[Sweep] = [
    ({"C": 1}, -96, 12),
    ({"K": 1, "C": -1, "hint_cost": -1, "unlabeled_cost": -1}, -12, 32),
    ({"hint_cost": 1}, -96, 4),
    ({"unlabeled_cost": 1}, -32, 8),
    ({"epsilon": 1}, -12, 4),
    ({"hint_decay": 1}, -32, 0),
]
PENALTY: list[Sweep] = [({"penalty": 1}, -8, 8), ({"K": 1, "penalty": 1}, -12, 12)]
RBF_FIT: list[Sweep] = [
    *COSTS,
    *PENALTY,
    ({"weights": 1, "C": -1}, -32, 32),
    ({"weights[::2]": 1}, -32, 3),
    ({"gamma": 1}, -8, 4),
    ({"gamma": -2, "X": 1}, -16, 16),
]
LINEAR_FIT: list[Sweep] = [({"X": 1, "C": -2, "hint_cost": -2, "unlabeled_cost": -2, "penalty": 2}, -6, 6)]
KERNEL: list[Sweep] = [
    ({"gamma": 1}, -16, 8),
    ({"gamma": -2, "X": 1, "Z": 1}, -32, 32),
    ({"coef0": 1}, -16, 16),
    ({"coef0": 1, "gamma": 1}, -16, 16),
]
POOL: list[Sweep] = [({"ridge": 1}, -8, 8), ({"w": 1, "ridge": 1}, -64, 16), ({"w[::2]": 1}, -32, 0)]
TRACE: list[Sweep] = [*POOL, ({"Z": 1, "ridge": 2}, -16, 16)]
SURROGATE: list[Sweep] = [*POOL, ({"Z": 1, "ridge": 4}, -8, 8)]
FIT = {
    "weights": RBF_FIT,
    "linear": LINEAR_FIT,
    "poly": [({"gamma": -2, "X": 1}, -16, 16), ({"coef0": 1}, -8, 1)],
}
SWEEPS: dict[str, dict[str, list[Sweep]]] = {
    "kernel": {"rbf": KERNEL, "poly": KERNEL, "linear": [({"X[::2]": 1, "Z": 1}, -32, 32)]},
    "svm": {"overlap": COSTS},
    "hintsvm": {"wide-tube": COSTS},
    "alhs": {"decay": COSTS},
    "tsvm": {"misled": COSTS},
    "hinttsvm": {"wide-tube": COSTS},
    "klr": dict.fromkeys(["strong-penalty", "two-points", "no-intercept", "singular"], PENALTY),
    "fisher_trace": {"part-of-a-batch": TRACE},
    "fisher_surrogate": {"long-rows": SURROGATE},
    "greedy_surrogate": {"wide": SURROGATE},
    "greedy_trace": {"wide": TRACE},
    "iwal": {
        "small-c0": [({"c0": 1}, -32, 4), ({"c0": 1, "draws": 1}, -12, 0)],
        "on-the-cut": [({"X": 1, "cuts": 1}, -96, 96)],
        "noisy": [({"X": 1, "cuts": 1}, -12, 12)],
    },
} | dict.fromkeys(["fit_svm", "fit_hintsvm", "fit_tsvm", "fit_klr"], FIT)

# Some bugs show only where several settings are small at once, on a K that is nearly singular or diagonal.
MIXED_CASES = {"svm": 12, "hintsvm": 24, "alhs": 96, "tsvm": 6, "hinttsvm": 6, "klr": 96}
MIXED: list[Sweep] = [
    ({"C": 1, "hint_cost": 1, "unlabeled_cost": 1, "epsilon": 1}, -7, -2),
    ({"hint_cost": 1}, -3, 0),
    ({"epsilon": 1}, -1, 2),
    ({"penalty": 1}, -4, -2),  # Below this, correct ports that take plain Newton steps fail.
    ({"C": -1, "K": 1, "hint_cost": -1, "unlabeled_cost": -1}, -10, 10),
]


def derived_cases(operation: Operation) -> Iterator[Case]:
    """Yield each named case with its labels negated, with its rows reversed, and along its sweeps."""
    for name, _, request, *_ in operation.named_cases():
        if "y" in request:
            yield Case(f"{name}, negated", "a sign taken from the first label", negated(request))
        if "y" in request and "labelled" not in request:
            rows = [*reversed(range(len(request["y"]))), *range(len(request["y"]), row_count(request))]
            yield Case(f"{name}, reversed", "an assumed order of rows", on_rows(request, rows))
        for powers, least, greatest in SWEEPS[operation.name].get(name, []):
            for decade in (sign * size for sign in (-1, 1) for size in DECADES):
                if least <= decade <= greatest and next(iter(powers)).removesuffix("[::2]") in request:
                    yield scaled(name, request, powers, decade)
    yield from mixed_cases(operation)


def mixed_cases(operation: Operation) -> Iterator[Case]:
    """Yield cases on tables whose columns differ in scale, with γ and all `MIXED` sweeps drawn at once."""
    random = np.random.default_rng([3, *operation.name.encode()])
    for number in range(1, MIXED_CASES.get(operation.name, 0) + 1):
        X, y = noisy_table(random, 24, int(random.integers(3, 15)))
        X = (X + 3) * np.geomspace(1e-4, 1, X.shape[1])
        K = gram(X, None if number % 4 == 0 else log_uniform(random, 1e-3, 1e3))
        request = operation.on_table(random, X, y)
        ridge = 1e-3 if "C" in request else 0  # Textbook SMO can crawl where K is singular.
        request |= message(K=K + ridge * np.eye(len(K)))
        if "labelled" in request:  # With few labels, it is the hints that set the bias.
            request["labelled"] = [0, 1]
        case = Case(f"mixed-{number}", SEEKS, request)
        for powers, least, greatest in MIXED:
            decade = int(random.integers(least, greatest + 1))
            if next(iter(powers)) in request:
                case = scaled(case.name, case.request, powers, decade)
        yield case


def negated(request: Message) -> Message:
    """Return the request with the classes exchanged."""
    twin = request | {"y": [-label for label in request["y"]]}
    if "positives" in request:
        unlabeled = row_count(request) - len(request["y"]) - request.get("hints", 0)
        twin["positives"] = unlabeled - request["positives"]
    return twin


def scaled(name: str, request: Message, powers: dict[str, int], decade: int) -> Case:
    """Return the case with each field that it has multiplied by its power of 10^`decade`."""
    for field, power in powers.items():
        key = field.removesuffix("[::2]")
        if key in request:
            values = np.array(request[key], float)
            values[... if key == field else np.s_[..., ::2]] *= 10.0 ** (power * decade)
            request = request | message(**{key: values})
            name += f", {field}·1e{power * decade}"
    return Case(name, SEEKS, request)


def is_within(profile: Profile, operation: Operation, case: Case) -> bool:
    """Return False for a swept case that the profile's arithmetic cannot hold, or cannot judge."""
    if profile.name == "float64" or case.seeks != SEEKS:
        return True
    request = case.request
    fields = (value for key, value in request.items() if key != "hints" and isinstance(value, float | list))
    sizes = (np.abs(value).max(initial=0) for value in fields)
    if any(size and not 1 / FLOAT32_RANGE <= size <= FLOAT32_RANGE for size in sizes):
        return False
    return operation.judge(request, operation.answer(request), profile).ok
