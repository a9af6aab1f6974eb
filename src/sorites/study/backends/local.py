"""Worker processes on this machine, one a core, which share out its GPUs."""

import os
import shutil
import subprocess
import warnings
from concurrent.futures import Future
from pathlib import Path

import loky
import psutil

from sorites.study.backends import Place, worker
from sorites.study.execution import Outcome, execute
from sorites.study.job import Job

_VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


class Backend:
    """A pool for each worker: one that dies breaks its whole pool, and must cost only its job."""

    def __init__(self, place: Place, folder: Path, threads: int) -> None:
        # loky takes a loaded model for a leak, and renews its worker. That costs no run.
        warnings.filterwarnings("ignore", "A worker (was restarted|stopped) while some jobs")
        self.slots = place.jobs or loky.cpu_count()
        self._environment = worker.environment(threads)
        self._gpus = _gpus() if place.device in ("auto", "cuda") and self.slots > 1 else []
        self._workers: dict[int, tuple[loky.ProcessPoolExecutor, Future[Outcome]]] = {}
        """By slot: its pool, and the last job that it was given."""

    def submit(self, job: Job) -> Future[Outcome]:
        slot = next(s for s in range(self.slots) if s not in self._workers or self._is_idle(s))
        pool = self._pool(slot)
        future = pool.submit(execute, job)
        self._workers[slot] = pool, future
        return future

    def close(self) -> None:
        for pool, _ in self._workers.values():
            _stop(pool)

    def _is_idle(self, slot: int) -> bool:
        return self._workers[slot][1].done()

    def _pool(self, slot: int) -> loky.ProcessPoolExecutor:
        if slot in self._workers:
            pool, last_job = self._workers[slot]
            if last_job.exception() is None:
                return pool
            _stop(pool)
        # Hiding the other GPUs also places a model that asks for plain "cuda", in any framework.
        gpu = {_VISIBLE_GPUS: self._gpus[slot % len(self._gpus)]} if len(self._gpus) > 1 else {}
        return loky.ProcessPoolExecutor(
            1, initializer=_prepare, initargs=(os.getpid(),), env=self._environment | gpu
        )


def _prepare(owner: int) -> None:
    worker.prepare(owner)
    try:
        psutil.Process()
    except psutil.NoSuchProcess:  # no /proc, as in a chroot: loky's check for leaks would crash
        loky.process_executor._USE_PSUTIL = False


def _stop(pool: loky.ProcessPoolExecutor) -> None:
    processes = list(pool._processes.values())
    pool.shutdown(kill_workers=True)
    for process in processes:  # without /proc, loky finds nothing to kill
        process.terminate()


def _gpus() -> list[str]:
    """Those that this process may use. Asking PyTorch would take seconds, if it is installed."""
    if _VISIBLE_GPUS in os.environ:
        return os.environ[_VISIBLE_GPUS].replace(",", " ").split()
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listing = subprocess.run(query, capture_output=True, text=True)
    return listing.stdout.split() if listing.returncode == 0 else []
