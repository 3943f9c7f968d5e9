"""A keyed client and two ranks on three hosts, and links that are cut."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from faults.cluster import running_cluster
from faults.probing import rank_processes
from faults.scenarios import grid
from service.wire import Client, SlowSystem, eventually
from support import ROOT, environment


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


def test_a_keyed_client_solves_on_two_hosts(cluster):
    assert "secret_key" in json.loads(cluster.connection.read_text())
    assert [device["host"] for device in cluster.ctl("status")["devices"]] == ["first", "second"]
    before = cluster.counters("second")[0]
    report = cluster.ctl("solve", "gen:poisson7:20")
    assert report["converged"] and report["relative_residual"] <= 1e-8
    assert cluster.counters("second")[0] - before > 8 * 20**3


def test_a_short_cut_loses_nothing(cluster, tmp_path):
    """The second rank is paused, so that the request is under way when the link goes, and its reply is due then."""
    a = grid(30)
    with Client(cluster.daemon.endpoint) as local:
        local.put(a, "grid")
        second = rank_processes(cluster.daemon)[1]
        os.kill(second, signal.SIGSTOP)
        try:
            solver = cluster.start("solve", "@grid", "--out", tmp_path / "x.npy")
            eventually(lambda: local.status()["clients"] == 2)
            with cluster.link_cut():
                os.kill(second, signal.SIGCONT)
                time.sleep(1)
                assert solver.poll() is None
        finally:
            os.kill(second, signal.SIGCONT)
    assert json.loads(solver.communicate(timeout=60)[0])["converged"]
    assert np.linalg.norm(a @ np.load(tmp_path / "x.npy").ravel() - 1) <= 1.01e-8 * 30


@pytest.mark.slow
def test_a_long_cut_ends_the_wait_and_the_job(cluster):
    with Client(cluster.daemon.endpoint) as local:
        SlowSystem(local, "slow")
        solver = cluster.start("solve", "@slow", "--method", "cg", "--pc", "none", "--max-iter", 10**9, "--wait", 1)
        eventually(lambda: local.status()["queue"]["running"])
        with cluster.link_cut():
            solver.communicate(timeout=30)
            assert solver.returncode == 4
            eventually(lambda: not local.status()["queue"]["running"])
    assert cluster.ctl("info", "@slow")["rows"] == SlowSystem.ROWS


HOLDER = """
import os, signal, sys
from service.wire import Client, expect
client = Client(sys.argv[1], backlog=1)
vector = client.call("vector_create", rows=1 << 19).handle
for _ in range(8):
    client.send({"vector_read": {"vector": vector, "values": expect(1 << 19)}})
client.socket.poll()
os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.mark.slow
def test_a_client_with_unread_replies_keeps_its_objects_until_its_host_is_gone(cluster):
    env = environment({"PYTHONPATH": str(ROOT / "tests")})
    command = [*cluster.hosts["laptop"].prefix, sys.executable, "-c", HOLDER, cluster.connection]
    with Client(cluster.daemon.endpoint) as local, subprocess.Popen(command, env=env) as holder:
        try:
            os.waitid(os.P_PID, holder.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            held = local.status()["objects"]["vectors"]
            time.sleep(1.5 * local.welcome.lease_seconds)
            assert local.status()["objects"]["vectors"] == held > 0
            with cluster.link_cut():
                eventually(lambda: local.status()["objects"]["vectors"] < held, 100)
        finally:
            holder.kill()
