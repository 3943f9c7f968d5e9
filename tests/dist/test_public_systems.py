"""Solves the public matrices, and problems too large for LU, through a daemon. SciPy checks every residual and x."""

import csv
import functools

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.sparse.linalg

from oracle import error_of, refined_solution
from support import ON_GPU, Daemon, data_path

SQUARE = """1138_bus ani4 bcsstk08 bcsstk13 bcsstk18 cryg2500 e05r0000 gemat11 hangGlider_2 lnsp3937 memplus mhd1280b
    nnc1374 nos3 orsirr_1 qc324 rajat19 sherman5 tumorAntiAngiogenesis_2 west0479""".split()  # noqa: SIM905
# PETSc's names for a method and a preconditioner, and ours.
PAIRS = {("cg", "jacobi"): "jacobi", ("cg", "icc(0)"): "ic0", ("gmres", "ilu(0)"): "ilu0", ("bcgs", "ilu(0)"): "ilu0"}
REFERENCE_RUNS = [(name, "cg", pc) for name in ("nos3", "1138_bus", "ani4", "mhd1280b") for pc in ("jacobi", "icc(0)")]
REFERENCE_RUNS += [(name, "gmres", "ilu(0)") for name in ("sherman5", "orsirr_1", "qc324")]
REFERENCE_RUNS += [(name, "bcgs", "ilu(0)") for name in ("sherman5", "orsirr_1")]


@functools.cache
def read(name):
    return scipy.sparse.csr_array(scipy.io.mmread(data_path("matrices", f"{name}.mtx.gz")))


def known_solution(a):
    return 1 + np.arange(a.shape[1]) % 7 / 7


@pytest.fixture
def solve(tmp_path):
    """Solves with a public matrix, by default for the known solution. Gives the report, x and the relative residual."""

    def run(daemon, name, *options, b=None, status=0):
        a = read(name)
        b = a @ known_solution(a) if b is None else b
        np.save(tmp_path / "b.npy", b)
        files = ["--rhs", tmp_path / "b.npy", "--out", tmp_path / "x.npy", "--best", tmp_path / "x.npy"]
        report = daemon.json("solve", data_path("matrices", f"{name}.mtx.gz"), *files, *options, status=status)
        x = np.load(tmp_path / "x.npy").ravel()
        return report, x, np.linalg.norm(b - a @ x) / np.linalg.norm(b)

    return run


def check_solved(report, residual):
    assert report["converged"]
    assert residual <= 1.0001e-8
    assert report["relative_residual"] == pytest.approx(residual, rel=0.01, abs=1e-14)


@pytest.mark.parametrize("name", SQUARE)
@pytest.mark.slow_on_3_ranks
def test_auto_solves_with_and_without_direct(any_daemon, solve, name):
    report, x, residual = solve(any_daemon, name)
    check_solved(report, residual)
    assert not report["warning"]
    if name != "nnc1374":  # beyond the oracle
        assert error_of(x, refined_solution(read(name), read(name) @ known_solution(read(name)))) <= 1e-6
    if report["method"] == "direct":
        report, _, residual = solve(any_daemon, name, "--param", "direct=off")
        check_solved(report, residual)
    assert "direct" not in [attempt["method"] for attempt in report["attempts"]]


@pytest.mark.parametrize(("name", "method", "pc"), REFERENCE_RUNS)
@pytest.mark.slow_on_3_ranks
def test_iterations_are_those_of_petsc(any_daemon, solve, name, method, pc):
    with data_path("matrices", "petsc-reference.tsv").open() as table:
        rows = {(row["matrix"], row["method"], row["pc"]): row for row in csv.DictReader(table, delimiter="\t")}
    options = ["--method", method.replace("bcgs", "bicgstab"), "--pc", PAIRS[method, pc], "--param", "stop=residual"]
    report, _, residual = solve(any_daemon, name, *options)
    check_solved(report, residual)
    if any_daemon.ranks == 1:
        assert report["iterations"] == pytest.approx(int(rows[name, method, pc]["iterations"]), rel=0.15)


@pytest.mark.parametrize("name", ["ca-GrQc", pytest.param("luxembourg_osm", marks=pytest.mark.slow)])
def test_graphs_are_refused_as_singular(daemon, solve, name):
    report, _, residual = solve(daemon, name, b=np.ones(read(name).shape[0]), status=3)
    rank = scipy.sparse.csgraph.structural_rank(scipy.sparse.csr_matrix(read(name)))
    assert report["reason"] == "singular"
    assert f"structural rank is {rank} of" in report["message"]
    assert report["relative_residual"] == pytest.approx(residual)


def test_least_squares_of_a_tall_matrix(any_daemon, solve):
    b = np.asarray(scipy.io.mmread(data_path("matrices", "illc1033_rhs1.mtx.gz"))).ravel()
    report, x, _ = solve(any_daemon, "illc1033", b=b)
    assert report["reason"] == "least_squares"
    expected = np.linalg.lstsq(read("illc1033").toarray(), b, rcond=None)[0]
    assert np.linalg.norm(x - expected) <= 1e-5 * np.linalg.norm(expected)


def test_least_norm_of_a_wide_matrix(any_daemon, solve):
    a = read("lp_e226")
    report, x, residual = solve(any_daemon, "lp_e226")
    check_solved(report, residual)
    expected = np.linalg.lstsq(a.toarray(), a @ known_solution(a), rcond=None)[0]
    assert np.linalg.norm(x - expected) <= 1e-4 * np.linalg.norm(expected)


@pytest.mark.parametrize("name", ["cryg2500", "lnsp3937", "nnc1374"])
def test_a_right_x_whose_residual_rounding_keeps_high(any_daemon, solve, name):
    b = np.ones(read(name).shape[0])
    report, x, residual = solve(any_daemon, name, b=b)
    assert report["reason"] == "rounding_limit"
    assert residual > 1e-8
    assert error_of(x, refined_solution(read(name), b)) <= 1e-6
    report, _, _ = solve(any_daemon, name, "--rtol", "1e-8", b=b, status=3)
    assert "ill-conditioned" in report["message"]
    assert all(attempt["message"] for attempt in report["attempts"])


def test_the_plain_test_passes_a_wrong_x(any_daemon, solve):
    options = ["--method", "gmres", "--pc", "jacobi"]
    a, exact = read("mhd1280b"), known_solution(read("mhd1280b"))
    report, x, residual = solve(any_daemon, "mhd1280b", *options, "--param", "stop=residual")
    check_solved(report, residual)
    assert error_of(x, exact) > 0.2
    backward_error = np.max(abs(a @ exact - a @ x) / (abs(a) @ abs(x) + abs(a @ exact)))
    assert report["backward_error"] == pytest.approx(backward_error, rel=1e-3)
    assert error_of(solve(any_daemon, "mhd1280b", *options)[1], exact) < 1e-6


def test_cholesky_reports_its_shift(daemon, solve):
    report, _, residual = solve(daemon, "bcsstk13", "--method", "cg", "--pc", "ic0")
    check_solved(report, residual)
    assert report["details"]["shift"] > 0


LARGE = [pytest.param(workload, marks=pytest.mark.slow) for workload in ("convection:100", "saddle:43")]


@pytest.mark.skipif(ON_GPU, reason="a GPU factors matrices of this size sooner than it iterates on them")
@pytest.mark.parametrize("workload", ["convection:30", "saddle:18", *LARGE])
@pytest.mark.slow_on_3_ranks
def test_large_problems_go_straight_to_an_iterative_method(any_daemon, workload):
    report = any_daemon.json("solve", f"gen:{workload}")
    assert report["converged"]
    assert report["method"] != "direct"
    assert len(report["attempts"]) == 1


def test_lu_beyond_the_memory_budget_is_refused_and_the_daemon_goes_on():
    with Daemon(1, "--memory-limit", "24M", backend="cpu") as daemon:  # which the sizes are chosen for
        assert daemon.json("solve", "gen:poisson7:24", "--method", "direct")["details"]["factor_bits"] == 32
        refusal = daemon.ctl("solve", "gen:poisson7:30", "--method", "direct", status=4)
        assert "memory" in refusal.stderr
        assert daemon.json("solve", "gen:poisson7:24")["converged"]
