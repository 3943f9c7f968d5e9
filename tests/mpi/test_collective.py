"""The collective client: its C tests, and its finite-element example against SciPy."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import spsolve

from support import BACKEND, BUILD, SPARSED, Daemon, environment, launch, run

HEAT = BUILD / "examples/heat_mpi"


def centre(cells, ratio):
    """Bilinear elements as tensor products of linear ones, with the conductivity along x."""
    difference = sp.eye(cells, cells - 1) - sp.eye(cells, cells - 1, -1)

    def stiffness(k):
        return difference.T @ sp.diags(k) @ difference

    def mass(k):
        return abs(difference).T @ sp.diags(k) @ abs(difference) / 4 + stiffness(k) / 12

    k, one = np.where(np.arange(cells) < cells // 2, 1.0, ratio), np.ones(cells)
    a = sp.kron(mass(one), stiffness(k)) + sp.kron(stiffness(one), mass(k))
    return spsolve(a.tocsc(), np.full(a.shape[0], 1 / cells**2))[a.shape[0] // 2]


def check_heat(output, cells):
    assert [float(word) for word in re.findall(r"^centre (\S+):", output, re.M)] == pytest.approx(
        [centre(cells, 1), centre(cells, 3)], rel=2e-6
    )
    assert f"on {BACKEND}," in output and output.endswith("reused: pattern\n")


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_finite_elements_on_four_ranks(shared_daemon, ranks):
    check_heat(run(launch(4, HEAT, 64, shared_daemon(ranks).endpoint)).stdout, 64)


def test_parts_of_several_frames_and_a_private_daemon(tmp_path):
    output = run(launch(2, HEAT, 260), env={"SPARSED_DAEMON": str(SPARSED), "TMPDIR": str(tmp_path)}).stdout
    check_heat(output, 260)
    assert not list(tmp_path.glob("sparsed-*"))


@pytest.mark.parametrize(("clients", "ranks", "spread"), [(1, 2, True), (3, 2, True), (4, 3, False)])
def test_the_collective_calls(clients, ranks, spread):
    with Daemon(ranks, spread=spread) as daemon:
        run(launch(clients, BUILD / "tests/collective_test", daemon.endpoint))


def test_a_private_daemon_keeps_no_tie_to_the_job_of_its_client(tmp_path):
    ours, theirs = os.pipe2(os.O_NONBLOCK)
    env = environment({"TMPDIR": str(tmp_path), "OMPI_MCA_ess": "^singleton", "OMPI_UNIVERSE_SIZE": "4"})
    with subprocess.Popen([SPARSED, "--private"], env=env, pass_fds=[theirs], stdout=subprocess.PIPE) as daemon:
        try:
            os.close(theirs)
            assert b"listening" in daemon.stdout.readline() and os.read(ours, 1) == b""
            assert b"^singleton" not in Path(f"/proc/{daemon.pid}/environ").read_bytes()
        finally:
            daemon.terminate()
            os.close(ours)
