"""The commands of sparsectl against real daemons."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from support import BACKEND, sparsectl


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def random_matrix(path, rows, cols, is_complex=False, diagonal=0):
    random = np.random.default_rng([rows, cols, len(path)])
    values = random.normal(size=(rows, cols)) + (1j * random.normal(size=(rows, cols)) if is_complex else 0)
    dense = values * (random.random((rows, cols)) < 0.2) + diagonal * np.eye(rows, cols)
    scipy.io.mmwrite(path, scipy.sparse.coo_array(dense), precision=17)
    return dense


def random_vectors(path, *shape):
    vectors = np.random.default_rng(shape).normal(size=shape)
    np.save(path, vectors)
    return vectors


def loaded(path):
    return scipy.sparse.coo_array(scipy.io.mmread(path)).toarray()


def assert_close(actual, expected, tolerance=1e-13):
    assert actual.shape == expected.shape
    assert abs(actual - expected).max() <= tolerance * abs(expected).max()


@pytest.fixture
def name(any_daemon):
    """A name that is removed from the shared daemon afterwards."""
    yield "cli-matrix"
    any_daemon.ctl("rm", "cli-matrix", status=None)


def test_a_private_daemon_solves_with_ones():
    done = sparsectl("solve", "gen:poisson7:6", "--ranks", 2, "--out", "x.mtx")
    assert "b is all ones" in done.stdout
    assert f"2 {BACKEND} ranks" in done.stdout
    assert loaded("x.mtx").shape == (216, 1)


def test_the_fields_of_solve_and_info(any_daemon):
    matrix = random_matrix("a.mtx", 30, 30, diagonal=9)
    report = any_daemon.json("solve", "a.mtx")
    assert (report["converged"], report["reason"], report["rhs"]) == (True, "converged", "ones")
    assert report["backend"] == BACKEND
    assert {"iterations", "method", "preconditioner", "setup_seconds", "solve_seconds"} <= report.keys()
    assert report["relative_residual"] <= 1e-8
    info = any_daemon.json("info", "a.mtx", "--format", "csr", "--type", "f32")
    expected = {"rows": 30, "cols": 30, "nnz": np.count_nonzero(matrix), "type": "f32", "format": "csr"}
    assert expected.items() <= info.items()
    assert (info["ranks_used"], info["offdiag_nnz"] > 0) == (any_daemon.ranks, any_daemon.ranks > 1)
    assert info["norm_1"] == pytest.approx(np.linalg.norm(matrix, 1), rel=1e-5)
    assert info["diagnosis"]["symmetric"] is False


@pytest.mark.parametrize(
    ("kind", "layout", "op"),
    [("f64", "sell", "t"), ("f32", "hll", "n"), ("c128", "ell", "h"), ("c64", "hyb", "t"), ("c128", "csr", "n")],
)
def test_spmv(any_daemon, kind, layout, op):
    matrix = random_matrix("a.mtx", 23, 17, is_complex=kind[0] == "c")
    matrix = {"n": matrix, "t": matrix.T, "h": matrix.conj().T}[op]
    x, y = random_vectors("x.npy", matrix.shape[1], 3), random_vectors("y.npy", matrix.shape[0], 3)
    options = "--type", kind, "--format", layout, "--op", op, "--alpha", 2, "--beta", -0.5
    any_daemon.ctl("spmv", "a.mtx", "--x", "x.npy", "--y", "y.npy", "--out", "z.npy", *options)
    assert np.load("z.npy").dtype == np.dtype(kind[0] + str(int(kind[1:]) // 8))
    assert_close(np.load("z.npy"), 2 * matrix @ x - 0.5 * y, 1e-5 if kind in ("f32", "c64") else 1e-13)


def test_sparse_results(any_daemon):
    a, b = random_matrix("a.mtx", 19, 19), random_matrix("bb.mtx", 19, 19, is_complex=True)
    p = random_matrix("p.mtx", 19, 7)
    for command, expected in [
        (["matmul", "a.mtx", "p.mtx"], a @ p),
        (["galerkin", "a.mtx", "p.mtx"], p.T @ a @ p),
        (["add", "a.mtx", "bb.mtx"], a + b),
        (["add", "a.mtx", "a.mtx", "--alpha", "1-2j", "--beta=3"], (4 - 2j) * a),
        (["transpose", "bb.mtx", "--op", "h"], b.conj().T),
        (["copy", "p.mtx", "--rows", "3:9"], p[2:9]),
        (["diagonal", "a.mtx"], np.diag(a)[:, None]),
    ]:
        any_daemon.ctl(*command, "--out", "c.mtx")
        assert_close(loaded("c.mtx"), expected)


def test_a_named_matrix_through_its_life(any_daemon, name):
    a = random_matrix("a.mtx", 12, 12, diagonal=5)

    def held():
        any_daemon.ctl("get", name, "--out", "held.mtx")
        return loaded("held.mtx")

    any_daemon.ctl("put", name, "a.mtx")
    assert name in [item["name"] for item in any_daemon.json("ls")["objects"]]
    assert np.array_equal(held(), a)
    any_daemon.ctl("update", name, "a.mtx", "--add")
    assert np.array_equal(held(), 2 * a)
    np.savetxt("values.txt", 3 * a[a != 0])
    any_daemon.ctl("update", name, "values.txt")
    assert np.array_equal(held(), 3 * a)
    np.savetxt("short.txt", [1.5, 2.5])
    any_daemon.ctl("update", name, "short.txt", status=2)

    left = random_vectors("left.npy", 12)
    np.savetxt("rows.txt", [1, 12])
    changes = "--left", "left.npy", "--shift", 0.5, "--zero-rows", "rows.txt", "--format", "hll"
    assert any_daemon.json("modify", name, *changes)["format"] == "hll"
    expected = left[:, None] * 3 * a + 0.5 * np.eye(12)
    expected[[0, 11]] = np.eye(12)[[0, 11]]
    assert_close(held(), expected)
    any_daemon.ctl("rm", name)
    assert name in any_daemon.ctl("solve", f"@{name}", status=2).stderr


def test_a_named_real_matrix_is_promoted_for_a_complex_right_hand_side(any_daemon, name):
    a, b = random_matrix("a.mtx", 12, 12, diagonal=9), np.arange(12) * (1 + 2j)
    np.save("b.npy", b)
    any_daemon.ctl("put", name, "a.mtx")
    any_daemon.ctl("solve", f"@{name}", "--rhs", "b.npy", "--out", "x.npy", "--op", "t", "--rtol", 1e-12)
    assert_close(a.T @ np.load("x.npy"), b, 1e-11)
    assert any_daemon.json("info", f"@{name}")["type"] == "f64"


def test_named_vectors_and_a_guess(any_daemon, name):
    a, b = random_matrix("a.mtx", 12, 12, diagonal=9), random_vectors("b.npy", 12, 2)
    any_daemon.ctl("put", name, "b.npy", "--vector")
    any_daemon.ctl("solve", "a.mtx", "--rhs", f"@{name}", "--name", name)
    any_daemon.ctl("get", name, "--out", "x.npy")
    assert_close(a @ np.load("x.npy"), b, 1e-7)
    assert any_daemon.json("solve", "a.mtx", "--rhs", "b.npy", "--x0", f"@{name}")["iterations"] == 0


@pytest.mark.parametrize("out", ["y.mtx", "y.csv", "y.npy", "y.mtx.gz", "y.csv.zst"])
@pytest.mark.parametrize("factor", [1, 1 - 0.3j])
def test_results_read_back_with_the_same_bits(daemon, out, factor):
    x = factor * random_vectors("x.npy", 9, 2)
    np.save("x.npy", x)
    scipy.io.mmwrite("identity.mtx", scipy.sparse.identity(9))
    daemon.ctl("spmv", "identity.mtx", "--x", "x.npy", "--out", out)
    daemon.ctl("spmv", "identity.mtx", "--x", out, "--out", "again.npy")
    assert np.array_equal(np.load("again.npy"), x)


def test_a_result_on_standard_output_stands_alone(daemon):
    assert daemon.ctl("diagonal", "gen:poisson7:1", "--out", "-").stdout.split("\n")[1:] == ["1 1", "6", ""]


def test_an_unsolved_system_gives_its_report_and_best_iterate(daemon):
    done = daemon.ctl(
        "solve",
        "gen:jump7:12",
        "--method",
        "cg",
        "--pc",
        "none",
        "--max-iter",
        3,
        "--best",
        "x.npy",
        "--json",
        status=3,
    )
    report = json.loads(done.stdout)
    assert (report["converged"], report["reason"], report["iterations"]) == (False, "max_iterations", 3)
    assert report["error"] in done.stderr
    assert np.load("x.npy").shape == (12**3,)


def test_a_constant_null_space(daemon, saved):
    saved("%%MatrixMarket matrix array real symmetric\n2 2\n1\n-1\n1\n")
    daemon.ctl("solve", "a.mtx", "--rhs", saved("1\n-1\n", "b"), "--null-space", "constant", "--out", "x.npy")
    assert_close(np.load("x.npy"), np.array([0.5, -0.5]))
    daemon.ctl("solve", "a.mtx", "--rhs", saved("1\n0\n", "b"), status=3)


def test_multigrid_takes_a_position_for_each_node_or_each_unknown(daemon):
    nodes = random_vectors("nodes.npy", 6**3, 3)
    np.save("unknowns.npy", np.repeat(nodes, 3, axis=0))
    np.save("wrong.npy", nodes[1:])
    solve = "solve", "gen:elasticity:6", "--method", "cg", "--pc", "amg", "--coordinates"
    by_node, by_unknown = daemon.json(*solve, "nodes.npy"), daemon.json(*solve, "unknowns.npy", "--block-size", 3)
    assert by_node["columns"] == by_unknown["columns"] != daemon.json(*solve[:-1])["columns"]
    assert "do not divide" in daemon.ctl(*solve, "wrong.npy", status=2).stderr


def test_partitioning_cuts_the_halo(shared_daemon):
    plain, parted = (shared_daemon(3).json("info", "gen:scrambled:16", *flags) for flags in ([], ["--partition"]))
    assert parted["halo"] * 4 < plain["halo"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("frobnicate", "no command"),
        ("--json solve gen:q1:2", "options follow the command"),
        ("solve", "usage: sparsectl solve MATRIX"),
        ("spmv gen:q1:2", "--x VECTOR --out FILE"),
        ("solve gen:q1:2 --x y", "no option --x"),
        ("solve gen:q1:2 --rtol", "needs a value"),
        ("solve gen:q1:2 --meth cg", "no option --meth"),
        ("solve gen:q1:2 --r=1", "no option --r;"),
        ("solve gen:q1:2 --plot=yes", "--plot takes no value"),
        ("solve -missing.mtx", "-missing.mtx: No such file"),
        ("solve gen:q1:2 --rtol 1,5", "takes a number"),
        ("solve gen:q1:2 --max-iter 2.5", "whole number"),
        ("solve gen:q1:2 --type f16", "f64|f32"),
        ("solve gen:q1:2 --method sor", "sor"),
        ("solve gen:q1:2 --param colour=red", "colour"),
        ("solve gen:q1:2 --out missing/x.mtx", "cannot write"),
        ("solve gen:cube:2", "poisson7"),
        ("solve gen:q1:0", "from 2"),
        ("solve missing.mtx", "missing.mtx: No such file"),
        ("solve gen:q1:2 --rhs a.mtx", "needs 8 rows"),
        ("info a.mtx --type f64", "imaginary"),
        ("info a.mtx --type c64", "too large for c64"),
        ("matmul a.mtx gen:q1:2 --out c.mtx", "8"),
        ("copy a.mtx --out c.npy", "cannot hold a sparse matrix"),
        ("put ../x gen:q1:2", "name"),
        ("wait 12345", "no job"),
    ],
)
def test_bad_usage_and_input(daemon, saved, command, cause):
    saved("%%MatrixMarket matrix array complex general\n1 1\n1e300 2\n")
    done = daemon.ctl(*command.split(), "--json", status=2)
    assert re.search(cause, done.stderr), done.stderr
    assert json.loads(done.stdout)["error"] in done.stderr


def test_the_spellings_of_options(daemon):
    a = random_matrix("a.mtx", 5, 5, diagonal=9)
    Path("a.mtx").rename("--json")
    env = {"SPARSED_ENDPOINT": daemon.endpoint, "POSIXLY_CORRECT": "1"}
    sparsectl("add", "--alpha", "-3", "./--json", "--beta=-1", "--out", "-c.mtx", "--", "--json", env=env)
    assert_close(loaded("-c.mtx"), -4 * a)
    assert "--rhs" in sparsectl("solve", "-h").stdout
    assert "--rtol needs a value: --rtol X" in sparsectl("solve", "gen:q1:2", "--rtol", status=2).stderr


def test_a_missing_daemon_and_absurd_sizes(daemon, saved, tmp_path):
    assert "nobody" in sparsectl("ls", "--endpoint", f"ipc://{tmp_path}/nobody", "--timeout", 0.2, status=4).stderr
    assert "needs at least" in daemon.ctl("info", "gen:elasticity:894", status=4).stderr
    saved("%%MatrixMarket matrix coordinate real general\n1000000000000 1000000000000 1\n1 1 1\n")
    daemon.ctl("solve", "a.mtx", status=4)
    assert daemon.json("ping")["backend"] == BACKEND
