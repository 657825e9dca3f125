"""Runs a graph file's own text on PyTorch, JAX and CuPy, in full float32 and with every size a constant."""

import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import workloads
from machine import Call, Machine

import ingot
from harness.arguments import leaves
from harness.directives import Entry


def function(path: Path, name: str, numpy: Any, special: Any, **derivatives: Any) -> Any:
    def cross_map_norm(x: Any, size: int, add_scale: float, pow_scale: float, axis: int) -> Any:
        assert (axis, x.ndim) == (1, 4)
        padded = numpy.pad(x * x, ((0, 0), (size // 2, (size - 1) // 2), (0, 0), (0, 0)))
        return x * (1 + add_scale * sum(padded[:, i : i + x.shape[1]] for i in range(size))) ** -pow_scale

    names = {"cross_map_norm": cross_map_norm, **derivatives}
    return workloads.as_python(path, name, names, {"numpy": numpy, "scipy.special": special})


def torch_function(path: Path, name: str, machine: Machine) -> Any:
    import torch

    def value_and_grad(f: Any, argnums: Any = 0) -> Any:
        return lambda *args: torch.func.grad_and_value(f, argnums)(*args)[::-1]

    device = machine.target
    numpy = SimpleNamespace(
        **{name: getattr(torch, name) for name in ("abs", "sqrt", "exp", "log", "log1p", "tanh")},
        **{name: getattr(torch, name) for name in ("sum", "mean", "einsum", "zeros_like", "fft")},
        min=torch.amin,
        max=torch.amax,
        std=lambda x, axis: torch.std(x, axis, correction=0),
        var=lambda x, axis: torch.var(x, axis, correction=0),
        # Along any other axis than the last, each line gets one thread, however long it is.
        cumsum=lambda x, axis: torch.cumsum(x.movedim(axis, -1), -1).movedim(-1, axis),
        ascontiguousarray=lambda x: x.contiguous(),
        roll=lambda x, shift, axis: torch.roll(x, shift, axis),
        eye=lambda n: torch.eye(n, device=device),
        pad=lambda x, widths: torch.nn.functional.pad(x, [width for pair in widths[::-1] for width in pair]),
        linalg=SimpleNamespace(solve=lambda a, b: torch.linalg.solve_ex(a, b)[0]),
    )
    special = SimpleNamespace(erf=torch.erf, log_softmax=lambda x, axis: torch.log_softmax(x, axis))
    return function(path, name, numpy, special, grad=torch.func.grad, value_and_grad=value_and_grad)


def bound(f: Any, values: dict[str, Any], to_device: Callable[[Any], Any]) -> Call:
    return partial(f, *(to_device(value) if isinstance(value, np.ndarray) else value for value in values.values()))


def on_torch(entry: Entry, values: dict[str, Any], machine: Machine, compiled: bool) -> Call:
    import torch

    f = torch_function(entry.path, entry.name, machine)
    f = torch.compile(f, dynamic=False) if compiled else f
    return bound(f, values, lambda value: torch.from_numpy(value).to(machine.target))


def replayed(call: Call) -> Call:
    import torch

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = call()

    def replay(keeps_the_arguments_alive: Call = call) -> Any:
        graph.replay()
        return results

    return replay


def on_jax(entry: Entry, values: dict[str, Any], machine: Machine) -> Call:
    jax, special = importlib.import_module("jax"), importlib.import_module("jax.scipy.special")
    jax.config.update("jax_default_matmul_precision", "highest")
    numpy = SimpleNamespace(**vars(jax.numpy), ascontiguousarray=jax.numpy.asarray)
    f = function(entry.path, entry.name, numpy, special, grad=jax.grad, value_and_grad=jax.value_and_grad)
    static = [index for index, value in enumerate(values.values()) if isinstance(value, int)]
    device = jax.devices(machine.target)[0]  # raises where JAX would quietly take the CPU
    return bound(jax.jit(f, static_argnums=static), values, lambda value: jax.device_put(value, device))


def on_cupy(entry: Entry, values: dict[str, Any]) -> Call:
    cupy, special = importlib.import_module("cupy"), importlib.import_module("cupyx.scipy.special")
    numpy = SimpleNamespace(**vars(cupy) | {"eye": partial(cupy.eye, dtype="f")})
    return bound(function(entry.path, entry.name, numpy, special), values, cupy.asarray)


def on_ingot(entry: Entry, values: dict[str, Any], machine: Machine, **options: Any) -> Call:
    f = ingot.compile(entry.path, target=machine.target, fn=entry.name, **options)[entry.name]
    call = bound(f, values, machine.put)
    return partial(call, **{"out": call()})


def to_host(results: Any) -> list[Any]:
    def copied(array: Any) -> Any:
        if hasattr(array, "resolve_conj"):
            return array.resolve_conj().cpu().numpy()
        return array.get() if hasattr(array, "get") else np.asarray(array)

    return [copied(array) for _, array in leaves(results)]
