"""FiPy's own examples, which check their results themselves, with our splu in the place of SciPy's."""

import doctest
import importlib

import numpy as np
import pytest

from sparsed import linalg
from support import BUILD

FOLDER = BUILD / "packages"
pytestmark = pytest.mark.skipif(not (FOLDER / "examples").exists(), reason="`make test-packages` fetches them")


@pytest.fixture
def factored(daemon, monkeypatch):
    """Swaps the solver, and gives the shapes of the matrices that it has factored."""
    monkeypatch.setenv("SPARSED_ENDPOINT", daemon.endpoint)
    monkeypatch.setenv("FIPY_SOLVERS", "scipy")
    solver, shapes = pytest.importorskip("fipy.solvers.scipy.linearLUSolver"), []
    monkeypatch.setattr(solver, "splu", lambda a, **tuning: shapes.append(a.shape) or linalg.splu(a, **tuning))
    return shapes


@pytest.mark.parametrize(
    "name",
    [
        "convection.exponential1D.mesh1D",
        "convection.robin",
        "convection.source",
        "diffusion.electrostatics",
        "diffusion.mesh20x20",
        "diffusion.mesh20x20Coupled",
        "diffusion.nthOrder.input4thOrder1D",
        "flow.stokesCavity",
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning:fipy", "ignore::DeprecationWarning")
def test_an_example(name, factored, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    parser = importlib.import_module("fipy.tests.doctestPlus")._SelectiveDocTestParser()
    runner = doctest.DocTestRunner(verbose=False)
    for test in doctest.DocTestFinder(parser=parser).find(importlib.import_module(f"examples.{name}")):
        runner.run(test)
    assert factored and runner.tries and not runner.failures


@pytest.mark.parametrize("penalty", [1e10, 1e30])
def test_values_that_a_penalty_holds(factored, penalty):
    """Between two held columns of cells, the answer is linear."""
    fipy = importlib.import_module("fipy")
    mesh = fipy.Grid2D(nx=21, ny=10)
    phi, held = fipy.CellVariable(mesh=mesh), (mesh.x < 1) | (mesh.x > 20)
    wanted = 300 + 2.5 * (mesh.x - 0.5)
    (fipy.DiffusionTerm() - fipy.ImplicitSourceTerm(penalty * held) + penalty * held * wanted == 0).solve(phi)
    assert factored and np.allclose(phi.value, wanted.value, rtol=1e-10)
