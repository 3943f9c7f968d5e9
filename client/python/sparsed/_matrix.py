"""Matrices in the daemon, and their transposes."""

from __future__ import annotations

import json
import math
import warnings
from typing import TYPE_CHECKING, Any, cast, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sparsed._arrays import (
    I64,
    TYPE_NUMBERS,
    Array,
    DType,
    as_array,
    complex_type,
    index_type,
    indices,
    is_sparse,
    join_complex,
    loses_imaginary_part,
    numbers,
    scalar_type,
    split_complex,
)
from sparsed._call import Call, Operand, operand, result_for
from sparsed._entries import Pattern, coo_pattern, entries_of
from sparsed._errors import InvalidError
from sparsed._gpu_arrays import native
from sparsed._message import Message
from sparsed._options import SolverOptions, Storage, check_names, setup_fields, storage_fields, tolerance_fields
from sparsed._precision import check_columns, check_entries, check_factors, factor_fields, number_fields, store
from sparsed._precondition import as_linear_operator
from sparsed._resident import Resident
from sparsed._restarts import repeated
from sparsed._schema import FORMULAS, NORMS, OPERATIONS, Fields
from sparsed._session import Session
from sparsed._system import Solver, System
from sparsed._upload import upload_entries, upload_part, values_of
from sparsed._values import new_values, update
from sparsed._vector import Vector, destination, scalar

if TYPE_CHECKING:
    from typing_extensions import Unpack

_NORM_WORDS: dict[object, str] = {"fro": "two", "frobenius": "two", 1: "one", math.inf: "infinity"}


class Operator(System):
    """What a Matrix and its transposes share. SciPy's iterative solvers take one as it is."""

    __array_ufunc__ = None  # so that an array on the left leaves the product to us

    def _system(self) -> tuple[Matrix, int]:
        raise NotImplementedError

    @property
    def shape(self) -> tuple[int, ...]:
        matrix, operation = self._system()
        return matrix._shape[::-1] if operation else matrix._shape

    @property
    def dtype(self) -> DType:
        return self._system()[0]._dtype

    @property
    def T(self) -> Operator:
        """The transpose, which follows the matrix's new values. The daemon forms it on first use, and keeps it."""
        return self._flipped(OPERATIONS["transpose"])

    @property
    def H(self) -> Operator:
        """The conjugate transpose, likewise."""
        return self._flipped(OPERATIONS["adjoint"])

    @overload
    def multiply(self, x: Vector, *, out: Vector | None = None, alpha: complex = 1, beta: complex = 0) -> Vector: ...
    @overload
    def multiply(self, x: ArrayLike, *, out: Array | None = None, alpha: complex = 1, beta: complex = 0) -> Array: ...
    @overload
    def multiply(self, x: ArrayLike, *, out: Vector, alpha: complex = 1, beta: complex = 0) -> Vector: ...
    @repeated
    def multiply(self, x: ArrayLike, *, out: Operand | None = None, alpha: complex = 1, beta: complex = 0) -> Operand:
        """out = alpha A x + beta out, in the matrix's precision. The result is a Vector if x is one."""
        matrix, operation = self._system()
        dense = operand(x, self.shape[1], self.dtype, "x")
        factors = factor_fields(alpha, beta, self.dtype)
        if beta != 0 and out is None:
            raise InvalidError("beta needs out, whose values it multiplies")
        if not isinstance(dense, Vector) and loses_imaginary_part(dense.dtype, self.dtype):
            return cast(Array, native(self._multiply_complex(dense, out, alpha, beta)))
        y = result_for(dense, (self.shape[0], *dense.shape[1:]), self.dtype, out)
        if beta != 0 and not isinstance(y, Vector):
            check_columns(y, self.dtype, "out")
        call = Call(matrix)
        fields = {"x": call.input(dense), **factors}
        fields["y"], fields["y_in"] = call.output(y, is_read=beta != 0)
        call.tell("multiply", matrix=matrix._handle, operation=operation, **fields)
        return cast(Operand, native(y))

    def matvec(self, x: ArrayLike) -> Array:
        """A x, under SciPy's name."""
        return cast(Array, native(as_array(self.multiply(x))))

    def rmatvec(self, x: ArrayLike) -> Array:
        """Aᴴ x, under SciPy's name."""
        if self._system()[1] == OPERATIONS["transpose"]:
            return self.T.matvec(native(numbers(x, "x")).conj()).conj()
        return self.H.matvec(x)

    matmat = matvec
    rmatmat = rmatvec

    def as_linear_operator(self) -> Any:
        """A scipy.sparse.linalg.LinearOperator whose products, blocks included, run in the daemon."""
        from scipy.sparse.linalg import LinearOperator

        products = {"matvec": self.matvec, "rmatvec": self.rmatvec, "matmat": self.matmat, "rmatmat": self.rmatmat}
        return LinearOperator(self.shape, dtype=self.dtype, **products)

    @repeated
    def solver(self, **options: Unpack[SolverOptions]) -> Solver:
        """Fixes the options of later solves. Plain solves reuse their set-up too; a Solver can also be named."""
        check_names(options, SolverOptions)
        matrix, operation = self._system()
        call = Call(matrix)
        setup = setup_fields(call, self.shape[1], operation, options)
        result = call.ask(
            "solver_create", makes=True, matrix=matrix._handle, options=setup, tolerances=tolerance_fields(options)
        )
        solver = Solver(matrix._session, result.handle, self.shape, self.dtype, owned=True)
        solver._matrix = matrix
        return solver

    def preconditioner(self, name: str | None = None, /, **options: Unpack[SolverOptions]) -> Any:
        """Sets a preconditioner up, and gives it as a scipy.sparse.linalg.LinearOperator: roughly the inverse.

        `name` is short for the option `preconditioner`. Without either, it is the one that a solve would try first.
        """
        if name is not None:
            options["preconditioner"] = name
        matrix, operation = self._system()
        return as_linear_operator(matrix.solver(**options), operation)

    def copy(self, *, out: Matrix | None = None, **storage: Unpack[Storage]) -> Matrix:
        """A matrix of its own with these entries. So `A.T.copy()` no longer follows A."""
        matrix, operation = self._system()
        return matrix._combine("copy", None, out, storage, operation=operation)

    def product(self, other: Any, *, out: Matrix | None = None, **storage: Unpack[Storage]) -> Matrix:
        """A B. `out` is an earlier result to overwrite, whose symbolic phase is reused if only values have changed."""
        return self._formed()._combine("product", other, out, storage)

    def galerkin(self, p: Any, *, out: Matrix | None = None, **storage: Unpack[Storage]) -> Matrix:
        """Pᵀ A P, with `out` as for product()."""
        return self._formed()._combine("galerkin", p, out, storage)

    def add(
        self,
        other: Any,
        alpha: complex = 1,
        beta: complex = 1,
        *,
        out: Matrix | None = None,
        **storage: Unpack[Storage],
    ) -> Matrix:
        """alpha A + beta B, with `out` as for product()."""
        b = self._beside(other)
        factors = factor_fields(alpha, beta, np.result_type(self.dtype, b.dtype))
        return self._formed()._combine("sum", b, out, storage, **factors)

    @overload
    def __matmul__(self, other: Operator) -> Matrix: ...
    @overload
    def __matmul__(self, other: Vector) -> Vector: ...
    @overload
    def __matmul__(self, other: ArrayLike) -> Array: ...
    def __matmul__(self, other: Any) -> Any:
        is_matrix = isinstance(other, Operator) or (is_sparse(other) and len(other.shape) == 2)
        return self.product(other) if is_matrix else self.multiply(other)

    def __rmatmul__(self, other: Any) -> Any:
        if is_sparse(other) and len(other.shape) == 2:
            return self._beside(other).product(self)
        if isinstance(other, Vector) and other.ndim == 1:
            return self.T.multiply(other)
        left = native(numbers(other, "the left operand").T)
        if self._system()[1] == OPERATIONS["adjoint"]:
            return native(as_array(self.H.matvec(left.conj()).conj()).T)
        return native(as_array(self.T.matvec(left)).T)

    def __add__(self, other: Any) -> Matrix:
        return self.add(other)

    def __sub__(self, other: Any) -> Matrix:
        return self.add(other, 1, -1)

    __radd__ = __add__

    def __rsub__(self, other: Any) -> Matrix:
        return self.add(other, -1, 1)

    def __mul__(self, factor: complex) -> Matrix:
        alpha = scalar(factor)
        return self.copy().scale(alpha)

    __rmul__ = __mul__

    def __truediv__(self, divisor: complex) -> Matrix:
        return self * (1 / scalar(divisor))

    def __neg__(self) -> Matrix:
        return self * -1

    def _flipped(self, wanted: int) -> Operator:
        matrix, operation = self._system()
        if operation == wanted or (operation and matrix.dtype.kind != "c"):
            return matrix
        return _Transposed(self._formed(), wanted)

    def _formed(self) -> Matrix:
        matrix, operation = self._system()
        return self.copy() if operation else matrix

    def _entries(self) -> tuple[Array, Array, Array]:
        return self._formed().read()

    def _beside(self, other: Any) -> Matrix:
        """Another operand as a matrix in the same daemon."""
        if isinstance(other, Operator):
            return other._formed()
        return Matrix._upload(self._system()[0]._session, *entries_of(other), None, {}, lasting=False)

    def _multiply_complex(self, x: Array, out: Operand | None, alpha: complex, beta: complex) -> Array:
        """A real matrix takes the real and imaginary parts as columns of their own."""
        y = destination(out, (self.shape[0], *x.shape[1:]), complex_type(self.dtype), beside=x)
        product = alpha * native(join_complex(as_array(self.multiply(split_complex(x, self.dtype)))).reshape(y.shape))
        store(as_array(product + beta * native(y) if beta != 0 else product), y)
        return y


class _Transposed(Operator):
    def __init__(self, matrix: Matrix, operation: int) -> None:
        self._parts = matrix, operation

    def _system(self) -> tuple[Matrix, int]:
        return self._parts

    def __repr__(self) -> str:
        matrix, operation = self._parts
        return f"{matrix!r}.{'T' if operation == OPERATIONS['transpose'] else 'H'}"


class Matrix(Resident, Operator):
    """A sparse matrix in the daemon. The methods that change it in place return it."""

    @classmethod
    @repeated
    def _upload(
        cls,
        session: Session,
        shape: Any,
        pattern: Pattern,
        given: Any,
        dtype: DTypeLike | None,
        storage: Storage,
        *,
        lasting: bool = True,
    ) -> Matrix:
        """Only a lasting matrix can be updated, so only that pays for a fingerprint."""
        values = values_of(given)
        held = scalar_type(values.dtype if dtype is None else dtype)
        if not isinstance(values, Resident):
            check_entries(pattern, values, held)
        fields = {"shape": shape_fields(shape, held, storage), "fingerprint": pattern.fingerprint() if lasting else 0}
        handle = upload_entries(session, pattern, values, held, **fields)
        return cls(session, handle, (int(shape[0]), int(shape[1])), held, owned=True)

    def _system(self) -> tuple[Matrix, int]:
        return self, OPERATIONS["none"]

    @property
    def nnz(self) -> int:
        return self.describe().nnz

    @repeated
    def update(self, values: Any, *, add: bool = False, part: int = 0) -> Matrix:
        """New values for the entries of one part, or values to add.

        An array or a Vector has them in the order in which the entries were first sent. A matrix is matched by row and
        column: what it lacks is zero, and an entry outside the pattern is refused. On a GPU the bare array is quicker.
        """
        update(self, new_values(self, values, part, add=add), part, add=add)
        return self

    @repeated
    def extend(self, part: int, rows: ArrayLike, cols: ArrayLike, values: ArrayLike, *, base: int = 0) -> Matrix:
        """Adds COO entries under an unused part number. They may grow the pattern."""
        upload_part(self, part, coo_pattern(rows, cols, base), values)
        return self

    def drop_plan(self) -> Matrix:
        """Frees the memory that update() needs."""
        self._tell("drop_plan", handle=self._handle)
        return self

    def convert(self, **storage: Unpack[Storage]) -> Matrix:
        """Changes how the matrix is held."""
        self._tell("convert", matrix=self._handle, storage=storage_fields(storage) or {})
        return self

    @repeated
    def scale(self, alpha: complex = 1, *, left: ArrayLike | None = None, right: ArrayLike | None = None) -> Matrix:
        """A = alpha diag(left) A diag(right)."""
        call = Call(self)
        fields: Fields = {"alpha": number_fields(alpha, self.dtype, "alpha")}
        for name, side, length in zip(("left", "right"), (left, right), self.shape):
            factors = None if side is None else operand(side, length, self.dtype, name)
            if factors is not None and not isinstance(factors, Vector):
                check_factors(factors, self.dtype, name)
            fields[name] = call.input(factors)
        call.tell("scale", matrix=self._handle, **fields)
        return self

    def shift(self, alpha: complex) -> Matrix:
        """A = A + alpha I."""
        self._tell("shift", matrix=self._handle, alpha=number_fields(alpha, self.dtype, "the shift"))
        return self

    @repeated
    def zero_rows(self, rows: ArrayLike, diagonal: complex = 0) -> Matrix:
        """The rows, given by index or as a mask, become `diagonal` times those of I. No index is negative."""
        given = np.asarray(as_array(rows))
        if given.dtype == bool and given.shape != self.shape[:1]:
            raise InvalidError(f"the mask has shape {given.shape}, but the matrix has {self.shape[0]} rows")
        array = indices(np.flatnonzero(given) if given.dtype == bool else given, "the rows")
        if array.size and array.min() < 0:
            raise InvalidError(f"row {array.min()} is negative; rows count from 0, and the last is {self.shape[0] - 1}")
        number = number_fields(diagonal, self.dtype, "the diagonal")
        message, dtype = Message(), index_type(array)
        lists = [self._session.source(message, piece, dtype) for _, piece in self._session.pieces(array, dtype)]
        self._session.send(message.add("zero_rows", matrix=self._handle, rows=lists, diagonal=number))
        return self

    @overload
    def diagonal(self, *, out: Array | None = None) -> Array: ...
    @overload
    def diagonal(self, *, out: Vector) -> Vector: ...
    @repeated
    def diagonal(self, *, out: Operand | None = None) -> Operand:
        diagonal = out if isinstance(out, Vector) else destination(out, (min(self.shape),), self.dtype)
        call = Call(self)
        call.tell("diagonal", matrix=self._handle, diagonal=call.output(diagonal)[0])
        return cast(Operand, native(diagonal))

    def norm(self, ord: str | float = "fro") -> float:
        """The Frobenius norm, or with 1 or numpy.inf the largest sum over a column or a row."""
        if ord not in _NORM_WORDS:
            raise InvalidError(f'{ord!r} is no norm of a sparse matrix; choose from "fro", 1 and numpy.inf')
        return float(self._session.ask("norm", handle=self._handle, which=NORMS[_NORM_WORDS[ord]]).numbers[0].re)

    @repeated
    def read(self, first_row: int = 0, rows: int | None = None) -> tuple[Array, Array, Array]:
        """The row indices, column indices and values in a range of rows, sorted by row and then by column."""
        fields = {"handle": self._handle, "first_row": first_row, "rows": -1 if rows is None else rows}
        return self._read(fields, ship=self._session.shipper.is_possible)

    def _read(self, fields: Fields, *, ship: bool) -> tuple[Array, Array, Array]:
        message = Message(makes=True).add("matrix_read", ship=ship, **fields)
        result = self._session.send(message)
        try:
            arrays = [np.empty(result.rows.entries, dtype) for dtype in (I64, I64, self.dtype)]
            if ship and result.HasField("shipment"):
                has_passed = self._session.shipper.fetch(result.shipment, [(array, array.dtype) for array in arrays])
                return (arrays[0], arrays[1], arrays[2]) if has_passed else self._read(fields, ship=False)
            first = 0
            while True:
                count = result.arrays[0].count if result.arrays else 0
                for position, array in enumerate(arrays if count else ()):
                    array[first : first + count] = message.array(position, count)
                first += count
                if not result.handle:
                    return arrays[0], arrays[1], arrays[2]
                message = Message(makes=True).add("matrix_read", handle=result.handle)
                result = self._session.send(message)
        finally:
            if result.handle:
                self._session.link.discard("destroy", handle=result.handle)

    def to_scipy(self, first_row: int = 0, rows: int | None = None) -> Any:
        """The matrix, or a range of its rows, as a scipy.sparse.csr_array."""
        from scipy.sparse import csr_array

        row_indices, col_indices, values = self.read(first_row, rows)
        count = self.shape[0] - first_row if rows is None or rows < 0 else rows
        offsets = np.searchsorted(row_indices, np.arange(first_row, first_row + count + 1))
        index = np.int32 if max(len(values), *self.shape) <= np.iinfo(np.int32).max else np.int64
        return csr_array((values, col_indices.astype(index, copy=False), offsets.astype(index)), (count, self.shape[1]))

    def diagnose(self) -> dict[str, Any]:
        """What `auto` sees in the matrix, and what it would try first."""
        return dict(json.loads(self._session.ask("diagnose", handle=self._handle).text))

    def share(self, tenant: str = "*", *, allowed: bool = True) -> Matrix:
        """Lets a tenant, or everyone, read this named matrix and solve with it; or takes that back."""
        if warning := self._session.ask("share", matrix=self._handle, tenant=tenant, withdraw=not allowed).text:
            warnings.warn(warning, RuntimeWarning, stacklevel=2)
        return self

    def _pattern_as_sent(self) -> Pattern | None:
        """The daemon gives entries sorted, so their fingerprint is matched against CSR's order and CSC's."""
        info = self._session.ask("describe", handle=self._handle).objects[0]
        if info.parts != 1 or info.entries != info.nnz:
            return None
        rows, cols, _ = self.read()
        if Pattern(rows, cols).fingerprint() != info.fingerprint:
            by_column = np.argsort(cols, kind="stable")
            rows, cols = rows[by_column], cols[by_column]
        return pattern if (pattern := Pattern(rows, cols)).fingerprint() == info.fingerprint else None

    def _combine(self, formula: str, other: Any, out: Matrix | None, storage: Storage, **fields: Any) -> Matrix:
        b = None if formula == "copy" else self._beside(other)
        fields.update(a=self._handle, b=b and b._handle, reuse=out and out._handle)
        fields.update(formula=FORMULAS[formula], storage=storage_fields(storage))
        result = self._session.ask("combine", makes=out is None, **fields)
        combined = Matrix._of_handle(self._session, result.handle, owned=out is None)
        if out is None:
            return combined
        out._shape, out._dtype = combined.shape, combined.dtype
        return out


def shape_fields(shape: Any, dtype: DType, storage: Storage) -> Fields:
    if len(shape) != 2:
        raise InvalidError(f"a matrix's shape is (rows, columns), not {shape}")
    return {"type": TYPE_NUMBERS[dtype], "rows": shape[0], "cols": shape[1], "storage": storage_fields(storage)}
