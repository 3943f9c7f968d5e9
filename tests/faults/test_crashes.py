"""Kills clients, ranks and whole jobs at bad moments."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest

from faults.probing import has_ended, holdings, rank_processes, require_holdings
from service.wire import Client, SlowSystem, eventually
from support import ROOT, SPARSECTL, Daemon, environment, run

ENDLESS = ["--method", "cg", "--pc", "none", "--max-iter", "1000000000"]
HALF_AN_UPLOAD = """
a = laplacian(10**6)
upload = client.begin_upload(a)
for first in range(0, a.nnz // 2, CHUNK):
    rows, cols = (indices[first : first + CHUNK].astype("i4") for indices in (a.row, a.col))
    client.send({"upload_chunk": {"upload": upload, "first": first, "rows": rows, "cols": cols}})
client.receive(client.last_id - 2)
"""
HALF_A_SOLVE = """
SlowSystem(client).send_solve()
eventually(lambda: client.status()["queue"]["running"])
"""
SELF_KILL = "import os; os.kill(os.getpid(), 9)"


@contextlib.contextmanager
def in_background(daemon, *arguments):
    command = [SPARSECTL, *arguments, "--endpoint", daemon.endpoint]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.slow
def test_killed_clients_leave_nothing_behind():
    with Daemon(2, "--lease", 3) as daemon, Client(daemon.endpoint) as watcher:
        daemon.ctl("put", "kept", "gen:poisson7:6")
        eventually(lambda: holdings(watcher)[0] == 1)
        idle = holdings(watcher)

        for doomed in (HALF_AN_UPLOAD, HALF_A_SOLVE):
            program = f"from service.wire import *\nclient = Client({daemon.endpoint!r})\n{doomed}\n{SELF_KILL}"
            run([sys.executable, "-c", program], cwd=ROOT / "tests", status=-signal.SIGKILL)
            assert holdings(watcher) != idle
            require_holdings(watcher, idle)
        assert watcher.names() == ["kept"]
        assert daemon.json("solve", "@kept")["converged"]


@pytest.mark.parametrize(
    ("victim", "ending"),
    [(0, signal.SIGKILL), (2, signal.SIGKILL), (1, signal.SIGSTOP)],
    ids=["rank_0_dies", "rank_2_dies", "rank_1_is_stuck"],
)
def test_a_lost_rank_ends_the_job_and_every_wait(victim, ending):
    with Daemon(3, "--stuck-seconds", 4 if ending == signal.SIGSTOP else 600) as daemon:
        client = Client(daemon.endpoint)
        SlowSystem(client, "slow")
        ranks = rank_processes(daemon)
        with in_background(daemon, "solve", "@slow", *ENDLESS) as waiter:
            eventually(lambda: client.status()["queue"]["running"])
            os.kill(ranks[victim], ending)
            assert waiter.wait(30) == 4 and b"daemon" in waiter.stderr.read()
        client.socket.close()
        assert daemon.process.wait(30) != 0
        eventually(lambda: all(map(has_ended, ranks)))
        assert ending != signal.SIGSTOP or "a collective call is stuck" in daemon.log()


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_fatal_device_error_ends_the_job(ranks, tmp_path):
    lost = tmp_path / "lost"
    with Daemon(ranks, backend="mock", env={"SPARSED_MOCK_LOST": str(lost)}) as daemon:
        daemon.ctl("put", "a", "gen:poisson7:4")
        lost.touch()
        daemon.ctl("solve", "@a", "--timeout", 2, status=4)
        assert daemon.process.wait(30) != 0
        assert "fatal device error" in daemon.log()
