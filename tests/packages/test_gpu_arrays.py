"""CuPy's and PyTorch's arrays and sparse matrices as operands, with no trip through the host.

Without a GPU, PyTorch's tensors on the CPU are taken for the test back end's, and so take the same path.
"""

import concurrent.futures
import ctypes
import importlib

import numpy as np
import pytest
import scipy.sparse

import sparsed
from python.problems import SCALAR_TYPES, assert_close, assert_solves, dense, dominant, laplacian
from sparsed import _gpu_arrays
from sparsed._link import Link
from support import BACKEND, BUILD, ON_GPU

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


class Torch:
    def __init__(self):
        self.module = pytest.importorskip("torch")
        self.kind = self.module.Tensor

    def array(self, array):
        return self.module.tensor(array, device="cuda" if ON_GPU else "cpu")

    def host(self, tensor):
        assert tensor.is_cuda == ON_GPU
        return tensor.numpy(force=True)

    def matrix(self, matrix, form):
        return self.array(matrix.toarray()).to_sparse(layout=getattr(self.module, f"sparse_{form}"))

    def side_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())


class Cupy:
    def __init__(self):
        if not ON_GPU:
            pytest.skip("CuPy needs a GPU")
        self.module = pytest.importorskip("cupy")
        self.kind, self.array = self.module.ndarray, self.module.asarray

    def host(self, array):
        return array.get()

    def matrix(self, matrix, form):
        return getattr(importlib.import_module("cupyx.scipy.sparse"), f"{form}_matrix")(matrix.asformat(form))

    def side_stream(self):
        return self.module.cuda.Stream(non_blocking=True)


@pytest.fixture(params=[Torch, Cupy])
def library(request, monkeypatch):
    if not ON_GPU:
        monkeypatch.setattr(_gpu_arrays, "stays_put", lambda tensor: True)
    return request.param()


@pytest.fixture
def client(shared_daemon):
    with sparsed.connect(shared_daemon(1, BACKEND if ON_GPU else "mock").endpoint) as connected:
        yield connected


@pytest.fixture
def off_the_host(monkeypatch):
    """Fails a test that sends a frame, expects one, or copies an array to the host."""
    seal = Link.seal

    def checked_seal(link, message, instance):
        assert not message.bytes, message.request
        return seal(link, message, instance)

    monkeypatch.setattr(Link, "seal", checked_seal)
    monkeypatch.setattr(_gpu_arrays.GpuArray, "__array__", lambda *_, **__: pytest.fail("a copy to the host"))


@pytest.mark.parametrize(("form", "dtype"), list(zip(["csr", "csc", "coo", "dense"], SCALAR_TYPES)))
def test_a_matrix_and_its_operands_stay_on_the_device(client, library, off_the_host, form, dtype):
    matrix, b = dominant(50, dtype), dense((50, 3), dtype)

    def convert(given):
        return library.array(given.toarray()) if form == "dense" else library.matrix(given, form)

    a, load = client.matrix(convert(matrix)), library.array(b)
    exact = np.linalg.solve(matrix.toarray(), b)
    x = a.solve(load, method="direct")
    assert isinstance(x, library.kind) and a.dtype == dtype
    assert_close(library.host(x), exact)
    assert_close(library.host(a @ x[:, 1]), b[:, 1])
    assert_close(library.host(x.T @ a.T), b.T)
    assert_close(library.host(a.solve(load, values=convert(2 * matrix), guess=x, method="direct")), exact / 2)
    assert_close(library.host(a.update(convert(4 * matrix)).submit(load, method="direct").result()), exact / 4)
    assert_close(library.host(a.multiply(x, out=load, beta=-3)), b, factor=500)
    assert_close(library.host(a.diagonal(out=load[:, 0])), 4 * matrix.diagonal())
    assert np.array_equal(library.host(client.vector(x).read(out=load)), library.host(x))


def test_types_are_converted_on_the_device(client, library, off_the_host):
    matrix = dominant(30)
    a, b = client.matrix(library.matrix(matrix, "csr")), dense(30, np.complex128)
    assert_solves(matrix, library.host(a.solve(library.array(b))), b)
    assert_close(library.host(a @ library.array(b)), matrix @ b)
    assert_close(library.host(a @ library.array(np.arange(30))), matrix @ np.arange(30))
    narrow = library.array(np.zeros(30, np.float32))
    a.solve(library.array(b.real.copy()), out=narrow)
    assert_solves(matrix, library.host(narrow), b.real, rtol=1e-6)


def test_what_a_conversion_would_lose_is_refused(client, library):
    single = client.matrix(dominant(10, np.float32))
    for size in (1e-50, 1e50):
        with pytest.raises(sparsed.InvalidError, match="does not fit the type float32"):
            single.solve(library.array(np.full(10, size)))
    with pytest.raises(sparsed.InvalidError, match="row 1 of the matrix"):
        client.matrix(library.matrix(scipy.sparse.diags([1, 1e-50]), "csr"), dtype=np.float32)
    with pytest.raises(sparsed.InvalidError, match="complex"):
        single.update(library.array(np.ones(single.nnz, np.complex64)))


def test_a_failed_solve_leaves_out_alone(client, library):
    a, out = client.matrix(laplacian(20)), library.array(np.full(400, 7.0))
    with pytest.raises(sparsed.NotSolvedError) as caught:
        a.solve(library.array(np.ones(400)), out=out, method="cg", preconditioner="none", max_iterations=30)
    assert set(library.host(out)) == {7}
    assert_solves(laplacian(20), library.host(caught.value.x), np.ones(400), rtol=1e-3)


def test_a_view_of_a_device_array_is_used_in_place(client, library, off_the_host, monkeypatch):
    matrix, b = dominant(30), dense((30, 2))
    a = client.matrix(library.matrix(matrix, "csr"))
    load, x = (library.module.from_dlpack(client.device_array((30, 2))) for _ in range(2))
    load[...] = library.array(b)
    monkeypatch.setattr(client._session.buffers, "_borrow", lambda size: pytest.fail("a copy"))
    a.solve(load, out=x)
    assert_solves(matrix, library.host(x), b)


def test_a_daemon_without_the_gpu_is_reached_through_the_host(shared_daemon, library):
    matrix, b = scipy.sparse.identity(600_000, format="csr") * 2, dense((600_000, 2))
    with sparsed.connect(shared_daemon(1, "cpu").endpoint) as client:
        client._session.buffers._gpus = ()
        a = client.matrix_from_csr(*map(library.array, (matrix.indptr, matrix.indices, matrix.data)), matrix.shape)
        assert_close(library.host(a.solve(library.array(b), preconditioner="jacobi")), b / 2)
        assert_close(library.host(a @ library.array(b)), 2 * b)


def test_several_ranks(shared_daemon, library, off_the_host):
    matrix, b = laplacian(12), dense((144, 2))
    with sparsed.connect(shared_daemon(3, BACKEND if ON_GPU else "mock").endpoint) as client:
        x = client.matrix(library.matrix(matrix, "coo")).solve(library.array(b), method="direct")
        assert_solves(matrix, library.host(x), b)


def test_threads_do_not_share_a_buffer(client, library):
    a = client.matrix(2 * scipy.sparse.identity(1000, format="csr"))

    def work(k):
        return all((library.host(a @ library.array(np.full(1000, k + i / 8))) == 2 * k + i / 4).all() for i in range(8))

    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(12)))


@pytest.mark.skipif(not ON_GPU, reason="only a GPU has streams")
@pytest.mark.parametrize("in_place", [False, True])
def test_the_daemon_waits_for_the_clients_stream(client, library, in_place):
    """The operand's values come at the end of a long queue, and the result is spoilt right after it is read."""
    n, xp = 1 << 20, library.module
    a, slow = client.matrix(2 * scipy.sparse.identity(n, format="csr")), library.array(np.ones(1 << 25))
    x, y = (xp.from_dlpack(client.device_array(n)) if in_place else library.array(np.zeros(n)) for _ in range(2))
    library.host(slow[:1])
    with library.side_stream():
        sums = []
        for step in range(1, 6):
            for _ in range(200):
                slow *= 1
            x[...] = step * slow[:n]
            a.multiply(x, out=y)
            x[...] = -1
            sums.append(y.sum())
        assert [float(total) for total in sums] == [2.0 * n * step for step in range(1, 6)]


@pytest.mark.skipif(not ON_GPU, reason="api_test covers the other back ends")
def test_a_c_program_and_its_kernels_share_a_device_buffer(daemon):
    cupy, c = pytest.importorskip("cupy"), ctypes.CDLL(str(BUILD / "lib/libsparsed.so"))
    c.sparsed_client_new.restype, c.sparsed_error.restype = ctypes.c_void_p, ctypes.c_char_p
    client, memory = ctypes.c_void_p(c.sparsed_client_new()), ctypes.c_void_p()
    assert not c.sparsed_connect(client, daemon.endpoint.encode(), None), c.sparsed_error(client)
    assert not c.sparsed_device_buffer_new(client, ctypes.c_size_t(800), ctypes.byref(memory)), c.sparsed_error(client)
    view = cupy.ndarray(100, float, cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(memory.value, 800, None, 0), 0))
    view += 2
    assert float(view.sum()) == 200
    assert not c.sparsed_buffer_free(client, memory)
    c.sparsed_client_free(client)
