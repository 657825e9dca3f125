class Error(Exception):
    """The base of Ingot's exceptions."""


class CompileError(Error, ValueError):
    """The graph file, or an option, is at fault. The message is the compiler's."""


class ArgumentError(Error, TypeError, ValueError):
    """An argument is missing, or has the wrong type, shape, device or layout. Nothing was written."""


class CheckError(Error, ValueError):
    """A condition of the graph file does not hold for these arguments."""


class MachineError(Error, RuntimeError):
    """A GPU, library or tool is missing or has failed, or a module cannot run here."""


class OutOfMemoryError(MachineError, MemoryError):
    """The GPU or the host has too little memory."""


class CompileWarning(UserWarning):
    """What the compiler said about a graph file that it accepted."""
