"""Which way bulk data takes among three hosts, as their interfaces count it."""

import contextlib
import os
import sys

import pytest

from faults.cluster import ADDRESSES, running_cluster
from mpi.test_collective import HEAT, check_heat
from service.wire import Client, eventually, laplacian
from support import BUILD, MPIEXEC, ROOT, run

ROWS_PER_RANK = 150_000
ON_BOTH = 2 * ROWS_PER_RANK
VISITORS = {"c": [BUILD / "tests/visitor"], "python": [sys.executable, ROOT / "tests/faults/visitor.py"]}
LANGUAGES = pytest.mark.parametrize("language", VISITORS)


@pytest.fixture(scope="module", params=[ADDRESSES["first"], pytest.param("*", marks=pytest.mark.slow)])
def cluster(request, tmp_path_factory):
    """No host can look another's name up. A matrix that stays on rank 0 sends the next small one to rank 1."""
    flags = "--min-rows-per-rank", ROWS_PER_RANK, "--shipment-size", "32K", "--data-port", 7100
    with running_cluster(tmp_path_factory.mktemp("routes"), *flags, address=request.param) as cluster:
        cluster.connection.write_text(cluster.connection.read_text().replace("//first:", f"//{ADDRESSES['first']}:"))
        with Client(cluster.daemon.endpoint) as local:
            local.put(laplacian(2), "ballast")
        yield cluster


@pytest.fixture(autouse=True)
def _emptied(cluster):
    with Client(cluster.daemon.endpoint) as local:
        eventually(lambda: sum(tenant["objects"] for tenant in local.status()["tenants"]) == 1)


def visit(cluster, host, language, deed, rows, status=0, **env):
    env["PYTHONPATH"] = os.pathsep.join(str(ROOT / folder) for folder in ("tests", "client/python"))
    command = [*cluster.hosts[host].prefix, *VISITORS[language], deed, cluster.connection, rows]
    return run(command, env=env, status=status)


@contextlib.contextmanager
def counting(cluster):
    """Fills a dictionary with the bytes that were received and sent meanwhile."""
    interfaces = {"first": ["first"], "second": ["second"], "loopback": ["second", "lo"]}
    counts = {name: cluster.counters(*where) for name, where in interfaces.items()}
    yield counts
    counts.update({name: cluster.counters(*where) - counts[name] for name, where in interfaces.items()})
    print(counts)


@pytest.mark.parametrize("through_rank_0", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_an_mpi_program_s_data_avoids_rank_0_s_host(cluster, through_rank_0):
    """Four client ranks send a matrix, new values and b, and read x. All of it belongs to the second host."""
    cells = 160
    launcher = [*cluster.hosts["laptop"].prefix, MPIEXEC, "-launcher", "fork", "-localhost", "127.0.0.1", "-n", 4]
    with counting(cluster) as counts:
        done = run([*launcher, HEAT, cells, cluster.connection], env={"SPARSED_THROUGH_RANK_0": f"{through_rank_0:d}"})
    check_heat(done.stdout, cells)
    sent, solutions = 16 * cells**2 * (24 + 8), 2 * 8 * (cells - 1) ** 2
    assert counts["second"][0] > sent and counts["second"][1] > solutions
    assert min(counts["first"]) > sent if through_rank_0 else max(counts["first"]) < sent / 10
    assert through_rank_0 or counts["second"][1] - counts["first"][0] > 0.8 * solutions


@LANGUAGES
def test_each_host_gets_and_gives_only_its_own_rows(cluster, language):
    with counting(cluster) as counts:
        visit(cluster, "laptop", language, "travel", ON_BOTH)
    for host in ("first", "second"):
        assert counts[host] == pytest.approx([2 * 8 * ROWS_PER_RANK] * 2, rel=0.1)
        assert ":7100 " in run([*cluster.hosts[host].prefix, "ss", "-ltn"]).stdout


@LANGUAGES
def test_a_shared_buffer_serves_the_rank_on_its_host(cluster, language):
    """The second host's rows pass through no socket, and only the first host's cross the network."""
    with counting(cluster) as counts:
        visit(cluster, "second", language, "share", ON_BOTH)
    assert counts["first"] == pytest.approx([2 * 8 * ROWS_PER_RANK] * 2, rel=0.1)
    assert max(counts["loopback"]) < 8 * ROWS_PER_RANK / 20
    assert "one of the daemon's ranks" in visit(cluster, "laptop", language, "share", 10, status=1).stderr


@LANGUAGES
@pytest.mark.parametrize("firewall", ["drops", pytest.param("rejects", marks=pytest.mark.slow)])
def test_behind_a_firewall_data_goes_through_rank_0_after_one_try(cluster, language, firewall):
    rule = {
        "drops": f"neighbour {{}} {ADDRESSES['second']} lladdr 02:00:00:00:00:99 dev eth0",
        "rejects": f"route {{}} prohibit {ADDRESSES['second']}",
    }[firewall]
    tries = cluster.daemon.log().count("shipment_open")
    cluster.hosts["laptop"].ip(rule.format("replace"))
    try:
        with counting(cluster) as counts:
            visit(cluster, "laptop", language, "travel", ON_BOTH)
    finally:
        cluster.hosts["laptop"].ip(rule.format("delete"))
    assert cluster.daemon.log().count("shipment_open") == tries + 1
    assert min(counts["first"]) > 2 * 8 * ON_BOTH


@pytest.mark.slow
def test_wrong_reused_and_expired_tickets_are_refused(cluster):
    visit(cluster, "laptop", "python", "misuse", ON_BOTH)
