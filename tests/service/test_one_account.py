"""All that a request makes the daemon hold counts against one budget, and work waits for what is about to be free."""

import threading
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

from support import Daemon
from wire import DONE, Client, SlowSystem, laplacian, refused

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


def cube(side):
    line = laplacian(side)
    return scipy.sparse.kronsum(scipy.sparse.kronsum(line, line), line).tocoo()


SETUPS = {
    "iluk": (16, {"method": "gmres", "preconditioner": "iluk", "parameters": "level=6"}),
    "direct": (20, {"method": "direct"}),
    "superlu": (15, {"preconditioner": "superlu"}),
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
    with Daemon(1, "--memory-limit", "160M", backend="cpu") as daemon, Client(daemon.endpoint) as client:
        running = SlowSystem(client).start()
        with refused("no_memory", "budget"):
            client.call("vector_create", rows=10**8)
        with refused("no_memory", "LU"):
            client.solve(client.put(cube(44)), np.ones(44**3), options={"method": "direct"})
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
