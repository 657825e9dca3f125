"""Compiles graph files, and calls them on PyTorch's, CuPy's, JAX's and NumPy's arrays.

>>> m = ingot.compile("def double(x: f32[n]): return 2 * x")
>>> np.asarray(m.double(np.ones(3, np.float32)))
array([2., 2., 2.], dtype=float32)
"""

import atexit as _atexit
import gc as _gc

from ingot import _interop, _native
from ingot._compiler import compile
from ingot._errors import (
    ArgumentError,
    AssertError,
    CheckError,
    CompileError,
    CompileWarning,
    DataError,
    Error,
    LinAlgError,
    MachineError,
    OutOfMemoryError,
    OutOfRangeError,
)
from ingot._module import Entry, Module, load
from ingot._native import Array, from_dlpack, release_memory, synchronize

__all__ = [
    "ArgumentError",
    "Array",
    "AssertError",
    "CheckError",
    "CompileError",
    "CompileWarning",
    "DataError",
    "Entry",
    "Error",
    "LinAlgError",
    "MachineError",
    "Module",
    "OutOfMemoryError",
    "OutOfRangeError",
    "compile",
    "from_dlpack",
    "load",
    "release_memory",
    "synchronize",
]
__version__ = _native.version

# Tracebacks and pickles then use the public names.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__

_gc.callbacks.append(_interop.on_collection)
_atexit.register(_interop.on_exit)
