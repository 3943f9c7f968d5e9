"""Solving, which a matrix, its transposes and a solver all offer."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from sparsed._arrays import Array, complex_type, loses_imaginary_part, split_complex
from sparsed._call import Call, Operand, operand, result_for
from sparsed._entries import Pattern
from sparsed._errors import InvalidError, SolveWarning, in_keywords
from sparsed._job import Job
from sparsed._options import SolveOptions, check_names, explicit, setup_fields, tolerance_fields
from sparsed._records import Report, job_info_of
from sparsed._resident import Resident
from sparsed._schema import Fields
from sparsed._values import ByPosition, new_values, uploaded_for_solve
from sparsed._vector import Vector, destination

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
        """
        job = self._submit(b, out, (values, part), options, {})
        try:
            job._wait(None, with_progress=True)
        except BaseException:
            job._release()
            raise
        x = job.result()
        if job.report is not None and job.report.warning:
            warnings.warn(in_keywords(job.report.warning), SolveWarning, stacklevel=2)
        return (x, job.report) if report else x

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
        job = self._submit(b, out, (values, part), options, {"detached": detached, "key": key})
        job._session.watcher.add(job)
        return job

    def _submit(
        self, given: ArrayLike, out: Operand | None, own: tuple[Any, int], options: SolveOptions, submit: Fields
    ) -> Job[Any]:
        check_names(options, SolveOptions)
        subject, operation = self._system()
        rows, unknowns = subject.shape[::-1] if operation else subject.shape
        b = operand(given, rows, subject.dtype, "b")
        b, x, guess, split = _operands(subject, b, unknowns, out, options.get("guess"))
        tolerances = tolerance_fields(options, overriding=isinstance(subject, Solver))
        if split and tolerances["atol"]:
            tolerances["atol"] /= 2**0.5
        call = Call(subject)
        with _own_values(call, subject, *own) as values:
            result = call.ask(
                "solve",
                makes=not any(submit.values()),
                handle=subject._handle,
                options=setup_fields(call, unknowns, operation, options),
                tolerances=tolerances,
                b=call.input(b),
                guess=call.input(guess),
                x=call.input(x) if isinstance(x, Vector) else None,
                values=values,
                deadline=explicit(options.get("deadline")),
                submit=submit,
            )
        info = job_info_of(result.jobs[0])
        return Job(subject._session, info, x, options.get("progress"), split=split)


@contextlib.contextmanager
def _own_values(call: Call, subject: Resident, given: Any, part: int) -> Iterator[Fields | None]:
    """The protocol's SolveValues, which hold for the block."""
    new = None if given is None else new_values(subject, given, part)
    if isinstance(new, ByPosition):
        with uploaded_for_solve(subject, new, part) as upload:
            yield {"upload": upload}
    else:
        yield new and {"values": call.input(cast(Operand, new.values)), "part": part}


class _Operands(NamedTuple):
    b: Operand
    x: Operand
    guess: Operand | None
    split: bool


def _operands(subject: Resident, b: Operand, unknowns: int, out: Operand | None, start: ArrayLike | None) -> _Operands:
    """A real matrix takes the real and imaginary parts of a complex b as columns of their own."""
    guess = None if start is None else operand(start, unknowns, subject.dtype, "the guess")
    if guess is not None and guess.size * b.shape[0] != b.size * unknowns:
        raise InvalidError(f"the guess has shape {guess.shape}, but b has shape {b.shape}")
    if isinstance(b, Vector) or not loses_imaginary_part(b.dtype, subject.dtype):
        return _Operands(b, result_for(b, unknowns, subject.dtype, out), guess, False)
    x = destination(out, (unknowns, *b.shape[1:]), complex_type(subject.dtype))
    guess = None if guess is None else split_complex(np.asarray(guess), subject.dtype)
    return _Operands(split_complex(b, subject.dtype), x, guess, True)


class Solver(Resident, System):
    """A matrix with options, which can be named and saved. It follows the matrix's new values.

    Its solves take values, tolerances, a guess, a deadline and a progress callback.
    """

    _matrix: Resident | None = None  # keeps an unnamed matrix alive

    def _system(self) -> tuple[Resident, int]:
        return self, 0

    def _pattern_as_sent(self) -> Pattern | None:
        return self._matrix._pattern_as_sent() if self._matrix else None
