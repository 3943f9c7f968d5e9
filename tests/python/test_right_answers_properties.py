"""Seeded systems in arbitrary units, with penalty and identity rows and near guesses, judged by a higher precision."""

import os

import numpy as np
import pytest
import scipy.sparse as sp

import sparsed
from oracle import error_of, exact_least_squares, refined_solution
from test_right_answers import NAMED, solve, with_identity_rows

SEEDS = [
    pytest.param(seed, marks=[pytest.mark.slow_on_3_ranks] * (seed % 5 != 2))
    for seed in range(int(os.environ.get("SPARSED_TEST_SEEDS", "30")))
]


def network_of(rng, side):
    """A grounded grid of conductances, which may be uneven, or nearly cut off an island."""
    index = np.arange(side * side).reshape(side, side)
    i = np.r_[index[:-1].ravel(), index[:, :-1].ravel()]
    j = np.r_[index[1:].ravel(), index[:, 1:].ravel()]
    conductances = 10.0 ** rng.uniform(0, rng.choice([0, 1, 3]), len(i))
    if rng.random() < 0.4:
        island = np.isin(index, index[side // 3 : 2 * side // 3, side // 3 : 2 * side // 3]).ravel()
        conductances[island[i] != island[j]] = 10.0 ** rng.uniform(-7, -4)
    links = sp.coo_array((conductances, (i, j)), (side * side,) * 2)
    links = links + links.T
    return sp.diags(links.sum(axis=1) + (index.ravel() < side)) - links


def square_system(rng):
    side = int(rng.choice([4, 12, 30, 70]))
    n, a = side * side, network_of(rng, side)
    kind = rng.choice(["diffusion", "convection", "complex", "indefinite"])
    if kind == "convection":
        a = a - 0.5 * sp.triu(a, 1) + 0.5 * sp.diags(np.ravel(sp.triu(a, 1).sum(axis=1)))
    elif kind != "diffusion":
        a = a + sp.identity(n) * (0.1j if kind == "complex" else -0.0123)
    b = (
        a @ (1 + rng.random(n))
        if rng.random() < 0.5
        else rng.standard_normal(n) * (rng.random(n) < 0.3) + (np.arange(n) < 1)
    )
    held = rng.choice(side, 1 + side // 3, replace=False)
    boundary = rng.choice(["none", "penalty", "identity"])
    if boundary == "penalty":
        penalty = 10.0 ** rng.uniform(5, 30)
        a = a + sp.diags(penalty * np.isin(np.arange(n), held))
        b[held] = penalty * rng.choice([0, 300])
    elif boundary == "identity":
        unit = 10.0 ** rng.uniform(-12, 12)
        a, b = with_identity_rows(unit * a, held), unit * b
        b[held] = 300
    scales = 10.0 ** (rng.choice([0, 3, 12]) * rng.uniform(-1, 1, n))
    return sp.csr_array(sp.diags(scales) @ a), scales * b


def guess_for(rng, exact):
    if rng.random() < 0.5:
        return {}
    shape = np.ones(len(exact)) if rng.random() < 0.5 else rng.standard_normal(len(exact))
    return {"guess": exact * (1 + 10.0 ** rng.uniform(-5, -2) * shape)}


@pytest.mark.parametrize("seed", SEEDS)
def test_square_systems(any_client, seed):
    rng = np.random.default_rng(seed)
    a, b = square_system(rng)
    exact = refined_solution(a, b)
    guess = guess_for(rng, exact)
    x, report = solve(any_client, a, b, **guess)
    assert error_of(x, exact) <= 1e-5
    assert not report.warning
    method, pc = NAMED[seed % len(NAMED)]
    try:
        x, report = solve(any_client, a, b, method=method, preconditioner=pc, max_iterations=1500, **guess)
    except sparsed.NotSolvedError:
        return
    assert error_of(x, exact) <= 1e-5


@pytest.mark.parametrize("seed", SEEDS)
def test_single_precision(any_client, seed):
    rng = np.random.default_rng(seed)
    side = int(rng.choice([5, 30, 60]))
    a = sp.kronsum(*[sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))] * 2)
    a = (
        a
        + sp.diags(10.0 ** rng.uniform(0, 20) * (np.arange(side * side) < side))
        + sp.identity(side * side) * [0, 0.01j][seed % 2]
    )
    scales = 10.0 ** (rng.choice([0, 12]) * rng.uniform(-1, 1, side * side))
    dtype = [np.float32, np.complex64][seed % 2]
    a = sp.csr_array(sp.diags(scales) @ a).astype(dtype)
    b = (a @ (1 + rng.random(side * side))).astype(dtype)
    x, report = solve(any_client, a, b)
    assert error_of(x, refined_solution(a, b)) <= 1e-3
    assert not report.warning


@pytest.mark.parametrize("seed", SEEDS)
def test_least_squares(any_client, seed):
    rng = np.random.default_rng(seed)
    short = int(rng.integers(2, 9))
    shape = (short + int(rng.integers(1, 20)), short)[:: 1 if seed % 4 else -1]
    plain = rng.standard_normal(shape) * (rng.random(shape) < rng.choice([0.4, 1])) + np.eye(*shape)
    rows, columns = (10.0 ** (rng.choice([0, 4, 12]) * rng.uniform(-1, 1, count)) for count in shape)
    a, b = rows[:, None] * plain * columns, rows * rng.standard_normal(shape[0])
    exact = exact_least_squares(a, b)
    guess = guess_for(rng, exact) if seed % 4 else {}
    x, report = solve(any_client, a, b, **guess)
    assert max(error_of(x, exact), error_of(x, exact, columns if seed % 4 else 1)) <= 1e-5
    assert not report.warning
    try:
        x, _ = solve(any_client, a, b, method="lsqr", **guess)
    except sparsed.NotSolvedError:
        return
    assert error_of(x, exact) <= 1e-5
