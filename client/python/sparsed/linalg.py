"""SciPy's direct solvers under their own names and signatures, on one daemon for the process.

from sparsed.linalg import spsolve      # in place of scipy.sparse.linalg
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from scipy.sparse.linalg import MatrixRankWarning

from sparsed._arrays import Array, as_array, complex_type, empty_beside, is_sparse, numbers
from sparsed._call import Call
from sparsed._entries import entries_of
from sparsed._errors import InvalidError, NotSolvedError, SolveWarning, in_keywords
from sparsed._gpu_arrays import native
from sparsed._matrix import Matrix, Operator
from sparsed._options import SolveOptions
from sparsed._process import Held, hold
from sparsed._records import Report, report_of
from sparsed._solve import SolveRequest

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["MatrixRankWarning", "SuperLU", "factorized", "splu", "spsolve"]

_COLUMNS = 256  # of one request
_CORRECTIONS = 3
_SINGULAR = ("singular", "inconsistent")


def _solve_quietly(a: Operator, b: Array, options: SolveOptions) -> tuple[Any, Any]:
    """x, and the packed report."""
    return SolveRequest(*a._system(), b, None, (None, 0), options).run()


def _solve_to_rounding(a: Operator, b: Array, options: SolveOptions) -> tuple[Any, str]:
    """x and the warning. A direct solver's callers count on every digit, so an iteration's answer is corrected."""
    x, report = _solve_quietly(a, b, options)
    warning, error, limit = report.warning, report.error_estimate, 50 * np.finfo(a.dtype).eps
    if report.backward_error <= limit or options.get("rtol") is not None or options.get("atol") is not None:
        return x, warning
    for _ in range(_CORRECTIONS):
        if warning or error <= limit:
            break
        try:
            residual = as_array(native(b) - a.multiply(x))
            correction, report = _solve_quietly(a, residual, {**options, "guess": None})
        except (NotSolvedError, InvalidError):  # rounding errors need not lie in the range of a singular matrix
            break
        x += correction
        error *= report.error_estimate
    return x, warning


def _solve(held: Held, b: Array, operator: Callable[[Matrix], Operator], options: SolveOptions) -> Any:
    """For any number of columns."""
    if len(b) != held.shape[0]:
        raise InvalidError(f"matrix - rhs dimension mismatch ({held.shape} - {len(b)})")
    if b.ndim == 2 and not 0 < b.shape[1] <= _COLUMNS:
        x = empty_beside(b, b.shape, _result_type(held, b))
        for first in range(0, b.shape[1], _COLUMNS):
            columns = np.s_[:, first : first + _COLUMNS]
            x[columns] = as_array(_solve(held, b[columns], operator, options))
        return native(x)
    x, warning = held.run(lambda matrix: _solve_to_rounding(operator(matrix), b, options))
    if warning:
        warnings.warn(in_keywords(warning), SolveWarning, stacklevel=3)
    return x


def _result_type(held: Held, b: Any) -> np.dtype[Any]:
    return complex_type(held.dtype) if b.dtype.kind == "c" else held.dtype


def _hold_square(a: Any, b_dtype: np.dtype[Any] | None = None) -> Held:
    shape, pattern, values = entries_of(a)
    if shape[0] != shape[1]:
        raise InvalidError(f"matrix must be square (has shape {shape})")
    return hold(shape, pattern, values, b_dtype)


def _solve_sparse(held: Held, b: Any, options: SolveOptions) -> Any:
    """A few columns at a time, so that x is never dense as a whole."""
    columns = scipy.sparse.csc_matrix(b)
    blocks = (columns[:, first : first + _COLUMNS].toarray() for first in range(0, max(1, b.shape[1]), _COLUMNS))
    return scipy.sparse.hstack([scipy.sparse.csc_matrix(_solve(held, block, _itself, options)) for block in blocks])


def _itself(matrix: Matrix) -> Operator:
    return matrix


def spsolve(
    A: Any, b: Any, permc_spec: object = None, use_umfpack: bool = True, **options: Unpack[SolveOptions]
) -> Any:
    """Solves A x = b to rounding error, by factoring or iterating as the daemon sees fit, or as `options` say.

    As in SciPy, one column gives a vector, a sparse b of more a sparse x, and a singular system NaN with a
    MatrixRankWarning. `permc_spec` and `use_umfpack` choose among SciPy's libraries, and have no effect.
    """
    is_block = scipy.sparse.issparse(b) and len(b.shape) == 2 and b.shape[1] != 1
    load = b if is_block else numbers(b, "b")
    held = _hold_square(A, load.dtype)
    if load.ndim == 2 and load.shape[1] == 1:
        load = load[:, 0]
    try:
        if not is_block:
            return _solve(held, load, _itself, options)
        x = _solve_sparse(held, load, options)
    except NotSolvedError as error:
        if error.report is None or error.report.reason not in _SINGULAR:
            raise
        warnings.warn(f"Matrix is exactly singular: {error}", MatrixRankWarning, stacklevel=2)
        x = empty_beside(load, load.shape, _result_type(held, load))
        x[...] = np.full(1, np.nan)
        if not is_block:
            return native(x)
    return type(A)(x) if is_sparse(A) and A.format in ("csr", "csc") else scipy.sparse.csc_array(x)


def _factor(matrix: Matrix) -> Report:
    """Applying the factors to nothing makes them."""
    call = Call(matrix)
    zeros = np.zeros(matrix.shape[0], matrix.dtype)
    fields = {"b": call.input(zeros), "x": call.output(zeros)[0], "options": {"method": "direct"}}
    return report_of(call.ask_until_solved(handle=matrix._handle, preconditioner_only=True, **fields).report)


class SuperLU:
    """The factors that splu() gives. They stay in the daemon, so there is no L, U, perm_r or perm_c."""

    def __init__(self, a: Any) -> None:
        self._held = _hold_square(a)
        self.shape = self._held.shape
        try:
            report = self._held.run(_factor)
        except NotSolvedError as error:
            raise RuntimeError(f"Factor is exactly singular: {error}") from error
        if report.determinant_sign == 0:
            raise RuntimeError("Factor is exactly singular")
        self.nnz = int(report.details.get("factor_entries", 0))

    def solve(self, rhs: ArrayLike, trans: str = "N") -> Any:
        """Solves with A, or for "T" and "H" with its transpose and its conjugate transpose."""
        operators: dict[str, Callable[[Matrix], Operator]] = {"N": _itself, "T": lambda a: a.T, "H": lambda a: a.H}
        if str(trans).upper() not in operators:
            raise InvalidError("trans must be N, T, or H")
        return _solve(self._held, numbers(rhs, "rhs"), operators[trans.upper()], {"method": "direct"})

    def __reduce__(self) -> NoReturn:
        raise TypeError("the factors lie in this process's daemon, and cannot be pickled")


def splu(
    A: Any,
    permc_spec: object = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: object = None,
) -> SuperLU:
    """Factors A now. The other arguments tune SciPy's library, and have no effect."""
    return SuperLU(A)


def factorized(A: Any) -> Callable[[ArrayLike], Any]:
    """Factors A now, and gives the function that solves with it."""
    return SuperLU(A).solve
