"""The memory budget: refusals roll back, cached set-ups make way, and nothing grows with use."""

import numpy as np
import pytest

from support import Daemon
from wire import Client, laplacian, refused

FACTORED = {"method": "cg", "preconditioner": "ic0"}


def footprint(client):
    return [(rank["used_bytes"], rank["host_blocks"]) for rank in client.status()["devices"]]


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_budget(ranks):
    with Daemon(ranks, "--memory-limit", "32M") as daemon, Client(daemon.endpoint) as client:
        small, b = laplacian(30), np.ones(30)
        kept = client.put(small)
        before = footprint(client)
        with refused("no_memory", r"needs 152\.6 MiB.*budget.*MiB free"):
            client.call("upload_begin", shape={"rows": 9, "cols": 9}, entries=ranks * 10**7, row_type=5, col_type=5)
        big = laplacian(ranks * 500_000)
        upload = client.begin_upload(big)
        with refused("no_memory", "budget"):
            client.finish_upload(upload, big)
        client.send({"destroy": {"handle": upload}})
        with refused("no_memory", "budget"):
            client.call("vector_create", rows=ranks * 5_000_000)
        assert footprint(client) == before
        assert np.allclose(small @ client.solve(kept, b)[0], b)

        n = ranks * 4000
        second, b = client.put(laplacian(n, 3)), np.ones(n)
        for shift in range(4, 12):
            first = client.put(laplacian(n, shift))
            client.solve(first, b, options=FACTORED)
        assert client.solve(first, b, options=FACTORED)[1].reused == "all"

        def fill_up(spare):
            """Leaves so much free on all ranks together."""
            free = min(rank["limit_bytes"] - rank["used_bytes"] for rank in client.status()["devices"])
            client.call("vector_create", rows=(ranks * free - spare) // 8)

        fill_up(spare=b.nbytes)  # too little for b and x on any back end
        assert client.metric("evictions_total") == 0
        x, _ = client.solve(second, b, options=FACTORED)
        assert np.allclose(laplacian(n, 3) @ x, b) and client.metric("evictions_total") > 0
        cached = client.status()["memory"]["cached_bytes"]
        fill_up(spare=-cached // 2)
        assert client.status()["memory"]["cached_bytes"] < cached


@pytest.mark.parametrize(("ranks", "cycles"), [(1, 10_000), (3, 60)])
def test_memory_is_flat_over_cycles_of_update_set_up_and_solve(ranks, cycles):
    with Daemon(ranks, "--log-level", "info") as daemon, Client(daemon.endpoint) as client:
        a = laplacian(12, 1)
        matrix, b, x = client.put(a), client.vector(np.ones(12)), client.vector(np.zeros(12))
        solve = {"solve": {"handle": matrix, "b": {"vector": b}, "x": {"vector": x}, "options": FACTORED}}

        def cycle(first, count):
            for start in range(first, first + count, 20):
                updates = [{"target": matrix, "values": {"array": a.data * (1 + i)}} for i in range(start, start + 20)]
                client.request(*(command for update in updates for command in ({"update": update}, solve)))

        cycle(0, 20)
        before, reserved = footprint(client), client.status()["devices"][0]["reserved_bytes"]
        cycle(20, cycles)
        assert footprint(client) == before and client.status()["devices"][0]["reserved_bytes"] == reserved
        assert np.allclose((cycles + 20) * a @ client.read(x, 12), 1)
