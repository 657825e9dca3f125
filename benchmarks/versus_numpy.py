#!/usr/bin/env python3
"""Times the CPU target against NumPy on the same cores, at the `#: cpu` sizes.

NumPy runs the graph file's own text, or for a gradient the form in numpy_gradients.py, and must agree with Ingot. Both
allocate their results. The two take turns, and a time is the least of all rounds, which other work disturbs least.
With --sweep, it runs the kinds of kernel, shapes and types of sweep.py instead, on tensors of 32 MB.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import numpy_gradients
import sweep
import workloads
from machine import Machine

import ingot
from harness.arguments import leaves, make_arguments
from harness.directives import Entry
from harness.signature import annotations

ROW = "{:<26}{:>12}{:>12}{:>10}  {}"
ROUNDS = 3
SWEPT_BYTES = 2**25


@dataclass(frozen=True)
class Timing:
    numpy: float
    ingot: float
    note: str

    @property
    def speedup(self) -> float:
        return self.numpy / self.ingot


def least_seconds(call: Callable[[], Any], budget: float) -> float:
    times: list[float] = []
    while not times or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(on_numpy: Callable[[], Any], on_ingot: Callable[[], Any], seconds: float) -> Any:
    rounds = [[least_seconds(call, seconds / ROUNDS) for call in (on_numpy, on_ingot)] for _ in range(ROUNDS)]
    return np.min(rounds, axis=0)


def measure(entry: Entry, case: str, seconds: float) -> Timing:
    values = make_arguments(entry, case).values
    written_out = getattr(numpy_gradients, entry.name, None)
    on_numpy = partial(written_out or workloads.as_python(entry.path, entry.name, {}, {}), **values)
    on_ingot = partial(ingot.compile(entry.path, target="cpu", fn=entry.name)[entry.name], **values)

    notes = {"gradient written out"} if written_out else set()
    for (_, got), (_, want) in zip(leaves(on_ingot()), leaves(on_numpy()), strict=True):
        if not (error := workloads.distance(np.asarray(got), want)) < workloads.AGREEMENT:
            sys.exit(f"versus_numpy.py: {entry.name} differs from NumPy by {error:.2g}")
        if want.itemsize > got.dtype.itemsize:
            notes.add(f"NumPy widens to {want.dtype}")

    numpy_time, ingot_time = in_turns(on_numpy, on_ingot, seconds)
    return Timing(numpy_time, ingot_time, ", ".join(sorted(notes)))


def sweep_shapes(tensor_bytes: int, seconds: float) -> None:
    """Only times the cases, which `sweep.py --target cpu` checks."""
    machine = Machine("cpu")
    shapes = {name: shape for name, shape in sweep.SHAPES.items() if None in (shape.rows, shape.columns)}
    references = {kind: workloads.as_python(sweep.GRAPH, kind, {}, {}) for kind in sweep.KINDS}
    speedups = {}
    for dtype in sweep.TYPES:
        module = ingot.compile(sweep.source_for(dtype), target="cpu")
        table = [[dtype, *shapes], *([kind] for kind in sweep.KINDS)]
        for name, shape in shapes.items():
            given = sweep.make_arguments(machine, dtype, shape, tensor_bytes)
            for row, (kind, function) in zip(table[1:], sweep.KINDS.items(), strict=True):
                if kind == "transpose" and shape.transposed:  # NumPy returns a view
                    row.append("-")
                    continue
                values = {parameter: given[parameter] for parameter in annotations(function)}
                on_numpy = partial(references[kind], **values)
                numpy_time, ingot_time = in_turns(on_numpy, partial(module[kind], **values), seconds)
                speedups[f"{kind} {dtype} {name}"] = numpy_time / ingot_time
                row.append(f"{numpy_time / ingot_time:.2f}")
        print(f"{workloads.aligned(table)}\n", flush=True)
    slow = {case: speedup for case, speedup in speedups.items() if speedup < 0.5}
    mean = statistics.geometric_mean(speedups.values())
    print(f"{len(speedups)} cases: geometric mean {mean:.2f}; {len(slow)} take more than twice NumPy's time")
    for case in sorted(slow, key=slow.__getitem__):
        print(f"{case}: {slow[case]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    workloads.add_selection(parser)
    parser.add_argument("--seconds", type=float, default=0.6, help="how long to time each side of a workload")
    parser.add_argument("--small", action="store_true", help="use the `#: case` sizes, to try the script")
    parser.add_argument("--sweep", action="store_true", help="time all of sweep.py's kinds, in place of the workloads")
    options = parser.parse_args()
    if options.sweep and options.only is not workloads.ENTRIES:
        parser.error("--only selects workloads, which --sweep does not time")
    if options.sweep:
        sweep_shapes(sweep.SMALL_TENSOR_BYTES if options.small else SWEPT_BYTES, options.seconds / 10)
        return

    print(ROW.format("workload", "NumPy (ms)", "Ingot (ms)", "speed-up", ""), flush=True)
    speedups = {}
    for entry in (entry for entry in options.only if entry.cpu_benches):
        timing = measure(entry, (entry.cases if options.small else entry.cpu_benches)[0], options.seconds)
        speedups[entry.name] = timing.speedup
        figures = f"{1e3 * timing.numpy:.3f}", f"{1e3 * timing.ingot:.3f}", f"{timing.speedup:.2f}"
        print(ROW.format(entry.name, *figures, timing.note), flush=True)

    print(f"\nNumPy {np.__version__}, {len(os.sched_getaffinity(0))} cores")
    for group, ratios in workloads.grouped(speedups).items():
        least = min(ratios, key=ratios.__getitem__)
        mean = statistics.geometric_mean(ratios.values())
        print(f"{len(ratios)} {group}: geometric mean {mean:.2f}; the least is {least}, {ratios[least]:.2f}")


if __name__ == "__main__":
    main()
