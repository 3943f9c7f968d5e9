"""Matrices and vectors from Python, checked against NumPy and SciPy."""

import gc
import tracemalloc

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import sparsed
from problems import SCALAR_TYPES, assert_close, assert_solves, dense, dominant, scattered, tridiagonal
from support import sparsectl


@pytest.mark.parametrize("kind", ["matrix", "array"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
def test_every_scipy_format(client, form, kind):
    source = getattr(scipy.sparse, f"{form}_{kind}")(scattered(14, 10))
    a = client.matrix(source)
    assert (a.shape, a.dtype) == ((14, 10), np.float64)
    assert np.array_equal(a.to_scipy().toarray(), source.toarray())


@pytest.mark.parametrize(
    ("given", "held"),
    [("?", "f8"), ("i1", "f8"), ("u8", "f8"), ("f2", "f4"), (">f4", "f4"), ("g", "f8"), (">c8", "c8"), ("G", "c16")],
)
def test_every_usual_dtype(client, given, held):
    source = np.array([[1, 0, 3], [0, 0, 1]]).astype(given)
    a = client.matrix(source)
    y = a @ np.ones(3, given)
    assert a.dtype == y.dtype == held and a.nnz == 3
    assert np.array_equal(y, source.astype(held).sum(axis=1))


def test_every_layout_of_an_operand(client):
    source, block = scattered(9, 6), dense((12, 6))
    a = client.matrix(source)
    unaligned = np.frombuffer(b"\0" + block[0].tobytes(), offset=1)
    layouts = [block[:6], np.asfortranarray(block[:6]), block[::2, ::-2], block[:6, :1], block[::-2, 3], unaligned]
    for x in [*layouts, list(range(6)), np.broadcast_to(2.0, 6)]:
        assert_close(a @ x, source @ np.asarray(x))
    room = np.zeros((18, 6))
    out = room[::2, 1:4]
    assert a.multiply(block[:6, :3], out=out) is out
    assert_close(out, source @ block[:6, :3])
    assert np.count_nonzero(room) == np.count_nonzero(out)


@pytest.mark.parametrize("dtype", SCALAR_TYPES)
def test_multiplies(any_client, dtype):
    source = scattered(23, 17, dtype)
    a = any_client.matrix(source)
    plain, adjoint = source.toarray(), source.toarray().conj().T
    views = [(a, plain), (a.T, plain.T), (a.H, adjoint), (a.T.T, plain), (a.T.H, plain.conj())]
    for view, expected in views:
        for kind in (dtype, np.complex128):
            x, y = dense((view.shape[1], 3), kind), dense((view.shape[0], 3), kind, seed=2)
            assert_close(view @ x, expected @ x)
            assert_close(y.T @ view, y.T @ expected)
            assert_close(view.rmatvec(y[:, 0]), expected.conj().T @ y[:, 0])
            out = y.astype((view @ x).dtype)
            assert_close(view.multiply(x, out=out, alpha=2, beta=-0.5), 2 * expected @ x - 0.5 * y)
        assert_close(view.copy().to_scipy(), expected)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (2, 2)])
def test_empty_matrices(any_client, shape):
    a = any_client.matrix(scipy.sparse.csr_matrix(shape))
    assert np.array_equal(a @ np.ones(shape[1]), np.zeros(shape[0]))
    assert a.to_scipy().shape == shape and a.nnz == 0
    assert any_client.matrix_from_coo([], [], [], shape).update([]).norm() == 0


def test_raw_entries(any_client):
    rows, cols = np.array([2, 1, 2, -1, 3], np.int16), np.array([1, 3, 1, 1, 3], np.uint32)
    a = any_client.matrix_from_coo(rows, cols, [1, 2, 3, 4, 0], (3, 3), base=1, dtype="c64", format="ell")
    assert (a.dtype, a.describe().format) == (np.complex64, "ell")
    assert [array.tolist() for array in a.read()] == [[0, 1, 2], [2, 0, 2], [2, 4, 0]]
    b = any_client.matrix_from_csr([0, 0, 2, 3], [2, 0, 1], [5.0, 6.0, 7.0], (3, 3))
    assert b.to_scipy(1, 1).toarray().tolist() == [[6, 0, 5]]
    assert b.to_scipy(2).toarray().tolist() == [[0, 7, 0]]


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_new_values(any_client, form):
    source = scattered(20, 20).asformat(form)
    a = any_client.matrix(source)
    source.data[:] = dense(source.nnz, seed=5)
    assert_close(a.update(source).to_scipy(), source)
    assert_close(a.update(source.data, add=True).to_scipy(), 2 * source)
    assert_close(a.update(any_client.vector(-source.data)).to_scipy(), -source)
    with pytest.raises(sparsed.InvalidError, match="pattern"):
        a.update(source.T.asformat(form))
    with pytest.raises(sparsed.InvalidError, match="plan"):
        a.drop_plan().update(source.data)
    assert_close(a.to_scipy(), -source)


def test_python_and_sparsectl_know_each_others_order_of_entries(client, tmp_path, sent):
    source = scattered(300, 300).tocsr()
    assert source.nnz > 4096
    scipy.io.mmwrite(tmp_path / "a.mtx", 2 * source.tocoo())
    sparsectl("put", "ordered", tmp_path / "a.mtx", "--endpoint", client.endpoint)
    a = client.open_matrix("ordered").update(source)
    assert sum(message.bytes for message in sent) == source.data.nbytes
    assert_close(a.to_scipy(), source)
    client.remove("ordered")


@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
def test_matrix_operations(any_client, dtype):
    first, second, tall = scattered(12, 12, dtype), scattered(12, 12, dtype, seed=2), scattered(12, 5, dtype, seed=3)
    a, b, p = map(any_client.matrix, (first, second, tall))
    assert_close((a @ p).to_scipy(), first @ tall)
    assert_close((p.H @ second).to_scipy(), tall.conj().T @ second)
    assert_close((np.float32(2) * a - b.T / 4 + -a).to_scipy(), first - second.T / 4)
    assert_close((second - second @ a).to_scipy(), second - second @ first)
    coarse = a.galerkin(p)
    assert a.update(3 * first.data).galerkin(p, out=coarse) is coarse
    assert_close(coarse.to_scipy(), 3 * tall.T @ first @ tall)

    left, right = dense(12, dtype, seed=4), dense(12, dtype, seed=5)
    b.scale(2, left=left, right=any_client.vector(right)).shift(1).zero_rows([3], 7).zero_rows(np.arange(12) == 5)
    expected = 2 * left[:, None] * second.toarray() * right + np.eye(12)
    expected[3], expected[5] = 7 * np.eye(12)[3], 0
    assert_close(b.convert(format="sell", slice_height=4).to_scipy(), expected)
    assert b.describe().format == "sell"
    assert_close(b.diagonal(), expected.diagonal())
    assert_close(b.diagonal(out=any_client.zeros(12, dtype)), expected.diagonal())
    for norm in ("fro", 1, np.inf):
        assert b.norm(norm) == pytest.approx(np.linalg.norm(expected, norm), rel=1e-5)


@pytest.mark.parametrize("dtype", SCALAR_TYPES)
def test_resident_vectors(any_client, dtype):
    source, first, second = scattered(11, 11, dtype), dense((11, 2), dtype), dense((11, 2), dtype, seed=1)
    x, y = any_client.vector(first), any_client.vector(second)
    assert_close(any_client.matrix(source) @ (np.float32(2) * x - y / 4 + -x), source @ (first - second / 4))
    assert_close(x.dot(y).astype(dtype), (first.conj() * second).sum(axis=0))
    assert np.allclose(x.norm(), np.linalg.norm(first, axis=0))
    assert any_client.vector([3, 4]).norm() == 5
    y += x
    y *= 3
    y -= x
    y /= 2
    assert_close(y, (3 * second + 2 * first) / 2)
    y.fill(1)
    y.write([5, 6, 7], first=10)
    assert y.read(9, 5).tolist() == [1, 5, 6, 7, 1] and y.read()[0, 1] == 6


def test_parts_from_two_clients(any_daemon, any_client):
    whole = scattered(15, 15)
    lower, upper = scipy.sparse.tril(whole, -1, "csr"), scipy.sparse.triu(whole, 0, "coo")
    assembly = any_client.assembly((15, 15)).name("python-parts")
    with sparsed.connect(any_daemon.endpoint) as other:
        other.open_assembly("python-parts").add(7, upper.row, upper.col, upper.data)
    assembly.add_matrix(2, lower)
    a = assembly.commit()
    assert_close(any_client.open_matrix("python-parts").to_scipy(), whole)
    a.update(2 * lower.data, part=2).extend(9, range(15), range(15), np.ones(15))
    assert_close(a.to_scipy(), whole + lower + np.eye(15))
    a.destroy()

    assembly = any_client.assembly(3)
    assembly.add(0, [0, 1], None, [1, 2])
    assembly.add(1, [1, 2], None, [3, 4])
    b = assembly.commit_vector()
    del assembly
    b.update([30, 40], part=1)
    assert b.read().tolist() == [1, 32, 40]


def test_arrays_above_the_frame_size(any_client):
    n = 600_000
    source, x = tridiagonal(n, 50.0), dense((n, 2))
    a = any_client.matrix(source.tocoo())
    assert_close(a.multiply(x, out=x.copy(), beta=2), source @ x + 2 * x)
    assert (a.update(2 * source.data).to_scipy() != 2 * source).nnz == 0
    assert_solves(2 * source, a.solve(x, method="cg", preconditioner="jacobi", guess=x / 100), x)
    assert not any_client.matrix(source).zero_rows(np.arange(1, n)).diagonal()[1:].any()

    wide = dense((1000, 700))
    v = any_client.vector(wide)
    spoiled = -wide
    spoiled[-1, -1] = np.nan
    for values in (spoiled, spoiled[:, 1:]):
        with pytest.raises(sparsed.InvalidError, match="NaN"):
            v.write(values)
    assert np.array_equal(v, wide)
    v.write(2 * wide)
    v.write(wide[:, 1:], first=1000)
    assert np.array_equal(v, np.c_[2 * wide[:, 0], wide[:, 1:]])


def test_large_arrays_are_not_copied(client):
    """tracemalloc sees NumPy's allocations. A conversion needs only the pieces that are under way."""
    values = np.ones(10_000_000)
    v = client.zeros(len(values))
    for array, allowed in ((values, 1 << 20), (values.astype(np.float32), 48 << 20)):
        tracemalloc.start()
        client.vector(array, dtype=np.float64).copy(out=v)
        v.read(out=values)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < allowed and values.all()


def test_shared_arrays(any_client, sent):
    source = dominant(30)
    a = any_client.matrix(source)
    values, block = any_client.shared_array(source.nnz), any_client.shared_array((30, 4))
    values[:], block[:, :2] = 2 * source.data, dense((30, 2))
    x, y = block[:, :2], block[:, 2:]
    del block
    gc.collect()
    sent.clear()
    a.update(values).multiply(x, out=y)
    a.multiply(x, out=y, beta=1)
    assert_close(y, 4 * source @ x)
    assert_solves(2 * source, a.solve(x, out=y), x)
    assert sent and not any(message.bytes for message in sent)
    assert_close(a @ x[::-1], 2 * source @ x[::-1])


def test_a_batch_is_one_request(client, sent):
    a, x, y = client.matrix(tridiagonal(4)), client.zeros(4), client.zeros(4)
    sent.clear()
    with client.batch():
        x.fill(1)
        a.shift(1).multiply(x, out=y)
        y *= 2
        assert not sent
    assert [len(message.request.commands) for message in sent] == [4]
    with client.batch():
        for _ in range(100):
            y += x
        assert y.read().tolist() == [104, 102, 102, 104]
    short = client.zeros(3)
    with pytest.raises(sparsed.InvalidError), client.batch():
        x.fill(2)
        a.multiply(x, out=short)
        y.fill(0)
    assert (x.read()[0], y.read()[0]) == (2, 104)


def test_names_and_lifetimes(daemon, client):
    with sparsed.connect(daemon.endpoint) as other:
        other.vector([1, 2]).name("python-kept")
        unnamed, dropped, scoped = other.zeros(2), other.zeros(2), other.zeros(2)
        handles = [vector._handle for vector in (unnamed, dropped, scoped)]
        with pytest.raises(sparsed.InvalidError):
            dropped.name("../x")
        del dropped
        with scoped:
            pass
        other.ping()
        for handle in handles[1:]:
            with pytest.raises(sparsed.NotFoundError):
                other._session.ask("describe", handle=handle)
    with pytest.raises(sparsed.NotFoundError):
        client._session.ask("describe", handle=handles[0])
    with pytest.raises(sparsed.InvalidError, match="closed"):
        unnamed.read()
    with client.open_vector("python-kept") as kept:
        assert kept.read().tolist() == [1, 2]
    assert "python-kept" in client
    client.remove("python-kept")
    with pytest.raises(sparsed.NotFoundError, match="python-kept"):
        client.open_vector("python-kept")


REFUSALS = {
    r"shape \(6,\).*3 rows": lambda client, a: a @ np.ones(6),
    "not 3": lambda client, a: a @ np.ones((3, 1, 1)),
    "no columns": lambda client, a: a @ np.ones((3, 0)),
    "must hold numbers": lambda client, a: a @ ["a", "b", "c"],
    "masked": lambda client, a: a @ np.ma.masked_equal([1, 2, 3], 2),
    "NaN": lambda client, a: a.solve([1, np.nan, 1]),
    "complex values": lambda client, a: a.update(np.full(7, 1j)),
    "too large for float32": lambda client, a: client.vector([1e300], dtype=np.float32),
    "out has shape": lambda client, a: a.multiply(np.ones(3), out=np.ones((3, 1))),
    "out has dtype": lambda client, a: a.multiply(np.ones(3), out=np.ones(3, int)),
    "beta needs out": lambda client, a: a.multiply(np.ones(3), beta=1),
    "f32": lambda client, a: a @ client.zeros(3, np.float32),
    "must be integers": lambda client, a: client.matrix_from_coo([0.5], [0], [1], (1, 1)),
    "out of range": lambda client, a: client.matrix_from_coo(np.array([2**63], np.uint64), [0], [1], (1, 1)),
    "entry 1": lambda client, a: client.matrix_from_coo([0, 5], [0, 0], [1, 1], (2, 2)),
    "2 values for 1 entries": lambda client, a: client.matrix_from_coo([0], [0], [1, 2], (1, 1)),
    "3 row offsets": lambda client, a: client.matrix_from_csr([0, 1], [0], [1], (2, 2)),
    "choose from auto, csr": lambda client, a: a.convert(format="dia"),
    "wrong type or value": lambda client, a: a.convert(slice_height="tall"),
    "cgs": lambda client, a: a.solve(np.ones(3), method="cgs"),
    "max_iterations": lambda client, a: a.solve(np.ones(3), max_iterations=0),
    "the guess has shape": lambda client, a: a.solve(np.ones(3), guess=np.ones((3, 2))),
    "outside a vector": lambda client, a: client.zeros(3).read(2, 2),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_its_cause_and_changes_nothing(client, cause):
    a = client.matrix(tridiagonal(3))
    with pytest.raises(sparsed.InvalidError, match=cause):
        REFUSALS[cause](client, a)
    assert (a @ np.ones(3)).tolist() == [1, 0, 1]
