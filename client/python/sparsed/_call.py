"""One command whose operands may be resident vectors, or arrays of any size, type and order."""

from __future__ import annotations

import secrets
from typing import Any, Union

from numpy.typing import ArrayLike

from sparsed._arrays import Array, DType, columns_of, numbers
from sparsed._errors import InvalidError, SolveError
from sparsed._gpu_arrays import native
from sparsed._message import Message
from sparsed._precision import check_columns, narrows
from sparsed._records import report_of
from sparsed._resident import Resident
from sparsed._schema import Fields
from sparsed._vector import Vector, destination

Operand = Union[Array, Vector]


def operand(value: ArrayLike | Vector, rows: int, dtype: DType, what: str) -> Operand:
    """Checks what the daemon cannot see: the shape, and whether the values outlast their conversion to `dtype`."""
    dense = value if isinstance(value, Vector) else numbers(value, what)
    if dense.shape[0] != rows:
        raise InvalidError(f"{what} has shape {dense.shape}, but the matrix needs {rows} rows")
    if columns_of(dense.shape) == 0:
        raise InvalidError(f"{what} has no columns")
    if not isinstance(dense, Vector):
        check_columns(dense, dtype, what)
    return dense


def result_for(given: Operand, shape: tuple[int, ...], dtype: DType, out: Operand | None) -> Operand:
    """The place for a result: `out`, or else a new one of the same kind as `given`."""
    if isinstance(out, Vector):
        return out
    if out is None and isinstance(given, Vector):
        return Vector._zeros(given._session, shape, dtype)
    return destination(out, shape, dtype, beside=given)


class Call:
    """An array goes in place if it is shared, in a frame if it fits, and otherwise through a temporary vector.

    So does an output of a narrower type than the result, which has to be checked before it is overwritten.
    """

    def __init__(self, subject: Resident) -> None:
        self._session = subject._session
        self.dtype = subject.dtype
        self._message = Message()
        self._objects = [subject]
        self._has_arrays = False
        self._staged: tuple[Vector, Array] | None = None

    def input(self, value: Operand | None, dtype: DType | None = None) -> Fields | None:
        if value is None:
            return None
        dtype = self.dtype if dtype is None else dtype
        if isinstance(value, Vector):
            return self._resident(value)
        if self._goes_along(value, dtype):
            return {"array": self._session.source(self._message, value, dtype)}
        return self._resident(Vector._holding(self._session, value, dtype))

    def output(self, out: Operand, *, is_read: bool = False) -> tuple[Fields, Fields | None]:
        """The Operand, and the Array that carries its present values if it `is_read` and they are needed."""
        session, dtype = self._session, self.dtype
        if isinstance(out, Vector):
            return self._resident(out), None
        if self._goes_along(out, dtype) and not narrows(dtype, out.dtype):
            present = session.source(self._message, out, dtype) if is_read else None
            return {"array": session.sink(self._message, out, dtype)}, present
        vector = Vector._holding(session, out, dtype) if is_read else Vector._zeros(session, out.shape, dtype)
        self._staged = vector, out
        return self._resident(vector), None

    def ask(self, command: str, /, *, makes: bool = False, **fields: Any) -> Any:
        self._message.makes = makes
        result = self._session.send(self._message.add(command, **fields))
        if self._staged is not None:
            self._staged[0].read(out=self._staged[1])
        return result

    def ask_until_solved(self, **fields: Any) -> Any:
        """ask() for a solve, which ends in the daemon too if the caller stops waiting."""
        self._message.tag = 1 + secrets.randbits(63)
        return self.ask("solve", tag=self._message.tag, **fields)

    def solve(self, x: Array, /, **fields: Any) -> Any:
        """A solve in one round trip, for an x that fits a frame or is on the GPU. Gives the packed report."""
        message = self._message
        try:
            return self.ask_until_solved(x={"array": self._session.sink(message, x, self.dtype)}, **fields).report
        except SolveError as error:
            results = message.reply.results if message.reply else ()
            if results and results[0].HasField("report"):
                error.x, error.report = native(x), report_of(results[0].report)
            raise

    def tell(self, command: str, /, **fields: Any) -> None:
        """For a command whose result is not needed, so that a batch can hold it back."""
        if self._has_arrays:
            self.ask(command, **fields)
        else:
            self._session.tell(self._objects, command, **fields)

    def _resident(self, vector: Vector) -> Fields:
        self._objects.append(vector)
        return {"vector": vector._handle}

    def _goes_along(self, array: Array, dtype: DType) -> bool:
        self._has_arrays = True
        room = self._session.link.welcome.message_bytes - self._message.bytes
        fits = array.size <= self._session.frame_count(dtype) and 2 * array.size * dtype.itemsize <= room
        return fits or self._session.buffers.can_carry(array, dtype)
