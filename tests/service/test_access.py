"""Who gets in, and what each tenant may see and do."""

import json
import os
import shutil
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zmq

from support import BUILD, SPARSED, Daemon, require_program, run
from wire import CG, Client, SlowSystem, eventually, expect, laplacian, refused

A = laplacian(8)
B = np.ones(8)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """A daemon on ipc and on TCP with keys."""
    folder = tmp_path_factory.mktemp("access")
    flags = ["--listen", "tcp://127.0.0.1:*", "--connection-file", folder / "connection", "--keys", folder / "keys"]
    with Daemon(2, *flags, "--socket-mode", "0666", "--quota", "carol=4M") as daemon:
        daemon.connection, daemon.keys = folder / "connection", folder / "keys"
        eventually(daemon.connection.exists)
        yield daemon


@pytest.fixture
def owner(service):
    with Client(service.connection) as client:
        yield client


@pytest.fixture
def tenant(service, owner):
    """Admits a new key under a name, and connects with it."""
    clients = []

    def admit(name):
        keys = zmq.curve_keypair()
        owner.call("key_admit", public_key=keys[0].decode(), tenant=name)
        clients.append(Client(service.connection, keys))
        return clients[-1]

    yield admit
    for client in clients:
        client.__exit__()


def first_solve(endpoint, **options):
    return run([BUILD / "examples" / "first_solve", endpoint], **options)


def test_the_connection_file_is_private_and_stands_for_the_owner(service, owner):
    assert stat.S_IMODE(service.connection.stat().st_mode) == 0o600
    with Client(service.endpoint) as local:
        assert owner.welcome.administrator and owner.welcome.tenant == local.welcome.tenant
    assert "x = (1, 2, 3)" in first_solve(service.connection).stdout


def test_a_refusal_that_a_send_meets_first_is_explained():
    """A daemon usually hangs up before its whole greeting is out, and ZeroMQ then tries again. This one never does."""
    curve_greeting = b"\xff" + bytes(8) + b"\x7f\x03\x01" + b"CURVE".ljust(52, b"\0")
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        endpoint = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        client = pool.submit(run, [BUILD / "tests" / "sender", endpoint], status=1)
        with listener.accept()[0] as connection:
            connection.sendall(curve_greeting)
            assert "asks for a key" in client.result().stderr


def test_keys_are_checked_against_a_list_that_reloads(service, tmp_path):
    address = json.loads(service.connection.read_text())
    public, secret = (key.decode() for key in zmq.curve_keypair())
    stranger = tmp_path / "stranger"
    stranger.write_text(json.dumps({**address, "public_key": public, "secret_key": secret}))
    assert "does not know the key" in first_solve(stranger, status=1).stderr
    assert "asks for a key" in first_solve(address["endpoint"], status=1).stderr
    (tmp_path / "old").write_text(json.dumps({**address, "server_key": public}))
    assert "another key" in first_solve(tmp_path / "old", status=1).stderr

    with service.keys.open("a") as keys:
        keys.write(f"# written in an editor\r\nnonsense\n{public}\tdave # since May\r\n")
    with Client(stranger) as dave, Client(service.connection) as owner:
        assert (dave.welcome.tenant, dave.welcome.administrator) == ("dave", False)
        assert "expected a key" in service.log()
        owner.call("key_revoke", key_or_tenant="dave")
        with refused("denied", "revoked"):
            dave.call("list")
        with refused("invalid", "not a public key"):
            owner.call("key_admit", public_key="short", tenant="dave")
        with refused("invalid", "space"):
            owner.call("key_admit", public_key=public, tenant="dave admin")
    assert "written in an editor" in service.keys.read_text() and public not in service.keys.read_text()


def test_tenants_cannot_reach_each_other(tenant, owner):
    alice, bob = tenant("alice"), tenant("bob")
    a, v, upload = alice.put(A, "k"), alice.vector(B), alice.begin_upload(A)
    buffer = alice.call("buffer_create", bytes=64).handle
    job = alice.submit(a, B, {"key": "sweep"})
    own = bob.put(2 * A, "k")
    assert bob.names() == ["k"] and np.array_equal(alice.get(alice.open("k")), A.toarray())

    def attempts(a, v, upload, buffer):
        return [
            {"describe": {"handle": a}},
            {"matrix_read": {"handle": a, "rows": -1}},
            {"shift": {"matrix": a}},
            {"destroy": {"handle": a}},
            {"name": {"handle": v, "name": "mine"}},
            {"share": {"matrix": a, "tenant": "bob"}},
            {"combine": {"a": own, "reuse": a}},
            {"solve": {"handle": own, "b": {"vector": v}}},
            {"solve": {"handle": own, "b": {"array": B}, "x": {"vector": v}}},
            {"upload_finish": {"handle": upload}},
            {"vector_write": {"vector": bob.vector(B), "values": {**expect(8), "buffer": buffer}}},
        ]

    for real, invented in zip(attempts(a, v, upload, buffer), attempts(*[a + 10**6] * 4)):
        with refused("not_found") as foreign:
            bob.request(real)
        with refused("not_found") as absent:
            bob.request(invented)
        assert foreign.value.reply.message == absent.value.reply.message
    for command in ("job_poll", "job_cancel", "job_collect", "job_forget"):
        with refused("not_found"):
            bob.call(command, job=job)
    with refused("not_found"):
        bob.open("alice/k")
    assert not bob.call("job_list").jobs and bob.submit(own, B, {"key": "sweep"}) != job

    bob.session = alice.session
    bob.call("goodbye")
    assert np.array_equal(alice.read(v, 8), B)

    assert [seen["name"] for seen in bob.status()["tenants"]] == ["bob"] and "alice" not in bob.call("metrics").text
    assert {"alice", "bob"} <= {seen["name"] for seen in owner.status()["tenants"]}
    assert {"alice/k", "bob/k"} <= set(owner.names()) and job in [seen.job for seen in owner.call("job_list").jobs]
    for command in ({"shutdown": {}}, {"key_revoke": {"key_or_tenant": "alice"}}, {"key_admit": {"tenant": "bob"}}):
        with refused("denied", "administrators"):
            bob.request(command)
    owner.call("remove", name="alice/k")
    owner.call("remove", name="bob/k")


def test_a_shared_matrix_is_read_only(tenant):
    erin, frank, grace = tenant("erin"), tenant("frank"), tenant("grace")
    a = erin.put(A, "k")
    erin.call("share", matrix=a, tenant="frank")
    assert frank.names() == ["erin/k"] and not grace.names()
    solver = frank.call("solver_create", matrix=frank.open("erin/k"), options=CG).handle
    assert np.allclose(A @ frank.solve(solver, B)[0], B)
    for command in (
        {"update": {"target": a, "values": {"array": A.data}}},
        {"scale": {"matrix": a}},
        {"drop_plan": {"handle": a}},
        {"remove": {"name": "erin/k"}},
        {"share": {"matrix": a, "tenant": "grace"}},
        {"upload_begin": {"purpose": 1, "target": a, "part": 1}},
    ):
        with refused("denied", "read-only"):
            frank.request(command)
    frank.call("shift", matrix=frank.call("combine", a=a).handle, alpha={"re": 1})
    assert np.array_equal(erin.get(a), A.toarray())

    erin.call("share", matrix=a, tenant="*")
    assert grace.names() == ["erin/k"]
    erin.call("share", matrix=a, tenant="*", withdraw=True)
    with refused("not_found", "no longer shared"):
        frank.solve(solver, B)


def test_a_reader_solves_with_its_own_values_at_its_own_cost(tenant, owner):
    kim, leo = tenant("kim"), tenant("leo")
    a = kim.put(A, "k")
    kim.call("share", matrix=a, tenant="leo")

    def charges():
        return {
            seen["name"]: seen["used_bytes"] for seen in owner.status()["tenants"] if seen["name"] in ("kim", "leo")
        }

    before = charges()
    upload = leo.call("upload_begin", purpose=2, target=a, entries=A.nnz, for_solve=True).handle
    leo.call("upload_chunk", upload=upload, values={"array": 3 * A.data})
    assert np.allclose(3 * A @ leo.solve(a, B, values={"upload": upload})[0], B)
    with refused("invalid", "give it to the solve"):
        leo.call("upload_finish", handle=upload)
    leo.call("destroy", handle=upload)
    assert np.allclose(2 * A @ leo.solve(a, B, values={"values": {"array": 2 * A.data}})[0], B)
    assert charges()["kim"] == before["kim"] and charges()["leo"] > 0 and "leo" not in before
    with refused("denied", "read-only"):
        leo.call("upload_begin", purpose=4, target=a, row_type=4, col_type=4)
    assert np.allclose(A @ kim.solve(a, B)[0], B)
    kim.call("remove", name="k")


def test_a_quota_binds_one_tenant(tenant):
    carol, heidi = tenant("carol"), tenant("heidi")
    kept = carol.call("vector_create", rows=600_000).handle
    with refused("no_memory", r"\d.*quota of carol.*free"):
        carol.call("vector_create", rows=600_000)
    with refused("no_memory", "quota of carol"):
        carol.call("buffer_create", bytes=3 << 20)
    heidi.call("vector_create", rows=2_000_000)
    carol.call("destroy", handle=kept)
    carol.call("vector_create", rows=600_000)


def test_many_long_jobs_do_not_crowd_out_another_tenant(tenant):
    ivan, judy = tenant("ivan"), tenant("judy")
    slow = SlowSystem(ivan)
    jobs = [slow.start(), slow.start(options={"method": "minres", "preconditioner": "none"})]
    assert judy.solve(judy.put(A), B)[1].converged
    assert all(ivan.poll(job).state == 1 for job in jobs)


def test_on_ipc_a_client_is_its_uid(service):
    if os.geteuid() != 0:
        pytest.skip("only root can run a client as another user")
    program = shutil.copy(BUILD / "bin" / "sparsectl", service.folder)
    service.folder.chmod(0o755)

    def as_guest(*arguments, **options):
        guest = [require_program("setpriv"), "--reuid=54321", "--regid=54321", "--clear-groups", program]
        return run([*guest, *arguments, "--endpoint", service.endpoint], cwd="/", **options)

    status = json.loads(as_guest("status", "--json").stdout)
    assert (status["tenant"], status["administrator"]) == ("uid:54321", False)
    assert "administrators" in as_guest("shutdown", status=4).stderr


def test_tcp_without_keys_needs_the_flag_and_loopback(tmp_path):
    assert "--insecure-loopback" in run([SPARSED, "--listen", "tcp://127.0.0.1:*"], status=2).stderr
    assert "not a loopback" in run([SPARSED, "--listen", "tcp://*:*", "--insecure-loopback"], status=2).stderr
    connection = tmp_path / "connection"
    with Daemon(1, "--listen", "tcp://localhost:*", "--insecure-loopback", "--connection-file", connection):
        eventually(connection.exists)
        assert "x = (1, 2, 3)" in first_solve(json.loads(connection.read_text())["endpoint"]).stdout
    assert not connection.exists()
