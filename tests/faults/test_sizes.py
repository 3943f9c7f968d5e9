"""Sizes at which 32-bit counts of bytes and of entries overflow. Each test first runs small, to check itself."""

import os
import time

import numpy as np
import pytest
import scipy.sparse

from service.wire import Client, expect
from support import ON_GPU, Daemon

RANKS = 3


def require_memory(gibibytes):
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") < gibibytes * 2**30:
        pytest.skip(f"this needs {gibibytes} GiB of memory")


def report(client, nnz, started):
    peak = sum(device["peak_bytes"] for device in client.status()["devices"])
    print(f"{nnz} entries in {time.monotonic() - started:.1f} s, with a peak of {peak / 2**30:.2f} GiB on all ranks")


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("side", [8, pytest.param(172, marks=pytest.mark.slow)])
def test_an_upload_above_2_gib(side, tmp_path):
    """Through the C library. At full size the values alone have 2.02 GiB."""
    require_memory(16 if side > 8 else 0)
    x = (1 + np.arange(side**3) % 7).reshape(side, side, side)
    np.save(tmp_path / "x.npy", x.ravel().astype(float))
    started = time.monotonic()
    with Daemon(2) as daemon:
        daemon.ctl("put", "a", f"gen:poisson27:{side}", "--type", "c128", timeout=1500)
        daemon.ctl("spmv", "@a", "--x", tmp_path / "x.npy", "--out", tmp_path / "y.npy")
        with Client(daemon.endpoint) as client:
            assert client.call("describe", handle=client.open("a")).objects[0].entries == (3 * side - 2) ** 3
            report(client, (3 * side - 2) ** 3, started)
    padded = np.pad(x, 1)
    around = sum(padded[i : i + side, j : j + side, k : k + side] for i, j, k in np.ndindex(3, 3, 3))
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy").ravel(), (27 * x - around).ravel())


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("n", [600, pytest.param(46_400, marks=pytest.mark.slow)])
def test_more_than_2_to_the_31_nonzeros(n):
    """A = u vᵀ is dense, and 46400² > 2³¹. Its small whole numbers keep every sum exact in single precision."""
    require_memory(100 if n > 600 else 0)
    u, v, x = (1 + np.arange(n, dtype="f4") % period for period in (3, 5, 2))
    started = time.monotonic()
    with Daemon(RANKS, "--lease", 3600) as daemon, Client(daemon.endpoint) as client:
        client.socket.rcvtimeo = (120 if ON_GPU else 1500) * 1000
        column, row = (client.put(scipy.sparse.coo_matrix(factor)) for factor in (u[:, None], v[None, :]))
        a = client.call("combine", formula=1, a=column, b=row, storage={"format": 1}).handle
        info = client.call("describe", handle=a).objects[0]
        assert (info.nnz, info.ranks_used) == (n * n, RANKS) and n * n // 2 < info.offdiag_nnz < n * n

        y = client.call("multiply", matrix=a, x={"array": x}, y={"array": expect(n, "f4")})
        np.testing.assert_array_equal(client.array(y), u * (v @ x))
        diagonal = client.call("diagonal", matrix=a, diagonal={"array": expect(n, "f4")})
        np.testing.assert_array_equal(client.array(diagonal), u * v)
        last = client.call("matrix_read", handle=a, first_row=n - 1, rows=1)
        np.testing.assert_array_equal(client.array(last, 1), np.arange(n))
        np.testing.assert_array_equal(client.array(last, 2), u[-1] * v)
        report(client, info.nnz, started)
