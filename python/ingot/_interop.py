"""What the extension needs to know about other frameworks. None of it runs in a repeated call on PyTorch's tensors."""

import importlib
import numbers
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from ingot import _native
from ingot._errors import DataError, Error

# By DLPack's type code.
KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}


@dataclass(frozen=True)
class Framework:
    # From a device's index to the stream's handle, and an object that keeps the stream alive.
    current_stream: Callable[[int], tuple[int, object]] | None = None
    is_numpy: bool = False
    is_torch: bool = False
    is_immutable: bool = False


def torch_stream(device: int) -> tuple[int, object]:
    stream = sys.modules["torch"].cuda.current_stream(device)
    return stream.cuda_stream, stream


def cupy_stream(device: int) -> tuple[int, object]:
    stream = sys.modules["cupy"].cuda.get_current_stream(device)
    return stream.ptr, stream


def framework_of(array_type: type, has_exchange_api: bool) -> Framework:
    packages = {base.__module__.partition(".")[0] for base in array_type.__mro__}
    if "torch" in packages:
        return Framework(None if has_exchange_api else torch_stream, is_torch=True)
    if "cupy" in packages:
        return Framework(cupy_stream)
    return Framework(is_numpy=issubclass(array_type, np.ndarray), is_immutable=bool(packages & {"jax", "jaxlib"}))


def pin_storage(tensor: Any) -> object:
    """Keeps a PyTorch tensor's present memory alive, even if the tensor is later given other memory."""
    return tensor.detach()


def bfloat16_bits(array: np.ndarray) -> np.ndarray | None:
    """NumPy cannot export a type that ml_dtypes added to it."""
    return array.view(np.uint16) if array.dtype.name == "bfloat16" else None


def plain_number(value: Any) -> int | float | complex | None:
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(number, int | float | complex):
        return number
    if isinstance(number, numbers.Integral):
        return int(number)
    return float(number) if isinstance(number, numbers.Real) else None


def dtype_name(code: int, bits: int) -> str:
    kind = KINDS.get(code, f"code{code}_")
    return kind if kind == "bool" else f"{kind}{bits}"


def numpy_dtype(code: int, bits: int) -> np.dtype[Any]:
    name = dtype_name(code, bits)
    dtype: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name)
    return dtype


def to_numpy(array: _native.Array, dtype: Any, copy: bool | None) -> np.ndarray:
    """Views an array that is on the host."""
    interface = {
        "version": 3,
        "data": (array.address or 1, not array.writable),  # an empty array may have no address
        "shape": array.shape,
        "strides": array.strides,
        "typestr": f"|V{array.dtype.itemsize}",
    }
    viewed = np.asarray(SimpleNamespace(__array_interface__=interface, owner=array)).view(array.dtype)
    return np.asarray(viewed, dtype, copy=copy)


def on_collection(phase: str, info: dict[str, int]) -> None:
    """Lets `gc.collect()` free the arguments of finished calls, which otherwise wait for the next call."""
    if phase == "start" and info["generation"] == 2:
        _native.release_finished()


def on_exit() -> None:
    """A program that takes its results only through other frameworks would never hear of a failure."""
    try:
        _native.raise_any_failure()
    except DataError as error:
        warnings.warn(f"a call failed, and Ingot never waited for it: {error}", RuntimeWarning, stacklevel=1)
    except Error:
        pass  # the GPU has failed, which its other users report
