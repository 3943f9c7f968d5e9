"""Budgets and halos on the nodes of a cluster."""

import numpy as np
import pytest
import scipy.sparse

import sparsed
from deploy.sites import site
from support import BUILD, SPARSED, Daemon, launch, run
from wave64.emulated import emulated, needs_emulator

pytestmark = needs_emulator
MIB = 1 << 20


def cgroup(mebibytes):
    return {"/proc/self/cgroup": "0::/job/step\n", "/sys/fs/cgroup/job/memory.max": f"{mebibytes * MIB}\n"}


def limits(daemon, key):
    """Less the job's own buffers, which come on top and take under 10 MiB."""
    return [(device[key] // MIB + 1) // 10 * 10 for device in daemon.json("status")["devices"]]


@pytest.mark.parametrize(
    ("seen", "shares"),
    [
        ("1 2 3", [900, 900, 900]),
        ("1 1 1", [300, 300, 300]),
        ("1 2 1", [450, 900, 450]),
        ("12 12 12", [450, 900, 450]),
        ("1234 1234 1234", [900, 900, 900]),
    ],
)
def test_ranks_share_a_gpu_by_its_identity(tmp_path, seen, shares):
    bind = tmp_path / "bind"
    bind.write_text(
        f'#!/bin/bash\nseen=({seen})\nWAVE64_GPUS=${{seen[${{PMI_RANK:-$PMIX_RANK}}]}} exec {SPARSED} "$@"\n'
    )
    bind.chmod(0o755)
    with Daemon(3, env=emulated(memory_mib=1000), program=bind) as daemon:
        assert limits(daemon, "limit_bytes") == shares


def test_host_memory_follows_the_cgroup(tmp_path):
    with Daemon(2, env={**site(tmp_path, cgroup(100)), **emulated(gpus=12, memory_mib=1000)}) as daemon:
        assert limits(daemon, "limit_bytes") == [900, 900]
        assert limits(daemon, "host_limit_bytes") == [40, 40]
        with sparsed.connect(daemon.endpoint) as client, pytest.raises(MemoryError, match="budget of host memory"):
            client.shared_array(50 * MIB // 8)
        refused = daemon.ctl("solve", "gen:poisson27:50", "--pc", "ilut", status=None)
        assert refused.returncode and "host memory" in refused.stderr
        assert daemon.json("solve", "gen:poisson7:5", "--pc", "ilut")["converged"]


@pytest.mark.parametrize("integrated", [0, 1])
def test_a_device_that_shares_the_host_s_memory_has_one_budget(tmp_path, integrated):
    env = {**site(tmp_path, cgroup(100)), **emulated(memory_mib=1000, integrated=integrated)}
    with Daemon(1, env=env) as daemon, sparsed.connect(daemon.endpoint) as client:
        assert limits(daemon, "limit_bytes") == [80 if integrated else 900]
        buffer = client.shared_array(50 * MIB // 8)
        if integrated:
            with pytest.raises(MemoryError, match="the memory budget"):
                client.vector(buffer)
        else:
            client.vector(buffer)


@pytest.mark.parametrize(
    ("mpi", "transports", "flags", "route"),
    [
        ("rocm", "self,sm,rocm", [], "direct"),
        ("hip", "rocm_copy,self,sm", [], "direct"),
        ("cray", "^tcp,cuda", [], "direct"),
        ("rocm", "self,sm", [], "staged through the host: UCX_TLS lacks rocm"),
        ("rocm", "self,sm,rocm_ipc,cuda", [], "staged through the host: UCX_TLS lacks rocm"),
        ("rocm", "^tcp,rocm", [], "staged through the host: UCX_TLS lacks rocm"),
        ("cuda", "self,sm,rocm", [], "staged through the host: this MPI does not say"),
        ("rocm", "self,sm,rocm", ["--stage-halos"], "staged through the host: that was asked for"),
    ],
)
def test_halos_take_the_route_that_status_names(tmp_path, mpi, transports, flags, route):
    a = scipy.sparse.random(300, 300, density=0.05, random_state=1, format="csr") + 9 * scipy.sparse.eye(300)
    x = np.cos(np.arange(300))
    with (
        Daemon(3, *flags, env={**site(tmp_path, mpi=mpi), "UCX_TLS": transports}) as daemon,
        sparsed.connect(daemon.endpoint) as client,
    ):
        assert client.status()["halos"].startswith(route)
        assert f"halos are {route}" in daemon.log()
        matrix = client.matrix(a)
        np.testing.assert_allclose(matrix @ x, a @ x, atol=1e-13)
        np.testing.assert_allclose(matrix.T @ x, a.T @ x, atol=1e-13)
        np.testing.assert_allclose(matrix.solve(a @ x), x, atol=1e-6)


@pytest.mark.parametrize("program", ["assembly_test", "multiply_test"])
def test_the_numerical_tests_pass_with_device_addresses(tmp_path, program):
    run(launch(3, BUILD / "tests" / program), env={**site(tmp_path, mpi="rocm"), "UCX_TLS": "self,sm,rocm"})
