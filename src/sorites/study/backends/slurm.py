"""A Slurm cluster, through submitit. The study folder must be on a disk that the nodes share."""

import pickle
import shutil
import subprocess
import threading
import time
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from sorites.base.errors import InputError, import_extra
from sorites.study.backends import Place
from sorites.study.backends.worker import execute_apart
from sorites.study.execution import Outcome
from sorites.study.job import Job

_DEFAULTS = {"job_name": "sorites", "time": 240, "cpus_per_task": 1}
_MOST_QUEUED = 100
_SECONDS_BETWEEN_LOOKS = 0.5
_SECONDS_BETWEEN_QUEUE_CHECKS = 15
# A shared disk may show a result some time after its job has left the queue.
_CHECKS_BEFORE_LOST = 3


class Backend:
    def __init__(self, place: Place, folder: Path, threads: int) -> None:
        self._submitit = import_extra("submitit", "slurm", "--on slurm")
        if not shutil.which("sbatch"):
            raise InputError("--on slurm needs sbatch, which is not here. Run it on a login node.")
        self._executor = self._submitit.SlurmExecutor(folder.resolve() / "slurm")
        try:
            self._executor.update_parameters(**_DEFAULTS | dict(place.cluster.slurm))
        except ValueError as error:
            raise InputError(f"[slurm]: {error}") from None
        self.slots = place.jobs or _MOST_QUEUED
        self._waiting: dict[Future[Outcome], Any] = {}
        self._absences: dict[str, int] = {}
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def submit(self, job: Job) -> Future[Outcome]:
        try:
            submitted = self._executor.submit(
                execute_apart, pickle.dumps(job), job.model.reads_text
            )
        except self._submitit.core.utils.FailedJobError as error:
            raise InputError(f"Slurm refused a job: {error} Check the [slurm] settings.") from None
        future: Future[Outcome] = Future()
        self._waiting[future] = submitted
        return future

    def close(self) -> None:
        self._closed.set()
        self._watcher.join()
        for submitted in self._waiting.values():
            submitted.cancel(check=False)

    def _watch(self) -> None:
        last_check = time.monotonic()
        while not self._closed.wait(_SECONDS_BETWEEN_LOOKS):
            if time.monotonic() - last_check > _SECONDS_BETWEEN_QUEUE_CHECKS:
                self._count_absences()
                last_check = time.monotonic()
            for future, submitted in list(self._waiting.items()):
                is_lost = self._absences.get(submitted.job_id, 0) >= _CHECKS_BEFORE_LOST
                if is_lost or submitted.paths.result_pickle.exists():
                    del self._waiting[future]
                    _settle(future, submitted)

    def _count_absences(self) -> None:
        """submitit asks Slurm's accounting, and without that never learns that a job was killed."""
        ours = [submitted.job_id for submitted in list(self._waiting.values())]
        queue = subprocess.run(
            ["squeue", "--me", "--noheader", "--format=%i"], capture_output=True, text=True
        )
        if queue.returncode == 0:
            gone = set(ours) - set(queue.stdout.split())
            self._absences = {job_id: self._absences.get(job_id, 0) + 1 for job_id in gone}


def _settle(future: Future[Outcome], submitted: Any) -> None:
    paths = submitted.paths
    try:
        if not paths.result_pickle.exists():
            raise RuntimeError(f"job {submitted.job_id} ended with no result; see {paths.stderr}")
        outcome = submitted.result()
        for pickled in (paths.submitted_pickle, paths.result_pickle):
            pickled.unlink(missing_ok=True)
    except Exception as error:
        future.set_exception(error)
    else:
        future.set_result(outcome)
