"""sparsed.torch.solve, against PyTorch's own gradient checks and its dense solver."""

import re

import numpy as np
import pytest
import scipy.sparse

import sparsed
from python.problems import dense, dominant, laplacian
from sparsed import _gpu_arrays, _solve
from support import BACKEND, ON_GPU, ROOT, SPARSED

torch = pytest.importorskip("torch")
DEVICE = "cuda" if ON_GPU else "cpu"
pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


@pytest.fixture(autouse=True)
def endpoint(daemon, monkeypatch):
    monkeypatch.setenv("SPARSED_ENDPOINT", daemon.endpoint)


@pytest.fixture
def reports(monkeypatch):
    seen, run = [], _solve.SolveRequest.run

    def recording(request):
        x, report = run(request)
        seen.append(report)
        return x, report

    monkeypatch.setattr(_solve.SolveRequest, "run", recording)
    return seen


def leaf(array):
    return torch.tensor(array, device=DEVICE, requires_grad=True)


@pytest.mark.parametrize("of_a", [np.float64, np.complex128])
@pytest.mark.parametrize(("of_b", "shape"), [(np.float64, 6), (np.complex128, (6, 2))])
def test_gradcheck(of_a, of_b, shape):
    matrix = dominant(6, of_a)
    inputs = leaf(matrix.data), leaf(dense(shape, of_b))

    def solve(values, b):
        return sparsed.torch.solve(matrix, b, values=values)

    assert torch.autograd.gradcheck(solve, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(solve, inputs, fast_mode=True, check_fwd_over_rev=True)


@pytest.mark.parametrize(
    ("form", "dtype"),
    [("coo", float), ("coo", complex), ("dense", float), ("dense", complex), ("csr", float), ("csc", float)],
)
def test_gradcheck_through_a_tensor(form, dtype):
    """The COO tensor has every entry twice. PyTorch cannot differentiate the making of a complex CSR one."""
    matrix = dominant(5, dtype).asformat("coo" if form == "dense" else form)
    values = matrix.toarray() if form == "dense" else np.tile(matrix.data, 1 + (form == "coo"))

    def tensor(v):
        if form == "coo":
            return torch.sparse_coo_tensor(np.tile([matrix.row, matrix.col], 2), v, matrix.shape, device=DEVICE)
        if form == "dense":
            return v
        indices = (torch.tensor(array, device=DEVICE) for array in (matrix.indptr, matrix.indices))
        return getattr(torch, f"sparse_{form}_tensor")(*indices, v, matrix.shape, device=DEVICE)

    inputs = leaf(values), leaf(dense(5, dtype))
    assert torch.autograd.gradcheck(lambda v, b: sparsed.torch.solve(tensor(v), b), inputs)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_a_sparse_leaf_gets_the_dense_solvers_gradient(layout, shared_daemon, monkeypatch):
    """Without a GPU, this takes the GPU's path on the test back end."""
    monkeypatch.setenv("SPARSED_ENDPOINT", shared_daemon(1, BACKEND if ON_GPU else "mock").endpoint)
    monkeypatch.setattr(_gpu_arrays, "stays_put", lambda tensor: True)
    monkeypatch.setattr(_gpu_arrays.GpuArray, "__array__", lambda *_, **__: pytest.fail("a copy to the host"))
    full, b = leaf(dominant(30, np.complex128).toarray()), leaf(dense((30, 10), np.complex128))
    a = full.detach().to_sparse(layout=layout).requires_grad_()
    x, exact = sparsed.torch.solve(a, b), torch.linalg.solve(full, b)
    assert x.device == b.device and torch.allclose(x, exact)
    ours, theirs = (torch.autograd.grad(y.abs().sum(), (m, b)) for y, m in ((x, a), (exact, full)))
    assert torch.allclose(ours[0].to_dense(), theirs[0] * (full != 0)) and torch.allclose(ours[1], theirs[1])


@pytest.mark.parametrize("hints", [{}, {"near_null": np.ones(900)}], ids=["plain", "near_null"])
def test_the_adjoint_solve_uses_the_same_set_up(reports, hints):
    matrix = (laplacian(30) + scipy.sparse.diags([np.sin(np.arange(899.0)) / 3], [1])).tocsr()
    for step in range(1, 4):
        values, b = leaf(step * matrix.data), leaf(dense(900))
        x = sparsed.torch.solve(matrix, b, values=values, preconditioner="amg", rtol=1e-11, **hints)
        x.sum().backward()
        assert np.allclose(step * matrix.T @ b.grad.cpu().numpy(), 1)
        del x
    assert [report.reused for report in reports[1::2]] == ["all"] * 3
    assert hints or [report.reused for report in reports[2::2]] == ["pattern"] * 2


def test_solves_that_wait_for_their_gradients_keep_their_own_values():
    matrix, b = dominant(8), leaf(dense(8))
    scales = leaf(np.arange(1.0, 13.0))
    values = torch.tensor(matrix.data, device=DEVICE)
    sum(sparsed.torch.solve(matrix, b, values=scale * values).sum() for scale in scales).backward()
    total = np.linalg.solve(matrix.toarray(), dense(8)).sum()
    assert np.allclose(scales.grad.cpu(), -total / np.arange(1.0, 13.0) ** 2)


def test_a_resident_matrix_is_a_constant(daemon):
    matrix, b = dominant(5, np.complex128), leaf(dense(5, np.complex128))
    with sparsed.connect(daemon.endpoint) as client:
        a = client.matrix(matrix)
        for operator, exact in ((a, matrix), (a.T, matrix.T), (a.H, matrix.conj().T)):
            assert np.allclose(exact @ sparsed.torch.solve(operator, b).numpy(force=True), dense(5, np.complex128))
            assert torch.autograd.gradcheck(lambda load, operator=operator: sparsed.torch.solve(operator, load), b)
        x = sparsed.torch.solve(a, b)
        a.scale(2)
        with pytest.raises(sparsed.InvalidError, match="has been changed"):
            x.abs().sum().backward()
        with pytest.raises(sparsed.InvalidError, match="lose a tensor's gradient"):
            a.solve(b)


def test_single_precision_and_a_gradient_that_overflows():
    matrix = dominant(6, np.float32)
    values, b = leaf(matrix.data), leaf(dense(6, np.float32))
    x = sparsed.torch.solve(matrix, b, values=values)
    assert x.dtype == torch.float32 and sparsed.torch.solve(matrix, b.double()).dtype == torch.float64
    (x.sum() * torch.inf).backward()
    assert b.grad.isnan().all() and values.grad.isnan().all()


def test_refusals():
    with pytest.raises(sparsed.InvalidError, match="square"):
        sparsed.torch.solve(torch.ones(3, 2), torch.ones(3))
    with pytest.raises(sparsed.InvalidError, match="has 3 entries"):
        sparsed.torch.solve(torch.eye(3).to_sparse(), torch.ones(3), values=torch.ones(4))


def test_the_manuals_examples(monkeypatch):
    """The page is one program, in which the blocks marked "py" need PyTorch."""
    page = (ROOT / "docs/python.md").read_text()
    assert page.count("```py\n") == 2
    monkeypatch.setenv("SPARSED_DAEMON", str(SPARSED))
    exec("\n".join(re.findall(r"^```py(?:thon)?\n(.*?)^```", page, re.MULTILINE | re.DOTALL)), {})
