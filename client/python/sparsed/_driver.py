"""Maps a daemon's device memory into this process, through the GPU's own driver, which is loaded on first use."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import re
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_ulonglong, c_void_p
from pathlib import Path

from sparsed._errors import UnsupportedError

_BY_FILE, _ON_DEVICE, _READ_WRITE = 1, 1, 3  # the same in CUDA and HIP
_NO_FLAGS = c_ulonglong(0)


class Gpu:
    """One GPU, as this process numbers it. The two vendors' calls for virtual memory differ only in their prefix."""

    dlpack_type: int
    _prefix: str

    def __init__(self, library: str) -> None:
        try:
            self._library = ctypes.CDLL(library)
        except OSError as error:
            raise UnsupportedError(f"this process cannot load the GPU's driver ({error})") from None
        self.number = 0

    def map(self, descriptor: int, size: int) -> int:
        """Gives the address of the whole allocation behind the descriptor."""
        handle, address, length = c_void_p(), c_void_p(), c_size_t(size)
        with self._current(), contextlib.ExitStack() as always, contextlib.ExitStack() as undo:
            self._call("MemImportFromShareableHandle", byref(handle), self._file_argument(descriptor), _BY_FILE)
            always.callback(self._call, "MemRelease", handle)  # the mapping has a reference of its own
            self._call("MemAddressReserve", byref(address), length, c_size_t(0), c_void_p(), _NO_FLAGS)
            undo.callback(self._call, "MemAddressFree", address, length)
            self._call("MemMap", address, length, c_size_t(0), handle, _NO_FLAGS)
            undo.callback(self._call, "MemUnmap", address, length)
            self._call("MemSetAccess", address, length, (c_int * 3)(_ON_DEVICE, self.number, _READ_WRITE), c_size_t(1))
            undo.pop_all()
        return address.value or 0

    def unmap(self, address: int, size: int) -> None:
        """Waits first, as a kernel on any stream may still use the memory."""
        with self._current():
            self._wait()
            self._call("MemUnmap", c_void_p(address), c_size_t(size))
            self._call("MemAddressFree", c_void_p(address), c_size_t(size))

    def _find(self, pci_address: str) -> None:
        number = c_int()
        if getattr(self._library, self._prefix + "DeviceGetByPCIBusId")(byref(number), pci_address.encode()):
            raise UnsupportedError(f"this process does not see the daemon's GPU, which is at {pci_address}")
        self.number = number.value

    def _call(self, name: str, *arguments: object) -> None:
        function = getattr(self._library, self._prefix + name, None)
        status = function(*arguments) if function else "is missing"
        if status:
            raise UnsupportedError(f"the GPU's driver cannot share memory ({self._prefix}{name}: {status})")

    def _current(self) -> contextlib.AbstractContextManager[None]:
        """Makes it this thread's GPU for the block."""
        raise NotImplementedError

    def _wait(self) -> None:
        raise NotImplementedError

    def _file_argument(self, descriptor: int) -> object:
        return c_void_p(descriptor)


class _Nvidia(Gpu):
    dlpack_type, _prefix = 2, "cu"

    def __init__(self, pci_address: str) -> None:
        super().__init__("libcuda.so.1")
        self._call("Init", 0)
        self._find(pci_address)
        self._context = c_void_p()  # the primary one, which CuPy and PyTorch use too
        self._call("DevicePrimaryCtxRetain", byref(self._context), self.number)

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        self._call("CtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            self._call("CtxPopCurrent_v2", byref(c_void_p()))

    def _wait(self) -> None:
        self._call("CtxSynchronize")


class _Amd(Gpu):
    dlpack_type, _prefix = 10, "hip"

    def __init__(self, pci_address: str) -> None:
        """PyTorch brings a runtime of its own, and the mapping must be made by the one that uses it."""
        loaded = re.search(r"/.*/libamdhip64[.-].*", Path("/proc/self/maps").read_text(errors="replace"))
        super().__init__(loaded[0] if loaded else "libamdhip64.so")
        self._find(pci_address)

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        before = c_int()
        self._call("GetDevice", byref(before))
        self._call("SetDevice", self.number)
        try:
            yield
        finally:
            self._call("SetDevice", before)

    def _wait(self) -> None:
        self._call("DeviceSynchronize")

    def _file_argument(self, descriptor: int) -> object:
        """Before ROCm 7.1, it is the descriptor's address."""
        version = c_int()
        self._call("RuntimeGetVersion", byref(version))
        return c_void_p(descriptor) if version.value >= 70100000 else byref(c_int(descriptor))


@functools.cache
def gpu_at(backend: str, pci_address: str) -> Gpu:
    return _Nvidia(pci_address) if backend == "cuda" else _Amd(pci_address)
