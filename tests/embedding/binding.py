"""Calls compiled modules through the packed C interface, with full control over each tensor's description."""

import ctypes as c
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Barrier
from typing import Any

import numpy as np

from harness.dtypes import Array

CPU, CUDA = 1, 2
INVALID_ARGUMENT = 1
TYPE_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}


class Device(c.Structure):
    _fields_ = (("type", c.c_int32), ("index", c.c_int32))


class DLTensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device", Device),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class Payload(c.Union):
    _fields_ = (("tensor", c.POINTER(DLTensor)), ("integer", c.c_int64), ("parts", c.c_double * 2))


class Value(c.Structure):
    _fields_ = (("kind", c.c_int), ("payload", Payload))


class Options(c.Structure):
    """Only the first fields, so every test also checks that an old caller's short struct is accepted."""

    _fields_ = (("struct_size", c.c_size_t), ("device", Device), ("stream", c.c_void_p), ("threads", c.c_int64))


class Failure(c.Structure):
    _fields_ = (("struct_size", c.c_size_t), ("status", c.c_int), ("message", c.c_char_p))


class Refusal(Exception):
    """Its arguments are the status and the message."""


@dataclass
class View:
    """A tensor within a flat storage, counted in elements. Unlike NumPy's views, it is pickled with its layout."""

    storage: Array
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    on_host: bool = False
    claimed_device: tuple[int, int] | None = None

    @staticmethod
    def dense(array: Array, on_host: bool = False) -> "View":
        strides = tuple(int(np.prod(array.shape[axis + 1 :])) for axis in range(array.ndim))
        return View(array.flatten(), 0, array.shape, strides, on_host)

    def array(self) -> Array:
        strides = [stride * self.storage.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(self.storage[self.offset :], self.shape, strides)


Argument = View | int | float | complex


@dataclass(frozen=True)
class Library:
    """A module's shared library, and what it takes to run it."""

    path: Path
    runtime: Path
    device_type: int


class Context:
    def __init__(self, library: Library) -> None:
        self.runtime = c.CDLL(str(library.runtime))
        self.runtime.ingot_context_error.restype = c.POINTER(Failure)
        self.runtime.ingot_find_entry.restype = c.c_void_p
        find_module = c.CDLL(str(library.path))[library.path.stem.removeprefix("lib") + "_module"]
        find_module.restype = c.c_void_p
        self.module = c.c_void_p(find_module())
        self.device_type = library.device_type
        self.handle = c.c_void_p()
        options = Options(c.sizeof(Options), Device(self.device_type, 0))
        self._check(self.runtime.ingot_context_create(c.byref(options), c.byref(self.handle)))

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, *_: object) -> None:
        self.runtime.ingot_context_destroy(self.handle)

    def call(self, entry: str, arguments: Sequence[Argument]) -> Refusal | None:
        """Copies the storages to the device, makes the call and copies them back, even after a refusal."""
        storages = {id(a.storage): a.storage for a in arguments if isinstance(a, View) and not a.on_host}
        addresses = {key: c.c_void_p() for key in storages}
        for key, storage in storages.items():
            self._invoke("allocate", c.c_size_t(storage.nbytes), c.byref(addresses[key]))
            self._invoke("upload", addresses[key], storage.ctypes, c.c_size_t(storage.nbytes))

        values = [self._value(argument, addresses) for argument in arguments]
        found = c.c_void_p(self.runtime.ingot_find_entry(self.module, entry.encode()))
        refusal = None
        try:
            self._invoke("call", found, (Value * len(values))(*values), c.c_size_t(len(values)))
        except Refusal as error:
            refusal = error

        self._invoke("context_sync")
        for key, storage in storages.items():
            self._invoke("download", storage.ctypes, addresses[key], c.c_size_t(storage.nbytes))
            self._invoke("free", addresses[key])
        return refusal

    def _value(self, argument: Argument, addresses: dict[int, c.c_void_p]) -> Value:
        if isinstance(argument, int):
            return Value(1, Payload(integer=argument))
        if not isinstance(argument, View):
            return Value(3 if isinstance(argument, float) else 4, Payload(parts=(argument.real, argument.imag)))
        storage, axes = argument.storage, c.c_int64 * len(argument.shape)
        tensor = DLTensor(
            data=storage.ctypes.data if argument.on_host else addresses[id(storage)],
            device=argument.claimed_device or (CPU if argument.on_host else self.device_type, 0),
            ndim=len(argument.shape),
            code=TYPE_CODES[storage.dtype.kind],
            bits=8 * storage.itemsize,
            lanes=1,
            shape=axes(*argument.shape),
            strides=axes(*argument.strides),
            byte_offset=argument.offset * storage.itemsize,
        )
        return Value(0, Payload(tensor=c.pointer(tensor)))

    def _invoke(self, name: str, *arguments: Any) -> None:
        self._check(getattr(self.runtime, f"ingot_{name}")(self.handle, *arguments))

    def _check(self, status: int) -> None:
        if status != 0:
            raise Refusal(status, self.runtime.ingot_context_error(self.handle).contents.message.decode())


Calls = list[list[Argument]]


def call_each(library: Library, entry: str, calls: Calls) -> tuple[Calls, list[Refusal | None]]:
    """Makes the calls on one context. Gives the arguments as the calls left them, and what was refused."""
    with Context(library) as context:
        return calls, [context.call(entry, arguments) for arguments in calls]


def call_in_threads(library: Library, entry: str, shares: list[Calls]) -> list[tuple[Calls, list[Refusal | None]]]:
    """call_each for every share at once. ctypes lets go of the interpreter's lock during each C call."""
    start = Barrier(len(shares))

    def work(calls: Calls) -> tuple[Calls, list[Refusal | None]]:
        start.wait()
        return call_each(library, entry, calls)

    with ThreadPoolExecutor(len(shares)) as threads:
        return list(threads.map(work, shares))
