"""The two kinds of test port. Each module of ports lists its own as `WRONG` and `CORRECT`.

A port's function takes a request, as JSON would give it, and returns the reply; arrays are allowed in it.

    def no_bias(request):
        return OPERATIONS["svm"].answer(request) | {"bias": 0.0}

    WRONG = [Wrong("the bias left out", "svm", no_bias)]
    CORRECT = [Correct("rows permuted", "svm", permuted), Correct("float32 kernel", "svm", rough, "float32")]

Name the module in `MODULES` of this package. The tests and `python -m validation ports` then run them all.
"""

from collections.abc import Callable
from typing import NamedTuple

from refal.oracle.protocol import Message


class Wrong(NamedTuple):
    """A port with one planted bug, which the oracle must catch. `case` begins the name of one that does."""

    name: str
    operation: str
    function: Callable[[Message], Message]
    case: str = ""


class Correct(NamedTuple):
    """A port that differs from refal and is right. `needs` is a module that it imports when called."""

    name: str
    operation: str
    function: Callable[[Message], Message]
    profile: str = "float64"
    needs: str | None = None
