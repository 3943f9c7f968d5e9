"""Takes the positions and values of a matrix from the forms in which users have them."""

from __future__ import annotations

import dataclasses
import zlib
from typing import Any

import numpy as np

from sparsed._arrays import I32, Array, indices, is_sparse, numbers, pieces
from sparsed._errors import InvalidError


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
        """Tells one order of entries from another, whatever the width of the indices. Never zero."""
        sums = []
        for array in (self.rows, self.rows[:0] if self.cols is None else self.cols):
            checksum = self.csr + 2 * self.base
            for _, piece in pieces(array, 1 << 18):
                checksum = zlib.crc32(np.ascontiguousarray(piece, I32).data, checksum)
            sums.append(checksum)
        return (sums[0] << 32 | sums[1]) or 1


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


def _expanded(offsets: Array) -> Array:
    return np.repeat(np.arange(len(offsets) - 1, dtype=offsets.dtype), np.diff(offsets))


def entries_of(matrix: Any, *, allow_csr: bool = True) -> tuple[tuple[int, int], Pattern, Array]:
    """The shape, pattern and values of a SciPy matrix, or of a dense one's nonzeros.

    CSR, CSC and COO keep the order of their `data`, and the matrix is never changed.
    """
    matrix = matrix if is_sparse(matrix) else numbers(matrix, "the matrix")
    if len(matrix.shape) != 2:
        raise InvalidError(f"a matrix has two dimensions, not {len(matrix.shape)}")
    if not is_sparse(matrix):
        rows, cols = np.nonzero(matrix)
        return matrix.shape, Pattern(rows, cols), matrix[rows, cols]
    if matrix.format == "coo":
        return matrix.shape, Pattern(matrix.row, matrix.col), matrix.data
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    offsets, minor, values = matrix.indptr, matrix.indices[: matrix.nnz], matrix.data[: matrix.nnz]
    if matrix.format == "csc":
        return matrix.shape, Pattern(minor, _expanded(offsets)), values
    return matrix.shape, Pattern(offsets if allow_csr else _expanded(offsets), minor, csr=allow_csr), values
