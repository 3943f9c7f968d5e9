"""What a client and all its objects share. The connection lasts until it is closed or the last of them is gone."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sparsed._arrays import Array, DType, pieces
from sparsed._buffers import Buffers
from sparsed._daemon import PrivateDaemon
from sparsed._errors import Error
from sparsed._link import Link
from sparsed._message import Message
from sparsed._schema import Fields
from sparsed._shipping import Shipper
from sparsed._watcher import Watcher


class _Batch(threading.local):
    """The commands that a thread holds back, and the objects that must last until they have run."""

    def __init__(self) -> None:
        self.depth = 0
        self.message = Message()
        self.objects: list[object] = []


def _end(link: Link, shipper: Shipper, daemon: PrivateDaemon | None) -> None:
    if link.process != os.getpid():
        return
    try:
        link.close()
        shipper.close()
    finally:
        if daemon is not None:
            daemon.stop()


class Session:
    def __init__(self, link: Link, daemon: PrivateDaemon | None = None) -> None:
        self.link = link
        self.buffers = Buffers(link)
        self.shipper = Shipper(link, self.buffers)
        self.watcher = Watcher(link)
        self.close = weakref.finalize(self, _end, link, self.shipper, daemon)
        self._batch = _Batch()

    def exchange(self, messages: Iterable[Message]) -> None:
        self._flush()
        self.link.exchange(messages)

    def send(self, message: Message) -> Any:
        """Returns the result of the message's last command."""
        self.exchange([message])
        return message.result

    def ask(self, command: str, /, *, makes: bool = False, **fields: Any) -> Any:
        return self.send(Message(makes=makes).add(command, **fields))

    def tell(self, objects: Sequence[object], command: str, /, **fields: Any) -> None:
        """Runs a command on these objects that has neither arrays nor a result. A batch holds it back."""
        batch = self._batch
        batch.message.add(command, **fields)
        batch.objects += objects
        if not batch.depth or len(batch.message.request.commands) >= self.link.welcome.commands:
            self._flush()

    @contextlib.contextmanager
    def batch(self) -> Iterator[None]:
        self._batch.depth += 1
        try:
            yield
        finally:
            self._batch.depth -= 1
            if not self._batch.depth:
                self._flush()

    def ships(self, array: Array, dtype: DType) -> bool:
        """Whether to try a shipment for the array. If so, nothing is held back that it could overtake."""
        if not self.shipper.takes(array, dtype):
            return False
        self._flush()
        return True

    def frame_count(self, dtype: DType) -> int:
        """How many elements a frame holds."""
        return int(self.link.welcome.frame_bytes) // dtype.itemsize

    def pieces(self, array: Array, dtype: DType) -> Iterator[tuple[int, Array]]:
        """Cuts an array to the size of frames, unless a buffer can carry it."""
        return pieces(array, array.size if self.buffers.can_carry(array, dtype) else self.frame_count(dtype))

    def source(self, message: Message, piece: Array, dtype: DType) -> Fields:
        return self.buffers.carry(message, piece, dtype, is_output=False) or message.attach(piece, dtype)

    def sink(self, message: Message, piece: Array, dtype: DType) -> Fields:
        return self.buffers.carry(message, piece, dtype, is_output=True) or message.expect(piece, dtype)

    def _flush(self) -> None:
        batch = self._batch
        if batch.message.request.commands:
            message, batch.message = batch.message, Message()
            try:
                self.link.exchange([message])
            except Error as error:
                error.is_final = True
                raise
            finally:
                batch.objects = []
