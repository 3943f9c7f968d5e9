"""What must stay true from one run of the daemon to the next, besides the contents of objects and jobs."""

import json
import resource
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

import sparsed
from faults.probing import kill_daemon
from service.wire import DONE, Client, SlowSystem, eventually, laplacian
from support import Daemon

MIB = 1 << 20
A, B = laplacian(20, 1), np.ones(20)
DETACHED = {"detached": True}
Replacement = Callable[[sparsed.Client], object]
REPLACEMENTS: dict[str, Replacement] = {
    "update": lambda client: client.open_matrix("a").update(4 * A.data),
    "name": lambda client: client.matrix(4 * A).name("a"),
}


def restart(daemon: Daemon) -> None:
    kill_daemon(daemon)
    daemon.start()


def solves(matrix: sparsed.Matrix, factor: float) -> bool:
    return np.allclose(factor * A @ matrix.solve(B), B)


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("replace", REPLACEMENTS.values(), ids=REPLACEMENTS)
def test_a_restart_gives_no_client_the_answer_of_another(tmp_path: Path, ranks: int, replace: Replacement) -> None:
    with (
        Daemon(ranks, "--state-dir", tmp_path) as daemon,
        sparsed.connect(daemon.endpoint, wait=60) as client,
        sparsed.connect(daemon.endpoint, wait=60) as other,
    ):

        def is_refused_once() -> bool:
            with pytest.raises(sparsed.Error, match="another client has replaced"):
                client.open_matrix("a").solve(B)
            return solves(client.open_matrix("a"), 4)

        client.matrix(A).name("a").update(2 * A.data)
        restart(daemon)
        assert solves(client.open_matrix("a"), 2)

        client.open_matrix("a").update(3 * A.data)
        restart(daemon)
        replace(other)
        restart(daemon)
        assert solves(other.open_matrix("a"), 4) and is_refused_once()

        # The restart may have cut this solve short, and the client then sends it again.
        client.open_matrix("a").update(3 * A.data)
        assert solves(client.open_matrix("a"), 3)
        replace(other)
        restart(daemon)
        assert is_refused_once()


@pytest.mark.slow
def test_the_claim_of_a_client_that_never_returns_lapses(tmp_path: Path) -> None:
    def claims() -> list[object]:
        (entry,) = json.loads((tmp_path / "manifest").read_text().split("\n", 1)[1])["objects"]
        return entry.get("claims", [])

    with Daemon(1, "--state-dir", tmp_path, backend="cpu") as daemon:
        client = Client(daemon.endpoint)
        client.call("update", target=client.put(A, "a"), values={"array": A.data})
        for _ in range(33):
            daemon.stop()
            assert len(claims()) == 1
            daemon.start().ctl("modify", "@a", "--shift", 1)
    assert claims() == []


def test_a_result_ages_while_the_daemon_runs_and_only_then(tmp_path: Path) -> None:
    with Daemon(1, "--state-dir", tmp_path, "--keep-results", 1000) as daemon:
        client = Client(daemon.endpoint)
        job = client.submit(client.put(A), B, DETACHED)
        assert client.poll(job, 60).state == DONE
        for _ in range(2):
            time.sleep(0.3)
            before, began = client.poll(job).expires_in, time.monotonic()
            daemon.stop()
            time.sleep(0.5)
            client = Client(daemon.start().endpoint)
            assert 0 <= before - client.poll(job).expires_in < time.monotonic() - began - 0.4
        daemon.stop()
    with Daemon(1, "--state-dir", tmp_path, "--keep-results", 0.5) as daemon, Client(daemon.endpoint) as client:
        eventually(lambda: not client.call("job_list").jobs and not list((tmp_path / "data").iterdir()))


def test_a_job_writes_no_vector_that_came_after_its_output_was_removed(tmp_path: Path) -> None:
    with Daemon(1, "--state-dir", tmp_path, "--running-jobs", 1) as daemon:
        client = Client(daemon.endpoint)
        endless, output = SlowSystem(client).start(submit=DETACHED), client.vector(0 * B)
        job = client.submit(client.put(A), B, DETACHED, x={"vector": output})
        for _ in range(10):
            client.vector(B, "output")
        client.named(output, "output")
        client.call("remove", name="output")
        restart(daemon)
        client = Client(daemon.endpoint)
        for number in range(20):
            client.vector(7 * B, f"unrelated {number}")
        restart(daemon)
        client = Client(daemon.endpoint)
        client.call("job_forget", job=endless)
        assert client.poll(job, 60).state == DONE
        assert all(np.array_equal(client.read(client.open(name, 1), B.size), 7 * B) for name in client.names())
        assert np.allclose(A @ client.collect(job)[0], B)


def test_what_an_owner_took_while_alone_comes_back_in_a_shared_daemon(tmp_path: Path) -> None:
    flags = "--state-dir", tmp_path, "--memory-limit", "40M"
    with Daemon(1, *flags) as daemon, Client(daemon.endpoint) as owner:
        owner.named(owner.call("vector_create", rows=35 * MIB // 8).handle, "large")
    with Daemon(1, *flags, "--socket-mode", "0666") as daemon, Client(daemon.endpoint) as owner:
        assert owner.open("large", 1)


def test_a_full_disk_does_not_fail_a_stop_that_loses_nothing(tmp_path: Path) -> None:
    with Daemon(1, "--state-dir", tmp_path, "--log-level", "error") as daemon:
        client = Client(daemon.endpoint)
        for _ in range(20):
            client.collect(client.submit(client.put(A), B, DETACHED))
        client.call("save")
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
        assert daemon.stop() == 0
        assert len(Client(daemon.start().endpoint).call("job_list").jobs) == 20
