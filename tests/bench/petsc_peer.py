"""Times PETSc and hypre on the CPU rows. Run it under the mpiexec of an environment that has petsc4py and SciPy.

mpiexec -n 2 python petsc_peer.py WORKLOAD MEASURE...

The measure plugin needs PETSC_OPTIONS="-dll_append .../libsparsed-petsc.so".
"""

import sys
import time

import numpy as np
import scipy.sparse as sp
from petsc4py import PETSc

WORLD = PETSc.COMM_WORLD
BOOMERAMG = {
    "pc_type": "hypre",
    "pc_hypre_boomeramg_coarsen_type": "PMIS",
    "pc_hypre_boomeramg_interp_type": "ext+i",
    "pc_hypre_boomeramg_P_max": 4,
}


def figure(measure, workload, value, remark=""):
    PETSc.Sys.Print(f"figure\tpetsc {measure}\t{workload}\t{value:.5g}\t{remark}", flush=True)


def timed(call, repeats=1):
    """The median milliseconds of a call."""
    times = []
    for _ in range(repeats):
        WORLD.barrier()
        began = time.perf_counter()
        call()
        WORLD.barrier()
        times.append(1e3 * (time.perf_counter() - began))
    return float(np.median(times))


def own_range(count):
    return count * WORLD.rank // WORLD.size, count * (WORLD.rank + 1) // WORLD.size


def conductivity(i, j, k):
    blocks = [(axis // 8).astype(np.uint32) * np.uint32(m) for axis, m in ((i, 73856093), (j, 19349663), (k, 83492791))]
    return 10.0 ** (4 * ((blocks[0] ^ blocks[1] ^ blocks[2]) % 1000) / 1000)


def stencil(workload, varied=False):
    """This rank's rows of jump7:N, poisson7:N or poisson27:N."""
    kind, n = workload.split(":")[0], int(workload.split(":")[1])
    assert kind in ("jump7", "poisson7", "poisson27"), workload
    row = np.arange(*own_range(n**3))
    i, j, k = row % n, row // n % n, row // n**2
    steps = [(a, b, c) for c in (-1, 0, 1) for b in (-1, 0, 1) for a in (-1, 0, 1) if (a, b, c) != (0, 0, 0)]
    diagonal, parts, own = np.zeros(len(row)), [], conductivity(i, j, k)
    for a, b, c in steps if kind == "poisson27" else [step for step in steps if sum(map(abs, step)) == 1]:
        inside = (np.minimum(np.minimum(i + a, j + b), k + c) >= 0) & (np.maximum(np.maximum(i + a, j + b), k + c) < n)
        other = np.where(inside, conductivity(i + a, j + b, k + c), own)
        weight = 2 * own * other / (own + other) if kind == "jump7" else np.ones(len(row))
        diagonal += weight
        parts.append((-weight[inside], row[inside] - row[0], row[inside] + a + n * (b + n * c)))
    values, rows, columns = map(np.concatenate, zip(*parts, (diagonal, row - row[0], row), strict=True))
    local = sp.csr_matrix((values, (rows, columns)), shape=(len(row), n**3))
    if varied:
        local.data *= 1 + np.arange(local.nnz) % 97 / 1000
    return PETSc.Mat().createAIJ(((len(row), n**3),) * 2, csr=(local.indptr, local.indices, local.data))


def multiply(workload):
    a = stencil(workload, varied=True)
    x, y = a.createVecs()
    x.set(1)
    a.mult(x, y)
    figure("multiply", workload, timed(lambda: a.mult(x, y), 21), "aij")


def solve(workload, name, options):
    a = stencil(workload)
    x, b = a.createVecs()
    b.set(1)
    ksp = PETSc.KSP().create()
    ksp.setOptionsPrefix(name + "_")
    for key, value in {"ksp_type": "cg", "ksp_rtol": 1e-8, "ksp_norm_type": "unpreconditioned", **options}.items():
        PETSc.Options().setValue(f"{name}_{key}", value)
    ksp.setOperators(a)
    ksp.setFromOptions()
    setup, solving = timed(ksp.setUp), timed(lambda: ksp.solve(b, x))
    residual = (b - a * x).norm() / b.norm()
    assert residual < 2e-8, residual
    figure(name, workload, setup + solving, f"{setup:.0f} + {solving:.0f} ms, {ksp.getIterationNumber()} iterations")


def assembly(workload):
    """Each rank brings its own share of the elements."""
    n = int(workload.split(":")[1])
    element = np.arange(*own_range((n - 1) ** 3), dtype=np.int32)
    first = element % (n - 1) + n * (element // (n - 1) % (n - 1) + n * (element // (n - 1) ** 2))
    corners = np.array([a + n * (b + n * c) for c in (0, 1) for b in (0, 1) for a in (0, 1)], dtype=np.int32)
    nodes = first[:, None] + corners
    rows, columns = np.repeat(nodes, 8, axis=1).ravel(), np.tile(nodes, 8).ravel()
    values, times = np.ones(len(rows)), []
    for _ in range(3):
        a = PETSc.Mat().createAIJ((n**3, n**3))
        indices = rows.copy(), columns.copy()
        times.append(timed(lambda a=a, indices=indices: (a.setPreallocationCOO(*indices), a.setValuesCOO(values))))
    figure("assembly pattern", workload, float(np.median(times)), "with the first values")
    figure("assembly values", workload, timed(lambda: a.setValuesCOO(values), 11))


MEASURES = {
    "multiply": multiply,
    "assembly": assembly,
    "jacobi": lambda workload: solve(workload, "jacobi", {"pc_type": "jacobi"}),
    "boomeramg": lambda workload: solve(workload, "boomeramg", BOOMERAMG),
    "plugin": lambda workload: solve(workload, "plugin", {"ksp_type": "sparsed"}),
    "gamg": lambda workload: solve(workload, "gamg", {"pc_type": "gamg"}),
}

if __name__ == "__main__":
    PETSc.Sys.Print("peer\tPETSc {}.{}.{}".format(*PETSc.Sys.getVersion()))
    for measure in sys.argv[2:]:
        MEASURES[measure](sys.argv[1])
