"""Refuses data whose meaning a narrower type would lose.

Below a type's smallest normal number, a value loses digits and then becomes zero. Beside a normal value, that loss is
no more than the rounding of the larger one. So values are judged in the groups that share a unit, by the largest of
each: a column of a vector, and a row or a column of a matrix.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from sparsed._arrays import Array, DType, pieces
from sparsed._entries import Pattern
from sparsed._errors import InvalidError
from sparsed._gpu_arrays import GpuArray
from sparsed._schema import Fields

_PIECE = 1 << 18


def narrows(given: DType, wanted: DType) -> bool:
    return given.kind in "fc" and bool(np.finfo(given).tiny < np.finfo(wanted).tiny)


def _parts(array: Array) -> tuple[Array, ...]:
    return (array.real, array.imag) if array.dtype.kind == "c" else (array,)


def _sizes(array: Array) -> Array:
    return np.asarray(np.max([abs(part) for part in _parts(np.asarray(array))], axis=0))


def _faint(sizes: Array, dtype: DType) -> Array:
    return np.asarray((sizes > 0) & (sizes < np.finfo(dtype).tiny))


def _misfit(what: str, dtype: DType, size: Any) -> InvalidError:
    text = np.format_float_scientific(size, 2, trim="-")
    cause = f"{text} is too large for {dtype}" if size > 1 else f"at {text} or less, it would vanish"
    return InvalidError(f"{what} does not fit the type {dtype}: {cause}. Change its units, or use a wider type")


def check_columns(array: Array, dtype: DType, what: str) -> None:
    """Copies nothing. NaN and Inf are left for the daemon to judge."""
    if not narrows(array.dtype, dtype) or not array.size:
        return
    largest = np.max([(part.max(axis=0), -part.min(axis=0)) for part in _parts(array)], axis=(0, 1)).reshape(-1)
    misfits = _faint(largest, dtype) | (np.isfinite(largest) & (largest > np.finfo(dtype).max))
    if misfits.any():
        column = int(misfits.argmax())
        raise _misfit(f"column {column} of {what}" if len(largest) > 1 else what, dtype, largest[column])


def check_factors(factors: Array, dtype: DType, what: str) -> None:
    """Each one sets the unit of a row or a column, so none may vanish."""
    if has_faint(factors, dtype):
        sizes = _sizes(factors).reshape(-1)
        first = int(_faint(sizes, dtype).argmax())
        raise _misfit(f"element {first} of {what}", dtype, sizes[first])


def has_faint(array: Array, dtype: DType) -> bool:
    """Whether any value would lose its digits."""
    if isinstance(array, GpuArray):
        return narrows(array.dtype, dtype) and array.has_nonzero_below(float(np.finfo(dtype).tiny))
    return narrows(array.dtype, dtype) and any(_faint(_sizes(part), dtype).any() for _, part in pieces(array, _PIECE))


def check_entries(pattern: Pattern, values: Array, dtype: DType) -> None:
    """For all the entries of a matrix: no row and no column may vanish."""
    check_columns(values, dtype, "the matrix")
    if len(values) != pattern.entries or not has_faint(values, dtype):
        return
    rows, cols = pattern.positions()
    sizes = np.where((rows >= 0) & (cols >= 0), _sizes(values), 0)
    faint, normal = _faint(sizes, dtype), sizes >= np.finfo(dtype).tiny
    for word, lines in (("row", rows), ("column", cols)):
        lost = lines[faint][~np.isin(lines[faint], lines[normal])]
        if lost.size:
            raise _misfit(f"{word} {lost[0]} of the matrix", dtype, sizes[lines == lost[0]].max())


def check_number(value: Any, dtype: DType, what: str) -> None:
    check_columns(np.array([float(value) if isinstance(value, int) else value]), dtype, what)


def number_fields(value: complex, dtype: DType, what: str) -> Fields:
    """A scalar in the protocol's form, for the daemon to apply in `dtype`."""
    check_number(value, dtype, what)
    return {"re": value.real, "im": value.imag}


def factor_fields(alpha: complex, beta: complex, dtype: DType) -> Fields:
    return {"alpha": number_fields(alpha, dtype, "alpha"), "beta": number_fields(beta, dtype, "beta")}


def store(result: Array, out: Array) -> None:
    """Copies a result into the user's array, which may have a narrower type."""
    check_columns(result, out.dtype, "the result")
    out[...] = result.reshape(out.shape)
