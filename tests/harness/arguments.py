"""Makes an entry's arguments from the text of a case. The same text always gives the same values."""

import ast
import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from harness.directives import Entry
from harness.dtypes import DTYPES, Array
from harness.signature import QUALIFIERS, annotations, defaulted, head, members

PYTHON_NUMBERS: dict[str, Callable[[Any], Any]] = {"int": int, "float": float, "complex": complex}
UNSTATED_NUMBER = 0.75
NUMPY_NAMES = ("array", "zeros", "ones", "full", "eye", "arange", "linspace", "inf", "nan", "pi")


@dataclass(frozen=True)
class Arguments:
    values: dict[str, Any]  # by parameter: arrays, scalars and tuples of these
    sizes: dict[str, int]


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The members of nested tuples, depth first, named `p.0`, `p.1.0` and so on."""
    if isinstance(value, tuple | list):
        for index, member in enumerate(value):
            yield from leaves(member, f"{name}.{index}")
    elif value is not None:
        yield name, value


def flattened(values: dict[str, Any]) -> dict[str, Any]:
    return {key: leaf for name, value in values.items() for key, leaf in leaves(value, name)}


def vocabulary(rng: np.random.Generator) -> dict[str, Any]:
    """The names that a case may use. Matrices take their batch sizes first: spd(b, n)."""

    def normal(*shape: int) -> Array:
        return rng.standard_normal(shape)

    def cnormal(*shape: int) -> Array:
        return normal(*shape) + 1j * normal(*shape)

    def spd(*shape: int, draw: Callable[..., Array] = normal) -> Any:
        a = draw(*shape, shape[-1])
        return a @ a.conj().mT / max(shape[-1], 1) + np.eye(shape[-1])

    def regular(*shape: int, draw: Callable[..., Array] = normal) -> Any:
        """Well conditioned, not symmetric, and in need of pivoting."""
        return np.linalg.qr(draw(*shape, shape[-1]))[0] * rng.uniform(1, 3, (*shape, 1))

    return {name: getattr(np, name) for name in NUMPY_NAMES} | {
        "np": np,
        "rng": rng,
        "normal": normal,
        "cnormal": cnormal,
        "uniform": lambda low, high, *shape: rng.uniform(low, high, shape),
        "integers": lambda low, high, *shape: rng.integers(low, high, shape),
        "spd": spd,
        "hpd": partial(spd, draw=cnormal),
        "regular": regular,
        "cregular": partial(regular, draw=cnormal),
    }


def random_array(rng: np.random.Generator, kind: str, shape: tuple[int, ...]) -> Any:
    if kind in "fc":
        return vocabulary(rng)["normal" if kind == "f" else "cnormal"](*shape)
    low, high = {"i": (-9, 10), "u": (0, 10), "b": (0, 2)}[kind]
    return rng.integers(low, high, shape)


def evaluate(node: ast.expr, names: dict[str, Any]) -> Any:
    return eval(compile(ast.Expression(node), "<case>", "eval"), names)


def make_argument(annotation: ast.expr, given: Any, names: dict[str, Any], rng: np.random.Generator) -> Any:
    """`given` in the annotation's type and shape; random where it is None."""
    kind, parts = head(annotation), members(annotation)
    if kind in PYTHON_NUMBERS:
        if given is None and kind == "int":
            raise ValueError("a case must give every int parameter")
        return PYTHON_NUMBERS[kind](UNSTATED_NUMBER if given is None else given)
    if kind in QUALIFIERS:
        return make_argument(parts[0], given, names, rng)
    if kind == "tuple":
        pairs = zip(parts, given or [None] * len(parts), strict=True)
        return tuple(make_argument(part, member, names, rng) for part, member in pairs)
    dtype, shape = DTYPES[kind], tuple(evaluate(size, names) for size in parts)
    if given is None:
        given = random_array(rng, dtype.kind, shape)
    value = np.array(np.broadcast_to(np.asarray(given, dtype), shape), order="C")
    return value if isinstance(annotation, ast.Subscript) else value[()]


def define_constants(module: ast.Module, names: dict[str, Any]) -> None:
    """Adds the file's plain constants, which a signature may use as sizes."""
    for node in module.body:
        if isinstance(node, ast.Assign) and not any(isinstance(part, ast.Call) for part in ast.walk(node)):
            with contextlib.suppress(NameError):
                exec(ast.unparse(node), names)


def make_arguments(entry: Entry, case: str) -> Arguments:
    rng = np.random.default_rng(list(case.encode()) or 0)
    names = vocabulary(rng)
    define_constants(entry.module, names)
    parameters = annotations(entry.function)
    known = parameters.keys() | {node.id for node in ast.walk(entry.function.args) if isinstance(node, ast.Name)}

    call = ast.parse(f"f({case})", mode="eval").body
    if not isinstance(call, ast.Call) or call.args:
        raise ValueError(f"'{case}' is not a list of NAME=VALUE")
    stated: dict[str, Any] = {}
    for keyword in call.keywords:
        if keyword.arg is None or keyword.arg not in known:
            raise ValueError(f"the signature of {entry.name} has no {keyword.arg}")
        names[keyword.arg] = stated[keyword.arg] = evaluate(keyword.value, names)

    omitted = defaulted(entry.function) - stated.keys()
    values = {
        name: make_argument(annotation, stated.get(name), names, rng)
        for name, annotation in parameters.items()
        if name not in omitted
    }
    return Arguments(values, {name: size for name, size in stated.items() if name not in values})
