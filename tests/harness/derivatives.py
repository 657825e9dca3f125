"""The reference for derivatives: while one is being taken, a graph file runs on JAX in place of NumPy and SciPy.

JAX is imported by the first derivative. Under it, a write shows only through the name that was written to.
"""

import ast
import importlib
import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import pytest

Function = Callable[..., Any]

DIFFERENTIATING = ContextVar("differentiating", default=False)


def takes_derivatives(source: str) -> bool:
    return bool(re.search(r"\b(grad|value_and_grad|jvp|vjp)\(", source))


class Switched:
    """Something of NumPy's or SciPy's, by its full name. Under a derivative, a call goes to JAX's of that name."""

    def __init__(self, original: Any, name: str) -> None:
        self._original, self._name = original, name

    def __getattr__(self, attribute: str) -> Any:
        member = getattr(self._original, attribute)
        is_switched = isinstance(member, ModuleType) or (callable(member) and not isinstance(member, type))
        return Switched(member, f"{self._name}.{attribute}") if is_switched else member

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        function = self._original
        if DIFFERENTIATING.get() and function is np.lib.stride_tricks.sliding_window_view:
            function = gathered_windows
        elif DIFFERENTIATING.get():
            module, _, name = self._name.replace("scipy.fft.", "numpy.fft.").rpartition(".")
            function = getattr(importlib.import_module(f"jax.{module}"), name)
        return function(*arguments, **keywords)


def gathered_windows(array: Any, *arguments: Any, **keywords: Any) -> Any:
    """JAX has no sliding windows."""
    positions = np.arange(array.size).reshape(array.shape)
    return jax().numpy.ravel(array)[np.lib.stride_tricks.sliding_window_view(positions, *arguments, **keywords)]


def written(array: Any, index: Any, value: Any) -> Any:
    if isinstance(array, list) or (isinstance(array, np.ndarray) and not DIFFERENTIATING.get()):
        array[index] = value
        return array
    return jax().numpy.asarray(array).at[index].set(value)


class RebindWrites(ast.NodeTransformer):
    """Turns `x[i] = v` into `x = _written(x, _index[i], v)`, since JAX's arrays are immutable."""

    def rebound(self, statement: ast.stmt, target: ast.expr, value: ast.expr) -> ast.stmt:
        if not (isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name)):
            return statement
        name, index = target.value.id, ast.unparse(ast.Subscript(ast.Name("_index"), target.slice))
        return ast.parse(f"{name} = _written({name}, {index}, {ast.unparse(value)})").body[0]

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        return self.rebound(node, node.targets[0], node.value) if len(node.targets) == 1 else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        return self.rebound(node, node.target, ast.BinOp(node.target, node.op, node.value))


def jax() -> Any:
    return pytest.importorskip("jax")


def on_jax(function: Function, *arguments: Any) -> Any:
    """The outermost call takes and gives NumPy's arrays. The device and the 64 bits hold only meanwhile."""
    if DIFFERENTIATING.get():
        return function(*arguments)
    library = jax()
    library.config.update("jax_disable_most_optimizations", True)  # it compiles every op that it meets, to run it once
    token = DIFFERENTIATING.set(True)
    try:
        with library.enable_x64(True), library.default_device(library.devices("cpu")[0]):
            given = library.tree.map(lambda x: library.numpy.asarray(x) if isinstance(x, np.ndarray) else x, arguments)
            return library.tree.map(lambda x: x if callable(x) else np.array(x), function(*given))
    finally:
        DIFFERENTIATING.reset(token)


def conjugated(tree: Any) -> Any:
    """JAX transposes where Ingot takes the adjoint."""
    return jax().tree.map(jax().numpy.conj, tree)


def value_and_grad(function: Function, argnums: Any = 0, has_aux: bool = False) -> Function:
    def evaluate(*arguments: Any, **keywords: Any) -> Any:
        value, gradient = jax().value_and_grad(function, argnums, has_aux)(*arguments, **keywords)
        return value, conjugated(gradient)

    return lambda *arguments, **keywords: on_jax(partial(evaluate, **keywords), *arguments)


def grad(function: Function, argnums: Any = 0, has_aux: bool = False) -> Function:
    def evaluate(*arguments: Any, **keywords: Any) -> Any:
        value, gradient = value_and_grad(function, argnums, has_aux)(*arguments, **keywords)
        return (gradient, value[1]) if has_aux else gradient

    return evaluate


def jvp(function: Function, primals: Any, tangents: Any) -> Any:
    return on_jax(jax().jvp, function, primals, tangents)


def vjp(function: Function, *primals: Any) -> Any:
    def evaluate(*arguments: Any) -> Any:
        value, transposed = jax().vjp(function, *arguments)
        return value, lambda cotangent: on_jax(lambda c: conjugated(transposed(conjugated(c))), cotangent)

    return on_jax(evaluate, *primals)


def stop_gradient(tree: Any) -> Any:
    return jax().lax.stop_gradient(tree) if DIFFERENTIATING.get() else tree


NAMES: dict[str, Any] = {function.__name__: function for function in (grad, value_and_grad, jvp, vjp, stop_gradient)}
NAMES |= {"_written": written, "_index": np.s_}
