"""A solver's preconditioner, applied alone."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsed._arrays import Array, as_array, complex_type, join_complex, loses_imaginary_part, split_complex
from sparsed._call import Call, Operand, operand, result_for
from sparsed._errors import InvalidError
from sparsed._gpu_arrays import native
from sparsed._precision import store
from sparsed._resident import Resident
from sparsed._schema import OPERATIONS
from sparsed._vector import Vector, destination

_MOST_COLUMNS = 512  # of one request, which takes twice as many for their imaginary parts


def precondition(solver: Resident, operation: int, r: ArrayLike, out: Operand | None) -> Any:
    """op(M)^-1 r. A real preconditioner takes the real and imaginary parts as columns of their own."""
    dtype = solver.dtype
    if solver.shape[0] != solver.shape[1]:
        raise InvalidError(f"a preconditioner is applied alone only for a square matrix, not for shape {solver.shape}")
    given = operand(r, solver.shape[0], dtype, "r")
    if not isinstance(given, Vector) and loses_imaginary_part(given.dtype, dtype):
        whole = destination(out, given.shape, complex_type(dtype), beside=given)
        store(join_complex(as_array(precondition(solver, operation, split_complex(given, dtype), None))), whole)
        return native(whole)
    z, call = result_for(given, given.shape, dtype, out), Call(solver)
    fields = {"b": call.input(given), "x": call.output(z)[0], "options": {"operation": operation}}
    call.ask_until_solved(handle=solver._handle, preconditioner_only=True, **fields)
    return native(z)


def _product(solver: Resident, operation: int, r: ArrayLike) -> Array:
    """SciPy's solvers pass blocks of any width, and some an empty one."""
    block = np.asarray(r)
    if block.ndim == 1 or 0 < block.shape[1] <= _MOST_COLUMNS:
        return np.asarray(precondition(solver, operation, block, None))
    starts = range(0, block.shape[1], _MOST_COLUMNS)
    parts = [_product(solver, operation, block[:, first : first + _MOST_COLUMNS]) for first in starts]
    return np.hstack(parts) if parts else np.empty(block.shape, solver.dtype)


def as_linear_operator(solver: Resident, operation: int) -> Any:
    """That of op(A), for a solver of A itself. Applying it once makes a failed set-up an error here and now."""
    from scipy.sparse.linalg import LinearOperator

    forward, adjoint = (functools.partial(_product, solver, OPERATIONS[name]) for name in ("none", "adjoint"))
    forward(np.zeros(solver.shape[0], solver.dtype))
    inverse = LinearOperator(solver.shape, forward, adjoint, forward, solver.dtype, adjoint)
    return {OPERATIONS["none"]: inverse, OPERATIONS["transpose"]: inverse.T, OPERATIONS["adjoint"]: inverse.H}[
        operation
    ]
