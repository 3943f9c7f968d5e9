"""Mixed load from 32 clients, whose every answer is checked, while memory and descriptors must stay flat."""

import contextlib
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from faults.probing import holdings, rank_processes, require_holdings
from faults.scenarios import SCENARIOS, Scene, grid, require_same, take_outcome
from service.shipping import ShippingClient
from service.wire import CG, Client, eventually, refused
from support import BUILD, Daemon

CLIENTS = 32
SOAK_SECONDS = int(os.environ.get("SPARSED_SOAK_SECONDS", 1200))
LEASE = 30
PLAYS = [name for name in SCENARIOS if name not in ("name", "open", "remove", "list", "share")]  # names would clash
COMMON = grid(40)


def play(client, name):
    scene = Scene(client)
    return take_outcome(scene, client.request(*SCENARIOS[name](scene)))


class User:
    def __init__(self, endpoint, number, answers, may_vanish):
        self.endpoint, self.name, self.answers, self.may_vanish = endpoint, f"user{number}", answers, may_vanish
        self.chance = random.Random(number)
        self.client = (ShippingClient if number % 4 == 0 else Client)(endpoint)
        self.requests = 0

    def play(self):
        name = self.chance.choice(PLAYS)
        require_same(play(self.client, name), self.answers[name])

    def solve_with_the_others(self):
        b = np.full(COMMON.shape[0], self.chance.uniform(1, 2))
        x, _ = self.client.solve(self.client.open("common"), b, options=self.chance.choice([CG, {}]))
        assert np.linalg.norm(COMMON @ x - b) <= 1.01e-8 * np.linalg.norm(b)

    def cancel(self):
        job = self.client.submit(self.client.open("common"), np.ones(COMMON.shape[0]), options=CG)
        self.client.call("job_cancel", job=job)
        self.client.poll(job, 10)
        self.client.call("job_forget", job=job)

    def write_durably(self):
        values = np.full(self.chance.randrange(1, 50_000), self.chance.random())
        vector = self.client.vector(values)
        self.client.request({"name": {"handle": vector, "name": self.name}})
        np.testing.assert_array_equal(self.client.read(vector, values.size), values)
        self.client.call("remove", name=self.name)

    def err(self):
        with refused("invalid"):
            self.client.solve(self.client.open("common"), np.full(COMMON.shape[0], np.nan))

    def watch(self):
        self.client.call(self.chance.choice(["status", "metrics", "job_list", "list"]))

    def leave(self, vanishing=False):
        self.client.put(COMMON)
        self.requests += self.client.last_id
        if not vanishing:
            self.client.call("goodbye")
        self.client.socket.close()

    def come_again(self):
        self.leave(self.may_vanish and self.chance.random() < 0.1)
        self.client = type(self.client)(self.endpoint)

    def work_until(self, end):
        duties = [self.solve_with_the_others, self.cancel, self.write_durably, self.err, self.watch, self.come_again]
        while time.monotonic() < end:
            self.chance.choice([self.play] * 8 + duties)()
        self.leave()
        return self.requests


def open_files(rank):
    for link in Path(f"/proc/{rank}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            yield os.readlink(link)


def descriptors(ranks):
    """Without the current journal, which is open from the first change after each fold."""
    files = [list(open_files(rank)) for rank in ranks]
    return [len(names) - any("/journal." in name for name in names) for names in files]


def resident_mebibytes(ranks):
    pages = (int(Path(f"/proc/{rank}/statm").read_text().split()[1]) for rank in ranks)
    return [count * os.sysconf("SC_PAGESIZE") / 2**20 for count in pages]


def soak(daemon, seconds):
    """Gives each rank's resident memory, once a second. In the end the daemon holds what it held before."""
    ranks = rank_processes(daemon)
    with Client(daemon.endpoint) as watcher, ThreadPoolExecutor(CLIENTS) as pool:
        answers = {name: play(watcher, name) for name in PLAYS}
        eventually(lambda: holdings(watcher)[:2] == (0, 0))
        idle, files = holdings(watcher), descriptors(ranks)
        watcher.put(COMMON, "common")
        users = [User(daemon.endpoint, number, answers, seconds > 2 * LEASE) for number in range(CLIENTS)]
        end, samples = time.monotonic() + seconds, []
        work = [pool.submit(user.work_until, end) for user in users]
        while time.monotonic() < end and not any(future.done() for future in work):
            samples.append(resident_mebibytes(ranks))
            time.sleep(1)
        requests = sum(future.result() for future in work)
        watcher.request({"remove": {"name": "common"}})
        require_holdings(watcher, idle, 2 * LEASE)
        eventually(lambda: all(now <= before for now, before in zip(descriptors(ranks), files)))
        print(f"{requests} requests in {seconds} s; descriptors {files} before and {descriptors(ranks)} after")
    return np.array(samples)


def flags(folder):
    return (
        "--state-dir",
        folder / "state",
        "--metrics-file",
        folder / "metrics",
        "--lease",
        LEASE,
        "--log-level",
        "error",
    )


@pytest.mark.parametrize(
    ("ranks", "min_rows"),
    [(2, 0), (3, 800), *(pytest.param(ranks, 400, marks=pytest.mark.slow) for ranks in (1, 2, 4, 5))],
)
def test_a_short_soak(ranks, min_rows, tmp_path):
    """In groups the scenes lie on single ranks and the common matrix on several, and every answer keeps its bits."""
    with Daemon(ranks, *flags(tmp_path), "--min-rows-per-rank", min_rows) as daemon:
        soak(daemon, 3)


@pytest.mark.slow
@pytest.mark.timeout(SOAK_SECONDS + 600)
def test_memory_stays_flat(tmp_path):
    """The first quarter is for warming up."""
    with Daemon(3, *flags(tmp_path), "--min-rows-per-rank", 800) as daemon:
        quarters = [np.median(part, axis=0) for part in np.array_split(soak(daemon, SOAK_SECONDS), 4)]
    print("median resident MiB of each rank, by quarter:", np.round(quarters, 1).tolist())
    assert (quarters[3] <= 1.05 * quarters[1] + 4).all()


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_no_rank_has_a_data_race(tmp_path):
    """A report from ThreadSanitizer in the log fails the test when the daemon stops."""
    options = {"TSAN_OPTIONS": f"suppressions={Path(__file__).with_name('races.supp')}", "UCX_MEM_EVENTS": "no"}
    with Daemon(
        2, *flags(tmp_path), "--min-rows-per-rank", 800, backend="cpu", program=BUILD / "tsan/bin/sparsed", env=options
    ) as daemon:
        soak(daemon, min(SOAK_SECONDS, 90))
