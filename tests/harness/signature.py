"""Reads the annotations of a graph file's functions."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from harness.dtypes import DTYPES

QUALIFIERS = ("host", "inout", "donated")


@dataclass(frozen=True)
class Tensor:
    """A tensor among a function's parameters."""

    parameter: str
    indices: tuple[int, ...]  # its place in nested tuples
    sizes: list[ast.expr]
    updated: bool

    @property
    def key(self) -> str:
        """Its name in an .npz file."""
        return ".".join([self.parameter, *map(str, self.indices)])


def head(annotation: ast.expr) -> str:
    """`f32` for both `f32[n]` and `np.float32`."""
    name = ast.unparse(annotation.value if isinstance(annotation, ast.Subscript) else annotation)
    return next((ours for ours, dtype in DTYPES.items() if name == f"np.{dtype}"), name)


def members(annotation: ast.expr) -> list[ast.expr]:
    """What stands between the brackets."""
    if not isinstance(annotation, ast.Subscript):
        return []
    return annotation.slice.elts if isinstance(annotation.slice, ast.Tuple) else [annotation.slice]


def annotations(function: ast.FunctionDef) -> dict[str, ast.expr]:
    return {p.arg: p.annotation for p in function.args.args + function.args.kwonlyargs if p.annotation}


def defaulted(function: ast.FunctionDef) -> set[str]:
    """The parameters that have a default value."""
    signature = function.args
    positional = signature.args[len(signature.args) - len(signature.defaults) :]
    keyword = [p for p, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if default]
    return {p.arg for p in positional + keyword}


def tensors(function: ast.FunctionDef) -> Iterator[Tensor]:
    def within(annotation: ast.expr, parameter: str, indices: tuple[int, ...], updated: bool) -> Iterator[Tensor]:
        kind = head(annotation)
        if kind in QUALIFIERS:
            yield from within(members(annotation)[0], parameter, indices, updated or kind == "inout")
        elif kind == "tuple":
            for index, member in enumerate(members(annotation)):
                yield from within(member, parameter, (*indices, index), updated)
        elif isinstance(annotation, ast.Subscript):
            yield Tensor(parameter, indices, members(annotation), updated)

    for parameter, annotation in annotations(function).items():
        yield from within(annotation, parameter, (), False)
