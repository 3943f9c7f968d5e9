"""Fills the budget, restarts and restores, again and again, while the whole job stays under 1.2 times the budget."""

import contextlib
import os
import random
import threading
from pathlib import Path

import numpy as np
import pytest

import sparsed
from faults.probing import children, kill_daemon, peak_resident_bytes
from service.wire import laplacian
from support import Daemon

MIB = 1 << 20
LEAST_ROWS = 25_000


def resident_bytes(process):
    """With its descendants."""
    with contextlib.suppress(OSError):
        own = int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return own + sum(map(resident_bytes, children(process)))
    return 0


@contextlib.contextmanager
def capped(daemon, cap, peaks):
    """Kills the job when its ranks and helpers together pass the cap. The kernel's own peaks cover what falls between
    two looks."""
    ended = threading.Event()

    def watch():
        while not ended.wait(0.005):
            peaks.append(max(peaks.pop(), resident_bytes(daemon.process.pid)))
            if peaks[-1] > cap:
                kill_daemon(daemon)
                return

    peaks.append(0)
    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield
        assert daemon.ranks * peak_resident_bytes(daemon) <= cap
    finally:
        ended.set()
        thread.join()
        assert peaks[-1] <= cap


class Contents:
    """What the daemon must hold: for each name and each job, a check of it."""

    def __init__(self):
        self.chance, self.made, self.objects, self.jobs = random.Random(19), 0, {}, {}

    def add_vector(self, client, rows):
        name, value = f"vector {self.made}", self.made
        vector = client.zeros(8 * rows)
        vector.fill(value)
        vector.name(name)
        self.objects[name] = lambda client: client.open_vector(name).norm() == pytest.approx(value * (8 * rows) ** 0.5)

    def add_matrix(self, client, rows):
        name, a = f"matrix {self.made}", laplacian(rows, self.made)
        matrix = client.matrix(a, format=self.chance.choice(["auto", "csr", "hyb"]))
        (matrix.drop_plan() if self.chance.random() < 0.5 else matrix).name(name)
        x = np.arange(rows) % 7.0
        self.objects[name] = lambda client: np.array_equal(client.open_matrix(name) @ x, a @ x)

    def add_job(self, client, rows, preconditioner):
        a, b = laplacian(rows, 2), np.full(rows, float(self.made))
        job = client.matrix(a).submit(b, detached=True, preconditioner=preconditioner)
        self.jobs[job.id] = lambda x: np.allclose(a @ x, b)
        return job

    def fill(self, client):
        """With ever smaller things, until even the smallest is refused."""
        self.made += 1
        self.add_job(client, LEAST_ROWS, "superlu")
        self.add_job(client, 4 * LEAST_ROWS, "jacobi")
        for rows in (16 * LEAST_ROWS, 4 * LEAST_ROWS, LEAST_ROWS):
            adders = [self.add_matrix, self.add_vector]
            while adders:
                add = self.chance.choice(adders)
                self.made += 1
                try:
                    add(client, rows)
                except MemoryError:
                    adders.remove(add)
        memory = client.status()["memory"]
        assert memory["used_bytes"] > 0.95 * memory["limit_bytes"]

    def check_and_thin_out(self, client):
        assert {info.name for info in client.objects()} == set(self.objects)
        assert {info.job for info in client.jobs()} == set(self.jobs)
        for name in self.chance.sample(sorted(self.objects), len(self.objects) // 2):
            client.remove(name)
            del self.objects[name]
        assert [name for name, is_right in self.objects.items() if not is_right(client)] == []
        while self.jobs:
            number, is_right = self.jobs.popitem()
            job = client.job(number)
            assert is_right(job.result())
            job.forget()


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("ranks", "budget", "rounds"),
    [(1, 200 * MIB, 1), *(pytest.param(ranks, 400 * MIB, 10, marks=pytest.mark.slow) for ranks in (1, 2))],
)
def test_a_full_budget_is_saved_and_restored_under_a_cap(tmp_path, ranks, budget, rounds):
    contents, peaks = Contents(), []
    with Daemon(ranks, "--state-dir", tmp_path, "--memory-limit", budget, backend="cpu") as daemon:
        for number in range(rounds + 1):
            is_killed = number % 2
            with (
                capped(daemon, 1.2 * ranks * budget, peaks),
                sparsed.connect(daemon.endpoint, scratch=not is_killed, timeout=60) as client,
            ):
                contents.check_and_thin_out(client)
                if number == rounds:
                    break
                contents.fill(client)
                if not is_killed:
                    client.save()
            kill_daemon(daemon) if is_killed else daemon.stop()
            daemon.start()
    assert max(peaks) > 0.9 * ranks * budget, "the cap has not seen all of the job"
    print(f"{contents.made} objects; the peak was {max(peaks) / ranks / budget:.2f} of the budget")
