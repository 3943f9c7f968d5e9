"""The Fortran modules: their test program and their examples."""

import pytest

from support import BUILD, SPARSED, launch, require_program, run

PRIVATE = {"SPARSED_DAEMON": str(SPARSED)}


@pytest.fixture
def programs():
    if not (BUILD / "tests/fortran").exists():
        require_program("gfortran")
    return BUILD / "tests/fortran"


@pytest.mark.parametrize(("clients", "ranks"), [(1, 3), (3, 1)])
def test_the_calls(programs, shared_daemon, clients, ranks):
    run(launch(clients, programs / "calls"), env={"SPARSED_ENDPOINT": shared_daemon(ranks).endpoint})


def test_a_failure_without_a_status_stops_the_program(programs, daemon):
    done = run([programs / "calls", "fail"], env={"SPARSED_ENDPOINT": daemon.endpoint}, status=1)
    assert "sparsed: " in done.stderr and "absent" in done.stderr


def test_the_examples(programs):
    assert "x =  1.0000  2.0000  3.0000" in run([programs / "first_solve"], env=PRIVATE).stdout
    assert (
        run(launch(3, programs / "rod_mpi"), env=PRIVATE).stdout == "k = 1: centre 0.125000\nk = 2: centre 0.062500\n"
    )
