"""CuPy's arrays and PyTorch's tensors on a GPU, behind the part of NumPy's interface that sending an array needs.

Neither library is imported here: whoever has such an array has done that. Work goes to the library's current stream.
"""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sparsed._errors import InvalidError


class GpuArray:
    """`native` is the library's own array. Only numpy.asarray() brings the elements to the host."""

    library: Any
    dtype: np.dtype[Any]

    def __init__(self, native: Any) -> None:
        self.native = native
        self.shape = tuple(native.shape)
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)

    @property
    def gpu(self) -> int | None:
        """The number of its GPU."""
        raise NotImplementedError

    @property
    def address(self) -> int | None:
        """That of its elements, if they lie column after column."""
        raise NotImplementedError

    def wait(self) -> None:
        """Returns once the current stream of its GPU has done its work."""
        raise NotImplementedError

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> GpuArray:
        """A column-major array of the same library, on the same GPU."""
        raise NotImplementedError

    def expanded(self, count: int) -> GpuArray:
        """For the offsets of a compressed matrix, the line of each of its `count` entries."""
        raise NotImplementedError

    def _to_host(self, native: Any) -> NDArray[Any]:
        raise NotImplementedError

    def _from_host(self, array: NDArray[Any]) -> Any:
        raise NotImplementedError

    def view_of(self, memory: Any) -> GpuArray:
        """The same library's view of a DeviceArray."""
        return type(self)(self.library.from_dlpack(memory))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self._to_host(self.native), dtype)

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, index: Any) -> GpuArray:
        return type(self)(self.native[index])

    def __setitem__(self, index: Any, values: Any) -> None:
        """Returns once it is done, so that another stream or process may use either side."""
        self.native[index] = values.native if type(values) is type(self) else self._from_host(np.asarray(values))
        self.wait()

    @property
    def T(self) -> GpuArray:
        return type(self)(self.native.T) if self.ndim == 2 else self

    @property
    def real(self) -> GpuArray:
        return type(self)(self.native.real)

    @property
    def imag(self) -> GpuArray:
        return type(self)(self.native.imag) if self.dtype.kind == "c" else type(self)(self.native * 0)

    def reshape(self, *shape: Any) -> GpuArray:
        return type(self)(self.native.reshape(*shape))

    def copy(self) -> GpuArray:
        copy = self.empty(self.shape, self.dtype)
        copy[...] = self
        return copy

    def max(self, axis: int) -> NDArray[Any]:
        return self._to_host(self.library.amax(self.native, axis))

    def min(self, axis: int) -> NDArray[Any]:
        return self._to_host(self.library.amin(self.native, axis))

    def equals(self, other: GpuArray) -> bool:
        alike = (type(self), self.gpu, self.shape) == (type(other), other.gpu, other.shape)
        return alike and bool((self.native == other.native).all())

    def has_nonzero_below(self, size: float) -> bool:
        sizes = abs(self.native)
        return bool(((sizes > 0) & (sizes < size)).any())

    def nonzero_entries(self) -> tuple[GpuArray, ...]:
        """The rows, the columns and the values."""
        rows, cols = self.library.where(self.native != 0)
        return tuple(map(type(self), (rows, cols, self.native[rows, cols])))


class _Cupy(GpuArray):
    def __init__(self, native: Any) -> None:
        super().__init__(native)
        self.library, self.dtype = sys.modules["cupy"], native.dtype

    @property
    def gpu(self) -> int | None:
        return int(self.native.device.id)

    @property
    def address(self) -> int | None:
        return int(self.native.data.ptr) if self.native.flags.f_contiguous else None

    def wait(self) -> None:
        with self.native.device:
            self.library.cuda.get_current_stream().synchronize()

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> GpuArray:
        with self.native.device:
            return _Cupy(self.library.empty(shape, dtype, order="F"))

    def expanded(self, count: int) -> GpuArray:
        entries = self.library.arange(count, dtype=self.dtype)
        return _Cupy(self.library.searchsorted(self.native[1:], entries, side="right").astype(self.dtype))

    def __setitem__(self, index: Any, values: Any) -> None:
        with self.native.device:
            super().__setitem__(index, values)

    def _to_host(self, native: Any) -> NDArray[Any]:
        return np.asarray(native.get())

    def _from_host(self, array: NDArray[Any]) -> Any:
        return self.library.asarray(array)


class _Torch(GpuArray):
    def __init__(self, native: Any) -> None:
        super().__init__(native)
        self.library, self.dtype = sys.modules["torch"], np.dtype(str(native.dtype).removeprefix("torch."))

    @property
    def gpu(self) -> int | None:
        return int(self.native.device.index) if self.native.is_cuda else None

    @property
    def address(self) -> int | None:
        is_lazy = self.native.is_conj() or self.native.is_neg()
        return int(self.native.data_ptr()) if self.T.native.is_contiguous() and not is_lazy else None

    def wait(self) -> None:
        if self.native.is_cuda:
            self.library.cuda.current_stream(self.native.device).synchronize()

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> GpuArray:
        strides = (1, max(1, shape[0]))[: len(shape)]
        return _Torch(self.native.new_empty_strided(shape, strides, dtype=getattr(self.library, dtype.name)))

    def expanded(self, count: int) -> GpuArray:
        return _Torch(self.library.repeat_interleave(self.native.diff(), output_size=count))

    def _to_host(self, native: Any) -> NDArray[Any]:
        return np.asarray(native.numpy(force=True))

    def _from_host(self, array: NDArray[Any]) -> Any:
        return self.library.from_numpy(array.copy()).to(self.native.device)


def _is_of(value: object, module: str, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def is_tensor(value: object) -> bool:
    return _is_of(value, "torch", "Tensor")


def stays_put(tensor: Any) -> bool:
    """Whether a tensor is used where it is, and not as a NumPy array."""
    return bool(tensor.is_cuda)


def adapted(value: Any) -> Any:
    """A GpuArray for an array on a GPU, a NumPy array for another tensor, and anything else as it is."""
    if _is_of(value, "cupy", "ndarray"):
        return _Cupy(value)
    if not is_tensor(value):
        return value
    torch = sys.modules["torch"]
    if value.requires_grad and torch.is_grad_enabled():
        raise InvalidError("this call would lose a tensor's gradient; use sparsed.torch.solve, or detach the tensor")
    tensor = value.detach().float() if value.dtype == torch.bfloat16 else value.detach()
    return _Torch(tensor) if stays_put(tensor) else tensor.numpy(force=True)


def native(value: Any) -> Any:
    """Undoes adapted(), for a result."""
    return value.native if isinstance(value, GpuArray) else value
