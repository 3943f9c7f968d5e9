"""Vectors that stay in the daemon."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sparsed._arrays import F64, TYPE_NUMBERS, Array, DType, columns_of, empty_beside, numbers, packed, pieces
from sparsed._device_array import DeviceArray
from sparsed._errors import InvalidError
from sparsed._gpu_arrays import GpuArray, adapted, native
from sparsed._message import Message
from sparsed._precision import check_columns, check_number, factor_fields, narrows, number_fields, store
from sparsed._resident import Resident
from sparsed._restarts import repeated
from sparsed._session import Session
from sparsed._upload import ship, upload_vector
from sparsed._values import in_order, update


class Vector(Resident):
    """One column of shape (n,) or k of shape (n, k), in the daemon. `numpy.asarray(v)` reads it.

    Vectors add and subtract, and scalars multiply and divide them, without anything leaving the daemon.
    """

    __array_priority__ = 100  # so that a NumPy scalar on the left leaves the product to us

    @classmethod
    def _zeros(cls, session: Session, shape: tuple[int, ...], dtype: DType) -> Vector:
        _check_shape(shape)
        result = session.ask(
            "vector_create", makes=True, type=TYPE_NUMBERS[dtype], rows=shape[0], columns=columns_of(shape)
        )
        return cls(session, result.handle, shape, dtype, owned=True)

    @classmethod
    @repeated
    def _holding(cls, session: Session, array: Array, dtype: DType) -> Vector:
        _check_shape(array.shape)
        shape = {"type": TYPE_NUMBERS[dtype], "rows": len(array), "cols": columns_of(array.shape)}
        return cls(session, upload_vector(session, array, dtype, shape=shape), array.shape, dtype, owned=True)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @repeated
    def read(self, first: int = 0, count: int | None = None, *, out: Array | None = None) -> Array:
        """The whole vector in its shape; or `count` elements from `first` on, counted column after column."""
        whole = first == 0 and count is None
        count = self.size - first if count is None else count
        if not 0 <= first <= first + count <= self.size:
            raise InvalidError(f"elements {first} to {first + count} lie outside a vector of {self.size}")
        out = destination(out, self.shape if whole else (count,), self.dtype)
        if narrows(self.dtype, out.dtype):
            wide = self.read(first, None if whole else count, out=empty_beside(out, out.shape, self.dtype))
            store(adapted(wide), out)
        elif not self._fetch(out, first):
            self._session.exchange(self._reads(out, first))
        return cast(Array, native(out))

    @repeated
    def write(self, values: ArrayLike, first: int = 0) -> None:
        """Overwrites the elements from `first` on, counted column after column."""
        array = numbers(values, "the values")
        if array.ndim == 2 and len(array) != self.shape[0]:
            raise InvalidError(f"the values have {len(array)} rows, but the vector has {self.shape[0]}")
        if not 0 <= first <= self.size - array.size:
            raise InvalidError(f"elements {first} to {first + array.size} lie outside a vector of {self.size}")
        check_columns(array, self.dtype, "the array")
        if ship(self._session, self._handle, array, self.dtype, first=first, count=array.size):
            return
        if array.size > self._session.frame_count(self.dtype) and not self._session.buffers.can_carry(
            array, self.dtype
        ):
            if array.size == self.size:
                upload_vector(self._session, array, self.dtype, target=self._handle)
                return
            self._check_finite(array)
        self._session.exchange(self._writes(array, first))

    @repeated
    def update(self, values: ArrayLike | Vector, *, add: bool = False, part: int = 0) -> None:
        """Gives one part of an assembled vector new values, and makes the vector the sum of its parts again."""
        update(self, in_order(self, values, add=add), part, add=add)

    def fill(self, value: complex) -> None:
        self._tell("vector_fill", vector=self._handle, value=number_fields(value, self.dtype, "the value"))

    def copy(self, *, out: Vector | None = None) -> Vector:
        out = Vector._zeros(self._session, self.shape, self.dtype) if out is None else out
        self._tell("vector_copy", out, x=self._handle, y=out._handle)
        return out

    def axpby(self, alpha: complex, x: Vector, beta: complex = 1) -> Vector:
        """This vector becomes alpha x + beta times itself, and is returned."""
        scalars = factor_fields(alpha, beta, self.dtype)
        self._tell("axpby", x, x=_handle_of(x), y=self._handle, **scalars)
        return self

    def dot(self, other: Vector) -> Any:
        """The dot product, with this vector conjugated: a number, or an array of one for each column."""
        result = self._session.ask("dot", x=self._handle, y=_handle_of(other))
        return self._by_column([complex(n.re, n.im) if self.dtype.kind == "c" else n.re for n in result.numbers])

    def norm(self) -> Any:
        """The 2-norm: a number, or an array of one for each column."""
        return self._by_column([number.re for number in self._session.ask("norm", handle=self._handle).numbers])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise InvalidError("a Vector lives in the daemon, and cannot be read without a copy")
        return np.asarray(self.read(), dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __iadd__(self, other: Vector) -> Vector:
        return self.axpby(1, other)

    def __isub__(self, other: Vector) -> Vector:
        return self.axpby(-1, other)

    def __imul__(self, factor: complex) -> Vector:
        return self.axpby(scalar(factor), self, 0)

    def __itruediv__(self, divisor: complex) -> Vector:
        return self.axpby(1 / scalar(divisor), self, 0)

    def __add__(self, other: Vector) -> Vector:
        return self.copy().axpby(1, other)

    def __sub__(self, other: Vector) -> Vector:
        return self.copy().axpby(-1, other)

    def __mul__(self, factor: complex) -> Vector:
        return Vector._zeros(self._session, self.shape, self.dtype).axpby(scalar(factor), self, 0)

    __rmul__ = __mul__

    def __truediv__(self, divisor: complex) -> Vector:
        return self * (1 / scalar(divisor))

    def __neg__(self) -> Vector:
        return self * -1

    def _by_column(self, values: list[Any]) -> Any:
        return values[0] if self.ndim == 1 else np.array(values)

    def _check_finite(self, array: Array) -> None:
        """The daemon would refuse a bad piece only after it has taken the earlier ones."""
        for first, piece in pieces(array, self._session.frame_count(self.dtype)):
            finite = np.isfinite(packed(piece, self.dtype))
            if not finite.all():
                raise InvalidError(f"element {first + int(finite.argmin())} of the values is NaN or Inf")

    def _writes(self, array: Array, first: int) -> Iterator[Message]:
        for before, piece in self._session.pieces(array, self.dtype):
            message = Message()
            values = self._session.source(message, piece, self.dtype)
            yield message.add("vector_write", vector=self._handle, first=first + before, values=values)

    def _fetch(self, out: Array, first: int) -> bool:
        values = {"type": TYPE_NUMBERS[self.dtype], "count": out.size}
        return self._session.ships(out, self.dtype) and self._session.shipper.read(
            out, self.dtype, "vector_read", vector=self._handle, first=first, values=values
        )

    def _reads(self, out: Array, first: int) -> Iterator[Message]:
        for before, piece in self._session.pieces(out, self.dtype):
            message = Message()
            values = self._session.sink(message, piece, self.dtype)
            yield message.add("vector_read", vector=self._handle, first=first + before, values=values)


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) not in (1, 2) or columns_of(shape) < 1:
        raise InvalidError(f"a vector's shape is (rows,) or (rows, columns) with at least one column, not {shape}")


def _handle_of(vector: object) -> int:
    if not isinstance(vector, Vector):
        raise TypeError(f"expected a Vector, not {type(vector).__name__}; Client.vector() makes one")
    return vector._handle


def scalar(value: Any) -> complex:
    if not isinstance(value, (int, float, complex, np.number)):
        raise TypeError(f"expected a number, not {type(value).__name__}; the product of matrices and vectors is @")
    check_number(value, F64, "the number")
    return complex(value)


def destination(out: Any, shape: tuple[int, ...], dtype: DType, *, beside: object = None) -> Array:
    """The user's array for a result, once it is checked, or else a new one, on the GPU if `beside` is."""
    if out is None:
        return empty_beside(beside, shape, dtype)
    out = np.asarray(out) if isinstance(out, DeviceArray) else adapted(out)
    if not isinstance(out, GpuArray) and not (isinstance(out, np.ndarray) and out.flags.writeable):
        raise InvalidError("out must be an array of NumPy, CuPy or PyTorch that can be written")
    if out.shape != shape:
        raise InvalidError(f"out has shape {out.shape}, but the result has shape {shape}")
    if not np.can_cast(dtype, out.dtype, "same_kind"):
        raise InvalidError(f"out has dtype {out.dtype}, which cannot hold a result of {dtype}")
    return cast(Array, out)
