"""One solve's operands, and the two ways to send them: in one round trip, or as a job."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from sparsed._arrays import as_array, columns_of, complex_type, empty_beside, loses_imaginary_part, split_complex
from sparsed._call import Call, Operand, operand, result_for
from sparsed._errors import InvalidError
from sparsed._gpu_arrays import native
from sparsed._job import Job
from sparsed._options import SolveOptions, check_names, explicit, setup_fields, tolerance_fields
from sparsed._precision import store
from sparsed._records import job_info_of
from sparsed._resident import Resident
from sparsed._schema import Fields
from sparsed._values import ByPosition, Sets, solve_values, uploaded_for_solve
from sparsed._vector import Vector, destination

_SMALL_BYTES = 1 << 20  # a larger request would hold too much of the session's window while it waits


class SolveRequest:
    def __init__(
        self,
        subject: Resident,
        operation: int,
        b: ArrayLike,
        out: Operand | None,
        own: tuple[Any, int],
        options: SolveOptions,
    ) -> None:
        """`own` is the solve's own values, or None, and their part."""
        check_names(options, SolveOptions)
        self._subject, self._operation, self._options, self._out = subject, operation, options, out
        rows, self._unknowns = subject.shape[::-1] if operation else subject.shape
        self._b = operand(b, rows, subject.dtype, "b")
        self._values, self._part = None if own[0] is None else solve_values(subject, *own), own[1]
        shape = (self._unknowns, *self._columns())
        start = options.get("guess")
        self._guess = None if start is None else operand(start, self._unknowns, subject.dtype, "the guess")
        if self._guess is not None and columns_of(self._guess.shape) != columns_of(shape):
            other = f"x has shape {shape}" if isinstance(self._values, Sets) else f"b has shape {self._b.shape}"
            raise InvalidError(f"the guess has shape {self._guess.shape}, but {other}")
        self._split = not isinstance(self._b, Vector) and loses_imaginary_part(self._b.dtype, subject.dtype)
        if self._split:
            self._x: Operand = destination(out, shape, complex_type(subject.dtype), beside=self._b)
            self._split_parts()
        else:
            self._x = result_for(self._b, shape, subject.dtype, out)

    def run(self) -> tuple[Operand, Any]:
        """Gives x and the packed report."""
        return self.ask() if self.is_small() else self.wait()

    def is_small(self) -> bool:
        """Whether ask() can serve."""
        given: list[Any] = [self._b, self._x, self._guess, self._values and self._values.values]
        given += [self._options.get(name) for name in ("null_space", "near_null", "coordinates", "fields")]
        x, dtype, buffers = self._x, self._subject.dtype, self._subject._session.buffers
        elements = sum(math.prod(np.shape(a)) for a in given if a is not None and not buffers.is_on_device(a))
        in_place = isinstance(x, Vector) or buffers.locate(x, dtype)
        plain = not (in_place or self._split or self._options.get("progress"))
        return plain and x.size > 0 and elements * dtype.itemsize <= _SMALL_BYTES

    def ask(self) -> tuple[Operand, Any]:
        """Gives x and the packed report. The best iterate of a failure never goes to the caller's `out`."""
        call, x = Call(self._subject), as_array(self._x)
        result = x if self._out is None else empty_beside(x, x.shape, call.dtype)
        with self._fields(call) as fields:
            report = call.solve(result, **fields)
        if result is not x:
            store(result, x)
        return native(self._x), report

    def wait(self) -> tuple[Operand, Any]:
        """The same through a job."""
        job = self.submit()
        try:
            job._wait(None, with_progress=True)
        except BaseException:
            job._release()
            raise
        return job.result(), job._packed

    def submit(self, **terms: object) -> Job[Any]:
        call, x = Call(self._subject), self._x
        with self._fields(call) as fields:
            fields["x"] = call.input(x) if isinstance(x, Vector) else None
            result = call.ask("solve", makes=not any(terms.values()), submit=terms, **fields)
        info = job_info_of(result.jobs[0])
        return Job(self._subject._session, info, x, self._options.get("progress"), split=self._split)

    def _columns(self) -> tuple[int, ...]:
        """The shape of x after its rows."""
        if not isinstance(self._values, Sets):
            return self._b.shape[1:]
        sets, loads = self._values.values.shape[1], columns_of(self._b.shape)
        if sets > 1 and loads not in (1, sets):
            raise InvalidError(f"there are {sets} sets of values, so b needs one column or {sets}, not {loads}")
        return (max(sets, loads),)

    def _split_parts(self) -> None:
        """A real matrix takes the real and imaginary parts of a complex b as columns of their own."""
        b, dtype = as_array(self._b), self._subject.dtype
        if isinstance(self._values, Sets) and self._values.values.shape[1] > 1:
            sets = np.asarray(self._values.values)
            b = np.broadcast_to(np.asarray(b).reshape(len(b), -1), (len(b), sets.shape[1]))
            self._values = Sets(np.hstack([sets, sets]))
        self._b = split_complex(b, dtype)
        self._guess = None if self._guess is None else split_complex(as_array(self._guess), dtype)

    @contextlib.contextmanager
    def _fields(self, call: Call) -> Iterator[Fields]:
        """The protocol's Solve, which holds for the block."""
        subject, options, new = self._subject, self._options, self._values
        tolerances = tolerance_fields(options, overriding=subject._has_tolerances)
        if self._split and tolerances["atol"]:
            tolerances["atol"] /= 2**0.5
        with contextlib.ExitStack() as stack:
            values: Fields | None = None
            if isinstance(new, ByPosition):
                values = {"upload": stack.enter_context(uploaded_for_solve(subject, new, self._part))}
            elif new is not None:
                sets = new.values.shape[1] if isinstance(new, Sets) else None
                values = {"values": call.input(cast(Operand, new.values)), "part": self._part, "sets": sets}
            yield {
                "handle": subject._handle,
                "options": setup_fields(call, self._unknowns, self._operation, options),
                "tolerances": tolerances,
                "b": call.input(self._b),
                "guess": call.input(self._guess),
                "values": values,
                "deadline": explicit(options.get("deadline")),
            }
