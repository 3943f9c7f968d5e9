"""All that a request makes the daemon hold counts against one budget, and work waits for what is about to be free."""

import contextlib
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import zmq

from faults.probing import FOR_EVER, LATE_NETWORK, FaultyDaemon
from support import Daemon
from wire import DONE, Client, SlowSystem, eventually, expect, laplacian, refused

MIB = 1 << 20


def private_bytes(process):
    """Of a process and its helper programs."""
    try:
        pages = Path(f"/proc/{process}/statm").read_text().split()
        children = [
            int(n) for path in Path(f"/proc/{process}/task").glob("*/children") for n in path.read_text().split()
        ]
        is_forked = [Path(f"/proc/{n}/exe").resolve() == Path(f"/proc/{process}/exe").resolve() for n in children]
    except OSError:
        return 0
    helpers = sum(private_bytes(child) for child, forked in zip(children, is_forked) if not forked)
    return (int(pages[1]) - int(pages[2])) * 4096 + helpers


class Growth(threading.Thread):
    """The most by which a daemon's memory has grown during a block."""

    def __init__(self, daemon):
        super().__init__()
        self.process = daemon.process.pid
        self.before = private_bytes(self.process)
        self.bytes, self.watches = 0, True

    def run(self):
        while self.watches:
            self.bytes = max(self.bytes, private_bytes(self.process) - self.before)
            time.sleep(0.003)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.watches = False
        self.join()
        if "libasan" in Path(f"/proc/{self.process}/maps").read_text():
            self.bytes = 0  # the sanitizer holds freed memory back


def footprint(client):
    return client.status()["memory"]["used_bytes"]


def cube(side):
    line = laplacian(side)
    return scipy.sparse.kronsum(scipy.sparse.kronsum(line, line), line).tocoo()


SETUPS = {
    "iluk": (16, {"method": "gmres", "preconditioner": "iluk", "parameters": "level=6"}),
    "direct": (20, {"method": "direct"}),
    "superlu": (13, {"preconditioner": "superlu"}),
}


@pytest.mark.parametrize(("setup", "ranks"), [("iluk", 1), ("direct", 1), ("superlu", 1), ("iluk", 2)])
def test_twelve_set_ups_at_once_wait_their_turn(setup, ranks):
    side, options = SETUPS[setup]
    a = cube(side)
    b, limit = np.ones(side**3), 40 * MIB // ranks
    with Daemon(ranks, "--memory-limit", limit, backend="cpu") as daemon, Client(daemon.endpoint) as client:
        matrices = [client.put(a * (1 + k)) for k in range(12)]
        with Growth(daemon) as growth:
            jobs = [client.submit(matrix, b, options=options, tolerances={"rtol": 1e-9}) for matrix in matrices]
            for k, job in enumerate(jobs):
                assert np.allclose((1 + k) * a @ client.collect(job)[0], b)
        device = client.status()["devices"][0]
        assert limit / 2 < device["peak_bytes"] <= device["limit_bytes"]
        assert ranks > 1 or growth.bytes < 1.1 * limit


def test_what_can_never_fit_does_not_wait_for_a_running_job():
    """The analysis, which finds that out, has room beside the job even on many threads."""
    with Daemon(1, "--memory-limit", "260M", backend="cpu") as daemon, Client(daemon.endpoint) as client:
        running = SlowSystem(client).start()
        with refused("no_memory", "budget"):
            client.call("vector_create", rows=10**8)
        with refused("no_memory", "LU"):
            client.solve(client.put(cube(52)), np.ones(52**3), options={"method": "direct"})
        assert client.poll(running).state != DONE


def test_a_command_waits_for_the_memory_of_a_running_job():
    with Daemon(1, "--memory-limit", "160M", backend="cpu") as daemon, Client(daemon.endpoint) as client:
        running = SlowSystem(client).start()
        memory = client.status()["memory"]
        waiting = client.send(
            {"vector_create": {"rows": (memory["limit_bytes"] - memory["used_bytes"] + 4 * MIB) // 8}}
        )
        assert not client.socket.poll(200)
        client.call("job_cancel", job=running)
        assert client.receive(waiting).results[0].handle


@pytest.mark.parametrize("transport", ["ipc", "curve"])
def test_an_endless_message_is_cut_off(transport, tmp_path):
    flags = "--memory-limit", "200M", "--listen", "tcp://127.0.0.1:*", "--connection-file", tmp_path / "connection"
    with Daemon(1, *flags, backend="cpu") as daemon, Client(daemon.endpoint) as bystander:
        before = footprint(bystander)
        sender = Client(daemon.endpoint if transport == "ipc" else tmp_path / "connection")
        with Growth(daemon) as growth:
            sender.socket.send_multipart([b"header"] + [zmq.Frame(bytes(4 * MIB))] * 250, copy=False)
            eventually(lambda: bystander.status() and "cut off a client" in daemon.log())
        sender.socket.close()
        assert growth.bytes < 48 * MIB
        eventually(lambda: footprint(bystander) == before)


@pytest.mark.parametrize("late_passes", [0, FOR_EVER], ids=["prompt", "late"])
def test_many_senders_wait_for_room_and_all_get_through(late_passes):
    values = np.arange(MIB // 2, dtype=float)
    with FaultyDaemon(1, "--memory-limit", "32M", backend="cpu") as daemon, contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Client(daemon.endpoint)) for _ in range(12)]
        vector = clients[0].vector(0 * values)
        write = {"vector_write": {"vector": vector, "values": values}}
        with daemon.failing(LATE_NETWORK, 0, 1, late_passes), Growth(daemon) as growth:
            os.kill(daemon.process.pid, signal.SIGSTOP)
            sent = [(client, client.send(write, write)) for client in clients for _ in range(2)]
            os.kill(daemon.process.pid, signal.SIGCONT)
            for client, request in sent:
                client.receive(request)
        assert growth.bytes < 24 * MIB and np.array_equal(clients[0].read(vector, values.size), values)


def test_unread_replies_count_against_the_tenant():
    with Daemon(1) as daemon, Client(daemon.endpoint) as watcher, Client(daemon.endpoint, backlog=1) as deaf:
        vector = deaf.call("vector_create", rows=MIB // 2).handle
        for _ in range(15):
            deaf.send({"vector_read": {"vector": vector, "values": expect(MIB // 2)}})
        eventually(lambda: watcher.status()["tenants"][0]["used_bytes"] > 16 * MIB)
        deaf.socket.close()
        eventually(lambda: watcher.status()["tenants"][0]["used_bytes"] < 5 * MIB)


def test_products_that_fit_one_at_a_time_all_succeed():
    with Daemon(1, "--memory-limit", "64M", "--slice", 1e-4, backend="cpu") as daemon, contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Client(daemon.endpoint)) for _ in range(6)]
        matrices = [client.put(cube(24)) for client in clients]
        before = footprint(clients[0])
        clients[0].call("destroy", handle=clients[0].call("combine", formula=1, a=matrices[0], b=matrices[0]).handle)
        status = clients[0].status()
        peak = status["devices"][0]["peak_bytes"] - before
        result = clients[0].call("combine", formula=1, a=matrices[0], b=matrices[0]).handle
        kept = footprint(clients[0]) - before
        clients[0].call("destroy", handle=result)
        room = 5 * kept + peak + MIB
        assert room < 6 * peak
        clients[0].call("vector_create", rows=(status["memory"]["limit_bytes"] - footprint(clients[0]) - room) // 8)
        sent = [client.send({"combine": {"formula": 1, "a": a, "b": a}}) for client, a in zip(clients, matrices)]
        for client, request in zip(clients, sent):
            client.receive(request)
