"""The preconditioner `split`, through a daemon."""

import numpy as np
import pytest
import scipy.sparse as sp

import sparsed
from oracle import error_of, refined_solution
from support import Daemon


def edges(*shape):
    """The signed incidence matrix of a grid."""
    index = np.arange(np.prod(shape)).reshape(shape)
    ends = [np.concatenate([np.delete(index, end, k).ravel() for k in range(len(shape))]) for end in (-1, 0)]
    unit = sp.identity(index.size, format="csr")
    return unit[ends[0]] - unit[ends[1]]


def laplacian(n):
    return edges(n, n).T @ edges(n, n) + 0.01 * sp.identity(n * n)


def coupled(n=14, skew=0.0):
    """Three diffusing species that react at each node, interleaved."""
    reaction = np.array([[1, 0.4 + skew, 0.2], [0.4, 1, 0.3], [0.2 - skew, 0.3, 1]])
    return sp.csr_matrix(sp.kron(laplacian(n), reaction))


def mixed(n=14):
    """Porous flow with a diagonal mass matrix, so that the approximate Schur complement is exact."""
    divergence = sp.vstack([edges(n, n), sp.eye(1, n * n)])
    mass = sp.diags(np.linspace(1, 5, divergence.shape[0]))
    return sp.bmat([[mass, divergence], [divergence.T, None]], format="csr"), np.repeat([3, 7], divergence.shape)


def three_phases(*shape, seed=0):
    """A Newton step of flow with two saturations, and between them the pressure in other units."""
    rng, incidence = np.random.default_rng(seed), edges(*shape)
    faces, cells = incidence.shape
    rock, upwind = 10 ** rng.uniform(-1, 1, faces), incidence.maximum(0)
    well, unit = sp.diags(10.0 * (np.arange(cells) % 997 == 0)), sp.identity(cells)
    rows = []
    for first, second in ((1, 0), (0, 1), (-1, -1)):
        diffusion = incidence.T @ sp.diags(rock * (upwind @ rng.uniform(0.1, 1, cells))) @ incidence + well
        carried = unit + incidence.T @ sp.diags(rock * rng.uniform(0.2, 0.5, faces)) @ upwind
        rows.append([(first + 0.1) * carried, 1e-3 * diffusion, (second + 0.05) * carried])
    order = np.arange(3 * cells).reshape(3, cells).T.ravel()
    return sp.bmat(rows, format="csr")[order][:, order]


def load(a):
    return a @ (1 + np.arange(a.shape[0]) % 7 / 7).astype(a.dtype)


def check(matrix, a, limit=1e-6, **options):
    b = load(a)
    x, report = matrix.solve(b, preconditioner="split", report=True, **options)
    assert error_of(x, refined_solution(a, b)) < limit
    return report


@pytest.mark.parametrize("dtype", ["f8", "f4", "c16", "c8"])
@pytest.mark.parametrize("kind", ["additive", "multiplicative", "schur", "two_stage"])
def test_every_kind_in_every_type(client, kind, dtype):
    a = coupled(8, skew=0.1j if dtype[0] == "c" else 0.1).astype(dtype)
    limit = 1e-6 if dtype in ("f8", "c16") else 1e-3
    report = check(client.matrix(a), a, limit, block_size=3, parameters={"split": kind})
    assert report.details["fields"] == 3


@pytest.mark.parametrize("kind", ["additive", "multiplicative"])
def test_a_definite_matrix_keeps_cg_and_its_nodes_are_found(any_client, kind):
    a = coupled()
    report = check(any_client.matrix(a), a, parameters=f"split={kind},stop=residual", rtol=1e-11)
    assert (report.method, report.details["fields"]) == ("cg", 3) and report.iterations < 40


def test_exact_blocks_take_the_iterations_that_theory_gives(any_client):
    def iterations(a, fields, kind):
        parameters = f"split={kind},stop=residual," + ",".join(f"split.{k}.pc=lu" for k in set(fields))
        return check(any_client.matrix(a), a, fields=fields, method="gmres", parameters=parameters).iterations

    block = laplacian(9)
    lower = sp.bmat([[block, None], [sp.eye(81, k=-40), -2 * block]], format="csr")
    assert iterations(lower, np.repeat([0, 1], 81), "multiplicative") == 1
    assert iterations(lower, np.repeat([0, 1], 81), "additive") == 2
    assert iterations(*mixed(), "schur") == 2


@pytest.mark.parametrize("partition", [False, True])
def test_labels_in_any_order(any_client, partition):
    a, fields = mixed()
    order = np.random.default_rng(1).permutation(len(fields))
    a, fields = a[order][:, order], fields[order]
    matrix = any_client.matrix(a, partition=partition)
    assert check(matrix, a, fields=fields).details["schur_field"] == 7
    check(matrix, a, fields=fields, method="minres")
    assert check(matrix, a).details["schur_field"] == 1
    assert check(matrix, a, fields=fields, parameters="split.7.method=cg,split.7.pc=ic0").method == "fgmres"


@pytest.mark.parametrize("partition", [False, True])
def test_two_stages_find_the_pressure_and_follow_new_values(any_client, partition):
    a, later = three_phases(6, 7, 8), three_phases(6, 7, 8, seed=1)
    matrix = any_client.matrix(a, partition=partition)
    options = {"method": "gmres", "parameters": "stop=residual", "rtol": 1e-12}
    report = check(matrix, a, **options)
    assert report.details["pressure_field"] == 1 and report.iterations < 60
    report = check(matrix.update(later.data), later, **options)
    assert report.reused == "pattern" and report.iterations < 60


def test_new_values_may_change_the_sign_of_a_field(any_client):
    a = coupled(8, skew=0.1)
    matrix, later = any_client.matrix(a), a.copy()
    later.data *= np.where(a.tocoo().row % 3 == 1, -1, 1)
    options = {"method": "gmres", "block_size": 3, "parameters": "split=multiplicative,stop=residual", "rtol": 1e-11}
    first = check(matrix, a, **options)
    second = check(matrix.update(later.data), later, **options)
    assert second.reused == "pattern" and second.iterations <= first.iterations + 2


def test_columns_do_not_depend_on_each_other(any_client):
    a = three_phases(4, 5, 6)
    matrix, b = any_client.matrix(a), np.random.default_rng(2).random((a.shape[0], 3))
    for kind in ("multiplicative", "two_stage"):
        options = {"preconditioner": "split", "parameters": {"split": kind}, "rtol": 1e-3}
        assert np.array_equal(matrix.solve(b[:, 1], **options), matrix.solve(b, **options)[:, 1])


def test_auto_takes_two_stages_for_a_system_with_one_pressure(client):
    a = three_phases(22, 22, 22)
    x, report = client.matrix(a).solve(load(a), parameters="direct=off", report=True)
    assert [attempt.preconditioner for attempt in report.attempts] == ["split"] and report.iterations < 60
    assert error_of(x, 1 + np.arange(len(x)) % 7 / 7) < 1e-6


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fields": np.r_[np.zeros(40), 0.5, np.ones(7)]}, "row 40"),
        ({"fields": np.r_[np.zeros(47), -1]}, "row 47"),
        ({"fields": np.arange(48)}, "at most 32 fields"),
        ({"fields": np.zeros((48, 2))}, "one label for each row"),
        ({"fields": np.zeros(47)}, "47"),
        ({"block_size": 3, "parameters": "split.3.pc=lu"}, "field 3"),
        ({"parameters": "split.pc=lu"}, "split.0.pc"),
        ({"parameters": "split.u.pc=lu"}, "by its number"),
        ({"parameters": "split.0.pc=ilut", "method": "cg"}, "symmetric"),
        ({"parameters": "split.0.method=cg", "method": "gmres"}, "fgmres"),
    ],
)
def test_bad_fields_are_refused(any_client, options, words):
    a = coupled(4)
    with pytest.raises((sparsed.Error, ValueError), match=words):
        any_client.matrix(a).solve(load(a), preconditioner="split", **options)


def test_a_matrix_without_fields_asks_for_them(client):
    with pytest.raises(sparsed.Error, match="neither nodes nor constraints"):
        client.matrix(sp.csr_matrix(laplacian(7))).solve(np.ones(49), preconditioner="split")


def test_labels_come_from_a_file(daemon, saved):
    labels = saved("1\n" * 20 + "4\n" * 44, "fields.txt")
    assert daemon.json("solve", "gen:jump7:4", "--pc", "split", "--fields", labels)["details"]["fields"] == 2


def test_a_saved_solver_keeps_its_labels(tmp_path):
    a, fields = mixed(6)
    with Daemon(1, "--state-dir", tmp_path) as daemon, sparsed.connect(daemon.endpoint) as client:
        client.matrix(a).name("a").solver(preconditioner="split", fields=fields).name("kept")
    with Daemon(2, "--state-dir", tmp_path) as daemon, sparsed.connect(daemon.endpoint) as client:
        x, report = client.open_solver("kept").solve(load(a), report=True)
    assert report.details["schur_field"] == 7 and error_of(x, refined_solution(a, load(a))) < 1e-6
