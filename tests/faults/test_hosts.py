"""Two ranks and a client on three hosts, which are network namespaces joined by a bridge in a fourth.

The namespaces have no way out, and end with the processes that hold them.
"""

import contextlib
import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest

from faults.probing import rank_processes
from faults.scenarios import grid
from service.wire import Client, SlowSystem, eventually
from support import MPIEXEC, SPARSECTL, Daemon, environment, require_program, run

ADDRESSES = {"first": "192.0.2.1", "second": "192.0.2.2", "laptop": "192.0.2.3"}
SWITCH_ADDRESS = "192.0.2.254"


class Host:
    """Namespaces for the network, the host name and /sys, where MPI looks for interfaces."""

    def __init__(self, stack, name, switch=None):
        outer = switch.prefix if switch else ["unshare", "--user", "--map-root-user"]
        script = f"mount -t sysfs sysfs /sys && hostname {name} && ip link set lo up && echo ready && exec cat"
        command = [*outer, "unshare", "--net", "--uts", "--mount", "sh", "-c", script]
        holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        if holder.stdout.readline() != b"ready\n":
            pytest.skip("this machine allows no namespaces")
        self.process = holder.pid
        self.prefix = ["nsenter", "-t", str(holder.pid), "--preserve-credentials", "-U", "-n", "-u", "-m"]

    def ip(self, *commands):
        run([*self.prefix, "ip", "-batch", "-"], input="\n".join(commands))


class Cluster:
    def __init__(self, stack, folder):
        self.switch = Host(stack, "switch")
        self.switch.ip("link add name hub type bridge", f"address add {SWITCH_ADDRESS}/24 dev hub", "link set hub up")
        self.hosts = {name: Host(stack, name, self.switch) for name in ADDRESSES}
        for name, host in self.hosts.items():
            self.switch.ip(f"link add name {name} master hub up type veth peer name eth0 netns {host.process}")
            host.ip(f"address add {ADDRESSES[name]}/24 dev eth0", "link set eth0 up")
        self.connection = folder / "connection.json"
        self.daemon = self._daemon(folder / "remote-shell")

    def _daemon(self, shell):
        cases = "".join(
            f'{name}) shift; exec {" ".join(host.prefix)} sh -c "$*";;\n' for name, host in self.hosts.items()
        )
        shell.write_text(f'#!/bin/sh\ncase "$1" in\n{cases}esac\n'.replace(" -U ", " "))
        shell.chmod(0o700)
        hosts = ["-launcher", "rsh", "-launcher-exec", shell, "-localhost", SWITCH_ADDRESS, "-hosts", "first,second"]
        flags = ["--listen", f"tcp://{ADDRESSES['first']}:7000", "--connection-file", self.connection, "--lease", 8]
        daemon = Daemon(2, *flags, env={"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "eth0"})
        daemon._command[:1] = [*self.switch.prefix, MPIEXEC, *map(str, hosts)]
        return daemon

    def command(self, *arguments):
        return [*self.hosts["laptop"].prefix, SPARSECTL, *map(str, arguments), "--json", "--endpoint", self.connection]

    def start(self, *arguments):
        return subprocess.Popen(self.command(*arguments), env=environment(), stdout=subprocess.PIPE, text=True)

    def ctl(self, *arguments):
        return json.loads(run(self.command(*arguments)).stdout)

    @contextlib.contextmanager
    def link_cut(self):
        self.switch.ip("link set laptop nomaster")
        yield
        self.switch.ip("link set laptop master hub")

    def bytes_received(self, name):
        return int(run([*self.hosts[name].prefix, "cat", "/sys/class/net/eth0/statistics/rx_bytes"]).stdout)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    for program in ("unshare", "nsenter", "ip", "mount", "hostname"):
        require_program(program)
    if "HYDRA" not in run([MPIEXEC, "--version"]).stdout:
        pytest.skip("the hosts are started with MPICH's launcher")
    with contextlib.ExitStack() as stack:
        cluster = Cluster(stack, tmp_path_factory.mktemp("cluster"))
        stack.enter_context(cluster.daemon)
        eventually(cluster.connection.exists)
        yield cluster


def test_a_keyed_client_solves_on_two_hosts(cluster):
    assert "secret_key" in json.loads(cluster.connection.read_text())
    assert [device["host"] for device in cluster.ctl("status")["devices"]] == ["first", "second"]
    before = cluster.bytes_received("second")
    report = cluster.ctl("solve", "gen:poisson7:20")
    assert report["converged"] and report["relative_residual"] <= 1e-8
    assert cluster.bytes_received("second") - before > 8 * 20**3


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
