"""One study, the same tables: on one job, on two, on a real Dask cluster and on a real Slurm."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support.studies import GUESSER, finish, lines_in, start, wait_until

STUDY = """
models = ["m.py:Guesser", {{name = "mlp", hidden = 32}}]
kbs = ["{kb}"]
tests = ["initial", "longer", "rename"]
longer = [2]
epochs = 5
"""
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(scope="module")
def home(tmp_path_factory, small_kb):
    folder = tmp_path_factory.mktemp("clusters")
    (folder / "m.py").write_text(GUESSER)
    (folder / "study.toml").write_text(STUDY.format(kb=small_kb.as_posix()))
    finish("run", "study.toml", "--jobs", 1, "--out", "one-job", cwd=folder)
    return folder


def assert_same_tables(home, name):
    for table in ("results.csv", "measures.csv"):
        assert (home / name / table).read_bytes() == (home / "one-job" / table).read_bytes()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(*command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(list(map(str, command)), **quiet, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def test_two_jobs(home):
    finish("run", "study.toml", "--jobs", 2, "--out", "two-jobs", cwd=home)
    assert_same_tables(home, "two-jobs")


def test_dask_with_a_worker_killed_midway(home, tmp_path):
    dask, port, log = (sys.executable, "-m", "dask"), free_port(), tmp_path / "fits"
    address = f"tcp://127.0.0.1:{port}"
    worker = (*dask, "worker", address, *LOOPBACK, "--nthreads", 1, "--no-nanny")
    # The first worker hangs in a fit, so it is sure to be killed with a run under way.
    (tmp_path / "elsewhere").mkdir()
    options = {"cwd": tmp_path / "elsewhere"}
    stuck = os.environ | {"FITS_LOG": str(log), "FIT_PAUSE": "600"}
    with (
        serving(*dask, "scheduler", "--port", port, *LOOPBACK, **options),
        serving(*worker, env=stuck, **options) as doomed,
    ):
        wait_until(lambda: is_listening(port))
        run = start(
            "run", "study.toml", "--on", "dask", "--scheduler", address, "--out", "dask", cwd=home
        )
        try:
            wait_until(lambda: lines_in(log) or run.poll() is not None)
            with serving(*worker, **options):
                wait_until(lambda: count_workers(address) == 2)
                doomed.kill()
                _, err = run.communicate(timeout=300)
        finally:
            run.kill()
    assert run.returncode == 0, err
    assert lines_in(log) == 1
    assert_same_tables(home, "dask")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def count_workers(address):
    from distributed import Client

    with Client(address, set_as_default=False) as client:
        return len(client.nthreads())


@pytest.fixture
def slurm(missing_component):
    """The environment for a one-node cluster on loopback."""
    path = f"{os.environ['PATH']}:/usr/sbin"
    if not all(
        shutil.which(name, path=path) for name in ("munged", "slurmctld", "slurmd", "sbatch")
    ):
        missing_component("Slurm is not installed")
    user, host = getpass.getuser(), socket.gethostname().partition(".")[0]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as daemons:
        folder = Path(scratch)
        folder.chmod(0o755)
        for name in ("state", "spool"):
            (folder / name).mkdir()
        (folder / "slurm.conf").write_text(
            f"ClusterName=test\nSlurmctldHost={host}(127.0.0.1)\n"
            f"SlurmUser={user}\nSlurmdUser={user}\n"
            f"SlurmctldPort={free_port()}\nSlurmdPort={free_port()}\n"
            f"AuthInfo=socket={folder}/munge.sock\n"
            "CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\n"
            "ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\n"
            "SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\n"
            "SchedulerParameters=batch_sched_delay=0\nSlurmdParameters=config_overrides\n"
            f"StateSaveLocation={folder}/state\nSlurmdSpoolDir={folder}/spool\n"
            f"SlurmctldPidFile={folder}/ctld.pid\nSlurmdPidFile={folder}/d.pid\n"
            f"NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=2000\n"
            "PartitionName=debug Nodes=ALL Default=YES State=UP\n"
        )
        env = os.environ | {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": path}
        key, munge = folder / "munge.key", folder / "munge.sock"
        subprocess.run(["mungekey", "-c", "-k", key], check=True, env=env)
        files = (f"--key-file={key}", f"--pid-file={folder}/m.pid", f"--seed-file={folder}/m.seed")
        daemons.enter_context(serving("munged", "-F", "-S", munge, *files, env=env))
        wait_until(munge.exists, 30)
        daemons.enter_context(serving("slurmctld", "-D", "-c", env=env))
        daemons.enter_context(serving("slurmd", "-D", env=env))
        state = ["sinfo", "--noheader", "--format=%t"]
        wait_until(
            lambda: b"idle" in subprocess.run(state, env=env, capture_output=True).stdout, 60
        )
        yield env


def test_slurm(home, slurm):
    finish("run", "study.toml", "--on", "slurm", "--out", "slurm", cwd=home, env=slurm)
    assert len(list((home / "slurm" / "slurm").glob("*_submission.sh"))) == 4
    assert_same_tables(home, "slurm")

    refused = home / "refused.toml"
    refused.write_text((home / "study.toml").read_text() + '[slurm]\npartition = "none"\n')
    _, err = finish("run", refused, "--on", "slurm", status=2, cwd=home, env=slurm)
    assert "partition" in err


def test_dask_needs_a_scheduler(home, cli, tmp_path):
    status, _, err = cli("run", home / "study.toml", "--on", "dask", "--out", tmp_path / "out")
    assert status == 2 and "--scheduler" in err
