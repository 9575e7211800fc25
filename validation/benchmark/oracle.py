"""Judging a fitted SVC and a port, by the library and the command, against the work that is judged."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.datasets import dump_svmlight_file
from sklearn.svm import SVC

from refal.oracle import OPERATIONS, certify, check
from refal.oracle.protocol import Message

from .commands import in_this_process
from .measure import Case, Suite
from .tables import real, title

GAMMA = 0.0625


def _write_model(svc: SVC, path: Path) -> None:
    """As svm-train would. Its first label is the positive side."""
    negative, positive = svc.n_support_
    header = (
        f"svm_type c_svc\nkernel_type rbf\ngamma {GAMMA}\nnr_class 2\ntotal_sv {negative + positive}\n"
        f"rho {svc.intercept_[0]}\nlabel -1 1\nnr_sv {negative} {positive}\nSV\n"
    )
    with path.open("wb") as file:
        file.write(header.encode())
        dump_svmlight_file(svc.support_vectors_, -svc.dual_coef_[0], file, zero_based=False)


def _cases(seed: int) -> Iterator[Case]:
    for rows in (1500, 5000):
        X, y = real("letter", seed, rows)
        name, fit = title("letter", X), partial(SVC(gamma=GAMMA).fit, X, y)
        yield Case(name, partial(certify, svc := fit(), X, y), fit, lambda *_: "", 1)
        with TemporaryDirectory() as folder:
            _write_model(svc, model := Path(folder, "model"))
            dump_svmlight_file(X, y, data := str(Path(folder, "data")), zero_based=False)
            yield Case(
                f"{name}, from files", partial(in_this_process, "certify", model, data), fit, lambda *_: ""
            )


def _checks(seed: int, quick: bool) -> Iterator[Case]:
    """The port is refal itself, and the peer answers the same requests with no judge."""
    asked: list[Callable[[], object]] = []

    def noting(answer: Callable[[Message], Message], request: Message) -> Message:
        asked.append(partial(answer, request))
        return answer(request)

    def answers() -> None:
        for answer in asked:
            answer()

    port = {name: operation.answer for name, operation in OPERATIONS.items()}
    check({name: partial(noting, answer) for name, answer in port.items()}, seed=seed, quick=quick).require()
    name, serve = (
        "quick" if quick else "with the cases of real size",
        [sys.executable, "-m", "refal", "serve"],
    )
    command = partial(in_this_process, "check", "--seed", seed, *["--quick"] * quick, "--", *serve)
    yield Case(
        f"`oracle.check`, {name}", partial(check, port, seed=seed, quick=quick), answers, lambda *_: ""
    )
    yield Case(f"`refal check -- refal serve`, {name}", command, answers, lambda *_: "")


SUITES = [
    Suite("certify", "`certify` on a fitted SVC", "the SVC fit", _cases, serial_peer=True),
    Suite(
        "check",
        "Checking a port of every operation",
        "the port's own answers",
        lambda seed: (case for quick in (True, False) for case in _checks(seed, quick)),
    ),
]
