"""Many sets of values on one pattern, each judged against NumPy."""

import numpy as np
import pytest
import scipy.sparse

import sparsed
from python.problems import SCALAR_TYPES, assert_close, dense, dominant, laplacian, tridiagonal, wait_until

SETS = 5


def with_values(pattern, values):
    return scipy.sparse.csr_matrix((values, pattern.indices, pattern.indptr), pattern.shape).toarray()


def varied(pattern, sets=SETS):
    """Each entry times a factor from 1 to 1.2."""
    factors = 1 + 0.2 * np.random.default_rng(3).random((pattern.nnz, sets))
    return (pattern.data[:, None] * factors).astype(pattern.dtype)


def shifted(pattern, shifts):
    return pattern.data[:, None] + np.outer(pattern.tocoo().row == pattern.indices, shifts)


def solutions(pattern, values, b, op=lambda m: m):
    loads = np.broadcast_to(b.reshape(len(b), -1), (len(b), values.shape[1]))
    wide = values.astype(np.result_type(values, np.float64))
    return np.column_stack([np.linalg.solve(op(with_values(pattern, v)), load) for v, load in zip(wide.T, loads.T)])


def assert_facts(column, matrix, tolerance=1e-9):
    sign, logarithm = np.linalg.slogdet(matrix)
    assert column.determinant_sign == pytest.approx(sign, abs=tolerance)
    assert column.log_determinant == pytest.approx(logarithm, rel=tolerance)


@pytest.mark.parametrize("dtype", SCALAR_TYPES)
def test_sets_are_solved_together_for_each_operation(any_client, dtype):
    pattern = dominant(30, dtype)
    a, values = any_client.matrix(pattern), varied(pattern)
    for system, op, b in (
        (a, lambda m: m, dense(30, dtype)),
        (a.T, np.transpose, dense((30, SETS), dtype)),
        (a.H, lambda m: m.conj().T, dense((30, 1), dtype)),
    ):
        x, report = system.solve(b, values=values, report=True)
        assert_close(x, solutions(pattern, values, b, op), factor=10)
        assert report.details == {"sets": SETS, "sets_solved_alone": 0}
        assert report.reused == ("nothing" if system is a else "pattern")
        for column, v in zip(report.columns, values.T):
            assert column.converged and column.inertia is None and column.backward_error < 2 * np.finfo(dtype).eps
            assert_facts(column, op(with_values(pattern, v)), 1e4 * float(np.finfo(dtype).eps))
    assert_close(a.to_scipy(), pattern)


def test_sets_are_symmetric_only_if_all_are(any_client):
    pattern, b = laplacian(6), dense(36)
    a, values = any_client.matrix(pattern), shifted(pattern, [0, 1, -0.5, -1.3, -9])
    x, report = a.solve(b, values=values, report=True)
    assert_close(x, solutions(pattern, values, b), factor=1e3)
    for column, v in zip(report.columns, values.T):
        eigenvalues = np.linalg.eigvalsh(with_values(pattern, v))
        assert column.inertia == ((eigenvalues > 0).sum(), (eigenvalues < 0).sum(), 0)
        assert_facts(column, with_values(pattern, v))

    values[1, -1] *= 3
    x, report = a.solve(b, values=values, report=True)
    assert_close(x, solutions(pattern, values, b), factor=1e3)
    assert report.columns[0].inertia is None and report.details["sets_solved_alone"] == 0

    damped = shifted(pattern, [1j, 2j - 1])
    x, report = any_client.matrix(pattern, dtype=complex).solve(b, values=damped, report=True)
    assert_close(x, solutions(pattern, damped, b))
    assert report.details["sets_solved_alone"] == 0


def test_each_set_has_its_own_status(any_client):
    pattern, b = tridiagonal(12), np.arange(1.0, 13)
    values = shifted(pattern, [1, 0, 2, 0, -2])
    values[0, 1::2] = values[-1, 1::2] = 1  # every row sums to zero
    out = np.full((12, 5), 7.0)
    with pytest.raises(sparsed.NotSolvedError, match=r"2 of 5 sets were not solved. The first is set 1\b") as failure:
        any_client.matrix(pattern).solve(b, values=values, out=out)
    columns = failure.value.report.columns
    assert [column.converged for column in columns] == [True, False, True, False, True]
    assert columns[1].reason == columns[3].reason == "inconsistent" and "singular" in str(failure.value).lower()
    assert_close(failure.value.x[:, ::2], solutions(pattern, values[:, ::2], b))
    assert (out == 7).all()


def test_an_ill_conditioned_set_is_right_or_says_so(client):
    pattern = scipy.sparse.csr_matrix(np.ones((2, 2)))
    values = np.array([[2, 1, 1, 2], [1, 1, 1, 1 + 2.0**-50], [1e-30, 1, 1, 1e-30], [1e200, 1e200, 0, 1e-200]]).T
    exact = np.array([[1, 2], [1, 4], [3, 5], [1, 2]], float).T
    b = np.column_stack([v.reshape(2, 2) @ x for v, x in zip(values.T, exact.T)])
    b[:, 1], exact[:, 1] = (4, 4 + 2.0**-48), (0, 4)
    x, report = client.matrix(pattern).solve(b, values=values, report=True)
    assert x == pytest.approx(exact, abs=1e-6)
    assert report.details["sets_solved_alone"] >= 1


def test_other_methods_and_shapes_solve_each_set_alone(any_client):
    pattern, b = dominant(20), dense(20)
    values = varied(pattern, 3)
    x, report = any_client.matrix(pattern).solve(b, values=values, method="gmres", rtol=1e-12, report=True)
    assert x == pytest.approx(solutions(pattern, values, b), abs=1e-10)
    assert (report.method, report.details["sets_solved_alone"]) == ("gmres", 3)

    tall = pattern[:, :8].tocsr()
    values = varied(tall, 2)
    x = any_client.matrix(tall).solve(b, values=values)
    for column, v in zip(x.T, values.T):
        assert column == pytest.approx(np.linalg.lstsq(with_values(tall, v), b, rcond=None)[0], abs=1e-6)


def test_sets_of_one_part_sum_with_repeats_and_the_other_parts(any_client):
    base, b = dominant(15), dense(15, complex)
    rows, cols = np.array([3, 0, 3, 14, -1]), np.array([3, 9, 3, 0, 2])
    a = any_client.matrix(base).extend(1, rows, cols, np.ones(5))
    values = dense((5, 3))
    for given in (values, any_client.vector(values)):
        job = a.submit(b, values=given, part=1)
        a.update(2 * base.data)
        for x, v in zip(job.result().T, values.T):
            extra = scipy.sparse.coo_matrix((v[:4], (rows[:4], cols[:4])), base.shape)
            assert_close(x, np.linalg.solve((base + extra).toarray(), b))
        a.update(base.data)


def test_a_set_does_not_depend_on_its_chunk(client):
    pattern, b = laplacian(24), dense(24 * 24)
    a, values = client.matrix(pattern), varied(pattern, 200)
    x = a.solve(client.vector(b), values=values).read()
    assert np.array_equal(x[:, 150:153], a.solve(b, values=values[:, 150:153]))
    assert_close(x[:, -1:], solutions(pattern, values[:, -1:], b), factor=1e4)


def test_a_cancelled_batch_keeps_the_sets_that_it_solved(client):
    pattern, b = laplacian(30), dense(900)
    values = shifted(pattern, np.linspace(0, 1, 1000))
    job = client.matrix(pattern).submit(b, values=values, method="cg", preconditioner="none")
    wait_until(lambda: job.info.iterations > 0 or job.done())
    assert job.cancel()
    error = job.exception()
    assert error.report.columns[0].converged and error.report.columns[-1].reason == "cancelled"
    assert error.x[:, :1] == pytest.approx(solutions(pattern, values[:, :1], b), abs=1e-4)


def test_bad_sets_are_refused_by_their_cause(client):
    pattern, b = tridiagonal(6), np.ones(6)
    a, values = client.matrix(pattern), varied(pattern)
    with pytest.raises(sparsed.InvalidError, match="b needs one column or 5, not 2"):
        a.solve(np.ones((6, 2)), values=values)
    with pytest.raises(sparsed.InvalidError, match="15 values, but part 0 was sent with 16"):
        a.solve(b, values=values[1:])
    with pytest.raises(sparsed.LimitError, match="at most 1024"):
        a.solve(b, values=varied(pattern, 1025))
    job = a.submit(b, values=values, key="sets")
    values[2, 4] += 1
    with pytest.raises(sparsed.InvalidError, match="other values"):
        a.submit(b, values=values, key="sets")
    job.forget()
    values[7, 3] = np.nan
    with pytest.raises(sparsed.InvalidError, match=r"row 7, column 3 .*NaN"):
        a.solve(b, values=values)
    assert a.solve(b, values=values[:, :1]).shape == (6, 1)
