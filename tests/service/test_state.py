"""Saved state: what comes back, when it is written, and what damage and a full disk do to it."""

import json
import os
import resource
import shutil
import signal
import tempfile

import numpy as np
import pytest
import scipy.sparse
import zmq

from faults.probing import file_sizes
from support import BACKEND, SPARSED, Daemon, run
from wire import Client, eventually, laplacian, refused

A = laplacian(40, shift=0.5)
B = np.linspace(1, 2, 40)


def manifest(folder):
    return {
        entry["name"]: entry for entry in json.loads((folder / "manifest").read_text().split("\n", 1)[1])["objects"]
    }


def piece_of(folder, name):
    return folder / "data" / (manifest(folder)[name]["content"]["data"]["series"] + ".0")


def names_in_copy(folder):
    """What a daemon would find after a crash now."""
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(folder, copy, dirs_exist_ok=True)
        with Daemon(1, "--state-dir", copy) as daemon, Client(daemon.endpoint) as client:
            assert client.status()["state"]["unloaded"] == []
            return client.names()


def add_part(client, target, number, part):
    begin = {"purpose": 1, "target": target, "part": number, "entries": part.nnz, "row_type": 5, "col_type": 5}
    client.finish_upload(client.call("upload_begin", **begin).handle, part)


def test_everything_comes_back_on_other_ranks_and_back_ends(tmp_path):
    flags = ["--state-dir", tmp_path / "deep" / "state", "--listen", "tcp://127.0.0.1:*"]
    connection, keys = tmp_path / "deep" / "state" / "connection.json", zmq.curve_keypair()
    wide = scipy.sparse.random(7, 19, 0.3, random_state=1).astype("c8") * (1 + 2j)
    lower, upper = scipy.sparse.tril(A).tocoo(), scipy.sparse.triu(A).tocoo()
    block = np.random.default_rng(3).random((300, 1000))

    with Daemon(3, *flags) as daemon, Client(daemon.endpoint) as owner:
        owner.call("key_admit", public_key=keys[0].decode(), tenant="alice")
        server_key = owner.welcome.public_key
        with Client(connection, keys) as alice:
            alice.call("share", matrix=alice.put(wide.tocoo(), "wide", format=3), tenant="*")
        assembly = owner.named(owner.call("assembly_create", rows=40, cols=40).handle, "parts")
        add_part(owner, assembly, 4, lower)
        add_part(owner, assembly, 9, upper)
        owner.call("assembly_commit", assembly=assembly)
        options = {"method": "gmres", "preconditioner": "jacobi", "parameters": "restart=7", "operation": 1}
        solver = owner.call("solver_create", matrix=owner.put(lower, "a"), options=options, tolerances={"rtol": 1e-12})
        owner.named(solver.handle, "solver")
        owner.put(A, "divided", partition=True)
        owner.put(scipy.sparse.coo_matrix((0, 0)), "empty")
        big = owner.named(owner.call("vector_create", rows=300, columns=1000, type=2).handle, "block")
        owner.call("vector_write", vector=big, first=100_000, values=block.ravel()[:200_000].astype("c16"))
        owner.put(A)

    for ranks, backend in [(1, "cpu"), (2, "mock"), (4, BACKEND)]:
        with Daemon(ranks, *flags, backend=backend) as daemon, Client(daemon.endpoint) as owner:
            assert owner.names() == ["a", "alice/wide", "block", "divided", "empty", "parts", "solver"]
            assert owner.status()["objects"]["matrices"] == 5 and owner.welcome.public_key == server_key
            with Client(connection, keys) as alice:
                info = alice.call("describe", handle=alice.open("wide")).objects[0]
                assert (info.format, info.shared) == (3, True) and np.array_equal(
                    alice.get(info.handle), wide.toarray()
                )
            tail = owner.call(
                "vector_read", vector=owner.open("block", 1), first=100_000, values={"type": 2, "count": 200_000}
            )
            assert np.array_equal(owner.array(tail), block.ravel()[:200_000])
            assert np.array_equal(owner.get(owner.open("divided")), A.toarray())
            x, report = owner.solve(owner.open("solver", 2), B)
            assert report.method == "gmres" and np.linalg.norm(lower.T @ x - B) <= 1e-12 * np.linalg.norm(B)
            owner.call("update", target=owner.open("parts"), part=9, values={"array": ranks * upper.data})
            assert np.array_equal(owner.get(owner.open("parts")), (lower + ranks * upper).toarray())
            owner.call("vector_write", vector=owner.open("block", 1), values=np.ones(1, "c16"))
            owner.call("shutdown")
            assert daemon.process.wait(30) == 0


def test_a_second_daemon_is_refused(tmp_path):
    with Daemon(1, "--state-dir", tmp_path) as daemon:
        second = run([SPARSED, "--listen", f"{daemon.endpoint}2", "--state-dir", tmp_path], status=2)
        assert "another daemon" in second.stderr


@pytest.mark.parametrize("interval", [0, 0.05], ids=["signal", "interval"])
def test_saves_that_nobody_requests(tmp_path, interval):
    with Daemon(2, "--state-dir", tmp_path, "--save-interval", interval) as daemon, Client(daemon.endpoint) as client:
        client.scratch = True
        client.put(A, "a")
        if not interval:
            daemon.process.send_signal(signal.SIGUSR1)
        eventually(lambda: client.status()["state"]["saves"] == 1)
        assert not client.status()["state"]["unsaved"] and names_in_copy(tmp_path) == ["a"]


@pytest.mark.parametrize("rows", [5000, 100_000], ids=["journal", "pieces"])
def test_a_full_disk_leaves_the_last_good_state(tmp_path, rows):
    with Daemon(1, "--state-dir", tmp_path, "--log-level", "error") as daemon, Client(daemon.endpoint) as client:
        client.put(A, "small")
        before = file_sizes(tmp_path)
        limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (150_000, limits[1]))
        with refused("io", "could not be saved.*too large"):
            client.put(laplacian(rows), "large")
        for command in ("save", "shutdown"):
            with refused("io", "could not be saved.*too large"):
                client.call(command)
        eventually(lambda: len(os.listdir(tmp_path / "data")) == 3)
        assert file_sizes(tmp_path) == before
        assert "too large" in client.status()["state"]["last_error"] and client.names() == ["large", "small"]
        with Client(daemon.endpoint) as other:
            other.vector(B, "bystander")
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
        client.call("save")
        assert names_in_copy(tmp_path) == ["bystander", "large", "small"]


def test_damaged_files_are_named_and_kept(tmp_path):
    damage = {
        "flipped": lambda data: data[:100] + bytes([data[100] ^ 1]) + data[101:],
        "cut": lambda data: data[:-1],
        "swapped": lambda data: piece_of(tmp_path, "whole").read_bytes(),
    }
    with Daemon(2, "--state-dir", tmp_path) as daemon, Client(daemon.endpoint) as client:
        for name in ("whole", *damage):
            client.put(A, name)
        client.named(client.call("solver_create", matrix=client.open("cut")).handle, "solver")
    originals = {piece_of(tmp_path, name): piece_of(tmp_path, name).read_bytes() for name in damage}
    for (path, data), spoil in zip(originals.items(), damage.values()):
        path.write_bytes(spoil(data))

    with Daemon(3, "--state-dir", tmp_path) as daemon, Client(daemon.endpoint) as client:
        assert client.names() == ["whole"] and len(client.status()["state"]["unloaded"]) == 4
        for name, path in zip(damage, originals):
            with refused("io", f"{path} is damaged"):
                client.open(name)
            assert str(path) in daemon.log()
        client.put(A, "new")
    for path, data in originals.items():
        assert path.exists()
        path.write_bytes(data)
    with Daemon(1, "--state-dir", tmp_path) as daemon, Client(daemon.endpoint) as client:
        assert client.names() == ["cut", "flipped", "new", "solver", "swapped", "whole"]

    text = (tmp_path / "manifest").read_text()
    for spoilt, status, cause in [
        (text.replace("whole", "whale"), 1, "manifest is damaged"),
        (text.replace("sparsed-state 2", "sparsed-state 3"), 2, "format version 3"),
    ]:
        (tmp_path / "manifest").write_text(spoilt)
        assert cause in run([SPARSED, "--listen", f"ipc://{tmp_path}/s", "--state-dir", tmp_path], status=status).stderr
        assert (tmp_path / "manifest").read_text() == spoilt and all(path.exists() for path in originals)
    (tmp_path / "manifest").unlink()
    assert "is missing" in run([SPARSED, "--listen", f"ipc://{tmp_path}/s", "--state-dir", tmp_path], status=1).stderr


def test_a_start_deletes_drafts_and_nothing_else(tmp_path):
    for name in ("manifest.draft-a1B2c3", "manifest.backup"):
        (tmp_path / name).write_text("left")
    with Daemon(1, "--state-dir", tmp_path) as daemon:
        daemon.ctl("ls")  # answered only after the restore
        assert sorted(path.name for path in tmp_path.glob("manifest*")) == ["manifest", "manifest.backup"]
