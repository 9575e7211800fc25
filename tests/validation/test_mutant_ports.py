"""The search for the oracle's gaps tells a caught mutant from a gap, and from a harmless one."""

import math
import signal
from collections import Counter

import numpy as np
import pytest

from refal.oracle.base import Case
from refal.oracle.cases import swept_cases
from refal.oracle.protocol import message
from validation import mutant_ports
from validation.mutant_ports.faults import DISTORTIONS, faults
from validation.mutant_ports.trials import Recorder, Trial

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer of CPU time")


def fault(module, name):
    return next(
        each for each in faults(module, mutant_ports.TREES[module]) if each.name == f"{module}.{name}"
    )


def test_each_distortion_keeps_signs_zeros_and_infinities():
    x = np.array([0, -1e-9, 0.1, -1e7, math.inf])
    assert DISTORTIONS["floor 1e-8"].apply(x).tolist() == [0, -1e-8, 0.1, -1e7, math.inf]
    assert DISTORTIONS["threshold 1e-8"].apply(x).tolist() == [0, 0, 0.1, -1e7, math.inf]
    assert DISTORTIONS["cap 1e6"].apply(x).tolist() == [0, -1e-9, 0.1, -1e6, math.inf]
    assert DISTORTIONS["float32"].apply(x)[2] == 13421773 / 2**27


def test_a_cap_is_a_gap_until_a_case_passes_it():
    requests = [message(kernel="linear", X=[[x]], Z=[[x]]) for x in (2.0, 100.0)]
    near, far = (Recorder().record("kernel", Case("", "", request), 1) for request in requests)
    cap = fault("plain_kernels", "linear: return => cap 1e3")
    assert mutant_ports.judge(cap, [near], [near], Counter())[0] == mutant_ports.UNUSED
    assert mutant_ports.judge(cap, [near], [far], Counter())[0] == mutant_ports.GAP
    assert mutant_ports.judge(cap, [near, far], [far], Counter())[0] == mutant_ports.CAUGHT
    rounding = fault("plain_kernels", "linear: return => float32")
    assert mutant_ports.judge(rounding, [near], [far], Counter())[0] == mutant_ports.SAME


def test_a_mutant_has_no_certificate_to_stop_its_wrong_answer():
    request = message(K=[[1, -1], [-1, 1]], y=[1, -1], C=1e-6)
    trial = Recorder().record("svm", Case("", "", request), 1)
    floor = fault("smo", "dual: far_bound = => floor 1e-4")
    tree = mutant_ports.mutated(mutant_ports.TREES["smo"], floor.mutant)
    reply = trial.ask(mutant_ports.Port({"smo": tree}, floor.hook))
    assert (trial.reply["coef"], reply["coef"]) == ([1e-6, -1e-6], [1e-4, -1e-4])
    assert trial.judge(reply) == "fail"


@pytest.mark.parametrize(
    ("module", "name", "operation", "prefix"),
    [
        ("smo", "snap_to_bounds: return #2 => threshold 1e-8", "alhs", "mixed"),
        ("klr", "_newton: g_next - g => g_next + g", "klr", "mixed"),
        ("klr", "_newton: g + bias => g - bias", "klr", "strong-penalty"),
        ("klr", "_newton: move = => threshold 1e-4", "klr", ("two-points", "no-intercept", "singular")),
        ("plain_kernels", "polynomial: return => floor 1e-8", "kernel", "poly, coef0"),
        ("iwal.stream", "Stream.tell: self._X, self._y, self._weights = => floor 1e-4", "iwal", "noisy"),
    ],
)
def test_a_mutant_fails_the_cases_that_are_there_for_it(module, name, operation, prefix):
    found = fault(module, name)
    port = mutant_ports.Port(
        {module: mutant_ports.mutated(mutant_ports.TREES[module], found.mutant)}, found.hook
    )
    trials = (
        Trial(operation, case, seconds=0.1) for case in swept_cases(operation) if case.name.startswith(prefix)
    )
    assert any(
        trial.outcome(port) == "fail" and trial.outcome(mutant_ports.Port({})) == "pass" for trial in trials
    )
