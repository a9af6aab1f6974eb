"""Where jobs are carried out. A backend needs only to turn a job into a future."""

import importlib
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from sorites.base.errors import unknown_choice
from sorites.study.execution import Outcome
from sorites.study.job import Job

BACKENDS = ("local", "dask", "slurm")


@dataclass(frozen=True)
class Cluster:
    scheduler: str | None = None
    """The address of a Dask scheduler."""
    slurm: Mapping[str, Any] = field(default_factory=dict)
    """Parameters of each Slurm job, by submitit's names."""
    resources: Mapping[str, float] = field(default_factory=dict)
    """What each run takes of a Dask worker's resources, such as {"GPU": 1}."""


@dataclass(frozen=True)
class Place:
    """Where and how widely a study runs. None of this changes its data."""

    on: str = "local"
    jobs: int | None = None
    device: str = "auto"
    cluster: Cluster = field(default_factory=Cluster)

    def __post_init__(self) -> None:
        if self.on not in BACKENDS:
            raise unknown_choice("place to run", self.on, BACKENDS)


class Backend(Protocol):
    slots: int
    """How many jobs to have under way at once."""

    def submit(self, job: Job) -> Future[Outcome]:
        """An `InputError` in the future stops the study. Any other error costs only its run."""

    def close(self) -> None:
        """Stop whatever is still running."""


def open_backend(place: Place, folder: Path, threads: int) -> Backend:
    """`threads` is for each local worker. On a cluster, the cluster decides."""
    return importlib.import_module(f"{__name__}.{place.on}").Backend(place, folder, threads)
