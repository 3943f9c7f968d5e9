"""cudss_peer.py LIBDIR FOLDER NAME...: the seconds that cuDSS 0.7 takes, from host arrays to x, through CuPy.

It is told the symmetry and has all the host's threads. It refines where the residual misses 1e-8, and starts again with
matching where it still misses 1e-7. Each run has a process of its own, and 40 seconds.
"""

import ctypes
import multiprocessing
import sys
import time
from ctypes import byref, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import scipy.sparse as sp

# From cudss.h and CUDA's library_types.h.
GENERAL, SYMMETRIC, DEFINITE = 0, 1, 3
FULL, UPPER = 0, 2
REAL, COMPLEX, INT32 = 1, 5, 10
ANALYSIS, FACTORISATION, SOLVE = 3, 4, 1008
USE_MATCHING, REFINEMENT_STEPS, FACTOR_ENTRIES = 3, 6, 1

KINDS = {GENERAL: "LU", SYMMETRIC: "LDL", DEFINITE: "LLT"}
INDEFINITE = {"vibration"}  # symmetric with a positive diagonal, but not definite
COLUMNS = "system rows kind cuDSS analysis factors again solve refinements entries residual"


class Cudss:
    """The library, with the objects of one system."""

    def __init__(self, folder: Path) -> None:
        self.library = ctypes.CDLL(str(folder / "libcudss.so.0"))
        self.handle, self.config, self.data, self.a, self.x, self.b = (c_void_p() for _ in range(6))
        self.call("Create", byref(self.handle))
        self.call("SetThreadingLayer", self.handle, bytes(folder / "libcudss_mtlayer_gomp.so.0"))
        self.call("ConfigCreate", byref(self.config))
        self.call("DataCreate", self.handle, byref(self.data))

    def call(self, function: str, *arguments: Any) -> None:
        status = getattr(self.library, "cudss" + function)(*arguments)
        if status:
            sys.exit(f"cudss{function} gave {status}")

    def configure(self, key: int, value: int) -> None:
        self.call("ConfigSet", self.config, key, byref(c_int(value)), c_size_t(4))

    def upload(self, a: Any, b: Any, kind: int) -> None:
        self.arrays = [cupy.asarray(array) for array in (a.indptr.astype("i4"), a.indices.astype("i4"), a.data, b)]
        self.solution = cupy.zeros_like(self.arrays[-1])
        offsets, columns, values, load, x = (c_void_p(array.data.ptr) for array in (*self.arrays, self.solution))
        rows, scalar = c_int64(len(b)), COMPLEX if a.dtype.kind == "c" else REAL
        layout = (INT32, scalar, kind, FULL if kind == GENERAL else UPPER, 0)
        self.call("MatrixCreateCsr", byref(self.a), rows, rows, c_int64(a.nnz), offsets, None, columns, values, *layout)
        for matrix, vector in ((self.x, x), (self.b, load)):
            self.call("MatrixCreateDn", byref(matrix), rows, c_int64(1), rows, vector, scalar, 0)

    def run(self, phase: int) -> float:
        start = time.perf_counter()
        self.call("Execute", self.handle, phase, self.config, self.data, self.a, self.x, self.b)
        cupy.cuda.Device().synchronize()
        return time.perf_counter() - start

    def factor_entries(self) -> int:
        entries = c_int64()
        self.call("DataGet", self.handle, self.data, FACTOR_ENTRIES, byref(entries), c_size_t(8), byref(c_size_t()))
        return entries.value


def kind_of(name: str, a: Any) -> int:
    if abs(a - a.T).max() > 1e-13 * abs(a).max():
        return GENERAL
    return DEFINITE if a.dtype.kind == "f" and a.diagonal().min() > 0 and name not in INDEFINITE else SYMMETRIC


def measure(library: Path, folder: Path, name: str, matching: bool) -> None:
    """Prints a row, and ends the process with a failure if the residual is too large."""
    a, b = sp.load_npz(folder / f"{name}.npz"), np.load(folder / f"{name}_b.npy")
    kind = GENERAL if matching else kind_of(name, a)
    given = a if kind == GENERAL else sp.triu(a, format="csr")
    cupy.ones((8, 8)) @ cupy.ones((8, 8))  # CUDA starts outside the timings
    solver = Cudss(library)
    solver.configure(USE_MATCHING, matching)

    def residual() -> float:
        return float(np.linalg.norm(b - a @ solver.solution.get()) / np.linalg.norm(b))

    start = time.perf_counter()
    solver.upload(given, b, kind)
    analysis, factors, _ = (solver.run(phase) for phase in (ANALYSIS, FACTORISATION, SOLVE))
    total = time.perf_counter() - start
    steps = 0 if residual() <= 1e-8 else 3
    if steps:
        solver.configure(REFINEMENT_STEPS, steps)
        total += solver.run(SOLVE)
    reached, entries = residual(), solver.factor_entries()
    seconds = (f"{taken:.3f}" for taken in (total, analysis, factors, solver.run(FACTORISATION), solver.run(SOLVE)))
    print(name, len(b), KINDS[kind] + "+matching" * matching, *seconds, steps, entries, f"{reached:.0e}", sep="\t")
    sys.exit(not reached <= 1e-7)


def settles(library: Path, folder: Path, name: str, matching: bool) -> bool:
    """Whether a run succeeded, or took so long that another is pointless."""
    process = multiprocessing.get_context("spawn").Process(target=measure, args=(library, folder, name, matching))
    process.start()
    process.join(40)
    if process.exitcode is None:
        process.kill()
        process.join()
        print(name, "took over 40 seconds", sep="\t", flush=True)
        return True
    return process.exitcode == 0


if __name__ == "__main__":
    print(*COLUMNS.split(), sep="\t", flush=True)
    for system in sys.argv[3:]:
        if not settles(Path(sys.argv[1]), Path(sys.argv[2]), system, matching=False):
            settles(Path(sys.argv[1]), Path(sys.argv[2]), system, matching=True)
