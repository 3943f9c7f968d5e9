"""No conversion changes what data means: it is refused, or it loses no more than rounding does."""

import numpy as np
import pytest
import scipy.sparse

import sparsed
from problems import assert_close, dense, tridiagonal

N = 6
SOURCE, ONES = tridiagonal(N, 4.0), np.ones(N)


def sized(size, array):
    """In the wider type of the two. NumPy 1 would go by the value of a bare scalar."""
    return np.atleast_1d(size) * array


# Each passes `size` times ordinary data to a matrix or a vector of a narrow type.
ENTRANCES = {
    "matrix": lambda client, a, v, size: client.matrix(sized(size, SOURCE.toarray()), dtype=a.dtype),
    "vector": lambda client, a, v, size: client.vector(sized(size, ONES), dtype=a.dtype),
    "part": lambda client, a, v, size: a.extend(1, [0], [0], [size]),
    "assembly": lambda client, a, v, size: client.assembly(N, a.dtype).add(0, [0], None, [size]),
    "update": lambda client, a, v, size: a.update(sized(size, SOURCE.data)),
    "update by position": lambda client, a, v, size: a.update(sized(size, SOURCE.toarray()), add=True),
    "values": lambda client, a, v, size: a.solver().solve(ONES, values=sized(size, SOURCE.data)),
    "b": lambda client, a, v, size: a.solve(sized(size, ONES)),
    "complex b": lambda client, a, v, size: a.submit(1j * sized(size, ONES)),
    "one column of b": lambda client, a, v, size: a.solve(np.c_[ONES, -sized(size, ONES)]),
    "guess": lambda client, a, v, size: a.solve(ONES, guess=sized(size, ONES)),
    "null space": lambda client, a, v, size: a.solver(null_space=sized(size, ONES)),
    "x": lambda client, a, v, size: a @ sized(size, ONES),
    "y": lambda client, a, v, size: a.multiply(v, out=sized(size, ONES.astype(a.dtype)), beta=1),
    "one factor": lambda client, a, v, size: a.scale(left=np.append(ONES[1:], size)),
    "write": lambda client, a, v, size: v.write(sized(size, ONES)),
    "alpha": lambda client, a, v, size: a.multiply(v, alpha=size),
    "beta": lambda client, a, v, size: a.add(a, 0, size),
    "scale": lambda client, a, v, size: a.scale(size),
    "divisor": lambda client, a, v, size: v / (1 / size),
    "shift": lambda client, a, v, size: a.shift(size),
    "diagonal": lambda client, a, v, size: a.zero_rows([0], size),
    "fill": lambda client, a, v, size: v.fill(size),
}
MISFITS = [(dtype, np.float64(size)) for dtype in (np.float32, np.complex64) for size in (1e-50, 1e-43, 1e50)]
if np.finfo(np.longdouble).maxexp > 2000:
    MISFITS += [(np.float64, np.longdouble(10) ** power) for power in (-400, 400)]


@pytest.mark.parametrize(("dtype", "size"), MISFITS)
def test_data_that_does_not_fit_is_refused(any_client, dtype, size):
    a, v = any_client.matrix(SOURCE, dtype=dtype), any_client.vector(ONES, dtype=dtype)
    for name, enter in ENTRANCES.items():
        with pytest.raises(sparsed.InvalidError, match=f"does not fit the type {np.dtype(dtype)}"):
            enter(any_client, a, v, size)
            pytest.fail(f"{name} was accepted")
    assert np.array_equal(a @ v, SOURCE @ ONES)


@pytest.mark.parametrize("form", ["csr", "csc"])
def test_no_row_or_column_vanishes(any_client, form):
    a, units = any_client.matrix(SOURCE.asformat(form), dtype=np.float32), scipy.sparse.diags([1, 1, 1e-50, 1, 1, 1])
    for line, scaled in (("row", units @ SOURCE), ("column", SOURCE @ units)):
        scaled = scaled.asformat(form).sorted_indices()
        for enter in (
            lambda m: any_client.matrix(m, dtype=np.float32),
            a.update,
            lambda m: a.update(m.data),
            lambda m: a.solver().solve(ONES, values=m.data),
        ):
            with pytest.raises(sparsed.InvalidError, match=f"{line} 2 of the matrix does not fit"):
                enter(scaled)


def test_tails_that_round_to_zero_are_accepted(any_client):
    points = np.arange(40.0)
    kernel, bell = np.exp(-(np.subtract.outer(points, points) ** 2)), np.exp(-(points**2) / 4) * (1 + 1e-60j)
    source = scipy.sparse.csr_matrix(kernel)
    assert 0 < source.data.min() < 1e-100 and 0 < bell[-1].real < 1e-100
    a = any_client.matrix(source, dtype=np.float32).update(source.data).update(source.tocsc())
    a.update(scipy.sparse.diags(bell.real), add=True).extend(1, range(40), range(40), bell.real)
    assert_close(a.solve(bell, guess=bell), np.linalg.solve(kernel + 2 * np.diag(bell.real), bell), 1e4)
    assert not a.solve(0 * points).any()


@pytest.mark.parametrize("size", [1e-50, 1e50])
def test_a_result_that_does_not_fit_leaves_out_alone(any_client, size):
    a, out, complex_out = any_client.matrix(SOURCE), np.ones(N, np.float32), np.ones(N, np.complex64)
    for compute in (a.solve, a.multiply, lambda x, out: any_client.vector(x.real).read(out=out)):
        for x, room in ((dense(N), out), (dense(N, np.complex128), complex_out)):
            room[:] = 1
            with pytest.raises(sparsed.InvalidError, match="the result does not fit"):
                compute(size * x, out=room)
            assert (room == 1).all()
            assert_close(compute(x, out=room), compute(x, out=None))


def test_a_negative_row_is_refused(any_client):
    a = any_client.matrix(SOURCE)
    with pytest.raises(sparsed.InvalidError, match=r"row -1 is negative.*the last is 5"):
        a.zero_rows([0, -1])
    assert_close(a.zero_rows([]).to_scipy(), SOURCE)


def test_boolean_duplicates_count_once(any_client):
    random = np.random.default_rng(3)
    rows, cols = np.sort(random.integers(0, N, 80)), random.integers(0, N, 80)
    truths, offsets = random.random(80) < 0.6, np.searchsorted(rows, range(N + 1))
    source = scipy.sparse.coo_matrix((truths, (rows, cols)), (N, N))
    assembly = any_client.assembly((N, N))
    assembly.add_matrix(0, source)
    numeric = any_client.matrix_from_coo(rows, cols, dense(80), (N, N))
    for a in (
        any_client.matrix(source),
        any_client.matrix_from_csr(offsets + 1, cols + 1, truths, (N, N), base=1),
        assembly.commit(),
        numeric.update(source),
        any_client.matrix(np.ones((N, N))).update(source),
    ):
        assert np.array_equal(a.to_scipy().toarray(), source.toarray())
    with pytest.raises(sparsed.InvalidError, match="Booleans"):
        numeric.update(truths)
    assert any_client.matrix(np.eye(2)).update([True, False]).diagonal().tolist() == [1, 0]
