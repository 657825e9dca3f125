"""A compiled module and its entries."""

import os
from collections.abc import Iterator
from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ingot import _native
from ingot._library import Library


def reduced(library: Library, entry: str | None) -> tuple[Any, ...]:
    from ingot._pickle import restore  # it imports this file

    return restore, (library.stored(), entry)


class Entry(_native.Entry):
    """One function of a module. Call it as the graph file declares it; `out=` names arrays to write the results to."""

    def __init__(self, library: Library, opened: _native.Library, index: int) -> None:
        super().__init__(opened, index, library.device)
        self._library = library
        self.target = opened.target
        self.__name__, self.signature, self.__doc__, self._parameters = self._describe()

    def into(self, out: Any, /, *args: Any, **kwargs: Any) -> Any:
        """The same as a call with `out=out`, even where a parameter has that name."""
        return self._into((out,), *args, **kwargs)

    def prepare(self, /, *args: Any, **kwargs: Any) -> None:
        """Readies the kernels, library handles and workspace for such a call on this thread, and runs nothing."""
        self._prepare(*args, **kwargs)

    @property
    def __signature__(self) -> Signature:
        parameters = [
            Parameter(
                name,
                Parameter.KEYWORD_ONLY if is_keyword_only else Parameter.POSITIONAL_OR_KEYWORD,
                default=Parameter.empty if default is None else default,
            )
            for name, is_keyword_only, default in self._parameters
        ]
        if all(parameter.name != "out" for parameter in parameters):
            parameters.append(Parameter("out", Parameter.KEYWORD_ONLY, default=None))
        return Signature(parameters)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self._library, self.__name__)

    def __repr__(self) -> str:
        return f"<ingot.Entry {self.signature} for {self.target}>"


class Module:
    """What `compile` and `load` return. Its entries are its attributes and its items; it has no other public names."""

    def __init__(self, library: Library) -> None:
        opened = library.open()
        entries = [Entry(library, opened, index) for index in range(opened.entry_count)]
        self._library, self._opened = library, opened
        self._entries = {entry.__name__: entry for entry in entries}
        self.__doc__ = opened.docstring
        vars(self).update(self._entries)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Entry: ...

    def __getitem__(self, name: str) -> Entry:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self._library, None)

    def __repr__(self) -> str:
        return f"<ingot.Module {self._opened.name} for {self._opened.target}: {', '.join(self)}>"


def load(path: str | os.PathLike[str], *, device: int | None = None) -> Module:
    """Loads a shared library that `ingot compile` wrote. It is native code: load only what you trust."""
    return Module(Library(Path(path).read_bytes(), device))
