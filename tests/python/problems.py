"""Seeded matrices and vectors for the tests of the Python package."""

import time

import numpy as np
import scipy.sparse

from support import ON_GPU

SCALAR_TYPES = [np.float32, np.float64, np.complex64, np.complex128]
# With endless_system(), these options make a solve that runs until it is stopped.
ENDLESS = {"method": "cg", "preconditioner": "none", "max_iterations": 10**9, "rtol": 1e-300}


def dense(shape, dtype=np.float64, seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def scattered(rows, cols, dtype=np.float64, seed=1):
    keep = np.random.default_rng(seed + 100).random((rows, cols)) < 0.2
    return scipy.sparse.csr_matrix(dense((rows, cols), dtype, seed) * keep)


def dominant(n, dtype=np.float64):
    """Unsymmetric, and easy to solve."""
    return (scattered(n, n, dtype) + n * scipy.sparse.identity(n)).astype(dtype).tocsr()


def tridiagonal(n, diagonal=2.0):
    return scipy.sparse.diags([-1.0, diagonal, -1.0], [-1, 0, 1], shape=(n, n), format="csr")


def laplacian(side, dimensions=2):
    matrix = tridiagonal(side)
    for _ in range(dimensions - 1):
        matrix = scipy.sparse.kronsum(matrix, tridiagonal(side), format="csr")
    matrix.eliminate_zeros()
    return matrix.sorted_indices()


def endless_system(client):
    n = 2_000_000 if ON_GPU else 200_000
    return client.matrix(tridiagonal(n)), np.ones(n)


def assert_close(actual, expected, factor=100):
    """To rounding error in the precision of `actual`."""
    actual, expected = (m.toarray() if scipy.sparse.issparse(m) else np.asarray(m) for m in (actual, expected))
    assert actual.shape == expected.shape
    scale = np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=factor * np.finfo(actual.dtype).eps * scale)


def assert_solves(matrix, x, b, rtol=1e-8):
    assert np.all(np.linalg.norm(b - matrix @ x, axis=0) <= 1.01 * rtol * np.linalg.norm(b, axis=0))


def wait_until(condition, seconds=30):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(0.01)
