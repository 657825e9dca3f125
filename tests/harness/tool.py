"""Runs the `ingot` executable.

INGOT_BIN names the folder of the tools; the default is build/bin. INGOT_GPU_WRAPPER is a command to put before each
run on a real GPU, such as `compute-sanitizer --error-exitcode 99`.
"""

import json
import os
import shlex
import subprocess
import tempfile
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from harness.arguments import flattened
from harness.comparison import Mismatch
from harness.dtypes import Array

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("INGOT_BIN") or ROOT / "build" / "bin").resolve()
TIMEOUT_SECONDS = 300

Process = subprocess.CompletedProcess[str]


@dataclass(frozen=True)
class Tool:
    command: tuple[str, ...]

    def __call__(self, *words: object, status: int = 0, cwd: Path | None = None) -> Process:
        """Runs the tool, and raises Mismatch unless it exits with `status`."""
        command = [*self.command, *map(str, words)]
        done = subprocess.run(
            command,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        if done.returncode != status:
            said = done.stdout[-4000:] + done.stderr[-4000:]
            raise Mismatch(f"exit status {done.returncode}, expected {status}\n$ {shlex.join(command)}\n{said}")
        return done

    def cuda_steps(self, path: Path, entry: str) -> list[dict[str, Any]]:
        schedule = json.loads(self("print", path, "--fn", entry, "--target", "cuda", "--format", "json").stdout)
        return list(schedule["functions"][0]["steps"])


INGOT = Tool((str(TOOLS / "ingot"),))


@cache
def has_gpu() -> bool:
    return any(line.startswith("GPU 0:") for line in INGOT("info").stdout.splitlines())


@dataclass(frozen=True)
class Backend:
    """A way to execute a graph."""

    name: str
    machine: str  # also the pytest marker: cpu, emulated or gpu
    tool: Tool
    options: tuple[str, ...]

    def param(self, *values: object, label: str = "") -> Any:
        """A row for parametrising a test by this backend, and by any other values."""
        name = f"{self.name}-{label}" if label else self.name
        return pytest.param(self, *values, id=name, marks=getattr(pytest.mark, self.machine))

    def why_unavailable(self) -> str | None:
        if self.machine == "emulated" and not Path(self.tool.command[0]).exists():
            return "there is no ingot-emulated"
        if self.machine == "gpu" and not has_gpu():
            return "there is no GPU"
        return None

    def __call__(self, *words: object, status: int = 0, cwd: Path | None = None) -> Process:
        """Runs a command, such as `run` or `profile`, on this backend."""
        return self.tool(*words, *self.options, status=status, cwd=cwd)

    def results(self, path: Path, entry: str, values: dict[str, Any]) -> dict[str, Array]:
        """What an entry gives for these arguments, by name."""
        with tempfile.TemporaryDirectory() as folder:
            self._run(path, entry, values, Path(folder), status=0)
            with np.load(Path(folder, "out.npz")) as archive:
                return dict(archive)

    def complaint(self, path: Path, entry: str, values: dict[str, Any]) -> str:
        """What the tool says about arguments that it must reject."""
        with tempfile.TemporaryDirectory() as folder:
            return self._run(path, entry, values, Path(folder), status=1).stderr

    def _run(self, path: Path, entry: str, values: dict[str, Any], folder: Path, status: int) -> Process:
        scalars = []
        # Not np.savez, whose own keywords could not name a parameter.
        with zipfile.ZipFile(folder / "in.npz", "w") as archive:
            for name, value in flattened(values).items():
                if isinstance(value, np.ndarray):
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, value)
                else:
                    scalars.append(f"{name}={str(value).strip('()')}")
        files = ("--in", folder / "in.npz", "-o", folder / "out.npz")
        return self("run", path, "--fn", entry, *scalars, *files, status=status)


GPU_WRAPPER = shlex.split(os.environ.get("INGOT_GPU_WRAPPER", ""))
CPU = Backend("cpu", "cpu", INGOT, ("--target", "cpu"))
UNOPTIMISED = Backend("cpu-O0", "cpu", INGOT, ("--target", "cpu", "-O0"))
EMULATED = Backend("emulated", "emulated", Tool((str(TOOLS / "ingot-emulated"),)), ("--target", "cuda"))
GPU = Backend("gpu", "gpu", Tool((*GPU_WRAPPER, *INGOT.command)), ("--target", "cuda"))
BACKENDS = (CPU, UNOPTIMISED, EMULATED, GPU)
