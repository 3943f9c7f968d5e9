"""Times small solves from Python beside SciPy: a further load on one matrix, and 1,000 sets of values on one pattern.

Usage: small_solves.py [BACKEND]. It starts the daemon of $SPARSED_BUILD, or of build/.
"""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "client/python")]

import sparsed  # noqa: E402
from python.problems import laplacian  # noqa: E402
from support import Daemon  # noqa: E402

SETS, SAMPLED_SETS = 1000, 100


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def print_row(what: str, ours: float, peer: str, theirs: float, error: float, note: str) -> None:
    print(
        f"{what}: {1e3 * ours:.3f} ms; {peer} {1e3 * theirs:.3f} ms, {theirs / ours:.2f} times ours; "
        f"the answers differ by {error:.0e}; {note}"
    )


def difference(x: Any, expected: Any) -> float:
    return float(np.abs(x - expected).max() / np.abs(expected).max())


def further_load(client: sparsed.Client) -> None:
    matrix, b = laplacian(100), np.random.default_rng(0).standard_normal(10_000)
    a, factors = client.matrix(matrix), scipy.sparse.linalg.splu(matrix.tocsc())
    a.solve(np.ones(10_000))
    ours, theirs = median_seconds(lambda: a.solve(b), 200), median_seconds(lambda: factors.solve(b), 200)
    x, report = a.solve(b, report=True)
    note = (
        f"{report.method} with {report.preconditioner}, {report.iterations} iterations, "
        f"{1e3 * (report.setup_seconds + report.solve_seconds):.3f} ms in the solver"
    )
    print_row("A further load, 10,000 rows", ours, "splu", theirs, difference(x, factors.solve(b)), note)


def sets_of_values(client: sparsed.Client) -> None:
    """The sets are unsymmetric. SciPy's loop is timed on a tenth of them."""
    pattern, random = laplacian(50), np.random.default_rng(1)
    on_diagonal = pattern.tocoo().row == pattern.indices
    values = (pattern.data * (1 + 0.2 * on_diagonal + 0.2 * random.random((SETS, pattern.nnz)))).T
    b = random.standard_normal(2500)
    start = time.perf_counter()
    expected = [
        scipy.sparse.linalg.spsolve(scipy.sparse.csr_matrix((v, pattern.indices, pattern.indptr)), b)
        for v in values.T[:SAMPLED_SETS]
    ]
    theirs = (time.perf_counter() - start) * SETS / SAMPLED_SETS

    def measure(layout: str, given: Any, repeats: int) -> None:
        a, results = client.matrix(pattern), []
        ours = median_seconds(lambda: results.append(a.solve(b, values=given, report=True)), repeats)
        x, report = results[-1]
        note = (
            f"{1e3 * report.setup_seconds:.0f} ms to factor and {1e3 * report.solve_seconds:.0f} to solve, "
            f"{report.batch_columns} at a time, {report.details['sets_solved_alone']} alone"
        )
        error = difference(x[:, :SAMPLED_SETS], np.column_stack(expected))
        print_row(f"1,000 sets, 2,500 rows, {layout}", ours, "a loop over spsolve", theirs, error, note)

    measure("column-major", values, 3)
    measure("row-major", np.ascontiguousarray(values), 1)


def main() -> None:
    backend = sys.argv[1] if sys.argv[1:] else "auto"
    with Daemon(backend=backend, spread=False) as daemon, sparsed.connect(daemon.endpoint) as client:
        print(f"On {client.backend}")
        further_load(client)
        sets_of_values(client)


if __name__ == "__main__":
    main()
