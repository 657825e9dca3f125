"""Runs a graph file as Python, on NumPy and SciPy, to learn what `ingot run` must give."""

import ast
import builtins
import warnings
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from harness import derivatives
from harness.arguments import Arguments, flattened, leaves, vocabulary
from harness.directives import Entry
from harness.dtypes import DTYPES, Array
from harness.signature import tensors


def cross_map_norm(x: Any, size: int, add_scale: Any, pow_scale: Any, blocked: bool = False, axis: int = 0) -> Any:
    numpy = derivatives.Switched(np, "numpy")
    maps = numpy.moveaxis(x, axis, 0)
    sums = []
    for index in range(len(maps)):
        start = index - (index % size if blocked else size // 2)
        sums.append(numpy.sum(maps[max(start, 0) : start + size] ** 2, axis=0))
    return x * (1 + add_scale * numpy.stack(sums, axis)) ** -pow_scale if sums else x


# What a graph file can name without importing it.
PRELUDE: dict[str, Any] = {
    "np": np,
    "host": lambda x: x,
    "device": lambda x: x,
    "cross_map_norm": cross_map_norm,
    **derivatives.NAMES,
    **{name: dtype.type for name, dtype in DTYPES.items() if name != "bool"},
}


@dataclass(frozen=True)
class Expected:
    value: Array  # in the reference's own precision
    dtype: np.dtype[Any]  # the type that the result must have


class BindSizes(ast.NodeTransformer):
    """Makes the sizes in a signature local variables of that function."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        bindings = [
            f"{size.id} = {tensor.parameter}{''.join(f'[{index}]' for index in tensor.indices)}.shape[{axis}]"
            for tensor in tensors(node)
            for axis, size in enumerate(tensor.sizes)
            if isinstance(size, ast.Name)
        ]
        node.body = ast.parse("\n".join(bindings)).body + node.body
        return node


def load(path: Path) -> dict[str, Any]:
    """Runs a graph file as a module and returns its globals. Imports and `np.load` look beside the file."""
    text = path.read_text(encoding="utf-8")
    needs_jax = derivatives.takes_derivatives(text)

    def import_module(name: str, *details: Any) -> Any:
        if name == "ingot":
            return SimpleNamespace(**PRELUDE, inout=None, donated=None)
        if (sibling := path.with_name(f"{name}.ingot")).exists():
            return SimpleNamespace(**load(sibling))
        module = __import__(name, *details)
        return derivatives.Switched(module, module.__name__) if needs_jax and name != "math" else module

    names = PRELUDE | {"__builtins__": vars(builtins) | {"__import__": import_module}, "_folder": path.parent}
    module = BindSizes().visit(ast.parse(text))
    if needs_jax:
        names["np"] = import_module("numpy")
        module = derivatives.RebindWrites().visit(module)
    source = ast.unparse(module).replace("np.load(", "np.load(_folder / ")
    exec(compile("from __future__ import annotations\n" + source, f"<{path.name}>", "exec"), names)
    return names


def copied(value: Any, widen: bool) -> Any:
    if isinstance(value, tuple):
        return tuple(copied(member, widen) for member in value)
    if not isinstance(value, np.ndarray | np.generic):
        return value
    return value.astype(np.promote_types(value.dtype, "f8") if widen and value.dtype.kind in "fc" else value.dtype)


def outputs(entry: Entry, arguments: Arguments) -> dict[str, Any]:
    """The results, then the final values of the `inout` parameters."""
    updated = [tensor.key for tensor in tensors(entry.function) if tensor.updated]
    if entry.expect:
        stated = eval(entry.expect, vocabulary(np.random.default_rng(0)) | arguments.sizes | arguments.values)
        values = list(stated) if isinstance(stated, tuple) else [stated]
    else:
        inputs = {name: copied(value, widen=not entry.native) for name, value in arguments.values.items()}
        values = [value for _, value in leaves(load(entry.path)[entry.name](**inputs))]
        values += [flattened(inputs)[key] for key in updated]
    names = [f"out{index}" for index in range(len(values) - len(updated))] + updated
    return dict(zip(names, values, strict=True))


def expected_results(entry: Entry, arguments: Arguments) -> dict[str, Expected]:
    """What `ingot run -o` must write, by name."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):  # cases overflow on purpose
        values = {name: np.asarray(value) for name, value in outputs(entry, arguments).items()}
    if not values:
        raise ValueError(f"{entry.name} has no results to check")

    declared = {key: x.dtype for key, x in flattened(arguments.values).items() if isinstance(x, np.ndarray)}
    wide = any(dtype in (DTYPES["f64"], DTYPES["c128"]) for dtype in declared.values())
    by_kind = {"f": DTYPES["f64" if wide else "f32"], "c": DTYPES["c128" if wide else "c64"]}
    declared |= {f"out{index}": DTYPES[name] for index, name in enumerate(entry.dtypes)}
    dtypes = {name: x.dtype for name, x in values.items()}
    dtypes |= {name: by_kind[x.dtype.kind] for name, x in values.items() if x.dtype.kind in by_kind} | declared
    return {name: Expected(value, dtypes[name]) for name, value in values.items()}
