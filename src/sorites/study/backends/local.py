"""Worker processes on this machine, one a core."""

import os
import warnings
from concurrent.futures import Future
from pathlib import Path

import loky

from sorites.study.backends import Place, worker
from sorites.study.execution import Outcome, execute
from sorites.study.job import Job


class Backend:
    """A pool for each worker: one that dies breaks its whole pool, and must cost only its job."""

    def __init__(self, place: Place, folder: Path, threads: int) -> None:
        # loky takes a loaded model for a leak, and renews its worker. That costs no run.
        warnings.filterwarnings("ignore", "A worker (was restarted|stopped) while some jobs")
        self._environment = worker.environment(threads)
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
            1, initializer=worker.prepare, initargs=(os.getpid(),), env=self._environment
        )
