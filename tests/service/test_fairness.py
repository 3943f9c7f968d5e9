"""No tenant can keep another from working, a lone owner gets everything, and a daemon is its owner's by default."""

import contextlib
import json
import os
import re
import secrets
import stat
import subprocess
import sys

import numpy as np
import pytest
import zmq

import sparsed
from support import BACKEND, ROOT, Daemon, environment
from wire import Client, Refusal, SlowSystem, eventually, expect, laplacian, refused

MIB = 1 << 20


@contextlib.contextmanager
def tenants(folder, names, *flags, ranks=1, backend=BACKEND):
    """A daemon, and a client of each of these tenants."""
    connection = folder / "connection"
    flags += "--listen", "tcp://127.0.0.1:*", "--connection-file", connection
    with (
        Daemon(ranks, *flags, backend=backend) as daemon,
        Client(daemon.endpoint) as owner,
        contextlib.ExitStack() as stack,
    ):
        keys = {name: zmq.curve_keypair() for name in names}
        for name, pair in keys.items():
            owner.call("key_admit", public_key=pair[0].decode(), tenant=name)
        yield daemon, *(stack.enter_context(Client(connection, pair)) for pair in keys.values())


def fill(client, step):
    """Takes memory in ever smaller steps until none is given, and returns the last refusal."""
    for rows in (1 << 17, 1 << 13, 1 << 9):
        with pytest.raises(Refusal, match=r"^no_memory") as refusal:
            while True:
                step(client, rows)
    return str(refusal.value)


def leave_result(client, rows):
    if f"{rows}" not in client.names():
        client.put(laplacian(rows, 4), f"{rows}")
    client.collect(client.submit(client.open(f"{rows}"), np.ones(rows), {"detached": True}))


def leave_vector(client, rows):
    client.call("vector_create", rows=rows)


def solves(client, rows):
    a, b = laplacian(rows, 1), np.ones(rows)
    return np.allclose(a @ client.solve(client.put(a), b)[0], b)


@pytest.mark.parametrize(("step", "ranks"), [(leave_result, 1), (leave_vector, 2)])
def test_a_tenant_that_takes_all_it_can_leaves_room_for_the_next(step, ranks, tmp_path):
    with tenants(tmp_path, ["ada", "bob", "eve"], "--memory-limit", "40M", ranks=ranks) as (_, ada, bob, eve):
        kept = ada.put(laplacian(1000, 1))
        assert "for other tenants" in fill(ada, step)
        assert ada.status()["tenants"][0]["used_bytes"] > 0.7 * ranks * 40 * MIB
        assert np.allclose(laplacian(1000, 1) @ ada.solve(kept, np.ones(1000))[0], 1)
        assert solves(bob, 5000)
        fill(bob, leave_vector)
        assert solves(eve, 1000)


def test_a_lone_owner_gets_all_memory_and_a_quota_replaces_the_share(tmp_path):
    with Daemon(1, "--memory-limit", "40M") as daemon, Client(daemon.endpoint) as owner:
        owner.call("vector_create", rows=39 * MIB // 8)
    with tenants(tmp_path, ["ada", "bob"], "--memory-limit", "40M", "--quota", "ada=40M") as (_, ada, bob):
        with refused("no_memory", "for other tenants"):
            bob.call("vector_create", rows=39 * MIB // 8)
        ada.call("vector_create", rows=39 * MIB // 8)


def compute_seconds(client):
    text = client.call("metrics").text
    return {name: float(value) for name, value in re.findall(r'compute_seconds_total{tenant="(.*)"} (.*)', text)}


def test_many_jobs_get_a_tenant_no_more_time_and_each_is_told_its_own(tmp_path):
    with (
        tenants(tmp_path, ["ada", "bob"], "--log-format", "json") as (daemon, ada, bob),
        Client(daemon.endpoint) as own,
    ):
        many, one = SlowSystem(ada), SlowSystem(bob)
        for number in range(6):
            many.start(options={"method": "cg", "preconditioner": "none", "parameters": f"solves={number + 1}"})
        one.start()
        before = compute_seconds(own)
        eventually(lambda: sum(compute_seconds(own).values()) > sum(before.values()) + 1)
        after = compute_seconds(own)
        assert 0.4 < (after["ada"] - before["ada"]) / (after["bob"] - before["bob"]) < 2.5
        assert list(compute_seconds(bob)) == ["bob"] and bob.status()["tenants"][0]["compute_seconds"] >= after["bob"]
        daemon.stop()
        lines = [json.loads(line) for line in daemon.log().splitlines() if '"usage"' in line]
        logged = {line["tenant"]: line["compute_seconds"] for line in lines}
        assert all(logged[name] >= after[name] for name in ("ada", "bob"))


def test_many_clients_do_not_put_a_tenant_ahead(tmp_path):
    with tenants(tmp_path, ["bob"], "--log-format", "json") as (daemon, bob), contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(Client(daemon.endpoint)) for _ in range(40)]
        vector, own = crowd[0].call("vector_create", rows=MIB).handle, bob.vector(np.ones(4))
        sent = [(client, client.send({"norm": {"handle": vector}})) for _ in range(8) for client in crowd]
        for _ in range(20):
            bob.call("norm", handle=own)
        for client, request in sent:
            client.receive(request)
        order = [
            line["tenant"] for line in map(json.loads, filter(lambda text: '"norm"' in text, daemon.log().splitlines()))
        ]
        turns = [position for position, tenant in enumerate(order) if tenant == "bob"]
        assert np.median(np.diff(turns[:8])) < 20


def test_unread_replies_cannot_take_the_memory_of_others(tmp_path):
    with tenants(tmp_path, ["bob"], "--memory-limit", "40M", backend="cpu") as (daemon, bob):
        deaf = [Client(daemon.endpoint, backlog=1) for _ in range(4)]
        read = {"vector": deaf[0].call("vector_create", rows=MIB // 2).handle, "values": expect(MIB // 2)}
        for client in 15 * deaf:
            client.send({"vector_read": read})
        eventually(lambda: "no memory left for more unread replies" in daemon.log())
        assert solves(bob, 20_000)
        for client in deaf:
            client.socket.close()


def test_a_listing_names_the_readers_and_an_unknown_one_is_remarked_on(tmp_path):
    with tenants(tmp_path, ["ada", "bob"]) as (daemon, ada, _), sparsed.connect(daemon.endpoint) as owner:
        a = owner.matrix(np.eye(2)).name("a")
        assert not daemon.ctl("share", "a", "ada").stderr and not daemon.ctl("share", "a", owner.tenant).stderr
        assert '"bbo" is unknown' in daemon.ctl("share", "a", "bbo").stderr
        with pytest.warns(RuntimeWarning, match='"dan" is unknown'):
            a.share("dan")
        readers = ["ada", owner.tenant, "bbo", "dan"]
        assert list(a.describe().shared_with) == daemon.json("ls")["objects"][0]["shared_with"] == readers
        assert f"shared with {', '.join(readers)}\n" in daemon.ctl("ls").stdout
        assert [(info.shared, list(info.shared_with)) for info in ada.call("list").objects] == [(True, [])]


GUEST = """
import os, sys, sparsed
with sparsed.connect(sys.argv[2]):  # loads all modules while it may still read them
    pass
os.setuid(54321)
try:
    print(sparsed.connect(sys.argv[1]).tenant)
except sparsed.DeniedError as error:
    print(error)
"""


@pytest.mark.parametrize("abstract", [False, True], ids=["file", "abstract"])
@pytest.mark.parametrize("mode", [None, "0666"])
def test_other_users_get_in_only_if_asked(mode, abstract):
    other = f"ipc://@sparsed-test-{secrets.token_hex(8)}"
    with Daemon(1, "--listen", other, *(["--socket-mode", mode] if mode else []), backend="cpu") as daemon:
        daemon.ctl("status")
        daemon.folder.chmod(0o755)
        assert stat.S_IMODE((daemon.folder / "socket").stat().st_mode) == int(mode or "0600", 8)
        if os.geteuid() != 0:
            pytest.skip("only root can run a client as another user")
        command = [sys.executable, "-c", GUEST, other if abstract else daemon.endpoint, daemon.endpoint]
        env = environment({"PYTHONPATH": str(ROOT / "client" / "python")})
        said = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
        assert ("uid:54321" if mode else "does not admit this user") in said.stdout, said.stderr
