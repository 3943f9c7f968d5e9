"""The direct solver as its users see it, through real daemons."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import sparsed
from python.problems import (
    SCALAR_TYPES,
    assert_close,
    assert_solves,
    dense,
    dominant,
    laplacian,
    scattered,
    tridiagonal,
    wait_until,
)
from support import ON_GPU, Daemon


def indefinite(n, dtype):
    half = scattered(n, n, dtype)
    return (half + half.conj().T + scipy.sparse.diags(np.resize([6.0, -7, 8], n))).astype(dtype).tocsr()


def saddle_point():
    constraints = scipy.sparse.eye(5, 16) + scipy.sparse.eye(5, 16, 7)
    return scipy.sparse.bmat([[laplacian(4), constraints.T], [constraints, None]], format="csr")


def assert_facts(report, matrix, hermitian):
    full, tolerance = matrix.toarray().astype(complex), 1e4 * float(np.finfo(matrix.dtype).eps)
    sign, logarithm = np.linalg.slogdet(full)
    assert report.determinant_sign == pytest.approx(sign, abs=tolerance)
    assert report.log_determinant == pytest.approx(logarithm, rel=tolerance, abs=tolerance)
    eigenvalues = np.linalg.eigvalsh(full)
    assert report.inertia == (((eigenvalues > 0).sum(), (eigenvalues < 0).sum(), 0) if hermitian else None)


@pytest.mark.parametrize("dtype", SCALAR_TYPES)
def test_inertia_and_determinant_match_numpy(any_client, dtype):
    general = dominant(21, dtype)
    cases = [(indefinite(21, dtype), True), (saddle_point().astype(dtype), True)]
    cases += [
        (-tridiagonal(21).astype(dtype), True),
        (general, False),
        (general[np.roll(np.arange(21), 4)[::-1]], False),
    ]
    for matrix, hermitian in cases:
        a, b = any_client.matrix(matrix), dense(21, dtype)
        for system, expected in ((a, matrix), (a.H, matrix.conj().T)):
            x, report = system.solve(b, method="direct", report=True)
            assert_close(x, np.linalg.solve(expected.toarray().astype(complex), b), factor=1e4)
            assert_facts(report, expected, hermitian)
    report = a.solve(b, method="lsqr", report=True)[1]
    assert (report.inertia, report.log_determinant, report.determinant_sign) == (None, None, None)


def test_sparsectl_gives_the_facts_and_solves_sets(daemon, tmp_path):
    matrix, path = saddle_point().tocoo(), tmp_path / "a.mtx"
    scipy.io.mmwrite(path, matrix, symmetry="general")
    sign, logarithm = np.linalg.slogdet(matrix.toarray())
    result = daemon.json("solve", path, "--method", "direct", "--solves", 3, "--param", "stop=auto")
    assert (result["inertia"], result["determinant_sign"]) == ([16, 5, 0], [sign, 0])
    assert result["log_determinant"] == pytest.approx(logarithm)
    assert "16 positive, 5 negative, 0 zero" in daemon.ctl("solve", path, "--method", "direct").stdout

    np.save(tmp_path / "sets.npy", np.outer(scipy.io.mmread(path).data, [1, -2, 4]))
    result = daemon.json("solve", path, "--values", tmp_path / "sets.npy", "--out", tmp_path / "x.npy")
    assert [column["inertia"] for column in result["columns"]] == [[16, 5, 0], [5, 16, 0], [16, 5, 0]]
    assert_close(np.load(tmp_path / "x.npy"), np.outer(np.linalg.solve(matrix.toarray(), np.ones(21)), [1, -0.5, 0.25]))


def test_many_expected_loads_make_auto_factor(client):
    a, b = client.matrix(laplacian(36, 3)), dense(36**3)
    assert a.solve(b, report=True)[1].preconditioner == "amg"
    assert a.solve(b, solves=10**6, parameters={"stop": "auto"}, report=True)[1].preconditioner == "lu"
    with pytest.raises(sparsed.InvalidError, match="solves"):
        a.solve(b, solves=0)


def test_a_mesh_with_long_rows_is_not_taken_for_a_network(any_client):
    """Within four steps this stencil covers a quarter of the bar, and a network would go to Jacobi first."""
    along, across = (abs(tridiagonal(n, 4.0)) @ abs(tridiagonal(n, 4.0)) for n in (108, 14))
    a = scipy.sparse.kron(along, scipy.sparse.kron(across, across), format="csr")
    b = dense(a.shape[0])
    x, report = any_client.matrix(a).solve(b, report=True)
    assert report.attempts[0].preconditioner != "jacobi"
    assert_solves(a, x, b)


def memory_in_use(client):
    return client.status()["memory"]["used_bytes"]


def test_one_factorisation_serves_every_operation_and_new_values_only_refactor(any_client):
    n = 14**3
    matrix = (laplacian(14, 3) + 0.3j * scipy.sparse.eye(n, k=1)).tocsr()
    a, b = any_client.matrix(matrix), dense(n, complex)
    x, report = a.solve(b, method="direct", report=True)
    assert report.reused == "nothing"
    before, factor_bytes = memory_in_use(any_client), 16 * report.details["factor_entries"]
    for system, expected in ((a.T, matrix.T), (a.H, matrix.conj().T)):
        assert_close(expected @ system.solve(b, method="direct"), b, factor=1e3)
    assert memory_in_use(any_client) - before < factor_bytes / 2

    again, report = a.solve(b, method="direct", report=True)
    assert report.reused == "all" and np.array_equal(again, x)
    halved, report = a.update(2 * matrix.data).solve(b, method="direct", report=True)
    assert report.reused == "pattern"
    assert_close(halved, x / 2)
    assert np.array_equal(any_client.matrix(matrix).solve(b, method="direct"), x)


def test_an_inconsistent_system_is_not_blamed_on_the_preconditioner(client):
    neumann = 2 * np.eye(50) - np.eye(50, k=1) - np.eye(50, k=-1)
    neumann[[0, -1], [0, -1]] = 1
    with pytest.raises(sparsed.NotSolvedError, match="inconsistent") as failure:
        client.matrix(neumann).solve(np.ones(50))
    assert "preconditioner" not in str(failure.value)


def test_singular_matrices_get_their_reason(any_client):
    free = tridiagonal(10).tolil()
    free[0, 0] = free[9, 9] = 1
    twins = dominant(10).tolil()
    twins[3] = twins[7]
    for matrix in (free, twins, scipy.sparse.diags(np.arange(10.0))):
        with pytest.raises(sparsed.NotSolvedError, match=r"(?i)singular") as failure:
            any_client.matrix(matrix.tocsr()).solve(np.arange(1.0, 11), method="direct")
        assert failure.value.report.reason in ("singular", "inconsistent")


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_refusal_gives_the_size(ranks):
    with Daemon(ranks, "--memory-limit", "32M") as daemon, sparsed.connect(daemon.endpoint) as client:
        a, b = client.matrix(laplacian(32, 3)), np.ones(32**3)
        with pytest.raises(sparsed.Error, match=r"LU.*\d [MG]i?B"):
            a.solve(b, method="direct")
        assert_close(client.matrix(tridiagonal(3)).solve([1.0, 0, 1], method="direct"), np.ones(3))


@pytest.mark.parametrize("factoring", [False, True], ids=["analysis", "factorisation"])
def test_a_factorisation_shows_progress_and_can_be_cancelled(any_client, factoring):
    side = 90 if ON_GPU else 40
    a = any_client.matrix(laplacian(side, 3))
    job = a.submit(np.ones(side**3), method="direct")

    def has_come_far_enough():
        (info,) = (info for info in any_client.jobs() if info.job == job.id)
        assert info.state != "done"
        return 0 < info.setup_progress < 1 if factoring else info.state == "running"

    wait_until(has_come_far_enough, 120)
    assert job.cancel() and job.report.reason == "cancelled" and job.report.iterations == 0
    assert_close(any_client.matrix(tridiagonal(3)).solve([1.0, 0, 1], method="direct"), np.ones(3))
