"""A user's script for the daemon of $SPARSED_ENDPOINT, with what the second release added. Frozen with it."""

import pickle

import numpy as np
import scipy.sparse

import sparsed
import sparsed.linalg

N = 40
A = scipy.sparse.diags([-1.0, 3.0, -2.0], [-1, 0, 1], shape=(N, N), format="csr")
T = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(N, N), format="csr")
X = 1 + np.arange(N) % 7 / 7
B = A @ X


def same(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-6)


def solve(client):
    a = client.matrix(A)
    x, report = a.solve(B, values=2 * A.data, report=True)
    same(x, X / 2)
    assert report.error_estimate <= 1e-6
    same(a.solve(B, values=np.outer(A.data, [1, 4])), np.outer(X, [1, 0.25]))
    same(a.solve(B, preconditioner="schwarz", parameters={"sub.pc": "lu"}), X)
    same(a.solve(B, preconditioner="split", fields=np.arange(N) % 2, parameters="split=multiplicative"), X)
    same(a.solve(B, parameters="stop=residual,solves=10"), X)
    same(a.preconditioner("lu") @ B, X)
    same(a.preconditioner("lu").H @ (A.T @ X), X)
    same(a.update(T.tocoo()).solve(T @ X), X)
    assert tuple(a.solve(B, method="direct", report=True)[1].inertia) == (N, 0, 0)


def share_work(client):
    a = pickle.loads(pickle.dumps(client.matrix(A).name("frozen")))
    a.submit(B, detached=True, key="frozen")
    same(client.job("frozen").result(), X)
    client.job("frozen").forget()
    client.remove("frozen")


def stand_in_for_scipy():
    same(sparsed.linalg.spsolve(A, B), X)
    same(sparsed.linalg.factorized(A.tocsc())(B), X)
    same(sparsed.linalg.splu(A.tocsc()).solve(A.T @ X, trans="T"), X)


if __name__ == "__main__":
    with sparsed.connect(scratch=True, wait=5) as connection:
        solve(connection)
        share_work(connection)
    stand_in_for_scipy()
