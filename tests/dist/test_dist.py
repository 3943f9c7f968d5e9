"""Runs every multi-rank C test program, on each rank count, on the chosen back end and on the test back end."""

import re
from pathlib import Path

import pytest

from support import BACKEND, BUILD, ON_GPU, launch, run

PROGRAMS = sorted(path.stem for path in Path(__file__).parent.glob("*_test.c"))
SETTINGS = [(BACKEND, ranks) for ranks in (1, 2, 3, 5)] + ([] if ON_GPU else [("mock", 1), ("mock", 3)])


@pytest.mark.parametrize(("backend", "ranks"), SETTINGS)
@pytest.mark.parametrize("program", PROGRAMS)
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
