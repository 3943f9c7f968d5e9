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
from figures import print_figure

import sparsed

COLUMNS = ("system", "rows", "entries", "verdict", "first", "second load", "new values", "residual", "attempts")
RIGHT_RESIDUAL = 1e-7  # as for the peers; rounding keeps the stiffest systems above 1e-8


def solve_thrice(
    client: sparsed.Client, a: Any, b: Any, options: dict[str, Any]
) -> tuple[bool, Any, list[Any], list[float]]:
    """Whether all succeeded, the first x, and each solve's report and seconds. A slow first solve is the only one."""
    marks, reports, x = [time.perf_counter()], [], None

    def solve(matrix: Any, load: Any) -> Any:
        answer, report = matrix.solve(load, report=True, **options)
        marks.append(time.perf_counter())
        reports.append(report)
        return answer

    try:
        with client.matrix(a) as matrix:
            x = solve(matrix, b)
            if marks[1] - marks[0] < options["deadline"] / 4:
                solve(matrix, 2 * b)
                solve(matrix.update(a.data * 1.5), b)
    except sparsed.Error as error:
        print(error, file=sys.stderr)
        marks.append(time.perf_counter())
        reports.append(getattr(error, "report", None))
        return False, getattr(error, "x", x), reports, list(np.diff(marks))
    return True, x, reports, list(np.diff(marks))


def print_figures(label: str, name: str, reports: list[Any], seconds: float) -> None:
    first = reports[0]
    solved_by = "direct" if first.preconditioner == "lu" else f"{first.method} + {first.preconditioner}"
    print_figure(label, name, 1e3 * seconds, solved_by)
    print_figure(f"{label} entries", name, first.details.get("factor_entries", 0))
    if reports[1:]:
        print_figure(f"{label} solve", name, 1e3 * reports[1].solve_seconds)
        print_figure(f"{label} set-up again", name, 1e3 * reports[2].setup_seconds)


def measure(client: sparsed.Client, folder: Path, name: str, options: dict[str, Any]) -> bool:
    a, b = generator.read(folder, name)
    solved, x, reports, seconds = solve_thrice(client, a, b, options)
    residual = np.inf if x is None else np.linalg.norm(b - a @ x) / np.linalg.norm(b)
    times = [f"{taken:.2f}" for taken in seconds] + ["-"] * (3 - len(seconds))
    tried = reports[0].attempts if reports[0] else []
    attempts = [f"{t.method}+{t.preconditioner}:{t.iterations}:{t.reason}" for t in tried]
    verdict = "solved" if solved else "FAILED"
    print(name, a.shape[0], a.nnz, verdict, *times, f"{residual:.0e}", " ".join(attempts), sep="\t", flush=True)
    if solved and residual <= RIGHT_RESIDUAL:
        print_figures(f"size {folder.name} {options['method']}", name, reports, seconds[0])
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
        factored = [name for name in names if name not in generator.TOO_MUCH_FILL]
        subprocess.run([given.mumps / "bin/python", here / "mumps_peer.py", folder, *factored], check=True)
    if given.cudss:
        subprocess.run([sys.executable, here / "cudss_peer.py", given.cudss, folder, *names], check=True)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
