"""A Dask cluster. Its workers need sorites installed, but no shared disk."""

import pickle
from concurrent.futures import Future
from pathlib import Path

from sorites.base.errors import InputError, excerpt, import_extra
from sorites.base.progress import note
from sorites.study.backends import Place
from sorites.study.backends.worker import execute_apart
from sorites.study.execution import Outcome
from sorites.study.job import Job

_CONNECT_SECONDS = 10
_MOST_QUEUED = 500


class Backend:
    def __init__(self, place: Place, folder: Path, threads: int) -> None:
        distributed = import_extra("distributed", "dask", "--on dask")
        import dask

        address = place.cluster.scheduler or dask.config.get("scheduler-address", None)
        if not address:
            raise InputError(
                "--on dask needs the address of a scheduler. Give --scheduler tcp://HOST:PORT, "
                "or set scheduler under [dask] in the study file."
            )
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at {excerpt(address)}. Start one, or check the address."
            ) from None
        resources = dict(place.cluster.resources)
        if resources and not self._has_worker_with(resources):
            wanted = " ".join(f"{name}={amount:g}" for name, amount in resources.items())
            note(f'The runs are waiting for a Dask worker started with --resources "{wanted}".')
        self._executor = self._client.get_executor(pure=False, resources=resources or None)
        self.slots = place.jobs or _MOST_QUEUED

    def submit(self, job: Job) -> Future[Outcome]:
        # As bytes, so that Dask does not search the job for tasks of its own.
        return self._executor.submit(
            _execute_until_cancelled, pickle.dumps(job), job.model.reads_text
        )

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()

    def _has_worker_with(self, resources: dict[str, float]) -> bool:
        return any(
            all(worker["resources"].get(name, 0) >= amount for name, amount in resources.items())
            for worker in self._client.scheduler_info(n_workers=-1)["workers"].values()
        )


def _execute_until_cancelled(pickled_job: bytes, is_threaded: bool) -> Outcome:
    """Dask cannot stop a task's thread. It only marks the task, also when the client is killed."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return execute_apart(pickled_job, is_threaded, lambda: task.state == "cancelled")
