"""Stored pickles call `restore` and `restore_array` here, so both keep their names and their parameters."""

from typing import Any

import numpy as np

from ingot import _module, _native
from ingot._library import Library


def restore(stored: dict[str, Any], entry: str | None) -> "_module.Module | _module.Entry":
    module = _module.Module(Library.restore(stored))
    return module if entry is None else module[entry]


def reduce_array(array: _native.Array) -> tuple[Any, ...]:
    return restore_array, (np.asarray(array),)


def restore_array(elements: np.ndarray) -> _native.Array:
    return _native.from_dlpack(elements)
