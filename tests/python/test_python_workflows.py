"""Named objects in other processes, and jobs by their keys."""

import json
import multiprocessing
import pickle
import time

import numpy as np
import pytest
import scipy.sparse

import sparsed
from support import Daemon

A = scipy.sparse.diags([-1.0, 2.5, -1.25], [-1, 0, 1], shape=(30, 30), format="csr")
B = np.linspace(1, 2, 30)


def again(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_solves_with_a_named_matrix(client, method):
    a = client.matrix(A).name("pooled")
    assert again(a).nnz == A.nnz  # a forked worker must not use the connection that this has left
    with multiprocessing.get_context(method).Pool(2) as pool:
        solutions = pool.map(a.solve, [k * B for k in range(1, 5)])
    assert np.allclose(solutions, [np.linalg.solve(A.toarray(), k * B) for k in range(1, 5)])
    a.destroy()


def test_every_kind_comes_back(any_client):
    a, v = any_client.matrix(A).name("p-matrix"), any_client.vector(B[:, None]).name("p-vector")
    solver, parts = a.solver(method="gmres").name("p-solver"), any_client.assembly(A.shape).name("p-parts")
    assert np.allclose(again(a.T).solve(B), np.linalg.solve(A.T.toarray(), B))
    assert np.allclose(np.asarray(again(a) @ again(again(v))), A @ B[:, None]) and again(v).shape == (30, 1)
    assert again(solver).solve(B, report=True)[1].method == "gmres"
    again(parts).add_matrix(0, A)
    assert np.allclose(parts.commit() @ B, A @ B)
    for name in ("p-solver", "p-matrix", "p-vector", "p-parts"):
        any_client.remove(name)


def test_an_unnamed_object_is_refused(client):
    with pytest.raises(TypeError, match="name it"):
        pickle.dumps(client.matrix(A))


def test_a_lost_name_fails_on_use_and_not_on_loading(client):
    """A pool whose worker cannot load its task hangs."""
    packed = pickle.dumps(client.matrix(A).name("p-lost"))
    client.remove("p-lost")
    a = again(pickle.loads(packed))
    assert "p-lost" in repr(a) and not hasattr(a, "tocsr")
    with pytest.raises(sparsed.NotFoundError, match="p-lost"):
        a.solve(B)


def test_a_pickle_holds_no_secret_and_outlasts_a_restart(tmp_path, monkeypatch):
    connection = tmp_path / "connection.json"
    flags = ["--listen", "tcp://127.0.0.1:*", "--connection-file", connection, "--state-dir", tmp_path / "state"]

    def await_file():
        deadline = time.monotonic() + 30
        while not connection.exists() and time.monotonic() < deadline:
            time.sleep(0.01)

    with Daemon(1, *flags) as daemon:
        await_file()
        monkeypatch.chdir(tmp_path)
        with sparsed.connect("connection.json") as client:
            packed = pickle.dumps(client.matrix(A).name("kept"))
        monkeypatch.chdir("/")
        assert json.loads(connection.read_text())["secret_key"].encode() not in packed
        assert np.allclose(pickle.loads(packed) @ B, A @ B)
        daemon.stop()
        connection.unlink(missing_ok=True)
        daemon.start()
        await_file()
        assert np.allclose(pickle.loads(packed) @ B, A @ B)


def test_a_job_is_found_by_its_key(client, daemon):
    with sparsed.connect(daemon.endpoint) as other:
        number = other.matrix(A).submit(B, detached=True, key="7").id
    job = client.job("7")
    assert job.id == number and np.allclose(A @ job.result(), B)
    job.forget()
    for key in ("7", ""):
        with pytest.raises(sparsed.NotFoundError, match="no job with the key"):
            client.job(key)
