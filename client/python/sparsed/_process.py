"""One daemon for the whole process, and the matrices that it keeps for calls that are given no client."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import os
import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from sparsed._arrays import Array, DType, numbers, scalar_type
from sparsed._client import connect, start
from sparsed._entries import Pattern, entries_of, without_repeated_truths
from sparsed._errors import LimitError, NoMemoryError, StaleError, UnreachableError
from sparsed._gpu_arrays import GpuArray
from sparsed._matrix import Matrix, Operator
from sparsed._options import SolveOptions
from sparsed._records import Report
from sparsed._session import Session

if TYPE_CHECKING:
    from typing_extensions import Unpack

_IDLE_MATRICES = 8
_IDLE_BYTES = 1 << 30  # of entries, in all but the last one used

_Result = TypeVar("_Result")


def _same(a: Array | None, b: Array | None) -> bool:
    if isinstance(a, GpuArray) and isinstance(b, GpuArray):
        return a.equals(b)
    return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and np.array_equal(a, b)


@dataclasses.dataclass(eq=False)
class _Kept:
    """A copy of a matrix's entries, by which it is recognised, and with which another daemon can be given it."""

    shape: tuple[int, int]
    dtype: DType
    pattern: Pattern
    values: Array
    matrix: Matrix | None = None
    sent: Array | None = None  # the values that `matrix` has

    @property
    def bytes(self) -> int:
        arrays = self.pattern.rows, self.pattern.cols, self.values
        return sum(array.size * array.dtype.itemsize for array in arrays if array is not None)

    def has_pattern(self, shape: tuple[int, int], dtype: DType, pattern: Pattern) -> bool:
        own = self.pattern
        alike = (self.shape, self.dtype, own.csr) == (shape, dtype, pattern.csr)
        return alike and _same(own.rows, pattern.rows) and _same(own.cols, pattern.cols)

    def in_daemon(self, session: Session) -> Matrix:
        matrix = self.matrix
        if matrix is None or matrix._session is not session:
            matrix = Matrix._upload(session, self.shape, self.pattern, self.values, self.dtype, {}, lasting=False)
        elif self.sent is not self.values:
            matrix.update(self.values)
        self.matrix, self.sent = matrix, self.values
        return matrix


class Held:
    """A matrix on the process's daemon, whose values stay as they are for as long as this lives.

    After that it is idle, and the next matrix with its pattern takes it over, with what has been set up for it.
    """

    def __init__(self, kept: _Kept) -> None:
        self._kept = kept
        self.shape, self.dtype, self.pattern = kept.shape, kept.dtype, kept.pattern
        weakref.finalize(self, _process.put_idle, kept).atexit = False

    def run(self, work: Callable[[Matrix], _Result]) -> _Result:
        """`work` must be safe to repeat: it runs again if the daemon has gone, or once idle matrices have made room."""
        session = _process.session()
        try:
            return work(self._kept.in_daemon(session))
        except (StaleError, UnreachableError):
            session = _process.session(instead_of=session)
        except (NoMemoryError, LimitError):
            if not _process.idle:
                raise
            _process.idle.clear()
        return work(self._kept.in_daemon(session))


class _Process:
    """Finalizers run in the middle of any code, so the idle matrices take no lock."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """A forked child can use nothing of its parent's, and gets a daemon of its own."""
        self._lock = threading.Lock()
        self._session: Session | None = None
        self._endpoint: str | None = None
        self.idle: collections.deque[_Kept] = collections.deque(maxlen=_IDLE_MATRICES)  # the newest first
        self.held: collections.deque[weakref.ref[Held]] = collections.deque(maxlen=_IDLE_MATRICES)

    def session(self, *, instead_of: Session | None = None) -> Session:
        endpoint = os.environ.get("SPARSED_ENDPOINT")
        with self._lock:
            present = self._session
            if present is None or present is instead_of or present.link.closed or endpoint != self._endpoint:
                self.idle.clear()
                self._session = None
                present = (connect() if endpoint else start())._session
                self._session, self._endpoint = present, endpoint
            return present

    def put_idle(self, kept: _Kept) -> None:
        if kept.sent is not kept.values:  # they were refused
            return
        older = list(self.idle.copy())
        self.idle.appendleft(kept)
        while sum(other.bytes for other in older) > _IDLE_BYTES:
            self.take_idle(older.pop())

    def take_idle(self, kept: _Kept) -> bool:
        with contextlib.suppress(ValueError):  # another thread has taken it
            self.idle.remove(kept)
            return True
        return False


_process = _Process()
os.register_at_fork(after_in_child=_process.forget)


def _take_over(shape: tuple[int, int], dtype: DType, pattern: Pattern, values: Array) -> _Kept:
    """An idle matrix with these very entries if there is one, or else the newest with their pattern, or a new one."""
    alike = []
    for kept in _process.idle.copy():
        if kept.has_pattern(shape, dtype, pattern):
            if _same(kept.values, values) and _process.take_idle(kept):
                return kept
            alike.append(kept)
    for kept in alike:
        if _process.take_idle(kept):
            kept.values = values.copy()
            return kept
    cols = None if pattern.cols is None else pattern.cols.copy()
    return _Kept(shape, dtype, Pattern(pattern.rows.copy(), cols, pattern.csr), values.copy())


def hold(shape: tuple[int, int], pattern: Pattern, values: Array, b_dtype: DType | None = None) -> Held:
    """A single-precision matrix is held in double precision if b has that."""
    dtype = scalar_type(values.dtype)
    if b_dtype is not None and b_dtype.kind in "fc" and np.finfo(b_dtype).bits > 32:
        dtype = np.result_type(dtype, np.float64)
    if values.dtype == bool:
        values = without_repeated_truths(pattern, values).astype(dtype)
    for held in (reference() for reference in _process.held.copy()):
        if held and held._kept.has_pattern(shape, dtype, pattern) and _same(held._kept.values, values):
            return held
    held = Held(_take_over(shape, dtype, pattern, values))
    _process.held.appendleft(weakref.ref(held))
    return held


@overload
def solve(a: Any, b: ArrayLike, *, report: Literal[False] = False, **options: Unpack[SolveOptions]) -> Array: ...
@overload
def solve(a: Any, b: ArrayLike, *, report: Literal[True], **options: Unpack[SolveOptions]) -> tuple[Array, Report]: ...
def solve(a: Any, b: ArrayLike, *, report: bool = False, **options: Unpack[SolveOptions]) -> Any:
    """Solves one system on the daemon of $SPARSED_ENDPOINT, or else on the process's private one. See Matrix.solve().

    A matrix with a pattern that was seen lately reuses its set-up. A single-precision one is solved in double
    precision if b has that.
    """
    given: dict[str, Any] = {"report": report, **options}
    if isinstance(a, Operator):
        return a.solve(b, **given)
    load = numbers(b, "b")
    return hold(*entries_of(a), load.dtype).run(lambda matrix: matrix.solve(load, **given))
