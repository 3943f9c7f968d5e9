"""Every system of the benchmark is solved at its smallest size, with no options and by the direct method."""

import generator
import numpy as np
import pytest

import sparsed
from oracle import error_of, refined_solution

# SciPy's LU takes seconds on these. Their residuals are checked, and the two answers must agree.
COSTLY_ORACLE = {"darcy", "eddy", "heat", "network", "rubber", "steel", "stokes", "units", "vibration"}
LONG = {"rubber", "stokes"}


@pytest.mark.filterwarnings("error::sparsed.SolveWarning")
@pytest.mark.parametrize("ranks", [1, pytest.param(4, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in LONG)) for name in generator.PROBLEMS]
)
def test_solved(shared_daemon, name, ranks):
    a, b = generator.generate(name, 0)
    with sparsed.connect(shared_daemon(ranks).endpoint) as client, client.matrix(a) as matrix:
        answers = [matrix.solve(b), matrix.solve(b, method="direct")]
    exact = answers[1] if name in COSTLY_ORACLE else refined_solution(a, b)
    for x in answers:
        assert np.linalg.norm(b - a @ x) <= 1e-8 * np.linalg.norm(b) + 1e-15 * np.linalg.norm(abs(a) @ abs(x))
        assert error_of(x, exact) <= 1e-6
