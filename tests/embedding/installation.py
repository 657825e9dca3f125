"""An installed Ingot, and the machines that programs built against it run on."""

import os
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

import pytest

from embedding.binding import CPU, CUDA, Library
from harness.tool import ROOT, TIMEOUT_SECONDS, TOOLS, Tool

EXAMPLES = ROOT / "examples"
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")

Result = TypeVar("Result")


def program(name: str) -> Tool:
    """Skips the test where the program is not installed."""
    path = shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin")
    if path is None:
        pytest.skip(f"there is no {name}")
    return Tool((path,))


def c_compiler() -> Tool:
    return program(os.environ.get("CC", "cc"))


def cxx_compiler() -> Tool:
    return program(os.environ.get("CXX", "c++"))


def with_environment(tool: Tool, **variables: object) -> Tool:
    return Tool(("env", *(f"{name}={value}" for name, value in variables.items()), *tool.command))


@dataclass(frozen=True)
class Installation:
    prefix: Path

    @property
    def ingot(self) -> Tool:
        return Tool((str(self.prefix / "bin" / "ingot"),))

    @property
    def libraries(self) -> Path:
        return next(self.prefix.glob("lib*/**/cmake/Ingot")).parents[1]

    @property
    def runtime(self) -> Path:
        return self.libraries / "libingot_runtime.so"

    @property
    def compile_flags(self) -> tuple[str, ...]:
        return (f"-I{self.prefix / 'include'}",)

    @property
    def link_flags(self) -> tuple[str, ...]:
        return (f"-L{self.libraries}", "-lingot_runtime", "-lm", "-Xlinker", "-rpath", "-Xlinker", str(self.libraries))

    def configure(self, source: Path, build: Path, *options: str, generator: str = "Ninja") -> None:
        program("ninja" if generator == "Ninja" else "make")
        program("cmake")("-S", source, "-B", build, "-G", generator, f"-DCMAKE_PREFIX_PATH={self.prefix}", *options)


class Machine:
    """The CPU, the emulator or a GPU. The emulator is chosen as a process starts, so all work is done in others."""

    def __init__(self, name: str, installation: Installation) -> None:
        self.name = name
        self.installation = installation
        self.target = "cpu" if name == "cpu" else "cuda"
        self.environment: dict[str, str] = {}
        if name == "emulated":
            folders = (str(TOOLS.parent / "lib" / "emulator"), os.environ.get("LD_LIBRARY_PATH"))
            self.environment["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
        self._worker: ProcessPoolExecutor | None = None

    def tool(self, tool: Tool | Path) -> Tool:
        return with_environment(Tool((str(tool),)) if isinstance(tool, Path) else tool, **self.environment)

    def compile(self, graph: Path, folder: Path) -> Library:
        self.tool(self.installation.ingot)("compile", graph, "-o", folder, "--target", self.target)
        device_type = CPU if self.target == "cpu" else CUDA
        return Library(folder / f"lib{graph.stem}.so", self.installation.runtime, device_type)

    def apply(self, function: Callable[..., Result], *arguments: object) -> Result:
        """Calls a Python function in this machine's process."""
        self._worker = self._worker or ProcessPoolExecutor(1, get_context("spawn"))
        try:
            with patch.dict(os.environ, self.environment):
                return self._worker.submit(function, *arguments).result(TIMEOUT_SECONDS)
        except BrokenProcessPool:
            self.close()  # a crash fails one test, not those after it
            raise

    def close(self) -> None:
        if self._worker:
            self._worker.shutdown()
        self._worker = None
