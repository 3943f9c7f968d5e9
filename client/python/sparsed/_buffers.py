"""Arrays in memory that is shared with a daemon on the same node: the host's, or its GPU's."""

from __future__ import annotations

import collections
import contextlib
import fcntl
import functools
import math
import mmap
import os
import socket
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sparsed._arrays import TYPE_NUMBERS, Array, DType, check_keeps_imaginary_part
from sparsed._device_array import DeviceArray, Mapping
from sparsed._driver import Gpu, gpu_at
from sparsed._errors import UnsupportedError
from sparsed._gpu_arrays import GpuArray
from sparsed._link import Link
from sparsed._message import Message
from sparsed._schema import Fields

_GRANULE = 2 << 20  # a buffer on a device is a whole number of these
_SPARE_BUFFERS = 4  # for b, x, a guess and values
_SPARE_BYTES = 1 << 30


class Buffers:
    """A buffer lasts as long as any view of it.

    Two processes' streams cannot wait for each other, so the host orders them. The client's stream is idle before a
    request leaves, and the daemon's is done with the buffers before it replies.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._ranges: dict[int, range] = {}  # the addresses of each handle
        self._own: dict[int, range] = {}  # those of each descriptor, on another node than rank 0's
        self._spare: collections.deque[Mapping] = collections.deque(maxlen=_SPARE_BUFFERS)
        link.on_restart += self._ranges.clear, self._spare.clear

    def shared_array(self, shape: tuple[int, ...], dtype: DType) -> Array:
        size = math.prod(shape) * dtype.itemsize
        mapping = (
            self._create_own(max(1, size)) if self._is_beside_other_rank() else self._create(size, on_device=False)
        )
        return np.asarray(DeviceArray(mapping, shape, dtype))

    def device_array(self, shape: tuple[int, ...], dtype: DType) -> DeviceArray:
        return DeviceArray(self._create(math.prod(shape) * dtype.itemsize, on_device=True), shape, dtype)

    def locate(self, array: Array, dtype: DType) -> Fields | None:
        """The protocol's Array for one that the daemon can use in place."""
        address = _address_of(array) if self._ranges and array.dtype == dtype else None
        for handle, addresses in self._ranges.copy().items():
            if address and address in addresses:
                offset = address - addresses.start
                return {"type": TYPE_NUMBERS[dtype], "count": array.size, "buffer": handle, "offset": offset}
        return None

    def locate_own(self, array: Array, dtype: DType) -> tuple[int, int] | None:
        """The descriptor and the offset of an array that a shipment can lend to the ranks on this node."""
        address = _address_of(array) if self._own and array.dtype == dtype else None
        for descriptor, addresses in self._own.copy().items():
            if address and address in addresses:
                return descriptor, address - addresses.start
        return None

    def is_on_device(self, array: object) -> bool:
        """Whether it is an array on the daemon's own GPU."""
        return isinstance(array, GpuArray) and array.size > 0 and array.gpu in self._gpus

    def can_carry(self, array: Array, dtype: DType) -> bool:
        """Whether the array needs no frame: it lies in a buffer, or on the daemon's GPU."""
        return self.is_on_device(array) or self.locate(array, dtype) is not None

    def carry(self, message: Message, array: Array, dtype: DType, *, is_output: bool) -> Fields | None:
        """The protocol's Array, if can_carry(). An array on the GPU is copied through a spare buffer there."""
        fields = self.locate(array, dtype)
        if not isinstance(array, GpuArray):
            return fields
        if fields or not self.is_on_device(array):
            array.wait()
            return fields
        mapping = self._borrow(array.size * dtype.itemsize)
        view = array.view_of(DeviceArray(mapping, array.shape, dtype))
        if not is_output:
            check_keeps_imaginary_part(array.dtype, dtype)
            view[...] = array

        def take_reply(reply: Any) -> None:
            """Without a reply the daemon may yet write the buffer, which is then never used again."""
            if not reply.results:
                self.drop_spare()  # they may be those of a daemon that has since restarted
                return
            if is_output:
                array[...] = view
            if mapping.size + sum(spare.size for spare in self._spare.copy()) <= _SPARE_BYTES:
                self._spare.append(mapping)

        message.on_reply.append(take_reply)
        return {"type": TYPE_NUMBERS[dtype], "count": array.size, "buffer": mapping.handle}

    def drop_spare(self) -> None:
        self._spare.clear()

    @functools.cached_property
    def _gpus(self) -> tuple[int | None, ...]:
        """The number of the GPU that holds device buffers, if this process can map them. Only trying tells."""
        try:
            mapping = self._create(1, on_device=True)
        except UnsupportedError:
            return ()
        self._spare.append(mapping)
        return (mapping.gpu.number if mapping.gpu else None,)

    def _borrow(self, size: int) -> Mapping:
        for mapping in sorted(self._spare.copy(), key=lambda spare: spare.size):
            with contextlib.suppress(ValueError):  # another thread has taken it
                if mapping.size >= size:
                    self._spare.remove(mapping)
                    return mapping
        return self._create(size, on_device=True)

    def _is_beside_other_rank(self) -> bool:
        welcome = self._link.welcome
        others = (f"{welcome.buffer_socket}-{rank}" for rank in range(1, welcome.ranks))
        return bool(welcome.shipment_bytes) and not _is_near(welcome.buffer_socket) and any(map(_is_near, others))

    def _create_own(self, size: int) -> Mapping:
        descriptor = os.memfd_create("sparsed-buffer", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        try:
            os.ftruncate(descriptor, size)
            fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL)
            address, unmap = _map(None, descriptor, size)
        except BaseException:
            os.close(descriptor)
            raise
        mapping = Mapping(0, address, size, None)
        self._own[descriptor] = range(address, address + size)
        weakref.finalize(mapping, _release_own, self._own, descriptor, unmap).atexit = False
        return mapping

    def _create(self, size: int, *, on_device: bool) -> Mapping:
        size = -(-max(1, size) // _GRANULE) * _GRANULE if on_device else max(1, size)
        message = Message(makes=True).add("buffer_create", bytes=size, on_device=on_device)
        self._link.exchange([message])
        handle, pci_address = message.result.handle, message.result.text
        try:
            with self._descriptor(message.result.ticket) as descriptor:
                gpu = gpu_at(self._link.welcome.backend, pci_address) if pci_address else None
                address, unmap = _map(gpu, descriptor, size)
        except BaseException:
            self._link.discard("destroy", handle=handle)
            raise
        mapping = Mapping(handle, address, size, gpu)
        self._ranges[handle] = range(address, address + size)
        weakref.finalize(mapping, _release, self._link, self._ranges, handle, unmap).atexit = False
        return mapping

    @contextlib.contextmanager
    def _descriptor(self, ticket: bytes) -> Iterator[int]:
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as counter:
                counter.settimeout(self._link.timeout)
                counter.bind("")
                counter.connect("\0" + self._link.welcome.buffer_socket)
                counter.send(ticket)
                (descriptor,) = socket.recv_fds(counter, 1, 1)[1]
        except (OSError, ValueError) as error:
            raise UnsupportedError(
                f"shared memory needs one of the daemon's ranks on this node; on a device, rank 0 ({error})"
            ) from None
        try:
            yield descriptor
        finally:
            os.close(descriptor)


def _map(gpu: Gpu | None, descriptor: int, size: int) -> tuple[int, Callable[[], None]]:
    """The address, and the function that ends the mapping."""
    if gpu is None:
        memory = mmap.mmap(descriptor, size)
        return np.frombuffer(memory, np.uint8).ctypes.data, memory.close
    address = gpu.map(descriptor, size)
    return address, functools.partial(gpu.unmap, address, size)


def _release(link: Link, ranges: dict[int, range], handle: int, unmap: Callable[[], None]) -> None:
    ranges.pop(handle, None)
    if link.process == os.getpid():  # a forked child must not call the GPU's driver
        link.discard("destroy", handle=handle)
        unmap()


def _release_own(ranges: dict[int, range], descriptor: int, unmap: Callable[[], None]) -> None:
    del ranges[descriptor]
    unmap()
    os.close(descriptor)


def _is_near(counter_name: str) -> bool:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as visitor:
        return visitor.connect_ex("\0" + counter_name) == 0


def _address_of(array: Array | GpuArray) -> int | None:
    if isinstance(array, GpuArray):
        return array.address
    return int(array.ctypes.data) if array.flags.f_contiguous and array.flags.aligned else None
