"""Runs every multi-rank C test program, on each rank count, on the chosen back end and on the test back end."""

import re
from pathlib import Path

import pytest

from support import BACKEND, BUILD, ON_GPU, launch, run

PROGRAMS = sorted(path.stem for path in Path(__file__).parent.glob("*_test.c"))
SETTINGS = [(BACKEND, ranks) for ranks in (1, 2, 3, 5)] + ([] if ON_GPU else [("mock", 1), ("mock", 3)])
ON_ONE = [setting for setting in SETTINGS if setting[1] == 1]
ONE_AND_THREE = [(BACKEND, 1), *(setting for setting in SETTINGS if setting[1] == 3)]
LONG = ["direct", "multiply", "nesting", "operations", "solve_cases", "solve_sharing"]

# These programs take long, so their other settings run among the slow tests.
QUICK_SETTINGS = {
    **{f"{name}_test": ONE_AND_THREE for name in LONG},
    **{name: [*ON_ONE, (BACKEND, 3)] for name in ("amg_test", "methods_test")},
    "analysis_test": [(BACKEND, 1)],
    "host_test": [(BACKEND, 1)],
    "storage_test": ON_ONE,
    "locality_test": [(BACKEND, 4)],
    "matrix_faults_test": [(BACKEND, 1)] + ([] if ON_GPU else [("mock", 2)]),
}


def runs_of(program):
    quick = QUICK_SETTINGS.get(program, SETTINGS)
    slow = [pytest.param(program, *setting, marks=pytest.mark.slow) for setting in SETTINGS if setting not in quick]
    return [(program, *setting) for setting in quick] + slow


@pytest.mark.parametrize(("program", "backend", "ranks"), [each for program in PROGRAMS for each in runs_of(program)])
def test_program(program, backend, ranks):
    path = BUILD / "tests" / program
    cases = run([path, "--list"]).stdout.split()
    done = run(launch(ranks, path), env={"SPARSED_BACKEND": backend})
    assert cases
    assert re.findall(r"^ok (\S+)$", done.stdout, re.MULTILINE) == cases


@pytest.mark.skipif(ON_GPU, reason="it is about the CPU back end")
@pytest.mark.parametrize("vectors", ["portable", "avx2"])
def test_lower_vector_levels(vectors):
    done = run([BUILD / "tests" / "storage_test"], env={"SPARSED_BACKEND": "cpu", "SPARSED_CPU_VECTORS": vectors})
    assert done.stdout.startswith("ok ")
