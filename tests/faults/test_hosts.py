"""A keyed client and two ranks on three hosts, and links that are cut."""

import json
import os
import signal
import time

import numpy as np
import pytest

from faults.cluster import running_cluster
from faults.probing import rank_processes
from faults.scenarios import grid
from service.wire import Client, SlowSystem, eventually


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
        solver = cluster.start("solve", "@slow", "--method", "cg", "--pc", "none", "--max-iter", 10**9)
        eventually(lambda: local.status()["queue"]["running"])
        with cluster.link_cut():
            solver.communicate(timeout=30)
            assert solver.returncode == 4
            eventually(lambda: not local.status()["queue"]["running"])
    assert cluster.ctl("info", "@slow")["rows"] == SlowSystem.ROWS
