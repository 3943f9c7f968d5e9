"""Data that goes straight to its ranks: tickets, broken shipments, accounting, and both clients."""

import os
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse
import zmq

import sparsed
from faults.probing import holdings, rank_processes, require_holdings
from service.shipping import (
    INDICES,
    ROW_OFFSETS,
    ShippingClient,
    at_rank,
    fetch,
    fill,
    filled,
    owners,
    send_piece,
    ship,
)
from service.wire import Client, eventually, expect, laplacian, refused
from support import BACKEND, BUILD, SPARSED, Daemon, environment, run

N = 300
OLD, NEW = np.arange(N, dtype=float), -np.arange(N) - 1.0
EAGER = "--shipment-size", 1
LEASE = 1


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """On ipc and on TCP with keys. Vectors of N rows lie on all three ranks, small ones on one. Orders pause often."""
    folder = tmp_path_factory.mktemp("shipments")
    flags = ["--listen", "tcp://127.0.0.1:*", "--connection-file", folder / "connection", "--quota", "carol=2M"]
    with Daemon(3, *flags, *EAGER, "--min-rows-per-rank", 50, "--slice", 1e-9) as daemon:
        daemon.connection = folder / "connection"
        eventually(daemon.connection.exists)
        yield daemon


@pytest.fixture(scope="module")
def mock():
    with Daemon(2, *EAGER, "--lease", LEASE, backend="mock") as daemon:
        yield daemon


@pytest.fixture
def client(service):
    with Client(service.connection) as client:
        yield client


def guest(service, owner, name):
    keys = zmq.curve_keypair()
    owner.call("key_admit", public_key=keys[0].decode(), tenant=name)
    return Client(service.connection, keys)


def opened(client):
    """A vector, and a shipment for it with the bytes that its last rank expects."""
    vector = client.vector(OLD)
    result = client.call("shipment_open", target=vector, count=N)
    return vector, result, NEW[owners(result.shipment) == len(result.shipment.ranks) - 1].tobytes()


def test_a_ticket_serves_one_transfer_of_one_client(service, client):
    vector, result, share = opened(client)
    shipment = result.shipment
    assert len({rank.endpoint for rank in shipment.ranks}) == 3
    with at_rank(client, shipment.ranks[2]) as visitor:
        for wrong in (bytes(16), shipment.ticket[:-1], b""):
            with refused("denied", "wrong"):
                send_piece(visitor, shipment, share, ticket=wrong)
        with refused("denied", "another client's"):
            visitor.request({"piece": {"ticket": shipment.ticket, "bytes": 8}}, frames=[share[:8]], session=1)
        send_piece(visitor, shipment, share[:8])
        with refused("denied", "has been used"):
            send_piece(visitor, shipment, share[:8])
        send_piece(visitor, shipment, share[8:], offset=8)
        with refused("denied", "has been used"):
            send_piece(visitor, shipment, share)
        fill(client, shipment, NEW, ranks=[0, 1])
        client.call("shipment_commit", handle=result.handle)
        with refused("denied", "has ended"):
            send_piece(visitor, shipment, share)
    with refused("not_found"):
        client.call("shipment_commit", handle=result.handle)
    np.testing.assert_array_equal(client.read(vector, N), NEW)


def test_another_tenant_can_do_nothing_with_a_ticket(service, client):
    vector, result, share = opened(client)
    where = result.shipment.ranks[2]
    with guest(service, client, "bob") as bob:
        for command, fields in (("shipment_open", {"target": vector}), ("shipment_commit", {"handle": result.handle})):
            with refused("not_found"):
                bob.call(command, **fields)
        with at_rank(client, where, bob.keys) as visitor:
            events = visitor.socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH)
            visitor.socket.connect(where.endpoint)
            assert events.poll(30_000), "a key without a ticket got in"
            events.close()
        opened(bob)
        with at_rank(client, where, bob.keys) as visitor, refused("denied", "another client's"):
            send_piece(visitor, result.shipment, share)


def test_a_revoked_key_loses_its_tickets(service, client):
    with guest(service, client, "dora") as dora:
        shipment = dora.call("vector_read", vector=dora.vector(OLD), values=expect(N), ship=True).shipment
        with at_rank(dora, shipment.ranks[2]) as visitor:
            visitor.call("piece", ticket=shipment.ticket, bytes=8)
            client.call("key_revoke", key_or_tenant="dora")
            eventually(lambda: {row["name"]: row["objects"] for row in client.status()["tenants"]}["dora"] == 1)
            with refused("denied", "has ended"):
                visitor.call("piece", ticket=shipment.ticket, offset=8, bytes=8)
        client.call("key_admit", public_key=dora.keys[0].decode(), tenant="dora")


def test_a_ticket_expires_unless_it_is_used(mock):
    with Client(mock.endpoint) as client:
        vector, result, share = opened(client)
        with at_rank(client, result.shipment.ranks[1]) as visitor:
            for offset in range(12):
                send_piece(visitor, result.shipment, share[offset : offset + 1], offset=offset)
                time.sleep(LEASE / 10)
                client.call("ping")
        with at_rank(client, result.shipment.ranks[0]) as visitor, refused("denied", "expired"):
            send_piece(visitor, result.shipment, bytes(8))
        np.testing.assert_array_equal(client.read(vector, N), OLD)


def test_a_rank_takes_only_pieces_that_fit(client):
    _, result, share = opened(client)
    shipment = result.shipment
    with at_rank(client, shipment.ranks[2]) as visitor:
        for status, cause, fields in [
            ("invalid", "no array 1", {"array": 1}),
            ("invalid", "no array 4000000000", {"array": 4 * 10**9}),
            ("invalid", "starts at byte 8", {"offset": 8}),
            ("invalid", "are left", {"bytes": len(share) + 1}),
            ("limit", "the limit", {"bytes": 2**64 - 1}),
            ("invalid", "needs a frame", {"bytes": 8}),
            ("invalid", "none has come", {"spans": [{"bytes": len(share)}]}),
        ]:
            with refused(status, cause):
                send_piece(visitor, shipment, share, **fields)
        with refused("unsupported", "no other command"):
            visitor.call("list")
        with refused("stale"):
            visitor.request({"piece": {"ticket": shipment.ticket}}, instance=1)
        send_piece(visitor, shipment, share)
    with refused("unsupported"):
        client.call("piece", ticket=shipment.ticket)


def test_a_broken_shipment_changes_nothing_and_ends_with_its_client(service, client):
    vector = client.vector(OLD)
    eventually(lambda: holdings(client)[0] == 1)
    idle = holdings(client)
    with Client(service.connection) as other:
        result = other.call("shipment_open", target=vector, count=N)
        fill(other, result.shipment, NEW, ranks=[0, 2])
        with refused("invalid", "not whole"):
            other.call("shipment_commit", handle=result.handle)
        with refused("invalid", "row 250, column 0 .* is NaN"):
            ship(other, vector, np.where(OLD == 250, np.nan, NEW), count=N)
        assert filled(other, vector, NEW, count=N)
    require_holdings(client, idle)
    np.testing.assert_array_equal(client.read(vector, N), OLD)


@pytest.mark.parametrize("entry", [0, 151, N - 1])
@pytest.mark.parametrize(
    ("dtype", "value"), [("f8", np.nan), ("f4", -np.inf), ("c16", complex(1, np.inf)), ("c8", complex(np.nan, 1))]
)
def test_a_shipped_value_that_is_not_finite_is_named(service, dtype, value, entry):
    a = scipy.sparse.identity(N, dtype, format="coo")
    a.data[entry] = value
    with ShippingClient(service.endpoint) as shipper, refused("invalid", f"entry {entry} .* NaN"):
        shipper.put(a)


def test_an_upload_goes_on_through_rank_0_after_a_broken_shipment(client):
    a = laplacian(N)
    begun = client.call("upload_begin", shape={"rows": N, "cols": N}, entries=a.nnz, row_type=5, col_type=5)
    rows, cols = a.row.astype("i4"), a.col.astype("i4")
    late = filled(client, begun.handle, rows, cols, content=INDICES, samples=rows[:: begun.sample_step])
    client.call("upload_chunk", upload=begun.handle, rows=rows[:5], cols=cols[:5])
    with refused("invalid", "some have come"):
        client.call("shipment_commit", handle=late)
    client.call("upload_chunk", upload=begun.handle, first=5, rows=rows[5:], cols=cols[5:])
    assert ship(client, begun.handle, a.data)
    np.testing.assert_array_equal(client.get(client.call("upload_finish", handle=begun.handle).handle), a.toarray())


@pytest.mark.parametrize(
    ("csr", "fields", "cause"),
    [
        (False, {"content": INDICES, "samples": np.zeros(1, "i4")}, "1 samples"),
        (False, {"content": INDICES}, "samples.* missing"),
        (False, {"content": ROW_OFFSETS}, "no row offsets"),
        (True, {"content": INDICES}, "offsets must come before"),
        (True, {}, "row offsets, but 0 came"),
        (True, {"type": 1}, "f32"),
    ],
)
def test_a_shipment_out_of_turn_is_refused(client, csr, fields, cause):
    shape = {"rows": N, "cols": N}
    upload = client.call("upload_begin", shape=shape, entries=3 * N, csr=csr, row_type=5, col_type=5).handle
    with refused("invalid", cause):
        client.call("shipment_open", target=upload, **fields)


def test_what_is_fetched_is_a_copy_and_counts(client):
    vector = client.vector(OLD)
    before = client.metric("shipped_bytes_total")
    result = client.call("vector_read", vector=vector, first=7, values=expect(N - 9), ship=True)
    assert ship(client, vector, NEW, count=N)
    np.testing.assert_array_equal(fetch(client, result.shipment)[0], OLD[7:-2])
    with refused("denied", "has been used"):
        fetch(client, result.shipment)
    with refused("invalid", "not committed"):
        client.call("shipment_commit", handle=result.handle)
    assert client.metric("shipped_bytes_total") - before == 8 * (2 * N - 9)


def test_shipments_count_against_the_quota(service, client):
    rows = 3 * 2**16
    with guest(service, client, "carol") as carol:
        vector = carol.call("vector_create", rows=rows).handle
        handles = [carol.call("shipment_open", target=vector, count=rows).handle for _ in range(4)]
        assert [bool(handle) for handle in handles] == [True, True, False, False]
        carol.call("vector_write", vector=vector, values=np.ones(rows))
        carol.call("destroy", handle=handles[0])
        assert ship(carol, vector, np.full(rows, 2.0), count=rows)
        assert (carol.read(vector, rows) == 2).all()


@pytest.mark.parametrize("shipped", [False, True])
def test_a_vector_may_travel_while_its_values_are_on_their_way(service, shipped):
    with (ShippingClient if shipped else Client)(service.endpoint) as client:
        n, rows = 20, np.arange(200) % 20
        matrices = [client.put(scipy.sparse.identity(n, format="coo")) for _ in range(3)]
        vector = client.call("assembly_create", rows=n, cols=1).handle
        part = client.call("upload_begin", purpose=1, target=vector, entries=200, row_type=4, first_column=True).handle
        client.call("upload_chunk", upload=part, rows=rows)
        client.call("upload_chunk", upload=part, values={"array": np.ones(200)})
        client.request({"upload_finish": {"handle": part}}, {"assembly_commit": {"assembly": vector, "vector": True}})

        def travel():
            return [
                client.array(client.call("multiply", matrix=a, x={"vector": vector}, y={"array": expect(n)}))
                for a in matrices
            ]

        values = np.arange(200.0)
        upload = client.call("upload_begin", purpose=2, target=vector, entries=200).handle
        if shipped:
            assert ship(client, upload, values)
        else:
            client.call("upload_chunk", upload=upload, values={"array": values})
        np.testing.assert_array_equal(travel(), np.full((3, n), 10))
        client.call("upload_finish", handle=upload)
        np.testing.assert_array_equal(travel(), [np.bincount(rows, values)] * 3)
        written = filled(client, vector, NEW[:5], first=3, count=5)
        travel()
        client.call("shipment_commit", handle=written)
        np.testing.assert_array_equal(client.read(vector, n)[3:8], NEW[:5])


def work_out(client, seed):
    """Results of every kind of transfer, with each checked against SciPy."""
    numbers = np.random.default_rng(seed)
    n = (2, 40, 110, 200)[seed % 4]
    dtype = ("f8", "c16", "f4")[seed % 3]
    rows, cols = numbers.integers(0, n, (2, 30 * n)).astype(("i4", "i8")[seed % 2])
    rows, cols = np.concatenate([rows, np.arange(n, dtype=rows.dtype)]), np.concatenate([cols, np.arange(n)])
    values = np.concatenate([numbers.standard_normal(30 * n), np.full(n, 99)]).astype(dtype)
    coo = scipy.sparse.coo_array((values, (rows, cols)), (n, n))
    a, b = client.matrix(coo), client.matrix(coo.tocsr())
    a.update(2 * values)
    block = numbers.standard_normal((n, 5)).astype(dtype, order="CF"[seed % 2])
    vector = client.vector(block)
    vector.write(block[:, 0], first=n // 2)
    written = block.flatten("F")
    written[n // 2 : n // 2 + n] = block[:, 0]
    found = [a.to_scipy().toarray(), b.to_scipy(1, n - 1).toarray(), vector.read(1, 4 * n), b.submit(block).result()]
    np.testing.assert_array_equal(vector.read(out=np.empty((n, 5), dtype)).ravel("F"), written)
    expected = [2 * coo.toarray(), coo.toarray()[1:], written[1 : 4 * n + 1], np.linalg.solve(coo.toarray(), block)]
    for ours, theirs in zip(found, expected):
        np.testing.assert_allclose(ours, theirs, atol=1e-3 if dtype == "f4" else 1e-6)
    return found


def shipped(daemon):
    with Client(daemon.endpoint) as client:
        return client.metric("shipped_bytes_total")


@pytest.mark.parametrize("seed", range(12))
def test_python_gets_the_same_bits_by_either_way(service, mock, seed, monkeypatch):
    daemon = mock if seed > 7 else service
    with sparsed.connect(daemon.connection if seed < 4 else daemon.endpoint) as client:
        before = shipped(daemon)
        straight = work_out(client, seed)
        between = shipped(daemon)
        monkeypatch.setenv("SPARSED_THROUGH_RANK_0", "1")
        for ours, theirs in zip(straight, work_out(client, seed)):
            np.testing.assert_array_equal(ours, theirs)
    assert before + 600 * len(straight[0]) < between == shipped(daemon)


@pytest.mark.parametrize("backend", [BACKEND, pytest.param("mock", marks=pytest.mark.slow)])
def test_the_c_api_with_every_array_shipped(backend):
    with Daemon(2, *EAGER, "--min-rows-per-rank", 9, backend=backend) as daemon:
        run([BUILD / "tests" / "api_test", daemon.endpoint])
        assert shipped(daemon) > 1e6


def listening_ports(process):
    """The TCP addresses on which a process listens, as the kernel's tables give them."""
    own = {os.readlink(link) for link in Path(f"/proc/{process}/fd").iterdir()}
    lines = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()]
    return {words[1] for words in lines if words[3] == "0A" and f"socket:[{words[9]}]" in own}


def test_a_private_daemon_ships_and_opens_no_port(service):
    assert all(map(listening_ports, rank_processes(service)))
    values = np.arange(2.0**18)
    command = [SPARSED, "--private", "--ranks", "2"]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True) as launcher:
        try:
            private = SimpleNamespace(process=launcher, ranks=2, endpoint=launcher.stdout.readline().split()[-1])
            with sparsed.connect(private.endpoint) as client:
                np.testing.assert_array_equal(client.vector(values).read(), values)
            assert shipped(private) == 2 * values.nbytes
            inherited = listening_ports(launcher.pid)  # MPICH's launcher has one for its own use
            assert all(listening_ports(rank) <= inherited for rank in rank_processes(private))
        finally:
            launcher.terminate()
