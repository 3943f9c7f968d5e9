"""Solving, which a matrix, its transposes and a solver all offer."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from sparsed._arrays import Array, complex_type, loses_imaginary_part, split_complex
from sparsed._call import Call, Dense, operand, result_for
from sparsed._errors import InvalidError, SolveWarning, in_keywords
from sparsed._job import Job
from sparsed._options import SolveOptions, check_names, explicit, setup_fields, tolerance_fields
from sparsed._records import Report, job_info_of
from sparsed._resident import Resident
from sparsed._schema import Fields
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
        self, b: Vector, *, out: Vector | None = None, report: Literal[False] = False, **options: Unpack[SolveOptions]
    ) -> Vector: ...
    @overload
    def solve(
        self, b: ArrayLike, *, out: Array | None = None, report: Literal[False] = False, **options: Unpack[SolveOptions]
    ) -> Array: ...
    @overload
    def solve(
        self, b: ArrayLike, *, out: Vector, report: Literal[False] = False, **options: Unpack[SolveOptions]
    ) -> Vector: ...
    @overload
    def solve(
        self, b: ArrayLike, *, out: Dense | None = None, report: Literal[True], **options: Unpack[SolveOptions]
    ) -> tuple[Any, Report]: ...
    def solve(
        self, b: ArrayLike, *, out: Dense | None = None, report: bool = False, **options: Unpack[SolveOptions]
    ) -> Any:
        """Solves for each column of b, and returns x, or (x, report). x is a Vector if b is one.

        If the true residual misses the tolerance, raises a SolveError that holds the best iterate. Ctrl-C ends the
        solve in the daemon too. With no options, the daemon picks the method and the preconditioner.
        """
        job = self._submit(b, out, options, {})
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
        out: Dense | None = None,
        detached: bool = False,
        key: str | None = None,
        **options: Unpack[SolveOptions],
    ) -> Job[Any]:
        """Like solve(), but returns once the daemon has accepted the job, with the values that A and b have now.

        A detached job outlives this client. While the tenant has a job with `key`, that one is returned instead.
        """
        job = self._submit(b, out, options, {"detached": detached, "key": key})
        job._session.watcher.add(job)
        return job

    def _submit(self, given: ArrayLike, out: Dense | None, options: SolveOptions, submit: Fields) -> Job[Any]:
        check_names(options, SolveOptions)
        subject, operation = self._system()
        rows, unknowns = subject.shape[::-1] if operation else subject.shape
        b, x, guess, split = _operands(subject, operand(given, rows, "b"), unknowns, out, options.get("guess"))
        tolerances = tolerance_fields(options)
        if split and tolerances["atol"]:
            tolerances["atol"] /= 2**0.5
        call = Call(subject)
        result = call.ask(
            "solve",
            makes=not any(submit.values()),
            handle=subject._handle,
            options=setup_fields(call, unknowns, operation, options),
            tolerances=tolerances,
            b=call.input(b),
            guess=call.input(guess),
            x=call.input(x) if isinstance(x, Vector) else None,
            deadline=explicit(options.get("deadline")),
            submit=submit,
        )
        info = job_info_of(result.jobs[0])
        if info.rows * info.columns != x.size * (1 + split) or info.dtype != subject.dtype:
            raise InvalidError(
                f"the key {info.key!r} belongs to job {info.job}, whose solution has another shape or type"
            )
        return Job(subject._session, info, x, options.get("progress"), split=split)


class _Operands(NamedTuple):
    b: Dense
    x: Dense
    guess: Dense | None
    split: bool


def _operands(subject: Resident, b: Dense, unknowns: int, out: Dense | None, start: ArrayLike | None) -> _Operands:
    """A real matrix takes the real and imaginary parts of a complex b as columns of their own."""
    guess = None if start is None else operand(start, unknowns, "the guess")
    if guess is not None and guess.size * b.shape[0] != b.size * unknowns:
        raise InvalidError(f"the guess has shape {guess.shape}, but b has shape {b.shape}")
    if isinstance(b, Vector) or not loses_imaginary_part(b.dtype, subject.dtype):
        return _Operands(b, result_for(b, unknowns, subject.dtype, out), guess, False)
    x = destination(out, (unknowns, *b.shape[1:]), complex_type(subject.dtype))
    guess = None if guess is None else split_complex(np.asarray(guess), subject.dtype)
    return _Operands(split_complex(b, subject.dtype), x, guess, True)


class Solver(Resident, System):
    """A matrix with options, which can be named and saved. It follows the matrix's new values.

    Its solves take tolerances, a guess, a deadline and a progress callback.
    """

    _matrix: Resident | None = None  # keeps an unnamed matrix alive

    def _system(self) -> tuple[Resident, int]:
        return self, 0
