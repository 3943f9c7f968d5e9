"""Updates by position, a solve's own values, and what a refusal or a failure leaves alone."""

import concurrent.futures

import numpy as np
import pytest
import scipy.sparse

import sparsed
from problems import SCALAR_TYPES, assert_close, dense, dominant, tridiagonal

N = 30
FAILING = {"method": "cg", "preconditioner": "none", "max_iterations": 2}


def exact(matrix, b):
    return np.linalg.solve(matrix.toarray(), b)


def changed(source, seed):
    """Other values on the same pattern, in the same order, with some stored zeros off the diagonal."""
    other = source.copy()
    other.data *= np.random.default_rng(seed).uniform(1, 2, other.nnz)
    other.data[(abs(other.data) < N / 2) & (np.arange(other.nnz) % 3 == 0)] = 0
    return other


def scrambled(matrix):
    """The same matrix without its zeros, as shuffled halves."""
    rows, cols, values = (np.tile(array, 2) for array in scipy.sparse.find(matrix))
    order = np.random.default_rng(0).permutation(len(values))
    return scipy.sparse.coo_matrix((values[order] / 2, (rows[order], cols[order])), matrix.shape)


@pytest.mark.parametrize("dtype", SCALAR_TYPES)
def test_an_update_is_matched_by_row_and_column(any_daemon, any_client, dtype):
    source = dominant(N, dtype)
    first = source[:, ::-1].tocsr()
    first.indices, first.has_sorted_indices = N - 1 - first.indices, False
    a = any_client.matrix(first).name("python-placed")
    forms = [
        scipy.sparse.csr_matrix.sorted_indices,
        scipy.sparse.csr_matrix.toarray,
        lambda m: scipy.sparse.csr_matrix(m.toarray()),
        scipy.sparse.csc_array,
        scipy.sparse.lil_matrix,
        scrambled,
        lambda m: any_client.matrix(m.T).T,
    ]
    with sparsed.connect(any_daemon.endpoint) as other:
        stranger = other.open_matrix("python-placed")
        for seed, form in enumerate(forms):
            new = changed(source, seed)
            assert_close(stranger.update(form(new)).to_scipy(), new)
            assert_close(stranger.update(form(source), add=True).to_scipy(), new + source)
    assert a.nnz == source.nnz
    assert_close(a.update(first.data).to_scipy(), source)
    assert a.update(scipy.sparse.csr_matrix((N, N))).norm() == 0
    a.destroy()


def test_entries_outside_the_pattern_are_refused_by_name(any_client):
    source = tridiagonal(N)
    a = any_client.matrix(source)
    outside = source + scipy.sparse.coo_matrix(([1.0], ([27], [4])), (N, N))
    for enter in (a.update, lambda m: a.solve(np.ones(N), values=m)):
        with pytest.raises(sparsed.InvalidError, match=r"\b27\b.*\b4\b"):
            enter(outside)
        with pytest.raises(sparsed.InvalidError, match=str(N - 1)):
            enter(tridiagonal(N - 1))
    assert_close(a.to_scipy(), source)


def test_the_same_order_sends_no_indices(client, sent):
    source = dominant(N)
    a = client.matrix(source)
    for enter in (
        a.update,
        lambda m: a.solve(client.zeros(N), values=m),
        lambda m: a.solver().solve(client.zeros(N), values=m),
    ):
        sent.clear()
        enter(2 * source)
        assert sum(message.bytes for message in sent) == source.data.nbytes


def test_a_solve_has_its_own_values(any_client):
    source, b = dominant(N), dense(N)
    a = any_client.matrix(source)
    forms = [lambda m: m.data, lambda m: any_client.vector(m.data), lambda m: m, scrambled, lambda m: m.toarray()]
    for seed, form in enumerate(forms):
        new = changed(source, seed)
        for system, matrix in ((a, new), (a.solver(), new), (a.T, new.T), (a.T.solver(), new.T)):
            job = system.submit(1j * b, values=form(new))
            assert_close(system.solve(b, values=form(new)), exact(matrix, b), 1e10)
            assert_close(job.result(), exact(matrix, 1j * b), 1e10)
    assert_close(a.solve(b), exact(source, b), 1e10)
    with pytest.raises(sparsed.InvalidError, match="3 values"):
        a.solve(b, values=[1, 2, 3])
    a.extend(4, range(N), range(N), np.zeros(N))
    assert_close(a.solve(b, values=np.ones(N), part=4), exact(source + scipy.sparse.identity(N), b), 1e10)


def test_own_values_above_the_frame_size(any_client):
    source, x = tridiagonal(200_000, 50.0), dense(200_000)
    a = any_client.matrix(tridiagonal(200_000))
    for values in (source.data, source.tocsc()):
        assert_close(a.solve(source @ x, values=values), x, 1e10)


def test_workers_get_their_own_answers(any_daemon, any_client):
    source, b = dominant(N), dense(N)
    a = any_client.matrix(source).name("python-contested")

    def work(worker):
        with sparsed.connect(any_daemon.endpoint) as client:
            shared = client.open_matrix("python-contested")
            for step in range(8):
                new = changed(source, [worker, step])
                assert_close(shared.solve(b, values=new), exact(new, b), 1e10)

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    a.update(2 * source)
    with sparsed.connect(any_daemon.endpoint) as other:
        other.open_matrix("python-contested").update(scrambled(3 * source))
    with pytest.raises(sparsed.InvalidError, match="values="):
        a.solve(b)
    a.destroy()


def test_a_key_belongs_to_its_inputs(any_client):
    source, b = dominant(N), dense(N)
    a = any_client.matrix(source)
    job = a.submit(b, key="python-inputs")
    for other in ((any_client.matrix(2 * source), b, None), (a, 2 * b, None), (a, b, 2 * source.data)):
        with pytest.raises(sparsed.InvalidError, match="python-inputs"):
            other[0].submit(other[1], values=other[2], key="python-inputs")
    retry = any_client.matrix(source).submit(b, key="python-inputs")
    assert retry.id == job.id
    assert_close(retry.result(), exact(source, b), 1e10)
    job.forget()


def test_a_failed_solve_leaves_out_alone(any_client):
    source, b, good = tridiagonal(N, 3.0), dense(N), dense(N, seed=1)
    a, shared = any_client.matrix(source), any_client.shared_array(N)
    shared[:] = good
    for given, out in ((b, good.copy()), (b, shared), (b, any_client.vector(good)), (1j * b, good + 0j)):
        with pytest.raises(sparsed.NotSolvedError) as caught:
            a.solve(given, out=out, **FAILING)
        assert np.array_equal(out, good) and type(caught.value.x) is type(out)
        assert np.linalg.norm(given - source @ np.asarray(caught.value.x)) == pytest.approx(
            caught.value.report.residual
        )


def test_a_name_keeps_its_kind(any_client):
    a = any_client.matrix(tridiagonal(3)).name("python-kind")
    with pytest.raises(sparsed.InvalidError, match="python-kind"):
        a.solve(any_client.vector([1, 0, 1])).name("python-kind")
    assert any_client.open_matrix("python-kind").nnz == 7
    a.destroy()


def test_no_tolerance_travels_as_zero(client, sent):
    a, b = client.matrix(tridiagonal(3)), np.ones(3)
    a.solve(b, rtol=None, atol=0)
    a.solver(atol=0).solve(b)
    commands = [getattr(c, c.WhichOneof("kind")) for message in sent for c in message.request.commands]
    assert [c.tolerances.ByteSize() for c in commands if hasattr(c, "tolerances")] == [0, 0, 0]
