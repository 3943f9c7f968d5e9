"""The files of SciPy, MATLAB, Harwell-Boeing, hypre, AMGX and PETSc's viewer, and plain triplets."""

import csv
import gzip
import io
import json
import pickle
import re
import zipfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from reading import read, refusal
from support import BUILD, data_path, run, sparsectl

A = np.array([[4, 0, -1.5, 0], [0, 3, 0, 0], [0.25, 0, 2, 0], [0, 7, 0, 5]])
WIDE = np.array([[1, 0, 2, 0, 0, 0], [0, -3, 0, 0, 4, 0], [5, 0, 0, 6, 0, 0], [0, 0, 0, 0, 0, 0]])
B = np.array([[1.5], [2], [-3], [4]])


def test_public_files_read_right_or_are_named():
    with data_path("other-formats", "sources.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) >= 13
    for row in rows:
        path = data_path("other-formats", row["file"])
        if "abaqus" in path.name:
            assert re.search("Abaqus.*FORMAT=COORDINATE", refusal(path))
            continue
        got = read(path, "vector" if row["cols"] == "1" else "matrix").entries
        got.sum_duplicates()
        assert (*got.shape, got.nnz) == (int(row["rows"]), int(row["cols"]), int(row["nnz"])), path
        assert abs(got.sum() - complex(row["sum"])) <= 1e-12 * abs(got).sum(), path
    airfoil = data_path("other-formats", "airfoil.mat")
    for name in ("A", "vertices", "elements"):
        assert np.array_equal(read(f"{airfoil}:{name}").dense, sp.coo_array(scipy.io.loadmat(airfoil)[name]).toarray())


def written(write, *arguments, **options):
    data = io.BytesIO()
    write(data, *arguments, **options)
    return data.getvalue()


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr"])
def test_npz_layouts(saved, layout):
    for matrix in (WIDE, WIDE.T * (1 - 0.5j), WIDE.astype("f4"), WIDE != 0, 0 * WIDE):
        stored = sp.bsr_array(matrix, blocksize=(2, 2)) if layout == "bsr" else sp.coo_array(matrix).asformat(layout)
        for compressed in (False, True):
            assert np.array_equal(read(saved(written(sp.save_npz, stored, compressed))).dense, matrix)


def test_npz_oblong_blocks_duplicates_and_vectors(saved):
    assert np.array_equal(read(saved(written(sp.save_npz, sp.bsr_matrix(WIDE, blocksize=(2, 3))))).dense, WIDE)
    for values in ([1.5, 2, 3], [True] * 3):
        twice = sp.coo_array((values, ([0, 1, 0], [1, 0, 1])))
        assert np.array_equal(read(saved(written(sp.save_npz, twice))).dense, twice.toarray())
    for kind in (sp.coo_array, sp.csr_array):
        assert np.array_equal(read(saved(written(sp.save_npz, kind(B[:, 0]))), "vector").dense, B)


def test_npz_named_arrays(saved):
    path = saved(written(np.savez, note="x", A=A, b=B[:, 0], x0=2 * B, tolerance=1e-8))
    assert np.array_equal(read(path).dense, A) and read(path).has_rhs
    assert np.array_equal(read(path, "vector").dense, B)
    assert np.array_equal(read(path, "guess").dense, 2 * B)
    path = saved(written(np.savez_compressed, K=A, f=B))
    assert "FILE:NAME, of K, f" in refusal(path)
    assert np.array_equal(read(f"{path}:f", "vector").dense, B)
    assert "no variable 'g'" in refusal(f"{path}:g")
    assert np.array_equal(read(saved(written(np.savez, B)), "vector").dense, B)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"indices": [0, 2]}, "index 2 is outside"),
        ({"indptr": [0, 3, 2]}, "'indptr' must rise"),
        ({"shape": [10**12, 2]}, "'indptr' is missing, or does not fit"),
        ({"data": [1, np.nan]}, r"\[1, 1\] is not finite"),
        ({"data": np.ones(2, np.longdouble)}, "not supported"),
        ({"format": "lil"}, "layout 'lil'"),
        ({"format": None}, "save_npz"),
    ],
)
def test_npz_faults(saved, change, cause):
    arrays = {"data": [1.0, 2], "indices": [0, 1], "indptr": [0, 1, 2], "shape": [2, 2], "format": "csr", **change}
    assert re.search(cause, refusal(saved(written(np.savez, **{k: v for k, v in arrays.items() if v is not None}))))


def test_npz_checksums_are_checked(saved):
    data = written(sp.save_npz, sp.csr_array(A), False)
    assert "damaged" in refusal(saved(data.replace(np.float64(7).tobytes(), np.float64(8).tobytes())))


@pytest.mark.parametrize("options", [{"format": "4"}, {}, {"do_compression": True}])
def test_mat_versions(saved, options):
    for matrix in (sp.csc_array(WIDE * 1.0), sp.csc_array(WIDE * (1 + 2j)), A, A * 1j, WIDE.astype("i2")):
        data = written(scipy.io.savemat, {"K": matrix, "n": 4}, **options)
        assert np.array_equal(read(saved(data)).dense, sp.coo_array(matrix).toarray())
    data = written(scipy.io.savemat, {"A": sp.csc_array(A), "b": B[:, 0]}, **options)
    assert np.array_equal(read(saved(gzip.compress(data)), "vector", length=4).dense, B)
    assert "cut short" in refusal(saved(data[:-5]), "vector", length=4)


def test_mat_structures_and_names(saved):
    problem = {"name": "x/y", "A": sp.csc_array(A), "b": B, "Zeros": sp.csc_array(A), "aux": {"coord": WIDE}}
    path = saved(written(scipy.io.savemat, {"Problem": problem}, do_compression=True))
    assert np.array_equal(read(path).dense, A) and read(path).has_rhs
    assert np.array_equal(read(path, "vector").dense, B)
    assert np.array_equal(read(f"{path}:Problem.aux.coord", "vector").dense, WIDE)
    assert "Problem.A, Problem.b" in refusal(path, "guess")
    data = path.read_bytes()
    assert "damaged" in refusal(saved(data[:-1] + bytes([data[-1] ^ 1])))
    assert "of K, M" in refusal(saved(written(scipy.io.savemat, {"K": sp.csc_array(A), "M": sp.csc_array(A)})))
    assert "no variable 'b'" in refusal(saved(written(scipy.io.savemat, {"K": sp.csc_array(A)})), "vector")
    assert "two dimensions" in refusal(saved(written(scipy.io.savemat, {"K": np.ones((2, 2, 2))})))
    assert np.array_equal(read(saved(written(scipy.io.savemat, {"K": sp.csc_array(A != 0)}))).dense, A != 0)


def test_mat_version_7_3(saved, tmp_path):
    path = tmp_path / "a.mat"
    run([BUILD / "tests" / "write_mat73", path])
    assert read(path).dense.tolist() == [[4, 0], [1, 3]]
    assert read(saved(gzip.compress(path.read_bytes())), "vector").dense.tolist() == [[5], [6]]
    assert "cut short" in refusal(saved(path.read_bytes()[:2000]))


def test_mat_claims_allocate_nothing(saved):
    sizes, claim = np.array([4, 1], "<i4").tobytes(), np.array([10**9, 10**9], "<i4").tobytes()
    assert "damaged" in refusal(saved(written(scipy.io.savemat, {"b": B}).replace(sizes, claim)), "vector")


def boeing(kind, formats, body, rhs=""):
    return f"A title\n 9 1 1 1 {int(bool(rhs))}\n{kind}    2    2    3    0\n{formats}\n{rhs}{body}"


LOWER = "134\n122\n"
BOEING = {
    "run-together": (boeing("RUA", "(3I1) (3I1) (3D8.2)", LOWER + "0.40D+01-.15D+010.30D 01\n"), [[4, 0], [-1.5, 3]]),
    "symmetric": (
        boeing("rsa", "(3i1) (3i1) (1P,2E9.2)", LOWER + " 4.00E+00-1.50E+00\n 3.00E+00"),
        [[4, -1.5], [-1.5, 3]],
    ),
    "scaled": (boeing("RUA", "(3I1) (3I1) (1P3F5.1)", LOWER + " 40.0-15.0 30.0\n"), [[4, 0], [-1.5, 3]]),
    "hermitian": (
        boeing("CHA", "(3I1) (3I1) (6(1X,F3.0))", LOWER + " 4. 0. 1. 2. 3. 0.\n"),
        [[4, 1 - 2j], [1 + 2j, 3]],
    ),
    "skew": (boeing("IZA", "(3I1) (3I1) (3I2)", LOWER + " 0 5 0\n"), [[0, -5], [5, 0]]),
    "pattern": (boeing("PSA", "(3I1) (3I1)", LOWER).replace("A title", ""), [[1, 1], [1, 1]]),
}


@pytest.mark.parametrize("name", BOEING)
def test_harwell_boeing_forms(saved, name):
    text, expected = BOEING[name]
    assert read(saved(text)).dense.tolist() == expected
    assert read(saved(text.replace("\n", "  \r\n").encode("utf-8-sig"))).dense.tolist() == expected


def test_harwell_boeing_from_scipy(tmp_path):
    matrix = sp.random_array((30, 30), density=0.2, rng=1, format="csc", data_sampler=np.random.default_rng(1).normal)
    scipy.io.hb_write(tmp_path / "a", matrix)
    assert np.array_equal(read(tmp_path / "a").dense, matrix.toarray())


def test_harwell_boeing_vectors_and_faults(saved):
    formats, matrix = "(3I1) (3I1) (3F3.0) (3F3.0)", LOWER + " 4. 1. 3.\n"
    path = saved(boeing("RUA", formats, matrix + " 1. 2. 3.\n 4.\n 5. 6. 7.\n 8.\n", "FGN   2   0\n"))
    assert read(path).has_rhs
    assert read(path, "vector").dense.tolist() == [[1, 3], [2, 4]]
    assert read(path, "guess").dense.tolist() == [[5, 7], [6, 8]]
    path = saved(boeing("RUA", formats, matrix + "12\n2\n 9.\n", "MNN   1   1\n"))
    assert read(path, "vector").dense.tolist() == [[0], [9]]
    assert "no initial guess" in refusal(path, "guess")
    for kind, body, cause in [
        ("RUA", LOWER, "ends 3 numbers before"),
        ("RUA", "132\n", "pointer '2'"),
        ("RUA", "134\n123\n", "row index '3'"),
        ("RUA", LOWER + " 4. 1.\n", "expected 3 numbers"),
        ("RSA", "134\n121\n 4. 1. 3.\n", "both triangles"),
        ("RSE", matrix, "element matrices"),
    ]:
        assert cause in refusal(saved(boeing(kind, formats, body)))
    assert "no point" in refusal(saved(boeing("RUA", "(3I1) (3I1) (3F4.1)", LOWER + " 4.0  15 3.0\n")))


def hypre_parts(matrix, ends, base):
    for first, end in zip([0, *ends], ends):
        limits = f"{first + base} {end - 1 + base}"
        if matrix.shape[1] == 1:
            yield f"{limits}\n" + "".join(f"{i + base} {matrix[i, 0]:.14e}\n" for i in range(first, end))
        else:
            entries = [(i, j) for i, j in zip(*matrix.nonzero()) if first <= i < end]
            yield f"{limits} {limits}\n" + "".join(f"{i + base} {j + base} {matrix[i, j]:.14e}\n" for i, j in entries)


@pytest.mark.parametrize(("ends", "base"), [([4], 0), ([1, 1, 4], 0), ([0, 2, 4], 0), ([2, 4], 1)])
def test_hypre_ranks(saved, tmp_path, ends, base):
    for name, role, expected in (("A[1].IJ", "matrix", A), ("b.IJ", "vector", B)):
        parts = list(hypre_parts(expected, ends, base))
        paths = [saved(part, f"{name}.{rank:05}") for rank, part in enumerate(parts)]
        for path in (paths[0], tmp_path / name, saved("".join(parts))):
            assert np.array_equal(read(path, role).dense, expected)


def test_hypre_missing_ranks(saved):
    parts = list(hypre_parts(A, [1, 2, 4], 0))
    first = saved(parts[0], "A.00000")
    assert "further ranks" in refusal(first)
    last = saved(parts[2], "A.00002")
    assert re.search(r"A.00002:1: .*rows 2 to 3, but 1 comes next", refusal(first))
    assert "rank 0's file" in refusal(last)
    assert "ends after 3 of 4" in refusal(saved("0 3\n0 1.0\n1 2.0\n2 3.0\n"), "vector")
    assert read(saved("0 1\n0 5\n1 0\n"), "vector", length=3).dense.tolist() == [[0, 1], [0, 5], [1, 0]]


def test_amgx(saved):
    head = "%%MatrixMarket matrix coordinate real general\n"
    for appendix in ("2\n5\n6\n2\n7\n8\n", "5\n6\n\n7 8\n"):
        path = saved(head + "%%AMGX 1 1 sorted rhs solution\n2 2 2\n1 1 4\n2 1 3\n" + appendix)
        assert read(path).dense.tolist() == [[4, 0], [3, 0]] and read(path).has_rhs
        assert read(path, "vector").dense.tolist() == [[5], [6]]
        assert read(path, "guess").dense.tolist() == [[7], [8]]
    path = saved(head + "% note\n%%NVAMG base0 diagonal\n2 2 1\n1 0 3\n4\n5\n")
    assert read(path).dense.tolist() == [[4, 0], [3, 5]]
    assert "no right-hand side" in refusal(path, "vector")
    assert read(saved(head + "%%AMGX 2 2 diagonal\n2 2 0\n1 2 3 4\n")).dense.tolist() == [[1, 2], [3, 4]]
    assert "announce 2 numbers" in refusal(saved(head + "%%AMGX rhs\n2 2 1\n1 1 4\n5\n"))
    assert "'packed'" in refusal(saved(head + "%%AMGX packed\n2 2 0\n"))


def test_petsc_printed_vectors(saved):
    text = "Vec Object: b 2 MPI processes\n  type: mpi\nProcess [0]\n1.5 + 3. i\n2.\nProcess [1]\n-3. - 1e-05 i\n"
    assert read(saved(text), "vector").dense.tolist() == [[1.5 + 3j], [2], [-3 - 1e-5j]]
    assert "second vector" in refusal(saved(text * 2), "vector")
    text = "%Vec Object: 1 MPI process\n%  type: seq\nVec_0x1_0 = [\n1.5e+00\n2.0e+00\n];\n"
    assert read(saved(text), "vector").dense.tolist() == [[1.5], [2]]
    assert "ends before" in refusal(saved(text[:-3]), "vector")


@pytest.mark.parametrize(
    "text",
    [
        "0 0 4\n1 0 -1.5\n1 2 3\n0 0 0\n",
        "0,0,4\n1,0,-1.5\n1,2,3\n0,0,0\n",
        "row,column,value\n1,1,4\n2,1,-1.5\n2,3,3\n",
        "Stiffness\n\nValue;Column;Row;Remarks\n4;1;1;ok\n-1,5;1;2;\n3;3;2;ok\n",
        "v,r,c\n4,0,0\n-1.5,1,0\n3,1,2\n",
        ",row,col,data\n0,0,0,4\n1,1,0,-1.5\n2,1,2,3\n",
        "# i j v\n0.0e0 0.0e0 4\n1.0e0 0.0e0 -1.5D0\n1.0e0 2.0e0 3\n",
    ],
)
def test_triplets(saved, text):
    for role in ("matrix", "values"):
        assert read(saved(text), role).dense.tolist() == [[4, 0, 0], [-1.5, 0, 3]]


def test_triplets_in_doubt(saved):
    path = saved("1 1 4\n2 2 3\n")
    assert "--index-base" in refusal(path)
    assert read(path, base=1).dense.tolist() == [[4, 0], [0, 3]]
    assert read(path, base=0).dense.tolist() == [[0, 0, 0], [0, 4, 0], [0, 0, 3]]
    assert "an index is 0" in refusal(saved("0 0 4\n1 1 3\n"), base=1)
    assert "dense" in refusal(saved("4,1,0\n1,4,1\n0,1,4\n"))
    assert "dense" in refusal(saved("4,1,0,0\n1,4,1,0\n0,1,4,1\n0,0,1,4\n"))
    assert "banner is missing" in refusal(saved("2 2 3\n0 0 4\n1 0 1\n1 1 3\n"), base=0)
    assert "'0.5' is no index" in refusal(saved("0 0 4\n0.5 1 3\n"))
    assert read(saved("1 1 4 2\n"), base=1).dense.tolist() == [[4 + 2j]]


def test_known_formats_are_named(saved):
    workbook = io.BytesIO()
    with zipfile.ZipFile(workbook, "w") as archive:
        archive.writestr("[Content_Types].xml", "x")
        archive.writestr("xl/workbook.xml", "x")
    for content, cause in [
        (workbook.getvalue(), "spreadsheet.*CSV"),
        (pickle.dumps(A), "pickle.*save_npz"),
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "HDF5.*h5py"),
        ("Mat Object: 1 MPI process\n  type: seqaij\nrow 0: (0, 2.)\n", "PETSc.*binary:"),
        ("# Created by Octave\n# name: A\n# type: sparse matrix\n# nnz: 1\n1 1 4\n", "Octave.*-v7"),
    ]:
        for role in ("matrix", "vector"):
            assert re.search(cause, refusal(saved(content), role))


@pytest.mark.parametrize("factor", [1, 1 - 0.1j])
def test_written_files_read_back(daemon, tmp_path, factor):
    sp.save_npz(tmp_path / "a.npz", sp.csc_array(factor * WIDE / 3))
    for out in ("c.npz", "c.csv", "c.npz.gz"):
        daemon.ctl("copy", "a.npz", "--out", out, cwd=tmp_path)
        assert np.array_equal(read(tmp_path / out).dense, factor * WIDE / 3)
    assert np.array_equal(sp.load_npz(tmp_path / "c.npz").toarray(), factor * WIDE / 3)
    np.save(tmp_path / "x.npy", np.eye(6, 2))
    daemon.ctl("spmv", "a.npz", "--x", "x.npy", "--out", "y.npz", cwd=tmp_path)
    assert np.array_equal(np.load(tmp_path / "y.npz")["x"], factor * WIDE[:, :2] / 3)


def test_sparsectl_says_what_it_read(daemon, saved, tmp_path):
    scipy.io.savemat(tmp_path / "s.mat", {"K": sp.csc_array(A), "M": sp.csc_array(A.T)})
    saved("node,load\n2,20\n1,10\n4,40\n3,30\n", "b.csv")
    solve = "solve", "s.mat:K", "--rhs", "b.csv", "--out"
    told = daemon.ctl(*solve, "x.npy", cwd=tmp_path).stderr
    assert "read s.mat:K: MATLAB, 4 x 4, variable 'K'" in told
    assert "read b.csv: columns of text, 4 x 1, column 'load', placed by 'node'" in told
    assert np.allclose(A @ np.load(tmp_path / "x.npy"), [10, 20, 30, 40])
    files = json.loads(daemon.ctl(*solve, "x.npy", "--json", cwd=tmp_path).stdout)["read"]
    assert [(file["format"], file["cols"]) for file in files] == [("MATLAB", 4), ("columns of text", 1)]
    assert "own matrix" in sparsectl(*solve, "s.mat", cwd=tmp_path, status=2).stderr


def test_a_list_of_rows_may_be_called_so(daemon, saved, tmp_path):
    np.save(tmp_path / "a.npy", A)
    daemon.ctl("put", "files-rows", tmp_path / "a.npy")
    daemon.ctl("modify", "files-rows", "--zero-rows", saved("node\n1\n3\n"))
    daemon.ctl("get", "files-rows", "--out", tmp_path / "a.npz")
    daemon.ctl("rm", "files-rows")
    assert np.array_equal(sp.load_npz(tmp_path / "a.npz").toarray()[[0, 2]], np.eye(4)[[0, 2]])


def test_a_solve_takes_all_its_operands_at_once(daemon, saved, tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1.0, -1], [-1, 1]]))
    np.save(tmp_path / "b.npy", [1.0, -1])
    saved("1\n1\n", "ones")
    saved("0\n1\n", "count")
    vectors = "--x0", "ones", "--null-space", "ones", "--near-null", "ones", "--coordinates", "count"
    solve = "solve", "a.npy", "--rhs", "b.npy", "--values", "a.npy", *vectors, "--fields", "count", "--json"
    assert len(json.loads(daemon.ctl(*solve, cwd=tmp_path, status=None).stdout)["read"]) == 8
