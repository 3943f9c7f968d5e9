"""The objects in state/: how they were made, and what must come back. Frozen with the first release."""

import numpy as np
import scipy.sparse

N = 12
RING = scipy.sparse.coo_matrix(2 * np.eye(N) - np.roll(np.eye(N), 1, 0) - np.roll(np.eye(N), -1, 0))
BAND = scipy.sparse.diags([-1.0, 4.0, -2.0], [-1, 0, 1], shape=(N, N), format="csr")
WIDE = ((np.arange(3 * N).reshape(3, N) % 3 == 0) * np.arange(N) * (1 - 2j)).astype(np.complex64)
BLOCK = np.arange(2 * N).reshape(N, 2) * (0.1 + 1j)
STEPS = np.arange(N)


def store(client):
    band = client.matrix(BAND, format="sell", slice_height=4).shift(1).name("band")
    band.T.solver(method="gmres", preconditioner="jacobi", parameters="restart=7", rtol=1e-12).name("transposed")
    ring = client.matrix(RING, partition=True).name("ring")
    ring.solver(method="cg", null_space=np.ones(N), max_iterations=50).name("singular")
    client.matrix(BAND, dtype=np.float32, format="hyb").drop_plan().name("planless")
    client.matrix(WIDE, format="hll").name("größe").share()
    client.matrix(np.zeros((0, 0))).name("empty")
    client.vector(BLOCK).name("block")

    parts = client.assembly((N, N))
    parts.add_matrix(2, RING)
    parts.add(5, [1, 1, -1, N], [1, 1, 1, 1], [1, 2, 3, 4], base=1)
    parts.commit().name("parts")
    load = client.assembly(N)
    load.add(0, STEPS, None, STEPS)
    load.add(1, [0], None, [7])
    load.commit_vector().name("load")


def held(matrix):
    return matrix.to_scipy().toarray()


def check_matrices(client):
    band, planless, wide = map(client.open_matrix, ("band", "planless", "größe"))
    assert [matrix.describe().format for matrix in (band, planless, wide)] == ["sell", "hyb", "hll"]
    assert np.array_equal(held(band), BAND.toarray() + np.eye(N))
    assert np.array_equal(held(band.update(2 * BAND.data)), 2 * BAND.toarray())
    assert planless.dtype == np.float32 and planless.describe().parts == 0
    assert np.array_equal(held(planless), BAND.toarray())
    assert wide.dtype == np.complex64 and wide.describe().shared and np.array_equal(held(wide), WIDE)
    assert np.array_equal(client.open_matrix("ring") @ STEPS, RING @ STEPS)
    assert client.open_matrix("empty").shape == (0, 0)

    parts, expected = client.open_matrix("parts"), RING.toarray()
    expected[[0, N - 1], 0] += [3, 4]
    assert np.array_equal(held(parts), expected)
    expected[[0, N - 1], 0] += [27, 36]
    assert np.array_equal(held(parts.update([10, 20, 30, 40], part=5)), expected)


def check(client):
    assert len(client.objects()) == 10
    check_matrices(client)
    assert np.array_equal(client.open_vector("block"), BLOCK)
    load = client.open_vector("load")
    assert load.read().tolist() == [7, *range(1, N)]
    load.update([9], part=1)
    assert load.read().tolist() == [9, *range(1, N)]

    x, report = client.open_solver("transposed").solve(2 * BAND.T @ STEPS, report=True)
    assert (report.method, report.preconditioner) == ("gmres", "jacobi") and np.allclose(x, STEPS, 0, 1e-10)
    x = client.open_solver("singular").solve(RING @ STEPS, guess=np.ones(N))
    assert np.allclose(x, STEPS - STEPS.mean(), 0, 1e-6)
