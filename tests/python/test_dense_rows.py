"""Dense rows and columns make no step quadratic. Counts show it: a refusal says how far its count came."""

import re

import numpy as np
import pytest
import scipy.sparse as sp

import sparsed
from support import Daemon


@pytest.fixture(scope="module")
def tight_client():
    with Daemon(1, "--memory-limit", "64M") as daemon, sparsed.connect(daemon.endpoint) as client:
        yield client


def counted(client, a, b):
    with pytest.raises(sparsed.Error, match="nonzeros of the product") as refusal:
        client.matrix(a) @ client.matrix(b)
    return int(re.search(r"at least (\d+)", str(refusal.value))[1])


def arrow(n):
    spoke = sp.vstack([np.ones((1, n)), sp.csr_matrix((n - 1, n))])
    return sp.csr_matrix(sp.diags([1.0, 8, 1], [-1, 0, 1], (n, n)) + spoke + spoke.T + n * sp.eye(n, 1) @ sp.eye(1, n))


@pytest.mark.parametrize("preconditioner", ["ilu0", "ic0", "iluk"])
def test_the_factors_of_an_arrow_stay_sparse(tight_client, preconditioner):
    a, exact = arrow(10_000), 1 + np.arange(10_000) % 7 / 7
    x, report = tight_client.matrix(a).solve(a @ exact, preconditioner=preconditioner, report=True)
    assert abs(x - exact).max() < 2e-6 and report.details["fill"] < 1.1


@pytest.mark.parametrize("transposed", [False, True])
def test_the_factors_of_a_chain_which_a_gpu_leaves_to_the_host(client, transposed):
    a, exact = sp.diags([-1.0, 4, -2], [-1, 0, 1], (20_000, 20_000), format="csr"), np.cos(np.arange(20_000))
    matrix = client.matrix(a)
    for factor in (1, 3):
        matrix.update(factor * a.data)
        system, host = (matrix.T, a.T) if transposed else (matrix, a)
        assert abs(system.preconditioner("ilu0") @ (host @ exact) - exact / factor).max() < 1e-12


@pytest.mark.parametrize(
    "rows, inner, columns", [(110, 200, 200), (9000, 200, 200), (9, 200, 1500), (1100, 200, 1500), (2, 40_000, 2)]
)
def test_a_product_of_heavy_rows_which_a_gpu_makes_in_several_launches(client, rows, inner, columns):
    random = np.random.default_rng(0)
    a, b = (random.integers(1, 9, shape).astype(float) for shape in ((rows, inner), (inner, columns)))
    product = client.matrix(sp.csr_matrix(a)) @ client.matrix(sp.csr_matrix(b))
    assert np.array_equal(product.to_scipy().toarray(), a @ b)


def test_the_square_of_an_arrow_is_refused_by_its_operands_alone(client):
    n = 100_000
    assert counted(client, arrow(n), arrow(n)) == n * n  # a count row by row would have stopped near 2**31


def test_counting_stops_at_the_limit(tight_client):
    rows, pieces, length = 20_000, 16, 256
    a, b = sp.csr_matrix(np.ones((rows, pieces))), sp.csr_matrix(sp.kron(sp.identity(pieces), np.ones((1, length))))
    assert 2**22 < counted(tight_client, a, b) <= 2**24 + 2**22 < rows * pieces * length / 3
    fitting = tight_client.matrix(a[:300]) @ tight_client.matrix(b)
    assert np.array_equal(fitting @ np.ones(b.shape[1]), np.full(300, pieces * length))
