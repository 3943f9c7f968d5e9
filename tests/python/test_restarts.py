"""Clients of a connection file go on across a restart of the daemon, and a connected client keeps its objects."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse

import sparsed
from support import BUILD, ROOT, SPARSECTL, Daemon, environment, sparsectl

ENDLESS = {"method": "cg", "preconditioner": "none", "max_iterations": 10**9}
ENDINGS = [signal.SIGTERM, signal.SIGKILL]


def chain(n, shift=0.0):
    return scipy.sparse.diags([-1.0, 2.0 + shift, -1.0], [-1, 0, 1], (n, n)).tocsr()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


@pytest.fixture
def service(tmp_path, request):
    """A daemon with saved state, which has a new port and a new owner's key after each start."""
    with Daemon(1, "--listen", "tcp://127.0.0.1:*", "--state-dir", tmp_path, *getattr(request, "param", ())) as daemon:
        daemon.connection = tmp_path / "connection.json"
        eventually(daemon.connection.exists)
        yield daemon


def restart(daemon, ending=signal.SIGTERM, pause=0.0):
    daemon.stop(ending)
    time.sleep(pause)
    daemon.start()


@pytest.mark.parametrize("ending", ENDINGS, ids=["term", "kill"])
def test_named_objects_are_opened_anew_and_unnamed_ones_are_stale(service, ending):
    a, b = chain(50, 1), np.ones(50)
    with sparsed.connect(service.connection, durable=True) as client:
        named, replaced, unnamed = client.matrix(a).name("a"), client.matrix(2 * a).name("b"), client.matrix(a)
        client.matrix(3 * a).name("b")
        client.vector(b).name("load")
        load, solver = client.open_vector(f"{client.tenant}/load"), named.solver(method="cg").name("solver")
        shared = client.shared_array(50)
        shared[:] = 1
        for _ in range(2):
            restart(service, ending)
            assert np.allclose(named @ shared, a @ b)
            assert np.allclose(a @ solver.solve(load).read(), b)
        restart(service, ending)
        named.shift(1)
        assert np.allclose(named.diagonal(), 4)
        for gone in (unnamed, replaced):
            with pytest.raises(sparsed.StaleError):
                gone.norm()
        restart(service, ending)
        with pytest.raises(sparsed.StaleError), client.batch():
            unnamed.shift(1)
            named.solve(b)


def test_a_request_that_may_have_run_is_repeated_only_if_that_is_safe(service):
    with sparsed.connect(service.connection, durable=True) as client, ThreadPoolExecutor(3) as pool:
        a = client.matrix(chain(50)).name("a")
        list(pool.map(lambda _: client.status(), range(12)))
        shifter = sparsed.connect(service.connection)
        shifted = shifter.open_matrix("a")
        service.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, service.process.pid, os.WSTOPPED)
        shift, solve = pool.submit(shifted.shift, 1), pool.submit(a.solve, np.ones(50))
        time.sleep(0.2)
        restart(service, signal.SIGKILL)
        with pytest.raises(sparsed.UnreachableError, match="not safe to repeat"):
            shift.result()
        assert np.allclose(chain(50) @ solve.result(), 1) and np.allclose(shifted.diagonal(), 2)
        shifter.close()


def test_a_job_of_the_client_ends_with_the_daemon(service):
    with sparsed.connect(service.connection) as client:
        job = client.matrix(chain(200_000)).name("a").submit(np.ones(200_000), **ENDLESS)
        restart(service)
        assert isinstance(job.exception(60), sparsed.StaleError)


@pytest.mark.parametrize("ending", ENDINGS, ids=["term", "kill"])
def test_a_daemon_that_stays_away_is_an_error(tmp_path, ending):
    connection = tmp_path / "connection"
    with Daemon(1, "--connection-file", connection, "--restart-seconds", 0.3) as daemon:
        eventually(connection.exists)
        with sparsed.connect(connection) as client:
            daemon.stop(ending)
            for call in (
                client.objects,
                lambda: sparsed.connect(connection),
                lambda: sparsed.connect(tmp_path / "typo"),
            ):
                with pytest.raises(sparsed.UnreachableError):
                    call()
            sparsectl("ls", "--endpoint", connection, status=4)
            daemon.start()
            eventually(connection.exists)
            assert client.objects() == []


@pytest.mark.parametrize("service", [("--running-jobs", 1)], indirect=True, ids=["one_job"])
def test_sparsectl_waits_for_the_daemon_and_starts_over(service):
    command = [SPARSECTL, "solve", "gen:poisson7:8", "--json", "--endpoint", service.connection]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with sparsed.connect(service.connection) as client:
        client.matrix(chain(200_000)).submit(np.ones(200_000), **ENDLESS)
        with subprocess.Popen(command, env=environment(), **pipes) as cut_short:
            eventually(lambda: len(client.jobs()) == 2)
            service.stop()
            with subprocess.Popen(command, env=environment(), **pipes) as early:
                time.sleep(0.1)
                service.start()
                assert json.loads(early.communicate(timeout=120)[0])["converged"]
            out, remarks = cut_short.communicate(timeout=120)
    assert json.loads(out)["converged"] and "starting over" in remarks


def shake(daemon, progress, restarts):
    """Restarts the daemon at random moments, each time after `progress` has returned."""
    chance = random.Random(5)
    for number in range(restarts):
        progress()
        time.sleep(chance.uniform(0, 0.2))
        restart(daemon, ENDINGS[number % 2])
    progress()


LENGTHS = [2, pytest.param(40, marks=pytest.mark.slow)]


@pytest.mark.parametrize("restarts", LENGTHS)
def test_a_c_program_goes_on(service, restarts):
    command = [BUILD / "tests" / "rider", service.connection]
    with subprocess.Popen(
        command, env=environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as rider:
        shake(service, lambda: rider.stdout.read(4096), restarts)
        rider.stdin.close()
        assert rider.wait(120) == 0


@pytest.mark.parametrize("restarts", LENGTHS)
def test_python_threads_go_on(service, restarts):
    rounds, is_over = [], False

    def work(a):
        ones, factor = np.ones(a.shape[0]), 0
        while not is_over:
            factor += 1
            a.update(factor * ones)
            assert np.allclose(factor * a.solve(ones, method="cg", preconditioner="none"), 1)
            assert np.allclose(a @ ones, factor) and np.allclose(a.read()[2], factor)
            rounds.append(a)

    def progress():
        rounds.clear()
        eventually(lambda: len(set(map(id, rounds))) == 2 or any(worker.done() for worker in workers))

    with sparsed.connect(service.connection, durable=True) as client, ThreadPoolExecutor(2) as pool:
        matrices = [client.matrix(scipy.sparse.identity(n)).name(f"{n}") for n in (1000, 600_000)]
        workers = [pool.submit(work, a) for a in matrices]
        try:
            shake(service, progress, restarts)
        finally:
            is_over = True
        for worker in workers:
            worker.result()


@pytest.mark.parametrize(("workers", "pause"), [(1, 0.2), pytest.param(3, 3, marks=pytest.mark.slow)])
def test_a_dask_sweep_has_no_failed_task_across_a_restart(service, workers, pause):
    distributed = pytest.importorskip("distributed")

    def by_pickle(a, load):
        time.sleep(0.02)
        return a.solve(np.full(a.shape[0], load))

    def by_name(connection, load):
        with sparsed.connect(connection) as own:
            return by_pickle(own.open_matrix("a"), load)

    matrix, loads = chain(2000, 1), np.arange(1.0, 61)
    settings = {"n_workers": workers, "threads_per_worker": 2, "dashboard_address": None, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**settings, env={"PYTHONPATH": str(ROOT / "client" / "python")}) as cluster,
        distributed.Client(cluster) as dask,
        sparsed.connect(service.connection) as client,
    ):
        a = client.matrix(matrix).name("a")
        tasks = [
            dask.submit(*((by_pickle, a) if load % 2 else (by_name, service.connection)), load, retries=0)
            for load in loads
        ]
        eventually(lambda: sum(task.done() for task in tasks) >= 10)
        service.stop()
        time.sleep(pause)
        assert not all(task.done() for task in tasks)
        service.start()
        for load, x in zip(loads, dask.gather(tasks)):
            assert np.allclose(matrix @ x, load)


SLEEPER = """
import ctypes, os, signal, sys, sparsed
client = sparsed.connect(sys.argv[1])
v = client.vector([3, 4])
ctypes.PyDLL(None).usleep(700_000)  # holds the interpreter's lock
os.kill(os.getpid(), signal.SIGSTOP)
print(v.norm(), flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_busy_or_stopped_client_keeps_its_objects_and_a_dead_one_does_not():
    env = environment({"PYTHONPATH": str(ROOT / "client" / "python")})
    with (
        Daemon(1, "--lease", 0.2) as daemon,
        subprocess.Popen([sys.executable, "-c", SLEEPER, daemon.endpoint], env=env, stdout=subprocess.PIPE) as sleeper,
    ):
        os.waitid(os.P_PID, sleeper.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        time.sleep(0.5)
        sleeper.send_signal(signal.SIGCONT)
        assert float(sleeper.stdout.read()) == 5
        eventually(lambda: daemon.json("status")["objects"]["vectors"] == 0)
