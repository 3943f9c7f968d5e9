"""Everyday systems on which a small residual hides a wrong x, or a right x has a large residual."""

import warnings

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import sparsed
from oracle import error_of, exact_least_squares, refined_solution
from support import data_path

NAMED = [
    ("cg", "jacobi"),
    ("cg", "amg"),
    ("cg", "ic0"),
    ("minres", "jacobi"),
    ("gmres", "none"),
    ("gmres", "ilu0"),
    ("fgmres", "amg"),
    ("bicgstab", "jacobi"),
    ("bicg", "ilu0"),
    ("lsqr", "auto"),
    ("direct", "auto"),
]


def second_difference(n):
    return sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n))


def grid(n):
    return sp.kronsum(second_difference(n), second_difference(n))


def with_identity_rows(a, rows):
    held = np.isin(np.arange(a.shape[0]), rows).astype(float)
    return sp.diags(1 - held) @ a + sp.diags(held)


def chain(conductances):
    return sp.diags([-conductances[1:-1], conductances[:-1] + conductances[1:], -conductances[1:-1]], [-1, 0, 1])


def solve(client, a, b, **options):
    with warnings.catch_warnings(), client.matrix(sp.csr_array(a)) as matrix:
        warnings.simplefilter("ignore")
        return matrix.solve(np.asarray(b), report=True, **options)


def check(client, a, b, exact, limit=1e-6, **options):
    x, report = solve(client, a, b, **options)
    error = error_of(x, np.asarray(exact))
    assert error <= limit
    assert not report.warning
    assert report.error_estimate <= (1e-3 if x.dtype in (np.float32, np.complex64) else 1e-6)
    return x, report


def check_named_methods(client, a, b, exact, **options):
    """A method that does not suit the matrix may fail, but most succeed, and none is wrong."""
    solved = 0
    for method, pc in NAMED:
        try:
            x, report = solve(client, a, b, method=method, preconditioner=pc, **options)
        except sparsed.NotSolvedError:
            continue
        assert error_of(x, exact) <= (report.error_estimate if report.warning else 1e-6)
        solved += not report.warning
    assert solved >= 6


@pytest.mark.parametrize("penalty", [1e5, 1e12, 1e30, 1e100])
@pytest.mark.parametrize("n", [3, 40, 5000])
def test_penalty_boundaries(any_client, n, penalty):
    a, b = sp.lil_array(second_difference(n)), np.zeros(n)
    a[0, 0] = a[-1, -1] = penalty
    b[[0, -1]] = 300 * penalty, 350 * penalty
    exact = refined_solution(a, b)
    assert exact == pytest.approx(np.linspace(300, 350, n), rel=1e-4)
    check(any_client, a, b, exact)
    check(any_client, a, b, exact, limit=1e-4, rtol=1e-11)
    if n == 40:
        check_named_methods(any_client, a, b, exact)


@pytest.mark.parametrize(("n", "scale"), [(20, 1e-14), (20, 1e14), (160, 1e-14), (160, 1e14)])
@pytest.mark.slow_on_3_ranks
def test_identity_rows_beside_rows_in_other_units(any_client, n, scale):
    line = sp.lil_array(second_difference(n))
    line[0, 0] = line[-1, -1] = 1
    sides, b = np.r_[:n, n * n - n : n * n], np.zeros(n * n)
    b[sides] = np.repeat([2e5, 1e5], n)
    a, exact = with_identity_rows(scale * sp.kronsum(line, line), sides), np.repeat(np.linspace(2e5, 1e5, n), n)
    check(any_client, a, b, exact)
    if n == 20:
        check_named_methods(any_client, a, b, exact)


def test_a_transient_run_does_not_freeze(any_client):
    a = with_identity_rows(1e-7 * (sp.identity(101) + 0.1 * second_difference(101)), [0, 100])
    u = np.r_[310, np.full(100, 300.0)]
    for step in range(5):
        b = np.r_[310, 1e-7 * u[1:-1], 300]
        u, _ = check(any_client, a, b, refined_solution(a, b), guess=u)
        assert step > 0 or u[1] == pytest.approx(300.8392, abs=1e-4)


@pytest.mark.parametrize(("n", "weak"), [(30, 1e-9), (30, 1e-12), (6000, 1e-9)])
def test_an_error_behind_a_barrier(any_client, n, weak):
    conductances, b = np.ones(n + 1), np.zeros(n)
    conductances[[8 * n // 30, 22 * n // 30]] = weak
    b[[0, -1]] = 2, 1
    a = chain(conductances)
    exact = refined_solution(a, b) if n > 30 else exact_least_squares(a, b)
    x, _ = check(any_client, a, b, exact, guess=np.ones(n))
    assert x[n // 2] == pytest.approx(1.5, abs=1e-3)
    if n == 30:
        check_named_methods(any_client, a, b, exact, guess=np.ones(n))


def least_squares_cases():
    rng = np.random.default_rng(1)
    t, seconds = np.linspace(0, 1000, 50), 1.7e9 + 60 * np.arange(40.0)
    heavy = np.array([[1, 1, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1.0]]), np.array([2, 3, 0, 1, 2.0])
    yield "units", np.array([[1, 0], [1, 0], [0, 1e9], [0, 1e9]]), np.array([1, 3, 1, 3.0])
    yield "cubic", np.vander(t, 4), 5 - 0.02 * t + 1e-7 * t**3 + rng.standard_normal(50)
    yield "unix-time", np.vander(seconds, 2), 20 + 1e-3 * (seconds - 1.7e9) + rng.standard_normal(40)
    for weight in (1e4, 1e8, 1e14):
        weights = np.r_[weight, np.ones(4)]
        yield f"heavy-{weight:g}", weights[:, None] * heavy[0], weights * heavy[1]
    yield "wide", 10.0 ** rng.uniform(-9, 9, (4, 1)) * rng.standard_normal((4, 9)), rng.standard_normal(4)


@pytest.mark.parametrize(("a", "b"), [pytest.param(a, b, id=name) for name, a, b in least_squares_cases()])
def test_least_squares_in_any_units(any_client, a, b):
    exact = exact_least_squares(a, b)
    for options in ({}, {"rtol": 1e-10}):
        x, report = solve(any_client, a, b, **options)
        assert x == pytest.approx(exact, rel=1e-6, abs=0)
        assert not report.warning
    try:
        x, _ = solve(any_client, a, b, method="lsqr")
    except sparsed.NotSolvedError:
        assert abs(a).max() > 1e12 or a.shape[1] > 3
    else:
        assert x == pytest.approx(exact, rel=1e-5, abs=0)


@pytest.mark.slow_on_3_ranks
def test_a_large_fit_with_columns_in_any_units_and_heavy_rows(any_client):
    rng, n = np.random.default_rng(2), 12000
    units, weights = 10.0 ** rng.uniform(-8, 8, n), np.where(np.arange(2 * n) % 500, 1, 1e7)
    plain = sp.vstack([sp.identity(n), sp.diags([1.0, -1.0], [0, 1], (n, n))])
    b = rng.standard_normal(2 * n)
    square = sp.bmat([[sp.diags(weights**-2.0), plain], [plain.T, None]])
    exact = refined_solution(square, np.r_[b, np.zeros(n)])[2 * n :]
    x, report = solve(any_client, sp.diags(weights) @ plain @ sp.diags(units), weights * b)
    assert error_of(x * units, exact) <= 1e-6
    assert report.reason == "least_squares"
    assert not report.warning


@pytest.mark.parametrize("shape", [(12, 5), (5, 12)])
def test_deficient_rank_gives_the_least_norm(any_client, shape):
    rng = np.random.default_rng(3)
    a = rng.integers(-3, 4, (shape[0], 3)) @ rng.integers(-3, 4, (3, shape[1])) * 1.0
    b = rng.standard_normal(shape[0])
    check(any_client, a, b, np.linalg.lstsq(a, b, rcond=1e-10)[0])


def test_rows_of_very_different_sizes_in_a_public_matrix(any_client):
    a = sp.csr_array(scipy.io.mmread(data_path("matrices", "mhd1280b.mtx.gz")))
    b = a @ (1 + np.arange(1280) % 7 / 7)
    check(any_client, a, b, refined_solution(a, b))
    check(any_client, a, b, refined_solution(a, b), method="cg", preconditioner="jacobi")


def cantilever(elements):
    h = 1 / elements
    stiffness = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]]) * np.outer(
        *[[1, h] * 2] * 2
    )
    a, b = sp.lil_array((2 * elements + 2,) * 2), np.zeros(2 * elements)
    for element in range(elements):
        a[2 * element : 2 * element + 4, 2 * element : 2 * element + 4] += stiffness / h**3
    b[-2] = 1
    return sp.csr_array(a)[2:, 2:], b


def test_the_limit_of_rounding_is_no_failure(any_client):
    n = 30000
    i = np.arange(1, n + 1)
    _, report = check(any_client, second_difference(n), np.full(n, 1 / 3), i * (n + 1 - i) / 6)
    assert report.reason == "rounding_limit"
    a, b = cantilever(100)
    x, _ = check(any_client, a, b, refined_solution(a, b))
    assert x[-2] == pytest.approx(1 / 3, rel=1e-6)
    a, b = grid(100).astype(np.float32), np.ones(10000, np.float32)
    for options in ({}, {"method": "cg", "preconditioner": "jacobi"}, {"method": "direct"}):
        _, report = check(any_client, a, b, refined_solution(a, b), limit=1e-3, **options)
        assert report.reason == "rounding_limit"


def test_a_given_tolerance_is_not_relaxed(client):
    with pytest.raises(sparsed.NotSolvedError, match="Rounding allows no less"):
        solve(client, second_difference(30000), np.full(30000, 1 / 3), rtol=1e-10)


def test_atol_is_taken_as_it_is(client):
    a = np.array([[1e30, -1, 0], [-1, 2, -1], [0, -1, 1e30]])
    x, report = solve(client, a, [3e32, 0, 3.5e32], guess=np.array([300, 0, 350.0]), atol=1e20)
    assert (list(x), report.iterations) == ([300, 0, 350], 0)


def test_the_plain_test_can_be_asked_for(client):
    a = np.array([[1e30, -1, 0], [-1, 2, -1], [0, -1, 1e30]])
    _, report = solve(client, a, [3e32, 0, 3.5e32], guess=np.array([300, 0, 350.0]), parameters={"stop": "residual"})
    assert (report.reason, report.iterations) == ("converged", 0)


def test_a_point_source_gets_no_warning(any_client):
    a, b = sp.identity(3600) + grid(60), np.eye(1, 3600, 1830).ravel()
    check(any_client, a, b, refined_solution(a, b))


def test_a_markov_chain_with_its_sum_appended(any_client):
    n = 3000
    rates = sp.diags([0.9, 1.0], [1, -1], (n, n))
    a = sp.vstack([(sp.diags(np.ravel(rates.sum(axis=1))) - rates).T, np.ones((1, n))])
    check(any_client, a, np.eye(1, n + 1, n).ravel(), 0.1 * 0.9 ** np.arange(n))


@pytest.mark.slow_on_3_ranks
def test_data_that_allow_no_good_x_get_a_warning(any_client):
    a = scipy.linalg.hilbert(16)
    b = a.sum(axis=1)
    x, report = solve(any_client, a, b)
    assert error_of(x, exact_least_squares(a, b)) > 1e-3
    assert report.error_estimate > 1e-3
    assert f"{report.error_estimate:.0e}" in report.warning
    with pytest.raises(sparsed.NotSolvedError):
        solve(any_client, a, (-1.0) ** np.arange(16))
