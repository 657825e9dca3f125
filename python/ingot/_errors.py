import numpy as np


class Error(Exception):
    """The base of Ingot's exceptions."""

    # Where in a graph file a call failed.
    file: str | None = None
    line: int | None = None
    column: int | None = None


class CompileError(Error, ValueError):
    """The graph file, or an option, is at fault. The message is the compiler's."""


class ArgumentError(Error, TypeError, ValueError):
    """An argument is missing, or has the wrong type, shape, device or layout. Nothing was written."""


class CheckError(Error, ValueError):
    """A condition of the graph file does not hold for these arguments."""


class DataError(Error, ArithmeticError):
    """A call failed on the values in its tensors. On a GPU, the next wait raises this."""

    batch_index: int | None = None  # of the first member that failed, in row-major order


class LinAlgError(DataError, np.linalg.LinAlgError):
    """A matrix is singular or not positive definite, or a decomposition did not converge."""


class OutOfRangeError(DataError, IndexError):
    """An index that a tensor holds is out of range."""


class AssertError(DataError, AssertionError):
    """An `assert` on the values in tensors does not hold."""


class MachineError(Error, RuntimeError):
    """A GPU, library or tool is missing or has failed, or a module cannot run here."""


class OutOfMemoryError(MachineError, MemoryError):
    """The GPU or the host has too little memory."""


class CompileWarning(UserWarning):
    """What the compiler said about a graph file that it accepted."""
