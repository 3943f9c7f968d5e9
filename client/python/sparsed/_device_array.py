"""An array in a buffer on the daemon's device, which other libraries view through DLPack."""

from __future__ import annotations

import ctypes
import dataclasses
import types
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from sparsed._driver import Gpu
from sparsed._errors import InvalidError

_DLPACK_HOST = (1, 0)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclasses.dataclass(frozen=True, eq=False)
class Mapping:
    """A buffer in this process. It ends when nothing refers to this any more."""

    handle: int
    address: int
    size: int
    gpu: Gpu | None  # None in the host's memory

    def __reduce__(self) -> NoReturn:
        raise TypeError("a buffer belongs to one process, and cannot be pickled or copied")


class DeviceArray:
    """A column-major array in the memory of the daemon's GPU, or of the host if it has none.

    `torch.from_dlpack` and `cupy.from_dlpack` give views of it, which the daemon reads and writes in place.
    """

    def __init__(self, mapping: Mapping, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._mapping = mapping
        self.shape = shape
        self.dtype = dtype

    def __dlpack_device__(self) -> tuple[int, int]:
        gpu = self._mapping.gpu
        return (gpu.dlpack_type, gpu.number) if gpu else _DLPACK_HOST

    def __dlpack__(self, *, stream: Any = None, **options: Any) -> Any:
        """No stream need wait, as the daemon's work is over when a call returns.

        NumPy makes the capsule and manages its life, and only the device in it is ours to fill in.
        """
        if self._mapping.gpu is None:
            return self._as_if_on_host().__dlpack__(**options)
        if options.get("copy") or options.get("dl_device") not in (None, self.__dlpack_device__()):
            raise BufferError("a DeviceArray gives only views, on its own GPU")
        capsule = self._as_if_on_host().__dlpack__()
        device = _capsule_pointer(capsule, b"dltensor") + ctypes.sizeof(ctypes.c_void_p)
        (ctypes.c_int32 * 2).from_address(device)[:] = list(self.__dlpack_device__())
        return capsule

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Any:
        if self._mapping.gpu is not None:
            raise InvalidError("a DeviceArray is on a GPU; view it with torch.from_dlpack() or cupy.from_dlpack()")
        return np.array(self._as_if_on_host(), dtype) if copy else np.asarray(self._as_if_on_host(), dtype)

    def __repr__(self) -> str:
        return f"<sparsed.DeviceArray of shape {self.shape} and dtype {self.dtype}>"

    def _as_if_on_host(self) -> Any:
        """The elements of an array on a GPU must never be touched through this."""
        interface = {"data": (self._mapping.address, False), "shape": self.shape[::-1], "typestr": self.dtype.str}
        return np.asarray(types.SimpleNamespace(__array_interface__=interface, mapping=self._mapping)).T
