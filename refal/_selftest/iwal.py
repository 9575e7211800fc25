"""Closed forms of IWAL: its probability, its stumps and its stream."""

import numpy as np

from ..iwal import Stream, Stumps, query_probability
from . import Cases


def cases() -> Cases:
    # The equation that defines P, read from right to left.
    s, e, c1 = np.array([1, 0.99, 0.25]), 2 * np.log(101) / 100, 5 + 2 * 2**0.5
    gaps = [0, *(c1 / s**0.5 - c1 + 1) * e**0.5 + (5 / s - 4) * e, np.inf]
    yield "IWAL probability", [query_probability(G, 101, 2) for G in gaps], [1, *s, 0]

    # h says −1 above 3 in column 1, and errs by 0.5. For each row in turn, h′ errs by 4, 3, 3 and 2.5.
    X, y, w = np.array([[5.0, 4], [5, 1], [5, 6], [5, 2]]), np.array([-1, 1, 1, 1]), np.array([4, 1, 0.5, 2])
    h = Stumps().fit(X, y, w)
    yield "IWAL stumps", [h.best, h.errors.min(), *map(h.excess, X)], [1, 3, -1, 0.5, 3.5, 2.5, 2.5, 2]
    h = Stumps([2, 5]).fit(X, y, w, previous=Stumps([2, 5]).fit(X[:-1], y[:-1], w[:-1]))
    yield "IWAL given cuts", [*h.errors, h.predict(X)], [4, 3.5, 7, 3, 3.5, 4, 0.5, 4.5, -1, 1, -1, 1]

    # The second row has G = 1, and this c0 makes 16e + (c1 + 1)·√e = 1 there, so its P is 1/4.
    stream = Stream(Stumps([0]), c0=((((c1 + 1) ** 2 + 64) ** 0.5 - c1 - 1) / 32) ** 2 / np.log(2))
    yield "IWAL row 1", stream.offer([1], draw=0.9), [True, 1, 0, 1]
    stream.tell(7)
    stream.offer([2], draw=0)
    stream.skip()
    yield "IWAL row 2", [stream.offer([-1], draw=0.24), stream.weighted_error([3])], [True, 1 / 4, 1, 2, 1]
    stream.tell(3)
    yield "IWAL rows 3, 4", [stream.offer([1], draw=0.25)[::2] for _ in range(2)], [0, 5 / 2, 0, 5 / 3]
    yield "IWAL weights", [stream.weights, stream.weighted_error([7, 7])], [1, 4, 4 / 4]
    Z = np.array([[-2.0], [2.0]])
    yield "IWAL labels", [stream.model.predict(Z), stream.predict(Z)], [-1, 1, 3, 7]
