import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from refal import experiment
from refal.cli.workers import THREAD_COUNTS, local_processes
from refal.errors import InputError, RefalError

BUSY = """
import sys, time
from refal.cli.workers import local_processes
try:
    with local_processes(2) as executor:
        if sys.argv[1] == "working":
            list(executor.map(time.sleep, [0.1, 0.1]))
        results = executor.map(time.sleep, [60] * 20)
        print("submitted", flush=True)
        list(results)
except KeyboardInterrupt:
    sys.exit(130)
"""


def test_one_job_needs_no_process_and_none_is_refused():
    with local_processes(1) as executor:
        assert executor is None
    with pytest.raises(InputError, match="jobs"), local_processes(0):
        pass


def test_workers_have_one_thread_and_give_the_same_curves(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    y = np.tile([0, 1], 40)
    X = np.random.default_rng(0).normal(size=(80, 3)) + y[:, None]
    arguments = X, y, ["svm-rand", "alhs-svm", "fisher"], experiment.Protocol(6, 2)
    with local_processes(2) as executor:
        assert set(executor.map(os.getenv, THREAD_COUNTS)) == {"1"}
        shared = experiment.run(*arguments, repeats=3, executor=executor)
    assert (os.getenv("OMP_NUM_THREADS"), os.getenv("MKL_NUM_THREADS")) == ("7", None)
    np.testing.assert_equal(shared.scores, experiment.run(*arguments, repeats=3).scores)


def test_a_worker_that_dies_is_reported():
    with pytest.raises(RefalError, match="fewer jobs"), local_processes(2) as executor:
        executor.submit(os._exit, 1).result()


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("moment", "stop"), [("starting", "Ctrl-C"), ("working", "Ctrl-C"), ("working", "kill")]
)
def test_no_worker_outlives_the_command(moment, stop):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    script = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){BUSY}"
    command = [sys.executable, "-c", script, moment]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], start_new_session=True, **pipes) as parent:
        assert parent.stdout.readline() == "submitted\n"
        if stop == "kill":
            parent.kill()
        else:
            os.killpg(parent.pid, signal.SIGINT)  # As a terminal does.
        _, errors = parent.communicate(timeout=30)  # The pipes stay open while any worker lives.
    assert stop == "kill" or (parent.returncode, errors) == (130, "")
