"""Arrays in memory that is shared with a daemon on the same node."""

from __future__ import annotations

import math
import mmap
import os
import socket
import weakref

import numpy as np

from sparsed._arrays import TYPE_NUMBERS, Array, DType
from sparsed._errors import UnsupportedError
from sparsed._link import Link
from sparsed._message import Message
from sparsed._schema import Fields


class Buffers:
    """A buffer lasts as long as any view of it."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._ranges: dict[int, range] = {}  # the addresses of each handle

    def allocate(self, shape: tuple[int, ...], dtype: DType) -> Array:
        size = max(1, math.prod(shape) * dtype.itemsize)
        message = Message(makes=True).add("buffer_create", bytes=size)
        self._link.exchange([message])
        handle = message.result.handle
        try:
            memory = self._map(message.result.ticket, size)
        except BaseException:
            self._link.discard("destroy", handle=handle)
            raise
        root = np.frombuffer(memory, np.uint8)
        self._ranges[handle] = range(root.ctypes.data, root.ctypes.data + size)
        weakref.finalize(root, self._release, handle).atexit = False
        return np.ndarray(shape, dtype, root, order="F")

    def locate(self, array: Array, dtype: DType) -> Fields | None:
        """The protocol's Array for one that the daemon can use in place."""
        if self._ranges and array.dtype == dtype and array.flags.f_contiguous and array.flags.aligned:
            address = array.ctypes.data
            for handle, addresses in self._ranges.copy().items():
                if address in addresses:
                    offset = address - addresses.start
                    return {"type": TYPE_NUMBERS[dtype], "count": array.size, "buffer": handle, "offset": offset}
        return None

    def _release(self, handle: int) -> None:
        del self._ranges[handle]
        self._link.discard("destroy", handle=handle)

    def _map(self, ticket: bytes, size: int) -> mmap.mmap:
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as counter:
                counter.settimeout(self._link.timeout)
                counter.bind("")
                counter.connect("\0" + self._link.welcome.buffer_socket)
                counter.send(ticket)
                (descriptor,) = socket.recv_fds(counter, 1, 1)[1]
        except (OSError, ValueError) as error:
            raise UnsupportedError(f"shared memory needs a daemon whose rank 0 is on this node ({error})") from None
        try:
            return mmap.mmap(descriptor, size)
        finally:
            os.close(descriptor)
