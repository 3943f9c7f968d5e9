"""mumps_peer.py FOLDER NAME...: the seconds that MUMPS takes, through PETSc on one core, to analyse, factor and solve.

It is told the symmetry. A PETSc for real numbers leaves out the complex systems.
"""

import sys
import time
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from figures import print_figure
from petsc4py import PETSc


def measure(folder: Path, name: str) -> None:
    a, b = sp.load_npz(folder / f"{name}.npz"), np.load(folder / f"{name}_b.npy")
    if not np.can_cast(a.dtype, PETSc.ScalarType):
        print(name, "-", "-", sep="\t", flush=True)
        return
    matrix = PETSc.Mat().createAIJ(a.shape, csr=(a.indptr, a.indices, a.data))
    symmetric = abs(a - a.T).max() <= 1e-13 * abs(a).max()
    matrix.setOption(PETSc.Mat.Option.SYMMETRIC, symmetric)
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType("preonly")
    solver.pc.setType("cholesky" if symmetric else "lu")
    solver.pc.setFactorSolverType("mumps")
    x, start = matrix.createVecRight(), time.perf_counter()
    solver.solve(PETSc.Vec().createWithArray(b), x)
    seconds, residual = time.perf_counter() - start, np.linalg.norm(b - a @ x.array) / np.linalg.norm(b)
    print(name, f"{seconds:.2f}", f"{residual:.0e}", sep="\t", flush=True)
    if residual <= 1e-7:
        print_figure(f"size {folder.name} MUMPS", name, 1e3 * seconds)
    solver.destroy()


if __name__ == "__main__":
    PETSc.Options()["mat_mumps_icntl_14"] = 200  # per cent of extra workspace, for delayed pivots
    print("system", "MUMPS", "residual", sep="\t")
    for system in sys.argv[2:]:
        measure(Path(sys.argv[1]), system)
