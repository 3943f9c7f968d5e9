"""Two ranks and a client on three hosts, which are network namespaces joined by a bridge in a fourth.

The namespaces have no way out, and end with the processes that hold them.
"""

import contextlib
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from service.wire import eventually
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
    def __init__(self, stack, folder, address, flags):
        self.switch = Host(stack, "switch")
        self.switch.ip("link add name hub type bridge", f"address add {SWITCH_ADDRESS}/24 dev hub", "link set hub up")
        self.hosts = {name: Host(stack, name, self.switch) for name in ADDRESSES}
        for name, host in self.hosts.items():
            self.switch.ip(f"link add name {name} master hub up type veth peer name eth0 netns {host.process}")
            host.ip(f"address add {ADDRESSES[name]}/24 dev eth0", "link set eth0 up")
        self.connection = folder / "connection.json"
        self.daemon = self._daemon(folder / "remote-shell", address, flags)

    def _daemon(self, shell, address, more):
        cases = "".join(
            f'{name}) shift; exec {" ".join(host.prefix)} sh -c "$*";;\n' for name, host in self.hosts.items()
        )
        shell.write_text(f'#!/bin/sh\ncase "$1" in\n{cases}esac\n'.replace(" -U ", " "))
        shell.chmod(0o700)
        hosts = ["-launcher", "rsh", "-launcher-exec", shell, "-localhost", SWITCH_ADDRESS, "-hosts", "first,second"]
        flags = ["--listen", f"tcp://{address}:7000", "--connection-file", self.connection, "--lease", 8]
        daemon = Daemon(2, *flags, *more, env={"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "eth0"})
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

    def counters(self, name, interface="eth0"):
        """The bytes that a host's interface has received and sent."""
        lines = Path(f"/proc/{self.hosts[name].process}/net/dev").read_text().splitlines()
        figures = next(line.split(":")[1].split() for line in lines if line.split(":")[0].strip() == interface)
        return np.array([int(figures[0]), int(figures[8])])


@contextlib.contextmanager
def running_cluster(folder, *flags, address=ADDRESSES["first"]):
    for program in ("unshare", "nsenter", "ip", "mount", "hostname"):
        require_program(program)
    if "HYDRA" not in run([MPIEXEC, "--version"]).stdout:
        pytest.skip("the hosts are started with MPICH's launcher")
    with contextlib.ExitStack() as stack:
        cluster = Cluster(stack, folder, address, flags)
        stack.enter_context(cluster.daemon)
        eventually(cluster.connection.exists)
        yield cluster
