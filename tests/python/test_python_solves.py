"""Solves, solvers and jobs from Python."""

import asyncio
import concurrent.futures
import pickle
import signal
import threading

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse.linalg

import sparsed
from problems import (
    ENDLESS,
    SCALAR_TYPES,
    assert_close,
    assert_solves,
    dense,
    dominant,
    endless_system,
    scattered,
    tridiagonal,
    wait_until,
)


@pytest.mark.parametrize("dtype", SCALAR_TYPES)
def test_solves(any_client, dtype):
    source = dominant(40, dtype)
    a, rtol = any_client.matrix(source), 1e-8 if np.finfo(dtype).bits == 64 else 2e-5
    for view, expected in ((a, source), (a.T, source.T), (a.H, source.conj().T)):
        for b in (dense(40, dtype), dense((40, 3), dtype), dense(40, np.complex64), dense((40, 2), np.complex64)):
            x = view.solve(b)
            assert x.shape == b.shape
            assert_solves(expected, x, b, rtol)
    b = dense(40, dtype)
    x = a.solve(any_client.vector(b))
    assert isinstance(x, sparsed.Vector)
    assert_solves(source, x.read(), b, rtol)


def test_the_report_and_the_options(client):
    source, b = tridiagonal(60, 2.5), dense((60, 2))
    a = client.matrix(source)
    options = {"method": "gmres", "preconditioner": "jacobi", "parameters": {"restart": 50, "reorthogonalize": True}}
    x, report = a.solve(b, report=True, rtol=1e-11, **options)
    assert (report.converged, report.method, report.preconditioner) == (True, "gmres", "jacobi")
    residuals = np.linalg.norm(b - source @ x, axis=0)
    assert [column.residual for column in report.columns] == pytest.approx(residuals, rel=1e-3)
    assert report.columns[0].history[-1] < 1e-10 < report.columns[0].history[0]
    assert report.attempts[0].iterations == report.iterations and "converged after" in str(report)
    assert a.solve(b, report=True, guess=x, **options)[1].iterations == 0
    assert a.solve(b, report=True, **options)[1].reused == "all"
    assert a.solve(b, report=True, rtol=0, atol=1e-12, **options)[1].residual <= 1e-12
    assert a.diagnose()
    with pytest.raises(TypeError, match="here it is guess"):
        a.solve(b, x0=x)


def test_null_spaces_and_multigrid_hints(client):
    singular = client.matrix([[1, -1], [-1, 1]])
    for option in ({"constant_null_space": True}, {"null_space": [1, 1]}):
        assert_close(singular.solve([1, -1], guess=[5, 0], **option), [0.5, -0.5], 1e8)
    source, b = tridiagonal(500), dense(500)
    for hint in ({"near_null": np.ones(500)}, {"coordinates": np.arange(500)}, {"coordinates": dense((250, 2))}):
        assert_solves(source, client.matrix(source).solve(b, preconditioner="amg", **hint), b)


def test_a_failure_holds_the_best_iterate(any_client):
    source, b = tridiagonal(200, 2.1), np.ones(200)
    with pytest.raises(sparsed.NotSolvedError) as caught:
        any_client.matrix(source).solve(b, method="cg", preconditioner="jacobi", max_iterations=1e1)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.status, error.report.reason, error.report.iterations) == ("not_solved", "max_iterations", 10)
    assert np.linalg.norm(b - source @ error.x) == pytest.approx(error.report.residual)


def test_advice_names_keywords(client):
    with pytest.raises(sparsed.NotSolvedError, match=r'zero pivot in row 0.*preconditioner="ilut"'):
        client.matrix([[0, 1], [1, 0]]).solve([1, 0], preconditioner="ilu0")


def test_a_doubtful_answer_warns(client):
    source = scipy.linalg.hilbert(16)
    with pytest.warns(sparsed.SolveWarning, match="the error in x may be"):
        client.matrix(source).solve(source.sum(axis=1))


def test_a_named_solver_follows_new_values(any_daemon, any_client):
    source, b = scattered(8, 30), dense(30)
    a = any_client.matrix(source).name("python-wide")
    a.T.solver(method="lsqr", rtol=1e-12).name("python-solver")
    a.update(2 * source.data)
    with sparsed.connect(any_daemon.endpoint) as other:
        x, report = other.open_solver("python-solver").solve(b, report=True)
        other.remove("python-solver")
    a.destroy()
    assert report.method == "lsqr"
    assert_close(x, np.linalg.lstsq(2 * source.T.toarray(), b, rcond=None)[0], 1e6)


def test_a_solver_keeps_its_unnamed_matrix(client):
    solver = client.matrix(tridiagonal(3)).solver(method="direct")
    assert_close(solver.submit([1, 0, 1]).result(), np.ones(3))


def test_scipy_takes_a_matrix_as_an_operator(client):
    source, b = dominant(30, np.complex128), dense(30, np.complex128)
    a = client.matrix(source)
    for operator in (a, a.as_linear_operator()):
        x, failure = scipy.sparse.linalg.bicg(operator, b, atol=0)
        assert not failure
        assert_solves(source, x, b, 1e-5)
    assert_close(a.as_linear_operator().H @ np.eye(30), source.conj().T)


def test_jobs_are_futures(any_client):
    source = tridiagonal(50, 3.0)
    a, block, called = any_client.matrix(source), dense((50, 40)), []
    jobs = {a.submit(b): b for b in block.T}
    a.update(0 * source.data)
    for job in jobs:
        job.add_done_callback(called.append)
    for job in concurrent.futures.as_completed(jobs, timeout=60):
        assert_solves(source, job.result(), jobs[job])
        assert job.report.converged and not job.cancel()
    wait_until(lambda: len(called) == 40)
    assert not {job.id for job in jobs} & {info.job for info in any_client.jobs()}

    async def solve():
        return await a.update(source).submit(block[:, 0])

    assert_solves(source, asyncio.run(solve()), block[:, 0])


def test_stopping_a_job(client):
    a, b = endless_system(client)
    seen = []
    job = a.submit(b, progress=seen.append, **ENDLESS)
    with pytest.raises(concurrent.futures.TimeoutError):
        job.result(timeout=0.01)
    short = client.matrix([[2]]).submit([4])
    assert concurrent.futures.wait([job, short], 60, concurrent.futures.FIRST_COMPLETED).done == {short}
    wait_until(lambda: seen and seen[-1].iterations > 0)
    assert job.info.state == "running"
    assert job.cancel() and job.cancelled()
    with pytest.raises(concurrent.futures.CancelledError) as caught:
        job.result()
    assert caught.value.x.shape == b.shape and job.report.reason == "cancelled"

    with pytest.raises(sparsed.CancelledError):
        a.solve(b, progress=lambda info: np.bool_(info.iterations < 1), **ENDLESS)
    with pytest.raises(sparsed.DeadlineError):
        a.solve(b, deadline=0.05, **ENDLESS)


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, ZeroDivisionError])
def test_an_interrupted_solve_ends_in_the_daemon(client, interruption):
    a, b = endless_system(client)
    numbers = []

    def interrupt(info):
        numbers.append(info.job)
        raise interruption

    with pytest.raises(interruption):
        a.solve(b, progress=interrupt, **ENDLESS)
    wait_until(lambda: numbers[0] not in [info.job for info in client.jobs()])


def test_ctrl_c_ends_a_solve_of_one_round_trip(client, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    a, b = client.matrix(tridiagonal(50_000)), dense(50_000)

    def interrupt_once_it_runs():
        wait_until(lambda: any(job.state == "running" for job in client.jobs()))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with concurrent.futures.ThreadPoolExecutor() as pool, pytest.raises(KeyboardInterrupt):
        pool.submit(interrupt_once_it_runs)
        a.solve(b, **ENDLESS)
    wait_until(lambda: all(job.state == "done" for job in client.jobs()), seconds=2)


def test_a_detached_job_outlives_its_client(daemon, client):
    source, b = tridiagonal(30), dense(30)
    with sparsed.connect(daemon.endpoint) as first:
        number = first.matrix(source).submit(b, detached=True, key="python-once").id
        a, endless_b = endless_system(first)
        abandoned = a.submit(endless_b, **ENDLESS)
    assert "closed" in str(abandoned.exception(60))
    retried = client.matrix(source).submit(b, key="python-once")
    assert retried.id == number
    assert_solves(source, retried.result(), b)
    with pytest.raises(sparsed.InvalidError, match="python-once"):
        client.matrix([[1]]).submit([1], key="python-once")
    job = client.job(number)
    assert np.array_equal(job.result(), retried.result())
    job.forget()
    with pytest.raises(sparsed.NotFoundError):
        client.job(number)


def test_threads_share_a_client(client):
    source = tridiagonal(300_000, 40.0)
    a = client.matrix(source)

    def work(seed):
        x = dense(300_000, seed=seed)
        assert_close(a @ x, source @ x)
        assert client.matrix([[seed + 1]]).solve([seed + 1]) == pytest.approx([1])

    with concurrent.futures.ThreadPoolExecutor(24) as pool:
        list(pool.map(work, range(24)))


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_the_same_bits_as_the_c_client(any_daemon, any_client, tmp_path, dtype):
    """sparsectl is built on libsparsed. Each client also uses what the other has stored."""
    source, b = dominant(50, dtype).tocoo(), dense((50, 2), dtype)
    scipy.io.mmwrite(tmp_path / "a.mtx", source, precision=17)
    np.save(tmp_path / "b.npy", b)
    a = any_client.matrix(source).name("python-sent")
    any_daemon.ctl("put", "c-sent", tmp_path / "a.mtx")
    for ours, theirs in ((a, "@c-sent"), (any_client.open_matrix("c-sent"), "@python-sent")):
        any_daemon.ctl("spmv", theirs, "--x", "b.npy", "--op", "h", "--out", "y.npy", cwd=tmp_path)
        assert np.array_equal(ours.H @ b, np.load(tmp_path / "y.npy"))
        x, report = ours.solve(b, report=True)
        told = any_daemon.json("solve", theirs, "--rhs", "b.npy", "--out", "x.npy", cwd=tmp_path)
        assert np.array_equal(x, np.load(tmp_path / "x.npy"))
        for field in (
            "converged",
            "reason",
            "iterations",
            "relative_residual",
            "error_estimate",
            "method",
            "preconditioner",
            "backend",
        ):
            assert getattr(report, field) == told[field]
    any_daemon.ctl("matmul", "@c-sent", "@c-sent", "--out", tmp_path / "square.mtx")
    assert ((a @ a).to_scipy() != scipy.io.mmread(tmp_path / "square.mtx")).nnz == 0
    info, told = a.describe(), any_daemon.json("info", "@c-sent")
    for field in ("rows", "cols", "nnz", "format", "ranks_used", "offdiag_nnz", "halo", "padding"):
        assert getattr(info, field) == told[field]
    a.destroy()
    any_client.remove("c-sent")
