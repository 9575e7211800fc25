"""The usual slips of a port, each as the change to a request or a reply that makes up for it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..errors import RefalError
from .base import Operation, Profile, row_count
from .protocol import Message

COSTS = "C hint_cost unlabeled_cost"
SETTINGS = [*COSTS.split(), "epsilon", "penalty", "ridge", "gamma", "c0"]


class Slip(NamedTuple):
    """A mistake in words, the fields that it affects, and a field's new value given the request."""

    words: str
    keys: str
    change: Callable[[Any, Message], Any]

    def applied(self, fields: Message, request: Message) -> Message:
        """Return the fields of a request or a reply, with the change made."""
        keys = fields.keys() & self.keys.split()
        changed = {key: np.asarray(self.change(np.array(fields[key]), request)).tolist() for key in keys}
        if "rounds" in fields:
            changed["rounds"] = [self.applied(each, request) for each in fields["rounds"]]
        return fields | changed

    def status(self, operation: Operation, request: Message, reply: Message, profile: Profile) -> str:
        """Return the status of a reply once the slip is made up for."""
        try:
            return operation.judge(
                self.applied(request, request), self.applied(reply, request), profile
            ).status
        except (RefalError, ArithmeticError, AttributeError, KeyError, TypeError, ValueError):
            return "fail"  # The reply is malformed, or the change does not suit this request.


def _scalings(name: str, keys: str) -> list[Slip]:
    return [
        Slip(f"the port uses {name}/2", keys, lambda x, _: x / 2),
        Slip(f"the port uses 2·{name}", keys, lambda x, _: x * 2),
        Slip(f"the port uses {name}/n, for n rows", keys, lambda x, request: x / row_count(request)),
        Slip(f"the port uses {name}·n, for n rows", keys, lambda x, request: x * row_count(request)),
        Slip(f"the port uses {name}/n, for n labels", keys, lambda x, request: x / len(request["y"])),
        Slip(f"the port uses {name}·n, for n labels", keys, lambda x, request: x * len(request["y"])),
    ]


SLIPS = [
    Slip("the bias is negated", "bias first_bias", lambda x, _: -x),
    Slip("the coefficients are negated", "coef first_coef", lambda x, _: -x),
    Slip("the answer is negated", "coef bias first_coef first_bias value gains", lambda x, _: -x),
    Slip("the classes are swapped", "y", lambda x, _: -x),
    Slip("the coefficients lack their labels' signs", "coef", lambda x, request: x * request["y"]),
    Slip("the probabilities are those of class −1", "probabilities", lambda x, _: 1 - x),
    Slip("rows are counted from 1", "query rows asked", lambda x, _: x - 1),
    Slip("the weights are ignored", "weights", lambda x, _: np.ones_like(x)),
    Slip("the hint cost does not decay", "hint_decay", lambda x, _: 1),
    Slip("a round has the next round's hint cost", "hint_cost", lambda x, request: x * request["hint_decay"]),
    Slip("a round has the last round's hint cost", "hint_cost", lambda x, request: x / request["hint_decay"]),
    Slip("C is used for every cost", COSTS, lambda _, request: request["C"]),
    *(slip for key in SETTINGS for slip in _scalings(key, key)),
    *_scalings("each cost", COSTS),
]
