"""Preconditioners as operators, their adjoints, and transposed solves on the set-up of the matrix itself."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import sparsed
from problems import assert_close, assert_solves, dense, laplacian, tridiagonal

SIDE = 18
N = SIDE * SIDE


def flow(dtype=np.float64):
    """Unsymmetric, and in no scaling symmetric."""
    wind = scipy.sparse.diags([np.sin(np.arange(N - 1.0)) / 3], [1]) * (1 + 1j if dtype == np.complex128 else 1)
    return (laplacian(SIDE) + wind + (0.2j * scipy.sparse.identity(N) if dtype == np.complex128 else 0)).tocsr()


def saddle(dtype=np.float64):
    divergence = scipy.sparse.kron(scipy.sparse.identity(N // 4), [[1, -1, 0.5, 0]])
    return scipy.sparse.bmat([[flow(dtype), divergence.T], [divergence * (1.5 + 0 * flow(dtype)[0, 0]), None]]).tocsr()


def held():
    """Symmetric but for rows of the identity."""
    matrix = laplacian(SIDE).tolil()
    matrix[:SIDE] = scipy.sparse.identity(N).tolil()[:SIDE]
    return matrix.tocsr()


def in_wild_units():
    """Its rows are weighed for the preconditioner, and its sign is turned."""
    return -(scipy.sparse.diags(10.0 ** (np.arange(N) % 7)) @ flow()).tocsr()


FULL = "amg_precision=full,amg_coarsest=20"
TWO_FIELDS = {"block_size": 2}
CASES = {
    "amg": (flow(), "amg", {"parameters": FULL}),
    "amg complex": (flow(np.complex128), "amg", {"parameters": FULL + ",amg_cycle=w"}),
    "amg held": (held(), "amg", {"parameters": FULL}),
    "amg definite": (laplacian(SIDE), "amg", {"parameters": FULL}),
    "amg weighed": (in_wild_units(), "amg", {"parameters": FULL}),
    "schur": (saddle(), "schur", {"parameters": FULL}),
    "commutator": (saddle(np.complex128), "schur", {"parameters": FULL + ",schur=commutator"}),
    "split": (flow(np.complex128), "split", {"parameters": FULL, **TWO_FIELDS}),
    "split additive": (flow(), "split", {"parameters": FULL + ",split=additive", **TWO_FIELDS}),
    "split schur": (saddle(), "split", {"parameters": FULL, "fields": np.arange(N + N // 4) // N}),
    "two stages": (flow(), "split", {"parameters": FULL + ",split=two_stage", **TWO_FIELDS}),
    "schwarz": (flow(np.complex128), "schwarz", {"parameters": FULL + ",sub.pc=amg"}),
    "ilu0": (flow(np.complex128), "ilu0", {}),
    "lu": (flow(np.complex128), "lu", {}),
    "chebyshev": (flow(np.complex128), "chebyshev", {}),
    "jacobi": (flow(np.complex128), "jacobi", {}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_adjoint_is_that_of_the_operator(any_client, case):
    matrix, name, options = CASES[case]
    a = any_client.matrix(matrix)
    m, (u, v) = a.preconditioner(name, **options), (dense((a.shape[0], 2), a.dtype, seed) for seed in (1, 2))
    assert_close(m.rmatmat(v).conj().T @ u, v.conj().T @ m.matmat(u), factor=1e4)
    x = a.solve(u[:, 0], method="bicg", preconditioner=name, **options)
    assert_solves(matrix, x, u[:, 0])


@pytest.mark.parametrize("case", ["amg complex", "amg definite", "amg weighed", "commutator", "split", "ilu0", "lu"])
def test_a_transposed_solve_uses_the_same_set_up(any_client, case):
    matrix, name, options = CASES[case]
    a, b = any_client.matrix(matrix), dense(matrix.shape[0], matrix.dtype)
    for scale, reused in ((1, "nothing"), (2, "nothing" if name == "schur" else "pattern")):
        forward = a.update(scale * matrix).solve(b, preconditioner=name, report=True, **options)[1]
        assert forward.reused == reused
        for operator, exact in ((a.H, matrix.conj().T), (a.T, matrix.T)):
            x, report = operator.solve(b, preconditioner=name, report=True, **options)
            assert (report.reused, len(report.attempts)) == ("all", 1)
            assert report.iterations <= 2 * forward.iterations + 5
            assert_close(scale * x, scipy.sparse.linalg.spsolve(exact.tocsc(), b), factor=1e10)


def test_a_factored_coarsest_level_has_its_adjoint(client):
    n = 60 * 60
    a = client.matrix(laplacian(60) + scipy.sparse.diags([np.sin(np.arange(n - 1.0)) / 3], [1]))
    options = {"preconditioner": "amg", "parameters": "amg_precision=full,amg_coarsest=3000"}
    m, u, v = a.preconditioner(**options), dense(n, seed=1), dense(n, seed=2)
    assert a.solve(u, report=True, **options)[1].details["coarsest_factored"]
    assert_close(m.rmatvec(v) @ u, v @ m.matvec(u), factor=1e4)


@pytest.mark.parametrize("storage", [{}, {"partition": True}])
def test_it_stands_for_the_inverse_of_the_matrix_as_sent(any_client, storage):
    matrix, r = in_wild_units(), dense((N, 20), np.complex128)
    a = any_client.matrix(matrix, **storage)
    assert_close(a.preconditioner("jacobi") @ r, r / matrix.diagonal()[:, None])
    assert_close(a.preconditioner("none") @ r, r)
    assert_close(a.preconditioner("lu") @ r, np.linalg.solve(matrix.toarray(), r), factor=1e4)
    assert_close(a.T.preconditioner("lu") @ r, np.linalg.solve(matrix.T.toarray(), r), factor=1e4)


def test_blocks_of_any_size_and_resident_vectors(client):
    solver = client.matrix(tridiagonal(600_000, 4.0)).solver(preconditioner="jacobi")
    r = dense(600_000)
    assert np.array_equal(solver.precondition(r), r / 4)
    assert np.array_equal(solver.precondition(client.vector(r), adjoint=True).read(), r / 4)
    m = client.matrix(tridiagonal(3, 4.0)).preconditioner("jacobi")
    for columns in (0, 1100):
        assert np.array_equal(m.matmat(np.ones((3, columns))), np.full((3, columns), 0.25))


def test_eigenvalues_with_multigrid_and_factors(any_client):
    matrix = laplacian(40)
    a, line = any_client.matrix(matrix), 2 - 2 * np.cos(np.pi * np.arange(1, 41) / 41)
    exact = np.sort(np.add.outer(line, line), axis=None)
    found, _ = scipy.sparse.linalg.lobpcg(
        matrix, dense((1600, 4)), M=a.preconditioner("amg"), largest=False, tol=1e-7, maxiter=30
    )
    assert np.allclose(found, exact[:4], rtol=1e-9)
    inverse = a.copy().shift(-0.1).preconditioner("lu")
    found = scipy.sparse.linalg.eigsh(matrix, 1, sigma=0.1, OPinv=inverse, return_eigenvectors=False)
    assert np.allclose(found, exact[abs(exact - 0.1).argmin()], rtol=1e-9)


def test_refusals(client):
    with pytest.raises(sparsed.InvalidError, match="square"):
        client.matrix(np.ones((3, 2))).preconditioner()
    with pytest.raises(sparsed.NotSolvedError, match="diagonal is zero in row 0"):
        client.matrix([[0, 1], [1, 0]]).preconditioner("chebyshev")
    nonlinear = client.matrix(flow()).preconditioner("schwarz", parameters="sub.method=gmres")
    assert_solves(flow(), nonlinear @ np.ones(N), np.ones(N), rtol=0.1)
    with pytest.raises(sparsed.InvalidError, match="no transpose"):
        nonlinear.rmatvec(np.ones(N))


def test_borrowed_factors_give_the_transposes_determinant(client):
    matrix = flow(np.complex128)[:30, :30]
    a, b = client.matrix(matrix), dense(30, np.complex128)
    for operator, exact in ((a, matrix), (a.H, matrix.conj().T), (a.T, matrix.T)):
        report = operator.solve(b, report=True)[1]
        assert report.reused == ("nothing" if operator is a else "all")
        assert np.allclose([report.determinant_sign, report.log_determinant], np.linalg.slogdet(exact.toarray()))
