"""A petsc4py program that knows nothing of sparsed. It solves each case, and prints what it saw as one JSON object."""

import json
import os
import tempfile

import numpy as np
import scipy.sparse as sp
from petsc4py import PETSc

WORLD = PETSc.COMM_WORLD
COMPLEX = np.issubdtype(PETSc.ScalarType, np.complexfloating)
CASES = {}


def case(function):
    CASES[function.__name__] = function


def grid(n=12, drift=0.0):
    line = sp.diags([-1.0 - drift, 2.0 + drift, -1.0], [-1, 0, 1], (n, n))
    return sp.kronsum(line, line, "csr") * (1 + 0.5j * drift if COMPLEX else 1)


def petsc(matrix, block=1):
    a = PETSc.Mat().createAIJ(matrix.shape, bsize=block, nnz=(40, 40))
    first, end = a.getOwnershipRange()
    own = sp.csr_matrix(matrix, dtype=PETSc.ScalarType)[first:end]
    a.setValuesCSR(own.indptr.astype(PETSc.IntType), own.indices.astype(PETSc.IntType), own.data)
    a.assemble()
    return a


def filled(vector, values):
    vector.array[:] = values[slice(*vector.getOwnershipRange())]
    return vector


def whole(vector):
    scatter, everything = PETSc.Scatter.toAll(vector)
    scatter.scatter(vector, everything)
    return [*everything.array.real, *everything.array.imag]


def description(ksp):
    with tempfile.NamedTemporaryFile("r") as file:
        viewer = PETSc.Viewer().createASCII(file.name if WORLD.rank == 0 else os.devnull, "w")
        ksp.view(viewer)
        viewer.destroy()
        return file.read()


def solver(a, prefix=None, rtol=1e-12, **tolerances):
    ksp = PETSc.KSP().create()
    ksp.setOptionsPrefix(prefix)
    ksp.setOperators(a)
    ksp.getPC().setType("jacobi")
    ksp.setTolerances(rtol, **tolerances)
    ksp.setFromOptions()
    return ksp


def solve(ksp, b=None, x=None, transposed=False):
    right, left = ksp.getOperators()[0].createVecs()
    b = filled(left, np.sin(np.arange(left.size)) if b is None else b)
    x = right if x is None else filled(right, x)
    ksp.setConvergenceHistory(reset=True)
    (ksp.solveTranspose if transposed else ksp.solve)(b, x)
    return {
        "x": whole(x),
        "reason": ksp.getConvergedReason(),
        "iterations": ksp.getIterationNumber(),
        "residual": ksp.getResidualNorm(),
        "history": ksp.getConvergenceHistory().tolist(),
        "view": description(ksp),
    }


def checked(ksp):
    """For a matrix whose numbering depends on the ranks, with the residual as PETSc finds it."""
    a = ksp.getOperators()[0]
    x, b = a.createVecs()
    b.set(1)
    ksp.solve(b, x)
    return {"x": [x.norm()], "error": (a * x - b).norm() / b.norm()}


def refusal(ksp):
    try:
        return solve(ksp)
    except PETSc.Error as error:
        return {"error": str(error)}


@case
def changes():
    """The same matrix, its transpose, new values, another Mat with the same pattern, and a new pattern."""
    a = petsc(grid(drift=1))
    ksp = solver(a)
    results = [solve(ksp), solve(ksp), solve(ksp, transposed=True)]
    a.shift(1)
    results.append(solve(ksp))
    for other in (grid(drift=2), grid(drift=2) + sp.eye(144, k=5)):
        ksp.setOperators(petsc(other))
        results.append(solve(ksp))
    return results


@case
def kinds():
    a = sp.kron(grid(6), [[2, 1], [1, 2]], "csr")
    results = []
    for kind in ("baij", "sbaij", "dense"):
        symmetric = petsc(a, 2)
        symmetric.setOption(PETSc.Mat.Option.SYMMETRIC, True)
        results.append(solve(solver(symmetric.convert(kind))))
    return results


@case
def nest():
    """The second solve follows a change of one block, of which the nest is not told."""
    block, coupling = petsc(grid()), petsc(sp.eye(144) / 50)
    ksp = solver(PETSc.Mat().createNest([[block, coupling], [coupling, petsc(grid(drift=1))]]))
    ksp.getPC().setType("none")
    first = checked(ksp)
    block.scale(3)
    return [first, checked(ksp)]


@case
def null_spaces():
    """Two grids without a boundary. Their constants are given as the constant and one further vector."""
    free = grid(8) - sp.diags(grid(8) @ np.ones(64))
    a = petsc(sp.block_diag([free, 2 * free]))
    vector = filled(a.createVecRight(), np.repeat([1, -1], 64) / np.sqrt(128))
    space = PETSc.NullSpace().create(constant=True, vectors=[vector])
    a.setNullSpace(space)
    a.setTransposeNullSpace(space)
    ksp = solver(a)
    return [solve(ksp), solve(ksp)]


@case
def near_null():
    a = petsc(sp.kron(grid(40), sp.eye(2)), 2)
    without = solve(solver(a, "multigrid_"))
    vectors = [filled(a.createVecRight(), np.tile(unit, 1600) / 40) for unit in ([1, 0], [0, 1])]
    vectors.append(filled(a.createVecRight(), np.repeat(np.resize([1, -1], 1600), 2) / np.sqrt(3200)))
    a.setNearNullSpace(PETSc.NullSpace().create(vectors=vectors))
    return [without, solve(solver(a, "multigrid_"))]


@case
def blocks():
    small, large = petsc(sp.kron(sp.eye(30), [[3, 1, 2], [0, 4, 1], [1, 1, 5]]), 3), petsc(grid(), 36)
    return [solve(solver(small, "blocks_")), solve(solver(large, "multigrid_"))]


@case
def direct():
    ksp = solver(petsc(grid(30, drift=1)), rtol=1e-5)
    ksp.getPC().setType("lu")
    return [solve(ksp)]


@case
def newton():
    snes, linear = PETSc.SNES().create(), petsc(grid())
    x, residual = linear.createVecs()

    def function(_, u, f):
        linear.mult(u, f)
        f.axpy(1, u * u * u - 1)

    def jacobian(_, u, j, __):
        linear.copy(j)
        j.setDiagonal(u * u * 3, PETSc.InsertMode.ADD_VALUES)

    snes.setFunction(function, residual)
    snes.setJacobian(jacobian, linear.copy())
    snes.setTolerances(rtol=1e-12)
    snes.setFromOptions()
    snes.solve(None, x)
    return [{"x": whole(x), "reason": snes.getConvergedReason(), "view": description(snes.getKSP())}]


@case
def stops():
    """By rtol, by atol, by the limit of iterations, at once from a good guess, and by a NaN in b and in A."""
    a = petsc(grid(20))
    results = [solve(solver(a, "cg_", *limits, max_it=most)) for limits, most in [([1e-4], 500), ([1e-12], 7)]]
    results.append(solve(solver(a, "cg_", 0, atol=1e-3)))
    ksp = solver(a, "cg_", 1e-3)
    ksp.setInitialGuessNonzero(True)
    results.append(solve(ksp, x=np.array(results[0]["x"][:400])))
    results.append(solve(solver(a, "cg_"), b=np.where(np.arange(400) == 399, np.nan, 1)))
    results.append(solve(solver(petsc(grid(20) + sp.diags([np.where(np.arange(400) == 399, np.nan, 0)], [0])), "cg_")))
    return results


@case
def reuse():
    a = petsc(grid(20))
    ksp = solver(a, "multigrid_")
    solve(ksp)
    a.shift(0.1)
    ksp.getPC().setReusePreconditioner(True)
    return [solve(ksp)]


@case
def refusals():
    a = petsc(grid())
    shell = PETSc.Mat().createPython(a.getSizes(), type("Shell", (), {"mult": lambda _, m, x, y: a.mult(x, y)})())
    shell.setUp()
    outer = solver(a, "outer_")
    outer.setOperators(shell, a)
    plain = solver(shell)
    plain.getPC().setType("none")
    return [refusal(plain), refusal(solver(a, "wrong_")), solve(outer)]


PETSc.Sys.Print(json.dumps({name: function() for name, function in CASES.items()}))
