"""Times the Matrix Market reader beside SciPy's on one thread. Run `make test-programs` first.

python tests/bench/reading.py [BUILD]
"""

from __future__ import annotations

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io
import scipy.io._fast_matrix_market
import scipy.sparse

ROWS, ENTRIES = 10**6, 4 * 10**6


def best_seconds(work: Callable[[], object], whose: int) -> float:
    def used() -> float:
        usage = resource.getrusage(whose)
        return usage.ru_utime + usage.ru_stime

    def once() -> float:
        start = used()
        work()
        return used() - start

    return min(once() for _ in range(5))


def write_files(folder: Path) -> None:
    random = np.random.default_rng(0)
    indices = np.sort(random.integers(0, ROWS, ENTRIES)), random.integers(0, ROWS, ENTRIES)
    real, whole = random.normal(size=ENTRIES), random.integers(-2, 7, ENTRIES) * 1.0
    for name, values, field in [("real", real, "real"), ("whole", whole, "real"), ("pattern", real, "pattern")]:
        scipy.io.mmwrite(folder / f"{name}.mtx", scipy.sparse.coo_array((values, indices), (ROWS, ROWS)), field=field)
    subprocess.run(["gzip", "-1", "--keep", folder / "real.mtx"], check=True)


def main() -> None:
    reader = Path(sys.argv[1] if len(sys.argv) > 1 else "build") / "tests" / "dump_file"
    scipy.io._fast_matrix_market.PARALLELISM = 1
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        for path in sorted(Path(folder).iterdir()):
            ours = partial(subprocess.check_output, [reader, "matrix", path, "quiet=1"])
            print(
                f"{path.name:12} {os.path.getsize(path) >> 20:4} MiB",
                f"sparsectl {best_seconds(ours, resource.RUSAGE_CHILDREN):.3f} s",
                f"SciPy {best_seconds(partial(scipy.io.mmread, path), resource.RUSAGE_SELF):.3f} s",
                sep="   ",
            )


if __name__ == "__main__":
    main()
