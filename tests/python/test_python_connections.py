"""Reaching daemons from Python: private ones, keys, and what happens when either side goes away."""

import contextlib
import gc
import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import sparsed
from problems import ENDLESS, assert_solves, dense, endless_system, tridiagonal, wait_until
from sparsed._channel import Channel
from support import BACKEND, MPIEXEC, ROOT, SPARSED, Daemon, run, sparsectl


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.setenv("SPARSED_DAEMON", str(SPARSED))
    monkeypatch.setenv("SPARSED_BACKEND", BACKEND)
    for name in ("SPARSED_ENDPOINT", "SPARSED_KEY_FILE", "SPARSED_SERVER_KEY"):
        monkeypatch.delenv(name, raising=False)


def run_script(text, **options):
    path = os.pathsep.join([str(ROOT / "client/python"), os.environ.get("PYTHONPATH", "")])
    return run([sys.executable, "-c", f"import os, sparsed\n{text}"], env={"PYTHONPATH": path}, **options)


def socket_of(endpoint):
    return Path(endpoint.removeprefix("ipc://"))


def test_a_private_daemon_on_two_ranks():
    with sparsed.start(ranks=2) as client:
        a = client.matrix(tridiagonal(4))
        assert (client.ranks, client.backend, a.describe().ranks_used) == (2, BACKEND, 2)
        assert a.solve([1, 0, 0, 1]) == pytest.approx(np.ones(4))
        assert client.status() and "sparsed_" in client.metrics()
    assert not socket_of(client.endpoint).parent.exists()


def test_a_private_daemon_ends_with_its_last_object():
    client = sparsed.start()
    folder, v = socket_of(client.endpoint).parent, client.vector([3, 4])
    del client
    assert v.norm() == 5
    del v
    assert not folder.exists()


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_a_private_daemon_ends_with_its_process(ending):
    done = run_script(f"client = sparsed.start()\nprint(client.endpoint, flush=True)\n{ending}", status=None)
    assert done.stdout.startswith("ipc://") and not done.stderr
    wait_until(lambda: not socket_of(done.stdout.strip()).exists())


def test_a_private_daemon_that_cannot_start():
    with pytest.raises(sparsed.UnreachableError, match="abacus"):
        sparsed.start(backend="abacus")
    with pytest.raises(sparsed.UnreachableError, match="cannot find the daemon's program"):
        sparsed.start(program="/no/such/sparsed")


def test_a_private_daemon_takes_a_launcher_and_leaves_the_clients_job(tmp_path, monkeypatch):
    for name, value in {"TMPDIR": str(tmp_path), "PMI_RANK": "5", "PMI_SIZE": "9", "PMI_FD": "77"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("SPARSED_MPIEXEC", f"env 'A_NOTE=two words' {MPIEXEC}")
    for ranks in (1, 2):
        with sparsed.start(ranks=ranks) as client:
            assert client.ranks == ranks and socket_of(client.endpoint).parent.stat().st_mode & 0o777 == 0o700
    with pytest.raises(sparsed.UnreachableError, match="nowhere"):
        sparsed.start(ranks=2, arguments=["--listen", "nowhere"])
    monkeypatch.setenv("SPARSED_MPIEXEC", "/no/such/launcher")
    with pytest.raises(sparsed.UnreachableError, match="cannot run /no/such/launcher"):
        sparsed.start(ranks=2)
    assert not list(tmp_path.glob("sparsed-*"))


def test_one_call_solves(daemon, monkeypatch):
    source, b = tridiagonal(20).astype(np.float32), dense(20)
    assert_solves(source, sparsed.solve(source, b), b)
    monkeypatch.setenv("SPARSED_ENDPOINT", daemon.endpoint)
    monkeypatch.setenv("SPARSED_DAEMON", "/no/such/sparsed")
    assert sparsed.solve([[2]], [4j], method="direct", report=True)[0] == pytest.approx([2j])


def test_a_forked_child_leaves_the_parents_client_alone(daemon):
    script = f"""
client = sparsed.connect({daemon.endpoint!r})
v = client.vector([3, 4])
if os.fork() == 0:
    try:
        v.norm()
    except sparsed.InvalidError as error:
        print(error)
    print(sparsed.connect(client.endpoint).vector([6, 8]).norm())
    raise SystemExit
os.wait()
print(v.norm())
"""
    lines = run_script(script).stdout.splitlines()
    assert "parent process" in lines[0] and lines[1:] == ["10.0", "5.0"]


def test_ctrl_c_ends_a_solve_and_spares_the_private_daemon():
    script = """
import signal, threading, scipy.sparse
client = sparsed.start(backend="cpu")
a = client.matrix(scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(200_000, 200_000)))
signal.signal(signal.SIGINT, signal.default_int_handler)
ctrl_c = threading.Timer(0.05, os.killpg, [0, signal.SIGINT])
try:
    a.solve([1] * 200_000, progress=lambda _: ctrl_c.ident or ctrl_c.start(), **options)
except KeyboardInterrupt:
    while client.jobs():
        client.ping()
    print(a.norm(1))
"""
    assert run_script(f"options = {ENDLESS}{script}", start_new_session=True).stdout == "4.0\n"


def test_an_interrupted_call_leaves_nothing_behind(client, monkeypatch):
    """Interrupts each wait of each call in turn."""
    source, receive, waits = tridiagonal(9), Channel.receive, [0]
    a = client.matrix(source)

    def receive_or_interrupt(channel, seconds):
        if threading.current_thread() is threading.main_thread():
            waits[0] -= 1
            if waits[0] == 0:
                raise KeyboardInterrupt
        return receive(channel, seconds)

    def census():
        gc.collect()
        a.norm()
        (row,) = (row for row in client.status()["tenants"] if row["name"] == client.tenant)
        return np.array([row["objects"], row["jobs"]])

    before = census()
    monkeypatch.setattr(Channel, "receive", receive_or_interrupt)
    for call in (lambda: a @ source, lambda: a.solve(client.vector(np.ones(9))), lambda: a.update(source), a.solver):
        for position in range(1, 15):
            waits[0] = position
            with contextlib.suppress(KeyboardInterrupt):
                call()
    waits[0] = 0
    wait_until(lambda: all(census() <= before))


def test_addresses_that_lead_nowhere(tmp_path, saved):
    for endpoint, kind, cause in [
        (None, sparsed.InvalidError, "SPARSED_ENDPOINT"),
        (f"ipc://{tmp_path}/none", sparsed.UnreachableError, "no daemon is listening"),
        (f"ipc://{tmp_path}/{'x' * 200}", sparsed.InvalidError, "too long"),
        (tmp_path / "none.json", sparsed.UnreachableError, "no connection file"),
        (tmp_path, sparsed.FileError, "directory"),
        (saved("[1", "cut.json"), sparsed.InvalidError, "no JSON object"),
        (saved("{}", "empty.json"), sparsed.InvalidError, 'no "endpoint"'),
        ("inproc://x", sparsed.InvalidError, "neither ipc"),
    ]:
        with pytest.raises(kind, match=cause):
            sparsed.connect(endpoint)


def test_keys_and_tenants(tmp_path, monkeypatch):
    connection, invitation, key = (tmp_path / name for name in ("connection.json", "invitation.json", "key.json"))
    flags = ["--listen", "tcp://127.0.0.1:*", "--connection-file", connection, "--keys", tmp_path / "keys"]
    with Daemon(1, *flags):
        wait_until(connection.exists)
        owner = sparsed.connect(connection)
        assert owner.endpoint.startswith("tcp://127.0.0.1")
        owner.matrix([[2]]).name("open").share("guest")
        owner.write_invitation(invitation)
        public_key = sparsed.make_key(key)
        assert key.stat().st_mode & 0o777 == 0o600 and "secret" not in invitation.read_text()
        with pytest.raises(sparsed.FileError, match="exists"):
            sparsed.make_key(key)
        with pytest.raises(sparsed.InvalidError, match="needs a key of yours"):
            sparsed.connect(invitation)
        with pytest.raises(sparsed.DeniedError, match="does not admit"):
            sparsed.connect(invitation, key_file=key)
        with pytest.raises(sparsed.DeniedError, match="needs keys"):
            sparsed.connect(owner.endpoint)
        with pytest.raises(sparsed.DeniedError, match="server key is wrong"):
            sparsed.connect(owner.endpoint, key_file=key, server_key=public_key)

        owner.admit(public_key, "guest")
        sparsectl("ping", "--endpoint", invitation, "--key-file", key)
        monkeypatch.setenv("SPARSED_KEY_FILE", str(key))
        monkeypatch.setenv("SPARSED_SERVER_KEY", json.loads(invitation.read_text())["server_key"])
        with owner, sparsed.connect(owner.endpoint) as guest:
            shared = guest.open_matrix(f"{owner.tenant}/open")
            assert guest.tenant == "guest" and shared.solve([4]) == pytest.approx([2])
            for forbidden in (lambda: shared.shift(1), guest.shutdown):
                with pytest.raises(sparsed.DeniedError):
                    forbidden()
            owner.revoke("guest")
            with pytest.raises(sparsed.DeniedError):
                shared.norm()


def test_an_idle_client_keeps_its_lease_and_a_refusal_leaks_nothing():
    with sparsed.start(backend="cpu", arguments=["--lease", "2", "--memory-limit", "20M"]) as client:
        v = client.vector([3, 4])
        time.sleep(3)
        assert v.norm() == 5
        for _ in range(3):
            with pytest.raises(sparsed.NoMemoryError):
                client.matrix(tridiagonal(400_000))
        for _ in range(5):
            assert client.zeros(1_500_000).norm() == 0


def test_a_frozen_daemon_is_reported_and_nothing_is_sent_again():
    with Daemon(1) as daemon, sparsed.connect(daemon.endpoint) as client:
        v, one = client.zeros(1), client.vector([1])
        client._session.link.timeout = 0.4
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            os.waitpid(daemon.process.pid, os.WUNTRACED)  # until then, its network thread may still answer
            with pytest.raises(sparsed.UnreachableError, match="not answered for"):
                v += one
            with pytest.raises(sparsed.UnreachableError):
                sparsed.connect(daemon.endpoint, timeout=0.1)
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        client._session.link.timeout = 10
        assert v.read()[0] in (0, 1)


def test_a_killed_daemon_ends_every_wait_and_a_new_one_is_not_mistaken_for_it(tmp_path):
    with Daemon(1, "--state-dir", tmp_path) as daemon, sparsed.connect(daemon.endpoint, durable=True) as client:
        client.vector([3, 4]).name("durable")
        a, b = endless_system(client)
        job = a.submit(b, **ENDLESS)
        ended = threading.Event()
        job.add_done_callback(lambda _: ended.set())
        with pytest.raises(sparsed.UnreachableError):
            a.solve(b, progress=lambda _: daemon.process.kill(), **ENDLESS)
        assert ended.wait(30) and isinstance(job.exception(), sparsed.UnreachableError)
        daemon.process.wait()
        daemon.start()
        with pytest.raises(sparsed.StaleError):
            a.norm()
        with sparsed.connect(daemon.endpoint) as again:
            assert again.open_vector("durable").norm() == 5
            again.save()
            again.shutdown()
        assert daemon.process.wait(30) == 0
