"""Checks arrays, and cuts them into the little-endian, column-major pieces that travel.

Inside the package an Array may also be a GpuArray, which stands in for NumPy's.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sparsed._errors import InvalidError, UnsupportedError
from sparsed._gpu_arrays import GpuArray, adapted, is_tensor
from sparsed._schema import TYPES

Array = NDArray[Any]
DType = np.dtype[Any]

F32, F64, C64, C128, I32, I64 = (np.dtype(code) for code in ("<f4", "<f8", "<c8", "<c16", "<i4", "<i8"))
_BY_WORD: dict[str, DType] = {"f32": F32, "f64": F64, "c64": C64, "c128": C128, "i32": I32, "i64": I64}
_BY_NUMBER = {TYPES[word]: dtype for word, dtype in _BY_WORD.items()}
_TURNED_ROWS = 256
TYPE_NUMBERS = {dtype: number for number, dtype in _BY_NUMBER.items()}


def dtype_of(number: int) -> DType:
    if number not in _BY_NUMBER:
        raise UnsupportedError(f"the daemon uses scalar type {number}, which this package is too old to know")
    return _BY_NUMBER[number]


def scalar_type(dtype: DTypeLike) -> DType:
    """The daemon's nearest scalar type. It also takes the daemon's own words, such as "c64"."""
    given = _BY_WORD[dtype] if isinstance(dtype, str) and dtype in _BY_WORD else np.dtype(dtype)
    if given.kind == "c":
        return C64 if given.itemsize <= 8 else C128
    if given.kind not in "biuf":
        raise InvalidError(f"{given} is not a type of numbers")
    return F32 if given.kind == "f" and given.itemsize <= 4 else F64


def is_sparse(value: Any) -> bool:
    """Whether this is a sparse matrix of SciPy, CuPy or PyTorch, found without importing them."""
    if is_tensor(value):
        return "sparse" in str(value.layout)
    return hasattr(value, "tocsr") and hasattr(value, "format")


def as_array(value: Any) -> Array:
    """An array on a GPU stays there."""
    given = adapted(value)
    return cast(Array, given) if isinstance(given, GpuArray) else np.asarray(given)


def empty_beside(other: object, shape: tuple[int, ...], dtype: DType) -> Array:
    """A column-major array: on the GPU if `other` is."""
    return cast(Array, other.empty(shape, dtype)) if isinstance(other, GpuArray) else np.empty(shape, dtype, order="F")


def numbers(value: Any, what: str) -> Array:
    """The value as an array of one or two dimensions. An array is not copied."""
    if np.ma.is_masked(value):
        raise InvalidError(f"{what} has masked elements; fill them first")
    if is_sparse(value):
        value = value.to_dense() if is_tensor(value) else value.toarray()
    array = as_array(value)
    if array.dtype.kind not in "biufc":
        raise InvalidError(f"{what} must hold numbers, not {array.dtype}")
    if array.ndim not in (1, 2):
        raise InvalidError(f"{what} must have one or two dimensions, not {array.ndim}")
    return array


def indices(value: Any, what: str) -> Array:
    """The value as integers in one dimension."""
    array = as_array(value)
    if array.ndim != 1:
        raise InvalidError(f"{what} must have one dimension, not {array.ndim}")
    if array.dtype.kind not in "iu" and array.size:
        raise InvalidError(f"{what} must be integers, not {array.dtype}")
    if array.dtype.kind == "u" and array.itemsize == 8 and array.size and int(array.max(0)) >= 2**63:
        raise InvalidError(f"{what} hold {array.max(0)}, which is out of range")
    return array


def index_type(array: Array) -> DType:
    return I32 if np.can_cast(array.dtype, I32) else I64


def loses_imaginary_part(given: DType, wanted: DType) -> bool:
    return given.kind == "c" and wanted.kind != "c"


def check_keeps_imaginary_part(given: DType, wanted: DType) -> None:
    if loses_imaginary_part(given, wanted):
        raise InvalidError(f"complex values do not fit the real type {wanted}")


def columns_of(shape: tuple[int, ...]) -> int:
    return shape[1] if len(shape) == 2 else 1


def _by_column(array: Array, dtype: DType) -> Array:
    """Rows are turned a few at a time, so that they stay in the cache."""
    if (
        array.ndim == 1
        or len(array) <= _TURNED_ROWS
        or abs(array.strides[0]) <= abs(array.strides[1])
        or len(array.T) < 8
    ):
        return np.ascontiguousarray(array.T, dtype)
    columns = np.empty(array.shape[::-1], dtype)
    for row in range(0, len(array), _TURNED_ROWS):
        columns[:, row : row + _TURNED_ROWS] = array[row : row + _TURNED_ROWS].T
    return columns


def packed(array: Array, dtype: DType) -> Array:
    """The elements in the order and type that travel: a view if the array already lies that way."""
    check_keeps_imaginary_part(array.dtype, dtype)
    try:
        with np.errstate(over="raise"):
            return _by_column(np.asarray(array), dtype).reshape(-1)
    except FloatingPointError:
        raise InvalidError(f"a value is too large for {dtype}") from None


def pieces(array: Array, limit: int) -> Iterator[tuple[int, Array]]:
    """Views of at most `limit` elements, column after column, each with the number of elements before it."""
    rows, columns = array.shape[0], columns_of(array.shape)
    if array.size <= limit:
        yield 0, array
    elif rows <= limit:
        step = limit // rows
        for column in range(0, columns, step):
            yield column * rows, array[:, column : column + step]
    else:
        for column, values in enumerate(array.T if array.ndim == 2 else [array]):
            for row in range(0, rows, limit):
                yield column * rows + row, values[row : row + limit]


def split_complex(array: Array, dtype: DType) -> Array:
    """The real parts of k complex columns and then their imaginary parts, as 2k real columns."""
    columns = columns_of(array.shape)
    block = array.reshape(len(array), columns)
    parts = empty_beside(array, (len(array), 2 * columns), dtype)
    parts[:, :columns], parts[:, columns:] = block.real, block.imag
    return parts


def join_complex(parts: Array) -> Array:
    """Undoes split_complex(), into k complex columns."""
    columns = parts.shape[1] // 2
    joined = empty_beside(parts, (len(parts), columns), complex_type(parts.dtype))
    joined.real[...], joined.imag[...] = parts[:, :columns], parts[:, columns:]
    return joined


def complex_type(dtype: DType) -> DType:
    return C64 if dtype in (F32, C64) else C128
