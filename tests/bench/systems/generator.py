"""Linear systems of the kinds that users bring, most of them assembled by scikit-fem on unstructured meshes.

    generator.py OUT SIZE [NAME...]     writes OUT/NAME.npz (scipy.sparse.save_npz) and OUT/NAME_b.npy

SIZE is 0, 1 or 2: up to 60 thousand rows, 300 thousand and 2.4 million. Each right-hand side is a physical load. A
solver gets the matrix and the load alone: no block size, coordinates or fields. The two meshes beside this file were
made with Gmsh: a plane channel, and a solid bracket.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import skfem as fem
from skfem.helpers import curl, dd, ddot, div, dot, grad, mul, sym_grad, trace

System = tuple[Any, Any]  # a sparse matrix and a load
Problem = Callable[[int], System]

MESHES = {2: Path(__file__).with_name("channel.npz"), 3: Path(__file__).with_name("bracket.npz")}
SEED = 1
PROBLEMS: dict[str, Problem] = {}


def problem(function: Problem) -> Problem:
    PROBLEMS[function.__name__] = function
    return function


def mesh(dimension: int, refinements: int) -> Any:
    data = np.load(MESHES[dimension])
    kind = fem.MeshTet if dimension == 3 else fem.MeshTri
    return kind(data["points"].T.copy(), data["cells"].T.copy()).refined(refinements)


def matrix(form: Callable[..., Any], *bases: Any, **fields: Any) -> Any:
    return fem.BilinearForm(form).assemble(*bases, **fields)


def load(form: Callable[..., Any], basis: Any) -> Any:
    return fem.LinearForm(form).assemble(basis)


def without(dofs: Any, a: Any, b: Any) -> System:
    """Zero Dirichlet values, by leaving their unknowns out."""
    keep = np.setdiff1d(np.arange(a.shape[0]), dofs)
    return a.tocsr()[keep][:, keep], b[keep]


def left(x: Any) -> Any:
    return x[0] < 1e-9


def layers(x: Any, decades: float) -> Any:
    """A coefficient that is constant on small boxes, and spans so many decades."""
    table = 10 ** (decades * np.random.default_rng(SEED).random((31,) * len(x)))
    return table[tuple((8 * axis).astype(int) % 31 for axis in x)]


def mass(u: Any, v: Any, w: Any) -> Any:
    return u * v


def laplace(u: Any, v: Any, w: Any) -> Any:
    return dot(grad(u), grad(v))


def elasticity(basis: Any, poisson: float) -> Any:
    """With a Young's modulus of 1."""
    ratio = 2 * poisson / (1 - 2 * poisson)
    return matrix(
        lambda u, v, w: w.e * (2 * ddot(sym_grad(u), grad(v)) + ratio * div(u) * div(v)),
        basis,
        e=np.full(basis.dx.shape, 1 / (2 + 2 * poisson)),
    )


def grid_edges(*shape: int) -> tuple[Any, Any]:
    """The ends of each edge of a grid."""
    index = np.arange(np.prod(shape)).reshape(shape)
    pairs = [(np.delete(index, -1, axis).ravel(), np.delete(index, 0, axis).ravel()) for axis in range(len(shape))]
    return np.concatenate([p[0] for p in pairs]), np.concatenate([p[1] for p in pairs])


def graph_laplacian(i: Any, j: Any, weights: Any, n: int) -> Any:
    w = sp.coo_matrix((weights, (i, j)), (n, n)).tocsr()
    w = w + w.T
    return sp.diags(np.asarray(w.sum(1)).ravel()) - w


@problem
def heat(size: int) -> System:
    """Quadratic tetrahedra, with a conductivity that spans four decades."""
    basis = fem.Basis(mesh(3, size), fem.ElementTetP2(), intorder=2)
    a = matrix(lambda u, v, w: w.k * laplace(u, v, w), basis, k=layers(basis.global_coordinates(), 4))
    return without(basis.get_dofs(left), a, load(lambda v, w: v, basis))


@problem
def fibres(size: int) -> System:
    """Diffusion that is 1000 times as strong along curved fibres."""
    basis = fem.Basis(mesh(2, (2, 4, 5)[size]), fem.ElementTriP1())
    x = basis.global_coordinates()
    angle = 0.5 + np.sin(2 * x[0] * SEED) * x[1]
    a = matrix(
        lambda u, v, w: dot(w.d, grad(u)) * dot(w.d, grad(v)) + 1e-3 * laplace(u, v, w),
        basis,
        d=np.array([np.cos(angle), np.sin(angle)]),
    )
    return without(basis.get_dofs(), a, load(lambda v, w: v, basis))


@problem
def units(size: int) -> System:
    """A Laplacian whose unknowns are in units that differ by up to 1000."""
    basis = fem.Basis(mesh(3, size), fem.ElementTetP2(), intorder=2)
    a, b = without(basis.get_dofs(), matrix(laplace, basis), load(lambda v, w: v, basis))
    scale = sp.diags(10 ** np.random.default_rng(SEED).uniform(0, 3, len(b)))
    return scale @ a @ scale, scale @ b


@problem
def steel(size: int) -> System:
    """Elasticity on linear tetrahedra, clamped at one end, in pascals."""
    basis = fem.Basis(mesh(3, size), fem.ElementVector(fem.ElementTetP1()), intorder=1)
    return without(basis.get_dofs(left), 2.1e11 * elasticity(basis, 0.3), load(lambda v, w: -7.7e4 * v[2], basis))


@problem
def rubber(size: int) -> System:
    """Nearly incompressible elasticity on quadratic tetrahedra."""
    basis = fem.Basis(mesh(3, size // 2), fem.ElementVector(fem.ElementTetP2()), intorder=2)
    return without(basis.get_dofs(left), elasticity(basis, 0.495), load(lambda v, w: -v[0], basis))


@problem
def plate(size: int) -> System:
    """A clamped Kirchhoff plate on Morley's triangles: a fourth-order problem."""
    basis = fem.Basis(mesh(2, (1, 2, 3)[size]), fem.ElementTriMorley(), intorder=2)
    a = matrix(lambda u, v, w: 0.7 * ddot(dd(u), dd(v)) + 0.3 * trace(dd(u)) * trace(dd(v)), basis)
    return without(basis.get_dofs(), a, load(lambda v, w: v, basis))


@problem
def eddy(size: int) -> System:
    """Low-frequency Maxwell on edge elements: curl curl, and a conductivity that is nearly 0 in the air."""
    basis = fem.Basis(mesh(3, size), fem.ElementTetN0(), intorder=2)
    sigma = np.where(basis.global_coordinates()[0] > 1.7, 1.0, 1e-3)
    a = matrix(lambda u, v, w: dot(curl(u), curl(v)) + w.s * dot(u, v), basis, s=sigma)
    return without(basis.get_dofs(), a, load(lambda v, w: v[1] * (w.x[0] > 2), basis))


@problem
def transport(size: int) -> System:
    """Convection and diffusion in a circling wind at a Peclet number of 1e5, with streamline stabilisation."""
    basis = fem.Basis(mesh(2, (2, 4, 5)[size]), fem.ElementTriP1())
    x, y = np.pi * np.asarray(basis.global_coordinates())
    wind = np.array([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y)])
    a = matrix(
        lambda u, v, w: 1e-5 * laplace(u, v, w) + dot(w.c, grad(u)) * (v + 0.5 * w.h * dot(w.c, grad(v))), basis, c=wind
    )
    return without(basis.get_dofs(), a, load(lambda v, w: v * (w.x[0] < 0.5), basis))


def taylor_hood(m: Any, momentum: Callable[..., Any], **fields: Callable[[Any], Any]) -> System:
    quadratic, linear = (fem.ElementTetP2, fem.ElementTetP1) if m.dim() == 3 else (fem.ElementTriP2, fem.ElementTriP1)
    velocity = fem.Basis(m, fem.ElementVector(quadratic()), intorder=2 if m.dim() == 3 else 4)
    b = matrix(lambda u, q, w: -div(u) * q, velocity, velocity.with_element(linear()))
    a = matrix(momentum, velocity, **{name: f(velocity.global_coordinates()) for name, f in fields.items()})
    walls = velocity.get_dofs(m.facets_satisfying(lambda x: x[0] < 3 - 1e-9, boundaries_only=True))
    force = load(lambda v, w: v[0] * w.x[1], velocity)
    return without(walls, sp.bmat([[a, b.T], [b, None]]), np.concatenate([force, np.zeros(b.shape[0])]))


@problem
def stokes(size: int) -> System:
    """Creeping flow in three dimensions, on Taylor-Hood elements."""
    return taylor_hood(mesh(3, size // 2), lambda u, v, w: ddot(grad(u), grad(v)))


@problem
def navier(size: int) -> System:
    """A Newton step of plane Navier-Stokes flow at a Reynolds number of 500."""

    def wind(x: Any) -> Any:
        return np.array([4 * x[1] * (1 - x[1]), 0 * x[0]])

    def form(u: Any, v: Any, w: Any) -> Any:
        return ddot(grad(u), grad(v)) / 500 + dot(mul(grad(u), w.c), v) + (4 - 8 * w.x[1]) * u[1] * v[0]

    return taylor_hood(mesh(2, (0, 2, 3)[size]), form, c=wind)


@problem
def darcy(size: int) -> System:
    """Mixed porous flow on Raviart-Thomas elements, with a permeability that spans four decades."""
    flux = fem.Basis(mesh(3, size), fem.ElementTetRT0(), intorder=2)
    pressure = flux.with_element(fem.ElementTetP0())
    a = matrix(lambda u, v, w: dot(u, v) / w.k, flux, k=layers(flux.global_coordinates(), 4))
    b = matrix(lambda u, q, w: div(u) * q, flux, pressure)
    return sp.bmat([[a, b.T], [b, None]]), np.concatenate([np.zeros(flux.N), load(lambda v, w: v, pressure)])


@problem
def acoustics(size: int) -> System:
    """Plane Helmholtz with absorbing ends, at 20 nodes a wavelength: complex symmetric and indefinite."""
    level = (1, 3, 4)[size]
    basis = fem.Basis(mesh(2, level), fem.ElementTriP2())
    ends = basis.boundary(lambda x: left(x) | (x[0] > 3 - 1e-9))
    k = 10.0 * 2**level
    a = matrix(laplace, basis) - k * k * matrix(mass, basis) - 1j * k * matrix(mass, ends)
    return a, load(lambda v, w: v * left(w.x), ends).astype(complex)


@problem
def vibration(size: int) -> System:
    """Elasticity shifted between two eigenvalues, as a frequency response needs: real and indefinite."""
    basis = fem.Basis(mesh(3, size), fem.ElementVector(fem.ElementTetP1()), intorder=2)
    a = elasticity(basis, 0.3) - 30.0 * matrix(lambda u, v, w: dot(u, v), basis)
    return without(basis.get_dofs(left), a, load(lambda v, w: v[2] * (w.x[0] > 2.8), basis))


@problem
def control(size: int) -> System:
    """A late interior-point step of optimal control: barrier terms from 1e-6 to 1e6, and a zero block."""
    basis = fem.Basis(mesh(2, (1, 3, 4)[size]), fem.ElementTriP1())
    (k, _), (m, target) = (
        without(basis.get_dofs(), matrix(form, basis), load(lambda v, w: v * np.sin(3 * w.x[0]), basis))
        for form in (laplace, mass)
    )
    barrier = sp.diags(m.diagonal() * 10 ** np.random.default_rng(SEED).uniform(-6, 6, len(target)))
    a = sp.bmat([[m, None, k], [None, 1e-4 * m + barrier, -m], [k, -m, None]])
    return a, np.concatenate([target, 0 * target, 0 * target])


@problem
def circuit(size: int) -> System:
    """Nodal analysis of a chip's power grid: resistors, voltage sources (zero diagonals) and controlled sources."""
    n, rng = (70, 220, 700)[size], np.random.default_rng(SEED)
    i, j = grid_edges(2, n, n)
    nodes = 2 * n * n
    g = graph_laplacian(i, j, 10 ** rng.uniform(-1, 3, len(i)), nodes)
    at = rng.integers(0, nodes - 3, nodes // 20)
    g = g + sp.coo_matrix((rng.uniform(0, 0.05, len(at)), (at, at + 3)), g.shape)
    pads = rng.choice(nodes, nodes // 500, replace=False)
    source = sp.coo_matrix((np.ones(len(pads)), (pads, np.arange(len(pads)))), (nodes, len(pads)))
    return sp.bmat([[g, source], [source.T, None]]), np.concatenate(
        [-1e-3 * rng.random(nodes), np.full(len(pads), 1.8)]
    )


@problem
def reservoir(size: int) -> System:
    """A Newton step of two-phase flow: an elliptic pressure and an upwind saturation in each cell, interleaved."""
    shape, rng = ((12, 30, 14), (30, 60, 28), (60, 140, 60))[size], np.random.default_rng(SEED)
    n, (i, j) = int(np.prod(shape)), grid_edges(*shape)
    permeability = layers(np.indices(shape).reshape(3, -1) / np.array([[24], [48], [8]]), 5)
    t = 2 / (1 / permeability[i] + 1 / permeability[j]) / 100
    water = rng.uniform(0.1, 0.9, n)
    wells = sp.coo_matrix(([1e2, 1e2], ([0, n - 1], [0, n - 1])), (n, n))
    upwind = sp.coo_matrix((np.concatenate([t, -t]) / 30, (np.concatenate([i, j]), np.concatenate([i, i]))), (n, n))
    storage = sp.identity(n) / 10
    a = sp.bmat(
        [
            [graph_laplacian(i, j, t * water[i], n) + wells, storage + upwind],
            [graph_laplacian(i, j, t * (1 - water[i]), n) + wells + 1e-5 * storage, -storage - 0.6 * upwind],
        ]
    )
    order = np.arange(2 * n).reshape(2, n).T.ravel()
    b = np.zeros(2 * n)
    b[0], b[-1] = 1, -1
    return a.tocsr()[order][:, order], b


@problem
def network(size: int) -> System:
    """A grounded Laplacian of a graph with hubs and long chains, whose weights span six decades."""
    n, rng = (10**4, 10**5, 10**6)[size], np.random.default_rng(SEED)
    i = np.concatenate([np.arange(1, n), rng.integers(0, n, n)])
    j = np.concatenate([np.arange(n - 1), (n * rng.random(n) ** 4).astype(int)])
    a = graph_laplacian(i[i != j], j[i != j], 10 ** rng.uniform(-3, 3, (i != j).sum()), n)
    return without([0], a, rng.standard_normal(n))


@problem
def queues(size: int) -> System:
    """The steady state of two queues in a row: a Markov generator, one of whose equations is the sum of all states."""
    n = (100, 320, 1000)[size]
    up, first, last = sp.eye(n, k=1), sp.eye(n, k=-1), sp.identity(n)
    rates = 1.0 * sp.kron(up, last) + 1.02 * sp.kron(first, up) + (1 + SEED / 100) * sp.kron(last, first)
    a = (sp.diags(np.asarray(rates.sum(1)).ravel()) - rates).T.tocsr()
    b = np.zeros(n * n)
    b[0] = 1
    return sp.vstack([np.ones((1, n * n)), a[1:]]), b


def generate(name: str, size: int) -> System:
    a, b = PROBLEMS[name](size)
    a = sp.csr_matrix(a)
    a.sum_duplicates()
    return a, b


def read(folder: Path, name: str) -> System:
    return sp.load_npz(folder / f"{name}.npz"), np.load(folder / f"{name}_b.npy")


def write(folder: Path, size: int, name: str) -> None:
    """The matrix appears last and whole, so its file shows that the system is complete."""
    a, b = generate(name, size)
    np.save(folder / f"{name}_b.npy", b)
    with (folder / f"{name}.partial").open("wb") as file:
        sp.save_npz(file, a, compressed=False)
    (folder / f"{name}.partial").replace(folder / f"{name}.npz")


def write_all(folder: Path, size: int, names: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(write, [folder] * len(names), [size] * len(names), names))


TOO_MUCH_FILL = {"network"}  # for any direct solver, from size 1 on


def known_name(name: str) -> str:
    if name not in PROBLEMS:
        raise argparse.ArgumentTypeError(f"there is no system {name}; choose among {', '.join(PROBLEMS)}")
    return name


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:10} {function.__doc__}" for name, function in PROBLEMS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("size", type=int, choices=range(3))
    parser.add_argument("names", nargs="*", type=known_name)
    options = parser.parse_args()
    write_all(options.out, options.size, options.names or list(PROBLEMS))


if __name__ == "__main__":
    main()
