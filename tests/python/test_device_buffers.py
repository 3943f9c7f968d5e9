"""Buffers in the daemon's device memory. The test back end's can be mapped by the host, so NumPy views them here."""

import gc
import pickle

import numpy as np
import pytest

import sparsed
from problems import SCALAR_TYPES, assert_close, assert_solves, dense, dominant
from sparsed._message import Message
from support import ON_GPU, Daemon

pytestmark = pytest.mark.skipif(ON_GPU, reason="tests/packages has the tests on a GPU")


@pytest.fixture(params=[("cpu", 1), ("mock", 1), ("mock", 3)], ids=str)
def client(request, shared_daemon):
    with sparsed.connect(shared_daemon(request.param[1], request.param[0]).endpoint) as connected:
        yield connected


def on_device(client, array):
    view = np.asarray(client.device_array(array.shape, array.dtype))
    assert not view.any()
    view[...] = array
    return view


@pytest.mark.parametrize("dtype", SCALAR_TYPES)
def test_a_whole_solve_sends_no_frame(client, sent, dtype):
    matrix, b = dominant(40, dtype).tocoo(), dense((40, 5), dtype)
    rows, cols, values, load = (on_device(client, array) for array in (matrix.row, matrix.col, matrix.data, b))
    x = on_device(client, 0 * b)
    a = client.matrix_from_coo(rows, cols, values, matrix.shape)
    a.solve(load, out=x, method="direct")
    assert_close(x, np.linalg.solve(matrix.toarray(), b))
    values *= 2
    a.update(values).multiply(x, out=load, beta=-1)
    assert_close(load, b)
    client.vector(load).read(out=x)
    assert np.array_equal(x, load)
    assert sent and not any(message.bytes for message in sent)


def test_an_array_that_the_host_must_read(client):
    matrix = dominant(20)
    zeroed = client.matrix(matrix).zero_rows(on_device(client, np.array([3, 7])))
    assert np.flatnonzero(zeroed.diagonal() == 0).tolist() == [3, 7]


def test_a_matrix_on_another_rank():
    matrix, b = dominant(30), dense(30)
    with Daemon(2, backend="mock", spread=False) as daemon, sparsed.connect(daemon.endpoint) as client:
        for a in [client.matrix(matrix) for _ in range(2)]:
            x = on_device(client, 0 * b)
            assert_solves(matrix, a.solve(on_device(client, b), out=x), b)


def test_nan_is_refused_by_its_place_and_changes_nothing(client):
    good = dense((10, 2))
    vector, bad = client.vector(good), on_device(client, 2 * good)
    bad[7, 1] = np.nan
    with pytest.raises(sparsed.InvalidError, match="row 7, column 1"):
        vector.write(bad)
    assert np.array_equal(vector.read(), good)


def test_dlpack_gives_a_view_that_keeps_the_buffer(client):
    memory = client.device_array((6, 2), np.float32)
    np.asarray(memory)[...] = dense((6, 2))
    handle, view = memory._mapping.handle, np.from_dlpack(memory)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(memory)
    del memory
    gc.collect()
    assert np.array_equal(client.vector(view).read(), dense((6, 2), np.float32))
    del view
    with pytest.raises(sparsed.NotFoundError):
        client._session.ask("destroy", handle=handle)


def test_a_ticket_works_once(client):
    message = Message().add("buffer_create", bytes=8, on_device=True)
    ticket, buffers = client._session.send(message).ticket, client._session.buffers
    with buffers._descriptor(ticket):
        client._session.link.timeout = 0.1
    with pytest.raises(sparsed.UnsupportedError), buffers._descriptor(ticket):
        pass


def test_it_counts_against_the_budget():
    with Daemon(1, "--memory-limit", "32M", backend="mock") as daemon, sparsed.connect(daemon.endpoint) as client:
        for _ in range(3):
            kept = client.device_array(20 << 17)
            with pytest.raises(sparsed.NoMemoryError, match="a device buffer"):
                client.device_array(20 << 17)
            del kept
        with pytest.raises(sparsed.NoMemoryError):
            client._session.ask("buffer_create", bytes=2**64 - 1, on_device=True)
