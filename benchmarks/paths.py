#!/usr/bin/env python3
"""Times each routine in routines.ingot on both paths: generated, with its sizes bound, and through the libraries.

A cell has both times in microseconds, for batches of one, 100, 4 MB and 64 MB. Each routine stands alone, with nothing
to fuse with, which is the generated path's worst case. Sizes that the compiler leaves to a library are not listed.
"""

import argparse
import ast
import math
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import workloads
from machine import Machine, parse_with_machine

import ingot
from harness.arguments import leaves
from harness.dtypes import DTYPES
from harness.signature import annotations, head, members

GRAPH = workloads.FOLDER / "routines.ingot"
TYPES = {"f32": "c64", "f64": "c128", "c64": None, "c128": None}  # and the type of each one's spectra
BATCH_BYTES = 2**22, 2**26
# Within either of these, the paths tie. A call takes its caller longer than the second.
TIE_SHARE, TIE_US = 0.05, 1

LENGTHS = [2, 3, 8, 15, 21, 25, 32, 35, 49, 64, 100, 128, 243, 256, 360, 500, 512, 625, 1000, 1024, 2048]
LENGTHS += [2401, 3125, 4096, 6000, 6561, 8192, 10000, 15625, 16384, 32768]
SIGNALS = [(n,) for n in LENGTHS]
PLANES = [(4, 4), (16, 16), (30, 50), (64, 64), (96, 96), (128, 128), (100, 360)]
PLANES += [(256, 256), (512, 512), (1024, 1024), (4096, 512)]
ORDERS = [(n,) for n in (2, 4, 7, 12, 16, 24, 32)]
SYSTEMS = [(3, 1), (8, 8), (16, 1), (16, 16), (32, 1), (32, 4), (32, 8), (25, 8)]
SYSTEMS += [(4, 100), (16, 100), (25, 1000), (32, 1000)]
PRODUCTS = [(2, 2, 2), (8, 8, 8), (16, 16, 16), (24, 24, 24), (32, 32, 32), (4, 4, 256), (4, 256, 4), (64, 8, 16)]
PRODUCTS += [(1000, 4, 4), (1000, 8, 8), (1000, 16, 16)]
SIZES: dict[str, list[Any]] = {  # n, m and k
    "fft": SIGNALS,
    "rfft": SIGNALS,
    "irfft": SIGNALS,
    "column_fft": SIGNALS,
    "column_rfft": SIGNALS,
    "fft2": PLANES,
    "rfft2": PLANES,
    "fft3": [(8, 8, 8), (32, 32, 32), (20, 60, 100), (128, 128, 128)],
    "lu": ORDERS,
    "cholesky": ORDERS,
    "determinant": ORDERS[::2],
    "inverse": ORDERS,
    "solve": SYSTEMS,
    "triangular": SYSTEMS,
    "product": PRODUCTS,
    "shared_product": [(2, 2), (3, 3), (8, 8), (16, 16), (4, 64), (64, 4)],
}


@dataclass(frozen=True)
class Case:
    routine: str
    dtype: str
    sizes: tuple[int, ...]

    @property
    def bound(self) -> dict[str, int]:
        return dict(zip("nmk", self.sizes, strict=False))

    def __str__(self) -> str:
        return f"{self.routine} {self.dtype} {'x'.join(map(str, self.sizes))}"


@dataclass(frozen=True)
class Outcome:
    generated_us: float
    library_us: float
    agrees: bool

    @property
    def is_loss(self) -> bool:
        return self.generated_us - self.library_us > max(TIE_SHARE * self.library_us, TIE_US)

    def __str__(self) -> str:
        return f"{'*' * self.is_loss}{self.generated_us:.1f} / {self.library_us:.1f}" if self.agrees else "WRONG"


def source_in(dtype: str) -> str:
    return GRAPH.read_text().replace("c64[", f"{TYPES[dtype] or dtype}[").replace("f32[", f"{dtype}[")


def cases_of(options: argparse.Namespace) -> Iterator[Case]:
    for routine in options.only:
        for dtype in options.types:
            if "fft" not in routine or TYPES[dtype]:
                yield from (Case(routine, dtype, sizes) for sizes in SIZES[routine][: 1 if options.small else None])


def is_generated(case: Case, folder: Path) -> bool:
    binds = [f"--bind={name}={size}" for name, size in case.bound.items()]
    tool, graph = workloads.TOOLS / "ingot", folder / case.dtype
    command = [str(tool), "print", str(graph), "--fn", case.routine, "--format=json", *binds]
    return '"library"' not in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def parameters_of(case: Case, batch: int) -> dict[str, tuple[str, list[int]]]:
    """Element types and shapes."""
    functions = {node.name: node for node in ast.parse(source_in(case.dtype)).body if isinstance(node, ast.FunctionDef)}
    sizes = case.bound | {"b": batch}
    return {
        name: (DTYPES[head(annotation)].name, [eval(ast.unparse(size), {}, sizes) for size in members(annotation)])
        for name, annotation in annotations(functions[case.routine]).items()
    }


def batches_of(case: Case, is_small: bool) -> list[int]:
    elements = [sum(math.prod(shape) for _, shape in parameters_of(case, batch).values()) for batch in (1, 2)]
    first_type, _ = next(iter(parameters_of(case, 1).values()))
    each = (elements[1] - elements[0]) * np.dtype(first_type).itemsize
    medium, large = (max(total // each, 1) for total in BATCH_BYTES)
    return [1, 3] if is_small else [1, min(100, large), medium, large]


def make_arguments(machine: Machine, case: Case, batch: int) -> dict[str, Any]:
    arguments = {name: machine.normal(shape, dtype) for name, (dtype, shape) in parameters_of(case, batch).items()}
    if "A" in arguments:  # well conditioned, positive definite, and with a determinant near 1
        order = case.sizes[0]
        noise = arguments["A"] / (8 * order)
        noise += noise.conj().mT + machine.put(np.eye(order, dtype="float32"))
        arguments["A"] = noise
    return arguments


def compare(machine: Machine, entries: tuple[ingot.Entry, ingot.Entry], case: Case, batch: int) -> Outcome:
    arguments = make_arguments(machine, case, batch)
    results = [entry(**arguments) for entry in entries]
    calls = [partial(entry, **arguments, out=out) for entry, out in zip(entries, results, strict=True)]
    generated, library = (1e6 * machine.busy_seconds(call) for call in calls)
    ingot.synchronize()
    ours, theirs = ([machine.arrays.from_dlpack(leaf) for _, leaf in leaves(each)] for each in results)
    agrees = all(abs(a - b).max() <= workloads.AGREEMENT * abs(b).max() for a, b in zip(ours, theirs, strict=True))
    return Outcome(generated, library, agrees)


def measure(machine: Machine, options: argparse.Namespace) -> Iterator[tuple[Case, list[Outcome]]]:
    def entry(routine: str, dtype: str, bound: dict[str, int]) -> ingot.Entry:
        return ingot.compile(source_in(dtype), target=machine.target, fn=routine, bind=bound)[routine]

    with TemporaryDirectory() as folder, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for dtype in options.types:
            Path(folder, dtype).write_text(source_in(dtype))
        cases = list(cases_of(options))
        kept = pool.map(partial(is_generated, folder=Path(folder)), cases)
        cases = [case for case, is_kept in zip(cases, kept, strict=True) if is_kept]
        generated = [pool.submit(entry, case.routine, case.dtype, case.bound) for case in cases]
        libraries = {key: pool.submit(entry, *key, {}) for key in {(case.routine, case.dtype) for case in cases}}
    for case, compiled in zip(cases, generated, strict=True):
        entries = compiled.result(), libraries[case.routine, case.dtype].result()
        yield case, [compare(machine, entries, case, batch) for batch in batches_of(case, options.small)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for option, choices in ("--only", SIZES), ("--types", TYPES):
        workloads.add_choices(parser, option, choices)
    parser.add_argument("--small", action="store_true", help="use the least sizes, to check the results only")
    options, machine = parse_with_machine(parser, "a CPU has one path: it tests this")

    print(f"On {machine.name}: generated / library. A loss of more than {TIE_SHARE:.0%} and {TIE_US} µs has a star.\n")
    every = []
    for case, outcomes in measure(machine, options):
        print(f"{case!s:28}", *(f"{outcome!s:>20}" for outcome in outcomes), flush=True)
        every += outcomes
    wrong, losses = sum(not outcome.agrees for outcome in every), sum(outcome.is_loss for outcome in every)
    print(f"\nOf {len(every)} cases, {wrong} are wrong and {losses} are losses.")
    return 1 if wrong or (losses and not options.small) else 0


if __name__ == "__main__":
    sys.exit(main())
