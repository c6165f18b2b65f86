"""Real processes, really killed. Everything that listens is on loopback."""

import json
import multiprocessing.forkserver
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import capacitas as cp
from capacitas.trials import cluster as dask_cluster
from capacitas.trials import workers
from capacitas.trials.trial import Job, Point, Settings

OPTIONS = {"inputs": 24, "instances": 30}
LINE = "sweep perceptron --inputs 24 --format json --store s.db"


@pytest.fixture(scope="module")
def unbroken():
    return cp.sweep(cp.Perceptron(), workers=1, **OPTIONS)


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Start a command or a script in a process group of its own, as a shell would."""
    monkeypatch.chdir(tmp_path)
    started = []

    def start_line(line="", script=None, **options):
        command = [sys.executable, *(["-c", script] if script else ["-m", "capacitas", *line.split()])]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, start_new_session=True, **pipes, **options))
        return started[-1]

    yield start_line
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def saved(path="s.db"):
    try:
        return sum(1 for _ in cp.read_trials(path))
    except cp.BadInputError:
        return 0


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def local_workers(pid):
    return [it for it in psutil.Process(pid).children() if not is_gone(it) and "popen_loky" in " ".join(it.cmdline())]


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_is_stopped_leaves_no_worker_and_resumes_to_the_same_result(start, unbroken, sent):
    # The plan for this many instances begins with the plan for `OPTIONS`, and cannot end before the signal.
    process = start(LINE + " --workers 2 --instances 100000")
    until(saved)
    children = psutil.Process(process.pid).children(recursive=True)
    assert len(local_workers(process.pid)) == 2
    with pytest.raises(cp.RunError, match="another sweep or measurement is using the store"):
        cp.sweep(cp.Perceptron(), store="s.db", workers=1, **OPTIONS)

    # A terminal sends Ctrl-C to the whole group, and the kernel kills one process.
    (os.killpg if sent == signal.SIGINT else os.kill)(process.pid, sent)
    until(lambda: all(map(is_gone, children)))
    out, err = process.communicate()
    if sent == signal.SIGINT:
        assert (process.returncode, out, err.splitlines()[-1], "Traceback" in err) == (130, "", "interrupted", False)
        assert "Warning" not in err
    assert saved() > 0
    assert cp.sweep(cp.Perceptron(), store="s.db", workers=1, **OPTIONS) == unbroken


def test_a_killed_workers_jobs_are_retried(unbroken, monkeypatch):
    victims, add = [], workers.LocalWorkers.run

    def run_and_kill(self, jobs, done, waiting):
        def kill_once(job, results):
            done(job, results)
            if not victims:
                victims.append(local_workers(os.getpid())[0])
                victims[0].kill()

        add(self, jobs, kill_once, waiting)

    monkeypatch.setattr(workers.LocalWorkers, "run", run_and_kill)
    assert cp.sweep(cp.Perceptron(), workers=2, **OPTIONS) == unbroken
    assert is_gone(victims[0])
    assert local_workers(os.getpid()) == []


def test_a_full_disk_gets_one_line_and_loses_nothing(start, unbroken):
    cp.sweep(cp.Perceptron(), inputs=24, instances=10, store="s.db", workers=1)
    room = os.stat("s.db").st_size  # noqa: PTH116
    process = start(
        LINE + " --workers 1 --instances 30",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    out, err = process.communicate()
    assert (process.returncode, out) == (1, "")
    assert "the disk may be full. The trials saved so far are kept" in err.splitlines()[-1]
    assert 60 <= saved() < 180
    assert cp.sweep(cp.Perceptron(), store="s.db", workers=1, **OPTIONS) == unbroken


def test_a_script_needs_no_main_guard(tmp_path, unbroken):
    script = tmp_path / "plain.py"
    script.write_text(f"import capacitas as cp\nprint(cp.sweep(cp.Perceptron(), workers=2, **{OPTIONS}).thresholds)")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (f"{unbroken.thresholds}\n", "")


@pytest.fixture
def forked_workers():
    """Dask's workers are forked from one fresh process, so that a restart need not import everything again."""
    import dask

    multiprocessing.set_forkserver_preload(["distributed", "pandas", "capacitas.trials.sweep.driver"])
    multiprocessing.forkserver.ensure_running()
    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        yield


# Dask leaves sockets for the collector to close.
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.usefixtures("forked_workers")
def test_dask_survives_a_killed_worker_and_reports_a_lost_scheduler(run, unbroken, monkeypatch):
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, local_directory="dask", **loopback) as cluster,
        Client(cluster) as client,
    ):
        victim = psutil.Process(next(iter(client.run(os.getpid).values())))
        killer = threading.Thread(target=lambda: (until(saved), victim.kill()))
        killer.start()
        assert cp.sweep(cp.Perceptron(), scheduler=client, store="s.db", **OPTIONS) == unbroken
        killer.join()
        until(lambda: is_gone(victim))
        assert client.status == "running"

        # The cluster is dear to start, so measurements are tried on this one, with its restarted worker.
        X, options = np.random.default_rng(0).standard_normal((30, 40)), {"groups": np.arange(30) // 2, "trials": 20}
        measured = cp.measure(cp.Perceptron(), X, **options)
        assert cp.measure(cp.Perceptron(), X, scheduler=client, **options) == measured
        np.savez("x.npz", X=X, kind=options["groups"])
        line = "measure perceptron x.npz --groups kind --trials 20 --format json --scheduler "
        assert json.loads(run(line + cluster.scheduler_address).out)["results"][0]["null"] == measured.null

        def fit(X, y):
            return lambda X: X @ np.random.randn(2) > 0  # noqa: NPY002

        options = {"inputs": 2, "patterns": 2, "instances": 8}
        assert cp.sweep(fit, scheduler=client, **options) == cp.sweep(fit, **options)

        line = f"sweep perceptron --inputs 24 --format json --scheduler {cluster.scheduler_address} --instances "
        assert json.loads(run(line + "30").out)["thresholds"][0]["load"] == unbroken.thresholds[0].load

        until(lambda: set(cluster.scheduler.task_metadata) <= {"cluster-manager-info"})
        for key in (int, threading.Lock):  # An exception that holds a lock cannot be sent back.
            with pytest.raises(cp.ModelError, match="raised KeyError"):
                cp.sweep(
                    lambda X, y, key=key: fit(X, y) if len(X) == 2 else {}[key()],
                    inputs=2,
                    patterns=3,
                    scheduler=client,
                )
        check_that_a_job_kills_no_more_than_it_may(cluster, client, monkeypatch)

        closer = threading.Thread(target=lambda: (until(lambda: saved("lost.db")), client.shutdown()))
        closer.start()
        status, _, err = run(line + "100000 --store lost.db")
        closer.join()
    assert status == 1
    assert "scheduler was lost" in err


def check_that_a_job_kills_no_more_than_it_may(cluster, client, monkeypatch):
    """By itself Dask would give up after two deaths, and so after four if the job were simply sent again."""
    log = Path("deaths").resolve()

    class Fatal:
        def run(self, job):
            with log.open("a") as file:
                file.write("x")
            os._exit(1)

    # Each death costs a restart, so three stand in for five.
    for module in (workers, dask_cluster):
        monkeypatch.setattr(module, "MOST_DEATHS", 3)
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 1)
    job = Job(Point(Settings(cp.Perceptron(), "exact", 10, "gaussian", 0), 4, 8), (0,), False)
    with closing(dask_cluster.DaskWorkers(client)) as pool:
        pool.share(Fatal())
        with pytest.raises(cp.RunError, match="died 3 times on 8 patterns"):
            pool.run(iter([job]), print, lambda: None)
    assert log.read_text() == "xxx"


@pytest.mark.parametrize(("send", "sent"), [(os.killpg, signal.SIGTERM), (os.kill, signal.SIGKILL)])
def test_a_measurement_that_is_ended_leaves_only_its_store(start, tmp_path, send, sent):
    script = (
        "import numpy, capacitas as cp; X = numpy.random.default_rng(0).standard_normal((30, 40));"
        "cp.measure(cp.Perceptron(), X, trials=10**6, workers=2, store='s.db')"
    )
    process = start(script=script, env=os.environ | {"TMPDIR": str(tmp_path)})
    until(saved)
    before, children = saved(), psutil.Process(process.pid).children(recursive=True)
    send(process.pid, sent)
    until(lambda: all(map(is_gone, children)))
    err = process.communicate()[1]
    assert process.returncode == -sent
    assert saved() >= before
    left = {path.name for path in tmp_path.iterdir()} - {"s.db"}
    if sent == signal.SIGTERM:
        assert (left, err) == (set(), "")
    else:
        assert left <= {".s.db.lock", "s.db-journal"}


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, print])
def test_a_run_leaves_the_handler_of_sigterm_as_it_was(handler):
    before = signal.signal(signal.SIGTERM, handler)
    try:
        cp.sweep(cp.Perceptron(), inputs=4, loads=1, instances=2, workers=1)
        with pytest.raises(cp.BadInputError, match="every pattern is zero"):
            cp.measure(cp.Perceptron(), np.zeros((3, 3)))
        assert signal.getsignal(signal.SIGTERM) == handler
    finally:
        signal.signal(signal.SIGTERM, before)


def test_a_daemonic_process_does_the_work_itself(monkeypatch):
    options = {"inputs": 6, "loads": [1, 2, 3], "instances": 5}
    expected = cp.sweep(cp.Perceptron(), workers=1, **options)
    # This flag is all that makes a worker of multiprocessing.Pool refuse to start a process.
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert cp.sweep(cp.Perceptron(), **options) == expected
    with pytest.raises(cp.BadInputError, match=r"daemonic process.*leave out workers"):
        cp.measure(cp.Perceptron(), np.eye(3), workers=2)
