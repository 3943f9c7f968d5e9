"""A bystander's longest wait: one process repeats a small solve and a small put, while another asks for each kind of
heavy work in turn. Then it times how long a deadline and SIGTERM take to act on such work.

It starts the daemon of $SPARSED_BUILD, or of build/, with the back end of $SPARSED_BACKEND.
"""

from __future__ import annotations

import argparse
import contextlib
import multiprocessing
import re
import sys
import threading
import time
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "client/python")]

import sparsed  # noqa: E402
from python.problems import laplacian  # noqa: E402
from support import Daemon  # noqa: E402

Work = Callable[[], object]
NESTED = {"sub.method": "cg", "sub.pc": "none", "sub.rtol": 1e-14, "sub.max_iterations": 1000}


def grid(side: int, dimensions: int) -> Any:
    """Its lines of points are joined end to end, so its rows make one chain: the worst case for triangular solves."""
    strides = [side**axis for axis in range(dimensions)]
    offsets = [0, *strides, *(-stride for stride in strides)]
    diagonals = [2.0 * dimensions] + [-1.0] * (2 * dimensions)
    return scipy.sparse.diags(diagonals, offsets, shape=(side**dimensions,) * 2, format="csr")


def stand_by(endpoint: str, pipe: Any) -> None:
    """Answers each message with the longest solve and put since the last, in seconds."""
    matrix, b = grid(20, 2), np.ones(400)
    with sparsed.connect(endpoint, timeout=600) as client:
        a = client.matrix(matrix)
        calls: list[Work] = [lambda: a.solve(b), lambda: client.matrix(matrix).name("bystander")]
        longest = [0.0, 0.0]
        while True:
            for i, call in enumerate(calls):
                start = time.perf_counter()
                call()
                longest[i] = max(longest[i], time.perf_counter() - start)
                time.sleep(0.005)
            if pipe.poll():
                if not pipe.recv():
                    return
                pipe.send(longest)
                longest = [0.0, 0.0]


class Heavy:
    """The heavy requests, on a cube of about `rows` unknowns and on other inputs to match."""

    def __init__(self, client: sparsed.Client, rows: int, patience: float) -> None:
        self.client, self.patience = client, patience
        self.host = grid(round(rows ** (1 / 3)), 3)
        self.rows = self.host.shape[0]
        self.random = np.random.default_rng(0)

    @cached_property
    def a(self) -> Any:
        return self.client.matrix(self.host)

    @cached_property
    def b(self) -> Any:
        return self.client.vector(np.ones(self.rows))

    def entries(self, side: int, count: int) -> tuple[Any, Any, Any]:
        rows, columns = self.random.integers(side, size=(2, count), dtype=np.int32)
        return rows, columns, np.ones(count)

    def scattered(self, side: int, count: int) -> Any:
        return self.client.matrix_from_coo(*self.entries(side, count), shape=(side, side))

    def dense_square(self) -> Any:
        side = round(30 * self.rows ** (1 / 3))
        return self.scattered(side, side * side // 4)

    def arrow(self) -> Any:
        n, edge, inner = self.rows, np.zeros(self.rows, np.int32), np.arange(self.rows, dtype=np.int32)
        values = np.r_[np.full(n, 4.0), np.full(2 * n, 1 / n)]
        return self.client.matrix_from_coo(np.r_[inner, edge, inner], np.r_[inner, inner, edge], values, shape=(n, n))

    def unchained(self) -> Any:
        return self.client.matrix(laplacian(round(self.rows ** (1 / 3)), 3))

    def parts(self) -> Any:
        assembly = self.client.assembly((self.rows, self.rows))
        for part in range(4):
            assembly.add(part, *self.entries(self.rows, self.rows))
        return assembly

    def solve(self, a: Any, b: Any = None, **options: Any) -> Work:
        """On a solver of its own, so that nothing has been set up."""
        solver, b = a.solver(**options), self.b if b is None else b

        def work() -> None:
            with contextlib.suppress(sparsed.SolveError), solver:
                solver.solve(b, deadline=self.patience)

        return work

    def shared_update(self) -> Work:
        values = self.client.shared_array(self.host.nnz)
        values[:] = self.host.data
        return partial(self.a.update, values)

    def batch(self, a: Any, x: Any, y: Any) -> None:
        with self.client.batch():
            for _ in range(60):
                a.multiply(x, out=y)

    def value_sets(self) -> Work:
        small = grid(50, 2)
        values = np.outer(1 + np.arange(min(1000, self.rows // 2000)), small.data).T
        return partial(self.client.matrix(small).solve, np.ones(2500), values=values)

    def across_groups(self) -> Work:
        """A matrix of few rows and many entries lies on one rank, and must go to those of the large one."""
        few = self.scattered(2000, 2 * self.rows)
        picks = np.arange(2000)
        wide = self.client.matrix_from_coo(picks, picks, np.ones(2000), shape=(2000, self.rows))
        return partial(few.product, wide)

    def cases(self) -> dict[str, Callable[[], Work]]:
        """Each prepares its operands, and gives the work that is watched."""
        client, n = self.client, self.rows

        def with_preconditioner(name: str, **options: Any) -> Callable[[], Work]:
            return lambda: self.solve(self.a, preconditioner=name, **options)

        def squared(make: Callable[[], Any]) -> Work:
            a = make()
            return partial(a.product, a)

        return {
            "put CSR": lambda: partial(client.matrix, self.host),
            "put shuffled COO": lambda: partial(client.matrix_from_coo, *self.entries(n, 7 * n), shape=(n, n)),
            "commit parts": lambda: self.parts().commit,
            "update": lambda: partial(self.a.update, self.host.data),
            "update from a buffer": self.shared_update,
            "read": lambda: self.a.to_scipy,
            "transpose": lambda: partial(self.a.copy().convert(format="csr").T.multiply, self.b),
            "convert": lambda: partial(self.a.copy().convert, format="ell"),
            "partition": lambda: partial(client.matrix, self.host, partition=True),
            "sum": lambda: partial(self.a.add, self.scattered(n, n)),
            "scale, shift, zero rows": lambda: lambda: self.a.copy().scale(2).shift(1).zero_rows(np.arange(n // 2), 1),
            "norm, diagnose": lambda: lambda: (self.a.norm(1), self.a.diagnose()),
            "product": lambda: squared(lambda: self.a),
            "product of dense rows": lambda: squared(self.dense_square),
            "galerkin": lambda: partial(self.a.galerkin, self.scattered(n, n)),
            "operand from another group": self.across_groups,
            "multiply 16 columns": lambda: partial(self.a.multiply, client.zeros((n, 16))),
            "batch of 60": lambda: partial(self.batch, self.a, self.b, client.zeros(n)),
            "auto": lambda: self.solve(self.a),
            "auto, arrow": lambda: self.solve(self.arrow()),
            "amg": with_preconditioner("amg"),
            "amg, arrow": lambda: self.solve(self.arrow(), preconditioner="amg"),
            "amg, aggregation": with_preconditioner("amg", parameters={"amg_method": "aggregation"}),
            "ilu0": with_preconditioner("ilu0"),
            "ilu0, short chains": lambda: self.solve(self.unchained(), preconditioner="ilu0"),
            "ilut": with_preconditioner("ilut"),
            "schwarz": with_preconditioner("schwarz"),
            "inner solves": with_preconditioner("schwarz", parameters=NESTED),
            "16 loads": lambda: self.solve(self.a, client.vector(np.ones((n, 16))), preconditioner="jacobi"),
            "direct": lambda: self.solve(self.a, method="direct"),
            "direct, large fronts": lambda: self.solve(
                self.scattered(n // 50, n // 5).shift(100), np.ones(n // 50), method="direct"
            ),
            "sets of values": self.value_sets,
            "list, status": lambda: lambda: (client.objects(), client.status()),
        }


def watch(heavy: Heavy, pipe: Any, pattern: str) -> None:
    worst = 0.0
    print(f"{'beside':28} {'which took':>10} {'solve':>8} {'put':>8}   (ms)")
    for name, prepare in {"nothing": lambda: partial(time.sleep, 0.3), **heavy.cases()}.items():
        if not re.search(pattern, name):
            continue
        note, start = "", time.perf_counter()
        try:
            work = prepare()
            pipe.send(True)
            pipe.recv()
            start = time.perf_counter()
            work()
        except sparsed.Error as error:
            note = f"  {str(error)[:70]}"
        seconds = time.perf_counter() - start
        pipe.send(True)
        solve, put = pipe.recv()
        worst = max(worst, solve, put)
        print(f"{name:28} {1e3 * seconds:10.0f} {1e3 * solve:8.1f} {1e3 * put:8.1f}{note}", flush=True)
    print(f"longest wait: {1e3 * worst:.1f} ms")


def time_deadlines(heavy: Heavy) -> None:
    heavy.patience = 0.05
    for name in ("amg", "ilu0", "inner solves", "direct"):
        work, start = heavy.cases()[name](), time.perf_counter()
        work()
        print(f"a deadline of 50 ms, {name}: the reply came after {1e3 * (time.perf_counter() - start):.0f} ms")


def time_sigterm(heavy: Heavy, daemon: Daemon) -> None:
    a = heavy.dense_square()

    def square() -> None:
        with contextlib.suppress(sparsed.Error):
            a.product(a)

    threading.Thread(target=square, daemon=True).start()
    time.sleep(0.1)
    start = time.perf_counter()
    daemon.stop()
    print(f"SIGTERM in a product: the daemon had ended after {1e3 * (time.perf_counter() - start):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=float, default=1e6, help="of the heavy client's matrix")
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--patience", type=float, default=3, help="the deadline of each heavy solve, in seconds")
    parser.add_argument("--only", default="", help="a regular expression for the names of the cases")
    options = parser.parse_args()
    with Daemon(options.ranks, "--log-level", "info", spread=False) as daemon:
        pipe, other_end = multiprocessing.Pipe()
        bystander = multiprocessing.get_context("spawn").Process(target=stand_by, args=(daemon.endpoint, other_end))
        bystander.daemon = True
        bystander.start()
        client = sparsed.connect(daemon.endpoint, timeout=600)
        heavy = Heavy(client, int(options.rows), options.patience)
        print(f"{client.backend}, {options.ranks} ranks, {heavy.rows} rows")
        watch(heavy, pipe, options.only)
        pipe.send(False)
        bystander.join()
        if re.search(options.only, "stopping"):
            time_deadlines(heavy)
            time_sigterm(heavy, daemon)


if __name__ == "__main__":
    main()
