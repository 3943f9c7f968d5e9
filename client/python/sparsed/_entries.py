"""Takes the positions and values of a matrix from the forms in which users have them."""

from __future__ import annotations

import dataclasses
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, cast

import numpy as np

from sparsed._arrays import I32, I64, Array, as_array, indices, is_sparse, numbers, pieces
from sparsed._errors import InvalidError
from sparsed._gpu_arrays import GpuArray, is_tensor

_PIECE = 1 << 18


@dataclasses.dataclass(frozen=True, eq=False)
class Pattern:
    """With `csr`, `rows` holds row offsets. Without `cols`, every entry is in the first column."""

    rows: Array
    cols: Array | None
    csr: bool = False
    base: int = 0

    @property
    def entries(self) -> int:
        return len(self.rows if self.cols is None else self.cols)

    def fingerprint(self) -> int:
        """That of the protocol, which tells one order of entries from another, whatever form they have.

        Indices on a GPU would have to come to the host for it, so theirs is 0, which means none.
        """
        if isinstance(self.rows, GpuArray) or isinstance(self.cols, GpuArray):
            return 0
        rows = self._expanded_rows() if self.csr else self._from_zero(self.rows)
        cols = () if self.cols is None else self._from_zero(self.cols)
        return (_checksum(rows) << 32 | _checksum(cols)) or 1

    def positions(self) -> tuple[Array, Array]:
        """The row and the column of each entry, counted from `base`."""
        rows = np.asarray(self.rows)
        cols = np.zeros_like(rows) if self.cols is None else np.asarray(self.cols)
        if not self.csr:
            return rows, cols
        rows = np.searchsorted(rows, np.arange(self.base, self.base + self.entries), "right") - 1
        return rows + self.base, cols

    def _from_zero(self, array: Array) -> Iterator[Array]:
        return (piece.astype(I32) - self.base if self.base else piece for _, piece in pieces(array, _PIECE))

    def _expanded_rows(self) -> Iterator[Array]:
        """Wrong offsets, which the daemon will refuse, give some rows all the same."""
        for first in range(0, len(self.rows) - 1, _PIECE // 16):
            offsets = self.rows[first : first + _PIECE // 16 + 1].astype(I64) - self.base
            lengths = np.diff(np.maximum.accumulate(offsets.clip(0, self.entries)))
            yield np.repeat(np.arange(first, first + len(lengths)).astype(I32), lengths)


def _checksum(parts: Iterable[Array]) -> int:
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(np.ascontiguousarray(part, I32).data, checksum)
    return checksum


def coo_pattern(rows: Any, cols: Any, base: int) -> Pattern:
    row_indices = indices(rows, "the row indices")
    col_indices = None if cols is None else indices(cols, "the column indices")
    if col_indices is not None and len(row_indices) != len(col_indices):
        raise InvalidError(f"there are {len(row_indices)} row indices, but {len(col_indices)} column indices")
    return Pattern(row_indices, col_indices, base=base)


def csr_pattern(row_offsets: Any, cols: Any, rows: int, base: int) -> Pattern:
    offsets = indices(row_offsets, "the row offsets")
    if len(offsets) != rows + 1:
        raise InvalidError(f"{rows} rows need {rows + 1} row offsets, not {len(offsets)}")
    return Pattern(offsets, indices(cols, "the column indices"), csr=True, base=base)


def without_repeated_truths(pattern: Pattern, values: Array) -> Array:
    """The daemon sums duplicates, but True and True is True. So only the first True at each position is kept."""
    if values.dtype != bool:
        return values
    kept = np.asarray(values).copy()
    (true,) = np.nonzero(kept)
    rows, cols = (lines[true] for lines in pattern.positions())
    order = np.lexsort((cols, rows))
    repeats = (np.diff(rows[order]) == 0) & (np.diff(cols[order]) == 0)
    kept[true[order[1:][repeats]]] = False
    return kept


def _expanded(offsets: Array, count: int) -> Array:
    if isinstance(offsets, GpuArray):
        return cast(Array, offsets.expanded(count))
    return np.repeat(np.arange(len(offsets) - 1, dtype=offsets.dtype), np.diff(offsets))


def _nonzero_entries(dense: Array) -> tuple[Array, ...]:
    if isinstance(dense, GpuArray):
        return cast("tuple[Array, ...]", dense.nonzero_entries())
    rows, cols = np.nonzero(dense)
    return rows, cols, dense[rows, cols]


def _arrays_of(matrix: Any) -> tuple[str, Any, Any, Any]:
    """The format, which is coo, csr or csc; the row indices or the offsets; the other indices; and the values."""
    if is_tensor(matrix):
        return tensor_arrays(matrix)
    if matrix.format == "coo":
        return "coo", matrix.row, matrix.col, matrix.data
    matrix = matrix if matrix.format in ("csr", "csc") else matrix.tocsr()
    return matrix.format, matrix.indptr, matrix.indices[: matrix.nnz], matrix.data[: matrix.nnz]


def tensor_arrays(matrix: Any) -> tuple[str, Any, Any, Any]:
    """The same for a sparse tensor. The values keep their gradient, for which PyTorch must first sum duplicates."""
    layout = str(matrix.layout).removeprefix("torch.sparse_")
    if matrix.dense_dim():
        raise InvalidError("a sparse tensor with a dense dimension is no sparse matrix; convert it")
    if layout == "csr":
        return layout, matrix.crow_indices(), matrix.col_indices(), matrix.values()
    if layout == "csc":
        return layout, matrix.ccol_indices(), matrix.row_indices(), matrix.values()
    matrix = matrix if layout == "coo" else matrix.to_sparse()
    if not matrix.requires_grad:
        return "coo", matrix._indices()[0], matrix._indices()[1], matrix._values()
    matrix = matrix.coalesce()
    return "coo", matrix.indices()[0], matrix.indices()[1], matrix.values()


def entries_of(matrix: Any, *, allow_csr: bool = True) -> tuple[tuple[int, int], Pattern, Array]:
    """The shape, pattern and values of a sparse matrix, of one in the daemon, or of a dense one's nonzeros.

    CSR, CSC and COO keep the order of their `data`, and the matrix is never changed.
    """
    if hasattr(matrix, "_entries"):
        rows, cols, values = matrix._entries()
        return matrix.shape, Pattern(rows, cols), values
    matrix = matrix if is_sparse(matrix) else numbers(matrix, "the matrix")
    if len(matrix.shape) != 2:
        raise InvalidError(f"a matrix has two dimensions, not {len(matrix.shape)}")
    shape = matrix.shape[0], matrix.shape[1]
    if not is_sparse(matrix):
        rows, cols, values = _nonzero_entries(matrix)
        return shape, Pattern(rows, cols), values
    form, *arrays = _arrays_of(matrix)
    major, minor, values = map(as_array, arrays)
    if form == "coo" or (form == "csr" and allow_csr):
        return shape, Pattern(major, minor, csr=form == "csr"), values
    lines = _expanded(major, len(minor))
    return shape, Pattern(lines, minor) if form == "csr" else Pattern(minor, lines), values
