"""Multigrid with no hints, by iteration counts: nodes, units, high orders, held rows and new values."""

import functools

import numpy as np
import pytest
import scipy.sparse as sp
import skfem as fem
from skfem.helpers import dot, grad
from skfem.models import laplace, linear_elasticity

from oracle import error_of, refined_solution


def solve(matrix, a, b, parameters="", method="cg", **options):
    x, report = matrix.solve(
        b, report=True, method=method, preconditioner="amg", parameters=f"stop=residual,{parameters}", **options
    )
    assert np.linalg.norm(b - a @ x) <= 2e-8 * np.linalg.norm(b)
    return report


def report_of(client, a, b=None, *arguments, **options):
    a = sp.csr_array(a)
    with client.matrix(a) as matrix:
        return solve(matrix, a, np.ones(a.shape[0]) if b is None else b, *arguments, **options)


def shaken(mesh, spacing):
    return type(mesh)(mesh.p + 0.2 * spacing * np.random.default_rng(0).uniform(-1, 1, mesh.p.shape), mesh.t)


def box(kind, *cells):
    return kind.init_tensor(*(np.arange(count + 1.0) for count in cells))


def without(a, rows):
    keep = np.setdiff1d(np.arange(a.shape[0]), rows)
    return sp.csr_array(a)[keep][:, keep]


def grid(n, across=1.0, along=1.0):
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n))
    return sp.csr_array(sp.kronsum(across * line, along * line))


def in_units(a, decades):
    scale = 10 ** np.random.default_rng(1).uniform(0, decades, a.shape[0])
    return sp.diags(scale) @ a @ sp.diags(scale), scale


@functools.cache
def beam(dimensions):
    """The stiffness of a free beam, and each unknown's axis and place."""
    kind, element, cells = {
        2: (fem.MeshTri, fem.ElementTriP1, (120, 10)),
        3: (fem.MeshTet, fem.ElementTetP1, (40, 4, 4)),
    }[dimensions]
    mesh = box(kind, *cells)
    a = linear_elasticity(1.5, 1.0).assemble(fem.Basis(shaken(mesh, 1), fem.ElementVector(element()), intorder=1))
    return a, np.arange(a.shape[0]) % dimensions, np.repeat(mesh.p, dimensions, axis=1)


def clamped_beam(dimensions):
    a, _, place = beam(dimensions)
    return without(a, np.flatnonzero(place[0] == 0)), place[:, place[0] > 0].T


@functools.cache
def quadratic_diffusion(decades):
    basis = fem.Basis(shaken(box(fem.MeshTet, 8, 8, 8), 1), fem.ElementTetP2(), intorder=2)
    table = 10 ** (decades * np.random.default_rng(2).random((9, 9, 9)))
    k = table[tuple((0.7 * np.abs(axis)).astype(int) for axis in basis.global_coordinates())]
    a = fem.BilinearForm(lambda u, v, w: w.k * dot(grad(u), grad(v))).assemble(basis, k=k)
    return without(a, np.flatnonzero(basis.doflocs[0] < 0.3))


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_beam_needs_no_hints(any_client, dimensions):
    a, places = clamped_beam(dimensions)
    told = report_of(any_client, a, block_size=dimensions, coordinates=places)
    found, constants = report_of(any_client, a), report_of(any_client, a, None, "amg_search=off")
    assert found.details["node_unknowns"] == dimensions
    assert found.details["near_null_vectors"] == told.details["near_null_vectors"]
    assert found.iterations <= 1.5 * told.iterations
    assert found.iterations <= 0.6 * constants.iterations


def test_auto_solves_a_beam_without_its_direct_solver(any_client):
    a, _ = clamped_beam(2)
    b = np.ones(a.shape[0])
    with any_client.matrix(a) as matrix:
        x, report = matrix.solve(b, report=True, parameters="direct=off")
    assert report.preconditioner == "amg"
    assert report.iterations <= 80
    assert error_of(x, refined_solution(a, b)) <= 1e-6


def field_by_field(a, axis, place):
    order = np.argsort(axis, kind="stable")
    return without(a[order][:, order], np.flatnonzero(place[0][order] == 0))


def shuffled(a, axis, place):
    order = (3 * np.random.default_rng(3).permutation(len(axis) // 3)[:, None] + np.arange(3)).ravel()
    return without(a[order][:, order], np.flatnonzero(place[0][order] == 0))


def on_rollers(place, axis):
    return np.flatnonzero((place[0] == 0) | ((place[1] == 0) & (axis == 1)) | ((place[0] == 40) & (axis == 0)))


def with_rollers_left_out(a, axis, place):
    return without(a, on_rollers(place, axis))


def with_penalties(a, axis, place):
    return a + sp.diags(1e12 * np.isin(np.arange(len(axis)), on_rollers(place, axis)))


def with_identity_rows(a, axis, place):
    held = np.isin(np.arange(len(axis)), on_rollers(place, axis)).astype(float)
    return sp.diags(1 - held) @ (1e9 * a) @ sp.diags(1 - held) + sp.diags(held)


def in_mixed_units(a, axis, place):
    return in_units(without(a, np.flatnonzero(place[0] == 0)), 2)[0]


def negated(a, axis, place):
    return -without(a, np.flatnonzero(place[0] == 0))


@pytest.mark.parametrize(
    "arrange",
    [field_by_field, shuffled, with_rollers_left_out, with_penalties, with_identity_rows, in_mixed_units, negated],
)
def test_nodes_are_found_however_they_are_stored(any_client, arrange):
    a = arrange(*beam(3))
    report = report_of(any_client, a, np.sqrt(abs(a.diagonal())) * (a.diagonal() < 1e11))
    assert report.details["node_unknowns"] == 3
    assert report.iterations <= 75


@pytest.mark.parametrize("by_field", [False, True])
def test_nodes_are_found_where_zeros_were_dropped(any_client, by_field):
    mesh = box(fem.MeshQuad, 40, 40)
    a = linear_elasticity(1.5, 1.0).assemble(fem.Basis(mesh, fem.ElementVector(fem.ElementQuad1())))
    a = without(a, np.flatnonzero(np.repeat(mesh.p[0], 2) == 0))
    a.data[abs(a.data) < 1e-12] = 0
    a.eliminate_zeros()
    order = np.argsort(np.arange(a.shape[0]) % 2 * by_field, kind="stable")
    report = report_of(any_client, a[order][:, order])
    assert report.details["node_unknowns"] == 2
    assert report.iterations <= 25


@pytest.mark.parametrize("left_out", [0, 1])
def test_nodes_of_quadratic_tetrahedra_with_scattered_gaps(client, left_out):
    basis = fem.Basis(box(fem.MeshTet, 6, 3, 3), fem.ElementVector(fem.ElementTetP2()), intorder=2)
    a = linear_elasticity(1.5, 1.0).assemble(basis)
    held = (basis.doflocs[0] == 0) | (left_out & (basis.doflocs[1] == 0) & (np.arange(basis.N) % 3 == 1))
    same_node = sp.kron(sp.identity(basis.N // 3), np.ones((3, 3)))
    full = (same_node @ abs(a) @ same_node).tocoo()
    values = np.asarray(a[full.row, full.col]).ravel()
    kept = (values != 0) | (full.row % 40 > 0)
    a = sp.csr_array((values[kept], (full.row[kept], full.col[kept])))
    report = report_of(client, without(a, np.flatnonzero(held)))
    assert report.details["node_unknowns"] == 3
    assert report.iterations <= 60


def test_a_node_that_is_tied_to_all_keeps_the_levels_sparse(any_client):
    a, _ = clamped_beam(2)
    ties = sp.hstack([sp.identity(a.shape[0]), -sp.kron(np.ones((a.shape[0] // 2, 1)), sp.identity(2))])
    tied = report_of(any_client, sp.block_diag([a, sp.identity(2)]) + 1e-3 * ties.T @ ties)
    assert tied.details["node_unknowns"] == 2
    assert tied.details["operator_complexity"] < 1.6
    assert tied.iterations <= 60


@pytest.mark.parametrize("element", [fem.ElementTriP3, fem.ElementTriP4])
def test_one_field_of_high_order_has_no_nodes(client, element):
    basis = fem.Basis(shaken(box(fem.MeshTri, 20, 20), 1), element())
    report = report_of(client, without(laplace.assemble(basis), basis.get_dofs().all()))
    assert "node_unknowns" not in report.details
    assert report.iterations <= 20


def test_quadratic_elements_with_jumps(any_client):
    a = quadratic_diffusion(4)
    found, diagonal = report_of(any_client, a), report_of(any_client, a, None, "amg_smoother=bounded")
    assert found.iterations <= min(35, diagonal.iterations / 3)


@pytest.mark.parametrize("parameters", ["amg_smoother=fsai,amg_sweeps=2", "amg_precision=full", "amg_cycle=w"])
def test_the_approximate_inverse_takes_the_other_parameters(client, parameters):
    a, scale = in_units(quadratic_diffusion(0), 3)
    assert report_of(client, a, scale, parameters).iterations <= 20


@pytest.mark.parametrize("plain", [lambda: grid(120), lambda: quadratic_diffusion(0)], ids=["grid", "quadratic"])
def test_units_hardly_matter(any_client, plain):
    a, scale = in_units(plain(), 3)
    scaled, twin = report_of(any_client, a, scale), report_of(any_client, plain())
    assert "rescaled" in scaled.details
    assert "rescaled" not in twin.details
    assert scaled.iterations <= 1.5 * twin.iterations


@pytest.mark.parametrize("hide", ["rows", "columns", "signs", "identity"])
@pytest.mark.parametrize(
    "plain",
    [lambda: grid(60), lambda: quadratic_diffusion(4), lambda: clamped_beam(2)[0]],
    ids=["grid", "jumps", "beam"],
)
def test_hidden_symmetry_is_found(any_client, plain, hide):
    a = plain()
    random = np.random.default_rng(4)
    scale, held = 10 ** random.uniform(0, 3, a.shape[0]), 1.0 * (np.arange(a.shape[0]) < 40)
    hidden = {
        "rows": sp.diags(scale) @ a,
        "columns": a @ sp.diags(scale),
        "signs": sp.diags(random.choice([-1.0, 1.0], a.shape[0])) @ a,
        "identity": sp.diags(1 - held) @ a + sp.diags(held),
    }[hide]
    x = random.random(a.shape[0])
    report, twin = (report_of(any_client, each, each @ x, method="gmres") for each in (hidden, a))
    assert report.details["symmetrized"]
    assert report.iterations <= 2 * twin.iterations


def test_a_circling_wind_is_left_unsymmetric(any_client):
    ahead, place = sp.diags([-0.5, 0.5], [-1, 1], (60, 60)), sp.diags(np.linspace(-0.5, 0.5, 60))
    report = report_of(any_client, grid(60) + sp.kron(place, ahead) - sp.kron(ahead, place), method="gmres")
    assert "symmetrized" not in report.details
    assert report.iterations <= 25


@pytest.mark.parametrize("diagonal", [0.0, 1.0, 1e30])
def test_an_isolated_node_costs_nothing(any_client, diagonal):
    a = grid(200)
    alone = report_of(any_client, sp.block_diag([a, [[diagonal]]]), np.append(np.ones(a.shape[0]), 0))
    assert alone.iterations <= min(13, report_of(any_client, a).iterations)


def test_auto_takes_an_isolated_node_to_multigrid(any_client):
    a = sp.csr_array(sp.block_diag([grid(200), [[0.0]]]))
    with any_client.matrix(a) as matrix:
        _, report = matrix.solve(a @ np.ones(a.shape[0]), report=True, parameters="direct=off,stop=residual")
    assert report.iterations <= 13


@pytest.mark.parametrize("parameters", ["", "amg_method=aggregation"])
def test_a_turned_anisotropy_is_coarsened_again(any_client, parameters):
    first, turned = grid(250, 1, 1e-6), grid(250, 1e-6, 1)
    b = np.ones(first.shape[0])
    with any_client.matrix(first) as matrix:
        solve(matrix, first, b, parameters)
        matrix.update(grid(250, 2, 1e-6))
        assert "coarsened_again" not in solve(matrix, grid(250, 2, 1e-6), b, parameters).details
        matrix.update(turned)
        again = solve(matrix, turned, b, parameters)
    assert again.details["coarsened_again"]
    assert again.iterations == report_of(any_client, turned, b, parameters).iterations
    assert again.iterations <= (20 if parameters else 13)


def test_a_longer_time_step_gets_the_levels_that_it_needs(any_client):
    short, long = (sp.csr_array(sp.identity(100 * 100) + step * grid(100)) for step in (1e-3, 1e4))
    b = np.ones(short.shape[0])
    with any_client.matrix(short) as matrix:
        assert solve(matrix, short, b).details["levels"] == 1
        matrix.update(long)
        assert solve(matrix, long, b).iterations <= 13


@pytest.mark.parametrize("parameters", ["amg_levels=2", "amg_coarsest=5000", "amg_coarsest=5000,amg_cycle=w"])
def test_a_large_coarsest_level_is_factored(any_client, parameters):
    a = grid(150)
    with any_client.matrix(a) as matrix:
        for factor in (1, 3):
            matrix.update(factor * a)
            report = solve(matrix, factor * a, np.ones(a.shape[0]), parameters)
            assert report.details["coarsest_factored"]
            assert report.details["coarsest_rows"] > 1000
            assert report.iterations <= 13


def test_a_singular_level_is_not_factored(any_client):
    a = grid(100) - sp.diags(grid(100).sum(axis=1))
    report = report_of(any_client, a, a @ np.random.default_rng(5).random(a.shape[0]), "amg_coarsest=5000")
    assert "coarsest_factored" not in report.details
    assert report.iterations <= 13


@pytest.mark.parametrize("disguise", ["plain", "units", "rows"])
def test_an_island_among_quadratic_elements_gets_its_value(any_client, disguise):
    basis = fem.Basis(box(fem.MeshTri, 24, 24), fem.ElementTriP2())
    distance = np.abs(np.asarray(basis.global_coordinates()) - 12).max(axis=0)
    k = np.where((distance > 3) & (distance < 5), 1e-9, 1)
    a = fem.BilinearForm(lambda u, v, w: w.k * dot(grad(u), grad(v))).assemble(basis, k=k)
    a = without(a, basis.get_dofs().all())
    scale = 10 ** np.random.default_rng(6).uniform(0, disguise != "plain", a.shape[0])
    unit = scale if disguise == "units" else np.ones(a.shape[0])
    a = sp.csr_array(sp.diags(scale) @ a @ sp.diags(unit))
    b = a @ (1 / unit)
    with any_client.matrix(a) as matrix:
        x = matrix.solve(b, preconditioner="amg")
    assert error_of(x, refined_solution(a, b)) <= 1e-6
