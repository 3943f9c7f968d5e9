"""Vectors as columns of text and as .npy, and PETSc's binary files."""

import io
import re

import numpy as np
import pytest
import scipy.sparse

from reading import read, refusal
from support import data_path

ONE = [[1.5], [-2.25], [1234.5]]
TWO = [[1.5, 4], [-2.25, 5], [1234.5, 6]]
TABLES = {
    "plain": ("1.5\n-2.25\n1234.5\n", ONE),
    "one-row": ("1.5 -2.25 1234.5", ONE),
    "one-csv-row": ("1.5,-2.25,1234.5\n", ONE),
    "header": ("b\r\n1.5\r\n-2.25\r\n1234.5\r\n", ONE),
    "titles": ("Load case 3, final\n\nforce [N]\n1.5\n\n-2.25\n1234.5\n\n", ONE),
    "comments": ("# made by hand\n1.5 # first\n% next\n-2.25\n1.2345D3\n", ONE),
    "decimal-commas": ("1,5\n-2,25\n1234,5\n", None),
    "decimal-commas-under-a-header": ("b\n1,5\n-2,25\n1234,5\n", ONE),
    "decimal-commas-and-an-integer": ("1,5\n-2\n0,25\n", [[1.5], [-2], [0.25]]),
    "decimal-commas-and-a-zero": ("1,05\n-2,5\n0,25\n", [[1.05], [-2.5], [0.25]]),
    "quoted-commas": ('"1,5"\n"-2,25"\n"1.234,5"\n', ONE),
    "quoted-thousands": ('1.5\n-2.25\n"1,234.5"\n', ONE),
    "spreadsheet": ("sep=;\nb;;\n1,5;;\n-2,25;;\n1 234,5;;\n;;\n".encode("utf-8-sig"), ONE),
    "unicode-text": ("Größe\tb\r\n1,5\t4\r\n\u22122,25\t5\r\n1234,5\t6\r\n".encode("utf-16"), TWO),
    "margin": (",b\n,1.5\n,-2.25\n,1234.5\n", ONE),
    "pandas": (",0\n0,1.5\n1,-2.25\n2,1234.5\n", ONE),
    "r": ('"","x"\n"1",1.5\n"2",-2.25\n"3",1234.5\n', ONE),
    "index": ("index;value\n1;1,5\n2;-2,25\n3;1234,5\n", ONE),
    "units-and-a-last-index": ("b,node\nN,-\n1.5,1\n-2.25,2\n1234.5,3\n", ONE),
    "commas": ("1.5, 4\n-2.25, 5\n1234.5, 6\n", TWO),
    "semicolons": ("a;b\n1,5;4\n-2,25;5\n1234,5;6\n", TWO),
    "aligned": ("     1.5  4\n   -2.25  5\n  1234.5  6\n", TWO),
    "aligned-commas": ("1,5  4\n-2,25  5\n1234,5  6\n", TWO),
    "integers-under-a-header": ("a,b\n1,4\n2,5\n3,6\n", [[1, 4], [2, 5], [3, 6]]),
    "numpy-complex": (" (1.5+2j)\n (0-1e-1j)\n (3+0j)\n", [[1.5 + 2j], [-0.1j], [3]]),
    "complex-pairs": ("(1.5,2)\n( 0.0 , -1.0 )\n(3,0)\n", [[1.5 + 2j], [-1j], [3]]),
    "complex-with-blanks": ("1.5 + 2. i\n0. - 1. i\n3.\n", [[1.5 + 2j], [-1j], [3]]),
    "julia": ("3-element Vector{ComplexF64}:\n 1.5 + 2.0im\n 0.0 - 1.0im\n 3.0 + 0.0im\n", [[1.5 + 2j], [-1j], [3]]),
    "complex-parts-reversed": ("Im(b),Re(b),node\n2,1.5,1\n-1,0,2\n0,3,3\n", [[1.5 + 2j], [-1j], [3]]),
    "shuffled-index": ("node,load\n2,-2.25\n1,1.5\n3,1234.5\n", ONE),
    "shuffled-from-0": ("Node ID;Load\n2;1234,5\n0;1,5\n1;-2,25\n", ONE),
    "node-and-a-number-sign": ("Node #,Load (kN)\n2,-2.25\n1,1.5\n3,1234.5\n", ONE),
    "whole-values-that-repeat": ("left,right\n5,0\n9,7\n5,0\n", [[5, 0], [9, 7], [5, 0]]),
    "pandas-and-a-node": (",node,load\n0,2,-2.25\n1,1,1.5\n2,3,1234.5\n", ONE),
    "r-table": ('"x"\n"1" 1.5\n"2" -2.25\n"3" 1234.5\n', ONE),
    "index-and-remarks": ("node,load,Remarks\n1,1.5,ok\n2,-2.25,\n3,1234.5,left; top\n", ONE),
    "index-and-no-remarks": ("node,load,Remarks\n1,1.5,\n2,-2.25,\n3,1234.5,\n", ONE),
    "dates": ("day,load\n2024-01-01,1.5\n2024-01-02,-2.25\n2024-01-03,1234.5\n", ONE),
    "title-and-header": ("Bridge report\nNode Load [N]\n3 1234.5\n1 1.5\n2 -2.25\n", ONE),
    "title-with-a-number": ("2024 loads\n1.5\n-2.25\n1234.5\n", ONE),
    "numpy-header": ("# node load\n1.0e+00 1.5\n2.0e+00 -2.25\n3.0e+00 1234.5\n", ONE),
    "octave": ("# Created by Octave\n# name: b\n# type: matrix\n# rows: 3\n 1.5\n -2.25\n 1234.5\n", ONE),
    "bars": ("| node | load |\n|---|---|\n| 1 | 1.5 |\n| 2 | -2.25 |\n| 3 | 1234.5 |\n", ONE),
    "aligned-by-tabs": ("1.5\t\t4\n-2.25\t5\n1234.5\t6\n", TWO),
    "bare-thousands": ("load\n1.5\n-2.25\n1,234.5\n", ONE),
    "values-that-count": ("node,Last\n2,1\n1,2\n3,3\n", [[2], [1], [3]]),
    "ours-wide": (",".join(f"x{i + 1}" for i in range(1000)) + ("\n7" + ",7" * 999) * 3, [[7] * 1000] * 3),
    "dated-title": ("2024-03-01 loads\nnode,load\n1,10\n2,20\n3,30\n", [[10], [20], [30]]),
    "all-quoted": ('"node","load"\n"1","1.5"\n"2","-2.25"\n"3","1234.5"\n', ONE),
    "ours-counting": ("x1,x2\n1,4\n2,5\n3,6\n", [[1, 4], [2, 5], [3, 6]]),
    "complex-parts": ("re,im\n1.5,2\n0,-1\n3,0\n", [[1.5 + 2j], [-1j], [3]]),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables(saved, name):
    content, expected = TABLES[name]
    if expected is None:
        assert "--decimal comma" in refusal(saved(content), "vector", length=3)
    else:
        assert read(saved(content), "vector", length=3).dense.tolist() == expected


def test_the_user_settles_an_ambiguous_table(saved):
    path = saved("7,5\n2,25\n")
    assert read(path, "vector", decimal="comma").dense.tolist() == [[7.5], [2.25]]
    assert read(path, "vector", decimal="point").dense.tolist() == [[7, 5], [2, 25]]


@pytest.mark.parametrize(
    "text", ["load,Remarks\n0.5,checked\n7,\n", "place;load\nleft end;0,5\nright end;7\n", "A1\t0.5\tok\nA2\t7\tok\n"]
)
def test_words_beside_one_column_of_numbers(saved, text):
    assert read(saved(text), "vector", length=2).dense.tolist() == [[0.5], [7]]
    assert read(saved(text), "vector").dense.tolist() == [[0.5], [7]]


@pytest.mark.parametrize("text", ["0.5,checked\n7,8\nx,y\n", "a,0.5\nb,about 7\nc,8\n", "a,0.5\n3,b\n", "a,NA\nb,7\n"])
def test_words_hide_no_fault(saved, text):
    assert refusal(saved(text), "vector")


def test_first_row_with_a_remark_is_not_lost(saved):
    path = saved("0.5,checked\n7\n8\n")
    assert "--column 1" in refusal(path, "vector")
    assert read(path, "vector", column=1).dense.tolist() == [[0.5], [7], [8]]
    assert read(path, "vector", length=3).dense.tolist() == [[0.5], [7], [8]]
    assert read(saved("Run,3\n7\n8\n"), "vector").dense.tolist() == [[7], [8]]


def test_one_column_of_a_table(saved):
    path = saved("node,label,load\n1,left,0.5\n2,right,7\n")
    assert read(path, "vector", column="load").dense.tolist() == [[0.5], [7]]
    assert read(path, "vector", column=3).dense.tolist() == [[0.5], [7]]
    assert "no column 'weight'" in refusal(path, "vector", column="weight")
    assert read(f"{path}:load", "vector").dense.tolist() == [[0.5], [7]]


def test_columns_of_the_user_s_choice(saved):
    path = saved("node,x,y\n101,0.5,2\n107,7,3\n")
    assert read(path, "vector", column="y,x").dense.tolist() == [[2, 0.5], [3, 7]]
    assert read(saved("node,x,y\n2,0.5,2\n1,7,3\n"), "vector", column="y").dense.tolist() == [[3], [2]]
    assert read(saved("1 0.5\n2 7\n"), "vector", column="1,2").dense.tolist() == [[1, 0.5], [2, 7]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1.5\n2.x\n3\n", ":2: '2.x' is not a number"),
        ("1.5\nnan\n3\n", ":2: .*finite"),
        ("1.5,2\n3.5\n4.5,5\n", ":2: this row has 1 cells"),
        ("1.5,2,3\n4.5,,6\n7,8,9\n", ":2: a cell is empty"),
        ("b\n#N/A\n1\n2\n3\n", ":2: '#N/A' is not a number"),
        ("1.O\n2\n3\n", ":1: .*taken for a header"),
        ("1\n2\n", "2 x 1 values, but the matrix needs 3 rows"),
        ("3\n1.5\n2\n3\n", "header or a count"),
        ("b\n1,234\n2,345\n3,456\n", "two ways"),
        ("1.5\n1e-400\n3\n", ":2: .*too small"),
        ("1+1e-400i\n2\n3\n", ":1: .*too small"),
        ("1.5\n1e400\n3\n", ":2: .*too large"),
        ("node,load\n1,\n2,\n3,\n", "column 'load' is empty"),
        ("node\tload\n1\t\n2\t\n3\t\n", "column 'load' is empty"),
        ("node load\n1\n2\n3\n", "row numbers"),
        ("node\n1\n2\n3\n", "row numbers"),
        ("node,load\n1,NaN\n2,NaN\n3,NaN\n", ":2: .*finite"),
        ("node,load\n1,5kN\n2,6kN\n3,7kN\n", ":2: '5kN' is not a number"),
        ("node,load\n101,10\n102,20\n105,30\n", "'node'.*--column"),
        ("node,load\n1,10\n1,20\n3,30\n", "'node'.*--column"),
        ("id,node,load\n1,2,10\n2,1,20\n3,3,30\n", "--column"),
        ("Knoten;Last\n2;10\n1;20\n3;30\n", "'Knoten'.*--column 2"),
        ("1 1.5\n2 2\n3 -3\n", "--column 2"),
        ("102 1.5\n101 2\n107 -3\n", "--column 2"),
        ("Knoten;Last\n102;1,5\n101;2\n107;-3\n", "'Knoten'.*--column 2"),
        ("load,gid\n1.5,102\n2,101\n-3,107\n", "'gid'.*--column 1"),
        ("node,load\n1,1.5\n2,2\n3,4\nTotal,7.5\n", ":5: .*a total"),
        ("Loads\n1,10\n2,20\n3,30\n", "two ways"),
        ("b =\n\n   1.0e+03 *\n\n    1.5\n    2\n   -3\n", ":3: .*scale"),
        ("1.0e+03 *\n1.5\n2\n", ":1: .*scale"),
        ("Common scale factor is 1000\n1.5\n2\n3\n", ":1: .*scale"),
        ("load x 10^3\n1.5\n2\n3\n", ":1: .*scale"),
        ("1,5\n(2,25)\n3,5\n", ":2: .*brackets"),
        ("a;b\n1,5;2\n2.125;3\n4;5\n", ":3: .*--decimal"),
        ("node;load\n1;20\n2;4.000\n3;30\n", ":3: .*--decimal"),
        ('load\n1.5\n""\n3\n4\n', ":3: this row has 0 cells"),
        ("node,load\n1,1.5\nNaN,2\n3,4\n", ":3: the column 'node'"),
        ("node,load\n", "no line holds numbers"),
        ("Load vector\n1 1.5\n2 2\n3 -3\n", "--column 2"),
        ("x,load\n1,1.5\n2,2\n3,-3\n", "--column 2"),
        ("5,234.5\n2,345.5\n7,100.0\n", "two ways"),
        ("*1000\n1.5\n2\n3\n", ":1: .*scale"),
        ("1e3 x\n1.5\n2\n3\n", ":1: .*scale"),
        ("(1,1)  1.5\n(2,1)  2\n(3,1)  3\n", "displays it"),
        ("id,load\nN2,10\nN1,20\nN3,30\n", "'id'.*--column 2"),
        ("#N/A,1.5\n2.5,3\n4.5,5\n6.5,7\n", ":1: '#N/A'"),
        ("re,im,abs\n3,4,5\n0,1,1\n1,0,1\n", "pair"),
        ("- 1.5\n+ 2\n- 3\n", "--column"),
        ("%%MatrixMarket matrix coordinate real general\n1000000000000 1 0\n", "needs 3 rows"),
    ],
)
def test_wrong_tables(saved, content, cause):
    assert re.search(cause, refusal(saved(content), "vector", length=3))


def npy(array, version=None):
    data = io.BytesIO()
    np.lib.format.write_array(data, array, version)
    return data.getvalue()


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", "<f2", "<c16", ">c8", "<i8", ">i2", "u1", "?"])
def test_npy_types_and_orders(saved, dtype):
    values = np.array([[1, -2], [3, 0], [5, 6]])
    array = (values + (0.5j if "c" in dtype else 0.25 if "f" in dtype else 0)).astype(dtype)
    for stored in (array, np.asfortranarray(array), array[:, 0]):
        assert np.array_equal(read(saved(npy(stored)), "vector").dense, stored.reshape(3, -1))


def test_npy_versions_and_faults(saved):
    assert read(saved(npy(np.eye(2), (2, 0)))).dense.tolist() == [[1, 0], [0, 1]]
    assert "shorter" in refusal(saved(npy(np.ones(3))[:-1]), "vector")
    assert "dimensions" in refusal(saved(npy(np.ones((2, 2, 2)))), "vector")
    assert "not supported" in refusal(saved(npy(np.array(["a"]))), "vector")
    assert "[1, 0] is not finite" in refusal(saved(npy(np.array([1, np.inf]))), "vector")


def petsc_matrix(matrix, index, scalar):
    header = [1211216, *matrix.shape, matrix.nnz, *np.diff(matrix.indptr), *matrix.indices]
    return np.array(header, index).tobytes() + matrix.data.astype(scalar).tobytes()


def petsc_vector(vector, index, scalar):
    return np.array([1211214, len(vector)], index).tobytes() + vector.astype(scalar).tobytes()


@pytest.mark.parametrize("index", [">i4", ">i8"])
@pytest.mark.parametrize("scalar", [">f4", ">f8", ">c8", ">c16"])
def test_petsc_widths_and_types(saved, index, scalar):
    random = np.random.default_rng(2)
    values = random.normal(size=(9, 11)) + (1j * random.normal(size=(9, 11)) if "c" in scalar else 0)
    values = values.astype(scalar[1:])
    matrix, b = scipy.sparse.csr_array(np.triu(values[:, :10])), values[:, 10]
    assert np.array_equal(read(saved(petsc_matrix(matrix, index, scalar))).dense, matrix.toarray())
    assert np.array_equal(read(saved(petsc_vector(b, index, scalar)), "vector").dense[:, 0], b)
    system = saved(petsc_matrix(matrix, index, scalar) + petsc_vector(b, index, scalar))
    assert read(system).has_rhs
    assert np.array_equal(read(system, "vector").dense[:, 0], b)


@pytest.mark.parametrize(
    "values", [(-1, 3.5 - 0.3j), (-1, 4), (-2, 4), (-0.5, 6), (1.875, 2 + 1j), (-3e9, 7e9 + 1e8j), (0.3, 0.7)]
)
def test_petsc_c64_is_not_taken_for_f64(saved, values):
    matrix = np.diag([values[1]] * 4) + np.diag([values[0]] * 3, 1)
    path = saved(petsc_matrix(scipy.sparse.csr_array(matrix), ">i4", ">c8"))
    assert "--petsc-scalar" in refusal(path)
    assert np.array_equal(read(path, scalar="c64").dense, matrix.astype(np.complex64))


@pytest.mark.parametrize(
    "values", [(-1, 4), (-0.5, 2.02), (1, 2**-7), (-1 / 3, 8 / 3), (12, 6e6, 1e30), (2, 0), (4096, -1024)]
)
def test_petsc_plain_doubles_need_no_option(saved, values):
    assert read(saved(petsc_vector(np.array(values), ">i4", ">f8")), "vector").dense[:, 0].tolist() == list(values)


def test_petsc_faults(saved):
    data = petsc_matrix(scipy.sparse.csr_array(np.eye(3) * (1 + 2j)), ">i4", ">c8")
    assert read(saved(data), scalar="c64").dense[2, 2] == 1 + 2j
    assert "cut short" in refusal(saved(data[:-3]))
    assert "ends inside" in refusal(saved(data[:20]))
    assert "no right-hand side" in refusal(saved(data), "vector", scalar="c64")
    assert "ends inside" in refusal(saved(np.array([1211216, 10**12, 10**12, 10**12], ">i8").tobytes()))


def test_public_petsc_files():
    folder = data_path("petsc-binary")
    matrices = {path.name: read(path).entries for path in folder.glob("*-*")}
    assert len(matrices) == 8
    for name, matrix in matrices.items():
        dense = matrix.toarray()
        assert (*matrix.shape, matrix.nnz) == (12, 12, 46)
        assert np.iscomplexobj(dense) == ("complex" in name)
        assert np.allclose(dense, matrices[re.sub("-int.*", "-int32-float64", name)].toarray(), rtol=1e-7)
        assert np.allclose(dense, dense.conj().T) == name.startswith(("spd", "hpd"))
    system = folder / "tiny_system_with_x0"
    assert np.array_equal(read(system).dense @ read(system, "guess").dense, read(system, "vector").dense)
