#!/usr/bin/env python3
"""Looks for cliffs: runs each kind of kernel in sweep.ingot on many shapes and types, and checks every result.

A cell is the bandwidth in percent of a copy's, counting each argument and result once. A cliff is a case that moves
64 MB or more at under 60%. The reference is the graph file's own text, on PyTorch for a GPU and on NumPy for the CPU.
The `huge` shape has more than 2^31 elements; it is run in f32, and takes about 50 GB.
"""

import argparse
import ast
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import frameworks
import numpy as np
import workloads
from machine import Machine, parse_with_machine

import ingot
from harness.arguments import leaves
from harness.comparison import DEFAULT_BOUNDS
from harness.dtypes import DTYPES
from harness.signature import annotations

GRAPH = workloads.FOLDER / "sweep.ingot"
KINDS = {node.name: node for node in ast.parse(GRAPH.read_text()).body if isinstance(node, ast.FunctionDef)}
TYPES = {"f32": "float64", "f64": "float64", "c64": "complex128"}  # and the type of each one's reference
LARGE_BYTES, LEAST_PERCENT = 64e6, 60
TENSOR_BYTES, SMALL_TENSOR_BYTES = 2**27, 2**18
PERIOD = 1_000_003  # of the data: a prime, so that no two rows of any shape are alike


@dataclass(frozen=True)
class Shape:
    """A size of None takes what the other leaves of the tensor's elements."""

    rows: int | None
    columns: int | None
    transposed: bool = False  # the argument is column-major
    gap: int = 0  # it is a slice, with so many elements between its rows

    def sizes(self, elements: int) -> tuple[int, int]:
        return self.rows or elements // (self.columns or 1), self.columns or elements // (self.rows or 1)


SHAPES = {
    "square": Shape(None, 4096),
    "odd": Shape(None, 4099),
    "tall-3": Shape(None, 3),
    "tall-16": Shape(None, 16),
    "tall-33": Shape(None, 33),
    "tall-101": Shape(None, 101),
    "wide-3": Shape(3, None),
    "wide-17": Shape(17, None),
    "wide-64": Shape(64, None),
    "square.T": Shape(None, 4096, transposed=True),
    "tall-3.T": Shape(None, 3, transposed=True),
    "tall-16.T": Shape(None, 16, transposed=True),
    "wide-3.T": Shape(3, None, transposed=True),
    "wide-64.T": Shape(64, None, transposed=True),
    "sliced": Shape(None, 4096, gap=64),
    "one": Shape(1, 1),
    "tiny": Shape(3, 5),
    "huge": Shape(32771, 65540),
}


@dataclass(frozen=True)
class Outcome:
    moved: int = 0
    percent: float = 0
    fault: str = ""

    @property
    def is_cliff(self) -> bool:
        return self.moved >= LARGE_BYTES and self.percent < LEAST_PERCENT

    def __str__(self) -> str:
        return "WRONG" if self.fault else f"{'*' * self.is_cliff}{self.percent:.0f}"


def source_for(dtype: str) -> str:
    return GRAPH.read_text().replace("f32[", f"{dtype}[")


def make_data(machine: Machine, dtype: str, count: int) -> Any:
    """Small whole numbers, whose sums are exact in any order, so that a single lost element shows."""
    real, imaginary = np.random.default_rng(0).integers(-4, 5, (2, min(count, PERIOD)), np.int8)
    values = (real + 1j * imaginary if DTYPES[dtype].kind == "c" else real).astype(DTYPES[dtype])
    return machine.arrays.tile(machine.put(values), (-(-count // len(values)),))[:count]


def make_arguments(machine: Machine, dtype: str, shape: Shape, tensor_bytes: int) -> dict[str, Any]:
    rows, columns = shape.sizes(tensor_bytes // DTYPES[dtype].itemsize)
    data = make_data(machine, dtype, rows * (columns + shape.gap))
    return {
        "x": data.reshape(columns, rows).T if shape.transposed else data.reshape(rows, -1)[:, :columns],
        "row": data[:columns],
        "column": data[:rows],
        # In order, so that short rows could be read at full speed. The compiler cannot know that.
        "picks": machine.put(np.arange(rows - 1, -1, -1, dtype=np.int32)),
    }


def worst_error(machine: Machine, kind: str, arguments: dict[str, Any], results: Any, wide: str | None) -> float:
    """The largest error of any element, relative to the largest element of its result."""
    arrays = machine.arrays
    if wide:
        widened = partial(arrays.asarray, dtype=getattr(arrays, wide))
        arguments = {name: value if name == "picks" else widened(value) for name, value in arguments.items()}
    if machine.is_gpu:
        reference = frameworks.torch_function(GRAPH, kind, machine)
    else:
        reference = workloads.as_python(GRAPH, kind, {}, {})
    errors = [0.0]
    for (_, got), (_, want) in zip(leaves(results), leaves(reference(**arguments)), strict=True):
        if got.shape != tuple(want.shape):
            return np.inf
        if got.size:
            errors.append(float(abs(arrays.from_dlpack(got) - want).max()) / (float(abs(want).max()) or 1))
    return float(np.max(errors))


def try_case(machine: Machine, entry: ingot.Entry, dtype: str, given: dict[str, Any], copy_rate: float) -> Outcome:
    arguments = {name: given[name] for name in annotations(KINDS[entry.__name__])}
    results = entry(**arguments)
    seconds = machine.seconds(partial(entry, **arguments, out=results), rounds=3, round_seconds=0.002)
    ingot.synchronize()
    moved = sum(value.nbytes for value in arguments.values())
    moved += sum(result.size * result.dtype.itemsize for _, result in leaves(results))
    has_room_to_widen = given["x"].nbytes <= TENSOR_BYTES
    error = worst_error(machine, entry.__name__, arguments, results, TYPES[dtype] if has_room_to_widen else None)
    fault = "" if error <= DEFAULT_BOUNDS[DTYPES[dtype].name] else f"the error is {error:.2g}"
    return Outcome(moved, 100 * moved / seconds / copy_rate, fault)


def sweep(machine: Machine, dtype: str, options: argparse.Namespace, copy_rate: float) -> dict[str, dict[str, Outcome]]:
    """Outcomes by kind and shape."""
    source = source_for(dtype)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        entries = list(pool.map(lambda kind: ingot.compile(source, target=machine.target, fn=kind)[kind], options.only))
    outcomes: dict[str, dict[str, Outcome]] = {kind: {} for kind in options.only}
    for name in options.shapes:
        if name == "huge" and (dtype != "f32" or options.small):
            continue
        given = make_arguments(machine, dtype, SHAPES[name], SMALL_TENSOR_BYTES if options.small else TENSOR_BYTES)
        for entry in entries:
            try:
                outcome = try_case(machine, entry, dtype, given, copy_rate)
            except (ingot.Error, RuntimeError, MemoryError) as error:
                outcome = Outcome(fault=f"{type(error).__name__}: {error}"[:160])
            outcomes[entry.__name__][name] = outcome
            if name == "huge":
                ingot.release_memory()
                machine.release_memory()
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for option, choices in ("--only", KINDS), ("--types", TYPES), ("--shapes", SHAPES):
        workloads.add_choices(parser, option, choices)
    parser.add_argument("--small", action="store_true", help="use small tensors, to check the results only")
    options, machine = parse_with_machine(parser)

    copy_rate = machine.copy_rate()
    print(f"On {machine.name}, a copy runs at {copy_rate / 1e9:.0f} GB/s. A cliff has a star.")
    cases: dict[str, Outcome] = {}
    for dtype in options.types:
        outcomes = sweep(machine, dtype, options, copy_rate)
        table = [[dtype, *outcomes[options.only[0]]]]
        table += [[kind, *map(str, row.values())] for kind, row in outcomes.items()]
        print(f"\n{workloads.aligned(table)}", flush=True)
        cases |= {f"{kind} {dtype} {shape}": each for kind, row in outcomes.items() for shape, each in row.items()}

    cliffs = sorted((outcome.percent, case) for case, outcome in cases.items() if outcome.is_cliff)
    faults = [f"{case}: {outcome.fault}" for case, outcome in cases.items() if outcome.fault]
    print(f"\nOf {len(cases)} cases, {len(faults)} are wrong and {len(cliffs)} are cliffs.")
    for line in faults + [f"{case}: {percent:.1f}% of a copy" for percent, case in cliffs]:
        print(line)
    return 1 if faults or cliffs else 0


if __name__ == "__main__":
    sys.exit(main())
