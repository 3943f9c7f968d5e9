"""The generated matrices against their definitions, and the pictures against their matrices."""

import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.io

from support import sparsectl

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def generated(daemon, tmp_path):
    def generate(workload):
        daemon.ctl("copy", f"gen:{workload}", "--out", tmp_path / "a.mtx")
        return scipy.io.mmread(tmp_path / "a.mtx").toarray()

    return generate


def cube(x, y, z):
    return np.kron(z, np.kron(y, x))


def tridiagonal(size, middle, side, ends=None):
    matrix = middle * np.eye(size) + side * (np.eye(size, k=1) + np.eye(size, k=-1))
    matrix[0, 0] = matrix[-1, -1] = ends or middle
    return matrix


def test_stencils_and_elements_are_tensor_products(generated):
    one, second, near = np.eye(4), tridiagonal(4, 2, -1), tridiagonal(4, 1, 1)
    assert np.array_equal(
        generated("poisson7:4"), cube(second, one, one) + cube(one, second, one) + cube(one, one, second)
    )
    assert np.array_equal(generated("poisson27:4"), 27 * np.eye(64) - cube(near, near, near))
    k, m = tridiagonal(4, 2, -1, 1), tridiagonal(4, 2 / 3, 1 / 6, 1 / 3)
    assert np.allclose(generated("q1:4"), cube(k, m, m) + cube(m, k, m) + cube(m, m, k) + cube(m, m, m), atol=1e-15)


def test_jump7(generated):
    def kappa(i, j, k):
        return 10 ** (4 * (((i // 8 * 73856093) ^ (j // 8 * 19349663) ^ (k // 8 * 83492791)) % 2**32 % 1000) / 1000)

    expected = np.zeros((1000, 1000))
    for point, axis, step in itertools.product(np.ndindex(10, 10, 10), range(3), (-1, 1)):
        other = [place + step * (axis == a) for a, place in enumerate(point)]
        row, weight = np.dot(point, [1, 10, 100]), kappa(*point)
        if 0 <= other[axis] < 10:
            weight = 2 * weight * kappa(*other) / (weight + kappa(*other))
            expected[row, np.dot(other, [1, 10, 100])] = -weight
        expected[row, row] += weight
    assert np.allclose(generated("jump7:10"), expected, rtol=1e-14, atol=0)


@pytest.mark.parametrize(
    ("workload", "symmetric", "negative_eigenvalues"),
    [
        ("anisotropic:4", True, 0),
        ("mesh:6", True, 0),
        ("scrambled:5", True, 0),
        ("elasticity:4", True, 0),
        ("saddle:3", True, 27),
        ("convection:5", False, 0),
        ("banded:200", False, 0),
        ("rmat:7", False, 0),
    ],
)
def test_the_other_workloads_have_their_spectra(generated, workload, symmetric, negative_eigenvalues):
    matrix = generated(workload)
    eigenvalues = np.linalg.eigvals(matrix).real
    assert np.allclose(matrix, matrix.T) == symmetric
    assert abs(eigenvalues).min() > 1e-3
    assert np.count_nonzero(eigenvalues < 0) == negative_eigenvalues


def test_the_pattern_shows_each_entry(saved, tmp_path):
    path = saved("%%MatrixMarket matrix coordinate pattern general\n2 3 3\n1 1\n1 3\n2 2\n", "<a&b>.mtx")
    assert sparsectl("spy", path, env={"LC_ALL": "C"}).stdout.split("\n")[2:4] == ["|##  ##|", "|  ##  |"]
    assert sparsectl("spy", path, env={"LC_ALL": "C.UTF-8"}).stdout.split("\n")[3] == "│  ⣿⣿  │"
    sparsectl("spy", path, "--svg", tmp_path / "a.svg")
    drawing = "".join(path.get("d") for path in ElementTree.parse(tmp_path / "a.svg").iter(f"{SVG}path"))
    assert re.findall(r"M(\d+ \d+)h1v1", drawing) == ["0 0", "2 0", "1 1"]


def test_the_convergence_follows_the_history(daemon, tmp_path):
    options = "gen:poisson7:8", "--method", "cg", "--pc", "jacobi"
    history = daemon.json("solve", *options, "--svg", tmp_path / "c.svg")["columns"][0]["history"]
    points = ElementTree.parse(tmp_path / "c.svg").find(f"{SVG}polyline").get("points").split()
    assert np.corrcoef([float(point.split(",")[1]) for point in points], np.log(history))[0, 1] < -0.9999
    assert re.search(
        r"1e0 \+[ .:']+\n(.*\n)+ +1e-8 \+", daemon.ctl("solve", *options, "--plot", env={"LC_ALL": "C"}).stdout
    )
