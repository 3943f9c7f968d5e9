"""Kills clients, ranks and whole jobs at bad moments."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from faults.probing import has_ended, holdings, rank_processes, require_holdings
from service.wire import Client, Refusal, SlowSystem, eventually, laplacian, status_of
from support import ROOT, SPARSECTL, Daemon, environment, run

ENDLESS = ["--method", "cg", "--pc", "none", "--max-iter", "1000000000"]
SAVED_ROWS = 60_000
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


class Generations:
    """A matrix and a vector that count together: one request adds 1 to A's diagonal and to all of x."""

    def __init__(self, client):
        self.client = client
        if not client.names():
            client.put(laplacian(SAVED_ROWS), "a")
            client.vector(np.zeros(SAVED_ROWS), "x")
            client.call("save")
        assert client.status()["state"]["unloaded"] == []
        self.a, self.x = client.open("a"), client.open("x", 1)
        self.number = self.check()

    def check(self):
        x = self.client.read(self.x, SAVED_ROWS)
        assert (x == x[0]).all()
        ramp = np.arange(SAVED_ROWS, dtype=float)
        y = self.client.call("multiply", matrix=self.a, x={"array": ramp}, y={"array": {"count": SAVED_ROWS}})
        np.testing.assert_array_equal(self.client.array(y), laplacian(SAVED_ROWS, x[0]) @ ramp)
        return int(x[0])

    def send_next(self):
        self.number += 1
        fill = {"vector_fill": {"vector": self.x, "value": {"re": self.number}}}
        return self.client.send({"shift": {"matrix": self.a, "alpha": {"re": 1}}}, fill, durable=True)

    def was_acknowledged(self, request):
        if not self.client.socket.poll(50):
            return False
        try:
            return bool(self.client.receive(request))
        except Refusal as refusal:
            assert status_of(refusal.reply) == "unreachable"
            return False


def kill(daemon, ranks, victims):
    for rank in victims:
        with contextlib.suppress(ProcessLookupError):
            os.kill(rank, signal.SIGKILL)
    daemon.process.wait(30)
    eventually(lambda: all(map(has_ended, ranks)))


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("kills", [6, pytest.param(100, marks=pytest.mark.slow)])
def test_kills_during_a_save(kills, tmp_path):
    """Each round kills one rank or all, at a random moment of a save, and the next starts on another rank count."""
    chance = random.Random(kills)
    allowed, outcomes = {0}, {"acknowledged": 0, "unacknowledged, kept": 0, "unacknowledged, lost": 0}
    for round_number in range(kills + 1):
        with Daemon(1 + round_number % 3, "--state-dir", tmp_path) as daemon:
            client = Client(daemon.endpoint)
            state = Generations(client)
            assert state.number in allowed
            if len(allowed) == 2:
                outcomes["unacknowledged, kept" if state.number == max(allowed) else "unacknowledged, lost"] += 1
            ranks = rank_processes(daemon)
            started = time.monotonic()
            client.receive(state.send_next())
            duration = time.monotonic() - started
            if round_number < kills:
                request = state.send_next()
                time.sleep(chance.uniform(0, 1.2 * duration))
                kill(daemon, ranks, ranks if chance.random() < 0.7 else [chance.choice(ranks)])
                allowed = {state.number} if state.was_acknowledged(request) else {state.number - 1, state.number}
                outcomes["acknowledged"] += len(allowed) == 1
            client.socket.close()
    assert len(list((tmp_path / "data").iterdir())) <= 3 * 3, "the files of interrupted saves pile up"
    assert [path.name for path in tmp_path.glob("manifest*")] == ["manifest"]
    print(outcomes)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_fatal_device_error_ends_the_job(ranks, tmp_path):
    lost = tmp_path / "lost"
    with Daemon(ranks, backend="mock", env={"SPARSED_MOCK_LOST": str(lost)}) as daemon:
        daemon.ctl("put", "a", "gen:poisson7:4")
        lost.touch()
        daemon.ctl("solve", "@a", "--timeout", 2, status=4)
        assert daemon.process.wait(30) != 0
        assert "fatal device error" in daemon.log()
