"""The public matrices through sparsectl and a daemon, with SciPy as the oracle."""

import csv
import functools

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from support import data_path

SQUARE = """1138_bus ani4 bcsstk08 bcsstk13 bcsstk18 cryg2500 e05r0000 gemat11 hangGlider_2 lnsp3937 memplus mhd1280b
nnc1374 nos3 orsirr_1 qc324 rajat19 sherman5 tumorAntiAngiogenesis_2 west0479""".split()  # noqa: SIM905
GRAPHS = ["ca-GrQc", "luxembourg_osm"]
RECTANGULAR = ["illc1033", "lp_e226"]
CHOSEN = [
    *((name, "cg", pc) for name in ("nos3", "1138_bus", "ani4", "mhd1280b") for pc in ("jacobi", "ic0")),
    *((name, "cg", "none") for name in ("nos3", "1138_bus", "ani4")),
    *((name, "gmres", "ilu0") for name in ("sherman5", "orsirr_1", "qc324")),
    ("sherman5", "bicgstab", "ilu0"),
]
PETSC_NAMES = {"ic0": "icc(0)", "ilu0": "ilu(0)", "bicgstab": "bcgs"}


def path_of(name):
    return data_path("matrices", f"{name}.mtx.gz")


@functools.cache
def matrix_of(name):
    return scipy.sparse.csr_array(scipy.io.mmread(path_of(name)))


def known_vector(length):
    return 1 + np.arange(length) % 7 / 7


def solve(daemon, folder, name, *options, b=None, status=0):
    """Returns the report, the solution and the residual that SciPy computes for it."""
    matrix = matrix_of(name)
    b = matrix @ known_vector(matrix.shape[1]) if b is None else b
    np.save(folder / "b.npy", b)
    report = daemon.json(
        "solve", path_of(name), "--rhs", folder / "b.npy", "--out", folder / "x.npy", *options, status=status
    )
    x = np.load(folder / "x.npy")
    return report, x, np.linalg.norm(b - matrix @ x) / np.linalg.norm(b)


def petsc_iterations(name, method, pc):
    key = name, PETSC_NAMES.get(method, method), PETSC_NAMES.get(pc, pc)
    with data_path("matrices", "petsc-reference.tsv").open() as table:
        return next(int(row[3]) for row in csv.reader(table, delimiter="\t") if tuple(row[:3]) == key)


@pytest.mark.parametrize("name", SQUARE + GRAPHS + RECTANGULAR)
@pytest.mark.slow_on_3_ranks
def test_multiplies_to_rounding_error(any_daemon, tmp_path, name):
    matrix = matrix_of(name)
    x = np.random.default_rng(0).normal(size=matrix.shape[1])
    np.save(tmp_path / "x.npy", x)
    report = any_daemon.json("spmv", path_of(name), "--x", tmp_path / "x.npy", "--out", tmp_path / "y.mtx")
    assert (report["nnz"], report["ranks_used"]) == (matrix.nnz, any_daemon.ranks)
    assert np.all(abs(scipy.io.mmread(tmp_path / "y.mtx")[:, 0] - matrix @ x) <= 1e-14 * (abs(matrix) @ abs(x)))


@pytest.mark.parametrize(("name", "method", "pc"), CHOSEN)
@pytest.mark.slow_on_3_ranks
def test_chosen_methods_solve_as_petsc_does(any_daemon, tmp_path, name, method, pc):
    report, _, residual = solve(any_daemon, tmp_path, name, "--method", method, "--pc", pc, "--param", "stop=residual")
    assert (report["converged"], report["method"], report["preconditioner"]) == (True, method, pc)
    assert residual <= 1e-8
    assert report["relative_residual"] == pytest.approx(residual, rel=0.01, abs=1e-14)
    if any_daemon.ranks == 1:
        assert report["iterations"] == pytest.approx(petsc_iterations(name, method, pc), rel=0.15)


@pytest.mark.parametrize("name", SQUARE)
def test_no_options_solve(any_daemon, tmp_path, name):
    report, _, residual = solve(any_daemon, tmp_path, name)
    assert report["converged"]
    assert residual <= 1e-8


@pytest.mark.parametrize("name", [GRAPHS[0], *(pytest.param(name, marks=pytest.mark.slow) for name in GRAPHS[1:])])
@pytest.mark.slow_on_3_ranks
def test_a_graph_is_solved_or_refused_as_singular(any_daemon, tmp_path, name):
    report, _, residual = solve(any_daemon, tmp_path, name, "--best", tmp_path / "x.npy", status=None)
    assert residual <= 1e-8 if report["converged"] else "singular" in report["reason"] + report["error"]


@pytest.mark.parametrize("name", RECTANGULAR)
def test_least_squares(any_daemon, tmp_path, name):
    matrix = matrix_of(name).toarray()
    b = scipy.io.mmread(path_of("illc1033_rhs1"))[:, 0] if name == "illc1033" else matrix @ known_vector(472)
    report, x, residual = solve(any_daemon, tmp_path, name, b=b)
    best = np.linalg.lstsq(matrix, b, rcond=None)[0]
    assert report["converged"]
    assert residual <= np.linalg.norm(b - matrix @ best) / np.linalg.norm(b) * (1 + 1e-6) + 1e-8
    assert np.linalg.norm(x - best) <= 1e-3 * np.linalg.norm(best)
