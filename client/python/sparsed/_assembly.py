"""A matrix or right-hand side that is put together from parts."""

from __future__ import annotations

from typing import Any, TypeVar

from numpy.typing import ArrayLike

from sparsed._entries import coo_pattern, entries_of
from sparsed._errors import InvalidError
from sparsed._matrix import Matrix
from sparsed._resident import Resident
from sparsed._restarts import repeated
from sparsed._upload import upload_part
from sparsed._vector import Vector

_Result = TypeVar("_Result", Matrix, Vector)


class Assembly(Resident):
    """Gathers parts, which any of the tenant's clients may add, each under a number of its choice.

    Committing sums them in the order of their numbers, and ends the assembly. Its name passes to the result.
    """

    @repeated
    def add(self, part: int, rows: ArrayLike, cols: ArrayLike | None, values: ArrayLike, *, base: int = 0) -> None:
        """Adds COO entries. With None for `cols`, they lie in the first column."""
        upload_part(self, part, coo_pattern(rows, cols, base), values)

    @repeated
    def add_matrix(self, part: int, matrix: Any) -> None:
        """Adds the entries of a SciPy matrix or a dense array of the assembly's shape."""
        shape, pattern, values = entries_of(matrix, allow_csr=False)
        if shape != self.shape:
            raise InvalidError(f"the part has shape {shape}, but the assembly has shape {self.shape}")
        upload_part(self, part, pattern, values)

    def commit(self) -> Matrix:
        return self._commit(Matrix)

    def commit_vector(self) -> Vector:
        return self._commit(Vector)

    def _commit(self, kind: type[_Result]) -> _Result:
        result = self._session.ask("assembly_commit", assembly=self._handle, vector=kind is Vector)
        return kind._of_handle(self._session, result.handle, owned=self._finalizer.detach() is not None)
