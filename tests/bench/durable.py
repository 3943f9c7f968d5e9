"""The cost of durable writes: a large put and a small update, beside the same without a state directory and the disk's
own times; and a bystander's longest durable update during the put.

It starts the daemon of $SPARSED_BUILD, or of build/, with the back end of $SPARSED_BACKEND.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import scipy.sparse

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "client/python")]

import sparsed  # noqa: E402
from support import Daemon  # noqa: E402

SMALL_ROWS = 1000


def band(rows: int) -> Any:
    return scipy.sparse.diags([-1.0, -1, -1, 6, -1, -1, -1], [-400, -20, -1, 0, 1, 20, 400], (rows, rows), format="csr")


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def synced_writes(folder: str, arrays: list[Any], count: int) -> float:
    """The median time to append the arrays to a file and sync it."""

    def write() -> None:
        for array in arrays:
            file.write(array)
        file.flush()
        os.fsync(file.fileno())

    with tempfile.TemporaryFile(dir=folder) as file:
        return statistics.median(seconds(write) for _ in range(count))


def stand_by(endpoint: str, pipe: Any) -> None:
    with sparsed.connect(endpoint, timeout=600) as client:
        a = band(SMALL_ROWS)
        matrix, longest = client.matrix(a).name("bystander"), 0.0
        pipe.send(None)
        while not pipe.poll(0.01):
            longest = max(longest, seconds(lambda: matrix.update(a.data)))
        pipe.send(longest)


def put(client: sparsed.Client, a: Any) -> float:
    taken = seconds(lambda: client.matrix(a).name("large"))
    client.remove("large")
    return taken


def update(client: sparsed.Client) -> float:
    a = band(SMALL_ROWS)
    matrix = client.matrix(a).name("small")
    return statistics.median(seconds(lambda: matrix.update(a.data)) for _ in range(200))


def longest_wait_beside_put(endpoint: str, client: sparsed.Client, a: Any) -> float:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    bystander = context.Process(target=stand_by, args=(endpoint, theirs))
    bystander.start()
    ours.recv()
    put(client, a)
    ours.send(None)
    longest: float = ours.recv()
    bystander.join()
    return longest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mebibytes", type=int, default=1024, help="of the large matrix's CSR arrays")
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--folder", help="on the disk to measure")
    arguments = parser.parse_args()
    a = band(arguments.mebibytes * 2**20 // 88)

    with (
        tempfile.TemporaryDirectory(dir=arguments.folder) as folder,
        Daemon(arguments.ranks, "--state-dir", folder, spread=False) as daemon,
        sparsed.connect(daemon.endpoint, scratch=True) as scratch,
        sparsed.connect(daemon.endpoint) as client,
    ):
        sync, plain, durable = synced_writes(folder, [bytes(4096)], 200), update(scratch), update(client)
        print(f"update: {1e3 * durable:.2f} ms; as scratch work {1e3 * plain:.2f}; a sync {1e3 * sync:.2f}")
        own = synced_writes(folder, [band(SMALL_ROWS).data], 200)
        print(f"  {durable / sync:.2f} syncs of 4 KiB, or {durable / own:.2f} of its own values ({1e3 * own:.2f} ms)")
        put(scratch, a)
        runs = [
            (put(scratch, a), synced_writes(folder, [a.indptr, a.indices, a.data], 1), put(client, a))
            for _ in range(arguments.runs)
        ]
        plain, write, durable = map(statistics.median, zip(*runs))
        print(f"put: {durable:.2f} s; as scratch work {plain:.2f}; a synced write {write:.2f}")
        print(f"  {durable / (plain + write):.2f} times their sum")
        longest = longest_wait_beside_put(daemon.endpoint, client, a)
        print(f"a bystander's longest durable update: {1e3 * longest:.0f} ms")


if __name__ == "__main__":
    main()
