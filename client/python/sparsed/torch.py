"""A sparse solve for PyTorch, differentiable in b and in the matrix's values.

With x = A^-1 b and y = A^-H (the gradient of x), b's gradient is y, and that of the entry (i, j) is -y_i conj(x_j).
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from sparsed._arrays import Array, DType, as_array, is_sparse
from sparsed._entries import Pattern, entries_of, tensor_arrays
from sparsed._errors import InvalidError, SolveWarning, in_keywords
from sparsed._gpu_arrays import native
from sparsed._matrix import Matrix, Operator
from sparsed._options import SolveOptions, SolverOptions, check_names
from sparsed._process import hold
from sparsed._resident import Resident
from sparsed._schema import OPERATIONS
from sparsed._solve import SolveRequest
from sparsed._system import Solver

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["solve"]

_VECTOR_OPTIONS = ("null_space", "near_null", "coordinates", "fields")
_COLUMNS_AT_ONCE = 8  # of a gradient, whose temporaries have that many numbers for each entry


def _tensor(array: Any, device: torch.device) -> torch.Tensor:
    return torch.as_tensor(native(array), device=device)


class _System:
    """What a solve and its adjoint solves share. `run` gives a function the matrix in the daemon."""

    def __init__(self, run: Callable[..., Any], options: SolveOptions, pattern: Pattern | None = None) -> None:
        self._run, self._options, self._pattern = run, options, pattern
        self._solver: Solver | None = None

    def solve(self, b: torch.Tensor, *, adjoint: bool, guess: Any = None) -> torch.Tensor:
        x, report = self._run(functools.partial(self._solve_with, b=b.detach(), adjoint=adjoint, guess=guess))
        if report.warning:
            warnings.warn(in_keywords(report.warning), SolveWarning, stacklevel=2)
        return _tensor(x, b.device)

    def positions(self, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
        """The row and the column of each value."""
        assert self._pattern is not None
        rows, cols = (_tensor(lines, device).long() for lines in (self._pattern.rows, self._pattern.cols))
        return torch.repeat_interleave(rows.diff(), output_size=len(cols)) if self._pattern.csr else rows, cols

    def _solve_with(self, matrix: Matrix, b: torch.Tensor, adjoint: bool, guess: Any) -> tuple[Any, Any]:
        subject, options = self._subject(matrix)
        operation = OPERATIONS["adjoint" if adjoint else "none"]
        return SolveRequest(subject, operation, b, None, (None, 0), {**options, "guess": guess}).run()

    def _subject(self, matrix: Matrix) -> tuple[Resident, SolveOptions]:
        """The daemon keeps no set-up for options that come with vectors, unless they are a solver's."""
        options: Any = self._options
        if all(options.get(name) is None for name in _VECTOR_OPTIONS):
            return matrix, options
        fixed = {name: options[name] for name in options if name in SolverOptions.__annotations__}
        if self._solver is None or self._solver._matrix is not matrix:
            self._solver = matrix.solver(**fixed)
        others: Any = {name: options[name] for name in options if name not in fixed}
        return self._solver, others


def _like(gradient: torch.Tensor, is_complex: bool) -> torch.Tensor:
    return gradient if is_complex or not gradient.is_complex() else gradient.real


def _as_block(x: torch.Tensor) -> torch.Tensor:
    return x[:, None] if x.ndim == 1 else x


class _Solve(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """x = A^-1 b, or A^-H b. Its derivatives are made of itself, and so can be differentiated again."""

    @staticmethod
    def forward(ctx: Any, values: Any, b: torch.Tensor, system: _System, adjoint: bool, guess: Any) -> torch.Tensor:
        x = system.solve(b, adjoint=adjoint, guess=guess)
        ctx.system, ctx.adjoint, ctx.is_complex = system, adjoint, b.is_complex()
        ctx.save_for_backward(values, x)
        ctx.save_for_forward(x)
        return x

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        values, x = ctx.saved_tensors
        try:
            y = _Solve.apply(values, gradient, ctx.system, not ctx.adjoint, None)
        except InvalidError:
            if gradient.isfinite().all():
                raise
            y = torch.full_like(x, torch.nan)  # which a loss scaler looks for
        of_values = None
        if ctx.needs_input_grad[0]:
            rows, cols = ctx.system.positions(x.device)
            left, right = (_as_block(v).split(_COLUMNS_AT_ONCE, 1) for v in ((x, y) if ctx.adjoint else (y, x)))
            total = sum((u[rows] * v[cols].conj()).sum(1) for u, v in zip(left, right))
            of_values = _like(-total, values.is_complex()).to(values.device)
        return of_values, _like(y, ctx.is_complex), None, None, None

    @staticmethod
    def jvp(ctx: Any, of_values: Any, of_b: torch.Tensor, *_: object) -> Any:
        (x,) = ctx.saved_tensors
        load = _as_block(of_b).to(x.dtype)
        if of_values is not None:
            rows, cols = ctx.system.positions(x.device)[:: -1 if ctx.adjoint else 1]
            change = (of_values.conj() if ctx.adjoint else of_values).to(x.device)
            load = load.index_add(0, rows, change[:, None] * _as_block(x)[cols], alpha=-1)
        return ctx.system.solve(load.reshape(x.shape), adjoint=ctx.adjoint)


def _entries(a: Any) -> tuple[tuple[int, int], Pattern, Any]:
    """As entries_of(), but a tensor's values keep their gradient. For that, a dense one's zeros are entries too."""
    if not isinstance(a, torch.Tensor) or a.ndim != 2:
        return entries_of(a)
    if not is_sparse(a):
        if not a.requires_grad:
            return entries_of(a)
        places = torch.arange(a.numel(), device=a.device)
        return (len(a), a.shape[1]), Pattern(as_array(places // a.shape[1]), as_array(places % a.shape[1])), a.flatten()
    form, major, minor, values = tensor_arrays(a)
    if form == "csc":
        major, minor = minor, torch.repeat_interleave(major.diff(), output_size=len(minor))
    return (a.shape[0], a.shape[1]), Pattern(as_array(major), as_array(minor), csr=form == "csr"), values


def _solve_resident(a: Operator, b: torch.Tensor, options: SolveOptions, guess: Any) -> Any:
    """An adjoint solve on other values would give a wrong gradient, and nothing would show it."""
    matrix, operation = a._system()
    if operation == OPERATIONS["transpose"] and matrix.dtype.kind == "c":
        matrix, operation = a.copy(), OPERATIONS["none"]
    version = matrix.describe().value_version if b.requires_grad else None

    def run(work: Callable[[Matrix], Any]) -> Any:
        if version is not None and matrix.describe().value_version != version:
            raise InvalidError("the matrix has been changed since the solve whose gradient is wanted")
        return work(matrix)

    return _Solve.apply(None, b, _System(run, options), bool(operation), guess)


def _plain(tensor: Any) -> Array:
    return as_array(tensor.detach() if isinstance(tensor, torch.Tensor) else tensor)


def solve(a: Any, b: torch.Tensor, *, values: torch.Tensor | None = None, **options: Unpack[SolveOptions]) -> Any:
    """Solves A x = b for b of shape (n,) or (n, k), and gives a tensor on b's device. See Matrix.solve() for options.

    `a` is a square tensor, sparse or dense, or a constant: a matrix of SciPy or CuPy, or a Matrix in a daemon. With
    `values`, `a` gives only the pattern, and they replace its stored values in their order.
    """
    check_names(options, SolveOptions)
    b = torch.as_tensor(b)
    if len(np.shape(a)) != 2 or np.shape(a)[0] != np.shape(a)[1]:
        raise InvalidError(f"a differentiable solve needs a square matrix, not one of shape {tuple(np.shape(a))}")
    guess = None if options.get("guess") is None else _plain(options["guess"])
    if isinstance(a, Operator):
        if values is not None:
            raise InvalidError("values need a pattern that is at hand: give `a` as a tensor or a SciPy matrix")
        return _solve_resident(a, b, options, guess)
    shape, pattern, own = _entries(a.detach() if values is not None and isinstance(a, torch.Tensor) else a)
    given = own if values is None else values
    if given.shape != (pattern.entries,):
        raise InvalidError(f"the values have shape {tuple(given.shape)}, but the matrix has {pattern.entries} entries")
    b_dtype: DType = as_array(torch.empty(0, dtype=b.dtype)).dtype
    held = hold(shape, pattern, _plain(given), b_dtype)
    system = _System(held.run, options, held.pattern)
    return _Solve.apply(given if isinstance(given, torch.Tensor) else None, b, system, False, guess)
