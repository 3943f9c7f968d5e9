"""What is acknowledged is on disk, only what has changed is written, and all of it fits the budget."""

import json
import signal

import numpy as np
import pytest
import scipy.sparse

import sparsed
from faults.probing import file_sizes, kill_daemon, peak_resident_bytes
from support import SPARSED, Daemon, run
from wire import Client, eventually, laplacian

MIB = 1 << 20
A = laplacian(40, shift=0.5)
B = np.linspace(1, 2, 40)


def data_files(folder):
    return file_sizes(folder / "data")


def same(a, b):
    return a.shape == b.shape and (scipy.sparse.csr_matrix(a) != scipy.sparse.csr_matrix(b)).nnz == 0


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_put_and_a_modify_survive_a_kill(tmp_path, ranks):
    with Daemon(ranks, "--state-dir", tmp_path) as daemon:
        daemon.ctl("put", "a", "gen:poisson7:4")
        daemon.ctl("modify", "@a", "--shift", 3)
        client = Client(daemon.endpoint)
        expected = client.get(client.open("a"))
        steady, v = client.put(A, "old name"), client.vector(B, "v")
        client.named(client.call("solver_create", matrix=steady).handle, "solver")
        client.named(steady, "steady")
        client.call("share", matrix=steady, tenant="*")
        client.call("solve", handle=steady, b={"array": B}, x={"vector": v})
        client.put(A, "removed")
        client.call("remove", name="removed")
        daemon.ctl("put", "scratch work", "gen:poisson7:3", "--scratch")
        with sparsed.connect(daemon.endpoint, scratch=True) as other:
            other.vector(B).name("more scratch work")
        client.put(2 * A, "replaced")
        client.put(3 * A, "replaced")
        assert client.status()["state"]["unsaved"]
        kill_daemon(daemon)
        client = Client(daemon.start().endpoint)
        assert client.names() == ["a", "replaced", "solver", "steady", "v"]
        assert np.array_equal(client.get(client.open("a")), expected) and expected[0, 0] == 9
        assert np.array_equal(client.get(client.open("replaced")), 3 * A.toarray())
        assert client.call("describe", handle=client.open("steady")).objects[0].shared
        for x in (client.read(client.open("v", 1), 40), client.solve(client.open("solver", 2), B)[0]):
            assert np.allclose(A @ x, B)


def awkward_matrices(chance):
    """Larger than a block, with every way of laying values out: sorted windows, long rows, empty rows and ghosts."""
    n = 30_000
    lengths = chance.integers(0, 14, n)
    lengths[[7, 20_000]] = 9000
    rows = np.repeat(np.arange(n), lengths)
    ragged = scipy.sparse.coo_matrix((chance.random(len(rows)), (rows, chance.integers(0, n, len(rows)))), (n, n))
    sparse_rows = scipy.sparse.coo_matrix((ragged.data, (ragged.row * 3, ragged.col)), (3 * n, n))
    row = scipy.sparse.coo_matrix(chance.random((1, 150_000)))
    return {
        "sorted": (ragged, {"format": "sell", "sort_window": 100}),
        "cut": (ragged.astype("c16") * (1 + 2j), {"format": "hyb"}),
        "mostly empty": (sparse_rows.astype("f4"), {"format": "sell", "slice_height": 4}),
        "shared offsets": (laplacian(60_000), {}),
        "one row": (row, {}),
    }


def test_every_layout_comes_back_on_other_ranks(tmp_path):
    chance = np.random.default_rng(5)
    cases, block = awkward_matrices(chance), chance.random((50_001, 3))
    with Daemon(3, "--state-dir", tmp_path) as daemon, sparsed.connect(daemon.endpoint) as client:
        held = {name: client.matrix(a.tocoo(), **storage).name(name).to_scipy() for name, (a, storage) in cases.items()}
        client.vector(block).name("block")
    for ranks, backend in [(1, "mock"), (2, None)]:
        options = {"backend": backend} if backend else {}
        with Daemon(ranks, "--state-dir", tmp_path, **options) as daemon, sparsed.connect(daemon.endpoint) as client:
            assert np.array_equal(client.open_vector("block"), block)
            for name, (a, _) in cases.items():
                matrix = client.open_matrix(name)
                assert same(matrix.to_scipy(), held[name]), name
                values = chance.integers(1, 9, a.nnz).astype(a.dtype)
                held[name] = scipy.sparse.csr_matrix((values, (a.tocoo().row, a.tocoo().col)), a.shape)
                assert same(matrix.update(values).to_scipy(), held[name]), name


def test_only_what_has_changed_is_written(tmp_path):
    a = laplacian(100_000)

    def written_by(change):
        before = data_files(tmp_path)
        change()
        return sum(size for name, size in data_files(tmp_path).items() if name not in before)

    with Daemon(2, "--state-dir", tmp_path) as daemon:
        with sparsed.connect(daemon.endpoint) as client:
            client.matrix(a).name("a")
        for restarts in range(2):
            with sparsed.connect(daemon.endpoint) as client:
                matrix = client.open_matrix("a")
                assert written_by(lambda: matrix.name("b").name("a").share()) == 0  # noqa: B023
                assert written_by(lambda: matrix.shift(restarts + 1)) == pytest.approx(8 * a.nnz, 0.01)  # noqa: B023
                eventually(lambda: len(data_files(tmp_path)) == 2 * 3)
            daemon.stop()
            daemon.start()


def test_waiting_clients_share_a_sync_and_a_long_journal_is_folded(tmp_path):
    with Daemon(1, "--state-dir", tmp_path) as daemon:
        clients = [Client(daemon.endpoint) for _ in range(70)]
        vectors = [client.vector(np.zeros(1000), f"v{i}") for i, client in enumerate(clients)]
        saves = clients[0].status()["state"]["saves"]
        for value in range(1, 21):
            fills = [{"vector_fill": {"vector": v, "value": {"re": value}}} for v in vectors]
            for client, request in [(client, client.send(fill)) for client, fill in zip(clients, fills)]:
                client.receive(request)
        assert clients[0].status()["state"]["saves"] - saves < 0.9 * 20 * 70  # the slower the disk, the fewer
        eventually(lambda: [path.name for path in tmp_path.glob("journal.*")] == ["journal.2"])
        kill_daemon(daemon)
        client = Client(daemon.start().endpoint)
        assert all((client.read(client.open(f"v{i}", 1), 1000) == 20).all() for i in range(70))


def test_a_small_change_does_not_wait_for_a_large_one(tmp_path):
    with Daemon(1, "--state-dir", tmp_path) as daemon, Client(daemon.endpoint) as one, Client(daemon.endpoint) as other:
        small, large = other.vector(B, "small"), one.call("vector_create", rows=24 * MIB).handle
        request = one.send({"name": {"handle": large, "name": "large"}})
        eventually(lambda: len(data_files(tmp_path)) == 2)
        other.call("vector_fill", vector=small)
        assert not one.socket.poll(0)
        one.receive(request)


def test_a_power_cut_loses_no_acknowledged_change(tmp_path):
    """It may lose whatever was not synced: the files of small pieces, and the end of the journal's last record."""
    with Daemon(1, "--state-dir", tmp_path) as daemon:
        client = Client(daemon.endpoint)
        for name in ("first", "second", "unacknowledged"):
            client.put(A, name)
        kill_daemon(daemon)
        journal = tmp_path / "journal.1"
        whole = journal.read_bytes()

        journal.write_bytes(whole[:100] + bytes([whole[100] ^ 1]) + whole[101:])
        refusal = run([SPARSED, "--listen", daemon.endpoint, "--state-dir", tmp_path], status=1).stderr
        assert f"{journal} is damaged" in refusal and journal.exists()

        journal.write_bytes(whole[:-300])
        for i, path in enumerate((tmp_path / "data").iterdir()):
            path.unlink() if i % 2 else path.write_bytes(b"")
        client = Client(daemon.start().endpoint)
        assert client.names() == ["first", "second"] and len(data_files(tmp_path)) == 2 * 3
        assert all(np.array_equal(client.get(client.open(name)), A.toarray()) for name in client.names())


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("scale", [8, pytest.param(1, marks=pytest.mark.slow)], ids=["an_eighth", "whole"])
def test_a_well_filled_daemon_saves_within_its_budget(tmp_path, ranks, scale):
    budget, rows = 800 * MIB // scale // ranks, 8 * MIB // scale
    with Daemon(ranks, "--state-dir", tmp_path, "--memory-limit", budget, backend="cpu") as daemon:
        with Client(daemon.endpoint) as client:
            client.scratch = True
            for i in range(8):
                v = client.named(client.call("vector_create", rows=rows).handle, f"v{i}")
                client.call("vector_fill", vector=v, value={"re": i})
            filled = peak_resident_bytes(daemon)
            client.call("save")
            assert peak_resident_bytes(daemon) <= filled + 8 * MIB
            client.call("vector_fill", vector=v, value={"re": 70})
        assert daemon.stop(signal.SIGTERM) == 0
        with Client(daemon.start().endpoint) as client:
            norms = [client.call("norm", handle=client.open(f"v{i}", 1)).numbers[0].re for i in range(8)]
            assert norms == pytest.approx(np.sqrt(rows) * np.array([*range(7), 70]))
            assert peak_resident_bytes(daemon) <= filled + 8 * MIB


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_product_and_all_that_fitted_beside_it_come_back(tmp_path, ranks):
    n = 2380  # the product has 65 MiB
    column = scipy.sparse.coo_matrix(np.arange(1.0, n + 1)[:, None])
    with Daemon(ranks, "--state-dir", tmp_path, "--memory-limit", 200 * MIB // ranks, backend="cpu") as daemon:
        with sparsed.connect(daemon.endpoint) as client:
            client.vector(B).name("early")
            (client.matrix(column) @ client.matrix(column.T)).name("product")
            with pytest.raises(MemoryError):
                for i in range(100):
                    client.zeros(MIB).name(f"filler {i}")
            names = sorted(info.name for info in client.objects())
        daemon.stop()
        with sparsed.connect(daemon.start().endpoint) as client:
            assert sorted(info.name for info in client.objects()) == names and len(names) > 10
            client.remove("filler 0")
            assert np.allclose(client.open_matrix("product") @ np.ones(n), column.data * column.data.sum())


def test_shutdown_lists_what_it_discards(tmp_path):
    with Daemon(1) as daemon, Client(daemon.endpoint) as client:
        client.vector(B, "loads")
        job = client.submit(client.put(A, "stiffness"), B, {"detached": True, "key": "night run"})
        client.put(A)
        said = daemon.ctl("shutdown").stdout
        assert daemon.process.wait(30) == 0
        for text in (said, daemon.log()):
            assert all(word in text for word in ("discard", "loads", "stiffness", str(job), "night run"))
    with Daemon(1) as daemon, sparsed.connect(daemon.endpoint) as client:
        client.vector(B).name("loads")
        assert [(item["kind"], item["name"]) for item in client.shutdown()] == [("vector", "loads")]
    with Daemon(1, "--state-dir", tmp_path) as daemon:
        daemon.ctl("put", "a", "gen:poisson7:3", "--scratch")
        assert json.loads(daemon.ctl("shutdown", "--json").stdout)["discarded"] == []
