"""Exchanges messages with a daemon: windows, liveness, the lease, and going on after a restart."""

from __future__ import annotations

import collections
import contextlib
import itertools
import os
import queue
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError

from sparsed._address import Address, Origin
from sparsed._channel import Channel
from sparsed._errors import (
    DeniedError,
    Error,
    InternalError,
    InvalidError,
    LimitError,
    StaleError,
    UnreachableError,
    error_of,
)
from sparsed._message import Message
from sparsed._restarts import MOST_REPEATS, Memory, Restarts, patiently
from sparsed._schema import KINDS, VERSION, Fields, Reply

_PIPELINE_REQUESTS = 16
_PIPELINE_BYTES = 32 << 20
_FRAME_BYTES = 4 << 20  # every daemon takes this much
_PING_SECONDS = 1.0
_TICK_SECONDS = 0.25
_DRAIN_SECONDS = 60


class _Window:
    """Keeps all threads together inside the daemon's limits on what one session has under way."""

    def __init__(self) -> None:
        self.most_requests, self.most_bytes = _PIPELINE_REQUESTS, _PIPELINE_BYTES
        self._requests = self._bytes = 0
        self._changed = threading.Condition()

    def enter(self, size: int, *, wait: bool) -> bool:
        with self._changed:
            while self._requests and (self._requests >= self.most_requests or self._bytes + size > self.most_bytes):
                if not wait:
                    return False
                self._changed.wait()
            self._requests += 1
            self._bytes += size
            return True

    def leave(self, size: int) -> None:
        with self._changed:
            self._requests -= 1
            self._bytes -= size
            self._changed.notify_all()


class Link:
    """Any thread may use it: each exchange borrows a socket of its own, and all sockets share the session."""

    def __init__(self, origin: Origin, timeout: float, durable: bool = False, scratch: bool = False) -> None:
        if not timeout > 0:
            raise InvalidError(f"the timeout must be above zero, not {timeout}")
        self.address: Address
        self.welcome: Any
        self.instance = 0
        self.has_restarted = False
        self.memory = Memory() if origin.rides else None
        self.on_restart: list[Callable[[], None]] = []
        self._joining = threading.Lock()
        self.timeout = min(timeout, 1e6)
        self.durable, self.scratch = durable, scratch
        self.window = _Window()
        self.closed = False
        self.process = os.getpid()
        self.draining: collections.deque[threading.Thread] = collections.deque()
        self._envelope = {
            "version": VERSION,
            "session": 1 + secrets.randbits(63),
            "durable": durable,
            "scratch": scratch,
        }
        self._ids = itertools.count(1)
        self._idle: collections.deque[Channel] = collections.deque()
        # Finalizers run in the middle of any code, so these two take no lock.
        self._garbage: collections.deque[tuple[str, Fields]] = collections.deque()
        self._stop: queue.SimpleQueue[None] = queue.SimpleQueue()
        patiently(origin, lambda: self._greet(origin), time.monotonic())
        self._keeper = threading.Thread(target=self._keep_alive, name="sparsed lease", daemon=True)
        self._keeper.start()

    def exchange(self, messages: Iterable[Message]) -> None:
        """Sends the messages without waiting in between, up to the first failure, which it raises."""
        with contextlib.suppress(IndexError):
            while True:  # so that no request overtakes an interrupted one
                self.draining.popleft().join(self.timeout)
        failures = self._ride(itertools.chain(self._sweep(), messages))
        if failures:
            # Popped, so that no cycle through this frame keeps the caller's temporary vectors alive.
            raise failures.pop(min(failures))

    def discard(self, command: str, /, **fields: Any) -> None:
        """Has a command that frees something go ahead of the next request, or on its own soon."""
        self._garbage.append((command, fields))

    def cancel_tagged(self, tags: set[int]) -> None:
        """Stops these solves, if the daemon has accepted them. It passes the window, which they may fill."""
        if tags:
            listing = Message().add("job_list")
            self._run([listing], _Window())
            jobs = [job.job for job in listing.result.jobs if job.tag in tags]
            self._run((Message(tolerant=True).add("job_cancel", job=job) for job in jobs), _Window())

    def close(self) -> None:
        if self.closed:
            return
        self._stop.put(None)
        self.closed = True
        with contextlib.suppress(Error), contextlib.closing(self._borrow(_PING_SECONDS)) as channel:
            channel.send(self.seal(Message().add("goodbye"), self.instance))
            channel.receive(_PING_SECONDS)
        if self._keeper is not threading.current_thread():
            self._keeper.join(2 * _PING_SECONDS)
        self._close_idle()

    def seal(self, message: Message, instance: int) -> bytes:
        """Gives the message its number, and returns its header."""
        for name, value in self._envelope.items():
            setattr(message.request, name, value)
        message.request.id = next(self._ids)
        message.request.instance = instance
        if self.memory and self.has_restarted:
            for command in message.request.commands:
                self.memory.translate(command)
        header: bytes = message.request.SerializeToString()
        return header

    def check_usable(self) -> None:
        if self.closed:
            raise InvalidError("the client is closed")
        if self.process != os.getpid():
            raise InvalidError("this client belongs to the parent process; connect again, and open objects by name")

    def _greet(self, origin: Origin, stopping: int = 0) -> None:
        """`stopping` is a run that will not do. Other threads see the new run only once its names are known."""
        self.check_usable()
        address, hello = origin.resolve(), Message().add("hello")
        channel = Channel(address, self.timeout)
        for error in _Exchange(self, _Window(), 0).run(channel, [hello]).values():
            channel.close()
            raise error
        instance, welcome = hello.reply.instance, hello.result.welcome
        if instance == stopping:
            channel.close()
            raise UnreachableError("the daemon is stopping")
        is_restart = self.instance not in (0, instance)
        if self.memory and is_restart:
            self._open_again(self.memory, channel, instance)
            self.has_restarted = True
            for forget in self.on_restart:
                forget()
        # The other half is for headers, pings and what a closed socket has left behind.
        self.window.most_requests = max(1, welcome.window_requests // 2)
        self.window.most_bytes = welcome.window_bytes // 2
        self.address, self.welcome, self.instance = address, welcome, instance
        self._idle.append(channel)
        if is_restart:
            Restarts.last = time.monotonic()

    def _open_again(self, memory: Memory, channel: Channel, instance: int) -> None:
        """A name is opened by its kind, which naming an object does not tell."""
        names = memory.names()
        for kind in KINDS.values():
            opens = {name: Message(tolerant=True).add("open", name=name, kind=kind) for name in names}
            _Exchange(self, _Window(), instance).run(channel, opens.values())
            names = [name for name, message in opens.items() if message.error]
            for name in opens.keys() - names:
                memory.found_again(name, opens[name].result.handle)

    def _ride(self, messages: Iterator[Message]) -> dict[int, Error]:
        """Runs the messages. If the daemon goes away, sends the next one those that it has not answered."""
        again: collections.deque[Message] = collections.deque()
        for repeats in itertools.count():
            exchange = _Exchange(self, self.window, self.instance)
            try:
                return self._run_as(exchange, itertools.chain(_emptying(again), messages))
            except (UnreachableError, DeniedError) as error:
                try:
                    if not self.memory or error.is_final or repeats == MOST_REPEATS:
                        raise
                    if exchange.failures:
                        return exchange.failures
                    self._join_again(self.memory, exchange, error)
                except Error as final:
                    final.is_final = True  # for an exchange whose messages this one was helping to make
                    raise
            again.extendleft(reversed(exchange.unanswered()))
        raise AssertionError

    def _join_again(self, memory: Memory, exchange: _Exchange, cause: Error) -> None:
        origin, began, in_doubt = self.address.origin, time.monotonic(), exchange.in_doubt()
        if not all(map(memory.is_repeatable, in_doubt)):
            raise UnreachableError(f"{cause}, and is not safe to repeat") from None
        if any(
            command.HasField("shutdown") for message in exchange.unanswered() for command in message.request.commands
        ):
            raise cause
        with self._joining:
            if self.instance == exchange.instance:
                stopping = exchange.instance if exchange.refused_from else 0
                patiently(origin, lambda: self._greet(origin, stopping), began)
        if self.instance == exchange.instance and in_doubt:
            raise cause  # only the connection was lost, so they may still be running

    def _run(self, messages: Iterable[Message], window: _Window) -> dict[int, Error]:
        return self._run_as(_Exchange(self, window, self.instance), messages)

    def _run_as(self, exchange: _Exchange, messages: Iterable[Message]) -> dict[int, Error]:
        self.check_usable()
        channel = self._borrow(self.timeout)
        failures = exchange.run(channel, messages)
        self._idle.append(channel)
        if self.closed:
            self._close_idle()
        return failures

    def _borrow(self, timeout: float) -> Channel:
        return self._take_idle() or Channel(self.address, timeout)

    def _take_idle(self) -> Channel | None:
        with contextlib.suppress(IndexError):
            while (channel := self._idle.pop()).is_broken():
                channel.close()
            return channel
        return None

    def _close_idle(self) -> None:
        while channel := self._take_idle():
            channel.close()

    def _sweep(self) -> Iterator[Message]:
        with contextlib.suppress(IndexError):
            while True:
                command, fields = self._garbage.popleft()
                yield Message(tolerant=True).add(command, **fields)

    def _keep_alive(self) -> None:
        """Pings past the window, which other threads may fill for long. Failures are the next call's to report."""
        interval = self.welcome.lease_seconds / 5
        due = time.monotonic() + interval
        while not self._stops_within(min(interval, _TICK_SECONDS)):
            if self._garbage or time.monotonic() >= due:
                due = time.monotonic() + interval
                with contextlib.suppress(Error):
                    self._run(itertools.chain([Message().add("ping")], self._sweep()), _Window())

    def _stops_within(self, seconds: float) -> bool:
        with contextlib.suppress(queue.Empty):
            self._stop.get(timeout=seconds)
            return True
        return False


def _emptying(messages: collections.deque[Message]) -> Iterator[Message]:
    while messages:
        yield messages.popleft()


class _Exchange:
    """A run of messages on one socket, to one run of the daemon."""

    def __init__(self, link: Link, window: _Window, instance: int) -> None:
        self._link, self._window, self.instance = link, window, instance
        self._channel: Channel
        self._waiting: dict[int, Message] = {}
        self._unsent: list[Message] = []
        self.failures: dict[int, Error] = {}
        self.refused_from = 0  # the first request that a stopping daemon or a later one has turned away

    def unanswered(self) -> list[Message]:
        return [*self._waiting.values(), *self._unsent]

    def in_doubt(self) -> list[Message]:
        """Those that may have run."""
        return [message for number, message in self._waiting.items() if not 0 < self.refused_from <= number]

    def run(self, channel: Channel, messages: Iterable[Message]) -> dict[int, Error]:
        """Returns the failures by request number. If it raises, the socket is no longer the caller's."""
        self._channel = channel
        try:
            for message in messages:
                self._unsent = [message]
                if not self._send(message):
                    break
            while self._waiting:
                self._receive()
        except (UnreachableError, InternalError):
            self._end()
            raise
        except BaseException:
            drain = threading.Thread(target=self._drain, name="sparsed clean-up", daemon=True)
            drain.start()
            self._link.draining.append(drain)
            raise
        return self.failures

    def _drain(self) -> None:
        """After Ctrl-C, frees what the unanswered requests make. It sends no ping, as a send may be half done."""
        silent_ticks = 0
        with contextlib.suppress(Error):
            while self._waiting and not self._link.closed and silent_ticks * _TICK_SECONDS < _DRAIN_SECONDS:
                self._link.cancel_tagged({message.tag for message in self._waiting.values()} - {0})
                frames = self._channel.receive(_TICK_SECONDS)
                silent_ticks = 0 if frames else silent_ticks + 1
                with contextlib.suppress(DecodeError):
                    self._undo(Reply.FromString(bytes(frames[0]) if frames else b""))
        self._end()

    def _undo(self, reply: Any) -> None:
        message = self._waiting.pop(reply.id, None)
        if message is not None:
            self._window.leave(message.bytes)
            for result in reply.results if message.makes else ():
                if result.handle:
                    self._link.discard("destroy", handle=result.handle)
                for job in result.jobs:
                    self._link.discard("job_forget", job=job.job)

    def _end(self) -> None:
        for message in self._waiting.values():
            self._window.leave(message.bytes)
        self._channel.close()

    def _send(self, message: Message) -> bool:
        header = self._link.seal(message, self.instance)
        if len(header) > _FRAME_BYTES:
            raise LimitError(f"the request's texts take {len(header)} bytes, which is more than a frame holds")
        while not self.failures:
            if self._has_room(message) and self._window.enter(message.bytes, wait=not self._waiting):
                self._waiting[message.request.id] = self._unsent.pop()
                self._channel.send(header, message.frames)
                return True
            self._receive()
        return False

    def _has_room(self, message: Message) -> bool:
        under_way = sum(other.bytes for other in self._waiting.values())
        fits = len(self._waiting) < _PIPELINE_REQUESTS and under_way + message.bytes <= _PIPELINE_BYTES
        return fits or not self._waiting

    def _receive(self) -> None:
        header, *frames = self._next_frames()
        try:
            reply = Reply.FromString(bytes(header))
        except DecodeError:
            raise InternalError(f"the reply from {self._channel.endpoint} cannot be decoded") from None
        if reply.id == 0:
            raise error_of(reply.status, reply.message)
        memory = self._link.memory
        if memory and reply.status and reply.id in self._waiting and not reply.results:
            refusal = error_of(reply.status, reply.message)
            if isinstance(refusal, UnreachableError) or (
                isinstance(refusal, StaleError) and reply.instance != self.instance
            ):
                self.refused_from = reply.id
                raise UnreachableError(reply.message)
        message = self._waiting.pop(reply.id, None)
        if message is not None:
            self._window.leave(message.bytes)
            message.accept(reply, frames)
            if memory and self.instance == self._link.instance != 0:
                memory.learn(message, self._link.welcome.tenant, with_names=not self._link.scratch)
            if not message.tolerant and (error := message.error):
                self.failures[reply.id] = error

    def _next_frames(self) -> list[memoryview]:
        """Silence is counted in unanswered pings, so that time for which this process was suspended does not count."""
        interval = min(_PING_SECONDS, self._link.timeout / 4)
        for _ in range(round(self._link.timeout / interval)):
            self._link.check_usable()
            frames = self._channel.receive(interval)
            if frames is not None:
                return frames
            self._channel.send(self._link.seal(Message().add("ping"), self.instance))
        raise UnreachableError(
            f"the daemon at {self._channel.endpoint} has not answered for {self._link.timeout:g} s; "
            "the request may or may not have run"
        )
