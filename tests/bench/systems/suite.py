"""Times sparsed on the systems of generator.py, which it writes on first use, and judges each residual with SciPy.

A row gives the seconds from the client's arrays to x, then those for a second load, and for new values.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import generator
import numpy as np
import scipy.sparse as sp

import sparsed

COLUMNS = ("system", "rows", "entries", "verdict", "first", "second load", "new values", "residual", "attempts")


def solve_thrice(client: sparsed.Client, a: Any, b: Any, options: dict[str, Any]) -> tuple[bool, Any, Any, list[float]]:
    """Whether all succeeded, the first x and report, and the seconds. A slow first solve is the only one."""
    marks, x, report = [time.perf_counter()], None, None
    try:
        with client.matrix(a) as matrix:
            x, report = matrix.solve(b, report=True, **options)
            marks.append(time.perf_counter())
            if marks[1] - marks[0] < options["deadline"] / 4:
                matrix.solve(2 * b, **options)
                marks.append(time.perf_counter())
                matrix.update(a.data * 1.5).solve(b, **options)
                marks.append(time.perf_counter())
    except sparsed.Error as error:
        print(error, file=sys.stderr)
        marks.append(time.perf_counter())
        return False, getattr(error, "x", x), getattr(error, "report", report), list(np.diff(marks))
    return True, x, report, list(np.diff(marks))


def measure(client: sparsed.Client, folder: Path, name: str, options: dict[str, Any]) -> bool:
    a, b = generator.read(folder, name)
    solved, x, report, seconds = solve_thrice(client, a, b, options)
    residual = np.inf if x is None else np.linalg.norm(b - a @ x) / np.linalg.norm(b)
    times = [f"{taken:.2f}" for taken in seconds] + ["-"] * (3 - len(seconds))
    attempts = [f"{t.method}+{t.preconditioner}:{t.iterations}:{t.reason}" for t in report.attempts] if report else []
    verdict = "solved" if solved else "FAILED"
    print(name, a.shape[0], a.nnz, verdict, *times, f"{residual:.0e}", " ".join(attempts), sep="\t", flush=True)
    return solved


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", type=generator.known_name, help="by default all")
    parser.add_argument("--size", type=int, choices=range(3), default=1)
    parser.add_argument("--folder", type=Path, default=Path("build/systems"), help="keeps a folder for each size")
    parser.add_argument("--deadline", type=float, default=120, help="seconds for one solve")
    parser.add_argument("--ranks", type=int)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--pc", default="auto")
    parser.add_argument("--param", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--rtol", type=float)
    parser.add_argument("--mumps", type=Path, metavar="ENV", help="also time MUMPS, in an environment with petsc4py")
    parser.add_argument("--cudss", type=Path, metavar="LIBDIR", help="also time cuDSS, which needs CuPy")
    return parser.parse_args()


def main() -> int:
    given = parse()
    names, folder, here = (
        given.names or sorted(generator.PROBLEMS),
        given.folder / str(given.size),
        Path(__file__).parent,
    )
    options = {"method": given.method, "preconditioner": given.pc, "parameters": ",".join(given.param)}
    options.update(rtol=given.rtol, deadline=given.deadline)

    generator.write_all(folder, given.size, [name for name in names if not (folder / f"{name}.npz").exists()])
    print(*COLUMNS, sep="\t", flush=True)
    with sparsed.start(ranks=given.ranks) as client:
        client.matrix(sp.identity(3, format="csr")).solve(np.ones(3))  # the back end starts outside the timings
        failed = sum(not measure(client, folder, name, options) for name in names)
    if given.mumps:
        subprocess.run([given.mumps / "bin/python", here / "mumps_peer.py", folder, *names], check=True)
    if given.cudss:
        subprocess.run([sys.executable, here / "cudss_peer.py", given.cudss, folder, *names], check=True)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
