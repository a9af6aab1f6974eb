"""Worker processes on this machine, one a core."""

import os
import signal
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import loky

from sorites.study.backends import Place
from sorites.study.execution import Outcome, execute
from sorites.study.job import Job

_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class Backend:
    """A pool for each worker: one that dies breaks its whole pool, and must cost only its job."""

    def __init__(self, place: Place, folder: Path, threads: int) -> None:
        self._environment = dict.fromkeys(_THREAD_COUNTS, str(threads))
        self.slots = place.jobs or loky.cpu_count()
        self._last_jobs: dict[loky.ProcessPoolExecutor, Future[Outcome]] = {}

    def submit(self, job: Job) -> Future[Outcome]:
        pool = self._idle_pool()
        self._last_jobs[pool] = pool.submit(execute, job)
        return self._last_jobs[pool]

    def close(self) -> None:
        for pool in self._last_jobs:
            pool.shutdown(kill_workers=True)

    def _idle_pool(self) -> loky.ProcessPoolExecutor:
        for pool, future in list(self._last_jobs.items()):
            if future.done() and future.exception() is None:
                return pool
            if future.done():
                pool.shutdown(kill_workers=True)
                del self._last_jobs[pool]
        return loky.ProcessPoolExecutor(
            1, initializer=_prepare_worker, initargs=(os.getpid(),), env=self._environment
        )


def _prepare_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    os.dup2(2, 1)  # what a model prints is no part of the command's output
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """After kill -9, nobody is left to take the result."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
