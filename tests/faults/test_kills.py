"""Kills a busy daemon at random moments. Whatever it has acknowledged must be there at the next start."""

import random
import threading
import time

import numpy as np
import pytest
import zmq

from faults.probing import kill_daemon, rank_processes
from service.wire import Client, Refusal, expect, laplacian
from support import Daemon


class Gone(Exception):
    """The daemon was killed before it answered."""


class Mortal(Client):
    """A client that gives up once it is told of the kill, and has read all that had come."""

    def __init__(self, endpoint, killed):
        self.killed = killed
        super().__init__(endpoint)

    def receive(self, request_id):
        while not self.socket.poll(20):
            if self.killed.is_set():
                raise Gone
        return super().receive(request_id)


class Shifter:
    """Counts in a matrix's diagonal and in a vector, both in one request."""

    def __init__(self, name, rows):
        self.name, self.rows, self.count, self.is_made = name, rows, 0, False

    def check(self, client):
        if not self.is_made:
            client.put(laplacian(self.rows), self.name)
            client.vector(np.zeros(self.rows), f"{self.name} count")
            self.is_made = True
        self.a, self.x = client.open(self.name), client.open(f"{self.name} count", 1)
        x, ramp = client.read(self.x, self.rows), np.arange(self.rows, dtype=float)
        assert (x == x[0]).all() and x[0] in (self.count, self.count + 1)
        y = client.call("multiply", matrix=self.a, x={"array": ramp}, y={"array": expect(self.rows)})
        np.testing.assert_array_equal(client.array(y), laplacian(self.rows, x[0]) @ ramp)
        self.count = int(x[0])

    def step(self, client):
        fill = {"vector_fill": {"vector": self.x, "value": {"re": self.count + 1}}}
        client.request({"shift": {"matrix": self.a, "alpha": {"re": 1}}}, fill)
        self.count += 1


class Namer:
    """Makes, replaces and removes named vectors."""

    def __init__(self, chance):
        self.chance, self.held, self.pending, self.count = chance, {}, {}, 0

    def check(self, client):
        names = [name for name in client.names() if name.startswith("slot")]
        found = {name: client.read(client.open(name, 1), 1)[0] for name in names}
        assert found in (self.held, self.pending)
        self.held = self.pending = found

    def step(self, client):
        name = f"slot {self.chance.randrange(8)}"
        if name in self.held and self.chance.random() < 0.3:
            self.pending = {other: value for other, value in self.held.items() if other != name}
            client.call("remove", name=name)
        else:
            self.pending = {**self.held, name: self.count + 0.5}
            client.vector(np.full(self.chance.choice([1, 200_000]), self.count + 0.5), name)
        self.held = self.pending
        self.count += 1


class Submitter:
    """Keeps a few detached jobs, on an unnamed matrix that ends with its client, and forgets the oldest."""

    ROWS = 400

    def __init__(self):
        self.jobs, self.forgotten, self.count, self.matrix = {}, set(), 0, None

    def check(self, client):
        found = {info.key: info.job for info in client.call("job_list").jobs}
        assert self.jobs.items() <= found.items() and not self.forgotten & set(found.values())
        for key, job in found.items():
            assert np.allclose(laplacian(self.ROWS) @ client.collect(job)[0], int(key) + 1, 1e-6)
        self.jobs, self.matrix = dict(sorted(found.items(), key=lambda item: int(item[0]))), None
        self.count += str(self.count) in found

    def step(self, client):
        self.matrix = self.matrix or client.put(laplacian(self.ROWS))
        b, submit = np.full(self.ROWS, self.count + 1.0), {"detached": True, "key": str(self.count)}
        self.jobs[str(self.count)] = client.submit(self.matrix, b, submit, options={"method": "cg"})
        self.count += 1
        while len(self.jobs) > 6:
            job = self.jobs.pop(next(iter(self.jobs)))
            client.call("job_forget", job=job)
            self.forgotten.add(job)


def work(worker, client, errors):
    try:
        while True:
            worker.step(client)
    except Gone:
        pass
    except (Refusal, zmq.ZMQError) as error:
        errors.append(error)
    finally:
        client.socket.close()


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("kills", [3, pytest.param(100, marks=pytest.mark.slow)])
def test_kills_under_load_lose_nothing(kills, tmp_path):
    """The settings are the defaults. Each round kills one rank or all, and the next starts on another rank count."""
    chance, errors = random.Random(kills), []
    workers = [Shifter("small", 100), Shifter("large", 120_000), Namer(random.Random(1)), Submitter()]
    for round_number in range(kills + 1):
        with Daemon(1 + round_number % 3, "--state-dir", tmp_path, spread=False) as daemon:
            with Client(daemon.endpoint) as client:
                for worker in reversed(workers):
                    worker.check(client)
                assert client.status()["state"]["unloaded"] == []
            if round_number == kills:
                break
            killed, ranks = threading.Event(), rank_processes(daemon)
            threads = [
                threading.Thread(target=work, args=(worker, Mortal(daemon.endpoint, killed), errors))
                for worker in workers
            ]
            for thread in threads:
                thread.start()
            time.sleep(chance.uniform(0.05, 0.8))
            kill_daemon(daemon, ranks if chance.random() < 0.7 else [chance.choice(ranks)])
            killed.set()
            for thread in threads:
                thread.join()
            assert errors == []
    print("acknowledged:", [worker.count for worker in workers])
    assert sum(worker.count for worker in workers) > kills
    assert [path.name for path in tmp_path.glob("[mj]*")] == ["manifest"]
    assert len(list((tmp_path / "data").iterdir())) < 100, "the files of interrupted saves pile up"
