"""A user's script for the daemon of $SPARSED_ENDPOINT. Frozen with the first release."""

import concurrent.futures

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

import sparsed

N = 40
A = scipy.sparse.diags([-1.0, 3.0, -1.0], [-1, 0, 1], shape=(N, N), format="csr")
X = 1 + np.arange(N) % 7 / 7
B = A @ X
METHODS = "auto cg minres gmres fgmres bicg bicgstab lsqr direct"
PRECONDITIONERS = "auto none jacobi block_jacobi chebyshev ilu0 ic0 iluk ilut banded schwarz lu amg"


def same(actual, expected):
    actual, expected = (m.toarray() if scipy.sparse.issparse(m) else np.asarray(m) for m in (actual, expected))
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-6)


def raised(kind, call):
    try:
        call()
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__} was raised")


def matrices(client, a):
    same(a @ X, B)
    same(X @ a, B)
    same(a.H @ (1j * np.c_[X, X]), 1j * np.c_[B, B])
    same(a.multiply(X, out=B.copy(), alpha=2, beta=-1), B)
    same((a @ a.T - 2 * a + a / 2 + -a).to_scipy(), A @ A - 2.5 * A)
    same(a.galerkin(A).to_scipy(), A @ A @ A)
    same(a.copy(format="ell").scale(2, left=X).shift(1).zero_rows([0], 5).diagonal(), [5, *(6 * X[1:] + 1)])
    same([a.norm(1), a.norm(np.inf), a.nnz, a.describe().rows], [5, 5, A.nnz, N])
    same(client.matrix(A).update(2 * A).update(A.data, add=True).to_scipy(), 3 * A)
    small = client.matrix_from_coo([1, 2, 2], [1, 2, 2], [1, 2, 3], (2, 2), base=1, dtype=np.float32)
    assert (small @ [1, 1]).dtype == np.float32
    same(small.read(), [[0, 1], [0, 1], [1, 5]])
    assembly = client.assembly((N, N))
    assembly.add_matrix(0, A)
    assembly.add(1, [0], [0], [1])
    same(assembly.commit().update([4], part=1).diagonal()[:2], [7, 3])


def vectors(client, a):
    x, y, shared = client.vector(X), client.zeros(N), client.shared_array(N)
    with client.batch():
        a.multiply(x, out=y)
        y += x
        y *= 2
    same(y / 2 - x, B)
    same([x.dot(x), x.norm() ** 2], X @ X)
    a.solve(a @ x, out=shared)
    same(shared, X)


def solves(a):
    same(sparsed.solve(A, B), X)
    for method in METHODS.split():
        same(a.solve(B, method=method, rtol=1e-10), X)
    for preconditioner in PRECONDITIONERS.split():
        same(a.solve(B, method="gmres", preconditioner=preconditioner, parameters={"restart": 40}), X)
    x, report = a.solver(method="cg", preconditioner="jacobi").solve(B, guess=0 * X, deadline=600, report=True)
    same(x, X)
    assert report.converged and report.reason == "converged" and report.columns[0].history[-1] <= 1e-8
    same(scipy.sparse.linalg.lsqr(a.as_linear_operator(), B, atol=1e-12, btol=1e-12)[0], X)
    error = raised(sparsed.NotSolvedError, lambda: a.solve(B, method="cg", preconditioner="none", max_iterations=2))
    assert error.x.shape == (N,) and error.report.reason == "max_iterations"
    assert raised(ValueError, lambda: a @ X[1:]).status == "invalid"


def names_and_jobs(client, a):
    a.name("compat-script")
    with sparsed.connect() as other:
        number = other.open_matrix("compat-script").submit(B, detached=True, key="compat-script").id
    jobs = [client.job(number), a.submit(B, progress=lambda info: None)]
    for job in concurrent.futures.as_completed(jobs):
        same(job.result(), X)
    jobs[0].forget()
    assert "compat-script" in client
    client.remove("compat-script")
    raised(sparsed.NotFoundError, lambda: client.open_matrix("compat-script"))


if __name__ == "__main__":
    with sparsed.connect(timeout=30) as connection:
        matrix = connection.matrix(A)
        matrices(connection, matrix)
        vectors(connection, matrix)
        solves(matrix)
        names_and_jobs(connection, matrix)
