"""A request with its array frames, and then its reply."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsed._arrays import TYPE_NUMBERS, Array, DType, dtype_of, packed
from sparsed._errors import Error, InternalError, InvalidError, error_of
from sparsed._schema import Fields, Request


class Message:
    """The failure of a `tolerant` message is left for its sender to look at.

    One that `makes` an object or a job has that freed again, if the sender stops waiting for the reply.
    """

    def __init__(self, *, tolerant: bool = False, makes: bool = False) -> None:
        self.request = Request()
        self.frames: list[Array] = []
        self.bytes = 0  # of arrays, in both directions
        self.tolerant = tolerant
        self.makes = makes
        self.tag = 0  # of a solve that the reply waits for, which is cancelled if the sender stops waiting
        self.reply: Any = None
        self.on_reply: list[Callable[[Any], None]] = []
        self._reply_frames: list[memoryview] = []
        self._destination: Array | None = None

    def add(self, command: str, /, **fields: Any) -> Message:
        try:
            self.request.commands.add(**{command: fields})
        except (TypeError, ValueError, OverflowError) as error:
            raise InvalidError(f"an argument of {command} has a wrong type or value: {error}") from None
        return self

    def attach(self, array: Array, dtype: DType) -> Fields:
        """Adds a frame, and gives the Array that points to it."""
        self.frames.append(packed(array, dtype).view(np.uint8))
        self.bytes += array.size * dtype.itemsize
        return {"type": TYPE_NUMBERS[dtype], "count": array.size, "frame": len(self.frames) - 1}

    def expect(self, destination: Array, dtype: DType) -> Fields:
        """Gives the Array for the first command's output, whose elements will be copied to `destination`."""
        self._destination = destination
        self.bytes += destination.size * dtype.itemsize
        return {"type": TYPE_NUMBERS[dtype], "count": destination.size}

    def accept(self, reply: Any, frames: list[memoryview]) -> None:
        self.reply, self._reply_frames, self.frames = reply, frames, []
        while self.on_reply:
            self.on_reply.pop()(reply)
        if self._destination is None:
            return
        if reply.results and reply.results[0].arrays:
            self._destination.T[...] = self.array(0, self._destination.size).reshape(self._destination.T.shape)
        elif not reply.status and self._destination.size:
            raise InternalError("the daemon's reply lacks its array")

    def array(self, position: int, count: int | None = None) -> Array:
        """A view of one of the first result's arrays."""
        array = self.reply.results[0].arrays[position]
        dtype = dtype_of(array.type)
        whole = array.frame < len(self._reply_frames) and count in (None, array.count)
        if not whole or self._reply_frames[array.frame].nbytes != array.count * dtype.itemsize:
            raise InternalError("an array in the daemon's reply has the wrong size")
        return np.frombuffer(self._reply_frames[array.frame], dtype)

    @property
    def error(self) -> Error | None:
        return error_of(self.reply.status, self.reply.message) if self.reply.status else None

    @property
    def result(self) -> Any:
        """That of the last command."""
        if len(self.reply.results) != len(self.request.commands):
            raise self.error or InternalError("the daemon's reply lacks a result")
        return self.reply.results[-1]
