"""Local worker processes for an experiment's repeats."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from typing import Any

from ..errors import RefalError
from ..inputs import check_count

THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@contextmanager
def local_processes(jobs: int) -> Iterator[Executor | None]:
    """Give an executor of `jobs` processes, at most one a core, or None for one job.

    Each has one BLAS thread. They end with the block, at once after an error or Ctrl-C, and also if this
    process is killed. They import the main module, so a script needs `if __name__ == "__main__":`.
    """
    if check_count(jobs, "jobs") == 1:
        yield None
        return
    context = multiprocessing.get_context("spawn")  # A fork would inherit this process's BLAS threads.
    worker_end, parent_end = context.Pipe(duplex=False)  # The workers exit when `parent_end` closes.
    executor = _Workers(min(jobs, os.cpu_count() or 1), context, _start_worker, (worker_end,))
    with worker_end, parent_end, blas_threads_of_children(1):
        try:
            yield executor
        except BaseException as error:
            # Waiting work is cancelled first: before Python 3.12 the other order fails in the executor.
            closer = threading.Timer(0.1, parent_end.close)
            closer.start()
            executor.shutdown(cancel_futures=True)
            closer.join()
            if isinstance(error, BrokenExecutor):
                raise RefalError("a worker process died, perhaps out of memory; use fewer jobs") from error
            raise
        executor.shutdown()


class _Workers(ProcessPoolExecutor):
    def submit(self, *args: Any, **kwargs: Any) -> Future[Any]:
        """Block Ctrl-C while workers start. They inherit that, so it cannot interrupt their imports."""
        if not hasattr(signal, "pthread_sigmask"):  # Windows.
            return super().submit(*args, **kwargs)
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return super().submit(*args, **kwargs)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def blas_threads_of_children(count: int) -> Iterator[None]:
    """Set the variables that BLAS reads as it loads, which is before a worker runs any code of ours."""
    before = {name: os.environ[name] for name in THREAD_COUNTS if name in os.environ}
    os.environ.update(dict.fromkeys(THREAD_COUNTS, str(count)))
    try:
        yield
    finally:
        for name in THREAD_COUNTS:
            del os.environ[name]
        os.environ.update(before)


def _start_worker(worker_end: Connection) -> None:
    def exit_when_closed() -> None:
        wait([worker_end])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent alone answers Ctrl-C.
    threading.Thread(target=exit_when_closed, daemon=True).start()
