"""Runs the package's own `ingot` tool."""

import os
import platform
import re
import subprocess
import tempfile
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from ingot import _cache, _native
from ingot._errors import CompileError, CompileWarning, MachineError
from ingot._interop import plain_number
from ingot._library import Library, processor_features
from ingot._module import Module

TOOL = Path(__file__).absolute().parent / "bin" / "ingot"
TEXT_NAME = "source.ingot"
USER_FAULTS = (1, 2)  # exit statuses

Number = int | float | complex


def compile(
    source: str | os.PathLike[str],
    *,
    target: Literal["auto", "cuda", "cpu"] = "auto",
    device: int | None = None,
    arch: str | Sequence[str] | None = None,
    cpu: str | None = "native",
    fn: str | None = None,
    bind: Mapping[str, Number] | None = None,
    io: Literal["device", "host"] = "device",
    float: Literal["f32", "f64"] | None = None,
    fast_math: bool = False,
    tf32: bool = False,
    optimize: bool = True,
) -> Module:
    """Compiles a graph file, given by its path or as text, unless the result is in the cache.

    The options are those of `ingot compile`. `target="auto"` is CUDA if there is a GPU, or if `device` or `arch` is
    given, and otherwise the CPU. Without `arch` the code is for the GPU that is present. Without `device`, each call
    runs on the GPU that its arguments are on.
    """
    if target not in ("auto", "cuda", "cpu"):
        raise CompileError(f"target must be 'auto', 'cuda' or 'cpu', but is {target!r}")
    if target == "cpu" and device is not None:
        raise CompileError("device names a GPU, but the target is the CPU")
    gpus = [] if target == "cpu" else visible_gpus(device)
    uses_cuda = target == "cuda" or (target == "auto" and bool(gpus or arch))
    architectures = [arch] if isinstance(arch, str) else arch or sorted({f"sm_{number}" for _, number in gpus})
    features = processor_features() if not uses_cuda and cpu == "native" else frozenset()

    valued = {
        "target": "cuda" if uses_cuda else "cpu",
        "arch": ",".join(architectures) or None,
        "cpu": None if uses_cuda else cpu,
        "fn": fn,
        "io": io,
        "float": float,
    }
    switches = {"--fast-math": fast_math, "--tf32": tf32, "-O0": not optimize}
    options = [f"--{name}={value}" for name, value in valued.items() if value is not None]
    options += [name for name, is_on in switches.items() if is_on]
    options += [f"--bind={name}={spell(name, value)}" for name, value in sorted((bind or {}).items())]

    machine = [platform.machine(), sorted(features), sorted(set(gpus))]
    return Module(Library(cached_image(source, options, machine), device, features))


def visible_gpus(device: int | None) -> list[tuple[str, int]]:
    """Their names and architectures."""
    if device is not None:
        return [_native.describe_gpu(device)]
    gpus: list[tuple[str, int]] = []
    try:
        while True:
            gpus.append(_native.describe_gpu(len(gpus)))
    except MachineError:
        return gpus


def spell(name: str, value: Number) -> str:
    number = plain_number(value)
    if number is None:
        raise CompileError(f"bind[{name!r}] must be a number, but is {type(value).__name__}")
    return str(number).strip("()")


def cached_image(source: str | os.PathLike[str], options: list[str], machine: object) -> bytes:
    is_text = isinstance(source, str) and ("\n" in source or source.lstrip().startswith("def "))
    path = Path(TEXT_NAME if is_text else source)
    started_ns = time.time_ns()
    contents = str(source).encode() if is_text else path.read_bytes()
    folder = path.parent.resolve()
    tool = TOOL.stat()
    key = _cache.digest(
        _native.version,
        tool.st_size,
        tool.st_mtime_ns,
        machine,
        options,
        is_text,
        path.name,
        contents.decode("latin-1"),
    )
    if image := _cache.find(key, folder):
        return image

    with tempfile.TemporaryDirectory(prefix="ingot-") as scratch_name:
        scratch = Path(scratch_name).resolve()
        if is_text:
            (scratch / TEXT_NAME).write_bytes(contents)
        image, inputs = run_tool(scratch if is_text else folder, path.name, options, scratch)
    if is_text:
        names = [str(each) for each in inputs if each.parent != scratch]
    else:
        # As spelt, so that a look-up follows each link to where it points by then.
        names = [str(each.relative_to(folder) if each.is_relative_to(folder) else each) for each in inputs]
    _cache.store(key, folder, names, image, started_ns)
    return image


def run_tool(folder: Path, name: str, options: list[str], scratch: Path) -> tuple[bytes, list[Path]]:
    """The library, and the files that it was made from."""
    rule = scratch / "inputs.d"
    # From the file's own folder, so that the library says nothing of where that is.
    file = f"./{name}" if name.startswith("-") else name
    done = subprocess.run(
        [TOOL, "compile", file, "-o", scratch, "--depfile", rule, *options],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    said = done.stderr.rstrip()
    if done.returncode in USER_FAULTS:
        raise CompileError(said)
    library = next(scratch.glob("lib*.so"), None)
    if done.returncode != 0 or library is None:
        raise MachineError(said or f"the compiler ended with status {done.returncode}")
    if said:
        warnings.warn(said, CompileWarning, stacklevel=4)
    return library.read_bytes(), prerequisites(os.fsdecode(rule.read_bytes()))


def prerequisites(make_rule: str) -> list[Path]:
    _, *words = re.findall(r"(?:\\ |[^ \n])+", make_rule)
    return [Path(re.sub(r"\\([ #])", r"\1", word).replace("$$", "$")) for word in words]
