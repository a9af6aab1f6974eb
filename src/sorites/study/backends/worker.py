"""The process in which a job runs: its own, with its own threads and random generators."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from sorites.study.execution import Outcome, execute

_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def environment(threads: int) -> dict[str, str]:
    """Sums come out differently on different numbers of threads, so the number is fixed."""
    return dict.fromkeys(_THREAD_COUNTS, str(threads))


def prepare(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    os.dup2(2, 1)  # what a model prints is no part of the command's output
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def execute_apart(pickled_job: bytes, is_threaded: bool) -> Outcome:
    """For a cluster's worker, whose own threads draw from the generators that a model may use."""
    env = os.environ | ({} if is_threaded else environment(1))
    env["PYTHONPATH"] = os.pathsep.join(sys.path)
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch) / "outcome"
        command = [sys.executable, "-m", __name__, str(os.getpid()), str(result)]
        status = subprocess.run(command, input=pickled_job, env=env).returncode
        if status != 0 or not result.exists():
            raise RuntimeError(f"the run's process ended with status {status}")
        return pickle.loads(result.read_bytes())


def _exit_with(parent: int) -> None:
    """After kill -9, nobody is left to take the result."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


if __name__ == "__main__":
    prepare(int(sys.argv[1]))
    Path(sys.argv[2]).write_bytes(pickle.dumps(execute(pickle.load(sys.stdin.buffer))))
