"""sparsed.linalg beside scipy.sparse.linalg, and the daemon that it shares with sparsed.solve."""

import concurrent.futures
import importlib.metadata
import inspect
import re
import sys

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import sparsed
from problems import SCALAR_TYPES, assert_close, dense, dominant, laplacian, scattered, tridiagonal
from sparsed import linalg
from support import ROOT, SPARSED, run


@pytest.fixture(autouse=True)
def endpoint(daemon, monkeypatch):
    monkeypatch.setenv("SPARSED_ENDPOINT", daemon.endpoint)


def assert_same(ours, theirs, factor=100):
    assert (type(ours), ours.dtype) == (type(theirs), theirs.dtype)
    assert_close(ours, theirs, factor)


@pytest.mark.parametrize("name", ["spsolve", "splu", "factorized"])
def test_the_signatures_are_scipys(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (linalg, scipy.sparse.linalg))
    assert [key for key, value in ours.items() if value.kind != value.VAR_KEYWORD] == list(theirs)


@pytest.mark.parametrize("of_a", SCALAR_TYPES)
def test_spsolve_gives_scipys_shapes_and_types(of_a):
    matrix = dominant(12, of_a)
    for of_b, shape in zip(SCALAR_TYPES, [12, (12, 1), (12, 3), (12, 1100)]):
        b = dense(shape, of_b)
        assert_same(linalg.spsolve(matrix, b), scipy.sparse.linalg.spsolve(matrix, b))


@pytest.mark.parametrize("kind", [scipy.sparse.csc_matrix, scipy.sparse.csr_array])
@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_a_sparse_right_hand_side(kind):
    for columns in (1, 300):
        matrix, b = kind(dominant(12)), kind(scattered(12, columns))
        assert_same(linalg.spsolve(matrix, b), scipy.sparse.linalg.spsolve(matrix, b))


def test_an_iteration_is_as_exact_as_the_factors(any_daemon, monkeypatch):
    monkeypatch.setenv("SPARSED_ENDPOINT", any_daemon.endpoint)
    matrix, b = laplacian(12, 3), dense(12**3)
    assert_same(linalg.spsolve(matrix, b, preconditioner="amg"), scipy.sparse.linalg.spsolve(matrix, b))


@pytest.mark.parametrize("dtype", SCALAR_TYPES)
def test_factors(dtype):
    matrix, b = dominant(20, dtype).tocsc(), dense((20, 2), dtype)
    ours, theirs = linalg.splu(matrix, permc_spec="COLAMD"), scipy.sparse.linalg.splu(matrix)
    other = linalg.factorized(2 * matrix)
    matrix.data[:] = 0
    assert ours.shape == (20, 20) and ours.nnz >= matrix.nnz
    for trans in "NTH":
        assert_same(ours.solve(b, trans), theirs.solve(b, trans))
    assert_same(other(b[:, :1]), theirs.solve(b[:, :1]) / 2)


def test_failures_are_scipys():
    singular = scipy.sparse.csc_matrix([[1.0, 1.0], [1.0, 1.0]])
    with pytest.warns(scipy.sparse.linalg.MatrixRankWarning):
        assert np.isnan(linalg.spsolve(singular, [1.0, 2.0])).tolist() == [True, True]
    for matrix in (singular, scipy.sparse.csc_matrix([[1.0, 0.0], [0.0, 0.0]])):
        with pytest.raises(RuntimeError, match="exactly singular"):
            linalg.splu(matrix)
    with pytest.raises(ValueError, match="square"):
        linalg.spsolve(scattered(3, 4), np.ones(3))
    with pytest.raises(ValueError, match="mismatch"):
        linalg.spsolve(singular, np.ones(3))
    with pytest.raises(ValueError, match="NaN"):
        linalg.spsolve(singular * np.nan, np.ones(2))
    with pytest.raises(ValueError, match="trans"):
        linalg.splu(tridiagonal(3)).solve(np.ones(3), "X")


def test_a_newton_loop_reuses_its_set_up():
    """-u'' + u^3 = 1. Between the steps, a matrix with as many entries in other places must not be taken for it."""
    stiffness, u, reused = 1e4 * tridiagonal(99), np.zeros(99), []
    turned = stiffness[::-1].tocsr()
    for _ in range(4):
        jacobian = stiffness + scipy.sparse.diags(3 * u**2)
        step, report = sparsed.solve(jacobian, 1 - stiffness @ u - u**3, atol=1e-30, report=True)
        u += step
        reused.append(report.reused)
        assert_close(turned @ linalg.spsolve(turned, np.ones(99)), np.ones(99), factor=1e5)
    assert reused == ["nothing", "pattern", "pattern", "pattern"] and abs(stiffness @ u + u**3 - 1).max() < 1e-10
    assert sparsed.solve(jacobian, u, report=True)[1].reused == "all"
    jacobian.data *= 2
    assert_close(jacobian @ linalg.spsolve(jacobian, u), u, factor=1e5)


def test_threads_with_one_pattern_get_their_own_answers():
    matrix, b = tridiagonal(50, 4.0), dense(50)
    exact = np.linalg.solve(matrix.toarray(), b)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for k, x in enumerate(pool.map(lambda k: linalg.spsolve((1 + k % 7) * matrix, b), range(40))):
            assert_close((1 + k % 7) * x, exact)


LIFE = """
import os, signal, sys, threading
import numpy as np, sparsed

started = []
sparsed._daemon.PrivateDaemon.__new__ = lambda kind, *_: started.append(object.__new__(kind)) or started[-1]

def daemon():
    assert np.allclose(sparsed.solve([[2, -1], [-1, 2]], [0, 3]), [1, 2]) and np.allclose(lu.solve([4.0]), 2)
    return started[-1]._process.pid

thread = threading.Thread(target=lambda: globals().update(lu=sparsed.linalg.splu([[2.0]])))
thread.start()
thread.join()
first = daemon()
assert daemon() == first
if not os.fork():
    assert daemon() != first
    sys.exit()
assert os.wait()[1] == 0 and daemon() == first
os.kill(first, signal.SIGKILL)
assert daemon() != first
"""


def test_one_daemon_through_a_thread_a_fork_a_crash_and_the_exit(tmp_path):
    env = {"PYTHONPATH": str(ROOT / "client/python"), "SPARSED_DAEMON": str(SPARSED), "TMPDIR": str(tmp_path)}
    assert run([sys.executable, "-W", "ignore::DeprecationWarning", "-c", LIFE], env=env).stderr == ""
    assert not list(tmp_path.glob("sparsed-*"))


@pytest.mark.parametrize("boundary", ["enforce", "penalize"])
def test_scikit_fems_own_example(monkeypatch, boundary):
    """It is the first in the package's description, up to its plot."""
    pytest.importorskip("skfem")
    description = importlib.metadata.distribution("scikit-fem").read_text("METADATA")
    program = re.search(r"```python\n(.*?= solve\(.*?\n)", description, re.DOTALL)[1]
    assert "enforce(" in program
    usual, ours, calls = {}, {}, []
    exec(program.replace("enforce(", f"{boundary}("), usual)
    monkeypatch.setattr(scipy.sparse.linalg, "spsolve", lambda *given: calls.append(1) or linalg.spsolve(*given))
    exec(program.replace("enforce(", f"{boundary}("), ours)
    assert calls
    assert_same(ours["x"], usual["x"])


def elastic_beam(skfem, models):
    basis = skfem.Basis(skfem.MeshHex().refined(2).scaled([5, 1, 1]), skfem.ElementVector(skfem.ElementHex1()))
    stiffness = models.elasticity.linear_elasticity(*models.elasticity.lame_parameters(2e11, 0.3)).assemble(basis)
    return stiffness, -1e5 * basis.ones(), basis.get_dofs(lambda x: x[0] == 0).all()


def stokes_flow(skfem, models):
    velocity = skfem.Basis(skfem.MeshTri.init_circle(3), skfem.ElementVector(skfem.ElementTriP2()))
    pressure = velocity.with_element(skfem.ElementTriP1())
    a, b = models.poisson.vector_laplace.assemble(velocity), models.general.divergence.assemble(velocity, pressure)
    system = scipy.sparse.bmat([[a, -b.T], [-b, 1e-6 * models.poisson.mass.assemble(pressure)]], "csr")
    force = skfem.LinearForm(lambda v, w: w.x[0] * v[1]).assemble(velocity)
    return system, np.concatenate([force, pressure.zeros()]), velocity.get_dofs().all()


def clamped_plate(skfem, models):
    basis = skfem.Basis(skfem.MeshTri.init_symmetric().refined(3), skfem.ElementTriMorley())
    bending = skfem.BilinearForm(lambda u, v, _: (u.hess * v.hess).sum(axis=(0, 1)))
    return bending.assemble(basis), models.poisson.unit_load.assemble(basis), basis.get_dofs().all()


@pytest.mark.parametrize("boundary", ["condense", "enforce", "penalize"])
@pytest.mark.parametrize("problem", [elastic_beam, stokes_flow, clamped_plate])
def test_scikit_fems_models(monkeypatch, problem, boundary):
    """The kinds of problem in its gallery, which its packages leave out. The boundary values are not zero."""
    skfem = pytest.importorskip("skfem")
    for name in ("elasticity", "general", "poisson"):
        importlib.import_module(f"skfem.models.{name}")
    matrix, load, held = problem(skfem, skfem.models)
    system, calls = getattr(skfem, boundary)(matrix, load, x=1e-3 * dense(len(load)), D=held), []
    usual = skfem.solve(*system)
    monkeypatch.setattr(scipy.sparse.linalg, "spsolve", lambda *given: calls.append(1) or linalg.spsolve(*given))
    assert np.linalg.norm(skfem.solve(*system) - usual) <= 1e-9 * np.linalg.norm(usual)
    assert calls
