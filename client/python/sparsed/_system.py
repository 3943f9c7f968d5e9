"""Solving, which a matrix, its transposes and a solver all offer."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, Literal, overload

from numpy.typing import ArrayLike

from sparsed._arrays import Array
from sparsed._call import Operand
from sparsed._entries import Pattern
from sparsed._errors import SolveWarning, in_keywords
from sparsed._job import Job
from sparsed._options import SolveOptions
from sparsed._precondition import precondition
from sparsed._records import Report, report_of
from sparsed._resident import Resident
from sparsed._restarts import repeated
from sparsed._schema import OPERATIONS
from sparsed._solve import SolveRequest
from sparsed._vector import Vector

if TYPE_CHECKING:
    from typing_extensions import Unpack


class System:
    """Something that solves op(A) x = b."""

    def _system(self) -> tuple[Resident, int]:
        """The matrix or solver, and the operation."""
        raise NotImplementedError

    @overload
    def solve(
        self,
        b: Vector,
        *,
        out: Vector | None = None,
        report: Literal[False] = False,
        values: Any = None,
        part: int = 0,
        **options: Unpack[SolveOptions],
    ) -> Vector: ...
    @overload
    def solve(
        self,
        b: ArrayLike,
        *,
        out: Array | None = None,
        report: Literal[False] = False,
        values: Any = None,
        part: int = 0,
        **options: Unpack[SolveOptions],
    ) -> Array: ...
    @overload
    def solve(
        self,
        b: ArrayLike,
        *,
        out: Vector,
        report: Literal[False] = False,
        values: Any = None,
        part: int = 0,
        **options: Unpack[SolveOptions],
    ) -> Vector: ...
    @overload
    def solve(
        self,
        b: ArrayLike,
        *,
        out: Operand | None = None,
        report: Literal[True],
        values: Any = None,
        part: int = 0,
        **options: Unpack[SolveOptions],
    ) -> tuple[Any, Report]: ...
    @repeated
    def solve(
        self,
        b: ArrayLike,
        *,
        out: Operand | None = None,
        report: bool = False,
        values: Any = None,
        part: int = 0,
        **options: Unpack[SolveOptions],
    ) -> Any:
        """Solves for each column of b, and returns x, or (x, report). x is a Vector if b is one.

        A failed solve leaves `out` alone, and raises a SolveError that holds the best iterate. Ctrl-C ends the solve
        in the daemon too. With no options, the daemon picks the method and the preconditioner. With `values`, which
        are as for Matrix.update(), this solve uses them in place of the matrix's, and the matrix stays as it is.
        k columns of values are k systems, for one b or for a column of b each, and x then has k columns. A block of
        the matrix's own shape counts as a matrix. The values are those of A itself, in A.T.solve() too.
        """
        x, packed = SolveRequest(*self._system(), b, out, (values, part), options).run()
        if packed.warning:
            warnings.warn(in_keywords(packed.warning), SolveWarning, stacklevel=2)
        return (x, report_of(packed)) if report else x

    @repeated
    def submit(
        self,
        b: ArrayLike,
        *,
        out: Operand | None = None,
        detached: bool = False,
        key: str | None = None,
        values: Any = None,
        part: int = 0,
        **options: Unpack[SolveOptions],
    ) -> Job[Any]:
        """Like solve(), but returns once the daemon has accepted the job, with the values that A and b have now.

        A detached job outlives this client. While the tenant has a job with `key`, the same inputs give that job,
        and others are refused.
        """
        job = SolveRequest(*self._system(), b, out, (values, part), options).submit(detached=detached, key=key)
        job._session.watcher.add(job)
        return job


class Solver(Resident, System):
    """A matrix with options, which can be named and saved. It follows the matrix's new values.

    Its solves take values, tolerances, a guess, a deadline and a progress callback.
    """

    _has_tolerances = True
    _matrix: Resident | None = None  # keeps an unnamed matrix alive

    @repeated
    def precondition(self, r: ArrayLike, *, out: Operand | None = None, adjoint: bool = False) -> Any:
        """One application of the preconditioner, or of its adjoint, to each column: roughly the x of A x = r.

        `adjoint` needs a solver of A itself, not of A.T or A.H.
        """
        operation = OPERATIONS["adjoint" if adjoint else "none"]
        return precondition(self, operation, r, out)

    def _system(self) -> tuple[Resident, int]:
        return self, 0

    def _pattern_as_sent(self) -> Pattern | None:
        return self._matrix._pattern_as_sent() if self._matrix else None
