"""On local workers, a real Dask cluster and a real Slurm: the same tables, and nothing left."""

import asyncio
import getpass
import inspect
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest
from support.studies import GUESSER, is_running, lines_in, start, wait_until
from support.toy_models import path

import sorites
from sorites.settings import DaskTable, Settings
from sorites.study.clusters import execute_apart
from sorites.study.config import study
from sorites.study.folder import Folder
from sorites.study.plan import plan
from sorites.study.runner import open_backend

MODELS = f"""{GUESSER}
class Naps(Guesser):
    def __init__(self):
        self.pause = 0.3

class Hangs(Guesser):
    def __init__(self, log):
        self.log = log

    def fit(self, train):
        os.fork()
        with open(self.log, "a") as file:
            print(os.getpid(), file=file)
        time.sleep(600)

class Pids:
    def __len__(self):
        return 2

    def __getitem__(self, index):
        return os.getpid()

class Loads(Guesser):
    def fit(self, train, context):
        from torch.utils.data import DataLoader

        first, second = DataLoader(Pids(), num_workers=1)
        assert first == second != os.getpid()
        super().fit(train, context)

class Slips:
    # It has no weights. How often it slips depends on its training, and where on chance.

    def fit(self, train):
        with open(os.environ.get("FITS_LOG", os.devnull), "a") as file:
            print(type(self).__name__, file=file)
        self.slip, self.rounds = random.uniform(0.1, 0.2), 0

    def predict(self, questions):
        self.rounds = getattr(self, "rounds", 0) + 1
        if self.rounds == 6 and "HANGS_LOG" in os.environ:
            with open(os.environ["HANGS_LOG"], "a") as file:
                print(os.getpid(), file=file)
            time.sleep(600)
        return [p * (random.random() < (1 - self.slip) ** len(p)) for p in map(path, questions)]

class Kept(Slips):
    def weights(self):
        return {{"slip": self.slip}}

    def restore(self, weights):
        self.slip = float(weights["slip"])

{inspect.getsource(path)}
"""
STUDY = """
models = ["m.py:Guesser", {name = "mlp", hidden = 32}]
kb = ["small.kb"]
tests = ["initial", "longer", "rename"]
longer = [2]
epochs = 5
"""
SEARCH = {"seeds": 3, "budget": 60, "longest": 12, "examples": 20}
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(scope="module")
def home(tmp_path_factory, small_kb):
    folder = tmp_path_factory.mktemp("clusters")
    (folder / "m.py").write_text(MODELS)
    (folder / "study.toml").write_text(STUDY)
    shutil.copy(small_kb, folder / "small.kb")
    with pytest.MonkeyPatch.context() as patch:
        # No backend has a part in the report, and the baselines never leave this machine.
        patch.setattr("sorites.api.results.write_report", lambda _: None)
        patch.setattr("sorites.study.config.baselines_for", lambda _: ["oracle"])
        patch.setattr("sorites.study.reach.ReachPlan.finish", lambda *_: None)
        run_study(folder, "one-job", jobs=1)
        yield folder


def run_study(home, name, **settings):
    assert not sorites.run(home / "study.toml", out=home / name, **settings).failures


def search(home, name, **settings):
    models = [f"{home / 'm.py'}:{model}" for model in ("Kept", "Slips")]
    found = sorites.reach(models, out=home / name, **SEARCH | settings)
    assert not found.failures
    return found.models, found.comparisons, (home / name / "measures.csv").read_bytes()


@pytest.fixture(scope="module")
def searched(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FITS_LOG", str(home / "fits"))
        found = search(home, "searched", jobs=1)
    assert lines_in(home / "fits") == 6  # once for each seed, and not for each round
    return found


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
    run_study(home, "two-jobs", jobs=2)
    assert_same_tables(home, "two-jobs")


def test_a_search_survives_kill_9_and_resumes_to_the_same_result(home, searched, monkeypatch):
    fits, hangs = home / "killed-fits", home / "hangs"
    monkeypatch.setenv("FITS_LOG", str(fits))
    options = [part for name, value in SEARCH.items() for part in (f"--{name}", value)]
    options += "--models", f"{home}/m.py:Kept,{home}/m.py:Slips", "--out", home / "killed"
    killed = start("reach", *options, "--jobs", 2, env={"HANGS_LOG": hangs})
    try:
        workers = processes_in(hangs)
    finally:
        killed.kill()
        killed.communicate(timeout=60)
    assert_all_end(workers)
    # The command may have got as far as the shortcuts, which this module leaves out.
    shutil.rmtree(home / "killed" / "shortcuts", ignore_errors=True)
    assert search(home, "killed", jobs=2) == searched
    # The two that were under way went on from their weights.
    assert sorted(fits.read_text().split()) == ["Kept"] * 3 + ["Slips"] * 3


def job_of(home, model):
    """The first run of a model of m.py, as a backend gets it."""
    file = home / f"{model}.toml"
    file.write_text(f'models = "m.py:{model}"\nkb = "small.kb"\ntests = "initial"')
    planned = plan(study(file))
    return [planned.job(planned.manifest.runs[0].key, Folder(home / "unused"))]


def place(on="local", resources=None, **settings):
    return Settings(on=on, dask=DaskTable(resources=resources), **{"slurm": {}} | settings)


def assert_answers(home, model, where, folder):
    with closing(open_backend(where, folder, 1)) as backend:
        [outcome] = backend.submit(job_of(home, model)).result(120)
    assert outcome.failure is None and outcome.answers


def processes_in(log):
    """The process of a model that hangs, and its child."""
    wait_until(lambda: lines_in(log) >= 2)
    return [psutil.Process(int(line)) for line in log.read_text().split()]


def assert_all_end(processes):
    wait_until(lambda: not any(map(is_running, processes)), 60)


def stop_midway(home, out, number, *where, settings="", env=None, to_group=False):
    """Send a signal to a study whose run hangs, and see that nothing of it is left."""
    log, file = out.with_suffix(".log"), home / f"{out.name}.toml"
    model = f'{{name = "m.py:Hangs", log = "{log.as_posix()}"}}'
    file.write_text(f'models = {model}\nkb = "small.kb"\ntests = "initial"\n{settings}')
    run = start("run", file, "--jobs", 1, "--out", out, *where, env=env, start_new_session=True)
    try:
        processes = processes_in(log) + psutil.Process(run.pid).children(recursive=True)
        (os.killpg if to_group else os.kill)(run.pid, number)
        _, err = run.communicate(timeout=60)
    finally:
        run.kill()
    assert run.returncode == 128 + number and "resume" in err, err
    assert "Traceback" not in err and "Failed" not in err and "Warning" not in err
    assert_all_end(processes)


@pytest.mark.parametrize("to_group", [False, True])
def test_sigterm_stops_a_local_study(home, tmp_path, to_group):
    stop_midway(home, tmp_path / "local", signal.SIGTERM, to_group=to_group)


def test_a_data_loader_in_a_worker(home, tmp_path):
    """Every backend starts the same kind of worker."""
    assert_answers(home, "Loads", place(jobs=1), tmp_path)


@pytest.mark.parametrize("error", [asyncio.CancelledError, KeyboardInterrupt, GeneratorExit])
def test_whatever_a_model_raises_costs_only_its_run(quick, small_kb, error):
    class Raises:
        def predict(self, questions):
            raise error

    rows = sorites.test({"raises": Raises}, kb=small_kb, tests="initial", out="study").rows
    assert "oracle" in {row["model"] for row in rows}
    assert error.__name__ in Path("study/failures.log").read_text()


def test_a_worker_follows_its_owner_and_not_its_parent(home, tmp_path, monkeypatch):
    """As in a virtual environment on Windows, where python.exe only launches the interpreter."""
    launcher = tmp_path / "python"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    job = pickle.dumps(job_of(home, "Naps"))
    monkeypatch.setattr(sys, "executable", str(launcher))
    assert execute_apart(job, False)[0].answers


@pytest.mark.parametrize(
    ("device", "jobs", "visible", "expected"),
    [
        ("auto", 3, None, ["GPU-a", "GPU-b", "GPU-a"]),
        ("cuda", 2, "5,2,7", ["5", "2"]),
        ("cuda:1", 2, "5,2", [None, None]),
        ("cpu", 2, None, [None, None]),
        ("auto", 1, None, [None]),
        ("auto", 2, "", [None, None]),
    ],
)
def test_local_workers_take_the_gpus_in_turn(
    tmp_path, monkeypatch, device, jobs, visible, expected
):
    put_on_path(tmp_path / "nvidia-smi", "echo GPU-a; echo GPU-b", monkeypatch)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    given = []

    def worker(environment):
        given.append(environment.get("CUDA_VISIBLE_DEVICES"))
        return Mock(submit=lambda _: Future())

    monkeypatch.setattr("sorites.study.workers.Worker", worker)
    backend = open_backend(place(jobs=jobs, device=device), tmp_path, 1)
    futures = [backend.submit(None) for _ in range(jobs)]
    futures[-1].set_exception(RuntimeError("died"))
    backend.submit(None)
    assert given == [*expected, expected[-1]]  # a new worker takes the GPU of the one that died


def put_on_path(file, script, monkeypatch):
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
    monkeypatch.setenv("PATH", f"{file.parent}:{os.environ['PATH']}")


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """The address of a scheduler, and a function that starts a worker, away from the study."""
    command, port = (sys.executable, "-m", "dask"), free_port()
    address, elsewhere = f"tcp://127.0.0.1:{port}", tmp_path_factory.mktemp("elsewhere")
    worker = (*command, "worker", address, *LOOPBACK, "--nthreads", 1, "--no-nanny")
    with serving(*command, "scheduler", "--port", port, *LOOPBACK, cwd=elsewhere):
        wait_until(lambda: is_listening(port))
        yield address, partial(serving, *worker, cwd=elsewhere)


def test_dask_with_a_worker_killed_midway(home, tmp_path, dask):
    (address, worker), log = dask, tmp_path / "fits"
    # The first worker hangs in a fit, so it is sure to be killed with a run under way.
    with worker(env=os.environ | {"FITS_LOG": str(log), "FIT_PAUSE": "600"}) as doomed:
        where = {"on": "dask", "scheduler": address}
        run = threading.Thread(target=run_study, args=(home, "dask"), kwargs=where, daemon=True)
        run.start()
        wait_until(lambda: lines_in(log) or not run.is_alive())
        orphans = psutil.Process(doomed.pid).children()
        with worker():
            wait_until(lambda: count_workers(address) == 2)
            doomed.kill()
            run.join(300)
    assert lines_in(log) == 1
    assert_same_tables(home, "dask")
    assert_all_end(orphans)


def test_a_search_gives_the_same_on_dask(home, searched, dask):
    address, worker = dask
    with worker("--nthreads", 2):
        assert search(home, "searched-on-dask", on="dask", scheduler=address) == searched


def test_dask_waits_for_a_gpu_and_stops_at_ctrl_c(home, tmp_path, dask, capsys):
    address, worker = dask
    two_gpus = place("dask", {"GPU": 2}, scheduler=address)
    with worker("--resources", "GPU=1"):
        settings = "[dask]\nresources = {GPU = 1}"
        where = "--on", "dask", "--scheduler", address
        stop_midway(home, tmp_path / "stopped", signal.SIGINT, *where, settings=settings)
        with closing(open_backend(two_gpus, tmp_path, 1)) as backend:
            too_large = backend.submit(job_of(home, "Guesser"))
            # The worker is free again, and takes a later run that asks for less.
            assert_answers(home, "Guesser", place("dask", scheduler=address), tmp_path)
            assert not too_large.done()
    assert '--resources "GPU=2"' in capsys.readouterr().err


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def count_workers(address):
    from distributed import Client

    with Client(address, set_as_default=False) as client:
        return len(client.nthreads())


@pytest.fixture(scope="module")
def slurm_cluster(missing_component):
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
            "PartitionName=debug Nodes=ALL Default=YES Hidden=YES State=UP\n"
            "PartitionName=other Nodes=ALL State=UP\n"
        )
        env = os.environ | {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": path}
        key, munge = folder / "munge.key", folder / "munge.sock"
        subprocess.run(["mungekey", "-c", "-k", key], check=True, env=env)
        files = (f"--key-file={key}", f"--pid-file={folder}/m.pid", f"--seed-file={folder}/m.seed")
        daemons.enter_context(serving("munged", "-F", "-S", munge, *files, env=env))
        wait_until(munge.exists, 30)
        daemons.enter_context(serving("slurmctld", "-D", "-c", env=env))
        daemons.enter_context(serving("slurmd", "-D", env=env))
        state = ["sinfo", "--all", "--noheader", "--format=%t"]
        wait_until(
            lambda: b"idle" in subprocess.run(state, env=env, capture_output=True).stdout, 60
        )
        yield env


@pytest.fixture
def slurm(slurm_cluster, monkeypatch):
    """A user whose shell hides our jobs from squeue and scancel. No job may be left afterwards."""
    hiding = {"SQUEUE_PARTITION": "other", "SQUEUE_NAMES": "other", "SCANCEL_PARTITION": "other"}
    for name, value in (slurm_cluster | hiding).items():
        monkeypatch.setenv(name, value)
    queue = partial(
        subprocess.check_output, ["squeue", "-ah", "-o%i"], env=slurm_cluster, text=True
    )
    yield lambda: queue().split()
    wait_until(lambda: not queue(), 60)


def test_slurm_with_a_limit_on_submitted_jobs(home, slurm, tmp_path, monkeypatch, capsys):
    # Slurm keeps such limits in its accounting database, which this cluster lacks.
    limit = (
        'if [ "$(env -i SLURM_CONF="$SLURM_CONF" squeue -ah | wc -l)" -ge 2 ]; then\n'
        "  echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1\nfi\n"
        f'exec {shutil.which("sbatch")} "$@"'
    )
    put_on_path(tmp_path / "sbatch", limit, monkeypatch)
    run_study(home, "slurm", on="slurm")
    err = capsys.readouterr().err
    assert err.count("will be submitted again") == 1 and "QOSMaxSubmitJobPerUserLimit" in err
    assert len(list((home / "slurm" / "slurm").glob("*_submission.sh"))) == 4
    assert not list((home / "slurm" / "slurm").glob("*.pkl"))
    assert_same_tables(home, "slurm")


def test_slurm_refuses_bad_settings(home, slurm, cli, tmp_path):
    refused = home / "refused.toml"
    refused.write_text('models = "m.py:Guesser"\nkb = "small.kb"\n[slurm]\npartition = "none"')
    status, _, err = cli("run", refused, "--on", "slurm", "--out", tmp_path / "out")
    assert status == 2 and "partition" in err


def test_sigterm_cancels_the_slurm_jobs(home, slurm, tmp_path):
    stop_midway(home, tmp_path / "cancelled", signal.SIGTERM, "--on", "slurm")


def test_slurm_tells_a_live_job_from_a_lost_one(home, slurm, tmp_path, monkeypatch):
    monkeypatch.setattr("sorites.study.clusters._SECONDS_BETWEEN_QUEUE_CHECKS", 0)
    assert_answers(home, "Naps", place("slurm"), tmp_path)
    wait_until(lambda: not slurm())
    held = place("slurm", slurm={"additional_parameters": {"hold": True}})
    with closing(open_backend(held, tmp_path, 1)) as killed:
        future = killed.submit(job_of(home, "Guesser"))
        wait_until(slurm)
        # The next command in the folder cancels what an earlier one has left.
        open_backend(held, tmp_path, 1).close()
        assert "ended with no result" in str(future.exception(60))


def test_dask_needs_a_scheduler(home, cli, tmp_path):
    status, _, err = cli("run", home / "study.toml", "--on", "dask", "--out", tmp_path / "out")
    assert status == 2 and "--scheduler" in err
