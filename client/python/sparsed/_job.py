"""A solve in the daemon, as a future."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import itertools
import math
import threading
import time
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from sparsed._arrays import TYPE_NUMBERS, Array, DType, as_array, complex_type, empty_beside, join_complex
from sparsed._errors import CancelledError, Error, NotFoundError, SolveError, StaleError
from sparsed._gpu_arrays import native
from sparsed._message import Message
from sparsed._precision import narrows, store
from sparsed._records import JobInfo, Report, job_info_of, report_of
from sparsed._session import Session
from sparsed._vector import Vector
from sparsed._watcher import POLL_SECONDS

if TYPE_CHECKING:
    from sparsed._call import Operand
    from sparsed._options import Progress

X = TypeVar("X")


class Job(concurrent.futures.Future[X]):
    """A future whose result is x. It works with `concurrent.futures.wait`, `as_completed` and `await`."""

    def __init__(self, session: Session, info: JobInfo, x: Operand, progress: Progress | None, *, split: bool) -> None:
        """With `split`, the daemon's columns are the real and imaginary parts of those of x."""
        super().__init__()
        self.set_running_or_notify_cancel()
        self._session = session
        self._info = info
        self._x = x
        self._split = split
        self._progress = progress
        self._packed: Any = None  # the report as it came; one of many columns takes long to convert
        self._report: Report | None = None
        self._keep = info.detached or bool(info.key)
        self._instance = session.link.instance
        self._ending = threading.RLock()

    @property
    def id(self) -> int:
        """The number by which Client.job() and sparsectl find it."""
        return self._info.job

    @property
    def info(self) -> JobInfo:
        """Its state and residual when they were last seen, which is about ten times a second."""
        return self._info

    @property
    def report(self) -> Report | None:
        """None until the job is done, and if it never began."""
        if self._report is None and self._packed is not None:
            self._report = report_of(self._packed)
        return self._report

    def result(self, timeout: float | None = None) -> X:
        """Waits for x. If the system is not solved, the SolveError holds the report and the best iterate."""
        self._wait(timeout)
        return super().result(0)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._wait(timeout)
        return super().exception(0)

    def cancel(self) -> bool:
        """Stops the job even while it runs, and waits for that. Returns False if it ended in another way first."""
        if not self.done():
            self._ask_to_stop()
            self._wait(None)
        return self.cancelled()

    def cancelled(self) -> bool:
        return self.done() and isinstance(super().exception(0), CancelledError)

    def forget(self) -> None:
        """Ends the job, and frees the result and the key that the daemon keeps for a detached or keyed job."""
        self._fail(CancelledError(f"job {self.id} was forgotten"))
        with contextlib.suppress(NotFoundError):
            self._session.ask("job_forget", job=self.id)

    def __await__(self) -> Generator[Any, None, X]:
        return asyncio.wrap_future(self).__await__()

    def __repr__(self) -> str:
        return f"<sparsed.Job {self.id}: {'done' if self.done() else self._info.state}>"

    def _ask_to_stop(self) -> None:
        with contextlib.suppress(NotFoundError):
            self._session.link.exchange([Message().add("job_cancel", job=self.id)])

    def _wait(self, timeout: float | None, *, with_progress: bool = False) -> None:
        """Polls in the caller's thread, so that it hears of the end at once, and a callback may wait for a job."""
        end = math.inf if timeout is None else time.monotonic() + timeout
        while not self.done():
            seconds = max(0, min(POLL_SECONDS, end - time.monotonic()))
            poll = Message(tolerant=True).add("job_poll", job=self.id, seconds=seconds)
            try:
                self._session.link.exchange([poll])
            except Error as error:
                self._fail(error)
            else:
                self._observe(poll, with_progress=with_progress)
            if seconds == 0:
                return

    def _observe(self, poll: Message, *, with_progress: bool = True) -> None:
        """Acts on the reply to a poll."""
        try:
            with self._ending:
                if self.done():
                    return
                self._info = job_info_of(poll.result.jobs[0])
                if self._info.state == "done":
                    self._collect()
                    return
            progress = self._progress if with_progress else None
            verdict = progress(self._info) if progress else None
            if verdict is not None and not verdict:
                self._progress = None
                self._ask_to_stop()
        except Exception as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        if isinstance(error, NotFoundError) and self._instance != self._session.link.instance:
            error = StaleError(f"job {self.id} ended when the daemon restarted; only a detached one outlasts that")
        with self._ending:
            if not self.done():
                self._release()
                self.set_exception(error)

    def _release(self) -> None:
        if not self._keep:
            self._session.link.discard("job_forget", job=self.id)

    def _collect(self) -> None:
        info, solved = self._info, self._info.status == "ok"
        x = self._x if solved else self._room_for_best_iterate()
        staged = not isinstance(x, Vector) and (self._split or narrows(info.dtype, x.dtype))
        columns = empty_beside(x, (info.rows, info.columns), info.dtype) if staged else x
        reads = self._reads(columns, info.dtype)
        head = next(reads)
        forget = [] if self._keep else [Message(tolerant=True).add("job_forget", job=self.id)]
        if solved:
            self._session.link.exchange(itertools.chain([head], reads, forget))
        else:
            head.tolerant = True
            self._session.link.exchange([head])
        if head.reply.results and head.result.HasField("report"):
            self._packed = head.result.report
        error = head.error
        has_x = error is None or bool(self._packed and self._packed.columns)
        if error is not None:
            self._session.link.exchange(itertools.chain(reads if has_x else (), forget))
        if has_x and staged:
            store(join_complex(as_array(columns)) if self._split else as_array(columns), as_array(x))
        self._finish(native(x) if has_x else None, error)

    def _room_for_best_iterate(self) -> Operand:
        """Never the caller's `out`, which may hold a good result."""
        x, dtype = self._x, self._info.dtype
        if isinstance(x, Vector) and self._info.status in ("not_solved", "cancelled", "deadline"):
            return Vector._zeros(self._session, x.shape, dtype)
        return empty_beside(x, x.shape, complex_type(dtype) if self._split else dtype)

    def _finish(self, x: Any, error: Error | None) -> None:
        if isinstance(error, SolveError):
            error.x, error.report = x, self.report
        if error is None:
            self.set_result(x)
        else:
            self.set_exception(error)

    def _reads(self, x: Array | Vector, dtype: DType) -> Iterator[Message]:
        if isinstance(x, Vector):
            best = {} if x is self._x else {"x": {"vector": x._handle}, "best": True}
            yield Message().add("job_collect", job=self.id, **best)
            return
        shipper, whole = self._session.shipper, {"array": {"type": TYPE_NUMBERS[dtype], "count": x.size}}
        if shipper.takes(x, dtype) and shipper.read(x, dtype, "job_collect", job=self.id, x=whole):
            yield Message().add("job_collect", job=self.id)
            return
        for first, piece in self._session.pieces(x, dtype):
            message = Message()
            yield message.add(
                "job_collect", job=self.id, first=first, x={"array": self._session.sink(message, piece, dtype)}
            )
