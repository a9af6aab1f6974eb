"""The process in which a job runs: its own, with its own threads and random generators."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from sorites.study.execution import Outcome, execute

_SECONDS_BETWEEN_LOOKS = 0.2
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def environment(threads: int) -> dict[str, str]:
    """Sums come out differently on different numbers of threads, so the number is fixed."""
    return dict.fromkeys(_THREAD_COUNTS, str(threads))


def prepare(owner: int) -> None:
    """Make this process a worker of the process whose id is `owner`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the owner to handle
    os.dup2(2, 1)  # what a model prints is no part of the command's output
    # For a model's own processes, such as a DataLoader's. Only a fork has the classes of the
    # model's file, which cannot be imported by name, and only Linux forks safely.
    multiprocessing.set_start_method("fork" if sys.platform == "linux" else "spawn", force=True)
    threading.Thread(target=_exit_with, args=(owner,), daemon=True).start()


def execute_apart(
    pickled_job: bytes, is_threaded: bool, is_cancelled: Callable[[], bool] = lambda: False
) -> Outcome:
    """For a cluster's worker, whose own threads draw from the generators that a model may use."""
    env = os.environ | ({} if is_threaded else environment(1))
    env["PYTHONPATH"] = os.pathsep.join(sys.path)
    with tempfile.TemporaryDirectory() as scratch:
        job, result = Path(scratch, "job"), Path(scratch, "outcome")
        job.write_bytes(pickled_job)
        command = [sys.executable, "-m", __name__, str(os.getpid()), str(job), str(result)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, env=env)
        try:
            while process.returncode is None and not is_cancelled():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_SECONDS_BETWEEN_LOOKS)
        finally:
            if process.returncode is None:
                _kill_with_descendants(process.pid)
                process.wait()
        if process.returncode != 0 or not result.exists():
            raise RuntimeError(f"the run's process ended with status {process.returncode}")
        return pickle.loads(result.read_bytes())


def _exit_with(owner: int) -> None:
    """After kill -9, nobody is left to take the result.

    The owner need not be the parent: in a virtual environment on Windows, a launcher is.
    """
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(owner)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
    _kill_with_descendants(os.getpid())


def _kill_with_descendants(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in (*root.children(recursive=True), root):
            with suppress(psutil.NoSuchProcess):
                process.kill()


if __name__ == "__main__":
    prepare(int(sys.argv[1]))
    outcome = execute(pickle.loads(Path(sys.argv[2]).read_bytes()))
    Path(sys.argv[3]).write_bytes(pickle.dumps(outcome))
