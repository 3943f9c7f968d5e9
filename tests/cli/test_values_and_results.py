"""sparsectl's updates by position, own values and narrow types, and what its results never replace."""

import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

N = 12
A = scipy.sparse.diags([-1.0, 4.0, -2.0], [-1, 0, 1], shape=(N, N)).toarray()
FAILING = "--method", "gmres", "--pc", "none", "--max-iter", 2


def write(path, matrix):
    scipy.io.mmwrite(path, scipy.sparse.coo_array(matrix), precision=17)
    return path


@pytest.fixture
def served(any_daemon, tmp_path, monkeypatch):
    """A daemon that holds A as @cli-a, in a folder that has it as a.mtx. Names that start so are removed afterwards."""
    monkeypatch.chdir(tmp_path)
    any_daemon.ctl("put", "cli-a", write("a.mtx", A))
    yield any_daemon
    for item in any_daemon.json("ls")["objects"]:
        if item["name"].startswith("cli-a"):
            any_daemon.ctl("rm", item["name"])


def held(daemon, name="cli-a"):
    daemon.ctl("get", name, "--out", "held.mtx")
    return scipy.sparse.coo_array(scipy.io.mmread("held.mtx")).toarray()


def test_a_matrix_of_values_is_matched_by_row_and_column(served):
    new = np.triu(A) * np.arange(1, N + 1)
    rows, cols, values = (np.tile(array[::-1], 2) for array in scipy.sparse.find(new))
    write("halves.mtx", scipy.sparse.coo_array((values / 2, (rows, cols))))
    np.save("dense.npy", new)
    served.ctl("put", "cli-a2", "halves.mtx")
    for given in ("halves.mtx", "dense.npy", "@cli-a2"):
        served.ctl("solve", "@cli-a", "--values", given, "--out", "x.npy")
        assert np.load("x.npy") == pytest.approx(np.linalg.solve(new, np.ones(N)), rel=1e-5)
        served.ctl("update", "cli-a", given, "--add")
        assert np.array_equal(held(served), A + new)
        served.ctl("update", "cli-a", given)
        assert np.array_equal(held(served), new)
        served.ctl("update", "cli-a", "a.mtx")
    new[10, 2] = 1
    for command in (["update", "cli-a"], ["solve", "@cli-a", "--values"]):
        assert "row 11, column 3" in served.ctl(*command, write("outside.mtx", new), status=2).stderr
    assert np.array_equal(held(served), A)


def test_a_solve_and_a_job_take_a_column_of_values(served):
    new = A * np.arange(1, N + 1)
    np.savetxt("values.txt", new[A != 0])
    served.ctl("solve", "@cli-a", "--values", "values.txt", "--out", "x.npy")
    job = served.json("submit", "a.mtx", "--values", "values.txt")["job"]
    served.ctl("wait", job, "--out", "y.npy", "--forget")
    for path in ("x.npy", "y.npy"):
        assert np.load(path) == pytest.approx(np.linalg.solve(new, np.ones(N)), rel=1e-5)
    assert "order" in served.ctl("solve", "@cli-a", "--values", "values.txt", "--type", "c128", status=2).stderr
    assert np.array_equal(held(served), A)


def test_a_failed_solve_replaces_nothing(served):
    results = "--out", "x.npy", "--name", "cli-ax"
    assert "estimated error" in served.ctl("solve", "@cli-a", *results, "--best", "best.npy").stdout
    good = np.load("x.npy")
    assert not Path("best.npy").exists()
    assert "--best" in served.ctl("solve", "@cli-a", *FAILING, *results, status=3).stdout
    job = served.json("submit", "@cli-a", *FAILING)["job"]
    for command in (["solve", "@cli-a", *FAILING], ["wait", job, "--forget"]):
        report = served.json(*command, *results, "--best", "best.npy", status=3)
        assert np.linalg.norm(1 - A @ np.load("best.npy")) == pytest.approx(report["residual"])
        assert report["best"] == "best.npy" and not {"out", "name"} & report.keys()
        os.remove("best.npy")
    assert np.array_equal(np.load("x.npy"), good) and np.array_equal(held(served, "cli-ax")[:, 0], good)


def test_a_result_replaces_neither_its_matrix_nor_another_kind(served):
    served.ctl("diagonal", "@cli-a", "--name", "cli-ad")
    os.symlink("a.mtx", "link.mtx")
    text = Path("a.mtx").read_text()
    for command, cause in [
        ("solve @cli-a --name cli-a", "own matrix"),
        ("matmul a.mtx @cli-a --name cli-a", "own matrix"),
        ("solve a.mtx --name cli-a --out x.npy", "the matrix of that name"),
        ("transpose a.mtx --name cli-ad", "the vector of that name"),
        ("copy gen:poisson7:2 --rows 9:9 --out x.mtx --name cli-a", "--rows"),
        ("solve a.mtx --out ./a.mtx", "own matrix"),
        ("solve a.mtx --best link.mtx", "own matrix"),
        ("solve @cli-a --values a.mtx --out a.mtx", "own matrix"),
        ("spy a.mtx --svg a.mtx", "own matrix"),
    ]:
        assert cause in served.ctl(*command.split(), status=2).stderr
    assert Path("a.mtx").read_text() == text and not list(Path().glob("x.*"))
    assert np.array_equal(held(served), A) and np.array_equal(held(served, "cli-ad")[:, 0], A.diagonal())


def test_a_key_belongs_to_its_inputs(served):
    served.ctl("submit", "a.mtx", "--key", "cli-inputs")
    assert "cli-inputs" in served.ctl("submit", write("b.mtx", 2 * A), "--key", "cli-inputs", status=2).stderr
    served.ctl("wait", "cli-inputs", "--forget")


def test_single_precision_loses_no_meaning(served):
    units = np.r_[1, 1, 1e-50, np.ones(N - 3)]
    np.save("units.npy", units)
    np.save("b.npy", np.c_[units, 1e-50 * units])
    np.save("values.npy", 1e-50 * A[A != 0])
    write("row.mtx", units[:, None] * A), write("column.mtx", A * units)
    served.ctl("put", "cli-a", write("tails.mtx", A + 1e-60 * np.eye(N, k=5)), "--type", "f32")
    for command, cause in [
        ("solve @cli-a --rhs b.npy", "column 2 of b.npy does not fit the type f32"),
        ("solve row.mtx --type c64", "row 3 of row.mtx does not fit"),
        ("update cli-a column.mtx", "column 3 of column.mtx does not fit"),
        ("update cli-a values.npy", "values.npy does not fit"),
        ("modify cli-a --left units.npy", "value 3 of units.npy does not fit"),
        ("modify cli-a --scale 1e-50", "f32"),
        ("spmv @cli-a --x units.npy --alpha 1e50 --out x.npy", "f32"),
    ]:
        assert cause in served.ctl(*command.split(), status=2).stderr
    served.ctl("solve", "@cli-a", "--rhs", "units.npy", "--out", "x.npy")
    assert np.load("x.npy") == pytest.approx(np.linalg.solve(A, units), rel=1e-3)
