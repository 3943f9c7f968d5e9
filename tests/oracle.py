"""Solutions in more than double precision, and the judgement of an answer against them."""

from fractions import Fraction

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg


def refined_solution(a, b):
    """By SciPy's LU on the equilibrated matrix, refined in extended precision until nothing changes."""
    wide = np.clongdouble if np.iscomplexobj(a) or np.iscomplexobj(b) else np.longdouble
    plain = complex if wide is np.clongdouble else float
    a = sp.csr_array(a).astype(plain)
    weights = 2.0 ** -np.round(np.log2(abs(a).sum(axis=1)))
    a = sp.csr_array(sp.diags(weights) @ a)
    factors, exact = scipy.sparse.linalg.splu(sp.csc_array(a)), a.astype(wide)
    b, x = weights * np.asarray(b).astype(wide), np.zeros(a.shape[1], wide)
    for _ in range(20):
        change = factors.solve((b - exact @ x).astype(plain))
        x += change
    assert abs(change).max() <= 1e-7 * abs(x).max(), "the oracle itself is in doubt"
    return x.astype(plain)


def rational_solution(a, b):
    """Gauss-Jordan elimination on arrays of Fractions."""
    rows = np.column_stack([a, b])
    for k in range(len(rows)):
        pivot = next(i for i in range(k, len(rows)) if rows[i, k])
        rows[[k, pivot]] = rows[[pivot, k]]
        rows[k] /= rows[k, k]
        for i in np.flatnonzero(rows[:, k]):
            if i != k:
                rows[i] -= rows[i, k] * rows[k]
    return rows[:, -1]


def exact_least_squares(a, b):
    """For a small real matrix of full rank, with no rounding at all. A wide one gets the solution of least norm."""
    rational = np.vectorize(lambda value: Fraction(float(value)), otypes=[object])
    a, b = rational(a.toarray() if sp.issparse(a) else a), rational(b)
    x = rational_solution(a.T @ a, a.T @ b) if a.shape[0] >= a.shape[1] else a.T @ rational_solution(a @ a.T, b)
    return x.astype(float)


def error_of(x, exact, units=1):
    """The relative error in the 2-norm or the maximum norm, whichever is larger."""
    difference, exact = units * (x - exact), units * exact
    return max(np.linalg.norm(difference, order) / np.linalg.norm(exact, order) for order in (2, np.inf))
